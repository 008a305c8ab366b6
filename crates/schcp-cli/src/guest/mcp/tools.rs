//! What the tools share, and those that come before a booking: `find_slots`, `hold` and `release`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use canonical_jose::Sha256Digest;
use cli_support::agent::{Person, Refused};
use schcp_client::{Booker, Error, Host, Offered, Permission, Target, place_for};
use schcp_types::{
    Authorization, AvailabilityRequest, DiscoveryDocument, HoldRequest, HostId, Reason, Service,
    ServiceId, Timestamp,
};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::arguments::{FindSlots, Hold, Release};
use super::clients::Clients;
use super::credentials::Credentials;
use super::remedies::{allow_command, explain, needs_allowing, needs_mandate, unusable};
use super::results;
use crate::guest::misuse::Misuse;
use crate::guest::{Window, choose_service, target};
use crate::{local_time, system};

/// More would crowd a model's context, and it can ask from a later time.
pub(super) const MAX_SLOTS: usize = 40;

#[derive(Clone)]
pub(super) struct Tools(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) credentials: Credentials,
    pub(super) clients: Clients,
    /// Tells the carrier that a meeting is likely to have news soon.
    pub(super) meeting_touched: Notify,
    /// Holds that have not expired.
    holds: Mutex<HashMap<Sha256Digest, Offered>>,
}

impl Tools {
    pub(super) fn new(credentials: Credentials, clients: Clients) -> Self {
        let meeting_touched = Notify::new();
        Self(Arc::new(Shared { credentials, clients, meeting_touched, holds: Mutex::default() }))
    }

    pub(super) async fn find_slots(
        self,
        asked: FindSlots,
        person: Person,
    ) -> Result<Value, Refused> {
        let (host, service) = self.find(&asked.host, asked.host_id, asked.service, &person).await?;
        let document = host.document();
        let window = Window { from: asked.from, to: asked.to };
        let window = window.resolve(document.host.timezone, system::now()).map_err(unusable)?;
        let service_id = service.id.clone();
        let request = AvailabilityRequest { service_id, from: window.start, to: window.end };

        let page = self.booker(&person).availability(&host, &request).await;
        let needed = Permission::to_look(system::now());
        let page = page.map_err(|error| self.refuse(error, document, Some(&needed)))?;
        let mut slots = Vec::new();
        for free in page.slots.iter().take(MAX_SLOTS) {
            let when = local_time::show_slot(free.slot, page.timezone);
            slots.push(json!({ "start": free.slot.start, "when": when, "total": free.total }));
        }
        let answer = json!({
            "host": document.host.name,
            "only_the_operator_vouches_for_it": host.authorization() == Authorization::OperatorAsserted,
            "service": service,
            "slots": slots,
            "more_from": page.slots.get(MAX_SLOTS).map(|next| next.slot.start).or(page.more_from),
        });
        Ok(results::with_what_is_asked(answer, document))
    }

    pub(super) async fn hold(self, asked: Hold, person: Person) -> Result<Value, Refused> {
        let (host, service) = self.find(&asked.host, asked.host_id, asked.service, &person).await?;
        let start = time(&asked.start, host.document())?;
        let place = place_for(&service, asked.address)
            .map_err(|cause| unusable(Misuse::Place(service.name, cause)))?;
        let request = HoldRequest { service_id: service.id, start, ttl: None, place };

        let booker = self.booker(&person);
        let offered = match booker.hold(&host, &request).await {
            Ok(offered) => offered,
            Err(error) if needs_mandate(&error) => {
                let terms = booker.quote(&host, &request.service_id, start).await;
                return Err(self.refuse(
                    error,
                    host.document(),
                    Some(&Permission::to_book(&terms)),
                ));
            }
            Err(error) => return Err(explain(error, None)),
        };
        let answer = results::with_what_is_asked(results::offer(&offered), host.document());
        self.holds().insert(offered.offer().sha256(), offered);
        Ok(answer)
    }

    pub(super) async fn release(self, asked: Release, person: Person) -> Result<Value, Refused> {
        let booker = self.booker(&person);
        let needed = Permission::to_release(system::now());
        if let Some(mut file) = self.open_offer(asked.offer_sha256).await? {
            let outcome = file.record.booking.release(&booker).await;
            // If it stays, the next look at it finds that it was never booked.
            let _ = file.keep();
            match outcome {
                Err(Error::Standing(_)) => return Err(already_booked(&file.reference())),
                Err(error) => return Err(self.refuse_for(&file, error, Some(&needed))),
                Ok(()) => {}
            }
        } else {
            let offered = self.held(asked.offer_sha256)?;
            let released = booker.release(&offered).await;
            released
                .map_err(|error| self.refuse(error, offered.host().document(), Some(&needed)))?;
        }
        self.holds().remove(&asked.offer_sha256);
        Ok(json!({ "status": "released" }))
    }

    /// The agent for one call, with the mandates as they are now.
    pub(super) fn booker(&self, person: &Person) -> Booker {
        let (mandates, _) = self.0.credentials.mandates();
        Booker::for_agent(self.0.clients.for_call(person), mandates)
    }

    /// With the command by which the person can grant what is `needed`, if a mandate is the cause.
    pub(super) fn refuse(
        &self,
        error: Error,
        host: &DiscoveryDocument,
        needed: Option<&Permission>,
    ) -> Refused {
        let credentials = &self.0.credentials;
        let command = match allow_command(host) {
            Some(allow) if credentials.is_assistant() && needs_allowing(&error) => Some(allow),
            _ => needed.map(|needed| credentials.command_for(needed, &host.endpoint)),
        };
        let has_none = matches!(&error, Error::NotAllowed(why) if why.is(Reason::MandateMissing));
        let mut refused = explain(error, command.as_deref());
        if has_none && let (_, Some(fault)) = credentials.mandates() {
            refused.reason += &format!("; {fault:#}");
        }
        refused
    }

    pub(super) fn held(&self, offer_sha256: Sha256Digest) -> Result<Offered, Refused> {
        let remedy = "Call show to see whether it was booked, or hold again.";
        let held = self.holds().get(&offer_sha256).cloned();
        held.ok_or_else(|| Refused::new("hold_expired", "no such hold stands", remedy))
    }

    async fn find(
        &self,
        host: &str,
        id: Option<HostId>,
        service: Option<ServiceId>,
        person: &Person,
    ) -> Result<(Host, Service), Refused> {
        let named: Target = host.parse().map_err(unusable)?;
        let target = target(named, id).map_err(unusable)?;
        let discovered = self.0.clients.for_call(person).discover(&target).await;
        let host = discovered.map_err(|error| explain(error, None))?;
        let service = choose_service(host.document().services.iter(), service.as_ref());
        let service = service.map_err(unusable)?.clone();
        Ok((host, service))
    }

    fn holds(&self) -> MutexGuard<'_, HashMap<Sha256Digest, Offered>> {
        let mut holds = self.0.holds.lock().unwrap_or_else(PoisonError::into_inner);
        holds.retain(|_, held| system::now() < held.offer().claims().exp.instant());
        holds
    }
}

pub(super) fn time(text: &str, host: &DiscoveryDocument) -> Result<Timestamp, Refused> {
    local_time::parse(text, host.host.timezone).map_err(unusable)
}

fn already_booked(reference: &str) -> Refused {
    let remedy = format!("Call show or cancel with the reference {reference}.");
    Refused::new("hold_confirmed", "the hold has become a booking", remedy)
}
