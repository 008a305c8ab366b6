//! One page of free slots, for a bounded amount of work (spec §5.1).
//!
//! A page always covers a week, whose cost is set by the host's own size. It goes further only while that
//! is cheap, so a request for a year costs little more than one for a week, and `more_from` gets the rest.

use std::sync::Arc;

use schcp_engine::{Busy, Schedule};
use schcp_types::{Availability, AvailabilityRequest, Duration, Refusal, Timestamp};

use super::Shared;
use super::ledger::{Ledger, TxError};
use super::tenant::Tenant;
use crate::store::FirstBusy;

/// A page covers at least this much from its first possible start.
const AT_LEAST: Duration = Duration::days(7);
/// The most steps that a page reaches past its first possible start, unless that is under a week.
const MAX_STEPS: u64 = 10_000;

/// A request whose page has been chosen.
pub(super) struct Search {
    /// What the guest asked, but ending where the page does.
    page: AvailabilityRequest,
    /// The first start that the page leaves out, if the guest asked for it.
    rest_from: Option<Timestamp>,
    /// `None` if there is too much to read in the request's own transaction.
    busy: Option<Busy>,
}

impl Ledger<'_, '_> {
    pub(super) fn begin_search(&mut self, asked: AvailabilityRequest) -> Result<Search, TxError> {
        let schedule = self.host.schedule_for(&asked, self.now)?;
        let starts = schedule.starts_for(asked.from..asked.to);
        let week_ends = starts.start + AT_LEAST;
        let steps = Duration::from_millis(schedule.step().as_millis() * MAX_STEPS);
        let mut until = match steps {
            Ok(steps) => starts.end.min(starts.start + steps.max(AT_LEAST)),
            Err(_) => starts.end,
        };

        let reach = schedule.reach(starts.start..until);
        let FirstBusy { busy, complete_until } = self.tx.first_busy(self.id, &reach, self.now)?;
        let mut busy = Some(busy);
        if let Some(complete_until) = complete_until {
            // A start can be judged if all the time that it would take is known.
            let taken_after_start = schedule.reach_of(starts.start).end.since(starts.start);
            let judged_until = complete_until - taken_after_start;
            if judged_until < week_ends.min(until) {
                busy = None;
            }
            until = until.min(judged_until.max(week_ends));
        }
        Ok(Search::until(until, asked, schedule, busy))
    }
}

impl Search {
    /// For the starts before `until`.
    fn until(
        until: Timestamp,
        asked: AvailabilityRequest,
        schedule: Schedule<'_>,
        busy: Option<Busy>,
    ) -> Self {
        let starts = schedule.starts_for(asked.from..asked.to);
        if until >= starts.end {
            return Self { page: asked, rest_from: None, busy };
        }
        // A slot must also end within a window, so the page's window is longer by what a slot lasts.
        let first_too_late = schedule.starts_for(asked.from..until).end;
        let to = asked.to.min(until + until.since(first_too_late));
        let rest_from = schedule.starts_for(asked.from..to).end;
        Self { page: AvailabilityRequest { to, ..asked }, rest_from: Some(rest_from), busy }
    }
}

impl Shared {
    pub(super) async fn finish_search(
        &self,
        tenant: &Arc<Tenant>,
        Search { page, rest_from, busy }: Search,
        now: Timestamp,
    ) -> Result<Availability, Refusal> {
        let mut availability = match busy {
            Some(busy) => self.availability(tenant, &page, busy, now).await?,
            None => self.busy_week(tenant, page, now).await?,
        };
        availability.more_from = availability.more_from.or(rest_from);
        Ok(availability)
    }

    /// Reads and judges a week of a busy host on a thread that no other host's request waits for.
    async fn busy_week(
        &self,
        tenant: &Arc<Tenant>,
        page: AvailabilityRequest,
        now: Timestamp,
    ) -> Result<Availability, Refusal> {
        let id = tenant.host.config().id();
        let reach = tenant.host.schedule_for(&page, now)?.reach(page.from..page.to);
        let own = tenant.clone();
        if tenant.backend.is_some() {
            let busy =
                self.store.read(id, move |tx| tx.busy(own.host.config().id(), &reach, None, now));
            return self.availability(tenant, &page, busy.await?, now).await;
        }
        let blocked = tenant.blocked()?;
        let listed = self.store.read(id, move |tx| {
            let busy = tx.busy(own.host.config().id(), &reach, None, now)?.and(blocked);
            Ok(own.host.availability(&page, &busy, now))
        });
        listed.await?
    }
}
