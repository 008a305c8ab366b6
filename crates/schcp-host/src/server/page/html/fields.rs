//! The labelled fields of a form.

use maud::{Markup, html};

/// A date or a time. Its `kind` is the input's type, and two fit on a line.
pub(super) fn required(label: &str, kind: &str, name: &str, value: &str) -> Markup {
    html! { label .half { (label) input type=(kind) name=(name) value=(value) required; } }
}

/// The same, where it can be left empty.
pub(super) fn optional(label: &str, kind: &str, name: &str, value: &str) -> Markup {
    html! { label .half { (label) input type=(kind) name=(name) value=(value); } }
}

/// A line of text. It is about someone else, so the browser is not to fill in the owner's own.
pub(super) fn text(label: &str, kind: &str, name: &str, value: &str, longest: usize) -> Markup {
    html! {
        label { (label) input type=(kind) name=(name) value=(value) maxlength=(longest) autocomplete="off"; }
    }
}

/// One of `options`, each a value and its name.
pub(super) fn choice<'a>(
    label: &str,
    name: &str,
    options: impl Iterator<Item = (&'a str, &'a str)>,
    chosen: &str,
) -> Markup {
    html! {
        label {
            (label)
            select name=(name) {
                @for (value, text) in options { option value=(value) selected[value == chosen] { (text) } }
            }
        }
    }
}
