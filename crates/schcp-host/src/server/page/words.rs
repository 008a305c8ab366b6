//! What the page says of an action that is done.
//!
//! A guest's text comes last, where no control character in it can reorder a time.

use schcp_types::{Block, Entry, NamedResource, OwnerAction, OwnerOutcome};

use super::local::Local;

pub(super) fn booking_done(action: &OwnerAction, entry: &Entry, local: Local) -> String {
    let done = match action {
        OwnerAction::Approve { .. } => "Approved for",
        OwnerAction::Decline { .. } if entry.booking.status.has_ended() => "Declined for",
        OwnerAction::Decline { .. } => "Declined the change. The booking stays on",
        OwnerAction::CancelAsSeen { .. } => "Cancelled for",
        OwnerAction::Move { .. } => "Moved to",
        OwnerAction::Assign { .. } => "Reassigned for",
        _ => "Booked for",
    };
    let mut when = local.slot(entry.booking.slot);
    if let Some(names) = NamedResource::names(&entry.resources) {
        when += &format!(", with {names}");
    }
    format!("{done} {when}: {}, {}.", entry.booking.event.title, entry.who())
}

/// `inside` is how many bookings there are in the blocked time.
pub(super) fn blocked(block: &Block, inside: usize, local: Local) -> String {
    let blocked = format!("Blocked {}.", describe_block(block, local));
    match inside {
        0 => blocked,
        1 => format!("{blocked} The booking in that time still stands."),
        _ => format!("{blocked} The {inside} bookings in that time still stand."),
    }
}

/// A second tap finds the block gone, so it is named as it was `seen`.
pub(super) fn unblocked(seen: &str, outcome: &OwnerOutcome, local: Local) -> String {
    let mut words = format!("Lifted the block on {seen}.");
    for block in &outcome.still_blocked {
        words += &format!(" Still blocked: {}.", describe_block(block, local));
    }
    words
}

pub(super) fn describe_block(block: &Block, local: Local) -> String {
    let when = local.stretch(&block.time);
    match &block.resource {
        Some(resource) => format!("{when}, for {}", resource.name),
        None => when,
    }
}

/// `1 booking`, or `2 bookings`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}
