//! How a host describes itself (spec §2.1).

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use canonical_jose::Jwk;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;
use url::Url;

use crate::value::as_text;
use crate::{
    AsksFor, Domain, Duration, Endpoint, HostId, HttpsUrl, InvalidValue, Label, List, Note,
    Operator, PrincipalId, Service, ServiceId, Zone,
};

/// The version that this crate speaks, as sent in `SchCP-Version`.
pub const VERSION: &str = "0.4";

/// Where a host's domain serves its [`DiscoveryDocument`].
pub const DISCOVERY_PATH: &str = "/.well-known/scheduling.json";

/// Where an operator's domain serves its [`OperatorDocument`](crate::OperatorDocument).
pub const OPERATOR_PATH: &str = "/.well-known/scheduling-operator.json";

impl Domain {
    /// The URL of this domain's [`DiscoveryDocument`].
    pub fn discovery_url(&self) -> Url {
        self.url_of(DISCOVERY_PATH)
    }

    /// The URL of this domain's [`OperatorDocument`](crate::OperatorDocument).
    pub fn operator_url(&self) -> Url {
        self.url_of(OPERATOR_PATH)
    }
}

/// The protocol's version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Version {
    /// SchCP v0.4.
    #[serde(rename = "0.4")]
    V0_4,
}

/// What a host offers, where, and under which keys (§2.1).
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DiscoveryDocument {
    /// The protocol's version.
    pub schcp: Version,
    /// Who the host is.
    #[serde(deserialize_with = "complete_host")]
    pub host: Host,
    /// The URL that its routes are under.
    pub endpoint: Endpoint,
    /// The platform that runs the endpoint, if the host does not.
    pub operator: Option<Operator>,
    /// The keys that sign its offers and receipts, and those that once did. Keys of other types are ignored.
    #[serde(deserialize_with = "crate::key_set::ed25519_keys")]
    #[schemars(schema_with = "crate::key_set::schema")]
    pub keys: List<Jwk, 32>,
    /// The optional parts of the protocol that it speaks.
    pub capabilities: Vec<Capability>,
    /// What can be booked.
    #[serde(deserialize_with = "distinct_services")]
    pub services: List<Service, 100>,
    /// Its rules for every booking.
    pub policies: Policies,
    /// What it would like to know about a guest, if it lists `guest_details` (§10.4).
    pub asks_for: Option<AsksFor>,
}

impl DiscoveryDocument {
    /// The service with this id.
    pub fn service(&self, id: &ServiceId) -> Option<&Service> {
        self.services.iter().find(|service| service.id == *id)
    }

    /// Whether the host speaks this optional part of the protocol.
    pub fn lists(&self, capability: &Capability) -> bool {
        self.capabilities.contains(capability)
    }
}

fn complete_host<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Host, D::Error> {
    let host = Host::deserialize(deserializer)?;
    match (host.kind, &host.owner, &host.contact) {
        (HostKind::Person, Some(_), _) | (HostKind::Business, None, Some(_)) => Ok(host),
        _ => Err(Error::custom(
            "a person's calendar has an owner; a business has a contact and no owner",
        )),
    }
}

fn distinct_services<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<List<Service, 100>, D::Error> {
    let services = List::<Service, 100>::deserialize(deserializer)?;
    let ids: BTreeSet<_> = services.iter().map(|service| &service.id).collect();
    if ids.len() < services.len() {
        return Err(Error::custom("two services have one id"));
    }
    Ok(services)
}

/// The business or person whose time is booked.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("oneOf" = [
    { "required": ["owner"], "properties": { "kind": { "const": "person" }, "owner": { "type": "string" } } },
    { "required": ["contact"], "properties": { "kind": { "const": "business" }, "owner": { "type": "null" }, "contact": { "type": "object" } } },
]))]
pub struct Host {
    /// Its id, which is the `iss` of its offers and receipts.
    pub id: HostId,
    /// Its name.
    pub name: Label,
    /// Whether it is a business or a person's calendar.
    pub kind: HostKind,
    /// Its own domain. Without one, only its operator vouches for it.
    pub domain: Option<Domain>,
    /// The zone that it keeps its hours in.
    pub timezone: Zone,
    /// The person whose calendar this is.
    pub owner: Option<PrincipalId>,
    /// How to reach a person there.
    pub contact: Option<Contact>,
    /// Where it is.
    pub address: Option<Note>,
}

/// What kind of party a host is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostKind {
    /// A business.
    #[default]
    Business,
    /// One person's calendar.
    Person,
}

/// A phone number, a URL, or both.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "ContactMembers")]
#[schemars(!try_from, extend("anyOf" = [
    { "required": ["phone"], "properties": { "phone": { "type": "string" } } },
    { "required": ["url"], "properties": { "url": { "type": "string" } } },
]))]
pub struct Contact {
    /// A phone number.
    pub phone: Option<Label>,
    /// A page for people.
    pub url: Option<HttpsUrl>,
}

#[derive(Deserialize)]
struct ContactMembers {
    phone: Option<Label>,
    url: Option<HttpsUrl>,
}

impl TryFrom<ContactMembers> for Contact {
    type Error = InvalidValue;

    fn try_from(ContactMembers { phone, url }: ContactMembers) -> Result<Self, InvalidValue> {
        (phone.is_some() || url.is_some())
            .then_some(Self { phone, url })
            .ok_or(InvalidValue::expected("a phone or a url"))
    }
}

/// An optional part of the protocol.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Capability {
    /// Webhooks (§5.8).
    Webhooks,
    /// Meetings (§5.12).
    Meetings,
    /// A principal can list their holds and bookings (§10.2).
    Listing,
    /// A principal can revoke an agent (§10.3).
    Revoking,
    /// The host asks for a name or a way to reach the guest (§10.4).
    GuestDetails,
    /// One that this version does not define.
    Other(String),
}

impl FromStr for Capability {
    type Err = std::convert::Infallible;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Ok(match name {
            "webhooks" => Self::Webhooks,
            "meetings" => Self::Meetings,
            "listing" => Self::Listing,
            "revoking" => Self::Revoking,
            "guest_details" => Self::GuestDetails,
            other => Self::Other(other.into()),
        })
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Webhooks => "webhooks",
            Self::Meetings => "meetings",
            Self::Listing => "listing",
            Self::Revoking => "revoking",
            Self::GuestDetails => "guest_details",
            Self::Other(name) => name,
        })
    }
}

as_text!(Capability, { "examples": ["webhooks", "meetings", "listing", "revoking", "guest_details"] });

/// A host's rules for every booking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Policies {
    /// Who may see and book its time.
    pub access: Access,
    /// Whether the principal must sign each offer.
    pub closed_mandate: ClosedMandate,
    /// Whether a person at the host approves each booking and move.
    pub approval: Approval,
    /// The longest that a hold lasts.
    pub max_hold: Duration,
    /// How long after a booking it keeps the guest's details (§7.5).
    pub retention: Duration,
}

/// Who may see and book a host's time (§7.8).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Anyone.
    #[default]
    Public,
    /// Only the principals on its private list.
    Contacts,
}

/// When a host needs the principal's signature on the offer itself (§5.3).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClosedMandate {
    /// An open mandate is enough.
    #[default]
    Never,
    /// For every booking and move.
    Always,
}

/// Who has the last word on a booking (§5.9).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    /// A confirmed hold is a final booking.
    #[default]
    Automatic,
    /// A person at the host approves or declines it.
    Host,
}
