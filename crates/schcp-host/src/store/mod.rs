//! Durable storage. Work runs as transactions on threads of its own, and is answered once committed.

mod backfill;
mod backup;
mod footprint;
mod group_commit;
mod job;
mod migrate;
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
mod queries;
mod queue;
mod restore;
mod sql;
mod sqlite;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use schcp_auth::{SignedRequest, VerifiedMandate};
use schcp_types::{Duration, Endpoint, HostId, Reason, Refusal, Remedy, Timestamp};
use tokio::sync::oneshot;

pub use self::backup::RestoredFile;
use self::job::Job;
use self::pool::Pool;
pub(crate) use self::queries::{
    Change, Channel, ClockReport, Delivery, FirstBusy, Kind, Lane, Lease, Occupant, Party,
    RecentChange, ReservationState, RevocationCount, Stay, StoredAnswer, StoredChange,
    StoredRevocation, Stretch, Tx, Usage,
};
use self::queue::Queue;
pub use self::restore::{Inventory, Item, Restored};
use crate::Nonces;

/// Longer than a wait for a lock, and shorter than a guest waits for an answer.
const PATIENCE: Duration = Duration::seconds(12);

/// Where a host keeps its records. Clones share it, and the last one closes it.
#[derive(Clone)]
pub struct Store(Arc<Pools>);

/// A store's threads, and which of their queues takes which work.
struct Pools {
    for_hosts: Arc<Queue>,
    for_the_server: Arc<Queue>,
    for_long_reads: Arc<Queue>,
    /// They stop in this order.
    all: Vec<Pool>,
}

impl Store {
    /// Opens or makes a SQLite file, readable by its owner alone, and brings it up to date.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, is being restored, or is from a newer release.
    pub fn sqlite(path: &Path) -> Result<Self, StoreError> {
        Ok(Self(sqlite::open(path)?.into()))
    }

    /// Connects to PostgreSQL, and brings its tables up to date. Nodes that share it act as one host.
    ///
    /// The URL is read as `psql` reads it, with `PGHOST`, `PGPASSWORD` and libpq's other variables for
    /// what it leaves out, and may name a pooler in transaction mode. The connection uses verified TLS
    /// unless it is on this machine or has `sslmode=disable`.
    ///
    /// # Errors
    ///
    /// If the URL is wrong, or the database cannot be reached, is not UTF-8 or is from a newer release.
    #[cfg(feature = "postgres")]
    pub fn postgres(url: &str) -> Result<Self, StoreError> {
        Ok(Self(postgres::open(url, postgres::OTHER_THREADS)?.into()))
    }

    /// The same with one connection, which [`finish_restore`](Self::finish_restore) needs, as it
    /// takes any other for a node's.
    ///
    /// # Errors
    ///
    /// As [`postgres`](Self::postgres).
    #[cfg(feature = "postgres")]
    pub fn postgres_alone(url: &str) -> Result<Self, StoreError> {
        Ok(Self(postgres::open(url, 1)?.into()))
    }

    /// Runs `work` in a transaction, and returns once that is durable. On an error, all of it is kept or none.
    ///
    /// It is for the server's own work, which locks no host.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        submit(&self.0.for_the_server, None, once(work)).await
    }

    /// The same in a host's turn, and under its lock.
    pub(crate) async fn run_locked<T: Send + 'static>(
        &self,
        host: &HostId,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let locked = host.clone();
        let mut work = once(work);
        let when_locked = move |tx: &mut Tx<'_>| {
            tx.lock(&locked)?;
            tx.run_straight_through()?;
            work(tx)
        };
        self.run_restartable(host, when_locked).await
    }

    /// The same for work that may be stopped at any statement and started again, which lets PostgreSQL
    /// serve many requests in each round trip. It takes the host's lock itself, if it needs it.
    ///
    /// A run that will be thrown away may be given [guesses](Tx::has_guessed).
    pub(crate) async fn run_restartable<T: Send + 'static>(
        &self,
        host: &HostId,
        work: impl FnMut(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        submit(&self.0.for_hosts, Some(host.clone()), work).await
    }

    /// Runs work that only reads, and may take long, where it holds up no write and no other host.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        host: &HostId,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        submit(&self.0.for_long_reads, Some(host.clone()), once(work)).await
    }

    /// The same for a read that is about no one host.
    pub(crate) async fn read_all<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        submit(&self.0.for_long_reads, None, once(work)).await
    }

    /// Checkpoints, so that no erased text stays in a log file.
    pub(crate) async fn scrub(&self) {
        let (waiting, done) = oneshot::channel::<()>();
        let mut waiting = Some(waiting);
        let after_the_commit = move |_: &mut dyn sql::Connection| {
            let waiting = waiting.take();
            let scrub = move |connection: &mut dyn sql::Connection| {
                if let Err(error) = connection.scrub() {
                    tracing::error!(%error, "the store failed");
                }
                drop(waiting);
            };
            Ok(Box::new(scrub) as job::OnCommit)
        };
        // If the queue is full, the traffic is overwriting the log anyway.
        let _ = self.0.for_the_server.push(Job::new(None, Box::new(after_the_commit)));
        let _ = done.await;
    }

    /// How many jobs wait for a thread.
    #[cfg(feature = "metrics")]
    pub(crate) fn queued(&self) -> usize {
        self.0.all.iter().map(|pool| pool.queue.len()).sum()
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("pools", &self.0.all.len()).finish_non_exhaustive()
    }
}

async fn submit<T: Send + 'static>(
    queue: &Queue,
    host: Option<HostId>,
    mut work: impl FnMut(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    let (reply, result) = oneshot::channel();
    let mut reply = Some(reply);
    let work = move |connection: &mut dyn sql::Connection| {
        let value = work(&mut Tx(connection))?;
        connection.check_no_guess()?;
        let reply = reply.take().ok_or_else(StoreError::ran_twice)?;
        Ok(Box::new(move |_: &mut dyn sql::Connection| drop(reply.send(value))) as job::OnCommit)
    };
    queue.push(Job::new(host, Box::new(work)))?;
    let result = tokio::time::timeout(PATIENCE.into(), result).await;
    result
        .map_err(|_| StoreError::new("the store does not answer"))?
        .map_err(|_| StoreError::new("the transaction failed"))
}

fn once<T>(
    work: impl FnOnce(&mut Tx<'_>) -> Result<T, StoreError>,
) -> impl FnMut(&mut Tx<'_>) -> Result<T, StoreError> {
    let mut work = Some(work);
    move |tx| work.take().ok_or_else(StoreError::ran_twice)?(tx)
}

impl Nonces for Store {
    async fn spend(&self, request: &SignedRequest, _now: Timestamp) -> Result<bool, Refusal> {
        let request = request.clone();
        Ok(self.run(move |tx| tx.spend_nonce(&request)).await?)
    }

    async fn refuse_if_revoked(
        &self,
        endpoint: &Endpoint,
        mandate: &VerifiedMandate,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let endpoint = endpoint.clone();
        let chain = mandate.chain().clone();
        let refusal = self.run(move |tx| tx.refusal_if_revoked(&endpoint, &chain, now)).await?;
        refusal.map_or(Ok(()), Err)
    }
}

/// Why the store could not be opened or used. It holds no stored data and no password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

impl StoreError {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }

    fn ran_twice() -> Self {
        Self::new("work that runs once was started again")
    }

    fn served() -> Self {
        Self::new("it is being served; stop every node first")
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

impl From<StoreError> for Refusal {
    fn from(_: StoreError) -> Self {
        Self::new(
            Reason::TryAgain,
            "the host cannot reach its records; retry under the same idempotency key",
        )
        .with_remedy(Remedy::Retry { after: Duration::seconds(1) })
    }
}
