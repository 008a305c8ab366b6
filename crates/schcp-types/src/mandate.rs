//! What a principal lets an agent do (spec §3.3).

use canonical_jose::{Claims, Sha256Digest, Thumbprint};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    BookingId, Endpoint, List, Money, PrincipalId, ServiceId, Timestamp, TokenId, UnixTime,
};

/// One link of a mandate.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MandateClaims {
    /// The key that signs this link.
    pub iss: PrincipalId,
    /// The principal on whose behalf the agent acts.
    pub sub: PrincipalId,
    /// The endpoints at which it holds.
    pub aud: Audience,
    /// When it was made.
    pub iat: UnixTime,
    /// When it expires.
    pub exp: UnixTime,
    /// Its id.
    pub jti: TokenId,
    /// The agent that it is given to.
    pub cnf: Confirmation,
    /// The kinds of action that it allows.
    pub scope: List<Scope, 5>,
    /// The limits on those actions.
    pub constraints: Option<Constraints>,
    /// In a child, the hash of its root.
    pub parent: Option<Sha256Digest>,
}

impl Claims for MandateClaims {
    const TYP: &'static str = "schcp-mandate+jwt";
}

/// One endpoint or several. `*` means any host that opts in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an endpoint, or a list of 1 to 64")]
pub enum Audience {
    /// One endpoint.
    One(String),
    /// Several.
    Many(List<String, 64>),
}

impl Audience {
    /// Any host that opts in.
    pub fn wildcard() -> Self {
        Self::One("*".into())
    }

    /// Whether it names `endpoint`, or is a wildcard where those are `allowed`.
    pub fn includes(&self, endpoint: &Endpoint, wildcard_allowed: bool) -> bool {
        self.entries()
            .iter()
            .any(|entry| entry == endpoint.as_str() || (wildcard_allowed && entry == "*"))
    }

    /// Its entries, as they were written.
    pub fn entries(&self) -> &[String] {
        match self {
            Self::One(entry) => std::slice::from_ref(entry),
            Self::Many(entries) => entries,
        }
    }
}

impl From<&Endpoint> for Audience {
    fn from(endpoint: &Endpoint) -> Self {
        Self::One(endpoint.to_string())
    }
}

/// The key that may use a token (RFC 7800).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    /// Its thumbprint.
    pub jkt: Thumbprint,
}

/// A kind of action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Place and release holds.
    Hold,
    /// Confirm holds, and commit meetings.
    Book,
    /// Move bookings, and revise meetings.
    Reschedule,
    /// Cancel bookings.
    Cancel,
    /// Give a child mandate to another agent.
    Delegate,
}

serde_plain::derive_display_from_serialize!(Scope);
serde_plain::derive_fromstr_from_deserialize!(Scope);

/// A mandate's limits. One that is absent limits nothing.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Constraints {
    /// The highest total.
    pub max_price: Option<Money>,
    /// The only services.
    pub services: Option<List<ServiceId, 100>>,
    /// The earliest start.
    pub not_before: Option<Timestamp>,
    /// The latest end.
    pub not_after: Option<Timestamp>,
    /// The only bookings, which makes it a management mandate.
    pub bookings: Option<List<BookingId, 100>>,
    /// The only offer, which makes it a closed mandate.
    pub offer_sha256: Option<Sha256Digest>,
}
