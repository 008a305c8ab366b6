//! Every query, written once for both databases.
//!
//! `column + 0` keeps a planner off that column's index, where another is far narrower.

mod backend;
mod erasure;
mod lease;
mod listing;
mod news;
mod occupancy;
mod outbox;
mod records;
mod revocations;

use canonical_jose::Sha256Digest;
use schcp_auth::SignedRequest;
use schcp_types::{Duration, HostId, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::backend::{Change, ReservationState};
pub(crate) use self::erasure::ClockReport;
pub(crate) use self::lease::Lease;
pub(crate) use self::listing::Stretch;
pub(crate) use self::news::{RecentChange, StoredChange};
pub(crate) use self::occupancy::{FirstBusy, Occupant, Party, Stay, Usage};
pub(crate) use self::outbox::{Channel, Delivery, Lane};
pub(crate) use self::revocations::{RevocationCount, StoredRevocation};
use super::StoreError;
use super::footprint::Part::{self, Name};
use super::sql::Param::{self, Integer, Text};
use super::sql::{Connection, Row};
use crate::Clock;
use crate::nonces::nonce_key;

/// A nonce outlives its request by this much, for nodes whose clocks differ.
const NONCE_MARGIN: Duration = Duration::minutes(5);
const ANSWER_LIFETIME: Duration = Duration::days(1);
/// No retry is put off for longer. One that is due later than this was put off by a clock that was ahead.
const NEVER_LATER: Duration = Duration::minutes(65);

/// An answer's status and JSON body, as they are kept for a retry.
#[derive(Debug, Clone)]
pub(crate) struct StoredAnswer {
    pub(crate) status: u16,
    pub(crate) body: String,
}

impl StoredAnswer {
    pub(crate) fn json(status: u16, body: &impl Serialize) -> Self {
        Self { status, body: serde_json::to_string(body).expect("every body has a JSON form") }
    }
}

/// What a record or an occupant is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Hold,
    Booking,
    Proposal,
    Contact,
    Rule,
    Block,
    /// The last good reading of another calendar.
    Calendar,
    Feed,
    SignIn,
    Session,
}

impl From<Kind> for Param<'_> {
    fn from(kind: Kind) -> Self {
        Text(match kind {
            Kind::Hold => "hold",
            Kind::Booking => "booking",
            Kind::Proposal => "proposal",
            Kind::Contact => "contact",
            Kind::Rule => "rule",
            Kind::Block => "block",
            Kind::Calendar => "calendar",
            Kind::Feed => "feed",
            Kind::SignIn => "sign-in",
            Kind::Session => "session",
        })
    }
}

/// An open transaction.
pub(crate) struct Tx<'a>(pub(super) &'a mut dyn Connection);

impl Tx<'_> {
    /// Writes to one host's calendar happen one at a time, on all nodes.
    pub(crate) fn lock(&mut self, host: &HostId) -> Result<(), StoreError> {
        self.0.lock(host.as_str())
    }

    /// The time for work under the host's lock.
    pub(crate) fn time_under_lock(&mut self, clock: &Clock) -> Timestamp {
        self.0.time_under_lock(&**clock)
    }

    /// For work that must not be stopped and started again from here on.
    pub(crate) fn run_straight_through(&mut self) -> Result<(), StoreError> {
        self.0.run_straight_through()
    }

    /// Whether a result so far was only a guess, made to learn what else the work asks for.
    /// If so, this run is thrown away, and the next has the true results.
    pub(crate) fn has_guessed(&self) -> bool {
        self.0.check_no_guess().is_err()
    }

    /// Ends such a run before a step that is too costly to waste, as signing is.
    pub(crate) fn stop_if_guessed(&self) -> Result<(), StoreError> {
        self.0.check_no_guess()
    }

    /// Fails unless the tables can be read and written, which on a full disk they cannot.
    pub(crate) fn ping(&mut self) -> Result<(), StoreError> {
        let write = "INSERT INTO nonces (id, erase_at) VALUES ('ping', 0)
            ON CONFLICT (id) DO UPDATE SET erase_at = nonces.erase_at + 1";
        self.0.execute(write, &[])?;
        self.one("SELECT version FROM schcp_migrations", &[], |row| row.integer(0)).map(drop)
    }

    /// Whether the nonce was new.
    pub(crate) fn spend_nonce(&mut self, request: &SignedRequest) -> Result<bool, StoreError> {
        let id = nonce_key(request).to_string();
        self.keep_nonce(&id[..32], request.replayable_until() + NONCE_MARGIN)
    }

    /// Whether it was new. In a minute whose nonces have been erased, that cannot be known.
    pub(super) fn keep_nonce(&mut self, id: &str, erase_at: Timestamp) -> Result<bool, StoreError> {
        let sql = "INSERT INTO nonces (id, erase_at) SELECT CAST($1 AS TEXT), CAST($2 AS BIGINT)
            WHERE NOT EXISTS (SELECT 1 FROM forgotten WHERE minute = CAST($2 AS BIGINT) / 60000)
            ON CONFLICT DO NOTHING";
        self.0.claim(sql, &[Text(id), time(erase_at)])
    }

    pub(super) fn live_nonces(
        &mut self,
        now: Timestamp,
    ) -> Result<Vec<(String, Timestamp)>, StoreError> {
        let sql = "SELECT id, erase_at FROM nonces WHERE erase_at > $1";
        self.all(sql, &[time(now)], |row| Ok((row.text(0)?.into(), instant(row, 1)?)))
    }

    /// The answer stored under `id`, with the fingerprint of its request.
    pub(crate) fn answer(
        &mut self,
        id: Sha256Digest,
    ) -> Result<Option<(Sha256Digest, StoredAnswer)>, StoreError> {
        let sql = "SELECT fingerprint, status, body FROM answers WHERE id = $1";
        let id = id.to_string();
        self.one_in(&[Name(&id)], sql, &[Text(&id)], |row| {
            let answer = StoredAnswer { status: row.integer(1)? as u16, body: row.text(2)?.into() };
            Ok((parsed(row, 0)?, answer))
        })
    }

    pub(crate) fn keep_answer(
        &mut self,
        id: Sha256Digest,
        fingerprint: Sha256Digest,
        answer: &StoredAnswer,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO answers (id, fingerprint, status, body, erase_at) VALUES ($1, $2, $3, $4, $5)";
        let id = id.to_string();
        let params = [
            Text(&id),
            Text(&fingerprint.to_string()),
            Integer(answer.status.into()),
            Text(&answer.body),
            time(now + ANSWER_LIFETIME),
        ];
        self.0.write(sql, &params, &[Name(&id)])
    }

    /// [`one`](Self::one), for a query that changes nothing and depends only on `footprint`.
    fn one_in<T>(
        &mut self,
        footprint: &[Part<'_>],
        sql: &'static str,
        params: &[Param<'_>],
        read: impl Fn(&dyn Row) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        self.all_in(footprint, sql, params, read).map(|mut rows| rows.pop())
    }

    /// The same for [`all`](Self::all).
    fn all_in<T>(
        &mut self,
        footprint: &[Part<'_>],
        sql: &'static str,
        params: &[Param<'_>],
        read: impl Fn(&dyn Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let mut rows = Vec::new();
        self.0.read(sql, params, footprint, &mut |row| read(row).map(|value| rows.push(value)))?;
        Ok(rows)
    }

    fn one<T>(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        read: impl Fn(&dyn Row) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        self.all(sql, params, read).map(|mut rows| rows.pop())
    }

    fn all<T>(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        read: impl Fn(&dyn Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let mut rows = Vec::new();
        self.0.query(sql, params, &mut |row| read(row).map(|value| rows.push(value)))?;
        Ok(rows)
    }
}

fn time(time: Timestamp) -> Param<'static> {
    Integer(time.unix_millis())
}

fn instant(row: &dyn Row, column: usize) -> Result<Timestamp, StoreError> {
    row.integer(column).map(Timestamp::from_unix_millis)
}

fn json<T: DeserializeOwned>(row: &dyn Row, column: usize) -> Result<T, StoreError> {
    // The parser's message could quote personal details.
    serde_json::from_str(row.text(column)?)
        .map_err(|_| StoreError::new("a stored record cannot be read"))
}

fn parsed<T: std::str::FromStr>(row: &dyn Row, column: usize) -> Result<T, StoreError> {
    row.text(column)?.parse().map_err(|_| StoreError::new("a stored value cannot be read"))
}
