//! What waits for the owner, their answers, and what happens if they give none (spec §5.7, §5.9).

use canonical_jose::Sha256Digest;
use schcp_contracts::Rule;
use schcp_types::{
    BookingStatus, Entry, HostAnswer, Label, OwnerReason, Question, QuestionKind, Refusal,
    RefusedChange, Timestamp, Token, WebhookType, require,
};

use crate::bookings::not_ended;
use crate::{BookingRecord, Happening, Host, Update};

impl Host {
    /// The booking as its owner sees it.
    pub fn entry(&self, record: BookingRecord, known_as: Option<Label>) -> Entry {
        let question = self.question(&record);
        Entry {
            contract: question.and_then(|_| record.latest_token().cloned()),
            question,
            booking: record.booking,
            principal: record.principal,
            known_as,
            guest: record.guest,
        }
    }

    /// Says yes to the booking or move whose hash is `terms`.
    pub fn approve(
        &self,
        mut record: BookingRecord,
        terms: Sha256Digest,
        now: Timestamp,
    ) -> Result<Update, Refusal> {
        let signs = self.question_on(&record, terms)?.needs_signature();
        require!(!signs, PersonRequired, "a yes to a meeting needs the owner's own signature");
        let kind = match record.booking.proposal.take().zip(record.proposal.take()) {
            Some((waiting, kept)) => {
                record.stand_on(kept, waiting.consent);
                WebhookType::ChangeApproved
            }
            None => WebhookType::Confirmed,
        };
        self.step(&mut record, BookingStatus::Confirmed, now);
        Ok(Update::telling(record, kind, None))
    }

    /// Says no to the question whose hash is `terms`.
    pub fn decline(
        &self,
        record: BookingRecord,
        terms: Sha256Digest,
        now: Timestamp,
    ) -> Result<Update, Refusal> {
        self.question_on(&record, terms)?;
        Ok(self.turn_down(record, HostAnswer::HostDeclined, now))
    }

    /// Cancels a booking on the host's side. A cancelled one comes back as it is.
    pub fn cancel_as_owner(
        &self,
        record: BookingRecord,
        now: Timestamp,
    ) -> Result<Update, Refusal> {
        if record.booking.status == BookingStatus::Cancelled {
            return Ok(record.into());
        }
        not_ended(&record.booking)?;
        let mut update = self.call_off(record, now);
        update.news.push(Happening { kind: WebhookType::Cancelled, reason: None });
        Ok(update)
    }

    /// Applies a deadline that has come, as of that deadline. Do so before anything else is done with a record.
    pub fn lapse(&self, record: BookingRecord, now: Timestamp) -> Update {
        match record.deadline().filter(|&deadline| deadline <= now) {
            Some(deadline) => self.turn_down(record, HostAnswer::HostDidNotAnswer, deadline),
            None => record.into(),
        }
    }

    /// The rule, if it is the owner's and this host can answer by it.
    pub fn usable_rule(&self, token: &Token, now: Timestamp) -> Result<Rule, Refusal> {
        let rule = Rule::verify(token)?;
        let (claims, own_key) = (rule.claims(), self.key.public_key().thumbprint());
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

    fn question(&self, record: &BookingRecord) -> Option<Question> {
        let (booking, answer_by) = (&record.booking, record.deadline()?);
        let (kind, terms, slot) =
            match (&booking.proposal, &booking.meeting_revision, &booking.meeting) {
                (Some(waiting), ..) => (QuestionKind::Move, waiting.offer_sha256, waiting.slot),
                (_, Some(revision), _) => {
                    let is_asked =
                        self.config.host.owner.is_some_and(|owner| owner != record.principal);
                    let waiting = record
                        .revision
                        .as_ref()
                        .filter(|_| is_asked && revision.acceptance.is_none())?;
                    (QuestionKind::Revision, revision.contract_sha256, waiting.slot)
                }
                _ if booking.status != BookingStatus::PendingHost => return None,
                (.., Some(meeting)) => {
                    (QuestionKind::Meeting, meeting.contract_sha256, booking.slot)
                }
                (.., None) => (QuestionKind::Booking, booking.offer_sha256, booking.slot),
            };
        Some(Question { kind, terms, slot, answer_by })
    }

    fn question_on(
        &self,
        record: &BookingRecord,
        terms: Sha256Digest,
    ) -> Result<QuestionKind, Refusal> {
        let question = self.question(record).filter(|question| question.terms == terms);
        question.map(|question| question.kind).ok_or_else(|| {
            let status = record.booking.status;
            OwnerReason::NothingWaits
                .refusal(format_args!("that no longer waits for you; the booking is {status}"))
        })
    }

    fn turn_down(&self, mut record: BookingRecord, reason: HostAnswer, now: Timestamp) -> Update {
        let mut kind = WebhookType::Declined;
        if let Some(waiting) = record.booking.proposal.take() {
            record.booking.change_refused =
                Some(RefusedChange { offer_sha256: waiting.offer_sha256, reason });
            (record.proposal, kind) = (None, WebhookType::ChangeDeclined);
        } else if record.revision.take().is_some() {
            record.booking.meeting_revision = None;
        } else if reason == HostAnswer::HostDeclined {
            self.end(&mut record, BookingStatus::Declined, now);
        } else {
            self.end(&mut record, BookingStatus::Lapsed, now);
        }
        Update::telling(record, kind, Some(reason.into()))
    }
}
