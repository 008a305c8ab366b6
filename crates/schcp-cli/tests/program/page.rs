//! An owner's calendars, feed and page, as other programs see them.

use chrono::{Days, NaiveDate, Utc, Weekday};
use python_peers::python;
use serde_json::Value;

use crate::desk::{Desk, Serving, json};

/// A person's calendar with a work calendar beside it, and the Monday of a week that is to come.
fn busy_person() -> (Desk, NaiveDate) {
    let (desk, monday) =
        (Desk::new(), (Utc::now().date_naive() + Days::new(14)).week(Weekday::Mon).first_day());
    desk.run("init --person");
    let file = desk.read("host.toml").replace("America/Toronto", "Europe/Berlin");
    desk.write(
        "host.toml",
        &file.replace(r#"# calendars = ["work.ics", "https://…"]"#, "calendars = ['work.ics']"),
    );
    let start = monday.format("%Y%m%d");
    let event = format!(
        "UID:1\nDTSTART:{start}T090000\nDTEND:{start}T180000\nRRULE:FREQ=WEEKLY;BYDAY=MO,TU,TH"
    );
    desk.write(
        "work.ics",
        &format!("BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n"),
    );
    (desk, monday)
}

#[test]
fn the_preview_and_the_host_agree_on_a_calendar_and_say_when_it_breaks() {
    let (desk, monday) = busy_person();
    let serving = Serving::start(&desk, "host.toml");
    let run = |line: &str| desk.run(&format!("{line} {}", serving.resolve));
    let day = format!("--service coffee --from {monday} --to {} --json", monday + Days::new(1));
    let listed = json(run(&format!("slots me.example {day}")));
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed),
        (5, &json(run(&format!("host slots host.toml {day}"))))
    );
    assert!(
        run(&format!("host slots host.toml --service coffee --why {monday}T17:30"))
            .out
            .contains("work.ics fills it")
    );

    desk.write("work.ics", "BEGIN:VCALENDAR\nBEGIN:VEVENT\n");
    while run("host calendars host.toml").status == 0 {}
    assert!(run("host waiting host.toml").err.contains("work.ics cannot be read"));
    assert_eq!(json(run(&format!("slots me.example {day}"))), listed);
    assert_eq!(run(&format!("host slots host.toml {day}")).status, 2);
}

#[test]
#[ignore = "needs python3 with pip"]
fn an_independent_parser_reads_the_feed_and_a_guests_file() {
    let (desk, monday) = busy_person();
    let serving = Serving::start(&desk, "host.toml");
    let run = |line: &str| desk.run(&format!("{line} {}", serving.resolve));
    let name = format!("A,_B;_C\\D\n{}", "é".repeat(60));
    let booked = json(run(&format!(
        "book me.example --service coffee --at {monday}T19:00 --address Park --name {name} --yes --json"
    )));
    desk.write(
        "mine.ics",
        &run(&format!("show {} --ics", booked["reference"].as_str().unwrap())).out,
    );

    let script = "import icalendar, json, sys, urllib.request
feed = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1]).read()
events = [icalendar.Calendar.from_ical(file).events[0] for file in [feed, open('mine.ics', 'rb').read()]]
print(json.dumps([[e['UID'], e.start.strftime('%FT%TZ'), e['STATUS'], e['LOCATION'], e['SUMMARY']] for e in events]))";
    let read = python(&["icalendar==6.3.2"])
        .args(["-c", script, run("host feed host.toml").out.trim()])
        .current_dir(&desk.0)
        .output()
        .unwrap();
    let [feed, mine]: [Vec<Value>; 2] =
        serde_json::from_slice(&read.stdout).unwrap_or_else(|_| panic!("{read:?}"));
    assert_eq!(feed[..4], mine[..4]);
    assert_eq!(
        feed[1..4],
        [booked["booking"]["slot"]["start"].clone(), "TENTATIVE".into(), "Park".into()]
    );
    assert_eq!(
        [&feed[4], &mine[4]],
        [&format!("Coffee with “{}”", name.replace('_', " ")), "Coffee at My calendar"]
    );
}

#[test]
#[ignore = "needs chromium, and python3 with pip"]
fn an_owner_of_one_of_two_local_hosts_uses_the_page_by_keyboard() {
    let (desk, monday) = busy_person();
    desk.write("host.toml", &desk.read("host.toml").replace("kind =", "access = 'public'\nkind ="));
    desk.run("init other.toml");
    let serving = Serving::start(&desk, "host.toml other.toml");
    let run = |line: &str| json(desk.run(&format!("{line} --json {}", serving.resolve)));
    let on = |day, time: &str| format!("{}T{time}", monday + Days::new(day));
    desk.run("keygen guest.jwk");
    let guest = "--key guest.jwk --yes --address The_corner_café";
    run(&format!(
        "book me.example --service visit --at {} --name A_neighbour {guest}",
        on(5, "14:00")
    ));
    run(&format!(
        "host approve host.toml {}",
        run("host waiting host.toml")[0]["reference"].as_str().unwrap()
    ));
    run(&format!(
        "book me.example --service coffee --at {} --name A_colleague --note <script>alert(1)</script> {guest}",
        on(1, "18:30")
    ));
    run(&format!(
        "meet new me.example --service coffee --title Catch-up --at {} {guest}",
        on(2, "17:30")
    ));
    run(&format!(
        "host block host.toml --from {} --to {} --note Away",
        on(6, "00:00"),
        on(7, "00:00")
    ));

    let links = [(); 2].map(|()| run("host page host.toml")["url"].as_str().unwrap().to_owned());
    let mut browser = python(&["playwright==1.55.0"]);
    browser
        .args(["-c", include_str!("page.py")])
        .args(links)
        .args([&monday.to_string(), env!("CARGO_TARGET_TMPDIR")]);
    assert!(browser.status().unwrap().success());

    let week = format!("--from {monday} --to {}", on(7, "00:00"));
    let [only] = <[Value; 1]>::try_from(
        run(&format!("host bookings host.toml {week}")).as_array().unwrap().clone(),
    )
    .unwrap();
    assert_eq!(
        (&only["entry"]["booking"]["status"], &only["entry"]["guest"]["name"]),
        (&"confirmed".into(), &"A colleague".into())
    );
    assert_eq!(run("host unblock host.toml").as_array().unwrap().len(), 1);
    assert!(!desk.read("log").contains("colleague") && !desk.read("log").contains("enter/"));
}
