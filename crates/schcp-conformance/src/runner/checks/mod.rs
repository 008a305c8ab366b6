//! What each check does. `catalogue` has their ids and rules.

mod auth;
mod availability;
mod confirm;
pub(super) mod discovery;
mod hold;
mod manage;
mod meeting;
mod refusals;

use schcp_types::{Access, AvailableSlot, Length, PlaceKind};
use serde::Serialize;

use super::catalogue::Stage;
use super::session::Session;
use super::{Verdict, ensure, skip, skip_if};

impl Session {
    /// Skips a check whose whole stage does not apply.
    pub(super) fn may_begin(&self, stage: Stage) -> Verdict<()> {
        skip_if(stage != Stage::Read && self.options.dry_run, "--dry-run writes nothing")?;
        if stage != Stage::Book {
            return Ok(());
        }
        self.needs_public_host()?;
        let is_at_host = self.service.location == PlaceKind::Host;
        match self.options.service {
            Some(_) => skip_if(!is_at_host, "the service needs a place, which the runner lacks"),
            None => skip_if(
                !is_at_host || self.service.duration == Length::Open,
                "no fixed-length service at the host's own place",
            ),
        }?;
        self.slots().map(drop)
    }

    fn is_contacts_only(&self) -> bool {
        self.document().policies.access == Access::Contacts
    }

    fn needs_public_host(&self) -> Verdict<()> {
        skip_if(self.is_contacts_only(), "a contacts-only host shows a stranger no time")
    }

    /// The slot to book and, if there is another, the one furthest from it.
    fn slots(&self) -> Verdict<(AvailableSlot, Option<AvailableSlot>)> {
        match self.left.slots.as_deref() {
            None => skip("availability.signed gave no usable slots"),
            Some([]) => skip("no slot is free after the lead time"),
            Some([first, rest @ ..]) => {
                let other = rest.iter().rfind(|other| other.slot.start != first.slot.start);
                Ok((*first, other.copied()))
            }
        }
    }
}

/// Shows a difference as it would be on the wire.
fn same<T: PartialEq + Serialize>(what: &str, expected: T, actual: T) -> Verdict<()> {
    let json = |value| serde_json::to_string(value).unwrap_or_default();
    let (is_same, expected, actual) = (expected == actual, json(&expected), json(&actual));
    ensure(is_same, format_args!("{what}: expected {expected}, got {actual}"))
}
