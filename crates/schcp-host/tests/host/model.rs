//! Seeded walks through all that guests, owners and clocks can do, at two nodes on one database.
//!
//! `SCHCP_SEED` and `SCHCP_STEPS` choose another walk, or a longer one.

mod clinic;
mod witness;

use std::collections::BTreeMap;

use fastrand::Rng;
use schcp_auth::Grant;
use schcp_client::{Agent, Error, Invitee, Meeting, Organizer, Owner, Plan, Revision};
use schcp_contracts::{Offer, Receipt};
use schcp_engine::Host;
use schcp_host::{Limits, Settings};
use schcp_types::{
    Approved, Constraints, Duration, HoldRequest, OwnerAction, Place, PlaceKind, Reason, Timestamp,
};

use self::witness::{HALF_HOUR, Witness};
use crate::world::{Database, EVERY_SCOPE, Node, id, key};

crate::on_both_stores!(no_walk_overbooks_lowers_a_sequence_or_gets_a_bad_receipt);

/// Each host's name, the most places that it ever has, and what else its file says.
/// The first is the organizer's own.
const HOSTS: [(&str, usize, &str); 3] = [
    ("one", 1, "kind = 'person'"),
    ("two", 1, "kind = 'person'"),
    ("shop", 2, "phone = '555'\nmeetings = true"),
];
const SHOP: usize = 2;

/// The versions of the shop's file, each with how many places it gives.
const EDITS: [(usize, &str); 5] = [
    (2, "capacity = 2"),
    (2, "resources = [{ id = 'a' }, { id = 'b' }]"),
    (1, "resources = [{ id = 'a', hours = {} }, { id = 'b' }]"),
    (1, "resources = [{ id = 'b' }]"),
    (1, "capacity = 1"),
];

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

async fn no_walk_overbooks_lowers_a_sequence_or_gets_a_bad_receipt(database: Database) {
    let mut walk = Walk::new(&database, setting("SCHCP_SEED", 1)).await;
    let mut done = BTreeMap::<_, u32>::new();
    for step in 0..setting("SCHCP_STEPS", 400) {
        match walk.step(&database).await {
            Ok(Some(what)) => *done.entry(what.to_owned()).or_default() += 1,
            Ok(None) | Err(Error::Meeting(_)) => {}
            Err(error) => {
                let refusal = error.refusal().filter(|refusal| refusal.code.status() < 500);
                let refusal = refusal.unwrap_or_else(|| panic!("step {step}: {error}"));
                *done.entry(refusal.reason.to_string()).or_default() += 1;
            }
        }
        walk.witness.check_calendars().await;
        let (host, now) = (step as usize % HOSTS.len(), walk.witness.now());
        let day = now..now + Duration::minutes(13 * 60);
        for free in walk.guests[host].slots(&"coffee".parse().unwrap(), day).await.unwrap() {
            walk.witness.check_has_room(host, free.slot.start);
        }
    }
    for (host, receipt) in walk.witness.receipts() {
        walk.guests[host].read(&receipt).await.unwrap();
    }

    println!("{done:?}");
    let expected = "hold release confirm move cancel approve decline accept call-off meet met \
        revise jump step-back clock-ahead clock-behind edit slot_taken hold_expired";
    let missed: Vec<_> = expected.split(' ').filter(|&what| !done.contains_key(what)).collect();
    assert!(missed.is_empty(), "this walk never came to {missed:?}");
}

struct Walk {
    random: Rng,
    witness: Witness,
    guests: Vec<Agent>,
    owners: Vec<Owner>,
    organizer: Organizer,
    /// Each with its host's number. Any of them may be stale by the time that it is used.
    holds: Vec<(usize, Offer)>,
    changes: Vec<(usize, Receipt, Offer)>,
    meetings: Vec<Meeting>,
}

impl Walk {
    async fn new(database: &Database, seed: u64) -> Self {
        let node = Node::new(database, "");
        let witness = Witness::new(two_nodes(database, &node, 0), hosts(0));
        let client = node.client(witness.clone());

        let (mut guests, mut owners) = (Vec::new(), Vec::new());
        for (name, ..) in HOSTS {
            let host = client.discover(&format!("{name}.example").parse().unwrap()).await.unwrap();
            let audience = (&host.document().endpoint).into();
            let grant = Grant { audience, ..node.grant(EVERY_SCOPE, Constraints::default()) };
            let agent = Agent::new(client.clone(), host.clone(), key("agent"));
            guests.push(agent.with_mandate(grant.sign(&key("one")).unwrap()).unwrap());
            let owner = Owner::new(client.clone(), host, key(name));
            let name = "One".parse().unwrap();
            owner.act(&OwnerAction::AddContact { principal: id("one"), name }).await.unwrap();
            owners.push(owner);
        }
        let (random, organizer) =
            (Rng::with_seed(seed), Organizer::new(client, key("one")).unwrap());
        let (holds, changes, meetings) = Default::default();
        Self { random, witness, guests, owners, organizer, holds, changes, meetings }
    }

    /// Does one thing, and names it, unless there was nothing to do it to.
    async fn step(&mut self, database: &Database) -> Result<Option<&'static str>, Error> {
        let (host, now) = (self.random.usize(..HOSTS.len()), self.witness.now());
        // Few enough starts to collide, and half an hour apart, so that slots also overlap in part.
        let half_hours = now.unix_millis() / HALF_HOUR + self.random.i64(1..24);
        let start = Timestamp::from_unix_millis(half_hours * HALF_HOUR);
        match self.random.u8(..108) {
            0..55 => self.as_guest(host, start).await,
            55..75 => self.as_owner(host).await,
            75..93 => self.as_organizer(start).await,
            93..98 => {
                let minutes = self.random.choice([1, 10, 10, 30, 120, 300]).unwrap();
                self.witness.set_clocks(Duration::minutes(minutes).as_millis() as i64).await;
                Ok(Some("jump"))
            }
            100..104 => {
                let days = self.random.choice([-400, -3, -1, 1, 3, 400]).unwrap();
                self.witness.run_one_node_wrong_by(days * 86_400_000).await;
                Ok(Some(if days > 0 { "clock-ahead" } else { "clock-behind" }))
            }
            104.. => {
                let edit = self.random.usize(..EDITS.len());
                let nodes = two_nodes(database, &self.witness.node(0), edit);
                self.witness.restart_with_edit(nodes, EDITS[edit].0);
                Ok(Some("edit"))
            }
            _ => {
                self.witness.set_clocks(-self.random.i64(1..55_000)).await;
                Ok(Some("step-back"))
            }
        }
    }

    async fn as_guest(
        &mut self,
        host: usize,
        start: Timestamp,
    ) -> Result<Option<&'static str>, Error> {
        let Self { random, witness, guests, holds, changes, .. } = self;
        let mut bookings = witness.receipts();
        bookings.retain(|(_, receipt)| receipt.booking().meeting.is_none());
        let booking = take_recent(random, &mut bookings);
        let name = match (random.u8(..20), booking) {
            (0..6, _) => {
                let service_id = "coffee".parse().unwrap();
                let request = HoldRequest { service_id, start, ttl: None, place: park() };
                let held = guests[host].hold(&request).await;
                if held.as_ref().is_err_and(|error| error.is_refusal(Reason::SlotTaken)) {
                    witness.check_could_be_full(host, start);
                }
                holds.push((host, held?));
                "hold"
            }
            (choice @ 6..12, _) => {
                let Some((host, offer)) = take_recent(random, holds) else { return Ok(None) };
                if choice == 6 {
                    return guests[host].release(&offer).await.map(|()| Some("release"));
                }
                guests[host].confirm(&offer, None).await.map(|_| "confirm")?
            }
            (12..16, Some((host, receipt))) => {
                let current = guests[host].read(&receipt).await?;
                let offer = guests[host].propose_change(&current, start).await?;
                changes.push((host, current, offer));
                "propose"
            }
            (19, Some((host, receipt))) => guests[host].cancel(&receipt).await.map(|_| "cancel")?,
            _ => {
                let Some((host, receipt, offer)) = changes.pop() else { return Ok(None) };
                guests[host].accept_change(&receipt, &offer).await.map(|_| "move")?
            }
        };
        Ok(Some(name))
    }

    async fn as_owner(&mut self, host: usize) -> Result<Option<&'static str>, Error> {
        let (owner, now) = (&self.owners[host], self.witness.now());
        let view = owner.view(now..now + Duration::days(1)).await?;
        let mut entries = if view.waiting.is_empty() { view.bookings } else { view.waiting };
        // The host breaks ties by id, which is random.
        entries.sort_by_key(|entry| self.witness.age(&entry.booking));
        let Some(entry) = take_recent(&mut self.random, &mut entries) else { return Ok(None) };
        let booking_id = entry.booking.booking_id.clone();
        let (action, name) = match (entry.question, self.random.u8(..6)) {
            (None, 0) => (OwnerAction::Cancel { booking_id }, "call-off"),
            (None, _) => return Ok(None),
            (Some(asked), 0) => {
                (OwnerAction::Decline { booking_id, terms: asked.terms }, "decline")
            }
            (Some(asked), _) if asked.kind.needs_signature() => {
                return owner.accept(&entry).await.map(|_| Some("accept"));
            }
            (Some(asked), _) => {
                (OwnerAction::Approve { booking_id, terms: asked.terms }, "approve")
            }
        };
        owner.act(&action).await.map(|_| Some(name))
    }

    async fn as_organizer(&mut self, start: Timestamp) -> Result<Option<&'static str>, Error> {
        use schcp_client::Stage::{Cancelled, Confirmed};
        let deadline = start.min(self.witness.now() + Duration::minutes(90));
        let Self { random, organizer, meetings, .. } = self;
        meetings.retain(|meeting| meeting.stage() != Cancelled);
        let name = match (random.u8(..10), meetings.last_mut()) {
            (0, Some(meeting)) => {
                meeting.call_off();
                "call-off"
            }
            (1..6, Some(meeting)) if meeting.stage() == Confirmed => {
                let revision = Revision::new(deadline).with_start(start);
                *meeting =
                    organizer.draft_revision(meeting, revision).await?.agree(Approved::Limits);
                "revise"
            }
            (_, Some(meeting)) if meeting.stage() != Confirmed => "resume",
            _ => {
                let invite = |guest: &Agent| Invitee {
                    host: guest.host().clone(),
                    service_id: "coffee".parse().unwrap(),
                };
                let invitees: Vec<_> =
                    self.guests[..random.usize(2..=3)].iter().map(invite).collect();
                let (title, place) = ("Coffee".parse().unwrap(), park());
                let plan = Plan::new(title, start, deadline).with_place(place);
                meetings.push(organizer.draft(&invitees, plan).await?.agree(Approved::Limits));
                "meet"
            }
        };
        let meeting = meetings.last_mut().unwrap();
        organizer.advance(meeting).await?;
        Ok(Some(if name == "resume" && meeting.stage() == Confirmed { "met" } else { name }))
    }
}

fn park() -> Option<Place> {
    Some(Place { kind: PlaceKind::Elsewhere, name: "Park".parse().ok(), address: None })
}

/// Takes one of the last few.
fn take_recent<T>(random: &mut Rng, items: &mut Vec<T>) -> Option<T> {
    let back = random.usize(..4).min(items.len().checked_sub(1)?);
    Some(items.remove(items.len() - 1 - back))
}

/// Two nodes that start at the time which `clock` has, with a version of the shop's file.
fn two_nodes(database: &Database, clock: &Node, edit: usize) -> [Node; 2] {
    let settings = || Settings::default().with_limits(Limits::NONE);
    [(); 2].map(|()| Node::start(database, hosts(edit), settings(), clock.time.clone(), 0))
}

fn hosts(edit: usize) -> [Host; 3] {
    HOSTS.map(|(name, _, rest)| host(name, rest, if name == "shop" { EDITS[edit].1 } else { "" }))
}

fn host(name: &str, rest: &str, places: &str) -> Host {
    let file = format!(
        "id = '{name}'\nname = '{name}'\nurl = 'https://{name}.example'\ntimezone = 'UTC'\nowner = '{}'
        {places}\nanswer_within = 'PT2H'\nretention = 'P365D'\n{rest}\nhours = {{ mon-sun = '00:00-24:00' }}
        services = [{{ id = 'coffee', name = 'Coffee', duration = 'PT1H', step = 'PT30M', location = 'elsewhere' }}]",
        id(name)
    );
    Host::new(file.parse().unwrap(), key(&format!("{name}'s host")), Vec::new()).unwrap()
}
