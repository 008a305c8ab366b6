//! The time that holds, bookings, change offers and blocks take up.
//!
//! A row counts until it `lapses`. What waits for an answer lapses before it `ends`. A final booking
//! or a block does not, and its row is removed only with its record, so that no clock can free it.

use std::iter::successors;
use std::ops::Range;

use schcp_engine::{Blocked, Busy, Claim, Kept, MAX_OCCUPIED, Occupied, Purpose};
use schcp_types::{Block, Duration, HostId, Slot, Timestamp};

use super::{Kind, Tx, instant, parsed, time};
use crate::store::StoreError;
use crate::store::footprint::Part::{Name, Time};
use crate::store::sql::Param::{self, Text};
use crate::store::sql::Row;

/// What takes up some time. A proposal's holder is its booking.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Occupant<'a> {
    pub(crate) kind: Kind,
    pub(crate) holder: &'a str,
    pub(crate) kept: Kept<'a>,
}

/// Whose quotas a place counts against.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Party<'a> {
    pub(crate) principal: &'a str,
    pub(crate) address: &'a str,
}

impl Party<'_> {
    pub(crate) const NOBODY: Self = Self { principal: "", address: "" };
}

/// An occupant as it is read back.
#[derive(Debug, Clone)]
pub(crate) struct Stay {
    pub(crate) kind: Kind,
    pub(crate) holder: String,
    pub(crate) until: Timestamp,
    pub(crate) claim: Claim,
}

/// How many of a kind a party has, and when the first of them lapses.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) count: i64,
    pub(crate) first_end: Timestamp,
}

/// What is busy at the start of a window.
pub(crate) struct FirstBusy {
    pub(crate) busy: Busy,
    /// If rows may have been left out, the time before which none of them starts.
    pub(crate) complete_until: Option<Timestamp>,
}

/// Rows on their way to being a [`Busy`].
#[derive(Default)]
struct Found {
    claims: Vec<Claim>,
    blocks: Vec<Occupied>,
}

impl Found {
    fn add(&mut self, row: &dyn Row) -> Result<(), StoreError> {
        match row.text(3)? {
            "block" => self.blocks.push(occupied(row)?),
            _ => self.claims.push(claim(row)?),
        }
        Ok(())
    }

    fn into_busy(self) -> Busy {
        Busy::from_iter(self.claims).and(Blocked::from_stored(self.blocks))
    }
}

/// Whose quotas a row counts against, as it is read back.
struct StoredParty {
    principal: String,
    address: String,
}

/// Selects the columns that [`claim`] and [`stay`] read.
macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT resource, starts, ends, kind, service, slot_starts, slot_ends, owner, lapses FROM occupancy ",
            $rest
        )
    };
}

impl Tx<'_> {
    /// What overlaps `window` at `now`, apart from what `except` holds.
    pub(crate) fn busy(
        &mut self,
        host: &HostId,
        window: &Range<Timestamp>,
        except: Option<&str>,
        now: Timestamp,
    ) -> Result<Busy, StoreError> {
        let sql = select!(
            "WHERE host = $1 AND starts >= $2 AND starts < $3 AND ends > $4
            AND lapses + 0 > $5 AND (ends > $5 OR kind = 'block') AND owner <> $6"
        );
        let params = [
            Text(host.as_str()),
            time(window.start - MAX_OCCUPIED),
            time(window.end),
            time(window.start),
            time(now),
            Text(except.unwrap_or_default()),
        ];
        let mut found = Found::default();
        self.0.read(sql, &params, &[Time(window.clone())], &mut |row| found.add(row))?;
        Ok(found.into_busy())
    }

    /// The same from no more than the first 300 rows, which is little enough to read beside others' writes.
    pub(crate) fn first_busy(
        &mut self,
        host: &HostId,
        window: &Range<Timestamp>,
        now: Timestamp,
    ) -> Result<FirstBusy, StoreError> {
        // In the text too, since PostgreSQL plans a statement at each use if its limit is bound.
        const MOST: usize = 300;
        let sql = select!(
            "WHERE host = $1 AND starts >= $2 AND starts < $3 AND ends > $4
            AND lapses + 0 > $5 AND (ends > $5 OR kind = 'block') ORDER BY starts LIMIT 300"
        );
        let params = [
            Text(host.as_str()),
            time(window.start - MAX_OCCUPIED),
            time(window.end),
            time(window.start),
            time(now),
        ];
        let mut found = Found::default();
        let mut count = 0;
        let mut complete_until = None;
        self.0.read(sql, &params, &[Time(window.clone())], &mut |row| {
            count += 1;
            if count == MOST {
                complete_until = Some(instant(row, 1)?);
            }
            found.add(row)
        })?;
        Ok(FirstBusy { busy: found.into_busy(), complete_until })
    }

    /// The holds, bookings and change offers that are live at `now`, earliest first.
    pub(crate) fn stays(&mut self, host: &HostId, now: Timestamp) -> Result<Vec<Stay>, StoreError> {
        let sql = select!(
            "WHERE host = $1 AND starts >= $2 AND lapses + 0 > $3 AND ends > $3 AND kind <> 'block'
            ORDER BY starts, owner"
        );
        self.all(sql, &[Text(host.as_str()), time(now - MAX_OCCUPIED), time(now)], stay)
    }

    /// Those of them that count against `address`, and whose slots start in `window`.
    pub(crate) fn stays_of(
        &mut self,
        host: &HostId,
        address: &str,
        window: &Range<Timestamp>,
        now: Timestamp,
    ) -> Result<Vec<Stay>, StoreError> {
        let sql = select!(
            "WHERE address = $1 AND host = $2 AND kind IN ('hold', 'booking', 'proposal')
            AND lapses > $3 AND lapses < $4 AND slot_starts >= $5 AND slot_starts < $6"
        );
        let params = [
            Text(address),
            Text(host.as_str()),
            time(now),
            time(window.end + MAX_OCCUPIED),
            time(window.start),
            time(window.end),
        ];
        self.all_in(&[Name(address)], sql, &params, stay)
    }

    /// All the time that the owner has blocked, and that has not long passed.
    pub(crate) fn blocks(
        &mut self,
        host: &HostId,
        now: Timestamp,
    ) -> Result<Vec<Blocked>, StoreError> {
        let sql = "SELECT resource, starts, ends FROM occupancy WHERE principal = '' AND host = $1 AND kind = 'block' AND lapses > $2";
        // Blocks are written only by statements that declare no footprint, and so meet every other.
        Ok(Blocked::from_stored(self.all_in(
            &[],
            sql,
            &[Text(host.as_str()), time(now)],
            occupied,
        )?))
    }

    /// Each host that has bookings to come, with how many.
    pub(crate) fn hosts_with_bookings(
        &mut self,
        now: Timestamp,
    ) -> Result<Vec<(HostId, i64)>, StoreError> {
        let sql = "SELECT host, COUNT(*) FROM occupancy
            WHERE kind = 'booking' AND lapses + 0 > $1 AND ends > $1 GROUP BY host ORDER BY host";
        self.all(sql, &[time(now)], |row| Ok((parsed(row, 0)?, row.integer(1)?)))
    }

    /// Removes what waited in `window` and has lapsed, before its time is given to another.
    /// A node whose clock is behind then finds that it has nothing left to confirm.
    pub(crate) fn clear_lapsed(
        &mut self,
        host: &HostId,
        window: &Range<Timestamp>,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let sql =
            "DELETE FROM occupancy WHERE host = $1 AND starts >= $2 AND starts < $3 AND ends > $4
            AND lapses + 0 <= $5 AND lapses < ends";
        let params = [
            Text(host.as_str()),
            time(window.start - MAX_OCCUPIED),
            time(window.end),
            time(window.start),
            time(now),
        ];
        // What has lapsed counts against no party, and is read only by its own row's time.
        self.0.write(sql, &params, &[Time(window.clone())])
    }

    /// Takes the time. If the occupant has it already, only what it is for is written.
    pub(crate) fn occupy(
        &mut self,
        host: &HostId,
        Occupant { kind, holder, kept }: Occupant<'_>,
        party: Party<'_>,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO occupancy
            (host, starts, owner, kind, ends, resource, lapses, principal, address, service, slot_starts, slot_ends)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
            ON CONFLICT (host, starts, owner, kind) DO UPDATE
            SET service = excluded.service, slot_starts = excluded.slot_starts, slot_ends = excluded.slot_ends";
        let params = [
            Text(host.as_str()),
            time(kept.occupied.time.start),
            Text(holder),
            kind.into(),
            time(kept.occupied.time.end),
            Text(&kept.occupied.joined_ids()),
            time(kept.until),
            Text(party.principal),
            Text(party.address),
            Text(kept.service_id.as_str()),
            time(kept.slot.start),
            time(kept.slot.end_or_start()),
        ];
        let taken = kept.occupied.time.clone();
        self.0.write(sql, &params, &[Time(taken), Name(party.principal), Name(party.address)])
    }

    /// Frees the time, and returns the address that it counted against, if it was still kept.
    pub(crate) fn vacate(
        &mut self,
        host: &HostId,
        occupant: Occupant<'_>,
    ) -> Result<Option<String>, StoreError> {
        let Some(party) = self.party_of(host, occupant)? else { return Ok(None) };
        let sql =
            "DELETE FROM occupancy WHERE host = $1 AND starts = $2 AND owner = $3 AND kind = $4";
        let taken = occupant.kept.occupied.time.clone();
        let footprint = [Time(taken), Name(&party.principal), Name(&party.address)];
        self.0.write(sql, &key(host, occupant), &footprint)?;
        Ok(Some(party.address))
    }

    /// The address that an occupant counts against, if its time is still kept.
    pub(crate) fn address_of(
        &mut self,
        host: &HostId,
        occupant: Occupant<'_>,
    ) -> Result<Option<String>, StoreError> {
        Ok(self.party_of(host, occupant)?.map(|party| party.address))
    }

    /// Keeps a block's time, in rows that are no longer than any other.
    pub(crate) fn occupy_block(&mut self, host: &HostId, block: &Block) -> Result<(), StoreError> {
        let sql = "INSERT INTO occupancy (host, starts, owner, kind, ends, resource, lapses, principal, address)
            VALUES ($1, $2, $3, 'block', $4, $5, $6, '', '') ON CONFLICT DO NOTHING";
        let starts = successors(Some(block.time.start), |&start| Some(start + MAX_OCCUPIED));
        for start in starts.take_while(|&start| start < block.time.end) {
            let end = block.time.end.min(start + MAX_OCCUPIED);
            // A buffer can reach back into a block that has just ended.
            let lapses = end + Duration::days(1);
            let params = [
                Text(host.as_str()),
                time(start),
                Text(block.id.as_str()),
                time(end),
                Text(block.resource.as_ref().map_or("", |resource| resource.id.as_str())),
                time(lapses),
            ];
            self.0.execute(sql, &params)?;
        }
        Ok(())
    }

    pub(crate) fn vacate_block(&mut self, host: &HostId, block: &Block) -> Result<(), StoreError> {
        let sql = "DELETE FROM occupancy WHERE host = $1 AND starts >= $2 AND starts < $3 AND owner = $4 AND kind = 'block'";
        let Block { id, time: span, .. } = block;
        let params = [Text(host.as_str()), time(span.start), time(span.end), Text(id.as_str())];
        self.0.execute(sql, &params).map(drop)
    }

    pub(crate) fn usage_by_principal(
        &mut self,
        host: &HostId,
        kind: Kind,
        principal: &str,
        now: Timestamp,
    ) -> Result<Usage, StoreError> {
        let sql = "SELECT COUNT(*), COALESCE(MIN(lapses), 0) FROM occupancy WHERE principal = $1 AND host = $2 AND kind = $3 AND lapses > $4";
        self.usage(principal, sql, &[Text(principal), Text(host.as_str()), kind.into(), time(now)])
    }

    pub(crate) fn usage_by_address(
        &mut self,
        host: &HostId,
        kind: Kind,
        address: &str,
        now: Timestamp,
    ) -> Result<Usage, StoreError> {
        let sql = "SELECT COUNT(*), COALESCE(MIN(lapses), 0) FROM occupancy WHERE address = $1 AND host = $2 AND kind = $3 AND lapses > $4";
        self.usage(address, sql, &[Text(address), Text(host.as_str()), kind.into(), time(now)])
    }

    fn usage(
        &mut self,
        party: &str,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> Result<Usage, StoreError> {
        let read =
            |row: &dyn Row| Ok(Usage { count: row.integer(0)?, first_end: instant(row, 1)? });
        let usage = self.one_in(&[Name(party)], sql, params, read)?;
        Ok(usage.unwrap_or(Usage { count: 0, first_end: Timestamp::MAX }))
    }

    fn party_of(
        &mut self,
        host: &HostId,
        occupant: Occupant<'_>,
    ) -> Result<Option<StoredParty>, StoreError> {
        let sql = "SELECT principal, address FROM occupancy WHERE host = $1 AND starts = $2 AND owner = $3 AND kind = $4";
        let footprint = [Time(occupant.kept.occupied.time.clone())];
        self.one_in(&footprint, sql, &key(host, occupant), |row| {
            Ok(StoredParty { principal: row.text(0)?.into(), address: row.text(1)?.into() })
        })
    }
}

/// The primary key of an occupant's row.
fn key<'a>(host: &'a HostId, Occupant { kind, holder, kept }: Occupant<'a>) -> [Param<'a>; 4] {
    [Text(host.as_str()), time(kept.occupied.time.start), Text(holder), kind.into()]
}

fn occupied(row: &dyn Row) -> Result<Occupied, StoreError> {
    Ok(Occupied::from_joined_ids(row.text(0)?, instant(row, 1)?..instant(row, 2)?))
}

fn claim(row: &dyn Row) -> Result<Claim, StoreError> {
    let occupied = occupied(row)?;
    // A node that has not been upgraded yet names no service.
    let Ok(service_id) = row.text(4)?.parse() else {
        return Ok(Claim { occupied, purpose: None });
    };
    let start = instant(row, 5)?;
    let end = Some(instant(row, 6)?).filter(|&end| start < end);
    let is_move = row.text(3)? == "proposal";
    Ok(Claim {
        occupied,
        purpose: Some(Purpose { service_id, slot: Slot { start, end }, is_move }),
    })
}

fn stay(row: &dyn Row) -> Result<Stay, StoreError> {
    let kind = match row.text(3)? {
        "hold" => Kind::Hold,
        "proposal" => Kind::Proposal,
        _ => Kind::Booking,
    };
    Ok(Stay { kind, holder: row.text(7)?.into(), until: instant(row, 8)?, claim: claim(row)? })
}
