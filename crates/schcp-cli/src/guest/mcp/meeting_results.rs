//! Meetings as a model reads them, each with what to do next.

use schcp_client::{Attendee, Meeting, Stage};
use schcp_types::Zone;
use serde_json::{Value, json};

use crate::guest::display::{host_argument, place};
use crate::guest::meet::{DraftFile, MeetingFile};
use crate::local_time::{show, show_slot};
use crate::system;

pub(super) fn draft(file: &DraftFile, zone: Zone) -> Value {
    let draft = &file.record.draft;
    let plan = draft.plan();
    let mut members = Vec::new();
    for hold in draft.holds() {
        members.push(json!({ "name": hold.attendee.name, "total": hold.total }));
    }
    let held_until = draft.holds().iter().map(|hold| hold.expires).min();
    let (status, next) = if draft.has_lapsed(system::now()) {
        ("lapsed", "The person did not sign it in time. Draft it again if it is wanted.".into())
    } else {
        let next = format!(
            "Nobody is asked until the person signs. After held_until they still can, if the time \
            is still free. Then call show_meeting. They run: {}",
            file.sign_command()
        );
        ("unsigned", next)
    };
    json!({
        "reference": file.reference(),
        "status": status,
        "title": plan.title,
        "start": plan.start,
        "when": show_slot(draft.slot(), zone),
        "place": plan.place.as_ref().map(place),
        "members": members,
        "held_until": held_until.map(|time| show(time, zone)),
        "answer_by": show(plan.deadline, zone),
        "next": next,
    })
}

pub(super) fn meeting(file: &MeetingFile, zone: Zone) -> anyhow::Result<Value> {
    let meeting = &file.record.meeting;
    let contract = meeting.standing_contract()?;
    let terms = contract.claims();
    let mut members = Vec::new();
    for calendar in meeting.calendars() {
        members.push(json!({ "name": calendar.name, "state": calendar.state.to_string() }));
    }
    let mut answer = json!({
        "reference": file.reference(),
        "status": status(meeting),
        "title": terms.title,
        "start": terms.slot.start,
        "when": show_slot(terms.slot, zone),
        "place": place(&terms.place),
        "members": members,
        "next": next(meeting, &file.reference()),
    });
    if meeting.stage() == Stage::Asking {
        answer["answer_by"] = json!(show(meeting.contract()?.claims().deadline, zone));
    }
    if let Some(setback) = meeting.setback() {
        answer["why"] = json!(setback.to_string());
    }
    if !meeting.dropouts().is_empty() {
        let remaining = meeting.remaining()?;
        answer["remaining_calendars"] =
            json!(Vec::from_iter(remaining.iter().map(calendar_argument)));
    }
    Ok(answer)
}

fn status(meeting: &Meeting) -> &'static str {
    match meeting.stage() {
        Stage::Asking if meeting.is_being_revised() => "being_revised",
        Stage::Asking => "waiting",
        Stage::Confirmed if !meeting.is_whole() => "lost_a_member",
        Stage::Confirmed => "confirmed",
        Stage::Cancelling => "cancelling",
        Stage::Cancelled => "cancelled",
    }
}

fn next(meeting: &Meeting, reference: &str) -> String {
    let has_dropouts = !meeting.dropouts().is_empty();
    match meeting.stage() {
        Stage::Asking => format!(
            "It is not final. While this server runs, it commits the meeting by itself once all \
            have accepted, so you need not keep asking. If it may be stopped before answer_by, \
            the person can run: schcp meet resume {reference} --wait"
        ),
        Stage::Confirmed if has_dropouts => "It still stands for the others. Ask the person: \
            leave it so, call cancel_meeting, or call that and then draft_meeting with \
            remaining_calendars for another time."
            .into(),
        Stage::Confirmed => "Nothing. It is final at every calendar.".into(),
        Stage::Cancelling => format!(
            "A calendar has yet to hear, and this server keeps trying. If its host is gone for \
            good, the person can run: schcp meet close {reference}"
        ),
        Stage::Cancelled if has_dropouts && meeting.setback().is_some() => {
            "It is off for everyone. \
            Ask the person whether to go on without that member, by draft_meeting with \
            remaining_calendars, or to try another time with all."
                .into()
        }
        Stage::Cancelled => "It is off. Draft a new one if the person wants it.".into(),
    }
}

/// As `calendars` takes it.
fn calendar_argument(attendee: &Attendee) -> String {
    format!("{}#{}", host_argument(&attendee.source), attendee.service_id)
}
