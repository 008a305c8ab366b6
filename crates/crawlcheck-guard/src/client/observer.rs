//! Watching what a guard would refuse, without refusing it (spec §8.1).

use http::StatusCode;
use public_http::{Deadline, Response};

use super::chain::{Chain, send_to_site, with_body_deadline};
use super::fetch::{Fetch, effect};
use super::guard::Guard;
use crate::{AuditEntry, Code, Method, Permit, Receipt, Refusal, Request, SiteUrl};

/// Asks CrawlCheck as a guard does, records what the guard would have refused, and goes on.
///
/// It is for seeing what a guard would stop before you rely on one. It never asks a person, and
/// gives no [`Permit`]. Revocations still refuse, and so do the rules on addresses, URLs and headers.
///
/// ```
/// use crawlcheck_guard::{Action, Code, Guard, Observer, Request};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let mock = crawlcheck_conformance::Mock::start(([127, 0, 0, 1], 0).into(), Default::default()).await?;
/// # let guard = Guard::builder().base(mock.url().clone()).build()?;
/// let observer = Observer::new(&guard);
/// let seen = observer.check(&Request::site("blocked.example".parse()?, Action::Read)).await?;
/// assert_eq!(seen.refusal().map(|refusal| refusal.code()), Some(Code::DecisionBlock));
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Observer {
    guard: Guard,
}

impl Observer {
    /// An observer that shares `guard`'s settings, keys, revocations and audit trail.
    pub fn new(guard: &Guard) -> Self {
        Self { guard: guard.without_confirmation() }
    }

    /// Asks CrawlCheck about `request`, and says what a guard would have done.
    ///
    /// # Errors
    ///
    /// [`Code::Revoked`], or [`Code::ReceiptNotKept`] if the audit trail cannot be written.
    pub async fn check(&self, request: &Request) -> Result<Observation, Refusal> {
        let mut deadline = self.guard.shared.issuer.deadline();
        let outcome = self.observe(request, &mut deadline).await?;
        Ok(Observation::new(request, &outcome))
    }

    /// Requests a URL and follows its redirects, asking CrawlCheck about every hop.
    ///
    /// A hop that a guard would have refused is sent with no receipt header. CrawlCheck and the
    /// sites each have the guard's whole timeout, so that a silent CrawlCheck stops nothing.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check), or if a hop breaks the rules on addresses, URLs, headers or
    /// redirects, or its site gives no answer.
    pub async fn fetch(&self, fetch: Fetch) -> Result<ObservedFetch, ObserverStopped> {
        let mut hops = Vec::new();
        match self.follow(fetch, &mut hops).await {
            Ok((url, response)) => Ok(ObservedFetch { url, response, hops }),
            Err(refusal) => Err(ObserverStopped { refusal, hops }),
        }
    }

    async fn follow(
        &self,
        fetch: Fetch,
        hops: &mut Vec<ObservedHop>,
    ) -> Result<(SiteUrl, Response), Refusal> {
        let shared = &self.guard.shared;
        let body_timeout = fetch.body_timeout;
        let mut asking_deadline = shared.issuer.deadline();
        let mut time_for_sites = asking_deadline.remaining();
        let mut chain = Chain::start(fetch)?;
        loop {
            let question = chain.question();
            let verdict = self.observe(&question, &mut asking_deadline).await?;
            let observation = Observation::new(&question, &verdict);
            let request = chain.request(verdict.into_permit())?;

            let deadline = Deadline::after(time_for_sites);
            let outcome = deadline.run(send_to_site(&shared.sites, request)).await.flatten();
            time_for_sites = deadline.remaining();

            let status = outcome.as_ref().ok().map(http::Response::status);
            let method = chain.hop().method;
            let url = chain.hop().url.clone();
            hops.push(ObservedHop { method, url: url.clone(), observation, status });
            if let Some(response) = chain.advance(outcome)? {
                return Ok((url, with_body_deadline(response, deadline, body_timeout)));
            }
        }
    }

    /// Decides as a guard does, and records that. Fails only where an observer stops too.
    async fn observe(
        &self,
        request: &Request,
        deadline: &mut Deadline,
    ) -> Result<Outcome, Refusal> {
        let shared = &self.guard.shared;
        let request = self.guard.with_defaults(request);
        let decided = self.guard.decide(&request, deadline).await;
        let is_revoked = decided.as_ref().is_err_and(|refusal| refusal.code() == Code::Revoked);
        if let Some(trail) = &shared.trail {
            let entry = AuditEntry::new(&request, decided.as_ref(), shared.issuer.now());
            trail.record(entry.by_observer(!is_revoked)).await?;
        }
        match decided {
            Ok(permit) => Ok(Outcome::Permitted(Box::new(permit))),
            Err(refusal) if is_revoked => Err(refusal),
            Err(refusal) => Ok(Outcome::WouldRefuse(refusal)),
        }
    }
}

enum Outcome {
    Permitted(Box<Permit>),
    WouldRefuse(Refusal),
}

impl Outcome {
    fn into_permit(self) -> Option<Permit> {
        match self {
            Self::Permitted(permit) => Some(*permit),
            Self::WouldRefuse(_) => None,
        }
    }
}

/// What a guard with no person to ask would have done with one request. It permits nothing.
#[derive(Debug, Clone)]
#[must_use]
pub struct Observation {
    request: Request,
    outcome: Result<Receipt, Refusal>,
}

impl Observation {
    /// What was asked.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Whether a guard would have proceeded.
    pub fn would_proceed(&self) -> bool {
        self.outcome.is_ok()
    }

    /// Why a guard would have refused, if it would.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.outcome.as_ref().err()
    }

    /// The receipt, whatever it decides, if an authentic one arrived.
    pub fn receipt(&self) -> Option<&Receipt> {
        match &self.outcome {
            Ok(receipt) => Some(receipt),
            Err(refusal) => refusal.receipt(),
        }
    }

    fn new(request: &Request, outcome: &Outcome) -> Self {
        let outcome = match outcome {
            Outcome::Permitted(permit) => Ok(permit.receipt().clone()),
            Outcome::WouldRefuse(refusal) => Err(refusal.clone()),
        };
        Self { request: request.clone(), outcome }
    }
}

/// One request that an observer sent, or tried to send.
#[derive(Debug, Clone)]
pub struct ObservedHop {
    /// Its method.
    pub method: Method,
    /// Its URL.
    pub url: SiteUrl,
    /// What a guard would have done with it.
    pub observation: Observation,
    /// The site's answer. Without one, the request may or may not have arrived.
    pub status: Option<StatusCode>,
}

/// The last response of an observer's fetch, whatever its status, with the body still to be read.
#[derive(Debug)]
pub struct ObservedFetch {
    /// The URL that answered.
    pub url: SiteUrl,
    /// Its response.
    pub response: Response,
    /// Each request, in order.
    pub hops: Vec<ObservedHop>,
}

impl ObservedFetch {
    /// Where a guard would have stopped this fetch, if it would.
    pub fn first_refusal(&self) -> Option<&Refusal> {
        self.hops.iter().find_map(|hop| hop.observation.refusal())
    }
}

/// An observer's fetch that stopped short. Earlier hops have had their effect.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{refusal}{}", self.effects())]
pub struct ObserverStopped {
    /// Why it stopped.
    #[source]
    pub refusal: Refusal,
    /// Each request before then, in order.
    pub hops: Vec<ObservedHop>,
}

impl ObserverStopped {
    /// A clause for each request with an effect that was sent, to follow the reason.
    pub fn effects(&self) -> String {
        self.hops.iter().filter_map(|hop| effect(hop.method, &hop.url, hop.status)).collect()
    }
}
