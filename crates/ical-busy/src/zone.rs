//! Time zones: from the IANA database, or as a file defines them.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use chrono::{Offset, TimeZone};
use iana_zones::Tz;
use windows_timezones::WindowsTimezone;

use crate::budget::Budget;
use crate::component::Component;
use crate::error::excerpt;
use crate::line::Property;
use crate::rule::Rule;
use crate::time::{DAY, HOUR, Instant, Local, Start, Time, digits, to_chrono};
use crate::{Cause, Error};

/// 1900 to 2099 in any zone. A file's own zones are expanded over all of it.
pub(crate) const KNOWN_YEARS: Range<Instant> = -25_568 * DAY..47_483 * DAY;

#[derive(Debug, Clone)]
pub(crate) enum Zone {
    Fixed(i64),
    Iana(Tz),
    /// In order, and never empty.
    Defined(Arc<[ClockChange]>),
}

#[derive(Debug)]
pub(crate) struct ClockChange {
    at: Instant,
    from: i64,
    to: i64,
}

impl Zone {
    pub(crate) const UTC: Self = Self::Fixed(0);

    fn offset(&self, at: Instant) -> i64 {
        match self {
            Self::Fixed(offset) => *offset,
            Self::Iana(zone) => {
                zone.offset_from_utc_datetime(&to_chrono(at)).fix().local_minus_utc().into()
            }
            Self::Defined(changes) => match changes.partition_point(|change| change.at <= at) {
                0 => changes[0].from,
                next => changes[next - 1].to,
            },
        }
    }

    pub(crate) fn local(&self, at: Instant) -> Local {
        at + self.offset(at)
    }

    /// A repeated or skipped time has the offset from before the change (RFC 5545 §3.3.5).
    pub(crate) fn instant(&self, local: Local) -> Instant {
        let before = self.offset(local - DAY);
        let after = self.offset(local - before);
        local - if after == before || self.offset(local - after) != after { before } else { after }
    }

    fn define(definition: &Component, budget: &mut Budget) -> Result<Self, Error> {
        let mut changes = Vec::new();
        for observance in &definition.children {
            let from = parse_offset(observance.required("TZOFFSETFROM")?)?;
            let to = parse_offset(observance.required("TZOFFSETTO")?)?;
            let (zone, first) = (Self::Fixed(from), observance.required("DTSTART")?);
            let start = Time::parse(first.value()).map_err(|cause| cause.at(first.line))?;
            let start = Start::new(start, &zone);
            let mut add = |at| changes.push(ClockChange { at, from, to });
            add(start.instant());
            for dates in observance.all("RDATE") {
                for date in dates.values() {
                    add(start.instance(&Time::parse(date).map_err(|cause| cause.at(dates.line))?));
                }
            }
            for rule in Rule::all_in(observance, &start, budget)? {
                budget.begin_rule();
                rule.expand(&start, KNOWN_YEARS, budget, |_, at| {
                    add(at);
                    ControlFlow::Continue(())
                })?;
            }
        }
        if changes.is_empty() {
            return Err(Cause::Missing("the zone's STANDARD or DAYLIGHT").at(definition.line));
        }
        changes.sort_by_key(|change| change.at);
        Ok(Self::Defined(changes.into()))
    }
}

fn parse_offset(property: &Property) -> Result<i64, Error> {
    let text = property.value();
    let read = || {
        let sign = [("+", 1), ("-", -1)].iter().find(|(sign, _)| text.starts_with(sign))?.1;
        let field = |range, limit| digits(text.get(range)?).map(i64::from).filter(|n| *n < limit);
        let seconds = match text.len() {
            5 => 0,
            7 => field(5..7, 60)?,
            _ => return None,
        };
        Some(sign * (field(1..3, 24)? * HOUR + field(3..5, 60)? * 60 + seconds))
    };
    read().ok_or_else(|| property.unreadable(text, "an offset such as +0100"))
}

/// Gives one `VCALENDAR`'s times their zones. A definition is read when first needed.
pub(crate) struct Zones<'a> {
    pub(crate) floating: Zone,
    pub(crate) budget: &'a mut Budget,
    definitions: HashMap<String, &'a Component>,
    found: HashMap<String, Zone>,
    /// The line last read and its zone, since a line can list thousands of dates.
    latest: (usize, Option<Zone>),
}

impl<'a> Zones<'a> {
    pub(crate) fn new(calendar: &'a Component, floating: Tz, budget: &'a mut Budget) -> Self {
        let definitions = calendar.children.iter().filter(|child| child.kind == "VTIMEZONE");
        let definitions = definitions
            .filter_map(|zone| {
                Some((zone.all("TZID").next()?.text().trim_matches('"').into(), zone))
            })
            .collect();
        Self {
            floating: Zone::Iana(floating),
            budget,
            definitions,
            found: HashMap::new(),
            latest: (0, None),
        }
    }

    /// Reads `text`, which is one of the values of `property`.
    pub(crate) fn time(&mut self, property: &Property, text: &str) -> Result<Time, Error> {
        let mut time = Time::parse(text).map_err(|cause| cause.at(property.line))?;
        if time.zone.is_none() && !time.is_date {
            if self.latest.0 != property.line {
                let zone = property.parameter("TZID").map(|name| self.find(name, property.line));
                self.latest = (property.line, zone.transpose()?);
            }
            time.zone = self.latest.1.clone();
        }
        Ok(time)
    }

    fn find(&mut self, name: &str, line: usize) -> Result<Zone, Error> {
        if let Some(zone) = self.found.get(name) {
            return Ok(zone.clone());
        }
        // Thunderbird and others put a registry first: /mozilla.org/20070129_1/Europe/Berlin.
        let iana = Tz::all().find(|zone| {
            let split = name.split_at_checked(name.len().saturating_sub(zone.name().len()));
            split.is_some_and(|(registry, rest)| {
                rest.eq_ignore_ascii_case(zone.name())
                    && (registry.is_empty() || registry.starts_with('/') && registry.ends_with('/'))
            })
        });
        // A file that defines a name such as EST may well give it a summer time.
        let zone = match (iana, self.definitions.get(name)) {
            (Some(zone), _) if zone.name().contains('/') => Zone::Iana(zone),
            (_, Some(definition)) => Zone::define(definition, self.budget)?,
            (iana, None) => iana
                .or_else(|| {
                    name.parse::<WindowsTimezone>().ok().and_then(|zone| Tz::named(zone.tzdb_id()))
                })
                .map(Zone::Iana)
                .ok_or_else(|| Cause::UnknownZone(excerpt(name)).at(line))?,
        };
        self.found.insert(name.into(), zone.clone());
        Ok(zone)
    }
}
