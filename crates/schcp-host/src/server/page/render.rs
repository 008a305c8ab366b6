//! The page's HTML. `maud` escapes every value, and there is no script.

use axum::response::Html;
use chrono::{Days, NaiveDate};
use maud::{DOCTYPE, Markup, html};
use schcp_engine::HostConfig;
use schcp_types::{
    CalendarStatus, Entry, Label, OwnerView, PlaceKind, Question, QuestionKind, Stranded, TokenId,
};

use super::week::{Item, Week};

pub(super) struct Page<'a> {
    pub(super) view: &'a OwnerView,
    pub(super) config: &'a HostConfig,
    pub(super) name: &'a Label,
    pub(super) token: &'a str,
    pub(super) week: Week,
    pub(super) done: Option<&'a str>,
    pub(super) problem: Option<&'a str>,
}

impl Page<'_> {
    pub(super) fn render(&self) -> Html<String> {
        let Self { view, week, .. } = self;
        let week_url = |date: NaiveDate| format!("page?week={date}");
        document(
            "",
            self.name.as_str(),
            html! {
                header {
                    h1 { (self.name) }
                    (self.form("sign-out", html! { button { "Sign out" } }))
                }
                main {
                    @if let Some(problem) = self.problem { p .problem role="alert" { "Nothing was changed: " (problem) "." } }
                    @else if let Some(done) = self.done { p .done role="status" { (done) } }
                    @for calendar in &view.calendars { (self.calendar_status(calendar)) }
                    @if view.has_more { p .problem { "There is more than this page can list." } }

                    @if !view.stranded.is_empty() {
                        section aria-labelledby="stranded" {
                            h2 #stranded { "No longer fits your host file" }
                            p .quiet { "These bookings stand. Keep them, change the file back, or cancel them." }
                            ul .questions { @for stranded in &view.stranded { (self.stranded(stranded)) } }
                        }
                    }
                    section aria-labelledby="waiting" {
                        h2 #waiting { "Waiting for you" }
                        @if view.waiting.is_empty() { p .quiet { "Nothing waits for you." } }
                        ul .questions {
                            @for entry in &view.waiting { @if let Some(question) = entry.question { (self.question(entry, question)) } }
                        }
                    }
                    section aria-labelledby="week" {
                        div .heading {
                            h2 #week { "Week of " (week.monday.format("%-d %B %Y")) }
                            nav aria-label="Weeks" {
                                a href=(week_url(week.monday - Days::new(7))) { "Earlier" }
                                a href="page" { "This week" }
                                a href=(week_url(week.monday + Days::new(7))) { "Later" }
                            }
                        }
                        ol .week { @for date in week.days() { (self.day(date)) } }
                        p .quiet { "Times are in " (week.zone) "." }
                    }
                    section aria-labelledby="block" {
                        h2 #block { "Block time" }
                        (self.form("block", html! {
                            label { "From" input type="datetime-local" name="from" required; }
                            label { "Until" input type="datetime-local" name="to" required; }
                            label { "Note, for you alone" input name="note" maxlength="120"; }
                            button .primary { "Block" }
                        }))
                    }
                }
            },
        )
    }

    fn calendar_status(&self, calendar: &CalendarStatus) -> Markup {
        let show = |time| self.week.moment(time);
        html! {
            @if calendar.is_failing() { p .problem role="alert" { (calendar.standing(show)) } }
            @for note in calendar.notes(show) { p .quiet { (note) } }
        }
    }

    fn stranded(&self, stranded: &Stranded) -> Markup {
        let Stranded { entry, slot, .. } = stranded;
        html! {
            li {
                h3 { bdi { (entry.booking.event.title) } " with " bdi { (entry.who()) } }
                p { strong { (self.week.span(*slot)) } ": " (stranded.why()) "." }
                (details(entry))
            }
        }
    }

    fn question(&self, entry: &Entry, question: Question) -> Markup {
        let booking = &entry.booking;
        let week = self.week;
        let about = format!("{} with {}", booking.event.title, entry.who());
        let answer = |action, label: &str, class: &str| {
            self.form(
                action,
                html! {
                    input type="hidden" name="id" value=(booking.booking_id);
                    input type="hidden" name="terms" value=(question.terms);
                    button class=(class) aria-label={ (label) " " (about) } { (label) }
                },
            )
        };
        html! {
            li {
                p .kind {
                    @match question.kind {
                        QuestionKind::Booking => "New booking",
                        QuestionKind::Move => "Move",
                        QuestionKind::Meeting => "Meeting",
                        QuestionKind::Revision => "Change to a meeting",
                    }
                }
                h3 { bdi { (booking.event.title) } " with " bdi { (entry.who()) } }
                p {
                    strong { (week.span(question.slot)) }
                    @if question.slot != booking.slot { ", in place of " (week.span(booking.slot)) }
                }
                (details(entry))
                p .quiet { "It lapses on " (week.moment(question.answer_by)) "." }
                @if question.kind.needs_signature() {
                    p { "Your yes needs your own key. On your device, run:" }
                    code { "schcp host accept " (host_argument(self.config)) " " (entry.reference()) }
                }
                div .actions {
                    @if !question.kind.needs_signature() { (answer("approve", "Approve", "primary")) }
                    (answer("decline", "Decline", ""))
                }
            }
        }
    }

    fn day(&self, date: NaiveDate) -> Markup {
        let items = self.week.on(date, self.view);
        html! {
            li aria-current=[(date == self.week.today).then_some("date")] {
                h3 { (date.format("%a %-d %b")) }
                @if items.is_empty() { p .quiet { "Nothing booked" } }
                ul { @for (hours, item) in &items { (self.item(hours, item)) } }
            }
        }
    }

    fn item(&self, hours: &str, item: &Item<'_>) -> Markup {
        match item {
            Item::Booking(entry) => html! {
                li .booking .waits[entry.booking.status.waits()] {
                    details {
                        summary {
                            b { (hours) } " " bdi { (entry.booking.event.title) }
                            span { bdi { (entry.who()) } @if entry.booking.status.waits() { " (not final)" } }
                        }
                        (details(entry))
                        (self.form("cancel", html! {
                            input type="hidden" name="id" value=(entry.booking.booking_id);
                            button .danger { "Cancel this booking" }
                        }))
                    }
                }
            },
            Item::Held(held) => html! {
                li .busy .waits {
                    b { (hours) } " Held for " (held.service_id)
                    span { "until " (self.week.moment(held.until)) }
                }
            },
            Item::Block(block) => html! {
                li .blocked {
                    details {
                        summary { b { (hours) } " Blocked" @if let Some(note) = &block.note { span { (note) } } }
                        (self.form("unblock", html! {
                            input type="hidden" name="id" value=(block.id);
                            button { "Unblock" }
                        }))
                    }
                }
            },
            Item::Busy(calendar) => {
                html! { li .busy { b { (hours) } " Busy" span { (calendar) } } }
            }
        }
    }

    fn form(&self, action: &str, fields: Markup) -> Markup {
        html! {
            form method="post" action={ "page?week=" (self.week.monday) } class=(action) {
                input type="hidden" name="token" value=(self.token);
                input type="hidden" name="action" value=(action);
                (fields)
            }
        }
    }
}

fn details(entry: &Entry) -> Markup {
    let booking = &entry.booking;
    html! {
        dl {
            @if let Some(place) = booking.place.describe().filter(|_| booking.place.kind != PlaceKind::Host) {
                dt { "Where" } dd { (place) }
            }
            @for (what, text) in entry.details() { dt { (what) } dd dir="auto" { (text) } }
            @if let Some(total) = booking.total { dt { "Total" } dd { (total) } }
        }
    }
}

pub(super) fn confirm_sign_in(name: &Label, nonce: &TokenId) -> Html<String> {
    document(
        "../",
        name.as_str(),
        html! {
            main .alone {
                h1 { (name) }
                p { "This signs you in as the owner, on this browser, for 30 days." }
                form method="post" { input type="hidden" name="nonce" value=(nonce); button .primary autofocus { "Sign in" } }
            }
        },
    )
}

pub(super) fn sign_in(base: &str, title: &str, config: &HostConfig) -> Html<String> {
    document(
        base,
        title,
        html! {
            main .alone {
                h1 { (title) }
                p { "For a link that signs you in, run this where your key is:" }
                code { "schcp host page " (host_argument(config)) }
            }
        },
    )
}

pub(super) fn notice(base: &str, title: &str, why: &str) -> Html<String> {
    document(
        base,
        title,
        html! { main .alone { h1 { (title) } p { (why) } a href={ (base) "page" } { "Open the page" } } },
    )
}

/// What the owner's commands take as `HOST`.
fn host_argument(config: &HostConfig) -> String {
    let url = config.discovery_url().to_string();
    let domain = url
        .strip_prefix("https://")
        .and_then(|rest| rest.strip_suffix(schcp_types::DISCOVERY_PATH));
    domain.unwrap_or(&url).to_owned()
}

fn document(base: &str, title: &str, body: Markup) -> Html<String> {
    Html(
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) }
                    link rel="icon" href="data:,";
                    link rel="stylesheet" href={ (base) "page.css" };
                }
                body { (body) }
            }
        }
        .into_string(),
    )
}
