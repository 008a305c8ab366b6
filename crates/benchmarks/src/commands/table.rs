//! What was timed, and how it is reported.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use crate::timing::{Row, median};

/// All that was timed at one size.
#[derive(Default)]
pub(super) struct Timings {
    /// In the order of their first samples.
    figures: Vec<Figure>,
    /// Each command line, tool and route that was timed.
    pub(super) subjects: BTreeSet<String>,
    /// Each tool that a server of ours listed.
    pub(super) offered: BTreeSet<String>,
}

pub(super) struct Sample {
    pub(super) subject: String,
    pub(super) size: Option<String>,
    pub(super) took: Duration,
}

struct Figure {
    row: String,
    size: Option<String>,
    milliseconds: Vec<f64>,
}

impl Timings {
    pub(super) fn add(&mut self, row: &str, sample: Sample) {
        let took = sample.took.as_secs_f64() * 1e3;
        self.subjects.insert(sample.subject);
        match self.figures.iter_mut().find(|figure| figure.row == row) {
            Some(figure) => figure.milliseconds.push(took),
            None => {
                let size = sample.size;
                self.figures.push(Figure { row: row.into(), size, milliseconds: vec![took] });
            }
        }
    }

    /// Its own figure for the same row as `other`, if that grows with anything.
    fn beside(&self, other: &Figure) -> Option<&Figure> {
        self.figures.iter().find(|figure| figure.row == other.row && figure.size.is_some())
    }
}

impl Figure {
    fn median(&self) -> f64 {
        median(self.milliseconds.clone())
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(size) = &self.size {
            write!(f, "{}: ", size.split(' ').map(with_comma).collect::<Vec<_>>().join(" "))?;
        }
        match self.median() {
            took if took < 10.0 => write!(f, "{took:.1} ms"),
            took if took < 1_000.0 => write!(f, "{took:.0} ms"),
            took => write!(f, "{:.1} s", took / 1e3),
        }
    }
}

/// Every size is under a million.
fn with_comma(word: &str) -> String {
    match word.parse::<u32>() {
        Ok(number) if number >= 1_000 => format!("{},{:03}", number / 1_000, number % 1_000),
        _ => word.into(),
    }
}

pub(super) fn markdown(usual: &Timings, large: &Timings) -> String {
    let mut table =
        String::from("| Command, tool or route | Usual | Ten times that |\n|---|---|---|\n");
    for figure in &usual.figures {
        let larger = large.beside(figure).map(Figure::to_string).unwrap_or_default();
        table += &format!("| {} | {figure} | {larger} |\n", figure.row);
    }
    table
}

/// A ratio under 1 is a time that grew faster than its job.
pub(super) fn rows(usual: &Timings, large: &Timings) -> Vec<Row> {
    let mut rows = Vec::new();
    for figure in &usual.figures {
        let (growth, detail) = match large.beside(figure) {
            Some(larger) => (larger.median() / figure.median(), format!("{figure}; {larger}")),
            None => (1.0, figure.to_string()),
        };
        let name = figure.row.replace('`', "");
        rows.push(Row {
            name,
            peer: "growing tenfold",
            ratio: 10.0 / growth,
            target: None,
            detail,
        });
    }
    rows
}
