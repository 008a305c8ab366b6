//! A refusal as a model reads it, with what it can do next.

use cli_support::agent::Refused;
use schcp_client::Error;
use schcp_types::{Code, DiscoveryDocument, Limited, Reason, Refusal, Remedy};

use crate::guest::display::{ADDRESS_LIMIT, limited, ways_to_reach};
use crate::guest::misuse::{Misuse, Names};

const DISTRUST: &str = "Do not rely on this host. Tell the person.";

const ARGUMENTS: Names =
    Names { host_id: "host_id", service: "service", from: "from", to: "to", address: "address" };

/// Whether the person could allow it with another mandate.
pub(super) fn needs_mandate(error: &Error) -> bool {
    match error {
        Error::Refused(refusal) | Error::NotAllowed(refusal) => {
            is_about_mandate(refusal) || refusal.code == Code::OfferApprovalRequired
        }
        _ => false,
    }
}

/// Whether the assistant has no right to book there at all, so that no narrower mandate is of use.
pub(super) fn needs_allowing(error: &Error) -> bool {
    let (Error::Refused(refusal) | Error::NotAllowed(refusal)) = error else {
        return false;
    };
    let reasons = [Reason::MandateMissing, Reason::MandateExpired, Reason::MandateRevoked];
    reasons.into_iter().any(|reason| refusal.is(reason))
}

/// The command by which the person lets their assistant book at `host`.
pub(super) fn allow_command(host: &DiscoveryDocument) -> Option<String> {
    match (&host.host.domain, &host.operator) {
        (Some(domain), _) => Some(format!("schcp allow {domain}")),
        (None, Some(operator)) => {
            Some(format!("schcp allow {} --host={}", operator.domain, host.host.id))
        }
        (None, None) => None,
    }
}

/// `command` is what the person would run to allow it.
pub(super) fn explain(error: Error, command: Option<&str>) -> Refused {
    let (code, remedy) = match &error {
        Error::Guard(refusal) => return (**refusal).clone().into(),
        Error::Refused(refusal) | Error::NotAllowed(refusal) => {
            return Refused::new(&refusal.reason, &error, remedies(refusal, command));
        }
        Error::Rejected(rejection) => return Refused::new(rejection.fault, &error, DISTRUST),
        Error::NoAnswer(_) => (
            "no_answer",
            "It may have had its effect. Call again with the same arguments, or call show.",
        ),
        Error::Outdated => ("outdated", "Call show, and then move again if that is still wanted."),
        Error::MoveWaits => ("change_pending", "Call show later, to see the host's answer."),
        Error::Abandoned => ("cancelled", "Call show to see where it stands."),
        Error::Unauthorized(_) => ("endpoint_unauthorized", DISTRUST),
        Error::Discovery(_) => ("host_not_found", "Check the host's domain or listing URL."),
        _ => ("not_sent", "Tell the person."),
    };
    Refused::new(code, &error, remedy)
}

fn is_about_mandate(refusal: &Refusal) -> bool {
    matches!(refusal.code, Code::MandateInvalid | Code::MandateScope | Code::MandateLimit)
}

fn remedies(refusal: &Refusal, command: Option<&str>) -> String {
    // The command ends its line, so that nothing after it is taken for part of it.
    let how = command.map(|command| format!(" They run: {command}\n")).unwrap_or_default();
    let mut sentences = Vec::new();
    if refusal.is(Reason::MandateRevoked) {
        sentences.push(format!("Stop, and tell the person. Only they can allow you again.{how}"));
    } else if is_about_mandate(refusal) {
        sentences.push(format!("Stay within the mandate, or ask the person to allow this.{how}"));
    } else if refusal.code == Code::OfferApprovalRequired {
        sentences.push(format!(
            "Only the person can approve this offer. Call again once they have.{how}"
        ));
    } else if refusal.is(Reason::NotAContact) {
        sentences.push("The calendar's owner must first add the person as a contact.".into());
    }
    match limited(refusal) {
        Some(Limited::Address) => sentences.push(ADDRESS_LIMIT.into()),
        Some(Limited::Principal) if refusal.is(Reason::TooManyHolds) => {
            sentences.push("Release a hold that you do not need.".into())
        }
        _ => {}
    }
    sentences.extend(refusal.remedies.iter().filter_map(sentence));
    if sentences.is_empty() { "Tell the person.".into() } else { sentences.join(" ") }
}

fn sentence(remedy: &Remedy) -> Option<String> {
    match remedy {
        Remedy::ChooseAnotherSlot => Some("Call find_slots, and choose another start.".into()),
        Remedy::Retry { after } => {
            Some(format!("Try again in {} s.", after.as_millis().div_ceil(1000)))
        }
        Remedy::Contact(contact) => {
            Some(format!("The person can reach the host at {}.", ways_to_reach(contact)))
        }
        Remedy::ApproveOffer { .. } | Remedy::NewMandate => None,
    }
}

/// Arguments that cannot be used, each named as the tools name it.
pub(super) fn unusable(error: impl Into<anyhow::Error>) -> Refused {
    let error = error.into();
    let describe = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref::<Misuse>()
    {
        Some(misuse) => misuse.describe(&ARGUMENTS),
        None => cause.to_string(),
    };
    let causes: Vec<_> = error.chain().map(describe).collect();
    Refused::invalid_arguments(causes.join(": "))
}

/// A fault on this machine, before anything was sent.
pub(super) fn local(error: anyhow::Error) -> Refused {
    Refused::new("not_saved", format_args!("nothing was sent: {error:#}"), "Tell the person.")
}
