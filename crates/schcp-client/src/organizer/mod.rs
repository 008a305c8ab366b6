//! Arranging a meeting across calendars, all called at once (spec §5.12).

mod advance;
mod authority;
mod draft;
mod meeting;
mod plan;
mod unsigned;
mod way_on;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use canonical_jose::PrivateKey;
use futures_util::future::try_join_all;
use schcp_types::{Capability, HttpsUrl, Label, Service, ServiceId, Slot, Timestamp};

use self::authority::Authority;
pub use self::draft::Draft;
pub use self::meeting::{Calendar, CalendarState, Meeting, Setback, Stage};
pub use self::plan::{Plan, Revision};
pub use self::unsigned::{Attendee, PreparedHold, UnsignedMeeting};
use crate::agent::random;
use crate::{Booker, Client, DiscoveryError, Error, Host, Mandates, MeetingError, Target};

/// The most that a contract lists, the organizer included.
pub(crate) const MAX_MEMBERS: usize = 50;

/// The person who calls a meeting, or [their agent](Self::for_agent). Only the person's key signs a
/// contract.
///
/// ```
/// use schcp_client::types::{Approved, Duration};
/// use schcp_client::{Client, Invitee, Meeting, Organizer, Plan, PrivateKey};
///
/// async fn lunch(client: Client, me: PrivateKey) -> Result<Meeting, Box<dyn std::error::Error>> {
///     let mut invitees = Vec::new();
///     for domain in ["friend.example", "cafe.example"] {
///         let host = client.discover(&domain.parse()?).await?;
///         invitees.push(Invitee { host, service_id: "lunch".parse()? });
///     }
///     let from = client.now() + Duration::days(2);
///     let organizer = Organizer::new(client, me)?;
///     let free = organizer.common_slots(&invitees, from..from + Duration::days(7)).await?;
///     let start = free.first().ok_or("no time suits everyone")?.start;
///
///     let plan = Plan::new("Lunch".parse()?, start, from);
///     let draft = organizer.draft(&invitees, plan).await?;
///     // Show the person the draft's offers. Store the meeting now, and after each advance.
///     let mut meeting = draft.agree(Approved::Offer);
///     organizer.advance(&mut meeting).await?;
///     Ok(meeting)
/// }
/// ```
pub struct Organizer {
    client: Client,
    authority: Authority,
    agent_key: Arc<PrivateKey>,
    hosts: Mutex<HashMap<HttpsUrl, Arc<Host>>>,
}

/// A calendar to meet on: a member's, a business's, or the organizer's own.
#[derive(Debug, Clone)]
pub struct Invitee {
    /// Its host.
    pub host: Host,
    /// The service to hold there.
    pub service_id: ServiceId,
}

impl Invitee {
    fn name(&self) -> &Label {
        &self.host.document().host.name
    }

    fn service(&self) -> Result<&Service, MeetingError> {
        let document = self.host.document();
        if !document.capabilities.contains(&Capability::Meetings) {
            return Err(MeetingError::Unsupported(self.name().clone()));
        }
        document.service(&self.service_id).ok_or_else(|| MeetingError::UnknownService {
            host: self.name().clone(),
            service_id: self.service_id.clone(),
        })
    }
}

impl Organizer {
    /// An organizer with the person's key.
    ///
    /// # Errors
    /// [`Error::Unsendable`] if the system gives no randomness for its agent's key.
    pub fn new(client: Client, person: PrivateKey) -> Result<Self, Error> {
        Ok(Self {
            client,
            authority: Authority::Person(person.into()),
            agent_key: PrivateKey::from_seed(&random()?).into(),
            hosts: Mutex::default(),
        })
    }

    /// An organizer that never holds the person's key. Under its `mandates` it finds times and
    /// [prepares](Self::prepare) meetings, and it advances those that it is
    /// [entrusted](Self::entrust) with.
    pub fn for_agent(client: Client, mandates: Mandates) -> Self {
        let agent_key = mandates.agent_key.clone();
        let booker = Booker::for_agent(client.clone(), mandates);
        Self { client, authority: Authority::Agent(booker), agent_key, hosts: Mutex::default() }
    }

    /// The slots in `window` that are free at every calendar, earliest first.
    ///
    /// # Errors
    /// [`Error::Meeting`] if the invitees cannot meet at all, and [`Error::AtCalendar`] if one of
    /// them fails.
    pub async fn common_slots(
        &self,
        invitees: &[Invitee],
        window: Range<Timestamp>,
    ) -> Result<Vec<Slot>, Error> {
        can_meet(invitees)?;
        let asking = invitees.iter().map(|invitee| self.free_slots(invitee, window.clone()));
        let mut calendars = try_join_all(asking).await?.into_iter();
        let mut common = calendars.next().unwrap_or_default();
        for free in calendars {
            common.retain(|slot| free.contains(slot));
        }
        Ok(common.into_iter().map(|(start, end)| Slot { start, end }).collect())
    }

    /// The start and end of each slot that is free at one calendar.
    async fn free_slots(
        &self,
        invitee: &Invitee,
        window: Range<Timestamp>,
    ) -> Result<BTreeSet<(Timestamp, Option<Timestamp>)>, Error> {
        let host = self.remember(&invitee.host);
        let slots = match &self.authority {
            Authority::Person(_) => self.open_agent(host)?.slots(&invitee.service_id, window).await,
            Authority::Agent(booker) => booker.slots(&host, &invitee.service_id, window).await,
        };
        let slots = slots.map_err(|cause| cause.at(invitee.name()))?;
        Ok(slots.iter().map(|free| (free.slot.start, free.slot.end)).collect())
    }

    fn hosts(&self) -> MutexGuard<'_, HashMap<HttpsUrl, Arc<Host>>> {
        self.hosts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, host: &Host) -> Arc<Host> {
        let host = Arc::new(host.clone());
        self.hosts().insert(host.source().clone(), host.clone());
        host
    }

    /// The calendar's host, unless it has left the endpoint that the contract names.
    async fn host(&self, calendar: &Calendar) -> Result<Arc<Host>, Error> {
        let host = self.host_at(&calendar.source).await?;
        if host.document().endpoint != calendar.endpoint {
            return Err(DiscoveryError::EndpointChanged(calendar.source.clone()).into());
        }
        Ok(host)
    }

    /// The host at `source`, which is discovered again if its document is stale.
    async fn host_at(&self, source: &HttpsUrl) -> Result<Arc<Host>, Error> {
        let known = self.hosts().get(source).cloned();
        match known {
            Some(host) if !host.is_stale(self.client.now()) => Ok(host),
            _ => {
                let target = Target::Listing(source.clone());
                let fresh = self.client.unguarded().discover(&target).await?;
                Ok(self.remember(&fresh))
            }
        }
    }
}

fn can_meet(invitees: &[Invitee]) -> Result<(), MeetingError> {
    if invitees.len() > MAX_MEMBERS {
        return Err(MeetingError::TooManyInvitees);
    }
    let Some(first) = invitees.first() else {
        return Ok(());
    };
    let first_length = first.service()?.duration;
    let mut endpoints = BTreeSet::new();
    for invitee in invitees {
        let length = invitee.service()?.duration;
        if !endpoints.insert(&invitee.host.document().endpoint) {
            return Err(MeetingError::DuplicateInvitee(invitee.name().clone()));
        }
        if length != first_length {
            return Err(MeetingError::LengthsDiffer {
                first: first.name().clone(),
                first_length,
                other: invitee.name().clone(),
                other_length: length,
            });
        }
    }
    Ok(())
}
