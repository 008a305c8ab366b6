//! An agent at one host: each route, with what a guest must check (spec §5, §6).

mod bookings;
mod meetings;
mod principal;
mod send;
mod webhooks;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use canonical_jose::{PrivateKey, Thumbprint};
use http::Method;
use schcp_auth::{Action, Chain, Grant, Mandate, Verifier};
use schcp_contracts::{Fault, HostKeys, Offer, Receipt, Rejection};
use schcp_types::{
    Availability, AvailabilityRequest, AvailableSlot, BookingReply, Consent, Constraints, Duration,
    Hold, HoldId, HoldRequest, HoldStatus, HttpsUrl, Length, List, Reason, Refusal, Scope,
    ServiceId, Slot, Timestamp, TokenId,
};

pub(crate) use self::bookings::{check_booked, check_cancelled, check_changed};
pub(crate) use self::send::{random, random_key};
use crate::client::Purpose;
use crate::{Client, DiscoveryError, Error, Host, Target};

/// Enough for a year of five-minute starts, or 10,000 bookings. More is a host that never stops paging.
const MAX_PAGES: usize = 400;

/// An agent's key, and perhaps its mandate, at one host. Clones are cheap.
///
/// It calls one route at a time and keeps nothing. Most programs want a [`Booker`](crate::Booker).
///
/// ```
/// use schcp_client::auth::Mandate;
/// use schcp_client::contracts::Receipt;
/// use schcp_client::types::HoldRequest;
/// use schcp_client::{Agent, Client, Error, PrivateKey};
///
/// async fn book(
///     client: Client,
///     key: PrivateKey,
///     mandate: Mandate,
///     wanted: &HoldRequest,
/// ) -> Result<Receipt, Error> {
///     let host = client.discover(&"shop.example".parse()?).await?;
///     let agent = Agent::new(client, host, key).with_mandate(mandate)?;
///     let offer = agent.hold(wanted).await?;
///     agent.confirm(&offer, None).await
/// }
/// ```
///
/// # Errors
/// Any call to the host can end in one of these:
/// - [`Error::NotAllowed`]: the mandate is missing, has expired or does not cover it.
/// - [`Error::Refused`]: the host said no.
/// - [`Error::Rejected`]: the host's answer did not verify, or is not what was asked for.
/// - [`Error::NoAnswer`]: the request may or may not have had its effect.
/// - [`Error::Discovery`]: the host's document was due to be read again, and that failed.
/// - [`Error::Unsendable`], [`Error::Abandoned`] or a guard's refusal: nothing was sent.
#[derive(Clone)]
pub struct Agent {
    pub(crate) client: Client,
    host: Arc<Host>,
    /// The same host, if it has been discovered again since.
    rediscovered: Arc<Mutex<Option<Arc<Host>>>>,
    pub(crate) key: Arc<PrivateKey>,
    mandate: Option<(Mandate, Chain)>,
    webhook: Option<HttpsUrl>,
}

impl Agent {
    /// An agent with no mandate, which can only ask what is free, unless `key` is a principal's own:
    /// see [`list`](Self::list) and [`revoke`](Self::revoke).
    pub fn new(client: Client, host: Host, key: PrivateKey) -> Self {
        Self::sharing(client, host.into(), key.into())
    }

    pub(crate) fn sharing(client: Client, host: Arc<Host>, key: Arc<PrivateKey>) -> Self {
        Self { client, host, rediscovered: Arc::default(), key, mandate: None, webhook: None }
    }

    /// The same agent under a mandate for 15 minutes here, for a program on the `person`'s own device.
    ///
    /// # Errors
    /// [`Error::NotAllowed`] if a host would refuse such a mandate.
    pub fn granted_by(
        &self,
        person: &PrivateKey,
        id: TokenId,
        scope: List<Scope, 5>,
        constraints: Constraints,
    ) -> Result<Self, Error> {
        let audience = (&self.host.document().endpoint).into();
        let issued = self.client.now();
        let expires = issued + Duration::minutes(15);
        let grant =
            Grant { id, agent: self.thumbprint(), audience, scope, constraints, issued, expires };
        let mandate = grant.sign(person).map_err(Error::NotAllowed)?;
        self.with_mandate(mandate)
    }

    /// The same agent under `mandate`, such as a closed one after `OFFER_APPROVAL_REQUIRED`.
    ///
    /// # Errors
    /// [`Error::NotAllowed`] if it does not verify, is not in force, or is for another agent or
    /// host.
    pub fn with_mandate(&self, mandate: Mandate) -> Result<Self, Error> {
        let chain = mandate.verify_signatures().map_err(Error::NotAllowed)?;
        self.under(mandate, chain)
    }

    /// The same, for a mandate whose signatures gave `chain`.
    pub(crate) fn under(&self, mandate: Mandate, chain: Chain) -> Result<Self, Error> {
        let agent = Self { mandate: Some((mandate, chain)), ..self.clone() };
        agent.mandate()?;
        Ok(agent)
    }

    /// The host.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The host with the keys that verified the latest token.
    pub(crate) fn latest_host(&self) -> Arc<Host> {
        let rediscovered = self.rediscovered.lock().unwrap_or_else(PoisonError::into_inner);
        rediscovered.clone().unwrap_or_else(|| self.host.clone())
    }

    /// Its key's thumbprint, which a mandate must name.
    pub fn thumbprint(&self) -> Thumbprint {
        self.key.public_key().thumbprint()
    }

    /// All the free slots in `window`, earliest first.
    ///
    /// # Errors
    /// Those of [any call](Agent#errors).
    pub async fn slots(
        &self,
        service_id: &ServiceId,
        window: Range<Timestamp>,
    ) -> Result<Vec<AvailableSlot>, Error> {
        let mut request = AvailabilityRequest {
            service_id: service_id.clone(),
            from: window.start,
            to: window.end,
        };
        let mut slots = Vec::new();
        for _ in 0..MAX_PAGES {
            let page = self.availability(&request).await?;
            slots.extend(page.slots);
            match page.more_from {
                Some(from) => request.from = from,
                None => return Ok(slots),
            }
        }
        Err(mismatch("the host's list of slots does not end"))
    }

    /// One page of free slots.
    ///
    /// # Errors
    /// Those of [any call](Agent#errors).
    pub async fn availability(&self, request: &AvailabilityRequest) -> Result<Availability, Error> {
        let page: Availability = self.post(Purpose::Look, "/availability", request, None).await?;
        let window = request.from..request.to;
        let starts = page.slots.iter().map(|free| free.slot.start).chain(page.more_from);
        let is_sound = page.service_id == request.service_id
            && starts.clone().is_sorted_by(|earlier, later| earlier < later)
            && starts.clone().all(|start| window.contains(&start))
            && page.more_from != Some(request.from)
            && page.slots.iter().all(|free| free.slot.end_or_start() <= window.end);
        if !is_sound {
            return Err(mismatch("the slots are not those asked for"));
        }
        Ok(page)
    }

    /// Holds a slot. If the offer is not what was asked, or not within the mandate, the hold is released.
    ///
    /// # Errors
    /// Those of [any call](Agent#errors).
    pub async fn hold(&self, request: &HoldRequest) -> Result<Offer, Error> {
        let mandate = self.mandate()?;
        let hold: Hold =
            self.post(Purpose::Hold(request.start), "/holds", request, Some(random_key()?)).await?;
        let checked = self.check_hold(&hold, request, &mandate).await;
        if checked.is_err() {
            // The first fault is the one to report, and a hold that stays lapses by itself.
            let _ = self.release_hold(&hold.hold_id).await;
        }
        checked
    }

    /// The offer in `hold`, if it is the host's, for what was asked, and within `mandate`.
    async fn check_hold(
        &self,
        hold: &Hold,
        request: &HoldRequest,
        mandate: &Chain,
    ) -> Result<Offer, Error> {
        let offer = self.verified(|keys| Offer::verify_hold(hold, keys)).await?;
        let terms = offer.claims();
        let host = self.latest_host();
        let service = host.document().service(&request.service_id);
        let is_place = match &request.place {
            Some(place) => *place == terms.place,
            None => service.is_none_or(|service| service.location == terms.place.kind),
        };
        let is_as_asked = hold.status == HoldStatus::Held
            && terms.sub == mandate.principal()
            && terms.service_id == request.service_id
            && self.is_slot(terms.slot, &request.service_id, request.start)
            && is_place;
        if !is_as_asked {
            return Err(mismatch("the offer is not for what was asked"));
        }
        mandate.allows(&Action::Hold { terms: terms.into() }).map_err(Error::NotAllowed)?;
        Ok(offer)
    }

    /// Lets a held slot go.
    ///
    /// # Errors
    /// Those of [any call](Agent#errors).
    pub async fn release(&self, offer: &Offer) -> Result<(), Error> {
        self.release_hold(&offer.claims().hold_id).await
    }

    /// The same by the hold's id, as a [list](Self::list) gives it.
    ///
    /// # Errors
    /// Those of [any call](Agent#errors).
    pub async fn release_hold(&self, id: &HoldId) -> Result<(), Error> {
        let route = format!("/holds/{id}");
        let hold: Hold = self.send(Purpose::Own, Method::DELETE, &route, Vec::new(), None).await?;
        if matches!(hold.status, HoldStatus::Released | HoldStatus::Expired) {
            Ok(())
        } else {
            Err(mismatch("the hold was not released"))
        }
    }

    /// Its mandate, if the host would admit that now.
    pub(crate) fn mandate(&self) -> Result<Chain, Error> {
        let (_, chain) = self.mandate.as_ref().ok_or_else(|| {
            Error::NotAllowed(Refusal::new(Reason::MandateMissing, "the agent has no mandate"))
        })?;
        // Whether a wildcard will do is the host's to say.
        let verifier = Verifier { endpoint: &self.host.document().endpoint, allow_wildcard: true };
        verifier.check(chain, self.thumbprint(), self.client.now()).map_err(Error::NotAllowed)?;
        Ok(chain.clone())
    }

    fn consent(&self, action: &Action, offer: &Offer) -> Result<Consent, Error> {
        let mandate = self.mandate()?;
        mandate.allows(action).map_err(Error::NotAllowed)?;
        Ok(mandate.consent(offer.sha256()))
    }

    /// Whether `slot` starts as asked, and lasts as discovery says.
    fn is_slot(&self, slot: Slot, service: &ServiceId, start: Timestamp) -> bool {
        let host = self.latest_host();
        let end = match host.document().service(service).map(|service| service.duration) {
            Some(Length::Fixed(length)) => Some(start + length),
            Some(Length::Open) => None,
            None => slot.end,
        };
        slot == Slot { start, end }
    }

    pub(crate) async fn receipt(&self, reply: BookingReply) -> Result<Receipt, Error> {
        self.verified(|keys| Receipt::verify(&reply.receipt, keys)).await
    }

    /// An unknown key may be a new one, so discovery is read again, once.
    pub(crate) async fn verified<T>(
        &self,
        verify: impl Fn(&HostKeys) -> Result<T, Rejection>,
    ) -> Result<T, Error> {
        match verify(&self.latest_host().keys) {
            Err(rejection) if rejection.fault == Fault::UnknownKey => {
                let fresh = self.rediscover().await?.ok_or(rejection)?;
                Ok(verify(&fresh.keys)?)
            }
            outcome => Ok(outcome?),
        }
    }

    /// Reads the host's discovery document again if it is over an hour old.
    async fn renew_host(&self) -> Result<(), Error> {
        if self.latest_host().is_stale(self.client.now()) && self.rediscover().await?.is_none() {
            return Err(DiscoveryError::Replaced(self.host.source().clone()).into());
        }
        Ok(())
    }

    /// The host as it is now, unless its document has come to name another host or endpoint.
    async fn rediscover(&self) -> Result<Option<Arc<Host>>, Error> {
        let target = Target::Listing(self.host.source().clone());
        let fresh = Arc::new(self.client.unguarded().discover(&target).await?);
        let now = fresh.document();
        let before = self.host.document();
        if now.host.id != before.host.id || now.endpoint != before.endpoint {
            return Ok(None);
        }
        *self.rediscovered.lock().unwrap_or_else(PoisonError::into_inner) = Some(fresh.clone());
        Ok(Some(fresh))
    }
}

pub(crate) fn mismatch(what: &str) -> Error {
    Rejection::new(Fault::TermsMismatch, what).into()
}
