//! The times that a person has already given away.

use std::ops::Range;

use schcp_types::{Duration, Slot, Timestamp};

use crate::{Booking, Meeting};

/// How long something with no set end is taken to last.
const OPEN_ENDED_LENGTH: Duration = Duration::minutes(60);

/// The times that a person's own bookings and meetings keep, which no other host knows of.
#[derive(Debug, Clone, Default)]
pub struct Commitments {
    times: Vec<Range<Timestamp>>,
}

impl Commitments {
    /// Adds every time that `booking` may keep, by the guest's account or the host's.
    pub fn add_booking(&mut self, booking: &Booking) {
        if !booking.standing().has_ended() {
            self.times.extend(booking.slots().into_iter().map(time_of));
        }
    }

    /// Adds the time of `meeting` and of any revision that waits, unless it is off.
    pub fn add_meeting(&mut self, meeting: &Meeting) {
        if meeting.is_off() {
            return;
        }
        for contract in [meeting.standing_contract(), meeting.contract()].into_iter().flatten() {
            self.times.push(time_of(contract.claims().slot));
        }
    }

    /// Whether `slot` overlaps any of them. What has no set end is taken to last an hour.
    pub fn clashes_with(&self, slot: Slot) -> bool {
        let wanted = time_of(slot);
        self.times.iter().any(|kept| kept.start < wanted.end && wanted.start < kept.end)
    }
}

fn time_of(slot: Slot) -> Range<Timestamp> {
    slot.start..slot.end.unwrap_or(slot.start + OPEN_ENDED_LENGTH)
}
