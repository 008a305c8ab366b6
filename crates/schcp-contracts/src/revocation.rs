//! A host's word that it refuses an agent (spec §10.3).

use canonical_jose::PrivateKey;
use schcp_types::{RevocationClaims, RevokeRequest, Token};

use crate::Fault::{TermsMismatch, WrongHost};
use crate::host_keys::seal;
use crate::rejection::ensure;
use crate::{HostKeys, Rejection};

/// A host's signed word that it refuses one agent of one principal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revocation {
    token: Token,
    claims: RevocationClaims,
}

impl Revocation {
    /// Signs `claims`.
    ///
    /// # Errors
    ///
    /// If the claims do not fit in a token.
    pub fn issue(claims: RevocationClaims, key: &PrivateKey) -> Result<Self, Rejection> {
        Ok(Self { token: seal(&claims, key)?, claims })
    }

    /// Verifies that `host` has done what `request` asked.
    ///
    /// # Errors
    ///
    /// If the token is not the host's, is for another principal or agent, or ends sooner than was
    /// asked. The [`Fault`](crate::Fault) says which.
    pub fn verify(
        token: &Token,
        request: &RevokeRequest,
        host: &HostKeys,
    ) -> Result<Self, Rejection> {
        let claims: RevocationClaims = host.open(token)?;
        ensure(claims.iss == host.id, WrongHost, "the revocation is another host's")?;
        let is_as_asked = claims.sub == request.principal && claims.agent == request.agent;
        ensure(is_as_asked, TermsMismatch, "the revocation is for another principal or agent")?;
        let lasts = claims.until >= request.until;
        ensure(lasts, TermsMismatch, "the revocation ends sooner than was asked")?;
        Ok(Self { token: token.clone(), claims })
    }

    /// The token, exactly as it was signed.
    pub fn token(&self) -> &Token {
        &self.token
    }

    /// All that it says.
    pub fn claims(&self) -> &RevocationClaims {
        &self.claims
    }
}
