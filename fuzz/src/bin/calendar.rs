//! Any file gives a printable error or ordered busy time, of which a narrow window shows its part.
#![no_main]

use chrono::{DateTime, TimeDelta, Utc};
use ical_busy::{Calendar, Error, Tz};

fn printable(error: Error) {
    assert!(!error.to_string().contains(char::is_control), "{error:?}");
}

fn check(file: &[u8]) -> Result<(), Error> {
    let calendar = Calendar::parse(file, Tz::named("Europe/Berlin").unwrap())?;
    let start: DateTime<Utc> = "2027-03-01T00:00:00Z".parse().unwrap();
    let end = start + TimeDelta::days(62);
    let whole = calendar.busy(start..end)?;
    assert!(whole.iter().all(|span| start <= span.start && span.start < span.end));
    assert!(whole.iter().all(|span| span.end <= end));
    assert!(whole.windows(2).all(|pair| pair[0].end < pair[1].start));

    // The file's length moves the window, across a change of the clocks.
    let from = start + TimeDelta::minutes(file.len() as i64 * 397 % (60 * 24 * 60));
    let to = from + TimeDelta::hours(30);
    let clipped = whole.iter().map(|span| span.start.max(from)..span.end.min(to));
    let clipped: Vec<_> = clipped.filter(|span| !span.is_empty()).collect();
    assert_eq!(calendar.busy(from..to)?, clipped, "{from} to {to}");
    Ok(())
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| check(file).unwrap_or_else(printable));
