//! Booking through a CrawlCheck guard, at the simulated world and a mock issuer.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use canonical_jose::PrivateKey;
use crawlcheck_conformance::{Decisions, Mock};
use crawlcheck_guard::{Code, Decision, Guard};
use public_http::{Sending, Transport};
use schcp_client::{Agent, Client, Error, Invitee, Organizer, Plan};
use schcp_contracts::{Contract, Offer, Receipt};
use schcp_sim::{Settings, World};
use schcp_types::{Approved, Duration, HoldRequest, MeetingClaims, Scope};

const SHOP: &str = "maplestreetauto.example";
const CAFE: &str = "junipercafe.example";

/// The world, and the last part of the path of each request to it, starred if it showed a permit.
#[derive(Clone)]
struct Watched(Arc<World>, Arc<Mutex<Vec<String>>>);

impl Transport for Watched {
    fn send(&self, request: public_http::Request) -> Sending<'_> {
        let last = request.url.path().rsplit('/').next().unwrap();
        let name = if last.len() == 32 { request.method.as_str() } else { last };
        let star = if request.headers.contains_key("crawlcheck-receipt") { "*" } else { "" };
        self.1.lock().unwrap().push(format!("{name}{star}"));
        self.0.send(request)
    }
}

struct Scene {
    mock: Mock,
    world: Watched,
    client: Client,
    questions: Arc<AtomicUsize>,
}

impl Scene {
    /// The person says yes to their first `yeses` questions.
    async fn new(yeses: usize) -> Self {
        let mock = Mock::start(([127, 0, 0, 1], 0).into(), Decisions::default()).await.unwrap();
        let world = Watched(World::new(Settings::default()).await.unwrap().into(), Arc::default());
        let (questions, guard) = (
            Arc::<AtomicUsize>::default(),
            Guard::builder().base(mock.url().clone()).build().unwrap(),
        );
        let asked = questions.clone();
        let guard = guard
            .with_confirmation(move |_| std::future::ready(asked.fetch_add(1, SeqCst) < yeses));
        let client = Client::new(public_http::Client::with_transport(world.clone()))
            .with_guard(guard, false);
        Self { mock, world, client, questions }
    }

    /// A contact of the calendar that accepts coffee by rule.
    fn person(&self) -> PrivateKey {
        self.world.0.residents().last().unwrap().contact_key.clone().unwrap()
    }

    async fn agent(&self, domain: &str) -> Result<Agent, Error> {
        let host = self.client.discover(&domain.parse()?).await?;
        let scope =
            vec![Scope::Hold, Scope::Book, Scope::Reschedule, Scope::Cancel].try_into().unwrap();
        let agent = Agent::new(self.client.clone(), host, PrivateKey::from_seed(&[1; 32]));
        agent.granted_by(&self.person(), "m".parse().unwrap(), scope, Default::default())
    }

    async fn hold(&self, agent: &Agent) -> Result<Offer, Error> {
        let (service_id, from) =
            ("oil-change".parse().unwrap(), self.client.now() + Duration::days(1));
        let start = agent.slots(&service_id, from..from + Duration::days(7)).await?[0].slot.start;
        agent.hold(&HoldRequest { service_id, start, ttl: None, place: None }).await
    }

    async fn later_start(&self, agent: &Agent) -> schcp_types::Timestamp {
        let from = self.client.now() + Duration::days(14);
        agent.slots(&"oil-change".parse().unwrap(), from..from + Duration::days(7)).await.unwrap()
            [0]
        .slot
        .start
    }

    async fn book(&self) -> Result<(Agent, Receipt), Error> {
        let agent = self.agent(SHOP).await?;
        agent.confirm(&self.hold(&agent).await?, None).await.map(|receipt| (agent, receipt))
    }

    fn sent(&self) -> String {
        std::mem::take(&mut *self.world.1.lock().unwrap()).join(" ")
    }
}

#[track_caller]
fn code<T>(outcome: Result<T, Error>) -> Code {
    match outcome.map(drop) {
        Err(Error::Guard(refusal)) => refusal.code(),
        other => panic!("expected the guard to refuse, got {other:?}"),
    }
}

#[tokio::test]
async fn a_blocked_host_is_sent_nothing() {
    let scene = Scene::new(9).await;
    scene.mock.decide(SHOP.parse().unwrap(), Decision::Block);
    assert_eq!((code(scene.book().await), scene.sent().as_str()), (Code::DecisionBlock, ""));
}

#[tokio::test]
async fn each_booking_and_each_move_asks_the_person_once() {
    let scene = Scene::new(2).await;
    let (agent, receipt) = scene.book().await.unwrap();
    assert_eq!(
        (scene.questions.load(SeqCst), scene.sent().as_str()),
        (1, "scheduling.json* availability* holds* confirm*")
    );
    let offer = agent.propose_change(&receipt, scene.later_start(&agent).await).await;
    agent.accept_change(&receipt, &offer.unwrap()).await.unwrap();
    assert_eq!(
        (scene.questions.load(SeqCst), scene.sent().as_str()),
        (2, "availability* change-offer* change*")
    );
    // The same start as the first booking's, which is free again.
    assert_eq!(
        (code(scene.hold(&agent).await), scene.sent().as_str()),
        (Code::ConfirmationDeclined, "availability*")
    );
}

#[tokio::test]
async fn it_is_still_once_where_even_looking_needs_the_person() {
    let scene = Scene::new(1).await;
    scene.mock.decide(SHOP.parse().unwrap(), Decision::RequireConfirmation);
    let agent = scene.agent(SHOP).await.unwrap();
    let offer = scene.hold(&agent).await.unwrap();
    for _retry in 0..2 {
        agent.confirm(&offer, None).await.unwrap();
    }
    assert_eq!(scene.questions.load(SeqCst), 1);
    assert_eq!(code(scene.book().await), Code::ConfirmationDeclined);
}

#[tokio::test]
async fn a_yes_does_not_outrank_a_later_block_and_nothing_stops_letting_go() {
    let scene = Scene::new(9).await;
    let (agent, receipt) = scene.book().await.unwrap();
    let offer = scene.hold(&agent).await.unwrap();
    scene.mock.decide(SHOP.parse().unwrap(), Decision::Block);
    scene.sent();
    assert_eq!(code(agent.confirm(&offer, None).await), Code::DecisionBlock);
    assert_eq!(
        code(agent.propose_change(&receipt, offer.claims().slot.start).await),
        Code::DecisionBlock
    );
    agent.release(&offer).await.unwrap();
    agent.cancel(&agent.read(&receipt).await.unwrap()).await.unwrap();
    assert_eq!(scene.sent(), "DELETE GET cancel");
}

#[tokio::test]
async fn a_block_stops_a_meetings_revision_but_not_its_withdrawal() {
    let scene = Scene::new(9).await;
    let (agent, now) = (scene.agent(CAFE).await.unwrap(), scene.client.now());
    let friend = scene.client.discover(&"person-c.example".parse().unwrap()).await.unwrap();
    let invitees = [agent.host().clone(), friend]
        .map(|host| Invitee { host, service_id: "coffee".parse().unwrap() });
    let organizer = Organizer::new(scene.client.clone(), scene.person()).unwrap();
    let free = organizer.common_slots(&invitees, now + Duration::days(2)..now + Duration::days(4));
    let plan =
        Plan::new("Coffee".parse().unwrap(), free.await.unwrap()[0].start, now + Duration::days(1));
    let mut meeting = organizer.draft(&invitees, plan).await.unwrap().agree(Approved::Limits);
    organizer.advance(&mut meeting).await.unwrap();
    let (contract, token) = (meeting.contract().unwrap(), meeting.calendars()[0].receipt.as_ref());
    let receipt = Receipt::verify(token.unwrap(), agent.host().keys()).unwrap();

    scene.mock.decide(CAFE.parse().unwrap(), Decision::Block);
    scene.sent();
    let revised = Contract::issue(
        MeetingClaims { revision: 2, ..contract.claims().clone() },
        &scene.person(),
    );
    assert_eq!(code(agent.revise(&receipt, &revised.unwrap()).await), Code::DecisionBlock);
    agent.revise(&receipt, &contract).await.unwrap();
    assert_eq!(scene.sent(), "revise");
}

#[tokio::test]
async fn a_yes_lasts_an_hour_and_a_no_is_not_asked_twice() {
    let scene = Scene::new(1).await;
    scene.mock.decide(SHOP.parse().unwrap(), Decision::RequireConfirmation);
    let (began, shop) = (scene.client.now(), SHOP.parse().unwrap());
    let after = |minutes| {
        scene.client.clone().with_clock(Arc::new(move || began + Duration::minutes(minutes)))
    };
    after(0).discover(&shop).await.unwrap();
    after(59).discover(&shop).await.unwrap();
    assert_eq!(code(after(60).discover(&shop).await), Code::ConfirmationDeclined);
    assert_eq!(scene.questions.load(SeqCst), 2);
}

#[tokio::test]
async fn a_hold_that_needed_nobody_is_no_yes() {
    let scene = Scene::new(0).await;
    scene.mock.decide(SHOP.parse().unwrap(), Decision::Allow);
    let agent = scene.agent(SHOP).await.unwrap();
    let offer = scene.hold(&agent).await.unwrap();
    scene.mock.decide(SHOP.parse().unwrap(), Decision::RequireConfirmation);
    assert_eq!(code(agent.confirm(&offer, None).await), Code::ConfirmationDeclined);
}

#[tokio::test]
async fn a_question_that_nobody_could_be_asked_is_no_yes() {
    let scene = Scene::new(0).await;
    scene.mock.decide(SHOP.parse().unwrap(), Decision::RequireConfirmation);
    let unattended = Guard::builder().base(scene.mock.url().clone()).build().unwrap();
    let client = scene.client.clone().with_guard(unattended, false);
    for _ in 0..2 {
        assert_eq!(code(client.discover(&SHOP.parse().unwrap()).await), Code::ConfirmationMissing);
    }
}
