//! One calendar's part in a meeting (spec §5.12).

use canonical_jose::{UnverifiedJws, from_slice};
use schcp_auth::{Action, Terms};
use schcp_contracts::{Acceptance, Asked, Contract, Rule};
use schcp_types::{
    AcceptRequest, BookingStatus, CLOCK_SKEW, CommitRequest, ContractToken, Details, MeetingState,
    OfferClaims, Reason, Refusal, ReviseRequest, Timestamp, Token, WebhookType, require,
};

use crate::bookings::{not_ended, not_started, same_sequence};
use crate::moves::not_expired;
use crate::records::AgreedChange;
use crate::{BookingRecord, Call, Host, RevisionRecord, Update};

impl Host {
    /// Records the yes of the calendar's owner. The caller has checked that the mandate is theirs.
    pub fn accept(
        &self,
        mut record: BookingRecord,
        request: &AcceptRequest,
        call: Call<'_>,
    ) -> Result<Update, Refusal> {
        not_ended(&record.booking)?;
        let waits = record.booking.status.waits() || record.revision.is_some();
        require!(waits, MeetingInvalid, "no meeting waits here");
        let contract = record.latest_contract()?;
        call.mandate.allows(&Action::Commit { booking_id: record.booking.booking_id.clone() })?;
        // An owner who organizes has said yes by signing the contract.
        let Some(asked) = self.asked(&contract, call.now) else {
            return Ok(record.into());
        };
        let acceptance = Acceptance::verify(&request.acceptance, &asked)?;

        let booking = &mut record.booking;
        let latest = booking.meeting_revision.as_mut().or(booking.meeting.as_mut());
        let Some(state) = latest.filter(|state| state.acceptance.is_none()) else {
            return Ok(record.into());
        };
        state.acceptance = Some(acceptance.token().clone());
        if booking.status == BookingStatus::PendingHost {
            self.step(&mut record, BookingStatus::Tentative, call.now);
        }
        Ok(Update::telling(record, WebhookType::Accepted, None))
    }

    /// Makes a meeting, or its revision, final. The contract that is already committed changes nothing.
    pub fn commit(
        &self,
        mut record: BookingRecord,
        request: &CommitRequest,
        call: Call<'_>,
    ) -> Result<BookingRecord, Refusal> {
        let booking = &record.booking;
        not_ended(booking)?;
        call.mandate.allows(&Action::Commit { booking_id: booking.booking_id.clone() })?;
        let standing = booking.meeting.as_ref().map(|meeting| meeting.contract_sha256);
        if booking.status == BookingStatus::Confirmed && standing == Some(request.contract_sha256) {
            return Ok(record);
        }
        let contract = record.latest_contract()?;
        if contract.sha256() != request.contract_sha256 {
            let details =
                Details { contract_sha256: Some(contract.sha256()), ..Details::default() };
            return Err(Refusal::new(
                Reason::ContractMismatch,
                "this calendar holds another contract",
            )
            .with_details(details));
        }
        let accepted = contract.all_accepted(&request.acceptances, call.now)?;
        let owners = accepted.iter().find(|yes| Some(yes.claims().iss) == self.config.host.owner);

        let change = record.revision.take().and_then(|revision| revision.change);
        record.adopt(&contract, state(&contract, owners), change);
        self.step(&mut record, BookingStatus::Confirmed, call.now);
        Ok(record)
    }

    /// Takes a revised contract. The committed one, sent again, withdraws whatever waits to replace it.
    pub fn revise(
        &self,
        mut record: BookingRecord,
        request: &ReviseRequest,
        rules: &[Rule],
        call: Call<'_>,
    ) -> Result<BookingRecord, Refusal> {
        let booking = record.booking.clone();
        not_ended(&booking)?;
        not_started(&booking, call.now)?;
        let latest = record.latest_contract()?;
        same_sequence(request.sequence, &booking)?;
        let is_confirmed = booking.status == BookingStatus::Confirmed;
        if is_confirmed && record.contract.as_ref() == Some(&request.meeting) {
            (record.revision, record.proposal, record.booking.meeting_revision) =
                (None, None, None);
            return Ok(record);
        }
        let contract = Contract::verify(&request.meeting)?;
        contract.may_replace(&latest, is_confirmed.then_some(booking.slot.start))?;

        let mut calendars =
            contract.claims().members.iter().filter_map(|member| member.calendar.as_ref());
        let here = calendars.find(|calendar| calendar.endpoint == self.config.endpoint);
        let named = here.map(|calendar| calendar.offer_sha256);
        let waiting = record.revision.take().and_then(|revision| revision.change);
        let kept = match waiting.map(|change| change.kept) {
            _ if named == Some(booking.offer_sha256) => None,
            Some(kept) if named == Some(kept.proposal.offer_sha256) => Some(kept),
            _ => {
                // Where the contract names no offer of ours, the refusal names this one.
                let kept = record.proposal.take();
                let is_named =
                    |kept: &&crate::ProposalRecord| named == Some(kept.proposal.offer_sha256);
                kept.iter().filter(is_named).try_for_each(|kept| not_expired(kept, call.now))?;
                kept
            }
        };
        let offer = kept.as_ref().map_or(&record.offer, |kept| &kept.proposal.offer);
        let claims = fits(&contract, offer, call.now)?;
        let consent =
            self.consent_to_change(&booking, Terms::from(&claims), offer.sha256(), call)?;

        let change = kept.map(|kept| AgreedChange { kept, consent });
        let ((state, status), deadline) =
            (self.answer(&contract, rules, call.now), contract.claims().deadline);
        if is_confirmed {
            record.booking.meeting_revision = Some(state);
            record.revision = Some(RevisionRecord {
                contract: contract.token().clone(),
                slot: contract.claims().slot,
                deadline,
                change,
            });
        } else {
            record.adopt(&contract, state, change);
            record.booking.answer_by = Some(deadline);
            self.step(&mut record, status, call.now);
        }
        Ok(record)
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
        fits(&contract, offer, now).map(|_| contract)
    }

    /// Step 3: this calendar's part in `contract`, and whether that waits for its owner.
    pub(crate) fn answer(
        &self,
        contract: &Contract,
        rules: &[Rule],
        now: Timestamp,
    ) -> (MeetingState, BookingStatus) {
        let asked = self.asked(contract, now);
        let by_rule = asked.as_ref().and_then(|asked| {
            rules.iter().find_map(|rule| Acceptance::by_rule(asked, rule, &self.key, now).ok())
        });
        let waits = asked.is_some() && by_rule.is_none();
        let status = if waits { BookingStatus::PendingHost } else { BookingStatus::Tentative };
        (state(contract, by_rule.as_ref()), status)
    }

    fn asked(&self, contract: &Contract, now: Timestamp) -> Option<Asked> {
        contract.asks(now).find(|asked| Some(asked.person) == self.config.host.owner)
    }
}

impl BookingRecord {
    fn latest_contract(&self) -> Result<Contract, Refusal> {
        let token = self.latest_token();
        Contract::verify(
            token.ok_or_else(|| {
                Refusal::new(Reason::MeetingInvalid, "this booking is not a meeting")
            })?,
        )
    }

    fn adopt(&mut self, contract: &Contract, state: MeetingState, change: Option<AgreedChange>) {
        if let Some(AgreedChange { kept, consent }) = change {
            self.stand_on(kept, consent);
        }
        self.contract = Some(contract.token().clone());
        self.booking.event.title = contract.claims().title.clone();
        (self.booking.meeting, self.booking.meeting_revision) = (Some(state), None);
    }
}

/// The offer's claims, if `contract` is on its terms and still open.
fn fits(contract: &Contract, offer: &Token, now: Timestamp) -> Result<OfferClaims, Refusal> {
    let (issued, deadline) = (contract.claims().iat.instant(), contract.claims().deadline);
    require!(
        issued <= now + CLOCK_SKEW,
        MeetingInvalid,
        "the contract is dated {issued}; it is {now}"
    );
    // The offer comes from the host's own records, and its key may have been retired since.
    let claims = UnverifiedJws::parse(offer.as_str()).ok();
    let claims = claims.and_then(|offer| from_slice(offer.unverified_payload()).ok());
    let claims = claims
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
