//! Reads what a page tells its reader to do.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

pub(crate) enum Step {
    Save { name: String, contents: String },
    Run { command: String, shown: String },
}

/// The page's steps, in order. It must open with one, before any table.
pub(crate) fn read(markdown: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut fence = String::new();
    let mut text = String::new();
    for event in crate::parse(markdown) {
        match event {
            Event::Start(Tag::Table(_)) => {
                assert!(!steps.is_empty(), "a table comes before the first example");
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))) => {
                fence = label.into_string();
                text.clear();
            }
            Event::Text(piece) => text.push_str(&piece),
            Event::End(TagEnd::CodeBlock) => {
                if fence == "console" {
                    steps.extend(commands(&text));
                } else if let Some((_, name)) = fence.split_once(" file=") {
                    steps.push(Step::Save { name: name.to_owned(), contents: text.clone() });
                }
                fence.clear();
            }
            _ => {}
        }
    }
    assert!(!steps.is_empty(), "the page has no example");
    steps
}

fn commands(block: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut lines = block.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let mut command = line.strip_prefix("$ ").expect("a block starts with `$ `").to_owned();
        while let Some(start) = command.strip_suffix("\\\n") {
            command = start.to_owned() + lines.next().expect("the command goes on");
        }
        let mut shown = String::new();
        while let Some(line) = lines.next_if(|line| !line.starts_with("$ ")) {
            shown.push_str(line);
        }
        steps.push(Step::Run { command: command.trim_end().to_owned(), shown });
    }
    steps
}
