//! The checks that take several steps. `catalogue` has their ids, rules and order.

pub(super) mod auth;
pub(super) mod availability;
pub(super) mod booking;
pub(super) mod calendar;
pub(super) mod cancel;
pub(super) mod change;
pub(super) mod clock;
pub(super) mod confirm;
pub(super) mod discovery;
pub(super) mod expiry;
pub(super) mod extensions;
pub(super) mod hold;
pub(super) mod idempotency;
pub(super) mod limits;
pub(super) mod listing;
pub(super) mod meeting;
pub(super) mod meeting_life;
mod meeting_steps;
pub(super) mod owner;
pub(super) mod race;
pub(super) mod revoking;
pub(super) mod several;

use schcp_types::{Code, Reason};

use super::audit::well_shaped;
use super::reply::Reply;
use super::session::Session;
use super::verdict::Verdict;

/// The core checks judge the shape of their own refusal too.
impl Session {
    /// Any reason will do.
    fn refused_as(&self, reply: &Reply, code: Code) -> Verdict {
        reply.expect_code(code)?;
        self.well_shaped(reply)
    }

    fn refused_for(&self, reply: &Reply, reason: Reason) -> Verdict {
        reply.expect_reason(reason)?;
        self.well_shaped(reply)
    }

    fn well_shaped(&self, reply: &Reply) -> Verdict {
        well_shaped(reply, self.document())?;
        Ok(reply.summary())
    }
}
