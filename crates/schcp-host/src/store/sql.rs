//! The little that the two databases must each provide. The queries are written once, above this.

use schcp_types::Timestamp;

use super::StoreError;
use super::footprint::Part;

pub(crate) enum Param<'a> {
    Integer(i64),
    Text(&'a str),
    /// In place of an integer.
    Null,
}

pub(crate) trait Row {
    fn integer(&self, column: usize) -> Result<i64, StoreError>;
    fn text(&self, column: usize) -> Result<&str, StoreError>;
}

pub(crate) type EachRow<'a> = &'a mut dyn FnMut(&dyn Row) -> Result<(), StoreError>;

/// Statements use `$1`, `$2` and so on, each first appearing in order.
pub(crate) trait Connection {
    /// Returns how many rows changed.
    fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64, StoreError>;
    fn query(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        each: EachRow<'_>,
    ) -> Result<(), StoreError>;
    /// Keeps out every other transaction that locks `name`, on any node, until this one ends.
    fn lock(&mut self, name: &str) -> Result<(), StoreError>;
    /// Takes a lock of another set, unless another transaction has it. Says whether it did.
    fn try_lock(&mut self, name: &str) -> Result<bool, StoreError>;
    /// Whether no node has this store open. If so, none can open it until this transaction ends.
    fn is_alone(&mut self) -> Result<bool, StoreError>;
    /// Removes erased text from any log that this process controls.
    fn scrub(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    // The rest tell a connection enough for it to save round trips. Others need only the defaults.

    /// A query that changes nothing, and whose result depends only on `footprint`.
    ///
    /// It may [guess](Self::check_no_guess) that there is no row.
    fn read(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        _footprint: &[Part<'_>],
        each: EachRow<'_>,
    ) -> Result<(), StoreError> {
        self.query(sql, params, each)
    }

    /// A statement that changes only `footprint`, and whose result nobody waits for.
    fn write(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        _footprint: &[Part<'_>],
    ) -> Result<(), StoreError> {
        self.execute(sql, params).map(drop)
    }

    /// An insert that needs no lock, and may stand whatever becomes of the job. Says whether it was new.
    ///
    /// It may [guess](Self::check_no_guess) that it was.
    fn claim(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<bool, StoreError> {
        Ok(self.execute(sql, params)? == 1)
    }

    /// The time for work under a lock, which is no earlier than when the lock was taken.
    fn time_under_lock(&mut self, clock: &dyn Fn() -> Timestamp) -> Timestamp {
        clock()
    }

    /// Fails if the job has been given a guess in place of a result, which is done to learn what else
    /// it will ask for. Such a run is thrown away, and the job is started again with the results.
    fn check_no_guess(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// From here on the job runs to its end, with no guess, and is not started again.
    fn run_straight_through(&mut self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// A connection on which a thread of the store begins transactions.
pub(super) trait Session: Connection {
    fn begin(&mut self) -> Result<(), StoreError>;
    fn commit(&mut self) -> Result<(), StoreError>;
    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<(), StoreError>;
}
