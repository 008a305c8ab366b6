//! One run of one job in a [batch](super::batch), and the connection that the job sees meanwhile.
//!
//! A job that asks for what is not known yet is given the likeliest answer, so that it goes on to ask
//! for the rest. Nothing of such a run is kept but what it asked for.

use schcp_types::{HostId, Timestamp};

use super::batch::{Batch, HostState, Lock, try_lock};
use super::link::{LOCK, Outcome, Statement, TRY_LOCK_IN_SCHEMA};
use crate::store::StoreError;
use crate::store::footprint::{Footprint, Part};
use crate::store::job::{Job, OnCommit};
use crate::store::sql::{Connection, EachRow, Param};

/// A job that has been started this often runs straight through, so that every batch ends.
const MAX_RUNS: usize = 20;
/// So does one whose reads others have outdated this often, as when a crowd wants one slot.
const MAX_REFRESHES: usize = 2;

/// How a run ended.
pub(super) enum Ending {
    Done(OnCommit),
    Wants(Vec<Want>),
    /// Another transaction has its host's lock.
    LockedOut,
    Failed(StoreError),
}

/// What a job needs before it can get further.
pub(super) enum Want {
    Claim(Statement),
    Lock,
    Read { statement: Statement, is_under_lock: bool },
}

/// What has been fetched for one job.
pub(super) struct Notes {
    pub(super) claimed: Option<bool>,
    reads: Vec<Note>,
    runs: usize,
    refreshes: usize,
}

struct Note {
    statement: Statement,
    /// What was read before the lock was taken, another node may have changed since.
    is_under_lock: bool,
    outcome: Outcome,
    /// How many of the host's writes came before it.
    writes_seen: usize,
}

impl Notes {
    pub(super) fn new(claimed: Option<bool>) -> Self {
        Self { claimed, reads: Vec::new(), runs: 0, refreshes: 0 }
    }

    pub(super) fn add(&mut self, want: Want, outcome: Outcome, writes_seen: usize) {
        match want {
            Want::Claim(_) => self.claimed = Some(outcome.changed == 1),
            Want::Read { statement, is_under_lock } => {
                self.reads.push(Note { statement, is_under_lock, outcome, writes_seen });
            }
            Want::Lock => {}
        }
    }
}

pub(super) struct Attempt<'a, 'b> {
    batch: &'a mut Batch<'b>,
    host: Option<HostId>,
    notes: &'a mut Notes,
    /// Whether its statements go to the server as they come, under a savepoint. Until then it has
    /// sent nothing of its own, and can be stopped and started again.
    is_straight: bool,
    /// Its writes so far, which are thrown away if it is stopped.
    writes: Vec<Statement>,
    written: Vec<Footprint>,
    is_under_lock: bool,
    /// What it has asked for and not been given. With any, this run is thrown away.
    wants: Vec<Want>,
    is_locked_out: bool,
}

impl<'a, 'b> Attempt<'a, 'b> {
    pub(super) fn new(
        batch: &'a mut Batch<'b>,
        host: Option<HostId>,
        notes: &'a mut Notes,
    ) -> Self {
        Self {
            batch,
            host,
            notes,
            is_straight: false,
            writes: Vec::new(),
            written: Vec::new(),
            is_under_lock: false,
            wants: Vec::new(),
            is_locked_out: false,
        }
    }

    pub(super) fn run(mut self, job: &mut Job) -> Ending {
        self.notes.runs += 1;
        if self.notes.runs > MAX_RUNS {
            self.open_savepoint();
        }
        let lock_before = self.state().lock;
        let result = job.run(&mut self);
        let ending = match result {
            _ if !self.wants.is_empty() => Ending::Wants(std::mem::take(&mut self.wants)),
            _ if self.is_locked_out => Ending::LockedOut,
            Ok(on_commit) => Ending::Done(on_commit),
            Err(error) => Ending::Failed(error),
        };

        if matches!(ending, Ending::Done(_)) {
            self.hand_in_writes();
        } else if self.is_straight {
            self.roll_back(lock_before);
        }
        if self.is_straight {
            self.batch.outgoing.push(Statement::plain("RELEASE job"));
        }
        ending
    }

    fn roll_back(&mut self, lock_before: Lock) {
        self.batch.outgoing.push(Statement::plain("ROLLBACK TO job"));
        let state = self.state();
        state.written.push(Footprint::Everything);
        // A lock goes with the savepoint under which it was taken.
        if lock_before != Lock::Held {
            state.lock = lock_before;
            state.now = None;
        }
    }

    fn state(&mut self) -> &mut HostState {
        self.batch.state_of(&self.host)
    }

    fn hand_in_writes(&mut self) {
        self.batch.outgoing.append(&mut self.writes);
        let mut written = std::mem::take(&mut self.written);
        self.state().written.append(&mut written);
    }

    fn open_savepoint(&mut self) {
        if !self.is_straight {
            self.is_straight = true;
            self.batch.outgoing.push(Statement::plain("SAVEPOINT job"));
        }
    }

    /// Runs one statement now, at the cost of a round trip for the whole batch.
    fn send(&mut self, statement: Statement) -> Result<Outcome, StoreError> {
        self.run_straight_through()?;
        self.hand_in_writes();
        Ok(self.batch.send(vec![statement])?.pop().unwrap_or_default())
    }

    /// The same for a statement that could change anything.
    fn send_undeclared(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> Result<Outcome, StoreError> {
        self.written.push(Footprint::Everything);
        self.send(Statement::new(sql, params)?)
    }
}

/// The error only makes the job return.
fn stop<T>() -> Result<T, StoreError> {
    Err(StoreError::new("the job is to be run again"))
}

impl Connection for Attempt<'_, '_> {
    fn read(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        footprint: &[Part<'_>],
        each: EachRow<'_>,
    ) -> Result<(), StoreError> {
        let statement = Statement::new(sql, params)?;
        let meets = |written: &[Footprint]| written.iter().any(|write| write.meets(footprint));
        if meets(&self.written) {
            return self.send(statement)?.for_each_row(each);
        }

        let is_under_lock = self.is_under_lock;
        let is_for_it =
            |note: &&Note| note.statement == statement && note.is_under_lock == is_under_lock;
        if let Some(note) = self.notes.reads.iter().rfind(is_for_it) {
            let since = &self.batch.state_of(&self.host).written[note.writes_seen..];
            if !meets(since) {
                return note.outcome.for_each_row(each);
            }
            self.notes.refreshes += 1;
        }
        if self.is_straight || self.notes.refreshes > MAX_REFRESHES {
            return self.send(statement)?.for_each_row(each);
        }
        self.wants.push(Want::Read { statement, is_under_lock });
        Ok(())
    }

    fn write(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        footprint: &[Part<'_>],
    ) -> Result<(), StoreError> {
        self.writes.push(Statement::new(sql, params)?);
        self.written.push(Footprint::of(footprint));
        Ok(())
    }

    fn claim(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<bool, StoreError> {
        if let Some(was_new) = self.notes.claimed {
            return Ok(was_new);
        }
        let statement = Statement::new(sql, params)?;
        if self.is_straight {
            return Ok(self.send(statement)?.changed == 1);
        }
        self.wants.push(Want::Claim(statement));
        Ok(true)
    }

    fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        let Some(host) = self.host.as_ref().filter(|host| host.as_str() == name) else {
            return self.send_undeclared(LOCK, &[Param::Text(name)]).map(drop);
        };
        if self.is_straight && self.batch.state_of(&self.host).lock == Lock::NotAsked {
            let outcome = self.send(try_lock(host)?)?;
            self.state().lock = Lock::from_try(&outcome)?;
        }
        match self.state().lock {
            // No guess goes past this, since what is read next depends on the time under the lock.
            Lock::NotAsked => self.wants.push(Want::Lock),
            Lock::HeldElsewhere => self.is_locked_out = true,
            Lock::Held => {
                self.is_under_lock = true;
                return Ok(());
            }
        }
        stop()
    }

    fn try_lock(&mut self, name: &str) -> Result<bool, StoreError> {
        self.send_undeclared(TRY_LOCK_IN_SCHEMA, &[Param::Text(name)])?.is_true()
    }

    fn time_under_lock(&mut self, clock: &dyn Fn() -> Timestamp) -> Timestamp {
        *self.state().now.get_or_insert_with(clock)
    }

    fn check_no_guess(&self) -> Result<(), StoreError> {
        if self.wants.is_empty() { Ok(()) } else { stop() }
    }

    fn run_straight_through(&mut self) -> Result<(), StoreError> {
        self.check_no_guess()?;
        self.open_savepoint();
        Ok(())
    }

    fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64, StoreError> {
        Ok(self.send_undeclared(sql, params)?.changed)
    }

    fn query(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        each: EachRow<'_>,
    ) -> Result<(), StoreError> {
        self.send_undeclared(sql, params)?.for_each_row(each)
    }

    fn is_alone(&mut self) -> Result<bool, StoreError> {
        Ok(false)
    }
}
