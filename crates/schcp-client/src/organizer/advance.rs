//! Taking a meeting as far as it can go now: to committed everywhere, or to cancelled everywhere.
//!
//! Each step is decided from what the hosts show, so a crash at any point loses nothing.

use futures_util::future::join_all;
use schcp_contracts::{Acceptance, Contract, Offer, Receipt};
use schcp_types::{Approved, BookingStatus, MemberCalendar, MemberName, Reason};

use super::meeting::open;
use super::{Calendar, CalendarState, Meeting, Organizer, Setback, Stage};
use crate::agent::mismatch;
use crate::{Agent, Error, MeetingError};

/// A calendar that answered, and its booking.
struct Reached {
    agent: Agent,
    receipt: Receipt,
}

impl Organizer {
    /// Asks every calendar where it stands, and then commits, cancels or leaves the meeting waiting.
    ///
    /// A host's failure is not an error: it shows in [`Meeting::calendars`]. Call this again until
    /// the stage [is settled](Stage::is_settled).
    ///
    /// # Errors
    /// [`Error::Meeting`] if the stored contract does not verify, or is another organizer's.
    pub async fn advance(&self, meeting: &mut Meeting) -> Result<(), Error> {
        let contract = self.own_contract(meeting)?;
        match meeting.stage {
            Stage::Asking => self.gather(meeting, &contract).await?,
            Stage::Confirmed => drop(self.ask_all(meeting, &contract).await),
            Stage::Cancelling | Stage::Cancelled => {}
        }
        if meeting.stage == Stage::Cancelling {
            self.cancel_all(meeting).await;
        }
        Ok(())
    }

    /// Asks every calendar where it stands, and sends nothing that would change one.
    ///
    /// # Errors
    /// The first calendar that was not heard. It stays as last seen, and the others are updated.
    pub async fn refresh(&self, meeting: &mut Meeting) -> Result<(), Error> {
        let contract = self.own_contract(meeting)?;
        let approved = meeting.approved;
        let mut reads = Vec::new();
        for calendar in &mut meeting.calendars {
            reads.push(self.refresh_calendar(calendar, approved, &contract));
        }
        let outcomes = join_all(reads).await;
        meeting.note_dropouts();
        outcomes.into_iter().collect()
    }

    async fn refresh_calendar(
        &self,
        calendar: &mut Calendar,
        approved: Approved,
        contract: &Contract,
    ) -> Result<(), Error> {
        if calendar.has_ended {
            return Ok(());
        }
        let Some(id) = calendar.booking_id.clone() else {
            return Ok(());
        };
        let name = calendar.name.clone();
        let read = async {
            let agent = self.bound_agent(calendar, approved, contract).await?;
            let receipt = agent.booking(&id).await?;
            calendar.has_latest |= holds(&receipt, contract);
            self.read(calendar, &receipt, contract)
        };
        calendar.state = match read.await {
            Ok(state) => state,
            Err(error) if error.is_refusal(Reason::UnknownBooking) => failed(&error),
            Err(error) => return Err(error.at(&name)),
        };
        Ok(())
    }

    /// Collects the members' answers, then commits the contract, gives it up or leaves it waiting.
    async fn gather(&self, meeting: &mut Meeting, contract: &Contract) -> Result<(), Error> {
        let deadline = contract.claims().deadline;
        let reached = self.ask_all(meeting, contract).await;
        let is_open = self.client.now() < deadline && meeting.setback.is_none();
        let all_accepted = all(meeting, |state| {
            matches!(state, CalendarState::Accepted | CalendarState::Confirmed)
        });
        if is_open && all_accepted {
            self.commit_all(meeting, contract, &reached).await;
            meeting.note_dropouts();
        }
        if all(meeting, |state| *state == CalendarState::Confirmed) {
            meeting.stage = Stage::Confirmed;
            meeting.setback = None;
            meeting.agreed = Some(meeting.latest.clone());
            return Ok(());
        }
        if meeting.setback.is_none() {
            let is_late = self.client.now() >= deadline;
            meeting.setback = setback(&meeting.calendars, is_late);
        }
        if meeting.setback.is_some() {
            self.give_up(meeting, &reached).await?;
        }
        Ok(())
    }

    /// Goes back to the terms that were agreed before or, failing that, decides to cancel.
    async fn give_up(
        &self,
        meeting: &mut Meeting,
        reached: &[Option<Reached>],
    ) -> Result<(), Error> {
        // The earlier terms can stand only if no calendar has left them.
        let none_moved = all(meeting, |state| *state != CalendarState::Confirmed);
        let agreed = match &meeting.agreed {
            Some(agreed) if none_moved => open(agreed)?,
            _ => {
                meeting.stage = Stage::Cancelling;
                return Ok(());
            }
        };
        let mut withdrawals = Vec::new();
        for Reached { agent, receipt } in reached.iter().flatten() {
            if !receipt.booking().status.has_ended() {
                withdrawals.push(agent.revise(receipt, &agreed));
            }
        }
        // A revision that is not withdrawn lapses at its deadline, so failures can be ignored.
        join_all(withdrawals).await;
        if all_were_reached(meeting) {
            meeting.stage = Stage::Confirmed;
            self.ask_all(meeting, &agreed).await;
        }
        Ok(())
    }

    /// Updates each calendar's state, and returns in the same order those that answered.
    async fn ask_all(&self, meeting: &mut Meeting, contract: &Contract) -> Vec<Option<Reached>> {
        let approved = meeting.approved;
        let is_asking = meeting.stage == Stage::Asking;
        let may_send = is_asking && meeting.setback.is_none();
        let asking = meeting.calendars.iter_mut().map(async |calendar| {
            let mut reached = self.reach(calendar, approved, contract).await;
            let state = match &mut reached {
                Ok(reached) => {
                    let shown = self.ask(calendar, reached, contract, may_send).await;
                    shown.unwrap_or_else(|error| failed(&error))
                }
                Err(error) => failed(error),
            };
            // A commit or an end that was seen stays known while the calendar is unreachable.
            let is_known =
                calendar.has_ended || (is_asking && calendar.state == CalendarState::Confirmed);
            if !(is_known && matches!(state, CalendarState::Unreachable(_))) {
                calendar.state = state;
            }
            reached.ok()
        });
        let reached = join_all(asking).await;
        meeting.note_dropouts();
        reached
    }

    async fn reach(
        &self,
        calendar: &mut Calendar,
        approved: Approved,
        contract: &Contract,
    ) -> Result<Reached, Error> {
        let agent = self.bound_agent(calendar, approved, contract).await?;
        let receipt = booking(&agent, calendar, contract).await?;
        Ok(Reached { agent, receipt })
    }

    /// What the calendar shows of `contract`, which it is first sent if it lacks it and `may_send`.
    async fn ask(
        &self,
        calendar: &mut Calendar,
        reached: &mut Reached,
        contract: &Contract,
        may_send: bool,
    ) -> Result<CalendarState, Error> {
        calendar.has_latest |= holds(&reached.receipt, contract);
        let has_ended = reached.receipt.booking().status.has_ended();
        if may_send && !calendar.has_latest && !has_ended {
            reached.receipt = reached.agent.revise(&reached.receipt, contract).await?;
            calendar.has_latest = true;
        }
        self.read(calendar, &reached.receipt, contract)
    }

    async fn commit_all(
        &self,
        meeting: &mut Meeting,
        contract: &Contract,
        reached: &[Option<Reached>],
    ) {
        let acceptances: Vec<_> =
            meeting.calendars.iter().filter_map(|calendar| calendar.acceptance.clone()).collect();
        let committing =
            meeting.calendars.iter_mut().zip(reached).map(async |(calendar, reached)| {
                if calendar.state == CalendarState::Accepted
                    && let Some(Reached { agent, receipt }) = reached
                {
                    let committed = agent.commit(receipt, contract, acceptances.clone()).await;
                    let state =
                        committed.and_then(|receipt| self.read(calendar, &receipt, contract));
                    calendar.state = state.unwrap_or_else(|error| failed(&error));
                }
            });
        join_all(committing).await;
    }

    async fn cancel_all(&self, meeting: &mut Meeting) {
        let standing = meeting.calendars.iter_mut().filter(|calendar| !calendar.has_ended);
        let cancelling = standing.map(async |calendar| {
            let state = self.cancel(calendar, meeting.approved, &meeting.latest).await;
            calendar.state = state.unwrap_or_else(|error| failed(&error));
        });
        join_all(cancelling).await;
        if all_were_reached(meeting) {
            meeting.stage = Stage::Cancelled;
        }
    }

    /// What `receipt` shows of `contract`. The calendar keeps it, and any yes in it.
    fn read(
        &self,
        calendar: &mut Calendar,
        receipt: &Receipt,
        contract: &Contract,
    ) -> Result<CalendarState, Error> {
        calendar.receipt = Some(receipt.token().clone());
        let booking = receipt.booking();
        let now = self.client.now();
        if let Some(ended) = ending(booking.status) {
            calendar.has_ended = true;
            return Ok(ended);
        }
        let (name, named) = part(contract, calendar)?;
        // A booking stands on one contract, and may have another waiting as a revision.
        let stands = receipt.claims().contract_sha256 == Some(contract.sha256());
        let state = if stands { &booking.meeting } else { &booking.meeting_revision };
        let state = match state {
            Some(state) if state.contract_sha256 == contract.sha256() => state,
            _ if !calendar.has_latest => return Ok(CalendarState::Held),
            // It had the contract, and has dropped it.
            _ if now < contract.claims().deadline => return Ok(CalendarState::Declined),
            _ => return Ok(CalendarState::Lapsed),
        };
        let is_on_terms =
            booking.offer_sha256 == named.offer_sha256 && booking.slot == contract.claims().slot;
        if stands && !is_on_terms {
            return Err(mismatch("the booking is not on the contract's terms"));
        }
        let asked = contract.asks(now).find(|asked| MemberName::Person(asked.person) == *name);
        if let Some(asked) = &asked
            && let Some(yes) = &state.acceptance
            && calendar.acceptance.as_ref() != Some(yes)
        {
            Acceptance::verify(yes, asked).map_err(|refusal| mismatch(&refusal.message))?;
            calendar.acceptance = Some(yes.clone());
        }
        if stands && booking.status == BookingStatus::Confirmed {
            Ok(CalendarState::Confirmed)
        } else if asked.is_none() || calendar.acceptance.is_some() {
            Ok(CalendarState::Accepted)
        } else {
            Ok(CalendarState::Asked)
        }
    }

    async fn cancel(
        &self,
        calendar: &mut Calendar,
        approved: Approved,
        latest: &schcp_types::ContractToken,
    ) -> Result<CalendarState, Error> {
        let contract = open(latest)?;
        let agent = self.bound_agent(calendar, approved, &contract).await?;
        if calendar.booking_id.is_none() {
            match agent.release_hold(&calendar.hold_id).await {
                Ok(()) => return Ok(CalendarState::Cancelled),
                Err(error)
                    if error.is_refusal(Reason::HoldConfirmed)
                        || error.is_refusal(Reason::UnknownHold) => {}
                Err(error) => return Err(error),
            }
        }
        let mut receipt = match booking(&agent, calendar, &contract).await {
            Err(error) if error.is_refusal(Reason::UnknownBooking) => {
                return Ok(CalendarState::Cancelled);
            }
            found => found?,
        };
        if !receipt.booking().status.has_ended() {
            receipt = agent.cancel(&receipt).await?;
        }
        self.read(calendar, &receipt, &contract)
    }
}

/// The calendar's booking, which is made if it has not been.
async fn booking(
    agent: &Agent,
    calendar: &mut Calendar,
    contract: &Contract,
) -> Result<Receipt, Error> {
    if let Some(id) = &calendar.booking_id {
        return agent.booking(id).await;
    }
    let first = calendar.offers.first().ok_or(MeetingError::MissingOffer)?;
    let offer = agent.verified(|keys| Offer::verify(first, keys)).await?;
    let id = match agent.confirm_meeting(&offer, contract).await {
        // The first answer was lost so long ago that the host no longer repeats it.
        Err(error)
            if error.is_refusal(Reason::HoldConfirmed) || error.is_refusal(Reason::UnknownHold) =>
        {
            calendar.hold_id.clone().into()
        }
        made => made?.booking().booking_id.clone(),
    };
    // After a crash the answer is a repeat of the first, and the booking may have moved on since.
    agent.booking(calendar.booking_id.insert(id)).await
}

/// Whether the calendar has taken `contract`, committed or not.
fn holds(receipt: &Receipt, contract: &Contract) -> bool {
    let booking = receipt.booking();
    let mut held = booking.meeting.iter().chain(&booking.meeting_revision);
    held.any(|state| state.contract_sha256 == contract.sha256())
}

/// The member whose calendar this is, and what the contract says of that calendar.
pub(super) fn part<'a>(
    contract: &'a Contract,
    calendar: &Calendar,
) -> Result<(&'a MemberName, &'a MemberCalendar), Error> {
    for member in contract.claims().members.iter() {
        if let Some(named) = &member.calendar
            && named.endpoint == calendar.endpoint
        {
            return Ok((&member.name, named));
        }
    }
    Err(MeetingError::NotInContract.into())
}

fn ending(status: BookingStatus) -> Option<CalendarState> {
    match status {
        BookingStatus::Declined => Some(CalendarState::Declined),
        BookingStatus::Lapsed => Some(CalendarState::Lapsed),
        BookingStatus::Cancelled => Some(CalendarState::Cancelled),
        _ => None,
    }
}

/// Only a refusal that asking again cannot change ends a meeting. The deadline bounds the rest.
fn failed(error: &Error) -> CalendarState {
    use Reason::*;
    const FINAL: [Reason; 13] = [
        AcceptanceInvalid,
        BookingEnded,
        BookingStarted,
        ContractMismatch,
        DeadlinePassed,
        HoldExpired,
        HoldReleased,
        MeetingInvalid,
        NotAContact,
        PersonRequired,
        TooManyBookings,
        UnknownBooking,
        UnknownHold,
    ];
    match error {
        Error::Refused(refusal) if FINAL.iter().any(|&reason| refusal.is(reason)) => {
            CalendarState::Refused(refusal.message.clone())
        }
        _ => CalendarState::Unreachable(error.to_string()),
    }
}

pub(super) fn setback(calendars: &[Calendar], is_late: bool) -> Option<Setback> {
    use CalendarState::{Cancelled, Declined, Lapsed, Refused};
    for calendar in calendars {
        if matches!(calendar.state, Declined | Cancelled | Refused(_)) {
            return Some(Setback::Member {
                name: calendar.name.clone(),
                state: calendar.state.clone(),
            });
        }
    }
    let has_lapsed = is_late || calendars.iter().any(|calendar| calendar.state == Lapsed);
    has_lapsed.then_some(Setback::Deadline)
}

fn all_were_reached(meeting: &Meeting) -> bool {
    all(meeting, |state| !matches!(state, CalendarState::Unreachable(_)))
}

fn all(meeting: &Meeting, is_so: impl Fn(&CalendarState) -> bool) -> bool {
    meeting.calendars.iter().all(|calendar| is_so(&calendar.state))
}
