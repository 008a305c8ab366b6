//! Calendars read and written, as a user of the crate would.

mod events;
mod properties;
mod real_files;
mod refusals;
mod rules;
mod writing;
mod zones;

use std::ops::Range;

use chrono::{DateTime, Utc};
use ical_busy::{Calendar, Error};

type Span = Range<DateTime<Utc>>;

/// A calendar of `body`, in which `|` also ends a line.
fn file(body: &str) -> String {
    format!("BEGIN:VCALENDAR|{body}|END:VCALENDAR|").replace('|', "\r\n")
}

fn event(lines: &str) -> String {
    format!("BEGIN:VEVENT|UID:one|{lines}|END:VEVENT")
}

fn events(each: &[&str]) -> String {
    file(&each.iter().map(|lines| event(lines)).collect::<Vec<_>>().join("|"))
}

fn year(year: i32) -> Span {
    let start = |year| format!("{year}-01-01T00:00:00Z").parse().unwrap();
    start(year)..start(year + 1)
}

/// What a host in Berlin reads for 2027.
fn read(file: impl AsRef<[u8]>) -> Result<Vec<Span>, Error> {
    Calendar::parse(file.as_ref(), crate::zone("Europe/Berlin"))?.busy(year(2027))
}

/// The same, as `03-17 09:00 60`: the start in UTC, and the minutes.
fn busy(file: impl AsRef<[u8]>) -> Vec<String> {
    let minutes = |span: &Span| (span.end - span.start).num_minutes();
    let show = |span: &Span| format!("{} {}", span.start.format("%m-%d %R"), minutes(span));
    read(file).unwrap().iter().map(show).collect()
}

fn zone(name: &str) -> ical_busy::Tz {
    ical_busy::Tz::named(name).unwrap()
}
