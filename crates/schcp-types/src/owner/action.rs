//! What an owner does, and what comes of it.

use canonical_jose::Sha256Digest;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    Block, Body, Booking, BookingId, Code, Entry, Guest, HttpsUrl, Label, Note, OwnerView,
    PrincipalId, Question, Reason, Refusal, ServiceId, Timestamp, Token, TokenId,
};

/// The body of `POST /owner/act`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum OwnerAction {
    /// Say yes to a booking or a move.
    Approve {
        /// The booking.
        booking_id: BookingId,
        /// The [`Question::terms`] that the owner saw.
        terms: Sha256Digest,
    },
    /// Say no to any question.
    Decline {
        /// The booking.
        booking_id: BookingId,
        /// The [`Question::terms`] that the owner saw.
        terms: Sha256Digest,
    },
    /// Call a booking off, whatever its terms now are, unless it is over.
    Cancel {
        /// The booking.
        booking_id: BookingId,
    },
    /// Call a booking off, unless it is over or has changed since the owner saw it.
    CancelAsSeen {
        /// The booking.
        booking_id: BookingId,
        /// The [`Booking::sequence`] that the owner saw.
        sequence: u32,
    },
    /// Book someone who has called or walked in.
    Book(Box<OwnerBooking>),
    /// Move a booking that the owner made. Its price stays.
    Move {
        /// The booking.
        booking_id: BookingId,
        /// The [`Booking::sequence`] that the owner saw.
        sequence: u32,
        /// Its new start.
        start: Timestamp,
        /// The ids of resources that it must take. Otherwise it keeps its own, if they are free.
        resources: Vec<Label>,
    },
    /// Give a booking to another member of staff, or another room. Its guest's terms stay.
    Assign {
        /// The booking.
        booking_id: BookingId,
        /// The [`Booking::sequence`] that the owner saw.
        sequence: u32,
        /// The id of the resource, which takes the place of the one of its kind.
        resource: Label,
    },
    /// Add a contact, or rename one.
    AddContact {
        /// Their id.
        principal: PrincipalId,
        /// What the owner calls them.
        name: Label,
    },
    /// Remove a contact. Their bookings stay.
    RemoveContact {
        /// Their id.
        principal: PrincipalId,
    },
    /// Let the host accept meetings by this rule, which names the host's key.
    AddRule {
        /// The signed rule.
        rule: Token,
    },
    /// Stop using a rule.
    RemoveRule {
        /// Its `jti`.
        id: TokenId,
    },
    /// Keep some time from guests. What is booked or held in it stays.
    Block {
        /// From this time.
        from: Timestamp,
        /// Until this time, which is at most 366 days later.
        to: Timestamp,
        /// Why.
        note: Option<Label>,
    },
    /// Keep some of one resource's time from guests.
    BlockResource {
        /// Its id.
        resource: Label,
        /// From this time.
        from: Timestamp,
        /// Until this time, which is at most 366 days later.
        to: Timestamp,
        /// Why.
        note: Option<Label>,
    },
    /// Offer blocked time again.
    Unblock {
        /// The block.
        id: TokenId,
    },
    /// Get the secret URL of the bookings as an iCalendar feed.
    Feed {
        /// Whether to end the URL given before.
        renew: bool,
    },
    /// Get the secret URL of a feed that has one resource's bookings and no others.
    ResourceFeed {
        /// Its id.
        resource: Label,
        /// Whether to end the URL given before for this resource.
        renew: bool,
    },
    /// Get a link that signs one browser in to the owner's page.
    SignIn,
    /// Sign every browser out.
    SignOut,
}

/// A booking that the owner makes for someone.
///
/// It needs free resources within their hours, but not the service's step, notice or horizon.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerBooking {
    /// A fresh random id. The same request under the same id books only once.
    pub request_id: TokenId,
    /// The service.
    pub service_id: ServiceId,
    /// When it starts.
    pub start: Timestamp,
    /// Who it is for. A name is required.
    pub guest: Guest,
    /// The ids of resources that it must take. The host chooses any others that it needs.
    pub resources: Vec<Label>,
    /// The address, for a service that is not at the host's own place.
    pub address: Option<Note>,
}

/// The answer to an [`OwnerAction`].
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerOutcome {
    /// The booking as it now stands, if the action was about one.
    pub booking: Option<Booking>,
    /// The same booking, with its guest and its resources.
    pub entry: Option<Entry>,
    /// The question that it answered, which has the time that was asked for.
    pub answered: Option<Question>,
    /// The block that it made or lifted.
    pub block: Option<Block>,
    /// The other blocks that still cover some of the time that it unblocked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub still_blocked: Vec<Block>,
    /// Whether it changed nothing, because all was already as it asked.
    #[serde(default)]
    pub repeated: bool,
    /// The URL that it asked for.
    pub url: Option<HttpsUrl>,
}

/// The reasons that a host coins for its owner (spec §9.2).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OwnerReason {
    /// The request is not signed with the owner's own key.
    NotTheOwner,
    /// The question was answered, has lapsed or has been replaced.
    NothingWaits,
    /// There is no such contact or rule.
    NotListed,
    /// The list is at its limit.
    ListFull,
    /// The booking is over.
    BookingOver,
    /// A guest has signed the booking's terms, so only they can move it.
    SignedByGuest,
    /// The host file has no such resource, or the service cannot use it.
    UnsuitableResource,
    /// A backend keeps this host's time, so its owner books there.
    KeptByBackend,
}

serde_plain::derive_display_from_serialize!(OwnerReason);

impl OwnerReason {
    /// A refusal for this reason.
    pub fn refusal(self, message: impl ToString) -> Refusal {
        let code = match self {
            Self::NotTheOwner => Code::NotPermitted,
            Self::NothingWaits
            | Self::ListFull
            | Self::BookingOver
            | Self::SignedByGuest
            | Self::KeptByBackend => Code::InvalidState,
            Self::NotListed | Self::UnsuitableResource => Code::NotFound,
        };
        let reason = self.to_string().parse().expect("a name in snake case");
        Refusal { code, reason, ..Refusal::new(Reason::InvalidBody, message) }
    }
}

impl Body for OwnerAction {}

impl Body for OwnerOutcome {
    const MAX_BYTES: usize = OwnerView::MAX_BYTES;
}
