//! Why a guest did not get what it asked for.

use schcp_contracts::Rejection;
use schcp_types::{AuthorizationError, Label, Reason, Refusal};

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
    Rejected(Rejection),
    /// The endpoint may not speak for the host.
    #[error("the endpoint is not authorized: {0}")]
    Unauthorized(AuthorizationError),
    /// No host was found there.
    #[error("{0}")]
    Discovery(String),
    /// No answer came, even after retries. The request may or may not have had its effect.
    #[error("no answer from the host: {0}")]
    NoAnswer(String),
    /// The request could not be made.
    #[error("cannot make the request: {0}")]
    Unsendable(String),
    /// The CrawlCheck guard refused, so nothing was sent.
    #[cfg(feature = "guard")]
    #[error("the guard refused: {0}")]
    Guard(Box<crawlcheck_guard::Refusal>),
    /// The meeting cannot be as it was asked for.
    #[error("{0}")]
    Meeting(String),
    /// One of a meeting's calendars failed.
    #[error("at {name}, {cause}")]
    AtCalendar {
        /// What its host calls itself.
        name: Label,
        /// How it failed.
        cause: Box<Error>,
    },
}

impl Error {
    /// Whether the host refused for this reason.
    pub fn is_refusal(&self, reason: Reason) -> bool {
        self.refusal().is_some_and(|refusal| refusal.is(reason))
    }

    /// The host's refusal, if that is what this is.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            Self::AtCalendar { cause, .. } => cause.refusal(),
            _ => None,
        }
    }

    pub(crate) fn at(self, name: &Label) -> Self {
        Self::AtCalendar { name: name.clone(), cause: self.into() }
    }
}

// Not as sources, since each message already holds its cause.
impl From<Rejection> for Error {
    fn from(cause: Rejection) -> Self {
        Self::Rejected(cause)
    }
}

impl From<AuthorizationError> for Error {
    fn from(cause: AuthorizationError) -> Self {
        Self::Unauthorized(cause)
    }
}
