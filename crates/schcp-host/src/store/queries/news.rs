//! What happened to a host's bookings lately.

use std::sync::atomic::{AtomicI64, Ordering};

use schcp_engine::{Actor, BookingRecord, Change, ChangeKind};
use schcp_types::{BookingId, HostId, Slot, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Tx, instant, json, time};
use crate::store::StoreError;
use crate::store::footprint::Part::Name;
use crate::store::sql::Param::{Integer, Text};

/// Orders the changes that this process makes within one millisecond.
static NEXT_NUMBER: AtomicI64 = AtomicI64::new(0);

/// All that is stored of a [`Change`]. None of it is about the guest (spec §7.6).
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredChange {
    pub(crate) kind: ChangeKind,
    pub(crate) by: Actor,
    pub(crate) slot: Slot,
    pub(crate) moved_from: Option<Slot>,
}

/// A change, with its booking as that stands now.
pub(crate) struct RecentChange {
    pub(crate) at: Timestamp,
    pub(crate) change: StoredChange,
    pub(crate) record: BookingRecord,
}

impl Tx<'_> {
    pub(crate) fn keep_change(
        &mut self,
        host: &HostId,
        change: &Change,
        erase_at: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO news (host, happened, number, booking, data, erase_at)
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
        let Change { at, kind, by, slot, moved_from, .. } = *change;
        let stored = StoredChange { kind, by, slot, moved_from };
        let data = serde_json::to_string(&stored).map_err(StoreError::new)?;
        let booking = change.entry.booking.booking_id.as_str();
        let params = [
            Text(host.as_str()),
            time(at),
            Integer(NEXT_NUMBER.fetch_add(1, Ordering::Relaxed)),
            Text(booking),
            Text(&data),
            time(erase_at),
        ];
        self.0.write(sql, &params, &[Name(booking)])
    }

    /// Has the changes to a booking erased by `erase_at`, if they were to be kept longer.
    pub(crate) fn erase_changes_by(
        &mut self,
        host: &HostId,
        booking: &BookingId,
        erase_at: Timestamp,
    ) -> Result<(), StoreError> {
        let sql =
            "UPDATE news SET erase_at = $1 WHERE host = $2 AND booking = $3 AND erase_at + 0 > $1";
        let params = [time(erase_at), Text(host.as_str()), Text(booking.as_str())];
        self.0.write(sql, &params, &[Name(booking.as_str())])
    }

    /// The latest changes, newest first.
    pub(crate) fn recent_changes(
        &mut self,
        host: &HostId,
        most: usize,
        now: Timestamp,
    ) -> Result<Vec<RecentChange>, StoreError> {
        let sql = "SELECT happened, latest.data, records.data FROM (
                SELECT host, happened, number, booking, data FROM news WHERE host = $1 AND erase_at + 0 > $2
                ORDER BY happened DESC, number DESC LIMIT $3
            ) AS latest JOIN records
            ON (records.host, records.kind, records.id) = (latest.host, 'booking', latest.booking)
            WHERE records.erase_at + 0 > $2 ORDER BY happened DESC, number DESC";
        self.all(sql, &[Text(host.as_str()), time(now), Integer(most as i64)], |row| {
            Ok(RecentChange { at: instant(row, 0)?, change: json(row, 1)?, record: json(row, 2)? })
        })
    }
}
