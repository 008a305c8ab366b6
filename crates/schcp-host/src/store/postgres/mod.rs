//! PostgreSQL: its threads, and which of them takes which job.
//!
//! Hosts' jobs run in [batches](batch), which never wait for a lock. A job whose host is locked by another
//! node is handed to a waiter, so that a node that has stalled holds up only the hosts that it has locked.

mod attempt;
mod batch;
mod database;
mod link;
mod options;
mod password_file;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use self::batch::Batch;
use self::database::Database;
use self::link::Link;
use super::job::Job;
use super::pool::{Connector, Pool, one_at_a_time};
use super::queue::{Helping, Queue};
use super::sql::Connection;
use super::{Pools, StoreError, migrate};

/// Each thread connects when it first has work.
const BATCHERS: usize = 2;
const WAITERS: usize = 2;
pub(super) const OTHER_THREADS: usize = 4;

const BATCH: Helping = Helping { hosts: 64, jobs: 64 };
const ONE_HOST: Helping = Helping { hosts: 1, jobs: 64 };

/// A job gives up on its host's lock after this long.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn open(url: &str, other_threads: usize) -> Result<Pools, StoreError> {
    let database = Arc::new(Database::at(url)?);
    // A link has a runtime of its own, which cannot be used inside the caller's.
    let prepared = std::thread::scope(|scope| scope.spawn(|| prepare(&database)).join());
    prepared.map_err(|_| StoreError::new("migrating panicked"))??;

    let connect = move || Link::connect(&database);
    let waiters = Pool::start(WAITERS, {
        let connect = connect.clone();
        move |queue| wait_for_locks(queue, Connector::new(&connect))
    })?;
    let batchers = Pool::start(BATCHERS, {
        let connect = connect.clone();
        let waiting = waiters.queue.clone();
        move |queue| run_batches(queue, &waiting, Connector::new(&connect))
    })?;
    let others = Pool::start(other_threads, move |queue| one_at_a_time(queue, &connect))?;
    Ok(Pools {
        for_hosts: batchers.queue.clone(),
        for_the_server: others.queue.clone(),
        for_long_reads: others.queue.clone(),
        all: vec![batchers, waiters, others],
    })
}

fn prepare(database: &Database) -> Result<(), StoreError> {
    let mut link = Link::connect(database)?;
    check_encoding(&mut link)?;
    migrate::up_to_date(&mut link)
}

/// In any other encoding, a guest whose name it lacks could never book.
fn check_encoding(link: &mut Link) -> Result<(), StoreError> {
    // SQL_ASCII keeps every byte as it is, so a store that is already in it is whole, and goes on.
    let sql = "SELECT current_setting('server_encoding') WHERE current_setting('server_encoding') <> 'UTF8'
        AND (current_setting('server_encoding') <> 'SQL_ASCII' OR to_regclass('schcp_migrations') IS NULL)";
    link.query(sql, &[], &mut |row| {
        Err(StoreError::new(format_args!(
            "its encoding is {}, not UTF8; make one with `createdb -E UTF8 -T template0`, \
             and move any bookings there with pg_dump",
            row.text(0)?
        )))
    })
}

fn run_batches(queue: &Queue, waiting: &Queue, mut connector: Connector<'_, Link>) {
    while let Some((_turn, jobs)) = queue.take(BATCH) {
        connector.transact(|link| {
            let locked_out = Batch::new(link).run(jobs)?;
            hand_over(locked_out, waiting);
            Ok(())
        });
    }
}

/// Waits a little for each host in turn, so that one that stays locked does not keep the thread.
fn wait_for_locks(queue: &Queue, mut connector: Connector<'_, Link>) {
    while let Some((_turn, jobs)) = queue.take(ONE_HOST) {
        let Some(host) = jobs.first().and_then(|job| job.host.clone()) else { continue };
        connector.transact(|link| {
            let locked_out = match Batch::after_waiting_for(link, &host)? {
                Some(batch) => batch.run(jobs)?,
                None => jobs,
            };
            hand_over(locked_out, queue);
            Ok(())
        });
    }
}

fn hand_over(jobs: Vec<Job>, queue: &Queue) {
    for job in jobs {
        let queued = if job.queued.elapsed() < LOCK_PATIENCE {
            queue.push(job)
        } else {
            Err(StoreError::new("another node keeps this host locked"))
        };
        if let Err(error) = queued {
            tracing::error!(%error, "a transaction failed");
        }
    }
}
