//! What an organizer asks for.

use schcp_types::{Label, Place, Timestamp};
use serde::{Deserialize, Serialize};

/// A meeting that is wanted.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// What it is.
    pub title: Label,
    /// When.
    pub start: Timestamp,
    /// Where. By default it is at the business, if one is a member.
    pub place: Option<Place>,
    /// When it lapses unless all have accepted. It is no later than the start.
    pub deadline: Timestamp,
    /// Whether each person must answer themselves, and no rule may.
    pub person_required: bool,
}

impl Plan {
    /// A meeting at `start`, which lapses at `deadline` unless all have accepted.
    pub fn new(title: Label, start: Timestamp, deadline: Timestamp) -> Self {
        Self { title, start, place: None, deadline, person_required: false }
    }

    /// Sets where it is.
    pub fn with_place(self, place: impl Into<Option<Place>>) -> Self {
        Self { place: place.into(), ..self }
    }

    /// Sets whether each person must answer themselves.
    pub fn with_person_required(self, person_required: bool) -> Self {
        Self { person_required, ..self }
    }
}

/// What to change in a meeting.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Revision {
    /// A new title.
    pub title: Option<Label>,
    /// A new start.
    pub start: Option<Timestamp>,
    /// When the revision lapses. It is no later than either start.
    pub deadline: Timestamp,
}

impl Revision {
    /// A revision that changes nothing yet, and lapses at `deadline`.
    pub fn new(deadline: Timestamp) -> Self {
        Self { title: None, start: None, deadline }
    }

    /// Changes the title.
    pub fn with_title(self, title: impl Into<Option<Label>>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Moves the meeting.
    pub fn with_start(self, start: impl Into<Option<Timestamp>>) -> Self {
        Self { start: start.into(), ..self }
    }
}
