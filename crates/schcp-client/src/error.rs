//! Why a guest did not get what it asked for.

use schcp_contracts::Rejection;
use schcp_types::{AuthorizationError, Reason, Refusal};

/// Why a guest did not get what it asked for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host said no, with its remedies.
    #[error("the host refused: {0}")]
    Refused(Refusal),
    /// The agent's own mandate does not allow it, so it was not asked for or not accepted.
    #[error("the mandate does not allow it: {0}")]
    NotAllowed(Refusal),
    /// What the host sent cannot be relied on.
    #[error("the host's answer was rejected: {0}")]
    Rejected(#[from] Rejection),
    /// The endpoint may not speak for the host.
    #[error("the endpoint is not authorized: {0}")]
    Unauthorized(#[from] AuthorizationError),
    /// No host was found there.
    #[error("{0}")]
    Discovery(String),
    /// No answer came, even after retries. The request may or may not have had its effect.
    #[error("no answer from the host: {0}")]
    NoAnswer(String),
    /// The request could not be made.
    #[error("cannot make the request: {0}")]
    Unsendable(String),
}

impl Error {
    /// Whether the host refused for this reason.
    pub fn is_refusal(&self, reason: Reason) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.is(reason))
    }
}
