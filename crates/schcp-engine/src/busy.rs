//! The time that holds and bookings take up.

use std::collections::BTreeMap;
use std::ops::Range;

use schcp_types::{Duration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ResourceId;

/// Nothing is occupied for longer: a day's slot and a day's buffer on each side.
///
/// So a store finds all that overlaps a window by its start alone, however much it holds.
pub const MAX_OCCUPIED: Duration = Duration::days(3);

/// One place in a resource, taken for a slot and its buffers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupied {
    /// The person or room.
    pub resource: ResourceId,
    /// From the start of the buffer before to the end of the buffer after.
    pub time: Range<Timestamp>,
}

/// What is occupied in some stretch of time.
#[derive(Debug, Clone, Default)]
pub struct Busy {
    resources: Vec<(ResourceId, Taken)>,
}

impl FromIterator<Occupied> for Busy {
    fn from_iter<I: IntoIterator<Item = Occupied>>(all: I) -> Self {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        for Occupied { resource, time } in all {
            grouped.entry(resource).or_default().push(time);
        }
        Self {
            resources: grouped
                .into_iter()
                .map(|(resource, times)| (resource, Taken::new(times)))
                .collect(),
        }
    }
}

impl Busy {
    /// The most places taken at any one moment of `time`, in the resources that `counts` picks.
    pub(crate) fn peak(
        &self,
        time: &Range<Timestamp>,
        counts: impl Fn(&ResourceId) -> bool,
    ) -> usize {
        self.resources
            .iter()
            .filter(|(resource, _)| counts(resource))
            .map(|(_, taken)| taken.peak(time))
            .sum()
    }
}

/// How many places are taken from each moment until the next.
#[derive(Debug, Clone)]
struct Taken(Vec<(Timestamp, usize)>);

impl Taken {
    fn new(times: Vec<Range<Timestamp>>) -> Self {
        let mut changes: Vec<_> =
            times.into_iter().flat_map(|time| [(time.start, 1), (time.end, -1)]).collect();
        changes.sort_unstable();
        let mut count = 0_usize;
        let step = |same_moment: &[(Timestamp, isize)]| {
            count = count.saturating_add_signed(same_moment.iter().map(|(_, change)| change).sum());
            (same_moment[0].0, count)
        };
        Self(changes.chunk_by(|a, b| a.0 == b.0).map(step).collect())
    }

    fn peak(&self, time: &Range<Timestamp>) -> usize {
        let in_force =
            self.0.partition_point(|&(moment, _)| moment <= time.start).saturating_sub(1);
        self.0[in_force..]
            .iter()
            .take_while(|&&(moment, _)| moment < time.end)
            .map(|&(_, count)| count)
            .max()
            .unwrap_or(0)
    }
}
