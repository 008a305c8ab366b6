//! Who sent a request: steps 2 and 4 in spec §9.3, for the whole host and for the layer alike.

use std::sync::LazyLock;

use canonical_jose::Thumbprint;
use schcp_auth::{Recent, Route, SignedRequest, TargetUri, VerifiedMandate, Verifier, header};
use schcp_types::{Contact, Endpoint, Reason, Refusal, Timestamp};

use crate::incoming::Incoming;

static RECENT: LazyLock<Recent> = LazyLock::new(Recent::default);

/// A host, as far as authentication needs to know it. [`into_layer`](Self::into_layer) puts it to work.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Gate {
    /// Its public endpoint. A request's path is taken to be under this, wherever the router is mounted.
    pub endpoint: Endpoint,
    /// How a refused guest reaches a person. Only a person's own calendar may go without.
    pub contact: Option<Contact>,
    /// Whether a mandate with an `aud` of `*` is accepted. By default it is not.
    pub allow_wildcard: bool,
}

/// Who sent a request. A handler behind a [`GateLayer`](crate::GateLayer) takes it as an argument.
#[derive(Debug, Clone)]
pub struct Caller {
    agent: Thumbprint,
    mandate: Option<VerifiedMandate>,
}

impl Caller {
    /// The key that signed the request. Anyone can make a key, so it proves only continuity.
    pub fn agent(&self) -> Thumbprint {
        self.agent
    }

    /// The verified mandate. Its [`principal`](VerifiedMandate::principal) owns what is made under it.
    ///
    /// On SchCP's own routes it is already known to have the route's scope, and to cover the booking
    /// in the path. Its limits on terms need the terms: see [`VerifiedMandate::allows`].
    ///
    /// # Errors
    ///
    /// `mandate_missing` if the request has none.
    pub fn mandate(&self) -> Result<&VerifiedMandate, Refusal> {
        self.mandate.as_ref().ok_or_else(mandate_missing)
    }

    pub(crate) fn mandate_if_any(&self) -> Option<&VerifiedMandate> {
        self.mandate.as_ref()
    }

    /// Step 4, once the mandate is known not to be revoked: its scope.
    pub(crate) fn check_scope(&self, route: Option<&Route>) -> Result<(), Refusal> {
        match (&self.mandate, route) {
            (Some(mandate), Some(route)) => mandate.reaches(route),
            _ => Ok(()),
        }
    }
}

impl Gate {
    /// The gate of the host at `endpoint`, whose refusals name `contact`.
    pub fn new(endpoint: Endpoint, contact: Option<Contact>) -> Self {
        Self { endpoint, contact, allow_wildcard: false }
    }

    /// Step 2, up to the nonce.
    pub(crate) fn verify_signature(
        &self,
        incoming: &Incoming,
        now: Timestamp,
    ) -> Result<SignedRequest, Refusal> {
        let target = TargetUri::under(&self.endpoint, incoming.target())?;
        RECENT.verify_request(&incoming.request, &target, now)
    }

    /// Step 4: the mandate's validity. `route` is `None` for one that is not in spec §5.
    pub(crate) fn verify_mandate(
        &self,
        incoming: &Incoming,
        signed: &SignedRequest,
        route: Option<&Route>,
        now: Timestamp,
    ) -> Result<Caller, Refusal> {
        let headers = incoming.request.headers();
        if !headers.contains_key(header::MANDATE) {
            if route.is_some_and(Route::needs_mandate) {
                return Err(mandate_missing());
            }
            return Ok(Caller { agent: signed.agent(), mandate: None });
        }
        let verifier = Verifier { endpoint: &self.endpoint, allow_wildcard: self.allow_wildcard };
        let mandate = verifier.admit(RECENT.chain(headers)?, signed, now)?;
        Ok(Caller { agent: signed.agent(), mandate: Some(mandate) })
    }
}

/// The principal, if the mandate is really theirs and this agent's, whatever else is wrong with it (spec §7.8).
#[cfg(feature = "engine")]
pub(crate) fn claimed_principal(
    incoming: &Incoming,
    signed: &SignedRequest,
) -> Option<schcp_types::PrincipalId> {
    let chain = RECENT.chain(incoming.request.headers()).ok()?;
    chain.held_by(signed.agent()).ok()?;
    Some(chain.principal())
}

fn mandate_missing() -> Refusal {
    Refusal::new(Reason::MandateMissing, "this route needs SchCP-Mandate")
}
