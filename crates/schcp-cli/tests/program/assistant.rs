//! `schcp allow`, `sync` and `revoke`, at a host that can be made to misbehave.

use std::collections::BTreeMap;
use std::fs;

use canonical_jose::{PrivateJwk, UnverifiedJws};
use serde_json::{Value, json};

use crate::desk::{Run, json};
use crate::model::{Model, text};
use crate::relay::{Garage, HOST, at};

fn allow(garage: &Garage) -> Run {
    let run = garage.run(&format!("allow {HOST} --max-price 120_CAD"));
    assert_eq!(run.status, 0, "{run:?}");
    run
}

fn assistant(garage: &Garage) -> Model {
    Model::run(garage.desk.command("mcp"))
}

/// The text of every booking and permission that the person has.
fn files(garage: &Garage) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for folder in ["home/bookings", "home/allowed"] {
        for entry in fs::read_dir(garage.desk.0.path().join(folder)).into_iter().flatten() {
            let name = format!("{folder}/{}", entry.unwrap().file_name().display());
            if name.ends_with(".json") {
                files.insert(name.clone(), garage.desk.read(&name));
            }
        }
    }
    files
}

#[test]
fn a_running_server_books_after_one_command_and_without_the_persons_key() {
    let garage = Garage::open();
    let mut unallowed = Model::run(garage.command("mcp"));
    let refused = unallowed.hold(&at(2, "10:00"));
    assert_eq!(refused["code"], "mandate_missing");
    assert!(text(&refused, "remedy").contains(&format!("They run: schcp allow {HOST}\n")));

    let mut model = assistant(&garage);
    let unbounded = garage.run(&format!("allow {HOST}"));
    assert!(unbounded.status == 2 && unbounded.err.contains("--max-price"), "{unbounded:?}");
    assert!(files(&garage).is_empty());
    let allowed = allow(&garage);
    assert!(allowed.err.contains("120.00 CAD for each booking"), "{allowed:?}");
    assert!(garage.desk.run("allow").out.contains("any service at up to 120.00 CAD each"));

    let key = garage.desk.read("home/me.jwk");
    garage.desk.write("home/me.jwk", "out of reach");
    let booked = model.book(&at(2, "10:00"));
    assert_eq!(booked["standing"], "confirmed", "{booked}");
    let cancelling = json!({ "reference": booked["reference"] });
    assert_eq!(assistant(&garage).call("cancel", cancelling)["standing"], "cancelled");

    garage.desk.write("home/me.jwk", &key);
    assert_eq!(garage.run(&format!("allow {HOST} --max-price 100_CAD")).status, 0);
    assert_eq!(model.hold(&at(2, "10:00"))["code"], "price_limit");
    assert_eq!(json(garage.desk.run("allow --json")).as_array().unwrap().len(), 1);
}

#[test]
fn sync_rebuilds_the_files_from_the_key_and_marks_what_was_not_agreed_here() {
    let garage = Garage::open();
    let kept = garage.book(&at(2, "10:00"));
    let lost = garage.book(&at(3, "10:00"));
    let moved = garage.book(&at(4, "10:00"));
    let moved_file = format!("home/bookings/{moved}.json");
    let before_the_move = garage.desk.read(&moved_file);
    assert_eq!(garage.run(&format!("move {moved} --yes --at {}", at(4, "14:00"))).status, 0);
    garage.desk.write(&moved_file, &before_the_move);
    // It comes back under the reference of its first offer, as its owner knows it.
    assert_eq!(garage.run(&format!("move {lost} --yes --at {}", at(3, "11:00"))).status, 0);
    fs::remove_file(garage.desk.0.path().join(format!("home/bookings/{lost}.json"))).unwrap();

    for added in [1, 0] {
        let run = garage.run(&format!("sync {HOST} --json"));
        assert_eq!(run.status, 1, "{run:?}");
        let synced: Value = run.out.parse().unwrap();
        let rows = synced["bookings"].as_array().unwrap().iter();
        let rows = rows.map(|row| json!([row["reference"], row["standing"], row["agreed_here"]]));
        let expected = json!([
            [kept, "confirmed", true],
            [lost, "confirmed", false],
            [moved, "changed", true]
        ]);
        assert_eq!(Value::from_iter(rows), expected);
        assert_eq!(synced["added"], added);
    }
    assert!(garage.desk.run("show").out.contains("(not agreed on this device)"));
    assert!(garage.desk.run(&format!("show {lost}")).out.contains("not agreed on this device"));

    let moving = format!("move {lost} --yes --json --at {}", at(3, "14:00"));
    assert_eq!(json(garage.desk.run(&moving))["agreed_here"], true);
    assert_eq!(json(garage.desk.run(&format!("cancel {lost} --json")))["standing"], "cancelled");
}

#[test]
fn a_forged_or_partial_list_changes_nothing() {
    let garage = Garage::open();
    garage.book(&at(2, "10:00"));
    let lost = garage.book(&at(3, "10:00"));
    garage.book(&at(4, "10:00"));
    garage.cancel_as_owner(0);
    fs::remove_file(garage.desk.0.path().join(format!("home/bookings/{lost}.json"))).unwrap();
    let before = files(&garage);
    let refused_for = |cause: &str| {
        let run = garage.run(&format!("sync {HOST}"));
        assert!(run.status == 1 && run.err.contains(cause), "{run:?}");
        assert_eq!(files(&garage), before);
    };
    let sign_an_empty_list_with = |key_file: &str| {
        let key = serde_json::from_str::<PrivateJwk>(&garage.desk.read(key_file)).unwrap().0;
        garage.rewrite("/list", move |reply| {
            let jws = UnverifiedJws::parse(text(reply, "list")).unwrap();
            let mut claims: Value = serde_json::from_slice(jws.unverified_payload()).unwrap();
            claims["bookings"] = json!([]);
            let list = key.sign_jws(jws.unverified_header(), claims.to_string().as_bytes());
            *reply = json!({ "list": list, "bookings": [] });
        });
    };

    garage.rewrite("/list", |reply| drop(reply["bookings"].as_array_mut().unwrap().pop()));
    refused_for("the receipts are not those that the list names");
    sign_an_empty_list_with("home/me.jwk");
    refused_for("bad_signature");
    sign_an_empty_list_with("host.jwk");
    refused_for("the list leaves out a booking that the host still has");
}

#[test]
fn only_the_persons_own_key_lists_and_revokes() {
    let garage = Garage::open();
    fs::remove_file(garage.desk.0.path().join("home/me.jwk")).ok();
    let keyless = garage.run(&format!("sync {HOST}"));
    assert!(keyless.status == 2 && keyless.err.contains("there is no key"), "{keyless:?}");

    allow(&garage);
    let before = files(&garage);
    for line in [format!("sync {HOST}"), format!("revoke {HOST}"), "revoke".into()] {
        let run = garage.run(&format!("{line} --key home/assistant.jwk"));
        assert!(run.status == 2 && run.err.contains("only your own key"), "{run:?}");
    }
    assert_eq!([garage.count("/list"), garage.count("/revoke")], [0, 0]);
    assert_eq!(files(&garage), before);
}

#[test]
fn a_host_without_the_extensions_is_named_and_nothing_changes_unasked() {
    let garage = Garage::open();
    allow(&garage);
    let mut model = assistant(&garage);
    model.book(&at(2, "10:00"));
    garage.rewrite("/scheduling.json", |document| document["capabilities"] = json!([]));
    let before = files(&garage);

    let sync = garage.run(&format!("sync {HOST}"));
    assert!(sync.status == 1 && sync.err.contains("listing"), "{sync:?}");
    let revoke = garage.run("revoke");
    assert_eq!(revoke.status, 1);
    assert!(revoke.err.contains("Maple Street Auto lacks the revoking extension"), "{revoke:?}");
    assert_eq!(files(&garage), before);
    assert_eq!(garage.bookings().len(), 1);

    assert_eq!(garage.run("revoke --yes").status, 1);
    assert!(garage.bookings().is_empty());
    assert_eq!(model.hold(&at(2, "10:00"))["code"], "mandate_missing");
    assert!(garage.desk.run("allow").out.contains("the host would honour a copy"));
}

#[test]
fn a_revocation_that_is_not_answered_stops_the_assistant_here_and_is_sent_again() {
    let garage = Garage::open();
    allow(&garage);
    garage.answer("/revoke", 502, Value::Null);
    let unanswered = garage.run("revoke");
    assert!(unanswered.status == 1 && unanswered.err.contains("NOT revoked"), "{unanswered:?}");
    assert_eq!(json(garage.desk.run("allow --json"))[0]["state"], "withdrawn");

    garage.behave();
    assert!(json(garage.run("revoke --json"))[0]["revoked_until"].is_string());
    assert_eq!(json(garage.desk.run("allow --json"))[0]["state"], "revoked");
    assert!(json(garage.run("revoke --json"))[0]["revoked_until"].is_string());
}

#[test]
fn a_guest_learns_before_holding_what_the_host_asks_for() {
    let mut garage = Garage::open();
    garage.edit_host_file("# approval", "asks_for = ['name', 'phone', 'email']\n#");
    let unnamed = garage.run(&format!("book {HOST} --yes --phone 555 --at {}", at(2, "10:00")));
    assert_eq!(unnamed.status, 0, "{unnamed:?}");
    assert!(
        unnamed.err.starts_with("Maple Street Auto asks for a name, which --name"),
        "{unnamed:?}"
    );
    assert_eq!(unnamed.err.matches("asks for").count(), 1);

    allow(&garage);
    let mut model = assistant(&garage);
    let found = model.call("find_slots", json!({ "host": HOST }));
    assert_eq!(found["host_asks_for"], json!(["name", "phone_or_email"]));
    let guest = json!({ "name": "A guest", "email": "guest@example.com" });
    let offer_sha256 = model.hold(&at(3, "10:00"))["offer_sha256"].take();
    model.call("book", json!({ "offer_sha256": offer_sha256, "guest": guest }));
    assert_eq!(garage.bookings()[1]["entry"]["guest"], guest);
}
