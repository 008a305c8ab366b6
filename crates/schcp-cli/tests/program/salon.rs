//! An owner's day at a salon, by the commands, with nothing but the host file to find the host by.

use chrono::{Days, Utc};
use serde_json::Value;

use crate::desk::{Desk, Run, Serving, json};

const SALON: &str = "id = 'salon'\nname = 'Salon'\nurl = 'https://salon.example'\nphone = '555'
    timezone = 'Europe/Berlin'\nowner = 'OWNER'\napproval = 'host'\nhours = { mon-sun = '08:00-18:00' }
    resources = [{ id = 'ana', name = 'Ana' }, { id = 'ben', name = 'Ben' }, { id = 'r1', name = 'Room 1' }]
    [[services]]\nid = 'cut'\nname = 'Cut'\nduration = 'PT1H'\nprice = '40 EUR'
    needs = [['ana', 'ben'], ['r1']]";

struct Salon {
    desk: Desk,
    serving: Serving,
}

impl Salon {
    fn open() -> Self {
        let desk = Desk::new();
        assert!(desk.run("init").out.contains("schcp host page host.toml"));
        desk.write("host.toml", &SALON.replace("OWNER", desk.run("id").out.trim()));
        Self { serving: Serving::start(&desk, "host.toml"), desk }
    }

    fn owner(&self, verb: &str, rest: &str) -> Run {
        self.desk.run(format!("host {verb} host.toml {rest}").trim())
    }

    /// What the owner's command printed, once it is seen to have ended with `status`.
    #[track_caller]
    fn says(&self, status: i32, verb: &str, rest: &str) -> String {
        let run = self.owner(verb, rest);
        assert_eq!(run.status, status, "{run:?}");
        run.out + &run.err
    }

    fn guest(&self, line: &str) -> Value {
        let run = self.desk.run(&format!("{line} --yes --json {}", self.serving.resolve));
        serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{run:?}"))
    }
}

fn day(ahead: u64) -> String {
    (Utc::now().date_naive() + Days::new(ahead)).to_string()
}

fn at(time: &str) -> String {
    format!("--at {}T{time}", day(3))
}

fn reference(printed: &Value) -> &str {
    printed["reference"].as_str().unwrap()
}

#[test]
fn a_guests_reference_lasts_for_life_and_an_answer_names_what_was_seen() {
    let salon = Salon::open();
    let booked = salon.guest(&format!("book salon.example --name Zoë {}", at("10:00")));
    let own = reference(&booked);
    let approved = salon.says(0, "approve", own);
    assert!(approved.contains("with “Zoë” (Ana, Room 1)"), "{approved}");
    assert!(salon.says(0, "approve", own).contains("done already"));

    salon.guest(&format!("move {own} {}", at("14:00")));
    assert!(salon.says(0, "waiting", "").starts_with(own));
    let refused = salon.says(1, "approve", own);
    assert!(refused.contains("Asks to move it to") && refused.contains("40.00 EUR"), "{refused}");
    let waiting = json(salon.owner("waiting", "--json"));
    assert!(refused.contains(reference(&waiting[0])), "{refused}");
    assert!(salon.says(0, "approve", reference(&waiting[0])).contains("14:00"));

    assert_eq!(reference(&json(salon.owner("bookings", "--json"))[0]), own);
    assert!(
        salon.says(1, "move", &format!("{own} {}", at("16:00"))).contains("only they can move")
    );
    assert!(salon.says(1, "cancel", &format!("{own} {}", at("10:00"))).contains("nothing was"));
    assert!(salon.says(0, "cancel", own).contains("14:00"));
    for text in ["ZOË", own] {
        assert!(salon.says(0, "bookings", &format!("--find {text}")).contains("cancelled: Cut"));
    }
}

#[test]
fn the_owner_books_a_caller_moves_them_and_blocks_one_person() {
    let salon = Salon::open();
    let caller = format!("--name Al_Fry --phone 555-0142 --resource Ben {} --json", at("09:10"));
    let booked = json(salon.owner("book", &caller));
    assert_eq!(booked["entry"]["resources"][0]["name"], "Ben");
    let own = reference(&booked);
    let full = salon.says(1, "book", &format!("--name Bo {}", at("09:30")));
    assert!(full.contains("Room 1 is already booked then"), "{full}");

    assert!(salon.says(0, "move", &format!("{own} {}", at("11:00"))).contains("(Ben, Room 1)"));
    assert!(salon.says(0, "assign", &format!("{own} --resource ana")).contains("(Ana, Room 1)"));
    assert!(salon.says(0, "bookings", "--resource ana").contains("with Al Fry (Ana, Room 1)"));
    assert!(salon.says(0, "bookings", "--resource ben").contains("Nothing is booked"));
    assert!(salon.says(0, "bookings", "--find 5550142").starts_with(own));

    let days = format!("--resource ana --from {} --to {}", day(3), day(4));
    let blocked = salon.says(0, "block", &days);
    assert!(blocked.contains(&format!("{} is blocked for Ana", day(3))), "{blocked}");
    assert!(blocked.contains(&format!("{} itself is not in this block", day(4))), "{blocked}");
    assert!(blocked.contains(own), "{blocked}");
    salon.says(0, "block", &format!("--resource ana --from {0} --through {0}", day(3)));
    assert_eq!(json(salon.owner("unblock", "--json")).as_array().unwrap().len(), 1);

    let id = &blocked[..12];
    assert!(salon.says(0, "unblock", id).contains("is no longer blocked for Ana"));
    assert!(salon.says(1, "unblock", id).contains("There is no block"));
}

#[test]
fn the_commands_find_the_process_that_has_their_file() {
    let salon = Salon::open();
    salon.says(0, "book", &format!("--name Al {}", at("09:00")));
    salon.desk.write("trial.toml", &format!("key = 'host.jwk'\n{}", salon.desk.read("host.toml")));
    let _trial = Serving::start(&salon.desk, "trial.toml --db trial.db");

    assert!(salon.says(0, "bookings", "").contains("with Al"));
    assert!(salon.desk.run("host bookings trial.toml").out.contains("Nothing is booked"));
    let (_, origin) = salon.serving.resolve.split_once('=').unwrap();
    assert!(salon.owner("page", "").out.starts_with(&format!("{origin}/schcp/owner/")));
}
