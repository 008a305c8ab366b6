//! The time that holds, bookings, change offers and blocks take up.

use std::ops::Range;

use schcp_engine::{Blocked, Busy, MAX_OCCUPIED, Occupied, ResourceId};
use schcp_types::{HostId, Timestamp};

use super::{Kind, Tx, time};
use crate::store::StoreError;
use crate::store::sql::Param::Text;
use crate::store::sql::Row;

/// What takes up some time. A proposal's owner is its booking.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Occupant<'a> {
    pub(crate) kind: Kind,
    pub(crate) owner: &'a str,
    pub(crate) occupied: &'a Occupied,
}

impl Tx<'_> {
    /// What overlaps `window` at `now`, apart from what `except` owns.
    pub(crate) fn busy(
        &mut self,
        host: &HostId,
        window: &Range<Timestamp>,
        except: &str,
        now: Timestamp,
    ) -> Result<Busy, StoreError> {
        let sql = "SELECT resource, starts, ends, kind FROM occupancy
            WHERE host = $1 AND starts >= $2 AND starts < $3 AND ends > $4 AND lapses + 0 > $5 AND owner <> $6";
        let params = [
            Text(host.as_str()),
            time(window.start - MAX_OCCUPIED),
            time(window.end),
            time(window.start),
            time(now),
            Text(except),
        ];
        let (mut taken, mut blocks) = (Vec::new(), Vec::new());
        self.0.query(sql, &params, &mut |row| {
            let time = instant(row, 1)?..instant(row, 2)?;
            match row.text(3)? {
                "block" => blocks.push(time),
                _ => taken.push(Occupied { resource: ResourceId(row.text(0)?.into()), time }),
            }
            Ok(())
        })?;
        Ok(Busy::from_iter(taken).and((!blocks.is_empty()).then(|| Blocked::new(None, blocks))))
    }

    /// Removes the holds that have lapsed around `window`, before their time is given to another.
    /// A node whose clock is behind then finds that it has nothing left to confirm.
    pub(crate) fn clear_lapsed(
        &mut self,
        host: &HostId,
        window: &Range<Timestamp>,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "DELETE FROM occupancy WHERE host = $1 AND starts >= $2 AND starts < $3 AND lapses + 0 <= $4";
        self.0
            .execute(
                sql,
                &[
                    Text(host.as_str()),
                    time(window.start - MAX_OCCUPIED),
                    time(window.end),
                    time(now),
                ],
            )
            .map(drop)
    }

    pub(crate) fn occupy(
        &mut self,
        host: &HostId,
        occupant: Occupant<'_>,
        lapses: Timestamp,
        principal: &str,
        address: &str,
    ) -> Result<(), StoreError> {
        let Occupant { kind, owner, occupied: Occupied { resource, time: span } } = occupant;
        let sql = "INSERT INTO occupancy (host, starts, owner, kind, ends, resource, lapses, principal, address)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        let params = [
            Text(host.as_str()),
            time(span.start),
            Text(owner),
            kind.into(),
            time(span.end),
            Text(&resource.0),
            time(lapses),
            Text(principal),
            Text(address),
        ];
        self.0.execute(sql, &params).map(drop)
    }

    /// Frees the time, and returns the address that it counted against, if it was still kept.
    pub(crate) fn vacate(
        &mut self,
        host: &HostId,
        Occupant { kind, owner, occupied }: Occupant<'_>,
    ) -> Result<Option<String>, StoreError> {
        let sql = "DELETE FROM occupancy WHERE host = $1 AND starts = $2 AND owner = $3 AND kind = $4 RETURNING address";
        self.one(
            sql,
            &[Text(host.as_str()), time(occupied.time.start), Text(owner), kind.into()],
            |row| Ok(row.text(0)?.into()),
        )
    }

    /// For the principal and then the address: how many of `kind` are live, and when the first lapses.
    pub(crate) fn live(
        &mut self,
        host: &HostId,
        kind: Kind,
        principal: &str,
        address: &str,
        now: Timestamp,
    ) -> Result<[(i64, Timestamp); 2], StoreError> {
        let mut count = |sql, who| {
            let found =
                self.one(sql, &[Text(who), Text(host.as_str()), kind.into(), time(now)], |row| {
                    Ok((row.integer(0)?, instant(row, 1)?))
                });
            found.map(|found| found.unwrap_or((0, now)))
        };
        Ok([
            count(
                "SELECT COUNT(*), COALESCE(MIN(lapses), 0) FROM occupancy WHERE principal = $1 AND host = $2 AND kind = $3 AND lapses > $4",
                principal,
            )?,
            count(
                "SELECT COUNT(*), COALESCE(MIN(lapses), 0) FROM occupancy WHERE address = $1 AND host = $2 AND kind = $3 AND lapses > $4",
                address,
            )?,
        ])
    }
}

fn instant(row: &dyn Row, column: usize) -> Result<Timestamp, StoreError> {
    row.integer(column).map(Timestamp::from_unix_millis)
}
