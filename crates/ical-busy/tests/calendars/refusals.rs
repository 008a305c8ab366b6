//! A file that cannot be read as a whole says why, and never reads as free.

use ical_busy::{Calendar, Cause, Error, MAX_BYTES, Reader};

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
    assert_eq!(
        read("BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:one\nSUMMARY:Den\n\ttist\x1b")
            .unwrap_err()
            .to_string(),
        "line 2, event \"Dentist\\u{1b}\" (UID \"one\"): this \"VEVENT\" has no END; the file may be cut short"
    );
}

#[test]
fn what_is_no_calendar() {
    assert_eq!(read(" \r\n"), Err(Error::Empty));
    assert_eq!(
        read("<!DOCTYPE html>\n<p>Sign in"),
        Err(Error::NotACalendar("<!DOCTYPE html>".into()))
    );
    let page = format!("<html>\n{}", events(&[HOUR]));
    assert_eq!(read(page), Err(Error::NotACalendar("<html>".into())));
    let headless = format!("{}\n{}", event(HOUR).replace('|', "\n"), events(&[HOUR]));
    assert_eq!(read(headless), Err(Error::NotACalendar("BEGIN:VEVENT".into())));
    assert_eq!(read(vec![0; MAX_BYTES + 1]), Err(Error::TooLarge));
    assert_eq!(read(file("VERSION:2.0")), Ok(vec![]));
}

#[test]
fn a_file_cut_short_anywhere() {
    let whole = events(&[HOUR, HOUR]);
    for length in "BEGIN:VCALENDAR".len()..whole.trim_end().len() {
        assert!(matches!(cause(&whole[..length]), Cause::Unclosed(_)), "{length}");
    }
    for length in "BEGIN:".len()..whole.trim_end().len() {
        let second_is_cut = format!("{whole}{}", &whole[..length]);
        assert!(matches!(cause(&second_is_cut), Cause::Unclosed(_)), "{length}");
    }
    let marked = format!("{whole}\u{feff}{}", whole.replace("END:VCALENDAR", ""));
    assert_eq!(cause(&marked), Cause::Unclosed("VCALENDAR".into()));
    let first_is_cut = format!("{}\n{whole}", &whole[..60]);
    assert_eq!(cause(&first_is_cut), Cause::Unclosed("VEVENT".into()));
}

#[test]
fn a_shape_that_hides_its_events() {
    let indented = event(HOUR).replace('|', "|  ");
    assert_eq!(cause(&file(&format!("VERSION:2.0|  {indented}"))), Cause::Indented);
    assert_eq!(cause(&file(&indented)), Cause::Indented);
    assert_eq!(cause(&file(&format!("{}|  {indented}", event(HOUR)))), Cause::Indented);
    assert_eq!(cause(&file(&"BEGIN:X|".repeat(100_000))), Cause::TooDeep);
    assert!(matches!(cause(&file("VERSION:1.0")), Cause::Unreadable { text, .. } if text == "1.0"));
}

#[test]
fn rules_that_are_too_much_together() {
    let list = |count| (0..count).map(|n: u8| n.to_string()).collect::<Vec<_>>().join(",");
    let (hours, sixty) = (list(24), list(60));
    let rule =
        format!("|RRULE:FREQ=YEARLY;BYHOUR={hours};BYMINUTE={sixty};BYSECOND={sixty};BYSETPOS=1");
    let with = |count| events(&vec![format!("{HOUR}{rule}").as_str(); count]);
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

#[test]
fn too_many_flawed_events() {
    assert_eq!(cause(&file(&"BEGIN:VEVENT|".repeat(100_001))), Cause::TooManyFlaws);
}

#[test]
fn too_many_events_in_a_readers_files_together() {
    let free = |count| file(&"BEGIN:VEVENT|TRANSP:TRANSPARENT|END:VEVENT|".repeat(count));
    let mut reader = Reader::new(crate::zone("UTC"));
    reader.add(free(200_000).as_bytes()).unwrap();
    let error = reader.add(free(1).as_bytes()).unwrap_err();
    assert!(matches!(error, Error::At { cause: Cause::TooManyEvents, .. }), "{error}");
}

#[test]
fn too_many_lines() {
    assert_eq!(cause(&file(&event(&"UID:|".repeat(1_500_000)))), Cause::TooManyLines);
}
