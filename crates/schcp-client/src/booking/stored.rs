//! A booking as JSON. These members are a stored format, which every later release must read.

use canonical_jose::{Jwk, Sha256Digest};
use schcp_contracts::{Fault, HostKeys, Offer, Receipt, Rejection};
use schcp_types::{Approved, DiscoveryDocument, Guest, HttpsUrl, Timestamp, Token, TokenId};
use serde::{Deserialize, Serialize};

use super::origin::Origin;
use super::standing::Heard;
use super::{Acceptance, Booking, BookingDetails};

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    source: HttpsUrl,
    discovery: DiscoveryDocument,
    earlier_keys: Vec<Jwk>,
    guest: Option<Guest>,
    webhook: Option<HttpsUrl>,
    approved: Approved,
    /// The hold's offer unless it is `listed`, and then each change offer that was agreed to.
    offers: Vec<Token>,
    receipts: Vec<Token>,

    // Release 0.1.0 wrote none of the members below.
    /// The receipt with which its host listed it, if it was not made here.
    listed: Option<Token>,
    /// The first offer that the host named with it.
    listed_first_offer: Option<Sha256Digest>,
    heard: Option<Heard>,
    heard_at: Option<Timestamp>,
    acceptance: Option<Acceptance>,
    proposed: Option<Token>,
    #[serde(default)]
    disputed: Vec<Token>,
    #[serde(default)]
    set_aside: Vec<Token>,
    #[serde(default)]
    webhooks_heard: Vec<TokenId>,
    #[serde(default)]
    is_called_off: bool,
}

impl From<Booking> for Stored {
    fn from(booking: Booking) -> Self {
        let offers = booking.first_offer().into_iter().chain(&booking.change_offers);
        let (listed, listed_first_offer) = match &booking.origin {
            Origin::Offer(_) => (None, None),
            Origin::Listing { receipt, first_offer_sha256 } => {
                (Some(receipt.token().clone()), *first_offer_sha256)
            }
        };
        Self {
            offers: offers.map(Offer::token).cloned().collect(),
            receipts: booking.receipts.iter().map(Receipt::token).cloned().collect(),
            disputed: booking.disputed.iter().map(Receipt::token).cloned().collect(),
            proposed: booking.proposed.as_ref().map(Offer::token).cloned(),
            listed,
            listed_first_offer,
            source: booking.source,
            discovery: booking.discovery,
            earlier_keys: booking.earlier_keys,
            guest: booking.details.guest,
            webhook: booking.details.webhook,
            approved: booking.approved,
            heard: Some(booking.heard),
            heard_at: booking.heard_at,
            acceptance: booking.acceptance,
            set_aside: booking.set_aside,
            webhooks_heard: booking.webhooks_heard,
            is_called_off: booking.is_called_off,
        }
    }
}

impl TryFrom<Stored> for Booking {
    type Error = Rejection;

    fn try_from(stored: Stored) -> Result<Self, Rejection> {
        let keys = stored.all_keys()?;
        let offer = |token: &Token| Offer::verify_kept(token, &keys);
        let receipt = |token: &Token| Receipt::verify(token, &keys);
        let (origin, change_offers) = match (&stored.listed, &stored.offers[..]) {
            (Some(listed), changes) => {
                let first_offer_sha256 = stored.listed_first_offer;
                (Origin::Listing { receipt: receipt(listed)?.into(), first_offer_sha256 }, changes)
            }
            (None, [first, changes @ ..]) => (Origin::Offer(offer(first)?.into()), changes),
            (None, []) => return Err(Rejection::new(Fault::Malformed, "the booking has no offer")),
        };
        let mut booking = Self {
            origin,
            change_offers: change_offers.iter().map(offer).collect::<Result<_, _>>()?,
            proposed: stored.proposed.as_ref().map(offer).transpose()?,
            receipts: stored.receipts.iter().map(receipt).collect::<Result<_, _>>()?,
            disputed: stored.disputed.iter().map(receipt).collect::<Result<_, _>>()?,
            source: stored.source,
            discovery: stored.discovery,
            earlier_keys: stored.earlier_keys,
            details: BookingDetails { guest: stored.guest, webhook: stored.webhook },
            approved: stored.approved,
            acceptance: stored.acceptance,
            set_aside: stored.set_aside,
            heard: stored.heard.unwrap_or(Heard::AsAgreed),
            heard_at: stored.heard_at,
            webhooks_heard: stored.webhooks_heard,
            is_called_off: stored.is_called_off,
        };
        if stored.heard.is_none() {
            booking.dispute_unagreed_receipts();
            booking.reopen_last_move();
        }
        if booking.receipts.is_empty() && booking.acceptance.is_none() {
            booking.acceptance = booking.first_offer().map(unrecorded_acceptance);
        }
        Ok(booking)
    }
}

impl Stored {
    /// Every key that the host had while this was written.
    fn all_keys(&self) -> Result<HostKeys, Rejection> {
        let keys = [&self.discovery.keys[..], &self.earlier_keys].concat();
        HostKeys::new(self.discovery.host.id.clone(), self.discovery.endpoint.clone(), &keys)
            .map_err(|cause| Rejection::new(Fault::Malformed, cause))
    }
}

impl Booking {
    /// Release 0.1.0 kept whatever the host signed, on any offer.
    fn dispute_unagreed_receipts(&mut self) {
        if self.standing().has_ended() {
            return;
        }
        let is_agreed = |receipt: &Receipt| {
            let mut offers = self.first_offer().into_iter().chain(&self.change_offers);
            offers.any(|offer| offer.sha256() == receipt.booking().offer_sha256)
        };
        let agreed = self.receipts.iter().rposition(is_agreed).map_or(0, |last| last + 1);
        self.disputed = self.receipts.split_off(agreed);
        if !self.disputed.is_empty() {
            self.heard = Heard::Changed;
        }
    }

    /// Release 0.1.0 kept the offer of a move, and not whether the move was settled.
    fn reopen_last_move(&mut self) {
        if let (Some(offer), Some(receipt)) = (self.change_offers.last(), self.receipts.last())
            && super::record::may_yet_move(offer, receipt)
        {
            self.acceptance = Some(unrecorded_acceptance(offer));
        }
    }
}

fn unrecorded_acceptance(offer: &Offer) -> Acceptance {
    Acceptance { offer_sha256: offer.sha256(), consents: Vec::new(), is_unsent: false }
}
