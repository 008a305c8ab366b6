//! A booking's whole life on the guest's side (spec §5.3 to §5.7, §6.2, §6.5).

mod cancel;
mod confirm;
mod moving;
mod origin;
mod record;
mod refresh;
mod standing;
mod stored;

use std::sync::Arc;

use canonical_jose::{Jwk, Sha256Digest};
use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    Approved, BookingId, Consent, DiscoveryDocument, Guest, HttpsUrl, Timestamp, Token, TokenId,
};
use serde::{Deserialize, Serialize};

use self::origin::Origin;
use self::standing::Heard;
pub use self::standing::{Dispute, Standing, Terms};
use self::stored::Stored;
use crate::{Agent, Booker, DiscoveryError, Error, Host, Offered, RequestError};

/// One booking: what was agreed, what its host last said, and what is still unanswered.
///
/// Store it after [`new`](Self::new) and [`agree_to`](Self::agree_to), before anything is sent, and
/// after every other call, whatever that returns. The copy last stored is enough to go on from.
///
/// Reading a stored one checks its tokens against the keys stored with them. That finds damage,
/// not forgery, so keep it where only its owner can write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Booking {
    source: HttpsUrl,
    discovery: DiscoveryDocument,
    /// Keys that the host no longer publishes. They verify what is kept here, and nothing new.
    earlier_keys: Vec<Jwk>,
    details: BookingDetails,
    approved: Approved,
    origin: Origin,
    /// Each change offer that the guest agreed to, oldest first.
    change_offers: Vec<Offer>,
    /// The latest change offer, while it can be asked for again.
    proposed: Option<Offer>,
    acceptance: Option<Acceptance>,
    /// A receipt for each state that the guest has relied on, oldest first.
    receipts: Vec<Receipt>,
    /// What the host has signed since the last of those, and the guest does not accept.
    disputed: Vec<Receipt>,
    /// The same from disputes that are over, as evidence.
    set_aside: Vec<Token>,
    heard: Heard,
    heard_at: Option<Timestamp>,
    webhooks_heard: Vec<TokenId>,
    is_called_off: bool,
}

/// What is sent with the confirmation. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BookingDetails {
    /// What the host is told about the person.
    pub guest: Option<Guest>,
    /// Where the host posts news of the booking.
    pub webhook: Option<HttpsUrl>,
}

impl BookingDetails {
    /// Tells the host this about the person.
    pub fn with_guest(self, guest: impl Into<Option<Guest>>) -> Self {
        Self { guest: guest.into(), ..self }
    }

    /// Asks the host to post news of the booking to `url`.
    pub fn with_webhook(self, url: impl Into<Option<HttpsUrl>>) -> Self {
        Self { webhook: url.into(), ..self }
    }
}

/// The guest's yes to an offer, until its outcome is known.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Acceptance {
    offer_sha256: Sha256Digest,
    /// One for each mandate that it may have been sent under. None if that was not recorded.
    consents: Vec<Consent>,
    /// Whether it is known to have had no effect. A stored copy cannot know: it may have been sent
    /// since.
    #[serde(skip)]
    is_unsent: bool,
}

impl Booking {
    /// The decision to book what is `offered`. Nothing is sent: store it, then
    /// [`confirm`](Self::confirm).
    ///
    /// # Errors
    /// If no mandate allows it, or the offer is for a move.
    pub fn new(booker: &Booker, offered: &Offered, details: BookingDetails) -> Result<Self, Error> {
        if offered.offer.claims().booking_id.is_some() {
            return Err(RequestError::ChangeOffer.into());
        }
        let origin = Origin::Offer(offered.offer.clone().into());
        let blank = Self::blank(&offered.host, origin);
        let mut booking = Self { details, approved: offered.approved, ..blank };
        booking.record_acceptance(booker, offered)?;
        Ok(booking)
    }

    /// Its host's discovery document, as last seen.
    pub fn discovery(&self) -> &DiscoveryDocument {
        &self.discovery
    }

    /// The host's id for it, once the host has given one.
    pub fn id(&self) -> Option<&BookingId> {
        self.latest_receipt().map(|receipt| &receipt.booking().booking_id)
    }

    /// The last receipt that the guest relied on. It shows the booking as it is only while that
    /// stands as [`Standing::Booked`].
    pub fn agreed_receipt(&self) -> Option<&Receipt> {
        self.receipts.last()
    }

    /// The receipt that shows the booking, while host and guest agree on it.
    pub fn receipt(&self) -> Option<&Receipt> {
        self.agreed_receipt().filter(|_| self.heard == Heard::AsAgreed)
    }

    /// When its host was last heard on it.
    pub fn heard_at(&self) -> Option<Timestamp> {
        let signed_at = self.latest_receipt().map(|receipt| receipt.claims().iat.instant());
        self.heard_at.or(signed_at)
    }

    /// What the host signed last, agreed or not.
    fn latest_receipt(&self) -> Option<&Receipt> {
        self.disputed.last().or(self.receipts.last())
    }

    async fn host(&self, booker: &Booker) -> Result<Arc<Host>, Error> {
        let host = booker.host(&self.source).await?;
        if host.document().host.id != self.discovery.host.id {
            return Err(DiscoveryError::HostChanged(self.source.clone()).into());
        }
        Ok(host)
    }

    /// Records a yes to what is `offered`, and returns the agent that can send it.
    fn record_acceptance(&mut self, booker: &Booker, offered: &Offered) -> Result<Agent, Error> {
        let agent = booker.accepting_agent(&offered.host, &offered.offer, offered.approved)?;
        let offer_sha256 = offered.offer.sha256();
        let consent = agent.mandate()?.consent(offer_sha256);
        match &mut self.acceptance {
            Some(earlier) if !earlier.is_unsent => {
                if !earlier.consents.is_empty() && !earlier.consents.contains(&consent) {
                    earlier.consents.push(consent);
                }
            }
            unsent => {
                let consents = vec![consent];
                *unsent = Some(Acceptance { offer_sha256, consents, is_unsent: true });
            }
        }
        Ok(agent)
    }

    fn is_unsent(&self) -> bool {
        self.acceptance.as_ref().is_some_and(|acceptance| acceptance.is_unsent)
    }

    fn set_unsent(&mut self, is_unsent: bool) {
        if let Some(acceptance) = &mut self.acceptance {
            acceptance.is_unsent = is_unsent;
        }
    }
}
