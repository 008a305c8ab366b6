//! Asking the person at the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal};

use crate::warn;

/// Whether there is a person to ask.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks a yes-or-no question, and blocks for the answer. Anything but yes is no.
pub fn ask(question: impl Display) -> bool {
    // What was typed before the question appeared is no answer to it.
    #[cfg(unix)]
    if rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush).is_err() {
        return false;
    }
    warn(format_args!("{question} [y/N]"));
    let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
