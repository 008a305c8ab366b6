//! The host file, checked and ready to use.

mod builder;
mod calendars;
mod check;
mod file;
mod hours;
mod mistake;
mod notify;
mod resources;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use canonical_jose::Jwk;
use schcp_types::{
    AsksFor, Capability, DiscoveryDocument, Duration, Endpoint, HostId, HttpsUrl, Line, List,
    Money, Operator, Policies, PrincipalId, Service, ServiceId, Version, Zone,
};

pub use self::builder::{HostBuilder, OpeningHours, ResourceBuilder, ServiceBuilder};
pub use self::calendars::{CalendarLocation, CalendarLogin, CalendarSource};
pub use self::mistake::ConfigError;
pub use self::notify::{EmailAddress, NotAnEmailAddress, Notify};
pub(crate) use self::resources::Resource;
pub use self::resources::ResourceId;
use crate::hours::Hours;
use crate::rota::Footprint;

const USUAL_KEEP: Duration = Duration::minutes(60);

/// A host's hours, services and policies. Parse it from the text of a host file, or use [`builder`](Self::builder).
#[derive(Debug, Clone)]
pub struct HostConfig {
    pub(crate) host: schcp_types::Host,
    url: Endpoint,
    pub(crate) endpoint: Endpoint,
    operator: Option<Operator>,
    pub(crate) policies: Policies,
    pub(crate) answer_within: Duration,
    pub(crate) meetings: bool,
    asks_for: Option<AsksFor>,
    owner: Option<PrincipalId>,
    pub(crate) hours: Hours,
    pub(crate) resources: Vec<Resource>,
    /// The positions in `resources`, in the order of their ids.
    positions_by_id: Box<[usize]>,
    pub(crate) services: List<ServiceConfig, 100>,
    unbookable: Vec<ConfigError>,
    /// If a backend keeps its time, about how many bookings fit in a week.
    pub(crate) backend_places: Option<u32>,
    /// Whether a mandate with an `aud` of `*` is accepted.
    pub allow_wildcard: bool,
    /// The file with the signing key, if the host file names one.
    pub key: Option<PathBuf>,
    /// Files with further keys to publish: earlier ones, and the next.
    pub other_keys: Vec<PathBuf>,
    /// The other calendars whose busy time is not offered.
    pub calendars: Vec<CalendarSource>,
    /// How often those are read again.
    pub refresh: Duration,
    /// Where its owner hears of bookings.
    pub notify: Notify,
}

impl HostConfig {
    /// The host's id.
    pub fn id(&self) -> &HostId {
        &self.host.id
    }

    /// The zone that it keeps its hours in.
    pub fn timezone(&self) -> Zone {
        self.host.timezone
    }

    /// Its public URL. Its endpoint and its listing are under this.
    pub fn url(&self) -> &Endpoint {
        &self.url
    }

    /// The URL above its routes.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// How far ahead its furthest start can be.
    pub fn horizon(&self) -> Duration {
        self.services().filter_map(|service| service.horizon).max().unwrap_or_default()
    }

    /// The same, with the files that it names taken to be in `folder`.
    pub fn in_folder(mut self, folder: &Path) -> Self {
        for path in self.key.iter_mut().chain(&mut self.other_keys) {
            *path = folder.join(&path);
        }
        for source in &mut self.calendars {
            source.place_in(folder);
        }
        self
    }

    /// Where it serves its discovery document.
    pub fn discovery_url(&self) -> HttpsUrl {
        let url = match (&self.operator, &self.host.domain) {
            (None, Some(domain)) => domain.discovery_url().into(),
            _ => format!("{}/scheduling.json", self.url),
        };
        url.parse().expect("a checked URL and a constant path")
    }

    /// Whose key may give the owner's commands. Only a person's calendar publishes it.
    pub fn owner(&self) -> Option<PrincipalId> {
        self.owner
    }

    /// Its services, as guests see them.
    pub fn services(&self) -> impl Iterator<Item = &Service> {
        self.services.iter().map(|service| &service.public)
    }

    /// Whether a backend says which times are free, in place of its hours and resources.
    pub fn has_backend(&self) -> bool {
        self.backend_places.is_some()
    }

    /// The time that is kept for an open-ended booking of `service`.
    pub fn keep(&self, service: &ServiceId) -> Duration {
        self.service(service).map_or(USUAL_KEEP, |service| service.takes)
    }

    /// The services that can never have a slot, each with its line.
    ///
    /// They do not stop the host, whose other services and bookings still need serving. This goes by
    /// the opening hours, so it means nothing for a host that is given a backend.
    pub fn unbookable(&self) -> &[ConfigError] {
        &self.unbookable
    }

    /// The domains of the servers that its file names: its own, its operator's, its calendars' and
    /// its owner's webhook's.
    pub fn named_domains(&self) -> Vec<String> {
        let mut domains = vec![self.url.host().to_owned()];
        domains.extend(self.host.domain.iter().map(ToString::to_string));
        domains.extend(self.operator.iter().map(|operator| operator.domain.to_string()));

        let mut urls: Vec<_> = self.host.contact.iter().flat_map(|contact| &contact.url).collect();
        urls.extend(&self.notify.webhook);
        for source in &self.calendars {
            if let CalendarLocation::Url(url) = &source.location {
                urls.push(url);
            }
        }
        domains.extend(urls.iter().filter_map(|url| url.to_url().domain().map(String::from)));
        domains
    }

    pub(crate) fn service(&self, id: &ServiceId) -> Option<&ServiceConfig> {
        self.services.iter().find(|service| service.public.id == *id)
    }

    pub(crate) fn discovery(&self, keys: List<Jwk, 32>) -> DiscoveryDocument {
        DiscoveryDocument {
            schcp: Version::V0_4,
            host: self.host.clone(),
            endpoint: self.endpoint.clone(),
            operator: self.operator.clone(),
            keys,
            capabilities: [Capability::Webhooks, Capability::Listing, Capability::Revoking]
                .into_iter()
                .chain(self.meetings.then_some(Capability::Meetings))
                .chain(self.asks_for.map(|_| Capability::GuestDetails))
                .collect(),
            services: self.services.map(|service| service.public.clone()),
            policies: self.policies,
            asks_for: self.asks_for,
        }
    }
}

impl FromStr for HostConfig {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let file: file::HostFile =
            toml::from_str(text).map_err(|error| mistake::unreadable(&error, text))?;
        check::host(file, |mistake| mistake.located_in(text))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct ServiceConfig {
    pub(crate) public: Service,
    /// Its duration, or the time kept for an open-ended one.
    pub(crate) takes: Duration,
    pub(crate) step: Duration,
    pub(crate) buffer_before: Duration,
    pub(crate) buffer: Duration,
    /// A booking takes one resource from each list. There is at least one list, and no resource is
    /// in two. Each has positions among the host's resources, in order of preference.
    pub(crate) needs: Vec<Vec<usize>>,
    pub(crate) price: Option<Price>,
}

impl ServiceConfig {
    /// The index of the list that has the resource at `position`.
    pub(crate) fn need_with(&self, position: usize) -> Option<usize> {
        self.needs.iter().position(|need| need.contains(&position))
    }

    pub(crate) fn footprint(&self) -> Footprint {
        let Self { buffer_before, takes, buffer, step, .. } = *self;
        Footprint { buffer_before, takes, buffer, step: Some(step) }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Price {
    pub(crate) total: Money,
    pub(crate) lines: List<Line, 10>,
}
