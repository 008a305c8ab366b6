//! Confirming and cancelling (spec §5.3, §5.6), and the steps between states (spec §4.4).

use canonical_jose::Sha256Digest;
use schcp_auth::{Action, Terms};
use schcp_contracts::Rule;
use schcp_types::{
    Approval, Booking, BookingId, BookingStatus, CancelRequest, ConfirmRequest, Details, Event,
    HoldStatus, Reason, Refusal, Timestamp, UnixTime, WebhookType, require,
};

use crate::authorize::own_hold;
use crate::{BookingRecord, Call, HoldRecord, Host, Update};

impl Host {
    /// Turns a hold into a booking, and returns both.
    ///
    /// `rules` are the owner's, which only a meeting needs. `quota` is as for [`hold`](Self::hold).
    ///
    /// # Errors
    ///
    /// `unknown_hold` if it is another's, and then the refusals of spec §5.3, in its order.
    pub fn confirm(
        &self,
        mut held: HoldRecord,
        request: ConfirmRequest,
        rules: &[Rule],
        quota: Result<(), Refusal>,
        call: Call<'_>,
    ) -> Result<(HoldRecord, BookingRecord), Refusal> {
        own_hold(&held, call)?;
        still_held(&held, call.now)?;
        let hold = held.hold.clone();
        same_offer(request.offer_sha256, hold.offer_sha256)?;
        let contract = match &request.meeting {
            Some(token) => Some(self.join(token, &hold.offer, call.now)?),
            None => None,
        };
        let terms =
            Terms { service_id: hold.service_id.clone(), slot: hold.slot, total: hold.total };
        self.authorize(call, &Action::Book { terms, offer_sha256: hold.offer_sha256 })?;
        let consent =
            call.mandate.consent_under(self.config.policies.closed_mandate, hold.offer_sha256)?;
        quota?;

        let mut status = BookingStatus::Confirmed;
        let mut answer_by = None;
        let mut meeting = None;
        let mut title = held.title.clone();
        if let Some(contract) = &contract {
            let part = self.part_in(contract, rules, call.now);
            status = part.status;
            answer_by = Some(contract.claims().deadline);
            meeting = Some(part.state);
            title = contract.claims().title.clone();
        } else if self.config.policies.approval == Approval::Host {
            status = BookingStatus::PendingHost;
            answer_by = Some(self.answer_by(hold.slot.start, call.now));
        }

        // With its hold's id, a guest that never heard the answer can still find it.
        let booking_id = BookingId::from(hold.hold_id);
        let uid = self.config.endpoint.event_uid(&booking_id);
        let booking = Booking {
            event: Event::new(uid, title, hold.slot, self.config.timezone(), status, 0, call.now),
            booking_id,
            status,
            sequence: 0,
            service_id: hold.service_id,
            slot: hold.slot,
            price: hold.price,
            total: hold.total,
            place: hold.place,
            offer_sha256: hold.offer_sha256,
            answer_by,
            proposal: None,
            change_refused: None,
            meeting,
            meeting_revision: None,
        };
        let record = BookingRecord {
            booking,
            principal: held.principal,
            made_by: Some(call.mandate.chain().made_by()),
            guest: request.guest.unwrap_or_default(),
            offer: Some(hold.offer),
            consent: Some(consent),
            first_offer_sha256: None,
            retention: held.retention,
            occupied: Some(held.occupied.clone()),
            proposal: None,
            webhook: request.webhook,
            contract: contract.map(|contract| contract.token().clone()),
            revision: None,
        };
        held.hold.status = HoldStatus::Confirmed;
        Ok((held, record))
    }

    /// Cancels a booking, which costs nothing and records nothing. A cancelled one comes back as it is.
    ///
    /// # Errors
    ///
    /// `unknown_booking` if it is another's, and then the refusals of spec §5.6.
    pub fn cancel(
        &self,
        record: BookingRecord,
        request: &CancelRequest,
        call: Call<'_>,
    ) -> Result<Update, Refusal> {
        let mut update = self.own_booking(record, call)?;
        let booking = &update.record.booking;
        if booking.status != BookingStatus::Cancelled {
            not_ended(booking)?;
            if let Some(sequence) = request.sequence {
                same_sequence(sequence, booking)?;
            }
        }
        self.authorize(call, &Action::Cancel { booking_id: booking.booking_id.clone() })?;
        self.call_off(&mut update, call.now);
        Ok(update)
    }

    pub(crate) fn call_off(&self, update: &mut Update, now: Timestamp) {
        if update.record.booking.proposal.is_some() {
            update.tell(WebhookType::ChangeDeclined, Some(Reason::BookingCancelled));
        }
        if update.record.booking.status != BookingStatus::Cancelled {
            self.end(&mut update.record, BookingStatus::Cancelled, now);
        }
    }

    /// A booking that has ended keeps no time, and nothing of it waits.
    pub(crate) fn end(&self, record: &mut BookingRecord, status: BookingStatus, now: Timestamp) {
        record.occupied = None;
        record.proposal = None;
        record.revision = None;
        record.booking.proposal = None;
        record.booking.change_refused = None;
        record.booking.meeting_revision = None;
        self.step(record, status, now);
    }

    /// One row of the table in spec §4.4.
    pub(crate) fn step(&self, record: &mut BookingRecord, status: BookingStatus, now: Timestamp) {
        let booking = &mut record.booking;
        booking.status = status;
        booking.sequence = booking.sequence.saturating_add(1);
        if !status.waits() {
            booking.answer_by = None;
        }
        let Event { uid, title, .. } = booking.event.clone();
        booking.event = Event::new(
            uid,
            title,
            booking.slot,
            self.config.timezone(),
            status,
            booking.sequence,
            now,
        );
    }

    /// When something that is put to the owner now lapses.
    pub(crate) fn answer_by(&self, start: Timestamp, now: Timestamp) -> Timestamp {
        UnixTime::from(now + self.config.answer_within).instant().min(start)
    }
}

fn still_held(held: &HoldRecord, now: Timestamp) -> Result<(), Refusal> {
    let status = held.status(now);
    require!(status != HoldStatus::Released, HoldReleased, "this hold was released");
    require!(
        status != HoldStatus::Confirmed,
        HoldConfirmed,
        "this hold has already become a booking"
    );
    require!(
        status != HoldStatus::Expired,
        HoldExpired,
        "this hold expired at {}",
        held.hold.expires_at
    );
    Ok(())
}

pub(crate) fn not_ended(booking: &Booking) -> Result<(), Refusal> {
    require!(!booking.status.has_ended(), BookingEnded, "the booking is {}", booking.status);
    Ok(())
}

pub(crate) fn not_started(booking: &Booking, now: Timestamp) -> Result<(), Refusal> {
    require!(
        now < booking.slot.start,
        BookingStarted,
        "the booking started at {}",
        booking.slot.start
    );
    Ok(())
}

pub(crate) fn same_offer(named: Sha256Digest, current: Sha256Digest) -> Result<(), Refusal> {
    if named == current {
        return Ok(());
    }
    let details = Details { offer_sha256: Some(current), ..Details::default() };
    Err(Refusal::new(
        Reason::ContractMismatch,
        "offer_sha256 is not the hash of the offer that was made",
    )
    .with_details(details))
}

pub(crate) fn same_sequence(named: u32, booking: &Booking) -> Result<(), Refusal> {
    if named == booking.sequence {
        return Ok(());
    }
    let details = Details { sequence: Some(booking.sequence), ..Details::default() };
    Err(Refusal::new(Reason::StaleSequence, "the booking has changed; read it again")
        .with_details(details))
}
