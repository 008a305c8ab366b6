//! The open connections. A client that keeps the host waiting gives way to one that has just come.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

/// To take an answer and send the next request's headers.
const PATIENCE: Duration = Duration::from_secs(60);
/// A client has this long to speak, however many others are waiting to connect.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Connections(Vec<(JoinHandle<()>, Turn)>);

impl Connections {
    pub(super) fn spawn(&mut self, turn: Turn, serving: impl Future + Send + 'static) {
        let watched = turn.clone();
        let task = tokio::spawn(async move {
            tokio::select! {
                _ = serving => {}
                () = watched.overdue() => {}
            }
        });
        // Only when it would grow, so that the cost is spread over many connections.
        if self.0.len() == self.0.capacity() {
            self.forget_closed();
            self.0.reserve(self.0.len());
        }
        self.0.push((task, turn));
    }

    /// Returns once fewer than `most` are open. One whose request is being worked on is never closed.
    pub(super) async fn make_room(&mut self, most: usize) {
        while self.0.len() >= most && self.forget_closed() >= most {
            let waits = self.0.iter().map(|(_, turn)| turn.waited()).zip(0..);
            match waits.max().filter(|&(waited, _)| waited >= GRACE) {
                Some((_, slowest)) => {
                    let (task, _) = self.0.swap_remove(slowest);
                    task.abort();
                    // Its socket is closed only once it has ended.
                    let _ = task.await;
                }
                None => sleep(Duration::from_millis(10)).await,
            }
        }
    }

    /// Returns how many are left.
    fn forget_closed(&mut self) -> usize {
        self.0.retain(|(task, _)| !task.is_finished());
        self.0.len()
    }
}

/// Since when a connection has waited for its client, unless it is the host's turn.
#[derive(Clone)]
pub(super) struct Turn(Arc<Mutex<Option<Instant>>>);

impl Turn {
    pub(super) fn new() -> Self {
        Self(Arc::new(Some(Instant::now()).into()))
    }

    pub(super) fn pass_to_client(&self) {
        *self.since() = Some(Instant::now());
    }

    /// It is the client's turn for as long as the result is kept.
    pub(super) fn await_body(&self) -> AwaitedBody {
        self.pass_to_client();
        AwaitedBody(self.clone())
    }

    async fn overdue(&self) {
        while self.waited() < PATIENCE {
            sleep(PATIENCE.saturating_sub(self.waited())).await;
        }
    }

    fn waited(&self) -> Duration {
        self.since().map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct AwaitedBody(Turn);

impl Drop for AwaitedBody {
    fn drop(&mut self) {
        *self.0.since() = None;
    }
}
