//! Reading a principal's list, page by page (spec §10.2).

use std::collections::BTreeSet;

use canonical_jose::{PrivateKey, Sha256Digest};
use schcp_types::{
    BookingTokens, ListClaims, ListReply, ListRequest, ListedHold, ListedReceipt, MadeBy, Token,
    TokenId,
};

use crate::Fault::{Inconsistent, TermsMismatch, UnknownKey, WrongBooking, WrongHost};
use crate::host_keys::seal;
use crate::rejection::ensure;
use crate::{HostKeys, Offer, Receipt, Rejection};

/// A principal's holds and bookings at one host, as the host signed them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Holdings {
    /// The holds that are still held.
    pub holds: Vec<ListedHold>,
    /// The bookings, in no promised order.
    pub bookings: Vec<ListedBooking>,
}

/// A booking in a list. It shows what the host says, not what the person agreed to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedBooking {
    /// Where it stands.
    pub receipt: Receipt,
    /// The offer that it stands on, unless the host has withdrawn the key that signed it.
    pub offer: Option<Offer>,
    /// The hash of the offer on which it was made, if it has moved since. It is only a name.
    pub first_offer_sha256: Option<Sha256Digest>,
    /// Who confirmed it, if the host recorded that.
    pub made_by: Option<MadeBy>,
}

/// One verified page of a list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListPage {
    holdings: Holdings,
    next: Option<TokenId>,
}

impl ListPage {
    /// Signs what a page has, for [`ListReply::list`].
    ///
    /// # Errors
    ///
    /// If the claims do not fit in a token.
    pub fn issue(claims: &ListClaims, key: &PrivateKey) -> Result<Token, Rejection> {
        seal(claims, key)
    }

    /// Verifies that `reply` is the whole of what `host` answered to `request`.
    ///
    /// # Errors
    ///
    /// If a token is not the host's, the page answers another request, or a booking was left out,
    /// added or replaced. The [`Fault`](crate::Fault) says which.
    pub fn verify(
        reply: &ListReply,
        request: &ListRequest,
        host: &HostKeys,
    ) -> Result<Self, Rejection> {
        let claims: ListClaims = host.open(&reply.list)?;
        ensure(claims.iss == host.id, WrongHost, "the list is another host's")?;
        ensure(claims.request == *request, TermsMismatch, "the list answers another request")?;
        let entries = claims.holds.len() + claims.bookings.len();
        ensure(entries <= request.page_size(), TermsMismatch, "the page is longer than was asked")?;
        let moves_on = claims.next.is_none() || claims.next != request.after;
        ensure(moves_on, TermsMismatch, "the next page is this page again")?;

        let signed = claims.bookings.iter().map(|entry| entry.receipt_sha256);
        let sent = reply.bookings.iter().map(|tokens| tokens.receipt.sha256());
        ensure(signed.eq(sent), TermsMismatch, "the receipts are not those that the list names")?;

        let mut bookings = Vec::new();
        for (entry, tokens) in claims.bookings.iter().zip(&reply.bookings) {
            bookings.push(ListedBooking::verify(entry, tokens, request, host)?);
        }
        Ok(Self { holdings: Holdings { holds: claims.holds, bookings }, next: claims.next })
    }

    /// The `after` that gets the next page, unless this is the last.
    pub fn next(&self) -> Option<&TokenId> {
        self.next.as_ref()
    }
}

impl Holdings {
    /// The list that `pages` make, from the first to the last.
    ///
    /// # Errors
    ///
    /// [`TermsMismatch`](crate::Fault::TermsMismatch) if they stop short of the last page, and
    /// [`Inconsistent`](crate::Fault::Inconsistent) if a hold or a booking is there twice.
    pub fn of_pages(pages: Vec<ListPage>) -> Result<Self, Rejection> {
        let has_ended = pages.last().is_some_and(|page| page.next.is_none());
        ensure(has_ended, TermsMismatch, "the list does not end")?;

        let mut all = Self::default();
        for page in pages {
            all.holds.extend(page.holdings.holds);
            all.bookings.extend(page.holdings.bookings);
        }
        let hold_ids: BTreeSet<_> = all.holds.iter().map(|hold| &hold.hold_id).collect();
        ensure(hold_ids.len() == all.holds.len(), Inconsistent, "a hold is listed twice")?;
        let booking_ids: BTreeSet<_> = all.bookings.iter().map(ListedBooking::id).collect();
        ensure(booking_ids.len() == all.bookings.len(), Inconsistent, "a booking is listed twice")?;

        // A hold that was confirmed between two pages is there as its booking too.
        all.holds.retain(|hold| !booking_ids.contains(hold.hold_id.as_str()));
        Ok(all)
    }
}

impl ListedBooking {
    fn verify(
        entry: &ListedReceipt,
        tokens: &BookingTokens,
        request: &ListRequest,
        host: &HostKeys,
    ) -> Result<Self, Rejection> {
        let receipt = Receipt::verify(&tokens.receipt, host)?;
        let claims = receipt.claims();
        ensure(claims.sub == request.principal, WrongBooking, "a receipt is another principal's")?;
        let is_its_offer = tokens.offer.sha256() == claims.offer_sha256;
        ensure(is_its_offer, TermsMismatch, "an offer is not the one that its receipt names")?;

        let offer = match Offer::verify_kept(&tokens.offer, host) {
            Ok(offer) => Some(offer),
            // The receipt is new, so the booking outlives a key that was withdrawn (spec §7.4).
            Err(rejection) if rejection.fault == UnknownKey => None,
            Err(rejection) => return Err(rejection),
        };
        if let Some(offer) = &offer {
            receipt.stands_on(offer, &claims.consent)?;
        }
        Ok(Self {
            receipt,
            offer,
            first_offer_sha256: entry.first_offer_sha256,
            made_by: entry.made_by,
        })
    }

    fn id(&self) -> &str {
        self.receipt.booking().booking_id.as_str()
    }
}
