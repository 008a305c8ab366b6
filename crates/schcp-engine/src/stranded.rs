//! What was promised under an earlier host file, and this one would not give.

use std::ops::Range;

use schcp_types::{Stranding, Timestamp};

use crate::hours::Coverage;
use crate::seating::Seating;
use crate::{Claim, HostConfig, Purpose, ResourceId};

/// What an edit to the host file has taken from a claim.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loss {
    /// What it has lost.
    pub cause: Stranding,
    /// The resource that can no longer give it, if the cause is one resource's.
    pub resource: Option<ResourceId>,
}

impl HostConfig {
    /// For each of `claims`, why this host file would not give it, if it would not.
    pub fn stranded(&self, claims: &[Claim]) -> Vec<Option<Loss>> {
        // A backend's hours and resources are its own affair.
        let seating = (!self.has_backend()).then(|| Seating::new(self, claims));
        let mut host_hours = Coverage::new(&self.hours, self.timezone());

        let mut losses = Vec::with_capacity(claims.len());
        for (index, claim) in claims.iter().enumerate() {
            let mut loss = seating.as_ref().and_then(|seating| seating.loss(index));
            if let Some(purpose) = &claim.purpose {
                if self.service(&purpose.service_id).is_none() {
                    loss = Some(Loss { cause: Stranding::ServiceRemoved, resource: None });
                } else if !self.has_backend() && !host_hours.covers(&self.needed_for(purpose)) {
                    loss = Some(Loss { cause: Stranding::HostClosed, resource: None });
                }
            }
            losses.push(loss);
        }
        losses
    }

    /// The time that must be within the hours. An open-ended booking needs all that is kept for it.
    pub(crate) fn needed_for(&self, purpose: &Purpose) -> Range<Timestamp> {
        let start = purpose.slot.start;
        start..purpose.slot.end.unwrap_or_else(|| start + self.keep(&purpose.service_id))
    }
}
