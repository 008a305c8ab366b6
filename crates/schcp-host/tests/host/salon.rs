//! Staff and rooms, bookings that the owner makes, and answers that are safe to repeat.

use schcp_client::{Agent, Error};
use schcp_contracts::{PendingMove, Receipt};
use schcp_engine::{Busy, Host};
use schcp_host::{Limits, Settings};
use schcp_types::{
    BookingStatus, Duration, Entry, Guest, HttpsUrl, Label, NamedResource, OwnerAction,
    OwnerBooking, OwnerOutcome, OwnerQuery, OwnerView, Reason, Refusal, Stranding,
};

use crate::world::{Database, Node, at, book_at, id, key, refused};

crate::on_both_stores!(
    a_booking_takes_a_practitioner_and_a_room,
    a_guest_who_asks_for_someone_keeps_them,
    a_block_on_one_resource_leaves_the_others,
    the_owner_books_moves_and_reassigns,
);

const FILE: &str = "id = 'shop'\nname = 'Salon'\nurl = 'https://shop.example'\ntimezone = 'UTC'
    phone = '555'\napproval = 'automatic'\nhours = { mon-sat = '08:00-18:00' }
    resources = [
        { id = 'ana', name = 'Ana' },
        { id = 'ben', name = 'Ben' },
        { id = 'cy', name = 'Cy', hours = { mon = '09:00-13:00' } },
        { id = 'r1', name = 'Room 1' },
        { id = 'r2', name = 'Room 2' },
    ]
    [[services]]\nid = 'cut'\nname = 'Cut'\nduration = 'PT1H'\nprice = '40 CAD'\nmin_notice = 'PT2H'
    needs = [['ana', 'ben', 'cy'], ['r1', 'r2']]\nby_name = ['ben']";

fn approving() -> String {
    FILE.replace("'automatic'", &format!("'host'\nowner = '{}'", id("owner")))
}

struct Salon {
    node: Node,
    guest: Agent,
}

impl Salon {
    async fn open(database: &Database, file: &str) -> Self {
        let host = Host::new(file.parse().unwrap(), key("host"), Vec::new()).unwrap();
        let node = Node::with(database, [host], Settings::default().with_limits(Limits::NONE));
        Self { guest: node.agent("guest").await, node }
    }

    async fn book(&self, service: &str, time: &str) -> Result<Receipt, Error> {
        book_at(&self.guest, service, at(time)).await
    }

    /// Asks to move the booking whose latest receipt is `receipt`. The move is returned if it waits.
    async fn ask_to_move(&self, receipt: &Receipt, time: &str) -> Option<PendingMove> {
        let current = self.guest.read(receipt).await.unwrap();
        let offer = self.guest.propose_change(&current, at(time)).await.unwrap();
        let answer = self.guest.accept_change(&current, &offer).await.unwrap();
        PendingMove::shown_by(&offer, &answer).unwrap()
    }

    async fn act(&self, action: &OwnerAction) -> Result<OwnerOutcome, Refusal> {
        self.node.server.act(&"shop".parse().unwrap(), action.clone()).await
    }

    /// Does `action` twice, as a double tap would, and returns the first outcome.
    async fn act_twice(&self, action: &OwnerAction) -> OwnerOutcome {
        let first = self.act(action).await.unwrap();
        let after_first = self.view().await;
        let second = self.act(action).await.unwrap();
        assert!(!first.repeated && second.repeated, "{action:?}");
        assert_eq!(second.answered, None);
        assert_eq!(self.view().await, after_first);
        first
    }

    /// The reason and the message.
    async fn refusal(&self, action: &OwnerAction) -> String {
        let refusal = self.act(action).await.unwrap_err();
        format!("{}: {}", refusal.reason, refusal.message)
    }

    async fn view(&self) -> OwnerView {
        let monday = OwnerQuery { from: at("00:00"), to: at("23:59") };
        self.node.server.view(&"shop".parse().unwrap(), monday).await.unwrap()
    }

    async fn entry(&self, receipt: &Receipt) -> Entry {
        let mut bookings = self.view().await.bookings.into_iter();
        bookings.find(|entry| entry.booking.booking_id == receipt.booking().booking_id).unwrap()
    }
}

fn label(text: &str) -> Label {
    text.parse().unwrap()
}

fn names(resources: &[NamedResource]) -> String {
    NamedResource::names(resources).unwrap()
}

fn caller(name: &str, time: &str, resources: &[&str]) -> OwnerAction {
    OwnerAction::Book(Box::new(OwnerBooking {
        request_id: "form".parse().unwrap(),
        service_id: "cut".parse().unwrap(),
        start: at(time),
        guest: Guest { name: Some(label(name)), ..Guest::default() },
        resources: resources.iter().map(|id| label(id)).collect(),
        address: None,
    }))
}

fn assign(entry: &Entry, resource: &str) -> OwnerAction {
    let booking_id = entry.booking.booking_id.clone();
    OwnerAction::Assign { booking_id, sequence: entry.booking.sequence, resource: label(resource) }
}

fn move_to(entry: &Entry, time: &str) -> OwnerAction {
    OwnerAction::Move {
        booking_id: entry.booking.booking_id.clone(),
        sequence: entry.booking.sequence,
        start: at(time),
        resources: Vec::new(),
    }
}

fn cancel(entry: &Entry) -> OwnerAction {
    let booking_id = entry.booking.booking_id.clone();
    OwnerAction::CancelAsSeen { booking_id, sequence: entry.booking.sequence }
}

fn approve(entry: &Entry) -> OwnerAction {
    let booking_id = entry.booking.booking_id.clone();
    OwnerAction::Approve { booking_id, terms: entry.question.unwrap().terms }
}

fn block(resource: &str, from: &str, to: &str) -> OwnerAction {
    OwnerAction::BlockResource { resource: label(resource), from: at(from), to: at(to), note: None }
}

async fn a_booking_takes_a_practitioner_and_a_room(database: Database) {
    let salon = Salon::open(&database, FILE).await;
    let first = salon.book("cut", "10:00").await.unwrap();
    let second = salon.book("cut", "10:00").await.unwrap();
    assert_eq!(names(&salon.entry(&first).await.resources), "Ana, Room 1");
    assert_eq!(names(&salon.entry(&second).await.resources), "Ben, Room 2");

    // Cy is free, but no room is.
    assert_eq!(refused(salon.book("cut", "10:00").await), Reason::SlotTaken);
    let free = salon.guest.slots(&"cut".parse().unwrap(), at("09:00")..at("12:00")).await.unwrap();
    let starts: Vec<_> = free.iter().map(|free| free.slot.start).collect();
    assert_eq!(starts, [at("09:00"), at("11:00")]);

    salon.guest.cancel(&first).await.unwrap();
    let third = salon.book("cut", "10:00").await.unwrap();
    assert_eq!(names(&salon.entry(&third).await.resources), "Ana, Room 1");
}

async fn a_guest_who_asks_for_someone_keeps_them(database: Database) {
    let salon = Salon::open(&database, FILE).await;
    let services = &salon.guest.host().document().services;
    let offered: Vec<_> = services.iter().map(|it| format!("{}: {}", it.id, it.name)).collect();
    assert_eq!(offered, ["cut: Cut", "cut-ben: Cut with Ben"]);

    let receipt = salon.book("cut-ben", "10:00").await.unwrap();
    assert_eq!(refused(salon.book("cut-ben", "10:00").await), Reason::SlotTaken);
    let entry = salon.entry(&receipt).await;
    assert_eq!(names(&entry.resources), "Ben, Room 1");
    assert_eq!(
        salon.refusal(&assign(&entry, "ana")).await,
        "unsuitable_resource: Cut with Ben cannot be given to Ana"
    );
    let moved = salon.act(&assign(&entry, "r2")).await.unwrap().entry.unwrap();
    assert_eq!(names(&moved.resources), "Ben, Room 2");
}

async fn a_block_on_one_resource_leaves_the_others(database: Database) {
    let salon = Salon::open(&database, &approving()).await;
    salon.book("cut", "10:00").await.unwrap();
    salon.book("cut", "10:00").await.unwrap();
    let morning = salon.act_twice(&block("ana", "08:00", "12:00")).await.block.unwrap();
    assert_eq!(morning.resource.as_ref().unwrap().name, label("Ana"));

    for entry in salon.view().await.waiting {
        let is_anas = entry.resources[0].id == label("ana");
        assert_eq!(entry.question.unwrap().is_blocked, is_anas);
    }
    let receipt = salon.book("cut", "08:00").await.unwrap();
    assert_eq!(names(&salon.entry(&receipt).await.resources), "Ben, Room 1");
    assert_eq!(refused(salon.book("cut", "08:00").await), Reason::SlotTaken);

    let later = salon.act(&block("ana", "11:00", "14:00")).await.unwrap().block.unwrap();
    salon.act(&block("ben", "11:00", "14:00")).await.unwrap();
    let lifted = salon.act_twice(&OwnerAction::Unblock { id: morning.id.clone() }).await;
    assert_eq!(lifted.block, Some(morning));
    assert_eq!(lifted.still_blocked, [later]);
    assert_eq!(salon.view().await.blocks_to_come.len(), 2);
    salon.book("cut", "08:00").await.unwrap();
    assert!(
        salon.refusal(&block("dee", "08:00", "09:00")).await.starts_with("unsuitable_resource")
    );
}

async fn the_owner_books_moves_and_reassigns(database: Database) {
    let salon = Salon::open(&database, FILE).await;
    let signed = salon.book("cut", "10:00").await.unwrap();

    // The owner is held to neither the notice nor the step.
    salon.node.wait(at("09:55").since(salon.node.now()));
    let made = salon.act_twice(&caller("Zoë", "10:10", &["cy"])).await.entry.unwrap();
    assert_eq!(names(&made.resources), "Cy, Room 2");
    assert_eq!(made.who(), "Zoë");
    assert_eq!(made.booking.total, "40 CAD".parse().ok());
    for (action, expected) in [
        (caller("Al", "10:30", &[]), "slot_taken: none of Room 1, Room 2 is free then"),
        (caller("Al", "10:30", &["ana"]), "slot_taken: Ana is already booked then"),
        (caller("Al", "14:00", &["cy"]), "slot_not_offered: Cy does not work then"),
        (caller("Al", "17:30", &[]), "slot_not_offered: it would not end by closing time"),
        (caller("Al", "08:00", &[]), "slot_not_offered: that time has passed"),
        (caller("Al", "14:00", &["ana", "ben"]), "unsuitable_resource: Cut takes Ben or another"),
        (caller(" ", "14:00", &[]), "invalid_body: give the name"),
        (assign(&made, "ana"), "slot_taken: Ana is already booked then"),
        (move_to(&salon.entry(&signed).await, "14:00"), "signed_by_guest"),
    ] {
        let refusal = salon.refusal(&action).await;
        assert!(refusal.starts_with(expected), "{refusal}");
    }

    let moved = salon.act_twice(&move_to(&made, "11:00")).await.entry.unwrap();
    assert_eq!(names(&moved.resources), "Cy, Room 2");
    assert_eq!(moved.reference(), made.reference());
    assert!(salon.refusal(&move_to(&made, "12:00")).await.starts_with("stale_sequence"));

    let reassigned = salon.act_twice(&assign(&salon.entry(&signed).await, "ben")).await;
    assert_eq!(names(&reassigned.entry.unwrap().resources), "Ben, Room 1");
    assert_eq!(salon.guest.read(&signed).await.unwrap().booking(), signed.booking());
    let freed = salon.act(&caller("Al", "10:00", &["ana"])).await.unwrap();
    assert_eq!(names(&freed.entry.unwrap().resources), "Ana, Room 2");
}

#[tokio::test]
async fn a_waiting_move_shows_its_own_total_and_time_and_keeps_the_reference() {
    let database = Database::sqlite();
    let salon = Salon::open(&database, &approving()).await;
    let mut receipt = salon.book("cut", "10:00").await.unwrap();
    let reference = format!("{:.8}", receipt.booking().offer_sha256.to_string());
    let asked = salon.entry(&receipt).await;
    assert_eq!(asked.answer_code(), reference);
    salon.act_twice(&approve(&asked)).await;
    salon.act(&assign(&salon.entry(&receipt).await, "ben")).await.unwrap();

    let salon = Salon::open(&database, &approving().replace("40 CAD", "55 CAD")).await;
    for time in ["14:00", "16:00"] {
        let pending = salon.ask_to_move(&receipt, time).await.unwrap();
        let view = salon.view().await;
        let [waiting] = &view.moves[..] else { panic!("{view:?}") };
        let question = waiting.question.unwrap();
        assert_eq!(question.total, "55 CAD".parse().ok());
        assert_eq!(names(&waiting.asked_resources), "Ben, Room 1");
        assert_eq!(view.held, []);
        assert!(!waiting.is_answered_by(&reference));
        assert!(waiting.is_answered_by(&waiting.answer_code()));

        // The first yes, tapped again late, does not reach this question.
        salon.act(&approve(&asked)).await.ok();
        assert_eq!(salon.view().await, view);
        let outcome = salon.act_twice(&approve(waiting)).await;
        assert_eq!(outcome.answered, Some(question));
        let entry = outcome.entry.unwrap();
        assert_eq!(entry.booking.total, question.total);
        assert_eq!(entry.reference(), reference);
        (_, receipt) = salon.guest.poll_move(&pending).await.unwrap();
    }
}

#[tokio::test]
async fn a_booking_that_moved_before_its_first_offer_was_noted_has_its_guests_reference() {
    let database = Database::sqlite();
    let salon = Salon::open(&database, FILE).await;
    let receipt = salon.book("cut", "10:00").await.unwrap();
    let reference = salon.entry(&receipt).await.reference();
    salon.ask_to_move(&receipt, "14:00").await;
    database.run("UPDATE records SET data = json_remove(data, '$.first_offer_sha256')");
    assert_eq!(salon.entry(&receipt).await.reference(), reference);
}

#[tokio::test]
async fn a_form_sent_again_does_not_report_a_cancelled_booking_as_made() {
    let database = Database::sqlite();
    let salon = Salon::open(&database, FILE).await;
    let form = caller("Al", "10:00", &[]);
    let booking_id = salon.act(&form).await.unwrap().booking.unwrap().booking_id;
    salon.act(&OwnerAction::Cancel { booking_id }).await.unwrap();
    assert!(salon.refusal(&form).await.starts_with("booking_ended"));
}

#[tokio::test]
async fn a_second_no_changes_nothing_and_a_yes_cannot_follow_it() {
    let database = Database::sqlite();
    let salon = Salon::open(&database, &approving()).await;
    let asked = salon.entry(&salon.book("cut", "10:00").await.unwrap()).await;
    let booking_id = asked.booking.booking_id.clone();
    salon.act_twice(&OwnerAction::Decline { booking_id, terms: asked.booking.offer_sha256 }).await;
    assert!(salon.refusal(&approve(&asked)).await.starts_with("nothing_waits"));
}

#[tokio::test]
async fn cancelling_refuses_a_booking_that_has_moved_or_is_over() {
    let database = Database::sqlite();
    let salon = Salon::open(&database, FILE).await;
    let moving = salon.book("cut", "10:00").await.unwrap();
    let early = salon.entry(&salon.book("cut", "08:00").await.unwrap()).await;
    let stale = salon.entry(&moving).await;
    salon.ask_to_move(&moving, "14:00").await;
    assert!(salon.refusal(&cancel(&stale)).await.starts_with("stale_sequence"));

    salon.node.wait(at("09:00").since(salon.node.now()));
    let by_id = OwnerAction::Cancel { booking_id: early.booking.booking_id.clone() };
    for action in [cancel(&early), by_id, assign(&early, "ben")] {
        assert!(salon.refusal(&action).await.starts_with("booking_over"));
    }
    let cancelled = salon.act_twice(&cancel(&salon.entry(&moving).await)).await;
    assert_eq!(cancelled.booking.unwrap().status, BookingStatus::Cancelled);
}

#[tokio::test]
async fn the_view_has_the_hours_of_the_host_and_of_each_resource() {
    let database = Database::sqlite();
    let salon = Salon::open(&database, FILE).await;
    let sunday = at("00:00") - Duration::days(1)..at("00:00");
    let query = OwnerQuery { from: sunday.start, to: at("23:59") };
    let view = salon.node.server.view(&"shop".parse().unwrap(), query).await.unwrap();
    assert!(view.is_closed(&sunday));
    assert!(!view.is_closed(&(at("00:00")..at("23:59"))));
    assert_eq!(view.resources[2].resource.name, label("Cy"));
    assert_eq!(view.resources[2].open, [at("09:00")..at("13:00")]);
}

#[tokio::test]
async fn a_booking_from_before_rooms_were_needed_keeps_them_all_until_it_is_given_one() {
    let database = Database::sqlite();
    let before = Salon::open(&database, &FILE.replace(", ['r1', 'r2']", "")).await;
    let receipt = before.book("cut", "10:00").await.unwrap();

    let salon = Salon::open(&database, FILE).await;
    assert_eq!(salon.view().await.stranded[0].cause, Stranding::NeedsMore);
    assert_eq!(refused(salon.book("cut", "10:00").await), Reason::SlotTaken);
    let given = salon.act(&assign(&salon.entry(&receipt).await, "r2")).await.unwrap();
    assert_eq!(names(&given.entry.unwrap().resources), "Ana, Room 2");
    assert_eq!(salon.view().await.stranded, []);
    salon.book("cut", "10:00").await.unwrap();
}

#[test]
fn where_a_backend_keeps_the_time_the_owner_is_sent_there() {
    let host = Host::new(FILE.parse().unwrap(), key("host"), Vec::new()).unwrap().with_backend(40);
    let OwnerAction::Book(request) = caller("Al", "10:00", &[]) else { unreachable!() };
    let booked = host.book_as_owner("id".parse().unwrap(), &request, &Busy::default(), at("00:00"));
    for refusal in [booked.unwrap_err(), host.resource(&label("ana")).unwrap_err()] {
        assert_eq!(refusal.reason.as_str(), "kept_by_backend");
    }
    assert_eq!(host.config().resources(), []);
}

#[tokio::test]
async fn a_resources_feed_has_only_its_bookings_and_a_secret_of_its_own() {
    let database = Database::sqlite();
    let salon = Salon::open(&database, FILE).await;
    salon.act(&caller("Al", "10:00", &["ana"])).await.unwrap();
    salon.act(&caller("Bo", "10:00", &["ben"])).await.unwrap();
    let of_ana = |renew| OwnerAction::ResourceFeed { resource: label("ana"), renew };
    let url = async |action| salon.act(&action).await.unwrap().url.unwrap();
    let summaries = async |url: &HttpsUrl| {
        let reply = salon.node.call(http::Request::get(url.as_str()).body("").unwrap()).await;
        let lines = str::from_utf8(&reply.body).unwrap().lines();
        let mut found: Vec<_> = lines.filter_map(|line| line.strip_prefix("SUMMARY:")).collect();
        found.sort_unstable();
        (reply.status, found.join("; "))
    };

    let anas = url(of_ana(false)).await;
    let whole = url(OwnerAction::Feed { renew: false }).await;
    assert_eq!(summaries(&anas).await, (200, r"Cut with Al (Ana\, Room 1)".into()));
    assert_eq!(url(of_ana(false)).await, anas);

    assert_ne!(url(of_ana(true)).await, anas);
    assert_eq!(summaries(&anas).await, (404, String::new()));
    let both = r"Cut with Al (Ana\, Room 1); Cut with Bo (Ben\, Room 2)";
    assert_eq!(summaries(&whole).await, (200, both.into()));
}
