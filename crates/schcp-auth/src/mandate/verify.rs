//! The first stage: whether a mandate holds at all. Every refusal here is a 401.

use std::sync::Arc;

use canonical_jose::{JwsError, JwtError, Sha256Digest, Thumbprint, UnverifiedJwt};
use schcp_types::{
    Approved, CLOCK_SKEW, Consent, Endpoint, MadeBy, MandateClaims, PrincipalId, Reason, Refusal,
    Scope, Timestamp, Token, require,
};

use super::Mandate;
use crate::SignedRequest;

/// A host, as mandates are checked against it.
#[derive(Debug, Clone, Copy)]
pub struct Verifier<'a> {
    /// Its endpoint, which every link's `aud` must name.
    pub endpoint: &'a Endpoint,
    /// Whether it takes an `aud` of `*`.
    pub allow_wildcard: bool,
}

impl Verifier<'_> {
    /// Steps 1 to 4, for the mandate of a request whose signature holds: its signatures and chain,
    /// then its audience, time and holder.
    ///
    /// # Errors
    ///
    /// `MANDATE_INVALID`, with the reason that spec §3.3 gives.
    pub fn verify(
        &self,
        mandate: &Mandate,
        request: &SignedRequest,
        now: Timestamp,
    ) -> Result<VerifiedMandate, Refusal> {
        self.admit(mandate.verify_signatures()?, request, now)
    }

    /// Steps 3 and 4, for a chain whose signatures were checked before.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check).
    pub fn admit(
        &self,
        chain: Chain,
        request: &SignedRequest,
        now: Timestamp,
    ) -> Result<VerifiedMandate, Refusal> {
        self.check(&chain, request.agent(), now)?;
        Ok(VerifiedMandate(chain))
    }

    /// Whether this host would admit `chain` from `agent`. With no request, that grants nothing.
    ///
    /// # Errors
    ///
    /// `wrong_audience`, `mandate_not_yet_valid`, `mandate_expired` or `wrong_holder`.
    pub fn check(&self, chain: &Chain, agent: Thumbprint, now: Timestamp) -> Result<(), Refusal> {
        let endpoint = self.endpoint;
        let is_addressed = |link: &MandateClaims| link.aud.includes(endpoint, self.allow_wildcard);
        require!(
            chain.links().iter().all(is_addressed),
            WrongAudience,
            "aud does not name {endpoint}"
        );
        chain.in_force(now)?;
        chain.held_by(agent)
    }
}

impl Mandate {
    /// Steps 1 and 2, which depend on neither the host, the request nor the time.
    ///
    /// # Errors
    ///
    /// `mandate_malformed`, `mandate_bad_signature` or `wrong_issuer` for a link, and
    /// `chain_invalid` if the child does not follow from the root.
    pub fn verify_signatures(&self) -> Result<Chain, Refusal> {
        let root = link(&self.root)?;
        require!(
            root.sub == root.iss,
            WrongIssuer,
            "a root mandate is signed by its own principal"
        );
        require!(root.parent.is_none(), ChainInvalid, "the first link is a child");
        let Some(child) = &self.child else {
            return Ok(Chain([root].into()));
        };

        let child = link(child)?;
        require!(
            child.parent == Some(self.root.sha256()),
            ChainInvalid,
            "the child does not name this root"
        );
        require!(
            root.scope.contains(&Scope::Delegate),
            ChainInvalid,
            "the root does not allow delegating"
        );
        require!(
            child.iss.0 == root.cnf.jkt,
            ChainInvalid,
            "the child is not signed by the root's agent"
        );
        require!(child.sub == root.sub, ChainInvalid, "the child names another principal");
        require!(child.jti != root.jti, ChainInvalid, "the child repeats the root's jti");
        require!(child.exp <= root.exp, ChainInvalid, "the child outlives the root");
        require!(
            child.scope.iter().all(|scope| root.scope.contains(scope)),
            ChainInvalid,
            "the child widens the scope"
        );
        Ok(Chain([root, child].into()))
    }
}

fn link(token: &Token) -> Result<MandateClaims, Refusal> {
    let verified = UnverifiedJwt::<MandateClaims>::parse(token.as_str())
        .and_then(UnverifiedJwt::verify_self_signed);
    let (claims, signer) = verified.map_err(|cause| match cause {
        JwtError::Jws(JwsError::Key(_)) => Refusal::new(Reason::MandateBadSignature, cause),
        _ => Refusal::new(Reason::MandateMalformed, cause),
    })?;
    require!(claims.iss.0 == signer, WrongIssuer, "iss is not the key that signed the mandate");
    Ok(claims)
}

/// Links whose signatures hold and which follow from each other. Clones are cheap.
///
/// It says nothing about where, when or by whom it may be used, so it is safe to cache.
#[derive(Debug, Clone)]
pub struct Chain(Arc<[MandateClaims]>);

impl Chain {
    /// The links' claims, root first.
    pub fn links(&self) -> &[MandateClaims] {
        &self.0
    }

    /// The principal, who owns whatever is made under it.
    pub fn principal(&self) -> PrincipalId {
        self.root().sub
    }

    /// The agent that the last link was given to.
    pub fn holder(&self) -> Thumbprint {
        self.0.last().unwrap_or(self.root()).cnf.jkt
    }

    /// The agents that are answerable for whatever is made under it.
    pub fn made_by(&self) -> MadeBy {
        let has_child = self.0.len() > 1;
        MadeBy { agent: self.holder(), delegated_by: has_child.then_some(self.root().cnf.jkt) }
    }

    /// Whether every link has started and none has expired.
    ///
    /// # Errors
    ///
    /// `mandate_not_yet_valid` or `mandate_expired`.
    pub fn in_force(&self, now: Timestamp) -> Result<(), Refusal> {
        for link in self.links() {
            let issued = link.iat.instant();
            let expires = link.exp.instant();
            require!(
                issued <= now + CLOCK_SKEW,
                MandateNotYetValid,
                "the mandate starts at {issued}; it is {now}"
            );
            require!(
                now < expires,
                MandateExpired,
                "the mandate expired at {expires}; it is {now}"
            );
        }
        Ok(())
    }

    /// Whether it was given to `agent`.
    ///
    /// # Errors
    ///
    /// `wrong_holder` if it was given to another key.
    pub fn held_by(&self, agent: Thumbprint) -> Result<(), Refusal> {
        require!(
            self.holder() == agent,
            WrongHolder,
            "the mandate was given to another key than {agent}"
        );
        Ok(())
    }

    /// How the principal agreed to `offer`. Only the root can close a mandate: a child is signed by an agent.
    pub fn consent(&self, offer: Sha256Digest) -> Consent {
        let root = self.root();
        let approved = root.constraints.as_ref().and_then(|limits| limits.offer_sha256);
        Consent {
            approved: if approved == Some(offer) { Approved::Offer } else { Approved::Limits },
            mandate: root.jti.clone(),
        }
    }

    fn root(&self) -> &MandateClaims {
        &self.0[0]
    }
}

/// A mandate that holds at this host, now, for the agent whose signature on the request was verified.
///
/// Only [`Verifier`] makes one, and only from a [`SignedRequest`].
#[derive(Debug, Clone)]
pub struct VerifiedMandate(Chain);

impl VerifiedMandate {
    /// The principal, who owns whatever is made under it.
    pub fn principal(&self) -> PrincipalId {
        self.0.principal()
    }

    /// Its links.
    pub fn chain(&self) -> &Chain {
        &self.0
    }
}
