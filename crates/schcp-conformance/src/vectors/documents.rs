//! `bodies.json`, `discovery.json` and `events.json`

use canonical_jose::Jwk;
use schcp_contracts::{Fault, Rejection};
use schcp_types::{
    AcceptRequest, Authorization, AuthorizationError, AvailabilityRequest, Body, CancelRequest,
    ChangeOfferRequest, ChangeRequest, CommitRequest, ConfirmRequest, DiscoveryDocument, Event,
    HoldRequest, ListRequest, OperatorDocument, ReviseRequest, RevokeRequest, parse_body,
};
use serde_json::{Value, json};

use super::contracts::{body, guest_outcome};
use super::{Output, host_outcome, input};

pub(super) fn request_body(case: &Value) -> Output {
    let mut bytes = match input::<Option<String>>(case, "body_hex")? {
        Some(digits) => hex::decode(digits)?,
        None => input::<String>(case, "body")?.into_bytes(),
    };
    if let Some(length) = input(case, "pad_to")? {
        bytes.resize(length, b' ');
    }
    Ok(match input::<String>(case, "schema")?.as_str() {
        "AvailabilityRequest" => read_as::<AvailabilityRequest>(&bytes),
        "HoldRequest" => read_as::<HoldRequest>(&bytes),
        "ConfirmRequest" => read_as::<ConfirmRequest>(&bytes),
        "CancelRequest" => read_as::<CancelRequest>(&bytes),
        "ChangeOfferRequest" => read_as::<ChangeOfferRequest>(&bytes),
        "ChangeRequest" => read_as::<ChangeRequest>(&bytes),
        "AcceptRequest" => read_as::<AcceptRequest>(&bytes),
        "CommitRequest" => read_as::<CommitRequest>(&bytes),
        "ReviseRequest" => read_as::<ReviseRequest>(&bytes),
        "ListRequest" => read_as::<ListRequest>(&bytes),
        "RevokeRequest" => read_as::<RevokeRequest>(&bytes),
        other => return Err(format!("no route takes a {other}").into()),
    })
}

fn read_as<T: Body>(bytes: &[u8]) -> Value {
    host_outcome(parse_body::<T>(bytes).map(|_| json!({})))
}

pub(super) fn discovery(case: &Value) -> Output {
    let facts = body::<DiscoveryDocument>(&case["document"]).map(|document| {
        let thumbprints: Vec<_> = document.keys.iter().map(Jwk::thumbprint).collect();
        json!({ "keys": thumbprints })
    });
    Ok(guest_outcome(facts))
}

pub(super) fn operator(case: &Value) -> Output {
    Ok(guest_outcome(body::<OperatorDocument>(&case["document"]).map(|_| json!({}))))
}

pub(super) fn authorization(case: &Value) -> Output {
    let document: DiscoveryDocument = body(&case["document"])?;
    let operator: Option<OperatorDocument> = input(case, "operator_document")?;
    let accept = |name: &str| json!({ "outcome": "accept", "authorization": name });
    Ok(match document.authorize(&input(case, "fetched_from")?, operator.as_ref()) {
        Ok(Authorization::OwnDomain) => accept("own_domain"),
        Ok(Authorization::TwoSided) => accept("two_sided"),
        Ok(Authorization::OperatorAsserted) => accept("operator_asserted"),
        Err(AuthorizationError::NotFromHost(domain)) => {
            json!({ "outcome": "fetch", "url": domain.discovery_url() })
        }
        Err(AuthorizationError::OperatorDocumentNeeded(domain)) => {
            json!({ "outcome": "fetch", "url": domain.operator_url() })
        }
        Err(_) => json!({ "outcome": "reject" }),
    })
}

pub(super) fn write_event(case: &Value) -> Output {
    let event = Event::new(
        input(case, "uid")?,
        input(case, "title")?,
        input(case, "slot")?,
        input(case, "timezone")?,
        input(case, "status")?,
        input(case, "sequence")?,
        input(case, "updated")?,
    );
    Ok(json!({ "event": event }))
}

pub(super) fn read_event(case: &Value) -> Output {
    let event = canonical_jose::from_slice::<Event>(case["event"].to_string().as_bytes());
    let event = event.map_err(|cause| Rejection::new(Fault::Malformed, cause));
    Ok(guest_outcome(event.map(|_| json!({}))))
}
