//! The host over loopback HTTP, through the verifying client, by the wall clock.

use std::time::Instant;

use anyhow::ensure;
use chrono::{Days, Utc};
use futures_util::future::try_join_all;
use schcp_client::Agent;
use schcp_types::{AvailabilityRequest, Duration, HoldRequest, Timestamp};

use crate::guard::runtime;
use crate::load::{drive, soon};
use crate::process::megabytes;
use crate::served::{PRICED_SERVICE, Served, Site};
use crate::timing::{Row, Timer, median};

pub(crate) const WEEK: usize = 7 * 20;

/// A week's availability, with the same bookings in that week and a thousand times more beyond it.
pub(crate) fn scale(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let runtime = runtime()?;
    let stocked = |bookings: u32| {
        let site = Site::new(1, 1)?;
        let served = site.serve(None)?;
        runtime.block_on(async {
            let (guest, starts) = (served.guests(1).await?.remove(0), starts(&served).await?);
            try_join_all(starts[..WEEK / 2].iter().map(|&start| book(&guest, start))).await
        })?;
        drop(served);
        copy_bookings(&site, bookings)?;
        anyhow::Ok(site)
    };
    let [few, many] =
        week_at_each(timer, [stocked(1000)?, stocked(timer.size(1_000_000, 2000))?], WEEK / 2)?;
    let detail =
        format!("p50 of {many:.2} ms with 1,000,000 bookings stored, and {few:.2} ms with 1,000");
    Ok(vec![Row {
        name: "host-scale".into(),
        peer: "1,000 bookings",
        ratio: few / many,
        target: Some(1.0 / 1.5),
        detail,
    }])
}

/// A week's availability with a large calendar and without. A second member of staff keeps the answers alike.
pub(crate) fn with_calendar(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let events = timer.size(10_000, 200);
    let site = |calendars: &str| {
        Site::with(1, |_| {
            format!(
                "resources = [{{ id = 'a', calendars = [{calendars}] }}, {{ id = 'b' }}]\n{PRICED_SERVICE}"
            )
        })
    };
    let (plain, attached) = (site("")?, site("'work.ics'")?);
    let first_day = Utc::now().date_naive() - Days::new(4 * 365);
    std::fs::write(
        attached.0.path().join("work.ics"),
        crate::calendar::generate(events, first_day),
    )?;
    let [without, with] = week_at_each(timer, [plain, attached], WEEK)?;
    Ok(vec![Row {
        name: "calendar-attached".into(),
        peer: "no calendar",
        ratio: without / with,
        target: Some(1.0 / 1.5),
        detail: format!("p50 of {with:.2} ms with {events} events, and {without:.2} ms with none"),
    }])
}

/// The median milliseconds for a week with `free` slots, at two sites that take turns.
pub(crate) fn week_at_each(
    timer: &Timer,
    sites: [Site; 2],
    free: usize,
) -> anyhow::Result<[f64; 2]> {
    let (runtime, served) = (runtime()?, [sites[0].serve(None)?, sites[1].serve(None)?]);
    let mut medians = [Vec::new(), Vec::new()];
    for _ in 0..timer.rounds {
        for (served, medians) in served.iter().zip(&mut medians) {
            let guests = runtime.block_on(served.guests(1))?;
            medians.push(
                runtime
                    .block_on(drive(timer.budget, &guests, |guest| a_week(guest, free)))?
                    .percentile(50),
            );
        }
    }
    Ok(medians.map(median))
}

pub(crate) fn memory(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let row = |(hosts, most): (u32, f64)| {
        let site = Site::new(hosts, 1)?;
        let (started, served) = (Instant::now(), site.serve(None)?);
        let startup = started.elapsed();
        runtime()?.block_on(async { a_week(&served.guests(1).await?[0], WEEK).await })?;
        let used = megabytes(&served.process, "VmRSS")?;
        let detail = format!("{used:.1} MB of {most} MB; it starts in {startup:.2?}");
        Ok(Row {
            name: format!("host-memory, {hosts} idle"),
            peer: "its budget",
            ratio: most / used,
            target: Some(1.0),
            detail,
        })
    };
    [(1, 30.0), (timer.size(10_000, 10), 500.0)].into_iter().map(row).collect()
}

pub(crate) async fn a_week(guest: &Agent, expected: usize) -> anyhow::Result<()> {
    let page = guest
        .availability(&AvailabilityRequest {
            service_id: "cut".parse()?,
            from: soon(),
            to: soon() + Duration::days(7),
        })
        .await?;
    ensure!(page.slots.len() == expected, "{} slots are free, not {expected}", page.slots.len());
    Ok(())
}

pub(crate) async fn starts(served: &Served) -> anyhow::Result<Vec<Timestamp>> {
    let slots = served.guests(1).await?[0]
        .slots(&"cut".parse()?, soon()..soon() + Duration::days(360))
        .await?;
    Ok(slots.into_iter().map(|free| free.slot.start).collect())
}

pub(crate) async fn book(guest: &Agent, start: Timestamp) -> anyhow::Result<()> {
    let offer = guest
        .hold(&HoldRequest { service_id: "cut".parse()?, start, ttl: None, place: None })
        .await?;
    Ok(guest.confirm(&offer, None).await.map(drop)?)
}

/// Copies a real booking's rows to later half hours at the same host, until there are `total`.
fn copy_bookings(site: &Site, total: u32) -> anyhow::Result<()> {
    let database = rusqlite::Connection::open(site.0.path().join("schcp.db"))?;
    let copies = format!(
        "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {})",
        total - WEEK as u32 / 2
    );
    let later = format!("{} + n * 1800000", Duration::days(8).as_millis());
    database.execute_batch(&format!(
        "PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000;
        {copies} INSERT INTO records SELECT host, kind, printf('%032x', n), erase_at + {later}, data, starts + {later}, due, principal
            FROM copies, (SELECT * FROM records WHERE kind = 'booking' LIMIT 1);
        {copies} INSERT INTO occupancy SELECT host, starts + {later}, printf('%032x', n), kind, ends + {later}, resource, lapses + {later}, principal, address,
                service, slot_starts + {later}, slot_ends + {later}
            FROM copies, (SELECT * FROM occupancy LIMIT 1)"
    ))?;
    let stored: u32 = database.query_row("SELECT COUNT(*) FROM occupancy", [], |row| row.get(0))?;
    ensure!(stored == total, "{stored} bookings are stored, not {total}");
    Ok(())
}
