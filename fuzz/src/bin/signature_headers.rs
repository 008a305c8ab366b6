//! `METHOD ROUTE`, header lines, a blank line and a body. As sent, the request verifies only if
//! the vectors' agent signed it; with its own `Signature-Input` signed, only under spec §3.2.
#![no_main]

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use fuzz::{ENDPOINT, KEYS, NOW, cases, text};
use http::Request;
use schcp_auth::{Message, MessageSignature, TargetUri, verify_request};
use schcp_types::{Timestamp, UnixTime};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// What the vectors' agent signed: the covered parts of each request that was not altered since.
static GENUINE: LazyLock<Vec<[String; 5]>> = LazyLock::new(|| {
    let read = |case: &Value| {
        let is_covered = |name| case["headers"].to_string().contains(&format!(r#"\"{name}\""#));
        let pairs = case["headers"].as_array().unwrap().iter();
        let covered = pairs.filter(|pair| is_covered(text(&pair[0])));
        let lines: String =
            covered.map(|it| format!("\n{}:{}", text(&it[0]), text(&it[1]))).collect();
        let [method, route] = ["method", "route"].map(|name| text(&case[name]));
        let body = if is_covered("content-digest") { text(&case["body"]) } else { "" };
        let (request, target) = parse(&format!("{method} {route}{lines}\n\n{body}")).unwrap();
        meaning(&request, &target)
    };
    let altered = ["invalid_signature", "digest_mismatch"];
    let is_whole = |case: &&Value| altered.iter().all(|reason| case["expect"]["reason"] != *reason);
    cases("http-signatures", "verification").iter().filter(is_whole).map(read).collect()
});

fn parse(input: &str) -> Option<(Request<String>, TargetUri)> {
    let (head, body) = input.split_once("\n\n")?;
    let mut lines = head.split('\n');
    let (method, route) = lines.next()?.split_once(' ')?;
    let request = lines
        .filter_map(|line| line.split_once(':'))
        .fold(Request::builder().method(method), |request, (name, value)| {
            request.header(name, value)
        });
    Some((request.body(body.into()).ok()?, TargetUri::under(&ENDPOINT.parse().ok()?, route).ok()?))
}

fn field(request: &Request<String>, name: &str) -> String {
    let lines = request.headers().get_all(name).iter();
    lines
        .map(|line| String::from_utf8_lossy(line.as_bytes().trim_ascii()))
        .collect::<Vec<_>>()
        .join(", ")
}

/// All that a host acts on.
fn meaning(request: &Request<String>, target: &TargetUri) -> [String; 5] {
    let [mandate, key] = ["schcp-mandate", "idempotency-key"].map(|name| field(request, name));
    [request.method().to_string(), target.to_string(), request.body().clone(), mandate, key]
}

fn signed_anew(mut request: Request<String>, target: &TargetUri, now: Timestamp) -> Option<()> {
    let signature = MessageSignature::all(request.headers()).ok()?.into_iter().next()?;
    let base = signature.base(&Message::of(&request, target)).ok()?;
    let bytes = BASE64_STANDARD.encode(KEYS[1].sign(base.as_str().as_bytes()).0);
    let value = format!("{}=:{bytes}:", signature.label());
    request.headers_mut().insert("signature", value.parse().unwrap());
    let signed = verify_request(&request, target, now).ok()?;

    let (lines, parameters) = base.as_str().rsplit_once('\n').unwrap();
    let covers = |name: &str, value: &str| {
        assert!(lines.split('\n').any(|line| line == format!("\"{name}\": {value}")), "{name}");
    };
    covers("@method", request.method().as_str());
    covers("@target-uri", target.as_str());
    for name in ["schcp-agent-key", "content-digest", "schcp-mandate", "idempotency-key"] {
        if request.headers().contains_key(name) {
            covers(name, &field(&request, name));
        }
    }
    if !request.body().is_empty() {
        let digest = BASE64_STANDARD.encode(Sha256::digest(request.body()));
        // RFC 9651 lets padding and the unused bits of the last character vary.
        assert!(field(&request, "content-digest").contains(&format!("sha-256=:{}", &digest[..42])));
    }
    let (agent, created) = (signed.agent(), UnixTime::from(signed.created()).seconds());
    assert_eq!(agent, KEYS[1].public_key().thumbprint());
    assert!(created.abs_diff(NOW) <= 300 && (8..=128).contains(&signed.nonce().as_str().len()));
    for stated in
        [format!(";created={created}"), format!(";keyid=\"{agent}\""), ";alg=\"ed25519\"".into()]
    {
        assert!(parameters.contains(&stated), "{stated}");
    }
    Some(())
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((request, target)) = parse(input) else { return };
    let now = UnixTime::try_from(NOW).unwrap().instant();
    match verify_request(&request, &target, now) {
        Ok(_) => assert!(GENUINE.contains(&meaning(&request, &target)), "forged: {request:?}"),
        Err(_) => drop(signed_anew(request, &target, now)),
    }
});
