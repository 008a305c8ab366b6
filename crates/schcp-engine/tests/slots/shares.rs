//! The share of a week's places that one party may take.

use schcp_engine::{Blocked, Busy, Claim, HostConfig, Purpose, ResourceId};
use schcp_types::{Duration, Slot, Timestamp};

use crate::{HOUR, at, host, schedule};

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
