//! A guest's routes that write, each in one transaction: read, ask the engine, write.

use std::net::IpAddr;

use axum::body::Bytes;
use schcp_auth::{Route, VerifiedMandate};
use schcp_contracts::Rule;
use schcp_engine::{BookingRecord, Busy, Call, Update, success_status};
use schcp_types::{
    Body, BookingId, ChangeOfferRequest, ConfirmRequest, HoldId, HoldRequest, Refusal, ServiceId,
    Timestamp, Token, parse_body, require,
};

use super::answer::unknown_route;
use super::ledger::{Ledger, TxError, hold_time, random, times};
use super::limits::Limits;
use super::quotas::Quotas;
use crate::StoreError;
use crate::store::{Kind, StoredAnswer};

pub(super) struct GuestWrite {
    route: Route,
    mandate: VerifiedMandate,
    body: Bytes,
    address: String,
    limits: Limits,
    /// For the id of a hold or a change offer. It is the same each time that this is run.
    random: [u8; 16],
}

impl GuestWrite {
    pub(super) fn new(
        route: Route,
        mandate: VerifiedMandate,
        body: Bytes,
        address: IpAddr,
        limits: Limits,
    ) -> Result<Self, StoreError> {
        Ok(Self { route, mandate, body, address: address.to_string(), limits, random: random()? })
    }

    pub(super) fn perform(&self, ledger: &mut Ledger<'_, '_>) -> Result<StoredAnswer, TxError> {
        let host = ledger.host;
        let random = ledger.hold_id_bytes(self.random)?;
        let call = Call { mandate: &self.mandate, now: ledger.now, random };
        match &self.route {
            Route::Hold => self.hold(ledger, call),
            Route::Release(id) => self.release(ledger, id, call),
            Route::Confirm(id) => self.confirm(ledger, id, call),
            Route::ChangeOffer(id) => self.propose(ledger, id, call),
            Route::Change(id) => {
                self.alter(ledger, id, call, |record, request| host.change(record, request, call))
            }
            Route::Cancel(id) => {
                self.alter(ledger, id, call, |record, request| host.cancel(record, request, call))
            }
            Route::Accept(id) => {
                self.alter(ledger, id, call, |record, request| host.accept(record, request, call))
            }
            Route::Commit(id) => {
                self.alter(ledger, id, call, |record, request| host.commit(record, request, call))
            }
            Route::Revise(id) => {
                let rules = ledger.rules()?;
                self.alter(ledger, id, call, |record, request| {
                    host.revise(record, request, &rules, call)
                })
            }
            Route::Availability | Route::Read(_) => Err(unknown_route().into()),
        }
    }

    fn hold(&self, ledger: &mut Ledger<'_, '_>, call: Call<'_>) -> Result<StoredAnswer, TxError> {
        let request: HoldRequest = parse_body(&self.body)?;
        let busy = ledger.busy(&request.service_id, request.start, None)?;
        let quota = self.quotas(&self.address).for_hold(ledger, &request)?;
        ledger.tx.stop_if_guessed()?;
        let record = ledger.host.hold(&request, &busy, quota.verdict(), call)?;
        ledger.add_hold(&record, &self.address)?;
        Ok(StoredAnswer::json(success_status(&self.route, None), &record.hold))
    }

    fn release(
        &self,
        ledger: &mut Ledger<'_, '_>,
        id: &HoldId,
        call: Call<'_>,
    ) -> Result<StoredAnswer, TxError> {
        require!(self.body.is_empty(), InvalidBody, "this route takes no body");
        let record = ledger.host.release(ledger.hold(id)?, call)?;
        ledger.end_hold(&record)?;
        Ok(StoredAnswer::json(success_status(&self.route, None), &record.hold))
    }

    fn confirm(
        &self,
        ledger: &mut Ledger<'_, '_>,
        id: &HoldId,
        call: Call<'_>,
    ) -> Result<StoredAnswer, TxError> {
        let request: ConfirmRequest = parse_body(&self.body)?;
        let held = ledger.hold(id)?;
        let rules = if request.meeting.is_some() { ledger.rules()? } else { Vec::new() };
        let time = hold_time(&held);
        let held_from = ledger.tx.address_of(ledger.id, time)?;
        let quota = self.quotas(&self.address).for_confirm(ledger, time, held_from.as_deref())?;
        ledger.tx.stop_if_guessed()?;
        let (held, record) = ledger.host.confirm(held, request, &rules, quota.verdict(), call)?;
        let answer = self.reply(ledger, record.clone(), call)?;
        ledger.add_booking(&held, &record, &self.address)?;
        Ok(answer)
    }

    fn propose(
        &self,
        ledger: &mut Ledger<'_, '_>,
        id: &BookingId,
        call: Call<'_>,
    ) -> Result<StoredAnswer, TxError> {
        let request: ChangeOfferRequest = parse_body(&self.body)?;
        let before = ledger.booking(id)?;
        let busy = ledger.busy(&before.booking.service_id, request.start, Some(id))?;
        // The new slot counts against the address that booked, wherever the guest now is.
        let booked_from = match times(&before).first() {
            Some(&own_time) => ledger.tx.address_of(ledger.id, own_time)?,
            None => None,
        };
        let address = booked_from.as_deref().unwrap_or(&self.address);
        let quota = self.quotas(address).for_move(ledger, &before.booking, request.start)?;
        ledger.tx.stop_if_guessed()?;

        let (proposal, update) =
            ledger.host.propose(before.clone(), &request, &busy, quota.verdict(), call)?;
        ledger.update_booking(&before, update, Some(address))?;
        Ok(StoredAnswer::json(success_status(&self.route, None), &proposal))
    }

    /// A route that alters a booking by one `step` of the engine, and answers with a receipt.
    fn alter<R: Body>(
        &self,
        ledger: &mut Ledger<'_, '_>,
        id: &BookingId,
        call: Call<'_>,
        step: impl FnOnce(BookingRecord, &R) -> Result<Update, Refusal>,
    ) -> Result<StoredAnswer, TxError> {
        let request = parse_body(&self.body)?;
        let before = ledger.booking(id)?;
        let update = step(before.clone(), &request)?;
        let answer = self.reply(ledger, update.record.clone(), call)?;
        ledger.update_booking(&before, update, Some(&self.address))?;
        Ok(answer)
    }

    fn reply(
        &self,
        ledger: &Ledger<'_, '_>,
        record: BookingRecord,
        call: Call<'_>,
    ) -> Result<StoredAnswer, Refusal> {
        let reply = ledger.host.reply(&self.route, record, call)?;
        Ok(StoredAnswer::json(success_status(&self.route, Some(&reply.booking)), &reply))
    }

    fn quotas<'a>(&'a self, address: &'a str) -> Quotas<'a> {
        Quotas { limits: &self.limits, principal: self.mandate.principal(), address }
    }
}

impl Ledger<'_, '_> {
    /// The owner's rules. One that names a retired key answers nothing, and the meeting waits for them.
    fn rules(&mut self) -> Result<Vec<Rule>, StoreError> {
        let tokens: Vec<Token> = self.tx.records(self.id, Kind::Rule, self.now)?;
        Ok(tokens.iter().filter_map(|token| self.host.usable_rule(token, self.now).ok()).collect())
    }

    /// What stands in the way of `start`, apart from the booking that is `moving`.
    fn busy(
        &mut self,
        service: &ServiceId,
        start: Timestamp,
        moving: Option<&BookingId>,
    ) -> Result<Busy, TxError> {
        // The engine refuses an unknown service, in its own order.
        let Ok(schedule) = self.host.config().schedule(service, self.now) else {
            return Ok(Busy::default());
        };
        self.busy_in(&schedule.reach_of(start), moving)
    }
}
