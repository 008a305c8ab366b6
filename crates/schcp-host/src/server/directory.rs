//! Which host or document is at which public URL.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use axum::body::Bytes;
use schcp_engine::Host;
use schcp_types::{Body, Contact, DISCOVERY_PATH, DiscoveryDocument, HostId, OPERATOR_PATH};

use super::operators::Listings;
use super::tenant::Tenant;

/// The longest endpoint is this many characters, so a long path costs no more than a short one.
const LONGEST_PREFIX: usize = 200;

/// What a request is for.
pub(super) enum Target {
    Document(Bytes),
    /// `prefix` is how much of the path is the endpoint's own.
    Endpoint {
        tenant: Arc<Tenant>,
        prefix: usize,
    },
}

/// Why a host cannot be served beside the others.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// Two hosts have this id.
    #[error("two hosts have the id {0}")]
    SameId(HostId),
    /// Two hosts would be served at this URL.
    #[error(
        "two hosts would be served at {0}; give each its own url, and set operator if they share a domain"
    )]
    SameUrl(String),
    /// The document at this URL is more than a guest would read.
    #[error(
        "the document at {0} would be over its size limit; shorten the descriptions, or list fewer hosts"
    )]
    TooLarge(String),
    /// This host leaves its time to a backend, and was given none.
    #[error("the host {0} needs a backend; add it with insert_with_backend")]
    NeedsBackend(HostId),
}

#[derive(Default)]
pub(super) struct Directory {
    /// By path, and then by domain.
    entries: HashMap<Box<str>, ByDomain>,
    tenants: HashMap<HostId, Arc<Tenant>>,
    /// By the operator's domain.
    operators: HashMap<String, Listings>,
    /// By domain, for a request that is for no one endpoint.
    contacts: BTreeMap<String, Contact>,
    /// The domains that any host's description has named. One stays here after its host has gone.
    named: HashSet<String>,
    backends: usize,
}

enum Entry {
    Endpoint(Arc<Tenant>),
    Discovery(Arc<Tenant>),
    /// The document of the operator whose domain this is.
    Operator,
}

/// What is at one path. Most paths are one host's, and a map for each would be a tenth of its memory.
enum ByDomain {
    One(String, Entry),
    Many(HashMap<String, Entry>),
}

impl ByDomain {
    fn get(&self, domain: &str) -> Option<(&str, &Entry)> {
        match self {
            Self::One(own, entry) => (own == domain).then_some((own, entry)),
            Self::Many(all) => all.get_key_value(domain).map(|(own, entry)| (&**own, entry)),
        }
    }

    fn only(&self) -> Option<(&str, &Entry)> {
        match self {
            Self::One(own, entry) => Some((own, entry)),
            Self::Many(all) if all.len() == 1 => {
                all.iter().next().map(|(own, entry)| (&**own, entry))
            }
            Self::Many(_) => None,
        }
    }

    fn into_map(self) -> HashMap<String, Entry> {
        match self {
            Self::One(domain, entry) => HashMap::from([(domain, entry)]),
            Self::Many(all) => all,
        }
    }
}

/// A public URL.
struct Place {
    domain: String,
    path: String,
}

impl Directory {
    /// Adds a host, or replaces the one with its id. On an error, nothing has changed.
    pub(super) fn insert(&mut self, tenant: impl Into<Arc<Tenant>>) -> Result<(), SetupError> {
        let tenant = tenant.into();
        let host = &tenant.host;
        let id = host.config().id();
        self.check(&tenant)?;

        self.remove(id);
        for place in discovery_places(host) {
            self.place(place, Entry::Discovery(tenant.clone()));
        }
        self.place(endpoint_place(host), Entry::Endpoint(tenant.clone()));
        if let Some(operator) = &host.discovery().operator {
            let domain = operator.domain.to_string();
            let listings = self.operators.entry(domain.clone());
            listings.or_insert_with(|| Listings::new(operator.clone())).insert(tenant.clone());
            let url = format!("https://{domain}/").parse().ok();
            self.contacts.insert(domain.clone(), Contact { phone: None, url });
            self.place(Place::new(&domain, OPERATOR_PATH), Entry::Operator);
        }
        let about = &host.discovery().host;
        if let (Some(domain), Some(contact)) = (&about.domain, &about.contact) {
            self.contacts.entry(domain.to_string()).or_insert(contact.clone());
        }
        self.named.extend(host.config().named_domains());
        self.backends += usize::from(tenant.backend.is_some());
        self.tenants.insert(id.clone(), tenant.clone());
        Ok(())
    }

    /// The same in place of the host `old`, whose URLs it may take.
    pub(super) fn replace(&mut self, old: &HostId, tenant: Tenant) -> Result<(), SetupError> {
        let before = self.tenants.get(old).cloned();
        self.remove(old);
        let inserted = self.insert(tenant);
        if let (Err(_), Some(before)) = (&inserted, before) {
            self.insert(before)?;
        }
        inserted
    }

    /// Whether there was such a host.
    pub(super) fn remove(&mut self, id: &HostId) -> bool {
        let Some(tenant) = self.tenants.remove(id) else { return false };
        let host = &tenant.host;
        for place in discovery_places(host).into_iter().chain([endpoint_place(host)]) {
            self.vacate(&place);
        }
        if let Some(operator) = &host.discovery().operator
            && let Some(listings) = self.operators.get_mut(operator.domain.as_str())
        {
            listings.remove(id);
            if listings.is_empty() {
                self.operators.remove(operator.domain.as_str());
                self.contacts.remove(operator.domain.as_str());
                self.vacate(&Place::new(operator.domain.as_str(), OPERATOR_PATH));
            }
        }
        if let Some(domain) = &host.discovery().host.domain
            && !self.operators.contains_key(domain.as_str())
        {
            self.contacts.remove(domain.as_str());
        }
        self.backends -= usize::from(tenant.backend.is_some());
        true
    }

    /// What is at `path`, or the endpoint that it is under.
    ///
    /// `domain` only chooses among hosts that share a path. Signatures cover the configured URL.
    pub(super) fn find(&self, domain: &str, path: &str) -> Option<Target> {
        let slashes = path.match_indices('/').map(|(index, _)| index);
        let mut prefixes: Vec<_> = slashes.take_while(|&index| index <= LONGEST_PREFIX).collect();
        prefixes.push(path.len());

        for prefix in prefixes.into_iter().rev() {
            let Some(by_domain) = self.entries.get(&path[..prefix]) else { continue };
            let Some((domain, entry)) = by_domain.get(domain).or(by_domain.only()) else {
                continue;
            };
            return match entry {
                Entry::Endpoint(tenant) => {
                    Some(Target::Endpoint { tenant: tenant.clone(), prefix })
                }
                _ if prefix < path.len() => None,
                Entry::Discovery(tenant) => Some(Target::Document(tenant.discovery_json.clone())),
                Entry::Operator => Some(Target::Document(self.operators.get(domain)?.json())),
            };
        }
        None
    }

    /// A refusal must name a contact, so a domain that is not served here gets any.
    pub(super) fn contact(&self, domain: &str) -> Option<&Contact> {
        self.contacts.get(domain).or_else(|| self.contacts.values().next())
    }

    pub(super) fn tenant(&self, id: &HostId) -> Option<&Arc<Tenant>> {
        self.tenants.get(id)
    }

    #[cfg(feature = "metrics")]
    pub(super) fn len(&self) -> usize {
        self.tenants.len()
    }

    pub(super) fn names(&self, domain: &str) -> bool {
        self.named.contains(domain)
    }

    pub(super) fn has_backends(&self) -> bool {
        self.backends > 0
    }

    fn check(&self, tenant: &Tenant) -> Result<(), SetupError> {
        let host = &tenant.host;
        let id = host.config().id();
        if host.config().has_backend() && tenant.backend.is_none() {
            return Err(SetupError::NeedsBackend(id.clone()));
        }
        if tenant.discovery_json.len() > DiscoveryDocument::MAX_BYTES {
            return Err(SetupError::TooLarge(host.config().discovery_url().to_string()));
        }
        if let Some(operator) = &host.discovery().operator
            && let Some(listings) = self.operators.get(operator.domain.as_str())
            && !listings.has_room_for(tenant)
        {
            return Err(SetupError::TooLarge(operator.domain.operator_url().into()));
        }
        for place in discovery_places(host).into_iter().chain([endpoint_place(host)]) {
            let entry =
                self.entries.get(&*place.path).and_then(|entries| entries.get(&place.domain));
            if entry.is_some_and(|(_, entry)| entry.host() != Some(id)) {
                return Err(SetupError::SameUrl(format!("https://{}{}", place.domain, place.path)));
            }
        }
        Ok(())
    }

    fn place(&mut self, place: Place, entry: Entry) {
        let others = self
            .entries
            .remove(&*place.path)
            .filter(|there| there.only().is_none_or(|(domain, _)| domain != place.domain));
        let by_domain = match others {
            None => ByDomain::One(place.domain, entry),
            Some(others) => {
                let mut all = others.into_map();
                all.insert(place.domain, entry);
                ByDomain::Many(all)
            }
        };
        self.entries.insert(place.path.into(), by_domain);
    }

    fn vacate(&mut self, place: &Place) {
        let Some((path, by_domain)) = self.entries.remove_entry(&*place.path) else { return };
        let mut all = by_domain.into_map();
        all.remove(&place.domain);
        if !all.is_empty() {
            self.entries.insert(path, ByDomain::Many(all));
        }
    }
}

impl Entry {
    fn host(&self) -> Option<&HostId> {
        match self {
            Self::Endpoint(tenant) | Self::Discovery(tenant) => Some(tenant.host.config().id()),
            Self::Operator => None,
        }
    }
}

impl Place {
    fn new(domain: &str, path: &str) -> Self {
        Self { domain: domain.into(), path: path.into() }
    }
}

fn endpoint_place(host: &Host) -> Place {
    let endpoint = host.config().endpoint();
    Place::new(endpoint.host(), endpoint.path())
}

/// Its own domain's well-known URL, and its listing at an operator, as far as it has them.
fn discovery_places(host: &Host) -> Vec<Place> {
    let discovery = host.discovery();
    let mut places = Vec::new();
    if let Some(domain) = &discovery.host.domain {
        places.push(Place::new(domain.as_str(), DISCOVERY_PATH));
    }
    if discovery.operator.is_some() {
        let listed_at = host.config().discovery_url().to_url();
        places.push(Place::new(discovery.endpoint.host(), listed_at.path()));
    }
    places
}
