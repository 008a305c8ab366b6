//! The files that we write.

use std::fs;
use std::path::Path;

use ical_busy::{Event, Feed, Invitation, Status};
use python_peers::{output, python};
use serde_json::{Value, json};

const GUEST: &str = "A, B; C\\D\nE";

pub(crate) fn booking() -> Event {
    Event {
        uid: "1@example.com".into(),
        stamp: "2027-06-01T12:00:00Z".parse().unwrap(),
        sequence: 2,
        start: "2027-06-07T13:00:00Z".parse().unwrap(),
        end: "2027-06-07T14:00:00Z".parse().ok(),
        summary: GUEST.into(),
        description: None,
        location: None,
        status: Status::Confirmed,
    }
}

#[test]
fn text_is_escaped_and_folded_between_characters() {
    let event = Event { description: Some("é".repeat(33)), ..booking() };
    let expected = format!(
        "BEGIN:VCALENDAR|VERSION:2.0|PRODID:-//ical-busy//EN|BEGIN:VEVENT|UID:1@example.com|\
         DTSTAMP:20270601T120000Z|SEQUENCE:2|DTSTART:20270607T130000Z|DTEND:20270607T140000Z|\
         SUMMARY:A\\, B\\; C\\\\D\\nE|DESCRIPTION:{}| éé|STATUS:CONFIRMED|END:VEVENT|END:VCALENDAR|",
        "é".repeat(31)
    );
    assert_eq!(Feed { name: None, events: vec![event] }.to_string(), expected.replace('|', "\r\n"));
}

#[test]
#[ignore = "needs python3 with pip"]
fn an_independent_parser_reads_it_back() {
    const REQUIREMENT: &str = "icalendar==7.3.3";
    const SCRIPT: &str = "
import icalendar, json, sys
calendar = icalendar.Calendar.from_ical(open(sys.argv[1], 'rb').read())
assert not any(part.errors for part in calendar.walk())
show = lambda value: value.dt.isoformat() if hasattr(value, 'dt') else value
events = [{name: show(value) for name, value in event.items()} for event in calendar.subcomponents]
print(json.dumps([calendar['X-WR-CALNAME'], events]))";

    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("feed.ics");
    let long = "Grüße, 日本語; 😀 \\ \"q\": ".repeat(20);
    let open_ended = Event {
        uid: "2@example.com".into(),
        end: None,
        summary: "x\0\r\nEND:VEVENT\rBEGIN:VEVENT".into(),
        description: Some(long.clone()),
        location: Some(GUEST.into()),
        status: Status::Tentative,
        ..booking()
    };
    fs::write(
        &file,
        Feed { name: Some("Café".into()), events: vec![booking(), open_ended] }.to_string(),
    )
    .unwrap();
    let (stamp, start) = ("2027-06-01T12:00:00+00:00", "2027-06-07T13:00:00+00:00");
    assert_eq!(
        serde_json::from_str::<Value>(&output(
            python(&[REQUIREMENT]).args(["-c", SCRIPT]).arg(&file)
        ))
        .unwrap(),
        json!(["Café", [
            {
                "UID": "1@example.com", "DTSTAMP": stamp, "SEQUENCE": 2, "DTSTART": start,
                "DTEND": "2027-06-07T14:00:00+00:00", "SUMMARY": GUEST, "STATUS": "CONFIRMED",
            },
            {
                "UID": "2@example.com", "DTSTAMP": stamp, "SEQUENCE": 2, "DTSTART": start,
                "SUMMARY": "x \nEND:VEVENT\nBEGIN:VEVENT", "DESCRIPTION": long, "LOCATION": GUEST,
                "STATUS": "TENTATIVE",
            },
        ]])
    );
}

#[test]
fn an_invitation_names_both_parties_and_its_method_follows_the_status() {
    for (status, method) in [(Status::Tentative, "REQUEST"), (Status::Cancelled, "CANCEL")] {
        let invitation = Invitation {
            event: Event { status, ..booking() },
            organizer: "a@example.com".into(),
            attendee: "b@example.com\nX:1".into(),
        };
        let file = invitation.to_string().replace("\r\n", "|");
        assert!(file.contains(&format!("|METHOD:{method}|BEGIN:VEVENT|")), "{file}");
        let parties = "|ORGANIZER:mailto:a@example.com|\
            ATTENDEE;PARTSTAT=ACCEPTED;RSVP=FALSE:mailto:b@example.com\\nX:1|END:VEVENT|";
        assert!(file.contains(parties), "{file}");
        assert!(invitation.media_type().ends_with(&format!("; method={method}")));
    }
}
