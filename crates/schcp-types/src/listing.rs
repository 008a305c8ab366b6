//! A principal reads their own holds and bookings at a host (spec §10.2).

use canonical_jose::{Claims, Sha256Digest, Thumbprint};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    HoldId, HostId, InvalidValue, PrincipalId, ServiceId, Slot, Timestamp, Token, TokenId, UnixTime,
};

/// The body of `POST /list`.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRequest {
    /// Whose holds and bookings. Their own key must sign the request.
    pub principal: PrincipalId,
    /// A new random id, so that an old page cannot pass for the answer.
    pub challenge: TokenId,
    /// Which bookings.
    pub bookings: Listed,
    /// The `next` of the page before.
    pub after: Option<TokenId>,
    /// The most entries that the page may have.
    pub limit: Option<PageSize>,
}

impl ListRequest {
    /// The most holds and bookings, together, that its page may have.
    pub fn page_size(&self) -> usize {
        self.limit.unwrap_or(PageSize::MAX).0.into()
    }
}

/// Which bookings a list has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Listed {
    /// All that the host has not erased.
    All,
    /// Those that are not declined, lapsed or cancelled.
    NotEnded,
}

/// A number of entries, from 1 to 25.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u8")]
#[schemars(extend("minimum" = 1, "maximum" = PageSize::MAX.0))]
pub struct PageSize(u8);

impl PageSize {
    /// The largest page, and the usual one.
    pub const MAX: Self = Self(25);
}

impl TryFrom<u8> for PageSize {
    type Error = InvalidValue;

    fn try_from(size: u8) -> Result<Self, InvalidValue> {
        if !(1..=Self::MAX.0).contains(&size) {
            return Err(InvalidValue::expected(format!("1 to {}", Self::MAX.0)));
        }
        Ok(Self(size))
    }
}

/// The answer to `POST /list`: one page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListReply {
    /// What the page has, signed.
    pub list: Token,
    /// The tokens of each booking in `list`, in its order.
    #[serde(deserialize_with = "at_most_a_page")]
    #[schemars(length(max = PageSize::MAX.0))]
    pub bookings: Vec<BookingTokens>,
}

/// What a host has signed about one booking.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BookingTokens {
    /// A new receipt.
    pub receipt: Token,
    /// The offer that the booking stands on.
    pub offer: Token,
}

/// What a host signs about one page of a list.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListClaims {
    /// The host's id.
    pub iss: HostId,
    /// When this was so.
    pub iat: UnixTime,
    /// The request that it answers.
    pub request: ListRequest,
    /// Holds that are still held.
    #[serde(deserialize_with = "at_most_a_page")]
    #[schemars(length(max = PageSize::MAX.0))]
    pub holds: Vec<ListedHold>,
    /// Bookings.
    #[serde(deserialize_with = "at_most_a_page")]
    #[schemars(length(max = PageSize::MAX.0))]
    pub bookings: Vec<ListedReceipt>,
    /// The `after` that gets the next page. The last page has none.
    pub next: Option<TokenId>,
}

impl Claims for ListClaims {
    const TYP: &'static str = "schcp-list+jwt";
}

/// A hold in a list.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListedHold {
    /// Its id.
    pub hold_id: HoldId,
    /// The service.
    pub service_id: ServiceId,
    /// When.
    pub slot: Slot,
    /// When it stops holding.
    pub expires_at: Timestamp,
    /// Who placed it, if the host recorded that.
    pub made_by: Option<MadeBy>,
}

/// A booking in a list, named by its receipt.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListedReceipt {
    /// The hash of the receipt that is sent with the list.
    pub receipt_sha256: Sha256Digest,
    /// The hash of the offer on which it was made, if it has moved since.
    pub first_offer_sha256: Option<Sha256Digest>,
    /// Who confirmed it, if the host recorded that.
    pub made_by: Option<MadeBy>,
}

/// The agent that made a hold or a booking.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MadeBy {
    /// The key that signed the request.
    pub agent: Thumbprint,
    /// Under a child mandate, the agent that gave it.
    pub delegated_by: Option<Thumbprint>,
}

impl MadeBy {
    /// Whether `agent` made it, or delegated to the agent that did.
    pub fn involves(&self, agent: Thumbprint) -> bool {
        self.agent == agent || self.delegated_by == Some(agent)
    }
}

fn at_most_a_page<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let entries = Vec::deserialize(deserializer)?;
    if entries.len() > PageSize::MAX.0.into() {
        return Err(serde::de::Error::invalid_length(entries.len(), &"at most a page of entries"));
    }
    Ok(entries)
}
