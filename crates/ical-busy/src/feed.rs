//! Writing events as an iCalendar file.

use std::fmt::{self, Display, Formatter, Write};

use chrono::{DateTime, Utc};

const MAX_LINE_OCTETS: usize = 75;
pub(crate) const HEAD: &str = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//ical-busy//EN\r\n";
const UTC: &str = "BEGIN:VTIMEZONE\r\nTZID:UTC\r\nBEGIN:STANDARD\r\nDTSTART:19700101T000000\r\n\
    TZOFFSETFROM:+0000\r\nTZOFFSETTO:+0000\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\n";

/// A calendar to publish or send. `to_string` gives the file, whose type is [`Feed::MEDIA_TYPE`].
///
/// Any text is safe: it is escaped, each kind of line break is written as `\n`, and other control
/// characters but the tab become spaces. Times are in UTC, to the second.
///
/// ```
/// use ical_busy::{Event, Feed, Status};
///
/// let event = Event {
///     uid: "booking-1@example.com".into(),
///     stamp: "2027-06-01T12:00:00Z".parse()?,
///     sequence: 0,
///     start: "2027-06-07T13:00:00Z".parse()?,
///     end: Some("2027-06-07T14:00:00Z".parse()?),
///     summary: "Oil change; tyres".into(),
///     description: None,
///     location: None,
///     status: Status::Confirmed,
/// };
/// let file = Feed { name: Some("Bookings".into()), events: vec![event] }.to_string();
/// assert!(file.contains("SUMMARY:Oil change\\; tyres\r\n"));
/// # Ok::<(), chrono::ParseError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Feed {
    /// What a subscriber's program calls it. Leave it out of a file to import, or Outlook makes
    /// a new calendar.
    pub name: Option<String>,
    /// Its events.
    pub events: Vec<Event>,
}

/// An event to write.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// Unique in the world, and the same in every revision.
    pub uid: String,
    /// When it was last changed.
    pub stamp: DateTime<Utc>,
    /// Its revision. A higher one replaces a lower.
    pub sequence: u32,
    /// When it starts.
    pub start: DateTime<Utc>,
    /// When it ends. One that is not after the start is left out, as the format requires.
    pub end: Option<DateTime<Utc>>,
    /// Its title.
    pub summary: String,
    /// More about it.
    pub description: Option<String>,
    /// Where it is.
    pub location: Option<String>,
    /// Whether it will take place.
    pub status: Status,
}

/// Whether an event will take place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It waits for an answer.
    Tentative,
    /// It will.
    Confirmed,
    /// It was called off.
    Cancelled,
}

impl Feed {
    /// The `Content-Type` to serve it with.
    pub const MEDIA_TYPE: &str = "text/calendar; charset=utf-8";
}

impl Display for Feed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(HEAD)?;
        if let Some(name) = &self.name {
            write_text(f, "NAME", name)?;
            write_text(f, "X-WR-CALNAME", name)?;
        }
        // RFC 5545 §3.6: a calendar has at least one component.
        if self.events.is_empty() {
            f.write_str(UTC)?;
        }
        for event in &self.events {
            f.write_str("BEGIN:VEVENT\r\n")?;
            event.write_properties(f)?;
            f.write_str("END:VEVENT\r\n")?;
        }
        f.write_str("END:VCALENDAR\r\n")
    }
}

impl Event {
    pub(crate) fn write_properties(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_text(f, "UID", &self.uid)?;
        write_time(f, "DTSTAMP", self.stamp)?;
        write!(f, "SEQUENCE:{}\r\n", self.sequence)?;
        write_time(f, "DTSTART", self.start)?;
        if let Some(end) = self.end.filter(|end| end.timestamp() > self.start.timestamp()) {
            write_time(f, "DTEND", end)?;
        }
        write_text(f, "SUMMARY", &self.summary)?;
        self.description.iter().try_for_each(|text| write_text(f, "DESCRIPTION", text))?;
        self.location.iter().try_for_each(|text| write_text(f, "LOCATION", text))?;
        let status = match self.status {
            Status::Tentative => "TENTATIVE",
            Status::Confirmed => "CONFIRMED",
            Status::Cancelled => "CANCELLED",
        };
        write!(f, "STATUS:{status}\r\n")
    }
}

fn write_time(f: &mut Formatter<'_>, name: &str, time: DateTime<Utc>) -> fmt::Result {
    write!(f, "{name}:{}\r\n", time.format("%Y%m%dT%H%M%SZ"))
}

pub(crate) fn write_text(f: &mut Formatter<'_>, name: &str, text: &str) -> fmt::Result {
    write!(f, "{name}:")?;
    let mut octets = name.len() + 1;
    for character in text.replace("\r\n", "\n").chars() {
        let (escape, character) = match character {
            '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => ("\\", 'n'),
            '\\' | ';' | ',' => ("\\", character),
            _ if character.is_control() && character != '\t' => ("", ' '),
            _ => ("", character),
        };
        let size = escape.len() + character.len_utf8();
        if octets + size > MAX_LINE_OCTETS {
            f.write_str("\r\n ")?;
            octets = 1;
        }
        octets += size;
        f.write_str(escape)?;
        f.write_char(character)?;
    }
    f.write_str("\r\n")
}
