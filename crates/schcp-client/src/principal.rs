//! What only a person's own key can do at a host: list what is theirs, and stop an agent.

use std::collections::BTreeMap;

use canonical_jose::{PrivateKey, Thumbprint};
use schcp_auth::Action;
use schcp_contracts::{Fault, ListedBooking, Rejection, Revocation};
use schcp_types::{BookingId, Listed, ListedHold, MadeBy, MeetingId, PrincipalId, Timestamp};

use crate::{Agent, Booker, Booking, Client, Error, Host};

/// A person at one host, with their own key.
///
/// ```
/// use schcp_client::canonical_jose::Thumbprint;
/// use schcp_client::types::{Duration, Listed};
/// use schcp_client::{Client, Error, Principal, PrivateKey};
///
/// async fn stop(client: Client, me: PrivateKey, stolen: Thumbprint) -> Result<(), Error> {
///     let host = client.discover(&"shop.example".parse()?).await?;
///     let until = client.now() + Duration::days(3650);
///     let me = Principal::new(client, host, me)?;
///     me.revoke(stolen, until).await?;
///     let synced = me.sync(Listed::NotEnded, Vec::new(), &[]).await?;
///     for mut booking in synced.found.clone() {
///         if synced.is_work_of(&booking, stolen) {
///             booking.cancel(me.booker()).await?;
///         }
///     }
///     Ok(())
/// }
/// ```
pub struct Principal {
    agent: Agent,
    booker: Booker,
}

/// What a host's list added to what was known.
#[derive(Debug, Clone)]
pub struct Synced {
    /// The bookings that were not known. None of them is [agreed here](Booking::is_agreed_here).
    pub found: Vec<Booking>,
    /// The holds that stand.
    pub holds: Vec<ListedHold>,
    makers: BTreeMap<BookingId, MadeBy>,
}

impl Synced {
    /// The agent that made `booking`, if the host recorded that.
    pub fn made_by(&self, booking: &Booking) -> Option<&MadeBy> {
        self.makers.get(booking.id()?)
    }

    /// Whether `agent`, or one that it delegated to, made `booking` with no contract that the
    /// person signed.
    pub fn is_work_of(&self, booking: &Booking, agent: Thumbprint) -> bool {
        let receipt = booking.agreed_receipt();
        let is_meeting = receipt.is_some_and(|receipt| receipt.booking().meeting.is_some());
        !is_meeting && self.made_by(booking).is_some_and(|made_by| made_by.involves(agent))
    }
}

impl Principal {
    /// The `person` at `host`.
    ///
    /// # Errors
    /// If the system gives no randomness.
    pub fn new(client: Client, host: Host, person: PrivateKey) -> Result<Self, Error> {
        let booker = Booker::for_person(client.clone(), person.clone())?;
        Ok(Self { agent: Agent::new(client, host, person), booker })
    }

    /// The host.
    pub fn host(&self) -> &Host {
        self.agent.host()
    }

    /// The same person, to act on a [`Booking`].
    pub fn booker(&self) -> &Booker {
        &self.booker
    }

    /// Whether `booking` is this person's, at this host.
    pub fn owns(&self, booking: &Booking) -> bool {
        booking.principal() == self.id()
            && booking.discovery().endpoint == self.host().document().endpoint
    }

    /// Has the host refuse `agent`, and those that it delegated to, `until` then. There is no undoing.
    ///
    /// # Errors
    /// As [`Agent::revoke`].
    pub async fn revoke(&self, agent: Thumbprint, until: Timestamp) -> Result<Revocation, Error> {
        self.agent.revoke(agent, until).await
    }

    /// Reads the host's list, updates the `known` bookings from it, and returns the rest. Those that
    /// belong to `known_meetings` are left out, and so are known ones that it does not [own](Self::owns).
    ///
    /// A known booking that is listed on other terms becomes [changed](crate::Standing::Changed).
    ///
    /// # Errors
    /// As [`Agent::list`], and [`Error::Rejected`] if the list leaves out a known booking that the
    /// host still has. No booking is changed then.
    pub async fn sync(
        &self,
        which: Listed,
        mut known: Vec<&mut Booking>,
        known_meetings: &[MeetingId],
    ) -> Result<Synced, Error> {
        known.retain(|booking| self.owns(booking));
        let holdings = self.agent.list(which).await?;
        let mut updated = Vec::new();
        for booking in &known {
            updated.push(self.updated(booking, &holdings.bookings).await?);
        }

        let mut makers = BTreeMap::new();
        let mut found = Vec::new();
        for ListedBooking { receipt, made_by, first_offer_sha256, .. } in holdings.bookings {
            let listed = receipt.booking();
            makers.extend(made_by.map(|made_by| (listed.booking_id.clone(), made_by)));
            let meeting = listed.meeting.as_ref();
            let is_known = updated.iter().any(|booking| booking.is_shown_by(&receipt))
                || meeting.is_some_and(|meeting| known_meetings.contains(&meeting.meeting_id));
            if !is_known {
                found.push(Booking::from_listing(&self.agent, receipt, first_offer_sha256));
            }
        }
        for (booking, update) in known.into_iter().zip(updated) {
            *booking = update;
        }
        Ok(Synced { found, holds: holdings.holds, makers })
    }

    /// Lets go the holds in `synced` that `agent` or its children placed, and says how many.
    ///
    /// # Errors
    /// The first that was not released. It lapses by itself.
    pub async fn release_holds_of(
        &self,
        synced: &Synced,
        agent: Thumbprint,
    ) -> Result<usize, Error> {
        let host = self.agent.latest_host();
        let releasing = self.booker.agent(&host, self.id(), &Action::Release)?;
        let mut released = 0;
        for hold in &synced.holds {
            if hold.made_by.as_ref().is_some_and(|made_by| made_by.involves(agent)) {
                releasing.release_hold(&hold.hold_id).await?;
                released += 1;
            }
        }
        Ok(released)
    }

    fn id(&self) -> PrincipalId {
        PrincipalId(self.agent.thumbprint())
    }

    /// `known` as the list shows it or, if it is not listed, as the host says when asked.
    async fn updated(&self, known: &Booking, listed: &[ListedBooking]) -> Result<Booking, Error> {
        let mut booking = known.clone();
        if let Some(entry) = listed.iter().find(|entry| known.is_shown_by(&entry.receipt)) {
            booking.observe(&self.agent, entry.receipt.clone())?;
            return Ok(booking);
        }
        let now = self.agent.client.now();
        if !known.may_have_news(now) {
            return Ok(booking);
        }
        booking.refresh(&self.booker).await?;
        // One that had no id may have been confirmed since the list was made.
        if known.id().is_some() && booking.receipt().is_some() && booking.is_to_come(now) {
            let why = "the list leaves out a booking that the host still has";
            return Err(Rejection::new(Fault::Inconsistent, why).into());
        }
        Ok(booking)
    }
}
