//! Laying a day out in rows of five minutes.

use std::ops::Range;

use schcp_types::{Duration, Timestamp};

use super::agenda::{Column, Item, overlap};

const ROW_MINUTES: u32 = 5;
pub(super) const ROWS_PER_HOUR: usize = 12;
/// A day on which the clocks go back has up to 26 hours.
pub(super) const MAX_ROWS: usize = 26 * ROWS_PER_HOUR;
/// Half an hour is as tall as a finger needs.
const FINGER_ROWS: usize = ROWS_PER_HOUR / 2;

/// Counted from 0, at the top of the grid.
pub(super) type Rows = Range<usize>;

/// Some whole hours of one day.
pub(super) struct Grid {
    start: Timestamp,
    pub(super) height: usize,
}

/// Items that overlap, and so are put side by side.
pub(super) struct Cluster<'a> {
    pub(super) rows: Rows,
    pub(super) items: Vec<(Rows, &'a Item<'a>)>,
}

impl Grid {
    /// The hours that hold `extent`, on the day that starts at `midnight`.
    pub(super) fn around(extent: &Range<Timestamp>, midnight: Timestamp) -> Self {
        let hour = Duration::minutes(60).as_millis();
        let first = extent.start.since(midnight).as_millis() / hour;
        let end = extent.end.since(midnight).as_millis().div_ceil(hour);
        Self {
            start: midnight + Duration::minutes(60 * first as u32),
            height: (end - first) as usize * ROWS_PER_HOUR,
        }
    }

    pub(super) fn time_of(&self, row: usize) -> Timestamp {
        self.start + Duration::minutes(row as u32 * ROW_MINUTES)
    }

    /// The rows that `time` takes, which are at least one if it is in the grid at all.
    pub(super) fn rows(&self, time: &Range<Timestamp>) -> Option<Rows> {
        let time = overlap(time, &(self.start..self.time_of(self.height)))?;
        let row_length = Duration::minutes(ROW_MINUTES).as_millis();
        let row = |time: Timestamp| (time.since(self.start).as_millis() / row_length) as usize;
        let first = row(time.start);
        Some(first..row(time.end).max(first + 1))
    }

    pub(super) fn row_at(&self, time: Timestamp) -> Option<usize> {
        Some(self.rows(&(time..time + Duration::seconds(1)))?.start)
    }

    /// The column's bookings and holds.
    pub(super) fn clusters<'a>(&self, column: &'a Column<'a>) -> Vec<Cluster<'a>> {
        let mut clusters: Vec<Cluster<'a>> = Vec::new();
        for item in column.items.iter().filter(|item| !item.what.is_away()) {
            let Some(rows) = self.rows(&item.time) else { continue };
            match clusters.last_mut() {
                Some(cluster) if rows.start < cluster.rows.end => {
                    cluster.rows.end = cluster.rows.end.max(rows.end);
                    cluster.items.push((rows, item));
                }
                _ => clusters.push(Cluster { rows: rows.clone(), items: vec![(rows, item)] }),
            }
        }
        clusters
    }

    /// Where the column's resource does not work.
    pub(super) fn closed(&self, column: &Column<'_>) -> Vec<Rows> {
        let Some(open) = &column.open else { return Vec::new() };
        let mut is_closed = vec![true; self.height];
        for rows in open.iter().filter_map(|time| self.rows(time)) {
            is_closed[rows].fill(false);
        }
        runs(&is_closed)
    }

    /// The open time after `now` that nothing fills, in pieces of about an hour.
    pub(super) fn gaps(&self, column: &Column<'_>, now: Timestamp) -> Vec<Rows> {
        let mut is_empty = vec![false; self.height];
        for rows in column.open.iter().flatten().filter_map(|time| self.rows(time)) {
            is_empty[rows].fill(true);
        }
        for rows in column.items.iter().filter_map(|item| self.rows(&item.time)) {
            is_empty[rows].fill(false);
        }
        if let Some(past) = self.rows(&(self.start..now)) {
            let next_half_hour = (past.end + 1).next_multiple_of(FINGER_ROWS);
            is_empty[..next_half_hour.min(self.height)].fill(false);
        }

        let mut pieces = Vec::new();
        for mut gap in runs(&is_empty) {
            while gap.len() >= FINGER_ROWS {
                let hour = (gap.start + FINGER_ROWS).next_multiple_of(ROWS_PER_HOUR);
                let end = if hour + FINGER_ROWS <= gap.end { hour } else { gap.end };
                pieces.push(gap.start..end);
                gap.start = end;
            }
        }
        pieces
    }
}

/// Each stretch of rows that are marked.
fn runs(marks: &[bool]) -> Vec<Rows> {
    let mut runs = Vec::new();
    let mut start = 0;
    for alike in marks.chunk_by(|a, b| a == b) {
        if alike[0] {
            runs.push(start..start + alike.len());
        }
        start += alike.len();
    }
    runs
}
