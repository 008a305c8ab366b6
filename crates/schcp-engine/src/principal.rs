//! The answers to a principal's own requests: listing and revoking (spec §10.2, §10.3).

use schcp_auth::SignedRequest;
use schcp_contracts::{ListPage, Revocation};
use schcp_types::{
    BookingTokens, HoldStatus, ListClaims, ListReply, ListRequest, Listed, ListedHold,
    ListedReceipt, Refusal, RevocationClaims, RevokeReply, RevokeRequest, Timestamp, TokenId,
};

use crate::host::cannot_sign;
use crate::{BookingRecord, HoldRecord, Host};

/// What a store found for one page of a principal's list.
#[derive(Debug, Clone, Default)]
pub struct RecordPage {
    /// The holds.
    pub holds: Vec<HoldRecord>,
    /// The bookings.
    pub bookings: Vec<BookingRecord>,
    /// Where the next page starts, if there is one.
    pub next: Option<TokenId>,
}

impl Host {
    /// Signs a page of a list. Records that are another's, or that `request` leaves out, are dropped.
    ///
    /// # Errors
    ///
    /// `not_the_principal` unless the principal's own key signed the request.
    pub fn list(
        &self,
        request: ListRequest,
        signed: &SignedRequest,
        page: RecordPage,
        now: Timestamp,
    ) -> Result<ListReply, Refusal> {
        request.principal.check_is(signed.agent())?;

        let mut holds = Vec::new();
        for record in page.holds {
            if record.principal == request.principal && record.status(now) == HoldStatus::Held {
                holds.push(listed_hold(record));
            }
        }

        let mut entries = Vec::new();
        let mut tokens = Vec::new();
        for record in page.bookings {
            let record = self.lapse(record, now).record;
            let is_wanted = request.bookings == Listed::All || !record.booking.status.has_ended();
            if record.principal == request.principal
                && is_wanted
                && let Some(offer) = record.offer.clone()
            {
                let receipt = self.receipted(&record, now)?.receipt;
                let receipt_sha256 = receipt.sha256();
                let first_offer_sha256 = record.first_offer_if_moved();
                entries.push(ListedReceipt {
                    receipt_sha256,
                    first_offer_sha256,
                    made_by: record.made_by,
                });
                tokens.push(BookingTokens { receipt, offer });
            }
        }

        let claims = ListClaims {
            iss: self.config.id().clone(),
            iat: now.into(),
            request,
            holds,
            bookings: entries,
            next: page.next,
        };
        let list = ListPage::issue(&claims, &self.key).map_err(cannot_sign)?;
        Ok(ListReply { list, bookings: tokens })
    }

    /// Signs that the agent is revoked, for the caller to store. `earlier` is the end of any
    /// revocation of the same agent, which is never shortened.
    ///
    /// # Errors
    ///
    /// As [`RevokeRequest::check`].
    pub fn revoke(
        &self,
        request: &RevokeRequest,
        signed: &SignedRequest,
        earlier: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<RevokeReply, Refusal> {
        request.check(signed.agent(), now)?;
        let claims = RevocationClaims {
            iss: self.config.id().clone(),
            sub: request.principal,
            iat: now.into(),
            agent: request.agent,
            until: request.until.max(earlier.unwrap_or(request.until)),
        };
        let revocation = Revocation::issue(claims, &self.key).map_err(cannot_sign)?;
        Ok(RevokeReply { revocation: revocation.token().clone() })
    }
}

fn listed_hold(record: HoldRecord) -> ListedHold {
    ListedHold {
        hold_id: record.hold.hold_id,
        service_id: record.hold.service_id,
        slot: record.hold.slot,
        expires_at: record.hold.expires_at,
        made_by: record.made_by,
    }
}
