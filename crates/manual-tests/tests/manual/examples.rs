//! Each page's examples, run in an empty folder.

use std::fs;

use crate::steps::{self, Step};
use crate::terminal::Terminal;

fn follow(page: &str) {
    let markdown = fs::read_to_string(crate::repository().join(page)).unwrap();
    let mut terminal = Terminal::new();
    for step in steps::read(&markdown) {
        match step {
            Step::Save { name, contents } => terminal.save(&name, &contents),
            Step::Run { command, shown } => {
                if let Err(difference) = terminal.run(&command, &shown) {
                    panic!("{page} is wrong about this command:\n$ {command}\n{difference}");
                }
            }
        }
    }
}

#[test]
fn readme() {
    follow("README.md");
}

#[test]
#[ignore = "needs Python"]
fn adapters() {
    follow("docs/adapters.md");
}

#[test]
fn agents() {
    follow("docs/agents.md");
}

#[test]
fn conformance() {
    follow("docs/conformance.md");
}

#[test]
fn crawlcheck() {
    follow("docs/crawlcheck.md");
}

#[test]
fn deploying() {
    follow("docs/deploying.md");
}

#[test]
fn guest_conformance() {
    follow("docs/guest-conformance.md");
}

#[test]
fn hosting() {
    follow("docs/hosting.md");
}

#[test]
fn owner() {
    follow("docs/owner.md");
}

#[test]
fn schcp() {
    follow("docs/schcp.md");
}

#[test]
fn vectors() {
    follow("docs/vectors.md");
}
