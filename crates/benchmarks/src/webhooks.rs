//! What a webhook costs the server, with a small backlog and with a large one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::guard::runtime;
use crate::process::cpu_seconds;
use crate::served::Site;
use crate::timing::{Row, Timer, median};

/// About the size of a real one, with its receipt.
const BODY_BYTES: usize = 2000;
/// Time for the server to finish what it has begun.
const SETTLE: Duration = Duration::from_millis(300);

pub(crate) fn backlog(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let small = timer.size(1000, 20);
    let large = timer.size(64_000, 40);
    let timed = small as usize * 8 / 10;
    let mut among_few = Vec::new();
    let mut among_many = Vec::new();
    for _ in 0..timer.rounds.min(3) {
        among_few.push(microseconds_each(small, timed)?);
        among_many.push(microseconds_each(large, timed)?);
    }
    let few = median(among_few);
    let many = median(among_many);
    Ok(vec![Row {
        name: "webhook-backlog".into(),
        peer: "1,000 waiting",
        ratio: few / many,
        target: Some(1.0 / 1.5),
        detail: format!("{many:.0} µs each with {large} waiting, and {few:.0} µs with {small}"),
    }])
}

/// The server's CPU time for each of `timed` webhooks, when it starts with `waiting` of them.
fn microseconds_each(waiting: u32, timed: usize) -> anyhow::Result<f64> {
    let site = Site::new(1, 1)?;
    drop(site.serve(None)?);
    fill_outbox(&site, waiting)?;

    runtime()?.block_on(async {
        // The receiver answers only as many as it is allowed to.
        let allowance = Arc::new(Semaphore::new(0));
        let shared = allowance.clone();
        let take = async move || shared.acquire().await.map(|it| it.forget()).unwrap_or_default();
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let route = format!("guest.example=http://{}", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());

        let served = site.serve_with(&["--log=warn", "--resolve", &route])?;
        // The first few also pay for starting, and for connecting.
        let_through(&allowance, timed / 8).await?;
        let before = cpu_seconds(&served.process)?;
        let_through(&allowance, timed).await?;
        Ok((cpu_seconds(&served.process)? - before) / timed as f64 * 1e6)
    })
}

async fn let_through(allowance: &Semaphore, count: usize) -> anyhow::Result<()> {
    allowance.add_permits(count);
    let began = Instant::now();
    while allowance.available_permits() > 0 {
        ensure!(began.elapsed() < Duration::from_secs(60), "the webhooks have stopped coming");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    tokio::time::sleep(SETTLE).await;
    Ok(())
}

/// Queues `count` webhooks, all due, for one booking that is never read.
fn fill_outbox(site: &Site, count: u32) -> anyhow::Result<()> {
    let database = rusqlite::Connection::open(site.0.path().join("schcp.db"))?;
    let never = schcp_types::Timestamp::MAX.unix_millis();
    database.execute_batch(&format!(
        "INSERT INTO records (host, kind, id, erase_at, data) VALUES ('h0', 'booking', 'b', {never}, '');
        WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {count})
        INSERT INTO outbox (id, host, booking, url, body, attempts, due, erase_at)
        SELECT lower(hex(randomblob(16))), 'h0', 'b', 'https://guest.example/', printf('%0{BODY_BYTES}d', n), 0, n, {never}
        FROM copies"
    ))?;
    Ok(())
}
