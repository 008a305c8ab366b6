//! How a guest came to know of a booking: by making it, or from its host's list.

use canonical_jose::Sha256Digest;
use schcp_contracts::{Offer, Receipt};
use schcp_types::{Approved, Duration, PrincipalId};

use super::standing::Heard;
use super::{Booking, BookingDetails, Terms};
use crate::{Agent, Error, Host};

#[derive(Debug, Clone)]
pub(super) enum Origin {
    /// It was made here, from this hold's offer.
    Offer(Box<Offer>),
    /// It was made elsewhere, and its host listed it with this receipt.
    Listing {
        receipt: Box<Receipt>,
        /// What the host says that it was made on, if it has moved since.
        first_offer_sha256: Option<Sha256Digest>,
    },
}

impl Origin {
    pub(super) fn principal(&self) -> PrincipalId {
        match self {
            Self::Offer(offer) => offer.claims().sub,
            Self::Listing { receipt, .. } => receipt.claims().sub,
        }
    }

    pub(super) fn retention(&self) -> Duration {
        match self {
            Self::Offer(offer) => offer.claims().retention,
            Self::Listing { receipt, .. } => receipt.claims().retention,
        }
    }

    pub(super) fn terms(&self) -> Terms {
        match self {
            Self::Offer(offer) => Terms::from(&**offer),
            Self::Listing { receipt, .. } => Terms::from(&**receipt),
        }
    }
}

impl Booking {
    /// The offer on which it was made, if that was here.
    pub fn first_offer(&self) -> Option<&Offer> {
        match &self.origin {
            Origin::Offer(offer) => Some(offer),
            Origin::Listing { .. } => None,
        }
    }

    /// The hash of the offer on which it was made, wherever that was. It names the booking for life.
    pub fn first_offer_sha256(&self) -> Sha256Digest {
        match &self.origin {
            Origin::Offer(offer) => offer.sha256(),
            Origin::Listing { receipt, first_offer_sha256 } => {
                first_offer_sha256.unwrap_or(receipt.booking().offer_sha256)
            }
        }
    }

    /// Whether its [`terms`](Self::terms) were agreed here. Those of a booking that
    /// [`Principal::sync`](crate::Principal::sync) found are only the host's word, until it is moved.
    pub fn is_agreed_here(&self) -> bool {
        let current = self.receipts.last().map(|receipt| receipt.booking().offer_sha256);
        self.first_offer().is_some()
            || self.change_offers.iter().any(|offer| Some(offer.sha256()) == current)
    }

    /// How long after it the host said it would keep the guest's details.
    pub fn retention(&self) -> Duration {
        self.origin.retention()
    }

    /// The person whose booking it is.
    pub fn principal(&self) -> PrincipalId {
        self.origin.principal()
    }

    /// Whether `receipt`, from its host, is about this booking.
    pub(crate) fn is_shown_by(&self, receipt: &Receipt) -> bool {
        let shown = receipt.booking();
        match (self.id(), self.first_offer()) {
            (Some(id), _) => shown.booking_id == *id,
            (None, Some(offer)) => shown.offer_sha256 == offer.sha256(),
            (None, None) => false,
        }
    }

    /// A booking that was made elsewhere, as `agent` found it in its host's list.
    pub(crate) fn from_listing(
        agent: &Agent,
        receipt: Receipt,
        first_offer_sha256: Option<Sha256Digest>,
    ) -> Self {
        let origin = Origin::Listing { receipt: receipt.clone().into(), first_offer_sha256 };
        let mut booking = Self::blank(&agent.latest_host(), origin);
        booking.note_signed(agent, &receipt);
        booking.rely_on(receipt);
        booking
    }

    /// A booking of which nothing is known but its origin.
    pub(super) fn blank(host: &Host, origin: Origin) -> Self {
        Self {
            source: host.source().clone(),
            discovery: host.document().clone(),
            earlier_keys: Vec::new(),
            details: BookingDetails::default(),
            approved: Approved::Limits,
            origin,
            change_offers: Vec::new(),
            proposed: None,
            acceptance: None,
            receipts: Vec::new(),
            disputed: Vec::new(),
            set_aside: Vec::new(),
            heard: Heard::AsAgreed,
            heard_at: None,
            webhooks_heard: Vec::new(),
            is_called_off: false,
        }
    }

    /// The hold's offer, for a step that only a booking with no receipt takes.
    pub(super) fn hold_offer(&self) -> Result<&Offer, Error> {
        self.first_offer().ok_or(Error::Standing(self.standing()))
    }
}
