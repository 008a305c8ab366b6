//! Reading a recurrence rule (RFC 5545 §3.3.10).

use std::ops::{ControlFlow, RangeInclusive};

use chrono::Datelike;

use crate::budget::{self, Budget};
use crate::component::Component;
use crate::error::excerpt;
use crate::line::Property;
use crate::time::{DAY, Instant, Start, Time, digits, to_chrono};
use crate::{Cause, Error};

/// Dates and weekdays repeat after 400 years.
const CALENDAR_CYCLE: i64 = 146_097 * DAY;

#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Frequency {
    Secondly,
    Minutely,
    Hourly,
    #[default]
    Daily,
    Weekly,
    Monthly,
    Yearly,
}

/// Each list is sorted, and an empty one allows anything.
#[derive(Debug, Clone, Default)]
pub(crate) struct Rule {
    pub(crate) text: String,
    pub(crate) line: usize,
    pub(crate) frequency: Frequency,
    pub(crate) interval: i64,
    pub(crate) count: Option<u32>,
    pub(crate) until: Option<Instant>,
    /// Days from Monday, as in `weekdays`.
    pub(crate) week_start: i64,
    /// A weekday, and which of them in the month or year; 0 is every one.
    pub(crate) weekdays: Vec<(i64, i64)>,
    pub(crate) months: Vec<i64>,
    pub(crate) weeks: Vec<i64>,
    pub(crate) year_days: Vec<i64>,
    pub(crate) month_days: Vec<i64>,
    pub(crate) hours: Vec<i64>,
    pub(crate) minutes: Vec<i64>,
    pub(crate) seconds: Vec<i64>,
    pub(crate) positions: Vec<i64>,
}

impl Rule {
    pub(crate) fn all_in(
        component: &Component,
        start: &Start,
        budget: &mut Budget,
    ) -> Result<Vec<Self>, Error> {
        let rules = component.all("RRULE").filter(|rule| !rule.value().is_empty());
        rules.map(|rule| Self::parse(rule, start)?.checked(start, budget)).collect()
    }

    fn parse(property: &Property, start: &Start) -> Result<Self, Error> {
        let text = property.value();
        let mut rule =
            Self { text: excerpt(text), line: property.line, interval: 1, ..Self::default() };
        let (upper, mut seen) = (text.to_ascii_uppercase(), Vec::new());
        let parts = upper.split(';').map(str::trim);
        for part in parts.filter(|part| !part.is_empty() && !part.starts_with("X-")) {
            let (name, value) = part.split_once('=').unwrap_or((part, ""));
            if seen.contains(&name) || rule.set(name, value.trim(), start).is_none() {
                return Err(property.unreadable(part, "a valid part of this rule"));
            }
            seen.push(name);
        }
        if !seen.contains(&"FREQ") {
            return Err(Cause::Missing("the rule's FREQ").at(property.line));
        }
        // Week 1 can start in December, so which year it counts towards would be misjudged.
        if !rule.weeks.is_empty() && rule.interval > 1 {
            return Err(
                property.unreadable(text, "supported: it has both BYWEEKNO and an INTERVAL")
            );
        }
        rule.complete_from(start);
        Ok(rule)
    }

    fn set(&mut self, name: &str, value: &str, start: &Start) -> Option<()> {
        let numbers = |range: RangeInclusive<i64>| list(value, |item| number(item, &range));
        match (name, value) {
            ("FREQ", "SECONDLY") => self.frequency = Frequency::Secondly,
            ("FREQ", "MINUTELY") => self.frequency = Frequency::Minutely,
            ("FREQ", "HOURLY") => self.frequency = Frequency::Hourly,
            ("FREQ", "DAILY") => self.frequency = Frequency::Daily,
            ("FREQ", "WEEKLY") => self.frequency = Frequency::Weekly,
            ("FREQ", "MONTHLY") => self.frequency = Frequency::Monthly,
            ("FREQ", "YEARLY") => self.frequency = Frequency::Yearly,
            ("INTERVAL", _) => self.interval = digits(value).filter(|n| *n > 0)?.into(),
            ("COUNT", _) => self.count = Some(value.parse().ok().filter(|n| *n > 0)?),
            ("UNTIL", _) => self.until = Some(start.until(&Time::parse(value).ok()?)),
            ("WKST", _) => self.week_start = weekday(value)?,
            ("BYDAY", _) => self.weekdays = list(value, nth_weekday)?,
            ("BYMONTH", _) => self.months = numbers(1..=12)?,
            ("BYWEEKNO", _) => self.weeks = numbers(-53..=53)?,
            ("BYYEARDAY", _) => self.year_days = numbers(-366..=366)?,
            ("BYMONTHDAY", _) => self.month_days = numbers(-31..=31)?,
            ("BYSETPOS", _) => self.positions = numbers(-366..=366)?,
            ("BYHOUR" | "BYMINUTE" | "BYSECOND", _) if start.is_date => {}
            ("BYHOUR", _) => self.hours = numbers(0..=23)?,
            ("BYMINUTE", _) => self.minutes = numbers(0..=59)?,
            ("BYSECOND", _) => self.seconds = numbers(0..=60)?,
            ("RSCALE", "GREGORIAN") | ("SKIP", "OMIT") => {}
            _ => return None,
        }
        Some(())
    }

    /// A rule that names no days falls on the day of its start.
    fn complete_from(&mut self, start: &Start) {
        let numbered = [&self.weeks, &self.year_days, &self.month_days];
        if !self.weekdays.is_empty() || numbered.iter().any(|days| !days.is_empty()) {
            return;
        }
        let date = to_chrono(start.local);
        if self.frequency == Frequency::Weekly {
            self.weekdays.push((date.weekday().num_days_from_monday().into(), 0));
        }
        if self.frequency >= Frequency::Monthly {
            self.month_days.push(date.day().into());
        }
        if self.frequency == Frequency::Yearly && self.months.is_empty() {
            self.months.push(date.month().into());
        }
    }

    /// Refuses a rule that would search for ever, such as one for 30 February.
    fn checked(self, start: &Start, budget: &mut Budget) -> Result<Self, Error> {
        budget.begin_rule();
        budget.spend(budget::RULE, &self)?;
        let mut is_sound = self.until.is_some();
        if !is_sound {
            self.expand(
                start,
                start.instant()..start.instant() + CALENDAR_CYCLE,
                budget,
                |_, _| {
                    is_sound = true;
                    ControlFlow::Break(())
                },
            )?;
        }
        if is_sound { Ok(self) } else { Err(Cause::RuleNeverOccurs(self.text).at(self.line)) }
    }
}

fn list<T: Ord>(text: &str, read: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    let mut items = text.split(',').map(|item| read(item.trim())).collect::<Option<Vec<_>>>()?;
    items.sort_unstable();
    items.dedup();
    Some(items)
}

/// Where a number may count back from the end, there is no 0.
fn number(text: &str, range: &RangeInclusive<i64>) -> Option<i64> {
    text.parse().ok().filter(|n| range.contains(n) && (*n != 0 || *range.start() == 0))
}

fn weekday(text: &str) -> Option<i64> {
    (0..)
        .zip(["MO", "TU", "WE", "TH", "FR", "SA", "SU"])
        .find(|(_, name)| *name == text)
        .map(|(day, _)| day)
}

fn nth_weekday(text: &str) -> Option<(i64, i64)> {
    let (nth, day) = text.split_at_checked(text.len().checked_sub(2)?)?;
    Some((weekday(day)?, if nth.is_empty() { 0 } else { number(nth, &(-53..=53))? }))
}
