//! A host with its keys: discovery, availability, and what it signs.

use canonical_jose::{Jwk, PrivateKey};
use schcp_auth::{Action, Route};
use schcp_contracts::{Receipt, Rejection};
use schcp_types::{
    Availability, AvailabilityRequest, AvailableSlot, Booking, BookingReply, DiscoveryDocument,
    Duration, InvalidValue, Reason, ReceiptClaims, Refusal, Timestamp, require,
};

use crate::{BookingRecord, Busy, Call, HostConfig, Schedule, unknown_booking};

const MAX_WINDOW: Duration = Duration::days(366);

/// The most slots in one answer (spec §5.1).
pub const MAX_SLOTS: usize = 300;

/// One host's rules and its signing key.
///
/// It has a method for each thing that a guest can ask. Each checks for itself whose the record is,
/// what the mandate allows, and whether a deadline has come.
#[derive(Debug)]
pub struct Host {
    pub(crate) config: HostConfig,
    pub(crate) key: PrivateKey,
    discovery: DiscoveryDocument,
}

impl Host {
    /// A host that signs with `key`, and also publishes `other_keys` so that old receipts verify.
    ///
    /// # Errors
    ///
    /// If that makes more than 32 keys.
    pub fn new(
        config: HostConfig,
        key: PrivateKey,
        other_keys: Vec<Jwk>,
    ) -> Result<Self, InvalidValue> {
        let mut keys = vec![key.public_key().to_jwk()];
        keys.extend(other_keys);
        let keys: Vec<_> = keys.into_iter().map(Jwk::with_thumbprint_kid).collect();
        let discovery = config.discovery(keys.try_into()?);
        Ok(Self { config, key, discovery })
    }

    /// The same host, where another system says which times are free and keeps them.
    ///
    /// Its hours and resources then count for nothing, and a hold at any start within the notice and
    /// the horizon succeeds here. Its [`Occupied::resource`](crate::Occupied::resource) names the
    /// reservation that the caller must make before storing it.
    pub fn with_backend(mut self, places_per_week: u32) -> Self {
        self.config.backend_places = Some(places_per_week);
        self
    }

    /// Its hours, services and policies.
    pub fn config(&self) -> &HostConfig {
        &self.config
    }

    /// The key that it signs with, which also signs its webhooks.
    pub fn key(&self) -> &PrivateKey {
        &self.key
    }

    /// Its discovery document.
    pub fn discovery(&self) -> &DiscoveryDocument {
        &self.discovery
    }

    /// The schedule of the service that `request` asks about (spec §5.1).
    ///
    /// # Errors
    ///
    /// `invalid_window` or `unknown_service`.
    pub fn schedule_for(
        &self,
        request: &AvailabilityRequest,
        now: Timestamp,
    ) -> Result<Schedule<'_>, Refusal> {
        let is_valid = request.from < request.to && request.to <= request.from + MAX_WINDOW;
        require!(is_valid, InvalidWindow, "to must be after from, by 366 days at most");
        self.config.schedule(&request.service_id, now)
    }

    /// The free slots. `busy` must cover the schedule's [`reach`](Schedule::reach).
    ///
    /// # Errors
    ///
    /// As [`schedule_for`](Self::schedule_for).
    pub fn availability(
        &self,
        request: &AvailabilityRequest,
        busy: &Busy,
        now: Timestamp,
    ) -> Result<Availability, Refusal> {
        let schedule = self.schedule_for(request, now)?;
        let mut free = schedule.free_slots(request.from..request.to, busy);
        let slots = free.by_ref().take(MAX_SLOTS).collect();
        let more_from = free.next().map(|next| next.slot.start);
        Ok(self.listing(request, slots, more_from, now))
    }

    /// The same, at a host whose backend says that `starts` are free.
    ///
    /// It should give the first [`MAX_SLOTS`] + 1 in [`Schedule::starts_for`]. Any that this host
    /// could not offer, or that are blocked in `busy`, are left out.
    ///
    /// # Errors
    ///
    /// As [`schedule_for`](Self::schedule_for).
    pub fn availability_among(
        &self,
        request: &AvailabilityRequest,
        mut starts: Vec<Timestamp>,
        busy: &Busy,
        now: Timestamp,
    ) -> Result<Availability, Refusal> {
        let schedule = self.schedule_for(request, now)?;
        let window = schedule.starts_for(request.from..request.to);
        starts.retain(|start| window.contains(start));
        starts.sort_unstable();
        starts.dedup();
        let more_from = starts.get(MAX_SLOTS).copied();
        starts.truncate(MAX_SLOTS);
        starts.retain(|&start| schedule.may_reserve(start, busy).is_ok());
        let slots = starts.into_iter().map(|start| schedule.available(start)).collect();
        Ok(self.listing(request, slots, more_from, now))
    }

    /// The booking as of now, with a new receipt, for the caller on `route`.
    ///
    /// # Errors
    ///
    /// `unknown_booking` if it is not the caller's to see, and what the mandate refuses.
    pub fn reply(
        &self,
        route: &Route,
        record: BookingRecord,
        call: Call<'_>,
    ) -> Result<BookingReply, Refusal> {
        let current = match route {
            Route::Accept(_) => self.booking_on_own_calendar(record, call)?,
            _ => self.own_booking(record, call)?,
        };
        let booking_id = current.record.booking.booking_id.clone();
        self.authorize(call, &Action::Read { booking_id })?;
        self.receipted(&current.record, call.now)
    }

    pub(crate) fn receipted(
        &self,
        record: &BookingRecord,
        now: Timestamp,
    ) -> Result<BookingReply, Refusal> {
        // A booking that the owner made has no guest to give a receipt to.
        let consent = record.consent.clone().ok_or_else(unknown_booking)?;
        let claims = ReceiptClaims {
            iss: self.config.id().clone(),
            sub: record.principal,
            iat: now.into(),
            booking: record.booking.clone(),
            offer_sha256: record.booking.offer_sha256,
            contract_sha256: record.booking.meeting.as_ref().map(|meeting| meeting.contract_sha256),
            consent,
            retention: record.retention,
        };
        let receipt = Receipt::issue(claims, &self.key).map_err(cannot_sign)?;
        Ok(BookingReply { booking: record.booking.clone(), receipt: receipt.token().clone() })
    }

    fn listing(
        &self,
        request: &AvailabilityRequest,
        slots: Vec<AvailableSlot>,
        more_from: Option<Timestamp>,
        now: Timestamp,
    ) -> Availability {
        let service_id = request.service_id.clone();
        Availability { service_id, timezone: self.config.timezone(), as_of: now, slots, more_from }
    }
}

/// The HTTP status of a success on `route`, where `booking` is the one that it answers with (spec §5).
pub fn success_status(route: &Route, booking: Option<&Booking>) -> u16 {
    let waits = booking.is_some_and(|booking| booking.status.waits());
    let move_waits = booking.is_some_and(|booking| booking.proposal.is_some());
    match route {
        Route::Confirm(_) if waits => 202,
        Route::Change(_) if move_waits => 202,
        Route::Revise(_) => 202,
        Route::Hold | Route::Confirm(_) | Route::ChangeOffer(_) => 201,
        _ => 200,
    }
}

/// The host will not sign what a guest would have to reject.
pub(crate) fn cannot_sign(rejection: Rejection) -> Refusal {
    Refusal::new(
        Reason::TryAgain,
        format_args!("the host cannot sign these terms: {}", rejection.message),
    )
}
