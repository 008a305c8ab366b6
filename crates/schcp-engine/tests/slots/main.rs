//! Slots across clock changes, nights, buffers and resources.

mod mistakes;
mod shares;

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schcp_engine::{Blocked, Busy, HostConfig, NotFree, Occupied, ResourceId, Schedule};
use schcp_types::{Duration, Timestamp};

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
