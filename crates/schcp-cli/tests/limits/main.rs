//! Each limit on what a command reads, at it and past it, in 256 MiB of memory.
//!
//! The numbers are those of the documents, and not the code's constants. The limits on what a host
//! reads are in `faults/limits.rs`.

#![cfg(target_os = "linux")]

#[path = "../../../crawlcheck-cli/tests/limits/confined.rs"]
mod confined;

use std::fs;
use std::io::Write;

use self::confined::{Confined, KIB, MIB, Server, listen, nested, padded};

const OVER: &str = "over the limit";
const LONGER: &str = "longer than the limit";
const SHOP: &str = "maplestreetauto.example";
const DISCOVERY: &str = "/.well-known/scheduling.json";
const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.1.0/home");

fn desk() -> Confined {
    Confined::new(env!("CARGO_BIN_EXE_schcp"))
}

/// The host that `schcp init` writes.
fn start() -> (Confined, Server) {
    let desk = desk();
    desk.expect("init", (0, "host.toml"));
    let host = desk.serve("serve --listen 127.0.0.1:0");
    (desk, host)
}

/// Runs `line` with the answer at `route` padded to `limit` bytes, and to one more.
#[track_caller]
fn around_answer_limit(line: &str, route: &'static str, limit: usize, taken: &str) {
    let (desk, host) = start();
    let padded_to = |size| format!("{line} --resolve {SHOP}={}", host.padding(route, size));
    desk.expect(&padded_to(limit), (0, taken));
    desk.expect(&padded_to(limit + 1), (1, LONGER));
}

fn calendar(components: &str) -> String {
    format!("BEGIN:VCALENDAR\n{components}END:VCALENDAR\n")
}

#[test]
fn a_key_may_take_16_kib_and_a_host_file_1_mib() {
    let desk = desk();
    desk.expect("init", (0, "host.toml"));
    desk.around_file_limit("id --key host.jwk", "host.jwk", 16 * KIB, ["urn:", OVER]);
    desk.around_file_limit("host slots host.toml", "host.toml", MIB, ["09:00", OVER]);

    // The most values, and then the deepest, that fit in a host file.
    desk.write("host.toml", &format!("hours = [{}0]", "0,".repeat(MIB / 2 - 8)));
    desk.expect("host slots host.toml", (2, "line 1"));
    desk.write("host.toml", &format!("hours = {}", "[".repeat(MIB - 8)));
    desk.expect("host slots host.toml", (2, "line 1"));
}

#[test]
fn a_bookings_file_may_take_8_mib() {
    let desk = desk();
    fs::copy(format!("{RELEASED}/bookings/2711c238.json"), desk.path("booking")).unwrap();
    desk.around_file_limit("inspect booking", "booking", 8 * MIB, ["UNCHECKED", OVER]);

    desk.write("dense", &format!(r#"{{"offers":[{}[]]}}"#, "[0],".repeat(2 * MIB - 8)));
    desk.expect("inspect dense", (2, "not an Ed25519 JWK or a booking's file"));
}

#[test]
#[ignore = "slow in a debug build"]
fn a_meetings_file_may_take_64_mib() {
    let desk = desk();
    let name = "home/meetings/399d6fc0.json";
    fs::create_dir_all(desk.path("home/meetings")).unwrap();
    fs::copy(format!("{RELEASED}/meetings/399d6fc0.json"), desk.path(name)).unwrap();
    desk.around_file_limit("meet list", name, 64 * MIB, ["399d6fc0", OVER]);
}

#[test]
fn a_list_of_known_failures_may_take_1_mib() {
    let desk = desk();
    desk.write("known", "# None.");
    let vectors = "vectors --only money --known-failures known";
    desk.around_file_limit(vectors, "known", MIB, ["passed", OVER]);
}

#[test]
fn an_adapters_line_may_take_1_mib() {
    let desk = desk();
    // The first reply is the file's, and the others are those of our own adapter.
    let first = "[ -f reply ] && mv reply sent && read -r request && cat sent";
    let vectors = format!(r#"vectors -- sh -c '{first}; exec "$0" vectors --as-adapter' "$0""#);
    let reply = r#"{"id":1,"error":"it was read"}"#;
    for (size, words) in [(MIB, "it was read"), (MIB + 1, OVER)] {
        desk.write("reply", &(padded(reply, size - 1) + "\n"));
        desk.expect(&vectors, (1, words));
    }
}

#[test]
fn a_discovery_document_and_an_answer_may_take_64_kib() {
    around_answer_limit(&format!("slots {SHOP}"), DISCOVERY, 64 * KIB, "CAD");
    around_answer_limit(&format!("slots {SHOP}"), "/availability", 64 * KIB, "CAD");
}

#[test]
fn a_page_of_a_listing_may_take_1_mib() {
    around_answer_limit(&format!("sync {SHOP}"), "/list", MIB, "Bookings at");
}

#[test]
#[ignore = "slow in a debug build"]
fn an_owners_view_may_take_64_mib() {
    around_answer_limit(&format!("host waiting {SHOP}"), "/owner/view", 64 * MIB, "Nothing");
}

#[test]
fn an_operators_document_may_take_8_mib() {
    let desk = desk();
    desk.expect("init", (0, "host.toml"));
    desk.write("host.toml", &format!("operator = '{SHOP}'\n{}", desk.read("host.toml")));
    let host = desk.serve("serve --listen 127.0.0.1:0");
    let slots = |size| {
        let proxy = host.padding("/scheduling-operator.json", size);
        format!("slots {SHOP} --host maple-street-auto --resolve {SHOP}={proxy}")
    };
    desk.expect(&slots(8 * MIB), (0, "CAD"));
    desk.expect(&slots(8 * MIB + 1), (1, LONGER));
}

#[test]
fn a_domain_map_may_take_1_mib() {
    let (desk, host) = start();
    let slots = |size| {
        let map = padded(&format!(r#"{{"{SHOP}":"{}"}}"#, host.url()), size);
        let dns = listen(move |_, socket| write!(socket, "HTTP/1.1 200 OK\r\n\r\n{map}"));
        format!("slots {SHOP} --dns {dns}")
    };
    desk.expect(&slots(MIB), (0, "CAD"));
    desk.expect(&slots(MIB + 1), (2, LONGER));
}

#[test]
fn an_answer_may_be_128_deep() {
    let (desk, host) = start();
    let slots = |depth| {
        let proxy = host.changing(DISCOVERY, move |document| nested(document, depth));
        format!("slots {SHOP} --resolve {SHOP}={proxy}")
    };
    desk.expect(&slots(128), (0, "CAD"));
    for depth in [129, 30_000] {
        desk.expect(&slots(depth), (1, "deep"));
    }
}

#[test]
fn a_calendars_components_may_be_16_deep() {
    let desk = desk();
    for (depth, outcome) in
        [(16, (0, "Nothing is busy")), (17, (2, "deep")), (100_000, (2, "deep"))]
    {
        let inner = "BEGIN:X-PART\n".repeat(depth - 1) + &"END:X-PART\n".repeat(depth - 1);
        desk.write("deep.ics", &calendar(&inner));
        desk.expect("host busy deep.ics", outcome);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn a_calendar_may_have_100_000_flawed_events() {
    let desk = desk();
    let flawed = "BEGIN:VEVENT\nDTSTART:20270607T100000Z\nDTEND:20270607T090000Z\nEND:VEVENT\n";
    let busy = "host busy flawed.ics --from 2027-06-07";
    desk.write("flawed.ics", &calendar(&flawed.repeat(100_000)));
    desk.expect(busy, (0, "100000 flaws"));
    desk.write("flawed.ics", &calendar(&flawed.repeat(100_001)));
    desk.expect(busy, (2, "flawed"));
}

#[test]
#[ignore = "slow in a debug build"]
fn a_calendar_may_have_200_000_events_and_1_500_000_lines() {
    let desk = desk();
    let event = "BEGIN:VEVENT\nDTSTART:20270607T090000Z\nDURATION:PT1H\nEND:VEVENT\n";
    let busy = "host busy long.ics --from 2027-06-07 --zone UTC";
    desk.write("long.ics", &calendar(&event.repeat(200_000)));
    desk.expect(busy, (0, "09:00"));
    desk.write("long.ics", &calendar(&event.repeat(200_001)));
    desk.expect(busy, (2, "too many"));
    desk.write("long.ics", &calendar(&"BEGIN:VEVENT\n".repeat(3_800_000)));
    desk.expect(busy, (2, "too many events"));

    // The calendar's own BEGIN and END are two of the lines.
    desk.write("long.ics", &calendar(&"UID:\n".repeat(1_499_998)));
    desk.expect(busy, (0, "Nothing is busy"));
    desk.write("long.ics", &calendar(&"UID:\n".repeat(1_499_999)));
    desk.expect(busy, (2, "too many"));
}

#[test]
#[ignore = "slow in a debug build"]
fn a_calendar_may_take_50_mib() {
    let desk = desk();
    // As long as an event that a calendar program writes.
    let times = "DTSTART:20270607T090000Z\nDURATION:PT1H";
    let event = format!("BEGIN:VEVENT\n{times}\nDESCRIPTION:{:x<400}\nEND:VEVENT\n", "");
    desk.write("full.ics", &calendar(&event.repeat(50 * MIB / event.len() - 1)));
    let busy = "host busy full.ics --from 2027-06-07 --zone UTC";
    desk.around_file_limit(busy, "full.ics", 50 * MIB, ["09:00", "50 M"]);
}
