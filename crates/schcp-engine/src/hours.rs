//! Opening hours on the wall clock, and the instants that they mean (spec §4.1).

use std::ops::{Range, RangeInclusive};

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta};
use iana_zones::Tz;
use schcp_types::{Timestamp, Zone};

/// Minutes from a date's midnight. An overnight opening closes after 24:00.
pub(crate) type Opening = Range<u16>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Hours {
    /// From Monday.
    pub(crate) weekly: [Vec<Opening>; 7],
    /// Each replaces the openings that start on its dates.
    pub(crate) dates: Vec<(RangeInclusive<NaiveDate>, Vec<Opening>)>,
}

impl Hours {
    /// The openings that start on `date`, earliest first.
    pub(crate) fn on(&self, date: NaiveDate, zone: Tz) -> impl Iterator<Item = Range<Timestamp>> {
        let midnight = date.and_time(NaiveTime::MIN);
        let wall_clock = move |minutes: u16| midnight + TimeDelta::minutes(minutes.into());
        self.openings_on(date).iter().map(move |opening| {
            // When the clocks go back a time occurs twice: open at the first, and close at the second.
            let (opens, _) = zone.runs(wall_clock(opening.start));
            let (_, closes) = zone.runs(wall_clock(opening.end));
            opens.into()..closes.into()
        })
    }

    fn openings_on(&self, date: NaiveDate) -> &[Opening] {
        match self.dates.iter().find(|(dates, _)| dates.contains(&date)) {
            Some((_, special)) => special,
            None => &self.weekly[date.weekday().num_days_from_monday() as usize],
        }
    }

    /// The openings that could hold `time`: its own date's, and the night before's.
    pub(crate) fn around(
        &self,
        time: Timestamp,
        zone: Tz,
    ) -> impl Iterator<Item = Range<Timestamp>> {
        let date = local_date(time, zone);
        let dates = date.pred_opt().into_iter().chain([date]);
        dates.flat_map(move |date| self.on(date, zone))
    }
}

/// Whether slots lie within some hours. Neighbours mostly share an opening, so the last is tried first.
pub(crate) struct Coverage<'a> {
    hours: &'a Hours,
    zone: Zone,
    last: Option<Range<Timestamp>>,
}

impl<'a> Coverage<'a> {
    pub(crate) fn new(hours: &'a Hours, zone: Zone) -> Self {
        Self { hours, zone, last: None }
    }

    pub(crate) fn covers(&mut self, time: &Range<Timestamp>) -> bool {
        let holds =
            |opening: &Range<Timestamp>| opening.start <= time.start && time.end <= opening.end;
        if !self.last.as_ref().is_some_and(holds) {
            self.last = self.hours.around(time.start, self.zone.0).find(holds);
        }
        self.last.is_some()
    }
}

pub(crate) fn local_date(time: Timestamp, zone: Tz) -> NaiveDate {
    time.to_utc().with_timezone(&zone).date_naive()
}
