//! Bookings as lines that lead to them: what a search found, and what has changed.

use maud::{Markup, html};
use schcp_engine::Change;
use schcp_types::{BookingStatus, Entry, Found, NamedResource};

use super::Page;
use super::booking::{name, standing};
use crate::server::page::screen::Screen;

impl Page<'_> {
    pub(super) fn find(&self, text: &str, found: &Found) -> Markup {
        html! {
            section .narrow {
                h2 { "Find a booking" }
                form .inline action="page" role="search" {
                    label {
                        "Name, phone number or reference"
                        input type="search" name="find" value=(text) maxlength="120" required autofocus[text.is_empty()];
                    }
                    button .primary { "Find" }
                }
            }
            @if !text.is_empty() {
                section .narrow aria-label="Results" {
                    @if found.entries.is_empty() { p { "No booking on record matches “" bdi { (text) } "”." } }
                    (self.rows(&found.entries))
                    @if found.has_more { p .quiet { "More match. Type more of the name." } }
                }
            }
        }
    }

    pub(super) fn all_changes(&self, changes: &[Change]) -> Markup {
        html! {
            section .narrow {
                h2 { "Recent changes" }
                @if changes.is_empty() { p .quiet { "Nothing has changed lately." } } @else { (self.changes(changes)) }
            }
        }
    }

    pub(super) fn changes(&self, changes: &[Change]) -> Markup {
        let local = self.local;
        html! {
            ul .rows {
                @for change in changes {
                    (linked(&change.entry, html! {
                        span .quiet { b { (change.headline()) } " · " (local.lately(change.at)) }
                        (name(&change.entry))
                        span .quiet { (local.slot(change.slot)) }
                        @if let Some(before) = change.moved_from {
                            span .quiet { "in place of " (local.slot(before)) }
                        }
                    }))
                }
            }
        }
    }

    pub(super) fn rows<'e>(&self, entries: impl IntoIterator<Item = &'e Entry>) -> Markup {
        html! { ul .rows { @for entry in entries { (self.row(entry, &self.summary(entry))) } } }
    }

    pub(super) fn row(&self, entry: &Entry, about: &str) -> Markup {
        linked(entry, html! { (name(entry)) span .quiet { (about) } })
    }

    fn summary(&self, entry: &Entry) -> String {
        let mut parts = vec![self.local.slot(entry.booking.slot)];
        parts.extend(NamedResource::names(&entry.resources));
        if entry.booking.status != BookingStatus::Confirmed {
            parts.push(standing(entry.booking.status).into());
        }
        parts.join(" · ")
    }
}

fn linked(entry: &Entry, lines: Markup) -> Markup {
    let link = Screen::Booking(entry.booking.booking_id.clone()).link();
    html! { li { a .row href=(link) { span { (lines) } } } }
}
