//! The time that holds and bookings take up.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use schcp_types::{Duration, ServiceId, Slot, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ResourceId;

/// Nothing is occupied for longer: a day's slot and a day's buffer on each side.
///
/// So a store finds all that overlaps a window by its start alone, however much it holds.
pub const MAX_OCCUPIED: Duration = Duration::days(3);

/// One place in each of some resources, taken for a slot and its buffers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupied {
    /// The person or room.
    pub resource: ResourceId,
    /// One more for each further list that its service needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<ResourceId>,
    /// From the start of the buffer before to the end of the buffer after.
    pub time: Range<Timestamp>,
}

impl Occupied {
    /// All its resources.
    pub fn resources(&self) -> impl Iterator<Item = &ResourceId> {
        std::iter::once(&self.resource).chain(&self.also)
    }

    /// All its resources' ids as one text, for a store's column. One id alone is written as it is.
    pub fn joined_ids(&self) -> String {
        let mut joined = self.resource.0.clone();
        for id in &self.also {
            joined.push(ResourceId::SEPARATOR);
            joined.push_str(&id.0);
        }
        joined
    }

    /// The reverse of [`joined_ids`](Self::joined_ids).
    pub fn from_joined_ids(joined: &str, time: Range<Timestamp>) -> Self {
        let mut ids = joined.split(ResourceId::SEPARATOR);
        let resource = ResourceId(ids.next().unwrap_or_default().into());
        Self { resource, also: ids.map(|id| ResourceId(id.into())).collect(), time }
    }

    pub(crate) fn ids(&self) -> Vec<ResourceId> {
        self.resources().cloned().collect()
    }

    pub(crate) fn takes(&self, id: &ResourceId) -> bool {
        self.resources().any(|own| own == id)
    }
}

/// Time that cannot be booked, whatever the capacity. Clones are cheap.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blocked {
    resource: Option<ResourceId>,
    /// Sorted, and merged so that none overlaps or touches another.
    times: Arc<[Range<Timestamp>]>,
}

impl Blocked {
    /// Blocks `times` at `resource`, or at every resource if it is `None`.
    pub fn new(
        resource: Option<ResourceId>,
        times: impl IntoIterator<Item = Range<Timestamp>>,
    ) -> Self {
        let mut times: Vec<_> = times.into_iter().filter(|time| !time.is_empty()).collect();
        times.sort_by_key(|time| time.start);
        // Merge in place: a range that touches the one before extends it, and is removed.
        times.dedup_by(|later, earlier| {
            let joins = later.start <= earlier.end;
            if joins {
                earlier.end = earlier.end.max(later.end);
            }
            joins
        });
        Self { resource, times: times.into() }
    }

    /// Gathers blocks as a store keeps them, where the empty id stands for every resource.
    pub fn from_stored(blocks: impl IntoIterator<Item = Occupied>) -> Vec<Self> {
        let mut by_resource = BTreeMap::<_, Vec<_>>::new();
        for Occupied { resource, time, .. } in blocks {
            let resource = Some(resource).filter(|id| !id.0.is_empty());
            by_resource.entry(resource).or_default().push(time);
        }
        by_resource.into_iter().map(|(resource, times)| Self::new(resource, times)).collect()
    }

    /// The time in which `times`, which take one place each, leave none of `capacity` free.
    pub(crate) fn while_full(times: Vec<Range<Timestamp>>, capacity: usize) -> Self {
        if capacity == 1 {
            return Self::new(None, times);
        }
        let mut changes: Vec<(Timestamp, isize)> = Vec::with_capacity(2 * times.len());
        for time in times {
            changes.push((time.start, 1));
            changes.push((time.end, -1));
        }
        changes.sort_unstable();

        let mut full = Vec::new();
        let mut places = 0_usize;
        for (&(from, change), &(until, _)) in changes.iter().zip(changes.iter().skip(1)) {
            places = places.saturating_add_signed(change);
            if places >= capacity {
                full.push(from..until);
            }
        }
        Self::new(None, full)
    }

    pub(crate) fn applies_to(&self, resource: &ResourceId) -> bool {
        self.resource.as_ref().is_none_or(|own| own == resource)
    }

    pub(crate) fn overlaps(&self, time: &Range<Timestamp>) -> bool {
        self.end_of_overlap(time).is_some()
    }

    /// When the first blocked stretch that overlaps `time` ends.
    pub(crate) fn end_of_overlap(&self, time: &Range<Timestamp>) -> Option<Timestamp> {
        let first_to_end_later = self.times.partition_point(|blocked| blocked.end <= time.start);
        let blocked = self.times.get(first_to_end_later)?;
        (blocked.start < time.end).then_some(blocked.end)
    }
}

/// The place that a hold, a booking or a change offer has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    /// What it takes up.
    pub occupied: Occupied,
    /// What it is for. Without this, an edit to its resource's hours or services goes unnoticed.
    pub purpose: Option<Purpose>,
}

/// What a place was promised for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Purpose {
    /// The service.
    pub service_id: ServiceId,
    /// The slot, without its buffers.
    pub slot: Slot,
    /// Whether it is the second slot of a booking that may move to it.
    pub is_move: bool,
}

/// What is occupied in some stretch of time.
#[derive(Debug, Clone, Default)]
pub struct Busy {
    pub(crate) claims: Vec<Claim>,
    pub(crate) blocked: Vec<Blocked>,
}

impl FromIterator<Claim> for Busy {
    fn from_iter<I: IntoIterator<Item = Claim>>(claims: I) -> Self {
        Self { claims: claims.into_iter().collect(), blocked: Vec::new() }
    }
}

impl FromIterator<Occupied> for Busy {
    fn from_iter<I: IntoIterator<Item = Occupied>>(all: I) -> Self {
        all.into_iter().map(|occupied| Claim { occupied, purpose: None }).collect()
    }
}

impl Busy {
    /// Adds time that is blocked.
    pub fn and(mut self, blocked: impl IntoIterator<Item = Blocked>) -> Self {
        self.blocked.extend(blocked);
        self
    }
}
