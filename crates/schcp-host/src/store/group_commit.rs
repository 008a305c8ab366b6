//! SQLite's one writer. The jobs that are waiting run in one transaction, and share its write to disk.

use std::time::{Duration, Instant};

use super::StoreError;
use super::job::{Job, OnCommit};
use super::pool::{Connect, Connector};
use super::queue::{Helping, Queue};
use super::sql::{Connection, Session};
use super::sqlite::Sqlite;

/// A transaction takes new jobs for this long, or as long as the last commit took if that is longer.
///
/// With no limit, all callers would wait for the same commit while the other cores sat idle.
const WINDOW: Duration = Duration::from_millis(3);

/// A host with this many jobs waiting would fill the whole window.
const LONG_LINE: usize = 16;

/// The writer's loop.
pub(super) fn serve(queue: &Queue, connect: Connect<'_, Sqlite>) {
    let mut connector = Connector::new(connect);
    let mut last_commit_took = Duration::ZERO;
    while let Some((turn, mut jobs)) = queue.take(Helping::ONE_JOB) {
        drop(turn);
        let Some(first) = jobs.pop() else { continue };
        connector.transact(|connection| {
            let window_ends = Instant::now() + last_commit_took.max(WINDOW);
            let done = run_jobs(connection, first, queue, window_ends)?;

            let began = Instant::now();
            connection.commit()?;
            last_commit_took = began.elapsed();

            for on_commit in done {
                on_commit(connection);
            }
            Ok(())
        });
    }
}

fn run_jobs(
    connection: &mut Sqlite,
    mut job: Job,
    queue: &Queue,
    window_ends: Instant,
) -> Result<Vec<OnCommit>, StoreError> {
    // The first job needs no savepoint: if it fails, there is no other work to lose.
    let mut done = vec![job.run(connection)?];
    while Instant::now() < window_ends && !is_beside_a_crowd(&job, queue) {
        let Some(next) = queue.try_take() else { break };
        job = next;
        done.extend(run_in_savepoint(connection, &mut job)?);
    }
    Ok(done)
}

/// Whether this job's host is quiet and another is not. Its answer then does not wait for that one's line.
fn is_beside_a_crowd(job: &Job, queue: &Queue) -> bool {
    queue.longest_line_ahead() >= LONG_LINE && queue.line_of(&job.host) == 0
}

/// Runs a job so that its failure undoes no other's work. Returns `None` if it was rolled back.
fn run_in_savepoint(
    connection: &mut Sqlite,
    job: &mut Job,
) -> Result<Option<OnCommit>, StoreError> {
    connection.execute("SAVEPOINT job", &[])?;
    let outcome = job.run(connection);
    if let Err(error) = &outcome {
        tracing::error!(%error, "a transaction failed");
        connection.execute("ROLLBACK TO job", &[])?;
    }
    connection.execute("RELEASE job", &[])?;
    Ok(outcome.ok())
}
