//! Seeded walks at a clinic, where each booking needs a practitioner and a room, and the owner
//! books, moves, reassigns and blocks.
//!
//! The model is a plain list of who has what. It tries every start against every item, and the host
//! must agree with it exactly: on what is free, and on what is refused.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use schcp_client::{Agent, Error};
use schcp_contracts::Receipt;
use schcp_engine::Host;
use schcp_host::{Limits, Settings};
use schcp_types::{
    Booking, Duration, Entry, Guest, Label, OwnerAction, OwnerBooking, OwnerOutcome, OwnerQuery,
    OwnerView, Reason, Refusal, Timestamp, TokenId,
};

use crate::world::{Database, Node, at, book_at, key};

crate::on_both_stores!(the_host_gives_exactly_what_the_model_has_free);

const FILE: &str = "id = 'shop'\nname = 'Clinic'\nurl = 'https://shop.example'\ntimezone = 'UTC'
    phone = '555'\nhours = { mon = '08:00-14:00' }
    resources = [
        { id = 'ana' },
        { id = 'ben', name = 'Ben' },
        { id = 'cy', hours = { mon = '10:15-13:00' } },
        { id = 'r1' },
        { id = 'r2', hours = { mon = '09:10-14:00' } },
    ]
    [[services]]\nid = 'visit'\nname = 'Visit'\nduration = 'PT45M'\nbuffer = 'PT15M'\nstep = 'PT30M'
    needs = [['ana', 'ben', 'cy'], ['r1', 'r2']]\nby_name = ['ben']";

const STAFF: &[&str] = &["ana", "ben", "cy"];
const ROOMS: &[&str] = &["r1", "r2"];
const SERVICES: [&str; 2] = ["visit", "visit-ben"];
const TAKES: Duration = Duration::minutes(45);
const WITH_BUFFER: Duration = Duration::minutes(60);

async fn the_host_gives_exactly_what_the_model_has_free(database: Database) {
    let mut walk = Walk::new(&database, super::setting("SCHCP_SEED", 1)).await;
    let mut done = BTreeSet::new();
    for _ in 0..super::setting("SCHCP_STEPS", 400) / 2 {
        done.insert(walk.step().await);
        walk.check().await;
    }
    for what in ["book", "move", "owner-book", "owner-move", "assign"] {
        assert!(done.contains(&(what, true)), "this walk never came to {what}");
        assert!(done.contains(&(what, false)), "this walk was never refused {what}");
    }
}

/// Time that a booking or a block has at some resources.
struct Use {
    id: String,
    resources: Vec<String>,
    time: Range<Timestamp>,
}

/// What is asked of the host.
struct Wish<'a> {
    service: &'a str,
    start: Timestamp,
    /// A guest's start is a whole number of steps from a practitioner's opening.
    is_stepped: bool,
    required: Option<&'a str>,
    /// The booking that is moving, which is not in its own way.
    except: &'a str,
}

#[derive(Default)]
struct Model {
    bookings: Vec<Use>,
    blocks: Vec<Use>,
}

impl Model {
    /// For each of the service's lists, the resources that could meet `wish`.
    fn choices(&self, wish: &Wish<'_>) -> [Vec<&'static str>; 2] {
        let staff = if wish.service == "visit" { STAFF } else { &["ben"] };
        [staff, ROOMS].map(|list| {
            let mut free = list.to_vec();
            if let Some(required) = wish.required.filter(|id| list.contains(id)) {
                free.retain(|&id| id == required);
            }
            free.retain(|id| self.is_free(id, wish));
            free
        })
    }

    fn allows(&self, wish: &Wish<'_>) -> bool {
        self.choices(wish).iter().all(|free| !free.is_empty())
    }

    fn is_free(&self, resource: &str, wish: &Wish<'_>) -> bool {
        let shift = match resource {
            "cy" => at("10:15")..at("13:00"),
            "r2" => at("09:10")..at("14:00"),
            _ => at("08:00")..at("14:00"),
        };
        let start = wish.start;
        let is_working = shift.start <= start && start + TAKES <= shift.end;
        let is_on_step = start.since(shift.start).as_millis().is_multiple_of(30 * 60_000);
        let is_in_the_way = |other: &Use| {
            let overlaps = other.time.start < start + WITH_BUFFER && start < other.time.end;
            overlaps && other.id != wish.except && other.resources.iter().any(|it| it == resource)
        };
        is_working
            && (is_on_step || !wish.is_stepped || ROOMS.contains(&resource))
            && !self.bookings.iter().chain(&self.blocks).any(is_in_the_way)
    }

    /// Checks the host's answer to `wish`, which is the booking or a refusal, and notes it.
    fn settle(&mut self, wish: &Wish<'_>, answer: Result<Entry, Refusal>) -> bool {
        let entry = match answer {
            Ok(entry) => entry,
            Err(refusal) => {
                assert!(!self.allows(wish), "{} is free, but: {refusal}", wish.start);
                assert!(refusal.is(Reason::SlotTaken) || refusal.is(Reason::SlotNotOffered));
                return false;
            }
        };
        let resources = ids(&entry);
        assert_eq!(resources.len(), 2);
        assert_eq!(entry.booking.slot.start, wish.start);
        for (given, free) in resources.iter().zip(self.choices(wish)) {
            assert!(free.contains(&given.as_str()), "{given} is not free at {}", wish.start);
        }
        let id = entry.booking.booking_id.to_string();
        self.bookings.retain(|known| known.id != id);
        self.bookings.push(Use { id, resources, time: wish.start..wish.start + WITH_BUFFER });
        true
    }
}

struct Walk {
    random: Rng,
    model: Model,
    /// The guest is at one node and the owner at another.
    guest: Agent,
    owners_node: Node,
    receipts: Vec<Receipt>,
}

impl Walk {
    async fn new(database: &Database, seed: u64) -> Self {
        let node = || {
            let host = Host::new(FILE.parse().unwrap(), key("host"), Vec::new()).unwrap();
            Node::with(database, [host], Settings::default().with_limits(Limits::NONE))
        };
        Self {
            random: Rng::with_seed(seed),
            model: Model::default(),
            guest: node().agent("guest").await,
            owners_node: node(),
            receipts: Vec::new(),
        }
    }

    /// Tries one thing, and returns its name and whether it was done.
    async fn step(&mut self) -> (&'static str, bool) {
        let start = at("08:00") + Duration::minutes(15 * self.random.u32(..23));
        let service = SERVICES[usize::from(self.random.u8(..4) == 0)];
        let resource = self.random.choice([STAFF, ROOMS].concat()).unwrap();
        let booking = self.some_booking().await;
        match (self.random.u8(..20), booking) {
            (0..4, Some(entry)) if entry.booking.slot.start != start => {
                let name = if entry.by_owner { "owner-move" } else { "move" };
                (name, self.move_to(&entry, start).await)
            }
            (4..7, Some(entry)) => ("assign", self.assign(&entry, resource).await),
            (7..10, Some(entry)) => ("cancel", self.cancel(entry.booking).await),
            (10..12, _) => ("block", self.block_or_unblock(resource, start).await),
            (12..15, _) => ("owner-book", self.book_as_owner(start, resource).await),
            _ => ("book", self.book(service, start).await),
        }
    }

    async fn book(&mut self, service: &str, start: Timestamp) -> bool {
        let wish = Wish { service, start, is_stepped: true, required: None, except: "" };
        let booked = book_at(&self.guest, service, start).await;
        let answer = self.note_receipt(booked).await;
        self.model.settle(&wish, answer)
    }

    async fn book_as_owner(&mut self, start: Timestamp, resource: &str) -> bool {
        let required = self.random.bool().then_some(resource);
        let wish = Wish { service: "visit", start, is_stepped: false, required, except: "" };
        let request = OwnerBooking {
            request_id: TokenId::from_random(self.random.u128(..).to_be_bytes()),
            service_id: "visit".parse().unwrap(),
            start,
            guest: Guest { name: Some(label("Caller")), ..Guest::default() },
            resources: required.into_iter().map(label).collect(),
            address: None,
        };
        let answer = self.act(OwnerAction::Book(request.into())).await;
        self.model.settle(&wish, answer.map(|outcome| outcome.entry.unwrap()))
    }

    async fn move_to(&mut self, entry: &Entry, start: Timestamp) -> bool {
        let Booking { booking_id, service_id, sequence, .. } = &entry.booking;
        let wish = Wish {
            service: service_id.as_str(),
            start,
            is_stepped: !entry.by_owner,
            required: None,
            except: booking_id.as_str(),
        };
        let action = OwnerAction::Move {
            booking_id: booking_id.clone(),
            sequence: *sequence,
            start,
            resources: Vec::new(),
        };
        let mut answer = self.act(action).await.map(|outcome| outcome.entry.unwrap());
        if !entry.by_owner {
            assert_eq!(answer.unwrap_err().reason.as_str(), "signed_by_guest");
            let current = self.guest.read(self.receipt_of(entry)).await.unwrap();
            let moved = match self.guest.propose_change(&current, start).await {
                Ok(offer) => self.guest.accept_change(&current, &offer).await,
                Err(error) => Err(error),
            };
            answer = self.note_receipt(moved).await;
        }
        if let Ok(moved) = &answer {
            assert_eq!(moved.reference(), entry.reference());
            for own in ids(entry).iter().filter(|own| self.model.is_free(own, &wish)) {
                assert!(ids(moved).contains(own), "{own} was free, but did not keep the booking");
            }
        }
        self.model.settle(&wish, answer)
    }

    async fn assign(&mut self, entry: &Entry, resource: &str) -> bool {
        let Booking { booking_id, service_id, sequence, slot, .. } = &entry.booking;
        let action = OwnerAction::Assign {
            booking_id: booking_id.clone(),
            sequence: *sequence,
            resource: label(resource),
        };
        let answer = self.act(action).await;
        if ids(entry).iter().any(|own| own == resource) {
            return answer.unwrap().repeated;
        }
        if service_id.as_str() == "visit-ben" && STAFF.contains(&resource) {
            assert_eq!(answer.unwrap_err().reason.as_str(), "unsuitable_resource");
            return false;
        }
        let wish = Wish {
            service: service_id.as_str(),
            start: slot.start,
            is_stepped: false,
            required: Some(resource),
            except: booking_id.as_str(),
        };
        let answer = answer.map(|outcome| outcome.entry.unwrap());
        if let Ok(assigned) = &answer {
            assert_eq!(assigned.booking, entry.booking, "reassigning changed the terms");
        }
        self.model.settle(&wish, answer)
    }

    async fn cancel(&mut self, booking: Booking) -> bool {
        let Booking { booking_id, sequence, .. } = booking;
        self.model.bookings.retain(|known| known.id != booking_id.as_str());
        !self.act(OwnerAction::CancelAsSeen { booking_id, sequence }).await.unwrap().repeated
    }

    async fn block_or_unblock(&mut self, resource: &str, from: Timestamp) -> bool {
        if self.model.blocks.len() >= 2 {
            let id = self.model.blocks.remove(0).id.parse().unwrap();
            return !self.act(OwnerAction::Unblock { id }).await.unwrap().repeated;
        }
        let to = from + Duration::minutes(self.random.u32(1..120));
        let action = OwnerAction::BlockResource { resource: label(resource), from, to, note: None };
        let id = self.act(action).await.unwrap().block.unwrap().id.to_string();
        self.model.blocks.push(Use { id, resources: vec![resource.into()], time: from..to });
        true
    }

    /// Checks that the host has the model's bookings and no others, and lists the model's free starts.
    async fn check(&self) {
        let view = self.view().await;
        assert_eq!(view.stranded, []);
        let shown = |entry: &Entry| (entry.booking.slot.start, ids(entry));
        let known = |booking: &Use| (booking.time.start, booking.resources.clone());
        assert_eq!(view.bookings.len(), self.model.bookings.len());
        assert_eq!(
            view.bookings.iter().map(shown).collect::<BTreeSet<_>>(),
            self.model.bookings.iter().map(known).collect()
        );

        for service in SERVICES {
            let mut free: Vec<_> =
                (0..96).map(|fives| at("07:00") + Duration::minutes(5 * fives)).collect();
            free.retain(|&start| {
                let wish = Wish { service, start, is_stepped: true, required: None, except: "" };
                self.model.allows(&wish)
            });
            let id = service.parse().unwrap();
            let listed = self.guest.slots(&id, at("00:00")..at("23:00")).await.unwrap();
            assert_eq!(listed.iter().map(|it| it.slot.start).collect::<Vec<_>>(), free);
        }
    }

    async fn some_booking(&mut self) -> Option<Entry> {
        // The model's order, since the host breaks ties by id, which is random.
        let id = self.random.choice(&self.model.bookings)?.id.clone();
        Some(self.entry(&id).await)
    }

    async fn note_receipt(&mut self, answer: Result<Receipt, Error>) -> Result<Entry, Refusal> {
        match answer {
            Ok(receipt) => {
                let entry = self.entry(receipt.booking().booking_id.as_str()).await;
                self.receipts.push(receipt);
                Ok(entry)
            }
            Err(error) => Err(error.refusal().unwrap_or_else(|| panic!("{error}")).clone()),
        }
    }

    async fn entry(&self, id: &str) -> Entry {
        let mut bookings = self.view().await.bookings.into_iter();
        bookings.find(|entry| entry.booking.booking_id.as_str() == id).unwrap()
    }

    fn receipt_of(&self, entry: &Entry) -> &Receipt {
        let is_its = |it: &&Receipt| it.booking().booking_id == entry.booking.booking_id;
        self.receipts.iter().rfind(is_its).unwrap()
    }

    async fn view(&self) -> OwnerView {
        let day = OwnerQuery { from: at("00:00"), to: at("23:00") };
        self.owners_node.server.view(&"shop".parse().unwrap(), day).await.unwrap()
    }

    async fn act(&self, action: OwnerAction) -> Result<OwnerOutcome, Refusal> {
        self.owners_node.server.act(&"shop".parse().unwrap(), action).await
    }
}

fn ids(entry: &Entry) -> Vec<String> {
    entry.resources.iter().map(|resource| resource.id.to_string()).collect()
}

fn label(text: &str) -> Label {
    text.parse().unwrap()
}
