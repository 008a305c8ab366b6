//! Where a table's cells fall, so that those beside a merged cell stay in their own columns.

use scraper::node::Element;

const MAX_SPAN: usize = 64;

#[derive(Default)]
pub(super) struct Grid {
    row: usize,
    column: usize,
    /// For each column, the first row that no cell above reaches into.
    free_from: Vec<usize>,
}

/// The columns of one cell.
pub(super) struct Place {
    /// How many come before it that cells above have taken.
    pub(super) skipped: usize,
    pub(super) width: usize,
}

impl Grid {
    pub(super) fn place(&mut self, cell: &Element) -> Place {
        let ahead = self.free_from.iter().skip(self.column);
        let skipped = ahead.take_while(|&&free_from| free_from > self.row).count();
        let width = span(cell, "colspan");
        let first = self.column + skipped;
        self.column = first + width;
        if self.free_from.len() < self.column {
            self.free_from.resize(self.column, 0);
        }
        self.free_from[first..self.column].fill(self.row + span(cell, "rowspan"));
        Place { skipped, width }
    }

    /// Ends a row. If it was the first, returns its number of columns.
    pub(super) fn end_row(&mut self) -> Option<usize> {
        let columns = std::mem::take(&mut self.column);
        self.row += 1;
        (self.row == 1).then_some(columns)
    }
}

fn span(cell: &Element, attribute: &str) -> usize {
    let stated = cell.attr(attribute).and_then(|span| span.parse().ok());
    stated.unwrap_or(1).clamp(1, MAX_SPAN)
}
