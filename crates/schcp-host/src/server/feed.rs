//! The owner's bookings as an iCalendar feed.

use ical_busy::{Event, Feed};
use schcp_engine::HostConfig;
use schcp_types::{Duration, Entry, Label, NamedResource, Timestamp, TokenId};

use super::ledger::Ledger;
use crate::StoreError;

const HISTORY: Duration = Duration::days(30);
const MAX_EVENTS: usize = 20_000;

impl Ledger<'_, '_> {
    /// The feed whose URL has this secret, if one has.
    pub(super) fn feed_for(&mut self, secret: &TokenId) -> Result<Option<Feed>, StoreError> {
        let Some(feed) = self.feed_with(secret)? else { return Ok(None) };
        self.feed_of(feed.resource.as_ref()).map(Some)
    }

    /// The bookings of `resource`, or of the whole host.
    fn feed_of(&mut self, resource: Option<&Label>) -> Result<Feed, StoreError> {
        let config = self.host.config();
        let window = self.now - HISTORY..Timestamp::MAX;
        let records = self.tx.bookings_near(self.id, &window, MAX_EVENTS, self.now)?;
        let mut entries = self.entries()?.standing_in(&window, records);

        let mut name = self.host.discovery().host.name.to_string();
        if let Some(only) = resource.and_then(|id| config.named(&id.into())) {
            entries.retain(|entry| entry.resources.contains(&only));
            name = format!("{} at {name}", only.name);
        }
        let events = entries.iter().map(|entry| event(entry, config)).collect();
        Ok(Feed { name: Some(name), events })
    }
}

/// The event that the guest has, with what only the owner knows.
pub(super) fn event(entry: &Entry, host: &HostConfig) -> Event {
    let booking = &entry.booking;
    let mut event = booking.to_ical(host.endpoint());
    event.summary = format!("{} with {}", event.summary, entry.who());
    if let Some(names) = NamedResource::names(&entry.resources) {
        event.summary += &format!(" ({names})");
    }

    let mut lines: Vec<_> = entry.details().map(|(what, text)| format!("{what}: {text}")).collect();
    lines.extend(event.description);
    event.description = (!lines.is_empty()).then(|| lines.join("\n"));

    // With no end, a calendar program would show the time that is kept for it as free.
    let kept_until = booking.slot.start + host.keep(&booking.service_id);
    event.end.get_or_insert(kept_until.to_utc());
    event
}
