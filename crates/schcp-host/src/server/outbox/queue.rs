//! Whose turn it is in one lane of the outbox.
//!
//! Hosts take turns, and half of the places are kept for hosts that have nothing under way. So
//! receivers that hang hold up another host only if they are at that many hosts at once.

use std::collections::{HashMap, HashSet, VecDeque};

use schcp_types::HostId;

use crate::store::{Channel, Lane};

pub(super) struct Queue {
    pub(super) lane: Lane,
    limits: Limits,
    /// The hosts that may have something due, in the order of their turns.
    waiting: VecDeque<HostId>,
    /// How many attempts each host has under way.
    under_way: HashMap<HostId, usize>,
}

/// How many attempts may be under way at once.
struct Limits {
    in_all: usize,
    per_host: usize,
}

/// Leave for a host to start some attempts.
pub(super) struct Turn {
    pub(super) host: HostId,
    pub(super) places: usize,
}

impl Limits {
    fn of(lane: Lane) -> Self {
        match (lane.channel, lane.is_retry) {
            (Channel::GuestWebhook, false) => Self { in_all: 256, per_host: 64 },
            (Channel::GuestWebhook, true) => Self { in_all: 128, per_host: 32 },
            (Channel::OwnerWebhook, false) => Self { in_all: 64, per_host: 4 },
            (Channel::OwnerWebhook, true) => Self { in_all: 32, per_host: 4 },
            // All mail goes to one server, which allows one client few connections.
            (Channel::Mail, false) => Self { in_all: 16, per_host: 1 },
            (Channel::Mail, true) => Self { in_all: 4, per_host: 1 },
        }
    }
}

impl Queue {
    pub(super) fn new(lane: Lane) -> Self {
        Self { lane, limits: Limits::of(lane), waiting: VecDeque::new(), under_way: HashMap::new() }
    }

    /// Puts `hosts` at the back, but for those that already wait.
    pub(super) fn join(&mut self, mut hosts: Vec<HostId>) {
        let waiting: HashSet<_> = self.waiting.iter().collect();
        hosts.retain(|host| !waiting.contains(host));
        self.waiting.extend(hosts);
    }

    /// Shares out the free places. A host that gets a turn leaves the queue.
    pub(super) fn next_turns(&mut self) -> Vec<Turn> {
        let Limits { in_all, per_host } = self.limits;
        let mut free = in_all - self.under_way.values().sum::<usize>();
        let share = free.div_ceil(self.waiting.len().max(1));
        let mut turns = Vec::new();
        for _ in 0..self.waiting.len() {
            if free == 0 {
                break;
            }
            let Some(host) = self.waiting.pop_front() else { break };
            let under_way = self.under_way.get(&host).copied().unwrap_or(0);
            let unreserved = free.saturating_sub(in_all / 2);
            let mut places = share.min(unreserved).min(per_host - under_way);
            if under_way == 0 {
                places = places.max(1);
            }
            if places == 0 {
                self.waiting.push_back(host);
            } else {
                free -= places;
                turns.push(Turn { host, places });
            }
        }
        turns
    }

    /// Notes how many attempts a turn has started. A host that used all its places may have more.
    pub(super) fn took(&mut self, turn: Turn, started: usize) {
        if started > 0 {
            *self.under_way.entry(turn.host.clone()).or_default() += started;
        }
        if started == turn.places {
            self.waiting.push_back(turn.host);
        }
    }

    pub(super) fn ended(&mut self, host: &HostId) {
        let Some(under_way) = self.under_way.get_mut(host) else { return };
        *under_way -= 1;
        if *under_way == 0 {
            self.under_way.remove(host);
        }
    }
}
