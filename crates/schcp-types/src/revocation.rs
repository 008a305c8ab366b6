//! A principal has a host refuse one of their agents (spec §10.3).

use canonical_jose::{Claims, Thumbprint};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Duration, HostId, PrincipalId, Refusal, Timestamp, Token, UnixTime, require};

/// How far ahead a revocation's `until` may be.
pub const LONGEST_REVOCATION: Duration = Duration::days(3660);

/// The body of `POST /revoke`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeRequest {
    /// Whose agent it is. Their own key must sign the request.
    pub principal: PrincipalId,
    /// The agent's key.
    pub agent: Thumbprint,
    /// When the host may forget the revocation.
    pub until: Timestamp,
}

impl RevokeRequest {
    /// Whether a host takes this request at `now`, where `signer` is the key that signed it.
    ///
    /// # Errors
    ///
    /// `not_the_principal` for any other signer. `invalid_revocation` if the agent is the
    /// principal, or `until` has come or is more than [`LONGEST_REVOCATION`] ahead.
    pub fn check(&self, signer: Thumbprint, now: Timestamp) -> Result<(), Refusal> {
        self.principal.check_is(signer)?;
        require!(
            self.agent != signer,
            InvalidRevocation,
            "the principal's own key cannot be revoked"
        );
        let latest = now + LONGEST_REVOCATION;
        require!(
            now < self.until && self.until <= latest,
            InvalidRevocation,
            "until must be after {now}, and no later than {latest}"
        );
        Ok(())
    }
}

/// The answer to `POST /revoke`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeReply {
    /// The host's signed word that it refuses the agent.
    pub revocation: Token,
}

/// What a host signs about a revocation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevocationClaims {
    /// The host's id.
    pub iss: HostId,
    /// The principal.
    pub sub: PrincipalId,
    /// When this was so.
    pub iat: UnixTime,
    /// The agent that is refused.
    pub agent: Thumbprint,
    /// Until when, which is later than was asked if an earlier revocation lasts longer.
    pub until: Timestamp,
}

impl Claims for RevocationClaims {
    const TYP: &'static str = "schcp-revocation+jwt";
}
