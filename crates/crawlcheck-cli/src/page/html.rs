//! Parsing HTML as a browser does, within limits.
//!
//! The standard's algorithm takes quadratic time and space on pages made for it, so the parser
//! is fed a little at a time, and stopped with what it has.

use std::time::{Duration, Instant};

use html5ever::ParseOpts;
use html5ever::tendril::TendrilSink;
use scraper::node::Element;
use scraper::{Html, HtmlTreeSink, Node};

const CHUNK_BYTES: usize = 1024;

/// Browsers flatten what is deeper than 512.
const MAX_DEPTH: usize = 1024;

/// Elements, attributes and runs of text. The longest real documents have a few hundred thousand.
const MAX_PARTS: usize = 1_000_000;

/// For what the other limits do not see, such as a tag with no end to its attributes.
const MAX_TIME: Duration = Duration::from_secs(10);

/// The document, or as much of it as the limits allow, which is then noted in `gaps`.
pub(super) fn parse(mut source: &str, gaps: &mut Vec<String>) -> Html {
    let mut options = ParseOpts::default();
    // Scripts are not run, so what <noscript> holds is part of the page.
    options.tree_builder.scripting_enabled = false;
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), options);

    let mut progress = Progress { started: Instant::now(), nodes: 0, attributes: 0 };
    while !source.is_empty() {
        let (chunk, rest) = source.split_at(source.floor_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        source = rest;
        if let Some(excess) = progress.excess(&parser.tokenizer.sink.sink.0.borrow()) {
            gaps.push(format!("the rest of the HTML {excess}; raw gives its source"));
            break;
        }
    }
    parser.finish()
}

/// The elements called `name`, in the order in which they were parsed.
pub(super) fn elements<'a>(document: &'a Html, name: &'a str) -> impl Iterator<Item = &'a Element> {
    let all = document.tree.values().filter_map(Node::as_element);
    all.filter(move |element| element.name() == name)
}

/// Whether `bytes` begin as only an HTML document does.
pub(super) fn has_signature(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_ascii_start();
    let start = bytes[..bytes.len().min(16)].to_ascii_lowercase();
    start.starts_with(b"<!doctype html") || start.starts_with(b"<html")
}

/// What the parser has spent so far.
struct Progress {
    started: Instant,
    nodes: usize,
    attributes: usize,
}

impl Progress {
    /// Counts what `document` has gained, and names any limit that has been passed.
    fn excess(&mut self, document: &Html) -> Option<&'static str> {
        let nodes = document.tree.values().len();
        for node in document.tree.values().rev().take(nodes - self.nodes) {
            self.attributes += node.as_element().map_or(0, |element| element.attrs.len());
        }
        self.nodes = nodes;

        let newest = document.tree.nodes().next_back()?;
        if newest.ancestors().count() > MAX_DEPTH {
            return Some("is nested too deeply");
        }
        if self.nodes + self.attributes > MAX_PARTS {
            return Some("has too many parts");
        }
        (self.started.elapsed() > MAX_TIME).then_some("takes too long to parse")
    }
}
