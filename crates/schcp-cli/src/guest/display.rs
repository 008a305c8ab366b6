//! Slots, terms, bookings and refusals, for people.

use std::io;

use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::{Error, Host};
use schcp_contracts::{Contract, Offer, Receipt};
use schcp_types::{
    Authorization, AvailableSlot, Contact, HostAnswer, MemberName, Place, Reason, Remedy, Zone,
};
use serde_json::json;

use super::saved::SavedFile;
use crate::local_time::{show, show_slot};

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
    let (terms, document) = (offer.claims(), host.document());
    let service = document
        .service(&terms.service_id)
        .map_or(terms.service_id.as_str(), |service| service.name.as_str());
    let vouched = match (host.authorization(), &document.host.domain) {
        (Authorization::OperatorAsserted, _) | (_, None) => {
            format!("on the word of {} alone", document.endpoint.host())
        }
        (_, Some(domain)) => domain.to_string(),
    };
    warn(format_args!("{service} at {} ({vouched})", terms.host.name));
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

/// A meeting's terms. The names are the organizer's word, so each comes with its calendar's domain.
pub(crate) fn contract_lines(contract: &Contract, zone: Zone) -> Vec<String> {
    let terms = contract.claims();
    let members = terms.members.iter().map(|member| {
        let role =
            if member.name == MemberName::Person(terms.iss) { ", who organizes" } else { "" };
        match (&member.display_name, &member.calendar) {
            (Some(name), Some(calendar)) => {
                format!("  With   {name} ({}){role}", calendar.endpoint.host())
            }
            _ => format!("  With   {}{role}", member.name),
        }
    });
    let facts = [
        format!("  When   {}", show_slot(terms.slot, zone)),
        format!("  Where  {}", place(&terms.place)),
    ];
    let deadline = format!("  It lapses unless all accept by {}.", show(terms.deadline, zone));
    facts.into_iter().chain(members).chain([deadline]).collect()
}

pub(super) fn print_booking(
    file: &SavedFile,
    receipt: &Receipt,
    zone: Zone,
    as_json: bool,
) -> io::Result<()> {
    let (booking, reference) = (receipt.booking(), file.reference());
    if as_json {
        return print_json(
            &json!({ "reference": reference, "file": file.path.to_string_lossy(), "booking": booking, "receipt": receipt.token() }),
        );
    }
    print_line(format_args!(
        "Booking {reference} is {}: {} at {}",
        booking.status, booking.event.title, file.saved.discovery.host.name
    ))?;
    print_line(format_args!("  When   {}", show_slot(booking.slot, zone)))?;
    if let Some(waiting) = &booking.proposal {
        print_line(format_args!(
            "         a move to {} waits for the host",
            show_slot(waiting.slot, zone)
        ))?;
    }
    if let Some(refused) = &booking.change_refused {
        let why =
            if refused.reason == HostAnswer::HostDeclined { "declined" } else { "did not answer" };
        print_line(format_args!("         the host {why} the last move"))?;
    }
    if let Some(deadline) =
        booking.answer_by.or(booking.proposal.as_ref().map(|waiting| waiting.answer_by))
    {
        print_line(format_args!(
            "         the host has until {} to answer; `schcp show {reference}` asks again",
            show(deadline, zone)
        ))?;
    }
    print_line(format_args!("  Where  {}", place(&booking.place)))?;
    booking.total.iter().try_for_each(|total| print_line(format_args!("  Total  {total}")))?;
    print_line(format_args!(
        "  The host's receipt is verified, and kept in {}",
        file.path.display()
    ))
}

/// A confirmation that was never answered made no booking.
#[derive(Debug, thiserror::Error)]
#[error("It was never booked, so there is nothing to cancel. Its hold is released.")]
pub(super) struct NeverBooked;

/// A host's or the network's "no" is exit status 1, with what can be done. Other errors pass through.
pub(crate) fn explain_failure(error: anyhow::Error) -> anyhow::Result<Exit> {
    let cause = error.downcast_ref::<Error>();
    if cause.is_none() && !error.is::<NeverBooked>() {
        return Err(error);
    }
    warn(format_args!("{error:#}"));
    if matches!(cause, Some(Error::Rejected(why)) if why.fault == schcp_contracts::Fault::TermsMismatch)
    {
        warn(
            "  Ask the host. Any receipts that you have are kept, and `schcp cancel` still works.",
        );
    }
    if let Some(refusal) = cause.and_then(Error::refusal) {
        if refusal.is(Reason::NotAContact) {
            warn("  Ask its owner to add your id, which `schcp id` prints.");
        }
        for remedy in &refusal.remedies {
            match remedy {
                Remedy::Contact(Contact { phone, url }) => {
                    let ways: Vec<_> = phone
                        .iter()
                        .map(|phone| phone.as_str())
                        .chain(url.iter().map(|url| url.as_str()))
                        .collect();
                    warn(format_args!("  To reach a person: {}", ways.join(", ")));
                }
                Remedy::Retry { .. } if refusal.is(Reason::TooManyBookings) => {
                    warn("  Cancel one, or wait until one has passed.")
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
    Ok(Exit::No)
}

pub(crate) fn place(place: &Place) -> String {
    place.describe().unwrap_or_else(|| "at the host's own place".into())
}
