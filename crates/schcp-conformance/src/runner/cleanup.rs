//! Undoing what the ledger holds.

use std::time::Duration;

use conformance_report::Check;
use http::header::RETRY_AFTER;
use schcp_types::{BookingId, CancelRequest, HoldId, Reason};

use super::reply::Reply;
use super::session::{Call, Route, Session};
use super::wire::clipped;
use super::{Miss, Verdict, ensure, skip_if};

const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

impl Session {
    /// Undoes everything, and lists what was undone during the run and what remains.
    pub(super) async fn clean_up(&mut self) -> Vec<Check> {
        let remaining = self.undo_all_but(None).await;
        self.ledger.undone.drain(..).chain(remaining).collect()
    }

    /// Comes before each request that takes a slot. With at most one kept, that makes two.
    pub(super) async fn make_room(&mut self, keep: Option<&BookingId>) -> Verdict<()> {
        let remaining = self.undo_all_but(keep).await;
        skip_if(!remaining.is_empty(), "an earlier slot could not be freed, so no more are taken")
    }

    async fn undo_all_but(&mut self, keep: Option<&BookingId>) -> Vec<Check> {
        let mut remaining = Vec::new();
        let mut note = |what: String, outcome| {
            if let Err(Miss::Fail(cause) | Miss::Skip(cause)) = outcome {
                remaining.push(Check::judge(what, Err(clipped(cause))));
            }
        };
        for call in self.unsettled(&Route::Hold) {
            note("a hold whose id never came".into(), self.settle(&call).await);
        }
        for id in self.ledger.holds.clone() {
            note(format!("hold {id}"), self.undo_hold(&id).await);
        }
        for id in self.ledger.bookings.clone().iter().filter(|&id| Some(id) != keep) {
            note(format!("booking {id}"), self.undo_booking(id).await);
        }
        remaining
    }

    fn unsettled(&self, route: &Route) -> Vec<Call> {
        self.ledger.unsettled.iter().filter(|call| call.route == *route).cloned().collect()
    }

    /// Under the same idempotency key, the host repeats the answer that was lost.
    async fn settle(&mut self, call: &Call) -> Verdict<()> {
        let reply = self.insist(call).await?;
        let is_settled = !self.ledger.unsettled.contains(call);
        ensure(is_settled, format_args!("asking again got {}", reply.summary()))
    }

    /// Releasing comes first, since repeating a confirm that never arrived would make a booking.
    async fn undo_hold(&mut self, id: &HoldId) -> Verdict<()> {
        let reply = self.insist(&self.release(id)?).await?;
        if reply.is(Reason::HoldConfirmed) {
            for call in self.unsettled(&Route::Confirm(id.clone())) {
                if self.settle(&call).await.is_ok() {
                    break;
                }
            }
            // With no better word, a booking has its hold's id (§5.3).
            if self.ledger.forget_hold(id) {
                self.ledger.bookings.insert(id.clone().into());
            }
        }
        ensure(!self.ledger.holds.contains(id), format_args!("releasing got {}", reply.summary()))
    }

    pub(super) async fn undo_booking(&mut self, id: &BookingId) -> Verdict<()> {
        let reply = self.insist(&self.cancel(id)?).await?;
        let has_ended = !self.ledger.bookings.contains(id);
        ensure(has_ended, format_args!("cancelling got {}", reply.summary()))
    }

    pub(super) fn release(&self, id: &HoldId) -> Verdict<Call> {
        Call::bare(Route::Release(id.clone()), Some(self.open_mandate()?))
    }

    pub(super) fn cancel(&self, id: &BookingId) -> Verdict<Call> {
        let route = Route::Manage(id.clone(), "cancel");
        Call::new(route, self.management_mandate(id)?, &CancelRequest::default())
    }

    /// A check takes the first answer, but cleanup tries again while that could help.
    async fn insist(&mut self, call: &Call) -> Verdict<Reply> {
        for _ in 1..ATTEMPTS {
            let asked = match self.send(call).await {
                Ok(reply) if !matches!(reply.status.as_u16(), 408 | 429 | 500..) => {
                    return Ok(reply);
                }
                Ok(reply) => reply.header(&RETRY_AFTER).and_then(|seconds| seconds.parse().ok()),
                Err(_) => None,
            };
            tokio::time::sleep(asked.map_or(PAUSE, Duration::from_secs).min(LONGEST_PAUSE)).await;
        }
        self.send(call).await
    }
}
