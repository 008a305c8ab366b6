//! Times and lengths as a file writes them.
//!
//! Arithmetic is on whole seconds since 1970, which no value that can be written overflows.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use crate::Cause;
use crate::zone::Zone;

/// Seconds since 1970 in UTC.
pub(crate) type Instant = i64;
/// Seconds since 1970 on a wall clock.
pub(crate) type Local = i64;

pub(crate) const HOUR: i64 = 3600;
pub(crate) const DAY: i64 = 24 * HOUR;

pub(crate) fn to_chrono(seconds: i64) -> NaiveDateTime {
    DateTime::from_timestamp(seconds, 0).map_or(NaiveDateTime::MAX, |time| time.naive_utc())
}

pub(crate) fn midnight(date: NaiveDate) -> Local {
    date.and_time(NaiveTime::MIN).and_utc().timestamp()
}

/// A number of one to nine digits, with no sign.
pub(crate) fn digits(text: &str) -> Option<u32> {
    (text.len() < 10 && !text.starts_with('+')).then(|| text.parse().ok())?
}

#[derive(Debug, Clone)]
pub(crate) struct Time {
    pub(crate) local: Local,
    /// `None` for a date or a floating time.
    pub(crate) zone: Option<Zone>,
    pub(crate) is_date: bool,
}

impl Time {
    pub(crate) fn parse(text: &str) -> Result<Self, Cause> {
        let read = || {
            let field = |range| digits(text.get(range)?);
            let date = NaiveDate::from_ymd_opt(field(0..4)? as i32, field(4..6)?, field(6..8)?)?;
            let zone = match &text.as_bytes()[8..] {
                [] => return Some(Self { local: midnight(date), zone: None, is_date: true }),
                [b'T' | b't', _, _, _, _, _, _] => None,
                [b'T' | b't', _, _, _, _, _, _, b'Z' | b'z'] => Some(Zone::UTC),
                _ => return None,
            };
            let (hour, minute, second) = (field(9..11)?, field(11..13)?, field(13..15)?);
            let local = midnight(date) + i64::from(hour * 3600 + minute * 60 + second);
            (hour < 24 && minute < 60 && second <= 60).then_some(Self {
                local,
                zone,
                is_date: false,
            })
        };
        read().ok_or_else(|| Cause::unreadable(text, "a date such as 20270607 or 20270607T090000"))
    }

    pub(crate) fn instant(&self, floating: &Zone) -> Instant {
        self.zone.as_ref().unwrap_or(floating).instant(self.local)
    }
}

/// A `DTSTART`, in the zone that it is read in.
#[derive(Debug, Clone)]
pub(crate) struct Start {
    pub(crate) local: Local,
    pub(crate) zone: Zone,
    pub(crate) is_date: bool,
}

impl Start {
    pub(crate) fn new(time: Time, floating: &Zone) -> Self {
        let zone = time.zone.unwrap_or_else(|| floating.clone());
        Self { local: time.local, zone, is_date: time.is_date }
    }

    pub(crate) fn instant(&self) -> Instant {
        self.zone.instant(self.local)
    }

    /// The instance that `time` names, in a series that starts here. Programs name an
    /// all-day instance by a midnight in any zone, and a timed one by its date alone.
    pub(crate) fn instance(&self, time: &Time) -> Instant {
        if time.is_date || self.is_date && time.local % DAY == 0 {
            self.zone.instant(time.local + self.local.rem_euclid(DAY))
        } else {
            time.instant(&self.zone)
        }
    }

    /// The latest start that an `UNTIL` allows.
    pub(crate) fn until(&self, time: &Time) -> Instant {
        match time.local.rem_euclid(DAY) {
            _ if time.is_date => self.zone.instant(time.local + DAY) - 1,
            0 | 86_399 if self.is_date => self.zone.instant(time.local),
            // Outlook writes its author's midnight in UTC, and the reader may be in another zone.
            within if self.is_date && time.zone.is_some() && within % 900 == 0 => {
                self.zone.instant((time.local + 14 * HOUR).div_euclid(DAY) * DAY)
            }
            _ => time.instant(&self.zone),
        }
    }
}

/// Days follow the wall clock, and seconds do not (RFC 5545 §3.3.6).
#[derive(Debug, Clone, Copy)]
pub(crate) struct Length {
    pub(crate) days: i64,
    pub(crate) seconds: i64,
}

impl Length {
    pub(crate) fn parse(text: &str) -> Result<Self, Cause> {
        let read = || {
            let upper = text.to_ascii_uppercase();
            let body = upper.trim_start_matches(['+', '-']).strip_prefix('P')?;
            let (days, time) = body.split_once('T').unwrap_or((body, ""));
            let sum = |mut rest: &str, units: &[(char, i64)]| {
                let mut sum = 0;
                for (letter, size) in units {
                    if let Some((number, after)) = rest.split_once(*letter) {
                        (sum, rest) = (sum + i64::from(digits(number)?) * size, after);
                    }
                }
                rest.is_empty().then_some(sum)
            };
            (body.len() > 1).then_some(Self {
                days: sum(days, &[('W', 7), ('D', 1)])?,
                seconds: sum(time, &[('H', HOUR), ('M', 60), ('S', 1)])?,
            })
        };
        match read() {
            Some(length) if text.starts_with('-') && length.roughly() > 0 => {
                Err(Cause::EndsBeforeStart)
            }
            Some(length) => Ok(length),
            None => Err(Cause::unreadable(text, "a duration such as PT1H30M")),
        }
    }

    pub(crate) fn between(start: &Start, end: &Time) -> Result<Self, Cause> {
        let on_the_clock = end.local - start.local;
        match end.instant(&start.zone) - start.instant() {
            0.. if start.is_date && end.is_date => {
                Ok(Self { days: on_the_clock / DAY, seconds: 0 })
            }
            seconds @ 1.. => Ok(Self { days: 0, seconds }),
            // A start that the clocks skip can land at or past its end.
            _ if on_the_clock > 0 && start.zone.local(start.instant()) != start.local => {
                Ok(Self { days: 0, seconds: on_the_clock })
            }
            0 => Ok(Self { days: 0, seconds: 0 }),
            _ => Err(Cause::EndsBeforeStart),
        }
    }

    /// In seconds, give or take a clock change.
    pub(crate) fn roughly(self) -> i64 {
        self.days * DAY + self.seconds
    }

    /// The end of what starts at `local` in `zone`, which is the instant `start`.
    pub(crate) fn end(self, start: Instant, local: Local, zone: &Zone) -> Instant {
        self.seconds + if self.days == 0 { start } else { zone.instant(local + self.days * DAY) }
    }
}
