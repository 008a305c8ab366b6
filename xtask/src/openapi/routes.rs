//! The routes of §5 and §10, each with its answers and the refusals that are its own.

use schcp_types::Reason::{self, *};

pub(super) struct Route {
    pub(super) method: &'static str,
    pub(super) path: &'static str,
    /// The `operationId`, from which generators name functions.
    pub(super) name: &'static str,
    pub(super) summary: &'static str,
    pub(super) section: &'static str,
    /// The scope that its mandate must have.
    pub(super) scope: Option<&'static str>,
    /// The schema of its request's body.
    pub(super) body: Option<&'static str>,
    /// The schema of a success.
    pub(super) answer: &'static str,
    /// Each status of a success, and what it means.
    pub(super) successes: &'static [(u16, &'static str)],
    own_refusals: &'static [&'static [Reason]],
}

/// Steps 1 to 4 of §9.3, which every route takes, and a host's own trouble.
const ON_EVERY_ROUTE: &[Reason] = &[
    UnknownRoute,
    WrongMethod,
    TooManyRequests,
    BodyTooLarge,
    BodyTooSlow,
    InvalidBody,
    UnsupportedVersion,
    MissingSignature,
    MalformedSignature,
    KeyMismatch,
    UnsupportedAlgorithm,
    UncoveredComponent,
    MissingComponent,
    StaleSignature,
    DigestMismatch,
    InvalidSignature,
    ReplayedNonce,
    NotAContact,
    MandateMalformed,
    MandateBadSignature,
    WrongIssuer,
    WrongAudience,
    MandateNotYetValid,
    MandateExpired,
    WrongHolder,
    ChainInvalid,
    ChainTooLong,
    MandateRevoked,
    TryAgain,
];

const UNDER_A_MANDATE: &[Reason] = &[MandateMissing, BookingLimit];
const ON_A_WRITE: &[Reason] = &[ScopeMissing, InvalidIdempotencyKey, IdempotencyConflict];
const WITH_TERMS: &[Reason] = &[OfferLimit, ServiceLimit, WindowLimit, CurrencyLimit, PriceLimit];
const TAKING_A_SLOT: &[Reason] = &[TooManyBookings, SlotNotOffered, SlotTaken];
const ALTERING_A_BOOKING: &[Reason] = &[UnknownBooking, BookingEnded];
const MOVING: &[Reason] = &[BookingNotFinal, BookingStarted, NotMovable, ChangePending];
const WITH_ACCEPTANCES: &[Reason] = &[MeetingInvalid, AcceptanceInvalid, PersonRequired];
const ACCEPTING_AN_OFFER: &[Reason] = &[HoldExpired, ContractMismatch, OfferApprovalRequired];

pub(super) const ROUTES: &[Route] = &[
    Route {
        method: "post",
        path: "/availability",
        name: "availability",
        summary: "Ask what is free",
        section: "5.1",
        scope: None,
        body: Some("AvailabilityRequest"),
        answer: "Availability",
        successes: &[(200, "The free slots in the window, earliest first.")],
        own_refusals: &[&[InvalidWindow, UnknownService]],
    },
    Route {
        method: "post",
        path: "/holds",
        name: "hold",
        summary: "Hold a slot, and get its signed offer",
        section: "5.2",
        scope: Some("hold"),
        body: Some("HoldRequest"),
        answer: "Hold",
        successes: &[(201, "The slot is kept until `expires_at`.")],
        own_refusals: &[&[UnknownService, InvalidPlace, TooManyHolds], WITH_TERMS, TAKING_A_SLOT],
    },
    Route {
        method: "post",
        path: "/holds/{id}/confirm",
        name: "confirm",
        summary: "Accept a hold's offer, which books it",
        section: "5.3",
        scope: Some("book"),
        body: Some("ConfirmRequest"),
        answer: "BookingReply",
        successes: &[
            (201, "The booking is final."),
            (202, "The booking waits for the host, or for a meeting's members."),
        ],
        own_refusals: &[
            &[UnknownHold, HoldReleased, HoldConfirmed, TooManyBookings],
            &[MeetingInvalid, DeadlinePassed],
            ACCEPTING_AN_OFFER,
            WITH_TERMS,
        ],
    },
    Route {
        method: "delete",
        path: "/holds/{id}",
        name: "release",
        summary: "Release a hold",
        section: "5.4",
        scope: Some("hold"),
        body: None,
        answer: "Hold",
        successes: &[(200, "The hold is released, or had already expired.")],
        own_refusals: &[&[UnknownHold, HoldConfirmed]],
    },
    Route {
        method: "get",
        path: "/bookings/{id}",
        name: "read",
        summary: "Read a booking",
        section: "5.5",
        scope: None,
        body: None,
        answer: "BookingReply",
        successes: &[(200, "The booking as of now, with a new receipt.")],
        own_refusals: &[&[UnknownBooking]],
    },
    Route {
        method: "post",
        path: "/bookings/{id}/cancel",
        name: "cancel",
        summary: "Cancel a booking",
        section: "5.6",
        scope: Some("cancel"),
        body: Some("CancelRequest"),
        answer: "BookingReply",
        successes: &[(200, "The booking is cancelled.")],
        own_refusals: &[ALTERING_A_BOOKING, &[StaleSequence]],
    },
    Route {
        method: "post",
        path: "/bookings/{id}/change-offer",
        name: "changeOffer",
        summary: "Hold a second slot, and get the offer to move there",
        section: "5.7",
        scope: Some("reschedule"),
        body: Some("ChangeOfferRequest"),
        answer: "Proposal",
        successes: &[(201, "The second slot is kept until `expires_at`. Nothing has moved.")],
        own_refusals: &[ALTERING_A_BOOKING, MOVING, WITH_TERMS, TAKING_A_SLOT],
    },
    Route {
        method: "post",
        path: "/bookings/{id}/change",
        name: "change",
        summary: "Accept a change offer, which moves the booking",
        section: "5.7",
        scope: Some("reschedule"),
        body: Some("ChangeRequest"),
        answer: "BookingReply",
        successes: &[(200, "The booking has moved."), (202, "The move waits for the host.")],
        own_refusals: &[
            ALTERING_A_BOOKING,
            MOVING,
            &[StaleSequence, NoProposal],
            ACCEPTING_AN_OFFER,
            WITH_TERMS,
        ],
    },
    Route {
        method: "post",
        path: "/bookings/{id}/accept",
        name: "accept",
        summary: "Say yes to a meeting, as the calendar's owner",
        section: "5.12",
        scope: Some("book"),
        body: Some("AcceptRequest"),
        answer: "BookingReply",
        successes: &[(200, "The owner's yes is on the booking.")],
        own_refusals: &[ALTERING_A_BOOKING, WITH_ACCEPTANCES],
    },
    Route {
        method: "post",
        path: "/bookings/{id}/commit",
        name: "commit",
        summary: "Make a meeting final, with every member's yes",
        section: "5.12",
        scope: Some("book"),
        body: Some("CommitRequest"),
        answer: "BookingReply",
        successes: &[(200, "The meeting is final on this calendar.")],
        own_refusals: &[ALTERING_A_BOOKING, WITH_ACCEPTANCES, &[ContractMismatch, AwaitingMembers]],
    },
    Route {
        method: "post",
        path: "/bookings/{id}/revise",
        name: "revise",
        summary: "Propose a revised meeting contract, or withdraw one",
        section: "5.12",
        scope: Some("reschedule"),
        body: Some("ReviseRequest"),
        answer: "BookingReply",
        successes: &[(202, "The revision waits for the members, or is withdrawn.")],
        own_refusals: &[
            ALTERING_A_BOOKING,
            &[BookingStarted, MeetingInvalid, StaleSequence, DeadlinePassed],
            ACCEPTING_AN_OFFER,
            WITH_TERMS,
        ],
    },
    Route {
        method: "post",
        path: "/list",
        name: "list",
        summary: "List one's own holds and bookings, signing with the principal's own key",
        section: "10.2",
        scope: None,
        body: Some("ListRequest"),
        answer: "ListReply",
        successes: &[(200, "One page of the list.")],
        own_refusals: &[&[NotThePrincipal]],
    },
    Route {
        method: "post",
        path: "/revoke",
        name: "revoke",
        summary: "Have the host refuse an agent, signing with the principal's own key",
        section: "10.3",
        scope: None,
        body: Some("RevokeRequest"),
        answer: "RevokeReply",
        successes: &[(200, "The agent's mandates are refused from now on.")],
        own_refusals: &[&[NotThePrincipal, InvalidRevocation, TooManyRevocations]],
    },
];

impl Route {
    pub(super) fn needs_mandate(&self) -> bool {
        !["/availability", "/list", "/revoke"].contains(&self.path)
    }

    /// Whether it changes a hold or a booking, which every route with a scope does, and no other.
    pub(super) fn writes(&self) -> bool {
        self.scope.is_some()
    }

    /// Every reason that it can be refused for, in the order of §9.2's table.
    pub(super) fn refusals(&self) -> Vec<Reason> {
        let applies = |reason: &Reason| {
            ON_EVERY_ROUTE.contains(reason)
                || (self.needs_mandate() && UNDER_A_MANDATE.contains(reason))
                || (self.writes() && ON_A_WRITE.contains(reason))
                || self.own_refusals.iter().any(|group| group.contains(reason))
        };
        Reason::ALL.iter().copied().filter(applies).collect()
    }
}

#[test]
fn every_reason_is_on_some_route_unless_only_webhooks_carry_it() {
    for reason in Reason::ALL {
        let is_listed = ROUTES.iter().any(|route| route.refusals().contains(reason));
        assert_eq!(is_listed, reason.code() != schcp_types::Code::Declined, "{reason}");
    }
}

#[test]
fn the_routes_are_the_rows_of_the_specifications_tables() {
    let spec = include_str!("../../../spec/schcp.md");
    let mut rows = Vec::new();
    for table in spec.split("| Route | Body | Answer | Section |\n").skip(1) {
        rows.extend(table.lines().skip(1).take_while(|line| !line.is_empty()));
    }
    assert_eq!(rows.len(), ROUTES.len());
    for (row, route) in rows.into_iter().zip(ROUTES) {
        let statuses: Vec<_> = route.successes.iter().map(|(it, _)| it.to_string()).collect();
        let expected = format!(
            "| {} {} | {} | {} {} | §{} |",
            route.method.to_uppercase(),
            route.path,
            route.body.unwrap_or("None"),
            statuses.join(" or "),
            route.answer,
            route.section
        );
        assert_eq!(row.replace("[F] ", "").replace(['`', ','], ""), expected);
    }
}
