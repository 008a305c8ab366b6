//! An offer token beside josekit, and a signed request beside httpsig.

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use canonical_jose::Sha256Digest;
use http::Request;
use httpsig::prelude::message_component::HttpMessageComponent;
use httpsig::prelude::{AlgorithmName, HttpSignatureBase, HttpSignatureHeaders, PublicKey};
use schcp_auth::{TargetUri, verify_request};
use schcp_contracts::{HostKeys, Offer};
use schcp_types::{Endpoint, Token, UnixTime};
use serde_json::{Value, from_value};

use crate::timing::{Row, Timer, side};

pub(crate) fn token(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let case = vector(include_str!("../../../vectors/offers.json"), "offers", "booking")?;
    let (text, host) = (case["offer"].as_str().context("no offer")?, &case["host"]);
    let keys: Vec<_> = from_value(host["keys"].clone())?;
    let ours = HostKeys::new(
        from_value(host["id"].clone())?,
        from_value(host["endpoint"].clone())?,
        &keys,
    )?;
    let theirs = josekit::jws::EdDSA
        .verifier_from_jwk(&josekit::jwk::Jwk::from_bytes(host["keys"][0].to_string())?)?;

    // Both hold the key decoded. Ours also checks the closed schema and the sums, and hashes the token.
    let ours = side(|| Ok(Offer::verify(&text.parse::<Token>()?, &ours)?));
    let theirs = side(|| Ok(josekit::jwt::decode_with_verifier(text, &theirs)?));
    Ok(vec![timer.compare("token", 2.0, ours, [("josekit", theirs)])?])
}

pub(crate) fn request(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let case = vector(
        include_str!("../../../vectors/http-signatures.json"),
        "verification",
        "post-with-mandate",
    )?;
    let mut request = Request::post("/holds");
    for (name, value) in from_value::<Vec<(String, String)>>(case["headers"].clone())? {
        request = request.header(name, value);
    }
    let request = request.body(from_value::<String>(case["body"].clone())?)?;
    let (endpoint, now): (Endpoint, UnixTime) =
        (from_value(case["endpoint"].clone())?, from_value(case["now"].clone())?);
    let url = format!("{endpoint}/holds");

    // Both decode the agent's key from its header and check the body's digest, as a host must.
    let ours = side(|| {
        Ok(verify_request(&request, &TargetUri::under(&endpoint, "/holds")?, now.instant())?)
    });
    let theirs = side(|| with_httpsig(&request, &url));
    Ok(vec![timer.compare("signed-request", 1.0, ours, [("httpsig", theirs)])?])
}

fn with_httpsig(request: &Request<String>, url: &str) -> anyhow::Result<()> {
    let digest = format!(
        "sha-256=:{}:",
        BASE64_STANDARD.encode(Sha256Digest::of(request.body()).as_bytes())
    );
    ensure!(request.headers()["content-digest"] == digest, "the digests differ");
    let key = BASE64_URL_SAFE_NO_PAD.decode(&request.headers()["schcp-agent-key"])?;
    let (base, signature) = httpsig_base(request, url)?;
    Ok(base.verify_signature_headers(
        &PublicKey::from_bytes(&AlgorithmName::Ed25519, &key)?,
        &signature,
    )?)
}

fn httpsig_base(
    request: &Request<String>,
    url: &str,
) -> anyhow::Result<(HttpSignatureBase, HttpSignatureHeaders)> {
    let header = |name: &str| request.headers()[name].to_str();
    let (_, signature) =
        HttpSignatureHeaders::try_parse(header("signature")?, header("signature-input")?)?
            .pop()
            .context("unsigned")?;
    let mut lines = Vec::new();
    for id in &signature.signature_params().covered_components {
        let value = match id.name.to_string().trim_matches('"') {
            "@method" => request.method().as_str(),
            "@target-uri" => url,
            name => header(name)?,
        };
        lines.push(HttpMessageComponent::try_from((id, &[value.to_owned()][..]))?);
    }
    Ok((HttpSignatureBase::try_new(&lines, signature.signature_params())?, signature))
}

fn vector(file: &str, section: &str, name: &str) -> anyhow::Result<Value> {
    let file: Value = serde_json::from_str(file)?;
    file[section]
        .as_array()
        .into_iter()
        .flatten()
        .find(|case| case["name"] == name)
        .cloned()
        .context("no such vector")
}
