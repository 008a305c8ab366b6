//! Meetings across hosts, driven by the organizer.

use schcp_client::{
    Error, Mandates, Meeting, MeetingError, Organizer, Principal, Revision, Setback,
};
use schcp_contracts::{Acceptance, Contract, Receipt};
use schcp_types::{Approved, Constraints, Duration, Listed, QuestionKind, Reason, Scope};

use crate::town::{ORGANIZER, Town};
use crate::world::{Database, at, id, key, refused};

crate::on_both_stores!(
    three_people_confirm_revise_and_cancel,
    two_people_meet_at_a_cafe,
    a_decline_cancels_everywhere,
    no_time_stays_kept_past_the_deadline,
    a_host_killed_between_commits_is_committed_when_it_is_back,
    a_host_that_stays_down_has_the_others_cancelled,
    a_revision_that_fails_leaves_the_meeting_as_it_was,
    a_revision_committed_in_part_cancels_everywhere,
);

const THREE: [&str; 3] = ["one", "two", "three"];

/// One organizes, two accepts by rule, and three has yet to answer.
async fn asked(database: Database) -> (Town, Meeting) {
    let town = Town::new(database, &THREE).await;
    town.accept_by_rule("two").await;
    let mut meeting = town.propose(&THREE).await;
    assert_eq!(town.advance(&mut meeting).await, "Asking: Accepted Accepted Asked");
    (town, meeting)
}

async fn confirmed(database: Database) -> (Town, Meeting) {
    let (town, mut meeting) = asked(database).await;
    town.accept("three").await;
    assert_eq!(town.advance(&mut meeting).await, "Confirmed: Confirmed Confirmed Confirmed");
    (town, meeting)
}

async fn three_people_confirm_revise_and_cancel(database: Database) {
    let (town, meeting) = confirmed(database).await;
    assert_eq!(meeting.contract().unwrap().claims().slot.end, None);
    town.wait(Duration::days(2));
    assert_eq!(town.kept(), "one@10 three@10 two@10");

    let mut meeting = town.revise(&meeting, "14:00").await;
    assert_eq!(town.advance(&mut meeting).await, "Asking: Accepted Accepted Asked");
    town.wait(Duration::minutes(60));
    assert_eq!(town.kept(), "one@10 one@14 three@10 three@14 two@10 two@14");
    let asked = town.question("three").await;
    let question = asked.question.unwrap();
    assert_eq!(
        (question.kind, question.slot.start, asked.booking.slot.start),
        (QuestionKind::Revision, at("14:00"), at("10:00"))
    );
    town.accept("three").await;
    assert_eq!(town.advance(&mut meeting).await, "Confirmed: Confirmed Confirmed Confirmed");
    assert_eq!(
        (town.kept().as_str(), meeting.contract().unwrap().claims().revision),
        ("one@14 three@14 two@14", 2)
    );

    meeting.call_off();
    assert_eq!(town.advance(&mut meeting).await, "Cancelled: Cancelled Cancelled Cancelled");
    assert_eq!(town.kept(), "");
}

async fn two_people_meet_at_a_cafe(database: Database) {
    let town = Town::new(database, &["two", "cafe"]).await;
    let (organizer, invitees) = (town.organizer(), town.invitees(&["two", "cafe"], "coffee").await);
    let common = organizer.common_slots(&invitees, at("00:00")..at("23:00")).await.unwrap();
    assert_eq!(
        common.iter().map(|slot| slot.start).collect::<Vec<_>>(),
        [at("10:00"), at("11:00")]
    );

    let closed = organizer.draft(&invitees, town.plan("13:00")).await.map(drop).unwrap_err();
    assert!(
        closed.is_refusal(Reason::SlotNotOffered) && closed.to_string().starts_with("at cafe,"),
        "{closed}"
    );
    assert_eq!(town.kept(), "");

    let draft = organizer.draft(&invitees, town.plan("10:00").with_place(None)).await.unwrap();
    let mut meeting = draft.agree(Approved::Limits);
    assert_eq!(town.advance(&mut meeting).await, "Asking: Asked Accepted");
    let terms = meeting.contract().unwrap().claims().clone();
    assert_eq!(
        (terms.place.address.unwrap().as_str(), terms.members[2].business),
        ("1 High Street", true)
    );

    // Before it is confirmed, a revision takes effect at once.
    let mut meeting = town.revise(&meeting, "11:00").await;
    assert_eq!(
        (town.advance(&mut meeting).await.as_str(), town.kept().as_str()),
        ("Asking: Asked Accepted", "cafe@11 two@11")
    );
    town.accept("two").await;
    assert_eq!(town.advance(&mut meeting).await, "Confirmed: Confirmed Confirmed");

    let revision = Revision::new(town.now() + Duration::days(1)).with_title("Tea".parse().ok());
    let mut meeting =
        organizer.draft_revision(&meeting, revision).await.unwrap().agree(Approved::Limits);
    town.advance(&mut meeting).await;
    town.accept("two").await;
    assert_eq!(town.advance(&mut meeting).await, "Confirmed: Confirmed Confirmed");
    let at_cafe = town.owner("cafe").await.view(at("00:00")..at("23:00")).await.unwrap().bookings;
    assert_eq!(at_cafe[0].booking.event.title.as_str(), "Tea");
    meeting.call_off();
    assert_eq!(
        (town.advance(&mut meeting).await.as_str(), town.kept().as_str()),
        ("Cancelled: Cancelled Cancelled", "")
    );
}

async fn a_decline_cancels_everywhere(database: Database) {
    let (town, mut meeting) = asked(database).await;
    town.decline("three").await;
    assert_eq!(town.advance(&mut meeting).await, "Cancelled: Cancelled Cancelled Declined");
    assert_eq!(
        (meeting.setback().unwrap().to_string().as_str(), town.kept().as_str()),
        ("three declined", "")
    );
}

async fn no_time_stays_kept_past_the_deadline(database: Database) {
    let (town, mut meeting) = asked(database).await;
    let entry = town.question("three").await;
    town.wait(Duration::days(1));
    assert_eq!(town.kept(), "", "with no word from the organizer");
    assert_eq!(refused(town.owner("three").await.accept(&entry).await), Reason::BookingEnded);
    assert_eq!(town.advance(&mut meeting).await, "Cancelled: Lapsed Lapsed Lapsed");
    assert_eq!(meeting.setback(), Some(&Setback::Deadline));
}

async fn a_host_killed_between_commits_is_committed_when_it_is_back(database: Database) {
    let (town, mut meeting) = asked(database).await;
    town.accept("three").await;
    town.kill_at("two", "/commit");
    // The organizer crashes too, so this outcome is never stored.
    assert_eq!(town.advance(&mut meeting.clone()).await, "Asking: Confirmed Unreachable Confirmed");
    town.start("two");
    assert_eq!(town.advance(&mut meeting).await, "Confirmed: Confirmed Confirmed Confirmed");
}

async fn a_host_that_stays_down_has_the_others_cancelled(database: Database) {
    let (town, mut meeting) = asked(database).await;
    town.accept("three").await;
    town.kill_at("two", "/commit");
    town.advance(&mut meeting).await;
    town.wait(Duration::days(1));
    assert_eq!(town.advance(&mut meeting).await, "Cancelling: Cancelled Unreachable Cancelled");
    assert_eq!(town.kept(), "");
    town.start("two");
    assert_eq!(town.advance(&mut meeting).await, "Cancelled: Cancelled Lapsed Cancelled");
}

async fn a_revision_that_fails_leaves_the_meeting_as_it_was(database: Database) {
    let (town, mut meeting) = confirmed(database).await;
    for why in ["three declined", "the deadline came"] {
        meeting = town.revise(&meeting, "14:00").await;
        town.advance(&mut meeting).await;
        if why == "three declined" {
            town.decline("three").await
        } else {
            town.wait(Duration::days(1))
        }
        assert_eq!(town.advance(&mut meeting).await, "Confirmed: Confirmed Confirmed Confirmed");
        assert!(meeting.setback().unwrap().to_string().starts_with(why));
        assert_eq!(
            (town.kept().as_str(), meeting.contract().unwrap().claims().revision),
            ("one@10 three@10 two@10", 1)
        );
    }
}

async fn a_revision_committed_in_part_cancels_everywhere(database: Database) {
    let (town, meeting) = confirmed(database).await;
    let mut meeting = town.revise(&meeting, "14:00").await;
    town.advance(&mut meeting).await;
    town.accept("three").await;
    town.kill_at("two", "/commit");
    town.advance(&mut meeting).await;
    town.wait(Duration::days(1));
    town.start("two");
    assert_eq!(
        (town.advance(&mut meeting).await.as_str(), town.kept().as_str()),
        ("Cancelled: Cancelled Cancelled Cancelled", "")
    );
}

#[tokio::test]
async fn an_organizer_that_stored_nothing_after_the_draft_finds_what_it_did() {
    let town = Town::new(Database::sqlite(), &THREE).await;
    town.accept_by_rule("two").await;
    town.accept_by_rule("three").await;
    let stored = town.propose(&THREE).await;
    town.advance(&mut stored.clone()).await;
    for later in [Duration::minutes(1), Duration::days(1), Duration::days(2)] {
        town.wait(later);
        town.node("one").server.tidy().await.unwrap();
        assert_eq!(
            town.advance(&mut stored.clone()).await,
            "Confirmed: Confirmed Confirmed Confirmed"
        );
    }
}

#[tokio::test]
async fn a_host_that_is_down_until_its_hold_expires_has_the_meeting_cancelled() {
    let town = Town::new(Database::sqlite(), &THREE).await;
    let mut meeting = town.propose(&THREE).await;
    town.kill_at("two", "/confirm");
    assert_eq!(town.advance(&mut meeting).await, "Asking: Accepted Unreachable Asked");
    town.wait(Duration::minutes(10));
    town.start("two");
    assert_eq!(
        (town.advance(&mut meeting).await.as_str(), town.kept().as_str()),
        ("Cancelled: Cancelled Cancelled Cancelled", "")
    );
}

#[tokio::test]
async fn a_contract_can_need_the_person() {
    let town = Town::new(Database::sqlite(), &["two"]).await;
    town.accept_by_rule("two").await;
    let plan = town.plan("10:00").with_person_required(true);
    let mut meeting = town
        .organizer()
        .draft(&town.invitees(&["two"], "play").await, plan)
        .await
        .unwrap()
        .agree(Approved::Offer);
    assert_eq!(town.advance(&mut meeting).await, "Asking: Asked");
    town.accept("two").await;
    assert_eq!(town.advance(&mut meeting).await, "Confirmed: Confirmed");
}

#[tokio::test]
async fn fifty_members_fit_under_the_usual_limits() {
    let names: Vec<_> = (0..50).map(|number| format!("m{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let town = Town::new(Database::sqlite(), &names).await;
    for name in &names {
        town.accept_by_rule(name).await;
    }
    let crowd =
        town.organizer().draft(&town.invitees(&names, "play").await, town.plan("10:00")).await;
    assert!(crowd.map(drop).unwrap_err().to_string().contains("at most 50 members"));
    assert_eq!(town.kept(), "");
    let mut meeting = town.propose(&names[1..]).await;
    assert!(town.advance(&mut meeting).await.starts_with("Confirmed"));
}

#[tokio::test]
async fn each_refusal_of_a_meeting_has_its_reason_and_changes_nothing() {
    let (town, meeting) = asked(Database::sqlite()).await;
    let (node, entry, contract) =
        (town.node("three"), town.question("three").await, meeting.contract().unwrap());
    let asked = |name| contract.asks(town.now()).find(|asked| asked.person == id(name)).unwrap();
    let yes =
        |name| Acceptance::by_person(&asked(name), &key(name), town.now()).unwrap().token().clone();
    let revised = |signer: &str, edit: fn(&mut schcp_types::MeetingClaims)| {
        let mut claims = schcp_types::MeetingClaims { revision: 2, ..contract.claims().clone() };
        edit(&mut claims);
        format!(
            r#"{{"sequence":0,"meeting":"{}"}}"#,
            Contract::issue(claims, &key(signer)).unwrap().token()
        )
    };
    let commit = |hash, yeses: &[_]| {
        serde_json::json!({ "contract_sha256": hash, "acceptances": yeses }).to_string()
    };
    let accept = |name| format!(r#"{{"acceptance":"{}"}}"#, yes(name));
    let (hash, before) = (contract.sha256(), town.stored());

    for (person, route, body, reason) in [
        ("one", "accept", accept("three"), Reason::UnknownBooking),
        ("two", "accept", accept("three"), Reason::NotAContact),
        ("three", "accept", accept("two"), Reason::AcceptanceInvalid),
        ("three", "commit", commit(hash, &[yes("two"), yes("three")]), Reason::UnknownBooking),
        ("one", "commit", commit(hash, &[yes("two")]), Reason::AwaitingMembers),
        ("one", "commit", commit(hash, &[yes("two"), yes("two")]), Reason::AcceptanceInvalid),
        ("one", "commit", commit(entry.booking.offer_sha256, &[]), Reason::ContractMismatch),
        ("one", "commit", " ".repeat((256 << 10) + 1), Reason::BodyTooLarge),
        ("one", "revise", revised("one", |claims| claims.revision = 1), Reason::MeetingInvalid),
        ("one", "revise", revised("one", |_| ()).replace(":0,", ":1,"), Reason::StaleSequence),
        (
            "one",
            "revise",
            revised("one", |claims| claims.slot.start = at("11:00")),
            Reason::ContractMismatch,
        ),
        (
            "one",
            "revise",
            revised("one", |claims| claims.place.name = "Pool".parse().ok()),
            Reason::ContractMismatch,
        ),
        (
            "one",
            "change",
            format!(r#"{{"sequence":0,"offer_sha256":"{hash}"}}"#),
            Reason::BookingNotFinal,
        ),
    ] {
        let line = format!("POST /bookings/{}/{route}", entry.booking.booking_id);
        let reply = node.call(node.request(&line, Some(&node.mandate(person)), None, &body)).await;
        assert_eq!(reply.reason(), reason, "{route} by {person}");
    }
    let approve =
        schcp_types::OwnerAction::Approve { booking_id: entry.booking.booking_id, terms: hash };
    assert_eq!(refused(town.owner("three").await.act(&approve).await), Reason::PersonRequired);
    assert_eq!(town.stored(), before);
}

#[tokio::test]
async fn a_commit_that_was_seen_counts_though_its_host_is_then_down() {
    let (town, mut meeting) = asked(Database::sqlite()).await;
    town.accept("three").await;
    town.kill_at("two", "/commit");
    town.advance(&mut meeting).await;
    town.start("two");
    town.kill_at("three", "");
    assert_eq!(town.advance(&mut meeting).await, "Confirmed: Confirmed Confirmed Confirmed");
}

#[tokio::test]
async fn cancelling_ends_though_a_member_no_longer_knows_the_organizer() {
    let (town, mut meeting) = asked(Database::sqlite()).await;
    let remove = schcp_types::OwnerAction::RemoveContact { principal: id("one") };
    town.owner("three").await.act(&remove).await.unwrap();
    assert_eq!(town.advance(&mut meeting).await, "Cancelled: Cancelled Cancelled Refused");
}

/// The organizer's agent, which may hold time at `two` and do nothing else.
fn assistant(town: &Town) -> Organizer {
    let grant = town.node("two").grant(&[Scope::Hold], Constraints::default());
    let mut mandates = Mandates::new(key("agent"));
    mandates.add(grant.sign(&key(ORGANIZER)).unwrap()).unwrap();
    Organizer::for_agent(town.client(), mandates)
}

#[tokio::test]
async fn an_agent_prepares_a_meeting_that_only_its_person_can_sign() {
    let town = Town::new(Database::sqlite(), &["two"]).await;
    let invitees = town.invitees(&["two"], "play").await;
    let plan = town.plan("10:00");
    let unsigned = assistant(&town).prepare(&invitees, plan.clone()).await.unwrap();
    assert!(!unsigned.has_lapsed(town.now()) && unsigned.has_lapsed(plan.deadline));

    let stranger = Organizer::new(town.client(), key("stranger")).unwrap();
    let outcome = stranger.draft_prepared(&unsigned).await.map(drop);
    assert_eq!(outcome, Err(MeetingError::OtherOrganizer.into()));
    let outcome = assistant(&town).draft_prepared(&unsigned).await.map(drop);
    assert!(matches!(outcome, Err(Error::NotAllowed(why)) if why.is(Reason::MandateMissing)));

    let draft = town.organizer().draft_prepared(&unsigned).await.unwrap();
    assert_eq!(draft.contract().unwrap().claims().meeting_id, *unsigned.id());
    assert_eq!(town.kept(), "two@10");
    let outcome = stranger.advance(&mut draft.agree(Approved::Limits)).await;
    assert_eq!(outcome, Err(MeetingError::OtherOrganizer.into()));
}

#[tokio::test]
async fn a_meeting_of_businesses_alone_is_not_prepared() {
    let town = Town::new(Database::sqlite(), &[]).await;
    let node = crate::world::Node::new(&Database::sqlite(), "meetings = true");
    let host = node.agent("person").await.host().clone();
    let invitees = [schcp_client::Invitee { host, service_id: "oil".parse().unwrap() }];
    let outcome = town.organizer().prepare(&invitees, town.plan("10:00")).await.map(drop);
    assert_eq!(outcome, Err(MeetingError::NoPerson.into()));
}

#[tokio::test]
async fn an_agent_that_is_trusted_with_a_meeting_can_book_only_its_offers_at_their_price() {
    let town = Town::new(Database::sqlite(), &["two", "cafe"]).await;
    let invitees = town.invitees(&["two", "cafe"], "coffee").await;
    let draft = town.organizer().draft(&invitees, town.plan("10:00")).await.unwrap();
    let offers: Vec<_> = draft.offers().map(|(offer, _)| offer.clone()).collect();
    let mut meeting = draft.agree(Approved::Limits);
    town.organizer().entrust(&mut meeting, id("agent").0).unwrap();

    let stored = serde_json::json!(meeting);
    for (calendar, offer) in stored["calendars"].as_array().unwrap().iter().zip(offers) {
        let mandate: schcp_auth::Mandate = calendar["mandate"].as_str().unwrap().parse().unwrap();
        let claims = mandate.verify_signatures().unwrap().links()[0].clone();
        let expected = Constraints {
            offer_sha256: Some(offer.sha256()),
            max_price: offer.claims().total,
            ..Constraints::default()
        };
        assert_eq!(claims.constraints, Some(expected));
        assert_eq!(claims.exp.instant(), at("11:00") + Duration::days(7));
    }
    assistant(&town).advance(&mut meeting).await.unwrap();
    town.accept("two").await;
    assistant(&town).advance(&mut meeting).await.unwrap();
    assert_eq!(meeting.stage(), schcp_client::Stage::Confirmed);

    // The person signed the meeting, so revoking the agent must not cancel it.
    let person = Principal::new(town.client(), town.host("cafe").await, key(ORGANIZER)).unwrap();
    let synced = person.sync(Listed::All, Vec::new(), &[]).await.unwrap();
    assert_eq!(synced.made_by(&synced.found[0]).unwrap().agent, id("agent").0);
    assert!(!synced.is_work_of(&synced.found[0], id("agent").0));
}

#[tokio::test]
async fn an_organizer_signs_the_offer_itself_only_if_the_person_approved_it() {
    let town = Town::new(Database::sqlite(), &["two"]).await;
    let invitees = town.invitees(&["two"], "coffee").await;
    for (approved, time) in [(Approved::Limits, "10:00"), (Approved::Offer, "12:00")] {
        let draft = town.organizer().draft(&invitees, town.plan(time)).await.unwrap();
        let mut meeting = draft.agree(approved);
        town.advance(&mut meeting).await;
        let token = meeting.calendars()[0].receipt.as_ref().unwrap();
        let receipt = Receipt::verify(token, invitees[0].host.keys()).unwrap();
        assert_eq!(receipt.claims().consent.approved, approved);
    }
}
