//! A notice as a mail message. A guest's text stays on its line, and goes in no header but the subject.

use ical_busy::{Invitation, Status};
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Mailbox, MultiPart, SinglePart};
use lettre::{Address, Message};
use schcp_engine::{Change, ChangeKind, Host, HostConfig, Notice, Topic};
use schcp_types::{CalendarStatus, NamedResource, Slot, Timestamp, Zone};

use crate::server::feed;
use crate::server::outbox::Failure;

/// What a message says.
struct Wording {
    subject: String,
    lines: Vec<String>,
}

/// The message for the owner of `host`. With no `sender`, it is from the host's own domain.
pub(super) fn write(
    host: &Host,
    notice: &Notice,
    sender: Option<&Address>,
) -> Result<Message, Failure> {
    let config = host.config();
    let domain = config.endpoint().host();
    let email = config.notify.email.as_ref();
    let owner = email.ok_or_else(|| Failure::new("the host file names no address"))?;
    let owner: Address = owner.as_str().parse().map_err(unwritable)?;
    let own_address = Address::new("bookings", domain).map_err(unwritable)?;
    let sender = sender.unwrap_or(&own_address);

    let Wording { subject, mut lines } = match &notice.topic {
        Topic::Change(change) => about_change(change, config.timezone()),
        Topic::StaleCalendar(calendar) => about_calendar(calendar, config.timezone()),
    };
    if config.owner().is_some() {
        lines.push(String::new());
        lines.push(format!("Your page: {}/owner/", config.endpoint()));
    }
    let lines: Vec<_> = lines.iter().map(|line| one_line(line)).collect();
    let text = SinglePart::plain(lines.join("\n") + "\n");

    let name = header_text(host.discovery().host.name.as_str());
    // RFC 3834: so that an out-of-office reply is not sent back.
    let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
    let message = Message::builder()
        .from(Mailbox::new(Some(name), sender.clone()))
        .to(owner.clone().into())
        .subject(header_text(&subject))
        .message_id(Some(format!("<{}@{domain}>", notice.id)))
        .raw_header(HeaderValue::new(automatic, "auto-generated".into()));

    let message = match &notice.topic {
        Topic::Change(change) if alters_the_event(change.kind) => {
            // A calendar program ignores an invitation from its own user.
            let organizer = if *sender == owner { &own_address } else { sender };
            let event = attachment(change, config, organizer, &owner)?;
            message.multipart(MultiPart::mixed().singlepart(text).singlepart(event))
        }
        _ => message.singlepart(text),
    };
    message.map_err(unwritable)
}

fn about_change(change: &Change, zone: Zone) -> Wording {
    let Change { entry, slot, .. } = change;
    let booking = &entry.booking;
    let headline = change.headline();
    let what = format!("{} with {}", booking.event.title, entry.who());

    let mut lines = vec![format!("{headline}: {what}"), String::new()];
    let when = show_slot(*slot, zone);
    match change.moved_from {
        Some(from) if change.kind == ChangeKind::Moved => {
            lines.push(format!("When: {when} ({zone})"));
            lines.push(format!("Was: {}", show_slot(from, zone)));
        }
        Some(from) => {
            lines.push(format!("Asked for: {when} ({zone})"));
            lines.push(format!("Booked for: {}", show_slot(from, zone)));
        }
        None => lines.push(format!("When: {when} ({zone})")),
    }
    // What a yes would agree to can differ from what is booked.
    let asked = entry.question.filter(|_| change.kind == ChangeKind::MoveRequested);
    let resources = if asked.is_some() { &entry.asked_resources } else { &entry.resources };
    if let Some(names) = NamedResource::names(resources) {
        lines.push(format!("With: {names}"));
    }
    if let Some(place) = booking.place.describe() {
        lines.push(format!("Where: {place}"));
    }
    if let Some(total) = asked.map_or(booking.total, |question| question.total) {
        lines.push(format!("Total: {total}"));
    }
    for (label, text) in entry.details() {
        lines.push(format!("{label}: {text}"));
    }
    lines.push(format!("Reference: {}", entry.reference()));
    if let Some(question) = &entry.question {
        lines.push(String::new());
        lines.push(format!("It lapses unless you answer by {}.", show(question.answer_by, zone)));
        lines.push(format!("To answer by command, its code is {}.", entry.answer_code()));
    }
    Wording { subject: format!("{headline}: {}, {what}", show(slot.start, zone)), lines }
}

fn about_calendar(calendar: &CalendarStatus, zone: Zone) -> Wording {
    Wording {
        subject: format!("Time is not being offered: {} cannot be read", calendar.name),
        lines: vec![calendar.standing(|time| show(time, zone))],
    }
}

/// A move that is only asked for leaves the booking where it is.
fn alters_the_event(kind: ChangeKind) -> bool {
    !matches!(kind, ChangeKind::MoveRequested | ChangeKind::MoveDropped)
}

fn attachment(
    change: &Change,
    host: &HostConfig,
    organizer: &Address,
    owner: &Address,
) -> Result<SinglePart, Failure> {
    let mut event = feed::event(&change.entry, host);
    // Of two revisions with one sequence, as after a reassignment, the later stamp counts.
    event.stamp = change.at.to_utc();
    let name = if event.status == Status::Cancelled { "cancelled.ics" } else { "booking.ics" };
    let invitation =
        Invitation { event, organizer: organizer.to_string(), attendee: owner.to_string() };
    let media_type = ContentType::parse(&invitation.media_type()).map_err(unwritable)?;
    Ok(Attachment::new(name.into()).body(invitation.to_string(), media_type))
}

fn show(time: Timestamp, zone: Zone) -> String {
    time.to_utc().with_timezone(&zone.0).format("%a %-d %b %Y %H:%M").to_string()
}

fn show_slot(slot: Slot, zone: Zone) -> String {
    let start = show(slot.start, zone);
    let Some(end) = slot.end else { return start };
    let local = |time: Timestamp| time.to_utc().with_timezone(&zone.0);
    if local(end).date_naive() == local(slot.start).date_naive() {
        format!("{start} to {}", local(end).format("%H:%M"))
    } else {
        format!("{start} to {}", show(end, zone))
    }
}

/// Makes a space of whatever would start a line, or turn the direction of the text after it.
fn one_line(text: &str) -> String {
    let is_layout = |character: char| {
        character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_layout, " ")
}

/// In a header, a mail program would also decode what follows `=?` (RFC 2047).
fn header_text(text: &str) -> String {
    one_line(text).replace("=?", "= ?")
}

fn unwritable(error: impl std::fmt::Display) -> Failure {
    Failure::new(format_args!("the message cannot be written ({error})"))
}
