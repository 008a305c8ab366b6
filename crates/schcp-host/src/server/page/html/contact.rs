//! Links to a guest's phone and mailbox. What does not look like one stays plain text.

use maud::{Markup, html};

pub(super) fn phone(text: &str) -> Markup {
    let is_number = text.chars().all(|c| c.is_ascii_digit() || " +-.()/".contains(c));
    // In +44 (0)20 7946 0000, the 0 is dialled only without the country code.
    let dialled = if text.starts_with('+') { text.replace("(0)", "") } else { text.into() };
    let dialled: String = dialled.chars().filter(|&c| c.is_ascii_digit() || c == '+').collect();
    html! {
        @if is_number && dialled.len() >= 3 { a href={ "tel:" (dialled) } { (text) } } @else { (text) }
    }
}

/// With `?`, `&`, `%` or `,`, a guest could add recipients or a body to the owner's mail.
pub(super) fn email(text: &str) -> Markup {
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || ".+-_'".contains(c))
    };
    let is_address =
        text.split_once('@').is_some_and(|(user, domain)| is_plain(user) && is_plain(domain));
    html! { @if is_address { a href={ "mailto:" (text) } { (text) } } @else { (text) } }
}
