//! Erasing what is due, and the record of the clocks that says whether to.

use schcp_types::{Duration, Timestamp};

use super::{Tx, instant, time};
use crate::store::StoreError;
use crate::store::sql::Param::Integer;

/// What a node said of its clock.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ClockReport {
    /// The time that it showed.
    pub(crate) seen: Timestamp,
    /// For how long it had kept step with the monotonic clock.
    pub(crate) held: Duration,
}

/// Each takes the time as `$1`, and reads the whole of its queue.
const QUEUE_SWEEPS: [&str; 2] = [
    "DELETE FROM changes WHERE NOT EXISTS (
        SELECT 1 FROM records WHERE (host, kind, id) = (changes.host, 'booking', changes.booking) AND erase_at + 0 > $1)",
    "DELETE FROM outbox WHERE erase_at <= $1 OR (booking <> '' AND NOT EXISTS (
        SELECT 1 FROM records WHERE (host, kind, id) = (outbox.host, 'booking', outbox.booking) AND erase_at + 0 > $1))",
];

/// Each takes the time as `$1`, and touches few enough rows not to hold up guests.
const SWEEPS: [&str; 9] = [
    "DELETE FROM news WHERE (host, happened, number, booking) IN (
        SELECT host, happened, number, booking FROM news WHERE erase_at <= $1 LIMIT 500)",
    "DELETE FROM records WHERE erase_at + 0 <= $1 AND (host, kind, id) IN (
        SELECT host, kind, id FROM records WHERE erase_at <= $1 LIMIT 500)",
    // A final booking or a block that is over keeps its time until its record goes, but not its address.
    "UPDATE occupancy SET principal = '', address = '', lapses = records.erase_at FROM records
        WHERE (records.host, records.kind, records.id) = (occupancy.host, occupancy.kind, occupancy.owner)
        AND records.erase_at + 0 > $1 AND occupancy.lapses + 0 <= $1 AND occupancy.lapses >= occupancy.ends
        AND (occupancy.host, occupancy.starts, occupancy.owner, occupancy.kind) IN (
            SELECT host, starts, owner, kind FROM occupancy WHERE lapses <= $1 ORDER BY lapses LIMIT 500)",
    "DELETE FROM occupancy WHERE lapses + 0 <= $1
        AND (host, starts, owner, kind) IN (
            SELECT host, starts, owner, kind FROM occupancy WHERE lapses <= $1 ORDER BY lapses LIMIT 500)
        AND (lapses < ends OR NOT EXISTS (
            SELECT 1 FROM records WHERE (host, kind, id) = (occupancy.host, occupancy.kind, occupancy.owner)))",
    "DELETE FROM answers WHERE id IN (SELECT id FROM answers WHERE erase_at <= $1 LIMIT 500)",
    "DELETE FROM revocations WHERE ends + 0 <= $1 AND id IN (SELECT id FROM revocations WHERE ends <= $1 LIMIT 500)",
    "DELETE FROM revokers WHERE erase_at + 0 <= $1 AND (host, address) IN (
        SELECT host, address FROM revokers WHERE erase_at <= $1 LIMIT 500)",
    "DELETE FROM nonces WHERE id IN (SELECT id FROM nonces WHERE erase_at <= $1
        AND EXISTS (SELECT 1 FROM forgotten WHERE minute = nonces.erase_at / 60000) LIMIT 10000)",
    "DELETE FROM forgotten WHERE minute > 0 AND minute < CAST($1 AS BIGINT) / 60000 - 366 * 1440",
];

impl Tx<'_> {
    /// Notes the minutes whose nonces are due. Commit this before [`sweep`](Self::sweep) erases them.
    pub(crate) fn forget_nonces(&mut self, now: Timestamp) -> Result<(), StoreError> {
        let sql = "INSERT INTO forgotten (minute)
            SELECT DISTINCT erase_at / 60000 FROM nonces WHERE erase_at <= $1 ON CONFLICT DO NOTHING";
        self.0.lock("schcp sweep")?;
        self.0.execute(sql, &[time(now)]).map(drop)
    }

    /// Erases the messages that are too old to send, or whose bookings are due to be erased.
    pub(crate) fn sweep_queues(&mut self, now: Timestamp) -> Result<(), StoreError> {
        self.0.lock("schcp sweep")?;
        for sql in QUEUE_SWEEPS {
            self.0.execute(sql, &[time(now)])?;
        }
        Ok(())
    }

    /// Erases some of the rest that is due, and returns how many rows that changed.
    pub(crate) fn sweep(&mut self, now: Timestamp) -> Result<u64, StoreError> {
        self.0.lock("schcp sweep")?;
        SWEEPS.into_iter().map(|sql| self.0.execute(sql, &[time(now)])).sum()
    }

    /// What any node last said of its clock. No other can report until this transaction ends.
    pub(crate) fn last_clock_report(&mut self) -> Result<Option<ClockReport>, StoreError> {
        self.0.lock("schcp sweep")?;
        self.one("SELECT seen, held FROM clock", &[], |row| {
            let held = Duration::from_millis(row.integer(1)?.unsigned_abs());
            Ok(ClockReport { seen: instant(row, 0)?, held: held.map_err(StoreError::new)? })
        })
    }

    pub(crate) fn report_clock(&mut self, report: ClockReport) -> Result<(), StoreError> {
        let sql = "INSERT INTO clock (id, seen, held) VALUES (0, $1, $2)
            ON CONFLICT (id) DO UPDATE SET seen = excluded.seen, held = excluded.held";
        self.0.execute(sql, &[time(report.seen), Integer(report.held.as_millis() as i64)]).map(drop)
    }

    /// Whether there is nothing that a wrong clock could cost.
    pub(crate) fn is_empty(&mut self) -> Result<bool, StoreError> {
        let any = self.one("SELECT kind FROM records LIMIT 1", &[], |_| Ok(()))?;
        Ok(any.is_none())
    }
}
