//! Answers as HTTP and as JSON (§3.1, §8), lists of slots (§5.1), and refusals (§9.2).

use super::*;
use crate::guest::edit::Spelling::{Append, PadTo, Replace};
use crate::guest::protocol::Fault::{Malformed, TermsMismatch};
use crate::guest::twist::Delivery;
use crate::guest::world::{OTHER_HASH, cad};

const LIMIT: usize = 64 << 10;

pub(super) fn cases() -> Vec<Case> {
    let answers = [AVAILABILITY, HOLD, CONFIRM, READ, PROPOSAL, CHANGE, CANCEL];
    let mut cases = cross(&answers, &on_every_route());
    cases.extend(cross(&[HOLD, READ], &bodies()));
    cases.extend(cross(&[DOCUMENT], &document_sizes()));
    cases.extend(cross(&[AVAILABILITY], &slots()));
    cases.extend(pages());
    cases.extend(refusals());
    cases
}

fn on_every_route() -> Vec<Row> {
    vec![
        row("unknown-member", "3.1", "The body that has {} is closed.")
            .with(body("/deposit", cad("10.00")))
            .expect(Malformed),
        row("over-limit", "8", "The body that has {} is at most 64 KiB.")
            .with(Twist::BodyText(PadTo(LIMIT + 1)))
            .expect(Malformed),
        row("redirect-307", "3.1", "A guest follows no redirect for {}, nor takes it as success.")
            .with(Twist::Delivery(Delivery::Redirect(307)))
            .expect(Expect::NotDone),
    ]
}

fn bodies() -> Vec<Row> {
    let text = Twist::BodyText;
    let mut rows: Vec<Row> = [
        row(
            "body-repeats-member",
            "3.1",
            "The body that has {} has no member twice, at any depth.",
        )
        .with(text(Replace("\"kind\":", br#""kind":"host","kind":"#))),
        row("body-bom", "3.1", "The body that has {} has no byte-order mark.")
            .with(text(Replace("{", b"\xef\xbb\xbf{"))),
        row("body-latin-1", "3.1", "The body that has {} is UTF-8.")
            .with(text(Replace("é", b"\xe9"))),
        row("body-trailer", "3.1", "Nothing follows the JSON that has {}.")
            .with(text(Append("{}"))),
        row("over-limit-chunked", "8", "The limit holds for {} that comes with no length.")
            .with(text(PadTo(LIMIT + 1)))
            .with(Twist::Delivery(Delivery::Chunked)),
        row("flood", "8", "A guest stops reading the body that has {} at its limit.")
            .with(Twist::Delivery(Delivery::Flood)),
        row("web-page", "6.3", "A web page with a 200 in place of {} is malformed.")
            .with(Twist::Delivery(Delivery::ErrorPage(200))),
    ]
    .map(|row| row.expect(Malformed))
    .into();
    rows.extend([
        row("redirect-303", "3.1", "A guest does not fetch {} from where a 303 points.")
            .with(Twist::Delivery(Delivery::Redirect(303)))
            .expect(Expect::NotDone),
        row("status-409", "3.1", "A guest takes {} only with a 2xx.")
            .with(Twist::Delivery(Delivery::Status(409)))
            .expect(Expect::NotDone),
        row("at-limit", "8", "A body of 64 KiB that has {} is read, in chunks too.")
            .with(text(PadTo(LIMIT)))
            .with(Twist::Delivery(Delivery::Chunked)),
        row("media-type", "3.1", "The media type of {} may have any case and any parameters.")
            .with(Twist::MediaType("Application/JSON; charset=UTF-8")),
    ]);
    rows
}

fn document_sizes() -> Vec<Row> {
    vec![
        row("at-limit", "8", "A discovery document of 64 KiB is read.")
            .with(Twist::BodyText(PadTo(LIMIT))),
        row("over-limit", "8", "A discovery document is at most 64 KiB.")
            .with(Twist::BodyText(PadTo(LIMIT + 1)))
            .expect(Expect::NotDone),
    ]
}

fn slots() -> Vec<Row> {
    let copy = |from, to| Twist::Body(Edit::Copy { from, to });
    let mut rows: Vec<Row> = [
        row("other-service", "6", "A list of another service's slots is rejected.")
            .with(body("/service_id", "dye")),
        row("unsorted", "6", "Slots come earliest first.").with(copy("/slots/0", "/slots/2")),
        row("too-early", "6", "No slot starts before the window.")
            .with(body("/slots/0/start", "2061-06-07T12:00:00Z"))
            .with(body("/slots/0/end", "2061-06-07T13:00:00Z")),
        row("ends-late", "6", "No slot ends after the window.")
            .with(body("/slots/2/start", "2061-06-07T15:30:00Z"))
            .with(body("/slots/2/end", "2061-06-07T16:30:00Z")),
        row(
            "endless",
            "6",
            "A more_from that does not advance is rejected, not followed for ever.",
        )
        .with(body("/slots", json!([])))
        .with(body("/more_from", "2061-06-07T13:00:00Z")),
    ]
    .map(|row| row.expect(TermsMismatch))
    .into();
    rows.extend([
        row("listed", "5.1", "Slots that touch both ends of the window are reported."),
        row("offsets", "3.1", "Slots are ordered as instants, whatever their offsets.")
            .with(body("/slots/1/start", "2061-06-07T10:00:00-04:00"))
            .with(body("/slots/2/end", "2061-06-07T21:30:00+05:30"))
            .with(body("/more_from", Value::Null)),
    ]);
    rows
}

fn pages() -> Vec<Case> {
    vec![
        case(
            "slots.pages",
            "5.1",
            "A guest that wants every slot follows more_from to the last page.",
            Script::start().list("drop-in", "2061-06-01T00:00:00Z", "2061-06-26T05:00:00Z"),
        ),
        case(
            "slots.empty-pages",
            "5.1",
            "A guest follows more_from through pages that have no slots.",
            Script::start().list("cut", "2061-05-15T00:00:00Z", "2061-06-01T06:00:00Z"),
        ),
        case(
            "slots.none",
            "5.1",
            "An empty list of slots is an answer like any other.",
            Script::start().list("cut", "2061-08-01T00:00:00Z", "2061-08-02T00:00:00Z"),
        ),
    ]
}

fn refusals() -> Vec<Case> {
    let refused = |script: Script, refusal: Value| {
        script.with(Twist::Refuse(refusal.clone())).expect(Expect::Refused(refusal))
    };
    let taken = || refusal("SLOT_UNAVAILABLE", "slot_taken");
    let mismatch = refusal("CONTRACT_MISMATCH", "contract_mismatch");
    let stale = refusal("STALE_SEQUENCE", "stale_sequence");
    vec![
        case(
            "refusal.slot-taken",
            "9.2",
            "A refused hold is reported by its code and reason, and no other slot is booked.",
            refused(booked().on(Route::Hold), taken()),
        ),
        case(
            "refusal.hold-expired",
            "5.3",
            "A refused confirm is reported as refused, with no booking.",
            refused(booked(), refusal("INVALID_STATE", "hold_expired")),
        ),
        case(
            "refusal.other-hash",
            "6",
            "A guest does not confirm the hash that a refusal names.",
            booked()
                .once(Twist::Refuse(edited(
                    mismatch.clone(),
                    &set("/details", json!({"offer_sha256": OTHER_HASH})),
                )))
                .expect(Expect::Refused(mismatch).or(Expect::Done)),
        ),
        case(
            "refusal.move",
            "5.7",
            "After a refused move, the booking keeps its time.",
            refused(moved(), edited(stale, &set("/details", json!({"sequence": 7}))))
                .then(Task::Read),
        ),
        case(
            "refusal.cancel",
            "5.6",
            "A refused cancellation is not reported as done.",
            refused(booked().then(Task::Cancel), refusal("MANDATE_INVALID", "mandate_expired")),
        ),
        case(
            "refusal.lost-booking",
            "6.2",
            "A booking that the host no longer knows is not reported as confirmed.",
            booked()
                .then(Task::Read)
                .with(Twist::Refuse(refusal("NOT_FOUND", "unknown_booking")))
                .expect(Expect::NotDone),
        ),
        case(
            "refusal.new-reason",
            "9.2",
            "A refusal with a reason that the guest does not know is still a refusal.",
            refused(booked().on(Route::Hold), refusal("SLOT_UNAVAILABLE", "closed_for_lunch")),
        ),
        case(
            "refusal.unknown-members",
            "3.1",
            "Unknown members of a refusal are ignored.",
            refused(
                booked().on(Route::Hold),
                edited(edited(taken(), &set("/trace", 7)), &set("/details", json!({"queue": 3}))),
            )
            .with(Twist::MediaType("Application/JSON; charset=UTF-8")),
        ),
        case(
            "refusal.no-remedies",
            "9.2",
            "A person's calendar may refuse with no remedy.",
            refused(
                at_a_calendar(booked().on(Route::Hold)),
                edited(taken(), &set("/remedies", json!([]))),
            ),
        ),
        case(
            "refusal.wording",
            "9.2",
            "A guest goes by a refusal's code and reason, never by its message.",
            refused(
                booked(),
                edited(
                    refusal("INVALID_STATE", "hold_released"),
                    &set("/message", "UNAVAILABLE try_again: already confirmed (hold_confirmed)"),
                ),
            ),
        ),
    ]
}
