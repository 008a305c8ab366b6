//! What an organizer can do once a member has dropped out, or a host is gone.

use schcp_types::{MemberName, Timestamp};

use super::advance::part;
use super::{Attendee, Calendar, CalendarState, Meeting, Plan, Stage};
use crate::Error;

impl Meeting {
    /// The calendars whose owners declined or cancelled it, or that refuse it for good.
    pub fn dropouts(&self) -> Vec<&Calendar> {
        self.calendars.iter().filter(|calendar| calendar.has_left).collect()
    }

    /// The other calendars, without any that it was [closed](Self::close) on. A contract's members never change, so they need a new meeting.
    ///
    /// # Errors
    /// If the stored contract does not verify.
    pub fn remaining(&self) -> Result<Vec<Attendee>, Error> {
        let contract = self.standing_contract()?;
        let mut remaining = Vec::new();
        for calendar in &self.calendars {
            let is_gone = self.stage == Stage::Cancelled && calendar.is_unreachable();
            if calendar.has_left || is_gone {
                continue;
            }
            let (_, named) = part(&contract, calendar)?;
            remaining.push(Attendee {
                name: calendar.name.clone(),
                source: calendar.source.clone(),
                service_id: named.service_id.clone(),
            });
        }
        Ok(remaining)
    }

    /// The same meeting as a new plan. It has no place if a business, which may have been the
    /// place, has dropped out.
    ///
    /// # Errors
    /// If the stored contract does not verify.
    pub fn plan_again(&self, start: Timestamp, deadline: Timestamp) -> Result<Plan, Error> {
        let contract = self.standing_contract()?;
        let terms = contract.claims();
        let mut place = Some(terms.place.clone());
        for calendar in self.dropouts() {
            let (name, _) = part(&contract, calendar)?;
            if matches!(name, MemberName::Business(_)) {
                place = None;
            }
        }
        let plan = Plan::new(terms.title.clone(), start, deadline);
        Ok(plan.with_place(place).with_person_required(terms.person_required))
    }

    /// Stops waiting for the calendars that have not heard that it is cancelled. They stay
    /// [unreachable](CalendarState::Unreachable), and [`call_off`](Self::call_off) tries them again.
    pub fn close(&mut self) {
        if self.stage == Stage::Cancelling {
            self.stage = Stage::Cancelled;
        }
    }

    /// The calendars that gave no usable answer when they were last asked.
    pub fn unreachable(&self) -> Vec<&Calendar> {
        self.calendars.iter().filter(|calendar| calendar.is_unreachable()).collect()
    }

    /// Notes who has left, while that can still be told from the organizer's own cancelling.
    pub(super) fn note_dropouts(&mut self) {
        if self.is_off() {
            return;
        }
        for calendar in &mut self.calendars {
            calendar.has_left = match calendar.state {
                // One who declines only a revision still has the meeting.
                CalendarState::Declined | CalendarState::Cancelled => calendar.has_ended,
                CalendarState::Refused(_) => true,
                _ => false,
            };
        }
    }
}

impl Calendar {
    fn is_unreachable(&self) -> bool {
        matches!(self.state, CalendarState::Unreachable(_))
    }
}
