//! Which claims take a place at which resource, under the host file as it now is.
//!
//! A claim keeps its own resources. If an edit has left it without one that it needs, it also
//! takes a place at every resource that may have to stand in.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use schcp_types::{Stranding, Timestamp};

use crate::config::{Resource, ServiceConfig};
use crate::hours::Coverage;
use crate::stranded::Loss;
use crate::{Claim, HostConfig, ResourceId};

pub(crate) struct Seating<'a> {
    host: &'a HostConfig,
    /// One for each claim, in their order.
    seats: Vec<Seat<'a>>,
    /// For each resource, the indexes of the claims that name it, earliest first.
    by_resource: Vec<Vec<usize>>,
    /// The indexes of the claims that lack something.
    displaced: Vec<usize>,
}

/// One claim, and how much of what it needs it still has.
struct Seat<'a> {
    claim: &'a Claim,
    service: Option<&'a ServiceConfig>,
    /// One bit for each of the service's lists in which it has a resource that can give it.
    needs_met: u8,
    /// One of its resources that can no longer give it, and why.
    lost: Option<(&'a ResourceId, Stranding)>,
}

impl<'a> Seating<'a> {
    pub(crate) fn new(host: &'a HostConfig, claims: &'a [Claim]) -> Self {
        let mut seats = Vec::with_capacity(claims.len());
        let mut by_resource = vec![Vec::new(); host.resources.len()];
        for (index, claim) in claims.iter().enumerate() {
            let mut lost = None;
            for id in claim.occupied.resources() {
                match host.position_of(id) {
                    Some(position) => by_resource[position].push(index),
                    None => lost = Some((id, Stranding::ResourceRemoved)),
                }
            }
            let service = claim.purpose.as_ref().and_then(|it| host.service(&it.service_id));
            seats.push(Seat { claim, service, needs_met: 0, lost });
        }

        for (position, indexes) in by_resource.iter_mut().enumerate() {
            indexes.sort_by_key(|&index| claims[index].occupied.time.start);
            let mut places = Places::new(host, position);
            for &index in indexes.iter() {
                places.enter(&mut seats[index]);
            }
        }
        let displaced = (0..seats.len()).filter(|&index| seats[index].is_displaced()).collect();
        Self { host, seats, by_resource, displaced }
    }

    /// The times that each take one place at the resource at `position`.
    pub(crate) fn times_at(&self, position: usize) -> Vec<Range<Timestamp>> {
        let id = &self.host.resources[position].id;
        let time = |seat: &Seat<'_>| seat.claim.occupied.time.clone();
        let own = self.by_resource[position].iter();
        let mut times: Vec<_> = own.map(|&index| time(&self.seats[index])).collect();
        for &index in &self.displaced {
            let seat = &self.seats[index];
            if seat.may_need(position) && !seat.claim.occupied.takes(id) {
                times.push(time(seat));
            }
        }
        times
    }

    /// What the claim at `index` has lost, if its resources can no longer give it.
    pub(crate) fn loss(&self, index: usize) -> Option<Loss> {
        let seat = &self.seats[index];
        if !seat.is_displaced() {
            return None;
        }
        Some(match seat.lost {
            Some((id, cause)) => Loss { cause, resource: Some(id.clone()) },
            None => Loss { cause: Stranding::NeedsMore, resource: None },
        })
    }
}

impl Seat<'_> {
    fn is_displaced(&self) -> bool {
        match self.service {
            Some(service) => self.needs_met.count_ones() as usize != service.needs.len(),
            None => self.lost.is_some(),
        }
    }

    /// Whether the resource at `position` could give what this displaced claim lacks.
    fn may_need(&self, position: usize) -> bool {
        let Some(service) = self.service else { return true };
        service.need_with(position).is_some_and(|need| self.needs_met & (1 << need) == 0)
    }
}

/// One resource's places, taking its claims again in order of time.
struct Places<'a> {
    host: &'a HostConfig,
    position: usize,
    resource: &'a Resource,
    shifts: Option<Coverage<'a>>,
    /// When each place that is in use comes free.
    in_use: BinaryHeap<Reverse<Timestamp>>,
}

impl<'a> Places<'a> {
    fn new(host: &'a HostConfig, position: usize) -> Self {
        let resource = &host.resources[position];
        let shifts = resource.hours.as_ref().map(|hours| Coverage::new(hours, host.timezone()));
        Self { host, position, resource, shifts, in_use: BinaryHeap::new() }
    }

    fn enter(&mut self, seat: &mut Seat<'a>) {
        let need = seat.service.and_then(|service| service.need_with(self.position));
        let outcome = if seat.service.is_some() && need.is_none() {
            Err(Stranding::ServiceElsewhere)
        } else {
            self.take_place(seat.claim)
        };
        match (outcome, need) {
            (Ok(()), Some(need)) => seat.needs_met |= 1 << need,
            (Ok(()), None) => {}
            (Err(cause), _) => seat.lost = Some((&self.resource.id, cause)),
        }
    }

    fn take_place(&mut self, claim: &Claim) -> Result<(), Stranding> {
        if let Some(purpose) = &claim.purpose {
            if let Some(shifts) = &mut self.shifts
                && !shifts.covers(&self.host.needed_for(purpose))
            {
                return Err(Stranding::ResourceClosed);
            }
            // A move may overlap the booking that it is for, in the same place.
            if purpose.is_move {
                return Ok(());
            }
        }
        let time = &claim.occupied.time;
        while self.in_use.peek().is_some_and(|&Reverse(end)| end <= time.start) {
            self.in_use.pop();
        }
        if self.in_use.len() >= self.resource.capacity {
            return Err(Stranding::OverCapacity);
        }
        self.in_use.push(Reverse(time.end));
        Ok(())
    }
}
