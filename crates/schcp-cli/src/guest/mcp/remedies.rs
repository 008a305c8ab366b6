//! A refusal as a model reads it, with what it can do next.

use agent_support::Refused;
use canonical_jose::Thumbprint;
use schcp_client::Error;
use schcp_types::{Code, Contact, Endpoint, Reason, Refusal, Remedy};

/// With the agent and the endpoint, a remedy can give the person the very command to run.
pub(super) fn explain(error: Error, at: Option<(Thumbprint, &Endpoint)>) -> Refused {
    let (code, remedy) = match &error {
        Error::Guard(refusal) => return (**refusal).clone().into(),
        Error::Refused(refusal) | Error::NotAllowed(refusal) => {
            (refusal.reason.to_string(), remedies(refusal, at))
        }
        Error::Rejected(rejection) => {
            (rejection.fault.to_string(), "Do not rely on this host. Tell the person.".into())
        }
        Error::NoAnswer(_) => (
            "no_answer".into(),
            "It may have had its effect. Call again with the same arguments, or call show.".into(),
        ),
        _ => ("host_not_found".into(), "Check the host's domain or listing URL.".into()),
    };
    Refused::new(code, &error, remedy)
}

fn remedies(refusal: &Refusal, at: Option<(Thumbprint, &Endpoint)>) -> String {
    let command = |rest: &str| {
        let names = at
            .map(|(agent, endpoint)| format!(" --agent {agent} --aud {endpoint}"))
            .unwrap_or_default();
        format!("They run `schcp mandate{names}{rest}` and save it with this server's mandates.")
    };
    let mut sentences = Vec::new();
    if matches!(refusal.code, Code::MandateInvalid | Code::MandateScope | Code::MandateLimit) {
        sentences.push(format!(
            "Stay within the mandate, or ask the person for another. {}",
            command(" …")
        ));
    } else if refusal.is(Reason::NotAContact) {
        sentences.push("The calendar's owner must first add the person as a contact.".into());
    }
    sentences.extend(refusal.remedies.iter().filter_map(|remedy| match remedy {
        Remedy::ApproveOffer { offer_sha256 } => Some(format!(
            "Only the person can approve this offer. Show them its terms. {} Then call again.",
            command(&format!(" --scope book,reschedule --offer {offer_sha256}"))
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

/// A fault on this machine, or in the arguments.
pub(super) fn local(error: anyhow::Error) -> Refused {
    Refused::new("not_saved", format_args!("{error:#}"), "Tell the person.")
}
