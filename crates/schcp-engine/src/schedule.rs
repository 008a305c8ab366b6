//! Which starts are free. Listing and holding both ask `starts_in` and `place`, so they cannot differ.

use std::collections::BTreeSet;
use std::iter::successors;
use std::ops::Range;

use chrono::NaiveDate;
use schcp_types::{
    AvailableSlot, Duration, HoldId, Length, Reason, Refusal, Remedy, ServiceId, Slot, Timestamp,
};

use crate::config::ServiceConfig;
use crate::hours::local_date;
use crate::rota::Rota;
use crate::{Busy, HostConfig, Occupied, ResourceId};

/// One service's slots, as seen at one moment.
#[derive(Debug, Clone, Copy)]
pub struct Schedule<'a> {
    pub(crate) host: &'a HostConfig,
    pub(crate) service: &'a ServiceConfig,
    pub(crate) now: Timestamp,
}

/// Why a start cannot be had.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotFree {
    /// It has passed, or is within the minimum notice.
    #[error("it is too soon: the earliest start is {0}")]
    TooSoon(Timestamp),
    /// It is beyond the horizon.
    #[error("it is too far ahead: the latest start is {0}")]
    TooFar(Timestamp),
    /// The host is not open then.
    #[error("the host is closed then")]
    Closed,
    /// It would run past closing.
    #[error("it would not end by closing time")]
    PastClosing,
    /// It is between two starts.
    #[error("it is not a whole number of steps from opening time")]
    OffStep,
    /// Nobody who gives the service works then.
    #[error("nobody and no room for this service is available then")]
    NoResource,
    /// The backend that keeps the host's time never offers it.
    #[error("that start is not offered")]
    NotOffered,
    /// Holds, bookings or their buffers fill it.
    #[error("that time is taken")]
    Taken,
    /// The owner has blocked it, or is busy in another calendar.
    #[error("it is blocked, or busy in another calendar")]
    Blocked,
}

impl From<NotFree> for Refusal {
    fn from(why: NotFree) -> Self {
        // A guest is not told what fills the time.
        let why = if why == NotFree::Blocked { NotFree::Taken } else { why };
        let reason = if why == NotFree::Taken { Reason::SlotTaken } else { Reason::SlotNotOffered };
        Self::new(reason, why).with_remedy(Remedy::ChooseAnotherSlot)
    }
}

impl HostConfig {
    /// The schedule of the service with this id.
    ///
    /// # Errors
    ///
    /// `unknown_service`.
    pub fn schedule(&self, id: &ServiceId, now: Timestamp) -> Result<Schedule<'_>, Refusal> {
        let service = self.service(id).ok_or_else(|| {
            Refusal::new(Reason::UnknownService, format_args!("there is no service {id}"))
        })?;
        Ok(Schedule { host: self, service, now })
    }
}

impl<'a> Schedule<'a> {
    /// The free slots that start in `window` and end by its end, earliest first.
    pub fn free_slots(
        self,
        window: Range<Timestamp>,
        busy: &'a Busy,
    ) -> impl Iterator<Item = AvailableSlot> + 'a {
        let mut rota = Rota::new(self.host, self.service, busy);
        self.starts_in(self.starts_for(window))
            .filter(move |&start| rota.place(start, &self.padded(start)).is_ok())
            .map(move |start| self.available(start))
    }

    /// The starts that a slot inside `window` could have, given the notice and the horizon.
    pub fn starts_for(self, window: Range<Timestamp>) -> Range<Timestamp> {
        let end = match self.service.public.duration {
            Length::Fixed(length) => instant(window.end - length).end,
            Length::Open => window.end,
        };
        self.bookable(window.start..end)
    }

    /// The time between one start and the next.
    pub fn step(self) -> Duration {
        self.service.step
    }

    /// What a hold at `start` would occupy in the host's own calendar.
    ///
    /// # Errors
    ///
    /// Why there can be none.
    pub fn take(self, start: Timestamp, busy: &Busy) -> Result<Occupied, NotFree> {
        if !self.offers(start) {
            return Err(self.why_not_offered(start));
        }
        let time = self.padded(start);
        let resource = Rota::new(self.host, self.service, busy).place(start, &time)?;
        Ok(Occupied { resource: resource.id.clone(), time })
    }

    /// The same at any host. One with a backend occupies a reservation there, named after the hold.
    pub(crate) fn take_for(
        self,
        hold: &HoldId,
        start: Timestamp,
        busy: &Busy,
    ) -> Result<Occupied, NotFree> {
        if !self.host.has_backend() {
            return self.take(start, busy);
        }
        self.may_reserve(start, busy)?;
        Ok(Occupied { resource: ResourceId(hold.to_string()), time: self.padded(start) })
    }

    /// What the host itself has against `start`, where a backend says which times are free.
    pub(crate) fn may_reserve(self, start: Timestamp, busy: &Busy) -> Result<(), NotFree> {
        self.is_bookable(start)?;
        if start.unix_millis() % 1000 != 0 {
            return Err(NotFree::OffStep);
        }
        if busy.blocked.iter().any(|blocked| blocked.overlaps(&self.padded(start))) {
            return Err(NotFree::Blocked);
        }
        Ok(())
    }

    pub(crate) fn available(self, start: Timestamp) -> AvailableSlot {
        let total = self.service.price.as_ref().map(|price| price.total);
        AvailableSlot { slot: self.slot(start), price: self.service.public.price, total }
    }

    fn is_bookable(self, start: Timestamp) -> Result<(), NotFree> {
        if start < self.earliest() {
            return Err(NotFree::TooSoon(self.earliest()));
        }
        if start > self.latest() {
            return Err(NotFree::TooFar(self.latest()));
        }
        Ok(())
    }

    /// The time for which `busy` must be complete, to judge the starts in `window`.
    pub fn reach(self, window: Range<Timestamp>) -> Range<Timestamp> {
        let starts = self.bookable(window);
        self.padded(starts.start).start..self.padded(starts.end).end
    }

    /// The same for one start.
    pub fn reach_of(self, start: Timestamp) -> Range<Timestamp> {
        self.reach(instant(start))
    }

    /// Whether `start` would be listed if nothing were busy.
    pub(crate) fn offers(self, start: Timestamp) -> bool {
        self.starts_in(self.bookable(instant(start))).next().is_some()
    }

    pub(crate) fn slot(self, start: Timestamp) -> Slot {
        Slot {
            start,
            end: (self.service.public.duration != Length::Open).then(|| start + self.service.takes),
        }
    }

    /// A start is at least a second away, so that its hold can last a whole one.
    fn earliest(self) -> Timestamp {
        self.now + self.service.public.min_notice.unwrap_or_default().max(Duration::seconds(1))
    }

    pub(crate) fn latest(self) -> Timestamp {
        self.now + self.service.public.horizon.unwrap_or_default()
    }

    fn bookable(self, window: Range<Timestamp>) -> Range<Timestamp> {
        window.start.max(self.earliest())..window.end.min(instant(self.latest()).end)
    }

    fn padded(self, start: Timestamp) -> Range<Timestamp> {
        start - self.service.buffer_before..start + self.service.takes + self.service.buffer
    }

    /// The starts that the hours and the step give, in order.
    fn starts_in(self, window: Range<Timestamp>) -> impl Iterator<Item = Timestamp> + 'a {
        let zone = self.host.timezone().0;
        let last = local_date(window.end, zone);
        let dates = successors(local_date(window.start, zone).pred_opt(), NaiveDate::succ_opt)
            .take_while(move |&date| date <= last);

        // A night's starts can interleave with the next day's, so each date's wait for the next date's.
        let mut waiting = BTreeSet::new();
        dates.map(Some).chain([None]).flat_map(move |date| {
            let openings = date.map(|date| self.openings_on(date)).unwrap_or_default();
            for opening in &openings {
                waiting.extend(self.steps(opening, &window));
            }
            // No later date has a start before this one begins.
            let begins = date.map(|date| self.host.timezone().start_of(date));
            let later = begins.map(|begins| waiting.split_off(&begins)).unwrap_or_default();
            std::mem::replace(&mut waiting, later)
        })
    }

    /// The openings on `date` of all the service's resources, with no repeats.
    fn openings_on(self, date: NaiveDate) -> Vec<Range<Timestamp>> {
        let resources = || self.host.resources_of(self.service);
        let with_shifts = resources().filter(|resource| resource.hours.is_some());
        let one_without = resources().find(|resource| resource.hours.is_none());
        let mut openings = Vec::new();
        for resource in with_shifts.chain(one_without) {
            openings.extend(self.host.openings(resource, date));
        }
        openings.sort_unstable_by_key(|opening| (opening.start, opening.end));
        openings.dedup();
        openings
    }

    /// The starts of one opening that are in `window`.
    fn steps(
        self,
        opening: &Range<Timestamp>,
        window: &Range<Timestamp>,
    ) -> impl Iterator<Item = Timestamp> {
        let ServiceConfig { step, takes, .. } = *self.service;
        let skipped =
            window.start.since(opening.start).as_millis().next_multiple_of(step.as_millis());
        let first = Duration::from_millis(skipped).ok().map(|skipped| opening.start + skipped);
        successors(first, move |&start| Some(start + step))
            .take_while(move |&start| start < window.end && start + takes <= opening.end)
    }

    fn why_not_offered(self, start: Timestamp) -> NotFree {
        if let Err(why) = self.is_bookable(start) {
            return why;
        }
        let end = start + self.service.takes;
        let around = self.host.hours.around(start, self.host.timezone().0);
        let open = around.filter(|opening| opening.contains(&start));
        let is_working = |resource| {
            let openings = self.host.openings_around(resource, start);
            openings.iter().any(|opening| opening.start <= start && end <= opening.end)
        };
        match open.map(|opening| opening.end).max() {
            None => NotFree::Closed,
            Some(closes) if end > closes => NotFree::PastClosing,
            Some(_) if self.host.resources_of(self.service).any(is_working) => NotFree::OffStep,
            Some(_) => NotFree::NoResource,
        }
    }
}

fn instant(time: Timestamp) -> Range<Timestamp> {
    time..Timestamp::from_unix_millis(time.unix_millis() + 1)
}
