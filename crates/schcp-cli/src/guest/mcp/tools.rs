//! What each tool does and returns.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use agent_support::{Person, Refused};
use canonical_jose::Sha256Digest;
use crawlcheck_guard::Guard;
use public_http::Route;
use schcp_auth::{Action, Terms};
use schcp_client::{Agent, Client, Error, Host, Target};
use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    Access, Approved, HoldRequest, HostId, Label, Reason, Service, ServiceId, Slot, Timestamp,
};
use serde_json::{Value, json};

use super::arguments::{Book, Cancel, FindSlots, Hold, Move, Release, Show};
use super::credentials::Credentials;
use super::remedies::{explain, local, unusable};
use crate::guest::book::{means_no_booking, place_for};
use crate::guest::saved::SavedFile;
use crate::guest::{Window, choose_service, target};
use crate::{home, local_time, system};

/// More would crowd a model's context, and it can ask from a later time.
const MAX_SLOTS: usize = 40;

#[derive(Clone)]
pub(super) struct Tools(Arc<Shared>);

struct Shared {
    credentials: Credentials,
    /// With no guard, for reaching a booking that must stay cancellable.
    plain: Client,
    guarded: Option<(Client, Guard, bool)>,
    routes: Vec<Route>,
    /// Holds and change offers that have not expired.
    offers: Mutex<HashMap<Sha256Digest, (Host, Offer)>>,
}

impl Tools {
    pub(super) fn new(
        credentials: Credentials,
        plain: Client,
        routes: Vec<Route>,
        guard: Option<Guard>,
        allow_warn: bool,
    ) -> Self {
        let guarded = guard
            .map(|guard| (plain.clone().with_guard(guard.clone(), allow_warn), guard, allow_warn));
        Self(Arc::new(Shared { credentials, plain, guarded, routes, offers: Mutex::default() }))
    }

    pub(super) async fn find_slots(
        self,
        asked: FindSlots,
        person: Person,
    ) -> Result<Value, Refused> {
        let (host, service) = self.find(&asked.host, asked.host_id, asked.service, &person).await?;
        let window = Window { from: asked.from, to: asked.to }
            .resolve(host.document().host.timezone, system::now());
        let Range { start: from, end: to } = window.map_err(unusable)?;
        let agent = match host.document().policies.access {
            Access::Contacts => self.agent(&host, None, &person)?,
            Access::Public => self.0.credentials.unmandated(self.client(&person), host.clone()),
        };
        let request = schcp_types::AvailabilityRequest { service_id: service.id.clone(), from, to };
        let page = agent.availability(&request).await.map_err(self.at(&host))?;
        let slots = page.slots.iter().take(MAX_SLOTS).map(|free| {
            json!({ "start": free.slot.start, "when": local_time::show_slot(free.slot, page.timezone), "total": free.total })
        });
        Ok(json!({
            "host": host.document().host.name,
            "only_the_operator_vouches_for_it": host.authorization() == schcp_types::Authorization::OperatorAsserted,
            "service": service,
            "slots": slots.collect::<Vec<_>>(),
            "more_from": page.slots.get(MAX_SLOTS).map(|next| next.slot.start).or(page.more_from),
        }))
    }

    pub(super) async fn hold(self, asked: Hold, person: Person) -> Result<Value, Refused> {
        let (host, service) = self.find(&asked.host, asked.host_id, asked.service, &person).await?;
        let start = time(&asked.start, &host)?;
        let place = place_for(&service, asked.address).map_err(unusable)?;
        let action = Action::Hold { terms: advertised(&service.id, start, &host) };
        let request = HoldRequest { service_id: service.id, start, ttl: None, place };
        let offer = self
            .agent(&host, Some(&action), &person)?
            .hold(&request)
            .await
            .map_err(self.at(&host))?;
        let when = local_time::show_slot(offer.claims().slot, host.document().host.timezone);
        let answer = json!({ "offer_sha256": offer.sha256(), "when": when, "expires_at": offer.claims().exp.instant(), "terms": offer.claims() });
        self.offers().insert(offer.sha256(), (host, offer));
        Ok(answer)
    }

    pub(super) async fn release(self, asked: Release, person: Person) -> Result<Value, Refused> {
        let (host, offer) = self.held(asked.offer_sha256)?;
        self.agent(&host, Some(&Action::Release), &person)?
            .release(&offer)
            .await
            .map_err(self.at(&host))?;
        self.offers().remove(&asked.offer_sha256);
        if let Some(unbooked) = self.file_of(&offer)? {
            std::fs::remove_file(&unbooked.path).map_err(|error| local(error.into()))?;
        }
        Ok(json!({ "status": "released" }))
    }

    pub(super) async fn book(self, asked: Book, person: Person) -> Result<Value, Refused> {
        let (host, offer) = self.held(asked.offer_sha256)?;
        let action = Action::Book { terms: offer.claims().into(), offer_sha256: offer.sha256() };
        let agent = self.agent(&host, Some(&action), &person)?;
        // Written first, so that a lost answer loses no booking. The person's own commands read it too.
        let (mut file, is_first_try) = match self.file_of(&offer)? {
            Some(file) => (file, false),
            None => {
                let file = home::path(home::KEY).and_then(|key| {
                    SavedFile::create(
                        &host,
                        &self.0.routes,
                        key,
                        offer.token(),
                        (asked.guest, None),
                        Approved::Limits,
                    )
                });
                let mut file = file.map_err(local)?;
                file.saved.agent = Some(agent.thumbprint());
                file.write().map_err(local).map(|()| (file, true))?
            }
        };
        match agent.confirm(&offer, file.saved.guest.clone()).await {
            Ok(receipt) => kept(&mut file, &receipt, &host),
            Err(error) => {
                let was_stopped = matches!(error, Error::Guard(_))
                    || error.is_refusal(Reason::OfferApprovalRequired);
                if means_no_booking(&error) || (is_first_try && was_stopped) {
                    std::fs::remove_file(&file.path).map_err(|error| local(error.into()))?;
                }
                Err(self.0.credentials.explain(error, &host, Some(&offer)))
            }
        }
    }

    pub(super) async fn show(self, asked: Show, person: Person) -> Result<Value, Refused> {
        let Some(reference) = asked.reference else {
            let row = |file: SavedFile| json!({ "reference": file.reference(), "host": file.saved.discovery.host.name, "booking": file.last_seen() });
            return Ok(json!({ "bookings": self.files()?.map(row).collect::<Vec<_>>() }));
        };
        let (mut file, host, receipt) = self.open(&reference, false, &person).await?;
        kept(&mut file, &receipt, &host)
    }

    pub(super) async fn change(self, asked: Move, person: Person) -> Result<Value, Refused> {
        let (mut file, host, current) = self.open(&asked.reference, false, &person).await?;
        let (booking, start) = (current.booking(), time(&asked.start, &host)?);
        // Called again after a lost answer.
        if start == booking.proposal.as_ref().map_or(booking.slot, |waiting| waiting.slot).start {
            return kept(&mut file, &current, &host);
        }
        let booking_id = booking.booking_id.clone();
        // The same offer again, so that the person's approval of it can be used.
        let is_wanted =
            |offer: &&Offer| offer.claims().slot.start == start && offer.follows(&current).is_ok();
        let standing = self.offers().values().map(|(_, offer)| offer).find(is_wanted).cloned();
        let offer = match standing {
            Some(offer) => offer,
            None => {
                self.offers().retain(|_, (_, offer)| offer.follows(&current).is_err());
                let action = Action::ProposeChange {
                    booking_id: booking_id.clone(),
                    terms: advertised(&booking.service_id, start, &host),
                };
                self.agent(&host, Some(&action), &person)?
                    .propose_change(&current, start)
                    .await
                    .map_err(self.at(&host))?
            }
        };
        self.offers().insert(offer.sha256(), (host.clone(), offer.clone()));
        let action = Action::AcceptChange {
            booking_id,
            terms: offer.claims().into(),
            offer_sha256: offer.sha256(),
        };
        let agent = self.agent(&host, Some(&action), &person)?;
        file.saved.offers.push(offer.token().clone());
        file.write().map_err(local)?;
        let moved = agent
            .accept_change(&current, &offer)
            .await
            .map_err(|error| self.0.credentials.explain(error, &host, Some(&offer)))?;
        self.offers().remove(&offer.sha256());
        kept(&mut file, &moved, &host)
    }

    pub(super) async fn cancel(self, asked: Cancel, person: Person) -> Result<Value, Refused> {
        let (mut file, host, current) = self.open(&asked.reference, true, &person).await?;
        let action = Action::Cancel { booking_id: current.booking().booking_id.clone() };
        let cancelled = self
            .agent(&host, Some(&action), &person)?
            .cancel(&current)
            .await
            .map_err(self.at(&host))?;
        kept(&mut file, &cancelled, &host)
    }

    async fn find(
        &self,
        host: &str,
        id: Option<HostId>,
        service: Option<ServiceId>,
        person: &Person,
    ) -> Result<(Host, Service), Refused> {
        let target = host
            .parse()
            .map_err(Into::into)
            .and_then(|named| target(named, id))
            .map_err(unusable)?;
        let host =
            self.client(person).discover(&target).await.map_err(|error| explain(error, None))?;
        let service = choose_service(host.document().services.iter(), service.as_ref());
        let service = service.map_err(unusable)?.clone();
        Ok((host, service))
    }

    /// One of this agent's bookings, as its host has it now.
    async fn open(
        &self,
        reference: &Label,
        is_cancelling: bool,
        person: &Person,
    ) -> Result<(SavedFile, Host, Receipt), Refused> {
        let file = self.files()?.find(|file| file.reference() == reference.as_str());
        let file = file.ok_or_else(|| {
            Refused::new(
                "unknown_booking",
                "you made no such booking",
                "Call show with no reference.",
            )
        })?;
        let host = self
            .0
            .plain
            .discover(&Target::Listing(file.saved.source.clone()))
            .await
            .map_err(|error| explain(error, None))?;
        let receipt = match file.last_word(&host).map_err(local)? {
            Ok(earlier) => {
                let action = Action::Read { booking_id: earlier.booking().booking_id.clone() };
                let agent = self.agent(&host, Some(&action), person)?;
                // Whatever the host now says of a booking, it can be cancelled.
                if is_cancelling {
                    agent.booking(&earlier.booking().booking_id).await
                } else {
                    agent.read(&earlier).await
                }
                .map(Some)
            }
            Err(offer) => self.agent(&host, None, person)?.find(&offer).await,
        };
        let never = || {
            Refused::new(
                "unknown_booking",
                "it was never booked",
                "Call book again, or hold another slot.",
            )
        };
        let receipt = receipt.map_err(self.at(&host))?.ok_or_else(never)?;
        if !is_cancelling {
            file.check_terms(&receipt, &host).map_err(self.at(&host))?;
        }
        Ok((file, host, receipt))
    }

    fn client(&self, person: &Person) -> Client {
        self.0.guarded.as_ref().map_or(self.0.plain.clone(), |(client, guard, allow_warn)| {
            client.clone().with_guard(person.confirming(guard), *allow_warn)
        })
    }

    fn agent(
        &self,
        host: &Host,
        action: Option<&Action>,
        person: &Person,
    ) -> Result<Agent, Refused> {
        self.0.credentials.agent(self.client(person), host.clone(), action)
    }

    fn at(&self, host: &Host) -> impl Fn(Error) -> Refused {
        |error| self.0.credentials.explain(error, host, None)
    }

    fn offers(&self) -> MutexGuard<'_, HashMap<Sha256Digest, (Host, Offer)>> {
        let mut offers = self.0.offers.lock().unwrap_or_else(PoisonError::into_inner);
        offers.retain(|_, (_, offer)| system::now() < offer.claims().exp.instant());
        offers
    }

    fn held(&self, offer: Sha256Digest) -> Result<(Host, Offer), Refused> {
        let held = self
            .offers()
            .get(&offer)
            .cloned()
            .filter(|(_, offer)| offer.claims().booking_id.is_none());
        held.ok_or_else(|| {
            Refused::new(
                "hold_expired",
                "no such hold stands",
                "Call show to see whether it was booked, or hold again.",
            )
        })
    }

    /// The model is shown only the bookings that it made.
    fn files(&self) -> Result<impl Iterator<Item = SavedFile>, Refused> {
        let own = Some(self.0.credentials.thumbprint());
        Ok(SavedFile::all()
            .map_err(local)?
            .into_iter()
            .flatten()
            .filter(move |file| file.saved.agent == own))
    }

    fn file_of(&self, offer: &Offer) -> Result<Option<SavedFile>, Refused> {
        Ok(self.files()?.find(|file| file.saved.offers.first() == Some(offer.token())))
    }
}

fn kept(file: &mut SavedFile, receipt: &Receipt, host: &Host) -> Result<Value, Refused> {
    file.keep(receipt, host).map_err(local)?;
    let (about, booking) = (&host.document().host, receipt.booking());
    Ok(
        json!({ "reference": file.reference(), "host": about.name, "when": local_time::show_slot(booking.slot, about.timezone), "booking": booking }),
    )
}

fn time(text: &str, host: &Host) -> Result<Timestamp, Refused> {
    local_time::parse(text, host.document().host.timezone).map_err(Refused::invalid_arguments)
}

/// What is known of the terms before there is an offer, for choosing a mandate.
fn advertised(service_id: &ServiceId, start: Timestamp, host: &Host) -> Terms {
    let total = host.document().service(service_id).and_then(|service| service.price);
    Terms { service_id: service_id.clone(), slot: Slot { start, end: None }, total }
}
