//! A host with its keys: discovery, availability, and what it signs.

use canonical_jose::{Jwk, PrivateKey};
use schcp_auth::VerifiedMandate;
use schcp_contracts::{Receipt, Rejection};
use schcp_types::{
    Availability, AvailabilityRequest, BookingReply, DiscoveryDocument, Duration, InvalidValue,
    Reason, ReceiptClaims, Refusal, Timestamp, require,
};

use crate::{BookingRecord, Busy, HostConfig, Schedule};

const MAX_WINDOW: Duration = Duration::days(366);
const MAX_SLOTS: usize = 300;

/// One host's rules and its signing key.
#[derive(Debug)]
pub struct Host {
    pub(crate) config: HostConfig,
    pub(crate) key: PrivateKey,
    discovery: DiscoveryDocument,
}

/// Who asks, and when. The caller has already checked that the record is this principal's.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// The request's mandate.
    pub mandate: &'a VerifiedMandate,
    /// The time.
    pub now: Timestamp,
    /// Fresh random bytes, for the id of a hold or a change offer.
    pub random: [u8; 16],
}

impl Host {
    /// A host that signs with `key`, and also publishes `other_keys` so that old receipts verify.
    pub fn new(
        config: HostConfig,
        key: PrivateKey,
        other_keys: Vec<Jwk>,
    ) -> Result<Self, InvalidValue> {
        let keys: Vec<_> = [key.public_key().to_jwk()]
            .into_iter()
            .chain(other_keys)
            .map(Jwk::with_thumbprint_kid)
            .collect();
        Ok(Self { discovery: config.discovery(keys.try_into()?), config, key })
    }

    /// Its hours, services and policies.
    pub fn config(&self) -> &HostConfig {
        &self.config
    }

    /// The key that it signs with, which also signs its webhooks.
    pub fn key(&self) -> &PrivateKey {
        &self.key
    }

    /// Its discovery document.
    pub fn discovery(&self) -> &DiscoveryDocument {
        &self.discovery
    }

    /// The schedule that `request` asks about, if it is a fair question (spec §5.1).
    pub fn schedule_for(
        &self,
        request: &AvailabilityRequest,
        now: Timestamp,
    ) -> Result<Schedule<'_>, Refusal> {
        let is_fair = request.from < request.to && request.to <= request.from + MAX_WINDOW;
        require!(is_fair, InvalidWindow, "to must be after from, by 366 days at most");
        self.config.schedule(&request.service_id, now)
    }

    /// The free slots. `busy` must cover the schedule's [`reach`](Schedule::reach).
    pub fn availability(
        &self,
        request: &AvailabilityRequest,
        busy: &Busy,
        now: Timestamp,
    ) -> Result<Availability, Refusal> {
        let mut free = self.schedule_for(request, now)?.free_slots(request.from..request.to, busy);
        Ok(Availability {
            service_id: request.service_id.clone(),
            timezone: self.config.timezone(),
            as_of: now,
            slots: free.by_ref().take(MAX_SLOTS).collect(),
            more_from: free.next().map(|next| next.slot.start),
        })
    }

    /// The booking with a new receipt.
    pub fn reply(&self, record: &BookingRecord, now: Timestamp) -> Result<BookingReply, Refusal> {
        let claims = ReceiptClaims {
            iss: self.config.id().clone(),
            sub: record.principal,
            iat: now.into(),
            booking: record.booking.clone(),
            offer_sha256: record.booking.offer_sha256,
            contract_sha256: record.booking.meeting.as_ref().map(|meeting| meeting.contract_sha256),
            consent: record.consent.clone(),
            retention: record.retention,
        };
        let receipt = Receipt::issue(claims, &self.key).map_err(cannot_sign)?;
        Ok(BookingReply { booking: record.booking.clone(), receipt: receipt.token().clone() })
    }
}

/// The host will not sign what a guest would have to reject.
pub(crate) fn cannot_sign(rejection: Rejection) -> Refusal {
    Refusal::new(
        Reason::TryAgain,
        format_args!("the host cannot sign these terms: {}", rejection.message),
    )
}
