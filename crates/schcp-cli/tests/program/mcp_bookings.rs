//! What `schcp mcp` tells a model of its bookings, and what it does for a call that is cancelled.

use serde_json::{Value, json};

use crate::model::{Model, text};
use crate::relay::{Garage, HOST, at, over_quota};

const EVERYTHING: &str = "--scope hold,book,reschedule,cancel";

/// The person runs the command in a refusal's remedy, which is returned.
#[track_caller]
fn follow_remedy(garage: &Garage, refused: &Value, code: &str) -> String {
    assert_eq!(refused["code"], code, "{refused}");
    let (_, command) = text(refused, "remedy").split_once("They run: schcp ").unwrap();
    let command = command.lines().next().unwrap();
    let words = shlex::split(command).unwrap();
    let [verb, options @ .., _, file] = &words[..] else { panic!("{command}") };
    let output = garage.desk.command(verb).args(options).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    std::fs::write(file, output.stdout).unwrap();
    command.into()
}

#[test]
fn a_suggested_mandate_allows_the_request_and_no_more() {
    let mut garage = Garage::open();
    let mut model = Model::start(&garage, "--max-price 80_CAD");
    let start = at(2, "10:00");
    let refused = model.hold(&start);
    assert!(text(&refused, "reason").contains("the price of 89.00 CAD"), "{refused}");
    let command = follow_remedy(&garage, &refused, "price_limit");
    assert!(command.contains("--scope hold,book --service=oil-change"), "{command}");
    assert!(command.contains("--max-price '100.57 CAD'"), "{command}");
    assert!(model.hold(&at(2, "14:00"))["code"].is_string());
    let reference = model.book(&start)["reference"].clone();

    garage.edit_host_file("# approval", "closed_mandate = 'always'\n#");
    let moving = json!({ "reference": reference, "start": at(2, "10:30") });
    let command = follow_remedy(&garage, &model.call("move", moving.clone()), "scope_missing");
    assert!(command.contains("--scope reschedule --booking=") && command.contains("'100.57 CAD'"));
    let unapproved = model.call("move", moving.clone());
    assert!(follow_remedy(&garage, &unapproved, "offer_approval_required").contains("--offer"));
    assert_eq!(model.call("move", moving)["booking"]["sequence"], 1);

    let cancelling = json!({ "reference": reference });
    let command =
        follow_remedy(&garage, &model.call("cancel", cancelling.clone()), "scope_missing");
    assert!(command.contains("--scope cancel --booking="), "{command}");
    assert_eq!(model.call("cancel", cancelling)["standing"], "cancelled");
}

#[test]
fn a_dearer_move_is_shown_before_it_is_made() {
    let mut garage = Garage::open();
    let mut model = Model::start(&garage, EVERYTHING);
    let reference = model.book(&at(2, "10:00"))["reference"].clone();
    garage.edit_host_file("89.00 CAD", "100.00 CAD");

    let mut moving = json!({ "reference": reference, "start": at(2, "14:00") });
    model.call("move", moving.clone());
    let shown = model.call("move", moving.clone());
    assert_eq!(shown["status"], "not_moved");
    assert_eq!(shown["agreed_total"]["amount"], "100.57");
    assert_eq!(shown["terms"]["total"]["amount"], "113.00");
    assert_eq!(garage.count("/change"), 0);

    moving["offer_sha256"] = shown["offer_sha256"].clone();
    assert_eq!(model.call("move", moving)["booking"]["total"]["amount"], "113.00");
}

#[test]
fn a_cancelled_call_books_moves_and_cancels_nothing() {
    let garage = Garage::open();
    let mut model = Model::start(&garage, EVERYTHING);
    let reference = model.book(&at(2, "10:00"))["reference"].clone();
    let unchanged = garage.bookings();

    let held = json!({ "offer_sha256": model.hold(&at(3, "10:00"))["offer_sha256"] });
    model.call_and_cancel(&garage, "book", held.clone());
    // Each of these next calls waits for the cancelled one to let go of the booking's file.
    model.call("release", held);
    let shown = json!({ "reference": reference });
    model.call_and_cancel(
        &garage,
        "move",
        json!({ "reference": reference, "start": at(2, "14:00") }),
    );
    model.call("show", shown.clone());
    model.call_and_cancel(&garage, "cancel", shown.clone());
    assert_eq!(model.call("show", shown)["standing"], "confirmed");

    assert_eq!(["/confirm", "/change", "/cancel"].map(|route| garage.count(route)), [1, 0, 0]);
    assert_eq!(garage.bookings(), unchanged);
    assert_eq!(model.call("show", json!({}))["bookings"].as_array().unwrap().len(), 1);
}

#[test]
fn a_lost_confirmation_is_never_called_unbooked_and_outlives_the_server() {
    let garage = Garage::open();
    let mut model = Model::start(&garage, EVERYTHING);
    let held = json!({ "offer_sha256": model.hold(&at(2, "10:00"))["offer_sha256"] });
    garage.lose_answers("/confirm");
    let lost = model.call("book", held.clone());
    assert!(lost["code"] == "no_answer" && text(&lost, "reason").contains("may or may not"));

    garage.behave();
    drop(model);
    let mut model = Model::start(&garage, EVERYTHING);
    assert_eq!(model.call("show", json!({}))["bookings"][0]["standing"], "confirmed");
    assert_eq!(model.call("book", held.clone())["standing"], "confirmed");
    assert_eq!(model.call("release", held)["code"], "hold_confirmed");
    assert_eq!(garage.bookings().len(), 1);
}

#[test]
fn the_persons_show_does_not_finish_what_the_model_began() {
    let garage = Garage::open();
    let mut model = Model::start(&garage, EVERYTHING);
    garage.answer("/confirm", 502, Value::Null);
    assert_eq!(model.book(&at(2, "10:00"))["code"], "no_answer");
    garage.behave();
    let reference = model.call("show", json!({}))["bookings"][0]["reference"].clone();
    assert_eq!(model.call("show", json!({ "reference": reference }))["code"], "unanswered");
    assert_eq!(garage.run(&format!("show {}", reference.as_str().unwrap())).status, 1);
    assert!(garage.bookings().is_empty());
}

#[test]
fn terms_that_were_never_agreed_are_an_error_with_both_sets() {
    let garage = Garage::open();
    let mut model = Model::start(&garage, EVERYTHING);
    let reference = model.book(&at(2, "10:00"))["reference"].clone();
    garage.sign_other_terms(&at(3, "15:00"));
    let shown = model.call("show", json!({ "reference": reference }));
    assert_eq!(shown["code"], "not_agreed");
    let reason = text(&shown, "reason");
    assert!(reason.contains("100.57 CAD") && reason.contains("999.00 CAD"), "{reason}");
    let row = model.call("show", json!({}))["bookings"][0].take();
    assert!(row["standing"] == "changed" && row["booking"].is_null(), "{row}");
}

#[test]
fn the_list_is_paged_in_time_order_with_the_hosts_news() {
    let garage = Garage::open();
    let mut model = Model::start(&garage, EVERYTHING);
    let days = (2..23).rev();
    let mut references: Vec<_> =
        days.map(|day| model.book(&at(day, "10:00"))["reference"].take()).collect();
    references.reverse();
    garage.cancel_as_owner(0);

    let first = model.call("show", json!({}));
    let second = model.call("show", json!({ "from": first["more_from"] }));
    let pages = [&first, &second].map(|page| page["bookings"].as_array().unwrap().clone());
    assert_eq!((pages[0].len(), &second["more_from"]), (20, &Value::Null));
    let rows = pages.concat();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row["reference"].clone())), references);
    assert_eq!([&rows[0]["standing"], &rows[20]["standing"]], ["cancelled", "confirmed"]);
}

#[test]
fn a_refusal_keeps_the_hosts_names_and_says_whose_limit_it_is() {
    let mut garage = Garage::open();
    let mut model = Model::start(&garage, EVERYTHING);
    for reason in ["too_many_holds", "too_many_bookings"] {
        garage.answer("/holds", 429, over_quota(reason, "address"));
        let remedy = text(&model.hold(&at(2, "10:00")), "remedy").to_lowercase();
        assert!(remedy.contains("network address"), "{remedy}");
        assert!(!remedy.contains("cancel") && !remedy.contains("release"), "{remedy}");
    }
    garage.edit_host_file("oil-change", "cut--long");
    let refused = model.call("find_slots", json!({ "host": HOST, "service": "other" }));
    assert_eq!(refused["reason"], "choose a service from: cut--long (Oil change)");
}
