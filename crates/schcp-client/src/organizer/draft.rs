//! Holding every calendar and drawing up the contract, before any member is asked.

use futures_util::future::join_all;
use schcp_contracts::{Contract, Offer};
use schcp_types::{
    Approved, Duration, HoldRequest, HostKind, Label, MeetingClaims, MeetingId, Member,
    MemberCalendar, MemberName, Place, PlaceKind, Timestamp,
};

use super::meeting::open;
use super::{Calendar, CalendarState, Invitee, MAX_MEMBERS, Meeting, Organizer, Stage, can_meet};
use crate::agent::random;
use crate::{Agent, Error, Host};

/// A meeting that is wanted.
#[derive(Debug, Clone)]
pub struct Plan {
    /// What it is.
    pub title: Label,
    /// When.
    pub start: Timestamp,
    /// Where. By default it is at the business, if one is a member.
    pub place: Option<Place>,
    /// When it lapses unless all have accepted. It is no later than the start.
    pub deadline: Timestamp,
    /// Whether each person must answer themselves, and no rule may.
    pub person_required: bool,
}

/// What to change in a meeting.
#[derive(Debug, Clone)]
pub struct Revision {
    /// A new title.
    pub title: Option<Label>,
    /// A new start.
    pub start: Option<Timestamp>,
    /// When the revision lapses. It is no later than either start.
    pub deadline: Timestamp,
}

/// Time that is held at every calendar, on terms that the person has yet to agree to.
#[must_use = "agree to it, or abandon it to free the time"]
pub struct Draft {
    meeting: Meeting,
    offers: Vec<(Agent, Offer)>,
}

impl Draft {
    /// The hosts' new offers, to show the person.
    pub fn offers(&self) -> impl Iterator<Item = (&Offer, &Host)> {
        self.offers.iter().map(|(agent, offer)| (offer, agent.host()))
    }

    /// The contract, which no host has seen yet.
    pub fn contract(&self) -> Result<Contract, Error> {
        open(&self.meeting.latest)
    }

    /// The meeting to store and advance. `approved` is what the person has agreed to.
    pub fn agree(self, approved: Approved) -> Meeting {
        Meeting { approved, ..self.meeting }
    }

    /// Frees the time. What cannot be freed now lapses within the host's longest hold.
    pub async fn abandon(self) {
        let_go(&self.offers, &self.meeting).await;
    }
}

impl Organizer {
    /// Holds the time at every calendar, or else at none.
    pub async fn draft(&self, invitees: &[Invitee], plan: Plan) -> Result<Draft, Error> {
        can_meet(invitees)?;
        let now = self.client.now();
        in_time(now, plan.deadline, plan.start)?;
        let place = plan.place.clone().or_else(|| venue(invitees));
        let hold = async |invitee: &Invitee| {
            let place = match invitee.service()?.location {
                PlaceKind::Host => None,
                kind => Some(Place {
                    kind,
                    ..place
                        .clone()
                        .ok_or_else(|| Error::Meeting("the meeting needs a place".into()))?
                }),
            };
            let (agent, service_id) =
                (self.open_agent(self.remember(&invitee.host))?, invitee.service_id.clone());
            let request = HoldRequest {
                service_id,
                start: plan.start,
                ttl: Some(plan.deadline.since(now)),
                place,
            };
            let offer = agent
                .hold(&request)
                .await
                .map_err(|cause| cause.at(&invitee.host.document().host.name))?;
            Ok((agent, offer))
        };
        let (offers, failure) = split(join_all(invitees.iter().map(hold)).await);
        match failure.map_or_else(|| self.draw_up(&offers, plan), Err) {
            Ok(meeting) => Ok(Draft { meeting, offers }),
            Err(error) => {
                join_all(offers.iter().map(|(agent, offer)| agent.release(offer))).await;
                Err(error)
            }
        }
    }

    /// Keeps any new time at every calendar, or else at none, beside the time that the meeting has.
    pub async fn draft_revision(
        &self,
        meeting: &Meeting,
        revision: Revision,
    ) -> Result<Draft, Error> {
        if meeting.is_being_revised()
            || matches!(meeting.stage, Stage::Cancelling | Stage::Cancelled)
        {
            return Err(Error::Meeting(
                "the meeting is off, or an earlier revision is not settled".into(),
            ));
        }
        let mut claims = meeting.contract()?.claims().clone();
        let start = revision.start.filter(|&start| start != claims.slot.start);
        let first_start = start.unwrap_or(claims.slot.start);
        let first_start =
            if meeting.agreed.is_some() { first_start.min(claims.slot.start) } else { first_start };
        in_time(self.client.now(), revision.deadline, first_start)?;

        let mut next = Meeting { stage: Stage::Asking, setback: None, ..meeting.clone() };
        let ask = async |calendar: &mut Calendar| {
            let offered = async {
                let agent = self.open_agent(self.host(calendar).await?)?;
                let id = calendar
                    .booking_id
                    .as_ref()
                    .ok_or_else(|| Error::Meeting("it has not taken the meeting yet".into()))?;
                let current = agent.booking(id).await?;
                let offer = match start {
                    Some(start) => Some(agent.propose_change(&current, start).await?),
                    None => None,
                };
                Ok::<_, Error>((
                    offer.as_ref().map_or(current.booking().total, |offer| offer.claims().total),
                    agent,
                    offer,
                ))
            };
            let (total, agent, offer) = offered.await.map_err(|cause| cause.at(&calendar.name))?;
            (calendar.total, calendar.has_latest, calendar.acceptance) = (total, false, None);
            calendar.state = CalendarState::Held;
            calendar.offers.extend(offer.iter().map(|offer| offer.token().clone()));
            Ok(offer.map(|offer| (agent, offer)))
        };
        let (offers, failure) = split(join_all(next.calendars.iter_mut().map(ask)).await);
        let offers: Vec<_> = offers.into_iter().flatten().collect();

        claims.members = claims.members.map(|member| {
            let mut member = member.clone();
            for (calendar, (_, offer)) in member.calendar.iter_mut().flat_map(|calendar| {
                let made_here = offers
                    .iter()
                    .find(|(_, offer)| offer.claims().host.endpoint == calendar.endpoint);
                made_here.map(|offer| (calendar, offer))
            }) {
                calendar.offer_sha256 = offer.sha256();
            }
            member
        });
        claims.slot = offers.first().map_or(claims.slot, |(_, offer)| offer.claims().slot);
        claims.title = revision.title.unwrap_or(claims.title);
        (claims.iat, claims.deadline) = (self.client.now().into(), revision.deadline);
        claims.revision = open(&meeting.latest)?.claims().revision.saturating_add(1);
        match failure.map_or_else(|| self.sign(claims, &offers), Err) {
            Ok(contract) => {
                Ok(Draft { meeting: Meeting { latest: contract.token().clone(), ..next }, offers })
            }
            Err(error) => {
                let_go(&offers, meeting).await;
                Err(error)
            }
        }
    }

    fn draw_up(&self, offers: &[(Agent, Offer)], plan: Plan) -> Result<Meeting, Error> {
        let mut members: Vec<_> = offers.iter().map(|(_, offer)| member(offer)).collect();
        let organizer = MemberName::Person(self.id());
        if members.iter().all(|member| member.name != organizer) {
            members.insert(
                0,
                Member { name: organizer, display_name: None, business: false, calendar: None },
            );
        }
        let persons =
            offers.iter().map(|(_, offer)| offer.claims()).find(|terms| terms.host.owner.is_some());
        let terms = persons
            .ok_or_else(|| Error::Meeting("a meeting needs another person's calendar".into()))?;
        let claims = MeetingClaims {
            iss: self.id(),
            iat: self.client.now().into(),
            meeting_id: MeetingId::from_random(random()?),
            revision: 1,
            title: plan.title,
            slot: terms.slot,
            place: terms.place.clone(),
            deadline: plan.deadline,
            person_required: plan.person_required,
            members: members.try_into().map_err(|_| {
                Error::Meeting(format!("a meeting has at most {MAX_MEMBERS} members, you included"))
            })?,
        };
        Ok(Meeting {
            stage: Stage::Asking,
            setback: None,
            latest: self.sign(claims, offers)?.token().clone(),
            agreed: None,
            approved: Approved::Limits,
            calendars: offers.iter().map(|(agent, offer)| calendar(agent.host(), offer)).collect(),
        })
    }

    /// The contract, unless one of the hosts would have to refuse it.
    fn sign(&self, claims: MeetingClaims, offers: &[(Agent, Offer)]) -> Result<Contract, Error> {
        let contract = Contract::issue(claims, &self.person)
            .map_err(|refusal| Error::Meeting(refusal.message))?;
        let differs = offers
            .iter()
            .find(|(_, offer)| contract.member_for(offer.claims(), offer.sha256()).is_err());
        differs.map_or(Ok(contract), |(_, offer)| {
            Err(Error::Meeting(format!(
                "{} offers another time or place than the others",
                offer.claims().host.name
            )))
        })
    }
}

/// Releases holds, or withdraws change offers from a confirmed meeting.
async fn let_go(offers: &[(Agent, Offer)], meeting: &Meeting) {
    let agreed = meeting.agreed.as_ref().and_then(|token| open(token).ok());
    join_all(offers.iter().map(async |(agent, offer)| {
        match (&offer.claims().booking_id, &agreed) {
            (None, _) => agent.release(offer).await,
            (Some(id), Some(agreed)) => {
                agent.revise(&agent.booking(id).await?, agreed).await.map(drop)
            }
            (Some(_), None) => Ok(()),
        }
    }))
    .await;
}

fn in_time(now: Timestamp, deadline: Timestamp, start: Timestamp) -> Result<(), Error> {
    if start <= now {
        return Err(Error::Meeting(format!("the start, {start}, has passed")));
    }
    let fits = now + Duration::seconds(1) < deadline && deadline <= start;
    fits.then_some(()).ok_or_else(|| {
        Error::Meeting(format!("the deadline must be in the future, and no later than {start}"))
    })
}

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
    Member {
        name: terms
            .host
            .owner
            .map_or_else(|| MemberName::Business(terms.iss.clone()), MemberName::Person),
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
    }
}

/// What succeeded, and the first failure.
fn split<T>(outcomes: Vec<Result<T, Error>>) -> (Vec<T>, Option<Error>) {
    let failure = outcomes.iter().find_map(|outcome| outcome.as_ref().err()).cloned();
    (outcomes.into_iter().flatten().collect(), failure)
}
