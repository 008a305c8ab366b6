//! Many requests in one transaction, and in no more round trips than one of them would take.
//!
//! A job is plain code that reads, decides and writes. A batch runs each job to learn what it needs,
//! fetches what all of them asked for in one round trip, and runs each again from its start. A job that
//! gets to its end with nothing left to ask is done, and the server makes its writes while the next runs.
//!
//! The result is as if the jobs had run one after another, in the order in which they were done,
//! because none is given a read that a write of an earlier one [could have changed](crate::store::footprint).

use std::collections::HashMap;

use schcp_types::{HostId, Timestamp};

use super::attempt::{Attempt, Ending, Notes, Want};
use super::link::{LOCK, Link, Outcome, Statement};
use crate::store::StoreError;
use crate::store::footprint::Footprint;
use crate::store::job::{Job, OnCommit};
use crate::store::sql::{Param, Session};

const TRY_LOCK: &str = "SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))";

/// Writes leave in parcels of about this many, since each parcel costs a system call.
const PARCEL: usize = 16;

pub(super) struct Batch<'a> {
    link: &'a mut Link,
    /// What leaves with the next round trip.
    pub(super) outgoing: Vec<Statement>,
    hosts: HashMap<Option<HostId>, HostState>,
    /// A statement that fails ends the transaction, even if its job goes on as though it had not.
    failure: Option<StoreError>,
}

/// What the transaction has done at one host.
#[derive(Default)]
pub(super) struct HostState {
    pub(super) lock: Lock,
    /// The one time that all its jobs see under the lock, whatever order they are done in.
    pub(super) now: Option<Timestamp>,
    /// The footprints of its writes, oldest first.
    pub(super) written: Vec<Footprint>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Lock {
    #[default]
    NotAsked,
    Held,
    HeldElsewhere,
}

/// A job that is not done yet.
struct Pending {
    job: Job,
    notes: Notes,
}

impl<'a> Batch<'a> {
    /// `link` has begun a transaction.
    pub(super) fn new(link: &'a mut Link) -> Self {
        Self { link, outgoing: Vec::new(), hosts: HashMap::new(), failure: None }
    }

    /// The same with `host` locked. If that takes too long, the transaction is rolled back.
    pub(super) fn after_waiting_for(
        link: &'a mut Link,
        host: &HostId,
    ) -> Result<Option<Self>, StoreError> {
        let waited = link.send(vec![
            Statement::plain("SET LOCAL lock_timeout = '250ms'"),
            Statement::new(LOCK, &[Param::Text(host.as_str())])?,
            Statement::plain("SET LOCAL lock_timeout = '10s'"),
        ]);
        if waited.is_err() {
            link.script("ROLLBACK")?;
            return Ok(None);
        }
        let mut batch = Self::new(link);
        batch.state_of(&Some(host.clone())).lock = Lock::Held;
        Ok(Some(batch))
    }

    /// Runs the jobs and commits. Returns those that need a lock which another transaction has.
    pub(super) fn run(mut self, jobs: Vec<Job>) -> Result<Vec<Job>, StoreError> {
        let mut pending: Vec<_> = jobs.into_iter().map(Pending::new).collect();
        let mut done: Vec<OnCommit> = Vec::new();
        let mut locked_out = Vec::new();
        loop {
            let mut asking = Vec::new();
            for mut one in pending {
                let host = one.job.host.clone();
                match Attempt::new(&mut self, host, &mut one.notes).run(&mut one.job) {
                    Ending::Done(on_commit) => done.push(on_commit),
                    Ending::Wants(wants) => asking.push((one, wants)),
                    Ending::LockedOut => locked_out.push(one.into_job()),
                    Ending::Failed(error) => tracing::error!(%error, "a transaction failed"),
                }
                if self.outgoing.len() >= PARCEL {
                    self.post()?;
                }
            }
            if asking.is_empty() {
                break;
            }
            pending = self.fetch(asking)?;
        }

        self.send(vec![Statement::plain("COMMIT")])?;
        for on_commit in done {
            on_commit(self.link);
        }
        Ok(locked_out)
    }

    pub(super) fn state_of(&mut self, host: &Option<HostId>) -> &mut HostState {
        if !self.hosts.contains_key(host) {
            self.hosts.insert(host.clone(), HostState::default());
        }
        self.hosts.get_mut(host).expect("it is there now")
    }

    /// Sends what is outgoing and then `statements`, and returns the outcomes of the latter.
    pub(super) fn send(&mut self, statements: Vec<Statement>) -> Result<Vec<Outcome>, StoreError> {
        self.check_not_failed()?;
        let mut all = std::mem::take(&mut self.outgoing);
        let earlier = all.len();
        all.extend(statements);
        let sent = self.link.send(all);
        self.failure = sent.as_ref().err().cloned();
        Ok(sent?.split_off(earlier))
    }

    fn post(&mut self) -> Result<(), StoreError> {
        self.check_not_failed()?;
        self.link.post(std::mem::take(&mut self.outgoing))
    }

    fn check_not_failed(&self) -> Result<(), StoreError> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Gets each job what it wants, in one round trip.
    fn fetch(&mut self, mut asking: Vec<(Pending, Vec<Want>)>) -> Result<Vec<Pending>, StoreError> {
        // Two batches that inserted the same nonces in opposite orders would deadlock.
        asking.sort_by(|(_, one), (_, other)| claim_in(one).cmp(&claim_in(other)));

        let mut statements = Vec::new();
        let mut to_lock = Vec::new();
        for (one, wants) in &asking {
            for want in wants {
                match want {
                    Want::Claim(statement) | Want::Read { statement, .. } => {
                        statements.push(statement.clone());
                    }
                    Want::Lock if to_lock.contains(&one.job.host) => {}
                    Want::Lock => to_lock.push(one.job.host.clone()),
                }
            }
        }
        for host in to_lock.iter().flatten() {
            statements.push(try_lock(host)?);
        }
        let mut outcomes = self.send(statements)?.into_iter();

        let mut pending = Vec::new();
        for (mut one, mut wants) in asking {
            let writes_seen = self.state_of(&one.job.host).written.len();
            wants.retain(|want| !matches!(want, Want::Lock));
            for (want, outcome) in wants.into_iter().zip(&mut outcomes) {
                one.notes.add(want, outcome, writes_seen);
            }
            pending.push(one);
        }
        for (host, outcome) in to_lock.iter().zip(outcomes) {
            self.state_of(host).lock = Lock::from_try(&outcome)?;
        }
        Ok(pending)
    }
}

fn claim_in(wants: &[Want]) -> Option<&Statement> {
    wants.iter().find_map(|want| match want {
        Want::Claim(statement) => Some(statement),
        Want::Lock | Want::Read { .. } => None,
    })
}

impl Lock {
    pub(super) fn from_try(outcome: &Outcome) -> Result<Self, StoreError> {
        Ok(if outcome.is_true()? { Self::Held } else { Self::HeldElsewhere })
    }
}

pub(super) fn try_lock(host: &HostId) -> Result<Statement, StoreError> {
    Statement::new(TRY_LOCK, &[Param::Text(host.as_str())])
}

impl Pending {
    fn new(job: Job) -> Self {
        Self { notes: Notes::new(job.claimed), job }
    }

    /// Its claim is committed with this batch, and must not be made again in the next.
    fn into_job(mut self) -> Job {
        self.job.claimed = self.notes.claimed;
        self.job
    }
}
