//! Signing and granting. The vectors hold the cases for verifying.

use canonical_jose::PrivateKey;
use http::{HeaderValue, Request};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schcp_auth::{
    Action, Grant, Mandate, Nonce, Route, TargetUri, Verifier, header, sign_request, verify_request,
};
use schcp_types::{Code, Duration, Endpoint, Reason, Scope, Timestamp};

fn key(seed: u8) -> PrivateKey {
    PrivateKey::from_seed(&[seed; 32])
}

fn now() -> Timestamp {
    "2027-06-01T12:00:00Z".parse().unwrap()
}

fn endpoint() -> Endpoint {
    "https://shop.example/api".parse().unwrap()
}

fn grant(id: &str, agent: u8, scope: &[Scope]) -> Grant {
    Grant {
        id: id.parse().unwrap(),
        agent: key(agent).public_key().thumbprint(),
        audience: (&endpoint()).into(),
        scope: scope.to_vec().try_into().unwrap(),
        constraints: Default::default(),
        issued: now(),
        expires: now() + Duration::minutes(5),
    }
}

fn signed() -> (Request<&'static str>, TargetUri) {
    let mut request = Request::post("https://shop.example/api/holds?a=%2F")
        .header(header::IDEMPOTENCY_KEY, "k-1")
        .body("{}")
        .unwrap();
    grant("root", 2, &[Scope::Hold]).sign(&key(1)).unwrap().attach(request.headers_mut());
    sign_request(&mut request, &key(2), now(), &Nonce::from_random([0; 16])).unwrap();
    (request, TargetUri::under(&endpoint(), "/holds?a=%2F").unwrap())
}

#[test]
fn a_nested_router_behind_a_proxy_verifies_the_public_url() {
    let (mut request, target) = signed();
    *request.uri_mut() = "/holds?a=%2F".parse().unwrap();
    request.headers_mut().insert("host", HeaderValue::from_static("127.0.0.1:8080"));
    assert_eq!(
        verify_request(&request, &target, now()).unwrap().agent(),
        key(2).public_key().thumbprint()
    );
}

#[test]
fn a_nonce_must_be_kept_for_exactly_as_long_as_its_request_would_verify() {
    let (request, target) = signed();
    let until = verify_request(&request, &target, now()).unwrap().replayable_until();
    assert!(verify_request(&request, &target, until - Duration::from_millis(1).unwrap()).is_ok());
    assert!(verify_request(&request, &target, until).unwrap_err().is(Reason::StaleSignature));
}

#[test]
fn delegating_narrows_and_fails_where_a_host_would_refuse() {
    let root =
        grant("root", 2, &[Scope::Hold, Scope::Cancel, Scope::Delegate]).sign(&key(1)).unwrap();
    let chain =
        grant("child", 3, &[Scope::Hold, Scope::Delegate]).delegate(&root, &key(2)).unwrap();
    let verifier = Verifier { endpoint: &endpoint(), allow_wildcard: false };
    let mut request = http::Request::get("https://shop.example/").body("").unwrap();
    sign_request(&mut request, &key(3), now(), &Nonce::from_random([0; 16])).unwrap();
    let signed = verify_request(&request, &request.uri().try_into().unwrap(), now()).unwrap();
    let verified = verifier.verify(&chain.to_string().parse().unwrap(), &signed, now()).unwrap();
    assert_eq!(verified.principal().0, key(1).public_key().thumbprint());
    assert_eq!(verified.allows(&Action::Release), Ok(()));
    assert!(
        verified
            .reaches(&Route::Cancel("b".parse().unwrap()))
            .unwrap_err()
            .is(Reason::ScopeMissing)
    );

    assert!(
        grant("wider", 3, &[Scope::Book])
            .delegate(&root, &key(2))
            .unwrap_err()
            .is(Reason::ChainInvalid)
    );
    assert!(
        grant("foreign", 3, &[Scope::Hold])
            .delegate(&root, &key(9))
            .unwrap_err()
            .is(Reason::ChainInvalid)
    );
    assert!(
        grant("third", 4, &[Scope::Hold])
            .delegate(&chain, &key(3))
            .unwrap_err()
            .is(Reason::ChainTooLong)
    );
}

#[test]
fn oversized_headers_are_refused_unread() {
    let (mut request, target) = signed();
    let long = format!("a.{}.a", "a".repeat(16 << 10));
    assert!(long.parse::<Mandate>().unwrap_err().is(Reason::MandateMalformed));
    request.headers_mut().insert(header::SIGNATURE_INPUT, "a,".repeat(20_000).parse().unwrap());
    assert!(verify_request(&request, &target, now()).unwrap_err().message.contains("too long"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9421), cases: 1024, ..Default::default() })]

    #[test]
    fn a_changed_header_is_refused_or_means_the_same(name: prop::sample::Index, at: prop::sample::Index, piece in "[!-~]{0,2}") {
        let (mut request, target) = signed();
        prop_assert!(verify_request(&request, &target, now()).is_ok());

        let name = name.get(&request.headers().keys().cloned().collect::<Vec<_>>()).clone();
        let original = request.headers()[&name].to_str().unwrap().to_owned();
        let at = at.index(original.len());
        let mut changed = original.clone();
        changed.replace_range(at..=at, &piece);
        request.headers_mut().insert(&name, changed.parse().unwrap());

        match verify_request(&request, &target, now()) {
            Err(refusal) => prop_assert_eq!(refusal.code, Code::BadSignature),
            // RFC 9651 lets base64 padding, and the bits beside it, vary.
            Ok(_) => prop_assert!(changed == original || (name == header::SIGNATURE && at + 4 >= original.len()), "{changed}"),
        }
    }

    #[test]
    fn no_changed_mandate_verifies(at: prop::sample::Index, piece in "[!-~é]{0,2}") {
        let root = grant("root", 2, &[Scope::Delegate]).sign(&key(1)).unwrap();
        let original = grant("child", 3, &[Scope::Delegate]).delegate(&root, &key(2)).unwrap().to_string();
        let at = at.index(original.len());
        let mut changed = original.clone();
        changed.replace_range(at..=at, &piece);

        let verify = |text: &str| text.parse::<Mandate>()?.verify_signatures();
        prop_assert!(verify(&original).is_ok());
        match verify(&changed) {
            Err(refusal) => prop_assert_eq!(refusal.code, Code::MandateInvalid),
            Ok(_) => prop_assert_eq!(changed, original),
        }
    }
}

/// A request whose signature claims to cover `components`, in place of what it did.
fn claiming(components: &str) -> (Request<&'static str>, TargetUri) {
    let (mut request, target) = signed();
    let input = request.headers()[header::SIGNATURE_INPUT].to_str().unwrap();
    let input = format!("schcp=({components}){}", input.split_once(')').unwrap().1);
    request.headers_mut().insert(header::SIGNATURE_INPUT, input.parse().unwrap());
    (request, target)
}

#[test]
fn components_are_those_of_rfc_9421_and_no_others() {
    use schcp_auth::{Message, MessageSignature};

    let base = |components: &str| {
        let (mut request, target) = claiming(components);
        let members = (0..33).map(|n| format!("k{n}={n}")).collect::<Vec<_>>().join(", ");
        request.headers_mut().insert("x", members.parse().unwrap());
        let signature = &MessageSignature::all(request.headers()).unwrap()[0];
        let message = Message::of(&request, &target);
        let base = signature.base(&message)?;
        let refusal = signature.verify(&message, key(2).public_key()).unwrap_err();
        assert!(refusal.is(Reason::InvalidSignature));
        let values = base.as_str().lines().map(|line| line.split_once(": ").unwrap().1.to_owned());
        Ok::<Vec<_>, schcp_types::Refusal>(values.collect())
    };
    assert_eq!(
        base(r#""@scheme" "@authority" "@request-target" "@path" "@query" "x";key="k7""#).unwrap()
            [..6],
        ["https", "shop.example", "/api/holds?a=%2F", "/api/holds", "?a=%2F", "7"]
    );
    let many =
        |count| (0..count).map(|n| format!(r#""x";key="k{n}""#)).collect::<Vec<_>>().join(" ");
    assert!(base(&many(32)).is_ok());
    for components in [&many(33), r#""X""#, r#""@method";key="a""#, r#""x";key="k7";sf"#] {
        assert!(base(components).unwrap_err().is(Reason::MalformedSignature), "{components}");
    }
}

#[test]
fn one_member_of_a_header_does_not_cover_it() {
    let rest = r#""@method" "@target-uri" "schcp-agent-key" "schcp-mandate" "idempotency-key""#;
    let (request, target) = claiming(&format!(r#"{rest} "content-digest";key="sha-256""#));
    assert!(verify_request(&request, &target, now()).unwrap_err().is(Reason::UncoveredComponent));
}

#[test]
fn a_nonce_and_a_route_are_visible_ascii() {
    assert!("two words".parse::<Nonce>().unwrap_err().is(Reason::MalformedSignature));
    for route in [".evil.example/", "/a b"] {
        assert!(TargetUri::under(&endpoint(), route).unwrap_err().is(Reason::MalformedSignature));
    }
    let normal = |url: &str| url.parse::<TargetUri>().unwrap().to_string();
    assert_eq!(
        ["http://a.example:80/", "http://a.example:443/"].map(normal),
        ["http://a.example/", "http://a.example:443/"]
    );
}

#[test]
fn a_grant_keeps_its_limits_and_a_root_has_no_parent() {
    let mut limited = grant("root", 2, &[Scope::Hold]);
    limited.constraints.max_price = "5 CAD".parse().ok();
    let (mandate, mut headers) = (limited.clone().sign(&key(1)).unwrap(), http::HeaderMap::new());
    mandate.attach(&mut headers);
    assert_eq!(
        (Mandate::from_headers(&headers).as_ref(), mandate.links().count()),
        (Ok(&mandate), 1)
    );
    let mut claims = mandate.verify_signatures().unwrap().links()[0].clone();
    assert_eq!(claims.constraints.as_ref(), Some(&limited.constraints));
    let instant = Grant { expires: now(), ..limited };
    assert!(instant.sign(&key(1)).unwrap_err().is(Reason::MandateExpired));

    claims.parent = Some(canonical_jose::Sha256Digest::of("a parent"));
    let orphan: Mandate =
        key(1).sign_jwt(&claims, canonical_jose::KeyHint::Jwk).unwrap().parse().unwrap();
    assert!(orphan.verify_signatures().unwrap_err().is(Reason::ChainInvalid));
}

#[test]
fn a_mandate_is_admitted_only_from_its_holder_and_allows_only_its_scope() {
    let (request, target) = signed();
    let signed = verify_request(&request, &target, now()).unwrap();
    let verifier = Verifier { endpoint: &endpoint(), allow_wildcard: false };
    let given_to = |agent| {
        let mandate = grant("root", agent, &[Scope::Cancel]).sign(&key(1)).unwrap();
        verifier.verify(&mandate, &signed, now())
    };
    assert!(given_to(3).unwrap_err().is(Reason::WrongHolder));
    assert!(given_to(2).unwrap().allows(&Action::Release).unwrap_err().is(Reason::ScopeMissing));
}

#[test]
fn an_agent_is_answerable_for_what_its_delegate_makes() {
    let root = grant("root", 2, &[Scope::Hold, Scope::Delegate]).sign(&key(1)).unwrap();
    let chain = grant("child", 3, &[Scope::Hold]).delegate(&root, &key(2)).unwrap();
    let delegated_by =
        |mandate: Mandate| mandate.verify_signatures().unwrap().made_by().delegated_by;
    assert_eq!([root, chain].map(delegated_by), [None, Some(key(2).public_key().thumbprint())]);
}

#[test]
fn each_route_says_what_it_asks_of_a_request() {
    for (line, needs_mandate, writes, is_for_meetings, kibibytes) in [
        ("POST /availability", false, false, false, 64),
        ("POST /holds", true, true, false, 64),
        ("DELETE /holds/h", true, true, false, 64),
        ("POST /holds/h/confirm", true, true, false, 64),
        ("GET /bookings/b", true, false, false, 64),
        ("POST /bookings/b/cancel", true, true, false, 64),
        ("POST /bookings/b/change-offer", true, true, false, 64),
        ("POST /bookings/b/change", true, true, false, 64),
        ("POST /bookings/b/accept", true, true, true, 64),
        ("POST /bookings/b/commit", true, true, true, 256),
        ("POST /bookings/b/revise", true, true, true, 64),
    ] {
        let (method, path) = line.split_once(' ').unwrap();
        let route = Route::at(path).unwrap();
        assert_eq!(route.method(), method);
        assert_eq!(route.needs_mandate(), needs_mandate, "{line}");
        assert_eq!(route.writes(), writes, "{line}");
        assert_eq!(route.is_for_meetings(), is_for_meetings, "{line}");
        assert_eq!(route.max_body_bytes(), kibibytes << 10, "{line}");
        assert_eq!(route.booking().is_some(), path.starts_with("/bookings/b"), "{line}");
    }
    assert_eq!(Route::at("/bookings/b/cancel/more"), None);
}
