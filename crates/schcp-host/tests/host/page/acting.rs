//! What the page's forms do, and what the owner is told.

use schcp_types::{Duration, Guest};

use super::browser::{Browser, Form};
use super::salon::{Salon, host_of, salon_file, screen_of};
use crate::world::{Database, at};

crate::on_both_stores!(
    approving_twice_answers_one_request_and_says_so_once,
    declining_asks_first,
    a_stale_page_neither_cancels_nor_approves,
    blocking_twice_makes_one_block,
    a_caller_is_booked_once_and_moved_and_reassigned,
    a_failure_of_the_store_keeps_the_form,
);

async fn block_form(browser: &mut Browser, fields: &[(&str, &str)]) -> Form {
    browser.open("page?show=blocks").await.form("Block").with(fields)
}

async fn caller_form(browser: &mut Browser, name: &str) -> Form {
    let page = browser.open("page?show=book&date=2027-06-07&time=13:00").await;
    page.form("Book").with(&[("name", name), ("service", "oil"), ("resource", "one")])
}

async fn approving_twice_answers_one_request_and_says_so_once(database: Database) {
    let mut salon = Salon::open(&database).await;
    salon.request("First", "09:00").await;
    salon.node.wait(Duration::seconds(1));
    salon.request("Second", "10:00").await;

    let approve = salon.browser.open("page").await.form("Approve");
    let page = salon.browser.tap_twice(&approve).await;
    assert_eq!(
        page.message().unwrap(),
        "Approved for Mon 7 Jun 2027, 09:00–10:00, with Chair 1: Oil, “First”."
    );
    page.has("1 other request");
    assert_eq!(page.html.matches("<form").count(), 1, "only Sign out can be pressed");
    assert_eq!(salon.monday().await.waiting.len(), 1);
    assert_eq!(salon.browser.open(page.url.as_str()).await.message(), None);
}

async fn declining_asks_first(database: Database) {
    let mut salon = Salon::open(&database).await;
    let booked = salon.confirmed("Regular", "09:00").await;
    salon.request("New", "10:00").await;

    let link = salon.browser.open("page").await.link("Decline…");
    let question = salon.browser.open(&link).await;
    question.has("Decline this request?").has("“New”");
    assert_eq!(salon.monday().await.waiting.len(), 1);
    let page = salon.browser.tap_twice(&question.form("Yes, decline")).await;
    assert_eq!(page.message().unwrap(), "Declined for Mon 7 Jun 2027, 10:00–11:00: Oil, “New”.");

    salon.ask_to_move(&booked, "11:00").await;
    let question = salon.browser.open(&format!("{}&ask=decline", screen_of(&booked))).await;
    let page = salon.browser.send(&question.form("Yes, decline")).await;
    page.has("Declined the change. The booking stays on Mon 7 Jun 2027, 09:00–10:00");
}

async fn a_stale_page_neither_cancels_nor_approves(database: Database) {
    let mut salon = Salon::open(&database).await;
    let booked = salon.confirmed("Regular", "09:00").await;
    let link = salon.browser.open(&screen_of(&booked)).await.link("Cancel booking…");
    let cancel = salon.browser.open(&link).await.form("Yes, cancel it");
    salon.ask_to_move(&booked, "10:00").await;
    let approve = salon.browser.open("page").await.form("Approve");
    salon.approve_all().await;
    salon.ask_to_move(&booked, "11:00").await;

    let before = salon.monday().await;
    let page = salon.browser.send(&cancel).await;
    assert_eq!(page.status, 409);
    page.has("Nothing was changed").has("10:00–11:00").lacks("Approve");
    salon.browser.send(&approve).await.has("Answer this request");
    assert_eq!(salon.monday().await, before);
}

#[tokio::test]
async fn a_finished_or_cancelled_booking_keeps_its_phone_number_and_cannot_be_cancelled() {
    let database = Database::sqlite();
    let mut salon = Salon::open(&database).await;
    let guest = Guest { phone: "555 0100".parse().ok(), ..Guest::default() };
    let finished = salon.request_as(guest.clone(), "09:00").await;
    let cancelled = salon.request_as(guest, "15:00").await;
    salon.approve_all().await;
    let ask = |receipt| format!("{}&ask=cancel", screen_of(receipt));
    let too_late = salon.browser.open(&ask(&finished)).await.form("Yes, cancel it");
    let in_time = salon.browser.open(&ask(&cancelled)).await.form("Yes, cancel it");
    salon.node.wait(at("11:00").since(salon.node.now()));

    let page = salon.browser.send(&too_late).await;
    page.has("Nothing was changed").has("Finished").has("555 0100").lacks("Cancel");
    salon.browser.open(&ask(&finished)).await.lacks("Yes, cancel it");
    let page = salon.browser.tap_twice(&in_time).await;
    page.has("Cancelled for Mon 7 Jun 2027, 15:00–16:00").has("555 0100");
}

#[tokio::test]
async fn a_move_shows_the_total_that_a_yes_agrees_to() {
    let database = Database::sqlite();
    let mut salon = Salon::open(&database).await;
    let booked = salon.confirmed("Regular", "09:00").await;
    salon.node.server.insert(host_of(&salon_file("").replace("89 CAD", "99.50 CAD"))).unwrap();
    salon.ask_to_move(&booked, "11:00").await;

    let page = salon.browser.open("page").await;
    let old_total = booked.booking().total.unwrap();
    salon.browser.send(&page.form("Approve")).await;
    let new_total = salon.monday().await.bookings[0].booking.total.unwrap();
    assert_ne!(new_total, old_total);
    page.has(&format!("Total {new_total}, in place of {old_total}"));
}

async fn blocking_twice_makes_one_block(database: Database) {
    let mut salon = Salon::open(&database).await;
    salon.request("Regular", "09:00").await;
    let days = [("date", "2027-06-07"), ("last_date", "2027-06-09"), ("note", "Painting")];
    let form = block_form(&mut salon.browser, &days).await;
    let list = salon.browser.tap_twice(&form).await;
    let range = "Mon 7 Jun 2027 to Wed 9 Jun 2027, 3 whole days";
    assert_eq!(
        list.message().unwrap(),
        format!("Blocked {range}. The booking in that time still stands.")
    );
    let [block] = salon.monday().await.blocks.try_into().unwrap();
    assert_eq!(block.time, at("00:00")..at("00:00") + Duration::days(3));
    salon.browser.open("page").await.has("You have blocked some of this time.");
    salon.browser.open("page?day=2027-06-09").await.has("Blocked All day Painting");

    let hour = [("date", "2027-06-08"), ("time", "13:00"), ("until", "14:00"), ("resource", "two")];
    let form = block_form(&mut salon.browser, &hour).await;
    salon.browser.send(&form).await;
    let question = salon.browser.open(&list.link("Painting")).await;
    question.has(range).has("“Regular”");
    let unblock = question.form("Unblock");
    assert_eq!(
        salon.browser.send(&unblock).await.message().unwrap(),
        format!(
            "Lifted the block on {range}. Still blocked: Tue 8 Jun 2027, 13:00–14:00, for Chair 2."
        )
    );
    salon.browser.send(&unblock).await.has(&format!("Lifted the block on {range}."));
    let tuesday = salon.browser.open("page?day=2027-06-08").await;
    assert_eq!(tuesday.column("Chair 1"), "+");
    assert_eq!(tuesday.column("Chair 2"), "Off Blocked 13:00 to 14:00");
}

#[tokio::test]
async fn a_refused_form_says_why_and_keeps_its_text() {
    let database = Database::sqlite();
    let file = salon_file("").replace("'UTC'", "'Europe/Berlin'");
    let mut salon = Salon::from_file(&database, &file).await;
    for (date, time, why) in [
        ("2027-06-08", "15:00", "the end must be after the start"),
        ("2028-03-26", "02:30", "the clocks skip 02:30 on 2028-03-26 in Europe/Berlin"),
        ("2027-02-30", "09:00", "give a date, such as 2027-06-07"),
        ("+262142-12-31", "09:00", "give a date, such as 2027-06-07"),
        ("2027-06-08", "noon", "give a time, such as 14:30"),
    ] {
        let typed = [("date", date), ("time", time), ("until", "14:00"), ("note", "\"><b>&")];
        let form = block_form(&mut salon.browser, &typed).await;
        let page = salon.browser.send(&form).await;
        assert_eq!(page.message().unwrap(), format!("Nothing was changed: {why}."));
        assert_eq!(page.form("Block").fields, form.fields);
    }
}

async fn a_caller_is_booked_once_and_moved_and_reassigned(database: Database) {
    let mut salon = Salon::open(&database).await;
    let browser = &mut salon.browser;
    let form = caller_form(browser, "Caller").await;
    let page = browser.tap_twice(&form).await;
    page.has("Booked for Mon 7 Jun 2027, 13:00–14:00, with Chair 1: Oil, Caller.");

    let form = caller_form(browser, "Too late").await;
    let refused = browser.send(&form).await;
    assert_eq!((refused.status, refused.form("Book").fields["name"].as_str()), (409, "Too late"));
    assert!(refused.html.contains(r#"<option value="one" selected>"#));

    let form = browser.open(&page.link("Move…")).await.form("Move").with(&[("time", "15:30")]);
    let page = browser.tap_twice(&form).await;
    page.has("Moved to Mon 7 Jun 2027, 15:30–16:30, with Chair 1");
    let form = browser.open(&page.link("Reassign…")).await.form("Reassign");
    let page = browser.tap_twice(&form.with(&[("resource", "two")])).await;
    page.has("Reassigned for Mon 7 Jun 2027, 15:30–16:30, with Chair 2");
    assert_eq!(salon.monday().await.bookings.len(), 1);

    let signed = salon.confirmed("Guest", "13:00").await;
    salon.browser.open(&screen_of(&signed)).await.has("Reassign…").lacks("Move…");
}

async fn a_failure_of_the_store_keeps_the_form(database: Database) {
    let mut salon = Salon::open(&database).await;
    let form = caller_form(&mut salon.browser, "Caller").await;
    database.run("ALTER TABLE records RENAME TO elsewhere");
    salon.browser.open("page").await.has("Your bookings cannot be reached just now.");
    let failed = salon.browser.send(&form).await;
    assert_eq!(failed.status, 503);
    failed.has("that may not have been saved").lacks("idempotency");

    database.run("ALTER TABLE elsewhere RENAME TO records");
    salon.browser.send(&failed.form("Try again")).await.has("Booked for Mon 7 Jun 2027, 13:00");
}

#[tokio::test]
async fn a_message_that_another_site_planted_is_not_shown() {
    let database = Database::sqlite();
    let mut salon = Salon::open(&database).await;
    let planted = format!("{}SGVsbG8", "0".repeat(64));
    salon.browser.cookies.insert("__Secure-schcp-message".into(), planted);
    assert_eq!(salon.browser.open("page").await.message(), None);
}
