//! The runner as a guest of one host: its keys, its requests, and what earlier checks left.

use std::collections::BTreeMap;

use canonical_jose::{PrivateKey, Sha256Digest};
use futures_util::future::join_all;
use schcp_client::{Client, Host};
use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    Access, AvailableSlot, BookingId, Capability, ClosedMandate, DiscoveryDocument, Duration,
    HoldId, Length, MAX_BODY_BYTES, PlaceKind, Reason, Service, ServiceId, Timestamp,
};
use serde_json::{Value, json};

use super::audit::{Audit, GUEST_NAME, GUEST_NOTE};
use super::checks::hold::needs_bookable_service;
use super::ledger::Ledger;
use super::reply::Reply;
use super::request::{Call, Mandate, Route, Signed, fresh_key, principal_id};
use super::verdict::{Verdict, skip_if};
use super::wire::Wire;
use super::{Depth, Runner, SetupError};

pub(super) const HOLD_TTL: Duration = Duration::minutes(5);

pub(super) struct Session {
    pub(super) options: Runner,
    pub(super) wire: Wire,
    pub(super) host: Host,
    pub(super) agent: PrivateKey,
    pub(super) principal: PrivateKey,
    /// The service to ask about, which may be one that cannot be booked.
    pub(super) service: Service,
    pub(super) ledger: Ledger,
    pub(super) audit: Audit,
    pub(super) left: Left,
    client: Client,
}

/// What checks leave for later ones.
#[derive(Default)]
pub(super) struct Left {
    pub(super) slots: Option<Vec<AvailableSlot>>,
    /// By its start, whether a slot had a single place left, so that one hold takes it off the list.
    pub(super) is_last_place: BTreeMap<Timestamp, bool>,
    pub(super) offer: Option<Offer>,
    pub(super) receipt: Option<Receipt>,
    pub(super) change: Option<Offer>,
    pub(super) meeting_offer: Option<Offer>,
    /// The requests that made the booking, proposed its move, moved it and cancelled it.
    pub(super) confirmed: Option<Done>,
    pub(super) proposed: Option<Done>,
    pub(super) moved: Option<Done>,
    pub(super) cancelled: Option<Done>,
    /// An early request, whose nonce the host must still know at the end.
    pub(super) early: Option<Done>,
    /// The host is for contacts only, and has said that the principal is none.
    pub(super) is_stranger: bool,
}

/// A request that the host granted.
#[derive(Clone)]
pub(super) struct Done {
    pub(super) call: Call,
    pub(super) reply: Reply,
}

impl Session {
    pub(super) fn new(options: Runner, wire: Wire, host: Host) -> Result<Self, SetupError> {
        getrandom::u32()?;
        let services = &host.document().services;
        let service = match &options.service {
            Some(id) => host.document().service(id).ok_or_else(|| {
                SetupError::NoSuchService(services.iter().map(|it| it.id.clone()).collect())
            })?,
            None => services
                .iter()
                .find(|it| it.duration != Length::Open && it.location == PlaceKind::Host)
                .unwrap_or(&services[0]),
        };
        Ok(Self {
            service: service.clone(),
            agent: options.agent_key.clone().unwrap_or_else(fresh_key),
            principal: options.principal_key.clone().unwrap_or_else(fresh_key),
            client: options.client(),
            ledger: Ledger::default(),
            audit: Audit::new(host.clone()),
            left: Left::default(),
            options,
            wire,
            host,
        })
    }

    pub(super) fn document(&self) -> &DiscoveryDocument {
        self.host.document()
    }

    pub(super) fn now(&self) -> Timestamp {
        self.client.now()
    }

    pub(super) fn is_contacts_only(&self) -> bool {
        self.document().policies.access == Access::Contacts
    }

    pub(super) fn needs_closed_mandate(&self) -> bool {
        self.document().policies.closed_mandate == ClosedMandate::Always
    }

    pub(super) fn lists(&self, capability: Capability) -> bool {
        self.document().capabilities.contains(&capability)
    }

    pub(super) fn is_thorough(&self) -> bool {
        self.options.depth == Depth::Thorough
    }

    /// At a contacts-only host, the answer that a valid request should get depends on this.
    pub(super) async fn learn_whether_admitted(&mut self) {
        if !self.is_contacts_only() {
            return;
        }
        self.left.is_stranger = true;
        if self.options.principal_key.is_some() {
            let answer = self.send(&self.decoy(Route::Availability)).await;
            self.left.is_stranger = answer.is_ok_and(|reply| reply.is(Reason::NotAContact));
        }
    }

    /// A run that booked nothing has left most rules untested, and its user should know.
    pub(super) fn why_nothing_was_booked(&self) -> Option<String> {
        if self.ledger.has_booked {
            return None;
        }
        let is_person = self.document().host.owner.is_some();
        let at_host = self.document().services.iter().find(|it| it.location == PlaceKind::Host);
        let why = match at_host {
            _ if self.options.dry_run => "this is a dry run; leave out --dry-run to book".into(),
            _ if !self.options.only.0.is_empty() => {
                "the chosen checks made no booking; leave out --only to run them all".into()
            }
            _ if is_person => {
                "a person's calendar takes only meetings; give a contact's key with --principal-key"
                    .into()
            }
            _ if self.is_contacts_only() => {
                "the runner books only at a public host; test a copy whose access is public".into()
            }
            None => {
                "no service is at the host's own place; --thorough books at a made-up one".into()
            }
            Some(other) if needs_bookable_service(self).is_err() => {
                format!(
                    "{} is not one to book unasked; try --service {}",
                    self.service.id, other.id
                )
            }
            _ if self.left.slots.as_ref().is_some_and(Vec::is_empty) => {
                "no slot is free after the lead time; try fewer --lead-hours or another --service"
                    .into()
            }
            _ => "no hold was granted and confirmed; see hold.offer and confirm.receipt".into(),
        };
        Some(why)
    }
}

/// Valid requests. Holds are made under an open mandate, and bookings managed under one for them.
impl Session {
    /// A request by the run's principal, under a mandate with every scope and no constraint.
    pub(super) fn call(&self, route: Route, id: Option<String>, body: Option<Value>) -> Call {
        let endpoint = &self.document().endpoint;
        let mut call = Call::new(endpoint, route, id, &self.agent);
        call.mandate = Some(Mandate::new(&self.principal, &self.agent, endpoint));
        if let Some(body) = body {
            call.set_body(body.to_string());
        }
        call
    }

    /// A request that the run's principal signs with their own key, and names them in `body` (§10.1).
    pub(super) fn own_call(&self, route: Route, body: Value) -> Call {
        let mut call = Call::new(&self.document().endpoint, route, None, &self.principal);
        call.set_body(body.to_string());
        call.set("principal", principal_id(&self.principal));
        call
    }

    /// It has a mandate only at a host that needs one.
    pub(super) fn query(&self, service: &ServiceId, from: Timestamp, to: Timestamp) -> Call {
        let body = json!({"service_id": service, "from": from, "to": to});
        let mut call = self.call(Route::Availability, None, Some(body));
        if !self.is_contacts_only() {
            call.mandate = None;
        }
        call
    }

    /// A short hold, at a test place if the service needs one.
    pub(super) fn hold_of(&self, service: &Service, start: Timestamp) -> Call {
        let mut body = json!({"service_id": service.id, "start": start, "ttl": HOLD_TTL});
        match service.location {
            PlaceKind::Host => {}
            PlaceKind::Guest => {
                body["place"] = json!({"kind": "guest", "address": "SchCP conformance test"});
            }
            PlaceKind::Elsewhere => {
                body["place"] = json!({"kind": "elsewhere", "name": "SchCP conformance test"});
            }
        }
        self.open_call(Route::Hold, None, Some(body))
    }

    pub(super) fn hold(&self, free: AvailableSlot) -> Call {
        self.hold_of(&self.service, free.slot.start)
    }

    pub(super) fn release(&self, id: &HoldId) -> Call {
        self.open_call(Route::Release, Some(id.to_string()), None)
    }

    /// Its guest's details tell any staff who see the booking what it is.
    pub(super) fn confirm_of(&self, id: &HoldId, offer_sha256: Sha256Digest) -> Call {
        let guest = json!({"name": GUEST_NAME, "note": GUEST_NOTE});
        let body = json!({"offer_sha256": offer_sha256, "guest": guest});
        self.open_call(Route::Confirm, Some(id.to_string()), Some(body))
    }

    /// Under an open mandate. See [`Self::approved`].
    pub(super) fn confirm(&self, offer: &Offer) -> Call {
        self.confirm_of(&offer.claims().hold_id, offer.sha256())
    }

    /// `call` with its mandate closed on `offer`, if the host needs that.
    pub(super) fn approved(&self, mut call: Call, offer: &Offer) -> Call {
        if self.needs_closed_mandate() {
            call.root().limit("offer_sha256", offer.sha256());
        }
        call
    }

    pub(super) fn read(&self, id: &BookingId) -> Call {
        self.managing_call(Route::Read, id, None)
    }

    pub(super) fn cancel(&self, id: &BookingId) -> Call {
        self.managing_call(Route::Cancel, id, Some(json!({})))
    }

    pub(super) fn change_offer(&self, id: &BookingId, start: Timestamp) -> Call {
        self.managing_call(Route::ChangeOffer, id, Some(json!({"start": start})))
    }

    /// Under an open mandate. See [`Self::approved`].
    pub(super) fn change(&self, id: &BookingId, sequence: u32, offer_sha256: Sha256Digest) -> Call {
        let body = json!({"sequence": sequence, "offer_sha256": offer_sha256});
        self.managing_call(Route::Change, id, Some(body))
    }

    fn open_call(&self, route: Route, id: Option<String>, body: Option<Value>) -> Call {
        let mut call = self.call(route, id, body);
        call.root().set("scope", ["hold", "book"]);
        call
    }

    fn managing_call(&self, route: Route, id: &BookingId, body: Option<Value>) -> Call {
        let mut call = self.call(route, Some(id.to_string()), body);
        call.root().set("scope", ["cancel", "reschedule"]);
        call.root().limit("bookings", [id]);
        call
    }
}

/// Sending. The ledger hears of each request first, in case no answer comes.
impl Session {
    /// Sends `call`, and again with a new signature for as long as the host says to wait.
    pub(super) async fn send(&mut self, call: &Call) -> Verdict<Reply> {
        self.send_patiently(call, None).await
    }

    /// Sends the very bytes that were sent before, nonce and all.
    pub(super) async fn resend(&mut self, call: &Call, earlier: &Reply) -> Verdict<Reply> {
        self.send_patiently(call, Some(&earlier.sent)).await
    }

    /// Sends requests at the same moment. The answers are in their order.
    pub(super) async fn send_together(&mut self, sent: &[(Call, Signed)]) -> Verdict<Vec<Reply>> {
        for (call, _) in sent {
            self.ledger.sending(call);
        }
        let under_way = sent.iter().map(|(_, it)| self.wire.exchange(it.clone(), MAX_BODY_BYTES));
        let exchanges = join_all(under_way).await;
        let mut replies = Vec::new();
        for ((call, _), exchange) in sent.iter().zip(exchanges) {
            let reply = self.wire.note(exchange);
            if let Ok(reply) = &reply {
                // An earlier answer may have settled it, and this one may name another hold.
                self.ledger.sending(call);
                self.ledger.answered(call, reply, false);
                self.audit.observe_out_of_order(call, reply, self.now());
            }
            replies.push(reply);
        }
        let replies = replies.into_iter().collect::<Verdict<Vec<_>>>()?;
        let is_throttled = replies.iter().any(|reply| reply.asks_to_wait().is_some());
        skip_if(is_throttled, "the host would not take that many requests at once")?;
        Ok(replies)
    }

    async fn send_patiently(&mut self, call: &Call, as_is: Option<&Signed>) -> Verdict<Reply> {
        let mut waits = 0;
        loop {
            let signed = match as_is {
                Some(signed) => signed.clone(),
                None => call.sign(self.now())?,
            };
            let is_repeat = self.ledger.sending(call);
            let exchange = self.wire.exchange(signed, call.route.max_answer_bytes()).await;
            let reply = self.wire.note(exchange)?;
            self.ledger.answered(call, &reply, is_repeat);
            self.audit.observe(call, &reply, self.now());
            if !self.wire.wait_if_told(&reply, &mut waits).await? {
                return Ok(reply);
            }
        }
    }
}
