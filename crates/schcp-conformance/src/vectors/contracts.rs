//! `offers.json`, `meetings.json`, `acceptances.json` and `moves.json`

use std::error::Error;

use canonical_jose::{Jwk, UnverifiedJws};
use schcp_contracts::{
    Acceptance, AcceptedOffer, Contract, Fault, HostKeys, Offer, PendingMove, Receipt, Rejection,
};
use schcp_types::{Body, Consent, OfferClaims, Token, parse_body};
use serde_json::{Value, json};

use super::{Output, SCHEMA_VALID, host_outcome, input};

pub(super) fn offer(case: &Value) -> Output {
    let token: Token = input(case, "offer")?;
    let jws = UnverifiedJws::parse(token.as_str())?;
    let signed_by = |key: &Jwk| key.public_key().is_ok_and(|key| jws.clone().verify(&key).is_ok());

    let mut outcome = guest_outcome(Offer::verify(&token, &host(case)?).map(|_| json!({})));
    outcome["offer_sha256"] = json!(token.sha256());
    outcome["signature_valid"] =
        input::<Vec<Jwk>>(&case["host"], "keys")?.iter().any(signed_by).into();
    outcome[SCHEMA_VALID] =
        canonical_jose::from_slice::<OfferClaims>(jws.unverified_payload()).is_ok().into();
    Ok(outcome)
}

pub(super) fn change(case: &Value) -> Output {
    let host = host(case)?;
    let (offer, current) = (
        Offer::verify(&input(case, "offer")?, &host)?,
        Receipt::verify(&input(case, "receipt")?, &host)?,
    );
    Ok(guest_outcome(offer.follows(&current).map(|()| json!({}))))
}

pub(super) fn hold(case: &Value) -> Output {
    let (host, hold) = (host(case)?, body(&case["hold"]));
    let schema_valid = hold.is_ok();
    let offer = hold.and_then(|hold| Offer::verify_hold(&hold, &host));
    let mut outcome = guest_outcome(offer.map(|_| json!({})));
    outcome[SCHEMA_VALID] = schema_valid.into();
    Ok(outcome)
}

pub(super) fn receipt(case: &Value) -> Output {
    let host = host(case)?;
    let (offer, consent) = (Offer::verify(&input(case, "offer")?, &host)?, input(case, "consent")?);
    let checked = Receipt::verify(&input(case, "receipt")?, &host)
        .and_then(|receipt| receipt.stands_on(&offer, &consent));
    Ok(guest_outcome(checked.map(|()| json!({}))))
}

pub(super) fn later_receipt(case: &Value) -> Output {
    let host = host(case)?;
    let earlier = Receipt::verify(&input(case, "earlier")?, &host)?;
    let accepted: Option<(Offer, Consent)> = match case.get("accepted") {
        Some(it) => Some((Offer::verify(&input(it, "offer")?, &host)?, input(it, "consent")?)),
        None => None,
    };
    let accepted = accepted.as_ref().map(|(offer, consent)| AcceptedOffer { offer, consent });
    let checked = Receipt::verify(&input(case, "receipt")?, &host)
        .and_then(|receipt| receipt.continues(&earlier, accepted));
    Ok(guest_outcome(checked.map(|()| json!({}))))
}

pub(super) fn meeting(case: &Value) -> Output {
    let contract = Contract::verify(&input(case, "contract")?);
    Ok(host_outcome(contract.map(|contract| json!({ "contract_sha256": contract.sha256() }))))
}

pub(super) fn revision(case: &Value) -> Output {
    let (current, revised) =
        (Contract::verify(&input(case, "current")?)?, Contract::verify(&input(case, "revised")?)?);
    Ok(host_outcome(
        revised.may_replace(&current, input(case, "confirmed_start")?).map(|()| json!({})),
    ))
}

pub(super) fn acceptance(case: &Value) -> Output {
    let acceptance = Acceptance::verify(&input(case, "acceptance")?, &input(case, "asked")?);
    Ok(host_outcome(
        acceptance.map(|acceptance| json!({ "by_rule": acceptance.claims().rule.is_some() })),
    ))
}

pub(super) fn moved(case: &Value) -> Output {
    let (host, pending): (_, PendingMove) = (host(case)?, input(case, "move")?);
    let state = match case.get("webhook") {
        Some(webhook) => body(webhook).and_then(|webhook| pending.read_webhook(&webhook, &host)),
        None => Receipt::verify(&input(case, "receipt")?, &host)
            .and_then(|receipt| pending.read(&receipt)),
    };
    Ok(guest_outcome(state.map(|state| json!({ "state": state }))))
}

pub(super) fn host(case: &Value) -> Result<HostKeys, Box<dyn Error>> {
    let host = &case["host"];
    Ok(HostKeys::new(
        input(host, "id")?,
        input(host, "endpoint")?,
        &input::<Vec<Jwk>>(host, "keys")?,
    )?
    .owned_by(input(host, "owner")?))
}

pub(super) fn body<T: Body>(json: &Value) -> Result<T, Rejection> {
    parse_body(json.to_string().as_bytes())
        .map_err(|refusal| Rejection::new(Fault::Malformed, refusal.message))
}

pub(super) fn guest_outcome(result: Result<Value, Rejection>) -> Value {
    result.map_or_else(
        |rejection| json!({ "outcome": "reject", "fault": rejection.fault }),
        |facts| host_outcome(Ok(facts)),
    )
}
