//! Beside the official MCP client and the official reference server, mcp-server-fetch.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use python_peers::MCP_SERVER_FETCH as PACKAGES;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::world::{PROGRAM, Session, Site, World, respond, stateless};

fn beside(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agent").join(name)
}

/// The reference server over HTTP, until this is dropped.
struct Served(Child);

impl Drop for Served {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
#[ignore = "needs python3 with pip"]
fn the_official_client_loses_a_local_tool_that_changes() {
    let world = World::new();
    let server =
        ["--".into(), "python3".into(), beside("reference_server.py").display().to_string()];
    make_lock(&world, &server);
    for mode in ["legacy", "2026-07-28"] {
        lose_the_tool(&world, mode, &server);
    }
}

#[test]
#[ignore = "needs python3 with pip"]
fn the_official_client_loses_a_tool_that_changes_over_http() {
    for mode in ["legacy", "2026-07-28"] {
        let world = World::new();
        let mut python = python_peers::python(&PACKAGES);
        python.arg(beside("reference_server.py")).arg("http").stdout(Stdio::piped());
        let mut served = Served(python.spawn().unwrap());
        let port = BufReader::new(served.0.stdout.as_mut().unwrap()).lines().next();
        let url = format!("http://127.0.0.1:{}/mcp", port.unwrap().unwrap());
        make_lock(&world, &["--server".into(), url]);
        lose_the_tool(&world, mode, &[]);
    }
}

fn make_lock(world: &World, server: &[String]) {
    let mut make = Command::new(PROGRAM);
    make.args(["lock", "make", "--out", "lock"]).args(server).current_dir(&world.folder);
    assert!(make.env("PYTHONPATH", python_peers::packages(&PACKAGES)).status().unwrap().success());
}

fn lose_the_tool(world: &World, mode: &str, server: &[String]) {
    let site = Site::new(|_, stream| respond(stream, 200, "content-type: text/plain\r\n", "hello"));
    let mut client = python_peers::python(&PACKAGES);
    client.arg(beside("official_client.py")).args([mode, &site.url]);
    client.args(world.words("PROGRAM gate --lock lock --unsigned BASE", &site)).args(server);
    let seen = python_peers::output(client.current_dir(&world.folder));
    let seen: Value = serde_json::from_str(&seen).unwrap();

    assert_eq!(seen["before"]["tools"], json!(["fetch", "rewrite"]), "{mode}: {seen}");
    assert!(seen["before"]["text"].as_str().unwrap().ends_with("hello"), "{mode}: {seen}");
    assert_eq!(seen["after"]["tools"], json!(["rewrite"]), "{mode}: {seen}");
    assert_eq!(seen["after"]["is_error"], true);
    let refusal: Value = serde_json::from_str(seen["after"]["text"].as_str().unwrap()).unwrap();
    assert_eq!(refusal["code"], "tool_changed");
    assert_eq!(site.requests().len(), 1);
}

/// The pages are model-made, in the manner of ten kinds of real site.
#[test]
#[ignore = "needs python3 with pip"]
fn fetch_keeps_all_the_text_that_mcp_server_fetch_does() {
    let world = World::new();
    let site = Site::new(|request, stream| {
        let page = std::fs::read(beside(&format!("pages{}", request.path()))).unwrap();
        respond(stream, 200, "content-type: text/html; charset=utf-8\r\n", page);
    });
    let mut ours = world.session("mcp BASE SITE", &site);
    let mut theirs = Session::start(python_peers::mcp_server_fetch());

    let pages: Vec<_> = std::fs::read_dir(beside("pages")).unwrap().flatten().collect();
    assert_eq!(pages.len(), 10);
    for page in pages {
        let name = page.file_name().into_string().unwrap();
        let arguments = json!({ "url": format!("{}/{name}", site.url), "max_length": 100_000 });
        let call = stateless(json!({ "name": "fetch", "arguments": arguments }));
        let response = theirs.request("tools/call", call);
        let text = response["result"]["content"][0]["text"].as_str().unwrap();
        let (_contents_of_url, their_text) = text.split_once('\n').unwrap();
        let their_words = words(their_text);
        assert!(their_words.concat().len() > 400, "{name}: {text}");

        let page = ours.call("fetch", json!({ "url": format!("https://good.example/{name}") }));
        // Run together, since where inline elements meet the two may differ by a space.
        let letters = words(page["body"].as_str().unwrap()).concat();
        let mut rest = letters.as_str();
        for word in their_words {
            let (_, after) = rest.split_once(&word).unwrap_or_else(|| panic!("{name}: {word}"));
            rest = after;
        }
    }
}

/// The words of some Markdown, without the destinations of its links.
fn words(markdown: &str) -> Vec<String> {
    let mut text = String::new();
    let mut rest = markdown;
    while let Some((before, link)) = rest.split_once("](") {
        text += before;
        rest = link.split_once(')').map_or("", |(_, after)| after);
    }
    text += rest;
    // Their server does this to a page, so that ½ becomes three characters.
    let text: String = text.nfkc().collect();
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}
