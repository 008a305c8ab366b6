//! One piece of work for the store.

use std::panic::{AssertUnwindSafe, catch_unwind};
#[cfg(feature = "postgres")]
use std::time::Instant;

use schcp_types::HostId;

use super::StoreError;
use super::sql::Connection;

/// What to do once a job's work is committed.
pub(super) type OnCommit = Box<dyn FnOnce(&mut dyn Connection) + Send>;
type Work = Box<dyn FnMut(&mut dyn Connection) -> Result<OnCommit, StoreError> + Send>;

/// Dropping a job, or its [`OnCommit`], tells whoever waits for it that it failed.
pub(super) struct Job {
    /// Whose turn it uses. With none, it is the server's own work.
    pub(super) host: Option<HostId>,
    #[cfg(feature = "postgres")]
    pub(super) queued: Instant,
    work: Work,
    /// The result of its [`claim`](Connection::claim), if an earlier transaction has committed one.
    #[cfg(feature = "postgres")]
    pub(super) claimed: Option<bool>,
}

impl Job {
    pub(super) fn new(host: Option<HostId>, work: Work) -> Self {
        Self {
            host,
            #[cfg(feature = "postgres")]
            queued: Instant::now(),
            work,
            #[cfg(feature = "postgres")]
            claimed: None,
        }
    }

    /// Runs the work from its start, and turns a panic into an error.
    pub(super) fn run(&mut self, connection: &mut dyn Connection) -> Result<OnCommit, StoreError> {
        match catch_unwind(AssertUnwindSafe(|| (self.work)(connection))) {
            Ok(outcome) => outcome,
            Err(_) => Err(StoreError::new("a transaction panicked")),
        }
    }
}
