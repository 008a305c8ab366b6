//! What the page's screens show.

use schcp_types::{Duration, Guest};

use super::browser::Browser;
use super::salon::{Salon, host_of, salon_file, screen_of};
use crate::town::Town;
use crate::world::{Database, Node, at, book, hold, id};

#[tokio::test]
async fn a_new_owner_sees_closed_days_and_a_next_step() {
    let database = Database::sqlite();
    let mut salon = Salon::open(&database).await;
    salon.browser.open("page").await.has("No bookings yet").has("schcp slots shop.example");
    let week = salon.browser.open("page?week=2027-06-09").await;
    week.has("Week of 7 June 2027").has("Sat 12 Jun Nothing booked 08:00–18:00 Sun 13 Jun Closed");
    salon.browser.open(&week.link("Sun 13 Jun")).await.has("You are closed on this day.");

    salon.request("First", "09:00").await;
    salon.browser.open("page").await.lacks("No bookings yet");
}

#[tokio::test]
async fn each_resource_has_a_column_and_a_waiting_move_is_in_the_day_and_the_week() {
    let database = Database::sqlite();
    let folder = tempfile::tempdir().unwrap();
    let calendar = folder.path().join("own.ics");
    let event = "UID:1\nDTSTART:20270607T170000Z\nDTEND:20270607T180000Z";
    let text = format!("BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n");
    std::fs::write(&calendar, text).unwrap();
    let own_calendar = format!("calendars = ['{}'], name = 'Chair 2'", calendar.display());
    let file = salon_file("").replace("name = 'Chair 2'", &own_calendar);
    let mut salon = Salon::from_file(&database, &file).await;
    salon.node.server.refresh_calendars().await;

    let booked = salon.confirmed("Early", "09:00").await;
    salon.confirmed("Late", "14:00").await;
    salon.ask_to_move(&booked, "14:30").await;
    hold(&salon.node.agent("another").await, "11:00").await.unwrap();

    let day = salon.browser.open("page?day=2027-06-07").await;
    let first = day.column("Chair 1");
    assert!(first.starts_with("“Early” 09:00 to 10:00 Oil Held for Oil 11:00 to 12:00"), "{first}");
    assert!(first.ends_with("“Late” 14:00 to 15:00 Oil"), "{first}");
    assert_eq!(
        day.column("Chair 2"),
        "Off Busy 17:00 to 18:00 own.ics (two) “Early” 14:30 to 15:30 Move?"
    );
    let week = salon.browser.open("page?week=2027-06-07").await;
    week.has("Mon 7 Jun 2 bookings").has("“Early” 14:30 to 15:30 Chair 2 · Move?");
}

#[tokio::test]
async fn a_booking_that_lost_its_resource_is_listed_and_has_a_column() {
    let database = Database::sqlite();
    let before = Node::new(&database, &format!("owner = '{}'", id("owner")));
    book(&before.agent("guest").await, "10:00").await.unwrap();
    let mut salon = Salon::open(&database).await;
    let home = salon.browser.open("page").await;
    home.has("10:00–11:00: it was made before the host file had resources");
    let day = salon.browser.open("page?day=2027-06-07").await;
    assert!(day.column("Unassigned").ends_with("10:00 to 11:00 Oil"));
}

#[tokio::test]
async fn a_day_has_as_many_hours_as_its_clocks_give_it() {
    let database = Database::sqlite();
    let file = salon_file("").replace("'UTC'", "'Europe/Berlin'");
    let file = file.replace("mon-sat = '08:00-18:00'", "mon-sun = '00:00-24:00'");
    let mut salon = Salon::from_file(&database, &file).await;
    salon.browser.open("page?day=2027-10-31").await.has("01:00 02:00 02:00 03:00").has("23:00");
    salon.browser.open("page?day=2028-03-26").await.has("01:00 03:00");
    for query in ["day=1971-01-01", "week=9998-12-31", "day=0001-01-01", "week=%ff", "ask=x"] {
        assert_eq!(salon.browser.open(&format!("page?{query}")).await.status, 200, "{query}");
    }
    for query in ["booking=gone", "block=gone"] {
        assert_eq!(salon.browser.open(&format!("page?{query}")).await.status, 404, "{query}");
    }
}

#[tokio::test]
async fn a_booking_is_found_by_name_or_reference() {
    let database = Database::sqlite();
    let mut salon = Salon::open(&database).await;
    let booked = salon.confirmed("A neighbour", "09:00").await;
    salon.confirmed("A colleague", "10:00").await;
    let reference = salon.monday().await.bookings[0].reference();
    for text in ["NEIGHBOUR", &reference] {
        let page = salon.browser.open(&format!("page?find={text}")).await;
        page.has("Mon 7 Jun 2027, 09:00–10:00 · Chair 1").lacks("colleague");
        assert_eq!(page.link("“A neighbour”"), screen_of(&booked));
    }
    salon.browser.open("page?find=nobody").await.has("No booking on record matches “nobody”.");
}

#[tokio::test]
async fn a_guests_text_stays_text_and_only_a_number_or_an_address_is_a_link() {
    let database = Database::sqlite();
    let mut salon = Salon::open(&database).await;
    let guest = |name: &str, phone: &str, email: &str| Guest {
        name: name.parse().ok(),
        phone: phone.parse().ok(),
        email: email.parse().ok(),
        note: name.parse().ok(),
    };
    let plain = guest("Plain", "+44 (0)20 7946-0000", "a.b+c@guest.example");
    let plain = salon.request_as(plain, "09:00").await;
    let html = salon.browser.open(&screen_of(&plain)).await.html;
    assert!(html.contains(r#"href="tel:+442079460000""#), "{html}");
    assert!(html.contains(r#"href="mailto:a.b+c@guest.example""#), "{html}");

    let markup = "\"><img src=x>\r\nSet-Cookie: a=b";
    let odd = guest(markup, "*21*555#", "a@guest.example?bcc=b@guest.example");
    let odd = screen_of(&salon.request_as(odd, "10:00").await);
    let approve = salon.browser.open(&odd).await.form("Approve");
    let page = salon.browser.send(&approve).await;
    assert!(page.message().unwrap().contains("<img src=x>"));
    page.has("*21*555#").has("?bcc=");
    assert!(!page.html.contains("tel:") && !page.html.contains("mailto:"));
    for link in ["page", "page?day=2027-06-07", "page?week=2027-06-07", "page?find=img", &odd] {
        let page = salon.browser.open(link).await;
        page.has("<img src=x>");
        assert!(!page.html.contains("<img"), "{link}");
    }
}

#[tokio::test]
async fn the_first_screen_has_recent_changes_and_mail_that_was_not_sent() {
    let database = Database::sqlite();
    let mut salon = Salon::open(&database).await;
    let notified = salon_file("notify = { email = 'owner@shop.example' }");
    salon.node.server.insert(host_of(&notified)).unwrap();
    let booked = salon.confirmed("Regular", "09:00").await;
    salon.node.wait(Duration::minutes(5));
    let agent = salon.node.agent("guest").await;
    agent.cancel(&agent.read(&booked).await.unwrap()).await.unwrap();
    salon.node.server.catch_up().await.unwrap();

    let page = salon.browser.open("page").await;
    page.has("Cancelled by the guest · 00:05 “Regular” · Oil Mon 7 Jun 2027, 09:00–10:00");
    page.has("could not be mailed to you");

    salon.node.wait((at("12:00") + Duration::days(2)).since(salon.node.now()));
    salon.browser.open("page?show=changes").await.lacks("Regular");
}

#[tokio::test]
async fn a_member_sees_who_else_is_in_a_meeting_and_whom_it_waits_for() {
    let names = ["one", "two", "three"];
    let town = Town::new(Database::sqlite(), &names).await;
    town.advance(&mut town.propose(&names).await).await;
    let id = town.question("two").await.booking.booking_id;
    town.accept("two").await;

    let link = town.owner("two").await.act(&schcp_types::OwnerAction::SignIn).await.unwrap().url;
    let mut browser = Browser::new(&town.node("two"));
    let form = browser.open(link.unwrap().as_str()).await.form("Sign in");
    let home = browser.send(&form).await.url;
    let page = browser.open(&format!("{home}?booking={id}")).await;
    page.has("one.example").has(", who organizes").has("three.example");
    page.has("You have said yes. It waits for the organizer, and lapses on Wed 2 Jun 2027");
}
