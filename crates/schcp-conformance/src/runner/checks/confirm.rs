//! `confirm.*` and `idempotency.*`

use canonical_jose::Sha256Digest;
use schcp_auth::header;
use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    BookingId, BookingReply, BookingStatus, ClosedMandate, Code, ConfirmRequest, Consent,
    ContractToken, Guest, Reason, ReceiptClaims, Refusal, Remedy, Token,
};
use serde_json::{Value, json};

use super::same;
use crate::runner::reply::Reply;
use crate::runner::session::{Call, Confirmed, Route, Session};
use crate::runner::{Verdict, ensure, schema, skip, skip_if};

impl Session {
    pub(in crate::runner) async fn confirm_missing_hash(&mut self) -> Verdict {
        let offer = self.unused(&self.left.offer, "hold.offer")?;
        let reply = self.send(&self.open_confirm(&offer)?.with_body(&json!({}))?).await?;
        self.refused_as(&reply, Code::InvalidRequest)
    }

    pub(in crate::runner) async fn confirm_wrong_hash(&mut self) -> Verdict {
        let offer = self.unused(&self.left.offer, "hold.offer")?;
        let body = confirm_request(another_hash(&offer), None)?;
        let reply = self.send(&self.open_confirm(&offer)?.with_body(&body)?).await?;
        let refused = self.refused_for(&reply, Reason::ContractMismatch)?;
        same("details.offer_sha256", offer.sha256(), reply.at("/details/offer_sha256")?)?;
        self.nothing_is_booked(&offer).await.map(|()| refused)
    }

    pub(in crate::runner) async fn confirm_approval_required(&mut self) -> Verdict {
        let policy = self.document().policies.closed_mandate;
        skip_if(policy == ClosedMandate::Never, "the host never needs a closed mandate")?;
        let offer = self.unused(&self.left.offer, "hold.offer")?;
        let (call, offer_sha256) = (self.open_confirm(&offer)?, offer.sha256());
        let reply = self.send(&call).await?;
        let refused = self.refused_as(&reply, Code::OfferApprovalRequired)?;
        same("details.offer_sha256", offer_sha256, reply.at("/details/offer_sha256")?)?;
        ensure(
            reply.valid::<Refusal>()?.remedies.contains(&Remedy::ApproveOffer { offer_sha256 }),
            "the refusal has no approve_offer remedy for this offer",
        )?;
        self.book(&offer, call).await?;
        Ok(format!("{refused}, then booked under the same key with a closed mandate"))
    }

    pub(in crate::runner) async fn confirm_receipt(&mut self) -> Verdict {
        if self.left.confirmed.is_none() {
            let offer = self.unused(&self.left.offer, "hold.offer")?;
            self.book(&offer, self.open_confirm(&offer)?).await?;
        }
        let Confirmed { reply, consent, .. } = self.confirmed()?;
        let Some(offer) = self.left.offer.clone() else { return skip("there is no offer") };
        self.wire.last = reply.evidence.clone();
        let token = reply.at::<Token>("/receipt").ok();
        self.left.receipt = token.and_then(|token| Receipt::verify(&token, self.host.keys()).ok());

        let receipt = self.receipt_on(&reply, &offer, &consent)?;
        let booking = receipt.booking();
        let waits = reply.status == 202;
        let status = if waits { BookingStatus::PendingHost } else { BookingStatus::Confirmed };
        same(&format!("the status with a {}", reply.status.as_u16()), status, booking.status)?;
        same("sequence", 0, booking.sequence)?;
        Ok(format!("{} {status}, approved by {}", reply.status.as_u16(), consent.approved))
    }

    pub(in crate::runner) async fn idempotency_replay(&mut self) -> Verdict {
        let Confirmed { call, reply: first, .. } = self.confirmed()?;
        let again = self.send(&call).await?;
        again.expect_status(&[first.status.as_u16()])?;
        same::<BookingId>(
            "booking_id",
            first.at("/booking/booking_id")?,
            again.at("/booking/booking_id")?,
        )?;
        let is_same = again.at::<Value>("/booking")? == first.at::<Value>("/booking")?;
        ensure(is_same, "the booking differs from the first answer's")?;
        again.expect_header(&header::IDEMPOTENT_REPLAYED, "true")?;
        Ok("the same booking, with Idempotent-Replayed: true".into())
    }

    pub(in crate::runner) async fn idempotency_conflict(&mut self) -> Verdict {
        let Confirmed { call, .. } = self.confirmed()?;
        let body = ConfirmRequest { guest: None, ..serde_json::from_slice(&call.body)? };
        let reply = self.send(&call.with_body(&body)?).await?;
        self.refused_as(&reply, Code::IdempotencyConflict)
    }

    /// The offer that an earlier check left. Once its hold is spent, no second booking is made.
    pub(super) fn unused(&self, offer: &Option<Offer>, earlier: &str) -> Verdict<Offer> {
        let Some(offer) = offer else { return skip(&format!("{earlier} gave no usable offer")) };
        let is_unused = self.ledger.is_unused(&offer.claims().hold_id);
        skip_if(!is_unused, "an earlier failure used up the hold").map(|()| offer.clone())
    }

    /// A booking has its hold's id (§5.3). Where it does not, the next confirm shows the fault.
    pub(super) async fn nothing_is_booked(&mut self, offer: &Offer) -> Verdict<()> {
        let route = Route::Read(offer.claims().hold_id.clone().into());
        let reply = self.send(&Call::bare(route, Some(self.open_mandate()?))?).await?;
        ensure(!reply.status.is_success(), "the confirm was refused, but it made a booking")
    }

    /// The verified receipt of an answer whose booking it describes.
    pub(super) fn receipt_in(&self, reply: &Reply) -> Verdict<Receipt> {
        let BookingReply { booking, receipt } = reply.valid()?;
        schema::claims::<ReceiptClaims>(&receipt)?;
        let receipt = Receipt::verify(&receipt, self.host.keys())?;
        ensure(*receipt.booking() == booking, "the receipt's booking is not the answer's")?;
        Ok(receipt)
    }

    /// The same, for a booking that should now stand on `offer`.
    pub(super) fn receipt_on(
        &self,
        reply: &Reply,
        offer: &Offer,
        consent: &Consent,
    ) -> Verdict<Receipt> {
        let receipt = self.receipt_in(reply)?;
        let claims = receipt.claims();
        same("the receipt's offer_sha256", offer.sha256(), claims.offer_sha256)?;
        same("the booking's slot", offer.claims().slot, claims.booking.slot)?;
        same("the receipt's consent", consent, &claims.consent)?;
        same("the receipt's retention", offer.claims().retention, claims.retention)?;
        receipt.stands_on(offer, consent)?;
        Ok(receipt)
    }

    fn open_confirm(&self, offer: &Offer) -> Verdict<Call> {
        let route = Route::Confirm(offer.claims().hold_id.clone());
        Call::new(route, self.open_mandate()?, &confirm_request(offer.sha256(), None)?)
    }

    /// Sends `call` under a mandate that the host should take.
    async fn book(&mut self, offer: &Offer, call: Call) -> Verdict<()> {
        let (mandate, consent) = self.accepting(offer)?;
        let call = Call { mandate: Some(mandate), ..call };
        let reply = self.send(&call).await?;
        reply.expect_status(&[201, 202])?;
        self.left.confirmed = Some(Confirmed { call, consent, reply });
        Ok(())
    }

    fn confirmed(&self) -> Verdict<Confirmed> {
        self.left.confirmed.clone().map_or_else(|| skip("confirm.receipt made no booking"), Ok)
    }
}

/// It tells any staff who see the booking what it is.
pub(super) fn confirm_request(
    offer_sha256: Sha256Digest,
    meeting: Option<ContractToken>,
) -> Verdict<ConfirmRequest> {
    let guest = Guest {
        name: Some("SchCP conformance runner".parse()?),
        note: Some("A test booking, which is cancelled within seconds.".parse()?),
        ..Guest::default()
    };
    Ok(ConfirmRequest { offer_sha256, guest: Some(guest), webhook: None, meeting })
}

pub(super) fn another_hash(offer: &Offer) -> Sha256Digest {
    Sha256Digest::of(offer.sha256().as_bytes())
}
