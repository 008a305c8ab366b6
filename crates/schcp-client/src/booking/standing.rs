//! What a guest may say of its booking.

use std::fmt;

use canonical_jose::Sha256Digest;
use schcp_contracts::{Fault, Offer, Receipt};
use schcp_types::{BookingStatus, Money, Place, ServiceId, Slot, Timestamp};
use serde::{Deserialize, Serialize};

use super::Booking;

/// Where a booking stands, as its host was last heard. In JSON it is one word, and a booking that
/// is as agreed goes by its status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// The slot is held, and no confirmation has reached the host.
    Held,
    /// A confirmation may have reached the host, and its outcome is not known.
    Unanswered,
    /// The hold ended, and nothing was booked.
    NeverBooked,
    /// A confirmation was never answered, and the host can no longer say what became of it.
    Untraceable,
    /// The host has it on, or waiting to move to, terms that were not agreed here. The person may
    /// have moved it from another device. See [`Booking::dispute`].
    Changed,
    /// The host contradicts what it signed before, as after restoring a backup. See
    /// [`Booking::dispute`].
    Contradicted,
    /// The host says that it has no such booking.
    Missing,
    /// It is over, and the host has erased it as its retention promised.
    Erased,
    /// The host has it with this status, on the terms that were agreed.
    #[serde(untagged)]
    Booked(BookingStatus),
}

impl Standing {
    /// Whether it is known to keep no time, for good.
    pub fn has_ended(self) -> bool {
        match self {
            Self::NeverBooked | Self::Erased => true,
            Self::Booked(status) => status.has_ended(),
            _ => false,
        }
    }

    /// Whether it is known that no booking was made, so that there is nothing to keep.
    pub fn is_unbooked(self) -> bool {
        matches!(self, Self::Held | Self::NeverBooked)
    }

    /// Whether the host's account is not the guest's, so that the person should be told.
    pub fn is_at_odds(self) -> bool {
        matches!(self, Self::Changed | Self::Contradicted | Self::Missing | Self::Untraceable)
    }
}

/// What follows "the booking".
impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Held => "is held, and not booked",
            Self::Unanswered => "is unanswered, and may or may not be booked",
            Self::NeverBooked => "was never booked",
            Self::Untraceable => "was never answered, and the host can no longer trace it",
            Self::Changed => "was changed without your agreement here",
            Self::Contradicted => "is not as the host signed it before",
            Self::Missing => "is no longer known to the host",
            Self::Erased => "is over, and the host has erased it",
            Self::Booked(status) => return write!(f, "is {status}"),
        })
    }
}

/// The host's last word. It is stored, so its names are a stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Heard {
    /// The last receipt that was relied on or, if there is none, only the offer.
    AsAgreed,
    Changed,
    Contradicted,
    NeverBooked,
    Untraceable,
    Missing,
}

/// What, when, where and for how much.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Terms {
    /// The service.
    pub service_id: ServiceId,
    /// When.
    pub slot: Slot,
    /// The all-in total, if a price is stated.
    pub total: Option<Money>,
    /// Where.
    pub place: Place,
}

impl From<&Offer> for Terms {
    fn from(offer: &Offer) -> Self {
        let claims = offer.claims();
        Self {
            service_id: claims.service_id.clone(),
            slot: claims.slot,
            total: claims.total,
            place: claims.place.clone(),
        }
    }
}

impl From<&Receipt> for Terms {
    fn from(receipt: &Receipt) -> Self {
        let booking = receipt.booking();
        Self {
            service_id: booking.service_id.clone(),
            slot: booking.slot,
            total: booking.total,
            place: booking.place.clone(),
        }
    }
}

/// The host's version of a booking, where that is not what the guest agreed to.
#[derive(Debug, Clone, Copy)]
pub struct Dispute<'a> {
    /// What the host signs now.
    pub current: &'a Receipt,
    /// Why it is not relied on: `not_agreed` or `terms_mismatch`.
    pub fault: Fault,
    /// A name for that version, to [accept](Booking::accept) it by.
    pub version: Sha256Digest,
}

impl Booking {
    /// Where it stands, as last heard. Only [`Standing::Booked`] means as agreed.
    pub fn standing(&self) -> Standing {
        match (self.heard, self.receipts.last()) {
            (Heard::AsAgreed, Some(receipt)) => Standing::Booked(receipt.booking().status),
            (Heard::AsAgreed, None) if self.is_unsent() => Standing::Held,
            (Heard::AsAgreed, None) => Standing::Unanswered,
            (Heard::Changed, _) => Standing::Changed,
            (Heard::Contradicted, _) => Standing::Contradicted,
            (Heard::NeverBooked, _) => Standing::NeverBooked,
            (Heard::Untraceable, _) => Standing::Untraceable,
            (Heard::Missing, _) if self.heard_at >= Some(self.retained_until()) => Standing::Erased,
            (Heard::Missing, _) => Standing::Missing,
        }
    }

    /// The terms that the guest agreed to. What a host signs never changes them by itself.
    pub fn terms(&self) -> Terms {
        match self.receipts.last() {
            Some(receipt) => receipt.into(),
            None => self.origin.terms(),
        }
    }

    /// The host's version, while the booking is [changed](Standing::Changed) or
    /// [contradicted](Standing::Contradicted). Show it beside the agreed [`terms`](Self::terms).
    pub fn dispute(&self) -> Option<Dispute<'_>> {
        let fault = match self.heard {
            Heard::Changed => Fault::NotAgreed,
            Heard::Contradicted => Fault::TermsMismatch,
            _ => return None,
        };
        let current = self.disputed.last()?;
        Some(Dispute { current, fault, version: version_of(current) })
    }

    /// Whether any time that it may keep, by the guest's account or the host's, is after `now`.
    pub fn is_to_come(&self, now: Timestamp) -> bool {
        !self.standing().has_ended() && now < self.last_end()
    }

    /// Whether its host may have news: it is still to come, or its outcome was never heard.
    pub fn may_have_news(&self, now: Timestamp) -> bool {
        let awaits_outcome = match self.standing() {
            Standing::Unanswered => true,
            Standing::Booked(status) => status.waits(),
            _ => false,
        };
        self.is_to_come(now) || (awaits_outcome && now < self.retained_until())
    }

    /// Each time that it may keep, by the guest's account or the host's.
    pub(crate) fn slots(&self) -> Vec<Slot> {
        let mut slots = vec![self.terms().slot];
        slots.extend(self.accepted_change().map(|offer| offer.claims().slot));
        if let Some(receipt) = self.latest_receipt() {
            slots.push(receipt.booking().slot);
            slots.extend(receipt.booking().proposal.as_ref().map(|waiting| waiting.slot));
        }
        slots
    }

    fn last_end(&self) -> Timestamp {
        self.slots().into_iter().map(Slot::end_or_start).max().expect("the agreed slot is there")
    }

    fn retained_until(&self) -> Timestamp {
        self.last_end() + self.retention()
    }
}

/// The same for every receipt that shows one state of a booking, whenever it was signed.
pub(super) fn version_of(receipt: &Receipt) -> Sha256Digest {
    let claims = receipt.claims();
    let mut state = serde_json::json!([claims.booking, claims.consent, claims.retention]);
    // The event only repeats the rest, and says when it was written.
    state[0]["event"].take();
    Sha256Digest::of(state.to_string())
}
