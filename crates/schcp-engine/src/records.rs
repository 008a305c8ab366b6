//! What a host keeps. Stores hold these as JSON, so their members are a stored format.

use canonical_jose::{Sha256Digest, UnverifiedJws, from_slice};
use schcp_types::{
    Booking, Consent, ContractToken, Duration, Guest, Hold, HoldId, HoldStatus, HttpsUrl, Label,
    MadeBy, OfferClaims, PrincipalId, Proposal, ServiceId, Slot, Timestamp, Token,
};
use serde::{Deserialize, Serialize};

use crate::Occupied;

/// A hold, with what its guest does not see.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HoldRecord {
    /// The hold, with its status as last written.
    pub hold: Hold,
    /// Whose it is.
    pub principal: PrincipalId,
    /// The agent that placed it. A record of 0.1.0 has none.
    pub made_by: Option<MadeBy>,
    /// What it takes up while it is held.
    pub occupied: Occupied,
    /// The service's name when it was offered.
    pub title: Label,
    /// The retention that its offer states.
    pub retention: Duration,
}

impl HoldRecord {
    /// Where it stands at `now`.
    pub fn status(&self, now: Timestamp) -> HoldStatus {
        match self.hold.status {
            HoldStatus::Held if now >= self.hold.expires_at => HoldStatus::Expired,
            status => status,
        }
    }

    /// The time that it keeps while it is held.
    pub fn time(&self) -> Kept<'_> {
        let Hold { service_id, slot, expires_at, .. } = &self.hold;
        Kept { occupied: &self.occupied, service_id, slot: *slot, until: *expires_at }
    }

    /// When it must be erased (spec §7.5).
    pub fn erase_at(&self) -> Timestamp {
        self.hold.expires_at + Duration::days(1)
    }
}

/// A booking, with what its guest does not see.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BookingRecord {
    /// The booking.
    pub booking: Booking,
    /// Whose it is.
    pub principal: PrincipalId,
    /// The agent that confirmed it. A record of 0.1.0 has none.
    pub made_by: Option<MadeBy>,
    /// The person's details.
    pub guest: Guest,
    /// The offer that it stands on, as evidence. A booking that the owner made has none.
    pub offer: Option<Token>,
    /// How the guest agreed to that offer.
    pub consent: Option<Consent>,
    /// The hash of the offer that it was first booked on, once it has moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_offer_sha256: Option<Sha256Digest>,
    /// The retention that its offers state.
    pub retention: Duration,
    /// What it takes up, until it is cancelled.
    pub occupied: Option<Occupied>,
    /// The latest change offer, until it is replaced or the booking stands on it.
    pub proposal: Option<ProposalRecord>,
    /// Where its guest wants news.
    pub webhook: Option<HttpsUrl>,
    /// The contract that it stands on, if it is a meeting.
    pub contract: Option<ContractToken>,
    /// A revision of a confirmed meeting, until that is committed.
    pub revision: Option<RevisionRecord>,
}

/// Time that a hold or a booking keeps from others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kept<'a> {
    /// What it takes up.
    pub occupied: &'a Occupied,
    /// The service that it is kept for.
    pub service_id: &'a ServiceId,
    /// The slot that it is kept for.
    pub slot: Slot,
    /// When it is free again, if nothing else happens.
    pub until: Timestamp,
}

impl BookingRecord {
    /// Whether the owner made it, so that no guest has signed its terms.
    pub fn is_by_owner(&self) -> bool {
        self.offer.is_none()
    }

    /// The hash of the offer that it was first booked on, from which its reference is made.
    pub fn first_offer(&self) -> Sha256Digest {
        if let Some(first) = self.first_offer_sha256 {
            return first;
        }
        // A record from 0.1.0 may have moved without noting it. Its offer names the one before.
        let changed_offer = self.offer.as_ref().filter(|_| self.booking.sequence > 0);
        let before = changed_offer.and_then(own_offer).and_then(|claims| claims.prev);
        before.unwrap_or(self.booking.offer_sha256)
    }

    pub(crate) fn first_offer_if_moved(&self) -> Option<Sha256Digest> {
        Some(self.first_offer()).filter(|&first| first != self.booking.offer_sha256)
    }

    /// When whatever waits will lapse.
    pub fn deadline(&self) -> Option<Timestamp> {
        let of_move = self.booking.proposal.as_ref().map(|waiting| waiting.answer_by);
        let of_revision = self.revision.as_ref().map(|revision| revision.deadline);
        self.booking.answer_by.or(of_move).or(of_revision)
    }

    /// Its own time, unless it has ended.
    pub fn own_time(&self) -> Option<Kept<'_>> {
        let occupied = self.occupied.as_ref()?;
        let until = self.booking.answer_by.unwrap_or(occupied.time.end);
        Some(self.kept(occupied, self.booking.slot, until))
    }

    /// The time that it may move to. It never keeps more than one.
    pub fn second_time(&self) -> Option<Kept<'_>> {
        if let Some(RevisionRecord { change: Some(change), deadline, .. }) = &self.revision {
            return Some(self.kept(&change.kept.occupied, change.kept.proposal.slot, *deadline));
        }
        let ProposalRecord { proposal, occupied, .. } = self.proposal.as_ref()?;
        let until = match (&self.booking.proposal, self.booking.answer_by) {
            (Some(waiting), _) => waiting.answer_by,
            (None, lapses) => {
                lapses.map_or(proposal.expires_at, |lapses| lapses.min(proposal.expires_at))
            }
        };
        Some(self.kept(occupied, proposal.slot, until))
    }

    /// The change offer that a waiting move or revision would stand on.
    pub(crate) fn change_asked(&self) -> Option<&ProposalRecord> {
        match &self.revision {
            Some(revision) => revision.change.as_ref().map(|change| &change.kept),
            None => self.proposal.as_ref().filter(|_| self.booking.proposal.is_some()),
        }
    }

    fn kept<'a>(&'a self, occupied: &'a Occupied, slot: Slot, until: Timestamp) -> Kept<'a> {
        Kept { occupied, service_id: &self.booking.service_id, slot, until }
    }

    pub(crate) fn latest_token(&self) -> Option<&ContractToken> {
        self.revision.as_ref().map(|revision| &revision.contract).or(self.contract.as_ref())
    }

    pub(crate) fn stand_on(&mut self, kept: ProposalRecord, consent: Consent) {
        let Proposal { slot, price, total, offer, offer_sha256, .. } = kept.proposal;
        self.first_offer_sha256 = Some(self.first_offer());
        self.booking.slot = slot;
        self.booking.price = price;
        self.booking.total = total;
        self.booking.offer_sha256 = offer_sha256;
        self.offer = Some(offer);
        self.consent = Some(consent);
        self.occupied = Some(kept.occupied);
    }

    /// When it must be erased (spec §7.5).
    pub fn erase_at(&self) -> Timestamp {
        let mut over = self.booking.slot.end_or_start();
        if self.booking.status.has_ended() {
            over = over.min(self.booking.event.updated);
        }
        over + self.retention
    }
}

/// A change offer, with the second slot that it keeps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProposalRecord {
    /// What the guest was sent.
    pub proposal: Proposal,
    /// The `hold_id` in its offer.
    pub hold_id: HoldId,
    /// What it takes up until it expires.
    pub occupied: Occupied,
}

/// New terms for a confirmed meeting, which stands as it was until they are committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RevisionRecord {
    pub(crate) contract: ContractToken,
    pub(crate) slot: Slot,
    pub(crate) deadline: Timestamp,
    pub(crate) change: Option<AgreedChange>,
}

/// A change offer that a revision names, and how the organizer agreed to it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AgreedChange {
    pub(crate) kept: ProposalRecord,
    pub(crate) consent: Consent,
}

/// The claims of an offer from the host's own records. Its key may have been retired since.
pub(crate) fn own_offer(offer: &Token) -> Option<OfferClaims> {
    let offer = UnverifiedJws::parse(offer.as_str()).ok()?;
    from_slice(offer.unverified_payload()).ok()
}
