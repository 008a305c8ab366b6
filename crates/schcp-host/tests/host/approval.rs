//! A host whose owner answers each booking and move, and the webhooks that tell the guest.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use public_http::{Sending, Transport};
use schcp_client::{Agent, Error, Owner};
use schcp_contracts::{Fault, MoveState, News, PendingMove, Receipt};
use schcp_host::Settings;
use schcp_types::{
    BookingStatus, Duration, HttpsUrl, OwnerAction, QuestionKind, Reason, WebhookType,
};

use crate::world::{Database, Node, at, book, coined, free, host, id, key, refused};

crate::on_both_stores!(
    a_booking_waits_and_is_approved_declined_cancelled_or_lapses,
    a_move_that_waits_has_five_outcomes,
    a_deadline_is_honoured_across_a_restart,
    a_webhook_is_sent_until_it_is_taken_even_after_a_restart,
    an_answer_cannot_reach_a_later_question,
    a_slow_clock_cannot_approve_what_has_lapsed,
);

const HOOK: &str = "https://guest.example/hook?for=1";

/// A guest's receiver, which answers with each of its `statuses` and then with 200.
#[derive(Clone, Default)]
struct Inbox {
    received: Arc<Mutex<Vec<http::Request<Bytes>>>>,
    statuses: Arc<Mutex<VecDeque<u16>>>,
}

impl Transport for Inbox {
    fn send(&self, sent: public_http::Request) -> Sending<'_> {
        assert_eq!(sent.url.as_str(), HOOK);
        let mut request = http::Request::post("/as/a/proxy/passes/it").body(sent.body).unwrap();
        *request.headers_mut() = sent.headers;
        self.received.lock().unwrap().push(request);
        let status = self.statuses.lock().unwrap().pop_front().unwrap_or(200).try_into().unwrap();
        Box::pin(async move {
            Ok(public_http::Response {
                status,
                headers: Default::default(),
                body: Bytes::new().into(),
            })
        })
    }
}

struct Shop {
    node: Node,
    inbox: Inbox,
    guest: Agent,
    owner: Owner,
}

impl Shop {
    async fn open(database: &Database) -> Self {
        let inbox = Inbox::default();
        let outbound = Some(public_http::Client::with_transport(inbox.clone()));
        let top = format!("approval = 'host'\nanswer_within = 'PT2H'\nowner = '{}'", id("owner"));
        let node = Node::with(database, [host(&top)], Settings::default().with_outbound(outbound));
        let guest = node.agent("guest").await.with_webhook(hook());
        Self {
            owner: Owner::new(node.client(node.clone()), guest.host().clone(), key("owner")),
            node,
            inbox,
            guest,
        }
    }

    /// Answers the one question that waits.
    async fn answer(&self, yes: bool) -> QuestionKind {
        let [entry] =
            self.owner.view(at("00:00")..at("00:00")).await.unwrap().waiting.try_into().unwrap();
        let (booking_id, question) = (entry.booking.booking_id, entry.question.unwrap());
        let terms = question.terms;
        let action = if yes {
            OwnerAction::Approve { booking_id, terms }
        } else {
            OwnerAction::Decline { booking_id, terms }
        };
        self.owner.act(&action).await.unwrap();
        question.kind
    }

    async fn cancel(&self, receipt: &Receipt) {
        self.owner
            .act(&OwnerAction::Cancel { booking_id: receipt.booking().booking_id.clone() })
            .await
            .unwrap();
    }

    async fn confirmed(&self, time: &str) -> Receipt {
        book(&self.guest, time).await.unwrap();
        self.answer(true).await;
        self.news().await.remove(0).receipt().clone()
    }

    async fn ask_to_move(&self, receipt: &Receipt, time: &str) -> PendingMove {
        let offer = self.guest.propose_change(receipt, at(time)).await.unwrap();
        PendingMove::shown_by(&offer, &self.guest.accept_change(receipt, &offer).await.unwrap())
            .unwrap()
            .unwrap()
    }

    async fn requests(&self) -> Vec<http::Request<Bytes>> {
        self.node.server.catch_up().await.unwrap();
        std::mem::take(&mut self.inbox.received.lock().unwrap())
    }

    async fn news(&self) -> Vec<News> {
        let mut news = Vec::new();
        for request in self.requests().await {
            news.push(self.guest.receive(&hook(), &request).await.unwrap());
        }
        news
    }
}

fn hook() -> HttpsUrl {
    HOOK.parse().unwrap()
}

async fn a_booking_waits_and_is_approved_declined_cancelled_or_lapses(database: Database) {
    use BookingStatus::*;
    let shop = Shop::open(&database).await;
    let all_free = free(&shop.guest).await;
    for (status, sequence, event) in [
        (Declined, 1, (WebhookType::Declined, Some(Reason::HostDeclined))),
        (Lapsed, 1, (WebhookType::Declined, Some(Reason::HostDidNotAnswer))),
        (Cancelled, 1, (WebhookType::Cancelled, None)),
        (Confirmed, 1, (WebhookType::Confirmed, None)),
    ] {
        let pending = book(&shop.guest, "10:00").await.unwrap();
        let deadline = shop.node.now() + Duration::minutes(120);
        assert_eq!(
            (pending.booking().status, pending.booking().answer_by),
            (PendingHost, Some(deadline))
        );
        assert_eq!(refused(book(&shop.guest, "10:00").await), Reason::SlotTaken);
        assert_eq!(
            refused(shop.guest.propose_change(&pending, at("12:00")).await),
            Reason::BookingNotFinal
        );
        match status {
            Lapsed => shop.node.wait(Duration::minutes(120)),
            Cancelled => shop.cancel(&pending).await,
            _ => assert_eq!(shop.answer(status == Confirmed).await, QuestionKind::Booking),
        }
        let [news] = shop.news().await.try_into().unwrap();
        let polled = shop.guest.read(&pending).await.unwrap();
        let booking = polled.booking();
        assert_eq!((booking.status, booking.sequence, booking.answer_by), (status, sequence, None));
        assert_eq!(((news.kind(), news.reason()), news.receipt().booking()), (event, booking));
        assert_eq!(free(&shop.guest).await == all_free, status != Confirmed);
        if matches!(status, Declined | Lapsed) {
            assert_eq!(refused(shop.guest.cancel(&polled).await), Reason::BookingEnded);
        }
    }
    let view = shop.owner.view(at("00:00")..at("23:00")).await.unwrap();
    assert_eq!((view.waiting.len(), view.bookings.len()), (0, 1));
}

async fn a_move_that_waits_has_five_outcomes(database: Database) {
    use MoveState::*;
    let shop = Shop::open(&database).await;
    for (outcome, by_owner, still_free) in [
        (Moved, true, "10:00 10:15 10:30 10:45 11:00 11:15 11:30 11:45 12:00"),
        (Declined, true, "11:00 11:15 11:30 11:45 12:00 12:15 12:30 12:45 13:00"),
        (Lapsed, false, "11:00 11:15 11:30 11:45 12:00 12:15 12:30 12:45 13:00"),
        (
            Dropped,
            false,
            "10:00 10:15 10:30 10:45 11:00 11:15 11:30 11:45 12:00 12:15 12:30 12:45 13:00",
        ),
        (
            Dropped,
            true,
            "10:00 10:15 10:30 10:45 11:00 11:15 11:30 11:45 12:00 12:15 12:30 12:45 13:00",
        ),
    ] {
        let pending = shop.ask_to_move(&shop.confirmed("10:00").await, "13:00").await;
        // Both times stay kept, long after the change offer itself has expired.
        shop.node.wait(Duration::minutes(119));
        let (state, waiting) = shop.guest.poll_move(&pending).await.unwrap();
        assert_eq!(
            (state, free(&shop.guest).await.as_str()),
            (Waiting, "11:00 11:15 11:30 11:45 12:00")
        );
        assert_eq!(
            refused(shop.guest.propose_change(&waiting, at("15:00")).await),
            Reason::ChangePending
        );
        assert!(shop.news().await.is_empty());

        match outcome {
            Lapsed => shop.node.wait(Duration::minutes(1)),
            Dropped if by_owner => shop.cancel(&waiting).await,
            Dropped => drop(shop.guest.cancel(&waiting).await.unwrap()),
            _ => assert_eq!(shop.answer(outcome == Moved).await, QuestionKind::Move),
        }
        let news = shop.news().await;
        assert_eq!(news.len(), if (outcome, by_owner) == (Dropped, true) { 2 } else { 1 });
        for news in news {
            assert_eq!(
                (pending.read_news(&news), news.is_older_than(&waiting)),
                (Ok(outcome), false)
            );
        }
        let (state, settled) = shop.guest.poll_move(&pending).await.unwrap();
        assert_eq!((state, free(&shop.guest).await.as_str()), (outcome, still_free));
        shop.guest.cancel(&settled).await.unwrap();
    }
}

async fn a_deadline_is_honoured_across_a_restart(database: Database) {
    let before = Shop::open(&database).await;
    let pending_move = before.ask_to_move(&before.confirmed("10:00").await, "13:00").await;
    let pending = book(&before.guest, "15:00").await.unwrap();
    drop(before);

    let shop = Shop::open(&database).await;
    shop.node.wait(Duration::minutes(120));
    let reasons: Vec<_> = shop.news().await.iter().map(News::reason).collect();
    assert_eq!(reasons, [Some(Reason::HostDidNotAnswer); 2]);
    assert_eq!(shop.guest.read(&pending).await.unwrap().booking().status, BookingStatus::Lapsed);
    assert_eq!(shop.guest.poll_move(&pending_move).await.unwrap().0, MoveState::Lapsed);
    assert_eq!(database.run("SELECT kind FROM occupancy"), "booking");
}

async fn a_webhook_is_sent_until_it_is_taken_even_after_a_restart(database: Database) {
    let before = Shop::open(&database).await;
    before.inbox.statuses.lock().unwrap().extend([503, 302]);
    book(&before.guest, "10:00").await.unwrap();
    before.answer(true).await;
    let mut attempts = before.requests().await;
    assert!(before.requests().await.is_empty(), "it backs off");
    before.node.wait(Duration::seconds(1));
    attempts.extend(before.requests().await);
    drop(before);

    let shop = Shop::open(&database).await;
    shop.node.wait(Duration::seconds(2));
    assert!(shop.requests().await.is_empty(), "the second wait is longer");
    shop.node.wait(Duration::seconds(1));
    attempts.extend(shop.requests().await);
    let [first, second, third] = &attempts[..] else { panic!("{attempts:?}") };
    assert_eq!((first.body(), first.body()), (second.body(), third.body()));
    assert_ne!(first.headers()["signature"], third.headers()["signature"]);
    assert_eq!(shop.guest.receive(&hook(), third).await.unwrap().kind(), WebhookType::Confirmed);
    assert_eq!(database.run("SELECT id FROM outbox"), "");
}

async fn an_answer_cannot_reach_a_later_question(database: Database) {
    let shop = Shop::open(&database).await;
    let receipt = shop.confirmed("10:00").await;
    let seen = shop.ask_to_move(&receipt, "13:00").await;
    shop.node.wait(Duration::minutes(120));
    let later = shop.ask_to_move(&shop.guest.read(&receipt).await.unwrap(), "15:00").await;

    let (before, booking_id) = (database.calendar(), seen.booking_id);
    let stale =
        OwnerAction::Approve { booking_id: booking_id.clone(), terms: seen.to.offer_sha256 };
    assert_eq!(coined(shop.owner.act(&stale).await), "INVALID_STATE nothing_waits");
    let guest =
        Owner::new(shop.node.client(shop.node.clone()), shop.owner.host().clone(), key("guest"));
    let right = OwnerAction::Approve { booking_id, terms: later.to.offer_sha256 };
    assert_eq!(coined(guest.act(&right).await), "NOT_PERMITTED not_the_owner");
    assert_eq!(coined(guest.view(at("00:00")..at("23:00")).await), "NOT_PERMITTED not_the_owner");
    let reference = || receipt.booking().booking_id.as_str().parse().unwrap();
    assert_eq!(coined(guest.find(reference()).await), "NOT_PERMITTED not_the_owner");
    assert_eq!(shop.owner.find(reference()).await.unwrap().entries.len(), 1);
    let (mandate, body) = (shop.node.mandate("owner"), serde_json::to_string(&right).unwrap());
    let as_owners_agent =
        shop.node.call(shop.node.request("POST /owner/act", Some(&mandate), None, &body)).await;
    assert_eq!(
        (as_owners_agent.status, &as_owners_agent.json()["reason"]),
        (403, &"not_the_owner".into())
    );
    assert_eq!(database.calendar(), before);
}

async fn a_slow_clock_cannot_approve_what_has_lapsed(database: Database) {
    let (slow, fast) = (Shop::open(&database).await, Shop::open(&database).await);
    let pending = book(&slow.guest, "10:00").await.unwrap();
    fast.node.wait(Duration::minutes(120));
    book(&fast.node.agent("other").await, "10:00").await.unwrap();
    let (booking_id, terms) =
        (pending.booking().booking_id.clone(), pending.booking().offer_sha256);
    assert_eq!(
        refused(slow.owner.act(&OwnerAction::Approve { booking_id, terms }).await),
        Reason::HoldExpired
    );
}

#[tokio::test]
async fn a_webhook_counts_only_for_what_the_host_signed() {
    let database = Database::sqlite();
    let shop = Shop::open(&database).await;
    book(&shop.guest, "10:00").await.unwrap();
    shop.answer(false).await;
    let real = shop.requests().await.remove(0);
    let resent = |signer: &str, from: &str, to: &str| {
        let body = str::from_utf8(real.body()).unwrap().replace(from, to);
        let mut request = http::Request::post(HOOK).body(body).unwrap();
        let nonce = schcp_auth::Nonce::from_random([1; 16]);
        schcp_auth::sign_request(&mut request, &key(signer), shop.node.now(), &nonce).unwrap();
        request
    };
    let fault = |outcome| match outcome {
        Err(Error::Rejected(rejection)) => rejection.fault,
        other => panic!("{other:?}"),
    };
    let unsigned_part = resent("host", r#""status":"declined""#, r#""status":"confirmed""#);
    let news = shop.guest.receive(&hook(), &unsigned_part).await.unwrap();
    assert_eq!(news.receipt().booking().status, BookingStatus::Declined);
    let wrong_type = resent("host", "booking.declined", "booking.confirmed");
    assert_eq!(fault(shop.guest.receive(&hook(), &wrong_type).await), Fault::WebhookMismatch);
    assert_eq!(
        fault(shop.guest.receive(&hook(), &resent("stranger", "~", "~")).await),
        Fault::UnknownKey
    );
    let elsewhere = "https://guest.example/hook?for=2".parse().unwrap();
    assert_eq!(fault(shop.guest.receive(&elsewhere, &real).await), Fault::BadSignature);
}

#[tokio::test]
async fn erasing_a_booking_ends_its_webhooks() {
    let database = Database::sqlite();
    let shop = Shop::open(&database).await;
    book(&shop.guest, "10:00").await.unwrap();
    shop.answer(false).await;
    shop.node.wait(Duration::days(2));
    assert!(shop.requests().await.is_empty());
    shop.node.server.tidy().await.unwrap();
    assert_eq!(database.run("SELECT url FROM outbox"), "");
}
