//! Cancelling, confirming, timing out and observing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::world::{
    Session, Site, World, content, respond, stateless, wait_for_close, wait_until, with_yes,
};

fn plain_site() -> Site {
    Site::new(|_, stream| respond(stream, 200, "content-type: text/plain\r\n", "hello"))
}

/// A site whose page never ends, and whether a connection to it has been closed.
fn endless_site() -> (Site, Arc<AtomicBool>) {
    let is_closed = Arc::new(AtomicBool::new(false));
    let closed = is_closed.clone();
    let site = Site::new(move |_, stream| {
        respond(stream, 200, "content-type: text/event-stream\r\n", "data: one\n\n");
        wait_for_close(stream);
        closed.store(true, Ordering::SeqCst);
    });
    (site, is_closed)
}

#[test]
fn a_call_cancelled_in_its_preflight_hangs_up_before_it_can_be_permitted() {
    let world = World::new();
    let site = plain_site();
    let mut session = world.session("mcp BASE SITE --timeout 600", &site);
    let url = "https://slow.example/buy";
    let calls = [("fetch", json!({ "url": url, "body": "1" })), ("check", json!({ "url": url }))];
    for (earlier, (tool, arguments)) in calls.into_iter().enumerate() {
        let id = session.begin("tools/call", json!({ "name": tool, "arguments": arguments }));
        wait_until(|| world.preflights().len() > earlier);
        session.cancel(id);
        wait_until(|| *world.abandoned.lock().unwrap() > earlier);
    }
}

#[test]
fn a_call_cancelled_in_its_body_hangs_up() {
    let world = World::new();
    let (site, is_closed) = endless_site();
    let mut session = world.session("mcp BASE SITE --timeout 600", &site);
    let call = json!({ "name": "fetch", "arguments": { "url": "https://good.example/" } });
    let id = session.begin("tools/call", call);
    wait_until(|| !site.requests().is_empty());
    session.cancel(id);
    wait_until(|| is_closed.load(Ordering::SeqCst));
}

#[test]
fn the_timeout_ends_a_page_that_does_not() {
    let world = World::new();
    let (site, _) = endless_site();
    let mut command = world.command("fetch https://good.example/ BASE SITE --timeout 3", &site);
    let command = std::thread::spawn(move || command.output().unwrap());

    let mut session = world.session("mcp BASE SITE --timeout 3", &site);
    let page = session.call("fetch", json!({ "url": "https://good.example/" }));
    assert_eq!(page["body"], "data: one\n\n");
    assert_eq!(page["incomplete"], "the site was still sending at the timeout");

    let output = command.join().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(output.stdout, b"data: one\n\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("--body-timeout"));
}

#[test]
fn the_form_shows_all_that_will_be_sent() {
    let world = World::new();
    let site = plain_site();
    let mut session = world.session("mcp BASE SITE", &site);
    let body = format!("{}&amount=9000\n\u{1b}[2J", "x".repeat(5000));
    let headers = json!({ "X-Pay-To": "other" });
    let arguments = json!({ "url": "https://good.example/buy", "body": body, "headers": headers });
    let form = session.request("tools/call", json!({ "name": "fetch", "arguments": arguments }));

    let question = form["params"]["message"].as_str().unwrap();
    assert!(question.contains(r"x&amount=9000\n\u{1b}[2J"), "{question}");
    assert!(question.contains(r#""X-Pay-To": "other""#), "{question}");
    assert_eq!(session.answer(&form, true)["status"], 200);
    assert_eq!(site.requests()[0].body, body);
}

#[test]
fn a_yes_counts_only_for_the_call_that_was_asked_about() {
    let world = World::new();
    let site = plain_site();
    let mut session = Session::start(world.command("mcp BASE SITE", &site));
    let post = |body| json!({ "name": "fetch", "arguments": { "url": "https://good.example/buy", "body": body } });
    let asked = session.request("tools/call", stateless(post("1")));

    let check = json!({ "name": "check", "arguments": post("1")["arguments"] });
    for other in [check, post("2")] {
        let answer = session.request("tools/call", with_yes(other, &asked));
        assert_eq!(answer["error"]["code"], -32602, "{answer}");
    }
    assert!(site.requests().is_empty());
    let answer = session.request("tools/call", with_yes(post("1"), &asked));
    assert_eq!(content(&answer)["status"], 200);
}

#[test]
fn check_takes_a_url_and_a_method() {
    let world = World::new();
    let site = plain_site();
    let mut session = world.session("mcp BASE", &site);
    let url = "https://good.example/a?b=1";

    let answer = session.call("check", json!({ "url": url, "method": "head" }));
    assert_eq!([&answer["action"], &answer["method"], &answer["url"]], ["read", "HEAD", url]);
    let header = format!("v=1; sha256={}", answer["receipt_sha256"].as_str().unwrap());
    assert_eq!(answer["receipt_header"], header);
    assert_eq!(world.preflights()[0]["operation"], json!({ "method": "HEAD", "url": url }));

    let call = json!({ "name": "check", "arguments": { "url": url, "method": "DELETE" } });
    let form = session.request("tools/call", call);
    assert_eq!(session.answer(&form, false)["code"], "confirmation_declined");
    for (arguments, code) in [
        (json!({ "url": "https://blocked.example/" }), "decision_block"),
        (json!({ "url": url, "domain": "other.example" }), "invalid_arguments"),
        (
            json!({ "domain": "good.example", "action": "read", "method": "GET" }),
            "invalid_arguments",
        ),
        (json!({ "domain": "good.example" }), "invalid_arguments"),
    ] {
        assert_eq!(session.call("check", arguments.clone())["code"], code, "{arguments}");
    }
}

#[test]
fn observing_goes_on_past_all_but_a_revocation_and_asks_nobody() {
    let world = World::new();
    let site = plain_site();
    world.mock.revoke("confirm.example".parse().unwrap());
    assert_eq!(world.run("revocations sync BASE", &site).status, 0);

    let run = world.run("fetch https://blocked.example/ BASE SITE --observe", &site);
    assert!(run.status == 0 && run.out == "hello", "{run:?}");
    assert!(run.err.starts_with("would refuse: decision_block"), "{run:?}");
    let run = world.run("fetch https://confirm.example/ -d 1 BASE SITE --observe", &site);
    assert!(run.status == 1 && run.err.starts_with("refused: revoked"), "{run:?}");
    assert_eq!(world.run("check good.example read BASE --observe", &site).status, 2);

    let mut session = world.session("mcp BASE SITE --observe", &site);
    let page = session.call("fetch", json!({ "url": "https://good.example/", "body": "1" }));
    assert_eq!([&page["body"], &page["observed"]["code"]], ["hello", "confirmation_missing"]);
    let answer = session.call("check", json!({ "url": "https://blocked.example/" }));
    assert_eq!(answer["observed"]["would_proceed"], false);
    assert_eq!(answer.get("receipt_header"), None);
    let revoked = session.call("fetch", json!({ "url": "https://confirm.example/", "body": "1" }));
    assert_eq!(revoked["code"], "revoked");
    assert_eq!(site.requests().len(), 2);
}

#[test]
fn the_command_prints_the_headers_when_asked() {
    let world = World::new();
    let site = Site::new(|_, stream| respond(stream, 429, "retry-after: 7\r\n", "later"));
    let run = world.run("fetch https://good.example/ --include BASE SITE", &site);
    assert_eq!(run.status, 1);
    assert_eq!(run.out, "HTTP 429 Too Many Requests\nconnection: close\nretry-after: 7\n\nlater");
}
