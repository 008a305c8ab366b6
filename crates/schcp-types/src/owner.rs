//! An owner's dealings with their own host. They are this project's, and no part of the protocol.

use canonical_jose::Sha256Digest;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    Body, Booking, BookingId, Code, ContractToken, Guest, Label, PrincipalId, Reason, Refusal,
    Slot, Timestamp, Token, TokenId,
};

/// The body of `POST /owner/view`: the time whose bookings to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerQuery {
    /// From this time.
    pub from: Timestamp,
    /// Until this time.
    pub to: Timestamp,
}

/// All that an owner sees.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerView {
    /// What waits for their answer, whenever it is for. The nearest deadline comes first.
    pub waiting: Vec<Entry>,
    /// The bookings that keep time in the window, earliest first.
    pub bookings: Vec<Entry>,
    /// Whether either list was cut at its limit.
    pub has_more: bool,
    /// Who may see and book a contacts-only host.
    pub contacts: Vec<KnownPerson>,
    /// The rules by which the host accepts meetings for them.
    pub rules: Vec<Token>,
}

/// A booking, with what only its host knows.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The booking.
    pub booking: Booking,
    /// Who made it.
    pub principal: PrincipalId,
    /// What the owner calls them, if they are a contact.
    pub known_as: Option<Label>,
    /// What they said of themselves.
    pub guest: Guest,
    /// The contract that the question is about, if it is a meeting's.
    pub contract: Option<ContractToken>,
    /// What waits for the owner.
    pub question: Option<Question>,
}

/// Something that waits for the owner's yes or no.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// What is asked.
    pub kind: QuestionKind,
    /// The hash of the offer or contract. An answer names it, and so cannot reach a later question.
    pub terms: Sha256Digest,
    /// The time asked for.
    pub slot: Slot,
    /// When it lapses.
    pub answer_by: Timestamp,
}

/// What an owner is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// To approve a booking.
    Booking,
    /// To approve a move.
    Move,
    /// To sign a yes to a meeting.
    Meeting,
    /// To sign a yes to new terms for a confirmed meeting.
    Revision,
}

serde_plain::derive_display_from_serialize!(QuestionKind);

impl QuestionKind {
    /// Whether a yes needs the person's own signature, and so their device.
    pub fn needs_signature(self) -> bool {
        matches!(self, Self::Meeting | Self::Revision)
    }
}

/// Someone on the contact list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownPerson {
    /// Their id.
    pub principal: PrincipalId,
    /// What the owner calls them.
    pub name: Label,
}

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
    /// Call a booking off.
    Cancel {
        /// The booking.
        booking_id: BookingId,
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
}

/// The answer to an [`OwnerAction`].
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerOutcome {
    /// The booking as it now stands, if the action was about one.
    pub booking: Option<Booking>,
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
}

serde_plain::derive_display_from_serialize!(OwnerReason);

impl OwnerReason {
    /// A refusal for this reason.
    pub fn refusal(self, message: impl ToString) -> Refusal {
        let code = match self {
            Self::NotTheOwner => Code::NotPermitted,
            Self::NothingWaits | Self::ListFull => Code::InvalidState,
            Self::NotListed => Code::NotFound,
        };
        let reason = self.to_string().parse().expect("a name in snake case");
        Refusal { code, reason, ..Refusal::new(Reason::InvalidBody, message) }
    }
}

impl Body for OwnerQuery {}
impl Body for OwnerAction {}
impl Body for OwnerOutcome {}

impl Body for OwnerView {
    /// Room for every list at its limit.
    const MAX_BYTES: usize = 64 << 20;
}
