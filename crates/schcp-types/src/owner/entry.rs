//! A booking as its owner sees it.

use canonical_jose::Sha256Digest;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    Booking, BookingStatus, ContractToken, Guest, Label, Money, NamedResource, PrincipalId, Slot,
    Timestamp,
};

/// A booking, with what only its host knows.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The booking.
    pub booking: Booking,
    /// Who made it. For one that the owner made, this is the id of the host's own key.
    pub principal: PrincipalId,
    /// What the owner calls them, if they are a contact.
    pub known_as: Option<Label>,
    /// What they said of themselves.
    pub guest: Guest,
    /// If it is a meeting, the contract that is asked about, or else the one that it stands on.
    pub contract: Option<ContractToken>,
    /// What waits for the owner.
    pub question: Option<Question>,
    /// The hash of the offer that it was first booked on, where that is not its present one.
    pub first_offer_sha256: Option<Sha256Digest>,
    /// Who and what it takes. There are none once it has ended, or if the host file lists none.
    #[serde(default)]
    pub resources: Vec<NamedResource>,
    /// Who and what it would take at the time that its question asks for.
    #[serde(default)]
    pub asked_resources: Vec<NamedResource>,
    /// Whether the owner made it, so that no guest has signed its terms and the owner may move it.
    #[serde(default)]
    pub by_owner: bool,
}

impl Entry {
    /// The short name that it keeps for life, which its guest knows too.
    pub fn reference(&self) -> String {
        format!("{:.8}", self.first_offer().to_string())
    }

    /// Whether `typed` is the start of its reference, of the hash behind that, or of its id.
    pub fn has_reference(&self, typed: &str) -> bool {
        self.first_offer().to_string().starts_with(typed)
            || self.booking.booking_id.as_str().starts_with(typed)
    }

    /// What the owner types to answer its question, so that an answer cannot reach a later one.
    ///
    /// For the request that made the booking, that is the reference. For any later question, a
    /// hyphen and the start of the question's terms follow.
    pub fn answer_code(&self) -> String {
        match self.question {
            Some(question) if !self.is_first_request() => {
                format!("{}-{:.8}", self.reference(), question.terms.to_string())
            }
            _ => self.reference(),
        }
    }

    /// Whether `code`, which has this booking's reference, names the question that now waits.
    pub fn is_answered_by(&self, code: &str) -> bool {
        match (self.question, code.split_once('-')) {
            (None, _) => false,
            (Some(_), None) => self.is_first_request(),
            (Some(question), Some((_, typed))) => names(typed, question.terms),
        }
    }

    /// Whether `code`, which has this booking's reference, names a request that the owner has
    /// approved, and nothing has happened since.
    pub fn was_approved_as(&self, code: &str) -> bool {
        let booking = &self.booking;
        let names_its_offer = match code.split_once('-') {
            Some((_, typed)) => names(typed, booking.offer_sha256),
            None => self.first_offer_sha256.is_none(),
        };
        let was_asked = booking.sequence > 0 && booking.meeting.is_none() && !self.by_owner;
        let is_settled = booking.status == BookingStatus::Confirmed && self.question.is_none();
        names_its_offer && was_asked && is_settled
    }

    /// Whether it is a meeting that has this calendar's yes, and waits for its organizer to commit.
    pub fn waits_for_organizer(&self) -> bool {
        let is_tentative = self.booking.status == BookingStatus::Tentative;
        self.question.is_none() && (is_tentative || self.booking.meeting_revision.is_some())
    }

    /// Who booked. Only the owner's own word makes someone a contact, so a guest's is in quotes.
    pub fn who(&self) -> String {
        match (&self.known_as, &self.guest.name) {
            (Some(name), _) => format!("your contact {name}"),
            (None, Some(name)) if self.by_owner => name.to_string(),
            (None, Some(name)) => format!("“{name}”"),
            (None, None) => format!("guest {:.8}", self.principal.0.to_string()),
        }
    }

    /// What else the guest said, each with its label.
    pub fn details(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let Guest { email, phone, note, .. } = &self.guest;
        let all = [
            ("Email", email.as_ref().map(Label::as_str)),
            ("Phone", phone.as_ref().map(Label::as_str)),
            ("Note", note.as_ref().map(|note| note.as_str())),
        ];
        all.into_iter().filter_map(|(what, text)| Some((what, text?)))
    }

    fn first_offer(&self) -> Sha256Digest {
        self.first_offer_sha256.unwrap_or(self.booking.offer_sha256)
    }

    fn is_first_request(&self) -> bool {
        self.booking.status == BookingStatus::PendingHost && self.booking.sequence == 0
    }
}

/// Whether `typed` is enough of `terms` to name them.
fn names(typed: &str, terms: Sha256Digest) -> bool {
    typed.len() >= 6 && terms.to_string().starts_with(typed)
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
    /// The total that a yes agrees to. For a move, it can differ from the booking's.
    pub total: Option<Money>,
    /// Whether the owner has blocked some of the time asked for. They can still say yes.
    #[serde(default)]
    pub is_blocked: bool,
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
