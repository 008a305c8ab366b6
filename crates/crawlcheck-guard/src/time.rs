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
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match DateTime::parse_from_rfc3339(text) {
            Ok(time) => Ok(Self(time.to_utc())),
            Err(cause) => Err(format!("not an RFC 3339 time: {cause}")),
        }
    }
}

serde_plain::derive_deserialize_from_fromstr!(Rfc3339, "an RFC 3339 time");

/// RFC 3339 text or a Unix time: seconds below 10^11, milliseconds from there.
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
        f.write_str("an RFC 3339 time or a Unix time")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Timestamp, E> {
        text.parse().map(|Rfc3339(time)| time).map_err(E::custom)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Timestamp, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Timestamp, E> {
        let millis = if number < 1e11 { number * 1e3 } else { number };
        DateTime::from_timestamp_millis(millis as i64).ok_or_else(|| E::custom("time out of range"))
    }
}

/// A moment in the protocol's own history.
pub(crate) const fn unix(seconds: i64) -> Timestamp {
    DateTime::from_timestamp(seconds, 0).expect("a date in range")
}
