//! Content lines (RFC 5545 §3.1), and which of them bear on busy time.

use std::borrow::Cow;
use std::iter;
use std::ops::Range;
use std::sync::LazyLock;

use encoding_rs::UTF_8;

use crate::error::{Cause, excerpt};
use crate::flaw::Flaw;
use crate::time::Length;

/// The properties whose values are dates and times.
const DATED: [&str; 6] = ["DTSTART", "DTEND", "RDATE", "EXDATE", "RECURRENCE-ID", "FREEBUSY"];

/// The other properties that would free time if a damaged one were passed over.
const PLACING: [&str; 5] = ["RRULE", "DURATION", "SEQUENCE", "TZOFFSETFROM", "TZOFFSETTO"];

#[rustfmt::skip]
const DESCRIBING: [&str; 14] = [
    "BEGIN", "END", "UID", "SUMMARY", "STATUS", "TRANSP", "ATTENDEE", "TZID", "VERSION",
    "PRODID", "NAME", "X-WR-CALNAME", "X-MICROSOFT-CDO-BUSYSTATUS",
    "X-MICROSOFT-MSNCALENDAR-BUSYSTATUS",
];

/// All those names by their first byte, so that a line is compared with only a few.
static BY_INITIAL: LazyLock<Vec<Vec<&str>>> = LazyLock::new(|| {
    let mut table = vec![Vec::new(); 256];
    for name in [&DATED[..], &PLACING, &DESCRIBING].concat() {
        table[usize::from(name.as_bytes()[0])].push(name);
    }
    table
});

/// The lines that are not blank, unfolded and numbered. They stay bytes until then, since
/// some programs fold in the middle of a character.
pub(crate) fn unfold(mut rest: &[u8]) -> impl Iterator<Item = (usize, Cow<'_, [u8]>)> {
    let ending = line_ending(rest);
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
        // Where files are joined, each may bring its own byte-order mark.
        let first = first.strip_prefix("\u{feff}".as_bytes()).unwrap_or(first);
        let mut line = Cow::Borrowed(first.trim_ascii_start());
        while let Some((_, more)) = physical.next_if(|(_, line)| matches!(line[0], b' ' | b'\t')) {
            match &mut line {
                Cow::Borrowed(start) => line = Cow::Owned([start, &more[1..]].concat()),
                Cow::Owned(joined) => joined.extend_from_slice(&more[1..]),
            }
        }
        Some((number, line))
    })
}

/// A line feed, unless the first line ends in a carriage return alone.
fn line_ending(file: &[u8]) -> u8 {
    let from_first_break =
        file.trim_ascii_start().iter().skip_while(|byte| !b"\r\n".contains(byte));
    let mut first_break = from_first_break.take_while(|byte| b"\r\n".contains(byte));
    if first_break.any(|byte| *byte == b'\n') { b'\n' } else { b'\r' }
}

pub(crate) struct Property<'a> {
    pub(crate) name: &'static str,
    pub(crate) line: usize,
    text: Cow<'a, str>,
    parameters_end: usize,
    /// Without the spaces around it.
    value: Range<usize>,
}

impl<'a> Property<'a> {
    /// Reads a line, or passes over one that bears on no time.
    pub(crate) fn read(line: usize, bytes: Cow<'a, [u8]>) -> Option<Self> {
        let name = wanted_name(&bytes)?;
        let text = match bytes {
            Cow::Borrowed(bytes) => lossy_text(bytes),
            Cow::Owned(bytes) => Cow::Owned(match String::from_utf8(bytes) {
                Ok(text) => text,
                Err(damaged) => lossy_text(damaged.as_bytes()).into_owned(),
            }),
        };
        let (parameters_end, value_start) = match find_colon(name, &text) {
            Some(colon) => (colon, colon + 1),
            None if DESCRIBING.contains(&name) || !text.starts_with(name) => return None,
            // The colon is lost, but what follows the name may still say when.
            None => {
                let rest = text[name.len()..].trim_start_matches(|it: char| !it.is_alphanumeric());
                (name.len(), text.len() - rest.len())
            }
        };
        let value = text[value_start..].trim_start();
        let value_start = text.len() - value.len();
        let value = value_start..value_start + value.trim_end().len();
        let property = Self { name, line, text, parameters_end, value };
        (!property.is_prose()).then_some(property)
    }

    /// Whether this is a line of a description, such as `Status: cancelled last time`, that a
    /// raw line feed has set free. Programs write names in capitals, and no space after the colon.
    fn is_prose(&self) -> bool {
        if self.text.starts_with(self.name) || !self.text[self.parameters_end..].starts_with(": ") {
            return false;
        }
        match self.name {
            "BEGIN" | "END" => !self.value().starts_with(['V', 'v']),
            "DURATION" => Length::parse(self.value()).is_none(),
            "SEQUENCE" => true,
            name => name != "TZID" && DESCRIBING.contains(&name),
        }
    }

    pub(crate) fn whole_line(&self) -> &str {
        &self.text
    }

    pub(crate) fn value(&self) -> &str {
        &self.text[self.value.clone()]
    }

    pub(crate) fn is(&self, value: &str) -> bool {
        self.value().eq_ignore_ascii_case(value)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &str> {
        self.value().split(',').map(str::trim).filter(|value| !value.is_empty())
    }

    /// The value, with its escapes undone.
    pub(crate) fn text(&self) -> String {
        if !self.value().contains('\\') {
            return self.value().into();
        }
        let mut characters = self.value().chars();
        iter::from_fn(|| match characters.next()? {
            '\\' => characters.next().map(|next| if "nN".contains(next) { '\n' } else { next }),
            plain => Some(plain),
        })
        .collect()
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters().find_map(|parameter| {
            let (key, value) = parameter.split_once('=')?;
            key.trim().eq_ignore_ascii_case(name).then(|| value.trim().trim_matches('"').trim())
        })
    }

    /// Its `TZID`, or else a parameter that means nothing on a time, and so may have been one.
    pub(crate) fn zone_name(&self) -> Option<&str> {
        let is_harmless = |parameter: &str| {
            let known = ["VALUE=", "RANGE=", "FBTYPE=", "X-"];
            let is_known = known.iter().any(|name| starts_with(parameter, name));
            parameter.is_empty() || is_known && !contains(parameter, "TZID")
        };
        let damaged = || self.parameters().map(str::trim).find(|it| !is_harmless(it));
        self.parameter("TZID").or_else(damaged)
    }

    fn parameters(&self) -> impl Iterator<Item = &str> {
        let mut rest = &self.text[self.name.len()..self.parameters_end];
        rest = rest.strip_prefix(';').unwrap_or(rest);
        iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let (parameter, after) = rest.split_at(find_unquoted(b';', rest).unwrap_or(rest.len()));
            rest = after.strip_prefix(';').unwrap_or(after);
            Some(parameter)
        })
    }

    pub(crate) fn unreadable(&self, text: &str, expected: &'static str) -> Flaw {
        Flaw::new(self.line, Cause::unreadable(text, expected))
    }

    pub(crate) fn unexpected(&self) -> Flaw {
        Flaw::new(self.line, Cause::Unexpected(excerpt(&self.text)))
    }
}

/// Whether `text` begins with `prefix`, in either case.
pub(crate) fn starts_with(text: impl AsRef<[u8]>, prefix: &str) -> bool {
    let start = text.as_ref().get(..prefix.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// Whether `word` is anywhere in `text`, in either case.
pub(crate) fn contains(text: impl AsRef<[u8]>, word: &str) -> bool {
    text.as_ref().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

/// As `String::from_utf8_lossy`, but several times as fast on ASCII.
fn lossy_text(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode_without_bom_handling(bytes).0
}

/// The name of a line that bears on time, even where what follows the name is damaged.
fn wanted_name(line: &[u8]) -> Option<&'static str> {
    let initial = line.first()?.to_ascii_uppercase();
    // No wanted name begins with another, so at most one matches.
    let name = *BY_INITIAL[usize::from(initial)].iter().find(|name| starts_with(line, name))?;
    let rest = &line[name.len()..];
    if follows_a_name(rest) {
        return Some(name);
    }
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'-';
    let is_longer_name = follows_a_name(&rest[rest.iter().take_while(is_name_byte).count()..]);
    let is_damaged = !is_longer_name && line.starts_with(name.as_bytes());
    (is_damaged && !DESCRIBING.contains(&name)).then_some(name)
}

/// Whether `rest` begins with a line's parameters or its value.
fn follows_a_name(rest: &[u8]) -> bool {
    matches!(rest.trim_ascii_start(), [b':' | b';', ..])
}

/// The colon between a line's parameters and its value.
fn find_colon(name: &str, text: &str) -> Option<usize> {
    if text[name.len()..].starts_with(':') {
        return Some(name.len());
    }
    let first = find_unquoted(b':', text);
    if !DATED.contains(&name) {
        return first;
    }
    // Programs forget to quote a zone such as `GMT+05:30`, so look for the colon before a year.
    let comes_before_year = |colon: &usize| {
        let year = text.as_bytes().get(colon + 1..colon + 5);
        year.is_some_and(|year| year.iter().all(u8::is_ascii_digit))
    };
    let mut colons = text.match_indices(':').map(|(colon, _)| colon);
    first.filter(comes_before_year).or_else(|| colons.find(comes_before_year)).or(first)
}

/// Where the first `separator` is that is not between quotes.
fn find_unquoted(separator: u8, text: &str) -> Option<usize> {
    let mut quoted = false;
    text.bytes().position(|byte| {
        quoted ^= byte == b'"';
        byte == separator && !quoted
    })
}

#[test]
fn no_wanted_name_begins_with_another() {
    let names = BY_INITIAL.concat();
    for name in &names {
        assert_eq!(names.iter().filter(|other| name.starts_with(**other)).count(), 1, "{name}");
    }
}
