//! The first screen: what needs the owner, today, and what has changed.

use maud::{Markup, html};
use schcp_engine::OwnerNews;

use super::{Page, host_argument};
use crate::server::page::screen::Screen;
use crate::server::page::show::Day;

/// The rest are a link away.
const CHANGES_SHOWN: usize = 5;

impl Page<'_> {
    pub(super) fn home(&self, day: &Day, news: &OwnerNews, has_bookings: bool) -> Markup {
        let is_new = !has_bookings && news.changes.is_empty();
        let latest = &news.changes[..news.changes.len().min(CHANGES_SHOWN)];
        html! {
            (self.warnings(news))
            div .beside {
                div {
                    @if is_new { (self.first_steps()) } @else { (self.waiting()) }
                    (self.stranded())
                }
                div .wider { (self.day(day)) }
                div {
                    @if !latest.is_empty() {
                        section {
                            h2 { "Recent changes" }
                            (self.changes(latest))
                            @if latest.len() < news.changes.len() {
                                div .actions { a .button href=(Screen::Changes.link()) { "All changes" } }
                            }
                        }
                    }
                }
            }
        }
    }

    fn warnings(&self, news: &OwnerNews) -> Markup {
        let show = |time| self.local.moment(time);
        html! {
            @for undelivered in &news.undelivered { p .problem { (undelivered.sentence(show)) } }
            @for calendar in &self.view.calendars {
                @if calendar.is_failing() { p .problem { (calendar.standing(show)) } }
                @for note in calendar.notes(show) { p .warning { (note) } }
            }
        }
    }

    fn waiting(&self) -> Markup {
        html! {
            section {
                h2 { "Waiting for you" }
                @if self.view.waiting.is_empty() { p .quiet { "Nothing waits for you." } }
                div .cards { @for entry in &self.view.waiting { (self.request(entry)) } }
            }
        }
    }

    fn stranded(&self) -> Markup {
        html! {
            @if !self.view.stranded.is_empty() {
                section {
                    h2 { "No longer fits your host file" }
                    p .quiet { "These bookings stand. Keep, reassign or cancel them, or change the file back." }
                    ul .rows {
                        @for stranded in &self.view.stranded {
                            @let why = format!("{}: {}", self.local.slot(stranded.slot), stranded.why());
                            (self.row(&stranded.entry, &why))
                        }
                    }
                }
            }
        }
    }

    fn first_steps(&self) -> Markup {
        let config = self.config();
        let host = host_argument(config);
        let service = config.services().next();
        html! {
            section .card {
                h2 { "No bookings yet" }
                p { "Guests’ assistants find you at " strong { (host) } ". What they book appears here." }
                ol .steps {
                    @if let Some(service) = service {
                        li {
                            p { "See the times that a guest is offered:" }
                            code { "schcp slots " (host) " --service " (service.id) }
                        }
                    }
                    li {
                        p { "Get a link for your calendar program:" }
                        code { "schcp host feed " (host) }
                    }
                    li { p { "Put in what is already in your diary." } }
                }
                div .actions {
                    @if !config.has_backend() { a .button .primary href=(Screen::Book.link()) { "Book someone" } }
                    a .button href=(Screen::Blocks.link()) { "Block time" }
                }
            }
        }
    }
}
