//! The signed routes under an endpoint: a guest's, a principal's own, and the owner's.

use http::Method;
use schcp_auth::Route;
use schcp_types::{Capability, DiscoveryDocument};

#[derive(Clone)]
pub(super) enum SignedRoute {
    Guest(Route),
    List,
    Revoke,
    OwnerView,
    OwnerFind,
    OwnerAct,
}

impl SignedRoute {
    /// The route at `path`, if `host` has it.
    pub(super) fn at(path: &str, host: &DiscoveryDocument) -> Option<Self> {
        match path {
            "/list" => host.lists(&Capability::Listing).then_some(Self::List),
            "/revoke" => host.lists(&Capability::Revoking).then_some(Self::Revoke),
            "/owner/view" => Some(Self::OwnerView),
            "/owner/find" => Some(Self::OwnerFind),
            "/owner/act" => Some(Self::OwnerAct),
            _ => {
                let route = Route::at(path)?;
                let has_meetings = host.lists(&Capability::Meetings);
                (has_meetings || !route.is_for_meetings()).then_some(Self::Guest(route))
            }
        }
    }

    pub(super) fn of_guest(&self) -> Option<&Route> {
        match self {
            Self::Guest(route) => Some(route),
            Self::List | Self::Revoke | Self::OwnerView | Self::OwnerFind | Self::OwnerAct => None,
        }
    }

    pub(super) fn method(&self) -> Method {
        self.of_guest().map_or(Method::POST, Route::method)
    }

    /// Whether it counts against the rate of writes, as all do by which a stranger can add to the store.
    pub(super) fn is_strangers_write(&self) -> bool {
        matches!(self, Self::Revoke) || self.of_guest().is_some_and(Route::writes)
    }

    /// A name for the log, with no id in it.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Guest(route) => route.name(),
            Self::List => "list",
            Self::Revoke => "revoke",
            Self::OwnerView => "owner-view",
            Self::OwnerFind => "owner-find",
            Self::OwnerAct => "owner-act",
        }
    }
}
