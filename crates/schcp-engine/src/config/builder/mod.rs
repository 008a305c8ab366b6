//! A host described in code. It fills in what a host file would, so both get the same checks and defaults.

mod hours;
mod service;

use std::num::NonZeroU16;

use schcp_types::{
    Access, Approval, ClosedMandate, Contact, Domain, Duration, GuestDetail, HostId, HostKind,
    HttpsUrl, Label, Note, PrincipalId, Zone,
};
use toml::Spanned;

pub use self::hours::OpeningHours;
pub use self::service::ServiceBuilder;
use super::file::{HostFile, ResourceFile};
use super::{CalendarSource, ConfigError, HostConfig, Notify, check};

/// Builds a [`HostConfig`]. Each method is the key of the same name in a host file, with the same default.
///
/// ```
/// use schcp_engine::{HostConfig, OpeningHours, ServiceBuilder};
/// use schcp_types::{Contact, Duration, Length, Weekday};
///
/// let contact = Contact { phone: Some("+49 30 5550100".parse()?), url: None };
/// let hours = OpeningHours::new().weekly(Weekday::Mon, "09:00".parse()?.."17:00".parse()?);
/// let cut = ServiceBuilder::new("cut".parse()?, "Haircut".parse()?, Length::Fixed(Duration::minutes(30)))
///     .price("35 EUR".parse()?);
///
/// let url = "https://shop.example".parse()?;
/// let shop = HostConfig::builder("shop".parse()?, "The Shop".parse()?, url, "Europe/Berlin".parse()?)
///     .contact(contact)
///     .hours(hours)
///     .service(cut)
///     .build()?;
/// assert_eq!(shop.endpoint().as_str(), "https://shop.example/schcp");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct HostBuilder {
    file: HostFile,
    names: Names,
    hours: OpeningHours,
    resources: Vec<ResourceBuilder>,
    services: Vec<ServiceBuilder>,
}

impl HostConfig {
    /// Starts on a host whose endpoint will be `url` and `/schcp`. Its bookings are stored under `id`.
    pub fn builder(id: HostId, name: Label, url: HttpsUrl, timezone: Zone) -> HostBuilder {
        let mut names = Names::default();
        let file = HostFile::with_only(
            names.of("id", id),
            name,
            names.of("url", url.to_string()),
            names.of("timezone", timezone),
        );
        HostBuilder {
            file,
            names,
            hours: OpeningHours::new(),
            resources: Vec::new(),
            services: Vec::new(),
        }
    }
}

impl HostBuilder {
    /// How a refused guest reaches a person. A business must give this.
    pub fn contact(mut self, contact: Contact) -> Self {
        self.file.phone = contact.phone;
        self.file.contact_url = contact.url;
        self
    }

    /// Where it is.
    pub fn address(mut self, address: Note) -> Self {
        self.file.address = Some(address);
        self
    }

    /// Something that can be booked. A host needs at least one.
    pub fn service(mut self, service: ServiceBuilder) -> Self {
        self.services.push(service);
        self
    }

    /// When it is open. A host with a backend needs no hours.
    pub fn hours(mut self, hours: OpeningHours) -> Self {
        self.hours = hours;
        self
    }

    /// A member of staff, a room or a bay.
    pub fn resource(mut self, resource: ResourceBuilder) -> Self {
        self.resources.push(resource);
        self
    }

    /// How many bookings may overlap, if there are no resources.
    pub fn capacity(mut self, places: NonZeroU16) -> Self {
        self.file.capacity = Some(self.names.of("capacity", places));
        self
    }

    /// Another calendar, whose busy time is not offered.
    pub fn calendar(mut self, source: CalendarSource) -> Self {
        self.file.calendars.push(source);
        self
    }

    /// How often those calendars are read.
    pub fn refresh(mut self, every: Duration) -> Self {
        self.file.refresh = Some(self.names.of("refresh", every));
        self
    }

    /// Where the owner hears of bookings.
    pub fn notify(mut self, notify: Notify) -> Self {
        self.file.notify = notify;
        self
    }

    /// Whose key may give the owner's commands. Your own code needs none.
    pub fn owner(mut self, owner: PrincipalId) -> Self {
        self.file.owner = Some(owner);
        self
    }

    /// Whether it is a business, or its owner's own calendar.
    pub fn kind(mut self, kind: HostKind) -> Self {
        self.file.kind = Some(self.names.of("kind", kind));
        self
    }

    /// Who may see and book its time.
    pub fn access(mut self, access: Access) -> Self {
        self.file.access = Some(self.names.of("access", access));
        self
    }

    /// Whether each booking and move waits for approval.
    pub fn approval(mut self, approval: Approval) -> Self {
        self.file.approval = Some(self.names.of("approval", approval));
        self
    }

    /// How long those wait, unless they would start sooner.
    pub fn answer_within(mut self, wait: Duration) -> Self {
        self.file.answer_within = Some(self.names.of("answer_within", wait));
        self
    }

    /// Whether a business may be a member of meetings.
    pub fn meetings(mut self, takes_part: bool) -> Self {
        self.file.meetings = Some(self.names.of("meetings", takes_part));
        self
    }

    /// Whether the person must sign each offer.
    pub fn closed_mandate(mut self, policy: ClosedMandate) -> Self {
        self.file.closed_mandate = policy;
        self
    }

    /// Whether a mandate that is addressed to any host is accepted.
    pub fn allow_wildcard(mut self, allow: bool) -> Self {
        self.file.allow_wildcard = allow;
        self
    }

    /// What guests are asked to give with a booking. With a phone and an email, either will do.
    pub fn asks_for(mut self, details: impl IntoIterator<Item = GuestDetail>) -> Self {
        self.file.asks_for = details.into_iter().collect();
        self
    }

    /// The longest hold, from a minute to a day.
    pub fn max_hold(mut self, longest: Duration) -> Self {
        self.file.max_hold = Some(self.names.of("max_hold", longest));
        self
    }

    /// How long after a booking a guest's details are kept.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.file.retention = Some(retention);
        self
    }

    /// The platform that serves its URL.
    pub fn operator(mut self, operator: Domain) -> Self {
        self.file.operator = Some(self.names.of("operator", operator));
        self
    }

    /// Its own domain, if it is on a platform and has shown that it controls one.
    pub fn domain(mut self, domain: Domain) -> Self {
        self.file.domain = Some(self.names.of("domain", domain));
        self
    }

    /// Checks the whole.
    ///
    /// # Errors
    ///
    /// The first mistake. Its `fix` starts with the setting that it is about, and its `line` is 0.
    pub fn build(self) -> Result<HostConfig, ConfigError> {
        let Self { mut file, mut names, hours, resources, services } = self;
        (file.hours, file.dates) = hours.into_file("hours", &mut names)?;
        for resource in resources {
            file.resources.push(resource.into_file(&mut names)?);
        }
        for service in services {
            file.services.push(service.into_file(&mut names));
        }
        check::host(file, |mistake| error(&names.0[mistake.at.start], &mistake.fix))
    }
}

/// A member of staff, a room or a bay, for [`HostBuilder::resource`].
#[derive(Debug, Clone)]
#[must_use]
pub struct ResourceBuilder {
    id: Label,
    name: Option<Label>,
    capacity: Option<NonZeroU16>,
    hours: OpeningHours,
}

impl ResourceBuilder {
    /// A resource with one place, which works whenever the host is open.
    pub fn new(id: Label) -> Self {
        Self { id, name: None, capacity: None, hours: OpeningHours::new() }
    }

    /// What the owner calls it. Guests see this only where they may ask for it by name.
    pub fn name(mut self, name: Label) -> Self {
        self.name = Some(name);
        self
    }

    /// How many bookings it takes at once.
    pub fn capacity(mut self, places: NonZeroU16) -> Self {
        self.capacity = Some(places);
        self
    }

    /// Its own hours, within the host's. With no weekly opening among them, it keeps the host's week.
    pub fn hours(mut self, hours: OpeningHours) -> Self {
        self.hours = hours;
        self
    }

    fn into_file(self, names: &mut Names) -> Result<ResourceFile, ConfigError> {
        let name = format!("the resource {}", self.id);
        let (weekly, dates) = self.hours.into_file(&name, names)?;
        Ok(ResourceFile {
            id: names.of(name, self.id),
            name: self.name,
            capacity: self.capacity,
            calendars: Vec::new(),
            hours: (!weekly.is_empty()).then_some(weekly),
            dates,
        })
    }
}

/// What each value is called. Where a file's value has its place in the text, one here has its place in this list.
#[derive(Default)]
struct Names(Vec<String>);

impl Names {
    fn of<T>(&mut self, name: impl Into<String>, value: T) -> Spanned<T> {
        let index = self.0.len();
        self.0.push(name.into());
        Spanned::new(index..index + 1, value)
    }
}

fn error(name: &str, fix: &str) -> ConfigError {
    ConfigError { line: 0, text: String::new(), fix: format!("{name}: {fix}") }
}
