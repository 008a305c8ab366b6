//! Holds, bookings and all that an owner keeps, each as JSON under its host, kind and id.

use std::ops::Range;

use schcp_engine::{BookingRecord, MAX_OCCUPIED};
use schcp_types::{BookingId, HostId, PrincipalId, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Kind, Tx, parsed, time};
use crate::store::StoreError;
use crate::store::footprint::Part::Name;
use crate::store::sql::Param::{Integer, Null, Text};
use crate::store::sql::Row;

/// What a record is looked up by. Only a booking has the optional ones.
struct Indexed {
    erase_at: Timestamp,
    /// The start of its slot, while it occupies time.
    starts: Option<Timestamp>,
    /// Its deadline, while something in it waits.
    due: Option<Timestamp>,
    principal: Option<PrincipalId>,
}

impl Tx<'_> {
    /// A record past its erasure is gone, whether or not it has been swept yet.
    pub(crate) fn record<T: DeserializeOwned>(
        &mut self,
        host: &HostId,
        kind: Kind,
        id: &str,
        now: Timestamp,
    ) -> Result<Option<T>, StoreError> {
        let sql =
            "SELECT data FROM records WHERE host = $1 AND kind = $2 AND id = $3 AND erase_at > $4";
        self.one_in(
            &[Name(id)],
            sql,
            &[Text(host.as_str()), kind.into(), Text(id), time(now)],
            data,
        )
    }

    /// Every record of a kind. Use it only for kinds whose number is limited.
    pub(crate) fn records<T: DeserializeOwned>(
        &mut self,
        host: &HostId,
        kind: Kind,
        now: Timestamp,
    ) -> Result<Vec<T>, StoreError> {
        let sql = "SELECT data FROM records WHERE host = $1 AND kind = $2 AND erase_at + 0 > $3 ORDER BY id";
        self.all(sql, &[Text(host.as_str()), kind.into(), time(now)], data)
    }

    /// How many there are of a kind, besides the one with this id.
    pub(crate) fn count_others(
        &mut self,
        host: &HostId,
        kind: Kind,
        id: &str,
        now: Timestamp,
    ) -> Result<i64, StoreError> {
        let sql = "SELECT COUNT(*) FROM records WHERE host = $1 AND kind = $2 AND id <> $3 AND erase_at + 0 > $4";
        let params = [Text(host.as_str()), kind.into(), Text(id), time(now)];
        let count = self.one(sql, &params, |row| row.integer(0))?;
        Ok(count.unwrap_or(0))
    }

    pub(crate) fn keep_record(
        &mut self,
        host: &HostId,
        kind: Kind,
        id: &str,
        record: &impl Serialize,
        erase_at: Timestamp,
    ) -> Result<(), StoreError> {
        let indexed = Indexed { erase_at, starts: None, due: None, principal: None };
        self.upsert(host, kind, id, record, indexed)
    }

    pub(crate) fn keep_booking(
        &mut self,
        host: &HostId,
        record: &BookingRecord,
    ) -> Result<(), StoreError> {
        let booking = &record.booking;
        let indexed = Indexed {
            erase_at: record.erase_at(),
            starts: record.own_time().map(|_| booking.slot.start),
            due: record.deadline(),
            principal: Some(record.principal),
        };
        self.upsert(host, Kind::Booking, booking.booking_id.as_str(), record, indexed)
    }

    /// Whether there was such a record.
    pub(crate) fn remove_record(
        &mut self,
        host: &HostId,
        kind: Kind,
        id: &str,
    ) -> Result<bool, StoreError> {
        let sql = "DELETE FROM records WHERE host = $1 AND kind = $2 AND id = $3";
        Ok(self.0.execute(sql, &[Text(host.as_str()), kind.into(), Text(id)])? == 1)
    }

    pub(crate) fn remove_records(&mut self, host: &HostId, kind: Kind) -> Result<(), StoreError> {
        let sql = "DELETE FROM records WHERE host = $1 AND kind = $2";
        self.0.execute(sql, &[Text(host.as_str()), kind.into()])?;
        Ok(())
    }

    /// The first bookings that occupy time and could overlap `window`.
    pub(crate) fn bookings_near(
        &mut self,
        host: &HostId,
        window: &Range<Timestamp>,
        most: usize,
        now: Timestamp,
    ) -> Result<Vec<BookingRecord>, StoreError> {
        let sql = "SELECT data FROM records WHERE host = $1 AND starts >= $2 AND starts < $3 AND erase_at + 0 > $4
            ORDER BY starts LIMIT $5";
        let from = time(window.start - MAX_OCCUPIED);
        let to = time(window.end);
        self.all(sql, &[Text(host.as_str()), from, to, time(now), Integer(most as i64)], data)
    }

    /// The next `most` bookings on record by id, from the start or else from just past `after`.
    pub(crate) fn bookings_after(
        &mut self,
        host: &HostId,
        after: Option<&BookingId>,
        most: usize,
        now: Timestamp,
    ) -> Result<Vec<BookingRecord>, StoreError> {
        let sql = "SELECT data FROM records WHERE host = $1 AND kind = 'booking' AND id > $2 AND erase_at + 0 > $3
            ORDER BY id LIMIT $4";
        let after = Text(after.map_or("", BookingId::as_str));
        self.all(sql, &[Text(host.as_str()), after, time(now), Integer(most as i64)], data)
    }

    /// The bookings in which something still waits, by deadline.
    pub(crate) fn waiting(
        &mut self,
        host: &HostId,
        most: usize,
        now: Timestamp,
    ) -> Result<Vec<BookingRecord>, StoreError> {
        let sql = "SELECT data FROM records WHERE host = $1 AND due > $2 ORDER BY due LIMIT $3";
        self.all(sql, &[Text(host.as_str()), time(now), Integer(most as i64)], data)
    }

    /// The hosts that have a booking whose deadline has come.
    pub(crate) fn hosts_with_overdue(&mut self, now: Timestamp) -> Result<Vec<HostId>, StoreError> {
        let sql = "SELECT DISTINCT host FROM records WHERE due <= $1 AND erase_at + 0 > $1";
        self.all(sql, &[time(now)], |row| parsed(row, 0))
    }

    /// Up to 100 bookings at `host` whose deadline has come, oldest first.
    pub(crate) fn overdue(
        &mut self,
        host: &HostId,
        now: Timestamp,
    ) -> Result<Vec<BookingId>, StoreError> {
        let sql = "SELECT id FROM records WHERE host = $1 AND due <= $2 AND erase_at + 0 > $2 ORDER BY due LIMIT 100";
        self.all(sql, &[Text(host.as_str()), time(now)], |row| parsed(row, 0))
    }

    /// Every host that has a record.
    pub(crate) fn hosts(&mut self) -> Result<Vec<HostId>, StoreError> {
        self.all("SELECT DISTINCT host FROM records", &[], |row| parsed(row, 0))
    }

    fn upsert(
        &mut self,
        host: &HostId,
        kind: Kind,
        id: &str,
        record: &impl Serialize,
        indexed: Indexed,
    ) -> Result<(), StoreError> {
        let data = serde_json::to_string(record).map_err(StoreError::new)?;
        let principal = indexed.principal.map(|it| it.0.to_string()).unwrap_or_default();
        let sql = "INSERT INTO records (host, kind, id, erase_at, data, starts, due, principal)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
            ON CONFLICT (host, kind, id) DO UPDATE
            SET erase_at = excluded.erase_at, data = excluded.data, starts = excluded.starts, due = excluded.due";
        let params = [
            Text(host.as_str()),
            kind.into(),
            Text(id),
            time(indexed.erase_at),
            Text(&data),
            indexed.starts.map_or(Null, time),
            indexed.due.map_or(Null, time),
            Text(&principal),
        ];
        self.0.write(sql, &params, &[Name(id)])
    }
}

fn data<T: DeserializeOwned>(row: &dyn Row) -> Result<T, StoreError> {
    super::json(row, 0)
}
