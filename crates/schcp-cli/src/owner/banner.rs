//! What `schcp serve` prints as it starts.

use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddr;
use std::path::Path;

use schcp_engine::Host;
use schcp_host::Review;
use schcp_types::{DiscoveryDocument, HostId, Stranded, Zone};

use super::Database;
use crate::local_time::show_slot;

/// Where it serves. This comes first, since scripts read the address from the first line.
pub(super) fn serving(first_name: &str, hosts: usize, address: SocketAddr) -> String {
    match hosts {
        1 => format!("Serving {first_name} on http://{address}"),
        _ => format!("Serving {hosts} hosts on http://{address}"),
    }
}

/// Call it before the database is opened, which makes it.
pub(super) fn kept_in(database: &Database) -> String {
    let new = if database.is_new() { ", which is new and empty" } else { "" };
    format!("Bookings are kept in {database}{new}.")
}

/// Commands to try at one host.
pub(super) fn suggestions(host: &Host, address: SocketAddr) -> Vec<String> {
    let document = host.discovery();
    let target = target_argument(document);
    let routes = resolve_options(document, address);
    let mut choice = target.clone();
    if document.services.len() > 1 {
        choice += &format!(" --service {}", document.services[0].id);
    }
    let second_command = match document.host.owner {
        Some(_) => format!("host waiting {target}"),
        None => format!("book {choice}"),
    };
    vec![
        "To try it from this machine:".to_owned(),
        format!("  schcp slots {choice} {routes}"),
        format!("  schcp {second_command} {routes}"),
    ]
}

/// How to open the page of the host in `file`, if it has an owner.
pub(super) fn page(host: &Host, file: &Path) -> Option<String> {
    host.config().owner()?;
    Some(format!("To open your bookings page, run: schcp host page {}", file.display()))
}

/// How a command names this host.
fn target_argument(document: &DiscoveryDocument) -> String {
    if let Some(domain) = &document.host.domain {
        return domain.to_string();
    }
    let operator = document.operator.as_ref().expect("a host with no domain has an operator");
    format!("{} --host {}", operator.domain, document.host.id)
}

/// The options that send each of this host's domains to `address`.
fn resolve_options(document: &DiscoveryDocument, address: SocketAddr) -> String {
    let mut domains = BTreeSet::from([document.endpoint.host()]);
    if let Some(domain) = &document.host.domain {
        domains.insert(domain.as_str());
    }
    if let Some(operator) = &document.operator {
        domains.insert(operator.domain.as_str());
    }
    let options: Vec<_> =
        domains.iter().map(|domain| format!("--resolve {domain}=http://{address}")).collect();
    options.join(" ")
}

/// What the host files and the store disagree on. It names no guest, since it may end up in a log.
pub(super) fn findings(review: &Review, zones: &HashMap<&HostId, Zone>) -> Vec<String> {
    let mut lines = Vec::new();
    for (host, stranded) in &review.stranded {
        lines.push(format!("These bookings at {host} stand, but no longer fit its host file:"));
        lines.extend(stranded.iter().map(|one| format!("  {}", stranded_line(one, zones[host]))));
    }
    for (host, count) in &review.unserved {
        lines.push(format!(
            "The database has bookings to come ({count}) under the id {host}, which no host file \
             here names. Unless another `schcp serve` has that host, change its id back, or their time can be sold again."
        ));
    }
    lines
}

pub(super) fn stranded_line(stranded: &Stranded, zone: Zone) -> String {
    let Stranded { entry, slot, .. } = stranded;
    let when = show_slot(*slot, zone);
    format!("{}  {when}  {}: {}", entry.reference(), entry.booking.service_id, stranded.why())
}
