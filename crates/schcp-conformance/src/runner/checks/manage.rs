//! `management.cannot-hold`, `change.*` and `cancel.free`

use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    Approval, BookingStatus, ChangeOfferRequest, ChangeRequest, Code, Consent, OfferClaims,
    OfferKind, Proposal, Scope,
};

use super::same;
use crate::runner::reply::Reply;
use crate::runner::session::{Call, Route, Session, only_for};
use crate::runner::{Verdict, schema, skip, skip_if};

impl Session {
    pub(in crate::runner) async fn management_cannot_hold(&mut self) -> Verdict {
        let id = self.receipt()?.booking().booking_id.clone();
        let (booked, other) = self.slots()?;
        let request = self.hold_request(other.unwrap_or(booked).slot);
        let reply = self.hold(&request, self.management_mandate(&id)?, Some(&id)).await?;
        reply.expect_status(&[403])?;
        let first = self.well_shaped(&reply)?;
        let wider =
            self.mandate(&[Scope::Hold, Scope::Cancel, Scope::Reschedule], only_for(&id))?;
        let reply = self.hold(&request, wider, Some(&id)).await?;
        Ok(format!(
            "{first}, and with hold in scope {}",
            self.refused_as(&reply, Code::MandateLimit)?
        ))
    }

    pub(in crate::runner) async fn change_offer_chain(&mut self) -> Verdict {
        let (current, slot) = self.movable()?;
        let id = &current.booking().booking_id;
        self.make_room(Some(id)).await?;
        let route = Route::Manage(id.clone(), "change-offer");
        let body = ChangeOfferRequest { start: slot.start };
        let reply = self.send(&Call::new(route, self.management_mandate(id)?, &body)?).await?;
        reply.expect_status(&[201])?;
        let usable = self.usable_offer(&reply, slot);
        self.left.change = usable.filter(|offer| offer.follows(&current).is_ok());

        let proposal: Proposal = reply.valid()?;
        let claims: OfferClaims = schema::claims(&proposal.offer)?;
        same("the proposal's slot", slot, proposal.slot)?;
        same("the offer's kind", OfferKind::Change, claims.kind)?;
        same("the offer's booking_id", Some(id), claims.booking_id.as_ref())?;
        same("the offer's prev", Some(current.booking().offer_sha256), claims.prev)?;
        Offer::verify_proposal(&proposal, &current, self.host.keys())?;
        Ok(format!("a signed change offer for {}, chained to the booking's", slot.start))
    }

    pub(in crate::runner) async fn change_stale_sequence(&mut self) -> Verdict {
        let (current, offer) = self.proposed()?;
        let (reply, _) = self.change(&current, &offer, next_sequence(&current)).await?;
        self.refused_as(&reply, Code::StaleSequence)
    }

    pub(in crate::runner) async fn change_accept(&mut self) -> Verdict {
        let (current, offer) = self.proposed()?;
        let (reply, consent) = self.change(&current, &offer, current.booking().sequence).await?;
        let waits = reply.status == 202 && self.document().policies.approval == Approval::Host;
        skip_if(waits, "the move waits for the host's approval")?;
        reply.expect_status(&[200])?;
        let moved = self.receipt_on(&reply, &offer, &consent)?;
        same("sequence", next_sequence(&current), moved.booking().sequence)?;
        same("status", BookingStatus::Confirmed, moved.booking().status)?;
        moved.follows(&current)?;
        Ok(format!("moved to {}, approved by {}", moved.booking().slot.start, consent.approved))
    }

    pub(in crate::runner) async fn cancel_free(&mut self) -> Verdict {
        let id = self.final_receipt()?.booking().booking_id.clone();
        // A change may have gone wrong, so the booking is read as it stands.
        let read = Call::bare(Route::Read(id.clone()), Some(self.management_mandate(&id)?))?;
        let reply = self.send(&read).await?;
        reply.expect_status(&[200])?;
        let current = self.receipt_in(&reply)?;

        let reply = self.send(&self.cancel(&id)?).await?;
        reply.expect_status(&[200])?;
        let cancelled = self.receipt_in(&reply)?;
        same("status", BookingStatus::Cancelled, cancelled.booking().status)?;
        same("sequence", next_sequence(&current), cancelled.booking().sequence)?;
        cancelled.follows(&current)?;
        Ok("cancelled, with nothing charged or recorded".into())
    }

    async fn change(
        &mut self,
        current: &Receipt,
        offer: &Offer,
        sequence: u32,
    ) -> Verdict<(Reply, Consent)> {
        let (mandate, consent) = self.accepting(offer)?;
        let route = Route::Manage(current.booking().booking_id.clone(), "change");
        let body = ChangeRequest { sequence, offer_sha256: offer.sha256() };
        // Only a refusal leaves the offer open for the next check.
        let open = self.left.change.take();
        let reply = self.send(&Call::new(route, mandate, &body)?).await?;
        self.left.change = open.filter(|_| reply.status.is_client_error());
        Ok((reply, consent))
    }

    fn receipt(&self) -> Verdict<Receipt> {
        self.left.receipt.clone().map_or_else(|| skip("confirm.receipt gave no usable receipt"), Ok)
    }

    fn final_receipt(&self) -> Verdict<Receipt> {
        let receipt = self.receipt()?;
        let status = receipt.booking().status;
        let why = format!("the booking is {status}, and this applies to final bookings");
        skip_if(status != BookingStatus::Confirmed, &why).map(|()| receipt)
    }

    /// The booking, and a slot to move it to.
    fn movable(&self) -> Verdict<(Receipt, schcp_types::Slot)> {
        let receipt = self.final_receipt()?;
        skip_if(receipt.booking().slot.end.is_none(), "an open-ended booking cannot be moved")?;
        match self.slots()? {
            (_, Some(other)) => Ok((receipt, other.slot)),
            (_, None) => skip("a single available slot, so nothing to move to"),
        }
    }

    fn proposed(&self) -> Verdict<(Receipt, Offer)> {
        let (receipt, _) = self.movable()?;
        match self.left.change.clone() {
            Some(offer) => Ok((receipt, offer)),
            None => skip("an earlier failure left no change offer to accept"),
        }
    }
}

fn next_sequence(receipt: &Receipt) -> u32 {
    receipt.booking().sequence.saturating_add(1)
}
