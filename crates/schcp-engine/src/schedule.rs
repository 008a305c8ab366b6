//! Which starts are free. Listing and holding both ask the [`Rota`], so they cannot differ.

use std::ops::Range;

use schcp_types::{
    AvailableSlot, Duration, HoldId, Length, Reason, Refusal, Remedy, ServiceId, Slot, Timestamp,
};

use crate::config::ServiceConfig;
use crate::rota::{Footprint, Rota, Wishes};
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
        let starts = self.starts_for(window);
        let mut rota = Rota::new(self.host, self.service, self.service.footprint(), busy, &starts);
        let mut from = starts.start;
        std::iter::from_fn(move || {
            let start = rota.first_free(from)?;
            from = instant(start).end;
            Some(self.available(start))
        })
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
        self.take_preferring(start, &[], busy)
    }

    fn take_preferring(
        self,
        start: Timestamp,
        preferred: &[ResourceId],
        busy: &Busy,
    ) -> Result<Occupied, NotFree> {
        self.is_bookable(start)?;
        let footprint = self.service.footprint();
        let mut rota = Rota::new(self.host, self.service, footprint, busy, &instant(start));
        match rota.place(start, Wishes { required: &[], preferred }) {
            Ok(occupied) => Ok(occupied),
            Err(shortage) if self.offers(start) => Err(shortage.why),
            Err(_) => Err(self.why_not_offered(start)),
        }
    }

    /// The same at any host. One with a backend occupies a reservation there, named after the hold.
    ///
    /// The `preferred` resources are taken if they are free.
    pub(crate) fn take_for(
        self,
        hold: &HoldId,
        start: Timestamp,
        preferred: &[ResourceId],
        busy: &Busy,
    ) -> Result<Occupied, NotFree> {
        if !self.host.has_backend() {
            return self.take_preferring(start, preferred, busy);
        }
        self.may_reserve(start, busy)?;
        let resource = ResourceId(hold.to_string());
        Ok(Occupied { resource, also: Vec::new(), time: self.padded(start) })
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

    /// The same for a booking by the owner, who is not held to the notice or the horizon.
    pub fn owners_reach(self, start: Timestamp) -> Range<Timestamp> {
        self.padded(start)
    }

    /// Whether `start` would be listed if nothing were busy.
    pub(crate) fn offers(self, start: Timestamp) -> bool {
        self.is_bookable(start).is_ok() && self.fits(start, self.service.footprint())
    }

    /// Whether the hours give `start` a resource from each list.
    fn fits(self, start: Timestamp, footprint: Footprint) -> bool {
        let nothing = Busy::default();
        let mut rota = Rota::new(self.host, self.service, footprint, &nothing, &instant(start));
        rota.place(start, Wishes::default()).is_ok()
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
        self.service.footprint().padded(start)
    }

    fn why_not_offered(self, start: Timestamp) -> NotFree {
        if let Some(why) = self.outside_hours(start, self.service.takes) {
            return why;
        }
        let at_any_moment = Footprint { step: None, ..self.service.footprint() };
        if self.fits(start, at_any_moment) { NotFree::OffStep } else { NotFree::NoResource }
    }

    /// What the host's own hours have against a booking that `takes` so long from `start`.
    pub(crate) fn outside_hours(self, start: Timestamp, takes: Duration) -> Option<NotFree> {
        let around = self.host.hours.around(start, self.host.timezone().0);
        let open = around.filter(|opening| opening.contains(&start));
        match open.map(|opening| opening.end).max() {
            None => Some(NotFree::Closed),
            Some(closes) if start + takes > closes => Some(NotFree::PastClosing),
            Some(_) => None,
        }
    }
}

pub(crate) fn instant(time: Timestamp) -> Range<Timestamp> {
    time..Timestamp::from_unix_millis(time.unix_millis() + 1)
}
