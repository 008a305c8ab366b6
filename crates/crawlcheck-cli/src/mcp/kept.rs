//! The latest responses, so that reading on in one sends nothing to its site.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::fetch::Exchange;

const MAX_KEPT: usize = 256;
const MAX_KEPT_BYTES: usize = 64 << 20;

/// Newest first.
#[derive(Default)]
pub(super) struct KeptPages(Mutex<VecDeque<Arc<Exchange>>>);

impl KeptPages {
    /// Keeps `exchange`, and drops the oldest that no longer fit beside it.
    pub(super) fn keep(&self, exchange: Arc<Exchange>) {
        let mut kept = self.lock();
        kept.push_front(exchange);
        kept.truncate(MAX_KEPT);
        let mut bytes: usize = kept.iter().map(|exchange| exchange.size()).sum();
        while bytes > MAX_KEPT_BYTES
            && let Some(oldest) = kept.pop_back()
        {
            bytes -= oldest.size();
        }
    }

    pub(super) fn newest(&self, is_wanted: impl Fn(&Exchange) -> bool) -> Option<Arc<Exchange>> {
        self.lock().iter().find(|exchange| is_wanted(exchange)).cloned()
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Arc<Exchange>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
