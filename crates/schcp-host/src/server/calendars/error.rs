//! Why a calendar could not be read.

use std::time::Duration;

/// Why a calendar could not be read. It never holds a password, or a URL's path, which is often
/// a secret. It can quote an event, so it is for the owner and not for a log.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CalendarError {
    message: String,
    /// How long its server is to be left alone.
    pub(super) pause: Duration,
}

impl CalendarError {
    pub(super) fn new(cause: impl ToString) -> Self {
        Self { message: cause.to_string(), pause: Duration::ZERO }
    }

    /// The fetch was slow, and was ended so that others could start. It is made again.
    pub(super) fn made_way() -> Self {
        Self::new("it made way for other calendars")
    }

    pub(super) fn with_pause(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }
}
