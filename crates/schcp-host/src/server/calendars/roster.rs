//! All the calendars that a server watches, and which to look at next.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Instant;

use schcp_types::HostId;

use super::turns::Lanes;
use super::watched::{Plan, Watched};

/// How many are looked at in one tick, so that an idle second costs the same at any size.
const VISITS_PER_TICK: usize = 500;

/// A calendar stays on it for as long as a host holds that calendar.
#[derive(Default)]
pub(super) struct Roster {
    by_host: HashMap<HostId, Vec<Weak<Watched>>>,
    /// Those that have not been looked at yet.
    newcomers: Vec<Weak<Watched>>,
    /// All of them, in the order of their next visits.
    round: VecDeque<Weak<Watched>>,
}

impl Roster {
    /// The calendar that is already watched under `plan`, or else a new one.
    ///
    /// A new one starts from what is known of the same calendar under an earlier plan.
    pub(super) fn watch(&mut self, plan: Plan, instant: Instant) -> Arc<Watched> {
        let listed = self.by_host.entry(plan.host.clone()).or_default();
        let known: Vec<_> = listed.iter().filter_map(Weak::upgrade).collect();
        if let Some(same) = known.iter().find(|watched| watched.plan == plan) {
            return same.clone();
        }
        let host_lanes = match known.first() {
            Some(other) => other.host_lanes.clone(),
            None => Arc::new(Lanes::for_host()),
        };
        let watched = Arc::new(Watched::new(plan, host_lanes));
        if let Some(earlier) = known.iter().find(|other| other.plan.reads_as(&watched.plan)) {
            watched.take_over_from(earlier, instant);
        }
        listed.push(Arc::downgrade(&watched));
        self.newcomers.push(Arc::downgrade(&watched));
        self.round.push_back(Arc::downgrade(&watched));
        watched
    }

    pub(super) fn all(&self) -> Vec<Arc<Watched>> {
        self.round.iter().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn take_newcomers(&mut self) -> Vec<Arc<Watched>> {
        std::mem::take(&mut self.newcomers).iter().filter_map(Weak::upgrade).collect()
    }

    /// Those whose visit has come. It forgets any that it finds no host holding.
    pub(super) fn next_visits(&mut self) -> Vec<Arc<Watched>> {
        let count = self.round.len().min(VISITS_PER_TICK);
        let visits: Vec<_> = self.round.drain(..count).filter_map(|it| it.upgrade()).collect();
        self.round.extend(visits.iter().map(Arc::downgrade));
        if visits.len() < count {
            self.forget_unheld();
        }
        visits
    }

    fn forget_unheld(&mut self) {
        let is_held = |watched: &Weak<Watched>| watched.strong_count() > 0;
        self.round.retain(is_held);
        self.by_host.retain(|_, listed| {
            listed.retain(is_held);
            !listed.is_empty()
        });
    }
}
