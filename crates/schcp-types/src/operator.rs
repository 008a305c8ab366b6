//! How an operator describes itself and its hosts (spec §2.2).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Domain, Endpoint, HostId, HttpsUrl, Label, Version};

/// A platform that runs hosts' endpoints.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Operator {
    /// Its domain.
    pub domain: Domain,
    /// Its name.
    pub name: Option<Label>,
}

/// The hosts that an operator runs (§2.2).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OperatorDocument {
    /// The protocol's version.
    pub schcp: Version,
    /// Who the operator is.
    pub operator: Operator,
    /// Its hosts.
    pub hosts: Vec<Listing>,
}

impl OperatorDocument {
    /// The listing of the host with this id.
    pub fn listing(&self, id: &HostId) -> Option<&Listing> {
        self.hosts.iter().find(|listing| listing.id == *id)
    }
}

/// An operator's word that it runs one host.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    /// The host's id.
    pub id: HostId,
    /// The host's own domain, if it has one.
    pub domain: Option<Domain>,
    /// The host's endpoint.
    pub endpoint: Endpoint,
    /// Where the operator serves the host's discovery document.
    pub url: HttpsUrl,
}
