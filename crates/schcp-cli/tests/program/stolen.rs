//! A copy of the assistant's key and mandate is used elsewhere, and the person takes control again.

use std::fs;
use std::process::Command;

use crate::desk::{Desk, Serving, json};
use crate::model::Model;
use crate::relay::{HOST, at};

#[test]
fn a_stolen_agent_is_refused_and_its_bookings_are_cancelled_on_sqlite() {
    story("schcp.db");
}

#[test]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
fn a_stolen_agent_is_refused_and_its_bookings_are_cancelled_on_postgres() {
    let server = std::env::var("SCHCP_TEST_POSTGRES")
        .expect("set SCHCP_TEST_POSTGRES, as .ci/with-postgres does");
    let name = format!("stolen{}", fastrand::u64(..));
    let mut create = Command::new("psql");
    create.args([&server, "-qc", &format!("CREATE DATABASE {name}")]);
    assert!(create.status().unwrap().success());
    story(url::Url::parse(&server).unwrap().join(&name).unwrap().as_str());
}

fn story(database: &str) {
    let person = Desk::new();
    assert_eq!(person.run("init").status, 0);
    let file = person.read("host.toml").replace("mon-fri", "mon-sun");
    person.write("host.toml", &file.replace("\nsat =", "\n# sat ="));
    let serve = || Serving::start(&person, &format!("host.toml --db {database}"));
    let serving = serve();
    let book = |day: u64| {
        format!("book {HOST} --yes --json --at {} --zone America/Toronto", at(day, "10:00"))
    };
    let allow = format!("allow {HOST} --max-price 120_CAD");
    let run = |line: &str, serving: &Serving| person.run(&format!("{line} {}", serving.resolve));
    assert_eq!(run(&allow, &serving).status, 0);
    let own = json(run(&book(2), &serving))["reference"].clone();

    let thief = copy_of_the_assistant(&person);
    let mut model = Model::run(thief.command("mcp"));
    for day in 3..7 {
        assert_eq!(model.book(&at(day, "10:00"))["standing"], "confirmed");
    }
    let locked_out = run(&book(8), &serving);
    assert!(locked_out.err.contains("too_many_bookings"), "{locked_out:?}");
    assert!(locked_out.err.contains("schcp sync"), "{locked_out:?}");

    let seen = person.run(&format!("sync {HOST}")).out;
    assert_eq!(seen.matches("not agreed on this device").count(), 4, "{seen}");
    assert_eq!(seen.matches("made with your assistant's key").count(), 4, "{seen}");
    // It books again after the person has looked.
    assert_eq!(person.run(&format!("cancel {}", &seen.lines().nth(1).unwrap()[..8])).status, 0);
    assert_eq!(model.book(&at(7, "10:00"))["standing"], "confirmed");

    let offered = json(person.run("revoke --json"));
    assert_eq!(offered[0]["kept"].as_array().unwrap().len(), 4);
    assert_eq!(model.hold(&at(9, "10:00"))["code"], "mandate_revoked");
    let line = format!("revoke {HOST} --agent home/assistant.jwk --yes --json");
    assert_eq!(json(person.run(&line))[0]["cancelled"], offered[0]["kept"]);

    drop(serving);
    let serving = serve();
    let mut model = Model::run(thief.command(&format!("mcp {}", serving.resolve)));
    assert_eq!(model.hold(&at(9, "10:00"))["code"], "mandate_revoked");
    let at_host =
        json(run(&format!("host bookings host.toml --json --to {}", at(30, "00:00")), &serving));
    assert_eq!(at_host.as_array().unwrap().len(), 1);
    let shown = json(run("show --json", &serving));
    let standing = shown.as_array().unwrap().iter().filter(|row| row["standing"] != "cancelled");
    assert_eq!(Vec::from_iter(standing.map(|row| &row["reference"])), [&own]);

    let mut assistant = Model::run(person.command("mcp"));
    assert!(run(&allow, &serving).err.contains("a new key"));
    assert_eq!(assistant.book(&at(8, "10:00"))["standing"], "confirmed");
}

/// Another machine with the assistant's key and mandates, and nothing else.
fn copy_of_the_assistant(person: &Desk) -> Desk {
    let thief = Desk::new();
    fs::create_dir_all(thief.0.path().join("home/allowed")).unwrap();
    thief.write("home/assistant.jwk", &person.read("home/assistant.jwk"));
    for entry in fs::read_dir(person.0.path().join("home/allowed")).unwrap() {
        let name = format!("home/allowed/{}", entry.unwrap().file_name().display());
        thief.write(&name, &person.read(&name));
    }
    thief
}
