//! The steps that checks are made of: list, hold, book, read, and expect a refusal.

use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    Availability, AvailableSlot, BookingId, BookingStatus, Duration, Reason, Service, ServiceId,
    Slot, Timestamp, Token, UnixTime,
};

use super::reply::Reply;
use super::request::{Call, Route, fresh_hash};
use super::session::Session;
use super::verdict::{Context, Verdict, ensure, needs, same, skip, skip_if};
use super::{Depth, MOST_SLOTS_WHEN_THOROUGH};

pub(super) const SECOND: Duration = Duration::seconds(1);
pub(super) const DAY: Duration = Duration::days(1);
pub(super) const WEEK: Duration = Duration::days(7);
pub(super) const WIDEST_WINDOW: Duration = Duration::days(366);
pub(super) const FIRST_WINDOW: Duration = Duration::days(14);
/// Added to the lead time, so that a slot is still far enough ahead when it is booked.
const MARGIN: Duration = Duration::minutes(10);
/// The most slots in one answer (§5.1).
const FULL_PAGE: usize = 300;
/// A page that ends early has searched for a week, and a window has at most this many.
pub(super) const MOST_SHORT_PAGES: usize = 53;
/// The promise to a live host.
const MOST_SLOTS: usize = 2;

/// Listed slots for the checks to use, far enough apart not to affect each other.
#[derive(Clone, Copy)]
pub(super) enum Pick {
    First,
    Middle,
    Last,
}

/// Listing.
impl Session {
    /// The earliest start that the run may use.
    pub(super) fn earliest(&self, service: &Service) -> Timestamp {
        let lead = self.options.lead.max(service.min_notice.unwrap_or_default());
        UnixTime::from(self.now() + lead + MARGIN).instant()
    }

    /// The answer to a query, with no slot outside its window whatever the host says.
    pub(super) async fn ask(&mut self, query: &Call) -> Verdict<Availability> {
        let reply = self.send(query).await?;
        reply.expect_status(&[200]).context(Route::Availability)?;
        let mut answer: Availability = needs(reply.at("").ok(), "the slots cannot be read")?;
        let window: schcp_types::AvailabilityRequest = serde_json::from_slice(&query.body)?;
        answer.slots.retain(|free| (window.from..window.to).contains(&free.slot.start));
        Ok(answer)
    }

    pub(super) async fn list(
        &mut self,
        service: &ServiceId,
        from: Timestamp,
        to: Timestamp,
    ) -> Verdict<Vec<AvailableSlot>> {
        let mut page = self.ask(&self.query(service, from, to)).await?;
        let mut slots = page.slots.clone();
        // A host may end a page early, so the search goes on until it has a full page's worth.
        for _ in 0..MOST_SHORT_PAGES {
            let Some(from) = page.more_from.filter(|_| slots.len() < FULL_PAGE) else { break };
            page = self.ask(&self.query(service, from, to)).await?;
            slots.extend(&page.slots);
        }
        Ok(slots)
    }

    /// The first page of a window that has a slot, or else its last.
    pub(super) async fn first_page_with_slots(
        &mut self,
        service: &ServiceId,
        mut from: Timestamp,
        to: Timestamp,
    ) -> Verdict<Availability> {
        loop {
            let page = self.ask(&self.query(service, from, to)).await?;
            let Some(more_from) = page.more_from else { return Ok(page) };
            ensure(more_from < to, format_args!("more_from, {more_from}, is not before {to}"))?;
            if !page.slots.is_empty() {
                return Ok(page);
            }
            let fault = format!("an empty page from {from} ends within 7 days, at {more_from}");
            ensure(more_from >= from + WEEK, fault)?;
            from = more_from;
        }
    }

    /// The slots of the first two weeks after the lead time.
    pub(super) async fn list_soon(&mut self, service: &Service) -> Verdict<Vec<AvailableSlot>> {
        let from = self.earliest(service);
        self.list(&service.id, from, from + FIRST_WINDOW).await
    }

    pub(super) async fn is_listed(&mut self, service: &ServiceId, slot: Slot) -> Verdict<bool> {
        let listed = self.list(service, slot.start, slot.end_or_start() + SECOND).await?;
        Ok(listed.iter().any(|free| free.slot.start == slot.start))
    }

    /// The host's own clock.
    pub(super) async fn host_time(&mut self) -> Verdict<Timestamp> {
        let from = self.earliest(&self.service);
        Ok(self.ask(&self.query(&self.service.id, from, from + SECOND)).await?.as_of)
    }

    /// The slots that `availability.signed` found.
    pub(super) fn slots(&self) -> Verdict<&[AvailableSlot]> {
        match self.left.slots.as_deref() {
            None => skip("availability.signed gave no usable slots"),
            Some([]) => skip("no slot is free after the lead time"),
            Some(slots) => Ok(slots),
        }
    }

    pub(super) fn pick(&self, which: Pick) -> Verdict<AvailableSlot> {
        let slots = self.slots()?;
        let first = slots[0];
        let last = slots[slots.len() - 1];
        let middle = slots[slots.len() / 2];
        match which {
            Pick::First => Ok(first),
            Pick::Last if last.slot.start != first.slot.start => Ok(last),
            Pick::Last => skip("a single available slot, so nothing to move to"),
            Pick::Middle if are_apart(first, middle) && are_apart(middle, last) => Ok(middle),
            Pick::Middle => skip("too few slots are free; this needs three on different days"),
        }
    }

    /// Reads the calendar. A slot that had other places stays listed while the run keeps one.
    pub(super) async fn expect_kept(&mut self, free: AvailableSlot, by: &str) -> Verdict<()> {
        let start = free.slot.start;
        let was_last = self.left.is_last_place.get(&start).copied();
        let was_last = needs(was_last, "calendar.held did not show what taking this slot does")?;
        let is_listed = self.is_listed(&self.service.id.clone(), free.slot).await?;
        if was_last {
            return ensure(!is_listed, format_args!("{start} is listed, although {by} keeps it"));
        }
        ensure(is_listed, format_args!("{by} takes {start} off the list, and a hold did not"))
    }

    pub(super) async fn expect_free(&mut self, free: AvailableSlot, after: &str) -> Verdict<()> {
        let is_listed = self.is_listed(&self.service.id.clone(), free.slot).await?;
        ensure(is_listed, format_args!("{} is not listed after {after}", free.slot.start))
    }
}

/// Asking.
impl Session {
    /// Sends `call` unless, granted rightly or wrongly, it would break a promise to the host.
    pub(super) async fn attempt(&mut self, call: &Call) -> Verdict<Reply> {
        let most = if self.is_thorough() { MOST_SLOTS_WHEN_THOROUGH } else { MOST_SLOTS };
        let taken = self.ledger.slots_taken();
        skip_if(call.route == Route::Hold && taken >= most, "the run may take no more slots")?;
        let reply = self.send(call).await?;
        if reply.is_past_quota() {
            // §8 promises two slots. Whoever gets none may share an address with other guests.
            let is_by_address = reply.is_quota_of("address");
            let is_owed = taken < MOST_SLOTS && self.ledger.has_held && !is_by_address;
            let is_core = self.options.depth == Depth::Core;
            let why = format!("the host's quota is reached: {}", reply.summary());
            skip_if(!is_owed && !is_core, &why)?;
        }
        Ok(reply)
    }

    /// `what` describes the request, for the message of a failure.
    pub(super) async fn granted(&mut self, call: &Call, what: &str) -> Verdict<Reply> {
        let label = format!("{} {what}", call.route);
        let reply = self.attempt(call).await.context(&label)?;
        reply.expect_status(call.route.successes()).context(&label)?;
        Ok(reply)
    }

    pub(super) async fn refused(
        &mut self,
        call: &Call,
        what: &str,
        reason: Reason,
    ) -> Verdict<Reply> {
        let label = format!("{} {what}", call.route);
        let reply = self.attempt(call).await.context(&label)?;
        reply.expect_reason(reason).context(&label)?;
        Ok(reply)
    }

    /// The offer that a hold or a change offer gets.
    pub(super) async fn offered(&mut self, call: &Call, what: &str) -> Verdict<Offer> {
        let reply = self.granted(call, what).await?;
        needs(self.usable_offer(call, &reply), "the offer is unusable; see the offer checks")
    }

    /// One for another time is never accepted, since it could be inside the lead time.
    pub(super) fn usable_offer(&self, call: &Call, reply: &Reply) -> Option<Offer> {
        let offer = Offer::verify(&reply.at::<Token>("/offer").ok()?, self.host.keys()).ok()?;
        let asked: Timestamp = serde_json::from_value(call.json()["start"].take()).ok()?;
        (offer.claims().slot.start == asked).then_some(offer)
    }

    /// A new hold, once all else is undone.
    pub(super) async fn hold_alone(&mut self, free: AvailableSlot) -> Verdict<Offer> {
        self.make_room(None).await?;
        self.offered(&self.hold(free), "for a listed slot").await
    }

    pub(super) async fn let_go(&mut self, offer: &Offer) -> Verdict<Reply> {
        self.granted(&self.release(&offer.claims().hold_id), "for a live hold").await
    }

    /// The receipt that a request on a booking gets.
    pub(super) async fn receipted(&mut self, call: &Call, what: &str) -> Verdict<Receipt> {
        let reply = self.granted(call, what).await?;
        self.usable_receipt(&reply)
    }

    pub(super) fn usable_receipt(&self, reply: &Reply) -> Verdict<Receipt> {
        let token = reply.at::<Token>("/receipt").ok();
        let receipt = token.and_then(|token| Receipt::verify(&token, self.host.keys()).ok());
        needs(receipt, "the receipt is unusable; see the receipt checks")
    }

    pub(super) async fn read_back(&mut self, id: &BookingId) -> Verdict<Receipt> {
        self.receipted(&self.read(id), "by its guest").await
    }

    /// Reads the booking, which must be as `before` shows it.
    pub(super) async fn expect_unchanged(&mut self, before: &Receipt, after: &str) -> Verdict<()> {
        let now = self.read_back(id_of(before)).await?;
        let mut expected = before.booking().clone();
        expected.event.updated = now.booking().event.updated;
        same(&format!("after {after}, booking"), &expected, now.booking())
    }

    /// No route reads a hold, but a confirm with another hash shows its state and changes nothing.
    pub(super) async fn expect_held(&mut self, offer: &Offer, after: &str) -> Verdict<()> {
        let probe = self.confirm_of(&offer.claims().hold_id, fresh_hash());
        let what = format!("with another hash, to see that the hold is still live after {after}");
        self.refused(&probe, &what, Reason::ContractMismatch).await.map(drop)
    }

    /// Skips a check that would make a second booking, if the host wrongly let it.
    pub(super) fn may_book(&self) -> Verdict<()> {
        let is_spent = self.ledger.has_booked && !self.is_thorough();
        skip_if(is_spent, "an earlier failure made the run's one booking")
    }

    /// The offer that an earlier check left, while its hold is live.
    pub(super) fn unused(&self, offer: &Option<Offer>, earlier: &str) -> Verdict<Offer> {
        let offer = needs(offer.clone(), &format!("{earlier} gave no usable offer"))?;
        let is_unused = self.ledger.is_unused(&offer.claims().hold_id);
        skip_if(!is_unused, "an earlier failure used up the hold")?;
        self.may_book()?;
        Ok(offer)
    }

    /// The run's first booking, as it was last seen.
    pub(super) fn booking(&self) -> Verdict<Receipt> {
        let first = needs(self.left.receipt.as_ref(), "confirm.receipt gave no usable receipt")?;
        Ok(self.audit.latest_receipt(id_of(first)).unwrap_or(first).clone())
    }

    pub(super) fn final_booking(&self) -> Verdict<Receipt> {
        let receipt = self.booking()?;
        let status = receipt.booking().status;
        let why = format!("the booking is {status}, and this applies to final bookings");
        skip_if(status != BookingStatus::Confirmed, &why)?;
        Ok(receipt)
    }

    pub(super) fn movable_booking(&self) -> Verdict<Receipt> {
        let receipt = self.final_booking()?;
        skip_if(receipt.booking().slot.end.is_none(), "an open-ended booking cannot be moved")?;
        self.pick(Pick::Last)?;
        Ok(receipt)
    }
}

pub(super) fn id_of(receipt: &Receipt) -> &BookingId {
    &receipt.booking().booking_id
}

pub(super) fn next_sequence(receipt: &Receipt) -> u32 {
    receipt.booking().sequence.saturating_add(1)
}

/// Far enough that no usual buffer between bookings reaches from one to the other.
pub(super) fn are_apart(earlier: AvailableSlot, later: AvailableSlot) -> bool {
    later.slot.start.since(earlier.slot.end_or_start()) >= Duration::minutes(12 * 60)
}

/// The same instant at a UTC offset of `minutes`, so that its text sorts differently.
pub(super) fn at_offset(time: Timestamp, minutes: i32) -> String {
    let offset = chrono::FixedOffset::east_opt(minutes * 60).expect("less than a day");
    time.to_utc().with_timezone(&offset).to_rfc3339()
}
