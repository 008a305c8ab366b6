//! What a host has asked its backend to keep, and what it has still to tell it.

use canonical_jose::Sha256Digest;
use schcp_types::{Entry, HostId, Timestamp};

use super::{Lease, NEVER_LATER, Tx, parsed, time};
use crate::ReservationId;
use crate::store::StoreError;
use crate::store::sql::Param::{Integer, Text};

/// Where a reservation that is not final stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReservationState {
    /// The backend may have it, and no record does yet.
    Intended,
    /// A hold or a booking has it until it is due.
    Kept,
    /// The backend must release it. No record can have it any more.
    Releasing,
}

/// A booking's new state, for the backend to hear of.
pub(crate) struct Change {
    number: i64,
    pub(crate) entry: Entry,
}

impl Tx<'_> {
    pub(crate) fn reservation_state(
        &mut self,
        host: &HostId,
        id: &ReservationId,
    ) -> Result<Option<ReservationState>, StoreError> {
        let sql = "SELECT state FROM reservations WHERE host = $1 AND id = $2";
        self.one(sql, &[Text(host.as_str()), Text(id.as_str())], |row| {
            Ok(match row.text(0)? {
                "intended" => ReservationState::Intended,
                "kept" => ReservationState::Kept,
                _ => ReservationState::Releasing,
            })
        })
    }

    /// The reservation that an earlier try at `request` intended, and that no record has had.
    pub(crate) fn reservation_for(
        &mut self,
        host: &HostId,
        request: Sha256Digest,
    ) -> Result<Option<ReservationId>, StoreError> {
        let sql = "SELECT id FROM reservations WHERE request = $1 AND host = $2";
        let params = [Text(&request.to_string()), Text(host.as_str())];
        self.one(sql, &params, |row| Ok(ReservationId(row.text(0)?.into())))
    }

    pub(crate) fn intend_reservation(
        &mut self,
        host: &HostId,
        id: &ReservationId,
        request: Option<Sha256Digest>,
        until: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO reservations (host, id, request, state, due) VALUES ($1, $2, NULLIF($3, ''), 'intended', $4)
            ON CONFLICT (host, id) DO UPDATE SET due = excluded.due";
        let request = request.map(|request| request.to_string()).unwrap_or_default();
        let params = [Text(host.as_str()), Text(id.as_str()), Text(&request), time(until)];
        self.0.execute(sql, &params).map(drop)
    }

    pub(crate) fn keep_reservation(
        &mut self,
        host: &HostId,
        id: &ReservationId,
        until: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "UPDATE reservations SET state = 'kept', request = NULL, due = $1 WHERE host = $2 AND id = $3";
        self.0.execute(sql, &[time(until), Text(host.as_str()), Text(id.as_str())]).map(drop)
    }

    pub(crate) fn release_reservation(
        &mut self,
        host: &HostId,
        id: &ReservationId,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO reservations (host, id, state, due) VALUES ($1, $2, 'releasing', $3)
            ON CONFLICT (host, id) DO UPDATE SET state = 'releasing', due = excluded.due";
        self.0.execute(sql, &[Text(host.as_str()), Text(id.as_str()), time(now)]).map(drop)
    }

    pub(crate) fn put_off_release(
        &mut self,
        host: &HostId,
        id: &ReservationId,
        later: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "UPDATE reservations SET due = $1 WHERE host = $2 AND id = $3";
        self.0.execute(sql, &[time(later), Text(host.as_str()), Text(id.as_str())]).map(drop)
    }

    /// For one that is final, or that the backend has released.
    pub(crate) fn forget_reservation(
        &mut self,
        host: &HostId,
        id: &ReservationId,
    ) -> Result<(), StoreError> {
        let sql = "DELETE FROM reservations WHERE host = $1 AND id = $2";
        self.0.execute(sql, &[Text(host.as_str()), Text(id.as_str())]).map(drop)
    }

    /// Marks for release whatever has run out.
    pub(crate) fn expire_reservations(
        &mut self,
        host: &HostId,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "UPDATE reservations SET state = 'releasing' WHERE host = $1 AND due <= $2 AND state <> 'releasing'";
        self.0.execute(sql, &[Text(host.as_str()), time(now)]).map(drop)
    }

    pub(crate) fn hosts_with_backend_work(
        &mut self,
        now: Timestamp,
    ) -> Result<Vec<HostId>, StoreError> {
        let sql =
            "SELECT host FROM reservations WHERE due <= $1 OR (due > $2 AND state = 'releasing')
            UNION SELECT host FROM changes WHERE due <= $1 OR due > $2";
        self.all(sql, &[time(now), time(now + NEVER_LATER)], |row| parsed(row, 0))
    }

    /// Takes the releases that are due.
    pub(crate) fn lease_releases(
        &mut self,
        lease: &Lease,
    ) -> Result<Vec<ReservationId>, StoreError> {
        let sql = "UPDATE reservations SET due = $1 WHERE host = $2 AND id IN (
                SELECT id FROM reservations WHERE host = $2 AND state = 'releasing' AND (due <= $3 OR due > $4)
                ORDER BY due LIMIT $5
            ) RETURNING id";
        let params = lease.params([time(lease.due_by + NEVER_LATER)]);
        self.all(sql, &params, |row| Ok(ReservationId(row.text(0)?.into())))
    }

    /// Puts a change behind any others of its booking.
    pub(crate) fn enqueue_change(
        &mut self,
        host: &HostId,
        entry: &Entry,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO changes (host, booking, number, body, due) VALUES (
            $1, $2, (SELECT COALESCE(MAX(number) + 1, 0) FROM changes WHERE host = $1 AND booking = $2), $3, $4)";
        let body = serde_json::to_string(entry).map_err(StoreError::new)?;
        let booking = entry.booking.booking_id.as_str();
        self.0.execute(sql, &[Text(host.as_str()), Text(booking), Text(&body), time(now)]).map(drop)
    }

    /// The same as [`lease_releases`](Self::lease_releases), for the oldest change of each booking.
    pub(crate) fn lease_changes(&mut self, lease: &Lease) -> Result<Vec<Change>, StoreError> {
        let sql = "UPDATE changes SET due = $1 WHERE host = $2 AND (booking, number) IN (
                SELECT booking, number FROM changes AS next WHERE host = $2 AND (due <= $3 OR due > $4)
                AND number = (SELECT MIN(number) FROM changes WHERE host = $2 AND booking = next.booking)
                ORDER BY due LIMIT $5
            ) RETURNING number, body";
        let params = lease.params([time(lease.due_by + NEVER_LATER)]);
        self.all(sql, &params, |row| {
            Ok(Change { number: row.integer(0)?, entry: super::json(row, 1)? })
        })
    }

    /// With no time to try `again`, the backend has heard it.
    pub(crate) fn end_telling(
        &mut self,
        host: &HostId,
        change: &Change,
        again: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        // The body too, since a number is used again once its booking has no change left.
        let body = serde_json::to_string(&change.entry).map_err(StoreError::new)?;
        let booking = change.entry.booking.booking_id.as_str();
        let mut params =
            vec![Text(host.as_str()), Text(booking), Integer(change.number), Text(&body)];
        let Some(again) = again else {
            let sql = "DELETE FROM changes WHERE host = $1 AND booking = $2 AND number = $3 AND body = $4";
            return self.0.execute(sql, &params).map(drop);
        };
        params.insert(0, time(again));
        let sql = "UPDATE changes SET due = $1 WHERE host = $2 AND booking = $3 AND number = $4 AND body = $5";
        self.0.execute(sql, &params).map(drop)
    }
}
