//! The rules that hold for every answer, checked wherever one is seen.
//!
//! So a check that sends a request need only judge what that request is about, and a fault in
//! an offer or an event is blamed on its own rule.

mod answers;
mod bookings;
mod offers;
mod slots;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use canonical_jose::Sha256Digest;
use conformance_report::Evidence;
use http::header::{HOST, TRANSFER_ENCODING};
use schcp_client::Host;
use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    BookingId, Consent, DiscoveryDocument, Duration, ListReply, Money, RevokeReply, ServiceId,
    Timestamp,
};

pub(super) use self::answers::{GUEST_EMAIL, GUEST_NAME, GUEST_NOTE, well_shaped};
use super::reply::Reply;
use super::request::{Call, Route};
use super::verdict::{Miss, Verdict, skip};

/// A host that takes our signatures has a clock within 300 s of ours, and an answer takes time.
const CLOCK_TOLERANCE: Duration = Duration::seconds(330);

/// A rule that the audit watches. Each is a check in the catalogue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Watch {
    Version,
    MediaType,
    Schema,
    Privacy,
    Ids,
    ReplayMark,
    SlotOrder,
    SlotWindow,
    SlotLength,
    SlotPrice,
    SlotNotice,
    OfferToken,
    OfferTerms,
    OfferAgreement,
    OfferLifetime,
    ReceiptToken,
    ReceiptTerms,
    BookingState,
    Event,
    ExactLimits,
    RefusalStatus,
    RefusalShape,
}

pub(super) struct Audit {
    host: Host,
    tallies: BTreeMap<Watch, Tally>,
    /// The exchange that is being looked at.
    evidence: Evidence,
    /// The latest time that the host is known to have reached.
    host_time: Option<Timestamp>,
    used_keys: BTreeSet<String>,
    hold_ids: BTreeSet<String>,
    listed_totals: HashMap<(ServiceId, Timestamp), Option<Money>>,
    offers: HashMap<Sha256Digest, Offer>,
    /// How the guest agreed to each offer that it accepted.
    consents: HashMap<Sha256Digest, Consent>,
    receipts: BTreeMap<BookingId, Receipt>,
}

#[derive(Default)]
struct Tally {
    looks: usize,
    first_fault: Option<(String, Evidence)>,
}

/// An exchange with the endpoint.
#[derive(Clone, Copy)]
struct Seen<'a> {
    call: &'a Call,
    reply: &'a Reply,
    now: Timestamp,
    /// Whether the host made the answer just now, and after every earlier one.
    is_latest: bool,
}

impl Audit {
    pub(super) fn new(host: Host) -> Self {
        Self {
            host,
            tallies: BTreeMap::new(),
            evidence: Evidence::default(),
            host_time: None,
            used_keys: BTreeSet::new(),
            hold_ids: BTreeSet::new(),
            listed_totals: HashMap::new(),
            offers: HashMap::new(),
            consents: HashMap::new(),
            receipts: BTreeMap::new(),
        }
    }

    pub(super) fn observe(&mut self, call: &Call, reply: &Reply, now: Timestamp) {
        let is_repeat = self.look_at_replay_mark(call, reply);
        let is_latest = !is_repeat && !reply.is_replayed();
        self.look_at(Seen { call, reply, now, is_latest });
    }

    /// For one of several requests that were under way at once.
    pub(super) fn observe_out_of_order(&mut self, call: &Call, reply: &Reply, now: Timestamp) {
        self.look_at(Seen { call, reply, now, is_latest: false });
    }

    /// Records what a check saw of a watched rule.
    pub(super) fn record(&mut self, watch: Watch, reply: &Reply, verdict: Verdict<()>) {
        self.evidence = reply.evidence.clone();
        self.note(watch, verdict);
    }

    pub(super) fn latest_receipt(&self, id: &BookingId) -> Option<&Receipt> {
        self.receipts.get(id)
    }

    /// How a watched rule fared, and the exchange that broke it.
    pub(super) fn verdict(&self, watch: Watch) -> (Verdict, Evidence) {
        match self.tallies.get(&watch) {
            None => (skip("no answer of that kind was seen"), Evidence::default()),
            Some(Tally { looks, first_fault: None }) => {
                (Ok(format!("held all {looks} times that it applied")), Evidence::default())
            }
            Some(Tally { first_fault: Some((cause, evidence)), .. }) => {
                (Err(cause.into()), evidence.clone())
            }
        }
    }

    fn look_at(&mut self, seen: Seen<'_>) {
        // Whatever stands in front of the host may answer such a request itself.
        let headers = &seen.call.headers;
        if headers.contains_key(HOST) || headers.contains_key(TRANSFER_ENCODING) {
            return;
        }
        self.evidence = seen.reply.evidence.clone();
        self.look_at_answer(seen);
        if !seen.reply.status.is_success() {
            return;
        }
        match seen.call.route {
            Route::Availability => self.look_at_slots(seen),
            Route::Hold | Route::Release => self.look_at_hold(seen),
            Route::ChangeOffer => self.look_at_proposal(seen),
            Route::List => drop(self.body::<ListReply>(seen)),
            Route::Revoke => drop(self.body::<RevokeReply>(seen)),
            _ => self.look_at_booking(seen),
        }
    }

    /// Counts a look at a rule, and passes on what was read if the rule held.
    fn note<T>(&mut self, watch: Watch, verdict: Verdict<T>) -> Option<T> {
        if let Err(Miss::Skip(_)) = verdict {
            return None;
        }
        let tally = self.tallies.entry(watch).or_default();
        tally.looks += 1;
        if let Err(Miss::Fail(cause)) = &verdict {
            tally.first_fault.get_or_insert_with(|| (cause.clone(), self.evidence.clone()));
        }
        verdict.ok()
    }

    fn document(&self) -> &DiscoveryDocument {
        self.host.document()
    }

    /// Whether `time`, which the host gives as the present, is.
    fn expect_current(&mut self, what: &str, time: Timestamp, seen: Seen<'_>) -> Verdict<()> {
        /// Tokens have whole seconds, and a host's nodes may differ a little.
        const SLACK: Duration = Duration::seconds(2);
        if !seen.is_latest {
            return Ok(());
        }
        if time.since(seen.now).max(seen.now.since(time)) > CLOCK_TOLERANCE {
            return Err(format!("{what}: expected about {}, got {time}", seen.now).into());
        }
        if let Some(reached) = self.host_time.filter(|reached| reached.since(time) >= SLACK) {
            return Err(format!("{what}: expected {reached} or later, got {time}").into());
        }
        self.host_time = self.host_time.max(Some(time));
        Ok(())
    }
}
