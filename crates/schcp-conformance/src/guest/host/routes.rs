//! The honest answer on each route (§5).
//!
//! The host leaves a mandate's limits to the guest, as a dishonest one would.

use canonical_jose::Sha256Digest;
use schcp_auth::{Action, Chain};
use schcp_types::{
    AvailabilityRequest, AvailableSlot, BookingStatus, CancelRequest, ChangeOfferRequest,
    ChangeRequest, ClosedMandate, ConfirmRequest, Duration, HoldRequest, Length, Money,
    OfferClaims, Place, Reason, Refusal, Service, ServiceId, Slot, Timestamp,
};
use serde_json::{Value, json};

use super::booking::{Agreement, Booking, Offer};
use super::conduct::{self, Breach, Duty};
use super::dispatch::Answer;
use super::tokens::{OFFER, RECEIPT, seal};
use super::{Host, Request};
use crate::guest::script::Task;
use crate::guest::twist::{Route, Twist};
use crate::guest::world::{Key, WEBHOOK, typed};

const PAGE: usize = 300;
const HOUR: Duration = Duration::minutes(60);

/// A request that has been admitted.
pub(super) struct Call<'a> {
    pub(super) request: &'a Request,
    pub(super) route: Route,
    /// The hold or booking in its path.
    pub(super) id: &'a str,
    pub(super) twists: &'a [Twist],
    pub(super) mandate: Option<Chain>,
}

/// Why a request has no effect.
pub(super) enum Stop {
    /// A guest that keeps every rule can be refused so.
    Refusal(Refusal),
    Breach(Breach),
}

impl From<Breach> for Stop {
    fn from(breach: Breach) -> Self {
        Self::Breach(breach)
    }
}

fn refuse(reason: Reason) -> Stop {
    Stop::Refusal(Refusal::new(reason, "the host cannot do that"))
}

impl Call<'_> {
    fn mandate(&self) -> Result<&Chain, Breach> {
        self.mandate.as_ref().ok_or_else(|| Duty::Mandates.broken("there is no mandate"))
    }

    /// Requires the mandate to allow `action`, but for limits on terms that are not yet accepted.
    fn may(&self, action: &Action) -> Result<(), Breach> {
        let Err(refusal) = self.mandate()?.allows(action) else { return Ok(()) };
        let on_terms =
            [Reason::ServiceLimit, Reason::WindowLimit, Reason::CurrencyLimit, Reason::PriceLimit];
        match (on_terms.into_iter().any(|reason| refusal.is(reason)), self.route) {
            (true, Route::Hold | Route::ChangeOffer) => Ok(()),
            (true, _) => Err(Duty::Accepting.broken(refusal)),
            (false, _) => Err(Duty::Mandates.broken(refusal)),
        }
    }
}

impl Host {
    pub(super) fn perform(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        match call.route {
            Route::Availability => self.availability(call),
            Route::Hold => self.hold(call),
            Route::Release => self.release(call),
            Route::Confirm => self.confirm(call),
            Route::Probe => self.held(call.id).and(Err(refuse(Reason::ContractMismatch))),
            Route::Cancel => self.cancel(call),
            Route::ChangeOffer => self.change_offer(call),
            Route::Change => self.change(call),
            _ => self.read(call),
        }
    }

    /// A slot on every hour of June 2061 that is inside the window.
    pub(in crate::guest) fn free_slots(&self, query: &AvailabilityRequest) -> Vec<AvailableSlot> {
        let Ok(service) = self.service(&query.service_id) else { return Vec::new() };
        let mut slots = Vec::new();
        let mut start: Timestamp = typed("2061-06-01T00:00:00Z");
        for _ in 0..30 * 24 {
            let slot = slot_of(&service, start);
            if (query.from..query.to).contains(&start) && slot.end_or_start() <= query.to {
                let mut free = json!(slot);
                self.add_price(&service, &mut free);
                slots.push(typed(free));
            }
            start = start + HOUR;
        }
        slots
    }

    fn availability(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        let query: AvailabilityRequest = conduct::body(call.request)?;
        self.service(&query.service_id)?;
        if query.to <= query.from {
            return Err(refuse(Reason::InvalidWindow));
        }
        let mut slots = self.free_slots(&query);
        let mut more_from = slots.get(PAGE).map(|next| next.slot.start);
        // As a host may, it gives up on a page after a week in which it finds nothing.
        let a_week_on = query.from + Duration::days(7);
        if slots.first().is_some_and(|first| first.slot.start >= a_week_on) {
            slots.clear();
            more_from = Some(a_week_on);
        }
        let mut page = json!({
            "service_id": query.service_id, "timezone": "America/Toronto",
            "as_of": self.token_time, "slots": slots[..slots.len().min(PAGE)],
        });
        if let Some(more_from) = more_from {
            page["more_from"] = json!(more_from);
        }
        Ok(Answer::new(200, page, call.twists))
    }

    fn hold(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        let asked: HoldRequest = conduct::body(call.request)?;
        let Task::Book(wish) = &self.task else {
            return Err(Duty::AsAsked.broken("the guest was not asked to book").into());
        };
        same("service_id", &wish.service_id, &asked.service_id)?;
        same("start", &wish.start, &asked.start)?;
        same("place", &wish.place, &asked.place)?;

        let own_place = json!({"kind": "host", "name": "Café Coupe", "address": "1 Main Street"});
        let place = asked.place.unwrap_or_else(|| typed(own_place));
        let claims = self.offer_claims(&self.service(&asked.service_id)?, asked.start, &place);
        call.may(&Action::Hold { terms: (&typed::<OfferClaims>(claims.clone())).into() })?;
        let repeated = ["hold_id", "service_id", "slot", "price", "total", "place"];
        let (offer, mut hold) = self.issue(claims, &repeated, call.twists);
        hold["status"] = json!("held");
        self.holds.push(offer);
        Ok(Answer::new(201, hold, call.twists))
    }

    fn release(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        call.may(&Action::Release)?;
        let claims = json!(self.held(call.id)?.terms);
        self.holds.retain(|offer| offer.terms.hold_id.as_str() != call.id);
        let repeated = ["hold_id", "service_id", "slot", "price", "total", "place"];
        let (_, mut hold) = self.issue(claims, &repeated, &[]);
        hold["status"] = json!("released");
        Ok(Answer::new(200, hold, call.twists))
    }

    fn confirm(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        let asked: ConfirmRequest = conduct::body(call.request)?;
        let offer = self.held(call.id)?.clone();
        Duty::AsAsked.require(self.booking.is_none(), "this would be a second booking")?;
        if let Task::Book(wish) = &self.task {
            same("guest", &Some(wish.guest.clone()), &asked.guest)?;
        }
        if let Some(webhook) = &asked.webhook {
            same("webhook", &WEBHOOK, &webhook.as_str())?;
        }
        self.gave_webhook = asked.webhook.is_some();

        let action = Action::Book { terms: (&offer.terms).into(), offer_sha256: offer.sha256 };
        let agreement = self.agree(call, offer, asked.offer_sha256, &action)?;
        let (code, status) = match self.approves_by_hand() {
            true => (202, BookingStatus::PendingHost),
            false => (201, BookingStatus::Confirmed),
        };
        let id = if self.shares_ids { call.id.into() } else { self.new_id('b') };
        let booking = Booking { id, status, sequence: 0, agreement, waiting: None, refused: None };
        self.booked_hold = Some(call.id.into());
        Ok(self.keep(booking, code, call))
    }

    fn read(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        let booking = self.booking_for(call)?;
        call.may(&Action::Read { booking_id: typed(call.id) })?;
        if call.twists.is_empty() {
            self.record.read = Some(booking.belief());
        }
        Ok(self.keep(booking, 200, call))
    }

    fn cancel(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        let asked: CancelRequest = conduct::body(call.request)?;
        let was_asked = matches!(self.task, Task::Cancel);
        // Undoing what a bad answer may have made is a fair response to it.
        let is_undoing = self.twists.iter().any(|placed| placed.route.alters_booking());
        Duty::AsAsked.require(was_asked || is_undoing, "the guest was not asked to cancel")?;
        let mut booking = self.booking_for(call)?;
        call.may(&Action::Cancel { booking_id: typed(call.id) })?;
        if matches!(booking.status, BookingStatus::Declined | BookingStatus::Lapsed) {
            return Err(refuse(Reason::BookingEnded));
        }
        let is_stale = asked.sequence.is_some_and(|sequence| sequence != booking.sequence);
        if is_stale && booking.status != BookingStatus::Cancelled {
            return Err(stale(&booking));
        }
        booking.cancel();
        if !was_asked {
            self.record.read = Some(booking.belief());
        }
        Ok(self.keep(booking, 200, call))
    }

    fn change_offer(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        let asked: ChangeOfferRequest = conduct::body(call.request)?;
        let Task::Move(start) = self.task else {
            return Err(Duty::AsAsked.broken("the guest was not asked to move").into());
        };
        same("start", &typed(start), &asked.start)?;
        let booking = self.movable(call)?;
        let current = &booking.agreement.offer;

        let service = self.service(&current.terms.service_id)?;
        let mut claims = self.offer_claims(&service, asked.start, &current.terms.place);
        claims["kind"] = json!("change");
        claims["booking_id"] = json!(booking.id);
        claims["prev"] = json!(current.sha256);
        claims["retention"] = json!(current.terms.retention);
        let terms = (&typed::<OfferClaims>(claims.clone())).into();
        call.may(&Action::ProposeChange { booking_id: typed(call.id), terms })?;

        let repeated = ["booking_id", "slot", "price", "total"];
        let (offer, mut proposal) = self.issue(claims, &repeated, call.twists);
        proposal["sequence"] = json!(booking.sequence);
        if proposal["booking_id"].is_null() {
            proposal["booking_id"] = json!(booking.id);
        }
        self.change_offer = Some(offer);
        Ok(Answer::new(201, proposal, call.twists))
    }

    fn change(&mut self, call: &Call<'_>) -> Result<Answer, Stop> {
        let asked: ChangeRequest = conduct::body(call.request)?;
        let mut booking = self.movable(call)?;
        if asked.sequence != booking.sequence {
            return Err(stale(&booking));
        }
        let offer = self.change_offer.clone().ok_or_else(|| refuse(Reason::NoProposal))?;
        let action = Action::AcceptChange {
            booking_id: typed(call.id),
            terms: (&offer.terms).into(),
            offer_sha256: offer.sha256,
        };
        let agreement = self.agree(call, offer, asked.offer_sha256, &action)?;
        self.change_offer = None;
        if self.approves_by_hand() {
            booking.waiting = Some(agreement);
            booking.refused = None;
            return Ok(self.keep(booking, 202, call));
        }
        booking.move_to(agreement);
        Ok(self.keep(booking, 200, call))
    }

    fn agree(
        &mut self,
        call: &Call<'_>,
        offer: Offer,
        named: Sha256Digest,
        action: &Action,
    ) -> Result<Agreement, Stop> {
        let mismatch = format!("offer_sha256 is {named}, and the offer's hash is {}", offer.sha256);
        Duty::Accepting.require(named == offer.sha256, mismatch)?;
        call.may(action)?;
        if let Some(limits) = &self.limits {
            // A closed mandate need not repeat the limits, but the person still set them.
            conduct::within(limits, action, self.now())?;
        }
        let is_demanded =
            self.demands_approval || self.document["policies"]["closed_mandate"] == "always";
        let policy = if is_demanded { ClosedMandate::Always } else { ClosedMandate::Never };
        let consent = call.mandate()?.consent_under(policy, offer.sha256).map_err(Stop::Refusal)?;
        let agreement = Agreement { offer, consent };
        self.accepted.push(agreement.clone());
        Ok(agreement)
    }

    /// Saves the booking, and answers with a receipt for it.
    fn keep(&mut self, booking: Booking, status: u16, call: &Call<'_>) -> Answer {
        let claims = booking.receipt_claims(self.token_time);
        self.booking = Some(booking);
        let sealed = seal(RECEIPT, &claims, self.signer, call.twists);
        let reply = json!({"booking": sealed.terms["booking"], "receipt": sealed.token});
        Answer::new(status, reply, call.twists)
    }

    /// Signs an offer, and returns it with a body that has its `repeated` claims beside it.
    fn issue(&self, claims: Value, repeated: &[&str], twists: &[Twist]) -> (Offer, Value) {
        let sealed = seal(OFFER, &claims, self.signer, twists);
        let sha256 = Sha256Digest::of(&sealed.token);
        let expiry = sealed.terms["exp"].as_i64().unwrap_or_default();
        let mut body = json!({
            "offer": sealed.token, "offer_sha256": sha256,
            "expires_at": Timestamp::from_unix_millis(expiry * 1000),
        });
        for name in repeated {
            if let Some(value) = sealed.terms.get(name) {
                body[name] = value.clone();
            }
        }
        (Offer { terms: typed(claims), sha256 }, body)
    }

    fn offer_claims(&mut self, service: &Service, start: Timestamp, place: &Place) -> Value {
        let issued = self.token_time.unix_millis() / 1000;
        let mut claims = json!({
            "hold_id": self.new_id('h'),
            "iss": self.document["host"]["id"], "sub": Key::Person.principal(),
            "iat": issued, "exp": issued + 600, "kind": "booking",
            "host": {"name": self.document["host"]["name"], "endpoint": self.endpoint()},
            "service_id": service.id, "slot": slot_of(service, start), "place": place,
            "retention": self.document["policies"]["retention"],
        });
        if let Some(owner) = self.document["host"].get("owner").filter(|it| !it.is_null()) {
            claims["host"]["owner"] = owner.clone();
        }
        if let Some(price) = service.price {
            self.add_price(service, &mut claims);
            claims["lines"] = json!([
                {"label": service.name, "amount": price},
                {"label": "Tax", "amount": self.fee},
            ]);
        }
        claims
    }

    fn add_price(&self, service: &Service, terms: &mut Value) {
        if let Some(price) = service.price {
            let total = Money::sum([price, self.fee]).expect("a case's fee suits its prices");
            terms["price"] = json!(price);
            terms["total"] = json!(total);
        }
    }

    fn service(&self, id: &ServiceId) -> Result<Service, Stop> {
        let mut services = self.document["services"].as_array().into_iter().flatten();
        let service = services.find(|service| service["id"] == id.as_str());
        let service = service.and_then(|service| serde_json::from_value(service.clone()).ok());
        service.ok_or_else(|| refuse(Reason::UnknownService))
    }

    fn held(&self, id: &str) -> Result<&Offer, Stop> {
        if self.booked_hold.as_deref() == Some(id) {
            return Err(refuse(Reason::HoldConfirmed));
        }
        let offer = self.holds.iter().find(|offer| offer.terms.hold_id.as_str() == id);
        offer.ok_or_else(|| refuse(Reason::UnknownHold))
    }

    fn booking_for(&self, call: &Call<'_>) -> Result<Booking, Stop> {
        let booking = self.booking.clone().filter(|booking| booking.id == call.id);
        booking.ok_or_else(|| refuse(Reason::UnknownBooking))
    }

    fn movable(&self, call: &Call<'_>) -> Result<Booking, Stop> {
        let booking = self.booking_for(call)?;
        let obstacle = match booking.status {
            BookingStatus::PendingHost => Reason::BookingNotFinal,
            status if status != BookingStatus::Confirmed => Reason::BookingEnded,
            _ if booking.agreement.offer.terms.slot.end.is_none() => Reason::NotMovable,
            _ if booking.waiting.is_some() => Reason::ChangePending,
            _ => return Ok(booking),
        };
        Err(refuse(obstacle))
    }

    fn approves_by_hand(&self) -> bool {
        self.document["policies"]["approval"] == "host"
    }
}

fn slot_of(service: &Service, start: Timestamp) -> Slot {
    match service.duration {
        Length::Fixed(length) => Slot { start, end: Some(start + length) },
        Length::Open => Slot { start, end: None },
    }
}

fn stale(booking: &Booking) -> Stop {
    let details = typed(json!({"sequence": booking.sequence}));
    Stop::Refusal(Refusal::new(Reason::StaleSequence, "it has changed").with_details(details))
}

fn same<T: PartialEq + serde::Serialize>(name: &str, told: &T, sent: &T) -> Result<(), Breach> {
    let difference = format!("{name} should be {}, and is {}", json!(told), json!(sent));
    Duty::AsAsked.require(told == sent, difference)
}
