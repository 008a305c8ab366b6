//! Confirming and cancelling (spec §5.3, §5.6), and the steps between states (spec §4.4).

use canonical_jose::Sha256Digest;
use schcp_auth::{Action, Terms};
use schcp_contracts::Rule;
use schcp_types::{
    Approval, Booking, BookingId, BookingStatus, CancelRequest, ConfirmRequest, Details, Event,
    HoldStatus, Reason, Refusal, Timestamp, UnixTime, WebhookType, require,
};

use crate::{BookingRecord, Call, Happening, HoldRecord, Host, Update};

impl Host {
    /// Turns a hold into a booking, and returns both.
    ///
    /// `rules` are the owner's, which only a meeting needs. `quota` is as for [`hold`](Self::hold).
    pub fn confirm(
        &self,
        mut held: HoldRecord,
        request: ConfirmRequest,
        rules: &[Rule],
        quota: Result<(), Refusal>,
        call: Call<'_>,
    ) -> Result<(HoldRecord, BookingRecord), Refusal> {
        let (status, hold) = (held.status(call.now), held.hold.clone());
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
            hold.expires_at
        );
        same_offer(request.offer_sha256, hold.offer_sha256)?;
        let contract = request.meeting.map(|token| self.join(&token, &hold.offer, call.now));
        let contract = contract.transpose()?;

        let terms =
            Terms { service_id: hold.service_id.clone(), slot: hold.slot, total: hold.total };
        call.mandate.allows(&Action::Book { terms, offer_sha256: hold.offer_sha256 })?;
        let consent =
            call.mandate.consent_under(self.config.policies.closed_mandate, hold.offer_sha256)?;
        quota?;

        let meeting = contract.as_ref().map(|contract| self.answer(contract, rules, call.now));
        let (status, answer_by) = match (&contract, &meeting) {
            (Some(contract), Some((_, status))) => (*status, Some(contract.claims().deadline)),
            _ if self.config.policies.approval == Approval::Host => {
                (BookingStatus::PendingHost, Some(self.answer_by(hold.slot.start, call.now)))
            }
            _ => (BookingStatus::Confirmed, None),
        };
        let title = contract.as_ref().map_or(&held.title, |contract| &contract.claims().title);
        // With its hold's id, a guest that never heard the answer can still find it.
        let booking_id = BookingId::from(hold.hold_id);
        let uid = booking_id.as_str().parse().expect("an id is a valid label");
        let booking = Booking {
            event: Event::new(
                uid,
                title.clone(),
                hold.slot,
                self.config.timezone(),
                status,
                0,
                call.now,
            ),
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
            meeting: meeting.map(|(state, _)| state),
            meeting_revision: None,
        };
        let record = BookingRecord {
            booking,
            principal: held.principal,
            guest: request.guest.unwrap_or_default(),
            offer: hold.offer,
            consent,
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
    pub fn cancel(
        &self,
        record: BookingRecord,
        request: &CancelRequest,
        call: Call<'_>,
    ) -> Result<Update, Refusal> {
        let booking = &record.booking;
        if booking.status != BookingStatus::Cancelled {
            not_ended(booking)?;
            request.sequence.map_or(Ok(()), |sequence| same_sequence(sequence, booking))?;
        }
        call.mandate.allows(&Action::Cancel { booking_id: booking.booking_id.clone() })?;
        Ok(self.call_off(record, call.now))
    }

    pub(crate) fn call_off(&self, mut record: BookingRecord, now: Timestamp) -> Update {
        let dropped = record.booking.proposal.as_ref().map(|_| Happening {
            kind: WebhookType::ChangeDeclined,
            reason: Some(Reason::BookingCancelled),
        });
        if record.booking.status != BookingStatus::Cancelled {
            self.end(&mut record, BookingStatus::Cancelled, now);
        }
        Update { record, news: dropped.into_iter().collect() }
    }

    /// A booking that has ended keeps no time, and nothing of it waits.
    pub(crate) fn end(&self, record: &mut BookingRecord, status: BookingStatus, now: Timestamp) {
        (record.occupied, record.proposal, record.revision) = (None, None, None);
        let booking = &mut record.booking;
        (booking.proposal, booking.change_refused, booking.meeting_revision) = (None, None, None);
        self.step(record, status, now);
    }

    /// One row of the table in spec §4.4.
    pub(crate) fn step(&self, record: &mut BookingRecord, status: BookingStatus, now: Timestamp) {
        let booking = &mut record.booking;
        (booking.status, booking.sequence) = (status, booking.sequence.saturating_add(1));
        booking.answer_by = booking.answer_by.filter(|_| status.waits());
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
