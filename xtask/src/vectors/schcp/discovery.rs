//! `discovery.json`

use serde_json::{Value, json};

use super::cast::{ENDPOINT, HOST_ID, base64url, cad, jwk, key, principal, seed, thumbprint, x};
use super::{accept, case, patched, reject};

const DOMAIN: &str = "maplestreetauto.example";
const WELL_KNOWN: &str = "https://maplestreetauto.example/.well-known/scheduling.json";
const AT_PLATFORM: &str = "https://platform.example/m/maple-street-auto";
const LISTING: &str = "https://platform.example/m/maple-street-auto/scheduling.json";

pub(crate) fn file() -> Value {
    json!({
        "description": "Discovery, as a guest reads it. \
            documents: whether document is a DiscoveryDocument, before §2.3 is applied; \
            keys has the thumbprints of its Ed25519 keys, in order. \
            operators: whether document is an OperatorDocument. \
            authorization: §2.3, for a document that came from fetched_from. operator_document, if there is one, is what \
            the domain in the document's operator.domain served. The outcome fetch means that the guest cannot decide \
            until it has fetched url. A reject here has no fault, since §6.3 names none.",
        "documents": ([members(), hosts(), endpoints(), keys(), services()].concat()),
        "operators": operators(),
        "authorization": ([on_own_domain(), at_an_operator()].concat()),
    })
}

pub(super) fn document(changes: Value) -> Value {
    let sound = json!({
        "schcp": "0.4",
        "host": {
            "id": HOST_ID, "name": "Maple Street Auto", "kind": "business", "domain": DOMAIN,
            "timezone": "America/Toronto", "contact": { "phone": "+1-416-555-0100" },
        },
        "endpoint": ENDPOINT,
        "keys": [jwk("host")],
        "capabilities": [],
        "services": [service(json!({}))],
        "policies": {
            "access": "public", "closed_mandate": "never", "approval": "automatic",
            "max_hold": "PT10M", "retention": "P90D",
        },
    });
    patched(sound, changes)
}

fn service(changes: Value) -> Value {
    let sound =
        json!({ "id": "oil-change", "name": "Oil change", "duration": "PT1H", "location": "host" });
    patched(sound, changes)
}

fn valid(name: &str, changes: Value) -> Value {
    with_keys(name, changes, &["host"])
}

fn with_keys(name: &str, changes: Value, keys: &[&str]) -> Value {
    let thumbprints: Vec<_> = keys.iter().copied().map(thumbprint).collect();
    case(
        name,
        "§2.1",
        json!({ "document": document(changes) }),
        accept(json!({ "keys": thumbprints })),
    )
}

fn invalid(name: &str, changes: Value) -> Value {
    case(name, "§2.1", json!({ "document": document(changes) }), reject("malformed"))
}

fn members() -> Vec<Value> {
    let unknown = json!({
        "later": 1, "host": { "later": 1, "contact": { "later": 1 } }, "policies": { "later": 1 },
        "services": [service(json!({ "later": 1 }))],
    });
    let policies = |changes| json!({ "policies": changes });
    let operator = |members| json!({ "operator": members });
    vec![
        valid("sound", json!({})),
        valid("unknown-members", unknown),
        invalid("version/other", json!({ "schcp": "0.3" })),
        invalid("version/as-a-number", json!({ "schcp": 0.4 })),
        valid("operator/named", operator(json!({ "domain": "platform.example", "name": "P" }))),
        invalid("operator/no-domain", operator(json!({ "name": "P" }))),
        valid("capabilities/unknown", json!({ "capabilities": ["webhooks", "later"] })),
        invalid("capabilities/absent", json!({ "capabilities": null })),
        valid("access/contacts", policies(json!({ "access": "contacts" }))),
        invalid("access/unknown", policies(json!({ "access": "members" }))),
        valid("closed-mandate/always", policies(json!({ "closed_mandate": "always" }))),
        invalid("closed-mandate/unknown", policies(json!({ "closed_mandate": "sometimes" }))),
        valid("approval/host", policies(json!({ "approval": "host" }))),
        invalid("approval/unknown", policies(json!({ "approval": "manual" }))),
        invalid("policies/no-max-hold", policies(json!({ "max_hold": null }))),
        invalid("policies/retention-in-months", policies(json!({ "retention": "P3M" }))),
    ]
}

fn hosts() -> Vec<Value> {
    let host = |changes| json!({ "host": changes, "capabilities": ["meetings"] });
    let owner = principal("member-2");
    let by_url = json!({ "phone": null, "url": "https://maplestreetauto.example/contact" });
    vec![
        invalid("host/id-with-a-space", host(json!({ "id": "maple street" }))),
        invalid("host/no-name", host(json!({ "name": null }))),
        invalid("host/offset-for-a-zone", host(json!({ "timezone": "-04:00" }))),
        invalid("host/unknown-zone", host(json!({ "timezone": "America/Maple_Street" }))),
        valid("kind/person", host(json!({ "kind": "person", "owner": owner, "contact": null }))),
        invalid("kind/unknown", host(json!({ "kind": "charity" }))),
        invalid("owner/none-at-a-person", host(json!({ "kind": "person" }))),
        invalid("owner/at-a-business", host(json!({ "owner": owner }))),
        invalid("owner/not-a-principal", host(json!({ "kind": "person", "owner": x("host") }))),
        valid(
            "domain/none",
            json!({ "host": { "domain": null }, "operator": { "domain": DOMAIN } }),
        ),
        valid("address/given", host(json!({ "address": "12 Maple Street" }))),
        invalid("domain/uppercase", host(json!({ "domain": "MapleStreetAuto.example" }))),
        invalid("domain/as-a-url", host(json!({ "domain": "https://maplestreetauto.example" }))),
        valid("contact/url-only", host(json!({ "contact": by_url }))),
        invalid("contact/none-at-a-business", host(json!({ "contact": null }))),
        invalid("contact/empty", host(json!({ "contact": { "phone": null } }))),
    ]
}

fn endpoints() -> Vec<Value> {
    let endpoint = |url: &str| json!({ "endpoint": url });
    let of_length =
        |length: usize| endpoint(&format!("{:a<length$}", "https://maplestreetauto.example/"));
    vec![
        valid("endpoint/no-path", endpoint("https://maplestreetauto.example")),
        valid(
            "endpoint/port-and-path",
            endpoint("https://maplestreetauto.example:8443/Api/v0.4/~a_b-c"),
        ),
        valid("endpoint/200-characters", of_length(200)),
        invalid("endpoint/201-characters", of_length(201)),
        invalid("endpoint/http", endpoint("http://shop.example/schcp")),
        invalid("endpoint/uppercase-name", endpoint("https://MapleStreetAuto.example/schcp")),
        invalid("endpoint/address-for-a-name", endpoint("https://192.0.2.1/schcp")),
        invalid(
            "endpoint/credentials",
            endpoint("https://maplestreetauto.example@other.example/schcp"),
        ),
        invalid("endpoint/default-port", endpoint("https://maplestreetauto.example:443/schcp")),
        invalid("endpoint/final-slash", endpoint("https://maplestreetauto.example/schcp/")),
        invalid("endpoint/dot-segment", endpoint("https://maplestreetauto.example/a/../schcp")),
        invalid("endpoint/escape", endpoint("https://maplestreetauto.example/a%2Fb")),
        invalid("endpoint/query", endpoint("https://maplestreetauto.example/schcp?v=1")),
    ]
}

fn keys() -> Vec<Value> {
    let keys = |list| json!({ "keys": list });
    let altered = |changes| keys(json!([patched(jwk("host"), changes)]));
    // Only their types matter, since a guest does not read the rest.
    let rsa = json!({ "kty": "RSA", "n": x("stranger"), "e": "AQAB" });
    let p256 = json!({ "kty": "EC", "crv": "P-256", "x": x("stranger"), "y": x("agent") });
    let x25519 = patched(jwk("stranger"), json!({ "crv": "X25519" }));
    let among =
        |others: usize| keys([vec![rsa.clone(); others], vec![jwk("host")]].concat().into());
    let short = base64url(&key("host").public_key().to_jwk().as_bytes()[1..]);
    vec![
        with_keys("keys/two", keys(json!([jwk("stranger"), jwk("host")])), &["stranger", "host"]),
        valid("keys/named-by-thumbprint-not-kid", altered(json!({ "kid": "2027", "use": "sig" }))),
        valid("keys/rsa-is-ignored", keys(json!([rsa, jwk("host")]))),
        valid("keys/p-256-is-ignored", keys(json!([jwk("host"), p256]))),
        valid("keys/x25519-is-ignored", keys(json!([x25519, jwk("host")]))),
        invalid("keys/only-other-types", keys(json!([rsa, p256, x25519]))),
        invalid("keys/none", keys(json!([]))),
        valid("keys/32", among(31)),
        invalid("keys/33", among(32)),
        invalid("keys/private", altered(json!({ "d": base64url(seed("host").as_bytes()) }))),
        invalid("keys/padded", altered(json!({ "x": x("host") + "=" }))),
        invalid("keys/31-bytes", altered(json!({ "x": short }))),
    ]
}

fn services() -> Vec<Value> {
    let one = |changes| json!({ "services": [service(changes)] });
    let many = |count: usize| {
        let services = (0..count).map(|index| service(json!({ "id": format!("s{index}") })));
        json!({ "services": services.collect::<Vec<_>>() })
    };
    let price = |money| one(json!({ "price": money }));
    let twice = json!({ "services": [service(json!({})), service(json!({ "name": "Other" }))] });
    vec![
        invalid("services/none", many(0)),
        valid("services/100", many(100)),
        invalid("services/101", many(101)),
        invalid("services/one-id-twice", twice),
        valid("duration/open", one(json!({ "duration": "open" }))),
        invalid("duration/zero", one(json!({ "duration": "PT0S" }))),
        invalid("duration/fraction", one(json!({ "duration": "PT90.5S" }))),
        invalid("duration/in-months", one(json!({ "duration": "P1M" }))),
        valid("location/guest", one(json!({ "location": "guest" }))),
        valid("location/elsewhere", one(json!({ "location": "elsewhere" }))),
        invalid("location/unknown", one(json!({ "location": "online" }))),
        valid("price/stated", price(cad("89.00"))),
        invalid("price/too-precise", price(cad("89.000"))),
        invalid("price/as-a-number", price(json!({ "amount": 89, "currency": "CAD" }))),
        invalid("price/unknown-member", price(patched(cad("89.00"), json!({ "later": 1 })))),
        valid("notice/and-horizon", one(json!({ "min_notice": "PT2H", "horizon": "P60D" }))),
        invalid("notice/horizon-in-years", one(json!({ "horizon": "P1Y" }))),
    ]
}

fn operator_document(listing_changes: Value) -> Value {
    let listing =
        json!({ "id": HOST_ID, "domain": DOMAIN, "endpoint": AT_PLATFORM, "url": LISTING });
    json!({
        "schcp": "0.4",
        "operator": { "domain": "platform.example" },
        "hosts": [patched(listing, listing_changes)],
    })
}

fn operators() -> Vec<Value> {
    let valid = |name, it| case(name, "§2.2", json!({ "document": it }), accept(json!({})));
    let invalid = |name, it| case(name, "§2.2", json!({ "document": it }), reject("malformed"));
    let with = |changes| patched(operator_document(json!({})), changes);
    vec![
        valid("sound", with(json!({}))),
        valid("no-hosts", with(json!({ "hosts": [] }))),
        valid("unknown-members", patched(operator_document(json!({ "x": 1 })), json!({ "x": 1 }))),
        valid("listing-with-no-domain", operator_document(json!({ "domain": null }))),
        invalid("another-version", with(json!({ "schcp": "0.3" }))),
        invalid("no-operator", with(json!({ "operator": null }))),
        invalid("listing-with-no-url", operator_document(json!({ "url": null }))),
        invalid("listing-over-http", operator_document(json!({ "url": "http://x.example/" }))),
    ]
}

fn authorized(how: &str) -> Value {
    accept(json!({ "authorization": how }))
}

fn fetch(url: &str) -> Value {
    json!({ "outcome": "fetch", "url": url })
}

fn rejected() -> Value {
    json!({ "outcome": "reject" })
}

fn on_own_domain() -> Vec<Value> {
    let judged = |name, fetched_from: &str, endpoint: &str, expect| {
        let document = document(json!({ "endpoint": endpoint }));
        case(name, "§2.3", json!({ "fetched_from": fetched_from, "document": document }), expect)
    };
    let at = |name, endpoint, expect| judged(name, WELL_KNOWN, endpoint, expect);
    let from = |name, url| judged(name, url, ENDPOINT, fetch(WELL_KNOWN));
    let own = || authorized("own_domain");
    vec![
        at("own/same-domain", ENDPOINT, own()),
        at("own/subdomain", "https://book.maplestreetauto.example", own()),
        at("own/other-port", "https://maplestreetauto.example:8443/schcp", own()),
        at("own/same-ending", "https://notmaplestreetauto.example/schcp", rejected()),
        at("own/same-beginning", "https://maplestreetauto.example.other.example", rejected()),
        at("own/domain-in-the-path", "https://other.example/maplestreetauto.example", rejected()),
        from("source/a-listing", LISTING),
        from("source/another-path", "https://maplestreetauto.example/uploads/scheduling.json"),
        from("source/a-subdomain", "https://a.maplestreetauto.example/.well-known/scheduling.json"),
    ]
}

fn at_an_operator() -> Vec<Value> {
    let hosted =
        document(json!({ "endpoint": AT_PLATFORM, "operator": { "domain": "platform.example" } }));
    let listing = operator_document;
    let two_sided = |name, changes, operator: Value, expect| {
        let document = patched(hosted.clone(), changes);
        let inputs = json!({ "fetched_from": WELL_KNOWN, "document": document, "operator_document": operator });
        case(name, "§2.3", inputs, expect)
    };
    let listed = |name, changes, expect| two_sided(name, json!({}), listing(changes), expect);
    let asserted = |name, url: &str, changes, expect| {
        let document = patched(hosted.clone(), json!({ "host": { "domain": null } }));
        let inputs = json!({ "fetched_from": url, "document": document, "operator_document": listing(changes) });
        case(name, "§2.3", inputs, expect)
    };
    let operator_url = "https://platform.example/.well-known/scheduling-operator.json";
    let impostor = patched(listing(json!({})), json!({ "operator": { "domain": "x.example" } }));
    let elsewhere = json!({ "endpoint": "https://other.example/schcp" });
    let no_domain = || json!({ "domain": null });
    vec![
        listed("two-sided/sound", json!({}), authorized("two_sided")),
        two_sided("operator/not-yet-asked", json!({}), Value::Null, fetch(operator_url)),
        two_sided("operator/names-another", json!({}), impostor, rejected()),
        two_sided("operator/endpoint-elsewhere", elsewhere.clone(), listing(elsewhere), rejected()),
        listed("operator/lists-another-id", json!({ "id": "other" }), rejected()),
        listed("operator/lists-another-endpoint", json!({ "endpoint": ENDPOINT }), rejected()),
        listed("operator/lists-another-domain", json!({ "domain": "x.example" }), rejected()),
        listed("operator/lists-no-domain", no_domain(), rejected()),
        asserted("operator/lists-a-domain-not-claimed", LISTING, json!({}), rejected()),
        asserted("asserted/sound", LISTING, no_domain(), authorized("operator_asserted")),
        asserted(
            "asserted/not-from-the-listing",
            "https://platform.example/up/1",
            no_domain(),
            rejected(),
        ),
    ]
}
