//! Saying what is wrong in a host file, and where.

use std::ops::Range;

use toml::Spanned;

use super::calendars::without_password;
use super::file::HostFile;

/// A mistake in a host file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{fix}", if *line == 0 { String::new() } else { format!("line {line} (`{text:.60}`): ") })]
pub struct ConfigError {
    /// Its line, from 1, or 0 if it is about the whole file.
    pub line: usize,
    /// What that line says, up to where a password may start.
    pub text: String,
    /// What is wrong, and what to write.
    pub fix: String,
}

/// The same, at some bytes of the file.
pub(super) struct Mistake {
    pub(super) at: Range<usize>,
    pub(super) fix: String,
}

pub(super) fn mistake<T>(value: &Spanned<T>, fix: impl ToString) -> Mistake {
    Mistake { at: value.span(), fix: fix.to_string() }
}

impl Mistake {
    pub(super) fn located_in(self, file: &str) -> ConfigError {
        let before = file.as_bytes().iter().take(self.at.start);
        let index = before.filter(|&&byte| byte == b'\n').count();
        // A key that is missing from the top has no line.
        let line = if self.at == (0..0) { 0 } else { index + 1 };
        let text = without_password(file.lines().nth(index).unwrap_or_default().trim());
        ConfigError { line, text, fix: self.fix }
    }
}

/// What TOML refused, with the cause named where the parser's own words would not show it.
pub(super) fn unreadable(error: &toml::de::Error, file: &str) -> ConfigError {
    let at = error.span().unwrap_or_default();
    let before = file.get(..at.start).unwrap_or_default();
    let mut located = Mistake { at, fix: error.message().into() }.located_in(file);
    let line = located.line.checked_sub(1).and_then(|index| file.lines().nth(index));
    if let Some(cause) = line.and_then(hidden_cause) {
        located.fix = format!("{cause} ({})", located.fix);
    }
    if located.text.starts_with("needs") && located.fix.contains("expected a sequence") {
        located.fix = r#"needs is a list of lists, as in [["ana", "ben"], ["room-1"]]"#.into();
    }
    located.fix = located.fix.replace("expected a sequence", "expected a list in square brackets");
    if is_at_a_sections_key(before)
        && !located.fix.contains("duplicate")
        && line.is_some_and(belongs_at_the_top)
    {
        located.fix = "this key goes at the top of the file, above any [section]".into();
    }
    located
}

/// Whether a key that is under some `[section]` comes next.
fn is_at_a_sections_key(before: &str) -> bool {
    let Some((above, on_this_line)) = before.rsplit_once('\n') else { return false };
    on_this_line.trim().is_empty() && above.lines().any(|line| line.starts_with('['))
}

/// Whether this line would start a host file well, so that only other keys are missing.
fn belongs_at_the_top(line: &str) -> bool {
    let is_header = line.trim_start().starts_with('[');
    let read = toml::from_str::<HostFile>(line);
    !is_header && read.is_err_and(|error| error.message().starts_with("missing field"))
}

/// What word processors and Windows put in a line, which looks right and is not.
fn hidden_cause(line: &str) -> Option<String> {
    if has_windows_path(line) {
        return Some(WINDOWS_PATH.into());
    }
    // Inside quotes and comments these are only text, so they are the cause only outside them.
    let mut quote = None;
    for (column, character) in (1..).zip(line.chars()) {
        let name = match (quote, character) {
            (None, '#') => break,
            (None, '"' | '\'') => {
                quote = Some(character);
                continue;
            }
            (Some(open), _) if open == character => {
                quote = None;
                continue;
            }
            (Some(_), _) => continue,
            (None, '\u{a0}' | '\u{202f}') => "a no-break space; type an ordinary space",
            (None, '\u{200b}' | '\u{feff}') => "an invisible character; delete it",
            (None, '“' | '”' | '„' | '‘' | '’') => "a curly quote; type a straight one",
            (None, other) if other.is_whitespace() && !other.is_ascii() => {
                "an unusual space; type an ordinary one"
            }
            (None, _) => continue,
        };
        return Some(format!("column {column} has {name}"));
    }
    None
}

const WINDOWS_PATH: &str = r"in double quotes a backslash starts an escape; put a Windows path in single quotes, as in 'C:\hosts\work.ics'";

/// Whether a string in double quotes has a backslash that is not doubled, and escapes no quote.
fn has_windows_path(line: &str) -> bool {
    let mut strings = line.split('"').skip(1).step_by(2);
    strings.any(|text| text.replace(r"\\", "").trim_end_matches('\\').contains('\\'))
}

/// Refuses a path such as `"keys\new.jwk"`, in which TOML has read a line feed.
pub(super) fn checked_path<E: serde::de::Error>(text: String) -> Result<std::path::PathBuf, E> {
    if text.contains(char::is_control) {
        return Err(E::custom("this path has a control character in it"));
    }
    Ok(text.into())
}
