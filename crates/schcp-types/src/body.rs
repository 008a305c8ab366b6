//! Reading a body from the wire (spec §3.1).

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::*;

/// The longest body, unless its type says otherwise: 64 KiB.
pub const MAX_BODY_BYTES: usize = 64 << 10;

/// A document that travels as a whole HTTP body.
pub trait Body: Serialize + DeserializeOwned {
    /// The longest that it may be.
    const MAX_BYTES: usize = MAX_BODY_BYTES;
}

/// Reads a body strictly: within its size, I-JSON, and of exactly this shape.
///
/// # Errors
///
/// `body_too_large` over [`Body::MAX_BYTES`], and otherwise `invalid_body`.
pub fn parse_body<T: Body>(bytes: &[u8]) -> Result<T, Refusal> {
    require!(
        bytes.len() <= T::MAX_BYTES,
        BodyTooLarge,
        "the body is over {} KiB",
        T::MAX_BYTES >> 10
    );
    canonical_jose::from_slice(bytes).map_err(|cause| Refusal::new(Reason::InvalidBody, cause))
}

impl Body for AcceptRequest {}
impl Body for Availability {}
impl Body for AvailabilityRequest {}
impl Body for BookingReply {}
impl Body for CancelRequest {}
impl Body for ChangeOfferRequest {}
impl Body for ChangeRequest {}
impl Body for ConfirmRequest {}
impl Body for DiscoveryDocument {}
impl Body for Hold {}
impl Body for HoldRequest {}
impl Body for ListRequest {}
impl Body for Proposal {}
impl Body for Refusal {}
impl Body for ReviseRequest {}
impl Body for RevokeReply {}
impl Body for RevokeRequest {}
impl Body for Webhook {}

impl Body for CommitRequest {
    /// Room for 49 acceptances, each with its rule.
    const MAX_BYTES: usize = 256 << 10;
}

impl Body for ListReply {
    /// Room for 25 bookings, each with two tokens.
    const MAX_BYTES: usize = 1 << 20;
}

impl Body for OperatorDocument {
    /// Room for tens of thousands of hosts.
    const MAX_BYTES: usize = 8 << 20;
}
