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
    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<(), StoreError>;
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
    /// Whether no node has this store open. If so, none can open it until this transaction ends.
    fn is_alone(&mut self) -> Result<bool, StoreError>;
    /// Removes erased text from any log that this process controls.
    fn scrub(&mut self) -> Result<(), StoreError> {
        Ok(())
    }

    // The rest tell a connection enough for it to save round trips. Others need only the defaults.

    /// A query that changes nothing, and whose result depends only on `footprint`.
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
    fn claim(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<bool, StoreError> {
        Ok(self.execute(sql, params)? == 1)
    }

    /// The time for work under a lock, which is no earlier than when the lock was taken.
    fn time_under_lock(&mut self, clock: &dyn Fn() -> Timestamp) -> Timestamp {
        clock()
    }

    /// From here on the job runs to its end, and is not started again.
    fn run_straight_through(&mut self) {}
}

/// A connection on which a thread of the store begins transactions.
pub(super) trait Session: Connection {
    fn begin(&mut self) -> Result<(), StoreError>;
}
