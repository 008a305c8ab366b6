//! What a host keeps. Stores hold these as JSON, so their members are a stored format.

use schcp_types::{
    Booking, Consent, Duration, Guest, Hold, HoldId, HoldStatus, Label, PrincipalId, Proposal,
    Timestamp, Token,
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
    /// The person's details.
    pub guest: Guest,
    /// The offer that it stands on, as evidence.
    pub offer: Token,
    /// How the guest agreed to that offer.
    pub consent: Consent,
    /// The retention that its offers state.
    pub retention: Duration,
    /// What it takes up, until it is cancelled.
    pub occupied: Option<Occupied>,
    /// The latest change offer that has not been accepted.
    pub proposal: Option<ProposalRecord>,
}

impl BookingRecord {
    /// When it must be erased (spec §7.5).
    pub fn erase_at(&self) -> Timestamp {
        let (over, changed) = (self.booking.slot.end_or_start(), self.booking.event.updated);
        (if self.occupied.is_some() { over } else { over.min(changed) }) + self.retention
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
