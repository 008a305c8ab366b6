//! The routes under an endpoint (spec §5).

use http::Method;
use schcp_auth::VerifiedMandate;
use schcp_types::{BookingId, Contact, HoldId, Reason, Refusal, Scope};

use crate::answer::Answer;

pub(super) enum Route {
    Availability,
    Read(BookingId),
    Write(Write),
}

/// The routes that can change something.
pub(super) enum Write {
    Hold,
    Release(HoldId),
    Confirm(HoldId),
    Propose(BookingId),
    Change(BookingId),
    Cancel(BookingId),
}

impl Route {
    /// The route at `path`, a name for the log that holds no id, and the method that it takes.
    pub(super) fn at(path: &str) -> Option<(Self, &'static str, Method)> {
        let post = |write, name| (Self::Write(write), name, Method::POST);
        Some(match path.splitn(5, '/').skip(1).collect::<Vec<_>>()[..] {
            ["availability"] => (Self::Availability, "availability", Method::POST),
            ["holds"] => post(Write::Hold, "hold"),
            ["holds", id] => {
                (Self::Write(Write::Release(id.parse().ok()?)), "release", Method::DELETE)
            }
            ["holds", id, "confirm"] => post(Write::Confirm(id.parse().ok()?), "confirm"),
            ["bookings", id] => (Self::Read(id.parse().ok()?), "read", Method::GET),
            ["bookings", id, "change-offer"] => {
                post(Write::Propose(id.parse().ok()?), "change-offer")
            }
            ["bookings", id, "change"] => post(Write::Change(id.parse().ok()?), "change"),
            ["bookings", id, "cancel"] => post(Write::Cancel(id.parse().ok()?), "cancel"),
            _ => return None,
        })
    }

    /// The part of a mandate's check that needs neither the body nor a record (spec §9.3, step 4).
    pub(super) fn is_within(&self, mandate: &VerifiedMandate) -> Result<(), Refusal> {
        let (scope, booking) = match self {
            Self::Availability => (None, None),
            Self::Read(id) => (None, Some(id)),
            Self::Write(Write::Hold | Write::Release(_)) => (Some(Scope::Hold), None),
            Self::Write(Write::Confirm(_)) => (Some(Scope::Book), None),
            Self::Write(Write::Propose(id) | Write::Change(id)) => {
                (Some(Scope::Reschedule), Some(id))
            }
            Self::Write(Write::Cancel(id)) => (Some(Scope::Cancel), Some(id)),
        };
        scope.map_or(Ok(()), |scope| mandate.has_scope(scope))?;
        booking.map_or(Ok(()), |id| mandate.covers_booking(Some(id)))
    }
}

pub(super) fn unknown() -> Refusal {
    Refusal::new(Reason::UnknownRoute, "there is no such route or host here")
}

pub(super) fn wrong_method(takes: Method, contact: Option<&Contact>) -> Answer {
    let mut answer = Answer::refusal(
        Refusal::new(Reason::WrongMethod, format_args!("this route takes {takes}")),
        contact,
    );
    answer.allow = Some(takes);
    answer
}
