//! Revocations, locks, the audit trail and the MCP server.

use std::path::Path;

use chrono::Utc;
use crawlcheck_conformance::issuer::{sign, test_key};
use crawlcheck_lock::{Lock, Tools};
use serde_json::{Value, json};

use crate::{Desk, PROGRAM};

#[test]
fn a_sync_is_kept_for_later_runs() {
    let desk = Desk::new();
    let check = |rest: &str| desk.codes(&format!("check {rest} --base BASE"));
    assert_eq!(check("pay.revoked.example connect"), (0, "ok".into()));
    assert_eq!(desk.run("revocations list --base BASE").status, 2);
    assert_eq!(desk.codes("revocations sync --base BASE"), (0, "ok".into()));
    assert_eq!(check("pay.revoked.example connect"), (1, "revoked".into()));
    assert_eq!(check("pay.revoked.example read"), (0, "ok".into()));
    assert_eq!(
        desk.run("revocations list pay.revoked.example --base BASE").out,
        "revoked.example connect,transact owner_incident\n"
    );

    let named = "check good.example read --base BASE --revocations store";
    let unusable = |line: &str, cause| {
        let run = desk.run(line);
        assert!(run.status == 2 && run.err.contains(cause), "{run:?}");
    };
    unusable(named, "no store at");
    assert_eq!(desk.run("revocations sync --base BASE --revocations store").status, 0);
    unusable(&named.replace("BASE", "BASE/other"), "it is the list of");
    desk.write("store", "");
    unusable(named, "cut short");
    unusable("revocations sync --base BASE --revocations store", "cut short");
}

#[test]
fn a_lock_names_what_changed_and_must_be_signed_unless_it_is_your_own() {
    let desk = Desk::new();
    let approved = r#"[{"name":"a"},{"name":"b","title":"B"},{"name":"c"}]"#;
    desk.write("approved", format!("\u{feff}{approved}\r\n"));
    desk.write(
        "live",
        r#"{"result":{"tools":[{"name":"d\u001b"},{"name":"b","title":"b"},{"name":"a"}]}}"#,
    );
    desk.run("lock make approved --server https://a.example/mcp --out own");
    let lock = Lock::new(Tools::parse(approved.as_bytes()).unwrap(), None, Utc::now());
    let signed = json!(sign(&test_key("documents"), lock)).to_string();
    desk.write("signed", &signed);
    desk.write("forged", signed.replace(r#""name":"c""#, r#""name":"d""#));
    desk.write("short", desk.read("own").replace(r#""count": 3"#, r#""count": 4"#));
    desk.write("page", r#"{"tools":[],"nextCursor":"2"}"#);

    assert_eq!(desk.run("lock make page --out own").status, 2);

    for (line, status, code) in [
        ("own approved --unsigned --server https://a.example/mcp", 0, "ok"),
        ("own approved --unsigned --server https://b.example/mcp", 1, "server_mismatch"),
        ("own approved", 1, "unsigned"),
        ("short approved --unsigned", 1, "list_partial"),
        ("own page --unsigned", 2, ""),
        ("signed approved", 1, "key_unknown"),
        ("signed approved --online --base BASE", 0, "ok"),
        ("signed live --online --base BASE", 1, "tools_changed"),
        ("forged approved --online --base BASE", 1, "digest_mismatch"),
    ] {
        assert_eq!(desk.codes(&format!("lock check {line}")), (status, code.into()), "{line}");
    }
    let out = desk.run("lock check own live --unsigned").out;
    assert!(out.ends_with("  added: d\\u{1b}\n  removed: c\n  changed: b\n"), "{out}");
}

#[test]
fn verify_reads_the_audit_trail_back_and_catches_an_edit() {
    let desk = Desk::new();
    desk.run("revocations sync --base BASE");
    desk.write("trail", r#"{"kind":"crawlcheck-guard-au"#);
    for line in ["shop.example transact --yes", "blocked.example read", "revoked.example connect"] {
        desk.run(&format!("check {line} --base BASE --audit trail"));
    }
    let verify = |text: &str, options: &str| {
        desk.write("copy", text);
        desk.codes(&format!("verify copy --online --base BASE{options}"))
    };
    let trail = desk.read("trail");
    assert_eq!(verify(&trail, ""), (0, "torn_entry ok ok no_receipt".into()));
    let whole = trail.split_once('\n').unwrap().1;
    assert_eq!(verify(whole, " --now 2999-01-01T00:00:00Z"), (0, "ok ok no_receipt".into()));

    let lines: Vec<_> = whole.lines().collect();
    assert_eq!(verify(lines[2], ""), (1, "no_receipt".into()));
    assert_eq!(verify(lines[2], " --act revoked.example:connect"), (1, "wrong_kind".into()));
    for (line, edit, code) in [
        (0, json!({ "confirmed": false }), "confirmation_missing"),
        (0, json!({ "domain": "other.example" }), "domain_mismatch"),
        (0, json!({ "at": "2999-01-01T00:00:00Z" }), "expired"),
        (1, json!({ "proceed": true, "code": null }), "decision_block"),
        (1, json!({ "proceed": true }), "malformed"),
        (2, json!({ "proceed": true, "code": null }), "unsigned"),
    ] {
        let mut entry: Value = serde_json::from_str(lines[line]).unwrap();
        entry.as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
        assert_eq!(verify(&entry.to_string(), ""), (1, code.into()), "{edit}");
    }
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn the_production_lock_finds_the_live_tools_unchanged() {
    let data = std::env::var_os("PUBLIC_TEST_DATA").expect("set PUBLIC_TEST_DATA");
    let read = |name| std::fs::read(Path::new(&data).join("crawlcheck").join(name)).unwrap();
    let desk = Desk::new();
    desk.write("lock", read("production-signed-lock.json"));
    let digests: Value = serde_json::from_slice(&read("mcp-tool-digests.json")).unwrap();
    let mut tools = digests["live"]["tools"].clone();
    desk.write("live", tools.to_string());
    assert_eq!(
        desk.codes("lock check lock live --server https://crawlcheck.io/mcp"),
        (0, "ok".into())
    );

    tools[0]["outputSchema"] = json!({});
    tools[1]["name"] = "worst_source".into();
    desk.write("live", tools.to_string());
    let out = desk.run("lock check lock live").out;
    let changes = "  added: worst_source\n  removed: best_source\n  changed: preflight\n";
    assert!(out.ends_with(changes), "{out}");
}

#[test]
#[ignore = "needs python3 with pip"]
fn the_official_mcp_client_fetches_is_refused_and_confirms() {
    // Elicitation is a request from the server in the first, and a second call in the other.
    ["legacy", "2026-07-28"].into_iter().for_each(use_the_mcp_server);
}

fn use_the_mcp_server(mode: &str) {
    let desk = Desk::new();
    desk.run("revocations sync --base BASE --revocations store");
    let line = "mcp --base BASE --revocations store --audit trail --resolve good.example=BASE \
                --resolve blocked.example=BASE";
    let line = line.replace("BASE", &desk.base);
    let command: Vec<_> = [PROGRAM].into_iter().chain(line.split(' ')).collect();
    let drive = |elicitation: bool, calls: Value| {
        let job =
            json!({ "command": command, "mode": mode, "elicitation": elicitation, "calls": calls });
        python_peers::drive_mcp(desk.folder.path(), &job)
    };
    let fetch = |arguments: Value| json!({ "tool": "fetch", "arguments": arguments });
    let check = |domain, action| json!({ "tool": "check", "arguments": { "domain": domain, "action": action } });
    let post = |answer| {
        let arguments = json!({ "url": "https://good.example/buy", "body": "1" });
        json!({ "tool": "fetch", "arguments": arguments, "answer": answer })
    };

    let cases = [
        (fetch(json!({ "url": "https://good.example/" })), None, 0),
        (fetch(json!({ "url": { "$ref": "/0/result/url" }, "method": "head" })), None, 0),
        (fetch(json!({ "url": "https://blocked.example/" })), Some("decision_block"), 0),
        (
            fetch(json!({ "url": "https://good.example/", "action": "read" })),
            Some("invalid_arguments"),
            0,
        ),
        (check("good.example", "cite"), None, 0),
        (check("revoked.example", "connect"), Some("revoked"), 0),
        (post("yes"), None, 1),
        (post("no"), Some("confirmation_declined"), 1),
        (post("decline"), Some("confirmation_declined"), 1),
        (post("cancel"), Some("confirmation_declined"), 1),
    ];
    let report = drive(true, cases.iter().map(|(call, ..)| call.clone()).collect());
    assert_eq!([&report["tools"][0]["name"], &report["tools"][1]["name"]], ["check", "fetch"]);
    for (index, (call, code, questions)) in cases.iter().enumerate() {
        let outcome = &report["calls"][index];
        let found =
            (outcome["result"]["code"].as_str(), outcome["questions"].as_array().unwrap().len());
        assert_eq!(found, (*code, *questions), "{call}: {outcome}");
        assert_eq!(
            [&outcome["is_error"], &outcome["result"]["remedy"].is_string().into()],
            [code.is_some(); 2]
        );
    }
    let text = |pointer| report.pointer(pointer).unwrap().as_str().unwrap();
    assert!(text("/calls/0/result/body").contains(text("/calls/0/result/receipts_sha256/0")));
    assert!(text("/calls/6/questions/0").contains("POST https://good.example/buy"));

    let unasked = drive(false, json!([post("yes")]));
    assert_eq!(unasked["calls"][0]["result"]["code"], "confirmation_missing");
    let trail = (0, "ok ok ok ok no_receipt ok ok ok ok ok".into());
    assert_eq!(desk.codes("verify trail --online --base BASE"), trail);
}
