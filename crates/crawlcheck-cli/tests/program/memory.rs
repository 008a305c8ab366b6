//! JSON at the size limit is handled within 256 MiB, or refused.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use canonical_jose::Sha256Digest;
use crawlcheck_conformance::issuer::{directory, test_key};
use crawlcheck_guard::{
    DIRECTORY_PATH, MAX_DOCUMENT_BYTES, MAX_REVOCATION_BYTES, REVOCATIONS_PATH, signing_message,
};
use serde_json::json;

use crate::Desk;

/// Linux counts all of a process's heap and stacks against this.
const CAP: &str = "-d 262144";

/// `item` as many times as fit in `bytes`, in an array.
fn array_of(item: &str, bytes: usize) -> String {
    format!("[{}{item}]", format!("{item},").repeat(bytes / (item.len() + 1)))
}

/// Nearly as many values as parse. Small arrays take the most memory for their text.
fn dense_values() -> String {
    array_of(&array_of("[[[[[[[[0]]]]]]]]", 1 << 14), 6 << 20)
}

/// `text` with its `PAD` grown to bring it just under `limit`.
fn padded(text: &str, limit: usize) -> String {
    text.replace("PAD", &"x".repeat(limit - text.len() - 1024))
}

fn assert_ends(desk: &Desk, line: &str, status: i32, words: &str) {
    let run = desk.run_limited(CAP, line);
    let said = run.out + &run.err;
    assert!(run.status == status && said.contains(words), "{line}: {} {said:.500}", run.status);
}

#[test]
#[ignore = "slow in a debug build"]
fn verify_stays_under_the_cap() {
    let desk = Desk::new();
    let zeros = array_of("0", 8 << 20);
    let dense = dense_values();
    for (text, words) in [
        (format!(r#"{{"a":{zeros},"b":"PAD"}}"#), "too_large"),
        (format!(r#"["PAD",{}"#, &zeros[1..]), "too_large"),
        (format!(r#"[{{"a":{dense}}},{{"a":{dense},"b":"PAD"}}]"#), "item 2: refused: unsigned"),
    ] {
        desk.write("big", padded(&text, MAX_DOCUMENT_BYTES));
        assert_ends(&desk, "verify big", 1, words);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn lock_make_stays_under_the_cap() {
    let desk = Desk::new();
    desk.write("tools", array_of(r#"{"name":"a"}"#, 30 << 20));
    assert_ends(&desk, "lock make tools", 2, "too many values");

    let schema = dense_values();
    let tool = format!(r#"[{{"name":"a","description":"PAD","inputSchema":{{"a":{schema}}}}}]"#);
    desk.write("tools", padded(&tool, MAX_DOCUMENT_BYTES));
    assert_ends(&desk, "lock make tools", 0, r#""count": 1"#);
}

#[test]
#[ignore = "slow in a debug build"]
fn revocations_sync_stays_under_the_cap() {
    let desk = Desk::new();
    let sync = |list| format!("revocations sync --timeout 300 --base {}", serve(list));
    assert_ends(&desk, &sync(array_of("0", MAX_REVOCATION_BYTES - 1024)), 1, "too_large");

    let entry = |number| {
        format!(
            r#"{{"actions":["connect","transact"],"causes":["owner_incident"],"domain":"s{number}.example"}}"#
        )
    };
    let entries: Vec<_> = (0..350_000).map(entry).collect();
    let list = format!(
        r#"{{"generated_at":"2026-01-02T00:00:00Z","kind":"crawlcheck-revocations","note":"PAD","revoked":[{}],"v":1}}"#,
        entries.join(",")
    );
    let line = sync(signed(&padded(&list, MAX_REVOCATION_BYTES)));
    // The second time, the stored list is in memory as well.
    for _ in 0..2 {
        assert_ends(&desk, &line, 0, "350000 revoked");
    }
}

/// Signs an object that is canonical already, which spares this test parsing it.
fn signed(canonical: &str) -> String {
    let key = test_key("documents");
    let digest = Sha256Digest::of(canonical);
    let message = signing_message(&digest);
    let signature = json!({
        "kid": key.public_key().thumbprint(),
        "sig": key.sign(message.as_bytes()),
        "message": message,
        "key": { "jwk": key.public_key().to_jwk() },
    });
    format!(r#"{{"sha256":"{digest}","signature":{signature},{}"#, &canonical[1..])
}

/// Starts a CrawlCheck on loopback that has this revocation list, and returns its base URL.
fn serve(list: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    let keys = json!(directory()).to_string();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&socket).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = match head[0].split([' ', '?']).nth(1) {
                Some(REVOCATIONS_PATH) => &list,
                Some(DIRECTORY_PATH) => &keys,
                _ => "{}",
            };
            write!(socket, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    base
}
