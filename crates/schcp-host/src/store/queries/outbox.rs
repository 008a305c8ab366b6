//! Webhooks and mail, from the transaction that causes them until a receiver takes them.
//!
//! No query that sending needs reads more rows as the backlog grows.

use schcp_engine::Notice;
use schcp_types::{BookingId, Duration, HostId, HttpsUrl, Timestamp, TokenId, Webhook};
use serde::Serialize;

use super::{Lease, NEVER_LATER, Tx, instant, parsed, time};
use crate::store::StoreError;
use crate::store::footprint::Part::Name;
use crate::store::sql::Param::{self, Integer, Text};
use crate::store::sql::Row;

/// Whom a message is for, and how it travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channel {
    GuestWebhook,
    OwnerWebhook,
    Mail,
}

impl Channel {
    pub(crate) const ALL: [Self; 3] = [Self::GuestWebhook, Self::OwnerWebhook, Self::Mail];

    /// For how long a message is tried.
    fn retry_period(self) -> Duration {
        match self {
            Self::GuestWebhook => Duration::days(3),
            Self::OwnerWebhook | Self::Mail => Duration::days(7),
        }
    }
}

impl From<Channel> for Param<'_> {
    fn from(channel: Channel) -> Self {
        Text(match channel {
            Channel::GuestWebhook => "guest",
            Channel::OwnerWebhook => "owner",
            Channel::Mail => "mail",
        })
    }
}

/// One channel's first attempts, or its retries.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lane {
    pub(crate) channel: Channel,
    pub(crate) is_retry: bool,
}

impl Lane {
    fn params(self) -> [Param<'static>; 2] {
        [self.channel.into(), Integer(self.is_retry.into())]
    }
}

/// One attempt to deliver a message.
pub(crate) struct Delivery {
    pub(crate) id: TokenId,
    pub(crate) host: HostId,
    pub(crate) channel: Channel,
    /// Where a guest's webhook goes.
    pub(crate) url: Option<HttpsUrl>,
    /// A `Webhook` or a `Notice`, as JSON.
    pub(crate) body: String,
    /// How many attempts came before this one.
    pub(crate) attempts: u32,
}

/// Some messages that wait in the outbox.
pub(crate) struct Waiting {
    pub(crate) count: u64,
    /// When the oldest was written.
    pub(crate) since: Timestamp,
}

struct Message<'a, B> {
    id: &'a TokenId,
    host: &'a HostId,
    channel: Channel,
    booking: Option<&'a BookingId>,
    url: Option<&'a HttpsUrl>,
    body: &'a B,
}

impl Tx<'_> {
    /// Queues a guest's webhook.
    pub(crate) fn enqueue(
        &mut self,
        host: &HostId,
        booking: &BookingId,
        url: &HttpsUrl,
        webhook: &Webhook,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let message = Message {
            id: &webhook.id,
            host,
            channel: Channel::GuestWebhook,
            booking: Some(booking),
            url: Some(url),
            body: webhook,
        };
        self.enqueue_message(message, now)
    }

    /// Queues a notice to an owner. One about a `booking` is erased with it, sent or not.
    pub(crate) fn enqueue_notice(
        &mut self,
        channel: Channel,
        booking: Option<&BookingId>,
        notice: &Notice,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let Notice { id, host, .. } = notice;
        self.enqueue_message(Message { id, host, channel, booking, url: None, body: notice }, now)
    }

    /// Whether any message is due. One that a clock far ahead has put off is first made due.
    pub(crate) fn has_due_messages(&mut self, now: Timestamp) -> Result<bool, StoreError> {
        let bring_back = "UPDATE outbox SET due = $1 WHERE due + 0 > $2";
        self.0.execute(bring_back, &[time(now), time(now + NEVER_LATER)])?;
        let sql = "SELECT due FROM outbox ORDER BY due + 0 LIMIT 1";
        let first_due = self.one(sql, &[], |row| instant(row, 0))?;
        Ok(first_due.is_some_and(|due| due <= now))
    }

    /// The hosts that have a message due in `lane`.
    pub(crate) fn hosts_with_due_messages(
        &mut self,
        lane: Lane,
        now: Timestamp,
    ) -> Result<Vec<HostId>, StoreError> {
        // A loose index scan: it jumps from each host to the next, over all the rows between.
        let sql = "WITH RECURSIVE hosts(name) AS (
                SELECT MIN(host) FROM outbox WHERE channel = $1 AND tried = $2
                UNION ALL
                SELECT (SELECT MIN(host) FROM outbox WHERE channel = $1 AND tried = $2 AND host > name)
                FROM hosts WHERE name IS NOT NULL
            ) SELECT name FROM hosts
            WHERE (SELECT MIN(due) FROM outbox WHERE channel = $1 AND tried = $2 AND host = name) <= $3";
        let [channel, tried] = lane.params();
        self.all(sql, &[channel, tried, time(now)], |row| parsed(row, 0))
    }

    /// Keeps other nodes from a host's messages until this transaction ends, unless one has them now.
    ///
    /// Says whether it did. It never waits, so a node that has stalled holds up no other host.
    pub(crate) fn try_lock_outbox(&mut self, host: &HostId) -> Result<bool, StoreError> {
        self.0.try_lock(&format!("schcp outbox {host}"))
    }

    /// Takes a host's due messages in `lane`, oldest first, or none if another node is taking them.
    pub(crate) fn lease_due(
        &mut self,
        lane: Lane,
        lease: &Lease,
    ) -> Result<Vec<Delivery>, StoreError> {
        if !self.try_lock_outbox(&lease.host)? {
            return Ok(Vec::new());
        }
        // With EXISTS for the booking, PostgreSQL would read every record into a hash table.
        let sql = "UPDATE outbox SET due = $1, attempts = attempts + 1, tried = 1 WHERE id IN (
                SELECT id FROM outbox AS next
                WHERE host = $2 AND due <= $3 AND channel = $4 AND tried = $5 AND erase_at + 0 > $3
                AND (booking = '' OR $3 < (
                    SELECT erase_at FROM records WHERE (host, kind, id) = (next.host, 'booking', next.booking)))
                ORDER BY due LIMIT $6
            ) RETURNING id, url, body, attempts - 1";
        let is_for_guest = lane.channel == Channel::GuestWebhook;
        self.all(sql, &lease.params(lane.params()), |row| {
            Ok(Delivery {
                id: parsed(row, 0)?,
                host: lease.host.clone(),
                channel: lane.channel,
                url: if is_for_guest { Some(parsed(row, 1)?) } else { None },
                body: row.text(2)?.into(),
                attempts: row.integer(3)? as u32,
            })
        })
    }

    pub(crate) fn remove_delivered(&mut self, id: &TokenId) -> Result<(), StoreError> {
        self.0.execute("DELETE FROM outbox WHERE id = $1", &[Text(id.as_str())])?;
        Ok(())
    }

    pub(crate) fn put_off_message(
        &mut self,
        id: &TokenId,
        failure: &str,
        retry_at: Timestamp,
    ) -> Result<(), StoreError> {
        let sql = "UPDATE outbox SET due = $1, failure = $2 WHERE id = $3";
        self.0.execute(sql, &[time(retry_at), Text(failure), Text(id.as_str())])?;
        Ok(())
    }

    /// A host's messages that have failed, and why the one that is due last did.
    pub(crate) fn failed_messages(
        &mut self,
        host: &HostId,
        channel: Channel,
    ) -> Result<Option<(Waiting, String)>, StoreError> {
        let sql = "SELECT COUNT(*) OVER (), MIN(erase_at) OVER (), failure FROM outbox
            WHERE channel = $1 AND tried = 1 AND host = $2 AND failure IS NOT NULL
            ORDER BY due DESC LIMIT 1";
        self.one(sql, &[channel.into(), Text(host.as_str())], |row| {
            Ok((waiting(channel, row)?, row.text(2)?.into()))
        })
    }

    /// Every host's messages in `channel`, if there are any.
    pub(crate) fn waiting_messages(
        &mut self,
        channel: Channel,
    ) -> Result<Option<Waiting>, StoreError> {
        let sql = "SELECT COUNT(*), MIN(erase_at) FROM outbox WHERE channel = $1 GROUP BY channel";
        self.one(sql, &[channel.into()], |row| waiting(channel, row))
    }

    fn enqueue_message(
        &mut self,
        message: Message<'_, impl Serialize>,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let sql =
            "INSERT INTO outbox (id, host, channel, booking, url, body, attempts, due, erase_at)
            VALUES ($1, $2, $3, $4, $5, $6, 0, $7, $8)";
        let body = serde_json::to_string(message.body).map_err(StoreError::new)?;
        let params = [
            Text(message.id.as_str()),
            Text(message.host.as_str()),
            message.channel.into(),
            Text(message.booking.map_or("", BookingId::as_str)),
            Text(message.url.map_or("", HttpsUrl::as_str)),
            Text(&body),
            time(now),
            time(now + message.channel.retry_period()),
        ];
        self.0.write(sql, &params, &[Name(message.id.as_str())])
    }
}

/// Reads a count, and the first time of erasure.
fn waiting(channel: Channel, row: &dyn Row) -> Result<Waiting, StoreError> {
    let count = row.integer(0)?.unsigned_abs();
    Ok(Waiting { count, since: instant(row, 1)? - channel.retry_period() })
}
