//! Threads that share a queue, each with a connection of its own.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::StoreError;
use super::queue::{Helping, Queue};
use super::sql::Session;

pub(super) type Connect<'a, S> = &'a dyn Fn() -> Result<S, StoreError>;

pub(super) struct Pool {
    pub(super) queue: Arc<Queue>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    /// Each thread runs `serve`, which must return once the queue is closed and empty.
    pub(super) fn start(
        threads: usize,
        serve: impl Fn(&Queue) + Send + Sync + 'static,
    ) -> Result<Self, StoreError> {
        let serve = Arc::new(serve);
        let mut pool = Self { queue: Arc::default(), threads: Vec::new() };
        for _ in 0..threads {
            let queue = pool.queue.clone();
            let serve = serve.clone();
            let builder = thread::Builder::new().name("schcp-store".into());
            pool.threads.push(builder.spawn(move || serve(&queue))?);
        }
        Ok(pool)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.queue.close();
        for thread in self.threads.drain(..) {
            // A job can hold the last clone of the store, and a thread cannot wait for itself.
            if thread.thread().id() != thread::current().id() {
                // Jobs catch their own panics, and there is nothing left to do about any other.
                let _ = thread.join();
            }
        }
    }
}

/// Makes connections, and keeps the last good one for the next transaction.
pub(super) struct Connector<'a, S> {
    connect: Connect<'a, S>,
    idle: Option<S>,
}

impl<'a, S: Session> Connector<'a, S> {
    pub(super) fn new(connect: Connect<'a, S>) -> Self {
        Self { connect, idle: None }
    }

    /// Begins a transaction, which `work` must end. After a failure the connection is dropped, which
    /// rolls back, and the next transaction connects again.
    pub(super) fn transact(&mut self, work: impl FnOnce(&mut S) -> Result<(), StoreError>) {
        let worked = self.begin().and_then(|mut session| work(&mut session).map(|()| session));
        match worked {
            Ok(session) => self.idle = Some(session),
            Err(error) => tracing::error!(%error, "the store failed"),
        }
    }

    /// On the idle connection, or on a new one if that has died.
    fn begin(&mut self) -> Result<S, StoreError> {
        if let Some(mut session) = self.idle.take()
            && session.begin().is_ok()
        {
            return Ok(session);
        }
        let mut session = (self.connect)()?;
        session.begin()?;
        Ok(session)
    }
}

/// A thread's loop that gives each job a transaction of its own.
pub(super) fn one_at_a_time<S: Session>(queue: &Queue, connect: Connect<'_, S>) {
    let mut connector = Connector::new(connect);
    while let Some((_turn, jobs)) = queue.take(Helping::ONE_JOB) {
        for mut job in jobs {
            connector.transact(|session| {
                let on_commit = job.run(session)?;
                session.commit()?;
                on_commit(session);
                Ok(())
            });
        }
    }
}
