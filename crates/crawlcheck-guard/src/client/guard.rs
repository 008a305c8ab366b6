//! Ask, verify, decide.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use public_http::{Client, Deadline};

use super::issuer::Issuer;
use super::sync::RevocationCache;
use super::trail::Trail;
use crate::preflight::Context;
use crate::secrets::SecretNames;
use crate::{
    AuditEntry, Code, Keys, Nonce, Pending, Permit, Refusal, Request, RevocationError, Revocations,
    Verdict,
};

/// Asks CrawlCheck before each action. Clones share connections, keys, revocations, the
/// audit trail and any rate limit.
#[derive(Clone)]
pub struct Guard {
    pub(super) shared: Arc<Shared>,
    pub(super) confirm: Option<Arc<Confirm>>,
}

pub(super) struct Shared {
    pub(super) issuer: Issuer,
    pub(super) sites: Client,
    pub(super) revocations: RevocationCache,
    pub(super) trail: Option<Trail>,
    /// The agent, template and policy for requests that name none.
    pub(super) defaults: Context,
    pub(super) secrets: SecretNames,
    pub(super) fixed_nonce: Option<Nonce>,
}

/// Asks a person, and resolves to whether they said yes.
type Confirm = dyn Fn(&Pending) -> Pin<Box<dyn Future<Output = bool> + Send>> + Send + Sync;

impl Guard {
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
    ///
    /// ```
    /// use crawlcheck_guard::{Action, Code, Guard, Request};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let mock = crawlcheck_conformance::Mock::start(([127, 0, 0, 1], 0).into(), Default::default()).await?;
    /// # let guard = Guard::builder().base(mock.url().clone()).build()?;
    /// let permit = guard.check(&Request::site("good.example".parse()?, Action::Read)).await?;
    /// println!("permitted by receipt {}", permit.receipt().digest());
    ///
    /// // Buying needs a person's yes, and this guard has nobody to ask.
    /// let buy = Request::site("good.example".parse()?, Action::Transact);
    /// assert_eq!(guard.check(&buy).await.unwrap_err().code(), Code::ConfirmationMissing);
    ///
    /// let attended = guard.with_confirmation(|_pending| async { true });
    /// attended.check(&buy).await?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// The guard fails closed. A decision against the request, a receipt that fails a check and
    /// no answer at all are each a [`Refusal`], whose [`Code`] says which.
    pub async fn check(&self, request: &Request) -> Result<Permit, Refusal> {
        let mut deadline = self.shared.issuer.deadline();
        self.check_within(request, &mut deadline).await
    }

    /// CrawlCheck's current keys, for verifying other documents. They are cached for 10 minutes.
    ///
    /// # Errors
    ///
    /// [`Code::KeysUnavailable`], [`Code::RateLimited`] or [`Code::Timeout`].
    pub async fn keys(&self) -> Result<Arc<Keys>, Refusal> {
        self.shared.issuer.keys().await
    }

    /// The revocations held, which every check consults before it asks anything.
    pub fn revocations(&self) -> Arc<Revocations> {
        self.shared.revocations.current()
    }

    /// Reads, verifies, holds and stores CrawlCheck's revocations. Call it about once a minute.
    ///
    /// # Errors
    ///
    /// A list that does not arrive, or is not authentic, current and complete, changes nothing.
    /// After [`RevocationError::Store`], the new list is held but is not on disk.
    pub async fn sync_revocations(&self) -> Result<Arc<Revocations>, RevocationError> {
        self.shared.revocations.sync(&self.shared.issuer).await
    }

    /// Decides, and records the decision. `deadline` moves on by the time that a person takes.
    pub(super) async fn check_within(
        &self,
        request: &Request,
        deadline: &mut Deadline,
    ) -> Result<Permit, Refusal> {
        let request = self.with_defaults(request);
        let outcome = self.decide(&request, deadline).await;
        let Some(trail) = &self.shared.trail else {
            return outcome;
        };
        let entry = AuditEntry::new(&request, outcome.as_ref(), self.shared.issuer.now());
        match (trail.record(entry).await, outcome) {
            (Ok(()), outcome) => outcome,
            // A permit that cannot be recorded is withdrawn.
            (Err(unrecorded), Ok(permit)) => Err(unrecorded.with_receipt(permit.receipt())),
            (Err(unrecorded), Err(refusal)) => {
                Err(refusal.with_further_reason(unrecorded.reason()))
            }
        }
    }

    /// Decides on a request that has been through [`with_defaults`](Self::with_defaults).
    pub(super) async fn decide(
        &self,
        request: &Request,
        deadline: &mut Deadline,
    ) -> Result<Permit, Refusal> {
        self.revocations().check(request)?;

        let issuer = &self.shared.issuer;
        let nonce = self.nonce()?;
        let receipt = issuer.receipt(request.preflight_body(&nonce), *deadline).await?;
        match receipt.check(request, &nonce, issuer.now())? {
            Verdict::Proceed(permit) => Ok(permit),
            Verdict::Confirm(pending) => self.ask_person(pending, deadline).await,
        }
    }

    async fn ask_person(
        &self,
        pending: Pending,
        deadline: &mut Deadline,
    ) -> Result<Permit, Refusal> {
        let Some(confirm) = &self.confirm else {
            return Verdict::Confirm(pending).without_confirmation();
        };
        let remaining = deadline.remaining();
        let confirmed = confirm(&pending).await;
        *deadline = Deadline::after(remaining);

        // The site may have been revoked while the person thought.
        if let Err(refusal) = self.revocations().check(pending.request()) {
            return Err(refusal.with_receipt(pending.receipt()));
        }
        pending.resolve(confirmed, self.shared.issuer.now())
    }

    /// `request`, with the guard's own settings added.
    pub(super) fn with_defaults(&self, request: &Request) -> Request {
        let defaults = &self.shared.defaults;
        let mut request = request.clone();
        let context = &mut request.context;
        if context.agent.is_none() {
            context.agent = defaults.agent.clone();
        }
        if context.template.is_none() {
            context.template = defaults.template;
        }
        if context.policy.is_none() {
            context.policy = defaults.policy.clone();
        }
        if let Some(secrets) = &mut request.secrets {
            secrets.extend(&self.shared.secrets);
        }
        request
    }

    fn nonce(&self) -> Result<Nonce, Refusal> {
        if let Some(fixed) = &self.shared.fixed_nonce {
            return Ok(fixed.clone());
        }
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|cause| Refusal::new(Code::NonceUnavailable, cause.to_string()))?;
        Ok(Nonce::from_random(bytes))
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard")
            .field("service", self.shared.issuer.service())
            .finish_non_exhaustive()
    }
}
