//! Taking in what the host signs: relying on it, or keeping it as disputed (spec §6.2).

use canonical_jose::Sha256Digest;
use schcp_contracts::{AcceptedOffer, Fault, News, Offer, Receipt, Rejection};
use schcp_types::{BookingStatus, Consent, Timestamp, WebhookType};

use super::standing::{Heard, version_of};
use super::{Booking, Standing};
use crate::{Agent, Error, Host};

/// The most receipts of each kind, so that no host can grow a stored booking without end.
const MAX_KEPT: usize = 100;

impl Booking {
    /// Takes the host's version as agreed, once the person has seen it and said so. The terms
    /// that it replaces stay on record.
    ///
    /// # Errors
    /// [`Error::Outdated`] unless `version` is that of the [`dispute`](Self::dispute).
    pub fn accept(&mut self, version: Sha256Digest) -> Result<(), Error> {
        let dispute = self.dispute().filter(|dispute| dispute.version == version);
        let current = dispute.ok_or(Error::Outdated)?.current.clone();
        self.rely_on(current);
        Ok(())
    }

    /// Takes in a webhook that `agent` has [received](Agent::receive). One whose id was heard
    /// before, or that is older than what is known, changes nothing. As after
    /// [`refresh`](Self::refresh), see [`standing`](Self::standing) for the result.
    ///
    /// # Errors
    /// If it is about another booking, or its type is not what became of the move that waited.
    pub fn hear(&mut self, agent: &Agent, news: &News) -> Result<(), Error> {
        let receipt = news.receipt();
        if !self.is_shown_by(receipt) {
            return Err(wrong_booking().into());
        }
        let is_older = self.latest_receipt().is_some_and(|known| is_older(news, known));
        if is_older || self.webhooks_heard.contains(news.id()) {
            return Ok(());
        }
        let pending = self.receipts.last().and_then(|agreed| self.pending_move(agreed));
        if let Some(pending) = pending
            && let Err(rejection) = pending.read_news(news)
            && rejection.fault == Fault::WebhookMismatch
        {
            return Err(rejection.into());
        }
        self.observe(agent, receipt.clone())?;
        self.webhooks_heard.push(news.id().clone());
        trim(&mut self.webhooks_heard);
        Ok(())
    }

    /// As [`take`](Self::take), where a dispute is an outcome like any other.
    pub(crate) fn observe(&mut self, agent: &Agent, receipt: Receipt) -> Result<(), Error> {
        match self.take(agent, receipt) {
            Err(rejection) if rejection.fault == Fault::WrongBooking => Err(rejection.into()),
            _ => Ok(()),
        }
    }

    /// Never relies on a false answer to a request, and keeps it if it puts the terms in dispute.
    pub(super) fn reject(&mut self, agent: &Agent, receipt: Receipt) {
        if self.judge(&receipt).is_err() {
            // The caller has its own fault to report.
            let _ = self.take(agent, receipt);
        }
    }

    /// Relies on a receipt that `agent` has verified, or keeps it as disputed and says why.
    pub(super) fn take(&mut self, agent: &Agent, receipt: Receipt) -> Result<(), Rejection> {
        let verdict = self.judge(&receipt).and_then(|()| self.follows_changes(&receipt));
        let objection = match &verdict {
            Ok(()) => None,
            Err(rejection) => Some(match rejection.fault {
                Fault::WrongBooking => return verdict,
                Fault::NotAgreed => Heard::Changed,
                _ => Heard::Contradicted,
            }),
        };
        self.note_signed(agent, &receipt);
        match objection {
            None => self.rely_on(receipt),
            Some(heard) => {
                self.heard = heard;
                keep(&mut self.disputed, receipt);
            }
        }
        verdict
    }

    /// Notes who signed `receipt` and when. A repeated answer is as old as when it was first given.
    pub(super) fn note_signed(&mut self, agent: &Agent, receipt: &Receipt) {
        self.note_host(&agent.latest_host());
        self.heard_at = Some(receipt.claims().iat.instant().min(agent.client.now()));
    }

    /// Notes an answer that has no receipt.
    pub(super) fn note_unsigned(&mut self, heard: Heard, now: Timestamp) {
        self.heard = heard;
        self.heard_at = Some(now);
    }

    /// Keeps the host's document, and any key that it has dropped.
    pub(super) fn note_host(&mut self, host: &Host) {
        let before = std::mem::replace(&mut self.discovery, host.document().clone());
        for key in before.keys.iter() {
            if !self.discovery.keys.contains(key) && !self.earlier_keys.contains(key) {
                self.earlier_keys.push(key.clone());
            }
        }
    }

    /// Makes `receipt` the agreed state, which ends any dispute.
    pub(super) fn rely_on(&mut self, receipt: Receipt) {
        if !self.accepted_change().is_some_and(|offer| may_yet_move(offer, &receipt)) {
            self.acceptance = None;
        }
        let is_waiting = receipt.booking().proposal.is_some();
        self.proposed.take_if(|offer| is_waiting || !may_yet_move(offer, &receipt));

        self.set_aside.extend(self.disputed.drain(..).map(|disputed| disputed.token().clone()));
        trim(&mut self.set_aside);
        keep(&mut self.receipts, receipt);
        self.heard = Heard::AsAgreed;
    }

    /// The change offer that the guest accepted, while its outcome is open.
    pub(super) fn accepted_change(&self) -> Option<&Offer> {
        let accepted = self.acceptance.as_ref()?.offer_sha256;
        self.change_offers.iter().find(|offer| offer.sha256() == accepted)
    }

    /// Fails unless host and guest agree on a booking that keeps its time.
    pub(super) fn live_receipt(&self) -> Result<&Receipt, Error> {
        match (self.standing(), self.receipts.last()) {
            (Standing::Booked(status), Some(receipt)) if !status.has_ended() => Ok(receipt),
            (standing, _) => Err(Error::Standing(standing)),
        }
    }

    /// Checks `receipt` against `earlier`, and the change that the guest has accepted.
    pub(super) fn check_against(
        &self,
        receipt: &Receipt,
        earlier: &Receipt,
    ) -> Result<(), Rejection> {
        let consent = match &receipt.booking().proposal {
            Some(waiting) => self.given_consent(&waiting.consent),
            None if receipt.booking().offer_sha256 != earlier.booking().offer_sha256 => {
                self.given_consent(&receipt.claims().consent)
            }
            // The move was not made, so only the earlier receipt can say how it was accepted.
            None => match &earlier.booking().proposal {
                Some(waiting) => &waiting.consent,
                None => &receipt.claims().consent,
            },
        };
        let accepted = self.accepted_change().map(|offer| AcceptedOffer { offer, consent });
        receipt.continues(earlier, accepted)
    }

    /// The consent that a receipt `claims` if the guest gave it, or else one that it did give.
    pub(super) fn given_consent<'a>(&'a self, claimed: &'a Consent) -> &'a Consent {
        match &self.acceptance {
            Some(acceptance) if !acceptance.consents.contains(claimed) => {
                acceptance.consents.last().unwrap_or(claimed)
            }
            _ => claimed,
        }
    }

    fn judge(&self, receipt: &Receipt) -> Result<(), Rejection> {
        match self.receipts.last() {
            Some(agreed) => self.check_against(receipt, agreed),
            None => self.judge_first(receipt),
        }
    }

    /// The booking may have moved on, if the answer to its confirmation was lost.
    fn judge_first(&self, receipt: &Receipt) -> Result<(), Rejection> {
        let booking = receipt.booking();
        let offer = self.first_offer().ok_or_else(wrong_booking)?;
        if receipt.claims().sub != self.principal() {
            return Err(wrong_booking());
        }
        let has_moved = booking.sequence > 0 && booking.offer_sha256 != offer.sha256();
        if has_moved || booking.proposal.is_some() {
            return Err(Rejection::new(Fault::NotAgreed, "the booking was not moved from here"));
        }
        if booking.meeting.is_some() || booking.status == BookingStatus::Tentative {
            return Err(Rejection::new(Fault::TermsMismatch, "the booking is not a meeting"));
        }
        receipt.stands_on(offer, self.given_consent(&receipt.claims().consent))
    }

    /// A change that was not agreed here may be real, so an older state does not undo it.
    fn follows_changes(&self, receipt: &Receipt) -> Result<(), Rejection> {
        let is_change = |disputed: &&Receipt| {
            self.judge(disputed).is_err_and(|rejection| rejection.fault == Fault::NotAgreed)
        };
        match self.disputed.iter().rfind(is_change) {
            Some(changed) => receipt.follows(changed),
            None => Ok(()),
        }
    }
}

/// Whether the booking, as `receipt` shows it, waits to move to `offer` or can still be moved to it.
pub(super) fn may_yet_move(offer: &Offer, receipt: &Receipt) -> bool {
    let booking = receipt.booking();
    if let Some(waiting) = &booking.proposal {
        return waiting.offer_sha256 == offer.sha256();
    }
    let refused = booking.change_refused.as_ref().map(|refused| refused.offer_sha256);
    booking.status == BookingStatus::Confirmed
        && offer.follows(receipt).is_ok()
        && refused != Some(offer.sha256())
        && receipt.claims().iat < offer.claims().exp
}

fn is_older(news: &News, known: &Receipt) -> bool {
    // A booking is approved before any move, though both receipts may be from the same second.
    let precedes_move = news.kind() == WebhookType::Confirmed && known.booking().proposal.is_some();
    precedes_move || news.is_older_than(known)
}

/// Adds `receipt`. Of those in a row that show one state, the first and the latest are kept: one
/// shows since when, and the other has the host's current key.
fn keep(receipts: &mut Vec<Receipt>, receipt: Receipt) {
    let version = version_of(&receipt);
    if let [.., first, latest] = &receipts[..]
        && version_of(first) == version
        && version_of(latest) == version
    {
        receipts.pop();
    }
    if receipts.last() != Some(&receipt) {
        receipts.push(receipt);
    }
    trim(receipts);
}

/// Keeps the first and the most recent.
fn trim<T>(kept: &mut Vec<T>) {
    if kept.len() > MAX_KEPT {
        kept.drain(1..=kept.len() - MAX_KEPT);
    }
}

fn wrong_booking() -> Rejection {
    Rejection::new(Fault::WrongBooking, "the receipt is for another booking or principal")
}
