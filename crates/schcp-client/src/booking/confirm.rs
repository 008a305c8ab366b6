//! Confirming, and finding out what became of a confirmation whose answer was lost (spec §6.5).

use std::sync::Arc;

use schcp_auth::Action;
use schcp_contracts::Receipt;
use schcp_types::{Approved, BookingId, BookingReply, ConfirmRequest, Reason};

use super::standing::Heard;
use super::{Booking, Standing};
use crate::agent::check_booked;
use crate::client::Purpose;
use crate::{Agent, Booker, Error, Host, Offered};

impl Booking {
    /// Books it. Calling again is always safe, and never makes a second booking.
    ///
    /// `Ok` means that the host has it as agreed: confirmed, or waiting for the host's approval.
    ///
    /// # Errors
    /// After any error, [`standing`](Self::standing) says what is known. While that is
    /// [`Held`](Standing::Held) or [`Unanswered`](Standing::Unanswered), call again or
    /// [`cancel`](Self::cancel).
    pub async fn confirm(&mut self, booker: &Booker) -> Result<(), Error> {
        match self.standing() {
            Standing::Held | Standing::Unanswered => self.send_confirmation(booker).await?,
            _ => self.refresh(booker).await?,
        }
        self.live_receipt().map(drop)
    }

    /// Carries on with the decision to book. This is the call to make after a restart.
    ///
    /// It confirms a booking that is [`Held`](Standing::Held) or [`Unanswered`](Standing::Unanswered),
    /// unless that was [called off](Self::call_off), and [refreshes](Self::refresh) any other. A copy
    /// that was stored before its confirmation was sent is `Held`, so `resume` books it too.
    ///
    /// # Errors
    /// If the host did not say where it stands.
    pub async fn resume(&mut self, booker: &Booker) -> Result<(), Error> {
        let is_open = matches!(self.standing(), Standing::Held | Standing::Unanswered);
        if !is_open || self.is_called_off {
            return self.refresh(booker).await;
        }
        let outcome = self.send_confirmation(booker).await;
        match self.standing() {
            Standing::Held | Standing::Unanswered | Standing::Booked(_) => outcome,
            _ => Ok(()),
        }
    }

    /// Finds out whether an unanswered confirmation made a booking, without making one.
    pub(super) async fn trace(&mut self, booker: &Booker, host: &Arc<Host>) -> Result<(), Error> {
        if self.find_by_hold_id(booker, host).await? {
            return Ok(());
        }
        let agent = self.confirming_agent(booker, host)?;
        let refusal = match self.probe_hold(&agent).await {
            Ok(receipt) => return self.observe(&agent, receipt),
            Err(refusal) => refusal,
        };
        if refusal.is_refusal(Reason::ContractMismatch) {
            // The hold stands, and a confirmation that is on its way may still reach it.
            self.heard_at = Some(booker.client.now());
            Ok(())
        } else if has_ended_unconfirmed(&refusal) {
            self.note_unsigned(Heard::NeverBooked, booker.client.now());
            Ok(())
        } else if is_out_of_reach(&refusal) {
            self.replay_confirmation(booker, host).await
        } else {
            Err(refusal)
        }
    }

    /// Has the host repeat its answer, once the hold is known to be past confirming.
    pub(super) async fn replay_confirmation(
        &mut self,
        booker: &Booker,
        host: &Arc<Host>,
    ) -> Result<(), Error> {
        let agent = self.confirming_agent(booker, host)?;
        match agent.send_confirmation(Purpose::Own, self.hold_offer()?, &self.request()?).await {
            Ok(receipt) => {
                self.observe(&agent, receipt)?;
                self.read(booker, host).await
            }
            Err(error) if has_ended_unconfirmed(&error) => {
                self.note_unsigned(Heard::NeverBooked, booker.client.now());
                Ok(())
            }
            Err(error) if is_out_of_reach(&error) => {
                self.note_unsigned(Heard::Untraceable, booker.client.now());
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// Whether the host has a booking under the hold's id. Not every host uses that id.
    pub(super) async fn find_by_hold_id(
        &mut self,
        booker: &Booker,
        host: &Arc<Host>,
    ) -> Result<bool, Error> {
        let booking_id = BookingId::from(self.hold_offer()?.claims().hold_id.clone());
        let action = Action::Read { booking_id: booking_id.clone() };
        let agent = booker.agent(host, self.principal(), &action)?;
        match agent.booking(&booking_id).await {
            Ok(receipt) => {
                self.allow_for_unstored_consent(booker, host);
                self.observe(&agent, receipt).map(|()| true)
            }
            Err(error) if error.is_refusal(Reason::UnknownBooking) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// A receipt may name a mandate that this booker sent after the last store. If none of its
    /// mandates could have confirmed, there is nothing to add.
    fn allow_for_unstored_consent(&mut self, booker: &Booker, host: &Arc<Host>) {
        let _ = self.confirming_agent(booker, host);
    }

    async fn send_confirmation(&mut self, booker: &Booker) -> Result<(), Error> {
        match self.try_confirmation(booker).await {
            Err(error) if booker.can_approve(&error, self.approved) => {
                self.approved = Approved::Offer;
                self.try_confirmation(booker).await
            }
            outcome => outcome,
        }
    }

    /// `Ok` means that the standing is now known, which may be that it cannot be traced.
    async fn try_confirmation(&mut self, booker: &Booker) -> Result<(), Error> {
        self.is_called_off = false;
        let host = self.host(booker).await?;
        let agent = self.confirming_agent(booker, &host)?;
        let is_first = self.is_unsent();
        self.set_unsent(false);

        let purpose = Purpose::Accept(self.hold_offer()?.claims().slot.start);
        let error =
            match agent.send_confirmation(purpose, self.hold_offer()?, &self.request()?).await {
                Ok(receipt) => {
                    check_booked(&receipt)?;
                    self.take(&agent, receipt)?;
                    // A repeated answer shows the booking as it was when it was made.
                    return if is_first { Ok(()) } else { self.read(booker, &host).await };
                }
                Err(error) => error,
            };

        let is_first_unknown = is_first && error.is_refusal(Reason::UnknownHold);
        if has_ended_unconfirmed(&error) || is_first_unknown {
            self.note_unsigned(Heard::NeverBooked, booker.client.now());
        } else if is_out_of_reach(&error) {
            if !self.find_by_hold_id(booker, &host).await? {
                self.note_unsigned(Heard::Untraceable, booker.client.now());
            }
            return Ok(());
        } else if is_first && error.had_no_effect() {
            self.set_unsent(true);
        }
        Err(error)
    }

    /// Asks for the hold's state by confirming an offer that no hold has, which a host must refuse.
    async fn probe_hold(&self, agent: &Agent) -> Result<Receipt, Error> {
        let offer_sha256 = "0".repeat(64).parse().expect("64 hex digits");
        let request = ConfirmRequest { offer_sha256, guest: None, webhook: None, meeting: None };
        let route = format!("/holds/{}/confirm", self.hold_offer()?.claims().hold_id);
        let reply: BookingReply = agent.post(Purpose::Own, &route, &request, None).await?;
        agent.receipt(reply).await
    }

    /// The agent that may confirm. Its consent is recorded, to compare with the receipt's.
    fn confirming_agent(&mut self, booker: &Booker, host: &Arc<Host>) -> Result<Agent, Error> {
        let offered =
            Offered::new(host.clone(), self.hold_offer()?.clone()).approved(self.approved);
        self.record_acceptance(booker, &offered)
    }

    /// The same bytes every time, as the idempotency key requires.
    fn request(&self) -> Result<ConfirmRequest, Error> {
        Ok(ConfirmRequest {
            offer_sha256: self.hold_offer()?.sha256(),
            guest: self.details.guest.clone(),
            webhook: self.details.webhook.clone(),
            meeting: None,
        })
    }
}

/// The host's word that the hold ended with no booking. Other refusals can hide an earlier success.
fn has_ended_unconfirmed(error: &Error) -> bool {
    error.is_refusal(Reason::HoldExpired) || error.is_refusal(Reason::HoldReleased)
}

/// The hold can no longer be confirmed, and may have been.
pub(super) fn is_out_of_reach(error: &Error) -> bool {
    let reasons = [Reason::HoldConfirmed, Reason::UnknownHold, Reason::IdempotencyConflict];
    reasons.into_iter().any(|reason| error.is_refusal(reason))
}
