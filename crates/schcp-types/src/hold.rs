//! Holds and the offers that they carry (spec §5.2, §5.7).

use canonical_jose::{Claims, Sha256Digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    BookingId, Duration, Endpoint, HoldId, HostId, Label, List, Money, Place, PrincipalId,
    ServiceId, Slot, Timestamp, Token, UnixTime,
};

/// The body of `POST /holds`.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HoldRequest {
    /// The service.
    pub service_id: ServiceId,
    /// The slot's start.
    pub start: Timestamp,
    /// How long to hold it, if less than the host's `max_hold`.
    pub ttl: Option<Duration>,
    /// Where, for a service that is not at the host's own place.
    pub place: Option<Place>,
}

/// A slot kept for one principal for a while, with the terms on offer.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    /// Its id.
    pub hold_id: HoldId,
    /// Whether it still holds.
    pub status: HoldStatus,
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
    /// When it stops holding.
    pub expires_at: Timestamp,
    /// The signed terms. They count over the members beside them.
    pub offer: Token,
    /// The offer's hash.
    pub offer_sha256: Sha256Digest,
}

/// Where a hold stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HoldStatus {
    /// The slot is kept.
    Held,
    /// The guest let it go.
    Released,
    /// Its time ran out.
    Expired,
    /// It became a booking.
    Confirmed,
}

/// The terms that a host signs. A price is a term only: nothing here moves money.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfferClaims {
    /// The host's id.
    pub iss: HostId,
    /// The principal that it is made to.
    pub sub: PrincipalId,
    /// When it was made.
    pub iat: UnixTime,
    /// When it can no longer be accepted.
    pub exp: UnixTime,
    /// Whether it makes a booking or changes one.
    pub kind: OfferKind,
    /// Who makes it.
    pub host: OfferHost,
    /// The hold that keeps its slot.
    pub hold_id: HoldId,
    /// For a change, the booking.
    pub booking_id: Option<BookingId>,
    /// For a change, the offer that the booking stands on.
    pub prev: Option<Sha256Digest>,
    /// The service.
    pub service_id: ServiceId,
    /// When.
    pub slot: Slot,
    /// The price before taxes and fees.
    pub price: Option<Money>,
    /// The price with everything included.
    pub total: Option<Money>,
    /// What the total is made of.
    pub lines: Option<List<Line, 10>>,
    /// Where.
    pub place: Place,
    /// How long after the booking the host keeps the guest's details.
    pub retention: Duration,
}

impl Claims for OfferClaims {
    const TYP: &'static str = "schcp-offer+jwt";
}

/// What an offer is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OfferKind {
    /// A new booking.
    Booking,
    /// Moving a booking.
    Change,
}

/// The host, as its offer names it.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfferHost {
    /// Its name.
    pub name: Label,
    /// Its endpoint, since two operators can pick one host id.
    pub endpoint: Endpoint,
    /// The person whose calendar this is.
    pub owner: Option<PrincipalId>,
}

/// One part of a total.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Line {
    /// What it is for.
    pub label: Label,
    /// How much.
    pub amount: Money,
}

/// The body of `POST /bookings/{id}/change-offer`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeOfferRequest {
    /// The new start.
    pub start: Timestamp,
}

/// A second slot kept for a booking, with the terms for moving to it.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    /// The booking.
    pub booking_id: BookingId,
    /// The booking's sequence, to send back when accepting.
    #[schemars(range(max = u32::MAX))]
    pub sequence: u32,
    /// The new time.
    pub slot: Slot,
    /// The price before taxes and fees.
    pub price: Option<Money>,
    /// The price with everything included.
    pub total: Option<Money>,
    /// When it stops holding.
    pub expires_at: Timestamp,
    /// The signed terms. They count over the members beside them.
    pub offer: Token,
    /// The offer's hash.
    pub offer_sha256: Sha256Digest,
}
