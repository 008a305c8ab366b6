//! Turns a parsed host file into a [`HostConfig`]: the rules that span several values, and the defaults.

mod needs;
mod participation;
mod resources;
mod service;
mod values;

use std::collections::HashMap;
use std::ops::Range;

use schcp_types::{
    AsksFor, Contact, Domain, Duration, Endpoint, HostKind, HttpsUrl, Operator, PlaceKind,
    Policies, ServiceId, Zone,
};
use toml::Spanned;

use self::participation::{Participation, participation};
use self::resources::{hours, resources};
use self::service::service;
use self::values::{DAY, MINUTE, TEN_YEARS, no_repeats, optional_within};
use super::file::{HostFile, ServiceFile};
use super::mistake::{Mistake, mistake};
use super::{CalendarSource, ConfigError, HostConfig, Resource, ResourceId, ServiceConfig};

/// Checks `file`, and notes the services that can never be booked.
///
/// `locate` says where in its source a mistake is.
pub(super) fn host(
    file: HostFile,
    locate: impl Fn(Mistake) -> ConfigError,
) -> Result<HostConfig, ConfigError> {
    let mut duration_spans: HashMap<ServiceId, Range<usize>> = HashMap::new();
    for service in &file.services {
        duration_spans.insert(service.id.get_ref().clone(), service.duration.span());
    }
    let mut config = checked(file).map_err(&locate)?;

    let mut unbookable = Vec::new();
    let mut at = 0..0;
    for service in config.services.iter() {
        // One that asks for a resource by name follows the service that it was made from.
        at = duration_spans.remove(&service.public.id).unwrap_or(at);
        if !config.has_room_for(service) {
            let fix = format!(
                "the service {} can never have a slot: it takes {}, and no opening of the host \
                 and one of its resources together is that long",
                service.public.id, service.takes
            );
            unbookable.push(locate(Mistake { at: at.clone(), fix }));
        }
    }
    config.unbookable = unbookable;
    Ok(config)
}

fn checked(file: HostFile) -> Result<HostConfig, Mistake> {
    let Urls { url, endpoint } = urls(&file.url)?;
    let domain = own_domain(&file, &url)?;
    let kind = file.kind.as_ref().map_or(HostKind::Business, |kind| *kind.get_ref());
    let is_person = kind == HostKind::Person;
    let Participation { access, approval, meetings } = participation(&file, is_person)?;
    let has_contact = file.phone.is_some() || file.contact_url.is_some();
    if !has_contact && !is_person {
        let fix = "add phone or contact_url, so that a refused guest can reach a person";
        return Err(mistake(&file.id, fix));
    }
    check_timezone(&file.timezone)?;

    let hours = hours(file.hours, file.dates)?;
    let mut calendars = file.calendars;
    for resource in &file.resources {
        let id = ResourceId(resource.id.get_ref().to_string());
        for source in &resource.calendars {
            calendars.push(CalendarSource { resource: Some(id.clone()), ..source.clone() });
        }
    }
    let resources = resources(file.resources, file.capacity, &hours)?;
    let mut positions_by_id: Box<[usize]> = (0..resources.len()).collect();
    positions_by_id.sort_by_key(|&position| &resources[position].id);

    let default_place = if is_person { PlaceKind::Elsewhere } else { PlaceKind::Host };
    let Ok(services) = services(file.services, &resources, default_place)?.try_into() else {
        let fix = "a host has 1 to 100 [[services]], counting one more for each id in a by_name";
        return Err(mistake(&file.id, fix));
    };

    let max_hold = optional_within(&file.max_hold, MINUTE..=DAY)?;
    let answer_within = optional_within(&file.answer_within, MINUTE..=TEN_YEARS)?;
    let refresh = optional_within(&file.refresh, MINUTE..=DAY)?;

    Ok(HostConfig {
        services,
        policies: Policies {
            access,
            closed_mandate: file.closed_mandate,
            approval,
            max_hold: max_hold.unwrap_or(Duration::minutes(10)),
            retention: file.retention.unwrap_or(Duration::days(90)),
        },
        host: schcp_types::Host {
            id: file.id.into_inner(),
            name: file.name,
            kind,
            domain,
            timezone: file.timezone.into_inner(),
            owner: file.owner.filter(|_| is_person),
            contact: has_contact.then_some(Contact { phone: file.phone, url: file.contact_url }),
            address: file.address,
        },
        operator: file.operator.map(|domain| Operator { domain: domain.into_inner(), name: None }),
        answer_within: answer_within.unwrap_or(DAY),
        meetings,
        asks_for: AsksFor::of(&file.asks_for),
        owner: file.owner,
        url,
        endpoint,
        hours,
        positions_by_id,
        resources,
        allow_wildcard: file.allow_wildcard,
        unbookable: Vec::new(),
        backend_places: None,
        key: file.key.map(|key| key.0),
        other_keys: file.other_keys.into_iter().map(|key| key.0).collect(),
        calendars,
        refresh: refresh.unwrap_or(Duration::minutes(5)),
        notify: file.notify,
    })
}

/// Each service of the file, followed by those that its `by_name` makes.
fn services(
    files: Vec<ServiceFile>,
    resources: &[Resource],
    default_place: PlaceKind,
) -> Result<Vec<ServiceConfig>, Mistake> {
    no_repeats(files.iter().map(|file| &file.id), "service")?;
    let mut ids: Vec<_> = files.iter().map(|file| file.id.get_ref().clone()).collect();

    // With no room to spare, since a platform keeps thousands of these lists.
    let mut services = Vec::with_capacity(files.len());
    for mut file in files {
        let by_name = file.by_name.take();
        let service = service(file, resources, default_place)?;
        services.push(service.clone());
        let Some(by_name) = by_name else { continue };
        for named in needs::by_name(&service, &by_name, resources)? {
            let id = &named.public.id;
            if ids.contains(id) {
                let fix = format!("this makes a second service with the id {id}; rename the other");
                return Err(mistake(&by_name, fix));
            }
            ids.push(id.clone());
            services.push(named);
        }
    }
    Ok(services)
}

/// EST is a real zone, but one with no summer time, which few who type it mean.
fn check_timezone(zone: &Spanned<Zone>) -> Result<(), Mistake> {
    if matches!(zone.get_ref().0.name(), "EST" | "MST" | "HST" | "GMT") {
        let fix = "this zone has no summer time; name a city, such as America/Toronto or \
                   Europe/London, or write UTC";
        return Err(mistake(zone, fix));
    }
    Ok(())
}

struct Urls {
    /// The file's `url`, with no final slash.
    url: Endpoint,
    /// Where the protocol's routes are, under `url`.
    endpoint: Endpoint,
}

fn urls(typed: &Spanned<String>) -> Result<Urls, Mistake> {
    let unusable = || {
        let fix = "expected the public https URL, such as https://shop.example; to try it \
                   locally, keep that and use --resolve";
        mistake(typed, fix)
    };
    let url: HttpsUrl = typed.get_ref().trim().parse().map_err(|_| unusable())?;
    let normalized = url.to_url();
    let base = normalized.as_str().trim_end_matches('/');
    Ok(Urls {
        url: base.parse().map_err(|_| unusable())?,
        endpoint: format!("{base}/schcp").parse().map_err(|_| unusable())?,
    })
}

/// The host's own domain, if it has one. `url` must be on the operator's domain or, with no operator, on this.
fn own_domain(file: &HostFile, url: &Endpoint) -> Result<Option<Domain>, Mistake> {
    let url_host = url.host();
    let Some(serving) = file.operator.as_ref().or(file.domain.as_ref()) else {
        return Ok(url_host.parse().ok());
    };
    if !serving.get_ref().covers(url_host) {
        let fix = format!(
            "url is on {url_host}, which is not on this domain; operator names the platform \
             that serves url"
        );
        return Err(mistake(serving, fix));
    }
    Ok(file.domain.clone().map(Spanned::into_inner))
}
