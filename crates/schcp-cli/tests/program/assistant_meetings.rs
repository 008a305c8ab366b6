//! A meeting that a model drafts, and the ways on when a meeting goes wrong.

use std::time::{Duration, Instant};

use crawlcheck_conformance::{Decisions, Mock};
use crawlcheck_guard::Decision;
use serde_json::{Value, json};

use crate::desk::{Desk, Run, Serving, json};
use crate::model::{Model, text};
use crate::people::calendar;
use crate::relay::at;

const CALENDARS: [&str; 3] = ["one.example", "two.example", "three.example"];

/// Three people with a calendar each. `one` organizes.
struct Friends {
    desk: Desk,
    hosts: Vec<Serving>,
    routes: String,
}

impl Friends {
    fn new() -> Self {
        let desk = Desk::new();
        let hosts = Vec::from(["one", "two", "three"].map(|name| calendar(&desk, name)));
        let routes = Vec::from_iter(hosts.iter().map(|host| host.resolve.as_str())).join(" ");
        Self { desk, hosts, routes }
    }

    fn by(&self, name: &str, line: &str) -> Run {
        self.desk.run(&format!("{line} --key {name}.key {}", self.routes))
    }

    /// The member's `verb` on the first entry of their `list`.
    fn answer(&self, name: &str, list: &str, verb: &str) {
        let entries = json(self.by(name, &format!("host {list} {name}.example --json")));
        let reference = text(&entries[0], "reference");
        let yes = if verb == "accept" { " --yes" } else { "" };
        let run = self.by(name, &format!("host {verb} {name}.example {reference}{yes}"));
        assert_eq!(run.status, 0, "{run:?}");
    }

    fn accept(&self, name: &str) {
        self.answer(name, "waiting", "accept");
    }

    fn statuses(&self, name: &str) -> Value {
        let entries = json(self.by(name, &format!("host bookings {name}.example --json")));
        let entries = entries.as_array().unwrap().iter();
        entries.map(|entry| entry["entry"]["booking"]["status"].clone()).collect()
    }

    fn times(&self, calendars: &str) -> Vec<String> {
        let line =
            format!("meet slots {calendars} --service coffee --from {} --json", at(2, "00:00"));
        let slots = json(self.by("one", &line));
        slots.as_array().unwrap().iter().map(|slot| text(slot, "start").to_owned()).collect()
    }

    /// Returns the reference.
    fn meet(&self) -> String {
        let calendars = CALENDARS.join(" ");
        let start = &self.times(&calendars)[0];
        let terms = format!("--service coffee --title Coffee --place Here --at {start}");
        let meeting = json(self.by("one", &format!("meet new {calendars} {terms} --yes --json")));
        text(&meeting, "reference").into()
    }

    /// A model that is allowed at every calendar, and the meeting that it has drafted.
    fn draft(&self) -> (Model, Value) {
        assert_eq!(self.by("one", &format!("allow {}", CALENDARS.join(" "))).status, 0);
        let mut model = Model::run(self.desk.command("mcp"));
        let asked = json!({ "calendars": CALENDARS, "service": "coffee", "from": at(2, "00:00") });
        let start = model.call("find_meeting_times", asked)["slots"][0]["start"].take();
        let draft = model.call("draft_meeting", plan(json!(CALENDARS), &start));
        assert_eq!(draft["status"], "unsigned", "{draft}");
        (model, draft)
    }

    /// The person runs the command that the model was given.
    fn sign(&self, draft: &Value) -> Run {
        let (_, command) = text(draft, "next").split_once("They run: schcp ").unwrap();
        let run = self.desk.run(&format!("{command} --yes"));
        assert_eq!(run.status, 0, "{run:?}");
        run
    }
}

fn plan(calendars: Value, start: &Value) -> Value {
    json!({ "calendars": calendars, "service": "coffee", "title": "Coffee", "place": "The park", "start": start })
}

#[test]
fn a_model_arranges_a_meeting_of_three_and_the_server_commits_it_unasked() {
    let friends = Friends::new();
    let mut unallowed = Model::run(friends.desk.command(&format!("mcp {}", friends.routes)));
    let asked = json!({ "calendars": CALENDARS, "service": "coffee" });
    let refused = unallowed.call("find_meeting_times", asked);
    let command = "They run: schcp allow one.example two.example three.example\n";
    assert!(text(&refused, "remedy").contains(command), "{refused}");
    drop(unallowed);

    let (mut model, draft) = friends.draft();
    assert!(!friends.times("two.example").contains(&text(&draft, "start").into()));
    assert_eq!(friends.statuses("two"), json!([]));
    let unread = friends.desk.run(&format!("meet sign {}", text(&draft, "reference")));
    assert!(unread.status == 1 && unread.err.contains("Nobody was asked"), "{unread:?}");
    let signed = friends.sign(&draft);
    for term in ["Coffee", text(&draft, "when"), "The park", "two.example", "three.example"] {
        assert!(signed.err.contains(term), "{term} in {signed:?}");
    }

    friends.desk.write("one.key", "out of reach");
    friends.accept("two");
    let shown = json!({ "reference": draft["reference"] });
    assert_eq!(model.call("show_meeting", shown.clone())["status"], "waiting");
    let seen = friends.by("two", "host bookings two.example").out;
    assert!(seen.contains("three.example") && seen.contains("waits for the organizer"), "{seen}");

    friends.accept("three");
    let patience = Instant::now() + Duration::from_secs(60);
    while ["two", "three"].iter().any(|name| friends.statuses(name) != json!(["confirmed"])) {
        assert!(Instant::now() < patience, "the server did not commit it");
        std::thread::sleep(Duration::from_millis(250));
    }
    assert_eq!(model.call("show_meeting", shown.clone())["status"], "confirmed");
    assert_eq!(model.call("cancel_meeting", shown)["status"], "cancelled");
    assert_eq!(friends.statuses("three"), json!([]));
}

#[test]
fn a_model_goes_on_without_a_member_who_declines_and_sees_only_its_own_meetings() {
    let friends = Friends::new();
    let (mut model, draft) = friends.draft();
    let twice = model.call("draft_meeting", plan(json!(CALENDARS), &draft["start"]));
    assert_eq!(twice["code"], "slot_taken");
    assert!(text(&twice, "remedy").contains(text(&draft, "reference")), "{twice}");
    friends.sign(&draft);
    friends.answer("three", "waiting", "decline");
    let off = model.call("show_meeting", json!({ "reference": draft["reference"] }));
    assert_eq!([&off["status"], &off["why"]], ["cancelled", "three declined"]);
    assert_eq!(off["remaining_calendars"], json!(["one.example#coffee", "two.example#coffee"]));

    let again =
        model.call("draft_meeting", plan(off["remaining_calendars"].clone(), &draft["start"]));
    let dropped = model.call("cancel_meeting", json!({ "reference": again["reference"] }));
    assert_eq!(dropped["status"], "cancelled");
    assert_eq!(friends.times("two.example")[0], draft["start"]);

    friends.desk.write("home/drafts/damaged.json", "");
    let listed = friends.desk.run("meet list");
    assert!(listed.status == 2 && listed.err.contains("damaged.json"), "{listed:?}");

    let persons = json!({ "reference": friends.meet() });
    assert_eq!(model.call("cancel_meeting", persons)["code"], "unknown_meeting");
    assert_eq!(model.call("show_meeting", json!({}))["meetings"].as_array().unwrap().len(), 1);
}

#[test]
fn under_a_guard_the_signature_confirms_a_commit_and_a_block_still_stops_it() {
    let friends = Friends::new();
    let (unguarded, draft) = friends.draft();
    drop(unguarded);
    friends.sign(&draft);
    friends.accept("two");
    friends.accept("three");

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let starting = Mock::start(([127, 0, 0, 1], 0).into(), Decisions::default());
    let mock = runtime.block_on(starting).unwrap();
    let decide = |decision| {
        CALENDARS.iter().for_each(|domain| mock.decide(domain.parse().unwrap(), decision));
    };
    decide(Decision::Block);
    let line = format!("mcp --base {} --revocations revoked", mock.url());
    let mut model = Model::run(friends.desk.command(&line));
    let shown = json!({ "reference": draft["reference"] });
    let blocked = model.call("show_meeting", shown.clone());
    assert!(text(&blocked["members"][1], "state").contains("decision_block"), "{blocked}");
    assert_eq!(friends.statuses("two"), json!(["tentative"]));

    decide(Decision::RequireConfirmation);
    assert_eq!(model.call("show_meeting", shown)["status"], "confirmed");
}

#[test]
fn proposed_times_leave_out_the_persons_own_bookings() {
    let friends = Friends::new();
    let before = friends.times("two.example");
    let line =
        format!("book three.example --service coffee --address Here --yes --at {}", before[0]);
    let booked = friends.by("one", &line);
    assert_eq!(booked.status, 0, "{booked:?}");
    // Starts are half an hour apart, and the booking lasts an hour.
    assert_eq!(friends.times("two.example")[..3], before[2..5]);

    assert_eq!(friends.by("one", "allow two.example").status, 0);
    let asked = json!({ "calendars": ["two.example#coffee"], "from": at(2, "00:00") });
    let found = Model::run(friends.desk.command("mcp")).call("find_meeting_times", asked);
    assert_eq!(found["slots"][0]["start"], before[2]);
}

#[test]
fn a_timer_commits_what_is_ready_and_a_dropout_leaves_a_way_on() {
    let friends = Friends::new();
    let reference = friends.meet();
    friends.accept("two");
    friends.accept("three");
    assert_eq!(json(friends.desk.run("meet resume --all --json"))[0]["stage"], "confirmed");
    let idle = friends.desk.run("meet resume --all");
    assert_eq!((idle.status, idle.out.as_str(), idle.err.as_str()), (0, "", ""));

    friends.answer("three", "bookings", "cancel");
    let lost = friends.desk.run(&format!("meet resume {reference}"));
    assert!(lost.status == 1 && lost.out.contains(&format!("meet again {reference}")), "{lost:?}");
    let later = &friends.times("one.example two.example")[0];
    let again =
        json(friends.desk.run(&format!("meet again {reference} --yes --json --at {later}")));
    let names = again["calendars"].as_array().unwrap().iter().map(|calendar| &calendar["name"]);
    assert_eq!(Vec::from_iter(names), ["one", "two"]);
    assert_eq!(friends.statuses("two"), json!(["pending_host"]));
}

#[test]
fn a_meeting_whose_host_is_gone_can_be_closed() {
    let mut friends = Friends::new();
    let reference = friends.meet();
    drop(friends.hosts.pop());
    let closed = friends.desk.run(&format!("meet close {reference}"));
    assert_eq!(closed.status, 0, "{closed:?}");
    assert!(closed.out.contains("is closed") && closed.out.contains("three could not be reached"));
    assert_eq!(friends.statuses("two"), json!([]));
    assert_eq!(json(friends.desk.run("meet resume --all --json")), json!([]));
}
