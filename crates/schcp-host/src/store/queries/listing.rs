//! One principal's holds and bookings, in the order of their ids.

use schcp_engine::{BookingRecord, HoldRecord};
use schcp_types::{HostId, Listed, PrincipalId, Timestamp};

use super::{Tx, json, time};
use crate::store::StoreError;
use crate::store::sql::Param::{Integer, Text};

/// A stretch of one principal's records.
pub(crate) struct Stretch<'a> {
    pub(crate) host: &'a HostId,
    pub(crate) principal: PrincipalId,
    /// The id that it follows, which is empty at the start.
    pub(crate) after: &'a str,
    pub(crate) most: usize,
}

impl Tx<'_> {
    /// The holds that still keep time.
    pub(crate) fn holds_of(
        &mut self,
        stretch: Stretch<'_>,
        now: Timestamp,
    ) -> Result<Vec<HoldRecord>, StoreError> {
        let sql = "SELECT data FROM records WHERE host = $1 AND kind = 'hold' AND id IN (
                SELECT owner FROM occupancy WHERE principal = $2 AND host = $1 AND kind = 'hold' AND lapses > $3 AND owner > $4)
            ORDER BY id LIMIT $5";
        let params = [
            Text(stretch.host.as_str()),
            Text(&stretch.principal.0.to_string()),
            time(now),
            Text(stretch.after),
            Integer(stretch.most as i64),
        ];
        self.all(sql, &params, |row| json(row, 0))
    }

    /// Only a booking's row has a principal, and only one that has not ended has a start.
    pub(crate) fn bookings_of(
        &mut self,
        stretch: Stretch<'_>,
        which: Listed,
        now: Timestamp,
    ) -> Result<Vec<BookingRecord>, StoreError> {
        let sql = "SELECT data FROM records WHERE host = $1 AND principal = $2 AND principal <> '' AND id > $3
            AND erase_at + 0 > $4 AND (CAST($5 AS BIGINT) = 1 OR starts IS NOT NULL) ORDER BY id LIMIT $6";
        let params = [
            Text(stretch.host.as_str()),
            Text(&stretch.principal.0.to_string()),
            Text(stretch.after),
            time(now),
            Integer((which == Listed::All).into()),
            Integer(stretch.most as i64),
        ];
        self.all(sql, &params, |row| json(row, 0))
    }

    /// Whether `principal` has a booking here, in any status.
    pub(crate) fn has_booking(
        &mut self,
        host: &HostId,
        principal: PrincipalId,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        let first = Stretch { host, principal, after: "", most: 1 };
        Ok(!self.bookings_of(first, Listed::All, now)?.is_empty())
    }
}
