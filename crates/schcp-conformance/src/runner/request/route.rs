//! The routes of §5 and §10.1.

use std::fmt;

use http::Method;
use schcp_types::{Body, ListReply, MAX_BODY_BYTES};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    Availability,
    Hold,
    Confirm,
    Release,
    Read,
    Cancel,
    ChangeOffer,
    Change,
    Accept,
    Commit,
    Revise,
    List,
    Revoke,
}

impl Route {
    /// Those of §5, which an agent uses.
    pub(crate) const ALL: [Self; 11] = [
        Self::Availability,
        Self::Hold,
        Self::Confirm,
        Self::Release,
        Self::Read,
        Self::Cancel,
        Self::ChangeOffer,
        Self::Change,
        Self::Accept,
        Self::Commit,
        Self::Revise,
    ];

    pub(crate) fn method(self) -> Method {
        match self {
            Self::Release => Method::DELETE,
            Self::Read => Method::GET,
            _ => Method::POST,
        }
    }

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Availability => "/availability",
            Self::Hold => "/holds",
            Self::Confirm => "/holds/{id}/confirm",
            Self::Release => "/holds/{id}",
            Self::Read => "/bookings/{id}",
            Self::Cancel => "/bookings/{id}/cancel",
            Self::ChangeOffer => "/bookings/{id}/change-offer",
            Self::Change => "/bookings/{id}/change",
            Self::Accept => "/bookings/{id}/accept",
            Self::Commit => "/bookings/{id}/commit",
            Self::Revise => "/bookings/{id}/revise",
            Self::List => "/list",
            Self::Revoke => "/revoke",
        }
    }

    /// The scope that it needs (§3.3).
    pub(crate) fn scope(self) -> Option<&'static str> {
        match self {
            Self::Availability | Self::Read | Self::List | Self::Revoke => None,
            Self::Hold | Self::Release => Some("hold"),
            Self::Confirm | Self::Accept | Self::Commit => Some("book"),
            Self::ChangeOffer | Self::Change | Self::Revise => Some("reschedule"),
            Self::Cancel => Some("cancel"),
        }
    }

    /// The statuses with which it may succeed.
    pub(crate) fn successes(self) -> &'static [u16] {
        match self {
            Self::Hold | Self::ChangeOffer => &[201],
            Self::Confirm => &[201, 202],
            Self::Change => &[200, 202],
            Self::Revise => &[202],
            _ => &[200],
        }
    }

    pub(crate) fn max_answer_bytes(self) -> usize {
        if self == Self::List { ListReply::MAX_BYTES } else { MAX_BODY_BYTES }
    }

    pub(crate) fn writes(self) -> bool {
        self.scope().is_some()
    }

    pub(crate) fn has_body(self) -> bool {
        self.method() == Method::POST
    }

    pub(crate) fn has_id(self) -> bool {
        self.path().contains("{id}")
    }

    pub(crate) fn names_booking(self) -> bool {
        self.path().starts_with("/bookings/")
    }

    pub(crate) fn is_for_meetings(self) -> bool {
        matches!(self, Self::Accept | Self::Commit | Self::Revise)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method(), self.path())
    }
}
