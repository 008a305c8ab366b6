//! A host's news of a booking (spec §5.8).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Booking, Refusal, Token, TokenId};

/// The body that a host posts to a guest. Only its receipt is evidence.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// The same on every delivery of this event.
    pub id: TokenId,
    /// What happened.
    #[serde(rename = "type")]
    pub kind: WebhookType,
    /// An unsigned copy, for convenience.
    pub booking: Booking,
    /// The signed booking. It counts over the copy.
    pub receipt: Token,
    /// Why, if something did not happen.
    pub refusal: Option<Refusal>,
}

/// What a webhook reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum WebhookType {
    /// The booking became final.
    #[serde(rename = "booking.confirmed")]
    Confirmed,
    /// The calendar's owner said yes to a meeting or its revision.
    #[serde(rename = "booking.accepted")]
    Accepted,
    /// The host said no to the booking, or it lapsed.
    #[serde(rename = "booking.declined")]
    Declined,
    /// The booking was cancelled.
    #[serde(rename = "booking.cancelled")]
    Cancelled,
    /// A move that waited was made.
    #[serde(rename = "booking.change_approved")]
    ChangeApproved,
    /// A move that waited was not made.
    #[serde(rename = "booking.change_declined")]
    ChangeDeclined,
}
