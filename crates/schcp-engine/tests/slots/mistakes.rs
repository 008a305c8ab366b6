//! A host file's mistakes, each with its line and its cause.

use schcp_engine::{ConfigError, HostConfig};

use crate::{HOUR, file, host};

#[test]
fn a_mistake_names_its_line_and_the_fix() {
    let monday = "hours = { mon = '08:00-12:00' }";
    for (top, service, line, fix) in [
        ("hours = { mno = '08:00-12:00' }", HOUR, 6, "a day such as mon"),
        ("hours = { mon = '9:00-5:00' }", HOUR, 6, r#""09:00-17:00" or "09:00-05:00+1""#),
        ("hours = { mon = '11:00-10:00' }", HOUR, 6, r#""11:00-22:00" or "11:00-10:00+1""#),
        (
            "hours = { mon = ['8:00-12:00', '1:00-5:00'] }",
            HOUR,
            6,
            r#""13:00-17:00" or "01:00-05:00""#,
        ),
        (monday, "duration = 'PT1H'\nprice = 89", 12, "89.50 CAD"),
        ("hours = { mon = '8am-5pm' }", HOUR, 6, "24-hour clock"),
        ("hours = { mon = ['08:00-12:00', '11:00-13:00'] }", HOUR, 6, "overlap"),
        ("hours = { mon = [], Mon = '08:00-12:00' }", HOUR, 6, "each day once"),
        ("hours = {}\ndates = { 25-12-27 = [] }", HOUR, 7, "2027-12-25"),
        ("hours = {}\noperator = 'platform.example'", HOUR, 7, "not on this domain"),
        (monday, "duration = '1h'", 11, "PT45M"),
        (monday, "duration = 'PT1H'\nbufer = 'PT5M'", 12, "`buffer`"),
        (monday, "duration = 'PT1H'\nstep = 'PT0S'", 12, "from PT1M to P1D"),
        (monday, "duration = 'PT1H'\nprice = '$89'", 12, "89.50 CAD"),
        (monday, "duration = 'PT1H'\nresources = ['x']", 12, "add [[resources]]"),
        (
            monday,
            "duration = 'PT1H'\nprice = '1 CAD'\nfees = [{ label = 'F', amount = '1 USD' }]",
            12,
            "CAD and USD",
        ),
    ] {
        let error: ConfigError =
            file("UTC", top, service).replace('\n', "\r\n").parse::<HostConfig>().unwrap_err();
        assert!(error.line == line && error.fix.contains(fix), "{error}");
    }
    assert!(
        file("EST", monday, HOUR)
            .parse::<HostConfig>()
            .unwrap_err()
            .to_string()
            .starts_with("line 5")
    );
    assert_eq!(
        "# Nothing yet".parse::<HostConfig>().unwrap_err().to_string(),
        "missing field `id`"
    );
}

#[test]
fn a_mistake_in_needs_or_by_name_has_its_line_and_cause_named() {
    let top = "hours = { mon = '09:00-17:00' }
        resources = [{ id = 'ana', name = 'Ana' }, { id = 'ben' }, { id = 'room' }]";
    let second = "by_name = ['ana']\n[[services]]\nid = 's-ana'\nname = 'T'\nduration = 'PT1H'";
    for (keys, cause) in [
        ("needs = []", "give 1 to 8 lists"),
        ("needs = [['ana'], []]", "at least one resource in each list"),
        ("needs = ['ana', 'room']", "a list of lists"),
        ("needs = [['ana'], ['hall']]", "add [[resources]] with id = \"hall\""),
        ("needs = [['Ana'], ['room']]", "write \"ana\""),
        ("needs = [['ana', 'ben'], ['ben']]", "\"ben\" is in two lists"),
        ("resources = ['ana']\nneeds = [['room']]", "resources or needs, not both"),
        ("by_name = ['ben']", "give the resource \"ben\" a name"),
        ("by_name = ['ana']\nresources = ['ben']", "does not give this service"),
        (second, "a second service with the id s-ana"),
    ] {
        let text = file("UTC", top, &format!("{HOUR}\n{keys}"));
        let mistake = text.parse::<HostConfig>().unwrap_err();
        assert!(mistake.to_string().contains(cause), "{keys}: {mistake}");
        assert_eq!(mistake.line, 13, "{keys}");
    }
}

#[test]
fn a_service_that_can_never_have_a_slot_is_reported_with_its_line() {
    let lines = |top| {
        let host = host("UTC", top, HOUR);
        host.unbookable().iter().map(|service| service.line).collect::<Vec<_>>()
    };
    assert_eq!(lines("hours = { mon = ['09:00-09:45', '10:00-10:45'] }"), [11]);
    assert_eq!(
        lines(
            "hours = { mon = '09:00-17:00' }\nresources = [{ id = 'a', hours = { mon = '16:30-20:00' } }]"
        ),
        [12]
    );
    assert_eq!(lines("hours = { sun = '09:00-10:00' }"), [0; 0]);
    assert_eq!(lines("hours = {}\ndates = { 2030-01-01 = '09:00-10:00' }"), [0; 0]);
}

#[test]
fn a_mistake_that_looks_right_has_its_cause_named() {
    let hours = "hours = { mon = '09:00-17:00' }";
    for (top, service, cause) in [
        ("capacity\u{a0}= 2", "", "column 9 has a no-break space"),
        ("capacity = 2\u{a0}", "", "no-break space"),
        ("address = “1 High Street”", "", "curly quote"),
        (r#"calendars = ["C:\Users\me\work.ics"]"#, "", "single quotes"),
        (r#"calendars = ["C:\temp\new.ics"]"#, "", "single quotes"),
        (r#"key = "keys\new.jwk""#, "", "single quotes"),
        ("resources = [{ id = 'bay-1' }]", "resources = ['Bay-1']", r#"write "bay-1""#),
        ("", "notify.email = 'me@shop.example'", "at the top of the file"),
        ("", "asks_for = ['name']", "at the top of the file"),
        ("", "colour = 'red'", "unknown field `colour`"),
        ("", "name = 'Another'", "duplicate key"),
        ("asks_for = 'name'", "", "a list in square brackets"),
    ] {
        let text = file("UTC", &format!("{top}\n{hours}"), &format!("{HOUR}\n{service}"));
        let error = text.parse::<HostConfig>().unwrap_err();
        assert!(error.line > 0 && error.fix.contains(cause), "{top}: {error}");
    }
}
