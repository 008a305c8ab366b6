//! One host, as a server holds it.

use std::sync::Arc;

use axum::body::Bytes;
use schcp_engine::{Blocked, Host};
use schcp_types::Refusal;

use super::backend_calls::Attached;
use super::calendars::{Calendars, Fetcher};
use super::operators::to_json;
use crate::Gate;
use crate::backend::AnyBackend;

pub(super) struct Tenant {
    pub(super) host: Host,
    /// Its discovery document, as it is sent.
    pub(super) discovery_json: Bytes,
    pub(super) gate: Gate,
    pub(super) calendars: Calendars,
    /// With none, its time is kept in the store.
    pub(super) backend: Option<Attached>,
}

impl Tenant {
    pub(super) fn new(
        host: Host,
        backend: Option<Box<dyn AnyBackend>>,
        fetcher: &Arc<Fetcher>,
    ) -> Self {
        let config = host.config();
        let gate = Gate {
            endpoint: config.endpoint().clone(),
            contact: host.discovery().host.contact.clone(),
            allow_wildcard: config.allow_wildcard,
        };
        let calendars = Calendars::new(config, config.endpoint().uid_suffix(), fetcher);
        Self {
            discovery_json: to_json(host.discovery()),
            host,
            gate,
            calendars,
            backend: backend.map(Attached::new),
        }
    }

    /// What the owner's other calendars keep from guests.
    pub(super) fn blocked(&self) -> Result<Vec<Blocked>, Refusal> {
        self.calendars.blocked()
    }
}
