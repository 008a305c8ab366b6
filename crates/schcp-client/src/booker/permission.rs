//! The least that a person has to grant for one request.

use schcp_auth::Terms;
use schcp_contracts::Offer;
use schcp_types::{BookingId, Constraints, List, Money, Scope, Timestamp};

/// The scope and limits of the narrowest mandate that allows one request. An agent that is refused
/// asks its person for this.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Permission {
    /// The kinds of action.
    pub scope: List<Scope, 5>,
    /// The limits on them.
    pub constraints: Constraints,
}

impl Permission {
    /// To see what is free at a host for contacts. It can hold nothing after `now`.
    pub fn to_look(now: Timestamp) -> Self {
        Self { scope: List::of(Scope::Hold), constraints: nothing_after(now) }
    }

    /// To hold and book a slot on these terms, such as a [quote](crate::Booker::quote).
    pub fn to_book(terms: &Terms) -> Self {
        let scope = vec![Scope::Hold, Scope::Book].try_into().expect("two scopes fit");
        Self { scope, constraints: exactly(terms) }
    }

    /// To accept one offer, for a booking or a move. Its terms are limits too, so that the person
    /// sees what they sign.
    pub fn to_accept(offer: &Offer) -> Self {
        let claims = offer.claims();
        let scope = if claims.booking_id.is_some() { Scope::Reschedule } else { Scope::Book };
        let constraints = Constraints {
            offer_sha256: Some(offer.sha256()),
            bookings: claims.booking_id.clone().map(List::of),
            ..exactly(&claims.into())
        };
        Self { scope: List::of(scope), constraints }
    }

    /// To release a hold. It can hold nothing after `now`.
    pub fn to_release(now: Timestamp) -> Self {
        Self::to_look(now)
    }

    /// To read one booking. A mandate must have a scope, so it has one that it cannot use.
    pub fn to_read(booking_id: &BookingId, now: Timestamp) -> Self {
        Self::for_booking(booking_id, Scope::Reschedule, nothing_after(now))
    }

    /// To move one booking to these terms.
    pub fn to_move(booking_id: &BookingId, terms: &Terms) -> Self {
        Self::for_booking(booking_id, Scope::Reschedule, exactly(terms))
    }

    /// To cancel one booking.
    pub fn to_cancel(booking_id: &BookingId) -> Self {
        Self::for_booking(booking_id, Scope::Cancel, Constraints::default())
    }

    fn for_booking(booking_id: &BookingId, scope: Scope, constraints: Constraints) -> Self {
        let bookings = Some(List::of(booking_id.clone()));
        Self { scope: List::of(scope), constraints: Constraints { bookings, ..constraints } }
    }
}

fn exactly(terms: &Terms) -> Constraints {
    Constraints {
        max_price: Some(terms.total.unwrap_or_else(nothing_to_pay)),
        services: Some(List::of(terms.service_id.clone())),
        not_before: Some(terms.slot.start),
        not_after: Some(terms.slot.end_or_start()),
        ..Constraints::default()
    }
}

/// Limits that no slot still to come can fit.
fn nothing_after(now: Timestamp) -> Constraints {
    let max_price = Some(nothing_to_pay());
    Constraints { max_price, not_after: Some(now), ..Constraints::default() }
}

/// Zero, in any currency, allows a slot that states no price and refuses one that costs something.
pub(crate) fn nothing_to_pay() -> Money {
    "0 USD".parse().expect("a valid amount")
}
