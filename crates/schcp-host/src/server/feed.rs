//! Bookings as iCalendar events.

use canonical_jose::Sha256Digest;
use ical_busy::{Event, Feed, Status};
use schcp_types::{Booking, Duration, Endpoint, Entry, EventStatus, OwnerQuery, Timestamp};

use super::ledger::Ledger;
use crate::StoreError;

const HISTORY: Duration = Duration::days(30);
const MAX_EVENTS: usize = 20_000;

/// `booking` as an event. Its UID is the same for the guest and the owner, and the host knows it as its own.
pub fn ical_event(booking: &Booking, endpoint: &Endpoint) -> Event {
    Event {
        uid: format!("{}{}", booking.booking_id, uid_suffix(endpoint)),
        stamp: booking.event.updated.to_utc(),
        sequence: booking.sequence,
        start: booking.slot.start.to_utc(),
        end: booking.slot.end.map(Timestamp::to_utc),
        summary: booking.event.title.to_string(),
        description: booking.total.map(|total| format!("Total: {total}")),
        location: booking.place.describe(),
        status: match booking.event.status {
            EventStatus::Confirmed => Status::Confirmed,
            EventStatus::Tentative => Status::Tentative,
            EventStatus::Cancelled => Status::Cancelled,
        },
    }
}

/// Hosts can share a domain, and one's bookings are busy time to another.
pub(super) fn uid_suffix(endpoint: &Endpoint) -> String {
    format!(".{:.12}@{}", Sha256Digest::of(endpoint.as_str()).to_string(), endpoint.host())
}

impl Ledger<'_, '_> {
    pub(super) fn feed(&mut self) -> Result<Feed, StoreError> {
        let view = self
            .view_up_to(OwnerQuery { from: self.now - HISTORY, to: Timestamp::MAX }, MAX_EVENTS)?;
        let discovery = self.host.discovery();
        let event = |entry: &Entry| {
            let event = ical_event(&entry.booking, &discovery.endpoint);
            let details = entry.details().map(|(what, text)| format!("{what}: {text}"));
            let lines: Vec<_> = details.chain(event.description).collect();
            Event {
                summary: format!("{} with {}", event.summary, entry.who()),
                description: (!lines.is_empty()).then(|| lines.join("\n")),
                ..event
            }
        };
        Ok(Feed {
            name: Some(discovery.host.name.to_string()),
            events: view.bookings.iter().map(event).collect(),
        })
    }
}
