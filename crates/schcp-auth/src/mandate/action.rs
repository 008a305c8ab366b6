//! The second stage: whether a mandate covers one action. Every refusal here is a 403.

use canonical_jose::Sha256Digest;
use schcp_types::{
    Approved, BookingId, ClosedMandate, Consent, Constraints, Details, Money, OfferClaims, Reason,
    Refusal, Remedy, Scope, ServiceId, Slot, require,
};
use serde::{Deserialize, Serialize};

use super::VerifiedMandate;

/// Something that an agent asks a host to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Action {
    /// Place a hold.
    Hold {
        /// The slot and what it would cost.
        terms: Terms,
    },
    /// Release a hold.
    Release,
    /// Confirm a hold.
    Book {
        /// The offer's terms.
        terms: Terms,
        /// The offer.
        offer_sha256: Sha256Digest,
    },
    /// Read a booking.
    Read {
        /// The booking.
        booking_id: BookingId,
    },
    /// Ask for a change offer.
    ProposeChange {
        /// The booking.
        booking_id: BookingId,
        /// The new slot and what it would cost.
        terms: Terms,
    },
    /// Accept a change offer, or revise a meeting.
    AcceptChange {
        /// The booking.
        booking_id: BookingId,
        /// The offer's terms.
        terms: Terms,
        /// The offer.
        offer_sha256: Sha256Digest,
    },
    /// Commit a meeting, or post the owner's acceptance of it.
    Commit {
        /// The booking.
        booking_id: BookingId,
    },
    /// Cancel a booking.
    Cancel {
        /// The booking.
        booking_id: BookingId,
    },
}

/// What a mandate's limits are compared with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// The service.
    pub service_id: ServiceId,
    /// When.
    pub slot: Slot,
    /// The all-in total, if a price is stated.
    pub total: Option<Money>,
}

impl From<&OfferClaims> for Terms {
    fn from(offer: &OfferClaims) -> Self {
        Self { service_id: offer.service_id.clone(), slot: offer.slot, total: offer.total }
    }
}

impl VerifiedMandate {
    /// Steps 5 and 6: every link has the action's scope, and the action is within every link's limits.
    pub fn allows(&self, action: &Action) -> Result<(), Refusal> {
        action.scope().map_or(Ok(()), |scope| self.has_scope(scope))?;
        let (booking, terms, offer) = action.parts();
        self.covers_booking(booking)?;
        let within_limits = terms
            .map_or(Ok(()), |terms| self.limits().try_for_each(|limits| terms.fit(offer, limits)));
        within_limits.map_err(|refusal| refusal.with_remedy(Remedy::NewMandate))
    }

    /// The first part of step 6 alone: a management mandate reaches only the bookings that it lists.
    pub fn covers_booking(&self, booking: Option<&BookingId>) -> Result<(), Refusal> {
        let mut lists = self.limits().filter_map(|limits| limits.bookings.as_ref());
        if lists.all(|listed| booking.is_some_and(|id| listed.contains(id))) {
            return Ok(());
        }
        Err(Refusal::new(
            Reason::BookingLimit,
            "the mandate is only for the bookings that it lists",
        )
        .with_remedy(Remedy::NewMandate))
    }

    /// Step 5 alone, which a host can check before it reads the body.
    pub fn has_scope(&self, scope: Scope) -> Result<(), Refusal> {
        if self.0.links().iter().all(|link| link.scope.contains(&scope)) {
            return Ok(());
        }
        Err(Refusal::new(Reason::ScopeMissing, format_args!("the mandate's scope lacks {scope}"))
            .with_remedy(Remedy::NewMandate))
    }

    /// The consent to record for `offer`, unless the host's `policy` needs the principal to sign it.
    pub fn consent_under(
        &self,
        policy: ClosedMandate,
        offer: Sha256Digest,
    ) -> Result<Consent, Refusal> {
        let consent = self.consent(offer);
        if policy == ClosedMandate::Always && consent.approved != Approved::Offer {
            return Err(Refusal::new(
                Reason::OfferApprovalRequired,
                "this host needs the person to sign the offer itself",
            )
            .with_details(Details { offer_sha256: Some(offer), ..Details::default() })
            .with_remedy(Remedy::ApproveOffer { offer_sha256: offer }));
        }
        Ok(consent)
    }

    fn limits(&self) -> impl Iterator<Item = &Constraints> {
        self.0.links().iter().filter_map(|link| link.constraints.as_ref())
    }
}

impl Action {
    fn scope(&self) -> Option<Scope> {
        match self {
            Self::Hold { .. } | Self::Release => Some(Scope::Hold),
            Self::Book { .. } | Self::Commit { .. } => Some(Scope::Book),
            Self::ProposeChange { .. } | Self::AcceptChange { .. } => Some(Scope::Reschedule),
            Self::Cancel { .. } => Some(Scope::Cancel),
            Self::Read { .. } => None,
        }
    }

    /// Its booking, its terms, and the offer that it accepts.
    fn parts(&self) -> (Option<&BookingId>, Option<&Terms>, Option<Sha256Digest>) {
        match self {
            Self::Hold { terms } => (None, Some(terms), None),
            Self::Release => (None, None, None),
            Self::Book { terms, offer_sha256 } => (None, Some(terms), Some(*offer_sha256)),
            Self::ProposeChange { booking_id, terms } => (Some(booking_id), Some(terms), None),
            Self::AcceptChange { booking_id, terms, offer_sha256 } => {
                (Some(booking_id), Some(terms), Some(*offer_sha256))
            }
            Self::Read { booking_id }
            | Self::Commit { booking_id }
            | Self::Cancel { booking_id } => (Some(booking_id), None, None),
        }
    }
}

impl Terms {
    fn fit(&self, offer: Option<Sha256Digest>, limits: &Constraints) -> Result<(), Refusal> {
        let Self { service_id, slot, total } = self;
        if let Some(approved) = limits.offer_sha256 {
            require!(
                offer == Some(approved),
                OfferLimit,
                "the mandate is only for the offer {approved}"
            );
        }
        if let Some(services) = &limits.services {
            require!(
                services.contains(service_id),
                ServiceLimit,
                "the mandate does not cover the service {service_id}"
            );
        }
        if let Some(earliest) = limits.not_before {
            require!(
                earliest <= slot.start,
                WindowLimit,
                "the mandate allows nothing that starts before {earliest}"
            );
        }
        if let Some(latest) = limits.not_after {
            require!(
                slot.end_or_start() <= latest,
                WindowLimit,
                "the mandate allows nothing that ends after {latest}"
            );
        }
        if let (Some(total), Some(most)) = (total, limits.max_price) {
            let order =
                total.compare(most).map_err(|cause| Refusal::new(Reason::CurrencyLimit, cause))?;
            require!(
                order.is_le(),
                PriceLimit,
                "the total of {total} is above the mandate's limit of {most}"
            );
        }
        Ok(())
    }
}
