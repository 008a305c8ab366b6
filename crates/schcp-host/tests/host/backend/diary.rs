//! A booking system in memory, with one chair, that fails when it is told to.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use schcp_host::{Backend, BackendError, ReservationId, SlotQuery, Wanted};
use schcp_types::{Duration, Entry, Slot, Timestamp};
use tokio::sync::Notify;

use crate::world::{Node, at};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    /// The call has no effect.
    Fails,
    /// The call has its effect, and then fails.
    LosesAnswer,
    /// The call has its effect, and never returns.
    Hangs,
    /// The call has its effect, and returns once [`Diary::answer_late`] lets it.
    AnswersLate,
}

#[derive(Clone)]
pub(super) struct Diary {
    state: Arc<Mutex<State>>,
    clock: Node,
    is_waiting: Arc<Notify>,
    may_answer: Arc<Notify>,
}

#[derive(Default)]
pub(super) struct State {
    /// Each slot, with when it runs out unless it is confirmed.
    kept: BTreeMap<ReservationId, (Slot, Option<Timestamp>)>,
    /// What goes wrong with the next calls that change something.
    pub(super) faults: VecDeque<Fault>,
    pub(super) heard: Vec<Entry>,
}

impl Diary {
    pub(super) fn new(clock: &Node) -> Self {
        Self {
            state: Arc::default(),
            clock: clock.clone(),
            is_waiting: Arc::default(),
            may_answer: Arc::default(),
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// All that it has not been told to release, such as `10:00 confirmed, 12:00 reserved`.
    pub(super) fn entries(&self) -> String {
        let show = |(slot, until): &(Slot, Option<Timestamp>)| {
            let state = if until.is_some() { "reserved" } else { "confirmed" };
            format!("{} {state}", &slot.start.to_string()[11..16])
        };
        let mut entries: Vec<_> = self.state().kept.values().map(show).collect();
        entries.sort();
        entries.join(", ")
    }

    /// Does `meanwhile` between the effect of a late call and its answer.
    pub(super) async fn answer_late(&self, meanwhile: impl Future<Output = ()>) {
        self.is_waiting.notified().await;
        meanwhile.await;
        self.may_answer.notify_one();
    }

    /// As if someone had deleted every entry by hand.
    pub(super) fn lose_everything(&self) {
        self.state().kept.clear();
    }

    fn holders(&self, state: &State, slot: Slot) -> Vec<ReservationId> {
        let mut holders = Vec::new();
        for (id, (kept, until)) in &state.kept {
            let is_live = until.is_none_or(|until| self.clock.now() < until);
            if is_live && kept.overlaps(&(slot.start..slot.end_or_start())) {
                holders.push(id.clone());
            }
        }
        holders
    }

    async fn change(
        &self,
        effect: impl FnOnce(&mut State) -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        let fault = self.state().faults.pop_front();
        if fault == Some(Fault::Fails) {
            return Err(io::Error::other("it is down").into());
        }
        let outcome = effect(&mut self.state());
        match fault {
            None => outcome,
            Some(Fault::Hangs) => std::future::pending().await,
            Some(Fault::AnswersLate) => {
                self.is_waiting.notify_one();
                self.may_answer.notified().await;
                outcome
            }
            Some(_) => Err(io::Error::other("the connection broke").into()),
        }
    }
}

/// Every half hour from 08:00 to 17:00 on the tests' Monday, latest first.
fn starts() -> Vec<Timestamp> {
    (0..=18).rev().map(|half| at("08:00") + Duration::minutes(30 * half)).collect()
}

impl Backend for Diary {
    /// It is careless: out of order, twice over, and with no regard for the window.
    async fn slots(&self, _: &SlotQuery) -> Result<Vec<Timestamp>, BackendError> {
        let mut free = starts().repeat(2);
        let hour = |start| Slot { start, end: Some(start + Duration::minutes(60)) };
        free.retain(|&start| self.holders(&self.state(), hour(start)).is_empty());
        Ok(free)
    }

    async fn reserve(
        &self,
        id: &ReservationId,
        wanted: &Wanted,
        until: Timestamp,
    ) -> Result<(), BackendError> {
        assert!(!wanted.replaces.contains(id), "a reservation cannot replace itself");
        self.change(|state| {
            if !starts().contains(&wanted.slot.start) {
                return Err(BackendError::NotOffered);
            }
            let is_own = |other: &ReservationId| other == id || wanted.replaces.contains(other);
            if !self.holders(state, wanted.slot).iter().all(is_own) {
                return Err(BackendError::Taken);
            }
            let (_, kept_until) =
                state.kept.entry(id.clone()).or_insert((wanted.slot, Some(until)));
            *kept_until = kept_until.map(|earlier| earlier.max(until));
            Ok(())
        })
        .await
    }

    async fn confirm(&self, id: &ReservationId, _: &Entry) -> Result<(), BackendError> {
        self.change(|state| match state.kept.get_mut(id) {
            Some((_, until)) if until.is_none_or(|until| self.clock.now() < until) => {
                *until = None;
                Ok(())
            }
            _ => Err(BackendError::Taken),
        })
        .await
    }

    async fn release(&self, id: &ReservationId) -> Result<(), BackendError> {
        self.change(|state| {
            state.kept.remove(id);
            Ok(())
        })
        .await
    }

    async fn changed(&self, booking: &Entry) -> Result<(), BackendError> {
        self.change(|state| {
            state.heard.push(booking.clone());
            Ok(())
        })
        .await
    }

    fn places_per_week(&self) -> u32 {
        9
    }
}
