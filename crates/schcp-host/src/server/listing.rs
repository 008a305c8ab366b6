//! Finding one page of a principal's list (spec §10.2).
//!
//! Holds come before bookings, so a hold that is confirmed between two pages is not missed.

use schcp_engine::{BookingRecord, RecordPage};
use schcp_types::{ListRequest, Reason, Refusal, TokenId};

use super::ledger::{Ledger, TxError};
use crate::StoreError;
use crate::store::Stretch;

/// Where a page starts: after this id, which may be empty, among the holds or the bookings.
#[derive(Clone, Copy)]
enum Cursor<'a> {
    Holds(&'a str),
    Bookings(&'a str),
}

impl<'a> Cursor<'a> {
    fn of(request: &'a ListRequest) -> Result<Self, Refusal> {
        let Some(after) = &request.after else { return Ok(Self::Holds("")) };
        match after.as_str().split_at_checked(2) {
            Some(("h-", id)) => Ok(Self::Holds(id)),
            Some(("b-", id)) => Ok(Self::Bookings(id)),
            _ => Err(Refusal::new(Reason::InvalidBody, "after is not the next of any page")),
        }
    }

    fn to_next(self) -> Result<TokenId, StoreError> {
        let text = match self {
            Self::Holds(id) => format!("h-{id}"),
            Self::Bookings(id) => format!("b-{id}"),
        };
        text.parse().map_err(StoreError::new)
    }
}

impl Ledger<'_, '_> {
    /// Each query asks for one record more than fits, which shows whether a page follows.
    pub(super) fn list(&mut self, request: &ListRequest) -> Result<RecordPage, TxError> {
        let host = self.id;
        let principal = request.principal;
        let size = request.page_size();
        let mut page = RecordPage::default();

        let mut booking_before = "";
        match Cursor::of(request)? {
            Cursor::Bookings(after) => booking_before = after,
            Cursor::Holds(after) => {
                let stretch = Stretch { host, principal, after, most: size + 1 };
                page.holds = self.tx.holds_of(stretch, self.now)?;
            }
        }
        if page.holds.len() > size {
            page.holds.truncate(size);
            let last = page.holds[size - 1].hold.hold_id.as_str();
            page.next = Some(Cursor::Holds(last).to_next()?);
            return Ok(page);
        }

        let room = size - page.holds.len();
        let stretch = Stretch { host, principal, after: booking_before, most: room + 1 };
        let mut bookings = self.tx.bookings_of(stretch, request.bookings, self.now)?;
        if bookings.len() > room {
            bookings.truncate(room);
            let last = bookings.last().map(|record| record.booking.booking_id.as_str());
            page.next = Some(Cursor::Bookings(last.unwrap_or(booking_before)).to_next()?);
        }
        for record in bookings {
            page.bookings.push(self.as_of_now(record)?);
        }
        Ok(page)
    }

    /// Reading a booking by its id writes a deadline that has come, before anyone is shown it.
    fn as_of_now(&mut self, record: BookingRecord) -> Result<BookingRecord, TxError> {
        if record.deadline().is_some_and(|deadline| deadline <= self.now) {
            return self.booking(&record.booking.booking_id);
        }
        Ok(record)
    }
}
