//! A booking as a JSCalendar event (RFC 8984).

use chrono::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::value::as_text;
use crate::{BookingStatus, Duration, InvalidValue, Label, Slot, Timestamp, UnixTime, Zone};

/// The members of a JSCalendar `Event` that SchCP uses (§4.5).
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Event {
    /// Always `Event`.
    #[serde(rename = "@type")]
    pub kind: EventType,
    /// The same through every change to the booking.
    pub uid: Label,
    /// When the booking last changed.
    pub updated: Timestamp,
    /// The booking's sequence.
    #[schemars(range(max = u32::MAX))]
    pub sequence: u32,
    /// What it is.
    pub title: Label,
    /// Its start on the clock in `timeZone`.
    pub start: LocalTime,
    /// The zone of `start`.
    #[serde(rename = "timeZone")]
    pub time_zone: Zone,
    /// Its length, unless it is open-ended.
    pub duration: Option<ClockDuration>,
    /// Where it stands.
    pub status: EventStatus,
}

impl Event {
    /// The event for a booking of `slot` at a host in `zone`.
    pub fn new(
        uid: Label,
        title: Label,
        slot: Slot,
        zone: Zone,
        status: BookingStatus,
        sequence: u32,
        updated: Timestamp,
    ) -> Self {
        let start = UnixTime::from(slot.start).instant().to_utc();
        let local = start.with_timezone(&zone.0);
        // JSCalendar reads a repeated hour as its first run, so the second needs another zone.
        let first_run = zone.0.from_local_datetime(&local.naive_local()).earliest();
        let (start, time_zone) = match first_run {
            Some(first) if first == local => (local.naive_local(), zone),
            _ => (start.naive_utc(), "Etc/UTC".parse().expect("an IANA name")),
        };
        let status = match status {
            BookingStatus::Confirmed => EventStatus::Confirmed,
            BookingStatus::PendingHost | BookingStatus::Tentative => EventStatus::Tentative,
            BookingStatus::Declined | BookingStatus::Lapsed | BookingStatus::Cancelled => {
                EventStatus::Cancelled
            }
        };
        let duration = slot.end.map(|end| ClockDuration(end.since(slot.start)));
        // JSCalendar forbids zeros at the end of a fraction, so there is none.
        let updated = UnixTime::from(updated).instant();
        Self {
            kind: EventType::Event,
            uid,
            updated,
            sequence,
            title,
            start: LocalTime(start),
            time_zone,
            duration,
            status,
        }
    }
}

/// JSCalendar's `@type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum EventType {
    /// An event.
    Event,
}

/// JSCalendar's `status`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventStatus {
    /// It will happen.
    Confirmed,
    /// It may happen.
    Tentative,
    /// It will not happen.
    Cancelled,
}

/// A date and time with no offset, such as `2027-06-07T09:00:00`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LocalTime(pub chrono::NaiveDateTime);

impl std::str::FromStr for LocalTime {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let time =
            text.parse().map(Self).ok().filter(|time| text.len() == 19 && time.to_string() == text);
        time.ok_or(InvalidValue::expected("a local time such as 2027-06-07T09:00:00"))
    }
}

impl std::fmt::Display for LocalTime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}T{}", self.0.date(), self.0.time())
    }
}

as_text!(LocalTime, { "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}$" });

/// A duration written without days, which JSCalendar stretches over a clock change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[schemars(transparent)]
pub struct ClockDuration(pub Duration);

impl Serialize for ClockDuration {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#}", self.0))
    }
}
