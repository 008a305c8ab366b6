//! Opening hours on the wall clock, and the instants that they mean (spec §4.1).

use std::ops::{Range, RangeInclusive};

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta};
use iana_zones::Tz;
use schcp_types::Timestamp;

/// Minutes from a date's midnight. An overnight opening closes after 24:00.
pub(crate) type Opening = Range<u16>;

#[derive(Debug, Clone, Default)]
pub(crate) struct Hours {
    /// From Monday.
    pub(crate) weekly: [Vec<Opening>; 7],
    /// Each replaces the openings that start on its dates.
    pub(crate) dates: Vec<(RangeInclusive<NaiveDate>, Vec<Opening>)>,
}

impl Hours {
    /// The openings that start on `date`, earliest first.
    pub(crate) fn on(&self, date: NaiveDate, zone: Tz) -> impl Iterator<Item = Range<Timestamp>> {
        let special = self
            .dates
            .iter()
            .find(|(dates, _)| dates.contains(&date))
            .map(|(_, openings)| openings);
        let openings =
            special.unwrap_or(&self.weekly[date.weekday().num_days_from_monday() as usize]);
        let clock =
            move |minutes: u16| date.and_time(NaiveTime::MIN) + TimeDelta::minutes(minutes.into());
        openings.iter().map(move |opening| {
            zone.runs(clock(opening.start)).0.into()..zone.runs(clock(opening.end)).1.into()
        })
    }

    /// The openings that could hold `time`: its own date's, and the night before's.
    pub(crate) fn around(
        &self,
        time: Timestamp,
        zone: Tz,
    ) -> impl Iterator<Item = Range<Timestamp>> {
        let date = local_date(time, zone);
        date.pred_opt().into_iter().chain([date]).flat_map(move |date| self.on(date, zone))
    }
}

pub(crate) fn local_date(time: Timestamp, zone: Tz) -> NaiveDate {
    time.to_utc().with_timezone(&zone).date_naive()
}
