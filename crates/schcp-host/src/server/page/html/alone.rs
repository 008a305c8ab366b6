//! The pages that need no session, and no store.

use axum::response::Html;
use maud::{Markup, html};
use schcp_engine::HostConfig;
use schcp_types::{Label, TokenId};

use super::{document, hidden, host_argument, submit};

pub(in crate::server::page) fn confirm_sign_in(name: &Label, nonce: &TokenId) -> Html<String> {
    let body = html! {
        p { "This signs you in as the owner, on this browser, for 30 days." }
        form method="post" { (hidden("nonce", nonce)) button .primary autofocus { "Sign in" } }
    };
    alone("../", name.as_str(), body)
}

pub(in crate::server::page) fn signed_out(
    base: &str,
    title: &str,
    config: &HostConfig,
) -> Html<String> {
    let body = html! {
        p { "For a link that signs you in, run this where your key is:" }
        code { "schcp host page " (host_argument(config)) }
    };
    alone(base, title, body)
}

pub(in crate::server::page) fn notice(base: &str, title: &str, why: &str) -> Html<String> {
    let body = html! { p { (why) } a .button href={ (base) "page" } { "Open the page" } };
    alone(base, title, body)
}

/// `sent` is the form that met the failure, if one did. It is kept, to be sent again as it was.
pub(in crate::server::page) fn out_of_reach(base: &str, sent: &[(String, String)]) -> Html<String> {
    let body = html! {
        @if sent.is_empty() {
            p { "Your bookings cannot be reached just now." }
            a .button .primary href="" { "Try again" }
        } @else {
            p { "Your bookings cannot be reached just now, so that may not have been saved." }
            p { "What you entered is kept here. Trying again will not do it twice." }
            form method="post" {
                @for (name, value) in sent { (hidden(name, value)) }
                (submit("Try again", "primary"))
            }
        }
        p .quiet { "If this goes on, tell whoever runs your server. Its log has the cause." }
    };
    alone(base, "Please try again", body)
}

fn alone(base: &str, title: &str, body: Markup) -> Html<String> {
    document(base, title, html! { main .alone { h1 { (title) } (body) } })
}
