//! Bookings, their receipts, and the requests that make and alter them (spec §5.3 to §5.7).

use canonical_jose::{Claims, Sha256Digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    BookingId, ContractToken, Duration, Event, HostId, HttpsUrl, Label, MeetingState, Money, Note,
    Place, PrincipalId, Reason, ServiceId, Slot, Timestamp, Token, TokenId, True, UnixTime,
};

/// The body of `POST /holds/{id}/confirm`.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfirmRequest {
    /// The offer that the guest accepts.
    pub offer_sha256: Sha256Digest,
    /// What the guest tells the host about the person.
    pub guest: Option<Guest>,
    /// Where to send news of the booking (§5.8).
    pub webhook: Option<HttpsUrl>,
    /// The contract, if the booking is part of a meeting (§5.12).
    pub meeting: Option<ContractToken>,
}

/// Personal details, which the host erases when the retention ends.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Guest {
    /// The person's name.
    pub name: Option<Label>,
    /// Their email address.
    pub email: Option<Label>,
    /// Their phone number.
    pub phone: Option<Label>,
    /// A note for the host.
    pub note: Option<Note>,
}

/// The body of `POST /bookings/{id}/change`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeRequest {
    /// The booking's current sequence.
    #[schemars(range(max = u32::MAX))]
    pub sequence: u32,
    /// The change offer that the guest accepts.
    pub offer_sha256: Sha256Digest,
}

/// The body of `POST /bookings/{id}/cancel`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelRequest {
    /// If given, cancel only while this is the booking's sequence.
    #[schemars(range(max = u32::MAX))]
    pub sequence: Option<u32>,
}

/// The answer to every request that makes, reads or alters a booking.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BookingReply {
    /// An unsigned copy, for convenience.
    pub booking: Booking,
    /// The signed booking. It counts over the copy.
    pub receipt: Token,
}

/// Time that is booked, or that was asked for.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Booking {
    /// Its id.
    pub booking_id: BookingId,
    /// Where it stands.
    pub status: BookingStatus,
    /// 0 at first, and one more each time its status or terms change.
    #[schemars(range(max = u32::MAX))]
    pub sequence: u32,
    /// The service.
    pub service_id: ServiceId,
    /// When.
    pub slot: Slot,
    /// The price before taxes and fees.
    pub price: Option<Money>,
    /// The price with everything included.
    pub total: Option<Money>,
    /// Where.
    pub place: Place,
    /// The offer that it stands on.
    pub offer_sha256: Sha256Digest,
    /// The same, for a calendar.
    pub event: Event,
    /// While it waits for someone, when it lapses.
    pub answer_by: Option<Timestamp>,
    /// A move that waits for the host.
    pub proposal: Option<WaitingProposal>,
    /// The last move, if the host did not make it.
    pub change_refused: Option<RefusedChange>,
    /// The meeting that it is part of.
    pub meeting: Option<MeetingState>,
    /// A revision of that meeting that is not yet committed.
    pub meeting_revision: Option<MeetingState>,
}

/// Where a booking stands (§4.4).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BookingStatus {
    /// It waits for a person at the host.
    PendingHost,
    /// This calendar has said yes to a meeting that is not yet committed.
    Tentative,
    /// It is final.
    Confirmed,
    /// The host said no.
    Declined,
    /// Its deadline passed.
    Lapsed,
    /// The guest or the host called it off.
    Cancelled,
}

serde_plain::derive_display_from_serialize!(BookingStatus);

impl BookingStatus {
    /// Whether it keeps its time until a deadline, and is not yet final.
    pub fn waits(self) -> bool {
        matches!(self, Self::PendingHost | Self::Tentative)
    }

    /// Whether it keeps no time, and will never change again.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Declined | Self::Lapsed | Self::Cancelled)
    }
}

/// A move that the guest accepted and the host has yet to answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitingProposal {
    /// Always true.
    pub awaiting_host: True,
    /// The new time.
    pub slot: Slot,
    /// The change offer.
    pub offer_sha256: Sha256Digest,
    /// When the move lapses.
    pub answer_by: Timestamp,
    /// How the guest agreed to it.
    pub consent: Consent,
}

/// A move that waited and was not made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RefusedChange {
    /// The change offer.
    pub offer_sha256: Sha256Digest,
    /// Why not.
    pub reason: HostAnswer,
}

/// Why a host did not make a move.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostAnswer {
    /// It said no.
    HostDeclined,
    /// Its deadline passed.
    HostDidNotAnswer,
}

impl From<HostAnswer> for Reason {
    fn from(answer: HostAnswer) -> Self {
        match answer {
            HostAnswer::HostDeclined => Self::HostDeclined,
            HostAnswer::HostDidNotAnswer => Self::HostDidNotAnswer,
        }
    }
}

/// What a host signs about a booking.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReceiptClaims {
    /// The host's id.
    pub iss: HostId,
    /// The principal whose booking it is.
    pub sub: PrincipalId,
    /// When this was so.
    pub iat: UnixTime,
    /// The booking.
    pub booking: Booking,
    /// The offer that it stands on.
    pub offer_sha256: Sha256Digest,
    /// The meeting contract that it stands on.
    pub contract_sha256: Option<Sha256Digest>,
    /// How the guest agreed to that offer.
    pub consent: Consent,
    /// That offer's retention.
    pub retention: Duration,
}

impl Claims for ReceiptClaims {
    const TYP: &'static str = "schcp-receipt+jwt";
}

/// How a guest agreed to an offer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Consent {
    /// What the principal signed.
    pub approved: Approved,
    /// The `jti` of the root mandate.
    pub mandate: TokenId,
}

/// What a principal signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approved {
    /// This very offer, in a closed mandate.
    Offer,
    /// Limits, within which the agent chose.
    Limits,
}

serde_plain::derive_display_from_serialize!(Approved);
