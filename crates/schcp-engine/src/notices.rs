//! What an owner is told: the changes to their bookings, and calendars that cannot be read.

use schcp_types::{BookingStatus, CalendarStatus, Entry, HostId, Slot, Timestamp, TokenId};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// One message to an owner. As JSON, it is the body of their webhook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// The same on every delivery of this notice.
    pub id: TokenId,
    /// The host that it is from.
    pub host: HostId,
    /// What it is about.
    #[serde(flatten)]
    pub topic: Topic,
}

/// What a [`Notice`] is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// A booking has changed. The entry is as that change left it.
    Change(Box<Change>),
    /// A calendar cannot be read and has no copy that counts, so none of its time is offered.
    StaleCalendar(Box<CalendarStatus>),
}

/// Something that happened to a booking. It lasts no longer than the booking, and nothing is
/// counted against a guest (spec §7.6).
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// When it happened.
    pub at: Timestamp,
    /// What happened.
    pub kind: ChangeKind,
    /// Who did it.
    pub by: Actor,
    /// The time that it is about. For a move, that is the new time, or the one asked for.
    pub slot: Slot,
    /// For a move, whether or not it was made, the time that the booking had.
    pub moved_from: Option<Slot>,
    /// The booking.
    pub entry: Entry,
}

/// What happened to a booking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It was made, and needs no answer.
    Booked,
    /// It waits for the owner's answer.
    Requested,
    /// The owner said yes to a meeting or its revision, which is not yet final.
    Accepted,
    /// It had waited, and is now final.
    Confirmed,
    /// The owner said no.
    Declined,
    /// Its deadline passed.
    Lapsed,
    /// It was called off.
    Cancelled,
    /// It has a new time.
    Moved,
    /// It has new terms at the same time.
    Revised,
    /// It takes other resources at the same time.
    Reassigned,
    /// A move, or a meeting's revision, waits for the owner's answer.
    MoveRequested,
    /// That was declined, was withdrawn or has lapsed, and the booking stays as it was.
    MoveDropped,
}

/// Who changed a booking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    /// Its guest.
    Guest,
    /// The host's owner.
    Owner,
    /// Nobody: a deadline passed.
    Deadline,
}

impl Change {
    /// What a step from `before` to `after` means to the owner. A new booking has no `before`.
    ///
    /// `None` if it is no news, as when a guest only asks what a move would cost.
    pub fn between(before: Option<&Entry>, after: Entry, by: Actor, at: Timestamp) -> Option<Self> {
        let kind = match before {
            Some(before) => kind_of_step(before, &after)?,
            None if after.question.is_some() => ChangeKind::Requested,
            None => ChangeKind::Booked,
        };
        let slot = match kind {
            ChangeKind::MoveRequested => after.question?.slot,
            ChangeKind::MoveDropped => before?.question?.slot,
            _ => after.booking.slot,
        };
        let moved_from = before.map(|before| before.booking.slot).filter(|&from| from != slot);
        // The owner's yes to a meeting comes by a guest's route.
        let by = if kind == ChangeKind::Accepted { Actor::Owner } else { by };
        Some(Self { at, kind, by, slot, moved_from, entry: after })
    }

    /// A few words for the owner, such as "Cancelled by the guest".
    pub fn headline(&self) -> &'static str {
        match (self.kind, self.by) {
            (ChangeKind::Booked, Actor::Owner) => "Booked by you",
            (ChangeKind::Booked, _) => "New booking",
            (ChangeKind::Requested, _) => "New request",
            (ChangeKind::Accepted, _) => "Accepted by you",
            (ChangeKind::Confirmed, Actor::Owner) => "Approved by you",
            (ChangeKind::Confirmed, _) => "Confirmed",
            (ChangeKind::Declined, _) => "Declined by you",
            (ChangeKind::Lapsed, _) => "Request lapsed",
            (ChangeKind::Cancelled, Actor::Owner) => "Cancelled by you",
            (ChangeKind::Cancelled, _) => "Cancelled by the guest",
            (ChangeKind::Moved, _) => "Moved",
            (ChangeKind::Revised, _) => "Revised",
            (ChangeKind::Reassigned, _) => "Reassigned",
            (ChangeKind::MoveRequested, _) => "Request to move",
            (ChangeKind::MoveDropped, Actor::Guest) => "Request to move withdrawn",
            (ChangeKind::MoveDropped, Actor::Owner) => "Request to move declined by you",
            (ChangeKind::MoveDropped, Actor::Deadline) => "Request to move lapsed",
        }
    }
}

fn kind_of_step(before: &Entry, after: &Entry) -> Option<ChangeKind> {
    let was = &before.booking;
    let is = &after.booking;
    if is.status != was.status {
        return Some(match is.status {
            BookingStatus::PendingHost => ChangeKind::Requested,
            BookingStatus::Tentative => ChangeKind::Accepted,
            BookingStatus::Confirmed => ChangeKind::Confirmed,
            BookingStatus::Declined => ChangeKind::Declined,
            BookingStatus::Lapsed => ChangeKind::Lapsed,
            BookingStatus::Cancelled => ChangeKind::Cancelled,
        });
    }
    if after.question.is_some() && after.question != before.question {
        let is_final = is.status == BookingStatus::Confirmed;
        return Some(if is_final { ChangeKind::MoveRequested } else { ChangeKind::Requested });
    }
    if is.slot != was.slot {
        return Some(ChangeKind::Moved);
    }
    if after.resources != before.resources {
        return Some(ChangeKind::Reassigned);
    }
    if is.sequence != was.sequence {
        return Some(ChangeKind::Revised);
    }
    if before.question.is_some() && after.question.is_none() {
        let still_waits = is.meeting_revision.is_some();
        return Some(if still_waits { ChangeKind::Accepted } else { ChangeKind::MoveDropped });
    }
    None
}

/// What has happened lately at a host.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OwnerNews {
    /// The latest changes, newest first. Each entry is its booking as it stands now.
    pub changes: Vec<Change>,
    /// The notices that could not be sent, for each medium that has any.
    pub undelivered: Vec<Undelivered>,
}

/// How a [`Notice`] reaches an owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    /// By mail.
    Mail,
    /// By their webhook.
    Webhook,
}

/// The notices that have been tried by one medium, and wait to be tried again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undelivered {
    /// The medium.
    pub medium: Medium,
    /// How many there are.
    pub count: u64,
    /// When the oldest was written.
    pub since: Timestamp,
    /// Why an attempt failed, such as "the mail server cannot be reached".
    pub cause: String,
}

impl Undelivered {
    /// The whole, for the owner. `show` writes a time.
    pub fn sentence(&self, show: impl Fn(Timestamp) -> String) -> String {
        let Self { count, cause, .. } = self;
        let messages = if *count == 1 { "message" } else { "messages" };
        let sent = match self.medium {
            Medium::Mail => "mailed to you",
            Medium::Webhook => "sent to your webhook",
        };
        let since = show(self.since);
        format!(
            "{count} {messages} could not be {sent} since {since}: {cause}. Each is tried again \
             for up to a week."
        )
    }
}
