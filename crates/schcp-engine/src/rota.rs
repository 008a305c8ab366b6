//! Which of a service's resources can take a start, and the first start that they can take.
//!
//! The search never tries starts one by one. Whatever rules a start out also says how long it
//! will go on doing so, and the search jumps there. So a full week costs about what its bookings do.

use std::cell::OnceCell;
use std::ops::Range;

use schcp_types::{Duration, Timestamp};

use crate::config::ServiceConfig;
use crate::seating::Seating;
use crate::starts::Starts;
use crate::{Blocked, Busy, HostConfig, NotFree, Occupied, ResourceId};

/// The time that a booking takes around its start.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Footprint {
    pub(crate) buffer_before: Duration,
    pub(crate) takes: Duration,
    pub(crate) buffer: Duration,
    /// The time between starts. With none, a booking may start at any moment.
    pub(crate) step: Option<Duration>,
}

impl Footprint {
    pub(crate) fn padded(self, start: Timestamp) -> Range<Timestamp> {
        start - self.buffer_before..start + self.takes + self.buffer
    }
}

/// Which resources a booking should get, where it has a choice.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Wishes<'a> {
    /// No other of their lists will do.
    pub(crate) required: &'a [ResourceId],
    /// These come first in their lists.
    pub(crate) preferred: &'a [ResourceId],
}

/// Why a start cannot be had, and which of the service's lists has nobody for it.
pub(crate) struct Shortage {
    pub(crate) why: NotFree,
    pub(crate) need: usize,
}

/// A cursor over one service's free starts. It only moves forwards.
pub(crate) struct Rota<'a> {
    diary: Diary<'a>,
    needs: Vec<Need<'a>>,
    end: Timestamp,
}

/// All that stands in a booking's way, apart from the hours.
struct Diary<'a> {
    host: &'a HostConfig,
    blocked: &'a [Blocked],
    seating: Seating<'a>,
    footprint: Footprint,
}

/// One list of resources, of which a booking takes one.
struct Need<'a> {
    /// In order of preference.
    lanes: Vec<Lane<'a>>,
    /// One for all the lanes that have the same hours.
    shifts: Vec<Starts<'a>>,
}

struct Lane<'a> {
    /// Its resource's position among the host's.
    position: usize,
    /// Its index in [`Need::shifts`].
    shift: usize,
    /// Worked out only if the search gets as far as this lane.
    obstacles: OnceCell<Obstacles<'a>>,
    /// No start before this is clear of them.
    not_before: Timestamp,
}

struct Obstacles<'a> {
    /// When all its places are taken.
    full: Blocked,
    blocked: Vec<&'a Blocked>,
}

impl<'a> Rota<'a> {
    /// A rota for the starts in `window`.
    pub(crate) fn new(
        host: &'a HostConfig,
        service: &'a ServiceConfig,
        footprint: Footprint,
        busy: &'a Busy,
        window: &Range<Timestamp>,
    ) -> Self {
        let mut needs = Vec::new();
        for (index, list) in service.needs.iter().enumerate() {
            // Starts step from the first list's openings. The others only have to be working.
            let step = footprint.step.filter(|_| index == 0);
            needs.push(Need::new(host, list, footprint.takes, step, window));
        }
        let seating = Seating::new(host, &busy.claims);
        let diary = Diary { host, blocked: &busy.blocked, seating, footprint };
        Self { diary, needs, end: window.end }
    }

    /// The first start at or after `from` for which every list has a resource free.
    pub(crate) fn first_free(&mut self, from: Timestamp) -> Option<Timestamp> {
        let mut start = from;
        let mut agreed = 0;
        for index in (0..self.needs.len()).cycle() {
            let first = self.needs[index].first_free(start, self.end, &self.diary)?;
            agreed = if first == start { agreed + 1 } else { 1 };
            start = first;
            if agreed == self.needs.len() {
                break;
            }
        }
        Some(start)
    }

    /// One free resource from each list, for `start`.
    pub(crate) fn place(
        &mut self,
        start: Timestamp,
        wishes: Wishes<'_>,
    ) -> Result<Occupied, Shortage> {
        let mut chosen = Vec::new();
        for (index, need) in self.needs.iter_mut().enumerate() {
            let id = need.choose(start, wishes, &self.diary);
            chosen.push(id.map_err(|why| Shortage { why, need: index })?.clone());
        }
        let resource = chosen.remove(0);
        Ok(Occupied { resource, also: chosen, time: self.diary.footprint.padded(start) })
    }
}

impl<'a> Need<'a> {
    fn new(
        host: &'a HostConfig,
        list: &[usize],
        takes: Duration,
        step: Option<Duration>,
        window: &Range<Timestamp>,
    ) -> Self {
        let mut lanes = Vec::with_capacity(list.len());
        let mut shifts: Vec<Starts<'a>> = Vec::new();
        for &position in list {
            let resource = &host.resources[position];
            let known = shifts.iter().position(|starts| starts.are_those_of(resource));
            let shift = known.unwrap_or(shifts.len());
            if known.is_none() {
                shifts.push(Starts::new(host, resource, takes, step, window.end));
            }
            let obstacles = OnceCell::new();
            lanes.push(Lane { position, shift, obstacles, not_before: window.start });
        }
        Self { lanes, shifts }
    }

    fn first_free(
        &mut self,
        mut from: Timestamp,
        end: Timestamp,
        diary: &Diary<'a>,
    ) -> Option<Timestamp> {
        while from < end {
            let firsts = self.shifts.iter_mut().map(|starts| starts.first(from));
            let start = firsts.fold(end, Timestamp::min);
            if start == end {
                break;
            }
            from = end;
            for lane in &mut self.lanes {
                let mut earliest = lane.not_before.max(self.shifts[lane.shift].first(start));
                if earliest == start {
                    earliest = lane.first_clear(start, end, diary);
                }
                if earliest == start {
                    return Some(start);
                }
                from = from.min(earliest);
            }
        }
        None
    }

    fn choose(
        &mut self,
        start: Timestamp,
        wishes: Wishes<'_>,
        diary: &Diary<'a>,
    ) -> Result<&'a ResourceId, NotFree> {
        let id = |lane: &Lane<'_>| &diary.host.resources[lane.position].id;
        let mut lanes: Vec<_> = self.lanes.iter().collect();
        if lanes.iter().any(|lane| wishes.required.contains(id(lane))) {
            lanes.retain(|lane| wishes.required.contains(id(lane)));
        }
        lanes.sort_by_key(|lane| !wishes.preferred.contains(id(lane)));

        let padded = diary.footprint.padded(start);
        let mut why_not = NotFree::NoResource;
        for lane in lanes {
            if self.shifts[lane.shift].first(start) != start {
                continue;
            }
            let obstacles = lane.obstacles(diary);
            if obstacles.blocked.iter().any(|blocked| blocked.overlaps(&padded)) {
                if why_not != NotFree::Taken {
                    why_not = NotFree::Blocked;
                }
            } else if obstacles.full.overlaps(&padded) {
                why_not = NotFree::Taken;
            } else {
                return Ok(id(lane));
            }
        }
        Err(why_not)
    }
}

impl<'a> Lane<'a> {
    /// The first moment from `start` at which a booking would meet no obstacle, if it is before `end`.
    fn first_clear(
        &mut self,
        mut start: Timestamp,
        end: Timestamp,
        diary: &Diary<'a>,
    ) -> Timestamp {
        let obstacles = self.obstacles(diary);
        while start < end
            && let Some(clears) = obstacles.end_of_overlap(&diary.footprint.padded(start))
        {
            start = clears + diary.footprint.buffer_before;
        }
        self.not_before = start;
        start
    }

    fn obstacles(&self, diary: &Diary<'a>) -> &Obstacles<'a> {
        self.obstacles.get_or_init(|| {
            let resource = &diary.host.resources[self.position];
            let blocked = diary.blocked.iter().filter(|it| it.applies_to(&resource.id));
            Obstacles {
                full: Blocked::while_full(diary.seating.times_at(self.position), resource.capacity),
                blocked: blocked.collect(),
            }
        })
    }
}

impl Obstacles<'_> {
    fn end_of_overlap(&self, time: &Range<Timestamp>) -> Option<Timestamp> {
        let blocked = self.blocked.iter().find_map(|blocked| blocked.end_of_overlap(time));
        blocked.or_else(|| self.full.end_of_overlap(time))
    }
}
