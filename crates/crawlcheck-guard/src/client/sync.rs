//! Keeping a guard's revocations current (spec §10).

use std::sync::{Arc, PoisonError, RwLock};

use public_http::Deadline;
use tokio::time::Instant;

use super::Guard;
use super::guard::{Shared, blocking};
use super::store::Store;
use crate::{Refusal, RevocationError, RevocationList, Revocations, Timestamp};

pub(super) struct Held {
    current: RwLock<Arc<Revocations>>,
    /// Locked for a whole sync, so that two cannot overtake each other.
    store: tokio::sync::Mutex<Option<Store>>,
}

impl Held {
    pub(super) fn load(store: Option<Store>) -> Result<Self, RevocationError> {
        let current = store.as_ref().map(Store::load).transpose()?.unwrap_or_default();
        Ok(Self { current: RwLock::new(Arc::new(current)), store: store.into() })
    }

    fn hold(&self, next: Revocations) -> Arc<Revocations> {
        let next = Arc::new(next);
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = next.clone();
        next
    }
}

impl Guard {
    /// The revocations held, which every check consults before it asks anything.
    pub fn revocations(&self) -> Arc<Revocations> {
        self.shared.revocations.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Reads, verifies, holds and stores CrawlCheck's revocations. Call it about once a minute.
    ///
    /// A list that is refused changes nothing. One that cannot be stored is still held.
    pub async fn sync_revocations(&self) -> Result<Arc<Revocations>, RevocationError> {
        let store = self.shared.revocations.store.lock().await;
        let held = self.revocations();
        let next = match held.updated(&self.list(held.as_of()).await?) {
            Err(RevocationError::Partial(_)) if held.as_of().is_some() => {
                held.updated(&self.list(None).await?)
            }
            outcome => outcome,
        };
        let next = self.shared.revocations.hold(next?);
        if let Some(store) = store.clone()
            && let Some(newer) = blocking(move || store.save(&next)).await?
        {
            self.shared.revocations.hold(newer);
        }
        Ok(self.revocations())
    }

    async fn list(&self, since: Option<Timestamp>) -> Result<RevocationList, Refusal> {
        let Shared { service, clock, timeout, .. } = &*self.shared;
        let (asked_at, deadline) = (Instant::now(), Deadline::after(*timeout));
        let read = async {
            let reply = service.revocations(since, deadline).await?;
            let verify = |keys: &_| RevocationList::verify(&reply, keys, clock());
            self.under_keys(asked_at, deadline, verify).await
        };
        deadline.run(read).await.map_err(|_| self.timed_out())?
    }
}
