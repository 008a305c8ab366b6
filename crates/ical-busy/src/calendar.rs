//! A whole file, and its busy time.

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;

use chrono::{DateTime, Utc};
use encoding_rs_io::DecodeReaderBytesBuilder;
use iana_zones::Tz;

use crate::budget::Budget;
use crate::component::Component;
use crate::series::Series;
use crate::time::{Instant, to_chrono};
use crate::zone::{KNOWN_YEARS, Zones};
use crate::{Error, event};

/// The size of the largest file that is read: 50 MB, of 2²⁰ bytes each.
pub const MAX_BYTES: usize = 50 << 20;

/// What an iCalendar file says about busy time. It is read once, and can be asked about any window.
#[derive(Debug, Clone)]
pub struct Calendar {
    /// Each with its UID, as are `periods`.
    series: Vec<(String, Series)>,
    periods: Vec<(String, Vec<Range<Instant>>)>,
}

impl Calendar {
    /// Reads a file of one or more `VCALENDAR`s. All-day and floating times are in `zone`.
    pub fn parse(bytes: &[u8], zone: Tz) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let mut text = Vec::with_capacity(bytes.len());
        let mut decoder =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        decoder.read_to_end(&mut text).map_err(|_| Error::TooLarge)?;

        let (mut calendar, mut budget) =
            (Self { series: vec![], periods: vec![] }, Budget::default());
        for component in Component::parse_calendars(&text)? {
            calendar.add(&component, &mut Zones::new(&component, zone, &mut budget))?;
        }
        Ok(calendar)
    }

    fn add(&mut self, calendar: &Component, zones: &mut Zones) -> Result<(), Error> {
        let (mut groups, mut places, mut reported_until) = (Vec::new(), HashMap::new(), None);
        for child in &calendar.children {
            let uid = event::uid(child);
            if child.kind == "VFREEBUSY" {
                self.periods.push((uid, event::busy_periods(child, zones)?));
                for end in child.all("DTEND") {
                    reported_until = reported_until
                        .max(Some(zones.time(end, end.value())?.instant(&zones.floating)));
                }
            } else if child.kind == "VEVENT" {
                let new = groups.len();
                let place =
                    if uid.is_empty() { new } else { *places.entry(uid.clone()).or_insert(new) };
                if place == new {
                    groups.push((uid, Vec::new()));
                }
                groups[place].1.push(child);
            }
        }
        // A report says nothing of the time after its end.
        if let Some(end) = reported_until.filter(|_| groups.is_empty()) {
            self.periods.push((String::new(), std::iter::once(end..Instant::MAX).collect()));
        }
        for (uid, events) in groups {
            // A flaw in what is free anyway, such as a birthday, does not spoil the file.
            if events.iter().any(|event| event::is_busy(event)) {
                self.series.push((uid, Series::read(&events, zones)?));
            }
        }
        Ok(())
    }

    /// Drops each event whose UID `is_unwanted`, such as your own when they come back in a feed.
    ///
    /// Where Outlook has wrapped another program's UID in its own, that first UID is the one given.
    pub fn leave_out(&mut self, mut is_unwanted: impl FnMut(&str) -> bool) {
        self.series.retain(|(uid, _)| !is_unwanted(uid));
        self.periods.retain(|(uid, _)| !is_unwanted(uid));
    }

    /// The busy time within `window`: in order, joined where it overlaps or touches, and clipped.
    pub fn busy(&self, window: Range<DateTime<Utc>>) -> Result<Vec<Range<DateTime<Utc>>>, Error> {
        let seconds = window.start.timestamp()..window.end.timestamp() + 1;
        if seconds.start < KNOWN_YEARS.start || seconds.end > KNOWN_YEARS.end {
            return Err(Error::WindowOutOfRange);
        }
        let (mut spans, mut budget) = (Vec::new(), Budget::default());
        let mut add = |span: Range<Instant>| {
            let span = span.start.max(seconds.start)..span.end.min(seconds.end);
            if !span.is_empty() {
                spans.push(span);
            }
        };
        self.periods.iter().flat_map(|(_, periods)| periods).cloned().for_each(&mut add);
        for (_, series) in &self.series {
            series.expand(&seconds, &mut budget, &mut add)?;
        }
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        let utc = |instant| to_chrono(instant).and_utc();
        let clipped = spans
            .iter()
            .map(|span| utc(span.start).max(window.start)..utc(span.end).min(window.end));
        Ok(clipped.filter(|span| !span.is_empty()).collect())
    }
}
