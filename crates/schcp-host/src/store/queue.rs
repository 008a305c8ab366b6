//! The jobs that wait for a thread. Hosts take turns, so that one with a long line delays no other.

use std::collections::{HashMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use schcp_types::HostId;

use super::StoreError;
use super::job::Job;

/// Past these, requests get a quick 503 rather than a long wait.
const MAX_QUEUED: usize = 8192;
const MAX_QUEUED_FOR_A_HOST: usize = 2048;

type LaneName = Option<HostId>;

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    lanes: HashMap<LaneName, Lane>,
    /// The lanes that have a job and that no thread is serving, next first.
    ready: VecDeque<LaneName>,
    jobs: usize,
    is_closed: bool,
}

/// One host's jobs. It exists while it has any, or a thread is serving it.
#[derive(Default)]
struct Lane {
    jobs: VecDeque<Job>,
    is_served: bool,
}

/// How much a thread takes at once.
#[derive(Clone, Copy)]
pub(super) struct Helping {
    pub(super) hosts: usize,
    pub(super) jobs: usize,
}

impl Helping {
    pub(super) const ONE_JOB: Self = Self { hosts: 1, jobs: 1 };
}

/// Until this is dropped, no other thread gets a job of the same hosts.
pub(super) struct Turn<'a> {
    queue: &'a Queue,
    hosts: Vec<HostId>,
}

impl Queue {
    pub(super) fn push(&self, job: Job) -> Result<(), StoreError> {
        let mut state = self.state();
        let in_lane = state.lanes.get(&job.host).map_or(0, |lane| lane.jobs.len());
        if state.jobs >= MAX_QUEUED || in_lane >= MAX_QUEUED_FOR_A_HOST {
            return Err(StoreError::new("too much work is waiting"));
        }
        if state.is_closed {
            return Err(StoreError::new("the store is closed"));
        }
        let name = job.host.clone();
        state.jobs += 1;
        let lane = state.lanes.entry(name.clone()).or_default();
        lane.jobs.push_back(job);
        if lane.jobs.len() == 1 && !lane.is_served {
            state.ready.push_back(name);
            drop(state);
            self.changed.notify_one();
        }
        Ok(())
    }

    /// Waits for jobs. Returns `None` once the queue is closed and has none left for this thread.
    pub(super) fn take(&self, most: Helping) -> Option<(Turn<'_>, Vec<Job>)> {
        let is_idle = |state: &mut State| state.ready.is_empty() && !state.is_closed;
        let state = self.changed.wait_while(self.state(), is_idle);
        self.take_from(state.unwrap_or_else(PoisonError::into_inner), most)
    }

    /// The next job, if one is waiting.
    pub(super) fn try_take(&self) -> Option<Job> {
        let (_turn, mut jobs) = self.take_from(self.state(), Helping::ONE_JOB)?;
        jobs.pop()
    }

    #[cfg(any(test, feature = "metrics"))]
    pub(super) fn len(&self) -> usize {
        self.state().jobs
    }

    /// The most jobs that any one of the next few hosts has waiting.
    pub(super) fn longest_line_ahead(&self) -> usize {
        let state = self.state();
        let next = state.ready.iter().take(4);
        next.map(|name| state.lanes[name].jobs.len()).max().unwrap_or(0)
    }

    /// How many jobs `host` has waiting.
    pub(super) fn line_of(&self, host: &Option<HostId>) -> usize {
        self.state().lanes.get(host).map_or(0, |lane| lane.jobs.len())
    }

    pub(super) fn close(&self) {
        self.state().is_closed = true;
        self.changed.notify_all();
    }

    fn take_from(
        &self,
        mut state: MutexGuard<'_, State>,
        most: Helping,
    ) -> Option<(Turn<'_>, Vec<Job>)> {
        let lanes = state.ready.len().min(most.hosts).min(most.jobs);
        let share = most.jobs.checked_div(lanes)?;
        let mut jobs = Vec::new();
        let mut hosts = Vec::new();
        for _ in 0..lanes {
            let name = state.ready.pop_front()?;
            let lane = state.lanes.get_mut(&name)?;
            jobs.extend(lane.jobs.drain(..share.min(lane.jobs.len())));
            match name {
                Some(host) => {
                    lane.is_served = true;
                    hosts.push(host);
                }
                // The server's own jobs have nothing in common, so any thread may take the next.
                None => state.line_up_again(None),
            }
        }
        state.jobs -= jobs.len();
        if !state.ready.is_empty() {
            self.changed.notify_one();
        }
        Some((Turn { queue: self, hosts }, jobs))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Sends a lane to the back of the line, or forgets it if it is empty.
    fn line_up_again(&mut self, name: LaneName) {
        match self.lanes.get_mut(&name) {
            Some(lane) if !lane.jobs.is_empty() => {
                lane.is_served = false;
                self.ready.push_back(name);
            }
            _ => drop(self.lanes.remove(&name)),
        }
    }
}

/// No other thread is woken, since this one goes on to take whatever is ready.
impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.queue.state();
        for host in self.hosts.drain(..) {
            state.line_up_again(Some(host));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue_of(hosts: &str) -> Queue {
        let queue = Queue::default();
        for host in hosts.chars() {
            queue.push(job(host)).unwrap();
        }
        queue
    }

    fn job(host: char) -> Job {
        Job::new(Some(host.to_string().parse().unwrap()), Box::new(|_| Ok(Box::new(|_| ()))))
    }

    fn hosts_of(jobs: impl IntoIterator<Item = Job>) -> String {
        jobs.into_iter().map(|job| job.host.unwrap().to_string()).collect()
    }

    #[test]
    fn hosts_take_turns() {
        let queue = queue_of("aaaabbc");
        assert_eq!(hosts_of(std::iter::from_fn(|| queue.try_take())), "abcabaa");
        assert_eq!(queue.len(), 0);
    }

    #[test]
    fn a_host_is_served_by_one_thread_at_a_time() {
        let queue = queue_of("aaaab");
        let (turn, jobs) = queue.take(Helping { hosts: 1, jobs: 2 }).unwrap();
        assert_eq!(hosts_of(jobs), "aa");
        assert_eq!(hosts_of(std::iter::from_fn(|| queue.try_take())), "b");
        drop(turn);
        assert_eq!(hosts_of(queue.try_take()), "a");
    }

    #[test]
    fn one_host_cannot_fill_the_queue() {
        let queue = queue_of(&"a".repeat(MAX_QUEUED_FOR_A_HOST));
        assert_eq!(queue.push(job('a')), Err(StoreError::new("too much work is waiting")));
        assert_eq!(queue.push(job('b')), Ok(()));
    }
}
