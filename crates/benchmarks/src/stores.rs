//! The same load on each store, in turns: 64 guests who book, or ask for a week.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Context;
use chrono::Utc;
use schcp_client::Agent;
use schcp_types::Timestamp;
use tokio::runtime::Runtime;

use crate::delay::delayed;
use crate::guard::runtime;
use crate::host::{WEEK, a_week, book, starts};
use crate::load::{GUESTS, Latencies, drive};
use crate::served::{Served, Site};
use crate::timing::{Row, Timer};

const ONE_ROW_COMMITS: &str = "this disk's one-row commits";
const ROUNDS: u32 = 3;

#[derive(Clone, Copy)]
enum Work {
    Availability,
    Bookings,
}

/// A server, and guests who are spread evenly over its hosts.
struct Crowd {
    _served: Served,
    site: Site,
    guests: Vec<Agent>,
    starts: Vec<Timestamp>,
    booked: Cell<usize>,
}

impl Crowd {
    fn gather(
        runtime: &Runtime,
        timer: &Timer,
        hosts: u32,
        database: Option<&str>,
    ) -> anyhow::Result<Self> {
        let site = Site::new(hosts, 10)?;
        let served = site.serve(database)?;
        let mut guests = Vec::new();
        for number in 0..timer.size(GUESTS, 2) {
            guests.push(runtime.block_on(served.guest_at(number % hosts, number))?);
        }
        let starts = runtime.block_on(starts(&served))?;
        Ok(Self { _served: served, site, guests, starts, booked: Cell::new(0) })
    }

    async fn drive(
        &self,
        work: Work,
        guests: usize,
        lasting: Duration,
    ) -> anyhow::Result<Latencies> {
        let call = async |guest: &Agent| match work {
            Work::Availability => a_week(guest, WEEK).await,
            Work::Bookings => {
                let number = self.booked.replace(self.booked.get() + 1);
                book(guest, self.starts[number % self.starts.len()]).await
            }
        };
        drive(lasting, &self.guests[..guests], &call).await
    }

    /// The median round of all the guests at each of two servers, which take turns.
    async fn in_turns(
        two: [&Self; 2],
        work: Work,
        timer: &Timer,
    ) -> anyhow::Result<[Latencies; 2]> {
        let mut rounds = [Vec::new(), Vec::new()];
        for _ in 0..timer.size(ROUNDS, 1) {
            for (crowd, rounds) in two.iter().zip(&mut rounds) {
                rounds.push(crowd.drive(work, crowd.guests.len(), timer.budget * 6).await?);
            }
        }
        Ok(rounds.map(|mut rounds| {
            rounds.sort_by(|one, other| one.per_second().total_cmp(&other.per_second()));
            rounds.swap_remove(rounds.len() / 2)
        }))
    }
}

pub(crate) fn on_sqlite(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let runtime = runtime()?;
    let crowd = Crowd::gather(&runtime, timer, 1, None)?;
    let bare = rusqlite::Connection::open(crowd.site.0.path().join("bare.db"))?;
    bare.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bare (n BIGINT)",
    )?;
    let commits = rate(timer, || Ok(bare.execute_batch("INSERT INTO bare VALUES (1)")?))?;

    let mut rows = Vec::new();
    let works =
        [("availability", Work::Availability, None), ("bookings", Work::Bookings, Some(0.35))];
    for (name, work, target) in works {
        let guests = crowd.guests.len();
        let alone = runtime.block_on(crowd.drive(work, 1, timer.budget * 5))?;
        let together = runtime.block_on(crowd.drive(work, guests, timer.budget * 15))?;
        rows.push(Row {
            name: format!("host-sqlite, {name}"),
            peer: ONE_ROW_COMMITS,
            ratio: together.per_second() / commits,
            target,
            detail: format!(
                "1 guest: {alone}; {guests} guests: {together}; commits: {commits:.0}/s"
            ),
        });
    }
    Ok(rows)
}

pub(crate) fn on_postgres(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let direct = std::env::var("SCHCP_TEST_POSTGRES")
        .context("set SCHCP_TEST_POSTGRES, as .ci/with-postgres does")?;
    let far = delayed(&direct, Duration::from_millis(1))?;
    let many = timer.size(64, 2);
    Ok(vec![
        against_sqlite(timer, "availability", Work::Availability, 1, &direct, 0.75)?,
        against_sqlite(timer, "bookings", Work::Bookings, 1, &direct, 0.6)?,
        against_sqlite(timer, "64 hosts", Work::Bookings, many, &direct, 0.7)?,
        against_sqlite(timer, "1 ms away", Work::Bookings, 1, &far, 0.4)?,
    ])
}

fn against_sqlite(
    timer: &Timer,
    name: &str,
    work: Work,
    hosts: u32,
    url: &str,
    target: f64,
) -> anyhow::Result<Row> {
    let runtime = runtime()?;
    let schema = format!("bench_{}", Utc::now().timestamp_micros());
    let mut admin = postgres::Client::connect(url, postgres::NoTls)?;
    admin.batch_execute(&format!("CREATE SCHEMA {schema}"))?;

    let in_schema = format!("{url}?options=-csearch_path%3D{schema}");
    let postgres = Crowd::gather(&runtime, timer, hosts, Some(&in_schema))?;
    let sqlite = Crowd::gather(&runtime, timer, hosts, None)?;
    let alone = runtime.block_on(postgres.drive(work, 1, timer.budget * 3))?;
    let [ours, theirs] = runtime.block_on(Crowd::in_turns([&postgres, &sqlite], work, timer))?;
    drop(postgres);
    admin.batch_execute(&format!("DROP SCHEMA {schema} CASCADE"))?;

    Ok(Row {
        name: format!("host-postgres, {name}"),
        peer: "SQLite",
        ratio: ours.per_second() / theirs.per_second(),
        target: Some(target),
        detail: format!("{ours}; on SQLite {:.0}/s; 1 guest: {alone}", theirs.per_second()),
    })
}

fn rate(timer: &Timer, mut call: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<f64> {
    let started = Instant::now();
    let mut calls = 0.0;
    while calls == 0.0 || started.elapsed() < timer.budget * 5 {
        call()?;
        calls += 1.0;
    }
    Ok(calls / started.elapsed().as_secs_f64())
}
