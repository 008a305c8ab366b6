//! How much of a calendar one party may take, where many honest guests can stand behind it (spec §7.2).
//!
//! Places are weighed by the time that they use up, so that long and short services compare.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;

use schcp_types::{Duration, Timestamp};

use crate::config::{Resource, ServiceConfig};
use crate::hours::local_date;
use crate::{Blocked, Claim, HostConfig, Schedule};

const SECOND: Duration = Duration::seconds(1);
const WEEK: Duration = Duration::days(7);

/// However few places there are, a guest can keep two at once (spec §8).
const ALWAYS_ALLOWED: usize = 2;

impl Schedule<'_> {
    /// The time whose claims and blocks [`is_within_share`](Self::is_within_share) needs.
    pub fn share_reach(self, start: Timestamp) -> Range<Timestamp> {
        start - WEEK..start + WEEK
    }

    /// Whether a party that has `claims` may also take `start`. What is `blocked` has no places.
    ///
    /// In any seven days it may have one in `parts` of the host's places, and the same share of
    /// this service's. It may exceed the second to fill one sitting, such as a class.
    pub fn is_within_share(
        self,
        start: Timestamp,
        claims: &[Claim],
        blocked: &[Blocked],
        parts: NonZeroU32,
    ) -> bool {
        let Self { host, service, now } = self;
        if claims.len() < ALWAYS_ALLOWED {
            return true;
        }
        let wanted = Use { start, millis: service.pitch() };
        let mut at_host =
            Pool::new(now, host.horizon(), wanted, claims.iter().map(|it| Use::of(it, host)));
        if let Some(places) = host.backend_places {
            let most = ALWAYS_ALLOWED.max((places / parts) as usize);
            return at_host
                .weeks_around(start)
                .iter()
                .all(|week| at_host.uses_in(week).len() <= most);
        }
        // A start that is not offered takes nothing, and has a refusal of its own.
        if !self.offers(start) {
            return true;
        }

        let reach = self.share_reach(start);
        for (position, resource) in host.resources.iter().enumerate() {
            // A booking counts once, so a room that only goes with a practitioner adds no places.
            let given = host.services.iter().filter(|it| it.needs[0].contains(&position));
            if let Some(finest) = given.min_by_key(|it| it.pitch()) {
                at_host.add_places(host, resource, finest, blocked, &reach);
            }
        }
        at_host.weeks_around(start).iter().all(|week| at_host.is_within(week, parts))
            && service.needs.iter().all(|need| {
                let pool = self.pool_of(need, wanted, claims, blocked);
                let is_one_sitting = |week| pool.uses_in(week).iter().all(|it| it.start == start);
                let weeks = pool.weeks_around(start);
                weeks.iter().all(|week| is_one_sitting(week) || pool.is_within(week, parts))
            })
    }

    /// The places in one of the service's lists, and the party's use of them.
    fn pool_of(self, need: &[usize], wanted: Use, claims: &[Claim], blocked: &[Blocked]) -> Pool {
        let Self { host, service, now } = self;
        let is_here =
            |claim: &&Claim| host.resources_in(need).any(|it| claim.occupied.takes(&it.id));
        let uses = claims.iter().filter(is_here).map(|claim| Use::of(claim, host));
        let mut pool = Pool::new(now, self.horizon_of(need), wanted, uses);
        let reach = self.share_reach(wanted.start);
        for resource in host.resources_in(need) {
            pool.add_places(host, resource, service, blocked, &reach);
        }
        pool
    }

    /// How far ahead any service can take the places of these resources.
    fn horizon_of(self, need: &[usize]) -> Duration {
        let shares = |other: &&ServiceConfig| need.iter().any(|&it| other.need_with(it).is_some());
        let horizons =
            self.host.services.iter().filter(shares).filter_map(|other| other.public.horizon);
        horizons.max().unwrap_or_default()
    }
}

impl ServiceConfig {
    /// The milliseconds from one booking's start to the first start that it leaves free.
    fn pitch(&self) -> u64 {
        let padded =
            self.buffer_before.as_millis() + self.takes.as_millis() + self.buffer.as_millis();
        padded.next_multiple_of(self.step.as_millis())
    }
}

/// One place that the party has.
#[derive(Clone, Copy)]
struct Use {
    start: Timestamp,
    millis: u64,
}

impl Use {
    fn of(claim: &Claim, host: &HostConfig) -> Self {
        let time = &claim.occupied.time;
        let purpose = claim.purpose.as_ref();
        let service = purpose.and_then(|purpose| host.service(&purpose.service_id));
        Self {
            start: purpose.map_or(time.start, |purpose| purpose.slot.start),
            millis: service.map_or(time.end.since(time.start).as_millis(), ServiceConfig::pitch),
        }
    }
}

/// Bookings back to back.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    first: Timestamp,
    pitch: u64,
    count: u64,
}

impl Run {
    fn count_before(&self, time: Timestamp) -> u64 {
        time.since(self.first).as_millis().div_ceil(self.pitch).min(self.count)
    }
}

/// The bookings of `service` that would fill `opening`, around whatever is blocked.
fn runs(
    opening: &Range<Timestamp>,
    service: &ServiceConfig,
    is_blocked: impl Fn(&Range<Timestamp>) -> bool,
) -> Vec<Run> {
    let pitch = service.pitch();
    let first_end = opening.start + service.takes;
    if opening.end < first_end {
        return Vec::new();
    }
    let count = opening.end.since(first_end).as_millis() / pitch + 1;
    if !is_blocked(opening) {
        return vec![Run { first: opening.start, pitch, count }];
    }

    let mut runs: Vec<Run> = Vec::new();
    let mut follows_a_place = false;
    for index in 0..count {
        let start =
            Timestamp::from_unix_millis(opening.start.unix_millis() + (index * pitch) as i64);
        let is_place = !is_blocked(&(start..start + service.takes));
        match runs.last_mut() {
            Some(run) if is_place && follows_a_place => run.count += 1,
            _ if is_place => runs.push(Run { first: start, pitch, count: 1 }),
            _ => {}
        }
        follows_a_place = is_place;
    }
    runs
}

/// Some resources' places, and the party's use of them.
struct Pool {
    now: Timestamp,
    /// No place starts at or after this.
    end: Timestamp,
    /// Each with how many of it there are side by side.
    runs: BTreeMap<Run, u64>,
    /// Earliest first.
    uses: Vec<Use>,
}

impl Pool {
    fn new(now: Timestamp, horizon: Duration, wanted: Use, had: impl Iterator<Item = Use>) -> Self {
        let mut uses: Vec<_> = had.chain([wanted]).collect();
        uses.sort_by_key(|used| used.start);
        Self { now, end: now + horizon + SECOND, runs: BTreeMap::new(), uses }
    }

    fn add_places(
        &mut self,
        host: &HostConfig,
        resource: &Resource,
        service: &ServiceConfig,
        blocked: &[Blocked],
        time: &Range<Timestamp>,
    ) {
        let zone = host.timezone().0;
        let first = local_date(time.start - Duration::days(1), zone);
        let last = local_date(time.end, zone);
        let is_blocked = |time: &Range<Timestamp>| {
            blocked.iter().any(|it| it.applies_to(&resource.id) && it.overlaps(time))
        };
        for date in first.iter_days().take_while(|&date| date <= last) {
            for opening in host.openings(resource, date) {
                for run in runs(&opening, service, is_blocked) {
                    *self.runs.entry(run).or_default() += resource.capacity as u64;
                }
            }
        }
    }

    /// The stretches of seven days that hold `start`, and that begin or end with one of the uses.
    fn weeks_around(&self, start: Timestamp) -> Vec<Range<Timestamp>> {
        // A stretch that ran far past the horizon would have next to no places.
        let last_beginning = (self.end - WEEK).max(self.now);
        let mut beginnings = Vec::new();
        for used in &self.uses {
            beginnings.push(used.start.min(last_beginning));
            beginnings.push((used.start + SECOND - WEEK).min(last_beginning));
        }
        beginnings.sort_unstable();
        beginnings.dedup();
        let weeks = beginnings.into_iter().map(|from| from..from + WEEK);
        weeks.filter(|week| week.contains(&start)).collect()
    }

    fn uses_in(&self, week: &Range<Timestamp>) -> &[Use] {
        let from = self.uses.partition_point(|used| used.start < week.start);
        let to = self.uses.partition_point(|used| used.start < week.end);
        &self.uses[from..to]
    }

    fn is_within(&self, week: &Range<Timestamp>, parts: NonZeroU32) -> bool {
        let uses = self.uses_in(week);
        if uses.len() <= ALWAYS_ALLOWED {
            return true;
        }
        let end = week.end.min(self.end);
        let mut offered = 0;
        for (run, side_by_side) in &self.runs {
            let count = run.count_before(end).saturating_sub(run.count_before(week.start));
            offered += count * run.pitch * side_by_side;
        }
        let used: u64 = uses.iter().map(|used| used.millis).sum();
        used <= offered / u64::from(parts.get())
    }
}
