//! Keeping an owner informed: recent changes for their page, and notices by mail and webhook.

#[cfg(feature = "mail")]
mod letter;
#[cfg(feature = "mail")]
mod smtp;

use schcp_engine::{
    Actor, BookingRecord, Change, HostConfig, Medium, Notice, OwnerNews, Topic, Undelivered,
};
use schcp_types::{Duration, HostId, Refusal, Timestamp, TokenId};

#[cfg(feature = "mail")]
pub use self::smtp::{Smtp, SmtpError};
use super::Server;
use super::answer::unknown_route;
use super::ledger::{Ledger, random};
use crate::StoreError;
use crate::store::{Channel, RecentChange, StoredChange, Tx};

/// For how long a change is shown, unless its booking is erased sooner.
const RECENT: Duration = Duration::days(7);
const MAX_CHANGES: usize = 50;

impl Server {
    /// What has happened lately at the host `id`, and what could not be sent to its owner.
    ///
    /// The caller answers for who is asking.
    ///
    /// # Errors
    ///
    /// `unknown_route` if there is no such host, and `try_again` if the store fails.
    pub async fn news(&self, id: &HostId) -> Result<OwnerNews, Refusal> {
        let tenant = self.0.tenant(id).ok_or_else(unknown_route)?;
        let now = (self.0.settings.clock)();
        self.0.transact(&tenant, now, |ledger| Ok(ledger.news()?)).await
    }
}

impl Ledger<'_, '_> {
    pub(super) fn news(&mut self) -> Result<OwnerNews, StoreError> {
        Ok(OwnerNews { changes: self.recent_changes()?, undelivered: self.undelivered()? })
    }

    /// Notes what a step of a booking means to the owner, and queues their notices.
    ///
    /// A new booking has no `before`. At a host with no `notify`, it costs one written row.
    pub(super) fn tell_owner(
        &mut self,
        before: Option<&BookingRecord>,
        after: &BookingRecord,
        by: Actor,
    ) -> Result<(), StoreError> {
        let Some(mut change) = self.change_between(before, after, by) else { return Ok(()) };
        let erase_at = after.erase_at().min(self.now + RECENT);
        self.tx.keep_change(self.id, &change, erase_at)?;
        let is_erased_sooner = before.is_some_and(|before| after.erase_at() < before.erase_at());
        if is_erased_sooner && erase_at < self.now + RECENT {
            self.tx.erase_changes_by(self.id, &after.booking.booking_id, erase_at)?;
        }

        let channels = owner_channels(self.host.config());
        if channels.is_empty() {
            return Ok(());
        }
        change.entry.known_as = self.contact(after.principal)?.map(|known| known.name);
        enqueue_notices(self.tx, self.id, &channels, &Topic::Change(change.into()), self.now)
    }

    fn change_between(
        &self,
        before: Option<&BookingRecord>,
        after: &BookingRecord,
        by: Actor,
    ) -> Option<Change> {
        let deadline = before.and_then(BookingRecord::deadline);
        let has_lapsed = deadline.is_some_and(|deadline| deadline <= self.now);
        let by = if has_lapsed { Actor::Deadline } else { by };
        let before = before.map(|before| self.host.entry(before.clone(), None));
        Change::between(before.as_ref(), self.host.entry(after.clone(), None), by, self.now)
    }

    fn recent_changes(&mut self) -> Result<Vec<Change>, StoreError> {
        let entries = self.entries()?;
        let mut changes = Vec::new();
        for recent in self.tx.recent_changes(self.id, MAX_CHANGES, self.now)? {
            let RecentChange { at, change, record } = recent;
            let StoredChange { kind, by, slot, moved_from } = change;
            let entry = entries.of(record);
            changes.push(Change { at, kind, by, slot, moved_from, entry });
        }
        Ok(changes)
    }

    fn undelivered(&mut self) -> Result<Vec<Undelivered>, StoreError> {
        let mut all = Vec::new();
        for channel in owner_channels(self.host.config()) {
            let Some((waiting, cause)) = self.tx.failed_messages(self.id, channel)? else {
                continue;
            };
            let medium = if channel == Channel::Mail { Medium::Mail } else { Medium::Webhook };
            all.push(Undelivered { medium, count: waiting.count, since: waiting.since, cause });
        }
        Ok(all)
    }
}

/// The ways in which a host's owner has asked to be told.
pub(super) fn owner_channels(host: &HostConfig) -> Vec<Channel> {
    let mut channels = Vec::new();
    if host.notify.email.is_some() {
        channels.push(Channel::Mail);
    }
    if host.notify.webhook.is_some() {
        channels.push(Channel::OwnerWebhook);
    }
    channels
}

/// Queues one notice for each of `channels`.
pub(super) fn enqueue_notices(
    tx: &mut Tx<'_>,
    host: &HostId,
    channels: &[Channel],
    topic: &Topic,
    now: Timestamp,
) -> Result<(), StoreError> {
    let booking = match topic {
        Topic::Change(change) => Some(&change.entry.booking.booking_id),
        Topic::StaleCalendar(_) => None,
    };
    for &channel in channels {
        let id = TokenId::from_random(random()?);
        let notice = Notice { id, host: host.clone(), topic: topic.clone() };
        tx.enqueue_notice(channel, booking, &notice, now)?;
    }
    Ok(())
}
