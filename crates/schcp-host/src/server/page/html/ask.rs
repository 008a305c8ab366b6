//! The screens that ask before a booking is made, changed or ended.

use maud::{Markup, html};
use schcp_types::{Entry, NamedResource, PlaceKind};

use super::fields::{choice, required, text};
use super::{Page, hidden, submit};
use crate::server::page::screen::{Screen, Step};

impl Page<'_> {
    pub(super) fn ask(&self, entry: &Entry, step: Step) -> Markup {
        let is_offered = match step {
            Step::Decline => entry.question.is_some(),
            _ => self.steps(entry).iter().any(|(offered, _)| *offered == step),
        };
        // The link may be from before the booking changed.
        if !is_offered {
            return self.booking(entry);
        }
        let (heading, form) = match step {
            Step::Decline => ("Decline this request?", self.decline(entry)),
            Step::Cancel => ("Cancel this booking?", self.cancel(entry)),
            Step::Move => ("Move this booking", self.move_form(entry)),
            Step::Assign => ("Reassign this booking", self.assign(entry)),
        };
        html! { section .narrow { h2 { (heading) } article .card { (self.facts(entry)) } (form) } }
    }

    pub(super) fn book(&self) -> Markup {
        let draft = &self.draft;
        let config = self.config();
        let services =
            config.services().map(|service| (service.id.as_str(), service.name.as_str()));
        let has_visits = config.services().any(|service| service.location != PlaceKind::Host);
        let date = or(&draft.date, self.local.today().to_string());
        let fields = html! {
            (hidden("nonce", &self.nonce))
            div .fields {
                label { "Name" input name="name" value=(draft.name) maxlength="120" autocomplete="off" required; }
                (choice("Service", "service", services, &draft.service))
                (self.resource_choice("With", "Whoever is free", &self.config().resources()))
                (required("Date", "date", "date", &date))
                (required("Time", "time", "time", &draft.time))
                (text("Phone (optional)", "tel", "phone", &draft.phone, 120))
                (text("Email (optional)", "email", "email", &draft.email, 120))
                @if has_visits {
                    (text("Address, if it is not at your place", "text", "address", &draft.address, 500))
                }
                (text("Note (optional)", "text", "note", &draft.note, 500))
            }
            div .actions { (submit("Book", "primary")) }
        };
        html! { section .narrow { h2 { "Book someone" } (self.form("book", &Screen::Book, fields)) } }
    }

    /// A choice of one resource or of `none`, if there are any to choose from.
    pub(super) fn resource_choice(
        &self,
        label: &str,
        none: &str,
        among: &[NamedResource],
    ) -> Markup {
        let named = among.iter().map(|resource| (resource.id.as_str(), resource.name.as_str()));
        let options = [("", none)].into_iter().chain(named);
        html! { @if !among.is_empty() { (choice(label, "resource", options, &self.draft.resource)) } }
    }

    fn decline(&self, entry: &Entry) -> Markup {
        let id = &entry.booking.booking_id;
        let fields = html! {
            (hidden("id", id))
            @if let Some(question) = entry.question { (hidden("terms", question.terms)) }
            @if entry.booking.status.waits() {
                p { "The time is offered to others again. This cannot be undone." }
            } @else {
                p { "The booking stays on " (self.local.slot(entry.booking.slot)) "." }
            }
            div .actions { (submit("Yes, decline", "danger")) (back(entry, "No, go back")) }
        };
        self.form("decline", &Screen::Booking(id.clone()), fields)
    }

    fn cancel(&self, entry: &Entry) -> Markup {
        let booking = &entry.booking;
        let fields = html! {
            (as_seen(entry))
            p {
                "This frees " (self.local.slot(booking.slot)) ", and cannot be undone. "
                "The guest gets no mail or text from here, so you may want to tell them."
            }
            div .actions { (submit("Yes, cancel it", "danger")) (back(entry, "No, keep it")) }
        };
        self.form("cancel", &Screen::Booking(booking.booking_id.clone()), fields)
    }

    fn move_form(&self, entry: &Entry) -> Markup {
        let start = entry.booking.slot.start;
        let date = or(&self.draft.date, self.local.date(start).to_string());
        let time = or(&self.draft.time, self.local.clock(start));
        let fields = html! {
            (as_seen(entry))
            div .fields {
                (required("New date", "date", "date", &date))
                (required("New time", "time", "time", &time))
                (self.resource_choice("With", "The same, if free", &self.other_resources(entry)))
            }
            div .actions { (submit("Move", "primary")) (back(entry, "Go back")) }
        };
        self.form("move", &Screen::Ask(entry.booking.booking_id.clone(), Step::Move), fields)
    }

    fn assign(&self, entry: &Entry) -> Markup {
        let others = self.other_resources(entry);
        let options = others.iter().map(|resource| (resource.id.as_str(), resource.name.as_str()));
        let fields = html! {
            (as_seen(entry))
            div .fields { (choice("Give it to", "resource", options, &self.draft.resource)) }
            p .quiet { "Its time and price stay as they are." }
            div .actions { (submit("Reassign", "primary")) (back(entry, "Go back")) }
        };
        self.form("assign", &Screen::Ask(entry.booking.booking_id.clone(), Step::Assign), fields)
    }
}

/// Names the booking as it is shown, so that the form cannot reach a later state of it.
fn as_seen(entry: &Entry) -> Markup {
    html! { (hidden("id", &entry.booking.booking_id)) (hidden("sequence", entry.booking.sequence)) }
}

fn back(entry: &Entry, label: &str) -> Markup {
    html! { a .button href=(Screen::Booking(entry.booking.booking_id.clone()).link()) { (label) } }
}

fn or(typed: &str, default: String) -> String {
    if typed.is_empty() { default } else { typed.into() }
}
