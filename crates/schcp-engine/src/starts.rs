//! The starts that one resource's hours give, read a date at a time as they are asked for.

use std::ops::Range;

use chrono::NaiveDate;
use schcp_types::{Duration, Timestamp};

use crate::HostConfig;
use crate::config::Resource;
use crate::hours::local_date;

/// A cursor over the starts. It only moves forwards.
pub(crate) struct Starts<'a> {
    host: &'a HostConfig,
    resource: &'a Resource,
    /// How much of an opening must remain after a start.
    takes: Duration,
    /// The time between starts. With none, any moment of an opening will do.
    step: Option<Duration>,
    /// No start at or after this is of interest.
    end: Timestamp,
    /// The last answer.
    next: Option<Timestamp>,
    /// The openings that have been read, apart from those that have passed.
    openings: Vec<Range<Timestamp>>,
    /// The first date that has not been read.
    unread: Option<Day>,
}

#[derive(Clone, Copy)]
struct Day {
    date: NaiveDate,
    begins: Timestamp,
}

impl<'a> Starts<'a> {
    pub(crate) fn new(
        host: &'a HostConfig,
        resource: &'a Resource,
        takes: Duration,
        step: Option<Duration>,
        end: Timestamp,
    ) -> Self {
        Self { host, resource, takes, step, end, next: None, openings: Vec::new(), unread: None }
    }

    /// Whether these are also the starts of `resource`.
    pub(crate) fn are_those_of(&self, resource: &Resource) -> bool {
        self.resource.same_hours_as == resource.same_hours_as
    }

    /// The first start at or after `from`, or the cursor's end if there is none.
    pub(crate) fn first(&mut self, from: Timestamp) -> Timestamp {
        if let Some(next) = self.next
            && from <= next
        {
            return next;
        }
        loop {
            let starts = self.openings.iter().filter_map(|opening| self.first_in(opening, from));
            let first = starts.fold(self.end, Timestamp::min);
            // A night's starts can interleave with the next day's, so that day is read first.
            let is_certain = self.unread.is_some_and(|day| first <= day.begins);
            if is_certain || !self.read_a_date(from) {
                self.next = Some(first);
                return first;
            }
        }
    }

    fn first_in(&self, opening: &Range<Timestamp>, from: Timestamp) -> Option<Timestamp> {
        let mut start = from.max(opening.start);
        if let Some(step) = self.step {
            let elapsed = start.since(opening.start).as_millis();
            let whole_steps = elapsed.next_multiple_of(step.as_millis());
            start = opening.start + Duration::from_millis(whole_steps).ok()?;
        }
        (start + self.takes <= opening.end).then_some(start)
    }

    /// Reads the next date that could hold a start after `from`, unless the calendar has run out.
    fn read_a_date(&mut self, from: Timestamp) -> bool {
        let zone = self.host.timezone();
        let date = match self.unread {
            Some(day) if from < day.begins + Duration::days(1) => Some(day.date),
            unread => local_date(from, zone.0).pred_opt().max(unread.map(|day| day.date)),
        };
        let Some(date) = date else { return false };
        let Some(next_date) = date.succ_opt() else { return false };

        self.openings.retain(|opening| from < opening.end);
        self.openings.extend(self.host.openings(self.resource, date));
        self.unread = Some(Day { date: next_date, begins: zone.start_of(next_date) });
        true
    }
}
