//! What one calendar said when it was read.

use std::ops::Range;

use ical_busy::{Calendar, Flaw};
use schcp_engine::{Blocked, CalendarLocation, CalendarSource};
use schcp_types::{
    CalendarFlaw, CalendarLimit, CalendarStatus, Duration, LimitCause, Timestamp, Zone,
};
use serde::{Deserialize, Serialize, Serializer};

use super::Scope;
use super::download::is_outlook;

/// How far a reading goes back, for the owner's page, and past the horizon, so that it can age.
const MARGIN: Duration = Duration::days(35);
/// An unchanged calendar is read whole this often, to move its window on.
const EXPAND_EVERY: Duration = Duration::days(1);
/// Outlook publishes three months unless it is told otherwise.
const EXCHANGE_KNOWN_FOR: Duration = Duration::days(90);
const MAX_FLAWS: usize = 5;

/// The busy times in a calendar. Stores keep it as JSON, which holds no title, name or place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// When the calendar was last seen to say this.
    pub(super) read_at: Timestamp,
    /// The end of the window that was expanded.
    pub(super) known_until: Timestamp,
    busy: Vec<Range<Timestamp>>,
    // A copy stored by 0.1.0 has none of the rest.
    /// When its rules were expanded, which a "not modified" answer does not do again.
    expanded_at: Option<Timestamp>,
    /// The zone that its all-day events were placed in.
    zone: Option<Zone>,
    is_from_exchange: Option<bool>,
    /// Where its free/busy reports end, if it has nothing else.
    reported_until: Option<Timestamp>,
    #[serde(default, serialize_with = "lines_only")]
    flaws: Vec<CalendarFlaw>,
    #[serde(default)]
    flaw_count: usize,
}

impl Reading {
    /// What it keeps from guests: its busy times, and all that it does not speak for.
    pub fn blocked(&self, source: &CalendarSource) -> Blocked {
        // A copy that was read under a clock far ahead says nothing of today.
        let before = Timestamp::from_unix_millis(0)..self.expanded_at() - MARGIN;
        let after = self.limit(source).until..Timestamp::MAX;
        Blocked::new(source.resource.clone(), self.busy.iter().cloned().chain([before, after]))
    }

    /// What to tell the owner of a host that can be booked until `horizon`, with the busy times
    /// in `window`.
    pub fn status(
        &self,
        source: &CalendarSource,
        horizon: Timestamp,
        window: &Range<Timestamp>,
    ) -> CalendarStatus {
        let in_window = |time: &&Range<_>| time.start < window.end && window.start < time.end;
        let limit = self.limit(source);
        CalendarStatus {
            read_at: Some(self.read_at),
            busy: self.busy.iter().filter(in_window).cloned().collect(),
            limit: (limit.until < horizon).then_some(limit),
            flaws: self.flaws.clone(),
            flaw_count: self.flaw_count,
            ..unread_status(source)
        }
    }

    pub(super) fn expand(
        calendar: &Calendar,
        is_from_exchange: bool,
        scope: &Scope,
        now: Timestamp,
    ) -> Result<Self, ical_busy::Error> {
        let horizon = now + scope.horizon;
        let known_until = horizon + MARGIN;
        let report = calendar.report((now - MARGIN).to_utc()..known_until.to_utc())?;

        // A flaw in the margins costs the owner nothing.
        let mut flaws = report.flaws;
        if !flaws.is_empty() {
            flaws = calendar.report(now.to_utc()..horizon.to_utc())?.flaws;
        }
        let unknown_end = report.unknown.last().filter(|time| time.end == known_until.to_utc());
        Ok(Self {
            read_at: now,
            known_until,
            busy: report.busy.iter().map(|time| time.start.into()..time.end.into()).collect(),
            expanded_at: Some(now),
            zone: Some(scope.zone),
            is_from_exchange: Some(is_from_exchange),
            reported_until: unknown_end.map(|time| time.start.into()),
            flaw_count: flaws.len(),
            flaws: flaws.into_iter().take(MAX_FLAWS).map(for_owner).collect(),
        })
    }

    /// The same, seen again at `now`, unless its window is due to move.
    pub(super) fn confirmed_at(&self, now: Timestamp) -> Option<Self> {
        let recent = self.expanded_at()..self.expanded_at() + EXPAND_EVERY;
        recent.contains(&now).then(|| Self { read_at: now, ..self.clone() })
    }

    pub(super) fn suits(&self, scope: &Scope) -> bool {
        self.zone.is_none_or(|zone| zone == scope.zone)
    }

    pub(super) fn flaw_count(&self) -> usize {
        self.flaw_count
    }

    fn expanded_at(&self) -> Timestamp {
        self.expanded_at.unwrap_or(self.read_at)
    }

    /// The first of the things that end what is known.
    fn limit(&self, source: &CalendarSource) -> CalendarLimit {
        let mut first = CalendarLimit { until: self.known_until, cause: LimitCause::Copy };
        let mut consider = |until, cause| {
            if until < first.until {
                first = CalendarLimit { until, cause };
            }
        };
        if let Some(known_for) = source.known_for {
            consider(self.read_at + known_for, LimitCause::KnownFor);
        } else if self.is_from_exchange(source) {
            consider(self.read_at + EXCHANGE_KNOWN_FOR, LimitCause::Exchange);
        }
        if let Some(until) = self.reported_until {
            consider(until, LimitCause::Report);
        }
        first
    }

    fn is_from_exchange(&self, source: &CalendarSource) -> bool {
        self.is_from_exchange.unwrap_or_else(|| match &source.location {
            CalendarLocation::Url(url) => is_outlook(&url.to_url()),
            CalendarLocation::File(_) => false,
        })
    }
}

/// What the owner is told of any calendar, read or not.
pub(super) fn unread_status(source: &CalendarSource) -> CalendarStatus {
    let resource = source.resource.as_ref().map(ToString::to_string);
    CalendarStatus { name: source.to_string(), resource, ..CalendarStatus::default() }
}

fn for_owner(flaw: Flaw) -> CalendarFlaw {
    let cause = Some(flaw.cause.to_string());
    CalendarFlaw { line: flaw.line, title: flaw.summary, uid: flaw.uid, cause }
}

/// A UID or a cause can quote a title too, so only the line is kept.
fn lines_only<S: Serializer>(flaws: &[CalendarFlaw], serializer: S) -> Result<S::Ok, S::Error> {
    let bare = |flaw: &CalendarFlaw| CalendarFlaw { line: flaw.line, ..CalendarFlaw::default() };
    serializer.collect_seq(flaws.iter().map(bare))
}
