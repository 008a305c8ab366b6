//! Owners answering, and people meeting, at hosts that are processes of their own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::Value;

use crate::desk::{Desk, Serving, json};

/// A calendar at `NAME.example` whose owner has the key `NAME.key`, and has `one` as a contact.
pub(crate) fn calendar(desk: &Desk, name: &str) -> Serving {
    assert_eq!(desk.run(&format!("keygen {name}.key")).status, 0);
    assert_eq!(desk.run(&format!("init {name}/host.toml --person --key {name}.key")).status, 0);
    let file = format!("{name}/host.toml");
    desk.write(
        &file,
        &desk
            .read(&file)
            .replace("me.example", &format!("{name}.example"))
            .replace("My calendar", name),
    );
    let serving = Serving::start(desk, &file);
    let mut add = desk.command(&format!(
        "host contacts add {file} Organizer --key {name}.key {}",
        serving.resolve
    ));
    assert!(add.arg(desk.run("id --key one.key").out.trim()).output().unwrap().status.success());
    serving
}

#[test]
fn three_people_meet_revise_and_cancel_though_a_host_is_killed() {
    let desk = Desk::new();
    let [one, two, three] = ["one", "two", "three"].map(|name| calendar(&desk, name));
    let routes = [&one, &two, &three].map(|serving| serving.resolve.clone()).join(" ");
    let by = |name: &str, line: &str| desk.run(&format!("{line} --key {name}.key {routes}"));
    let accept = || {
        let waiting = json(by("three", "host waiting three.example --json"));
        let run = by(
            "three",
            &format!(
                "host accept three.example {} --yes",
                waiting[0]["reference"].as_str().unwrap()
            ),
        );
        assert!(run.status == 0 && run.err.contains("from your contact Organizer"), "{run:?}");
    };
    assert!(
        by("two", "host rules add two.example --from organizer --service visit")
            .out
            .contains("accepts visit on any day from Organizer")
    );
    let stranger = by("two", "slots three.example --service visit");
    assert!(
        stranger.status == 1 && stranger.out.is_empty() && stranger.err.contains("not_a_contact"),
        "{stranger:?}"
    );

    let calendars = "one.example two.example three.example --service visit";
    let common = json(by("one", &format!("meet slots {calendars} --json")));
    let start = |index: usize| {
        common[common.as_array().unwrap().len() - index]["start"].as_str().unwrap().to_owned()
    };
    let new = by(
        "one",
        &format!(
            "meet new {calendars} --title Play\u{1b}[2J --place The_park --at {} --yes --json",
            start(1)
        ),
    );
    let meeting = json(new);
    let states = |meeting: &Value| {
        [0, 1, 2]
            .map(|index| meeting["calendars"][index]["state"]["is"].as_str().unwrap().to_owned())
    };
    assert_eq!(states(&meeting), ["accepted", "accepted", "asked"]);
    let listed = by("three", "host waiting three.example").out;
    assert!(listed.contains(r"Play\u{1b}[2J") && !listed.contains('\u{1b}'), "{listed}");

    let meet = |verb: &str, rest: &str| {
        desk.run(&format!("meet {verb} {}{rest}", meeting["reference"].as_str().unwrap()))
    };
    accept();
    drop(two);
    let without = meet("resume", "");
    assert!(
        without.out.contains("waits") && without.out.contains("two could not be reached"),
        "{without:?}"
    );
    let two = Serving::start(&desk, "two/host.toml");
    let back = |verb: &str, rest: &str| json(meet(verb, &format!("{rest} --json {}", two.resolve)));
    assert_eq!(states(&back("resume", "")), ["confirmed"; 3]);

    assert_eq!(back("revise", &format!(" --at {} --yes", start(2)))["stage"], "asking");
    accept();
    let revised = back("resume", " --wait");
    assert_eq!(
        (&revised["stage"], &revised["contract"]["slot"]["start"]),
        (&"confirmed".into(), &start(2).into())
    );
    let listed = |rest: &str| desk.run(&format!("show{rest} {}", two.resolve));
    assert_eq!(json(listed(" --json"))[0]["heard_now"], true);
    assert!(listed("").out.trim_end().ends_with("is confirmed"));
    let at_three = json(by("three", "host bookings three.example --json"));
    let leave = format!("host cancel three.example {}", at_three[0]["reference"].as_str().unwrap());
    assert_eq!(by("three", &leave).status, 0);
    assert!(listed("").out.trim_end().ends_with("has lost a member"));

    assert_eq!(states(&back("cancel", "")), ["cancelled"; 3]);
    assert!(desk.run("meet list").out.contains("is cancelled"));
    assert_eq!(json(by("three", "host bookings three.example --json")), serde_json::json!([]));
}

#[test]
fn an_owner_answers_and_the_webhook_outlives_a_503_and_a_kill() {
    let (desk, receiver) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    desk.run("init");
    desk.write("host.toml", &desk.read("host.toml").replace("# approval", "approval"));
    let serve =
        format!("host.toml --resolve guest.example=http://{}", receiver.local_addr().unwrap());
    let serving = Serving::start(&desk, &serve);
    let run = |line: &str, serving: &Serving| desk.run(&format!("{line} {}", serving.resolve));
    let booked = json(run(
        "book maplestreetauto.example --yes --json --note a\nb --webhook https://guest.example/hook",
        &serving,
    ));
    assert_eq!(booked["booking"]["status"], "pending_host");
    let waiting = run("host waiting host.toml", &serving).out;
    assert!(waiting.contains(r"Note: a\nb"), "{waiting}");

    desk.run("keygen other.key");
    let other = run(&format!("host approve host.toml {} --key other.key", &waiting[..8]), &serving);
    assert!(other.status == 1 && other.err.contains("not_the_owner"), "{other:?}");
    assert_eq!(
        json(run(&format!("host approve host.toml {} --json", &waiting[..8]), &serving))["booking"]
            ["status"],
        "confirmed"
    );
    assert_eq!(run(&format!("host decline host.toml {}", &waiting[..8]), &serving).status, 1);

    let first = answer(&receiver, "503 Service Unavailable");
    while !desk.read("log").contains(r#""status":503"#) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    drop(serving);
    let serving = Serving::start(&desk, &serve);
    assert_eq!(
        (&answer(&receiver, "200 OK"), &first["type"]),
        (&first, &"booking.confirmed".into())
    );

    assert!(
        run(&format!("host cancel host.toml {}", &waiting[..8]), &serving)
            .out
            .contains("is cancelled")
    );
    assert!(
        run(&format!("show {}", booked["reference"].as_str().unwrap()), &serving)
            .out
            .contains("is cancelled")
    );
}

/// Answers one request, and returns its body.
fn answer(receiver: &TcpListener, status: &str) -> Value {
    let mut stream = BufReader::new(receiver.accept().unwrap().0);
    let head: Vec<_> =
        stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: "))
        .unwrap()
        .parse()
        .unwrap();
    let body = serde_json::from_reader(stream.by_ref().take(length)).unwrap();
    write!(stream.get_mut(), "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
        .unwrap();
    body
}
