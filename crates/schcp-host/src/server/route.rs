//! The signed routes under an endpoint: SchCP's own, and the owner's two beside them.

use http::Method;
use schcp_auth::Route;
use schcp_types::{Capability, DiscoveryDocument};

#[derive(Clone)]
pub(super) enum SignedRoute {
    Guest(Route),
    OwnerView,
    OwnerAct,
}

impl SignedRoute {
    /// The route at `path`, if `host` has it.
    pub(super) fn at(path: &str, host: &DiscoveryDocument) -> Option<Self> {
        match path {
            "/owner/view" => Some(Self::OwnerView),
            "/owner/act" => Some(Self::OwnerAct),
            _ => {
                let route = Route::at(path)?;
                let has_meetings = host.capabilities.contains(&Capability::Meetings);
                (has_meetings || !route.is_for_meetings()).then_some(Self::Guest(route))
            }
        }
    }

    pub(super) fn of_guest(&self) -> Option<&Route> {
        match self {
            Self::Guest(route) => Some(route),
            Self::OwnerView | Self::OwnerAct => None,
        }
    }

    pub(super) fn method(&self) -> Method {
        self.of_guest().map_or(Method::POST, Route::method)
    }

    /// A name for the log, with no id in it.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Guest(route) => route.name(),
            Self::OwnerView => "owner-view",
            Self::OwnerAct => "owner-act",
        }
    }
}
