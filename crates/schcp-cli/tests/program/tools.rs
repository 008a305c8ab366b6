//! `keygen`, `mandate`, `inspect` and `vectors`

use std::fs;

use serde_json::{Value, json};

use crate::desk::Desk;

const AT_THE_VECTORS_TIME: &str = "--now 2027-06-01T12:00:00Z";

impl Desk {
    /// The exit status, and each part's finding.
    fn inspect(&self, text: &str, options: &str) -> (i32, Vec<Value>) {
        self.write("input", text);
        let run = self.run(format!("inspect input --json {options}").trim());
        (run.status, run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }
}

fn vector(file: &str, section: &str, name: &str) -> Value {
    let text =
        fs::read_to_string(format!("{}/vectors/{file}.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let file: Value = serde_json::from_str(&text).unwrap();
    file[section].as_array().unwrap().iter().find(|case| case["name"] == name).unwrap().clone()
}

#[test]
fn a_key_is_private_never_replaced_and_never_printed() {
    let desk = Desk::new();
    let made = desk.run("keygen me.jwk");
    let saved = desk.read("me.jwk");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(desk.0.path().join("me.jwk")).unwrap())
            & 0o777,
        0o600
    );

    let again = desk.run("keygen me.jwk");
    assert!(
        again.status == 2 && again.err.contains("exists") && desk.read("me.jwk") == saved,
        "{again:?}"
    );

    let (status, found) = desk.inspect(&format!("\u{feff}{}", saved.replace('\n', "\r\n")), "");
    assert_eq!((status, found[0]["facts"]["id"].as_str()), (0, made.out.lines().last()));
    let secret = serde_json::from_str::<Value>(&saved).unwrap()["d"].as_str().unwrap().to_owned();
    assert!(!format!("{made:?}{found:?}").contains(&secret));
}

#[test]
fn a_mandate_is_made_delegated_and_explained() {
    let desk = Desk::new();
    for name in ["me", "agent", "helper"] {
        desk.run(&format!("keygen {name}.jwk"));
    }
    let grant = |rest: &str| desk.run(&format!("mandate --aud https://shop.example/schcp {rest}"));
    desk.write(
        "root",
        &grant("--key me.jwk --agent agent.jwk --scope hold,book,delegate --max-price 120_CAD").out,
    );

    let child = grant("--key agent.jwk --agent helper.jwk --parent root --service cut --ttl P1D");
    let (status, links) = desk.inspect(&child.out, "");
    assert_eq!(
        (status, &links[1]["verdict"], &links[1]["claims"]["exp"]),
        (0, &json!("valid"), &links[0]["claims"]["exp"])
    );
    assert_eq!(
        links[0]["claims"]["constraints"],
        json!({ "max_price": { "amount": "120.00", "currency": "CAD" } })
    );

    let (status, links) = desk.inspect(&child.out, "--now 2999-01-01T00:00:00Z");
    assert!(status == 1 && links[0]["detail"].as_str().unwrap().contains("mandate_expired"));
    let wider = grant("--key agent.jwk --agent helper.jwk --parent root --scope cancel");
    assert!(
        wider.status == 1 && wider.out.is_empty() && wider.err.contains("chain_invalid"),
        "{wider:?}"
    );
    let fraction = grant("--key me.jwk --agent agent.jwk --max-price 1.5_JPY");
    assert!(fraction.status == 2 && fraction.err.contains("decimals"), "{fraction:?}");
}

#[test]
fn a_request_is_explained_with_its_signature_base() {
    let desk = Desk::new();
    let raw = |name| {
        let case = vector("http-signatures", "verification", name);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let lines: String = case["headers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|line| format!("{}: {}\n", text(&line[0]), text(&line[1])))
            .collect();
        format!(
            "{} /schcp{} HTTP/1.1\nHost: maplestreetauto.example\n{lines}\n{}\n",
            text(&case["method"]),
            text(&case["route"]),
            text(&case["body"])
        )
    };
    let (status, parts) =
        desk.inspect(&raw("post-with-mandate").replace('\n', "\r\n"), AT_THE_VECTORS_TIME);
    assert_eq!((status, parts.len()), (0, 3));
    assert_eq!(
        parts[0]["facts"]["signature_base"],
        vector("http-signatures", "signing", "post-with-mandate")["expect"]["signature_base"]
    );
    assert_eq!(desk.inspect(raw("delete-without-body").trim(), AT_THE_VECTORS_TIME).0, 0);

    let (status, parts) = desk.inspect(&raw("body/tampered"), AT_THE_VECTORS_TIME);
    assert!(status == 1 && parts[0]["detail"].as_str().unwrap().contains("digest_mismatch"));
    assert_eq!(desk.inspect("hello", ""), (2, vec![]));
}

#[test]
fn every_kind_of_token_is_explained_and_a_hosts_needs_its_keys() {
    let desk = Desk::new();
    let discovery = json!({
        "schcp": "0.4",
        "host": { "id": "maple-street-auto", "name": "Maple", "kind": "business", "timezone": "UTC", "contact": { "phone": "1" } },
        "endpoint": "https://maplestreetauto.example/schcp",
        "keys": vector("offers", "offers", "booking")["host"]["keys"],
        "capabilities": [],
        "services": [{ "id": "a", "name": "A", "duration": "PT1H", "location": "host" }],
        "policies": { "access": "public", "closed_mandate": "never", "approval": "automatic", "max_hold": "PT10M", "retention": "P90D" },
    });
    desk.write("host.json", &discovery.to_string());
    for (file, section, name, member, options, verdict) in [
        ("offers", "offers", "booking", "offer", "", "unchecked"),
        ("offers", "offers", "booking", "offer", "--discovery host.json", "valid"),
        ("offers", "offers", "tampered-payload", "offer", "--discovery host.json", "invalid"),
        ("offers", "offers", "cancellation-fee", "offer", "", "invalid"),
        ("offers", "receipts", "valid", "receipt", "--discovery host.json", "valid"),
        ("meetings", "contracts", "cafe-as-a-member", "contract", "", "valid"),
        ("meetings", "contracts", "one-member", "contract", "", "invalid"),
        ("acceptances", "cases", "own/contract", "acceptance", "", "valid"),
        ("acceptances", "cases", "own/signed-by-another-key", "acceptance", "", "invalid"),
        ("acceptances", "cases", "rule/contract", "acceptance", "", "unchecked"),
    ] {
        let (status, parts) =
            desk.inspect(vector(file, section, name)[member].as_str().unwrap(), options);
        assert_eq!(
            (status, &parts[0]["verdict"]),
            (i32::from(verdict == "invalid"), &json!(verdict)),
            "{name}"
        );
    }
}

#[test]
fn the_vectors_all_pass() {
    let run = Desk::new().run("vectors --json");
    let report: Value = serde_json::from_str(&run.out).unwrap();
    assert!(
        run.status == 0 && report["failed"] == 0 && report["passed"].as_u64() > Some(300),
        "{}",
        run.err
    );
}

#[test]
fn a_bookings_file_is_checked_against_the_hosts_keys_and_not_its_own() {
    let (desk, text) = (Desk::new(), include_str!("../fixtures/0.1.0/home/bookings/2711c238.json"));
    let mut saved: Value = serde_json::from_str(text).unwrap();
    let tokens = ["offers", "receipts"].map(|name| saved[name].as_array().unwrap().len());
    let verdicts = |options: &str| {
        let (status, parts) = desk.inspect(text, options);
        (status, parts.iter().map(|part| part["verdict"].clone()).collect::<Vec<_>>())
    };
    let all = |verdict: &str| vec![json!(verdict); tokens.iter().sum()];
    assert_eq!(verdicts(""), (0, all("unchecked")));
    desk.write("host.json", &saved["discovery"].to_string());
    assert_eq!(verdicts("--discovery host.json"), (0, all("valid")));
    saved["discovery"]["keys"][0]["x"] = json!("11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo");
    desk.write("host.json", &saved["discovery"].to_string());
    assert_eq!(verdicts("--discovery host.json"), (1, all("invalid")));
}
