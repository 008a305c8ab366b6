//! Host files that change while they are served, and ones with mistakes.

use std::fs;

use public_http::{Deadline, Request};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::desk::{Desk, Serving};
use crate::guests::{Street, http};
use crate::load::Load;
use crate::shop::{PATIENCE, Shop, until};

fn write_host(desk: &Desk, file: &str, id: &str, name: &str) {
    let text = format!(
        "id = '{id}'\nname = '{name}'\nurl = 'https://shop.example/{file}'\noperator = 'shop.example'
        timezone = 'UTC'\nphone = '555'\nhours = {{ mon-sun = '08:00-18:00' }}
        services = [{{ id = 'trim', name = 'Trim', duration = 'PT5M' }}]"
    );
    desk.write(&format!("{file}.toml"), &text);
    if !desk.0.path().join(format!("{file}.jwk")).exists() {
        assert_eq!(desk.run(&format!("keygen {file}.jwk")).status, 0);
    }
}

async fn get(node: &Serving, url: &str) -> (u16, String) {
    let resolve = format!("shop.example=http://{}", node.address());
    let request = Request::get(url.parse().unwrap());
    let response = http(&resolve).send(request, Deadline::after(PATIENCE)).await.unwrap();
    let body = response.body.bytes(usize::MAX).await.unwrap();
    (response.status.as_u16(), String::from_utf8(body).unwrap())
}

/// Each host that the operator lists, as `id=name`.
async fn served(node: &Serving) -> String {
    let json = async |url: &str| serde_json::from_str::<Value>(&get(node, url).await.1).unwrap();
    let operator = json(&format!("https://shop.example{}", schcp_types::OPERATOR_PATH)).await;
    let mut hosts = Vec::new();
    for listing in operator["hosts"].as_array().unwrap() {
        let host = &json(listing["url"].as_str().unwrap()).await["host"];
        hosts.push(format!("{}={}", host["id"].as_str().unwrap(), host["name"].as_str().unwrap()));
    }
    hosts.join(" ")
}

/// Sends SIGHUP, and returns what was logged until the reload ended.
async fn reload(desk: &Desk, node: &Serving) -> String {
    let before = desk.read("log").len();
    kill_process(Pid::from_child(&node.process), Signal::HUP).unwrap();
    until("it has reloaded", || desk.read("log")[before..].contains("reloaded")).await;
    desk.read("log")[before..].into()
}

#[tokio::test(flavor = "multi_thread")]
async fn hosts_are_added_changed_and_removed_and_a_mistake_keeps_the_last_good_version() {
    let desk = Desk::new();
    let path = |name: &str| desk.0.path().join(name);
    for id in ["a", "b", "c", "d"] {
        write_host(&desk, id, id, "One");
    }
    let node = Serving::start(&desk, ".");

    write_host(&desk, "a", "a", "Two");
    desk.write("b.toml", "id = 'b'\nnmae = 'Two'");
    fs::remove_file(path("c.toml")).unwrap();
    write_host(&desk, "e", "e", "Two");
    let log = reload(&desk, &node).await;
    assert!(log.contains(r#""hosts":4,"loaded":2,"removed":1,"mistakes":1"#), "{log}");
    assert!(log.contains("b.toml") && log.contains("nmae"), "{log}");
    assert_eq!(served(&node).await, "a=Two b=One d=One e=Two");

    // A new id at the old URL, a renamed file, a mended one, and a copy that keeps its original's id.
    write_host(&desk, "a", "z", "Three");
    fs::rename(path("d.toml"), path("renamed.toml")).unwrap();
    fs::rename(path("d.jwk"), path("renamed.jwk")).unwrap();
    write_host(&desk, "b", "b", "Three");
    write_host(&desk, "copy", "e", "Three");
    let log = reload(&desk, &node).await;
    assert!(log.contains(r#""hosts":4,"loaded":3,"removed":0,"mistakes":1"#), "{log}");
    assert!(log.contains("copy.toml: two hosts have the id e; the other is ./e.toml"), "{log}");
    assert_eq!(served(&node).await, "b=Three d=One e=Two z=Three");

    fs::remove_file(path("copy.toml")).unwrap();
    fs::rename(path("copy.jwk"), path("e.jwk")).unwrap();
    let log = reload(&desk, &node).await;
    assert!(log.contains(r#""loaded":1,"removed":0,"mistakes":0"#), "a new key: {log}");

    for file in ["a", "b", "e", "renamed"] {
        fs::remove_file(path(&format!("{file}.toml"))).unwrap();
    }
    assert!(reload(&desk, &node).await.contains("nothing was reloaded"));
    assert_eq!(served(&node).await, "b=Three d=One e=Two z=Three");
}

#[tokio::test(flavor = "multi_thread")]
async fn every_bad_file_is_named_and_stops_no_other() {
    let desk = Desk::new();
    write_host(&desk, "good", "good", "Good");
    assert_eq!(desk.run("serve . --check").status, 0);

    write_host(&desk, "keyless", "keyless", "Keyless");
    fs::remove_file(desk.0.path().join("keyless.jwk")).unwrap();
    desk.write("broken.toml", "id = ");
    write_host(&desk, "twin1", "twin", "First");
    write_host(&desk, "twin2", "twin", "Second");
    let bad =
        ["keyless.toml has no signing key", "broken.toml", "twin1.toml: two", "twin2.toml: two"];

    let checked = desk.run("serve . --check");
    assert_eq!((checked.status, &*checked.out), (1, "Host files that can be served: 1 of 5\n"));
    assert!(bad.iter().all(|file| checked.err.contains(file)), "{checked:?}");
    assert!(!desk.0.path().join("schcp.db").exists());

    let node = Serving::start(&desk, ".");
    assert_eq!(served(&node).await, "good=Good");
    assert!(bad.iter().all(|file| desk.read("log").contains(file)), "{}", desk.read("log"));

    fs::remove_file(desk.0.path().join("good.toml")).unwrap();
    let refused = desk.run("serve .");
    assert_eq!(refused.status, 2);
    assert!(bad.iter().all(|file| refused.err.contains(file)), "{refused:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn no_request_fails_while_its_host_is_reloaded() {
    let shop = Shop::on_sqlite().await;
    let street = Street::default();
    let node = street.add(shop.serve());
    let mut load = Load::start(&street).await;
    for round in 0..10 {
        load.sees(10, |tally| tally.answered).await;
        shop.desk.write("host.toml", &format!("{}\n# {round}", shop.desk.read("host.toml")));
        assert!(reload(&shop.desk, &node).await.contains(r#""loaded":1,"#));
    }
    let tally = load.audit(&shop).await;
    assert_eq!((tally.unavailable, tally.unanswered), (0, 0));
}
