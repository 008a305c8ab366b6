//! What cannot be read says why, and never reads as free.

use ical_busy::{Calendar, Cause, Error, MAX_BYTES};

use crate::{event, events, file, read, year};

const HOUR: &str = "DTSTART:20270608T100000Z|DURATION:PT1H";

fn cause(file: &str) -> Cause {
    match read(file) {
        Err(Error::At { cause, .. }) => cause,
        other => panic!("{other:?} from {file}"),
    }
}

#[test]
fn an_error_names_the_line_the_event_and_the_cause() {
    let file = events(&["SUMMARY:Den|\ttist\x1b|DTSTART;TZID=Mars/Olympus:20270608T100000"]);
    assert_eq!(
        read(file).unwrap_err().to_string(),
        "line 6, event \"Dentist\\u{1b}\" (UID \"one\"): the time zone \"Mars/Olympus\" is not an \
         IANA or Windows name, and the file does not define it"
    );
}

#[test]
fn what_is_no_calendar() {
    assert_eq!(read(" \r\n"), Err(Error::Empty));
    assert_eq!(
        read("<!DOCTYPE html>\n<p>Sign in"),
        Err(Error::NotACalendar("<!DOCTYPE html>".into()))
    );
    assert_eq!(read(vec![0; MAX_BYTES + 1]), Err(Error::TooLarge));
    assert_eq!(read(file("VERSION:2.0")), Ok(vec![]));
}

#[test]
fn a_file_cut_short_anywhere() {
    let whole = events(&[HOUR, HOUR]);
    for length in "BEGIN:VCALENDAR".len()..whole.trim_end().len() {
        assert!(matches!(cause(&whole[..length]), Cause::Unclosed(_)), "{length}");
    }
}

#[test]
fn broken_structure() {
    for (body, expected) in [
        (format!("BEGIN:VEVENT|{HOUR}|{}", event(HOUR)), Cause::Unclosed("VEVENT".into())),
        (format!("BEGIN:VTODO|{}|END:VTODO", event(HOUR)), Cause::Unclosed("VTODO".into())),
        (format!("{HOUR}|END:VEVENT"), Cause::Unexpected("END:VEVENT".into())),
        (format!("VERSION:2.0|  {}", event(HOUR).replace('|', "|  ")), Cause::Indented),
        (event("RRULE FREQ=DAILY"), Cause::Unexpected("RRULE FREQ=DAILY".into())),
        ("BEGIN:X|".repeat(100_000), Cause::TooDeep),
        (event("DTEND:20270608"), Cause::Missing("DTSTART")),
        (event("DTSTART:20270608|DTSTART:20270609"), Cause::Repeated("DTSTART")),
        (event("DTSTART:20270608|DTEND:20270607"), Cause::EndsBeforeStart),
        (event("DTSTART:20270608|DURATION:-PT1H"), Cause::EndsBeforeStart),
    ] {
        assert_eq!(cause(&file(&body)), expected);
    }
}

#[test]
fn unreadable_values() {
    for (before, value) in [
        ("DTEND:", "20270631T100000"),
        ("DTEND:", "20270608T250000"),
        ("DTEND:", "08/06/2027"),
        ("EXDATE:20270608,", "soon"),
        ("DURATION:", "P1M"),
        ("DURATION:", "PT99999999999999999999H"),
        ("RRULE:", "FREQ=FORTNIGHTLY"),
        ("RRULE:FREQ=DAILY;", "INTERVAL=0"),
        ("RRULE:FREQ=DAILY;", "BYMONTHDAY=0"),
        ("RRULE:FREQ=DAILY;COUNT=9;", "COUNT=1"),
        ("RRULE:FREQ=YEARLY;", "RSCALE=HEBREW"),
    ] {
        let cause = cause(&events(&[&format!("DTSTART:20270608T100000|{before}{value}")]));
        assert!(matches!(&cause, Cause::Unreadable { text, .. } if text == value), "{cause}");
    }
}

#[test]
fn rules_without_bound() {
    let dense = Cause::RuleTooDense as fn(String) -> Cause;
    for (rule, expected) in [
        ("FREQ=SECONDLY", dense),
        ("FREQ=MINUTELY;COUNT=2000000000", dense),
        ("FREQ=SECONDLY;INTERVAL=2;BYSECOND=1", dense),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", Cause::RuleNeverOccurs),
    ] {
        let Err(Error::At { line: 6, event: Some(name), cause }) =
            read(events(&[&format!("{HOUR}|RRULE:{rule}")]))
        else {
            panic!("{rule}");
        };
        assert_eq!((name.as_str(), cause), ("\"one\"", expected(rule.into())));
    }
}

#[test]
fn rules_that_are_too_much_together() {
    let list = |count| (0..count).map(|n: u8| n.to_string()).collect::<Vec<_>>().join(",");
    let (hours, sixty) = (list(24), list(60));
    let rule =
        format!("|RRULE:FREQ=YEARLY;BYHOUR={hours};BYMINUTE={sixty};BYSECOND={sixty};BYSETPOS=1");
    let with = |rules| events(&[&format!("{HOUR}{}", rule.repeat(rules))]);
    assert!(read(with(2)).is_ok());
    assert!(matches!(cause(&with(600)), Cause::TooManyRules(_)));
}

#[test]
fn an_old_rule_can_be_read_for_every_year_that_zones_are_known() {
    let daily = events(&["DTSTART:00010101T100000|DURATION:PT1H|RRULE:FREQ=DAILY"]);
    let calendar = Calendar::parse(daily.as_bytes(), crate::zone("UTC")).unwrap();
    assert_eq!(calendar.busy(year(1900).start..year(2099).end).unwrap().len(), 73_049);
    assert_eq!(calendar.busy(year(2100)), Err(Error::WindowOutOfRange));
}
