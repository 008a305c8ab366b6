//! Which parts of a URL CrawlCheck is told, and what ties its receipt to the rest (spec §3).

use crawlcheck_conformance::issuer::{Question, sign, test_key, test_keys};
use crawlcheck_guard::{
    Action, Code, Decision, McpServer, Method, Nonce, Receipt, Request, Timestamp,
};
use serde_json::{Value, json};

/// From `printf nonce-0001hunter2 | sha256sum`.
const HIDDEN: &str = "3e008a58df442c95dee49f316d583335afdc4a712e1d983cc26c91e644890c76";

fn nonce() -> Nonce {
    "nonce-0001".parse().unwrap()
}

fn now() -> Timestamp {
    "2026-12-01T12:00:00Z".parse().unwrap()
}

fn get(query: &str) -> Request {
    Request::url(Method::Get, format!("https://a.example/p?{query}").parse().unwrap())
}

fn preflight(request: &Request) -> Value {
    serde_json::from_slice(&request.preflight_body(&nonce())).unwrap()
}

fn query_sent(request: &Request) -> String {
    let body = preflight(request);
    body["operation"]["url"].as_str().unwrap().split_once('?').unwrap().1.to_owned()
}

fn receipt_for(query: &str, decision: Decision) -> Receipt {
    let operation = json!({ "method": "GET", "url": format!("https://a.example/p?{query}") });
    let question = json!({ "domain": "a.example", "action": "read", "nonce": nonce(), "operation": operation });
    let question: Question = serde_json::from_value(question).unwrap();
    let reply = json!(sign(&test_key("decisions"), question.answer(decision, now())));
    Receipt::verify(reply.to_string().as_bytes(), &test_keys(), now()).unwrap()
}

#[test]
fn a_credentials_value_is_hidden_and_every_other_byte_stays() {
    let names = "api_key apiKey APIKEY api%5Fkey key subscription-key SUBSCRIPTION-KEY userKey auth[key] token access_token \
        __token__ client_secret password code sig X-Amz-Signature X-Amz-Credential \
        X-Amz-Security-Token AWSAccessKeyId X-Goog-Signature PHPSESSID";
    for name in names.split_whitespace() {
        let sent = query_sent(&get(&format!("q=a+b%20c&&{name}=hunter2&flag&{name}=hunter2")));
        assert_eq!(sent, format!("q=a+b%20c&&{name}={HIDDEN}&flag&{name}={HIDDEN}"));
    }
    for query in [
        "monkey=1&keyword=2&country_code=3&author=4&design=5&compass=6&X-Amz-Expires=60",
        "token=&key",
        "q=token&next=%2Fa%3Fpage%3D2",
        "",
    ] {
        assert_eq!(query_sent(&get(query)), query);
    }
}

#[test]
fn a_secret_inside_another_value_hides_that_value() {
    for query in [
        "next=/a?api_key=hunter2",
        "next=%2Fa%3Fpage%3D2%26api_key%3Dhunter2",
        "next=%2Flogin%3Fnext%3D%252Fa%253Fapi_key%253Dhunter2",
        "next=1;token=hunter2",
    ] {
        let sent = query_sent(&get(query));
        assert!(sent.starts_with("next=") && !sent.contains("hunter2"), "{sent}");
    }
}

#[test]
fn a_secret_is_sought_three_levels_down() {
    let is_hidden = |levels| {
        let query = format!("{}key=hunter2", "next=".repeat(levels));
        !query_sent(&get(&query)).contains("hunter2")
    };
    assert_eq!([3, 4].map(is_hidden), [true, false]);
}

#[test]
fn added_names_and_an_mcp_servers_url_are_hidden_too() {
    let added = get("DOOR=hunter2&key=hunter2").with_secret_parameter("Door");
    assert_eq!(query_sent(&added), format!("DOOR={HIDDEN}&key={HIDDEN}"));

    let server = McpServer::new("https://a.example/mcp?api_key=hunter2".parse().unwrap());
    let connect = Request::site("a.example".parse().unwrap(), Action::Connect);
    let sent = preflight(&connect.with_mcp_server(server));
    assert_eq!(sent["mcp"]["url"], format!("https://a.example/mcp?api_key={HIDDEN}"));
}

#[test]
fn a_guard_wants_exactly_what_it_named_and_an_audit_also_takes_the_whole_url() {
    let hidden = format!("key={HIDDEN}");
    let mismatch = Err(Code::OperationMismatch);
    for (named, asked, checked, audited) in [
        (hidden.as_str(), "key=hunter2", Ok(()), Ok(())),
        (hidden.as_str(), "key=hunter3", mismatch, mismatch),
        ("key=hunter2", "key=hunter2", mismatch, Ok(())),
        ("key=hidden", "key=hunter2", mismatch, mismatch),
    ] {
        let receipt = receipt_for(named, Decision::Allow);
        let audit = receipt.audit(&get(asked), None, now());
        assert_eq!(audit.map_err(|refusal| refusal.code()), audited, "{named} {asked}");
        let check = receipt.check(&get(asked), &nonce(), now());
        assert_eq!(check.map(drop).map_err(|refusal| refusal.code()), checked, "{named} {asked}");
    }
}

#[test]
fn an_audit_of_the_whole_url_still_checks_the_time_and_the_decision() {
    let too_late = now() + chrono::TimeDelta::days(2);
    for (decision, at, code) in [
        (Decision::Allow, too_late, Code::Expired),
        (Decision::Block, now(), Code::DecisionBlock),
        (Decision::RequireConfirmation, now(), Code::ConfirmationMissing),
    ] {
        let audit = receipt_for("key=hunter2", decision).audit(&get("key=hunter2"), None, at);
        assert_eq!(audit.unwrap_err().code(), code);
    }
}
