//! Why a calendar gives no answer.

/// The size of the largest file that is read: 50 MB, of 2²⁰ bytes each.
pub const MAX_BYTES: usize = 50 << 20;
// An event or a line takes far more memory than the few bytes that can make it.
pub(crate) const MAX_EVENTS: usize = 200_000;
pub(crate) const MAX_LINES: usize = 1_500_000;

/// Why a calendar gives no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is over [`MAX_BYTES`].
    #[error("the calendar is over the limit of {} MB", MAX_BYTES >> 20)]
    TooLarge,
    /// The file holds nothing.
    #[error("this is not a calendar: it is empty")]
    Empty,
    /// The file is something else, such as a login page. This is how it begins.
    #[error("this is not a calendar: it begins with {0:?}, not BEGIN:VCALENDAR")]
    NotACalendar(String),
    /// The window reaches past the years for which zones are known.
    #[error("busy time can be read for the years 1900 to 2099 only")]
    WindowOutOfRange,
    /// The file as a whole cannot be used, for a cause that shows at this line.
    #[error("line {line}{}: {cause}", .event.as_ref().map(|name| format!(", event {name}")).unwrap_or_default())]
    At {
        /// The line, counted from 1.
        line: usize,
        /// The summary and UID of the event there, quoted.
        event: Option<String>,
        /// What is wrong.
        cause: Cause,
    },
}

/// What is wrong at a line. Text from the file is cut short, and shown with escapes.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// This line is malformed, or out of place.
    #[error("did not expect {0:?} here")]
    Unexpected(String),
    /// An event is indented, which makes it part of the line before.
    #[error("the lines after this one are indented, which joins them to it")]
    Indented,
    /// This component is not closed, as when a download is cut short.
    #[error("this {0:?} has no END; the file may be cut short")]
    Unclosed(String),
    /// Components nest past the limit.
    #[error("components are nested too deeply")]
    TooDeep,
    /// This property or component is required.
    #[error("{0} is missing")]
    Missing(&'static str),
    /// This property has two values.
    #[error("{0} is given twice")]
    Repeated(&'static str),
    /// A value cannot be read.
    #[error("{text:?} is not {expected}")]
    Unreadable {
        /// The value.
        text: String,
        /// What belongs there.
        expected: &'static str,
    },
    /// This `TZID` means nothing.
    #[error("the time zone {0:?} is not an IANA or Windows name, and the file does not define it")]
    UnknownZone(String),
    /// An event or period ends before it starts.
    #[error("it ends before it starts")]
    EndsBeforeStart,
    /// This rule has no end, and fits no date.
    #[error("the rule {0:?} fits no date")]
    RuleNeverOccurs(String),
    /// One event's rules passed the limit at this one.
    #[error("the rule {0:?} repeats too often to expand")]
    RuleTooDense(String),
    /// The file's rules together passed the limit at this one.
    #[error("the calendar's rules together are too many to expand; stopped at {0:?}")]
    TooManyRules(String),
    /// The file's flawed events passed the limit at this one.
    #[error("too many of the calendar's events are flawed")]
    TooManyFlaws,
    /// The calendar's events passed the limit at this one.
    #[error("the calendar has too many events; the limit is {MAX_EVENTS}")]
    TooManyEvents,
    /// The file's lines that bear on busy time passed the limit at this one.
    #[error("the calendar has too many lines that bear on time; the limit is {MAX_LINES}")]
    TooManyLines,
}

impl Cause {
    pub(crate) fn unreadable(text: &str, expected: &'static str) -> Self {
        Self::Unreadable { text: excerpt(text), expected }
    }
}

pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
