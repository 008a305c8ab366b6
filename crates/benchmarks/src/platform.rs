//! Many hosts on one node: what one of them costs the others, and reloading one.

use std::cell::Cell;
use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Instant;

use anyhow::{Context, ensure};
use futures_util::future::join_all;
use schcp_client::{Agent, Error};
use schcp_types::{AvailabilityRequest, Duration, Reason};

use crate::guard::runtime;
use crate::host::{book, starts};
use crate::load::{GUESTS, drive, soon};
use crate::served::{Served, Site};
use crate::timing::{Row, Timer, median};

/// The half hours that a host is open in the year from [`soon`].
const SLOTS_A_YEAR: u32 = 360 * 20;

/// A year's query against a week's, at a host that is empty, half full, and full at two sizes.
pub(crate) fn year(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let runtime = runtime()?;
    let mut worst = f64::INFINITY;
    let mut details = Vec::new();
    for (capacity, taken) in [(1, 0), (2, 1), (7, 7), (timer.size(28, 2), timer.size(28, 2))] {
        let site = filled(capacity, taken)?;
        let served = site.serve(None)?;
        let guests = runtime.block_on(served.guests(1))?;
        let mut medians = [Vec::new(), Vec::new()];
        for _ in 0..timer.rounds {
            for (days, medians) in [7, 360].into_iter().zip(&mut medians) {
                let asking =
                    drive(timer.budget / 2, &guests, async |guest| Ok(ask(guest, days).await?));
                medians.push(runtime.block_on(asking)?.percentile(50));
            }
        }
        let [week, year] = medians.map(median);
        worst = worst.min(week / year);
        let bookings = taken * SLOTS_A_YEAR;
        details.push(format!("{year:.2} ms against {week:.2} ms with {bookings} bookings"));
    }
    Ok(vec![Row {
        name: "platform-year, at worst".into(),
        peer: "a week",
        ratio: worst,
        target: Some(0.5),
        detail: details.join("; "),
    }])
}

/// One host's bookings, alone and while one address asks a full host for a year as fast as the limits let it.
pub(crate) fn neighbour(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let site = filled(timer.size(28, 2), timer.size(28, 2))?;
    // The default rate for each address, of which the quiet guest needs little. Its other limits are lifted.
    let served = site.serve_limited(&[
        "--trusted-proxy=127.0.0.1",
        "--writes-per-address=100000",
        "--requests-per-principal=1000",
        "--bookings-per-principal=100000",
        "--share-per-address=1",
    ])?;
    let bookings = timer.size(400, 2);
    let idle = quiet_guest(&served, 0..bookings, timer)?;
    let is_over = AtomicBool::new(false);
    let (loaded, answered) = scope(|scope| {
        let flooding = scope.spawn(|| flood(&served, &is_over, timer));
        let loaded = quiet_guest(&served, bookings..2 * bookings, timer);
        is_over.store(true, Ordering::Relaxed);
        (loaded, flooding.join())
    });
    let loaded = loaded?;
    let answered = answered.ok().context("the flood panicked")??;
    Ok(vec![Row {
        name: "platform-neighbour".into(),
        peer: "an idle node",
        ratio: idle / loaded,
        target: Some(0.2),
        detail: format!("p99 of {loaded:.2} ms beside {answered} queries, and {idle:.2} ms alone"),
    }])
}

/// The p99, in milliseconds, of bookings at the second host, from another address.
fn quiet_guest(
    served: &Served,
    numbers: std::ops::Range<u32>,
    timer: &Timer,
) -> anyhow::Result<f64> {
    runtime()?.block_on(async {
        let guest = served.guest_from("192.0.2.2", 1, 0).await?;
        let starts = guest.slots(&"cut".parse()?, soon()..soon() + Duration::days(90)).await?;
        let mut took = Vec::new();
        for number in numbers {
            let began = Instant::now();
            book(&guest, starts[number as usize].slot.start).await?;
            took.push(began.elapsed().as_secs_f64() * 1e3);
            tokio::time::sleep(timer.budget / 10).await;
        }
        took.sort_by(f64::total_cmp);
        Ok(took[took.len() * 99 / 100])
    })
}

/// Spends the address's whole burst at once, and then its rate. Returns how many queries were answered.
fn flood(served: &Served, is_over: &AtomicBool, timer: &Timer) -> anyhow::Result<u32> {
    runtime()?.block_on(async {
        let guest = served.guest_from("192.0.2.1", 0, 1).await?;
        let answered = Cell::new(0);
        let keep_asking = async || {
            while !is_over.load(Ordering::Relaxed) {
                match ask(&guest, 360).await {
                    Ok(()) => answered.set(answered.get() + 1),
                    Err(error) if error.is_refusal(Reason::TooManyRequests) => {
                        tokio::time::sleep(timer.budget * 5).await;
                    }
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        };
        let outcomes = join_all((0..timer.size(6 * GUESTS, 2)).map(|_| keep_asking())).await;
        outcomes.into_iter().collect::<Result<(), _>>()?;
        Ok(answered.get())
    })
}

async fn ask(guest: &Agent, days: u16) -> Result<(), Error> {
    let service_id = guest.host().document().services[0].id.clone();
    let request =
        AvailabilityRequest { service_id, from: soon(), to: soon() + Duration::days(days) };
    guest.availability(&request).await.map(drop)
}

/// Two hosts. The first has `taken` of its places booked in every slot of a year.
fn filled(capacity: u32, taken: u32) -> anyhow::Result<Site> {
    let site = Site::new(2, capacity)?;
    let served = site.serve(None)?;
    let starts = runtime()?.block_on(async {
        let starts = starts(&served).await?;
        book(&served.guests(1).await?[0], starts[0]).await?;
        anyhow::Ok(starts)
    })?;
    drop(served);

    let mut database = rusqlite::Connection::open(site.0.path().join("schcp.db"))?;
    let copying = database.transaction()?;
    copying
        .execute_batch("CREATE TEMP TABLE one AS SELECT * FROM occupancy; DELETE FROM occupancy")?;
    let mut moved_to = starts[0];
    for start in starts {
        let shift = "UPDATE one SET starts = starts + ?1, ends = ends + ?1, lapses = lapses + ?1,
            slot_starts = slot_starts + ?1, slot_ends = slot_ends + ?1";
        copying.prepare_cached(shift)?.execute([start.unix_millis() - moved_to.unix_millis()])?;
        moved_to = start;
        for _ in 0..taken {
            copying
                .prepare_cached("UPDATE one SET owner = lower(hex(randomblob(16)))")?
                .execute([])?;
            copying.prepare_cached("INSERT INTO occupancy SELECT * FROM one")?.execute([])?;
        }
    }
    copying.commit()?;
    Ok(site)
}

/// From SIGHUP until the log says that one changed file among 10,000 was loaded, against a start.
pub(crate) fn reload(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let site = Site::new(timer.size(10_000, 10), 1)?;
    let file = site.0.path().join("h1.toml");
    let log = site.0.path().join("log");
    let mut starts = Vec::new();
    let mut reloads = Vec::new();
    for round in 0..timer.size(3, 1) {
        let began = Instant::now();
        let served = site.serve(None)?;
        starts.push(began.elapsed().as_secs_f64() * 1e3);

        fs::write(&file, format!("{}\n# {round}", fs::read_to_string(&file)?))?;
        let began = Instant::now();
        Command::new("kill").args(["-HUP", &served.process.id().to_string()]).status()?;
        while !fs::read_to_string(&log)?.contains(r#""loaded":1,"#) {
            ensure!(began.elapsed().as_secs() < 60, "no reload was logged");
            sleep(std::time::Duration::from_millis(1));
        }
        reloads.push(began.elapsed().as_secs_f64() * 1e3);
    }
    let [start, reload] = [starts, reloads].map(median);
    Ok(vec![Row {
        name: "platform-reload".into(),
        peer: "a start",
        ratio: start / reload,
        target: Some(5.0),
        detail: format!("{reload:.0} ms against {start:.0} ms"),
    }])
}
