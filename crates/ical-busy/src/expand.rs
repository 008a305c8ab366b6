//! A rule's occurrences. Each period (a week, for a weekly rule) stands alone, so expansion
//! can begin at the window.

use std::ops::{ControlFlow, Range};

use chrono::{Datelike, NaiveDate};

use crate::Error;
use crate::budget::{self, Budget};
use crate::rule::{Frequency, Rule};
use crate::time::{DAY, HOUR, Instant, Local, Start, midnight, to_chrono};

impl Rule {
    /// Visits each occurrence that starts in `window`.
    pub(crate) fn expand(
        &self,
        start: &Start,
        window: Range<Instant>,
        budget: &mut Budget,
        mut visit: impl FnMut(Local, Instant) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        budget.spend(1, self)?;
        let window = window.start..self.until.map_or(window.end, |last| window.end.min(last + 1));
        // No wall clock is a day from UTC.
        let (from, to) = (start.local.max(window.start - DAY), window.end + DAY);
        if window.is_empty() || from >= to {
            return Ok(());
        }
        let times = self.times(start.local);
        budget.spend(times.len(), self)?;
        let first = self.period_of(start.local);
        let skipped = if self.count.is_some() { 0 } else { self.period_of(from) - first };
        let periods = first + skipped - skipped % self.interval..=self.period_of(to);
        let mut left = self.count.unwrap_or(u32::MAX);
        let (mut days, mut chosen) = (Vec::new(), Vec::new());
        for period in periods.step_by(self.interval as usize) {
            days.clear();
            for stretch in self.stretches(period) {
                let tried = stretch.step_by(DAY as usize);
                budget.spend(tried.size_hint().0 + self.positions.len(), self)?;
                days.extend(tried.filter(|day| self.allows(*day)));
            }
            self.choose(days.len() * times.len(), &mut chosen);
            budget.spend(chosen.len(), self)?;
            let occurrences = chosen.iter().map(|n| days[n / times.len()] + times[n % times.len()]);
            for local in occurrences.filter(|local| *local >= start.local) {
                if (from..to).contains(&local) {
                    budget.spend(budget::OCCURRENCE - 1, self)?;
                    let instant = start.zone.instant(local);
                    if window.contains(&instant) && visit(local, instant).is_break() {
                        return Ok(());
                    }
                }
                left -= 1;
                if left == 0 {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn period_size(&self) -> Size {
        match self.frequency {
            Frequency::Secondly => Size::Fixed { seconds: 1, origin: 0 },
            Frequency::Minutely => Size::Fixed { seconds: 60, origin: 0 },
            Frequency::Hourly => Size::Fixed { seconds: HOUR, origin: 0 },
            Frequency::Daily => Size::Fixed { seconds: DAY, origin: 0 },
            // 1970 began three days after a Monday.
            Frequency::Weekly => {
                Size::Fixed { seconds: 7 * DAY, origin: (self.week_start - 3) * DAY }
            }
            Frequency::Monthly => Size::Months(1),
            Frequency::Yearly => Size::Months(12),
        }
    }

    fn period_of(&self, local: Local) -> i64 {
        match self.period_size() {
            Size::Fixed { seconds, origin } => (local - origin).div_euclid(seconds),
            Size::Months(months) => {
                let date = to_chrono(local);
                (i64::from(date.year()) * 12 + i64::from(date.month0())) / months
            }
        }
    }

    /// The parts of a period that are worth trying: all of it, or a year's listed months.
    fn stretches(&self, period: i64) -> impl Iterator<Item = Range<Local>> {
        let listed = if self.frequency == Frequency::Yearly { &self.months[..] } else { &[] };
        let whole = listed.is_empty().then(|| match self.period_size() {
            Size::Fixed { seconds, origin } => {
                origin + period * seconds..origin + (period + 1) * seconds
            }
            Size::Months(months) => {
                month_start(period * months)..month_start((period + 1) * months)
            }
        });
        let months = listed.iter().map(move |month| period * 12 + month - 1);
        whole.into_iter().chain(months.map(|month| month_start(month)..month_start(month + 1)))
    }

    /// The frequency of each hand of the clock, its step in seconds, its steps, and those allowed.
    fn hands(&self) -> [(Frequency, i64, i64, &[i64]); 3] {
        [
            (Frequency::Hourly, HOUR, 24, &self.hours),
            (Frequency::Minutely, 60, 60, &self.minutes),
            (Frequency::Secondly, 1, 60, &self.seconds),
        ]
    }

    /// How long after each allowed day begins (or hour, or minute) its occurrences come.
    fn times(&self, start: Local) -> Vec<i64> {
        let mut times = vec![0];
        for (frequency, step, steps, listed) in self.hands() {
            if frequency < self.frequency {
                let own = [start.div_euclid(step).rem_euclid(steps)];
                let marks = if listed.is_empty() { &own } else { listed };
                times = times
                    .iter()
                    .flat_map(|time| marks.iter().map(move |n| time + n * step))
                    .collect();
            }
        }
        times
    }

    /// Which of a period's `total` candidates `BYSETPOS` keeps, in order.
    fn choose(&self, total: usize, chosen: &mut Vec<usize>) {
        chosen.clear();
        if self.positions.is_empty() {
            return chosen.extend(0..total);
        }
        let indexes = self.positions.iter().map(|&n| if n > 0 { n - 1 } else { total as i64 + n });
        chosen.extend(indexes.filter_map(|n| usize::try_from(n).ok()).filter(|n| *n < total));
        chosen.sort_unstable();
        chosen.dedup();
    }

    fn allows(&self, local: Local) -> bool {
        let date = to_chrono(local).date();
        let in_month = || Place(date.day().into(), date.num_days_in_month().into());
        let in_year = || Place(date.ordinal().into(), days_in(date.year()));
        let weekday = date.weekday().num_days_from_monday().into();
        let is_listed = |nth| self.weekdays.binary_search(&(weekday, nth)).is_ok();
        let is_nth = |place: Place| place.in_weeks().both_ways().into_iter().any(is_listed);
        let fits_weekday = || match self.frequency {
            Frequency::Yearly if self.months.is_empty() => is_listed(0) || is_nth(in_year()),
            Frequency::Yearly | Frequency::Monthly => is_listed(0) || is_nth(in_month()),
            _ => self.weekdays.binary_search_by_key(&weekday, |(day, _)| *day).is_ok(),
        };
        fits(&self.months, || [date.month().into()])
            && (self.weekdays.is_empty() || fits_weekday())
            && fits(&self.month_days, || in_month().both_ways())
            && fits(&self.year_days, || in_year().both_ways())
            && fits(&self.weeks, || self.week_of(local, weekday).both_ways())
            && self.hands().into_iter().all(|(frequency, step, steps, listed)| {
                frequency < self.frequency
                    || fits(listed, || [local.div_euclid(step).rem_euclid(steps)])
            })
    }

    /// A week belongs to the year of its fourth day.
    fn week_of(&self, local: Local, weekday: i64) -> Place {
        let fourth = to_chrono(local + (3 - (weekday - self.week_start).rem_euclid(7)) * DAY);
        Place(fourth.ordinal().into(), days_in(fourth.year())).in_weeks()
    }
}

enum Size {
    Fixed { seconds: i64, origin: Local },
    Months(i64),
}

/// The nth of so many, counted from 1.
struct Place(i64, i64);

impl Place {
    fn both_ways(self) -> [i64; 2] {
        [self.0, self.0 - self.1 - 1]
    }

    /// A day's place among those with its weekday.
    fn in_weeks(self) -> Self {
        let nth = (self.0 + 6) / 7;
        Self(nth, nth + (self.1 - self.0) / 7)
    }
}

/// Months count from January of the year 0.
fn month_start(month: i64) -> Local {
    let first = NaiveDate::from_ymd_opt((month / 12) as i32, (month % 12) as u32 + 1, 1);
    midnight(first.unwrap_or(NaiveDate::MAX))
}

fn days_in(year: i32) -> i64 {
    365 + i64::from(NaiveDate::from_yo_opt(year, 366).is_some())
}

fn fits<const N: usize>(listed: &[i64], names: impl FnOnce() -> [i64; N]) -> bool {
    listed.is_empty() || names().iter().any(|name| listed.binary_search(name).is_ok())
}
