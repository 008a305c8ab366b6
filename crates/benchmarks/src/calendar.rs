//! Parse a large calendar, and read a month's busy time from it.

use anyhow::{Context, ensure};
use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use iana_zones::Tz;
use ical_busy::Calendar;
use serde_json::json;

use crate::scripts::python;
use crate::timing::{Row, Timer, side};

const PEER: &str = "recurring-ical-events 3.10.3 (Python)";
const REQUIREMENTS: [&str; 2] = ["recurring-ical-events==3.10.3", "icalendar==7.3.3"];
const ZONE: &str = "America/Toronto";
const WEEKS: u64 = 5 * 52;

pub(crate) fn month(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let events = timer.size(10_000, 200);
    let text = generate(events, "2023-01-02".parse()?);
    // The clocks change in this month.
    let from: DateTime<Utc> = "2027-03-01T05:00:00Z".parse()?;
    let to: DateTime<Utc> = "2027-04-01T04:00:00Z".parse()?;
    let zone = Tz::named(ZONE).context("no such zone")?;
    let read = || Calendar::parse(text.as_bytes(), zone)?.busy(from..to);
    let expected = read()?;
    ensure!(!expected.is_empty(), "the month is free, so agreement would show nothing");

    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, &text).context("cannot write the calendar for the peer")?;
    let spans: Vec<_> =
        expected.iter().map(|span| [span.start.timestamp(), span.end.timestamp()]).collect();
    let job = json!({
        "file": file.path(), "zone": ZONE,
        "window": [from.timestamp(), to.timestamp()], "expected": spans,
    });
    let theirs = python(&REQUIREMENTS, include_str!("../peers/recurring_events.py"), job)?;
    let ours = side(|| {
        ensure!(read()? == expected, "the busy times differ");
        Ok(())
    });
    Ok(vec![timer.compare(
        &format!("calendar-month, {events} events"),
        10.0,
        ours,
        [(PEER, theirs)],
    )?])
}

/// A working calendar in Toronto, laid out as Google exports one: `events` events on the weekdays
/// of the five years from `first_day`. One in 20 repeats, with one instance moved and one left
/// out; one in 500 repeats for ever; one in 100 is all-day, and mostly transparent.
pub(crate) fn generate(events: u32, first_day: NaiveDate) -> String {
    let mut text = String::from("BEGIN:VCALENDAR\nPRODID:-//benchmarks//EN\nVERSION:2.0\n");
    let (mut written, mut number) = (0, 0);
    while written < events {
        for times in times_of(number, first_day).iter().take((events - written) as usize) {
            text += &format!(
                "BEGIN:VEVENT\n{times}\nDTSTAMP:20230101T120000Z\nUID:event-{number}@example.com\n\
                 ORGANIZER;CN=Front desk:mailto:desk@example.com\n\
                 ATTENDEE;CUTYPE=INDIVIDUAL;ROLE=REQ-PARTICIPANT;PARTSTAT=ACCEPTED;CN=Guest\n \
                 ;X-NUM-GUESTS=0:mailto:guest-{number}@example.com\nCREATED:20230101T120000Z\n\
                 DESCRIPTION:Go through the open points\\, then agree on the next steps.\\nJo\n \
                 in at https://meet.example.com/{number}\nLAST-MODIFIED:20230101T120000Z\n\
                 LOCATION:Room 4\nSEQUENCE:0\nSTATUS:CONFIRMED\nSUMMARY:Meeting {number}\nEND:VEVENT\n"
            );
            written += 1;
        }
        number += 1;
    }
    (text + "END:VCALENDAR\n").replace('\n', "\r\n")
}

/// The lines that say when, for an event and for any instance of it that has moved.
fn times_of(number: u64, first_day: NaiveDate) -> Vec<String> {
    let scattered = number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
    let monday = first_day + Days::new(chrono::Weekday::Mon.days_since(first_day.weekday()).into());
    let day = monday + Days::new(scattered % WEEKS * 7 + scattered / 1_000 % 5);
    let quarter_hours = |count: u64| TimeDelta::minutes(15 * count as i64);
    let start = day.and_time(NaiveTime::MIN) + quarter_hours(28 + scattered / 10_000 % 48);
    let length = quarter_hours(1 + scattered / 1_000_000 % 3);
    let stamp = |time: NaiveDateTime| time.format("%Y%m%dT%H%M%S");
    let zoned = |name: &str, time| format!("{name};TZID={ZONE}:{}", stamp(time));
    let span = |start| format!("{}\n{}", zoned("DTSTART", start), zoned("DTEND", start + length));
    let weeks_on = |weeks| start + TimeDelta::weeks(weeks);

    if number.is_multiple_of(20) {
        let rule = match number / 20 % 25 {
            0 => "FREQ=WEEKLY".into(),
            1..=4 => "FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR;COUNT=25".into(),
            5..=12 => "FREQ=WEEKLY;INTERVAL=2;COUNT=8".into(),
            _ => format!("FREQ=WEEKLY;UNTIL={}Z", stamp(weeks_on(10))),
        };
        let moved = span(weeks_on(4) + TimeDelta::hours(1));
        vec![
            format!("{}\nRRULE:{rule}\n{}", span(start), zoned("EXDATE", weeks_on(2))),
            format!("{moved}\n{}", zoned("RECURRENCE-ID", weeks_on(4))),
        ]
    } else if number % 100 == 1 {
        let (day, next) = (day.format("%Y%m%d"), (day + Days::new(1)).format("%Y%m%d"));
        let kind = if number % 500 == 1 { "OPAQUE" } else { "TRANSPARENT\nRRULE:FREQ=YEARLY" };
        vec![format!("DTSTART;VALUE=DATE:{day}\nDTEND;VALUE=DATE:{next}\nTRANSP:{kind}")]
    } else if number.is_multiple_of(2) {
        let start = start + TimeDelta::hours(5);
        vec![format!("DTSTART:{}Z\nDTEND:{}Z", stamp(start), stamp(start + length))]
    } else {
        vec![span(start)]
    }
}
