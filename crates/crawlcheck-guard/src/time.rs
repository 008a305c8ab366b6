//! Instants as CrawlCheck writes them.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::de::{Deserialize, Deserializer, Error, Visitor};

/// An instant. The core of this crate takes `now` as an argument and reads no clock.
pub type Timestamp = DateTime<Utc>;

/// RFC 3339 text, and nothing looser.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rfc3339(pub(crate) Timestamp);

impl std::str::FromStr for Rfc3339 {
    type Err = NotRfc3339;

    fn from_str(text: &str) -> Result<Self, NotRfc3339> {
        let time = DateTime::parse_from_rfc3339(text).map_err(NotRfc3339)?;
        Ok(Self(time.to_utc()))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not an RFC 3339 time: {0}")]
pub(crate) struct NotRfc3339(chrono::ParseError);

serde_plain::derive_deserialize_from_fromstr!(Rfc3339, "an RFC 3339 time");

/// A time as CrawlCheck's SDKs read one: [`iso_time`] text, or a Unix time, in seconds below 10^11
/// and in milliseconds from there.
#[derive(Debug, Clone, Copy)]
pub(crate) struct AnyTime(pub(crate) Timestamp);

impl<'de> Deserialize<'de> for AnyTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyTimeVisitor).map(Self)
    }
}

struct AnyTimeVisitor;

impl Visitor<'_> for AnyTimeVisitor {
    type Value = Timestamp;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a date, a date and time, or a Unix time")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Timestamp, E> {
        iso_time(text.trim()).ok_or_else(|| E::custom("not a date, or a date and time"))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Timestamp, E> {
        self.visit_f64(number as f64)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Timestamp, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Timestamp, E> {
        let millis = if number < 1e11 { number * 1e3 } else { number };
        DateTime::from_timestamp_millis(millis as i64).ok_or_else(|| E::custom("time out of range"))
    }
}

/// RFC 3339 text, in which the seconds, the time or the offset may be left out, and then are zero.
fn iso_time(text: &str) -> Option<Timestamp> {
    if let Ok(Rfc3339(time)) = text.parse() {
        return Some(time);
    }
    let (date, rest) = text.split_at_checked("2026-01-31".len())?;
    let offset_start = rest.find(['Z', '+', '-']).unwrap_or(rest.len());
    let (clock, offset) = rest.split_at(offset_start);
    let clock = match clock.strip_prefix(['T', ' ']) {
        Some(clock) if clock.len() == "12:00".len() => format!("{clock}:00"),
        Some(clock) => clock.to_owned(),
        None if clock.is_empty() => "00:00:00".to_owned(),
        None => return None,
    };
    let offset = if matches!(offset, "" | "Z") { "+00:00" } else { offset };
    let whole = format!("{date}T{clock}{offset}");
    let time = DateTime::parse_from_str(&whole, "%Y-%m-%dT%H:%M:%S%.f%z").ok()?;
    Some(time.to_utc())
}

/// The instant at a Unix time, for constants.
pub(crate) const fn unix(seconds: i64) -> Timestamp {
    DateTime::from_timestamp(seconds, 0).expect("a date in range")
}
