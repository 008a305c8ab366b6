//! `schcp mcp`, driven by the official MCP client at the simulated world.

use crawlcheck_conformance::{Decisions, Mock};
use crawlcheck_guard::Decision;
use serde_json::{Value, json};

use crate::desk::{Desk, Sim};

const SHOP: &str = "maplestreetauto.example";

fn mandate(desk: &Desk, name: &str, rest: &str) {
    let run =
        desk.run(&format!("mandate --agent agent.jwk --scope hold,book,reschedule,cancel {rest}"));
    std::fs::create_dir_all(desk.0.path().join("mandates")).unwrap();
    desk.write(&format!("mandates/{name}"), &run.out);
}

fn session(sim: &Sim, options: &str, elicitation: bool, calls: Value) -> Value {
    let line = format!(
        "mcp --key agent.jwk --mandate mandates --dns http://{}/api/dns {options}",
        sim.address
    );
    drive(sim, &line, elicitation, calls)
}

fn drive(sim: &Sim, line: &str, elicitation: bool, calls: Value) -> Value {
    let program = ["env", "SCHCP_HOME=home", env!("CARGO_BIN_EXE_schcp")];
    let command: Vec<_> = program.into_iter().chain(line.split_whitespace()).collect();
    python_peers::drive_mcp(
        sim.desk.0.path(),
        &json!({ "command": command, "elicitation": elicitation, "calls": calls }),
    )
}

/// Each call's status or code, with a question mark for each time that the person was asked.
fn outcomes(report: &Value) -> Vec<String> {
    let outcome = |call: &Value| {
        let result = &call["result"];
        let word = [&result["code"], &result["booking"]["status"], &result["status"]]
            .into_iter()
            .find_map(Value::as_str);
        format!(
            "{}{}",
            word.unwrap_or("ok"),
            "?".repeat(call["questions"].as_array().unwrap().len())
        )
    };
    report["calls"].as_array().unwrap().iter().map(outcome).collect()
}

fn find(host: &str) -> Value {
    let from = chrono::Utc::now().date_naive() + chrono::Days::new(7);
    json!({ "tool": "find_slots", "arguments": { "host": host, "from": from } })
}

/// Holds the first slot that the call at this index found.
fn hold(host: &str, found: usize, answer: &str) -> Value {
    json!({ "tool": "hold", "answer": answer, "arguments": { "host": host, "start": { "$ref": format!("/{found}/result/slots/0/start") } } })
}

fn book(held: usize) -> Value {
    json!({ "tool": "book", "arguments": { "offer_sha256": { "$ref": format!("/{held}/result/offer_sha256") } } })
}

#[test]
#[ignore = "needs python3 with pip"]
fn from_an_empty_folder_a_model_books_after_one_command() {
    let sim = Sim::start();
    assert!(!sim.desk.0.path().join("home").exists());
    assert_eq!(sim.run(&format!("allow {SHOP} --max-price 120_CAD")).status, 0);
    let report = drive(&sim, "mcp", false, json!([find(SHOP), hold(SHOP, 0, "no"), book(1)]));
    assert_eq!(outcomes(&report), ["ok", "ok", "confirmed"]);
    assert!(sim.desk.run("show").out.contains("confirmed: Oil change"));
}

#[test]
#[ignore = "needs python3 with pip"]
fn a_model_books_within_its_mandate_and_no_further() {
    let sim = Sim::start();
    sim.desk.run("keygen agent.jwk");
    mandate(&sim.desk, "shop", "--aud https://maplestreetauto.example/schcp --max-price 120_CAD");
    // The price is 4500 JPY, and only the tax takes it over.
    mandate(
        &sim.desk,
        "barber",
        "--aud https://platform.example/m/birch-barbers/schcp --max-price 4900_JPY",
    );
    mandate(&sim.desk, "dentist", "--aud https://harbourdental.example/schcp");
    assert_eq!(sim.run("book lakesidestudio.example --yes").status, 0);
    let reference = json!({ "$ref": "/2/result/reference" });
    let report = session(
        &sim,
        "",
        false,
        json!([
            find(SHOP), hold(SHOP, 0, "no"), book(1), book(1),
            { "tool": "move", "arguments": { "reference": reference, "start": { "$ref": "/0/result/slots/9/start" } } },
            { "tool": "show", "arguments": {} },
            find("birchbarbers.example"), hold("birchbarbers.example", 6, "no"),
            find("harbourdental.example"), hold("harbourdental.example", 8, "no"), book(9),
            { "tool": "release", "arguments": { "offer_sha256": { "$ref": "/9/result/offer_sha256" } } },
            find("lakesidestudio.example"), hold("lakesidestudio.example", 12, "no"),
            { "tool": "cancel", "arguments": { "reference": reference } },
            { "tool": "cancel", "arguments": { "reference": "../me" } },
        ]),
    );
    let tools: Vec<_> =
        report["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(tools[..7], ["find_slots", "hold", "release", "book", "show", "move", "cancel"]);
    assert_eq!(
        tools[7..],
        ["find_meeting_times", "draft_meeting", "show_meeting", "cancel_meeting"]
    );
    assert_eq!(
        outcomes(&report),
        [
            "ok",
            "ok",
            "confirmed",
            "confirmed",
            "confirmed",
            "ok",
            "ok",
            "price_limit",
            "ok",
            "ok",
            "offer_approval_required",
            "released",
            "ok",
            "mandate_missing",
            "cancelled",
            "unknown_booking",
        ]
    );
    let result = |index: usize| &report["calls"][index]["result"];
    assert_eq!(result(4)["booking"]["slot"]["start"], result(0)["slots"][9]["start"]);
    assert_eq!(
        result(5)["bookings"].as_array().unwrap().len(),
        1,
        "the person's own booking is not shown"
    );
    assert!(result(7)["remedy"].as_str().unwrap().contains("https://birchbarbers.example/contact"));
    assert!(
        result(10)["remedy"]
            .as_str()
            .unwrap()
            .contains(&format!("--offer {}", result(9)["offer_sha256"].as_str().unwrap()))
    );
    assert!(
        sim.run(&format!("show {}", result(2)["reference"].as_str().unwrap()))
            .out
            .contains("is cancelled")
    );
}

#[test]
#[ignore = "needs python3 with pip"]
fn under_a_guard_the_person_is_asked_once_and_cancelling_is_never_blocked() {
    let (sim, runtime) = (Sim::start(), tokio::runtime::Runtime::new().unwrap());
    let mock =
        runtime.block_on(Mock::start(([127, 0, 0, 1], 0).into(), Decisions::default())).unwrap();
    sim.desk.run("keygen agent.jwk");
    mandate(&sim.desk, "shop", "--aud https://maplestreetauto.example/schcp");
    let guard = format!("--base {} --revocations revoked", mock.url());

    let asked = session(
        &sim,
        &guard,
        true,
        json!([find(SHOP), hold(SHOP, 0, "no"), hold(SHOP, 0, "yes"), book(2)]),
    );
    assert_eq!(outcomes(&asked), ["ok", "confirmation_declined?", "ok?", "confirmed"]);
    let cannot_ask = session(&sim, &guard, false, json!([find(SHOP), hold(SHOP, 0, "yes")]));
    assert_eq!(outcomes(&cannot_ask), ["ok", "confirmation_missing"]);

    mock.decide(SHOP.parse().unwrap(), Decision::Block);
    let cancel = json!({ "tool": "cancel", "arguments": { "reference": asked["calls"][3]["result"]["reference"] } });
    assert_eq!(
        outcomes(&session(&sim, &guard, true, json!([find(SHOP), cancel]))),
        ["decision_block", "cancelled"]
    );
}

#[test]
fn the_server_will_not_hold_the_persons_key() {
    let desk = Desk::new();
    desk.run("keygen agent.jwk");
    desk.run("keygen other.jwk");
    mandate(&desk, "own", "--aud https://shop.example/schcp --key agent.jwk");
    for (key, why) in [("agent", "the person's own"), ("other", "another key")] {
        let run = desk.run(&format!("mcp --key {key}.jwk --mandate mandates"));
        assert!(run.status == 2 && run.err.contains(why), "{run:?}");
    }
}
