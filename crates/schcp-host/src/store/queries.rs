//! Every query, written once for both databases.
//!
//! `column + 0` keeps a planner off that column's index, where another is far narrower.

use std::ops::Range;

use canonical_jose::Sha256Digest;
use schcp_auth::SignedRequest;
use schcp_engine::{Busy, MAX_OCCUPIED, Occupied, ResourceId};
use schcp_types::{Duration, HostId, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreError;
use super::sql::Param::{self, Integer, Text};
use super::sql::{Connection, Row};
use crate::answer::Answer;
use crate::layer::nonce_key;

/// A nonce outlives its request by this much, for nodes whose clocks differ.
const NONCE_MARGIN: Duration = Duration::minutes(5);
const ANSWER_LIFETIME: Duration = Duration::days(1);

/// What a record or an occupant is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Hold,
    Booking,
    Proposal,
}

impl From<Kind> for Param<'_> {
    fn from(kind: Kind) -> Self {
        Text(match kind {
            Kind::Hold => "hold",
            Kind::Booking => "booking",
            Kind::Proposal => "proposal",
        })
    }
}

/// What takes up some time. A proposal's owner is its booking.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Occupant<'a> {
    pub(crate) kind: Kind,
    pub(crate) owner: &'a str,
    pub(crate) occupied: &'a Occupied,
}

/// An open transaction.
pub(crate) struct Tx<'a>(pub(super) &'a mut dyn Connection);

impl Tx<'_> {
    /// Writes to one host's calendar happen one at a time, on all nodes.
    pub(crate) fn lock(&mut self, host: &HostId) -> Result<(), StoreError> {
        self.0.lock(host.as_str())
    }

    /// Fails unless the tables can be read.
    pub(crate) fn ping(&mut self) -> Result<(), StoreError> {
        self.one("SELECT version FROM schcp_migrations", &[], |row| row.integer(0)).map(drop)
    }

    /// Whether the nonce was new.
    pub(crate) fn spend_nonce(&mut self, request: &SignedRequest) -> Result<bool, StoreError> {
        let (id, until) =
            (nonce_key(request).to_string(), request.replayable_until() + NONCE_MARGIN);
        Ok(self.0.execute(
            "INSERT INTO nonces (id, erase_at) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            &[Text(&id[..32]), time(until)],
        )? == 1)
    }

    /// The answer stored under `id`, and whether it was to a request with this fingerprint.
    pub(crate) fn answer(
        &mut self,
        id: Sha256Digest,
        fingerprint: Sha256Digest,
    ) -> Result<Option<(Answer, bool)>, StoreError> {
        self.one(
            "SELECT status, body, fingerprint FROM answers WHERE id = $1",
            &[Text(&id.to_string())],
            |row| {
                Ok((
                    Answer::new(row.integer(0)? as u16, row.text(1)?.into()),
                    row.text(2)?.parse() == Ok(fingerprint),
                ))
            },
        )
    }

    pub(crate) fn keep_answer(
        &mut self,
        id: Sha256Digest,
        fingerprint: Sha256Digest,
        answer: &Answer,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let (id, fingerprint) = (id.to_string(), fingerprint.to_string());
        let params = [
            Text(&id),
            Text(&fingerprint),
            Integer(answer.status.into()),
            Text(&answer.body),
            time(now + ANSWER_LIFETIME),
        ];
        self.0.execute("INSERT INTO answers (id, fingerprint, status, body, erase_at) VALUES ($1, $2, $3, $4, $5)", &params).map(drop)
    }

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
        self.one(sql, &[Text(host.as_str()), kind.into(), Text(id), time(now)], |row| {
            // The parser's message could quote personal details.
            serde_json::from_str(row.text(0)?)
                .map_err(|_| StoreError::new(format_args!("a stored {kind:?} cannot be read")))
        })
    }

    pub(crate) fn keep_record(
        &mut self,
        host: &HostId,
        kind: Kind,
        id: &str,
        record: &impl Serialize,
        erase_at: Timestamp,
    ) -> Result<(), StoreError> {
        let data = serde_json::to_string(record).map_err(StoreError::new)?;
        let sql = "INSERT INTO records (host, kind, id, erase_at, data) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (host, kind, id) DO UPDATE SET erase_at = excluded.erase_at, data = excluded.data";
        self.0
            .execute(
                sql,
                &[Text(host.as_str()), kind.into(), Text(id), time(erase_at), Text(&data)],
            )
            .map(drop)
    }

    /// What overlaps `window` at `now`, apart from what `except` owns.
    pub(crate) fn busy(
        &mut self,
        host: &HostId,
        window: &Range<Timestamp>,
        except: &str,
        now: Timestamp,
    ) -> Result<Busy, StoreError> {
        let sql = "SELECT resource, starts, ends FROM occupancy
            WHERE host = $1 AND starts >= $2 AND starts < $3 AND ends > $4 AND lapses + 0 > $5 AND owner <> $6";
        let params = [
            Text(host.as_str()),
            time(window.start - MAX_OCCUPIED),
            time(window.end),
            time(window.start),
            time(now),
            Text(except),
        ];
        let mut all = Vec::new();
        self.0.query(sql, &params, &mut |row| {
            all.push(Occupied {
                resource: ResourceId(row.text(0)?.into()),
                time: instant(row, 1)?..instant(row, 2)?,
            });
            Ok(())
        })?;
        Ok(all.into_iter().collect())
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

    /// Erases some of what is due, few enough not to hold up guests, and returns how many.
    pub(crate) fn sweep(&mut self, now: Timestamp) -> Result<u64, StoreError> {
        const SWEEPS: [&str; 4] = [
            "DELETE FROM records WHERE erase_at + 0 <= $1 AND (host, kind, id) IN (SELECT host, kind, id FROM records WHERE erase_at <= $1 LIMIT 500)",
            "DELETE FROM occupancy WHERE (host, starts, owner, kind) IN (SELECT host, starts, owner, kind FROM occupancy WHERE lapses <= $1 LIMIT 500) AND lapses + 0 <= $1",
            "DELETE FROM answers WHERE id IN (SELECT id FROM answers WHERE erase_at <= $1 LIMIT 500)",
            "DELETE FROM nonces WHERE id IN (SELECT id FROM nonces WHERE erase_at <= $1 LIMIT 10000)",
        ];
        self.0.lock("schcp sweep")?;
        SWEEPS.into_iter().map(|sql| self.0.execute(sql, &[time(now)])).sum()
    }

    fn one<T>(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        read: impl Fn(&dyn Row) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        let mut found = None;
        self.0.query(sql, params, &mut |row| read(row).map(|value| found = Some(value)))?;
        Ok(found)
    }
}

fn time(time: Timestamp) -> Param<'static> {
    Integer(time.unix_millis())
}

fn instant(row: &dyn Row, column: usize) -> Result<Timestamp, StoreError> {
    row.integer(column).map(Timestamp::from_unix_millis)
}
