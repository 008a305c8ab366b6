//! Sending what waits in the outbox, for the hosts that this node serves.
//!
//! Each channel has a lane for first attempts and one for retries, so that what is known to fail
//! never holds up what is new. A `queue` shares each lane among hosts.

mod attempt;
mod backlog;
mod queue;

use std::collections::HashMap;
use std::sync::Arc;

use schcp_types::{Duration, HostId, Timestamp};
use tokio::task::{self, JoinError, JoinSet};

use self::attempt::Outcome;
pub(super) use self::attempt::{Failure, patience};
pub use self::backlog::{Backlog, Backlogs};
use self::queue::{Queue, Turn};
use super::Shared;
use super::news::owner_channels;
use crate::StoreError;
use crate::store::{Channel, Delivery, Lane, Lease, Tx};

/// If a node dies during an attempt, the next comes this long after that one would have timed out.
const LEASE_MARGIN: Duration = Duration::seconds(20);

/// One node's attempts under way, and the hosts that wait for more.
pub(super) struct Sender {
    shared: Arc<Shared>,
    queues: Vec<Queue>,
    /// When it last looked. What falls due later, as a failed attempt does, waits for the next look.
    due_by: Timestamp,
    attempts: JoinSet<Outcome>,
    places: HashMap<task::Id, Place>,
    /// Of the attempts that have ended, and that the store has yet to hear of.
    outcomes: Vec<Outcome>,
}

/// What an attempt takes up until it ends.
struct Place {
    queue: usize,
    host: HostId,
}

impl Sender {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        let mut queues = Vec::new();
        for channel in Channel::ALL {
            for is_retry in [false, true] {
                queues.push(Queue::new(Lane { channel, is_retry }));
            }
        }
        Self {
            due_by: (shared.settings.clock)(),
            shared,
            queues,
            attempts: JoinSet::new(),
            places: HashMap::new(),
            outcomes: Vec::new(),
        }
    }

    /// Finds the hosts that have something due, and queues them.
    pub(super) async fn look(&mut self) -> Result<(), StoreError> {
        let now = (self.shared.settings.clock)();
        let lanes: Vec<_> = self.queues.iter().map(|queue| queue.lane).collect();
        let found = self.shared.store.run(move |tx| {
            if !tx.has_due_messages(now)? {
                return Ok(Vec::new());
            }
            lanes.iter().map(|&lane| tx.hosts_with_due_messages(lane, now)).collect()
        });
        for (queue, mut hosts) in self.queues.iter_mut().zip(found.await?) {
            hosts.retain(|host| self.shared.sends_for(host, queue.lane.channel));
            queue.join(hosts);
        }
        self.due_by = now;
        Ok(())
    }

    /// Records what has ended and starts what there is room for, in one transaction.
    ///
    /// Returns whether there was anything to do. After an error, leases end and messages are sent again.
    pub(super) async fn advance(&mut self) -> Result<bool, StoreError> {
        while let Some(ended) = self.attempts.try_join_next_with_id() {
            self.note(ended);
        }
        let outcomes = std::mem::take(&mut self.outcomes);
        let mut turns = Vec::new();
        let mut leases = Vec::new();
        for index in 0..self.queues.len() {
            let lane = self.queues[index].lane;
            for turn in self.queues[index].next_turns() {
                leases.push((lane, self.lease_for(&turn, lane.channel)));
                turns.push((index, turn));
            }
        }
        if outcomes.is_empty() && turns.is_empty() {
            return Ok(false);
        }

        let leased = self.shared.store.run(move |tx| {
            record(tx, &outcomes)?;
            leases.iter().map(|(lane, lease)| tx.lease_due(*lane, lease)).collect()
        });
        let leased: Vec<Vec<Delivery>> = leased.await?;
        for ((queue, turn), deliveries) in turns.into_iter().zip(leased) {
            self.queues[queue].took(turn, deliveries.len());
            for delivery in deliveries {
                self.start(queue, delivery);
            }
        }
        Ok(true)
    }

    /// Waits until an attempt ends. Returns false at once if none is under way.
    pub(super) async fn wait_for_an_attempt(&mut self) -> bool {
        let Some(ended) = self.attempts.join_next_with_id().await else { return false };
        self.note(ended);
        true
    }

    fn lease_for(&self, turn: &Turn, channel: Channel) -> Lease {
        let until = (self.shared.settings.clock)() + patience(channel) + LEASE_MARGIN;
        Lease { host: turn.host.clone(), most: turn.places, due_by: self.due_by, until }
    }

    fn start(&mut self, queue: usize, delivery: Delivery) {
        let place = Place { queue, host: delivery.host.clone() };
        let task = self.attempts.spawn(self.shared.clone().attempt(delivery));
        self.places.insert(task.id(), place);
    }

    fn note(&mut self, ended: Result<(task::Id, Outcome), JoinError>) {
        let task = match ended {
            Ok((task, outcome)) => {
                self.outcomes.push(outcome);
                task
            }
            Err(panicked) => panicked.id(),
        };
        if let Some(Place { queue, host }) = self.places.remove(&task) {
            self.queues[queue].ended(&host);
        }
    }
}

impl Shared {
    /// Only a node that serves a host has its key, and knows where its owner is told.
    fn sends_for(&self, host: &HostId, channel: Channel) -> bool {
        let Some(tenant) = self.tenant(host) else { return false };
        channel == Channel::GuestWebhook || owner_channels(tenant.host.config()).contains(&channel)
    }
}

fn record(tx: &mut Tx<'_>, outcomes: &[Outcome]) -> Result<(), StoreError> {
    for outcome in outcomes {
        match outcome {
            Outcome::Delivered(id) => tx.remove_delivered(id)?,
            Outcome::Failed { id, cause, retry_at } => tx.put_off_message(id, cause, *retry_at)?,
        }
    }
    Ok(())
}
