//! CrawlCheck as a source of verified documents: each reply is checked under its current keys.

use std::sync::Arc;
use std::time::Duration;

use public_http::Deadline;
use tokio::time::Instant;

use super::key_cache::KeyCache;
use super::service::Service;
use crate::{Code, Keys, Receipt, Refusal, RevocationList, Timestamp};

pub(super) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub(super) struct Issuer {
    service: Service,
    keys: KeyCache,
    clock: Clock,
    timeout: Duration,
}

impl Issuer {
    pub(super) fn new(service: Service, clock: Clock, timeout: Duration) -> Self {
        Self { service, keys: KeyCache::default(), clock, timeout }
    }

    /// Posts a preflight, and verifies the receipt that answers it.
    pub(super) async fn receipt(
        &self,
        preflight_body: Vec<u8>,
        deadline: Deadline,
    ) -> Result<Receipt, Refusal> {
        let read = async {
            let asked_at = Instant::now();
            let reply = self.service.preflight(preflight_body, deadline).await?;
            let verify = |keys: &Keys| Receipt::verify(&reply, keys, self.now());
            self.verify_reply(asked_at, deadline, verify).await
        };
        deadline.run(read).await.map_err(|_| self.timed_out())?
    }

    /// Reads and verifies the changes since `since`, or else the full list.
    pub(super) async fn revocation_list(
        &self,
        since: Option<Timestamp>,
    ) -> Result<RevocationList, Refusal> {
        let deadline = self.deadline();
        let read = async {
            let asked_at = Instant::now();
            let reply = self.service.revocations(since, deadline).await?;
            let verify = |keys: &Keys| RevocationList::verify(&reply, keys, self.now());
            self.verify_reply(asked_at, deadline, verify).await
        };
        deadline.run(read).await.map_err(|_| self.timed_out())?
    }

    pub(super) async fn keys(&self) -> Result<Arc<Keys>, Refusal> {
        let deadline = self.deadline();
        let read = self.keys.current(&self.service, deadline);
        deadline.run(read).await.map_err(|_| self.timed_out())?
    }

    /// The time by which documents are judged.
    pub(super) fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// The deadline for a call that starts now.
    pub(super) fn deadline(&self) -> Deadline {
        Deadline::after(self.timeout)
    }

    pub(super) fn service(&self) -> &Service {
        &self.service
    }

    /// Verifies a reply. An unknown key may be a new one, so the keys are then read again.
    async fn verify_reply<T>(
        &self,
        asked_at: Instant,
        deadline: Deadline,
        verify: impl Fn(&Keys) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let keys = self.keys.current(&self.service, deadline).await?;
        let refusal = match verify(&keys) {
            Ok(verified) => return Ok(verified),
            Err(refusal) => refusal,
        };
        if !matches!(refusal.code(), Code::KeyUnknown | Code::RelatedKeyUnknown) {
            return Err(refusal);
        }
        let keys = self.keys.read_since(asked_at, &self.service, deadline).await?;
        verify(&keys)
    }

    fn timed_out(&self) -> Refusal {
        let reason = format!("CrawlCheck did not answer within {:?}", self.timeout);
        Refusal::new(Code::Timeout, reason)
    }
}
