//! What an owner does to one booking: read, ask the engine, write.

use canonical_jose::Sha256Digest;
use schcp_engine::{BookingRecord, Busy, Placement, Update};
use schcp_types::{
    BookingId, Label, OwnerBooking, OwnerOutcome, Refusal, ServiceId, Timestamp, require,
};

use crate::StoreError;
use crate::server::ledger::{Ledger, TxError};
use crate::store::Kind;

impl Ledger<'_, '_> {
    /// Takes one `step` of the engine that needs nothing but the booking.
    pub(super) fn decide(
        &mut self,
        id: &BookingId,
        step: impl FnOnce(BookingRecord) -> Result<Update, Refusal>,
    ) -> Result<OwnerOutcome, TxError> {
        let before = self.booking(id)?;
        let update = step(before.clone())?;
        self.apply(&before, update)
    }

    /// The same for a yes or a no, whose outcome also says what was asked.
    pub(super) fn answer(
        &mut self,
        id: &BookingId,
        step: impl FnOnce(BookingRecord) -> Result<Update, Refusal>,
    ) -> Result<OwnerOutcome, TxError> {
        let asked = self.entry(id)?.question;
        let outcome = self.decide(id, step)?;
        Ok(OwnerOutcome { answered: asked.filter(|_| !outcome.repeated), ..outcome })
    }

    pub(super) fn book(&mut self, request: &OwnerBooking) -> Result<OwnerOutcome, TxError> {
        let id = id_for(request)?;
        let made: Option<BookingRecord> =
            self.tx.record(self.id, Kind::Booking, id.as_str(), self.now)?;
        if let Some(record) = made {
            let has_ended = record.booking.status.has_ended();
            require!(!has_ended, BookingEnded, "you made that booking, and then cancelled it");
            return Ok(OwnerOutcome { repeated: true, ..self.outcome_for(record)? });
        }
        let busy = self.busy_for_owner(&request.service_id, request.start, &id)?;
        let record = self.host.book_as_owner(id, request, &busy, self.now)?;
        self.add_owner_booking(&record)?;
        Ok(self.outcome_for(record)?)
    }

    pub(super) fn move_booking(
        &mut self,
        id: &BookingId,
        sequence: u32,
        to: Placement<'_>,
    ) -> Result<OwnerOutcome, TxError> {
        let before = self.booking(id)?;
        let busy = self.busy_for_owner(&before.booking.service_id, to.start, id)?;
        let update = self.host.move_as_owner(before.clone(), sequence, to, &busy, self.now)?;
        self.apply(&before, update)
    }

    pub(super) fn assign(
        &mut self,
        id: &BookingId,
        sequence: u32,
        resource: &Label,
    ) -> Result<OwnerOutcome, TxError> {
        let before = self.booking(id)?;
        let busy = match &before.occupied {
            Some(occupied) => self.busy_in(&occupied.time, Some(id))?,
            None => Busy::default(),
        };
        let update = self.host.assign(before.clone(), sequence, resource, &busy, self.now)?;
        self.apply(&before, update)
    }

    fn busy_for_owner(
        &mut self,
        service: &ServiceId,
        start: Timestamp,
        booking: &BookingId,
    ) -> Result<Busy, TxError> {
        // The engine refuses an unknown service, in its own order.
        let Ok(schedule) = self.host.config().schedule(service, self.now) else {
            return Ok(Busy::default());
        };
        self.busy_in(&schedule.owners_reach(start), Some(booking))
    }

    fn apply(&mut self, before: &BookingRecord, update: Update) -> Result<OwnerOutcome, TxError> {
        if update.record == *before {
            return Ok(OwnerOutcome { repeated: true, ..self.outcome_for(update.record)? });
        }
        let after = self.update_booking(before, update, None)?;
        Ok(self.outcome_for(after)?)
    }

    fn outcome_for(&mut self, record: BookingRecord) -> Result<OwnerOutcome, StoreError> {
        let entry = self.entry_of(record)?;
        let booking = Some(entry.booking.clone());
        Ok(OwnerOutcome { booking, entry: Some(entry), ..OwnerOutcome::default() })
    }
}

/// The id follows from the whole request, so a repeat finds its booking and a corrected form does not.
fn id_for(request: &OwnerBooking) -> Result<BookingId, StoreError> {
    let json = serde_json::to_string(request).map_err(StoreError::new)?;
    format!("{:.32}", Sha256Digest::of(json).to_string()).parse().map_err(StoreError::new)
}
