//! Which of a service's resources can take a start. All that is the same for every start is worked out once.

use std::collections::BTreeSet;
use std::ops::Range;

use chrono::NaiveDate;
use schcp_types::Timestamp;

use crate::busy::Taken;
use crate::config::{Resource, ServiceConfig};
use crate::hours::local_date;
use crate::{Blocked, Busy, HostConfig, NotFree};

pub(crate) struct Rota<'a> {
    host: &'a HostConfig,
    /// In order of preference.
    lanes: Vec<Lane<'a>>,
    /// What was booked on a resource that the file no longer names must not look free.
    orphans: Vec<&'a Taken>,
}

struct Lane<'a> {
    resource: &'a Resource,
    taken: Option<&'a Taken>,
    blocked: Vec<&'a Blocked>,
    /// Its own hours around the date last asked about.
    shifts: (Option<NaiveDate>, Vec<Range<Timestamp>>),
}

impl<'a> Rota<'a> {
    pub(crate) fn new(host: &'a HostConfig, service: &ServiceConfig, busy: &'a Busy) -> Self {
        let lane = |resource: &'a Resource| Lane {
            resource,
            taken: busy.taken.get(&resource.id),
            blocked: busy
                .blocked
                .iter()
                .filter(|blocked| blocked.applies_to(&resource.id))
                .collect(),
            shifts: (None, Vec::new()),
        };
        let known: BTreeSet<_> = host.resources.iter().map(|resource| &resource.id).collect();
        Self {
            host,
            lanes: service.resources.iter().map(|&index| lane(&host.resources[index])).collect(),
            orphans: busy
                .taken
                .iter()
                .filter(|(id, _)| !known.contains(id))
                .map(|(_, taken)| taken)
                .collect(),
        }
    }

    /// The first resource that works for all of `slot`, and has a place free for it `padded` with its buffers.
    pub(crate) fn place(
        &mut self,
        slot: &Range<Timestamp>,
        padded: &Range<Timestamp>,
    ) -> Result<&'a Resource, NotFree> {
        let orphans: usize = self.orphans.iter().map(|taken| taken.peak(padded)).sum();
        let (zone, mut date, mut why_not) = (self.host.timezone().0, None, NotFree::NoResource);
        for Lane { resource, taken, blocked, shifts } in &mut self.lanes {
            if let Some(hours) = &resource.hours {
                date = date.or_else(|| Some(local_date(slot.start, zone)));
                if shifts.0 != date {
                    *shifts = (date, hours.around(slot.start, zone).collect());
                }
                if !shifts.1.iter().any(|shift| shift.start <= slot.start && slot.end <= shift.end)
                {
                    continue;
                }
            }
            if blocked.iter().any(|blocked| blocked.overlaps(padded)) {
                why_not = if why_not == NotFree::Taken { why_not } else { NotFree::Blocked };
            } else if orphans + taken.map_or(0, |taken| taken.peak(padded)) < resource.capacity {
                return Ok(resource);
            } else {
                why_not = NotFree::Taken;
            }
        }
        Err(why_not)
    }
}
