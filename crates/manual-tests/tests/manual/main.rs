//! The manual, followed as a reader would. The crate's README has the conventions.

#[cfg(unix)]
mod examples;
mod links;
#[cfg(unix)]
mod output;
#[cfg(unix)]
mod steps;
#[cfg(unix)]
mod terminal;

use std::path::{Path, PathBuf};

use pulldown_cmark::{Options, Parser};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES)
}
