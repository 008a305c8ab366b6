//! Availability at a host with many members of staff and rooms.

use anyhow::ensure;
use schcp_engine::{Blocked, Busy, HostConfig};
use schcp_types::{Duration, Timestamp};

use crate::guard::runtime;
use crate::host::{WEEK, book, starts, week_at_each};
use crate::served::{PRICED_SERVICE, Site};
use crate::timing::{Row, Timer, side};

const STAFF: u32 = 50;
const ROOMS: u32 = 20;

/// The shifts that the staff take in turn. At least ten of them work whenever the host is open.
const SHIFTS: [&str; 5] = [
    "mon-fri = '08:00-16:00'",
    "tue-sat = '10:00-18:00'",
    "wed-sun = '08:00-13:00'",
    "thu-sun = '12:00-18:00'",
    "mon-wed = '09:00-18:00'",
];

/// A week's availability for 50 staff and 20 rooms, and for one resource, over loopback HTTP.
///
/// Both hosts list the same slots, and the one resource has a place for each room. The first two
/// rows give both the same bookings, and so show what the resources cost. The last shows what
/// reading the bookings adds to that.
pub(crate) fn week(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let busy = timer.size(8, 1);
    let unequal = compare(timer, "busy against empty", busy, 0)?;
    Ok(vec![
        compare(timer, "empty", 0, 0)?,
        compare(timer, "busy", busy, busy)?,
        Row { target: None, ..unequal },
    ])
}

/// Each start of the week is booked `at_clinic` times at the one, and `at_one` times at the other.
fn compare(timer: &Timer, name: &str, at_clinic: u32, at_one: u32) -> anyhow::Result<Row> {
    let alone = Site::new(1, ROOMS)?;
    let clinic = Site::with(1, |_| clinic())?;
    fill(&alone, at_one)?;
    fill(&clinic, at_clinic)?;
    let [one, many] = week_at_each(timer, [alone, clinic], WEEK)?;
    Ok(Row {
        name: format!("host-staff, {name}"),
        peer: "one resource",
        ratio: one / many,
        target: Some(1.0 / 3.0),
        detail: format!(
            "p50 of {many:.2} ms for {STAFF} staff and {ROOMS} rooms with {} bookings, and \
             {one:.2} ms for one resource with {}",
            WEEK * at_clinic as usize,
            WEEK * at_one as usize
        ),
    })
}

/// A year with nothing free at a 1-minute step, in the engine alone: 200 resources, and one.
pub(crate) fn nothing_free(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let now: Timestamp = "2027-06-01T00:00:00Z".parse()?;
    let year = now..now + Duration::days(365);
    let busy = Busy::default().and([Blocked::new(None, [year.clone()])]);
    let search = |host: &HostConfig| {
        let schedule = host.schedule(&"cut".parse()?, now)?;
        ensure!(schedule.free_slots(year.clone(), &busy).next().is_none(), "a slot is free");
        Ok(())
    };
    let many = by_the_minute(200)?;
    let one = by_the_minute(1)?;
    let peer = ("one resource", 0.0, side(|| search(&one)));
    let rows = timer.against_each("engine-nothing-free", side(|| search(&many)), [peer])?;
    Ok(rows.into_iter().map(|row| Row { target: None, ..row }).collect())
}

fn clinic() -> String {
    let mut resources = Vec::new();
    for (id, shift) in ids("staff", STAFF).iter().zip(SHIFTS.iter().cycle()) {
        resources.push(format!("{{ id = '{id}', hours = {{ {shift} }} }}"));
    }
    resources.extend(ids("room", ROOMS).iter().map(|id| format!("{{ id = '{id}' }}")));
    format!(
        "resources = [{}]\n{PRICED_SERVICE}\nneeds = [{:?}, {:?}]",
        resources.join(", "),
        ids("staff", STAFF),
        ids("room", ROOMS)
    )
}

fn by_the_minute(resources: u32) -> anyhow::Result<HostConfig> {
    let resources: Vec<_> =
        ids("staff", resources).iter().map(|id| format!("{{ id = '{id}' }}")).collect();
    let file = format!(
        "id = 'h'\nname = 'H'\nurl = 'https://h.example'\ntimezone = 'America/Toronto'\nphone = '555'
        hours = {{ mon-sun = '00:00-24:00' }}\nresources = [{}]\n{PRICED_SERVICE}\nstep = 'PT1M'",
        resources.join(", ")
    );
    Ok(file.parse()?)
}

fn ids(kind: &str, count: u32) -> Vec<String> {
    (0..count).map(|number| format!("{kind}-{number}")).collect()
}

/// Books each start of the week `per_start` times.
fn fill(site: &Site, per_start: u32) -> anyhow::Result<()> {
    let served = site.serve(None)?;
    runtime()?.block_on(async {
        let guest = served.guests(1).await?.remove(0);
        let starts = starts(&served).await?;
        for _ in 0..per_start {
            for &start in &starts[..WEEK] {
                book(&guest, start).await?;
            }
        }
        Ok(())
    })
}
