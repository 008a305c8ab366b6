//! Lines for people and JSON for programs.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

/// `text` with whatever could move the cursor, start a line or reorder text written as an escape.
pub fn printable(text: impl Display) -> String {
    let mut safe = String::new();
    for character in text.to_string().chars() {
        if character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Prints one [`printable`] line on standard output.
pub fn print_line(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(line))
}

/// Prints one [`printable`] line on standard error.
pub fn warn(line: impl Display) {
    // There is nowhere left to report a failure to report.
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Prints `value` as one line of JSON.
pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(value)?)
}
