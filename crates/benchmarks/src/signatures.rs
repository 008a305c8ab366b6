//! An offer token and a signed request, beside the floor and beside other libraries.

use anyhow::Context;
use http::Request;
use schcp_auth::{
    Grant, Mandate, Nonce, Recent, TargetUri, Verifier, sign_request, verify_request,
};
use schcp_contracts::{HostKeys, Offer};
use schcp_types::{Constraints, Duration, Endpoint, Scope, Timestamp, Token};
use serde_json::{Value, from_value, json};

use crate::assembled;
use crate::build_info::{by_default, with_ifma};
use crate::scripts::node;
use crate::served::key;
use crate::timing::{FLOOR, Row, Timer, floor, side};

pub(crate) fn token(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let file: Value = serde_json::from_str(include_str!("../../../vectors/offers.json"))?;
    let case =
        file["offers"].as_array().into_iter().flatten().find(|case| case["name"] == "booking");
    let (text, host) = case
        .and_then(|case| Some((case["offer"].as_str()?, &case["host"])))
        .context("no such vector")?;
    let keys: Vec<_> = from_value(host["keys"].clone())?;
    let ours = HostKeys::new(
        from_value(host["id"].clone())?,
        from_value(host["endpoint"].clone())?,
        &keys,
    )?;
    let jwk = &host["keys"][0];
    let theirs =
        josekit::jws::EdDSA.verifier_from_jwk(&josekit::jwk::Jwk::from_bytes(jwk.to_string())?)?;
    let jose = |library| node(json!({ "library": library, "token": text, "jwk": jwk }));

    // All hold the key decoded. Ours also checks the closed schema and the sums, and hashes the token.
    let ours = || side(|| Ok(Offer::verify(&text.parse::<Token>()?, &ours)?));
    let native = [
        (FLOOR, by_default(0.9), floor(text.rsplit_once('.').unwrap_or_default().0.as_bytes())),
        (
            "josekit",
            with_ifma(2.6),
            side(|| Ok(josekit::jwt::decode_with_verifier(text, &theirs)?)),
        ),
    ];
    let scripts = [("jose 5 (Node)", 2.0, jose("jose5")?), ("jose 6 (Node)", 2.0, jose("jose6")?)];
    let mut rows = timer.finer().against_each("token", ours(), native)?;
    rows.extend(timer.against_each("token", ours(), scripts)?);
    Ok(rows)
}

pub(crate) fn request(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let (endpoint, now): (Endpoint, Timestamp) =
        ("https://shop.example/schcp".parse()?, "2027-06-01T12:00:00Z".parse()?);
    let grant = |id: &str, agent: &str| {
        anyhow::Ok(Grant {
            id: id.parse()?,
            agent: key(agent).public_key().thumbprint(),
            audience: (&endpoint).into(),
            scope: vec![Scope::Hold, Scope::Book, Scope::Delegate].try_into()?,
            constraints: Constraints {
                max_price: Some("120 CAD".parse()?),
                ..Constraints::default()
            },
            issued: now,
            expires: now + Duration::minutes(60),
        })
    };
    let mandate = grant("child", "helper")?
        .delegate(&grant("root", "agent")?.sign(&key("person"))?, &key("agent"))?;
    let url = format!("{endpoint}/holds");
    let mut request = Request::post(&url)
        .body(r#"{"service_id":"oil-change","start":"2027-06-07T13:00:00Z"}"#)?;
    mandate.attach(request.headers_mut());
    let base = sign_request(&mut request, &key("helper"), now, &Nonce::from_random([7; 16]))?;

    let (recent, verifier) =
        (Recent::default(), Verifier { endpoint: &endpoint, allow_wildcard: false });
    let target = || TargetUri::under(&endpoint, "/holds");
    let known = || anyhow::Ok(recent.verify_request(&request, &target()?, now)?);
    let httpsig = || assembled::verify_request(&request, &url);
    let timer = timer.finer();
    let mut rows = timer.against_each(
        "signed-request",
        side(known),
        [(FLOOR, by_default(0.9), floor(base.as_str().as_bytes()))],
    )?;
    let new_key = side(|| Ok(verify_request(&request, &target()?, now)?));
    rows.push(timer.compare(
        "signed-request, new key",
        1.0,
        new_key,
        [("httpsig", side(httpsig))],
    )?);
    let theirs = || {
        let both =
            || httpsig().and_then(|()| assembled::verify_mandate(&request, endpoint.as_str()));
        [("httpsig + josekit", side(both))]
    };
    // One signature against the peer's three, since it remembers no mandate.
    let seen = side(|| Ok(verifier.admit(recent.chain(request.headers())?, &known()?, now)?));
    rows.push(timer.compare("signed-request, two links seen", 5.0, seen, theirs())?);
    // Three against three.
    let never_seen = side(|| {
        let signed = verify_request(&request, &target()?, now)?;
        Ok(verifier.verify(&Mandate::from_headers(request.headers())?, &signed, now)?)
    });
    rows.push(timer.compare("signed-request, never seen", 2.0, never_seen, theirs())?);
    Ok(rows)
}
