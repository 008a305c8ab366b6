//! The files that each release left behind, in `tests/fixtures`, which every later one must open whole.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use canonical_jose::{PrivateJwk, PrivateKey};
use schcp_client::{Agent, Booker, Booking, Client, Meeting, Owner, Standing};
use schcp_contracts::{MoveState, News, Receipt};
use schcp_engine::Host;
use schcp_host::{Server, Settings, Store};
use schcp_types::{
    Constraints, Duration, List, OwnerView, Reason, Scope, Timestamp, Token, WebhookType,
};
use serde_json::{Value, from_value};

use crate::desk::{Desk, Serving, json};
use crate::guests::http;
use crate::shop::{Inbox, now, run};

const HOSTS: [&str; 3] = ["shop", "two", "three"];

fn kept() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

#[tokio::test]
async fn those_of_each_release_open_whole() {
    let entries = kept().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        opens_whole(&release).await;
    }
}

/// With `SCHCP_KEEP_FIXTURE` set, they become this version's fixture.
#[tokio::test]
async fn those_made_now_open_whole() {
    let desk = make().await;
    opens_whole(desk.0.path()).await;
    if std::env::var_os("SCHCP_KEEP_FIXTURE").is_some() {
        let folder = kept().join(env!("CARGO_PKG_VERSION"));
        run(Command::new("rm").arg("-rf").arg(&folder));
        copy(desk.0.path(), &folder);
        // A killed host leaves the note of where it listened, which names a temporary folder.
        run(Command::new("find").arg(&folder).args(["-name", ".schcp-serving-*", "-delete"]));
    }
}

async fn opens_whole(fixture: &Path) {
    let (desk, inbox) = (Desk::new(), Inbox::open().await);
    copy(fixture, desk.0.path());
    let then: Timestamp = desk.read("as-of").trim().parse().unwrap();
    let server = open(&desk, "schcp.db", then, &inbox);
    server.catch_up().await.unwrap();

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(server.serve(listener, std::future::pending()));
    let receipts = guests_receipts(&desk);
    let (mut statuses, mut read) = (BTreeSet::new(), 0);

    bookings_go_on(&desk, &origin, then).await;
    if !fixture.ends_with("0.1.0") {
        what_0_1_0_lacked_goes_on(&desk, &origin, then).await;
    }

    for name in HOSTS {
        let client = Client::new(http(&format!("{name}.example={origin}")));
        let client = client.with_clock(Arc::new(move || then));
        let host = client.discover(&format!("{name}.example").parse().unwrap()).await.unwrap();
        let (me, scope) = (key(&desk, "home/me.jwk"), List::of(Scope::Cancel));
        let guest = Agent::new(client.clone(), host.clone(), crate::shop::key("agent"));
        let guest = guest.granted_by(&me, "a".parse().unwrap(), scope, Constraints::default());
        for receipt in receipts.iter().filter_map(|token| Receipt::verify(token, host.keys()).ok())
        {
            let current = guest.as_ref().unwrap().read(&receipt).await.unwrap();
            statuses.insert(current.booking().status.to_string());
            read += 1;
        }

        let owner = Owner::new(client, host.clone(), key(&desk, &format!("{name}-owner.jwk")));
        let OwnerView { bookings, waiting, contacts, rules, blocks, .. } =
            owner.view(then..then + Duration::days(30)).await.unwrap();
        let expected = match name {
            "shop" => [2, 2, 0, 0, 1],
            "two" => [2, 0, 1, 1, 0],
            _ => [2, 1, 1, 0, 0],
        };
        let counts = [bookings.len(), waiting.len(), contacts.len(), rules.len(), blocks.len()];
        assert_eq!(counts, expected, "at {name}");
        if name == "shop" {
            assert!(bookings.iter().all(|entry| entry.who() == "“Zoë”"));
            let [webhook] = inbox.take().try_into().unwrap();
            assert_eq!(News::verify(&webhook, host.keys()).unwrap().kind(), WebhookType::Confirmed);
        }
    }
    assert_eq!(read, receipts.len());
    let every = ["cancelled", "confirmed", "declined", "lapsed", "pending_host", "tentative"];
    assert_eq!(Vec::from_iter(statuses), every);
}

/// Each booking's file is a `Booking`, which its host agrees with.
async fn bookings_go_on(desk: &Desk, origin: &str, then: Timestamp) {
    let client = Client::new(http(&format!("shop.example={origin}")));
    let client = client.with_clock(Arc::new(move || then));
    let booker = Booker::for_person(client, key(desk, "home/me.jwk")).unwrap();
    let mut moves = Vec::new();
    for entry in desk.0.path().join("home/bookings").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "json") {
            let mut booking: Booking =
                serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            booking.refresh(&booker).await.unwrap();
            assert!(matches!(booking.standing(), Standing::Booked(_)), "{booking:?}");
            moves.extend(booking.last_waiting_move());
        }
    }
    assert_eq!(moves, [MoveState::Waiting]);
}

/// An assistant's allowance, a revoked agent and a booking by hand.
async fn what_0_1_0_lacked_goes_on(desk: &Desk, origin: &str, then: Timestamp) {
    let allowed = json(desk.run("allow --json"));
    assert_eq!(allowed[0]["endpoint"], "https://shop.example/schcp");
    assert_eq!(allowed[0]["constraints"]["max_price"]["amount"], "120.00");

    let client = Client::new(http(&format!("shop.example={origin}")));
    let client = client.with_clock(Arc::new(move || then));
    let host = client.discover(&"shop.example".parse().unwrap()).await.unwrap();
    let thief = Agent::new(client.clone(), host.clone(), key(desk, "thief.jwk"));
    let me = key(desk, "home/me.jwk");
    let scope = List::of(Scope::Book);
    let thief = thief.granted_by(&me, "a".parse().unwrap(), scope, Constraints::default()).unwrap();
    let slots = thief.slots(&"oil-change".parse().unwrap(), then..then + Duration::days(1)).await;
    assert!(slots.unwrap_err().is_refusal(Reason::MandateRevoked));

    let owner = Owner::new(client, host, key(desk, "shop-owner.jwk"));
    let found = owner.find("Caller".parse().unwrap()).await.unwrap();
    assert_eq!(found.entries.len(), 1);
}

/// The last receipt of each booking and of each meeting's calendars, once the program has listed their files.
fn guests_receipts(desk: &Desk) -> Vec<Token> {
    let saved = |folder: &str, listed: Value, count: usize| {
        let read = |entry: &Value| {
            let name = format!("home/{folder}/{}.json", entry["reference"].as_str().unwrap());
            serde_json::from_str(&desk.read(&name)).unwrap()
        };
        let files: Vec<Value> = listed.as_array().unwrap().iter().map(read).collect();
        assert_eq!(files.len(), count);
        files
    };
    // With no key the list asks no host, and the routes in these files lead nowhere now.
    let mut listed = json(desk.run("show --json --key missing.jwk"));
    let rows = listed.as_array_mut().unwrap();
    assert_eq!(rows.len(), 7);
    rows.retain(|row| row["kind"] == "booking");
    assert!(rows.iter().all(|row| row["standing"] == row["booking"]["status"]), "{rows:?}");

    let mut receipts = Vec::new();
    for mut file in saved("bookings", listed, 4) {
        receipts.push(from_value::<Vec<_>>(file["receipts"].take()).unwrap().pop().unwrap());
    }
    for mut file in saved("meetings", json(desk.run("meet list --json")), 3) {
        let meeting: Meeting = from_value(file["meeting"].take()).unwrap();
        meeting.contract().unwrap();
        receipts.extend(meeting.calendars().iter().map(|it| it.receipt.clone().unwrap()));
    }
    receipts
}

/// Uses the program as its users do, and leaves only their files.
async fn make() -> Desk {
    let desk = Desk::new();
    for name in HOSTS {
        let (kind, domain) =
            (if name == "shop" { "" } else { " --person" }, format!("{name}.example"));
        run(&mut desk.command(&format!("keygen {name}-owner.jwk")));
        run(&mut desk.command(&format!("init {name}.toml --key {name}-owner.jwk{kind}")));
        let file = desk.read(&format!("{name}.toml")).replace("# approval", "approval");
        let file = file.replace("maplestreetauto.example", &domain).replace("me.example", &domain);
        desk.write(&format!("{name}.toml"), &file.replace(r#""me""#, &format!("{name:?}")));
    }
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let hook = format!("--resolve guest.example=http://{}", deaf.local_addr().unwrap());
    let serving = Serving::start(&desk, &format!(". --db live.db {hook}"));
    let routes = HOSTS.map(|name| format!("--resolve {name}.example=http://{}", serving.address()));
    let say = |line: &str| json(desk.run(&format!("{line} --json {}", routes.join(" "))));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let own = |name: &str, verb: &str, rest: &[&str]| {
        let line = format!("host {verb} {name}.toml --key {name}-owner.jwk {}", routes.join(" "));
        run(desk.command(&line).arg("--json").args(rest))
    };
    let answer = |name: &str, verb: &str| {
        let waiting: Value = serde_json::from_str(&own(name, "waiting", &[])).unwrap();
        own(name, verb, &[&text(&waiting[0]["reference"])]);
    };

    let me = run(&mut desk.command("id"));
    own("two", "contacts add", &["Me", me.trim()]);
    own("three", "contacts add", &["Me", me.trim()]);
    own("two", "rules add", &[]);
    let members = "two.example three.example --service coffee";
    let common = say(&format!("meet slots {members}"));
    let starts: Vec<_> = common.as_array().unwrap().iter().rev().step_by(3).collect();
    let meet = |number: usize, deadline: Timestamp| {
        let when = format!("--at {} --answer-by {deadline}", text(&starts[number]["start"]));
        say(&format!("meet new {members} --title Coffee --place The_park {when} --yes"))
    };
    let today = Timestamp::from_unix_millis(now().unix_millis() / 1000 * 1000);
    let then = today + Duration::minutes(30);
    meet(0, then);
    open(&desk, "live.db", then, &Inbox::open().await).catch_up().await.unwrap();
    let agreed = meet(1, then + Duration::days(1));
    answer("three", "accept --yes");
    say(&format!("meet resume {}", text(&agreed["reference"])));
    meet(2, then + Duration::days(1));

    let book =
        |rest: &str| text(&say(&format!("book shop.example --name Zoë --yes{rest}"))["reference"]);
    say(&format!("cancel {}", book("")));
    book("");
    answer("shop", "decline");
    let approved = book(&format!(" --webhook {}", Inbox::URL));
    answer("shop", "approve");
    let free = say("slots shop.example");
    say(&format!("move {approved} --at {} --yes", text(&free[4]["start"])));
    book("");
    let [from, to] = [20, 21].map(|days| (today + Duration::days(days)).to_string());
    own("shop", "block", &["--from", &from, "--to", &to, "--note", "Away"]);

    say("allow shop.example --max-price 120_CAD --yes");
    run(&mut desk.command("keygen thief.jwk"));
    say("revoke shop.example --agent thief.jwk --yes");
    let later = say(&format!("slots shop.example --from {}", today + Duration::days(40)));
    own("shop", "book", &["--at", &text(&later[0]["start"]), "--name", "Caller"]);

    drop(serving);
    run(&mut desk.command("host backup schcp.db --db live.db"));
    desk.write("as-of", &format!("{then}\n"));
    // A guest's files name their key by its full path.
    let tidy = r#"rm live.db* log home/*/*.lock && sed -i "s|$0/||" home/*/*.json"#;
    run(Command::new("sh").args(["-c", tidy]).arg(desk.0.path()).current_dir(&desk.0));
    desk
}

/// The hosts in this process, since only here can their clock be set. They have run for an hour by `now`.
fn open(desk: &Desk, database: &str, now: Timestamp, inbox: &Inbox) -> Server {
    let hosts = HOSTS.map(|name| {
        let config = desk.read(&format!("{name}.toml")).parse().unwrap();
        Host::new(config, key(desk, &format!("{name}.jwk")), Vec::new()).unwrap()
    });
    let outbound = Some(http(&inbox.resolve));
    let minutes = Arc::new(AtomicU32::new(0));
    let elapsed = {
        let minutes = minutes.clone();
        move || Duration::minutes(minutes.load(SeqCst))
    };
    let clock = {
        let elapsed = elapsed.clone();
        Arc::new(move || now - Duration::minutes(60) + elapsed())
    };
    let origin = std::time::Instant::now();
    let monotonic = Arc::new(move || origin + std::time::Duration::from(elapsed()));
    let settings =
        Settings::default().with_clock(clock).with_monotonic(monotonic).with_outbound(outbound);
    let store = Store::sqlite(&desk.0.path().join(database)).unwrap();
    let server = Server::new(hosts, store, settings).unwrap();
    minutes.store(60, SeqCst);
    server
}

fn key(desk: &Desk, file: &str) -> PrivateKey {
    serde_json::from_str::<PrivateJwk>(&desk.read(file)).unwrap().0
}

fn copy(from: &Path, to: &Path) {
    run(Command::new("cp").arg("-R").arg(from.join(".")).arg(to));
}
