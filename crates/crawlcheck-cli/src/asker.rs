//! Asking CrawlCheck, and either obeying it or, with `--observe`, reporting what it said.

use clap::Args;
use cli_support::agent::Refused;
use cli_support::warn;
use crawlcheck_guard::{
    Fetch, Guard, Observation, Observer, Permit, Receipt, Refusal, Request, Response, Sha256Digest,
    SiteUrl,
};
use serde::Serialize;

#[derive(Args)]
#[command(next_help_heading = "Deciding")]
pub(crate) struct Observing {
    /// Report what would be refused, and go on; nobody is asked, and revocations still hold
    #[arg(long)]
    pub(crate) observe: bool,
}

pub(crate) enum Asker {
    Enforcing(Guard),
    Observing(Observer),
}

/// Why a request goes ahead.
pub(crate) enum Answer {
    Permitted(Permit),
    Observed(Observation),
}

/// The last response of a fetch.
pub(crate) struct Arrived {
    pub(crate) url: SiteUrl,
    pub(crate) response: Response,
    pub(crate) receipts: Vec<Sha256Digest>,
    pub(crate) observed: Option<Observed>,
}

/// A fetch that stopped short.
pub(crate) struct Stopped {
    pub(crate) refusal: Refusal,
    /// A clause for each request with an effect that had been sent.
    pub(crate) effects: String,
}

/// What a guard would have done, as a model reads it.
#[derive(Clone, Serialize)]
pub(crate) struct Observed {
    would_proceed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl Asker {
    /// An observer never uses `guard`'s way of asking a person.
    pub(crate) fn new(guard: Guard, observe: bool) -> Self {
        if observe { Self::Observing(Observer::new(&guard)) } else { Self::Enforcing(guard) }
    }

    pub(crate) async fn check(&self, request: &Request) -> Result<Answer, Refusal> {
        match self {
            Self::Enforcing(guard) => Ok(Answer::Permitted(guard.check(request).await?)),
            Self::Observing(observer) => {
                let observation = observer.check(request).await?;
                report(&observation);
                Ok(Answer::Observed(observation))
            }
        }
    }

    pub(crate) async fn fetch(&self, fetch: Fetch) -> Result<Arrived, Stopped> {
        match self {
            Self::Enforcing(guard) => enforce(guard, fetch).await,
            Self::Observing(observer) => observe(observer, fetch).await,
        }
    }
}

async fn enforce(guard: &Guard, fetch: Fetch) -> Result<Arrived, Stopped> {
    match guard.fetch(fetch).await {
        Ok(fetched) => Ok(Arrived {
            receipts: fetched.hops.iter().map(|hop| hop.receipt.digest()).collect(),
            observed: None,
            url: fetched.url,
            response: fetched.response,
        }),
        Err(stopped) => Err(Stopped { effects: stopped.effects(), refusal: stopped.refusal }),
    }
}

async fn observe(observer: &Observer, fetch: Fetch) -> Result<Arrived, Stopped> {
    let outcome = observer.fetch(fetch).await;
    let hops = match &outcome {
        Ok(fetched) => &fetched.hops,
        Err(stopped) => &stopped.hops,
    };
    let mut receipts = Vec::new();
    for hop in hops {
        report(&hop.observation);
        receipts.extend(hop.observation.receipt().map(Receipt::digest));
    }
    match outcome {
        Ok(fetched) => Ok(Arrived {
            receipts,
            observed: Some(Observed::new(fetched.first_refusal())),
            url: fetched.url,
            response: fetched.response,
        }),
        Err(stopped) => Err(Stopped { effects: stopped.effects(), refusal: stopped.refusal }),
    }
}

fn report(observation: &Observation) {
    if let Some(refusal) = observation.refusal() {
        warn(format_args!("would refuse: {refusal}"));
    }
}

impl Answer {
    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        match self {
            Self::Permitted(permit) => Some(permit.receipt()),
            Self::Observed(observation) => observation.receipt(),
        }
    }

    /// The value of `CrawlCheck-Receipt`. What was only observed has none.
    pub(crate) fn receipt_header(&self) -> Option<String> {
        match self {
            Self::Permitted(permit) => Some(permit.receipt_header()),
            Self::Observed(_) => None,
        }
    }

    pub(crate) fn observed(&self) -> Option<Observed> {
        match self {
            Self::Permitted(_) => None,
            Self::Observed(observation) => Some(Observed::new(observation.refusal())),
        }
    }
}

impl Observed {
    fn new(refusal: Option<&Refusal>) -> Self {
        Self {
            would_proceed: refusal.is_none(),
            code: refusal.map(|refusal| refusal.code().to_string()),
            reason: refusal.map(|refusal| refusal.reason().into()),
        }
    }
}

impl From<Stopped> for Refused {
    fn from(stopped: Stopped) -> Self {
        Self::from(stopped.refusal).after(&stopped.effects)
    }
}
