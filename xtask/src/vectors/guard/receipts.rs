//! Cases about one receipt.

use crawlcheck_guard::Code::*;
use serde_json::{Value, json};

use super::case::{Case, at, case, kid, receipt, receipt_by};

const DAY: i64 = 86_400;

pub(super) fn decisions() -> Vec<Value> {
    let decided = |id, title, decision| case(id, title).signs(json!({ "decision": decision }));
    let willing = |case: Case| case.asks(json!({ "allow_warn": true, "confirm": true }));
    let confirm = |id, title, answer: Value| {
        case(id, title)
            .asks(json!({ "action": "transact", "confirm": answer }))
            .signs(json!({ "action": "transact", "decision": "require_confirmation" }))
    };
    vec![
        case("allow", "a sound allow")
            .expects(json!({ "asked": ["read good.example"] }))
            .proceeds(),
        decided("warn-default", "a warning, with no opt-in", "warn").refuses(DecisionWarn),
        decided("warn-allowed", "a warning that the caller accepts", "warn")
            .asks(json!({ "allow_warn": true }))
            .proceeds(),
        decided("warn-confirmed", "a person's yes is no opt-in to a warning", "warn")
            .asks(json!({ "confirm": true }))
            .refuses(DecisionWarn),
        confirm("confirm-missing", "confirmation is needed and nobody is there", json!(null))
            .refuses(ConfirmationMissing),
        confirm("confirm-no", "the person declines", json!(false)).refuses(ConfirmationDeclined),
        confirm("confirm-yes", "the person agrees", json!(true)).proceeds(),
        confirm("confirm-late", "the person agrees once the receipt has expired", json!(true))
            .asks(json!({ "confirmed_at": at(481) }))
            .refuses(Expired),
        willing(decided("block", "a block, to the most willing caller", "block"))
            .refuses(DecisionBlock),
        willing(decided("unsupported", "CrawlCheck cannot decide", "unsupported"))
            .refuses(DecisionUnsupported),
        willing(decided("decision-unknown", "a signed decision that is not defined", "Allow"))
            .refuses(DecisionUnknown),
    ]
}

pub(super) fn scope() -> Vec<Value> {
    let asking = |id, title, domain| case(id, title).asks(json!({ "domain": domain }));
    vec![
        case("other-domain", "the receipt is for another site")
            .signs(json!({ "domain": "other.example" }))
            .refuses(DomainMismatch),
        asking("subdomain", "the receipt is for the parent domain", "api.good.example")
            .refuses(DomainMismatch),
        asking("www-same", "the caller names the site with www.", "www.good.example").proceeds(),
        case("www-in-receipt", "the receipt names the site with www. and capitals")
            .signs(json!({ "domain": "WWW.Good.Example" }))
            .proceeds(),
        asking(
            "domain-unicode",
            "a name outside ASCII is asked about in its xn-- form",
            "bücher.example",
        )
        .signs(json!({ "domain": "xn--bcher-kva.example" }))
        .expects(json!({ "asked": ["read xn--bcher-kva.example"] }))
        .proceeds(),
        asking("domain-final-dot", "a name with a final dot", "good.example.").proceeds(),
        asking("domain-case-and-port", "a name with capitals and a port", "Good.Example:8443")
            .proceeds(),
        case("other-action", "a short-lived read receipt, used to transact")
            .asks(json!({ "action": "transact" }))
            .refuses(ActionMismatch),
        case("nonce-other", "the receipt answers another request")
            .signs(json!({ "nonce": "suite-nonce-0002" }))
            .refuses(NonceMismatch),
        case("nonce-missing", "the receipt has no nonce")
            .signs(json!({ "nonce": null }))
            .refuses(NonceMismatch),
        case("resolve-unbound", "the receipt names no resolve answer")
            .signs(json!({ "resolve": null }))
            .refuses(EvidenceUnbound),
        case("resolve-no-key", "the resolve answer has no key id")
            .signs(json!({ "resolve": { "kid": "" } }))
            .refuses(EvidenceUnbound),
        case("resolve-bad-digest", "the resolve answer's digest is in capitals")
            .signs(json!({ "resolve": { "sha256": "E".repeat(64) } }))
            .refuses(EvidenceUnbound),
    ]
}

pub(super) fn operations() -> Vec<Value> {
    let http =
        |method, path| json!({ "method": method, "url": format!("https://good.example{path}") });
    let page = |id, title, asked, named| {
        case(id, title).asks(json!({ "operation": asked })).signs(json!({ "operation": named }))
    };
    let tool = |name, digit: &str, scopes: &[&str]| json!({ "tool": name, "tool_schema_sha256": digit.repeat(64), "scopes": scopes });
    let search = || tool("search", "1", &["read", "write"]);
    let call = |id, title, named, assessed| {
        case(id, title)
            .asks(json!({ "action": "connect", "operation": search() }))
            .signs(json!({ "action": "connect", "operation": named, "assessed": assessed }))
    };
    let assessed = |matches| json!({ "expected_tools_sha256": "3".repeat(64), "matches": matches });
    let mut extended = http("GET", "/a");
    extended["only_if"] = "cached".into();
    vec![
        page(
            "op-match",
            "the receipt is for this very request",
            http("GET", "/a"),
            http("GET", "/a"),
        )
        .proceeds(),
        page(
            "op-other-url",
            "the receipt is for another page",
            http("GET", "/a"),
            http("GET", "/b"),
        )
        .refuses(OperationMismatch),
        page(
            "op-other-method",
            "the receipt is for another method",
            http("POST", "/a"),
            http("GET", "/a"),
        )
        .refuses(OperationMismatch),
        page("op-missing", "the receipt names no operation", http("GET", "/a"), json!(null))
            .refuses(OperationMismatch),
        page(
            "op-extra-member",
            "the receipt's operation has a further member",
            http("GET", "/a"),
            extended,
        )
        .refuses(OperationMismatch),
        page("op-not-asked", "the caller names no operation", json!(null), http("GET", "/a"))
            .proceeds(),
        call("op-tool", "the receipt is for this very tool", search(), assessed(true)).proceeds(),
        call(
            "op-tool-other",
            "the receipt is for another tool",
            tool("delete", "1", &["read", "write"]),
            json!(null),
        )
        .refuses(OperationMismatch),
        call(
            "op-tool-schema",
            "the tool's definition has changed",
            tool("search", "2", &["read", "write"]),
            json!(null),
        )
        .refuses(OperationMismatch),
        call(
            "op-scopes",
            "the receipt has fewer scopes",
            tool("search", "1", &["read"]),
            json!(null),
        )
        .refuses(OperationMismatch),
        call(
            "op-scopes-more",
            "the receipt has more scopes",
            tool("search", "1", &["admin", "read", "write"]),
            json!(null),
        )
        .refuses(OperationMismatch),
        call(
            "op-scopes-reordered",
            "the same scopes in another order",
            tool("search", "1", &["write", "read"]),
            json!(null),
        )
        .proceeds(),
        call(
            "op-tools-changed",
            "the server's tool list is not the approved one",
            search(),
            assessed(false),
        )
        .refuses(ToolsChanged),
    ]
}

pub(super) fn times() -> Vec<Value> {
    let lasting = |id, title, decided, expires| {
        case(id, title).signs(json!({ "decided_at": at(decided), "expires_at": at(expires) }))
    };
    let skewed = |id, title, skew: Value, expires| {
        case(id, title).signs(json!({ "decided_at": at(expires - 60), "expires_at": at(expires), "clock_skew_s": skew }))
    };
    let lifetime = |id, title, action, seconds: i64| {
        case(id, title)
            .asks(json!({ "action": action }))
            .signs(json!({ "action": action, "expires_at": at(seconds - 60) }))
    };
    vec![
        lasting("expired", "it expired an hour ago", -3700, -3600).refuses(Expired),
        lasting("expired-in-skew", "it expired a minute ago, within its skew", -120, -60)
            .proceeds(),
        lasting("expired-at-skew", "it expired exactly its skew ago", -400, -300).proceeds(),
        lasting("expired-past-skew", "it expired one second before that", -400, -301)
            .refuses(Expired),
        skewed("skew-inflated", "it claims a day of skew", json!(DAY), -301).refuses(Expired),
        skewed("skew-absent", "it states no skew, and expired a second ago", json!(null), -1)
            .refuses(Expired),
        skewed("skew-nan", "it expired long ago, and its skew is the text NaN", json!("NaN"), -DAY)
            .refuses(Malformed),
        lasting("future", "it is decided an hour from now", 3600, 3700).refuses(NotYetValid),
        lasting("future-at-skew", "it is decided exactly its skew from now", 300, 400).proceeds(),
        lasting("future-past-skew", "it is decided one second after that", 301, 400)
            .refuses(NotYetValid),
        lifetime("lifetime-transact", "a transact receipt that lasts a day", "transact", DAY)
            .refuses(LifetimeInvalid),
        lifetime("lifetime-connect", "a connect receipt that lasts a day", "connect", DAY)
            .refuses(LifetimeInvalid),
        lifetime(
            "lifetime-administer",
            "an administer receipt two seconds over its cap",
            "administer",
            302,
        )
        .refuses(LifetimeInvalid),
        lifetime("lifetime-read", "a read receipt two seconds over its cap", "read", DAY + 2)
            .refuses(LifetimeInvalid),
        lifetime("lifetime-tolerance", "a cite receipt one second over its cap", "cite", DAY + 1)
            .proceeds(),
        lasting("lifetime-negative", "it expires before it was decided", -10, -20)
            .refuses(LifetimeInvalid),
        case("no-expiry", "it has no expires_at")
            .signs(json!({ "expires_at": null }))
            .refuses(LifetimeInvalid),
        case("no-decision-time", "it has no decided_at")
            .signs(json!({ "decided_at": null }))
            .refuses(LifetimeInvalid),
        case("time-hour-29", "it expires at 29:99:99")
            .signs(json!({ "expires_at": "2026-12-01T29:99:99Z" }))
            .refuses(Malformed),
        case("time-month-13", "it is decided in month 13")
            .signs(json!({ "decided_at": "2026-13-01T11:59:00Z" }))
            .refuses(Malformed),
        case("time-offset", "its times are in another zone")
            .signs(json!({ "expires_at": "2026-12-01T07:03:00-05:00" }))
            .proceeds(),
    ]
}

pub(super) fn integrity() -> Vec<Value> {
    let envelope = |id, title, changes| case(id, title).tampers(json!({ "signature": changes }));
    let sound = receipt(json!({}));
    let sig = sound["signature"]["sig"].as_str().expect("a signature");
    let block = receipt(json!({ "decision": "block" }));
    vec![
        case("tampered", "a block edited into an allow")
            .body(block.clone())
            .tampers(json!({ "decision": "allow" }))
            .refuses(DigestMismatch),
        case("tampered-unsigned-field", "a member added after signing")
            .tampers(json!({ "note": "added" }))
            .refuses(DigestMismatch),
        envelope(
            "tampered-rehashed",
            "the digest is right, and the signature is another receipt's",
            json!({ "sig": block["signature"]["sig"] }),
        )
        .refuses(SignatureInvalid),
        envelope(
            "message-other",
            "the whole signature object is another receipt's",
            block["signature"].clone(),
        )
        .refuses(SignatureInvalid),
        case("unknown-signed-field", "a signed member that the guard does not know")
            .signs(json!({ "later": { "a": [1] } }))
            .proceeds(),
        case("kid-mismatch", "a published key id on a stranger's signature")
            .body(receipt_by("stranger", json!({})))
            .tampers(json!({ "signature": { "kid": kid("decisions") } }))
            .refuses(KidMismatch),
        envelope("unsigned", "it has no signature", json!(null)).refuses(Unsigned),
        envelope("signature-no-key", "the signature has no key", json!({ "key": null }))
            .refuses(SignatureInvalid),
        envelope("signature-no-sig", "the signature has no sig", json!({ "sig": null }))
            .refuses(SignatureInvalid),
        envelope("signature-alg-none", "alg is none", json!({ "alg": "none" }))
            .refuses(SignatureInvalid),
        envelope(
            "signature-junk",
            "junk inside the base64url",
            json!({ "sig": format!("{}!*{}", &sig[..8], &sig[8..]) }),
        )
        .refuses(SignatureInvalid),
        envelope(
            "signature-padded",
            "padding after the base64url",
            json!({ "sig": format!("{sig}==") }),
        )
        .refuses(SignatureInvalid),
    ]
}

pub(super) fn form() -> Vec<Value> {
    let nested = |depth| (0..depth).fold(json!(0), |inner, _| json!([inner]));
    let deep = |id, title, depth| {
        case(id, title)
            .signs(json!({ "extra": 0 }))
            .rewrites(r#""extra":0"#, &format!(r#""extra":{}"#, nested(depth)))
    };
    vec![
        case("wrong-kind", "a soundly signed document of another kind").body(receipt_by("documents", json!({ "kind": "crawlcheck-resolve" }))).refuses(WrongKind),
        case("wrong-version", "a later version").signs(json!({ "v": 2 })).refuses(WrongVersion),
        case("version-true", "v is true").signs(json!({ "v": true })).refuses(WrongVersion),
        case("malformed-empty", "an object with no members").body(json!({})).refuses(WrongKind),
        case("malformed-array", "a sound receipt inside an array").body(json!([receipt(json!({}))])).refuses(Malformed),
        case("malformed-text", "a web page").replies(json!({ "status": 200, "text": "<p>Back soon</p>" })).refuses(Malformed),
        case("duplicate-member", "decision twice, with the signed one last").rewrites("{", r#"{"decision":"block","#).refuses(Malformed),
        case("names-utf-16", "member names whose UTF-16 and code point orders differ").signs(json!({ "extra": { "～": 1, "😀": 2 } })).proceeds(),
        case("number-22-digits", "1e21 sent as 22 digits")
            .signs(json!({ "extra": 1e21 }))
            .rewrites(&json!({ "extra": 1e21 }).to_string().replace(['{', '}'], ""), r#""extra":1000000000000000000000"#)
            .proceeds(),
        case("number-400-digits", "a number that no double holds").rewrites("{", &format!(r#"{{"extra":{},"#, "9".repeat(400))).refuses(Malformed),
        case("nesting-128", "nesting at the limit").replies(json!({ "status": 200, "text": receipt(json!({ "extra": nested(127) })).to_string() })).proceeds(),
        deep("nesting-400", "nesting past the limit", 400).refuses(Malformed),
    ]
}

pub(super) fn service() -> Vec<Value> {
    // The body stays a sound receipt, so the status is the only fault.
    let status = |id, title, reply| case(id, title).with(json!({ "crawlcheck": reply }));
    vec![
        status("http-500", "status 500", json!({ "status": 500 })).refuses(ServiceError),
        status("http-429", "status 429", json!({ "status": 429 })).refuses(RateLimited),
        status(
            "http-429-retry-after",
            "status 429 with a delay to report",
            json!({ "status": 429, "headers": { "retry-after": "30" } }),
        )
        .expects(json!({ "retry_after_s": 30, "asked": ["read good.example"] }))
        .refuses(RateLimited),
        status(
            "http-302",
            "the preflight is redirected to a sound receipt",
            json!({ "status": 302, "headers": { "location": "/moved" } }),
        )
        .refuses(ServiceError),
        case("unreachable", "the connection is refused")
            .replies(json!({ "unreachable": true }))
            .refuses(ServiceUnreachable),
    ]
}
