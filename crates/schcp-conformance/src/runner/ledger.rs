//! All that the run has made or may have made, kept from the traffic and not from the checks,
//! so that what a host wrongly grants is undone too.

use std::collections::BTreeMap;

use canonical_jose::PrivateKey;
use conformance_report::Check;
use schcp_types::{BookingId, BookingStatus, HoldId, HoldStatus, Reason, ServiceId, Slot};

use super::reply::Reply;
use super::request::{Call, Route, principal_id};

#[derive(Default)]
pub(super) struct Ledger {
    /// Holds and confirms whose effect is unknown.
    pub(super) unsettled: Vec<Call>,
    /// An entry stays until its end has been read back.
    pub(super) holds: BTreeMap<HoldId, Entry>,
    /// A change offer needs no entry, since it goes with its booking.
    pub(super) bookings: BTreeMap<BookingId, Entry>,
    pub(super) has_held: bool,
    pub(super) has_booked: bool,
    /// Whether the end of any hold has been read back.
    pub(super) has_seen_a_release: bool,
    pub(super) undone: Vec<Check>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) principal: PrivateKey,
    /// What a hold keeps, if its answer said so.
    pub(super) keeps: Option<(ServiceId, Slot)>,
    /// Whether a booking keeps a second slot for a move.
    has_proposal: bool,
    /// How the host says that it ended.
    pub(super) ended: Option<String>,
}

impl Entry {
    pub(super) fn new(principal: PrivateKey) -> Self {
        Self { principal, keeps: None, has_proposal: false, ended: None }
    }

    fn slots(&self) -> usize {
        if self.ended.is_some() { 0 } else { 1 + usize::from(self.has_proposal) }
    }
}

impl Ledger {
    /// Whether an earlier sending of this call is still unsettled.
    pub(super) fn sending(&mut self, call: &Call) -> bool {
        let is_repeat = self.is_unsettled(call);
        if !is_repeat && !call.is_decoy && matches!(call.route, Route::Hold | Route::Confirm) {
            self.unsettled.push(call.clone());
        }
        is_repeat
    }

    pub(super) fn answered(&mut self, call: &Call, reply: &Reply, is_repeat: bool) {
        let is_settled = if reply.status.is_success() {
            self.note_success(call, reply)
        } else {
            self.note_refusal(call, reply);
            reply.status.is_client_error() && !(is_repeat && may_hide_a_success(reply))
        };
        if is_settled {
            self.unsettled.retain(|sent| !sent.repeats(call));
        }
    }

    pub(super) fn is_unsettled(&self, call: &Call) -> bool {
        self.unsettled.iter().any(|sent| sent.repeats(call))
    }

    /// Whether `hold` is live, and nothing has or may have come of it.
    pub(super) fn is_unused(&self, hold: &HoldId) -> bool {
        let is_live = self.holds.get(hold).is_some_and(|entry| entry.ended.is_none());
        is_live && self.unsettled.is_empty()
    }

    /// How many slots the run keeps, at the most.
    pub(super) fn slots_taken(&self) -> usize {
        let entries = self.holds.values().chain(self.bookings.values());
        let lost_holds = self.unsettled.iter().filter(|call| call.route == Route::Hold);
        entries.map(Entry::slots).sum::<usize>() + lost_holds.count()
    }

    pub(super) fn forget_hold(&mut self, id: &HoldId) -> Option<Entry> {
        self.unsettled.retain(|call| call.id.as_deref() != Some(id.as_str()));
        self.holds.remove(id)
    }

    /// Whether the answer shows what became of the request.
    fn note_success(&mut self, call: &Call, reply: &Reply) -> bool {
        match call.route {
            Route::Availability | Route::List | Route::Revoke => true,
            Route::Hold => self.note_hold(call, reply),
            Route::Release => {
                if let Ok(HoldStatus::Released | HoldStatus::Expired) = reply.at("/status") {
                    end(named(&mut self.holds, call), "released");
                }
                true
            }
            Route::ChangeOffer => {
                if let Some(booking) = named(&mut self.bookings, call) {
                    booking.has_proposal |= !reply.is_replayed();
                }
                true
            }
            _ => self.note_booking(call, reply),
        }
    }

    fn note_refusal(&mut self, call: &Call, reply: &Reply) {
        if reply.is(Reason::BookingEnded) {
            end(named(&mut self.bookings, call), "it had already ended");
        }
        if reply.is(Reason::HoldReleased) || reply.is(Reason::HoldExpired) {
            end(named(&mut self.holds, call), "it had already ended");
        }
    }

    fn note_hold(&mut self, call: &Call, reply: &Reply) -> bool {
        let Ok(id) = reply.at::<HoldId>("/hold_id") else { return false };
        let Some(principal) = call.principal() else { return false };
        if reply.is_replayed() && !self.is_unsettled(call) {
            return true;
        }
        let keeps = reply.at("/service_id").ok().zip(reply.at("/slot").ok());
        self.holds.entry(id).or_insert(Entry { keeps, ..Entry::new(principal.clone()) });
        self.has_held = true;
        true
    }

    fn note_booking(&mut self, call: &Call, reply: &Reply) -> bool {
        let Ok(id) = reply.at::<BookingId>("/booking/booking_id") else { return false };
        if reply.is_replayed() && call.route == Route::Confirm && !self.is_unsettled(call) {
            return true;
        }
        // A read under a live hold's id finds a booking that a refused confirm has made.
        let is_found = call.route == Route::Read && named(&mut self.holds, call).is_some();
        if call.route == Route::Confirm || is_found {
            let hold = call.id.as_ref().and_then(|id| self.forget_hold(&id.parse().ok()?));
            let Some(principal) = booker(call, reply, hold) else { return false };
            self.bookings.entry(id.clone()).or_insert(Entry::new(principal));
            self.has_booked = true;
        }
        let Some(booking) = self.bookings.get_mut(&id) else { return true };
        if call.route == Route::Change && reply.status == 200 && !reply.is_replayed() {
            booking.has_proposal = false;
        }
        match reply.at::<BookingStatus>("/booking/status") {
            Ok(status) if status.has_ended() => end(Some(booking), &status.to_string()),
            _ => {}
        }
        true
    }
}

/// The entry for the id in the call's path.
fn named<'a, Id: Ord + std::str::FromStr>(
    entries: &'a mut BTreeMap<Id, Entry>,
    call: &Call,
) -> Option<&'a mut Entry> {
    entries.get_mut(&call.id.as_ref()?.parse().ok()?)
}

fn end(entry: Option<&mut Entry>, how: &str) {
    if let Some(entry) = entry {
        entry.ended.get_or_insert(how.into());
    }
}

/// Whose booking a confirm made. A host that lets a stranger confirm may give it to either.
fn booker(call: &Call, reply: &Reply, hold: Option<Entry>) -> Option<PrivateKey> {
    let receipt = reply.at::<String>("/receipt").unwrap_or_default();
    let claims = super::schema::payload(&receipt).unwrap_or_default();
    let is_named = |key: &&PrivateKey| claims["sub"] == principal_id(key).to_string();
    let named_caller = call.principal().filter(is_named).cloned();
    named_caller.or(hold.map(|hold| hold.principal)).or(call.principal().cloned())
}

/// Whether a request that is sent again could be refused so, although its first sending worked.
fn may_hide_a_success(reply: &Reply) -> bool {
    let is_early = matches!(reply.status.as_u16(), 401 | 408 | 429);
    let is_in_its_own_way = reply.is(Reason::SlotTaken) || reply.is(Reason::HoldConfirmed);
    is_early || (is_in_its_own_way && !reply.is_replayed())
}
