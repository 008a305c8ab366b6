//! Ask, verify, decide.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use public_http::{Client, Deadline};
use tokio::task::JoinError;
use tokio::time::Instant;

use super::GuardBuilder;
use super::key_cache::KeyCache;
use super::service::Service;
use super::sync::Held;
use super::trail::Trail;
use crate::preflight::Context;
use crate::{Code, Keys, Nonce, Pending, Permit, Receipt, Refusal, Request, Timestamp, Verdict};

/// Asks CrawlCheck before each action. Clones share connections, keys, revocations, the
/// audit trail and any rate limit.
#[derive(Clone)]
pub struct Guard {
    pub(super) shared: Arc<Shared>,
    pub(super) confirm: Option<Arc<Confirm>>,
}

pub(super) struct Shared {
    pub(super) service: Service,
    pub(super) sites: Client,
    pub(super) keys: KeyCache,
    pub(super) revocations: Held,
    pub(super) trail: Option<Trail>,
    pub(super) timeout: Duration,
    pub(super) context: Context,
    pub(super) clock: Clock,
    pub(super) nonce: Option<Nonce>,
}

pub(super) type Clock = Box<dyn Fn() -> Timestamp + Send + Sync>;
type Confirm = dyn Fn(&Pending) -> Pin<Box<dyn Future<Output = bool> + Send>> + Send + Sync;

impl Guard {
    /// Starts a guard for the production service.
    pub fn builder() -> GuardBuilder {
        GuardBuilder::new()
    }

    /// The same guard, putting each `require_confirmation` to a person through `ask`.
    ///
    /// Everything else is shared, so it is cheap to make one for each call.
    pub fn with_confirmation<Answer: Future<Output = bool> + Send + 'static>(
        &self,
        ask: impl Fn(&Pending) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let confirm: Arc<Confirm> = Arc::new(move |pending| Box::pin(ask(pending)));
        Self { shared: self.shared.clone(), confirm: Some(confirm) }
    }

    /// The same guard with no person to ask, so that `require_confirmation` refuses.
    pub fn without_confirmation(&self) -> Self {
        Self { shared: self.shared.clone(), confirm: None }
    }

    /// Asks CrawlCheck, and returns a permit only if its receipt allows exactly `request`.
    pub async fn check(&self, request: &Request) -> Result<Permit, Refusal> {
        self.check_by(request, &mut Deadline::after(self.shared.timeout)).await
    }

    /// CrawlCheck's current keys, for verifying other documents. They are cached for 10 minutes.
    pub async fn keys(&self) -> Result<Arc<Keys>, Refusal> {
        let Shared { keys, service, timeout, .. } = &*self.shared;
        let deadline = Deadline::after(*timeout);
        deadline.run(keys.current(service, deadline)).await.map_err(|_| self.timed_out())?
    }

    /// Moves `deadline` on by the time that a person takes.
    pub(super) async fn check_by(
        &self,
        request: &Request,
        deadline: &mut Deadline,
    ) -> Result<Permit, Refusal> {
        let outcome = self.decide(request, deadline).await;
        match &self.shared.trail {
            Some(trail) => trail.record(request, outcome, (self.shared.clock)()).await,
            None => outcome,
        }
    }

    async fn decide(&self, request: &Request, deadline: &mut Deadline) -> Result<Permit, Refusal> {
        self.revocations().check(request)?;
        let verdict =
            deadline.run(self.ask(request, *deadline)).await.map_err(|_| self.timed_out())??;
        match (verdict, &self.confirm) {
            (Verdict::Confirm(pending), Some(confirm)) => {
                let remaining = deadline.remaining();
                let confirmed = confirm(&pending).await;
                *deadline = Deadline::after(remaining);
                // A sync may have come while the person thought.
                self.revocations()
                    .check(request)
                    .map_err(|refusal| refusal.with_receipt(pending.receipt()))?;
                pending.resolve(confirmed, (self.shared.clock)())
            }
            (verdict, _) => verdict.without_confirmation(),
        }
    }

    async fn ask(&self, request: &Request, deadline: Deadline) -> Result<Verdict, Refusal> {
        let Shared { service, clock, .. } = &*self.shared;
        let nonce = self.nonce()?;
        let asked_at = Instant::now();
        let reply =
            service.preflight(self.with_defaults(request).preflight_body(&nonce), deadline).await?;
        let verify = |keys: &_| Receipt::verify(&reply, keys, clock());
        self.under_keys(asked_at, deadline, verify).await?.check(request, &nonce, clock())
    }

    /// Verifies a reply, reading the keys again if it names one that is unknown.
    pub(super) async fn under_keys<T>(
        &self,
        asked_at: Instant,
        deadline: Deadline,
        verify: impl Fn(&Keys) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let Shared { service, keys, .. } = &*self.shared;
        match verify(&*keys.current(service, deadline).await?) {
            Err(refusal)
                if matches!(refusal.code(), Code::KeyUnknown | Code::RelatedKeyUnknown) =>
            {
                verify(&*keys.read_since(asked_at, service, deadline).await?)
            }
            outcome => outcome,
        }
    }

    fn with_defaults(&self, request: &Request) -> Request {
        let (mut request, defaults) = (request.clone(), &self.shared.context);
        let context = &mut request.context;
        context.agent = context.agent.take().or_else(|| defaults.agent.clone());
        context.template = context.template.or(defaults.template);
        context.policy = context.policy.take().or_else(|| defaults.policy.clone());
        request
    }

    fn nonce(&self) -> Result<Nonce, Refusal> {
        if let Some(fixed) = &self.shared.nonce {
            return Ok(fixed.clone());
        }
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|cause| Refusal::new(Code::NonceUnavailable, cause.to_string()))?;
        Ok(Nonce::from_random(bytes))
    }

    pub(super) fn timed_out(&self) -> Refusal {
        let reason = format!("CrawlCheck did not answer within {:?}", self.shared.timeout);
        Refusal::new(Code::Timeout, reason)
    }
}

/// Does work on files away from the runtime's own threads.
pub(super) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").field("service", &self.shared.service).finish_non_exhaustive()
    }
}
