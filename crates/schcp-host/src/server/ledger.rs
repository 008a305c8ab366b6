//! One host's records inside a transaction: reading them as of now, and writing all that a change entails.

use canonical_jose::Sha256Digest;
use schcp_engine::{Actor, BookingRecord, HoldRecord, Host, Update, unknown_booking, unknown_hold};
use schcp_types::{BookingId, HoldId, HostId, Refusal, Timestamp, TokenId};

use super::tenant::Tenant;
use crate::backend::BackendCall;
use crate::store::{Kind, Occupant, Tx};
use crate::{Clock, ReservationId, StoreError};

/// Why work in a transaction stopped short.
pub(super) enum TxError {
    /// The answer is no. The transaction commits, so that its nonce stays spent; refuse before writing.
    Refused(Refusal),
    /// The host's backend must be asked first. The transaction commits, and the work is run again.
    NeedsBackend(Box<BackendCall>),
    /// The transaction rolls back.
    Failed(StoreError),
}

impl From<Refusal> for TxError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<StoreError> for TxError {
    fn from(error: StoreError) -> Self {
        Self::Failed(error)
    }
}

pub(super) struct Ledger<'a, 'c> {
    pub(super) tx: &'a mut Tx<'c>,
    pub(super) tenant: &'a Tenant,
    pub(super) host: &'a Host,
    pub(super) id: &'a HostId,
    pub(super) now: Timestamp,
    clock: &'a Clock,
    pub(super) dealings: Dealings,
}

/// What one write has had to do with the host's backend, over all its transactions.
#[derive(Default)]
pub(super) struct Dealings {
    /// Names the request, if it has an idempotency key, so that its retries find its reservation.
    pub(super) request_id: Option<Sha256Digest>,
    pub(super) asked: Vec<Asked>,
    /// What it has freed, and the backend is still to release.
    pub(super) freed: Vec<ReservationId>,
}

/// A call that the backend has answered.
pub(super) struct Asked {
    pub(super) call: BackendCall,
    pub(super) verdict: Verdict,
}

/// What the backend said.
pub(super) enum Verdict {
    Done,
    Refused(Refusal),
}

/// What the store keeps where time counts against no address.
const NO_ADDRESS: &str = "";

impl<'a, 'c> Ledger<'a, 'c> {
    pub(super) fn new(
        tx: &'a mut Tx<'c>,
        tenant: &'a Tenant,
        clock: &'a Clock,
        now: Timestamp,
    ) -> Self {
        let host = &tenant.host;
        Self { tx, tenant, host, id: host.config().id(), now, clock, dealings: Dealings::default() }
    }

    /// Keeps other writers out. The clock is read again, so that time never runs backwards in a calendar.
    pub(super) fn lock(&mut self) -> Result<(), StoreError> {
        self.tx.lock(self.id)?;
        self.now = self.tx.time_under_lock(self.clock);
        Ok(())
    }

    /// Any principal's hold. The engine checks whose it is.
    pub(super) fn hold(&mut self, id: &HoldId) -> Result<HoldRecord, TxError> {
        let record = self.tx.record(self.id, Kind::Hold, id.as_str(), self.now)?;
        Ok(record.ok_or_else(unknown_hold)?)
    }

    /// Any principal's booking, as of now. The engine checks whose it is.
    ///
    /// A deadline that has come is written before anyone is shown it, so no slower clock can undo it.
    pub(super) fn booking(&mut self, id: &BookingId) -> Result<BookingRecord, TxError> {
        let record = self.stored_booking(id)?;
        if record.deadline().is_none_or(|deadline| self.now < deadline) {
            return Ok(record);
        }
        // Another writer may have got there first.
        self.tx.lock(self.id)?;
        let record = self.stored_booking(id)?;
        let update = self.host.lapse(record.clone(), self.now);
        self.update_booking(&record, update, None)
    }

    /// Writes a new hold, and the time that it keeps.
    pub(super) fn add_hold(&mut self, record: &HoldRecord, address: &str) -> Result<(), TxError> {
        self.update_occupancy(&[], &[hold_time(record)], record.principal, address, None)?;
        self.keep_hold(record)
    }

    /// Writes a hold that was released, and frees its time.
    pub(super) fn end_hold(&mut self, record: &HoldRecord) -> Result<(), TxError> {
        self.update_occupancy(&[hold_time(record)], &[], record.principal, NO_ADDRESS, None)?;
        self.keep_hold(record)
    }

    /// Writes a new booking, which takes over the time of its hold.
    pub(super) fn add_booking(
        &mut self,
        held: &HoldRecord,
        record: &BookingRecord,
        address: &str,
    ) -> Result<(), TxError> {
        let before = [hold_time(held)];
        self.update_occupancy(&before, &times(record), record.principal, address, Some(record))?;
        self.keep_hold(held)?;
        self.tx.keep_booking(self.id, record)?;
        self.tell_owner(None, record, Actor::Guest)?;
        Ok(self.tell_backend(record)?)
    }

    /// Writes a booking that the owner made, and the time that it keeps.
    pub(super) fn add_owner_booking(&mut self, record: &BookingRecord) -> Result<(), TxError> {
        self.update_occupancy(&[], &times(record), record.principal, NO_ADDRESS, Some(record))?;
        self.tx.keep_booking(self.id, record)?;
        Ok(self.tell_owner(None, record, Actor::Owner)?)
    }

    /// Writes a changed booking, the time that it now keeps, and the webhooks that it owes.
    ///
    /// `address` is that of the guest who made the change, if one did.
    pub(super) fn update_booking(
        &mut self,
        before: &BookingRecord,
        Update { record, news }: Update,
        address: Option<&str>,
    ) -> Result<BookingRecord, TxError> {
        // Signing can refuse, so it comes before any write.
        let mut webhooks = Vec::new();
        if let Some(url) = &record.webhook {
            for happening in news {
                let event = TokenId::from_random(random()?);
                webhooks.push((url, self.host.webhook(event, happening, &record, self.now)?));
            }
        }
        let by = if address.is_some() { Actor::Guest } else { Actor::Owner };
        let address = address.unwrap_or(NO_ADDRESS);
        self.update_occupancy(
            &times(before),
            &times(&record),
            record.principal,
            address,
            Some(&record),
        )?;
        self.tx.keep_booking(self.id, &record)?;
        for (url, webhook) in webhooks {
            self.tx.enqueue(self.id, &record.booking.booking_id, url, &webhook, self.now)?;
        }
        self.tell_owner(Some(before), &record, by)?;
        if record.booking != before.booking {
            self.tell_backend(&record)?;
        }
        Ok(record)
    }

    fn tell_backend(&mut self, record: &BookingRecord) -> Result<(), StoreError> {
        if self.tenant.backend.is_none() {
            return Ok(());
        }
        self.tx.enqueue_change(self.id, &self.host.entry(record.clone(), None), self.now)
    }

    fn keep_hold(&mut self, record: &HoldRecord) -> Result<(), TxError> {
        let id = record.hold.hold_id.as_str();
        Ok(self.tx.keep_record(self.id, Kind::Hold, id, record, record.erase_at())?)
    }

    fn stored_booking(&mut self, id: &BookingId) -> Result<BookingRecord, TxError> {
        let record = self.tx.record(self.id, Kind::Booking, id.as_str(), self.now)?;
        Ok(record.ok_or_else(unknown_booking)?)
    }
}

pub(super) fn hold_time(record: &HoldRecord) -> Occupant<'_> {
    Occupant { kind: Kind::Hold, holder: record.hold.hold_id.as_str(), kept: record.time() }
}

/// The booking's own time first, and then any that it may move to.
pub(super) fn times(record: &BookingRecord) -> Vec<Occupant<'_>> {
    let holder = record.booking.booking_id.as_str();
    let mut times = Vec::new();
    times.extend(record.own_time().map(|kept| Occupant { kind: Kind::Booking, holder, kept }));
    times.extend(record.second_time().map(|kept| Occupant { kind: Kind::Proposal, holder, kept }));
    times
}

pub(super) fn random() -> Result<[u8; 16], StoreError> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(StoreError::new)?;
    Ok(bytes)
}
