//! An agent's mandates, and which of them to send.

use std::cmp::Reverse;
use std::sync::Arc;
use std::vec::IntoIter;

use canonical_jose::{PrivateKey, Thumbprint};
use schcp_auth::{Action, Chain, Mandate};
use schcp_types::{Approved, PrincipalId, Reason, Refusal};

use crate::allowance::Signed;
use crate::{Agent, Allowance, AllowanceState, Error};

/// The most mandates that one request is tried under.
const MAX_TRIED: usize = 8;

/// An agent's key, and the mandates that were given to it, for any hosts.
///
/// Each request goes under one that allows it: one that is closed on its offer, or else the newest.
#[derive(Clone)]
pub struct Mandates {
    pub(crate) agent_key: Arc<PrivateKey>,
    /// Newest first.
    given: Vec<(Mandate, Chain)>,
}

/// Why an agent cannot use a mandate anywhere.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnusableMandate {
    /// Its signatures or its chain do not hold.
    #[error("{0}")]
    Invalid(Refusal),
    /// The agent's key is the person's own, so no mandate would limit it.
    #[error("the agent's key is the person's own")]
    PersonsOwnKey,
    /// It names another agent.
    #[error("the mandate was given to another key")]
    OtherAgent,
}

impl Mandates {
    /// An agent with no mandate yet.
    pub fn new(agent_key: PrivateKey) -> Self {
        Self { agent_key: agent_key.into(), given: Vec::new() }
    }

    /// The thumbprint of the agent's key, which a mandate must name.
    pub fn agent(&self) -> Thumbprint {
        self.agent_key.public_key().thumbprint()
    }

    /// Adds a mandate. It may be for any host, and may have expired.
    ///
    /// # Errors
    /// If this agent could never use it.
    pub fn add(&mut self, mandate: Mandate) -> Result<(), UnusableMandate> {
        let chain = mandate.verify_signatures().map_err(UnusableMandate::Invalid)?;
        if chain.principal().0 == self.agent() {
            return Err(UnusableMandate::PersonsOwnKey);
        }
        if chain.holder() != self.agent() {
            return Err(UnusableMandate::OtherAgent);
        }
        self.insert(mandate, chain);
        Ok(())
    }

    /// Adds the mandates of `allowance`, unless it is another agent's or was taken back.
    pub fn add_allowance(&mut self, allowance: &Allowance) {
        if allowance.assistant() == self.agent() && allowance.state() == AllowanceState::Given {
            for Signed { mandate, chain } in allowance.signed() {
                self.insert(mandate.clone(), chain.clone());
            }
        }
    }

    fn insert(&mut self, mandate: Mandate, chain: Chain) {
        self.given.push((mandate, chain));
        self.given.sort_by_key(|(_, chain)| Reverse(chain.links()[0].iat));
    }

    /// `agent` under each mandate that allows `action`: the best, and then the others.
    pub(super) fn fitting(
        &self,
        agent: &Agent,
        principal: Option<PrincipalId>,
        action: Option<&Action>,
    ) -> Result<(Agent, IntoIter<Agent>), Error> {
        let mut fitting = Vec::new();
        let mut first_refusal = None;
        for (mandate, chain) in &self.given {
            if principal.is_some_and(|principal| principal != chain.principal()) {
                continue;
            }
            match allowed(agent, mandate, chain, action) {
                Ok(agent) => fitting.push(agent),
                // One for another host, offer or booking says nothing about this request.
                Err(Error::NotAllowed(why)) if is_for_something_else(&why) => {}
                Err(error) => first_refusal = first_refusal.or(Some(error)),
            }
        }
        fitting.sort_by_key(|agent| !is_closed_on(agent, action));
        fitting.truncate(MAX_TRIED);

        let mut fitting = fitting.into_iter();
        match fitting.next() {
            Some(best) => Ok((best, fitting)),
            None => Err(first_refusal.unwrap_or_else(|| missing(agent))),
        }
    }
}

fn allowed(
    agent: &Agent,
    mandate: &Mandate,
    chain: &Chain,
    action: Option<&Action>,
) -> Result<Agent, Error> {
    let agent = agent.under(mandate.clone(), chain.clone())?;
    if let Some(action) = action {
        let refused = |refusal| Error::NotAllowed(before_taxes(refusal, action));
        agent.mandate()?.allows(action).map_err(refused)?;
    }
    Ok(agent)
}

/// Until there is an offer, a mandate is checked against the advertised price, which is no total.
fn before_taxes(mut refusal: Refusal, action: &Action) -> Refusal {
    if let Action::Hold { terms } | Action::ProposeChange { terms, .. } = action
        && let Some(price) = terms.total
        && refusal.is(Reason::PriceLimit)
    {
        refusal.message =
            format!("the price of {price} is above the mandate's limit before any taxes and fees");
    }
    refusal
}

fn is_for_something_else(refusal: &Refusal) -> bool {
    let reasons = [Reason::WrongAudience, Reason::OfferLimit, Reason::BookingLimit];
    reasons.into_iter().any(|reason| refusal.is(reason))
}

fn is_closed_on(agent: &Agent, action: Option<&Action>) -> bool {
    let Some(Action::Book { offer_sha256, .. } | Action::AcceptChange { offer_sha256, .. }) =
        action
    else {
        return false;
    };
    agent.mandate().is_ok_and(|mandate| mandate.consent(*offer_sha256).approved == Approved::Offer)
}

fn missing(agent: &Agent) -> Error {
    let endpoint = &agent.host().document().endpoint;
    let message = format_args!("no mandate is for this at {endpoint}");
    Error::NotAllowed(Refusal::new(Reason::MandateMissing, message))
}
