//! `hold.*`

use schcp_auth::Mandate;
use schcp_contracts::Offer;
use schcp_types::{
    AvailabilityRequest, AvailableSlot, BookingId, Code, Constraints, Duration, Hold, HoldRequest,
    HoldStatus, Money, OfferClaims, Scope, Slot, Token,
};

use super::same;
use crate::runner::reply::Reply;
use crate::runner::session::{Call, Route, Session};
use crate::runner::{Verdict, ensure, schema, skip, skip_if};

pub(super) const HOLD_TTL: Duration = Duration::minutes(5);

impl Session {
    pub(in crate::runner) async fn hold_mandate_limit(&mut self) -> Verdict {
        let (free, _) = self.slots()?;
        let Some(total) = free.total else { return skip("the slot states no price") };
        skip_if(total.minor_units() == 0, "the slot's price is zero")?;
        let limit = Money::from_minor_units(total.minor_units() - 1, total.currency())?;
        let limits = Constraints { max_price: Some(limit), ..Constraints::default() };
        let mandate = self.mandate(&[Scope::Hold, Scope::Book], limits)?;
        let reply = self.hold(&self.hold_request(free.slot), mandate, None).await?;
        let refused = self.refused_as(&reply, Code::MandateLimit)?;

        let (from, to) = (free.slot.start, free.slot.end_or_start() + Duration::minutes(1));
        let query = AvailabilityRequest { service_id: self.service.id.clone(), from, to };
        let slots = self.ask(query, None).await?.slots()?;
        let is_free = slots.iter().any(|listed| listed.slot == free.slot);
        ensure(is_free, "the hold was refused, but its slot is no longer free")?;
        Ok(format!("{limit} against {total}: {refused}"))
    }

    pub(in crate::runner) async fn hold_release(&mut self) -> Verdict {
        let request = self.hold_request(self.slots()?.0.slot);
        let held = self.hold(&request, self.open_mandate()?, None).await?;
        held.expect_status(&[201])?;
        let id = held.at("/hold_id")?;
        let released = self.send(&self.release(&id)?).await?;
        released.expect_status(&[200])?;
        same("status", HoldStatus::Released, released.at("/status")?)?;
        same("hold_id", &id, &released.at("/hold_id")?)?;
        released.valid::<Hold>()?;
        // Under a new idempotency key, or a stored answer would pass.
        let again = self.send(&self.release(&id)?).await?;
        again.expect_status(&[200])?;
        ensure(again.json()? == released.json()?, "releasing it again changed the hold")?;
        Ok("released, and unchanged the second time".into())
    }

    pub(in crate::runner) async fn hold_offer(&mut self) -> Verdict {
        let (free, _) = self.slots()?;
        let reply = self.hold(&self.hold_request(free.slot), self.open_mandate()?, None).await?;
        reply.expect_status(&[201])?;
        self.left.offer = self.usable_offer(&reply, free.slot);
        let offer = self.held_offer(&reply, &self.service.id, &free)?;
        Ok(match offer.claims().total {
            Some(total) => format!("a signed offer for {}, at {total}", free.slot.start),
            None => format!("a signed offer for {}, with no price", free.slot.start),
        })
    }

    pub(super) fn hold_request(&self, slot: Slot) -> HoldRequest {
        let service_id = self.service.id.clone();
        HoldRequest { service_id, start: slot.start, ttl: Some(HOLD_TTL), place: None }
    }

    /// Asks for a hold, once all but the booking to `keep` is undone.
    pub(super) async fn hold(
        &mut self,
        request: &HoldRequest,
        mandate: Mandate,
        keep: Option<&BookingId>,
    ) -> Verdict<Reply> {
        self.make_room(keep).await?;
        self.send(&Call::new(Route::Hold, mandate, request)?).await
    }

    /// An offer that later checks can accept, even if this one fails for another reason.
    /// One for another time is never accepted, since it could be inside the lead time.
    pub(super) fn usable_offer(&self, reply: &Reply, slot: Slot) -> Option<Offer> {
        let offer = Offer::verify(&reply.at::<Token>("/offer").ok()?, self.host.keys()).ok()?;
        (offer.claims().slot.start == slot.start).then_some(offer)
    }

    /// The offer in a new hold, checked against the hold and the slot as it was listed.
    pub(super) fn held_offer(
        &self,
        reply: &Reply,
        service: &schcp_types::ServiceId,
        free: &AvailableSlot,
    ) -> Verdict<Offer> {
        let hold: Hold = reply.valid()?;
        let (claims, host) = (schema::claims::<OfferClaims>(&hold.offer)?, &self.document().host);
        same("status", HoldStatus::Held, hold.status)?;
        same("the offer's iss", &host.id, &claims.iss)?;
        same("the offer's host.owner", host.owner, claims.host.owner)?;
        same("the offer's hold_id", &hold.hold_id, &claims.hold_id)?;
        same("the offer's service_id", service, &claims.service_id)?;
        same("the offer's slot", free.slot, claims.slot)?;
        same("the offer's total", free.total, claims.total)?;
        Ok(Offer::verify_hold(&hold, self.host.keys())?)
    }
}
