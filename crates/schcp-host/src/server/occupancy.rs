//! Keeping the time that a hold or a booking has in step with its record.

use std::ops::Range;

use schcp_engine::{BookingRecord, Busy};
use schcp_types::{BookingId, PrincipalId, Reason, Refusal, Timestamp};

use super::ledger::{Ledger, TxError};
use crate::StoreError;
use crate::store::{Kind, Occupant, Party};

impl Ledger<'_, '_> {
    /// All that takes or blocks time in `reach`, apart from the booking that is `moving`.
    pub(super) fn busy_in(
        &mut self,
        reach: &Range<Timestamp>,
        moving: Option<&BookingId>,
    ) -> Result<Busy, TxError> {
        let busy = self.tx.busy(self.id, reach, moving.map(BookingId::as_str), self.now)?;
        Ok(busy.and(self.tenant.blocked()?))
    }

    /// Keeps the times in `after` in place of those in `before`, counted against a principal and an address.
    ///
    /// `booking` is the record that `after` is from, if that is a booking.
    pub(super) fn update_occupancy(
        &mut self,
        before: &[Occupant<'_>],
        after: &[Occupant<'_>],
        principal: PrincipalId,
        address: &str,
        booking: Option<&BookingRecord>,
    ) -> Result<(), TxError> {
        let taken: Vec<_> = after.iter().filter(|time| !before.contains(time)).copied().collect();
        let given_up = before.iter().filter(|time| !after.contains(time));
        // Time is carried when it stays kept under another kind or deadline, as a hold's is by its booking.
        let (carried, freed): (Vec<Occupant<'_>>, Vec<_>) = given_up.partition(|old| {
            self.now < old.kept.until
                && taken.iter().any(|new| new.kept.occupied == old.kept.occupied)
        });
        self.consult_backend(before, &taken, booking)?;

        let mut booked_from = None;
        for (index, &old) in carried.iter().chain(&freed).enumerate() {
            match self.tx.vacate(self.id, old)? {
                // It still counts against the address that booked it, or moving would shed the count.
                Some(address) if old.kind == Kind::Booking => booked_from = Some(address),
                Some(_) => {}
                None if index >= carried.len() => {}
                // A node with a faster clock has let it lapse, and may have given it to another.
                None if index == 0 => return Err(no_longer_kept().into()),
                // The same, but something has been written, so this must roll back.
                None => return Err(StoreError::new("the nodes' clocks differ").into()),
            }
        }

        let party = Party {
            principal: &principal.0.to_string(),
            address: booked_from.as_deref().unwrap_or(address),
        };
        for &new in &taken {
            let is_carried = carried.iter().any(|old| old.kept.occupied == new.kept.occupied);
            if !is_carried {
                self.tx.clear_lapsed(self.id, &new.kept.occupied.time, self.now)?;
            }
            self.tx.occupy(self.id, new, party)?;
        }
        Ok(self.note_reservations(&taken, &freed)?)
    }
}

pub(super) fn no_longer_kept() -> Refusal {
    Refusal::new(Reason::HoldExpired, "the time is no longer kept")
}
