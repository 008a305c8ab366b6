//! Slots, terms and refusals, for people.

use std::io;

use cli_support::{Exit, print_line, warn};
use schcp_client::{Error, Host};
use schcp_contracts::{Contract, Fault, Offer};
use schcp_types::{
    Authorization, AvailableSlot, Contact, DISCOVERY_PATH, Domain, HttpsUrl, Limited, MemberName,
    Place, Reason, Refusal, Remedy, Zone,
};

use crate::local_time::{show, show_slot};

pub(super) const ADDRESS_LIMIT: &str =
    "The limit is on this network address, which other people may be using too.";

pub(crate) fn print_slots(slots: &[AvailableSlot], zone: Zone) -> io::Result<()> {
    if slots.is_empty() {
        return print_line("Nothing is free then. Try another --from and --to.");
    }
    let total =
        |free: &AvailableSlot| free.total.map(|total| format!("  {total}")).unwrap_or_default();
    slots.iter().try_for_each(|free| print_line(show_slot(free.slot, zone) + &total(free)))
}

/// On standard error, beside the question, so that standard output is the result alone.
pub(super) fn show_terms(offer: &Offer, host: &Host, zone: Zone) {
    let terms = offer.claims();
    let document = host.document();
    let service = document
        .service(&terms.service_id)
        .map_or(terms.service_id.as_str(), |service| service.name.as_str());
    warn(format_args!("{service} at {} ({})", terms.host.name, vouched_by(host)));
    warn(format_args!("  When   {}", show_slot(terms.slot, zone)));
    if show_slot(terms.slot, document.host.timezone) != show_slot(terms.slot, zone) {
        warn(format_args!(
            "         which for the host is {}",
            show(terms.slot.start, document.host.timezone)
        ));
    }
    warn(format_args!("  Where  {}", place(&terms.place)));
    match (terms.total, &terms.lines) {
        (Some(total), Some(lines)) => {
            warn(format_args!("  Total  {total}, which is not paid now"));
            lines
                .iter()
                .filter(|_| lines.len() > 1)
                .for_each(|line| warn(format_args!("         {}: {}", line.label, line.amount)));
        }
        _ => warn("  Total  no price is stated"),
    }
    let days = terms.retention.as_millis().div_ceil(86_400_000);
    warn(format_args!(
        "  Cancelling is free. The host keeps your details for up to {days} days afterwards."
    ));
    warn(format_args!("  It is held for you until {}.", show(terms.exp.instant(), zone)));
}

/// Why a host is believed to be what it calls itself.
pub(super) fn vouched_by(host: &Host) -> String {
    let document = host.document();
    match (host.authorization(), &document.host.domain) {
        (Authorization::OperatorAsserted, _) | (_, None) => {
            format!("on the word of {} alone", document.endpoint.host())
        }
        (_, Some(domain)) => domain.to_string(),
    }
}

/// The shortest way to name the host whose discovery document is at `source`.
pub(super) fn host_argument(source: &HttpsUrl) -> String {
    let origin = source.as_str().strip_suffix(DISCOVERY_PATH).unwrap_or_default();
    match origin.trim_start_matches("https://").parse::<Domain>() {
        Ok(domain) => domain.to_string(),
        Err(_) => source.to_string(),
    }
}

/// A meeting's terms.
pub(crate) fn contract_lines(contract: &Contract, zone: Zone) -> Vec<String> {
    let terms = contract.claims();
    let mut lines = vec![
        format!("  When   {}", show_slot(terms.slot, zone)),
        format!("  Where  {}", place(&terms.place)),
    ];
    lines.extend(member_lines(contract).iter().map(|member| format!("  {member}")));
    lines.push(format!("  It lapses unless all accept by {}.", show(terms.deadline, zone)));
    lines
}

/// Who is in a meeting. The names are the organizer's word, so each comes with its calendar's domain.
pub(crate) fn member_lines(contract: &Contract) -> Vec<String> {
    let terms = contract.claims();
    let mut lines = Vec::new();
    for member in terms.members.iter() {
        let organizes = member.name == MemberName::Person(terms.iss);
        let role = if organizes { ", who organizes" } else { "" };
        lines.push(match (&member.display_name, &member.calendar) {
            (Some(name), Some(calendar)) => {
                format!("With   {name} ({}){role}", calendar.endpoint.host())
            }
            _ => format!("With   {}{role}", member.name),
        });
    }
    lines
}

/// A host's or the network's "no" is exit status 1, with what can be done. Other errors pass through.
pub(crate) fn explain_failure(error: anyhow::Error) -> anyhow::Result<Exit> {
    let Some(cause) = error.downcast_ref::<Error>() else {
        return Err(error);
    };
    warn(format_args!("{error:#}"));
    if matches!(cause, Error::Rejected(why) if why.fault == Fault::TermsMismatch) {
        warn(
            "  Ask the host. Any receipts that you have are kept, and `schcp cancel` still works.",
        );
    }
    if let Some(refusal) = cause.refusal() {
        print_remedies(refusal);
    }
    Ok(Exit::No)
}

fn print_remedies(refusal: &Refusal) {
    if refusal.is(Reason::NotAContact) {
        warn("  Ask its owner to add your id, which `schcp id` prints.");
    }
    match limited(refusal) {
        Some(Limited::Address) => warn(format_args!("  {ADDRESS_LIMIT}")),
        Some(Limited::Principal) if refusal.is(Reason::TooManyBookings) => {
            warn("  Cancel one, or wait until one has passed.");
            warn("  `schcp sync HOST` fetches any that were made elsewhere in your name.");
        }
        _ => {}
    }
    for remedy in &refusal.remedies {
        match remedy {
            Remedy::Contact(contact) => {
                warn(format_args!("  To reach a person: {}", ways_to_reach(contact)))
            }
            Remedy::Retry { after } => {
                warn(format_args!("  Try again in {} s.", after.as_millis().div_ceil(1000)))
            }
            Remedy::ChooseAnotherSlot => warn(
                "  `schcp slots` lists the free times. Times are in your zone, unless you give --zone.",
            ),
            Remedy::ApproveOffer { .. } | Remedy::NewMandate => {}
        }
    }
}

/// Whose limit a refusal is for, if the host says.
pub(super) fn limited(refusal: &Refusal) -> Option<Limited> {
    refusal.details.as_ref()?.limit
}

pub(super) fn ways_to_reach(contact: &Contact) -> String {
    let phone = contact.phone.as_ref().map(|phone| phone.as_str());
    let url = contact.url.as_ref().map(|url| url.as_str());
    Vec::from_iter(phone.into_iter().chain(url)).join(", ")
}

pub(crate) fn place(place: &Place) -> String {
    place.describe().unwrap_or_else(|| "at the host's own place".into())
}
