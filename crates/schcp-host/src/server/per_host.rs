//! Background work at several hosts at once, so that one that another node has locked holds up no other.

use std::collections::{HashSet, VecDeque};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use schcp_types::HostId;

/// More than a node can have locked when it stalls, and a small part of the store's queue.
const MAX_UNDER_WAY: usize = 256;

type Work<T> = BoxFuture<'static, (HostId, T)>;

/// At most one piece of work for each host.
pub(super) struct PerHost<T> {
    hosts: HashSet<HostId>,
    waiting: VecDeque<Work<T>>,
    under_way: FuturesUnordered<Work<T>>,
}

impl<T> PerHost<T> {
    pub(super) fn new() -> Self {
        Self { hosts: HashSet::new(), waiting: VecDeque::new(), under_way: FuturesUnordered::new() }
    }

    /// Does nothing if the host's last work has not ended.
    pub(super) fn add(&mut self, host: HostId, work: impl Future<Output = T> + Send + 'static) {
        if self.hosts.insert(host.clone()) {
            self.waiting.push_back(work.map(|result| (host, result)).boxed());
        }
    }

    /// Works until a piece ends. Returns `None` if there is none. Cancelling it loses nothing.
    pub(super) async fn next(&mut self) -> Option<T> {
        let room = MAX_UNDER_WAY - self.under_way.len();
        self.under_way.extend(self.waiting.drain(..room.min(self.waiting.len())));
        let (host, result) = self.under_way.next().await?;
        self.hosts.remove(&host);
        Some(result)
    }
}
