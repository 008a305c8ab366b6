//! Checks which resources a service takes, and makes the services that ask for one by name.

use schcp_types::{Label, ServiceId};
use toml::Spanned;

use crate::config::file::{ResourceList, ServiceFile};
use crate::config::mistake::{Mistake, mistake};
use crate::config::{Resource, ServiceConfig};

/// The lists that one booking has met are kept as the bits of a byte.
const MAX_NEEDS: usize = 8;

/// The service's lists, as positions in `resources`. With none given, it has one list of them all.
pub(super) fn needs(
    file: &ServiceFile,
    resources: &[Resource],
) -> Result<Vec<Vec<usize>>, Mistake> {
    match (&file.resources, &file.needs) {
        (None, None) => Ok(vec![(0..resources.len()).collect()]),
        (Some(list), None) if list.get_ref().is_empty() => {
            Err(mistake(list, "name at least one, or leave resources out to use all"))
        }
        (Some(list), None) => Ok(vec![positions(list, resources)?]),
        (None, Some(lists)) => separate_lists(lists, resources),
        (Some(list), Some(_)) => {
            Err(mistake(list, "give resources or needs, not both; make this a list in needs"))
        }
    }
}

/// A copy of `service` for each resource in `by_name`, which only that resource of its list gives.
pub(super) fn by_name(
    service: &ServiceConfig,
    by_name: &ResourceList,
    resources: &[Resource],
) -> Result<Vec<ServiceConfig>, Mistake> {
    let mut services = Vec::new();
    for position in positions(by_name, resources)? {
        let resource = &resources[position];
        let Some(need) = service.need_with(position) else {
            let fix = format!("\"{}\" does not give this service; list it there too", resource.id);
            return Err(mistake(by_name, fix));
        };
        let Some(name) = &resource.name else {
            let fix = format!("give the resource \"{}\" a name, which guests see", resource.id);
            return Err(mistake(by_name, fix));
        };
        let too_long = |what: &str| {
            mistake(by_name, format!("with \"{}\", the service's {what}", resource.id))
        };
        let mut named = service.clone();
        named.needs[need] = vec![position];
        named.public.id = id_with(&service.public.id, resource)
            .ok_or_else(|| too_long("id passes 64 characters; shorten it"))?;
        named.public.name = format!("{} with {name}", service.public.name)
            .parse()
            .map_err(|_| too_long("name passes 120 characters; shorten it"))?;
        services.push(named);
    }
    Ok(services)
}

fn id_with(service: &ServiceId, resource: &Resource) -> Option<ServiceId> {
    let suffix = resource.id.0.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    format!("{service}-{suffix}").parse().ok()
}

fn separate_lists(
    lists: &Spanned<Vec<ResourceList>>,
    resources: &[Resource],
) -> Result<Vec<Vec<usize>>, Mistake> {
    if !(1..=MAX_NEEDS).contains(&lists.get_ref().len()) {
        let fix = format!(
            "give 1 to {MAX_NEEDS} lists, such as [[\"ana\", \"ben\"], [\"room-1\", \"room-2\"]]"
        );
        return Err(mistake(lists, fix));
    }
    let mut needs: Vec<Vec<usize>> = Vec::new();
    for list in lists.get_ref() {
        let need = positions(list, resources)?;
        if need.is_empty() {
            return Err(mistake(list, "name at least one resource in each list"));
        }
        if let Some(&twice) = needs.iter().flatten().find(|earlier| need.contains(earlier)) {
            let fix = format!("\"{}\" is in two lists; keep it in one", resources[twice].id);
            return Err(mistake(list, fix));
        }
        needs.push(need);
    }
    Ok(needs)
}

/// The positions in `resources` of those in `list`, each once.
fn positions(list: &ResourceList, resources: &[Resource]) -> Result<Vec<usize>, Mistake> {
    let mut positions = Vec::new();
    for id in list.get_ref() {
        match resources.iter().position(|resource| resource.id.0 == id.as_str()) {
            Some(position) if positions.contains(&position) => {}
            Some(position) => positions.push(position),
            None => return Err(mistake(list, no_such_resource(id, resources))),
        }
    }
    Ok(positions)
}

/// What to tell someone who names a resource that does not exist. It may only be misspelt.
fn no_such_resource(typed: &Label, resources: &[Resource]) -> String {
    let letters = |id: &str| id.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let is_meant = |resource: &&Resource| {
        let has_id = !resource.id.0.is_empty();
        let is_its_id = letters(&resource.id.0) == letters(typed.as_str());
        has_id && (is_its_id || resource.name.as_ref() == Some(typed))
    };
    match resources.iter().find(is_meant) {
        Some(Resource { id, .. }) => {
            format!("no resource has the id \"{typed}\"; write \"{id}\", exactly as its id is")
        }
        None => format!("add [[resources]] with id = \"{typed}\""),
    }
}
