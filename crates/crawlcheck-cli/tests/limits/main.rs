//! Each limit on what a command reads, at it and past it, in 256 MiB of memory.
//!
//! The numbers are those of the documents, and not the code's constants.

#![cfg(target_os = "linux")]

mod confined;
mod mcp;

use std::io::{self, Read, Write};

use self::confined::{Confined, KIB, MIB, Server, listen, nested, padded};

const DIRECTORY: &str = crawlcheck_guard::DIRECTORY_PATH;
const PREFLIGHT: &str = crawlcheck_guard::PREFLIGHT_PATH;
const REVOCATIONS: &str = crawlcheck_guard::REVOCATIONS_PATH;

/// A folder with `receipt.json` and `directory.json`, and the mock that signed it.
fn start() -> (Confined, Server) {
    let desk = Confined::new(env!("CARGO_BIN_EXE_crawlcheck"));
    let mock = desk.serve("mock --port 0 --revoke revoked.example");
    let check = format!("check good.example read --base {} --save receipt.json", mock.url());
    desk.expect(&check, (0, "proceed"));
    let directory = crawlcheck_conformance::issuer::directory();
    desk.write("directory.json", &serde_json::to_string(&directory).unwrap());
    (desk, mock)
}

fn tools(names: impl Iterator<Item = String>) -> String {
    let tools: Vec<_> = names.map(|name| format!(r#"{{"name":"{name}"}}"#)).collect();
    format!("[{}]", tools.join(","))
}

#[test]
fn a_preflight_reply_may_take_1_mib() {
    let (desk, mock) = start();
    let check = |size| format!("check good.example read --base {}", mock.padding(PREFLIGHT, size));
    desk.expect(&check(MIB), (0, "proceed"));
    desk.expect(&check(MIB + 1), (1, "too_large"));
}

#[test]
fn a_policy_may_take_1_mib() {
    let (desk, mock) = start();
    desk.write("policy.json", "{}");
    let check = format!("check good.example read --policy policy.json --base {}", mock.url());
    desk.around_file_limit(&check, "policy.json", MIB, ["proceed", "over the limit"]);
}

#[test]
fn an_audit_entry_may_take_4_mib() {
    let (desk, mock) = start();
    let check = format!("check good.example read --audit trail --base {}", mock.url());
    desk.expect(&check, (0, "proceed"));
    let trail = desk.read("trail");
    let unclosed = trail.trim_end().strip_suffix('}').unwrap();
    for (size, outcome) in [(4 * MIB, (0, "accepted")), (4 * MIB + 1, (1, "too_large"))] {
        desk.write("trail", &(padded(unclosed, size - 1) + "}"));
        desk.expect("verify trail --directory directory.json", outcome);
    }
}

#[test]
fn json_may_be_128_deep() {
    let (desk, mock) = start();
    let check = |depth| {
        let base = mock.changing(DIRECTORY, move |keys| nested(keys, depth));
        format!("check good.example read --base {base}")
    };
    desk.expect(&check(128), (0, "proceed"));
    for depth in [129, 100_000] {
        desk.expect(&check(depth), (1, "deep"));
    }

    // The new member breaks the digest, which shows that the document was read.
    for (depth, words) in [(128, "digest"), (129, "deep"), (100_000, "deep")] {
        desk.write("deep.json", &nested(&desk.read("receipt.json"), depth));
        desk.expect("verify deep.json --directory directory.json", (1, words));
    }
}

#[test]
fn a_list_may_have_10_000_tools_with_names_of_1024_bytes() {
    let desk = Confined::new(env!("CARGO_BIN_EXE_crawlcheck"));
    desk.write("tools", &tools((0..10_000).map(|number| format!("tool{number}"))));
    desk.expect("lock make tools --out lock", (0, ""));
    desk.expect("lock check lock tools --unsigned", (0, "unchanged"));
    desk.write("tools", &tools((0..10_001).map(|number| format!("tool{number}"))));
    desk.expect("lock make tools", (2, "10000"));

    desk.write("tools", &tools(["n".repeat(1024)].into_iter()));
    desk.expect("lock make tools", (0, r#""count": 1"#));
    desk.write("tools", &tools(["n".repeat(1025)].into_iter()));
    desk.expect("lock make tools", (2, "1024"));
}

#[test]
fn an_operators_key_may_take_64_kib() {
    let desk = Confined::new(env!("CARGO_BIN_EXE_crawlcheck"));
    desk.write("tools", r#"[{"name":"only"}]"#);
    desk.expect("lock make tools --out lock", (0, ""));
    desk.expect("lock keygen key > key.pub", (0, ""));
    desk.around_file_limit("lock sign lock --key key", "key", 64 * KIB, ["", "over the limit"]);
    let check = "lock check lock tools --operator-key key.pub";
    desk.around_file_limit(check, "key.pub", 64 * KIB, ["unchanged", "over the limit"]);
}

#[test]
fn a_fetch_follows_10_redirects() {
    let (desk, mock) = start();
    let site = listen(|request, socket| {
        let left: u32 = request.split([' ', '/']).nth(2).unwrap().parse().unwrap();
        match left.checked_sub(1) {
            Some(next) => {
                write!(
                    socket,
                    "HTTP/1.1 302 Found\r\nconnection: close\r\nlocation: /{next}\r\n\r\n"
                )
            }
            None => write!(socket, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\narrived"),
        }
    });
    let options = format!("--base {} --resolve good.example={site}", mock.url());
    desk.expect(&format!("fetch https://good.example/10 {options}"), (0, "arrived"));
    desk.expect(&format!("fetch https://good.example/11 {options}"), (1, "too_many_redirects"));
}

#[test]
fn a_fetched_body_may_be_larger_than_memory() {
    let (desk, mock) = start();
    let size = 300 * MIB;
    let site = listen(move |_, socket| {
        write!(socket, "HTTP/1.1 200 OK\r\ncontent-length: {size}\r\n\r\n")?;
        io::copy(&mut io::repeat(b'x').take(size as u64), socket).map(drop)
    });
    let options = format!("--base {} --resolve good.example={site} --timeout 300", mock.url());
    desk.expect(&format!("fetch https://good.example/ {options} | wc -c"), (0, &size.to_string()));
}

#[test]
fn an_array_may_hold_100_000_documents() {
    let desk = Confined::new(env!("CARGO_BIN_EXE_crawlcheck"));
    let array = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
    desk.write("many", &array(100_000));
    desk.expect("verify many", (1, "item 100000"));
    desk.write("many", &array(100_001));
    desk.expect("verify many", (1, "too_large"));
}

#[test]
#[ignore = "slow in a debug build"]
fn a_document_in_a_file_may_take_32_mib() {
    let (desk, _mock) = start();
    let verify = "verify receipt.json --directory directory.json";
    desk.around_file_limit(verify, "receipt.json", 32 * MIB, ["authentic", "over 32 MiB"]);
    desk.around_file_limit(verify, "directory.json", 32 * MIB, ["authentic", "over the limit"]);

    desk.write("tools", r#"[{"name":"only"}]"#);
    desk.around_file_limit("lock make tools --out lock", "tools", 32 * MIB, ["", "over the limit"]);
    let check = "lock check lock tools --unsigned";
    desk.around_file_limit(check, "lock", 32 * MIB, ["unchanged", "over the limit"]);
}

#[test]
#[ignore = "slow in a debug build"]
fn a_key_directory_may_take_32_mib_and_a_revocation_list_64() {
    let (desk, mock) = start();
    let sync = |route, size| {
        format!("revocations sync --timeout 300 --base {}", mock.padding(route, size))
    };
    desk.expect(&sync(DIRECTORY, 32 * MIB + 1), (1, "longer than the limit"));
    desk.expect(&sync(REVOCATIONS, 64 * MIB + 1), (1, "too_large"));
    desk.expect(&sync(DIRECTORY, 32 * MIB), (0, "1 revoked"));
    desk.expect(&sync(REVOCATIONS, 64 * MIB), (0, "1 revoked"));
}

#[test]
fn a_body_to_send_may_take_32_mib() {
    let (desk, mock) = start();
    let site = listen(|request, socket| {
        let (_, body) = request.split_once("\r\n\r\n").unwrap();
        write!(socket, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{} bytes came", body.len())
    });
    desk.write("body", "text");
    let options = format!("--base {} --resolve good.example={site}", mock.url());
    let fetch = format!("fetch https://good.example/ --data @body --yes {options}");
    desk.around_file_limit(&fetch, "body", 32 * MIB, ["33554432 bytes came", "over 32 MiB"]);
}
