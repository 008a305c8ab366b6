//! Saying where one booking stands.

use anyhow::Context;
use canonical_jose::Sha256Digest;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::{Booking, Dispute, Error, Standing, Terms};
use schcp_contracts::Receipt;
use schcp_types::{HostAnswer, Zone};
use serde_json::{Value, json};

use super::booking_file::BookingFile;
use super::display::{place, ways_to_reach};
use crate::local_time::{show, show_slot};

/// A booking after a command has acted on it.
pub(super) struct Report {
    file: BookingFile,
    is_saved: bool,
    zone: Zone,
    as_json: bool,
}

impl Report {
    /// Saves what is now known. What the host has done is done even if that fails, so it is said
    /// and the command goes on.
    pub(super) fn keep(mut file: BookingFile, zone: Zone, as_json: bool) -> Self {
        let saved = file.keep();
        if let Err(error) = &saved {
            warn(not_saved(&file, error));
        }
        Self { file, is_saved: saved.is_ok(), zone, as_json }
    }

    pub(super) fn booking(&self) -> &Booking {
        &self.file.record.booking
    }

    pub(super) fn reference(&self) -> String {
        self.file.reference()
    }

    /// Yes if host and guest agree on the booking, whatever its status.
    pub(super) fn print(&self) -> anyhow::Result<Exit> {
        if self.as_json {
            let mut json = as_json(&self.file);
            json["file"] = json!(self.file.path().to_string_lossy());
            json["saved"] = json!(self.is_saved);
            json["receipt"] = json!(self.booking().receipt().map(Receipt::token));
            print_json(&json)?;
        } else {
            self.lines().iter().try_for_each(print_line)?;
        }
        Ok(self.booking().receipt().is_some().into())
    }

    /// Fails with `error`, and what it leaves known of the booking.
    pub(super) fn fail(&self, error: Error) -> anyhow::Result<Exit> {
        let booking = self.booking();
        let finds_out = format!("`schcp show {}` finds out", self.reference());
        let known = match booking.standing() {
            standing if standing.is_unbooked() => "nothing was booked".into(),
            standing if standing.is_at_odds() && matches!(error, Error::Standing(_)) => {
                return self.print();
            }
            standing if standing.is_at_odds() => {
                self.print()?;
                return Err(error.into());
            }
            Standing::Unanswered => format!("it may or may not be booked; {finds_out}"),
            _ if booking.unanswered_move().is_some() => {
                format!("it may or may not have moved; {finds_out}")
            }
            standing if matches!(error, Error::NoAnswer(_) | Error::Discovery(_)) => {
                format!("the booking {standing}, {}", last_heard(booking.heard_at(), self.zone))
            }
            _ => return Err(error.into()),
        };
        Err(error).context(known)
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let booking = self.booking();
        let standing = booking.standing();
        let mut lines =
            vec![format!("Booking {} {standing}: {}", self.reference(), title(booking))];
        match (booking.receipt(), booking.dispute()) {
            (Some(receipt), _) => self.describe_agreed(receipt, &mut lines),
            (None, Some(dispute)) => self.describe_dispute(dispute, &mut lines),
            (None, None) => self.describe_absence(&mut lines),
        }
        lines
    }

    fn describe_agreed(&self, receipt: &Receipt, lines: &mut Vec<String>) {
        let booking = receipt.booking();
        let asks_again = format!("`schcp show {}` asks again", self.reference());
        lines.push(format!("  When   {}", show_slot(booking.slot, self.zone)));
        if let Some(waiting) = &booking.proposal {
            let to = show_slot(waiting.slot, self.zone);
            lines.push(format!("         a move to {to} waits for the host"));
        }
        if let Some(offer) = self.booking().unanswered_move() {
            let to = show_slot(offer.claims().slot, self.zone);
            lines.push(format!("         a move to {to} was never answered; {asks_again}"));
        }
        if let Some(refused) = &booking.change_refused {
            let answer = match refused.reason {
                HostAnswer::HostDeclined => "declined",
                HostAnswer::HostDidNotAnswer => "did not answer",
            };
            lines.push(format!("         the host {answer} the last move"));
        }
        let move_deadline = booking.proposal.as_ref().map(|waiting| waiting.answer_by);
        if let Some(deadline) = booking.answer_by.or(move_deadline) {
            let deadline = show(deadline, self.zone);
            lines.push(format!("         the host has until {deadline} to answer; {asks_again}"));
        }
        lines.push(format!("  Where  {}", place(&booking.place)));
        lines.extend(booking.total.map(|total| format!("  Total  {total}")));
        if !self.booking().is_agreed_here() {
            lines.push(
                "  These terms are the host's word, and were not agreed on this device.".into(),
            );
        }
        lines.push(match self.is_saved {
            true => format!("  The host's receipt is verified, and kept in {}", self.path()),
            false => "  The host's receipt is verified, and could not be saved.".into(),
        });
    }

    fn describe_dispute(&self, dispute: Dispute<'_>, lines: &mut Vec<String>) {
        let booking = self.booking();
        let reference = self.reference();
        lines.push(format!("  {}  {}", own_side(booking), agreed_version(booking, self.zone)));
        lines.push(format!("  The host has   {}", hosts_version(booking, dispute, self.zone)));
        lines.push(match booking.standing() {
            Standing::Changed => "  You may have moved it from another device.".into(),
            _ => "  The host may have restored a backup.".into(),
        });
        let accept = accept_command(&reference, dispute);
        lines.push(format!("  To accept the host's version: {accept}"));
        lines.push(format!("  To cancel it: schcp cancel {reference}"));
        lines.extend(self.contact_line());
        if self.is_saved {
            lines.push(format!("  All that the host signed is kept in {}", self.path()));
        }
    }

    fn describe_absence(&self, lines: &mut Vec<String>) {
        let booking = self.booking();
        lines.push(format!("  {}  {}", own_side(booking), summary(&booking.terms(), self.zone)));
        let advice = match booking.standing() {
            Standing::Missing => "  Do not count on that time. Ask the host, or book again.",
            Standing::Untraceable => {
                "  The host shows no booking for it, and nothing here can cancel one. Ask the host."
            }
            _ => return,
        };
        lines.push(advice.into());
        lines.extend(self.contact_line());
        lines.push(format!("  All that the host signed is kept in {}", self.path()));
    }

    fn contact_line(&self) -> Option<String> {
        let contact = self.booking().discovery().host.contact.as_ref()?;
        Some(format!("  To reach a person: {}", ways_to_reach(contact)))
    }

    fn path(&self) -> std::path::Display<'_> {
        self.file.path().display()
    }
}

/// `booking` is the host's only while it is as agreed, so that no reader takes it for more.
pub(super) fn as_json(file: &BookingFile) -> Value {
    let booking = &file.record.booking;
    let mut json = json!({
        "reference": file.reference(),
        "host": booking.discovery().host.name,
        "standing": booking.standing(),
        "agreed_here": booking.is_agreed_here(),
        "heard_at": booking.heard_at(),
        "booking": booking.receipt().map(Receipt::booking),
    });
    if booking.receipt().is_none() {
        json["agreed"] = json!(booking.terms());
    }
    if let Some(dispute) = booking.dispute() {
        json["host_has"] = json!(dispute.current.booking());
        json["accept_code"] = json!(version_code(dispute.version));
    }
    if let Some(offer) = booking.unanswered_move() {
        json["unanswered_move"] = json!(Terms::from(offer));
    }
    json
}

/// What to say when the host has been heard and the file could not take it.
pub(super) fn not_saved(file: &BookingFile, error: &anyhow::Error) -> String {
    let booking = &file.record.booking;
    let standing = booking.standing();
    let state = match standing {
        Standing::Booked(status) if !status.has_ended() => format!("is made, and {standing}"),
        _ => standing.to_string(),
    };
    let reference = file.reference();
    format!(
        "The booking {state}, but that is not saved here: {error:#}. \
        Once that is put right, `schcp show {reference}` saves it."
    )
}

/// `Oil change at Maple Street Auto`
pub(super) fn title(booking: &Booking) -> String {
    let document = booking.discovery();
    let service_id = booking.terms().service_id;
    let signed = booking.agreed_receipt().map(|receipt| &receipt.booking().event.title);
    let name = signed.or(document.service(&service_id).map(|service| &service.name));
    let name = name.map_or(service_id.as_str(), |name| name.as_str());
    format!("{name} at {}", document.host.name)
}

/// The label of the terms that are kept here, as wide as "The host has ".
pub(super) fn own_side(booking: &Booking) -> &'static str {
    if booking.is_agreed_here() { "You agreed to" } else { "It was listed" }
}

pub(super) fn agreed_version(booking: &Booking, zone: Zone) -> String {
    match booking.agreed_receipt() {
        Some(receipt) => signed_version(receipt, zone),
        None => summary(&booking.terms(), zone),
    }
}

/// With whatever else differs, so that the person sees all that they would accept.
pub(super) fn hosts_version(booking: &Booking, dispute: Dispute<'_>, zone: Zone) -> String {
    let agreed = booking.terms();
    let current = dispute.current.claims();
    let mut parts = vec![signed_version(dispute.current, zone)];
    if current.booking.service_id != agreed.service_id {
        parts.push(format!("for the service {}", current.booking.service_id));
    }
    if current.booking.place != agreed.place {
        parts.push(format!("at another place: {}", place(&current.booking.place)));
    }
    if current.retention != booking.retention() {
        parts.push(format!("keeping your details for {}", current.retention));
    }
    parts.join(", ")
}

pub(super) fn accept_command(reference: &str, dispute: Dispute<'_>) -> String {
    format!("schcp show {reference} --accept {}", version_code(dispute.version))
}

/// Short enough to type.
pub(super) fn version_code(version: Sha256Digest) -> String {
    format!("{:.16}", version.to_string())
}

pub(super) fn last_heard(at: Option<schcp_types::Timestamp>, zone: Zone) -> String {
    match at {
        Some(at) => format!("as last heard {}", show(at, zone)),
        None => "with no answer yet".into(),
    }
}

fn signed_version(receipt: &Receipt, zone: Zone) -> String {
    let booking = receipt.booking();
    let mut text = format!("{}, {}", summary(&receipt.into(), zone), booking.status);
    if let Some(waiting) = &booking.proposal {
        text += &format!(", with a move to {} waiting", show_slot(waiting.slot, zone));
    }
    text
}

fn summary(terms: &Terms, zone: Zone) -> String {
    let when = show_slot(terms.slot, zone);
    match terms.total {
        Some(total) => format!("{when}, {total}"),
        None => format!("{when}, no price stated"),
    }
}
