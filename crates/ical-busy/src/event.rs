//! Reading one `VEVENT` or `VFREEBUSY`.

use std::ops::Range;

use crate::Error;
use crate::component::Component;
use crate::line::Property;
use crate::rule::Rule;
use crate::time::{Instant, Length, Start, Time};
use crate::zone::{Zone, Zones};

/// How Outlook begins a UID, and what it puts before a foreign one inside (MS-OXCICAL).
const OUTLOOK_PREFIX: &str = "040000008200E00074C5B7101A82E008";
const FOREIGN_UID: &[u8] = b"vCal-Uid\x01\0\0\0";

/// A series' own event, or one that stands in for some of its instances.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) start: Start,
    pub(crate) length: Option<Length>,
    pub(crate) is_busy: bool,
    pub(crate) sequence: i64,
    pub(crate) replaces: Option<Replaces>,
    pub(crate) rules: Vec<Rule>,
    /// Further starts, with their own lengths if they are periods.
    pub(crate) added: Vec<(Instant, Option<Length>)>,
    /// Sorted.
    pub(crate) excluded: Vec<Instant>,
}

#[derive(Debug, Clone)]
pub(crate) struct Replaces {
    pub(crate) instance: Time,
    pub(crate) and_future: bool,
}

impl Entry {
    pub(crate) fn read(event: &Component, zones: &mut Zones) -> Result<Self, Error> {
        let replaces =
            event.optional("RECURRENCE-ID")?.map(|id| Replaces::read(id, zones)).transpose()?;
        let start = match (event.optional("DTSTART")?, &replaces) {
            (None, Some(replaces)) => replaces.instance.clone(),
            _ => event.required("DTSTART").and_then(|start| zones.time(start, start.value()))?,
        };
        let start = Start::new(start, &zones.floating);
        // Thunderbird writes both, and means DTEND.
        let length = match (event.optional("DTEND")?, event.optional("DURATION")?) {
            (Some(end), _) | (_, Some(end)) => {
                Some(length(&start, end, end.value(), end.name == "DURATION", zones)?)
            }
            (None, None) => None,
        };
        let sequence = event.all("SEQUENCE").find_map(|number| number.value().parse().ok());
        let mut entry = Self {
            start,
            length,
            is_busy: is_busy(event),
            sequence: sequence.unwrap_or(0),
            replaces,
            rules: Vec::new(),
            added: Vec::new(),
            excluded: Vec::new(),
        };
        // Some programs copy a series' rule into each instance that they move.
        if entry.replaces.as_ref().is_none_or(|replaces| replaces.and_future) {
            entry.read_recurrence(event, zones)?;
        }
        Ok(entry)
    }

    fn read_recurrence(&mut self, event: &Component, zones: &mut Zones) -> Result<(), Error> {
        self.rules = Rule::all_in(event, &self.start, zones.budget)?;
        for (property, text) in values(event, "RDATE") {
            self.added.push(if text.contains('/') {
                let (start, length) = period(property, text, &self.start.zone, zones)?;
                (start.instant(), Some(length))
            } else {
                (self.start.instance(&zones.time(property, text)?), None)
            });
        }
        for (property, text) in values(event, "EXDATE") {
            self.excluded.push(self.start.instance(&zones.time(property, text)?));
        }
        self.excluded.sort_unstable();
        Ok(())
    }

    pub(crate) fn length(&self) -> Length {
        // Some programs end a one-day event on the day that it starts.
        let given = self.length.filter(|length| length.roughly() > 0);
        given.unwrap_or(Length { days: self.start.is_date.into(), seconds: 0 })
    }
}

impl Replaces {
    fn read(id: &Property, zones: &mut Zones) -> Result<Self, Error> {
        let and_future = match id.parameter("RANGE") {
            Some(range) if !range.eq_ignore_ascii_case("THISANDFUTURE") => {
                return Err(id.unreadable(range, "the one valid RANGE, THISANDFUTURE"));
            }
            range => range.is_some(),
        };
        Ok(Self { instance: zones.time(id, id.value())?, and_future })
    }
}

pub(crate) fn is_busy(event: &Component) -> bool {
    let says =
        |name, value| event.optional(name).is_ok_and(|said| said.is_some_and(|it| it.is(value)));
    !says("TRANSP", "TRANSPARENT") && !says("STATUS", "CANCELLED")
}

/// The UID that an event was first given, or nothing.
pub(crate) fn uid(event: &Component) -> String {
    let uid = event.all("UID").next().map(Property::text).unwrap_or_default();
    let foreign = || {
        let bytes = hex::decode(uid.strip_prefix(OUTLOOK_PREFIX)?).ok()?;
        let text = str::from_utf8(bytes.get(24..)?.strip_prefix(FOREIGN_UID)?).ok()?;
        Some(text.trim_end_matches('\0').into())
    };
    foreign().unwrap_or(uid)
}

pub(crate) fn busy_periods(
    report: &Component,
    zones: &mut Zones,
) -> Result<Vec<Range<Instant>>, Error> {
    let (floating, mut periods) = (zones.floating.clone(), Vec::new());
    for property in report.all("FREEBUSY") {
        if property.parameter("FBTYPE").is_none_or(|kind| !kind.eq_ignore_ascii_case("FREE")) {
            for text in property.values() {
                let (start, length) = period(property, text, &floating, zones)?;
                periods
                    .push(start.instant()..length.end(start.instant(), start.local, &start.zone));
            }
        }
    }
    Ok(periods)
}

fn values<'a>(
    event: &'a Component,
    name: &'static str,
) -> impl Iterator<Item = (&'a Property, &'a str)> {
    event.all(name).flat_map(|property| property.values().map(move |text| (property, text)))
}

fn period(
    property: &Property,
    text: &str,
    floating: &Zone,
    zones: &mut Zones,
) -> Result<(Start, Length), Error> {
    let (start, end) =
        text.split_once('/').ok_or_else(|| property.unreadable(text, "a period, as START/END"))?;
    let start = Start::new(zones.time(property, start)?, floating);
    let length = length(&start, property, end, end.contains(['P', 'p']), zones)?;
    Ok((start, length))
}

fn length(
    start: &Start,
    property: &Property,
    end: &str,
    is_duration: bool,
    zones: &mut Zones,
) -> Result<Length, Error> {
    let length = if is_duration {
        Length::parse(end)
    } else {
        Length::between(start, &zones.time(property, end)?)
    };
    length.map_err(|cause| cause.at(property.line))
}
