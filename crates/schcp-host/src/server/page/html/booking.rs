//! One booking: its card, and the request that waits in it.

use maud::{Markup, html};
use schcp_contracts::Contract;
use schcp_types::{
    BookingStatus, Entry, Member, MemberName, NamedResource, PlaceKind, Question, QuestionKind,
};

use super::{Page, contact, hidden, host_argument};
use crate::server::page::screen::{Screen, Step};
use crate::server::page::words::counted;

impl Page<'_> {
    pub(super) fn booking(&self, entry: &Entry) -> Markup {
        let id = &entry.booking.booking_id;
        let date = self.local.date(entry.booking.slot.start);
        let others = self.view.waiting.iter().filter(|it| it.booking.booking_id != *id).count();
        html! {
            div .narrow {
                h2 .unseen { "Booking" }
                article .card .waits[entry.question.is_some()] {
                    (self.facts(entry))
                    @if let Some(question) = entry.question {
                        // The page that follows a tap has nothing that a second tap could approve.
                        @if self.message.is_some() {
                            div .actions { a .button href=(Screen::Booking(id.clone()).link()) { "Answer this request" } }
                        } @else {
                            (self.answers(entry, question))
                        }
                    }
                    div .actions {
                        @for (step, label) in self.steps(entry) {
                            a .button href=(Screen::Ask(id.clone(), step).link()) { (label) }
                        }
                    }
                }
                div .actions {
                    @if others > 0 {
                        a .button .primary[entry.question.is_none()] href=(Screen::Home.link()) {
                            (counted(others, "other request"))
                        }
                    }
                    a .button href=(Screen::Day(date).link()) { "See " (date.format("%a %-d %b")) }
                }
            }
        }
    }

    /// A card in the list of what waits.
    pub(super) fn request(&self, entry: &Entry) -> Markup {
        html! {
            @if let Some(question) = entry.question {
                article .card .waits { (self.facts(entry)) (self.answers(entry, question)) }
            }
        }
    }

    /// What the owner could do to it. The engine has the last word on each.
    pub(super) fn steps(&self, entry: &Entry) -> Vec<(Step, &'static str)> {
        let booking = &entry.booking;
        let mut steps = Vec::new();
        if booking.status.has_ended() || self.host.is_over(booking, self.local.now) {
            return steps;
        }
        if entry.by_owner {
            steps.push((Step::Move, "Move…"));
        }
        if !self.other_resources(entry).is_empty() {
            steps.push((Step::Assign, "Reassign…"));
        }
        // A request that was never approved is declined.
        if booking.status != BookingStatus::PendingHost {
            steps.push((Step::Cancel, "Cancel booking…"));
        }
        steps
    }

    /// Those that its service can use, and that it does not have.
    pub(super) fn other_resources(&self, entry: &Entry) -> Vec<NamedResource> {
        let mut others = self.config().alternatives(&entry.booking.service_id).concat();
        others.retain(|other| !entry.resources.contains(other));
        others
    }

    /// All that is known of it. While a request waits, the terms are those that a yes agrees to.
    pub(super) fn facts(&self, entry: &Entry) -> Markup {
        let booking = &entry.booking;
        let local = self.local;
        let question = entry.question;
        let slot = question.map_or(booking.slot, |question| question.slot);
        let total = question.map_or(booking.total, |question| question.total);
        let is_moving = slot != booking.slot;
        let resources = if is_moving { &entry.asked_resources } else { &entry.resources };
        let place = booking.place.describe().filter(|_| booking.place.kind != PlaceKind::Host);
        html! {
            p .kind { (self.kind(entry)) }
            h3 { (name(entry)) }
            p {
                strong { (local.slot(slot)) }
                @if is_moving { br; "in place of " (local.slot(booking.slot)) }
            }
            @if question.is_some_and(|question| question.is_blocked) {
                p .warning { "You have blocked some of this time." }
            }
            @if entry.waits_for_organizer() {
                p {
                    @if booking.meeting_revision.is_some() { "You have said yes to a change." } @else { "You have said yes." }
                    " It waits for the organizer"
                    @if let Some(deadline) = booking.answer_by { ", and lapses on " (local.moment(deadline)) " otherwise" }
                    "."
                }
            }
            dl {
                @if let Some(names) = NamedResource::names(resources) { dt { "With" } dd { (names) } }
                @if let Some(place) = place { dt { "Where" } dd dir="auto" { (place) } }
                (members(entry))
                @if let Some(total) = total {
                    dt { "Total" }
                    dd {
                        @match booking.total.filter(|before| *before != total) {
                            Some(before) => { strong { (total) } ", in place of " (before) }
                            None => (total),
                        }
                    }
                }
                @if let Some(phone) = &entry.guest.phone { dt { "Phone" } dd { (contact::phone(phone.as_str())) } }
                @if let Some(email) = &entry.guest.email { dt { "Email" } dd { (contact::email(email.as_str())) } }
                @if let Some(note) = &entry.guest.note { dt { "Note" } dd dir="auto" { (note) } }
                dt { "Reference" } dd { (entry.reference()) }
            }
        }
    }

    fn kind(&self, entry: &Entry) -> &'static str {
        let status = entry.booking.status;
        match entry.question.map(|question| question.kind) {
            Some(QuestionKind::Booking) => "Asks to book",
            Some(QuestionKind::Move) => "Asks to move",
            Some(QuestionKind::Meeting) => "Meeting",
            Some(QuestionKind::Revision) => "Change to a meeting",
            None if status != BookingStatus::Confirmed => standing(status),
            None if self.host.is_over(&entry.booking, self.local.now) => "Finished",
            None if entry.by_owner => "Booked by you",
            None => standing(status),
        }
    }

    fn answers(&self, entry: &Entry, question: Question) -> Markup {
        let id = &entry.booking.booking_id;
        let whose = html! { span .unseen { " " (entry.who()) } };
        let approve = html! {
            (hidden("id", id))
            (hidden("terms", question.terms))
            div .acts { button .primary { "Approve" (whose) } }
        };
        html! {
            p .quiet { "It lapses on " (self.local.moment(question.answer_by)) "." }
            @if question.kind.needs_signature() {
                p { "Your yes needs your own key. On your device, run:" }
                code { "schcp host accept " (host_argument(self.config())) " " (entry.answer_code()) }
            }
            div .actions {
                @if !question.kind.needs_signature() {
                    (self.form("approve", &Screen::Booking(id.clone()), approve))
                }
                a .button href=(Screen::Ask(id.clone(), Step::Decline).link()) { "Decline…" (whose) }
            }
        }
    }
}

/// Who it is for, and what it is.
pub(super) fn name(entry: &Entry) -> Markup {
    html! { bdi { (entry.who()) } " · " bdi { (entry.booking.event.title) } }
}

pub(super) fn standing(status: BookingStatus) -> &'static str {
    match status {
        BookingStatus::PendingHost => "Waits for you",
        BookingStatus::Tentative => "Waits for the organizer",
        BookingStatus::Confirmed => "Confirmed",
        BookingStatus::Declined => "Declined",
        BookingStatus::Lapsed => "Lapsed",
        BookingStatus::Cancelled => "Cancelled",
    }
}

/// Who is in its meeting, if it is part of one.
fn members(entry: &Entry) -> Markup {
    let Some(Ok(contract)) = entry.contract.as_ref().map(Contract::verify) else { return html! {} };
    let claims = contract.claims();
    html! {
        dt { "Members" }
        dd {
            ul {
                @for member in claims.members.iter() {
                    li {
                        (member_name(member, entry))
                        @if member.name == MemberName::Person(claims.iss) { ", who organizes" }
                    }
                }
            }
        }
    }
}

/// A member's name is only the organizer's word, so their calendar's domain stands before it.
fn member_name(member: &Member, entry: &Entry) -> Markup {
    html! {
        @match &member.calendar {
            Some(calendar) => {
                (calendar.endpoint.host())
                @if let Some(name) = &member.display_name { " (“" bdi { (name) } "”)" }
            }
            None => bdi { (entry.who()) },
        }
    }
}
