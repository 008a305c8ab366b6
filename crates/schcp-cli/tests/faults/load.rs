//! Guests who book without pause, and the audit of all that they were told.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, stream};
use schcp_client::{Agent, Owner};
use schcp_contracts::News;
use schcp_types::{Booking, BookingId, OwnerAction, WebhookType};
use tokio::task::JoinSet;

use crate::guests::{Exchange, Street, Tally, guest, holding, is_replay};
use crate::shop::{Inbox, SLOTS_A_DAY, Shop, key, setting, slot, until};

pub(crate) const GUESTS: usize = 6;

pub(crate) struct Load {
    street: Street,
    pub(crate) story: Arc<Story>,
    guests: JoinSet<()>,
}

/// Each booking has a slot of its own, so a request that takes effect twice is refused or shows.
pub(crate) struct Story {
    guest: Agent,
    owner: Owner,
    is_over: AtomicBool,
    slots_used: AtomicU32,
    /// Each booking that was seen through, as it was last acknowledged.
    pub(crate) finished: Mutex<Vec<Booking>>,
    owed: Mutex<Vec<(BookingId, WebhookType)>>,
}

impl Story {
    /// A hold, a confirmation and the owner's yes. The owner then cancels one in three.
    async fn book(&self) {
        let number = self.slots_used.fetch_add(1, SeqCst);
        let offer = self.guest.hold(&holding(number)).await.unwrap();
        let receipt = self.guest.confirm(&offer, None).await.unwrap();
        let id = || receipt.booking().booking_id.clone();
        let approve = OwnerAction::Approve { booking_id: id(), terms: offer.sha256() };
        let mut outcome = self.owner.act(&approve).await.unwrap();
        self.owed.lock().unwrap().push((id(), WebhookType::Confirmed));
        if number.is_multiple_of(3) {
            outcome = self.owner.act(&OwnerAction::Cancel { booking_id: id() }).await.unwrap();
            self.owed.lock().unwrap().push((id(), WebhookType::Cancelled));
        }
        self.finished.lock().unwrap().push(outcome.booking.unwrap());
    }

    /// Checks that the host has `acknowledged` and its time, and returns how many more slots are taken.
    pub(crate) async fn find(&self, acknowledged: &[Booking]) -> usize {
        let days = self.slots_used.load(SeqCst).div_ceil(SLOTS_A_DAY);
        let (mut listed, mut taken) = (BTreeMap::new(), BTreeSet::new());
        for first in (0..days).map(|day| day * SLOTS_A_DAY) {
            let day = slot(first)..slot(first + SLOTS_A_DAY);
            for entry in self.owner.view(day.clone()).await.unwrap().bookings {
                let twin = listed.insert(entry.booking.slot.start, entry.booking);
                assert_eq!(twin, None, "a slot is booked twice");
            }
            taken.extend((first..first + SLOTS_A_DAY).map(slot));
            for free in self.guest.slots(&holding(0).service_id, day).await.unwrap() {
                taken.remove(&free.slot.start);
            }
        }
        assert!(listed.keys().all(|start| taken.contains(start)), "a booked slot is offered");
        for booking in acknowledged {
            let standing = Some(booking).filter(|booking| !booking.status.has_ended());
            assert_eq!(listed.get(&booking.slot.start), standing);
            assert_eq!(taken.remove(&booking.slot.start), standing.is_some());
        }
        taken.len()
    }
}

impl Load {
    pub(crate) async fn start(street: &Street) -> Self {
        let guest = guest(&street.client()).await.with_webhook(Inbox::URL.parse().unwrap());
        let story = Arc::new(Story {
            owner: Owner::new(street.client(), guest.host().clone(), key("agent")),
            guest,
            is_over: false.into(),
            slots_used: 0.into(),
            finished: Mutex::default(),
            owed: Mutex::default(),
        });
        let book = |story: Arc<Story>| async move {
            while !story.is_over.load(SeqCst) {
                story.book().await;
            }
        };
        let guests = (0..GUESTS).map(|_| book(story.clone())).collect();
        Self { street: street.clone(), story, guests }
    }

    /// Waits until one of the counts has risen `by` so much.
    pub(crate) async fn sees(&mut self, by: u32, count: fn(Tally) -> u32) {
        let target = count(self.street.traffic().tally) + by;
        until("the guests get that far", || {
            assert!(self.guests.try_join_next().is_none(), "a guest has failed");
            count(self.street.traffic().tally) >= target
        })
        .await;
    }

    /// Lets each guest finish the booking that they have begun.
    pub(crate) async fn stop(&mut self) {
        self.story.is_over.store(true, SeqCst);
        std::mem::take(&mut self.guests).join_all().await;
    }

    /// Checks that the host has all that it acknowledged and no more, and sends all that it owes.
    pub(crate) async fn audit(mut self, shop: &Shop) -> Tally {
        self.stop().await;
        let (tally, finished) =
            (self.street.traffic().tally, self.story.finished.lock().unwrap().clone());
        assert_eq!(self.story.find(&finished).await, 0, "time is kept for nobody");
        let exchanges = std::mem::take(&mut self.street.traffic().exchanges);
        replay(&self.street, &exchanges).await;

        // An attempt that was cut short is next made in 30 s, which only the long run waits for.
        if setting("SCHCP_KILLS").is_none() {
            shop.sql("UPDATE outbox SET due = 0");
        }
        let mut owed = self.story.owed.lock().unwrap().clone();
        let (mut events, mut deliveries) = (BTreeSet::new(), 0);
        until("every webhook has arrived", || {
            for webhook in shop.inbox.take() {
                let news = News::verify(&webhook, self.story.guest.host().keys()).unwrap();
                let about = (news.receipt().booking().booking_id.clone(), news.kind());
                deliveries += 1;
                if events.insert(news.id().to_string()) {
                    let index = owed.iter().position(|owed| *owed == about);
                    owed.swap_remove(index.expect("an event is doubled, or never happened"));
                }
            }
            owed.is_empty()
        })
        .await;
        let (bookings, writes, events) = (finished.len(), exchanges.len(), events.len());
        println!(
            "{bookings} bookings, {writes} writes, {events} webhooks in {deliveries} deliveries"
        );
        println!("{tally:?}");
        tally
    }
}

/// Checks that each request, sent again, gets its first answer byte for byte.
pub(crate) async fn replay(street: &Street, exchanges: &[Exchange]) {
    let again = async |(request, first): &Exchange| {
        let again = street.insist(request).await;
        assert!(is_replay(&again), "{} was performed again", request.uri());
        assert_eq!((again.status(), again.body()), (first.status(), first.body()));
    };
    stream::iter(exchanges).map(again).buffer_unordered(GUESTS).collect().await
}
