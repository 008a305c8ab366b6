//! Why a guest did not get what it asked for.

mod causes;

use schcp_contracts::{Receipt, Rejection};
use schcp_types::{AuthorizationError, Capability, Code, Label, PrincipalId, Reason, Refusal};

pub use self::causes::{DiscoveryError, MeetingError, NoAnswerError, RequestError};
use crate::Standing;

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
    /// The host has the booking on an offer that this agent did not accept (`not_agreed`).
    #[error(
        "the booking was changed without your agreement here: it started at {}, and the host has {}",
        agreed.booking().slot.start,
        current.booking().slot.start
    )]
    Changed {
        /// The receipt that was relied on.
        agreed: Box<Receipt>,
        /// What the host signs now.
        current: Box<Receipt>,
    },
    /// Where the booking stands does not allow it.
    #[error("the booking {0}")]
    Standing(Standing),
    /// The booking has changed, or another offer was accepted, since these terms were shown.
    #[error("the booking has changed since those terms were shown")]
    Outdated,
    /// Another move waits for the host, and a guest settles one before it starts the next.
    #[error("another move waits for the host's answer")]
    MoveWaits,
    /// The booking is this principal's, and the key at hand is another's.
    #[error("the booking was made with another key, {0}")]
    OtherPrincipal(PrincipalId),
    /// The caller [gave up](crate::Client::abandon_when), so the request was not sent.
    #[error("the request was abandoned before it was sent")]
    Abandoned,
    /// The host does not list this extension, so nothing was sent.
    #[error("the host does not offer {0}")]
    Unsupported(Capability),
    /// The endpoint may not speak for the host.
    #[error("the endpoint is not authorized: {0}")]
    Unauthorized(AuthorizationError),
    /// No host was found there.
    #[error("{0}")]
    Discovery(DiscoveryError),
    /// No answer came, even after retries. The request may or may not have had its effect.
    #[error("no answer from the host: {0}")]
    NoAnswer(NoAnswerError),
    /// The request could not be made.
    #[error("cannot make the request: {0}")]
    Unsendable(RequestError),
    /// The CrawlCheck guard refused, so nothing was sent.
    #[cfg(feature = "guard")]
    #[error("the guard refused: {0}")]
    Guard(Box<crawlcheck_guard::Refusal>),
    /// The meeting cannot be as it was asked for.
    #[error("{0}")]
    Meeting(MeetingError),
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

    /// Whether a mandate's limits stood in the way, at the host or before anything was sent.
    pub(crate) fn is_mandate_limit(&self) -> bool {
        matches!(self, Self::Refused(why) | Self::NotAllowed(why) if why.code == Code::MandateLimit)
    }

    /// Whether no attempt at the request can have had its effect.
    pub(crate) fn had_no_effect(&self) -> bool {
        match self {
            Self::NotAllowed(_) | Self::Abandoned | Self::Unsupported(_) => true,
            #[cfg(feature = "guard")]
            Self::Guard(_) => true,
            Self::Refused(refusal) => refusal.code != Code::IdempotencyConflict,
            _ => false,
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

impl From<DiscoveryError> for Error {
    fn from(cause: DiscoveryError) -> Self {
        Self::Discovery(cause)
    }
}

impl From<MeetingError> for Error {
    fn from(cause: MeetingError) -> Self {
        Self::Meeting(cause)
    }
}

impl From<NoAnswerError> for Error {
    fn from(cause: NoAnswerError) -> Self {
        Self::NoAnswer(cause)
    }
}

impl From<RequestError> for Error {
    fn from(cause: RequestError) -> Self {
        Self::Unsendable(cause)
    }
}
