//! The threads that own the connections, and group commit.

use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use tokio::sync::oneshot;

use super::sql::Connection;
use super::{StoreError, migrate};

/// Past this, requests get a quick 503 rather than a long wait.
const MAX_QUEUED: usize = 4096;

/// How long one commit gathers work, unless committing takes longer. With no limit, all callers
/// would wait for the same commit, and the other cores would sit idle meanwhile.
const BATCH: Duration = Duration::from_millis(3);

type Connect = Arc<dyn Fn() -> Result<Box<dyn Connection>, StoreError> + Send + Sync>;

/// Does its work, and returns what to do once that is committed. Dropping either reports failure.
type Job = Box<dyn FnOnce(&mut dyn Connection) -> Result<OnCommit, StoreError> + Send>;
type OnCommit = Box<dyn FnOnce()>;

enum Task {
    Run(Job),
    /// Dropping this tells that it is over.
    Scrub(oneshot::Sender<()>),
}

#[derive(Debug)]
pub(super) struct Workers {
    queue: Option<Sender<Task>>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub(super) fn start(
        threads: usize,
        shares: bool,
        connect: Connect,
    ) -> Result<Self, StoreError> {
        // On a thread, because the PostgreSQL driver must not block inside the caller's runtime.
        let migrated =
            thread::scope(|scope| scope.spawn(|| migrate::up_to_date(&mut *connect()?)).join());
        migrated.map_err(|_| StoreError::new("migrating panicked"))??;

        let (queue, tasks) = crossbeam_channel::bounded(MAX_QUEUED);
        let spawn = |_| {
            let (tasks, connect) = (tasks.clone(), connect.clone());
            thread::Builder::new()
                .name("schcp-store".into())
                .spawn(move || work(&tasks, shares, &connect))
                .map_err(StoreError::new)
        };
        Ok(Self { threads: (0..threads).map(spawn).collect::<Result<_, _>>()?, queue: Some(queue) })
    }

    pub(super) fn submit(&self, job: Job) -> Result<(), StoreError> {
        self.send(Task::Run(job)).ok_or_else(|| StoreError::new("too much work is waiting"))
    }

    pub(super) async fn scrub(&self) {
        let (waiting, over) = oneshot::channel();
        // If the queue is full, the traffic is overwriting the log anyway.
        self.send(Task::Scrub(waiting));
        let _ = over.await;
    }

    fn send(&self, task: Task) -> Option<()> {
        self.queue.as_ref()?.try_send(task).ok()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.queue = None;
        for thread in self.threads.drain(..) {
            // Jobs catch their own panics, and there is nothing left to do about any other.
            let _ = thread.join();
        }
    }
}

fn work(tasks: &Receiver<Task>, shares: bool, connect: &Connect) {
    let (mut connection, mut last_commit) = (None, Duration::ZERO);
    while let Ok(first) = tasks.recv() {
        let outcome = begin(connection.take(), connect).and_then(|mut open| {
            let closes = Instant::now() + last_commit.max(BATCH);
            let more = iter::from_fn(|| {
                (shares && Instant::now() < closes).then(|| tasks.try_recv().ok())?
            });
            last_commit = commit(&mut *open, iter::once(first).chain(more))?;
            Ok(open)
        });
        // After an error the connection is dropped, which rolls back, and the next batch reconnects.
        connection = outcome.inspect_err(|error| tracing::error!(%error, "the store failed")).ok();
    }
}

/// A connection that died while idle costs nothing but a new one.
fn begin(
    idle: Option<Box<dyn Connection>>,
    connect: &Connect,
) -> Result<Box<dyn Connection>, StoreError> {
    let begin = |mut connection: Box<dyn Connection>| connection.begin().map(|()| connection);
    idle.and_then(|connection| begin(connection).ok()).map_or_else(|| begin(connect()?), Ok)
}

/// Runs `tasks` in the open transaction, and returns how long committing took.
fn commit(
    connection: &mut dyn Connection,
    tasks: impl Iterator<Item = Task>,
) -> Result<Duration, StoreError> {
    let (mut done, mut scrubs) = (Vec::new(), Vec::new());
    for task in tasks {
        let job = match task {
            Task::Run(job) => job,
            Task::Scrub(waiting) => {
                scrubs.push(waiting);
                continue;
            }
        };
        // One job's failure must not undo the others'.
        let follows = !done.is_empty();
        if follows {
            connection.execute("SAVEPOINT job", &[])?;
        }
        match catch_unwind(AssertUnwindSafe(|| job(connection)))
            .unwrap_or_else(|_| Err(StoreError::new("a transaction panicked")))
        {
            Ok(on_commit) => done.push(on_commit),
            Err(error) if follows => {
                tracing::error!(%error, "a transaction failed");
                connection.execute("ROLLBACK TO job", &[])?;
            }
            Err(error) => return Err(error),
        }
        if follows {
            connection.execute("RELEASE job", &[])?;
        }
    }
    let began = Instant::now();
    connection.script("COMMIT")?;
    let took = began.elapsed();
    done.into_iter().for_each(|on_commit| on_commit());
    if scrubs.is_empty() { Ok(took) } else { connection.scrub().map(|()| took) }
}
