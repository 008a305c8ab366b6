//! Slots across clock changes, nights, buffers and resources; and the host file's mistakes.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schcp_engine::{
    Blocked, Busy, Claim, ConfigError, HostConfig, NotFree, Occupied, Purpose, ResourceId, Schedule,
};
use schcp_types::{Duration, Slot, Timestamp};

/// Line 6 is `top` and line 11 is `service`.
fn file(zone: &str, top: &str, service: &str) -> String {
    format!(
        "id = 'h'\nname = 'H'\nurl = 'https://H.example/'\nphone = '1'\ntimezone = '{zone}'\n{top}\n\n[[services]]\nid = 's'\nname = 'S'\n{service}"
    )
}

fn host(zone: &str, top: &str, service: &str) -> HostConfig {
    file(zone, top, service).parse().unwrap()
}

/// A time in 2027, such as `06-07T09:00`, in UTC.
fn at(time: &str) -> Timestamp {
    format!("2027-{time}:00Z").parse().unwrap()
}

fn schedule(host: &HostConfig) -> Schedule<'_> {
    host.schedule(&"s".parse().unwrap(), at("01-01T00:00")).unwrap()
}

/// The free starts in the two days from `from`, as UTC times of day.
fn starts(host: &HostConfig, from: &str, busy: &Busy) -> String {
    let slots = schedule(host).free_slots(at(from)..at(from) + Duration::days(2), busy);
    slots.map(|free| free.slot.start.to_string()[11..16].to_owned()).collect::<Vec<_>>().join(" ")
}

const HOUR: &str = "duration = 'PT1H'";

#[test]
fn hours_follow_the_wall_clock_through_its_changes() {
    for (zone, hours, service, from, expected) in [
        (
            "America/New_York",
            "sun = '13:00-18:00'",
            HOUR,
            "03-14T00:00",
            "17:00 18:00 19:00 20:00 21:00",
        ),
        ("America/New_York", "sun = '02:00-02:30'", "duration = 'PT30M'", "03-14T00:00", ""),
        ("America/New_York", "sun = '02:30-04:00'", HOUR, "03-14T00:00", "07:00"),
        (
            "America/Chicago",
            "sun = '00:00-06:00'",
            HOUR,
            "11-07T00:00",
            "05:00 06:00 07:00 08:00 09:00 10:00 11:00",
        ),
        (
            "America/Chicago",
            "sun = '01:00-01:30'",
            "duration = 'PT30M'",
            "11-07T00:00",
            "06:00 06:30 07:00",
        ),
        ("Asia/Kolkata", "mon = '09:00-12:00'", HOUR, "06-07T00:00", "03:30 04:30 05:30"),
    ] {
        let host = host(zone, &format!("hours = {{ {hours} }}"), service);
        assert_eq!(starts(&host, from, &Busy::default()), expected, "{zone} {hours}");
    }
}

#[test]
fn a_night_runs_into_a_closed_day() {
    let host = host(
        "Europe/Berlin",
        "hours = { sat = '18:00-02:00' }\ndates = { 2027-06-06 = 'closed' }",
        "duration = 'PT1H'\nstep = 'PT30M'",
    );
    assert_eq!(starts(&host, "06-05T21:10", &Busy::default()), "21:30 22:00 22:30 23:00");
    assert_eq!(
        schedule(&host).take(at("06-05T22:30"), &Busy::default()).unwrap().time,
        at("06-05T22:30")..at("06-05T23:30")
    );
    assert_eq!(
        schedule(&host).take(at("06-05T23:30"), &Busy::default()),
        Err(NotFree::PastClosing)
    );
}

#[test]
fn a_buffer_counts_even_when_its_booking_is_before_the_window() {
    let host = host(
        "UTC",
        "hours = { mon = '08:00-11:00' }",
        "duration = 'PT1H'\nstep = 'PT15M'\nbuffer = 'PT30M'",
    );
    let busy =
        Busy::from_iter([schedule(&host).take(at("06-07T08:15"), &Busy::default()).unwrap()]);
    assert_eq!(starts(&host, "06-07T09:20", &busy), "09:45 10:00");
    assert_eq!(schedule(&host).take(at("06-07T09:30"), &busy), Err(NotFree::Taken));
}

#[test]
fn each_resource_has_its_own_hours_and_capacity() {
    let resources = "resources = [{ id = 'a', hours = { mon = '10:00-11:00' } }, { id = 'b', capacity = 2 }, { id = 'c', dates = { 2027-06-07 = [] } }]";
    let host = host("UTC", &format!("hours = {{ mon = '09:00-12:00' }}\n{resources}"), HOUR);
    let fill = |start| {
        let mut taken: Vec<Occupied> = Vec::new();
        while let Ok(next) = schedule(&host).take(at(start), &taken.iter().cloned().collect()) {
            taken.push(next);
        }
        taken.iter().map(|occupied| occupied.resource.to_string()).collect::<String>()
    };
    assert_eq!(["06-07T09:00", "06-07T10:00", "06-14T10:00"].map(fill), ["bb", "abb", "abbc"]);
}

#[test]
fn capacity_counts_moments_and_a_renamed_resource_stays_busy() {
    let taken = |resource: &str, from, to| Occupied {
        resource: ResourceId(resource.into()),
        also: Vec::new(),
        time: at(from)..at(to),
    };
    let one_after_another = |resource| {
        Busy::from_iter([
            taken(resource, "06-07T08:30", "06-07T09:30"),
            taken(resource, "06-07T09:30", "06-07T10:30"),
        ])
    };
    let with = |top| host("UTC", &format!("hours = {{ mon = '09:00-10:00' }}\n{top}"), HOUR);
    assert_eq!(starts(&with("capacity = 2"), "06-07T00:00", &one_after_another("")), "09:00");
    assert_eq!(
        starts(&with("resources = [{ id = 'new' }]"), "06-07T00:00", &one_after_another("old")),
        ""
    );
}

#[test]
fn dates_notice_and_horizon_each_say_why() {
    let top = "hours = { Mon-Fri = '8:00 – 12:00' }\ndates = { '2027-01-05..2027-01-06' = [], 2027-01-09 = '10:00-11:00' }";
    let host = host("UTC", top, "duration = 'PT1H'\nmin_notice = 'PT9H'\nhorizon = 'P10DT9H'");
    for (start, expected) in [
        ("01-01T08:00", Err(NotFree::TooSoon(at("01-01T09:00")))),
        ("01-01T09:00", Ok(())),
        ("01-04T09:30", Err(NotFree::OffStep)),
        ("01-06T09:00", Err(NotFree::Closed)),
        ("01-09T10:00", Ok(())),
        ("01-11T09:00", Ok(())),
        ("01-11T10:00", Err(NotFree::TooFar(at("01-11T09:00")))),
    ] {
        assert_eq!(
            schedule(&host).take(at(start), &Busy::default()).map(drop),
            expected,
            "{start}"
        );
    }
}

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

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2027), cases: 64, ..Default::default() })]

    #[test]
    fn each_listed_slot_can_be_held_and_no_other_can(
        zone in prop::sample::select(&["America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Havana"][..]),
        from in prop::sample::select(&["03-12T00:00", "03-26T05:10", "04-02T00:00", "10-01T12:00", "11-05T00:00"][..]),
        days in prop::array::uniform3((0..96_u32, 1..96_u32)),
        (length, step, buffer, capacity) in (1..24_u32, 1..12_u32, 0..6_u32, 1..3_u32),
        attempts in prop::collection::vec(0..864_u32, 0..200),
    ) {
        let [fri, sat, sun] = days.map(|(opens, lasts)| opening(opens, lasts));
        let top = format!("capacity = {capacity}\nhours = {{ fri = {fri}, sat = {sat}, sun = {sun} }}");
        let host = host(zone, &top, &format!("duration = 'PT{}M'\nstep = 'PT{}M'\nbuffer = 'PT{}M'", length * 5, step * 5, buffer * 5));
        let tick = |index: u32| at(from) + Duration::minutes(index * 5);

        let mut taken: Vec<Occupied> = Vec::new();
        for attempt in attempts {
            taken.extend(schedule(&host).take(tick(attempt), &taken.iter().cloned().collect()));
        }
        let busy = taken.iter().cloned().collect();
        let listed: Vec<_> = schedule(&host).free_slots(tick(0)..tick(864), &busy).map(|free| free.slot.start).collect();
        let holdable: BTreeSet<_> = (0..=864 - length).map(tick).filter(|&start| schedule(&host).take(start, &busy).is_ok()).collect();
        prop_assert_eq!(listed, Vec::from_iter(holdable));
        for one in &taken {
            prop_assert!(taken.iter().filter(|other| other.time.contains(&one.time.start)).count() <= capacity as usize);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2027), cases: 24, ..Default::default() })]

    /// Listing jumps over what is busy, and holding looks at one start. They must agree.
    #[test]
    fn with_shifts_rooms_and_blocks_the_listed_slots_are_those_that_can_be_held(
        from in prop::sample::select(&["03-13T00:00", "11-06T05:10"][..]),
        shifts in prop::array::uniform4((0..96_u32, 16..96_u32)),
        (length, step, before) in (1..24_u32, 1..12_u32, 0..4_u32),
        blocks in prop::collection::vec((0..4_usize, 0..576_u32, 1..60_u32), 0..6),
        attempts in prop::collection::vec(0..576_u32, 0..150),
    ) {
        let ids = ["a", "b", "r", "s"];
        let mut top = "hours = { mon-sun = '05:00-03:00+1' }".to_owned();
        for (id, (opens, lasts)) in ids.iter().zip(shifts) {
            let capacity = if *id == "r" { 2 } else { 1 };
            let hours = opening(opens, lasts);
            top += &format!("\n[[resources]]\nid = '{id}'\ncapacity = {capacity}\nhours = {{ mon-sun = {hours} }}");
        }
        let service = format!(
            "duration = 'PT{}M'\nstep = 'PT{}M'\nbuffer_before = 'PT{}M'\nneeds = [['a', 'b'], ['r', 's']]",
            length * 5, step * 5, before * 5
        );
        let host = host("America/New_York", &top, &service);
        let tick = |index: u32| at(from) + Duration::minutes(index * 5);
        let blocked: Vec<_> = blocks.iter().map(|&(who, start, lasts)| {
            Blocked::new(Some(ResourceId(ids[who].into())), [tick(start)..tick(start + lasts)])
        }).collect();
        let busy_with = |taken: &[Occupied]| Busy::from_iter(taken.to_vec()).and(blocked.clone());

        let mut taken = Vec::new();
        for attempt in attempts {
            taken.extend(schedule(&host).take(tick(attempt), &busy_with(&taken)));
        }
        let busy = busy_with(&taken);
        let listed = schedule(&host).free_slots(tick(0)..tick(576), &busy);
        let listed: Vec<_> = listed.map(|free| free.slot.start).collect();
        let mut holdable: Vec<_> = (0..=576 - length).map(tick).collect();
        holdable.retain(|&start| schedule(&host).take(start, &busy).is_ok());
        prop_assert_eq!(listed, holdable);
    }
}

/// An opening as a host file writes it, from counts of quarter hours.
fn opening(opens: u32, lasts: u32) -> String {
    let clock = |quarters: u32| format!("{:02}:{:02}", quarters % 96 / 4, quarters % 4 * 15);
    let next_day = if opens + lasts < 96 { "" } else { "+1" };
    format!("'{}-{}{next_day}'", clock(opens), clock(opens + lasts))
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
fn an_address_has_a_share_of_the_rooms_however_many_staff_there_are() {
    let top = "hours = { mon = '09:00-18:00' }
        resources = [{ id = 'a' }, { id = 'b' }, { id = 'c' }, { id = 'room' }]";
    let host = host("UTC", top, &format!("{HOUR}\nneeds = [['a', 'b', 'c'], ['room']]"));
    let schedule = schedule(&host);
    let claim = |time| Claim {
        occupied: schedule.take(at(time), &Busy::default()).unwrap(),
        purpose: None,
    };
    let claims = ["06-07T09:00", "06-07T10:00", "06-07T11:00"].map(claim);
    let may_add = |had: usize| {
        schedule.is_within_share(at("06-07T12:00"), &claims[..had], &[], 3.try_into().unwrap())
    };
    assert!(may_add(2));
    assert!(!may_add(3));
}

/// A booking of `service` at `start`.
fn claim_at(host: &HostConfig, service: &str, start: Timestamp) -> Claim {
    let service_id = service.parse().unwrap();
    let schedule = host.schedule(&service_id, at("01-01T00:00")).unwrap();
    let occupied = schedule.take(start, &Busy::default()).unwrap();
    let purpose = Purpose { service_id, slot: Slot { start, end: None }, is_move: false };
    Claim { occupied, purpose: Some(purpose) }
}

/// How many more places a party that has `claims` gets, by asking for each of `starts` in turn.
fn share_of(
    host: &HostConfig,
    mut claims: Vec<Claim>,
    starts: &[&str],
    blocked: &[Blocked],
    parts: u32,
) -> usize {
    let had = claims.len();
    for start in starts.iter().cycle().take(100).map(|start| at(start)) {
        if !schedule(host).is_within_share(start, &claims, blocked, parts.try_into().unwrap()) {
            break;
        }
        claims.push(claim_at(host, "s", start));
    }
    claims.len() - had
}

const WEEKDAYS: &str = "hours = { mon-fri = '09:00-17:00' }";
const TWO_DAYS: [&str; 2] = ["06-07T09:00", "06-08T09:00"];

#[test]
fn a_share_is_of_the_bookings_that_would_fill_a_week() {
    let short_days = "hours = { mon-tue = '09:00-10:00', wed = '09:00-09:30' }";
    let two_chairs = format!("{WEEKDAYS}\ncapacity = 2");
    for (top, service, parts, expected) in [
        (WEEKDAYS, "", 1, 40),
        (WEEKDAYS, "", 3, 13),
        (WEEKDAYS, "", 30, 2),
        (&two_chairs, "", 3, 26),
        (WEEKDAYS, "step = 'PT30M'\nbuffer = 'PT20M'", 1, 25),
        (WEEKDAYS, "step = 'PT30M'\nbuffer_before = 'PT20M'", 1, 25),
        (&format!("{short_days}\ncapacity = 3"), "", 1, 6),
    ] {
        let host = host("UTC", top, &format!("{HOUR}\n{service}"));
        let share = share_of(&host, Vec::new(), &TWO_DAYS, &[], parts);
        assert_eq!(share, expected, "{top} {service}");
    }
}

#[test]
fn a_block_takes_places_out_of_a_share_only_at_its_own_resource() {
    let top = format!("{WEEKDAYS}\nresources = [{{ id = 'a' }}, {{ id = 'b' }}]");
    let host = host("UTC", &top, HOUR);
    let lunches = (0..28).map(|day| {
        let noon = at("05-24T12:30") + Duration::days(day);
        noon..noon + Duration::minutes(60)
    });
    let only_a = Some(ResourceId::from(&"a".parse::<schcp_types::Label>().unwrap()));
    for (resource, expected) in [(None, 60), (only_a, 70)] {
        let blocked = [Blocked::new(resource, lunches.clone())];
        assert_eq!(share_of(&host, Vec::new(), &TWO_DAYS, &blocked, 1), expected);
    }
}

#[test]
fn a_share_holds_in_every_week_around_a_start_and_in_no_other() {
    let host = host("UTC", WEEKDAYS, HOUR);
    let had = |starts: &[&str]| -> Vec<_> {
        let starts = starts.iter().cycle().take(12);
        starts.map(|start| claim_at(&host, "s", at(start))).collect()
    };
    for (earlier, expected) in [
        (["06-01T10:00", "06-02T09:00"], 1),
        (["06-10T09:00", "06-11T16:00"], 1),
        (["05-28T09:00", "05-31T09:00"], 13),
        (["06-15T09:00", "06-16T09:00"], 13),
    ] {
        assert_eq!(share_of(&host, had(&earlier), &TWO_DAYS, &[], 3), expected, "{earlier:?}");
    }
    let reach = schedule(&host).share_reach(at("06-08T09:00"));
    assert_eq!(reach, at("06-01T09:00")..at("06-15T09:00"));
}

#[test]
fn a_share_has_no_places_past_the_horizon() {
    // The clock stands at the start of a Friday, so two working days are in reach.
    let host = host("UTC", WEEKDAYS, &format!("{HOUR}\nhorizon = 'PT88H'\nmin_notice = 'PT0S'"));
    assert_eq!(share_of(&host, Vec::new(), &["01-01T09:00", "01-04T09:00"], &[], 1), 16);
}

#[test]
fn a_party_has_a_share_of_the_service_and_of_the_host_and_may_fill_one_sitting() {
    let top = format!("{WEEKDAYS}\nresources = [{{ id = 'a' }}, {{ id = 'b', capacity = 2 }}]");
    let services = format!(
        "{HOUR}\nresources = ['a']
        [[services]]\nid = 'long'\nname = 'L'\nduration = 'PT4H'\nresources = ['b']"
    );
    let host = host("UTC", &top, &services);
    let long = |count| vec![claim_at(&host, "long", at("06-07T09:00")); count];
    // A third is 40 of the host's 120 hours, and 13 of this service's 40.
    assert_eq!(share_of(&host, long(2), &TWO_DAYS, &[], 3), 13);
    assert_eq!(share_of(&host, long(9), &TWO_DAYS, &[], 3), 4);
    assert_eq!(share_of(&host, long(2), &TWO_DAYS[..1], &[], 3), 32);
}

#[test]
fn a_week_that_is_nearly_all_blocked_allows_two_whichever_end_is_free() {
    let host = host("UTC", WEEKDAYS, HOUR);
    for (closed, starts) in [
        (at("05-24T00:00")..at("06-07T00:00"), TWO_DAYS),
        (at("06-12T00:00")..at("06-26T00:00"), ["06-11T16:00", "06-10T16:00"]),
    ] {
        let blocked = [Blocked::new(None, [closed])];
        assert_eq!(share_of(&host, Vec::new(), &starts, &blocked, 1), 4, "{starts:?}");
    }
}

#[test]
fn the_last_week_before_the_horizon_counts_whole_and_a_block_moves_no_place_into_it() {
    let host = host("UTC", WEEKDAYS, &format!("{HOUR}\nhorizon = 'PT86H'\nmin_notice = 'PT0S'"));
    let blocked = [Blocked::new(None, [at("01-04T12:00")..at("01-04T14:00")])];
    // Eight on Friday, and on Monday 09:00, 10:00, 11:00 and 14:00.
    assert_eq!(share_of(&host, Vec::new(), &["01-04T09:00", "01-04T10:00"], &blocked, 1), 12);
}

#[test]
fn a_room_that_only_goes_with_a_practitioner_adds_nothing_to_a_share() {
    let top = format!(
        "{WEEKDAYS}\nresources = [{{ id = 'a' }}, {{ id = 'b' }}, {{ id = 'room', capacity = 9 }}]"
    );
    let services = format!(
        "{HOUR}\nneeds = [['a'], ['room']]
        [[services]]\nid = 'other'\nname = 'O'\n{HOUR}\nresources = ['b']"
    );
    let host = host("UTC", &top, &services);
    let had = vec![claim_at(&host, "other", at("06-07T09:00")); 20];
    assert_eq!(share_of(&host, had, &TWO_DAYS, &[], 3), 80 / 3 - 20);
}

#[test]
fn starts_step_from_each_resources_own_opening() {
    let open = "hours = { mon = '09:00-17:00' }";
    let with = |resources: &str| host("UTC", &format!("{open}\nresources = [{resources}]"), HOUR);
    let room = "{ id = 'room', hours = { mon = '13:30-14:30' } }";
    let late = "{ id = 'late', hours = { mon = '13:20-18:00' } }";
    let early = "{ id = 'early', hours = { mon = '08:30-11:00' } }";
    for (resources, expected) in [
        (room.to_owned(), "13:30"),
        (late.to_owned(), "13:20 14:20 15:20"),
        (format!("{late}, {early}, {room}"), "09:00 10:00 13:20 13:30 14:20 15:20"),
    ] {
        assert_eq!(starts(&with(&resources), "06-07T00:00", &Busy::default()), expected);
    }

    // A start is given only by a resource that has it among its own.
    let host = with(&format!("{{ id = 'all-day' }}, {late}"));
    let take = |start| schedule(&host).take(at(start), &Busy::default()).map(|it| it.resource.0);
    assert_eq!(take("06-07T14:20"), Ok("late".into()));
    assert_eq!(take("06-07T14:00"), Ok("all-day".into()));
    assert_eq!(take("06-07T14:10"), Err(NotFree::OffStep));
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

#[test]
fn a_host_described_in_code_is_the_same_as_its_file() {
    use schcp_engine::{OpeningHours, ResourceBuilder, ServiceBuilder};
    use schcp_types::{Contact, Length, Weekday};

    let from_file = host(
        "Europe/Berlin",
        "hours = { mon = ['09:00-12:00', '22:00-01:00'] }\ndates = { 2027-06-08 = '10:00-11:00' }
        resources = [{ id = 'a', hours = { mon = '09:30-24:00', tue = '00:00-24:00' } }]",
        "duration = 'PT1H'\nstep = 'PT30M'\nprice = '10 EUR'\ntaxes = [{ label = 'VAT', percent = 19 }]",
    );
    let time = |from: &str, to: &str| from.parse().unwrap()..to.parse().unwrap();
    let tuesday = "2027-06-08".parse().unwrap();
    let hours = OpeningHours::new()
        .weekly(Weekday::Mon, time("22:00", "01:00"))
        .weekly(Weekday::Mon, time("09:00", "12:00"))
        .on_dates(tuesday..=tuesday, [time("10:00", "11:00")]);
    let shifts = OpeningHours::new()
        .weekly(Weekday::Mon, time("09:30", "00:00"))
        .weekly(Weekday::Tue, time("00:00", "00:00"));
    let service = ServiceBuilder::new(
        "s".parse().unwrap(),
        "S".parse().unwrap(),
        Length::Fixed(Duration::minutes(60)),
    )
    .step(Duration::minutes(30))
    .price("10 EUR".parse().unwrap())
    .tax("VAT".parse().unwrap(), "19".parse().unwrap());
    let described = |hours: &OpeningHours, service: &ServiceBuilder| {
        let url = "https://h.example".parse().unwrap();
        HostConfig::builder(
            "h".parse().unwrap(),
            "H".parse().unwrap(),
            url,
            "Europe/Berlin".parse().unwrap(),
        )
        .contact(Contact { phone: "1".parse().ok(), url: None })
        .hours(hours.clone())
        .resource(ResourceBuilder::new("a".parse().unwrap()).hours(shifts.clone()))
        .service(service.clone())
        .build()
    };

    let slots = |host: &HostConfig| {
        let days = at("06-07T00:00")..at("06-09T00:00");
        schedule(host).free_slots(days, &Busy::default()).collect::<Vec<_>>()
    };
    let in_code = slots(&described(&hours, &service).unwrap());
    assert_eq!(in_code, slots(&from_file));
    assert_eq!((in_code.len(), in_code[0].total), (9, "11.90 EUR".parse().ok()));

    let too_long = described(&hours, &service.clone().buffer(Duration::days(2))).unwrap_err();
    assert!(too_long.to_string().starts_with("the service s, buffer: expected"), "{too_long}");
    let twice = described(&hours.on_dates(tuesday..=tuesday, []), &service).unwrap_err();
    assert!(twice.to_string().starts_with("hours, from 2027-06-08: a date here"), "{twice}");
}
