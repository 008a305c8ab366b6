//! Writing one event as a message that adds, moves or removes it (RFC 5546).

use std::fmt::{self, Display, Formatter};

use crate::feed::{HEAD, write_text};
use crate::{Event, Status};

/// An event to send by mail. `to_string` gives the file, whose type is [`media_type`](Self::media_type).
///
/// A calendar program adds the event, or replaces the one with its `uid` and a lower `sequence`.
/// A cancelled one removes that. No reply is asked for. Any text is safe, as in a [`Feed`](crate::Feed).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invitation {
    /// The event.
    pub event: Event,
    /// The email address that it is from, which must be the same in every revision.
    pub organizer: String,
    /// The email address that it is for.
    pub attendee: String,
}

impl Invitation {
    /// The `Content-Type` to send it with (RFC 6047 §2.4).
    pub fn media_type(&self) -> String {
        format!("text/calendar; charset=utf-8; method={}", self.method())
    }

    fn method(&self) -> &'static str {
        match self.event.status {
            Status::Tentative | Status::Confirmed => "REQUEST",
            Status::Cancelled => "CANCEL",
        }
    }
}

impl Display for Invitation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{HEAD}METHOD:{}\r\nBEGIN:VEVENT\r\n", self.method())?;
        self.event.write_properties(f)?;
        write_text(f, "ORGANIZER", &format!("mailto:{}", self.organizer))?;
        let attendee = format!("mailto:{}", self.attendee);
        write_text(f, "ATTENDEE;PARTSTAT=ACCEPTED;RSVP=FALSE", &attendee)?;
        f.write_str("END:VEVENT\r\nEND:VCALENDAR\r\n")
    }
}
