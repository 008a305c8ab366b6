//! The page's HTML. `maud` escapes every value, and there is no script.

pub(super) mod alone;
mod ask;
mod blocks;
mod booking;
mod contact;
mod day;
mod fields;
mod home;
mod lists;
mod week;

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};
use schcp_engine::{Host, HostConfig};
use schcp_types::{OwnerView, Refusal, TokenId};

use super::form::Form;
use super::local::Local;
use super::screen::Screen;
use super::show::Content;
use super::style;

pub(super) struct Page<'a> {
    pub(super) host: &'a Host,
    pub(super) view: OwnerView,
    pub(super) local: Local,
    pub(super) token: String,
    /// Tells this showing of a form from any other, so that sending it twice books once.
    pub(super) nonce: TokenId,
    /// What the form's fields hold at first.
    pub(super) draft: Form,
    pub(super) message: Option<Message>,
}

/// What came of the owner's last tap.
pub(super) enum Message {
    Done(String),
    Refused(Refusal),
}

impl Page<'_> {
    pub(super) fn render(&self, content: &Content) -> Html<String> {
        let (title, main) = match content {
            Content::Home { day, news, has_bookings } => {
                ("Today", self.home(day, news, *has_bookings))
            }
            Content::Day(day) => ("Day", self.day(day)),
            Content::Week(date) => ("Week", self.week(*date)),
            Content::Booking(entry) => ("Booking", self.booking(entry)),
            Content::Ask(entry, step) => ("Booking", self.ask(entry, *step)),
            Content::Book => ("Book", self.book()),
            Content::Blocks => ("Blocks", self.blocks()),
            Content::Block(block) => ("Blocks", self.block(block)),
            Content::Find { text, found } => ("Find", self.find(text, found)),
            Content::Changes(changes) => ("Recent changes", self.all_changes(changes)),
        };
        let name = &self.host.discovery().host.name;
        let body = html! {
            header { h1 { (name) } (self.tabs(title)) }
            main {
                @match &self.message {
                    Some(Message::Done(words)) => p .done role="status" { (words) },
                    Some(Message::Refused(refusal)) => p .problem role="alert" {
                        "Nothing was changed: " (refusal.message) "."
                    },
                    None => {},
                }
                @if self.view.has_more { p .warning { "There is more than this page can list." } }
                (main)
            }
            footer {
                p .quiet { "Times are in " (self.local.zone) "." }
                (self.form("sign-out", &Screen::Home, submit("Sign out", "")))
            }
        };
        document("", &format!("{title} · {name}"), body)
    }

    fn tabs(&self, current: &str) -> Markup {
        let mut tabs = vec![("Today", Screen::Home), ("Week", Screen::Week(self.local.today()))];
        if !self.config().has_backend() {
            tabs.push(("Book", Screen::Book));
        }
        tabs.push(("Blocks", Screen::Blocks));
        tabs.push(("Find", Screen::Find(String::new())));
        let waiting = self.view.waiting.len();
        html! {
            nav .tabs aria-label="Sections" {
                @for (name, screen) in tabs {
                    a href=(screen.link()) aria-current=[(name == current).then_some("page")] {
                        (name)
                        @if screen == Screen::Home && waiting > 0 {
                            " " span .count { (waiting) span .unseen { " waiting" } }
                        }
                    }
                }
            }
        }
    }

    /// A form that acts. If it is refused, the owner is told so on `screen`.
    fn form(&self, action: &str, screen: &Screen, fields: Markup) -> Markup {
        html! {
            form method="post" action=(screen.link()) {
                (hidden("token", &self.token))
                (hidden("action", action))
                (fields)
            }
        }
    }

    fn config(&self) -> &HostConfig {
        self.host.config()
    }
}

/// A button that acts. The stylesheet keeps taps off it until the page has been in sight a moment.
fn submit(label: &str, class: &str) -> Markup {
    html! { div .acts { button class=(class) { (label) } } }
}

fn hidden(name: &str, value: impl std::fmt::Display) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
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
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="data:,";
                link rel="stylesheet" href={ (base) (*style::LINK) };
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}
