//! Whoever books: a person with their own key, or an agent with the mandates that it was given.

mod authority;
mod mandates;
mod offered;
mod permission;
mod place;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use canonical_jose::PrivateKey;
use schcp_auth::{Action, Terms};
use schcp_types::{
    Access, Availability, AvailabilityRequest, AvailableSlot, Constraints, Duration, HoldRequest,
    HttpsUrl, Length, Money, Service, ServiceId, Slot, Timestamp,
};

use self::authority::Authority;
pub use self::mandates::{Mandates, UnusableMandate};
pub(crate) use self::offered::is_within;
pub use self::offered::{Offered, PriceObjection};
pub use self::permission::Permission;
pub(crate) use self::permission::nothing_to_pay;
pub use self::place::{PlaceError, place_for};
use crate::agent::random;
use crate::{Agent, Client, Error, Host, Target};

/// Time for the person to read the terms of the first free slot.
const READING_TIME: Duration = Duration::minutes(5);

/// A host may end a page before it has found a slot. This is a year of them at a week each.
const MAX_EMPTY_PAGES: usize = 53;

/// Whoever books, at any host. It finds or signs the mandate for each request. Clones are cheap.
#[derive(Clone)]
pub struct Booker {
    pub(crate) client: Client,
    agent_key: Arc<PrivateKey>,
    authority: Authority,
    hosts: Arc<Mutex<HashMap<HttpsUrl, Arc<Host>>>>,
}

impl Booker {
    /// A booker for a program on the `person`'s own device. It signs a brief mandate for each
    /// request, to an agent key that lasts as long as it does.
    ///
    /// # Errors
    /// If the system gives no randomness.
    pub fn for_person(client: Client, person: PrivateKey) -> Result<Self, Error> {
        let agent_key = PrivateKey::from_seed(&random()?).into();
        let authority =
            Authority::Person { key: person.into(), limits: Constraints::default().into() };
        Ok(Self { client, agent_key, authority, hosts: Arc::default() })
    }

    /// A booker that never holds the person's key, and can do only what its `mandates` allow.
    pub fn for_agent(client: Client, mandates: Mandates) -> Self {
        let agent_key = mandates.agent_key.clone();
        let authority = Authority::Mandates(mandates.into());
        Self { client, agent_key, authority, hosts: Arc::default() }
    }

    /// Puts a person's limits on price, service and time into each mandate for an offer, so that
    /// the host enforces them too. An agent's mandates keep the limits that they were signed with.
    pub fn with_limits(mut self, given: Constraints) -> Self {
        if let Authority::Person { limits, .. } = &mut self.authority {
            *limits = given.into();
        }
        self
    }

    /// [`with_limits`](Self::with_limits), where the only limit is the total.
    pub fn with_max_price(self, max_price: Option<Money>) -> Self {
        self.with_limits(Constraints { max_price, ..Constraints::default() })
    }

    /// All the free slots in `window`, earliest first.
    ///
    /// # Errors
    /// As [`availability`](Self::availability).
    pub async fn slots(
        &self,
        host: &Host,
        service_id: &ServiceId,
        window: Range<Timestamp>,
    ) -> Result<Vec<AvailableSlot>, Error> {
        self.looking_agent(host)?.slots(service_id, window).await
    }

    /// The first page that has any free slots. A public host is not told who is looking.
    ///
    /// # Errors
    /// If the host refuses or lists other slots, or is for contacts only and no mandate is for it.
    pub async fn availability(
        &self,
        host: &Host,
        request: &AvailabilityRequest,
    ) -> Result<Availability, Error> {
        let agent = self.looking_agent(host)?;
        let mut request = request.clone();
        let mut page = agent.availability(&request).await?;
        for _ in 0..MAX_EMPTY_PAGES {
            match page.more_from {
                Some(from) if page.slots.is_empty() => request.from = from,
                _ => break,
            }
            page = agent.availability(&request).await?;
        }
        Ok(page)
    }

    /// The first free slot in the coming year that leaves time to read its terms.
    ///
    /// # Errors
    /// As [`availability`](Self::availability).
    pub async fn first_free(&self, host: &Host, service: &Service) -> Result<Option<Slot>, Error> {
        let from = self.client.now() + service.min_notice.unwrap_or_default() + READING_TIME;
        let to = from + Duration::days(366);
        let request = AvailabilityRequest { service_id: service.id.clone(), from, to };
        let page = self.availability(host, &request).await?;
        Ok(page.slots.first().map(|free| free.slot))
    }

    /// Holds a slot, and returns the host's verified terms for it. Nothing is booked yet.
    ///
    /// # Errors
    /// If the host refuses, no mandate allows it, or the offer is not what was asked for.
    pub async fn hold(&self, host: &Host, request: &HoldRequest) -> Result<Offered, Error> {
        let terms = advertised(host, &request.service_id, request.start);
        let host = Arc::new(host.clone());
        let (mut agent, mut others) = self.agents(&host, None, Some(&Action::Hold { terms }))?;
        loop {
            match agent.hold(request).await {
                Ok(offer) => return Ok(Offered::new(agent.latest_host(), offer)),
                // Only the host knows the total, so another mandate may yet cover it.
                Err(error) if error.is_mandate_limit() => agent = others.next().ok_or(error)?,
                Err(error) => return Err(error),
            }
        }
    }

    /// Lets a held slot go. Once there is a [`Booking`](crate::Booking), cancel that instead.
    ///
    /// # Errors
    /// If the host refuses, as it does with `hold_confirmed` once the slot is booked.
    pub async fn release(&self, offered: &Offered) -> Result<(), Error> {
        let principal = offered.offer.claims().sub;
        let agent = self.agent(&offered.host, principal, &Action::Release)?;
        agent.release(&offered.offer).await
    }

    /// The terms that a slot would have, without holding it, for asking the person for a mandate.
    ///
    /// The total is that of the first free slot from `start`, or failing that the advertised price.
    pub async fn quote(&self, host: &Host, service_id: &ServiceId, start: Timestamp) -> Terms {
        let mut terms = advertised(host, service_id, start);
        let to = start + Duration::days(31);
        let request = AvailabilityRequest { service_id: service_id.clone(), from: start, to };
        if let Ok(page) = self.availability(host, &request).await
            && let Some(free) = page.slots.first()
        {
            terms.total = free.total;
        }
        terms
    }

    /// The host at `source`. No guard is asked, since one's own booking must stay within reach.
    pub(crate) async fn host(&self, source: &HttpsUrl) -> Result<Arc<Host>, Error> {
        let known = self.hosts().get(source).cloned();
        if let Some(known) = known
            && !known.is_stale(self.client.now())
        {
            return Ok(known);
        }
        let target = Target::Listing(source.clone());
        let host = Arc::new(self.client.unguarded().discover(&target).await?);
        self.hosts().insert(source.clone(), host.clone());
        Ok(host)
    }

    fn looking_agent(&self, host: &Host) -> Result<Agent, Error> {
        let host = Arc::new(host.clone());
        match host.document().policies.access {
            Access::Public => Ok(self.unmandated(&host)),
            Access::Contacts => self.agents(&host, None, None).map(|(agent, _)| agent),
        }
    }

    fn unmandated(&self, host: &Arc<Host>) -> Agent {
        Agent::sharing(self.client.clone(), host.clone(), self.agent_key.clone())
    }

    fn hosts(&self) -> MutexGuard<'_, HashMap<HttpsUrl, Arc<Host>>> {
        self.hosts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What discovery says of a slot's terms. Its price is before taxes and fees.
pub(crate) fn advertised(host: &Host, service_id: &ServiceId, start: Timestamp) -> Terms {
    let service = host.document().service(service_id);
    let end = match service.map(|service| service.duration) {
        Some(Length::Fixed(length)) => Some(start + length),
        Some(Length::Open) | None => None,
    };
    let total = service.and_then(|service| service.price);
    Terms { service_id: service_id.clone(), slot: Slot { start, end }, total }
}
