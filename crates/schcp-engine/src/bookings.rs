//! Confirming, moving and cancelling (spec §5.3, §5.6, §5.7).

use canonical_jose::Sha256Digest;
use schcp_auth::{Action, Terms};
use schcp_contracts::Offer;
use schcp_types::{
    Booking, BookingId, BookingStatus, CancelRequest, ChangeOfferRequest, ChangeRequest,
    ConfirmRequest, Details, Event, HoldStatus, OfferClaims, OfferKind, Proposal, Reason, Refusal,
    Timestamp, require,
};

use crate::host::cannot_sign;
use crate::{BookingRecord, Busy, Call, HoldRecord, Host, ProposalRecord};

impl Host {
    /// Turns a hold into a booking, and returns both. `quota` is as for [`hold`](Self::hold).
    pub fn confirm(
        &self,
        mut held: HoldRecord,
        request: ConfirmRequest,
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
        require!(
            request.meeting.is_none(),
            MeetingInvalid,
            "this host does not take part in meetings"
        );

        let terms =
            Terms { service_id: hold.service_id.clone(), slot: hold.slot, total: hold.total };
        call.mandate.allows(&Action::Book { terms, offer_sha256: hold.offer_sha256 })?;
        let consent =
            call.mandate.consent_under(self.config.policies.closed_mandate, hold.offer_sha256)?;
        quota?;

        // With its hold's id, a guest that never heard the answer can still find it.
        let (booking_id, status) = (BookingId::from(hold.hold_id), BookingStatus::Confirmed);
        let uid = booking_id.as_str().parse().expect("an id is a valid label");
        let booking = Booking {
            event: Event::new(
                uid,
                held.title.clone(),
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
            answer_by: None,
            proposal: None,
            change_refused: None,
            meeting: None,
            meeting_revision: None,
        };
        let (guest, occupied) = (request.guest.unwrap_or_default(), Some(held.occupied.clone()));
        let record = BookingRecord {
            booking,
            principal: held.principal,
            guest,
            offer: hold.offer,
            consent,
            retention: held.retention,
            occupied,
            proposal: None,
        };
        held.hold.status = HoldStatus::Confirmed;
        Ok((held, record))
    }

    /// Keeps a second slot for a booking, in place of any earlier one.
    ///
    /// `busy` must leave out what the booking and its earlier proposal occupy.
    pub fn propose(
        &self,
        record: &BookingRecord,
        request: &ChangeOfferRequest,
        busy: &Busy,
        call: Call<'_>,
    ) -> Result<ProposalRecord, Refusal> {
        let booking = &record.booking;
        movable(booking, call.now)?;
        let schedule = self.config.schedule(&booking.service_id, call.now)?;
        let claims = OfferClaims {
            kind: OfferKind::Change,
            booking_id: Some(booking.booking_id.clone()),
            prev: Some(booking.offer_sha256),
            retention: record.retention,
            ..self.draft_offer(schedule, request.start, booking.place.clone(), None, call)
        };
        call.mandate.allows(&Action::ProposeChange {
            booking_id: booking.booking_id.clone(),
            terms: Terms::from(&claims),
        })?;
        require!(
            request.start != booking.slot.start,
            SlotNotOffered,
            "the booking already starts then"
        );
        let occupied = schedule.take(request.start, busy)?;

        let offer = Offer::issue(claims.clone(), &self.key).map_err(cannot_sign)?;
        let proposal = Proposal {
            booking_id: booking.booking_id.clone(),
            sequence: booking.sequence,
            slot: claims.slot,
            price: claims.price,
            total: claims.total,
            expires_at: claims.exp.instant(),
            offer: offer.token().clone(),
            offer_sha256: offer.sha256(),
        };
        Ok(ProposalRecord { proposal, hold_id: claims.hold_id, occupied })
    }

    /// Moves a booking to its proposal.
    pub fn change(
        &self,
        mut record: BookingRecord,
        request: &ChangeRequest,
        call: Call<'_>,
    ) -> Result<BookingRecord, Refusal> {
        let booking = &mut record.booking;
        movable(booking, call.now)?;
        same_sequence(request.sequence, booking)?;
        let kept = record
            .proposal
            .take()
            .ok_or_else(|| Refusal::new(Reason::NoProposal, "ask for a change offer first"))?;
        let proposal = kept.proposal;
        require!(
            call.now < proposal.expires_at,
            HoldExpired,
            "the change offer expired at {}",
            proposal.expires_at
        );
        same_offer(request.offer_sha256, proposal.offer_sha256)?;

        let terms = Terms {
            service_id: booking.service_id.clone(),
            slot: proposal.slot,
            total: proposal.total,
        };
        call.mandate.allows(&Action::AcceptChange {
            booking_id: proposal.booking_id,
            terms,
            offer_sha256: proposal.offer_sha256,
        })?;
        let consent = call
            .mandate
            .consent_under(self.config.policies.closed_mandate, proposal.offer_sha256)?;

        (booking.slot, booking.price, booking.total, booking.offer_sha256) =
            (proposal.slot, proposal.price, proposal.total, proposal.offer_sha256);
        self.next_sequence(booking, call.now);
        Ok(BookingRecord {
            offer: proposal.offer,
            consent,
            occupied: Some(kept.occupied),
            ..record
        })
    }

    /// Cancels a booking, which costs nothing and records nothing. A cancelled one comes back as it is.
    pub fn cancel(
        &self,
        mut record: BookingRecord,
        request: &CancelRequest,
        call: Call<'_>,
    ) -> Result<BookingRecord, Refusal> {
        let booking = &mut record.booking;
        let stands = booking.status != BookingStatus::Cancelled;
        request
            .sequence
            .filter(|_| stands)
            .map_or(Ok(()), |sequence| same_sequence(sequence, booking))?;
        call.mandate.allows(&Action::Cancel { booking_id: booking.booking_id.clone() })?;
        if stands {
            booking.status = BookingStatus::Cancelled;
            self.next_sequence(booking, call.now);
        }
        Ok(BookingRecord { occupied: None, proposal: None, ..record })
    }

    fn next_sequence(&self, booking: &mut Booking, now: Timestamp) {
        booking.sequence = booking.sequence.saturating_add(1);
        let Event { uid, title, .. } = booking.event.clone();
        booking.event = Event::new(
            uid,
            title,
            booking.slot,
            self.config.timezone(),
            booking.status,
            booking.sequence,
            now,
        );
    }
}

fn movable(booking: &Booking, now: Timestamp) -> Result<(), Refusal> {
    require!(
        booking.status == BookingStatus::Confirmed,
        BookingEnded,
        "the booking is {}",
        booking.status
    );
    require!(
        now < booking.slot.start,
        BookingStarted,
        "the booking started at {}",
        booking.slot.start
    );
    require!(
        booking.slot.end.is_some(),
        NotMovable,
        "an open-ended booking cannot be moved; cancel it and book again"
    );
    Ok(())
}

fn same_offer(named: Sha256Digest, current: Sha256Digest) -> Result<(), Refusal> {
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

fn same_sequence(named: u32, booking: &Booking) -> Result<(), Refusal> {
    if named == booking.sequence {
        return Ok(());
    }
    let details = Details { sequence: Some(booking.sequence), ..Details::default() };
    Err(Refusal::new(Reason::StaleSequence, "the booking has changed; read it again")
        .with_details(details))
}
