//! What a host tells its owner of their other calendars. It is no part of the protocol.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::Timestamp;

/// What a host knows of one of its owner's other calendars.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CalendarStatus {
    /// Its file's name or its URL's domain.
    pub name: String,
    /// The id of the resource whose time it keeps. With none, it keeps the whole host's.
    pub resource: Option<String>,
    /// When the copy that counts was read. With none, no time is offered.
    pub read_at: Option<Timestamp>,
    /// When that copy stops counting, unless a newer one is read.
    pub counts_until: Option<Timestamp>,
    /// When the last good copy was read, if it is too old to count.
    pub stale_copy: Option<Timestamp>,
    /// Why the last attempt to read it failed.
    pub error: Option<String>,
    /// Its busy times in the window.
    pub busy: Vec<Range<Timestamp>>,
    /// Where it ends, if that is before the host's horizon.
    pub limit: Option<CalendarLimit>,
    /// The first few flaws in events that can fall in bookable time.
    #[serde(default)]
    pub flaws: Vec<CalendarFlaw>,
    /// How many such flaws there are in all.
    #[serde(default)]
    pub flaw_count: usize,
}

/// The end of what a calendar is known for. Later time is not offered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CalendarLimit {
    /// The end.
    pub until: Timestamp,
    /// What sets it.
    pub cause: LimitCause,
}

/// What sets a [`CalendarLimit`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LimitCause {
    /// The calendar's `known_for` in the host file.
    KnownFor,
    /// Exchange published it, and the host file gives no `known_for`.
    Exchange,
    /// It is a free/busy report, which covers no more.
    Report,
    /// The copy in hand was read no further.
    Copy,
}

/// Something wrong with an event, which therefore counts as busy for all that it could mean.
///
/// A host stores only the line, so a copy from before a restart lacks the rest.
/// It displays as one line, with the calendar's own text escaped.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CalendarFlaw {
    /// The line in the file or, in a CalDAV collection, in the event's own text.
    pub line: usize,
    /// The event's title.
    pub title: Option<String>,
    /// The event's UID.
    pub uid: Option<String>,
    /// What is wrong.
    pub cause: Option<String>,
}

impl CalendarStatus {
    /// Whether its last attempt failed, or its copy is too old to count.
    pub fn is_failing(&self) -> bool {
        self.error.is_some() || self.stale_copy.is_some()
    }

    /// Whether it was read, and what counts if not, as sentences. `show` writes a time.
    pub fn standing(&self, show: impl Fn(Timestamp) -> String) -> String {
        let name = &self.name;
        let state = match (&self.error, self.read_at) {
            (Some(error), _) => format!("{name} cannot be read: {error}."),
            (None, Some(time)) => return format!("{name} was read at {}.", show(time)),
            (None, None) => format!("{name} is being read."),
        };
        if let Some(time) = self.read_at {
            let until = self.counts_until.map(|end| format!(", until {}", show(end)));
            let until = until.unwrap_or_default();
            return format!("{state} The copy from {} still counts{until}.", show(time));
        }
        match self.stale_copy {
            Some(time) => format!(
                "{state} The copy from {} is too old, so none of its time is offered.",
                show(time)
            ),
            None => format!("{state} Until it has been read, none of its time is offered."),
        }
    }

    /// A sentence for each thing that costs the owner time although the calendar was read:
    /// its limit and its flaws. `show` writes a time.
    pub fn notes(&self, show: impl Fn(Timestamp) -> String) -> Vec<String> {
        let name = &self.name;
        let mut notes = Vec::new();
        if let Some(CalendarLimit { until, cause }) = self.limit {
            let until = show(until);
            notes.push(format!("{name} limits your horizon to {until}: {cause}."));
        }
        for flaw in &self.flaws {
            notes.push(format!("{name} has a flawed event, busy for all it could mean: {flaw}."));
        }
        match self.flaw_count.saturating_sub(self.flaws.len()) {
            0 => {}
            1 => notes.push(format!("{name} has 1 more flaw.")),
            more => notes.push(format!("{name} has {more} more flaws.")),
        }
        notes
    }
}

impl fmt::Display for LimitCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::KnownFor => "that is its known_for",
            Self::Exchange => {
                "Outlook publishes three months by default; if yours publishes more, set known_for"
            }
            Self::Report => "its free/busy report ends there",
            Self::Copy => "its last good copy was read no further",
        })
    }
}

impl fmt::Display for CalendarFlaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        if let Some(title) = &self.title {
            write!(f, ", event {title:?}")?;
        }
        if let Some(uid) = &self.uid {
            write!(f, " (UID {uid:?})")?;
        }
        if let Some(cause) = &self.cause {
            write!(f, ": {cause}")?;
        }
        Ok(())
    }
}
