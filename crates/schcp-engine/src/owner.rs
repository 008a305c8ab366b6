//! What waits for the owner, their answers, and what happens if they give none (spec §5.7, §5.9).

use canonical_jose::Sha256Digest;
use schcp_contracts::Rule;
use schcp_types::{
    Booking, BookingStatus, HostAnswer, OwnerReason, Question, QuestionKind, Refusal,
    RefusedChange, Timestamp, Token, WebhookType, require,
};

use crate::bookings::not_ended;
use crate::by_owner::as_seen;
use crate::{BookingRecord, Host, Update};

impl Host {
    /// Says yes to the booking or move whose hash is `terms`. A second yes changes nothing.
    ///
    /// # Errors
    ///
    /// `nothing_waits` if that question was declined, replaced or has lapsed, and `person_required`
    /// if it is a meeting's.
    pub fn approve(
        &self,
        record: BookingRecord,
        terms: Sha256Digest,
        now: Timestamp,
    ) -> Result<Update, Refusal> {
        let mut update = self.lapse(record, now);
        if was_approved(&update.record.booking, terms) {
            return Ok(update);
        }
        let record = &mut update.record;
        let needs_signature = self.question_on(record, terms)?.needs_signature();
        require!(
            !needs_signature,
            PersonRequired,
            "a yes to a meeting needs the owner's own signature"
        );

        let mut news = WebhookType::Confirmed;
        if let Some(waiting) = record.booking.proposal.take()
            && let Some(kept) = record.proposal.take()
        {
            record.stand_on(kept, waiting.consent);
            news = WebhookType::ChangeApproved;
        }
        self.step(record, BookingStatus::Confirmed, now);
        update.tell(news, None);
        Ok(update)
    }

    /// Says no to the question whose hash is `terms`. A second no changes nothing.
    ///
    /// # Errors
    ///
    /// `nothing_waits` if that question was approved, replaced or has lapsed.
    pub fn decline(
        &self,
        record: BookingRecord,
        terms: Sha256Digest,
        now: Timestamp,
    ) -> Result<Update, Refusal> {
        let mut update = self.lapse(record, now);
        if was_declined(&update.record.booking, terms) {
            return Ok(update);
        }
        self.question_on(&update.record, terms)?;
        self.turn_down(&mut update, HostAnswer::HostDeclined, now);
        Ok(update)
    }

    /// Cancels a booking on the host's side. A cancelled one comes back as it is.
    ///
    /// `seen` is the sequence at which the owner saw it, if they acted on what they saw.
    ///
    /// # Errors
    ///
    /// `booking_ended` if it was declined or has lapsed, `booking_over` if its time has passed, and
    /// `stale_sequence` if it has changed since it was seen.
    pub fn cancel_as_owner(
        &self,
        record: BookingRecord,
        seen: Option<u32>,
        now: Timestamp,
    ) -> Result<Update, Refusal> {
        let mut update = self.lapse(record, now);
        if update.record.booking.status == BookingStatus::Cancelled {
            return Ok(update);
        }
        let booking = &update.record.booking;
        not_ended(booking)?;
        self.not_over(booking, now)?;
        if let Some(sequence) = seen {
            as_seen(sequence, booking)?;
        }
        self.call_off(&mut update, now);
        update.tell(WebhookType::Cancelled, None);
        Ok(update)
    }

    /// Applies a deadline that has come, as of that deadline. Every other step does this first.
    pub fn lapse(&self, record: BookingRecord, now: Timestamp) -> Update {
        let mut update = Update::from(record);
        if let Some(deadline) = update.record.deadline()
            && deadline <= now
        {
            self.turn_down(&mut update, HostAnswer::HostDidNotAnswer, deadline);
        }
        update
    }

    /// The rule, if it is the owner's and this host can answer by it.
    ///
    /// # Errors
    ///
    /// `acceptance_invalid`, with a message that says why not.
    pub fn usable_rule(&self, token: &Token, now: Timestamp) -> Result<Rule, Refusal> {
        let rule = Rule::verify(token)?;
        let claims = rule.claims();
        let own_key = self.key.public_key().thumbprint();
        let is_owners = Some(claims.iss) == self.config.host.owner;
        require!(is_owners, AcceptanceInvalid, "only a person's own calendar takes their rules");
        require!(
            claims.cnf.jkt == own_key,
            AcceptanceInvalid,
            "the rule does not name the host's signing key"
        );
        require!(now < claims.exp.instant(), AcceptanceInvalid, "the rule has expired");
        Ok(rule)
    }

    pub(crate) fn question(&self, record: &BookingRecord) -> Option<Question> {
        let booking = &record.booking;
        let answer_by = record.deadline()?;
        let total = record.change_asked().map_or(booking.total, |change| change.proposal.total);
        let ask = |kind, terms, slot| {
            Some(Question { kind, terms, slot, answer_by, total, is_blocked: false })
        };

        if let Some(waiting) = &booking.proposal {
            return ask(QuestionKind::Move, waiting.offer_sha256, waiting.slot);
        }
        if let Some(state) = &booking.meeting_revision {
            // A business, and an owner who organizes, have said yes already.
            let is_asked = self.config.host.owner.is_some_and(|owner| owner != record.principal);
            if !is_asked || state.acceptance.is_some() {
                return None;
            }
            return ask(
                QuestionKind::Revision,
                state.contract_sha256,
                record.revision.as_ref()?.slot,
            );
        }
        if booking.status != BookingStatus::PendingHost {
            return None;
        }
        match &booking.meeting {
            Some(meeting) => ask(QuestionKind::Meeting, meeting.contract_sha256, booking.slot),
            None => ask(QuestionKind::Booking, booking.offer_sha256, booking.slot),
        }
    }

    fn question_on(
        &self,
        record: &BookingRecord,
        terms: Sha256Digest,
    ) -> Result<QuestionKind, Refusal> {
        if let Some(question) = self.question(record)
            && question.terms == terms
        {
            return Ok(question.kind);
        }
        let status = record.booking.status;
        let message = format_args!("that no longer waits for you; the booking is {status}");
        Err(OwnerReason::NothingWaits.refusal(message))
    }

    fn turn_down(&self, update: &mut Update, reason: HostAnswer, now: Timestamp) {
        let record = &mut update.record;
        let mut news = WebhookType::Declined;
        if let Some(waiting) = record.booking.proposal.take() {
            let offer_sha256 = waiting.offer_sha256;
            record.booking.change_refused = Some(RefusedChange { offer_sha256, reason });
            record.proposal = None;
            news = WebhookType::ChangeDeclined;
        } else if record.revision.take().is_some() {
            record.booking.meeting_revision = None;
        } else if reason == HostAnswer::HostDeclined {
            self.end(record, BookingStatus::Declined, now);
        } else {
            self.end(record, BookingStatus::Lapsed, now);
        }
        update.tell(news, Some(reason.into()));
    }
}

fn was_approved(booking: &Booking, terms: Sha256Digest) -> bool {
    let stands_on_them = booking.offer_sha256 == terms && booking.meeting.is_none();
    stands_on_them && booking.status == BookingStatus::Confirmed
}

fn was_declined(booking: &Booking, terms: Sha256Digest) -> bool {
    if booking.status == BookingStatus::Declined {
        let contract = booking.meeting.as_ref().map(|meeting| meeting.contract_sha256);
        return contract.unwrap_or(booking.offer_sha256) == terms;
    }
    let declined = RefusedChange { offer_sha256: terms, reason: HostAnswer::HostDeclined };
    booking.change_refused == Some(declined)
}
