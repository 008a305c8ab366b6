//! One copy of CrawlCheck's keys for all tasks (spec §7).

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use public_http::Deadline;
use tokio::time::Instant;

use super::service::Service;
use crate::{Code, Directory, Keys, Refusal, Rotation};

const FRESH_FOR: Duration = Duration::from_secs(600);

/// A stream of receipts under unknown keys must not become a stream of directory requests.
const EARLY_READ_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct KeyCache {
    /// Under its own lock, so that a slow read holds up only the tasks that need its result.
    fresh: std::sync::Mutex<Option<Fresh>>,
    /// Locked for a whole read, so that there is one at a time.
    reader: tokio::sync::Mutex<Reader>,
}

struct Fresh {
    keys: Arc<Keys>,
    until: Instant,
}

impl KeyCache {
    /// Fresh keys, reading them if need be. Tasks that arrive together share one read.
    pub(super) async fn current(
        &self,
        service: &Service,
        deadline: Deadline,
    ) -> Result<Arc<Keys>, Refusal> {
        if let Some(keys) = self.fresh_keys() {
            return Ok(keys);
        }
        let arrived = Instant::now();
        let mut reader = self.reader.lock().await;
        // Another task may have read the keys, or failed to, while this one waited.
        if let Some(keys) = self.fresh_keys() {
            return Ok(keys);
        }
        if let Some(failure) = &reader.last_failure
            && failure.at > arrived
        {
            return Err(failure.refusal.clone());
        }
        self.read(&mut reader, service, deadline).await
    }

    /// Keys read after `since` if the rate limit allows, for a receipt under an unknown key.
    pub(super) async fn read_since(
        &self,
        since: Instant,
        service: &Service,
        deadline: Deadline,
    ) -> Result<Arc<Keys>, Refusal> {
        let mut reader = self.reader.lock().await;
        let already_read = reader.directory.as_ref().is_some_and(|held| held.read_at >= since);
        let too_soon = reader.last_early_read.is_some_and(|at| at.elapsed() < EARLY_READ_INTERVAL);
        if let Some(keys) = self.fresh_keys()
            && (already_read || too_soon)
        {
            return Ok(keys);
        }
        reader.last_early_read = Some(Instant::now());
        self.read(&mut reader, service, deadline).await
    }

    async fn read(
        &self,
        reader: &mut Reader,
        service: &Service,
        deadline: Deadline,
    ) -> Result<Arc<Keys>, Refusal> {
        let discard_keys = || *self.fresh() = None;
        match reader.read(service, deadline, discard_keys).await {
            Ok(fresh) => {
                let keys = fresh.keys.clone();
                *self.fresh() = Some(fresh);
                Ok(keys)
            }
            Err(refusal) => {
                // A timeout is not shared, because a waiting task may have a later deadline.
                if refusal.code() != Code::Timeout {
                    let failure = Failure { at: Instant::now(), refusal: refusal.clone() };
                    reader.last_failure = Some(failure);
                }
                Err(refusal)
            }
        }
    }

    fn fresh_keys(&self) -> Option<Arc<Keys>> {
        match &*self.fresh() {
            Some(fresh) if Instant::now() < fresh.until => Some(fresh.keys.clone()),
            _ => None,
        }
    }

    fn fresh(&self) -> MutexGuard<'_, Option<Fresh>> {
        self.fresh.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
struct Reader {
    directory: Option<Held<Directory>>,
    rotation: Option<Held<Rotation>>,
    /// Every compromise that any record has listed, even one that was otherwise unreadable.
    compromises: Rotation,
    last_early_read: Option<Instant>,
    last_failure: Option<Failure>,
}

struct Failure {
    at: Instant,
    refusal: Refusal,
}

struct Held<T> {
    value: T,
    read_at: Instant,
}

impl Reader {
    async fn read(
        &mut self,
        service: &Service,
        deadline: Deadline,
        on_compromise: impl FnOnce(),
    ) -> Result<Fresh, Refusal> {
        // Each file is kept as it arrives, so a compromise is noted even if the directory hangs.
        let directory = async { keep(&mut self.directory, service.directory(deadline).await) };
        let rotation = async {
            let read = service.rotation(deadline).await;
            let known = self.compromises.compromise_count();
            match &read {
                Ok(rotation) => self.compromises.remember_compromises(rotation),
                Err(unread) => self.compromises.remember_compromises(&unread.salvaged),
            }
            if self.compromises.compromise_count() > known {
                on_compromise();
            }
            keep(&mut self.rotation, read.map_err(|unread| unread.refusal))
        };
        let (directory, rotation) = tokio::join!(directory, rotation);
        let directory = directory?;
        let rotation = rotation?;
        let mut record = rotation.value.clone();
        record.remember_compromises(&self.compromises);
        Ok(Fresh {
            keys: Arc::new(Keys::new(directory.value.clone(), &record)),
            until: directory.read_at.min(rotation.read_at) + FRESH_FOR,
        })
    }
}

/// Keeps what was read. After a failure, the held copy serves only while it is fresh.
fn keep<T>(held: &mut Option<Held<T>>, read: Result<T, Refusal>) -> Result<&Held<T>, Refusal> {
    let refusal = match read {
        Ok(value) => return Ok(held.insert(Held { value, read_at: Instant::now() })),
        Err(refusal) => refusal,
    };
    match held {
        Some(held) if held.read_at.elapsed() < FRESH_FOR => Ok(held),
        _ => Err(refusal),
    }
}
