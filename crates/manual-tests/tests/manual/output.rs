//! Compares what a program printed with what a page shows.

use std::sync::LazyLock;

use regex::Regex;
use snapbox::{Assert, Data, Redactions};

pub(crate) static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b[0-9a-f]{8,}\b").unwrap());

/// What differs from run to run. It is masked on the page and in the output alike.
static VARYING: LazyLock<Redactions> = LazyLock::new(|| {
    let date = Regex::new(r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun) )?\b\d{4}-\d\d-\d\d").unwrap();
    let time = Regex::new(r"\d\d:\d\d(:\d\d(\.\d+)?)?").unwrap();
    let zone = Regex::new(r"\b(EST|EDT)\b").unwrap();
    let mut varying = Redactions::new();
    varying.insert("[DATE]", date).unwrap();
    varying.insert("[TIME]", time).unwrap();
    varying.insert("[ZONE]", zone).unwrap();
    varying.insert("[ID]", ID.clone()).unwrap();
    varying
});

/// Fails with the lines that differ.
pub(crate) fn compare(shown: &str, printed: &str) -> Result<(), String> {
    let mut pattern = String::new();
    for line in VARYING.redact(shown).trim_end().lines() {
        // These are snapbox's wildcards.
        match line {
            "…" => pattern.push_str("..."),
            _ => pattern.push_str(&line.replace('…', "[..]")),
        }
        pattern.push('\n');
    }
    let mut masked = String::new();
    for line in VARYING.redact(printed).trim_end().lines() {
        masked.push_str(line);
        masked.push('\n');
    }
    let exact = Assert::new().normalize_paths(false);
    let outcome = exact.try_eq(Some(&"printed"), Data::text(masked), Data::text(pattern));
    outcome.map_err(|difference| difference.to_string())
}

/// Each id on the page, with the one that was printed in its place.
pub(crate) fn paired_ids(shown: &str, printed: &str) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    let mut printed_lines = printed.lines();
    for shown_line in shown.lines().filter(|line| ID.is_match(line)) {
        let Some(printed_line) = printed_lines.find(|line| compare(shown_line, line).is_ok())
        else {
            break;
        };
        for (on_page, real) in ID.find_iter(shown_line).zip(ID.find_iter(printed_line)) {
            pairs.push((on_page.as_str().to_owned(), real.as_str().to_owned()));
        }
    }
    pairs
}

#[test]
fn ids_and_times_may_differ() {
    let shown = "18e910cc  Fri 2027-01-15 09:00 EST, 100.57 CAD\n";
    let printed = "0a1b2c3d  Mon 2031-07-07 13:30 EDT, 100.57 CAD\n";
    compare(shown, printed).unwrap();
    assert_eq!(paired_ids(shown, printed), [("18e910cc".to_owned(), "0a1b2c3d".to_owned())]);
}

#[test]
fn any_other_drift_fails() {
    let shown = "Total 100.57 CAD\n…\n3 passed\n";
    compare(shown, "Total 100.57 CAD\none\ntwo\n3 passed\n").unwrap();
    for drifted in [
        "Total 100.58 CAD\n3 passed\n",
        "Sum 100.57 CAD\n3 passed\n",
        "Total 100.57 CAD\n",
        "Total 100.57 CAD\n3 passed\nA new line\n",
        "",
    ] {
        assert!(compare(shown, drifted).is_err(), "{drifted:?}");
    }
    assert!(compare("", "error: unknown option\n").is_err());
}
