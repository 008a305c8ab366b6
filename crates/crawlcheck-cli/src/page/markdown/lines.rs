//! Markdown text, in which spacing and markup are written only once there are words to go with
//! them. So an empty element leaves no trace, and spaces fall outside emphasis and links.

/// What comes between the last words and the next. The widest that is asked for wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

#[derive(Default)]
pub(super) struct Lines {
    text: String,
    gap: Gap,
    /// The quotations and list items that the next words are in, outermost first.
    containers: Vec<Container>,
    /// Markup that is open, and waits for its first words.
    openers: Vec<String>,
}

struct Container {
    /// What its first line starts with, until that has been written.
    marker: Option<String>,
    indent: String,
}

impl Lines {
    pub(super) fn len(&self) -> usize {
        self.text.len()
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }

    pub(super) fn gap(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    pub(super) fn drop_gap(&mut self) {
        self.gap = Gap::None;
    }

    /// Writes `words` as they are, after the gap and the markup that wait for them.
    pub(super) fn write(&mut self, words: &str) {
        match std::mem::take(&mut self.gap) {
            _ if self.text.is_empty() => self.start_line(),
            Gap::None => {}
            Gap::Space => self.text.push(' '),
            Gap::Line => self.new_line(),
            Gap::Paragraph => {
                self.blank_line();
                self.new_line();
            }
        }
        self.text.extend(self.openers.drain(..));
        self.text.push_str(words);
    }

    pub(super) fn open(&mut self, opener: impl Into<String>) {
        self.openers.push(opener.into());
    }

    /// Closes the innermost markup, or drops it if it has had no words.
    pub(super) fn close(&mut self, closer: &str) {
        if self.openers.pop().is_none() {
            self.text.push_str(closer);
        }
    }

    pub(super) fn enter(&mut self, marker: String, indent: String) {
        self.containers.push(Container { marker: Some(marker), indent });
    }

    pub(super) fn leave(&mut self) {
        self.containers.pop();
    }

    fn new_line(&mut self) {
        self.text.push('\n');
        self.start_line();
    }

    fn start_line(&mut self) {
        for container in &mut self.containers {
            match container.marker.take() {
                Some(marker) => self.text.push_str(&marker),
                None => self.text.push_str(&container.indent),
            }
        }
    }

    /// A blank line within a quotation still has its `>`.
    fn blank_line(&mut self) {
        let begun = self.containers.iter().filter(|container| container.marker.is_none());
        let indent: String = begun.map(|container| container.indent.as_str()).collect();
        self.text.push('\n');
        self.text.push_str(indent.trim_end());
    }
}
