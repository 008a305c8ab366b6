//! The routes that need a signature. `schcp-client` makes each request and checks its answer, and
//! only the exchange between the two is timed.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration as Elapsed, Instant};

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use public_http::{Body, Deadline, Request, Response, Sending, Transport};
use schcp_client::{Agent, Client, Host, Invitee, Organizer, Owner, Plan, Revision, Stage, Target};
use schcp_types::{
    Approved, Constraints, Duration, HoldRequest, Listed, OwnerAction, Place, PlaceKind, Scope,
};

use super::hosts::{Hosts, listing};
use super::scale::Scale;
use super::table::{Sample, Timings};
use crate::load::soon;
use crate::meeting::person;
use crate::served::key;

pub(super) async fn time(hosts: &Hosts, scale: Scale, timings: &mut Timings) -> anyhow::Result<()> {
    let (sender, exchanges) = mpsc::channel();
    let stopwatch = Stopwatch { http: hosts.http()?, exchanges: sender };
    let client = Client::new(public_http::Client::with_transport(stopwatch));

    at_the_shop(&client, hosts, scale).await?;
    let size = format!("{} staff, {} bookings", scale.staff, scale.bookings);
    record(&exchanges, &size, timings, |_| true);

    meet(&client, hosts, scale).await?;
    let is_for_meetings =
        |route: &str| ["/accept", "/commit", "/revise"].iter().any(|end| route.ends_with(end));
    record(&exchanges, &format!("{} members", scale.members), timings, is_for_meetings);
    Ok(())
}

async fn at_the_shop(client: &Client, hosts: &Hosts, scale: Scale) -> anyhow::Result<()> {
    let shop = discover(client, hosts.shop).await?;
    let me = key("person 0");
    let scope = vec![Scope::Hold, Scope::Book, Scope::Reschedule, Scope::Cancel].try_into()?;
    let guest = Agent::new(client.clone(), shop.clone(), key("agent 0"));
    let guest = guest.granted_by(&me, "routes".parse()?, scope, Constraints::default())?;
    let week = soon()..soon() + Duration::days(7);
    let holding = || {
        let start = hosts.fresh_start()?;
        anyhow::Ok(HoldRequest { service_id: "cut".parse()?, start, ttl: None, place: None })
    };

    ensure!(!guest.slots(&"cut".parse()?, week.clone()).await?.is_empty(), "nothing is free");
    let unwanted = guest.hold(&holding()?).await?;
    guest.release(&unwanted).await?;
    let offer = guest.hold(&holding()?).await?;
    let booked = guest.confirm(&offer, None).await?;
    let booked = guest.read(&booked).await?;
    let change = guest.propose_change(&booked, hosts.fresh_start()?).await?;
    let moved = guest.accept_change(&booked, &change).await?;
    guest.cancel(&moved).await?;

    let principal = Agent::new(client.clone(), shop.clone(), key("person 0"));
    let listed = principal.list(Listed::All).await?.bookings.len();
    ensure!(listed > scale.saved as usize, "only {listed} bookings are listed");
    let stolen = key(offer.claims().hold_id.as_str()).public_key().thumbprint();
    principal.revoke(stolen, soon()).await?;

    let owner = Owner::new(client.clone(), shop, me);
    let shown = owner.view(week).await?.bookings.len();
    ensure!(shown == scale.bookings as usize, "the owner sees {shown} bookings");
    let found = owner.find(booked.booking().booking_id.as_str().parse()?).await?.entries;
    ensure!(found.len() == 1, "the owner finds {} bookings by one id", found.len());
    owner.act(&OwnerAction::AddContact { principal: person(1), name: "Friend".parse()? }).await?;
    Ok(())
}

/// Every member says yes in person, and then a revision is put to them and called off.
async fn meet(client: &Client, hosts: &Hosts, scale: Scale) -> anyhow::Result<()> {
    let mut invitees = Vec::new();
    for host in try_join_all((0..scale.members).map(|number| discover(client, number))).await? {
        invitees.push(Invitee { host, service_id: "talk".parse()? });
    }
    let organizer = Organizer::new(client.clone(), key("person 0"))?;
    let start = hosts.fresh_start()?;
    let park = Place { kind: PlaceKind::Elsewhere, name: Some("The park".parse()?), address: None };
    let plan =
        Plan::new("Talk".parse()?, start, soon()).with_place(park).with_person_required(true);
    let mut meeting = organizer.draft(&invitees, plan).await?.agree(Approved::Limits);
    organizer.advance(&mut meeting).await?;

    for (number, invitee) in invitees.iter().enumerate().skip(1) {
        let member = key(&format!("person {number}"));
        let owner = Owner::new(client.clone(), invitee.host.clone(), member);
        let waiting = owner.view(start..start).await?.waiting;
        owner.accept(waiting.first().context("nothing waits")?).await?;
    }
    organizer.advance(&mut meeting).await?;
    ensure!(meeting.stage() == Stage::Confirmed, "the meeting is {:?}", meeting.stage());

    let revision = Revision::new(soon()).with_start(hosts.fresh_start()?);
    let mut meeting = organizer.draft_revision(&meeting, revision).await?.agree(Approved::Limits);
    organizer.advance(&mut meeting).await?;
    ensure!(meeting.is_being_revised(), "the revision was not taken");
    meeting.call_off();
    organizer.advance(&mut meeting).await?;
    ensure!(meeting.stage() == Stage::Cancelled, "the meeting is {:?}", meeting.stage());
    Ok(())
}

async fn discover(client: &Client, host: u32) -> anyhow::Result<Host> {
    Ok(client.discover(&listing(host).parse::<Target>()?).await?)
}

fn record(
    exchanges: &Receiver<Exchange>,
    size: &str,
    timings: &mut Timings,
    is_wanted: impl Fn(&str) -> bool,
) {
    for Exchange { route, took } in exchanges.try_iter().filter(|it| is_wanted(&it.route)) {
        let row = format!("`{route}`");
        timings.add(&row, Sample { subject: route, size: Some(size.into()), took });
    }
}

struct Exchange {
    /// As OpenAPI writes it, such as `POST /holds/{id}/confirm`.
    route: String,
    took: Elapsed,
}

/// Times each request under an endpoint, until the last byte of its answer.
struct Stopwatch {
    http: public_http::Client,
    exchanges: Sender<Exchange>,
}

impl Transport for Stopwatch {
    fn send(&self, request: Request) -> Sending<'_> {
        // An organizer asks every host at once, and none should be timed while it waits for another.
        static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        Box::pin(async move {
            let route = route_of(&request);
            let _turn = TURN.lock().await;
            let started = Instant::now();
            let response = self.http.send(request, Deadline::after(Elapsed::from_secs(60))).await?;
            let body = response.body.bytes(64 << 20).await?;
            if let Some(route) = route {
                // The receiver outlives every request.
                let _ = self.exchanges.send(Exchange { route, took: started.elapsed() });
            }
            Ok(Response { body: Body::from(axum::body::Bytes::from(body)), ..response })
        })
    }
}

fn route_of(request: &Request) -> Option<String> {
    let (_, path) = request.url.path().split_once("/schcp/")?;
    let mut segments: Vec<_> = path.split('/').collect();
    if let ["holds" | "bookings", id, ..] = &mut segments[..] {
        *id = "{id}";
    }
    Some(format!("{} /{}", request.method, segments.join("/")))
}
