//! Bookings and offers as a model reads them. Times are in the host's zone.

use cli_support::agent::Refused;
use schcp_client::{Booking, Offered, Standing};
use schcp_types::DiscoveryDocument;
use serde_json::{Value, json};

use crate::guest::booking_file::BookingFile;
use crate::guest::details::asked_by;
use crate::guest::report;
use crate::local_time::show_slot;

pub(super) fn offer(offered: &Offered) -> Value {
    let offer = offered.offer();
    let terms = offer.claims();
    json!({
        "offer_sha256": offer.sha256(),
        "when": show_slot(terms.slot, offered.host().document().host.timezone),
        "expires_at": terms.exp.instant(),
        "terms": terms,
    })
}

/// `answer` with what the host would like to know of the person, if anything.
pub(super) fn with_what_is_asked(mut answer: Value, host: &DiscoveryDocument) -> Value {
    if let Some(asked) = asked_by(host) {
        answer["host_asks_for"] = json!(host.missing_details(None));
        answer["next"] = json!(format!(
            "The host asks for {asked}. Pass what the person is willing to give as `guest` to \
            book. Make nothing up: it books without them too."
        ));
    }
    answer
}

/// A booking's JSON, with its time in words.
pub(super) fn with_time(mut json: Value, booking: &Booking) -> Value {
    json["when"] = json!(show_slot(booking.terms().slot, booking.discovery().host.timezone));
    json
}

/// The booking if host and guest agree on it, and otherwise where it stands instead.
pub(super) fn booking(file: &BookingFile) -> Result<Value, Refused> {
    let booking = &file.record.booking;
    match booking.standing() {
        Standing::Booked(_) => Ok(with_time(report::as_json(file), booking)),
        _ => Err(standing(file)),
    }
}

/// Where a booking stands, as the reason why a call did not do what was asked.
pub(super) fn standing(file: &BookingFile) -> Refused {
    let booking = &file.record.booking;
    let reference = file.reference();
    let zone = booking.discovery().host.timezone;
    let mut reason = format!(
        "The booking {reference} {}. Agreed: {}.",
        booking.standing(),
        report::agreed_version(booking, zone)
    );
    let ask_host = "Tell the person not to count on it, and to ask the host.";
    let (code, remedy) = match booking.standing() {
        Standing::Held | Standing::Unanswered => {
            let offer = booking.first_offer().map(|offer| offer.sha256().to_string());
            let offer = offer.unwrap_or_default();
            ("unanswered", format!("Call book with offer_sha256 {offer}, or call cancel."))
        }
        Standing::NeverBooked => ("never_booked", "Hold a slot again if it is wanted.".into()),
        Standing::Untraceable => ("untraceable", ask_host.into()),
        Standing::Missing => ("booking_missing", ask_host.into()),
        Standing::Erased | Standing::Booked(_) => ("booking_ended", "Tell the person.".into()),
        Standing::Changed => ("not_agreed", "Tell the person both sets of terms.".into()),
        Standing::Contradicted => ("terms_mismatch", "Tell the person both sets of terms.".into()),
    };
    let Some(dispute) = booking.dispute() else {
        return Refused::new(code, reason, remedy);
    };
    reason += &format!(" The host has: {}.", report::hosts_version(booking, dispute, zone));
    let remedy = format!(
        "{remedy} You can cancel it. Only they can accept the host's version. They run: {}",
        report::accept_command(&reference, dispute)
    );
    Refused::new(code, reason, remedy)
}
