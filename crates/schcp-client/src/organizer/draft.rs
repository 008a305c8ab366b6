//! Holding every calendar and drawing up the contract, before any member is asked.

use futures_util::future::join_all;
use schcp_auth::Action;
use schcp_contracts::{Contract, Offer};
use schcp_types::{
    Approved, ContractToken, Duration, Endpoint, HoldRequest, HostKind, MeetingClaims, MeetingId,
    Member, MemberCalendar, MemberName, Place, PlaceKind, Timestamp,
};

use super::meeting::open;
use super::{
    Calendar, CalendarState, Invitee, Meeting, Organizer, Plan, Revision, Stage, can_meet,
};
use crate::agent::random;
use crate::booker::advertised;
use crate::{Agent, Error, Host, MeetingError};

/// Time that is held at every calendar, on terms that the person has yet to agree to.
#[must_use = "agree to it, or abandon it to free the time"]
pub struct Draft {
    meeting: Meeting,
    held: Vec<Held>,
}

/// One calendar's offer, and the agent that can let it go.
pub(super) struct Held {
    pub(super) agent: Agent,
    pub(super) offer: Offer,
}

impl Draft {
    /// The hosts' new offers, to show the person.
    pub fn offers(&self) -> impl Iterator<Item = (&Offer, &Host)> {
        self.held.iter().map(|held| (&held.offer, held.agent.host()))
    }

    /// The contract, which no host has seen yet.
    ///
    /// # Errors
    /// If the contract does not verify.
    pub fn contract(&self) -> Result<Contract, Error> {
        open(&self.meeting.latest)
    }

    /// The meeting to store and advance. `approved` is what the person has agreed to.
    pub fn agree(self, approved: Approved) -> Meeting {
        Meeting { approved, ..self.meeting }
    }

    /// Frees the time. What cannot be freed now lapses within the host's longest hold.
    pub async fn abandon(self) {
        let_go(&self.held, self.meeting.agreed.as_ref()).await;
    }
}

impl Organizer {
    /// Holds the time at every calendar, or else at none.
    ///
    /// # Errors
    /// [`Error::Meeting`] if the plan does not fit the invitees, and [`Error::AtCalendar`] if one
    /// of them does not hold the time.
    pub async fn draft(&self, invitees: &[Invitee], plan: Plan) -> Result<Draft, Error> {
        self.draft_as(MeetingId::from_random(random()?), invitees, plan).await
    }

    pub(super) async fn draft_as(
        &self,
        id: MeetingId,
        invitees: &[Invitee],
        plan: Plan,
    ) -> Result<Draft, Error> {
        let held = self.hold_all(invitees, &plan).await?;
        match self.draw_up(id, &held, plan) {
            Ok(meeting) => Ok(Draft { meeting, held }),
            Err(error) => {
                let_go(&held, None).await;
                Err(error)
            }
        }
    }

    /// Holds the time at every calendar, or else at none.
    pub(super) async fn hold_all(
        &self,
        invitees: &[Invitee],
        plan: &Plan,
    ) -> Result<Vec<Held>, Error> {
        can_meet(invitees)?;
        let now = self.client.now();
        in_time(now, plan.deadline, plan.start)?;
        let place = plan.place.clone().or_else(|| venue(invitees));
        let holding = invitees.iter().map(|invitee| self.hold(invitee, plan, place.as_ref(), now));
        let (held, failure) = split(join_all(holding).await);
        if let Some(error) = failure {
            let_go(&held, None).await;
            return Err(error);
        }
        Ok(held)
    }

    async fn hold(
        &self,
        invitee: &Invitee,
        plan: &Plan,
        place: Option<&Place>,
        now: Timestamp,
    ) -> Result<Held, Error> {
        let place = match invitee.service()?.location {
            PlaceKind::Host => None,
            kind => {
                let place = place.ok_or(MeetingError::NoPlace)?;
                Some(Place { kind, ..place.clone() })
            }
        };
        let request = HoldRequest {
            service_id: invitee.service_id.clone(),
            start: plan.start,
            ttl: Some(plan.deadline.since(now)),
            place,
        };
        let terms = advertised(&invitee.host, &invitee.service_id, plan.start);
        let agent = self.agent_for(self.remember(&invitee.host), &Action::Hold { terms });
        let agent = agent.map_err(|cause| cause.at(invitee.name()))?;
        let offer = agent.hold(&request).await.map_err(|cause| cause.at(invitee.name()))?;
        Ok(Held { agent, offer })
    }

    /// Keeps any new time at every calendar, or else at none, beside the time that the meeting has.
    ///
    /// # Errors
    /// As [`draft`](Self::draft), or [`MeetingError::NotRevisable`].
    pub async fn draft_revision(
        &self,
        meeting: &Meeting,
        revision: Revision,
    ) -> Result<Draft, Error> {
        if meeting.is_being_revised() || meeting.is_off() {
            return Err(MeetingError::NotRevisable.into());
        }
        let claims = meeting.contract()?.claims().clone();
        let old_start = claims.slot.start;
        let new_start = revision.start.filter(|&start| start != old_start);
        // An agreed meeting stands meanwhile, so its revision must be settled before either start.
        let first_start = match new_start {
            Some(start) if meeting.agreed.is_some() => start.min(old_start),
            Some(start) => start,
            None => old_start,
        };
        in_time(self.client.now(), revision.deadline, first_start)?;
        let number = open(&meeting.latest)?.claims().revision.saturating_add(1);

        let mut next = Meeting { stage: Stage::Asking, setback: None, ..meeting.clone() };
        let reopening = next.calendars.iter_mut().map(async |calendar| {
            let outcome = self.reopen(calendar, new_start).await;
            outcome.map_err(|cause| cause.at(&calendar.name))
        });
        let (held, failure) = split(join_all(reopening).await);
        let held: Vec<Held> = held.into_iter().flatten().collect();

        let mut claims = on_new_offers(claims, &held);
        claims.iat = self.client.now().into();
        claims.revision = number;
        claims.deadline = revision.deadline;
        if let Some(title) = revision.title {
            claims.title = title;
        }
        let signed = match failure {
            Some(error) => Err(error),
            None => self.sign(claims, &held),
        };
        match signed {
            Ok(contract) => {
                next.latest = contract.token().clone();
                Ok(Draft { meeting: next, held })
            }
            Err(error) => {
                let_go(&held, meeting.agreed.as_ref()).await;
                Err(error)
            }
        }
    }

    /// Readies `calendar` for a revision. If that moves the meeting, it holds the `new_start`.
    async fn reopen(
        &self,
        calendar: &mut Calendar,
        new_start: Option<Timestamp>,
    ) -> Result<Option<Held>, Error> {
        let agent = self.open_agent(self.host(calendar).await?)?;
        let id = calendar.booking_id.as_ref().ok_or(MeetingError::NotTaken)?;
        let current = agent.booking(id).await?;
        calendar.state = CalendarState::Held;
        calendar.has_latest = false;
        calendar.acceptance = None;

        let Some(start) = new_start else {
            calendar.total = current.booking().total;
            return Ok(None);
        };
        let offer = agent.propose_change(&current, start).await?;
        calendar.total = offer.claims().total;
        calendar.offers.push(offer.token().clone());
        Ok(Some(Held { agent, offer }))
    }

    fn draw_up(&self, id: MeetingId, held: &[Held], plan: Plan) -> Result<Meeting, Error> {
        let mut members: Vec<_> = held.iter().map(|held| member(&held.offer)).collect();
        let name = MemberName::Person(self.id()?);
        if members.iter().all(|member| member.name != name) {
            let organizer = Member { name, display_name: None, business: false, calendar: None };
            members.insert(0, organizer);
        }
        // A business's offer gives the place as its own, so the contract follows a person's.
        let mut offers = held.iter().map(|held| held.offer.claims());
        let terms =
            offers.find(|terms| terms.host.owner.is_some()).ok_or(MeetingError::NoPerson)?;
        let claims = MeetingClaims {
            iss: self.id()?,
            iat: self.client.now().into(),
            meeting_id: id,
            revision: 1,
            title: plan.title,
            slot: terms.slot,
            place: terms.place.clone(),
            deadline: plan.deadline,
            person_required: plan.person_required,
            members: members.try_into().map_err(|_| MeetingError::NoRoomForOrganizer)?,
        };
        Ok(Meeting {
            stage: Stage::Asking,
            setback: None,
            latest: self.sign(claims, held)?.token().clone(),
            agreed: None,
            approved: Approved::Limits,
            calendars: held.iter().map(|held| calendar(held.agent.host(), &held.offer)).collect(),
        })
    }

    /// The contract, unless one of the hosts would have to refuse it.
    fn sign(&self, claims: MeetingClaims, held: &[Held]) -> Result<Contract, Error> {
        let contract = Contract::issue(claims, self.person()?).map_err(MeetingError::Invalid)?;
        for Held { offer, .. } in held {
            if contract.member_for(offer.claims(), offer.sha256()).is_err() {
                let name = offer.claims().host.name.clone();
                return Err(MeetingError::OffersDiffer(name).into());
            }
        }
        Ok(contract)
    }
}

/// `claims` with the slot and the hashes of the offers that are `held`, if any are.
fn on_new_offers(mut claims: MeetingClaims, held: &[Held]) -> MeetingClaims {
    if let Some(first) = held.first() {
        claims.slot = first.offer.claims().slot;
    }
    let offer_at = |endpoint: &Endpoint| {
        let mut offers = held.iter().map(|held| &held.offer);
        offers.find(|offer| offer.claims().host.endpoint == *endpoint)
    };
    claims.members = claims.members.map(|member| {
        let mut member = member.clone();
        if let Some(calendar) = &mut member.calendar
            && let Some(offer) = offer_at(&calendar.endpoint)
        {
            calendar.offer_sha256 = offer.sha256();
        }
        member
    });
    claims
}

/// Releases holds, or withdraws change offers from the meeting that was `agreed`.
/// Failures are ignored, because what is not let go lapses by itself.
async fn let_go(held: &[Held], agreed: Option<&ContractToken>) {
    let agreed = agreed.and_then(|token| open(token).ok());
    join_all(held.iter().map(|held| held.let_go(agreed.as_ref()))).await;
}

impl Held {
    async fn let_go(&self, agreed: Option<&Contract>) -> Result<(), Error> {
        let Some(id) = &self.offer.claims().booking_id else {
            return self.agent.release(&self.offer).await;
        };
        if let Some(agreed) = agreed {
            // Sending the agreed contract again withdraws a change offer.
            let current = self.agent.booking(id).await?;
            self.agent.revise(&current, agreed).await?;
        }
        Ok(())
    }
}

fn in_time(now: Timestamp, deadline: Timestamp, start: Timestamp) -> Result<(), MeetingError> {
    if start <= now {
        return Err(MeetingError::StartPassed(start));
    }
    if deadline <= now + Duration::seconds(1) || start < deadline {
        return Err(MeetingError::InvalidDeadline { start });
    }
    Ok(())
}

/// The first business among the invitees, as a place to meet.
fn venue(invitees: &[Invitee]) -> Option<Place> {
    let mut hosts = invitees.iter().map(|invitee| &invitee.host.document().host);
    let business = hosts.find(|host| host.kind == HostKind::Business)?;
    Some(Place {
        kind: PlaceKind::Elsewhere,
        name: Some(business.name.clone()),
        address: business.address.clone(),
    })
}

fn member(offer: &Offer) -> Member {
    let terms = offer.claims();
    let name = match terms.host.owner {
        Some(owner) => MemberName::Person(owner),
        None => MemberName::Business(terms.iss.clone()),
    };
    Member {
        name,
        display_name: Some(terms.host.name.clone()),
        business: terms.host.owner.is_none(),
        calendar: Some(MemberCalendar {
            endpoint: terms.host.endpoint.clone(),
            service_id: terms.service_id.clone(),
            offer_sha256: offer.sha256(),
        }),
    }
}

fn calendar(host: &Host, offer: &Offer) -> Calendar {
    let terms = offer.claims();
    Calendar {
        name: terms.host.name.clone(),
        endpoint: terms.host.endpoint.clone(),
        state: CalendarState::Held,
        receipt: None,
        source: host.source().clone(),
        hold_id: terms.hold_id.clone(),
        booking_id: None,
        offers: vec![offer.token().clone()],
        total: terms.total,
        has_latest: false,
        has_ended: false,
        acceptance: None,
        has_left: false,
        mandate: None,
    }
}

/// What succeeded, and the first failure.
fn split<T>(outcomes: Vec<Result<T, Error>>) -> (Vec<T>, Option<Error>) {
    let failure = outcomes.iter().find_map(|outcome| outcome.as_ref().err()).cloned();
    (outcomes.into_iter().flatten().collect(), failure)
}
