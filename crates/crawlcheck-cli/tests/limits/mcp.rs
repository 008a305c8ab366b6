//! The limits of `mcp` and `gate`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::confined::{Confined, MIB, listen, padded};
use crate::start;

/// Sends `messages` to an MCP server, and returns its answer to the one whose id is 1.
fn answer(desk: &Confined, line: &str, messages: &[Value]) -> Value {
    let mut command = desk.command(line);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    for message in messages {
        writeln!(server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
    let lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line).unwrap());
    let reply = replies.find(|reply| reply["id"] == 1);
    let status = server.wait().unwrap();
    reply.unwrap_or_else(|| panic!("{line}: no answer, and {status}"))
}

/// What the tool `fetch` returns for a page.
fn fetched(media_type: &'static str, page: String) -> Value {
    let (desk, mock) = start();
    let site = listen(move |_, socket| {
        write!(socket, "HTTP/1.1 200 OK\r\ncontent-type: {media_type}\r\n\r\n{page}")
    });
    let client = json!({ "name": "limits", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let call = json!({ "name": "fetch", "arguments": { "url": "https://good.example/" } });
    let messages = [
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call }),
    ];
    let line = format!("mcp --base {} --resolve good.example={site}", mock.url());
    answer(&desk, &line, &messages)["result"]["structuredContent"].take()
}

#[test]
fn a_page_is_cut_at_8_mib() {
    let whole = fetched("text/plain", "x".repeat(8 * MIB));
    assert_eq!(whole["total_characters"], 8 * MIB);
    assert_eq!(whole["incomplete"], Value::Null);

    let cut = fetched("text/plain", "x".repeat(8 * MIB + 1));
    assert_eq!(cut["total_characters"], 8 * MIB);
    assert!(cut["incomplete"].is_string());
}

#[test]
#[ignore = "slow in a debug build"]
fn html_at_that_limit_gives_its_first_text() {
    // The most elements, and the deepest.
    for part in ["<p>x", "<div>x"] {
        let reply = fetched("text/html", part.repeat(8 * MIB / part.len()));
        assert!(reply["body"].as_str().is_some_and(|body| body.contains('x')), "{reply:.300}");
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn a_message_through_the_gate_may_take_64_mib() {
    let (desk, mock) = start();
    desk.write("tools", r#"[{"name":"only"}]"#);
    desk.expect("lock make tools --out lock", (0, ""));
    let server = "sh -c 'read -r request; cat reply; read -r end'";
    let gate = format!("gate --lock lock --unsigned --base {} -- {server}", mock.url());
    let ping = [json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" })];

    let text = "x".repeat(64 * MIB - 100);
    let reply = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"text":"{text}"}}}}"#);
    // The line's end counts.
    desk.write("reply", &(padded(&reply, 64 * MIB - 1) + "\n"));
    assert!(answer(&desk, &gate, &ping)["result"]["text"] == text);
    desk.write("reply", &(padded(&reply, 64 * MIB) + "\n"));
    let refusal = answer(&desk, &gate, &ping)["error"].to_string();
    assert!(refusal.contains("over 64 MiB"), "{refusal}");
}
