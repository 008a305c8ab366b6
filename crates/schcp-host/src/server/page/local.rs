//! Dates and times on the host's own clock.

use std::ops::Range;

use chrono::{Days, NaiveDate, Weekday};
use schcp_types::{Slot, Timestamp, Zone};

const DATE: &str = "%a %-d %b %Y";

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub(super) zone: Zone,
    pub(super) now: Timestamp,
}

impl Local {
    pub(super) fn today(self) -> NaiveDate {
        self.date(self.now)
    }

    pub(super) fn date(self, time: Timestamp) -> NaiveDate {
        time.to_utc().with_timezone(&self.zone.0).date_naive()
    }

    pub(super) fn day(self, date: NaiveDate) -> Range<Timestamp> {
        self.zone.start_of(date)..self.zone.start_of(date + Days::new(1))
    }

    /// From the Monday on or before `date`.
    pub(super) fn week(self, date: NaiveDate) -> Range<Timestamp> {
        let monday = monday_of(date);
        self.zone.start_of(monday)..self.zone.start_of(monday + Days::new(7))
    }

    /// `09:00`
    pub(super) fn clock(self, time: Timestamp) -> String {
        self.format(time, "%R")
    }

    /// `Mon 7 Jun 2027, 09:00`
    pub(super) fn moment(self, time: Timestamp) -> String {
        format!("{}, {}", self.format(time, DATE), self.clock(time))
    }

    /// A time that is near to now: `09:00` today, and otherwise `7 Jun 09:00`.
    pub(super) fn lately(self, time: Timestamp) -> String {
        self.format(time, if self.date(time) == self.today() { "%R" } else { "%-d %b %R" })
    }

    /// `Mon 7 Jun 2027, 09:00–10:00`
    pub(super) fn slot(self, slot: Slot) -> String {
        let start = self.moment(slot.start);
        match slot.end {
            None => format!("{start} onwards"),
            Some(end) if self.date(end) == self.date(slot.start) => {
                format!("{start}–{}", self.clock(end))
            }
            Some(end) => format!("{start} to {}", self.moment(end)),
        }
    }

    /// The same for any stretch of time. Whole days are named by the first and the last.
    pub(super) fn stretch(self, time: &Range<Timestamp>) -> String {
        let is_midnight = |time| self.zone.start_of(self.date(time)) == time;
        if !is_midnight(time.start) || !is_midnight(time.end) {
            return self.slot(Slot { start: time.start, end: Some(time.end) });
        }
        let first = self.date(time.start);
        let last = self.date(time.end) - Days::new(1);
        if first == last {
            return format!("{}, all day", first.format(DATE));
        }
        let count = (last - first).num_days() + 1;
        format!("{} to {}, {count} whole days", first.format(DATE), last.format(DATE))
    }

    fn format(self, time: Timestamp, pattern: &str) -> String {
        time.to_utc().with_timezone(&self.zone.0).format(pattern).to_string()
    }
}

pub(super) fn monday_of(date: NaiveDate) -> NaiveDate {
    date.week(Weekday::Mon).first_day()
}

/// The seven dates of the week that has `date`.
pub(super) fn week_of(date: NaiveDate) -> impl Iterator<Item = NaiveDate> {
    monday_of(date).iter_days().take(7)
}
