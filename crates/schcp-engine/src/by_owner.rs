//! Bookings that the owner makes and moves, and giving any booking to another resource.
//!
//! Nothing here changes terms that a guest has signed.

use canonical_jose::Sha256Digest;
use schcp_types::{
    Booking, BookingId, BookingStatus, Event, Label, NamedResource, OwnerBooking, OwnerReason,
    Place, PlaceKind, PrincipalId, Reason, Refusal, Timestamp, require,
};

use crate::bookings::{not_ended, same_sequence};
use crate::rota::{Footprint, Rota, Shortage, Wishes};
use crate::schedule::instant;
use crate::{BookingRecord, Busy, Host, NotFree, Occupied, ResourceId, Schedule, Update};

/// Where the owner wants a booking to be.
#[derive(Debug, Clone, Copy)]
pub struct Placement<'a> {
    /// Its start.
    pub start: Timestamp,
    /// The ids of resources that it must take.
    pub resources: &'a [Label],
}

impl Host {
    /// Books someone on the owner's word. `busy` must cover the [reach](Schedule::owners_reach).
    ///
    /// # Errors
    ///
    /// `unknown_service`, `unsuitable_resource`, `slot_taken`, `slot_not_offered`, `invalid_body`
    /// with no name, `invalid_place`, and `kept_by_backend`.
    pub fn book_as_owner(
        &self,
        booking_id: BookingId,
        request: &OwnerBooking,
        busy: &Busy,
        now: Timestamp,
    ) -> Result<BookingRecord, Refusal> {
        self.keeps_own_time()?;
        let schedule = self.config.schedule(&request.service_id, now)?;
        let service = schedule.service;
        let name = request.guest.name.as_ref().map_or("", Label::as_str);
        require!(!name.trim().is_empty(), InvalidBody, "give the name of whoever it is for");
        let place = self.place_by_owner(service.public.location, request)?;
        let placement = Placement { start: request.start, resources: &request.resources };
        let occupied = schedule.take_as_owner(placement, service.footprint(), &[], busy)?;

        let uid = self.config.endpoint.event_uid(&booking_id);
        let title = service.public.name.clone();
        let status = BookingStatus::Confirmed;
        let available = schedule.available(request.start);
        let booking = Booking {
            event: Event::new(uid, title, available.slot, self.config.timezone(), status, 0, now),
            // There is no offer, but its reference is made from this.
            offer_sha256: Sha256Digest::of(booking_id.as_str()),
            booking_id,
            status,
            sequence: 0,
            service_id: request.service_id.clone(),
            slot: available.slot,
            price: available.price,
            total: available.total,
            place,
            answer_by: None,
            proposal: None,
            change_refused: None,
            meeting: None,
            meeting_revision: None,
        };
        Ok(BookingRecord {
            booking,
            principal: PrincipalId(self.key.public_key().thumbprint()),
            made_by: None,
            guest: request.guest.clone(),
            offer: None,
            consent: None,
            first_offer_sha256: None,
            retention: self.config.policies.retention,
            occupied: Some(occupied),
            proposal: None,
            webhook: None,
            contract: None,
            revision: None,
        })
    }

    /// Moves a booking that the owner made, and saw at `sequence`. One that is there already comes
    /// back as it is. `busy` must cover the [reach](Schedule::owners_reach), and leave the booking out.
    ///
    /// # Errors
    ///
    /// `signed_by_guest`, `booking_ended`, `booking_over`, `stale_sequence`, and as
    /// [`book_as_owner`](Self::book_as_owner).
    pub fn move_as_owner(
        &self,
        mut record: BookingRecord,
        sequence: u32,
        to: Placement<'_>,
        busy: &Busy,
        now: Timestamp,
    ) -> Result<Update, Refusal> {
        if !record.is_by_owner() {
            let message = "the guest has signed this time, so only they can move it; \
                           you can reassign it or cancel it";
            return Err(OwnerReason::SignedByGuest.refusal(message));
        }
        let own = self.changeable(&record, now)?;
        if record.booking.slot.start == to.start && takes_all(&own, to.resources) {
            return Ok(record.into());
        }
        as_seen(sequence, &record.booking)?;

        let schedule = self.config.schedule(&record.booking.service_id, now)?;
        let footprint = schedule.service.footprint();
        record.occupied = Some(schedule.take_as_owner(to, footprint, &own.ids(), busy)?);
        record.booking.slot = schedule.slot(to.start);
        self.step(&mut record, BookingStatus::Confirmed, now);
        Ok(record.into())
    }

    /// Gives a booking, seen at `sequence`, to `resource`. Its guest's receipt stays as it is.
    /// `busy` must cover the time that the booking occupies, and leave the booking out.
    ///
    /// # Errors
    ///
    /// As [`move_as_owner`](Self::move_as_owner), but for `signed_by_guest`.
    pub fn assign(
        &self,
        record: BookingRecord,
        sequence: u32,
        resource: &Label,
        busy: &Busy,
        now: Timestamp,
    ) -> Result<Update, Refusal> {
        let mut update = self.lapse(record, now);
        let record = &mut update.record;
        let own = self.changeable(record, now)?;
        let resources = std::slice::from_ref(resource);
        if takes_all(&own, resources) {
            return Ok(update);
        }
        as_seen(sequence, &record.booking)?;

        // It keeps the time that it has, even if the service's length or buffers have changed.
        let schedule = self.config.schedule(&record.booking.service_id, now)?;
        let start = record.booking.slot.start;
        let end = self.end_of(&record.booking).min(own.time.end);
        let footprint = Footprint {
            buffer_before: start.since(own.time.start),
            takes: end.since(start),
            buffer: own.time.end.since(end),
            step: None,
        };
        let placement = Placement { start, resources };
        record.occupied = Some(schedule.take_as_owner(placement, footprint, &own.ids(), busy)?);
        Ok(update)
    }

    /// Whether the booking's time has passed. An open-ended one lasts for the time kept for it.
    pub fn is_over(&self, booking: &Booking, now: Timestamp) -> bool {
        self.end_of(booking) <= now
    }

    pub(crate) fn not_over(&self, booking: &Booking, now: Timestamp) -> Result<(), Refusal> {
        if self.is_over(booking, now) {
            return Err(OwnerReason::BookingOver.refusal("that appointment is over"));
        }
        Ok(())
    }

    /// The resource with this id, for the owner to block or follow.
    ///
    /// # Errors
    ///
    /// `unsuitable_resource` if the host file has none, and `kept_by_backend`.
    pub fn resource(&self, id: &Label) -> Result<NamedResource, Refusal> {
        self.keeps_own_time()?;
        let resources = self.config.resources();
        match resources.iter().find(|resource| resource.id == *id) {
            Some(resource) => Ok(resource.clone()),
            None => Err(no_such_resource(id, &resources)),
        }
    }

    fn end_of(&self, booking: &Booking) -> Timestamp {
        let kept_until = || booking.slot.start + self.config.keep(&booking.service_id);
        booking.slot.end.unwrap_or_else(kept_until)
    }

    /// What the booking occupies, if the owner can still change that.
    fn changeable(&self, record: &BookingRecord, now: Timestamp) -> Result<Occupied, Refusal> {
        self.keeps_own_time()?;
        not_ended(&record.booking)?;
        self.not_over(&record.booking, now)?;
        let has_no_time = || Refusal::new(Reason::BookingEnded, "the booking keeps no time");
        record.occupied.clone().ok_or_else(has_no_time)
    }

    fn keeps_own_time(&self) -> Result<(), Refusal> {
        if self.config.has_backend() {
            let message = "your own booking system keeps this host's time, so do that there";
            return Err(OwnerReason::KeptByBackend.refusal(message));
        }
        Ok(())
    }

    fn place_by_owner(&self, kind: PlaceKind, request: &OwnerBooking) -> Result<Place, Refusal> {
        let address = request.address.clone();
        if kind != PlaceKind::Host {
            return Ok(Place { kind, name: None, address });
        }
        require!(address.is_none(), InvalidPlace, "this service is at your own place");
        self.place(kind, None)
    }
}

impl Schedule<'_> {
    /// What a booking by the owner would occupy. They are held to the hours, but not to the step,
    /// the notice or the horizon.
    fn take_as_owner(
        self,
        Placement { start, resources }: Placement<'_>,
        footprint: Footprint,
        preferred: &[ResourceId],
        busy: &Busy,
    ) -> Result<Occupied, Refusal> {
        let required = self.one_from_each_list(resources)?;
        require!(self.now < start + footprint.takes, SlotNotOffered, "that time has passed");
        require!(start.unix_millis() % 1000 == 0, SlotNotOffered, "a start is a whole second");
        if let Some(why) = self.outside_hours(start, footprint.takes) {
            return Err(Refusal::new(Reason::SlotNotOffered, why));
        }
        let footprint = Footprint { step: None, ..footprint };
        let mut rota = Rota::new(self.host, self.service, footprint, busy, &instant(start));
        let placed = rota.place(start, Wishes { required: &required, preferred });
        placed.map_err(|shortage| self.explain(&shortage, &required))
    }

    fn one_from_each_list(self, ids: &[Label]) -> Result<Vec<ResourceId>, Refusal> {
        let service = &self.service.public.name;
        let unsuitable = |message: String| OwnerReason::UnsuitableResource.refusal(message);
        let mut required = Vec::new();
        let mut needs = Vec::new();
        for typed in ids {
            let id = ResourceId::from(typed);
            let Some(position) = self.host.position_of(&id) else {
                return Err(no_such_resource(typed, &self.host.resources()));
            };
            let name = self.host.named(&id).map_or(typed.clone(), |resource| resource.name);
            let Some(need) = self.service.need_with(position) else {
                return Err(unsuitable(format!("{service} cannot be given to {name}")));
            };
            if needs.contains(&need) && !required.contains(&id) {
                return Err(unsuitable(format!("{service} takes {name} or another, not both")));
            }
            needs.push(need);
            required.push(id);
        }
        Ok(required)
    }

    /// Unlike a guest, the owner is told who is not free, and what fills their time.
    fn explain(self, shortage: &Shortage, required: &[ResourceId]) -> Refusal {
        let list = self.host.resources_in(&self.service.needs[shortage.need]);
        let mut ids: Vec<_> = list.map(|resource| &resource.id).collect();
        if ids.iter().any(|id| required.contains(id)) {
            ids.retain(|id| required.contains(id));
        }
        let tried: Vec<_> = ids.into_iter().filter_map(|id| self.host.named(id)).collect();
        let message = match (&tried[..], shortage.why) {
            ([], why) => why.to_string(),
            ([only], NotFree::Taken) => format!("{} is already booked then", only.name),
            ([only], NotFree::Blocked) => {
                format!("{} is blocked then, or busy in another calendar", only.name)
            }
            ([only], _) => format!("{} does not work then", only.name),
            (all, _) => {
                format!("none of {} is free then", NamedResource::names(all).unwrap_or_default())
            }
        };
        let is_closed = shortage.why == NotFree::NoResource;
        Refusal::new(if is_closed { Reason::SlotNotOffered } else { Reason::SlotTaken }, message)
    }
}

/// Refuses a booking that has changed since the owner saw it at `sequence`.
pub(crate) fn as_seen(sequence: u32, booking: &Booking) -> Result<(), Refusal> {
    let message = "that booking has changed since you saw it; look at it again".into();
    same_sequence(sequence, booking).map_err(|refusal| Refusal { message, ..refusal })
}

fn takes_all(occupied: &Occupied, ids: &[Label]) -> bool {
    ids.iter().all(|id| occupied.takes(&id.into()))
}

fn no_such_resource(id: &Label, resources: &[NamedResource]) -> Refusal {
    let ids: Vec<_> = resources.iter().map(|resource| resource.id.as_str()).collect();
    let message = if ids.is_empty() {
        "the host file lists no [[resources]]".to_owned()
    } else {
        format!("there is no resource {id}; the ids are {}", ids.join(", "))
    };
    OwnerReason::UnsuitableResource.refusal(message)
}
