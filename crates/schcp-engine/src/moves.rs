//! Moving a booking (spec §5.7).

use schcp_auth::{Action, Terms};
use schcp_contracts::Offer;
use schcp_types::{
    Approval, Booking, BookingStatus, ChangeOfferRequest, ChangeRequest, Consent, OfferClaims,
    OfferKind, Proposal, Reason, Refusal, Timestamp, True, WaitingProposal, require,
};

use crate::bookings::{not_ended, not_started, same_offer, same_sequence};
use crate::host::cannot_sign;
use crate::{BookingRecord, Busy, Call, Host, Occupied, ProposalRecord, Update};

impl Host {
    /// Keeps a second slot for a booking, in place of any earlier one, and returns the offer of it.
    ///
    /// `busy` must leave out what the booking and its earlier proposal occupy. `quota` is as for
    /// [`hold`](Self::hold).
    ///
    /// # Errors
    ///
    /// `unknown_booking` if it is another's, and then the refusals of spec §5.7, in its order.
    pub fn propose(
        &self,
        record: BookingRecord,
        request: &ChangeOfferRequest,
        busy: &Busy,
        quota: Result<(), Refusal>,
        call: Call<'_>,
    ) -> Result<(Proposal, Update), Refusal> {
        let mut update = self.own_booking(record, call)?;
        let record = &mut update.record;
        let booking = &record.booking;
        let is_meeting = booking.meeting.is_some();
        not_ended(booking)?;
        if !is_meeting {
            is_final(booking)?;
        }
        not_started(booking, call.now)?;
        require!(
            is_meeting || booking.slot.end.is_some(),
            NotMovable,
            "an open-ended booking cannot be moved; cancel it and book again"
        );
        no_change_waits(booking)?;

        let schedule = self.config.schedule(&booking.service_id, call.now)?;
        let claims = OfferClaims {
            kind: OfferKind::Change,
            booking_id: Some(booking.booking_id.clone()),
            prev: Some(booking.offer_sha256),
            retention: record.retention,
            ..self.draft_offer(schedule, request.start, booking.place.clone(), None, call)
        };
        let booking_id = booking.booking_id.clone();
        self.authorize(call, &Action::ProposeChange { booking_id, terms: Terms::from(&claims) })?;
        quota?;
        require!(
            request.start != booking.slot.start,
            SlotNotOffered,
            "the booking already starts then"
        );
        // A guest who moves stays with the same people, if they are free.
        let own = record.occupied.as_ref().map(Occupied::ids).unwrap_or_default();
        let occupied = schedule.take_for(&claims.hold_id, request.start, &own, busy)?;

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
        record.proposal =
            Some(ProposalRecord { proposal: proposal.clone(), hold_id: claims.hold_id, occupied });
        Ok((proposal, update))
    }

    /// Moves a booking to its proposal or, at a host that approves, leaves the move waiting.
    ///
    /// # Errors
    ///
    /// `unknown_booking` if it is another's, and then the refusals of spec §5.7, in its order.
    pub fn change(
        &self,
        record: BookingRecord,
        request: &ChangeRequest,
        call: Call<'_>,
    ) -> Result<Update, Refusal> {
        let mut update = self.own_booking(record, call)?;
        let record = &mut update.record;
        let booking = &record.booking;
        not_ended(booking)?;
        is_final(booking)?;
        not_started(booking, call.now)?;
        require!(booking.meeting.is_none(), NotMovable, "a meeting moves by a revised contract");
        no_change_waits(booking)?;
        same_sequence(request.sequence, booking)?;
        let Some(kept) = record.proposal.take() else {
            return Err(Refusal::new(Reason::NoProposal, "ask for a change offer first"));
        };
        let Proposal { slot, total, offer_sha256, .. } = kept.proposal;
        not_expired(&kept, call.now)?;
        same_offer(request.offer_sha256, offer_sha256)?;
        let terms = Terms { service_id: booking.service_id.clone(), slot, total };
        let consent = self.consent_to_change(booking, terms, offer_sha256, call)?;

        record.booking.change_refused = None;
        if self.config.policies.approval == Approval::Host {
            let answer_by = self.answer_by(slot.start.min(record.booking.slot.start), call.now);
            record.booking.proposal = Some(WaitingProposal {
                awaiting_host: True,
                slot,
                offer_sha256,
                answer_by,
                consent,
            });
            record.proposal = Some(kept);
        } else {
            record.stand_on(kept, consent);
            self.step(record, BookingStatus::Confirmed, call.now);
        }
        Ok(update)
    }

    pub(crate) fn consent_to_change(
        &self,
        booking: &Booking,
        terms: Terms,
        offer_sha256: canonical_jose::Sha256Digest,
        call: Call<'_>,
    ) -> Result<Consent, Refusal> {
        let booking_id = booking.booking_id.clone();
        self.authorize(call, &Action::AcceptChange { booking_id, terms, offer_sha256 })?;
        call.mandate.consent_under(self.config.policies.closed_mandate, offer_sha256)
    }
}

pub(crate) fn not_expired(kept: &ProposalRecord, now: Timestamp) -> Result<(), Refusal> {
    let expires = kept.proposal.expires_at;
    require!(now < expires, HoldExpired, "the change offer expired at {expires}");
    Ok(())
}

fn is_final(booking: &Booking) -> Result<(), Refusal> {
    let is_final = booking.status == BookingStatus::Confirmed;
    require!(is_final, BookingNotFinal, "the booking still waits for an answer");
    Ok(())
}

fn no_change_waits(booking: &Booking) -> Result<(), Refusal> {
    let is_settled = booking.proposal.is_none() && booking.meeting_revision.is_none();
    require!(is_settled, ChangePending, "an earlier change still waits for an answer");
    Ok(())
}
