//! Content lines (RFC 5545 §3.1).

use std::borrow::Cow;
use std::iter;

use crate::error::excerpt;
use crate::{Cause, Error};

/// The lines that are not blank, unfolded and numbered. They stay bytes until then, since
/// some programs fold in the middle of a character.
pub(crate) fn unfold(mut rest: &[u8]) -> impl Iterator<Item = (usize, Cow<'_, [u8]>)> {
    let ending = if rest.contains(&b'\n') { b'\n' } else { b'\r' };
    let physical = iter::from_fn(move || {
        let end = memchr::memchr(ending, rest).map_or(rest.len(), |at| at + 1);
        let mut line = rest.split_off(..end).filter(|line| !line.is_empty())?;
        while let [before @ .., b'\r' | b'\n'] = line {
            line = before;
        }
        Some(line)
    });
    let mut physical = (1..).zip(physical).filter(|(_, line)| !line.is_empty()).peekable();
    iter::from_fn(move || {
        let (number, first) = physical.find(|(_, line)| !line.trim_ascii().is_empty())?;
        let mut line = Cow::Borrowed(first.trim_ascii_start());
        while let Some((_, more)) = physical.next_if(|(_, line)| matches!(line[0], b' ' | b'\t')) {
            line.to_mut().extend_from_slice(&more[1..]);
        }
        Some((number, line))
    })
}

/// The name that a line begins with, if it is well formed that far.
pub(crate) fn name_of(line: &[u8]) -> Option<&[u8]> {
    let name = line[..memchr::memchr2(b':', b';', line)?].trim_ascii_end();
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)).then_some(name)
}

pub(crate) fn unexpected(line: &[u8]) -> Cause {
    Cause::Unexpected(excerpt(&String::from_utf8_lossy(line)))
}

pub(crate) struct Property {
    pub(crate) name: &'static str,
    pub(crate) line: usize,
    text: Box<str>,
    colon: usize,
}

impl Property {
    pub(crate) fn parse(name: &'static str, line: usize, bytes: &[u8]) -> Result<Self, Error> {
        let text: Box<str> = String::from_utf8_lossy(bytes).into();
        let colon = text.find(unquoted(':')).ok_or_else(|| unexpected(bytes).at(line))?;
        Ok(Self { name, line, text, colon })
    }

    pub(crate) fn value(&self) -> &str {
        self.text[self.colon + 1..].trim()
    }

    pub(crate) fn is(&self, value: &str) -> bool {
        self.value().eq_ignore_ascii_case(value)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &str> {
        self.value().split(',').map(str::trim).filter(|value| !value.is_empty())
    }

    /// The value, with its escapes undone.
    pub(crate) fn text(&self) -> String {
        let mut characters = self.value().chars();
        iter::from_fn(|| match characters.next()? {
            '\\' => characters.next().map(|next| if "nN".contains(next) { '\n' } else { next }),
            plain => Some(plain),
        })
        .collect()
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&str> {
        self.text[..self.colon].split(unquoted(';')).find_map(|parameter| {
            let (key, value) = parameter.split_once('=')?;
            key.trim().eq_ignore_ascii_case(name).then(|| value.trim().trim_matches('"').trim())
        })
    }

    pub(crate) fn unreadable(&self, text: &str, expected: &'static str) -> Error {
        Cause::unreadable(text, expected).at(self.line)
    }
}

fn unquoted(wanted: char) -> impl FnMut(char) -> bool {
    let mut quoted = false;
    move |character| {
        quoted ^= character == '"';
        character == wanted && !quoted
    }
}
