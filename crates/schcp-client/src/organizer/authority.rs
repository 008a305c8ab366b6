//! The mandate under which each calendar is called: the person's own, or one given to their agent.

use std::sync::Arc;

use canonical_jose::{PrivateKey, Thumbprint};
use schcp_auth::{Action, Grant};
use schcp_contracts::Contract;
use schcp_types::{
    Approved, ClosedMandate, Constraints, Duration, List, PrincipalId, Reason, Refusal, Scope,
    TokenId,
};

use super::advance::part;
use super::{Calendar, Meeting, Organizer};
use crate::agent::random;
use crate::{Agent, Booker, Error, Host, MeetingError};

/// How long after a meeting its agent can still ask what became of it.
const AFTERCARE: Duration = Duration::days(7);

pub(super) enum Authority {
    Person(Box<PrivateKey>),
    Agent(Booker),
}

impl Organizer {
    /// Lets `agent` carry `meeting` to its end, as an [agent's organizer](Self::for_agent), before
    /// the first [`advance`](Self::advance).
    ///
    /// It signs a mandate for each calendar that is closed on the offer in the contract, so the
    /// agent can commit or cancel, and can agree to no other terms.
    ///
    /// # Errors
    /// Unless this organizer has the key that signed the contract.
    pub fn entrust(&self, meeting: &mut Meeting, agent: Thumbprint) -> Result<(), Error> {
        let contract = self.own_contract(meeting)?;
        meeting.approved = Approved::Offer;
        for calendar in &mut meeting.calendars {
            let (id, constraints) = bound_limits(calendar, &contract, true)?;
            let grant = Grant {
                id,
                agent,
                audience: (&calendar.endpoint).into(),
                scope: every_action(),
                constraints,
                issued: self.client.now(),
                expires: contract.claims().slot.end_or_start() + AFTERCARE,
            };
            let mandate = grant.sign(self.person()?).map_err(Error::NotAllowed)?;
            calendar.mandate = mandate.links().next().cloned();
        }
        Ok(())
    }

    pub(super) fn person(&self) -> Result<&PrivateKey, Error> {
        match &self.authority {
            Authority::Person(key) => Ok(key),
            Authority::Agent(_) => Err(not_allowed("only the person's own key can sign this")),
        }
    }

    pub(super) fn id(&self) -> Result<PrincipalId, Error> {
        Ok(PrincipalId(self.person()?.public_key().thumbprint()))
    }

    /// The meeting's contract, unless it is another person's. An agent's mandates say whose it is.
    pub(super) fn own_contract(&self, meeting: &Meeting) -> Result<Contract, Error> {
        let contract = meeting.contract()?;
        if self.id().is_ok_and(|id| id != contract.claims().iss) {
            return Err(MeetingError::OtherOrganizer.into());
        }
        Ok(contract)
    }

    /// An agent that may do `action`, which accepts no offer.
    pub(super) fn agent_for(&self, host: Arc<Host>, action: &Action) -> Result<Agent, Error> {
        match &self.authority {
            Authority::Person(_) => self.open_agent(host),
            Authority::Agent(booker) => {
                let (best, _) = booker.agents(&host, None, Some(action))?;
                Ok(best)
            }
        }
    }

    /// An agent whose mandate has no limits, which only the person can have.
    pub(super) fn open_agent(&self, host: Arc<Host>) -> Result<Agent, Error> {
        let id = TokenId::from_random(random()?);
        self.unmandated(host).granted_by(self.person()?, id, every_action(), Constraints::default())
    }

    /// An agent that can agree to this calendar's offer in `contract`, and to nothing dearer.
    pub(super) async fn bound_agent(
        &self,
        calendar: &Calendar,
        approved: Approved,
        contract: &Contract,
    ) -> Result<Agent, Error> {
        let host = self.host(calendar).await?;
        let is_closed = approved == Approved::Offer
            || host.document().policies.closed_mandate == ClosedMandate::Always;
        let agent = self.unmandated(host);
        match (&self.authority, &calendar.mandate) {
            (Authority::Person(person), _) => {
                let (id, limits) = bound_limits(calendar, contract, is_closed)?;
                agent.granted_by(person, id, every_action(), limits)
            }
            (Authority::Agent(_), Some(token)) => {
                agent.with_mandate(token.as_str().parse().map_err(Error::NotAllowed)?)
            }
            (Authority::Agent(_), None) => {
                Err(not_allowed("no agent is trusted with this meeting"))
            }
        }
    }

    fn unmandated(&self, host: Arc<Host>) -> Agent {
        Agent::sharing(self.client.clone(), host, self.agent_key.clone())
    }
}

/// The id and the limits of the mandate for a calendar's offer. They are the same in every run and
/// for every agent, so that a repeated confirmation matches its first receipt.
fn bound_limits(
    calendar: &Calendar,
    contract: &Contract,
    is_closed: bool,
) -> Result<(TokenId, Constraints), Error> {
    let (_, named) = part(contract, calendar)?;
    let offer = named.offer_sha256;
    let limits = Constraints {
        offer_sha256: is_closed.then_some(offer),
        max_price: calendar.total,
        ..Constraints::default()
    };
    let id = offer.to_string().parse().expect("a hash is a valid id");
    Ok((id, limits))
}

fn every_action() -> List<Scope, 5> {
    let scope = vec![Scope::Hold, Scope::Book, Scope::Reschedule, Scope::Cancel];
    scope.try_into().expect("four scopes fit")
}

fn not_allowed(why: &str) -> Error {
    Error::NotAllowed(Refusal::new(Reason::MandateMissing, why))
}
