//! All that the run has made or may have made, kept from the traffic and not from the checks,
//! so that what a host wrongly grants is undone too.

use std::collections::BTreeSet;

use conformance_report::Check;
use schcp_types::{BookingId, BookingStatus, HoldId, HoldStatus, Reason};

use super::reply::Reply;
use super::session::{Call, Route};

#[derive(Default)]
pub(super) struct Ledger {
    /// Holds and confirms whose effect is unknown.
    pub(super) unsettled: Vec<Call>,
    pub(super) holds: BTreeSet<HoldId>,
    /// A change offer needs no entry, since it goes with its booking.
    pub(super) bookings: BTreeSet<BookingId>,
    pub(super) undone: Vec<Check>,
}

impl Ledger {
    /// Whether an earlier sending of this call is still unsettled.
    pub(super) fn sending(&mut self, call: &Call) -> bool {
        let is_repeat = self.unsettled.contains(call);
        if !is_repeat && matches!(call.route, Route::Hold | Route::Confirm(_)) {
            self.unsettled.push(call.clone());
        }
        is_repeat
    }

    pub(super) fn answered(&mut self, call: &Call, reply: &Reply, is_repeat: bool) {
        let is_settled = match (reply.status.as_u16(), &call.route) {
            (200..300, Route::Hold) => reply.at("/hold_id").map(|id| self.holds.insert(id)).is_ok(),
            (200..300, Route::Release(id)) => {
                if let Ok(HoldStatus::Released | HoldStatus::Expired) = reply.at("/status") {
                    self.end_hold(id, "released");
                }
                true
            }
            (200..300, route) => {
                let is_known = self.note_booking(reply);
                if let (true, Route::Confirm(hold)) = (is_known, route) {
                    self.forget_hold(hold);
                }
                is_known
            }
            (_, Route::Release(id)) => {
                if reply.is(Reason::HoldReleased) || reply.is(Reason::HoldExpired) {
                    self.end_hold(id, "it had already ended");
                }
                true
            }
            (_, Route::Manage(id, _)) if reply.is(Reason::BookingEnded) => {
                self.end_booking(id, "it had already ended");
                true
            }
            // The mandate's refusal would have met the first sending too. Another might not.
            (403, _) => true,
            (400..500, _) => !is_repeat,
            _ => false,
        };
        self.unsettled.retain(|sent| !is_settled || sent != call);
    }

    /// Whether `hold` is live, and nothing has or may have come of it.
    pub(super) fn is_unused(&self, hold: &HoldId) -> bool {
        self.holds.contains(hold) && self.unsettled.is_empty() && self.bookings.is_empty()
    }

    pub(super) fn forget_hold(&mut self, id: &HoldId) -> bool {
        self.unsettled.retain(|call| call.route != Route::Confirm(id.clone()));
        self.holds.remove(id)
    }

    fn note_booking(&mut self, reply: &Reply) -> bool {
        use BookingStatus::{Cancelled, Declined, Lapsed};
        let Ok(id) = reply.at("/booking/booking_id") else { return false };
        match reply.at("/booking/status") {
            Ok(ended @ (Cancelled | Declined | Lapsed)) => {
                self.end_booking(&id, &ended.to_string())
            }
            _ => drop(self.bookings.insert(id)),
        }
        true
    }

    fn end_hold(&mut self, id: &HoldId, how: &str) {
        if self.forget_hold(id) {
            self.undone.push(Check::judge(format!("hold {id}"), Ok(how.into())));
        }
    }

    fn end_booking(&mut self, id: &BookingId, how: &str) {
        if self.bookings.remove(id) {
            self.undone.push(Check::judge(format!("booking {id}"), Ok(how.into())));
        }
    }
}
