//! A parsed page as Markdown, with all of its text.
//!
//! It is written in one pass with no recursion, and stops at a limit, since a hostile page can
//! make its Markdown far longer than itself. The reader is a model, so text is not escaped.

mod grid;
mod lines;

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use scraper::node::Element;
use scraper::{Html, Node};
use url::Url;

use super::{MAX_PAGE_BYTES, cut_short, html};
use grid::{Grid, Place};
use lines::{Gap, Lines};

/// A longer address is data in disguise, and is left out.
const MAX_URL_BYTES: usize = 2048;

/// The Markdown of `document`, which is at `url`. If it is cut short, `gaps` says so.
pub(super) fn write(document: &Html, url: &Url, gaps: &mut Vec<String>) -> String {
    let stated = html::elements(document, "base").find_map(|base| base.attr("href"));
    let base = stated.and_then(|href| resolve(url, href)).unwrap_or_else(|| url.clone());
    let mut writer = Writer::new(base);
    for edge in document.tree.root().traverse() {
        match edge {
            Edge::Open(node) => writer.open(node),
            Edge::Close(node) if node.value().as_element().is_some() => writer.close(),
            Edge::Close(_) => {}
        }
        if writer.is_full() {
            gaps.push(cut_short());
            break;
        }
    }
    writer.lines.into_text()
}

struct Writer {
    base: Url,
    lines: Lines,
    /// What ends each open element, outermost first.
    endings: Vec<Ending>,
    /// The number of open elements from the outermost one whose content is left out.
    hidden: usize,
    /// The number of open links, headings, cells and the like, which must stay on one line.
    inline: usize,
    /// The text so far of the open `<pre>`.
    preformatted: Option<CodeBlock>,
    lists: Vec<List>,
    tables: Vec<Table>,
}

enum Ending {
    Nothing,
    Gap(Gap),
    Inline { closer: String, then: Gap },
    Container(Gap),
    CodeBlock,
    List,
    Table,
    Row,
}

struct CodeBlock {
    language: String,
    code: String,
}

enum List {
    Bulleted,
    Numbered { next: i64 },
}

enum Table {
    /// It only arranges blocks on the screen.
    Layout,
    Data(Grid),
}

impl Writer {
    fn new(base: Url) -> Self {
        Self {
            base,
            lines: Lines::default(),
            endings: Vec::new(),
            hidden: 0,
            inline: 0,
            preformatted: None,
            lists: Vec::new(),
            tables: Vec::new(),
        }
    }

    fn is_full(&self) -> bool {
        self.lines.len() > MAX_PAGE_BYTES
    }

    fn open(&mut self, node: NodeRef<'_, Node>) {
        match node.value() {
            Node::Element(element) if self.hidden > 0 || is_unseen(element) => self.hidden += 1,
            Node::Element(element) => {
                let ending = self.start(element, node);
                self.endings.push(ending);
            }
            Node::Text(text) if self.hidden == 0 => self.text(text),
            _ => {}
        }
    }

    fn start(&mut self, element: &Element, node: NodeRef<'_, Node>) -> Ending {
        if let Some(block) = &mut self.preformatted {
            block.take(element);
            return Ending::Nothing;
        }
        let is_block = self.inline == 0;
        match element.name() {
            "a" => self.link(element),
            "img" => self.image(element),
            "b" | "strong" => self.emphasis("**", node),
            "i" | "em" => self.emphasis("*", node),
            "del" | "s" | "strike" => self.emphasis("~~", node),
            "code" | "kbd" | "samp" => self.emphasis("`", node),
            "sup" if !has_elements(node) => self.inline("^", String::new(), Gap::None),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" if is_block => self.heading(element),
            "blockquote" if is_block => self.container("> ".into(), "> ".into(), Gap::Paragraph),
            "ul" | "ol" | "menu" if is_block => self.list(element),
            "li" if is_block => self.item(),
            "pre" if is_block => self.code_block(element),
            "table" if is_block => self.table(node),
            "tr" if is_block && self.is_in_data_table() => self.row(),
            "td" | "th" if is_block && self.is_in_data_table() => self.cell(element),
            name => {
                let gap = gap_around(name);
                self.gap(gap);
                Ending::Gap(gap)
            }
        }
    }

    fn close(&mut self) {
        if self.hidden > 0 {
            self.hidden -= 1;
            return;
        }
        match self.endings.pop() {
            None | Some(Ending::Nothing) => {}
            Some(Ending::Gap(gap)) => self.gap(gap),
            Some(Ending::Inline { closer, then }) => {
                self.inline -= 1;
                self.lines.close(&closer);
                self.gap(then);
            }
            Some(Ending::Container(gap)) => {
                self.lines.leave();
                self.gap(gap);
            }
            Some(Ending::CodeBlock) => self.end_code_block(),
            Some(Ending::List) => {
                self.lists.pop();
                self.gap(self.gap_around_list());
            }
            Some(Ending::Table) => {
                self.tables.pop();
                self.gap(Gap::Paragraph);
            }
            Some(Ending::Row) => self.end_row(),
        }
    }

    fn text(&mut self, text: &str) {
        if let Some(block) = &mut self.preformatted {
            return block.code.push_str(text);
        }
        for (index, word) in text.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            if index > 0 {
                self.lines.gap(Gap::Space);
            }
            if word.contains('|') && self.is_in_data_table() {
                self.lines.write(&word.replace('|', "\\|"));
            } else if !word.is_empty() {
                self.lines.write(word);
            }
        }
    }

    fn gap(&mut self, gap: Gap) {
        let widest = if self.inline > 0 { Gap::Space } else { Gap::Paragraph };
        self.lines.gap(gap.min(widest));
    }

    fn inline(&mut self, opener: impl Into<String>, closer: String, then: Gap) -> Ending {
        self.inline += 1;
        self.lines.open(opener);
        Ending::Inline { closer, then }
    }

    /// Markup around whole blocks, as an unclosed `<b>` gives, would run them together.
    fn emphasis(&mut self, marker: &str, node: NodeRef<'_, Node>) -> Ending {
        if has_blocks(node) {
            return Ending::Nothing;
        }
        self.inline(marker, marker.into(), Gap::None)
    }

    fn link(&mut self, element: &Element) -> Ending {
        // A place in this same page is of no use to a reader who has all of it.
        let href = element.attr("href").filter(|href| !href.starts_with('#'));
        match href.and_then(|href| resolve(&self.base, href)) {
            Some(url) => self.inline("[", format!("]({})", destination(&url)), Gap::None),
            None => Ending::Nothing,
        }
    }

    fn image(&mut self, element: &Element) -> Ending {
        let source = element.attr("src").and_then(|src| resolve(&self.base, src));
        let source = source.as_ref().map(destination).unwrap_or_default();
        self.lines.open("![");
        self.text(element.attr("alt").unwrap_or_default());
        self.lines.close(&format!("]({source})"));
        Ending::Nothing
    }

    fn heading(&mut self, element: &Element) -> Ending {
        let level = element.name()[1..].parse().unwrap_or(1);
        self.gap(Gap::Paragraph);
        self.inline("#".repeat(level) + " ", String::new(), Gap::Paragraph)
    }

    fn container(&mut self, marker: String, indent: String, gap: Gap) -> Ending {
        self.gap(gap);
        self.lines.enter(marker, indent);
        Ending::Container(gap)
    }

    fn list(&mut self, element: &Element) -> Ending {
        self.gap(self.gap_around_list());
        let start = element.attr("start").and_then(|start| start.parse().ok());
        self.lists.push(match element.name() {
            "ol" => List::Numbered { next: start.unwrap_or(1) },
            _ => List::Bulleted,
        });
        Ending::List
    }

    fn gap_around_list(&self) -> Gap {
        if self.lists.is_empty() { Gap::Paragraph } else { Gap::Line }
    }

    fn item(&mut self) -> Ending {
        let marker = match self.lists.last_mut() {
            Some(List::Numbered { next }) => {
                let marker = format!("{next}. ");
                *next = next.saturating_add(1);
                marker
            }
            Some(List::Bulleted) | None => "- ".into(),
        };
        let indent = " ".repeat(marker.len());
        self.container(marker, indent, Gap::Line)
    }

    fn code_block(&mut self, element: &Element) -> Ending {
        let mut block = CodeBlock { language: String::new(), code: String::new() };
        block.take(element);
        self.preformatted = Some(block);
        Ending::CodeBlock
    }

    fn end_code_block(&mut self) {
        let Some(CodeBlock { language, code }) = self.preformatted.take() else {
            return;
        };
        let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        self.gap(Gap::Paragraph);
        self.lines.write(&format!("{fence}{language}"));
        for line in code.trim_end().trim_start_matches('\n').lines().chain([fence.as_str()]) {
            if self.is_full() {
                return;
            }
            self.gap(Gap::Line);
            self.lines.write(line);
        }
        self.gap(Gap::Paragraph);
    }

    fn table(&mut self, node: NodeRef<'_, Node>) -> Ending {
        let mut inside = node.descendants().skip(1).filter_map(|node| node.value().as_element());
        let is_layout = inside
            .any(|element| matches!(element.name(), "table" | "pre" | "h1" | "h2" | "blockquote"));
        self.tables.push(if is_layout { Table::Layout } else { Table::Data(Grid::default()) });
        self.gap(Gap::Paragraph);
        Ending::Table
    }

    fn is_in_data_table(&self) -> bool {
        matches!(self.tables.last(), Some(Table::Data(_)))
    }

    fn row(&mut self) -> Ending {
        self.gap(Gap::Line);
        self.lines.write("|");
        Ending::Row
    }

    fn cell(&mut self, element: &Element) -> Ending {
        let Some(Table::Data(grid)) = self.tables.last_mut() else {
            return Ending::Nothing;
        };
        let Place { skipped, width } = grid.place(element);
        let ending = self.inline("", " |".repeat(width), Gap::None);
        // Written at once, since even an empty cell has its bar.
        self.lines.drop_gap();
        self.lines.write(&" |".repeat(skipped));
        self.lines.gap(Gap::Space);
        ending
    }

    /// Markdown's tables need a rule under their first row.
    fn end_row(&mut self) {
        if let Some(Table::Data(grid)) = self.tables.last_mut()
            && let Some(columns) = grid.end_row()
        {
            self.lines.gap(Gap::Line);
            self.lines.write(&format!("|{}", " --- |".repeat(columns)));
        }
    }
}

impl CodeBlock {
    /// Takes what an element within the block adds: a line break, or the language's name.
    fn take(&mut self, element: &Element) {
        let starts_line = gap_around(element.name()) >= Gap::Line && !self.code.ends_with('\n');
        if element.name() == "br" || starts_line {
            self.code.push('\n');
        }
        let mut classes = element.attr("class").unwrap_or_default().split_ascii_whitespace();
        if let Some(language) = classes.find_map(|class| class.strip_prefix("language-")) {
            self.language = language.into();
        }
    }
}

/// Whether a reader never sees what the element holds.
fn is_unseen(element: &Element) -> bool {
    matches!(element.name(), "script" | "style" | "template" | "iframe" | "noembed" | "noframes")
}

fn gap_around(name: &str) -> Gap {
    match name {
        "address" | "article" | "aside" | "blockquote" | "body" | "caption" | "center"
        | "details" | "dialog" | "dl" | "fieldset" | "figure" | "footer" | "form" | "h1" | "h2"
        | "h3" | "h4" | "h5" | "h6" | "header" | "hr" | "main" | "nav" | "ol" | "p" | "pre"
        | "section" | "table" | "title" | "ul" => Gap::Paragraph,
        "br" | "dd" | "div" | "dt" | "figcaption" | "legend" | "li" | "summary" | "tr" => Gap::Line,
        "button" | "desc" | "input" | "label" | "option" | "rt" | "td" | "text" | "textarea"
        | "th" => Gap::Space,
        _ => Gap::None,
    }
}

fn has_elements(node: NodeRef<'_, Node>) -> bool {
    node.children().any(|child| child.value().as_element().is_some())
}

fn has_blocks(node: NodeRef<'_, Node>) -> bool {
    let mut children = node.children().filter_map(|child| child.value().as_element());
    children.any(|child| child.name() != "br" && gap_around(child.name()) >= Gap::Line)
}

/// `reference` as an address that a reader could use.
fn resolve(base: &Url, reference: &str) -> Option<Url> {
    if reference.len() > MAX_URL_BYTES {
        return None;
    }
    let url = base.join(reference).ok()?;
    (!matches!(url.scheme(), "data" | "javascript" | "blob")).then_some(url)
}

/// An address with a parenthesis or a space could otherwise end its link early.
fn destination(url: &Url) -> String {
    if url.as_str().contains(['(', ')', ' ']) { format!("<{url}>") } else { url.to_string() }
}
