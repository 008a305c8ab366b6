//! Cancelling a booking, whatever is known of it (spec §5.4, §5.6).

use std::sync::Arc;

use schcp_auth::Action;
use schcp_types::Reason;

use super::confirm::is_out_of_reach;
use super::standing::Heard;
use super::{Booking, Standing};
use crate::agent::check_cancelled;
use crate::{Booker, Error, Host};

impl Booking {
    /// Decides against a booking that is not yet confirmed, so that [`resume`](Self::resume) will
    /// not make it. Nothing is sent. [`cancel`](Self::cancel) does this first.
    pub fn call_off(&mut self) {
        self.is_called_off = self.id().is_none();
    }

    /// Cancels it, on whatever terms the host has it, or releases its hold if it was never booked.
    /// It costs nothing, no guard is asked, and calling again is always safe.
    ///
    /// `Ok` means that it keeps no time. [`standing`](Self::standing) says how it ended.
    ///
    /// # Errors
    /// If the host did not show it ended. That is [`Error::Standing`] if the host cannot find it.
    pub async fn cancel(&mut self, booker: &Booker) -> Result<(), Error> {
        if self.standing() == Standing::NeverBooked {
            return Ok(());
        }
        self.call_off();
        let host = self.host(booker).await?;
        if self.id().is_none() {
            self.release_or_find(booker, &host).await?;
        } else {
            match self.read(booker, &host).await {
                // A host whose answers cannot be believed is all the more to be cancelled at.
                Err(Error::Rejected(_)) => return self.send_cancellation(booker, &host).await,
                outcome => outcome?,
            }
        }
        match self.standing() {
            standing if standing.has_ended() => Ok(()),
            standing @ (Standing::Missing | Standing::Untraceable) => {
                Err(Error::Standing(standing))
            }
            _ => self.send_cancellation(booker, &host).await,
        }
    }

    /// Lets its hold go, and never cancels a booking.
    ///
    /// # Errors
    /// If the host refuses, as it does with `hold_confirmed` if it is booked.
    /// [`Error::Standing`] if that is known already.
    pub async fn release(&mut self, booker: &Booker) -> Result<(), Error> {
        if self.id().is_some() {
            return Err(Error::Standing(self.standing()));
        }
        self.call_off();
        let host = self.host(booker).await?;
        let agent = booker.agent(&host, self.principal(), &Action::Release)?;
        match agent.release(self.hold_offer()?).await {
            Err(error) if self.is_unsent() && error.is_refusal(Reason::UnknownHold) => {}
            outcome => outcome?,
        }
        self.note_unsigned(Heard::NeverBooked, booker.client.now());
        Ok(())
    }

    /// Ends the hold or, if it turns out to be booked, finds that booking.
    async fn release_or_find(&mut self, booker: &Booker, host: &Arc<Host>) -> Result<(), Error> {
        if !self.is_unsent() && self.find_by_hold_id(booker, host).await? {
            return Ok(());
        }
        match self.release(booker).await {
            Err(error) if is_out_of_reach(&error) => self.replay_confirmation(booker, host).await,
            outcome => outcome,
        }
    }

    async fn send_cancellation(&mut self, booker: &Booker, host: &Arc<Host>) -> Result<(), Error> {
        let before = self.latest_receipt().ok_or(Error::Standing(self.standing()))?.clone();
        let booking_id = before.booking().booking_id.clone();
        let action = Action::Cancel { booking_id: booking_id.clone() };
        let agent = booker.agent(host, self.principal(), &action)?;
        let receipt = match agent.send_cancellation(&booking_id).await {
            // It was declined or has lapsed, which frees the time as well.
            Err(error) if error.is_refusal(Reason::BookingEnded) => {
                self.read(booker, host).await?;
                return if self.standing().has_ended() { Ok(()) } else { Err(error) };
            }
            answer => answer?,
        };

        // The answer has only to follow the host's own version, so cancelling ends any dispute.
        let checked = self.check_against(&receipt, &before).map_err(Error::from);
        if let Err(error) = checked.and_then(|()| check_cancelled(&receipt)) {
            self.reject(&agent, receipt);
            return Err(error);
        }
        self.note_signed(&agent, &receipt);
        self.rely_on(receipt);
        Ok(())
    }
}
