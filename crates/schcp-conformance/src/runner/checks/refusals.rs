//! `refusals.shape`, and the same test for each check's own refusal.

use schcp_types::{Code, HostKind, Reason, Refusal, Remedy};

use crate::runner::reply::Reply;
use crate::runner::session::Session;
use crate::runner::{Verdict, ensure, skip_if};

impl Session {
    pub(in crate::runner) fn refusals_shape(&mut self) -> Verdict {
        skip_if(self.refusals.is_empty(), "the host refused nothing")?;
        for reply in &self.refusals {
            self.wire.last = reply.evidence.clone();
            self.well_shaped(reply)?;
        }
        Ok(format!("{} refusals", self.refusals.len()))
    }

    /// Any reason will do.
    pub(super) fn refused_as(&self, reply: &Reply, code: Code) -> Verdict {
        reply.expect_code(code, None)?;
        self.well_shaped(reply)
    }

    pub(super) fn refused_for(&self, reply: &Reply, reason: Reason) -> Verdict {
        reply.expect_code(reason.code(), Some(reason))?;
        self.well_shaped(reply)
    }

    pub(super) fn well_shaped(&self, reply: &Reply) -> Verdict {
        let Refusal { remedies, .. } = reply.valid()?;
        let has_contact = remedies.iter().any(|remedy| matches!(remedy, Remedy::Contact(_)));
        ensure(
            has_contact || self.document().host.kind == HostKind::Person,
            "the refusal has no contact remedy",
        )?;
        Ok(reply.summary())
    }
}
