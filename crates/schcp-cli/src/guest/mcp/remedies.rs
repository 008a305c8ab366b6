//! A refusal as a model reads it, with what it can do next.

use agent_support::Refused;
use schcp_client::Error;
use schcp_types::{Code, Contact, Reason, Refusal, Remedy};

const DISTRUST: &str = "Do not rely on this host. Tell the person.";

/// `command` is what the person would run to give another mandate.
pub(super) fn explain(error: Error, command: Option<&str>) -> Refused {
    let (code, remedy) = match &error {
        Error::Guard(refusal) => return (**refusal).clone().into(),
        Error::Refused(refusal) | Error::NotAllowed(refusal) => {
            (refusal.reason.to_string(), remedies(refusal, command))
        }
        Error::Rejected(rejection) => (rejection.fault.to_string(), DISTRUST.into()),
        Error::NoAnswer(_) => (
            "no_answer".into(),
            "It may have had its effect. Call again with the same arguments, or call show.".into(),
        ),
        Error::Unauthorized(_) => ("endpoint_unauthorized".into(), DISTRUST.into()),
        Error::Unsendable(_) => ("not_sent".into(), "Tell the person.".into()),
        _ => ("host_not_found".into(), "Check the host's domain or listing URL.".into()),
    };
    Refused::new(code, &error, remedy)
}

fn remedies(refusal: &Refusal, command: Option<&str>) -> String {
    let how = command.map(|command| format!(" They run: {command}")).unwrap_or_default();
    let mut sentences = Vec::new();
    if matches!(refusal.code, Code::MandateInvalid | Code::MandateScope | Code::MandateLimit) {
        sentences.push(format!(
            "Stay within the mandate, or ask the person for another, with their own limits.{how}\n"
        ));
    } else if refusal.is(Reason::NotAContact) {
        sentences.push("The calendar's owner must first add the person as a contact.".into());
    }
    sentences.extend(refusal.remedies.iter().filter_map(|remedy| match remedy {
        Remedy::ApproveOffer { .. } => Some(format!(
            "Only the person can approve this offer. Call again once they have.{how}\n"
        )),
        Remedy::ChooseAnotherSlot => Some("Call find_slots, and choose another start.".into()),
        Remedy::Retry { after } => {
            Some(format!("Try again in {} s.", after.as_millis().div_ceil(1000)))
        }
        Remedy::Contact(Contact { phone, url }) => {
            let way = phone
                .as_ref()
                .map(ToString::to_string)
                .or(url.as_ref().map(ToString::to_string))?;
            Some(format!("The person can reach the host at {way}."))
        }
        Remedy::NewMandate => None,
    }));
    if sentences.is_empty() { "Tell the person.".into() } else { sentences.join(" ") }
}

/// The commands' own complaint, with each option named as the tools name it.
pub(super) fn unusable(error: anyhow::Error) -> Refused {
    Refused::invalid_arguments(error.to_string().replace("--host", "host_id").replace("--", ""))
}

/// A fault on this machine.
pub(super) fn local(error: anyhow::Error) -> Refused {
    Refused::new("not_saved", format_args!("{error:#}"), "Tell the person.")
}
