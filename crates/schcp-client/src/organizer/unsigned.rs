//! A meeting that an agent has prepared, and that waits for the person's signature.

use futures_util::future::{join_all, try_join_all};
use schcp_auth::Action;
use schcp_types::{
    HoldId, HttpsUrl, Label, MeetingId, Money, PrincipalId, ServiceId, Slot, Timestamp,
};
use serde::{Deserialize, Serialize};

use super::{Draft, Invitee, Organizer, Plan};
use crate::agent::random;
use crate::{Error, MeetingError, Target};

/// A plan whose time is held at every calendar, and of which no member has heard.
///
/// It is stored as JSON, so its members are a stored format. Nothing in it is taken on trust:
/// [`Organizer::draft_prepared`] gets the terms from the hosts again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnsignedMeeting {
    id: MeetingId,
    principal: PrincipalId,
    plan: Plan,
    slot: Slot,
    holds: Vec<PreparedHold>,
}

/// One calendar's hold for an [`UnsignedMeeting`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PreparedHold {
    /// The calendar.
    pub attendee: Attendee,
    /// The all-in total there, if a price is stated.
    pub total: Option<Money>,
    /// When the time is no longer kept.
    pub expires: Timestamp,
    hold_id: HoldId,
}

/// How to find an [`Invitee`] again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attendee {
    /// What its host calls itself.
    pub name: Label,
    /// Where its discovery document is.
    pub source: HttpsUrl,
    /// The service to hold there.
    pub service_id: ServiceId,
}

impl UnsignedMeeting {
    /// The id that its contract will have.
    pub fn id(&self) -> &MeetingId {
        &self.id
    }

    /// The person for whom the time is held, and who must sign.
    pub fn principal(&self) -> PrincipalId {
        self.principal
    }

    /// What was asked for.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The time that is held.
    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// Its calendars.
    pub fn holds(&self) -> &[PreparedHold] {
        &self.holds
    }

    /// Whether it is too late to ask the members.
    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        now >= self.plan.deadline
    }
}

impl Organizer {
    /// Holds the time at every calendar, or else at none, for the person to sign later.
    ///
    /// # Errors
    /// As [`draft`](Self::draft).
    pub async fn prepare(
        &self,
        invitees: &[Invitee],
        plan: Plan,
    ) -> Result<UnsignedMeeting, Error> {
        if invitees.iter().all(|invitee| invitee.host.document().host.owner.is_none()) {
            return Err(MeetingError::NoPerson.into());
        }
        let id = MeetingId::from_random(random()?);
        let held = self.hold_all(invitees, &plan).await?;
        let first = held.first().ok_or(MeetingError::NoPerson)?.offer.claims();
        let mut holds = Vec::new();
        for held in &held {
            let terms = held.offer.claims();
            let attendee = Attendee {
                name: terms.host.name.clone(),
                source: held.agent.host().source().clone(),
                service_id: terms.service_id.clone(),
            };
            let hold_id = terms.hold_id.clone();
            let expires = terms.exp.instant();
            holds.push(PreparedHold { attendee, total: terms.total, expires, hold_id });
        }
        Ok(UnsignedMeeting { id, principal: first.sub, plan, slot: first.slot, holds })
    }

    /// Draws up the contract for a meeting that was [prepared](Self::prepare).
    ///
    /// Its holds are exchanged for new ones. So the terms that the person sees come from the hosts,
    /// there is time to read them, and it is no matter if the first holds have run out.
    ///
    /// # Errors
    /// As [`draft`](Self::draft).
    pub async fn draft_prepared(&self, unsigned: &UnsignedMeeting) -> Result<Draft, Error> {
        if self.id()? != unsigned.principal {
            return Err(MeetingError::OtherOrganizer.into());
        }
        let attendees: Vec<_> = unsigned.holds.iter().map(|hold| hold.attendee.clone()).collect();
        let invitees = self.find_again(&attendees).await?;
        self.discard(unsigned).await;
        self.draft_as(unsigned.id.clone(), &invitees, unsigned.plan.clone()).await
    }

    /// Frees the time of a meeting that was prepared. What cannot be freed lapses by itself.
    pub async fn discard(&self, unsigned: &UnsignedMeeting) {
        let now = self.client.now();
        let standing = unsigned.holds.iter().filter(|hold| now < hold.expires);
        join_all(standing.map(|hold| self.release(hold))).await;
    }

    /// Discovers each of `attendees`.
    ///
    /// # Errors
    /// [`Error::AtCalendar`] if one cannot be found.
    pub async fn find_again(&self, attendees: &[Attendee]) -> Result<Vec<Invitee>, Error> {
        try_join_all(attendees.iter().map(|attendee| self.find_one(attendee))).await
    }

    async fn find_one(&self, attendee: &Attendee) -> Result<Invitee, Error> {
        let target = Target::Listing(attendee.source.clone());
        let host = self.client.discover(&target).await.map_err(|cause| cause.at(&attendee.name))?;
        self.remember(&host);
        Ok(Invitee { host, service_id: attendee.service_id.clone() })
    }

    async fn release(&self, hold: &PreparedHold) -> Result<(), Error> {
        let host = self.host_at(&hold.attendee.source).await?;
        self.agent_for(host, &Action::Release)?.release_hold(&hold.hold_id).await
    }
}
