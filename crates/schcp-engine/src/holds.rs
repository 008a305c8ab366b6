//! Holding and releasing (spec §5.2, §5.4).

use schcp_auth::{Action, Terms};
use schcp_contracts::Offer;
use schcp_types::{
    Duration, Hold, HoldId, HoldRequest, HoldStatus, OfferClaims, OfferHost, OfferKind, Place,
    PlaceKind, Reason, Refusal, Timestamp, UnixTime, require,
};

use crate::authorize::own_hold;
use crate::host::cannot_sign;
use crate::{Busy, Call, HoldRecord, Host, Schedule};

impl Host {
    /// Holds a slot. `busy` must cover its [reach](Schedule::reach_of), and `quota` is the
    /// caller's verdict on whether this guest may have another hold.
    ///
    /// # Errors
    ///
    /// The refusals of spec §5.2, in its order.
    pub fn hold(
        &self,
        request: &HoldRequest,
        busy: &Busy,
        quota: Result<(), Refusal>,
        call: Call<'_>,
    ) -> Result<HoldRecord, Refusal> {
        let schedule = self.config.schedule(&request.service_id, call.now)?;
        let place = self.place(schedule.service.public.location, request.place.clone())?;
        let claims = self.draft_offer(schedule, request.start, place, request.ttl, call);
        self.authorize(call, &Action::Hold { terms: Terms::from(&claims) })?;
        quota?;
        let occupied = schedule.take_for(&claims.hold_id, request.start, &[], busy)?;

        let offer = Offer::issue(claims.clone(), &self.key).map_err(cannot_sign)?;
        let OfferClaims {
            hold_id, service_id, slot, price, total, place, exp, sub, retention, ..
        } = claims;
        let hold = Hold {
            hold_id,
            status: HoldStatus::Held,
            service_id,
            slot,
            price,
            total,
            place,
            expires_at: exp.instant(),
            offer: offer.token().clone(),
            offer_sha256: offer.sha256(),
        };
        Ok(HoldRecord {
            hold,
            principal: sub,
            made_by: Some(call.mandate.chain().made_by()),
            occupied,
            title: schedule.service.public.name.clone(),
            retention,
        })
    }

    /// Lets a hold go. One that has already ended comes back as it is.
    ///
    /// # Errors
    ///
    /// `unknown_hold` if it is another's, `hold_confirmed`, and what the mandate refuses.
    pub fn release(&self, mut record: HoldRecord, call: Call<'_>) -> Result<HoldRecord, Refusal> {
        own_hold(&record, call)?;
        let status = record.status(call.now);
        require!(
            status != HoldStatus::Confirmed,
            HoldConfirmed,
            "this hold became a booking; cancel that instead"
        );
        self.authorize(call, &Action::Release)?;
        record.hold.status = if status == HoldStatus::Held { HoldStatus::Released } else { status };
        Ok(record)
    }

    /// The terms of a new booking at `start`, whether or not it is free.
    pub(crate) fn draft_offer(
        &self,
        schedule: Schedule<'_>,
        start: Timestamp,
        place: Place,
        ttl: Option<Duration>,
        call: Call<'_>,
    ) -> OfferClaims {
        let config = &self.config;
        let service = schedule.service;
        let longest = config.policies.max_hold;
        let lasts = ttl.unwrap_or(longest).clamp(Duration::seconds(1), longest);
        let issued = UnixTime::from(call.now);
        OfferClaims {
            iss: config.id().clone(),
            sub: call.mandate.principal(),
            iat: issued,
            exp: UnixTime::from((issued.instant() + lasts).min(start)),
            kind: OfferKind::Booking,
            host: OfferHost {
                name: config.host.name.clone(),
                endpoint: config.endpoint.clone(),
                owner: config.host.owner,
            },
            hold_id: HoldId::from_random(call.random),
            booking_id: None,
            prev: None,
            service_id: service.public.id.clone(),
            slot: schedule.slot(start),
            price: service.public.price,
            total: service.price.as_ref().map(|price| price.total),
            lines: service.price.as_ref().map(|price| price.lines.clone()),
            place,
            retention: config.policies.retention,
        }
    }

    /// Spec §4.3.
    pub(crate) fn place(&self, kind: PlaceKind, asked: Option<Place>) -> Result<Place, Refusal> {
        let host = &self.config.host;
        let needs = match (kind, asked) {
            (PlaceKind::Host, None) => {
                return Ok(Place {
                    kind,
                    name: Some(host.name.clone()),
                    address: host.address.clone(),
                });
            }
            (PlaceKind::Guest, Some(place)) if place.kind == kind && place.address.is_some() => {
                return Ok(place);
            }
            (PlaceKind::Elsewhere, Some(place))
                if place.kind == kind && (place.name.is_some() || place.address.is_some()) =>
            {
                return Ok(place);
            }
            (PlaceKind::Host, _) => "is at the host's own place, so give none",
            (PlaceKind::Guest, _) => {
                "is at the guest's address, so give a place of the kind guest with an address"
            }
            (PlaceKind::Elsewhere, _) => {
                "is wherever the guest says, so give a place of the kind elsewhere with a name or an address"
            }
        };
        Err(Refusal::new(Reason::InvalidPlace, format_args!("this service {needs}")))
    }
}
