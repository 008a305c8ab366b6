//! One calendar's part in a meeting (spec §5.12).

use schcp_auth::{Action, Route, Terms};
use schcp_contracts::{Acceptance, Asked, Contract, Rule};
use schcp_types::{
    AcceptRequest, BookingStatus, CLOCK_SKEW, CommitRequest, ContractToken, Details, MeetingState,
    OfferClaims, Reason, Refusal, ReviseRequest, Timestamp, Token, WebhookType, require,
};

use crate::bookings::{not_ended, not_started, same_sequence};
use crate::moves::not_expired;
use crate::records::{AgreedChange, own_offer};
use crate::{BookingRecord, Call, Host, ProposalRecord, RevisionRecord, Update, unknown_booking};

/// This calendar's part in a contract.
pub(crate) struct Part {
    pub(crate) state: MeetingState,
    /// `pending_host` if it waits for the owner, and otherwise `tentative`.
    pub(crate) status: BookingStatus,
}

impl Host {
    /// Records the yes of the calendar's owner.
    ///
    /// # Errors
    ///
    /// `unknown_booking` if the caller is not that owner, and then the refusals of step 4 in spec §5.12.
    pub fn accept(
        &self,
        record: BookingRecord,
        request: &AcceptRequest,
        call: Call<'_>,
    ) -> Result<Update, Refusal> {
        let mut update = self.booking_on_own_calendar(record, call)?;
        let record = &mut update.record;
        not_ended(&record.booking)?;
        let waits = record.booking.status.waits() || record.revision.is_some();
        require!(waits, MeetingInvalid, "no meeting waits here");
        let contract = record.latest_contract()?;
        self.authorize(call, &Action::Commit { booking_id: record.booking.booking_id.clone() })?;
        // An owner who organizes has said yes by signing the contract.
        let Some(asked) = self.asked(&contract, call.now) else {
            return Ok(update);
        };
        let acceptance = Acceptance::verify(&request.acceptance, &asked)?;

        let booking = &mut record.booking;
        let latest = booking.meeting_revision.as_mut().or(booking.meeting.as_mut());
        let Some(state) = latest.filter(|state| state.acceptance.is_none()) else {
            return Ok(update);
        };
        state.acceptance = Some(acceptance.token().clone());
        if booking.status == BookingStatus::PendingHost {
            self.step(record, BookingStatus::Tentative, call.now);
        }
        update.tell(WebhookType::Accepted, None);
        Ok(update)
    }

    /// Makes a meeting, or its revision, final. The contract that is already committed changes nothing.
    ///
    /// # Errors
    ///
    /// `unknown_booking` if it is another's, and then the refusals of step 5 in spec §5.12.
    pub fn commit(
        &self,
        record: BookingRecord,
        request: &CommitRequest,
        call: Call<'_>,
    ) -> Result<Update, Refusal> {
        let mut update = self.own_booking(record, call)?;
        let record = &mut update.record;
        let booking = &record.booking;
        not_ended(booking)?;
        self.authorize(call, &Action::Commit { booking_id: booking.booking_id.clone() })?;
        let standing = booking.meeting.as_ref().map(|meeting| meeting.contract_sha256);
        if booking.status == BookingStatus::Confirmed && standing == Some(request.contract_sha256) {
            return Ok(update);
        }
        let contract = record.latest_contract()?;
        if contract.sha256() != request.contract_sha256 {
            let details =
                Details { contract_sha256: Some(contract.sha256()), ..Details::default() };
            let refusal =
                Refusal::new(Reason::ContractMismatch, "this calendar holds another contract");
            return Err(refusal.with_details(details));
        }
        let accepted = contract.all_accepted(&request.acceptances, call.now)?;
        let owners = accepted.iter().find(|yes| Some(yes.claims().iss) == self.config.host.owner);

        let change = record.revision.take().and_then(|revision| revision.change);
        record.adopt(&contract, state(&contract, owners), change);
        self.step(record, BookingStatus::Confirmed, call.now);
        Ok(update)
    }

    /// Takes a revised contract. The committed one, sent again, withdraws whatever waits to replace it.
    ///
    /// # Errors
    ///
    /// `unknown_booking` if it is another's, and then the refusals of "Revising" in spec §5.12.
    pub fn revise(
        &self,
        record: BookingRecord,
        request: &ReviseRequest,
        rules: &[Rule],
        call: Call<'_>,
    ) -> Result<Update, Refusal> {
        let mut update = self.own_booking(record, call)?;
        let record = &mut update.record;
        let booking = record.booking.clone();
        not_ended(&booking)?;
        not_started(&booking, call.now)?;
        let latest = record.latest_contract()?;
        same_sequence(request.sequence, &booking)?;

        let is_confirmed = booking.status == BookingStatus::Confirmed;
        if is_confirmed && record.contract.as_ref() == Some(&request.meeting) {
            // Withdrawing accepts no terms, so no limit on terms applies.
            call.mandate.reaches(&Route::Revise(booking.booking_id.clone()))?;
            self.authorize(call, &Action::Read { booking_id: booking.booking_id })?;
            record.revision = None;
            record.proposal = None;
            record.booking.meeting_revision = None;
            return Ok(update);
        }
        let contract = Contract::verify(&request.meeting)?;
        contract.may_replace(&latest, is_confirmed.then_some(booking.slot.start))?;

        let kept = self.take_named_change(record, &contract, call.now)?;
        let offer = match &kept {
            Some(kept) => &kept.proposal.offer,
            None => record.offer.as_ref().ok_or_else(unknown_booking)?,
        };
        let claims = fits(&contract, offer, call.now)?;
        let consent =
            self.consent_to_change(&booking, Terms::from(&claims), offer.sha256(), call)?;

        let change = kept.map(|kept| AgreedChange { kept, consent });
        let part = self.part_in(&contract, rules, call.now);
        let deadline = contract.claims().deadline;
        if is_confirmed {
            record.booking.meeting_revision = Some(part.state);
            record.revision = Some(RevisionRecord {
                contract: contract.token().clone(),
                slot: contract.claims().slot,
                deadline,
                change,
            });
        } else {
            record.adopt(&contract, part.state, change);
            record.booking.answer_by = Some(deadline);
            self.step(record, part.status, call.now);
        }
        Ok(update)
    }

    /// Ends any revision that waits, and takes out the change offer that `contract` is to be judged
    /// against. With none, that is the booking's own offer.
    fn take_named_change(
        &self,
        record: &mut BookingRecord,
        contract: &Contract,
        now: Timestamp,
    ) -> Result<Option<ProposalRecord>, Refusal> {
        let members = contract.claims().members.iter();
        let mut calendars = members.filter_map(|member| member.calendar.as_ref());
        let here = calendars.find(|calendar| calendar.endpoint == self.config.endpoint);
        let named = here.map(|calendar| calendar.offer_sha256);
        let is_named = |kept: &ProposalRecord| named == Some(kept.proposal.offer_sha256);

        let waiting = record.revision.take().and_then(|revision| revision.change);
        if named == Some(record.booking.offer_sha256) {
            return Ok(None);
        }
        if let Some(AgreedChange { kept, .. }) = waiting
            && is_named(&kept)
        {
            return Ok(Some(kept));
        }
        // If the contract names no offer of ours, the refusal names the proposal's.
        let proposal = record.proposal.take();
        if let Some(kept) = &proposal
            && is_named(kept)
        {
            not_expired(kept, now)?;
        }
        Ok(proposal)
    }

    /// Step 2 of booking: the contract, if this calendar may take part in it on `offer`.
    pub(crate) fn join(
        &self,
        token: &ContractToken,
        offer: &Token,
        now: Timestamp,
    ) -> Result<Contract, Refusal> {
        require!(self.config.meetings, MeetingInvalid, "this host does not take part in meetings");
        let contract = Contract::verify(token)?;
        fits(&contract, offer, now)?;
        Ok(contract)
    }

    /// Step 3 of booking, where one of the owner's `rules` may say yes for them.
    pub(crate) fn part_in(&self, contract: &Contract, rules: &[Rule], now: Timestamp) -> Part {
        let asked = self.asked(contract, now);
        let by_rule = asked.as_ref().and_then(|asked| {
            rules.iter().find_map(|rule| Acceptance::by_rule(asked, rule, &self.key, now).ok())
        });
        let waits = asked.is_some() && by_rule.is_none();
        let status = if waits { BookingStatus::PendingHost } else { BookingStatus::Tentative };
        Part { state: state(contract, by_rule.as_ref()), status }
    }

    fn asked(&self, contract: &Contract, now: Timestamp) -> Option<Asked> {
        contract.asks(now).find(|asked| Some(asked.person) == self.config.host.owner)
    }
}

impl BookingRecord {
    fn latest_contract(&self) -> Result<Contract, Refusal> {
        match self.latest_token() {
            Some(token) => Contract::verify(token),
            None => Err(Refusal::new(Reason::MeetingInvalid, "this booking is not a meeting")),
        }
    }

    fn adopt(&mut self, contract: &Contract, state: MeetingState, change: Option<AgreedChange>) {
        if let Some(AgreedChange { kept, consent }) = change {
            self.stand_on(kept, consent);
        }
        self.contract = Some(contract.token().clone());
        self.booking.event.title = contract.claims().title.clone();
        self.booking.meeting = Some(state);
        self.booking.meeting_revision = None;
    }
}

/// The offer's claims, if `contract` is on its terms and still open.
fn fits(contract: &Contract, offer: &Token, now: Timestamp) -> Result<OfferClaims, Refusal> {
    let issued = contract.claims().iat.instant();
    let deadline = contract.claims().deadline;
    require!(
        issued <= now + CLOCK_SKEW,
        MeetingInvalid,
        "the contract is dated {issued}; it is {now}"
    );
    let claims = own_offer(offer)
        .ok_or_else(|| Refusal::new(Reason::TryAgain, "the host cannot read its own offer"))?;
    contract.member_for(&claims, offer.sha256())?;
    require!(now < deadline, DeadlinePassed, "the deadline was {deadline}");
    Ok(claims)
}

fn state(contract: &Contract, acceptance: Option<&Acceptance>) -> MeetingState {
    MeetingState {
        meeting_id: contract.claims().meeting_id.clone(),
        revision: contract.claims().revision,
        contract_sha256: contract.sha256(),
        acceptance: acceptance.map(|yes| yes.token().clone()),
    }
}
