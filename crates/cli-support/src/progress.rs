//! A line on the terminal that shows long work going on.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It is drawn only on a terminal, and is gone once dropped.
#[derive(Debug)]
pub struct Progress(ProgressBar);

impl Progress {
    /// For work that prints nothing until it ends.
    pub fn doing(what: &'static str) -> Self {
        Self::new("{spinner} {msg}, {elapsed}", what)
    }

    /// For a stream of `things`. Where they go to the terminal, they are their own progress.
    pub fn counting(things: &'static str) -> Self {
        Self::beside_output("{spinner} {human_pos} {msg}, {elapsed}", things)
    }

    /// The same for a stream of bytes.
    pub fn bytes() -> Self {
        Self::beside_output("{spinner} {bytes}, {bytes_per_sec}", "")
    }

    /// Counts some more.
    pub fn add(&self, count: usize) {
        self.0.inc(count as u64);
    }

    fn beside_output(template: &str, message: &'static str) -> Self {
        if io::stdout().is_terminal() {
            Self(ProgressBar::hidden())
        } else {
            Self::new(template, message)
        }
    }

    fn new(template: &str, message: &'static str) -> Self {
        let style = ProgressStyle::with_template(template).expect("a constant template");
        let bar = ProgressBar::new_spinner()
            .with_style(style)
            .with_message(message)
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self(bar)
    }
}
