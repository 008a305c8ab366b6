//! What a person lets their assistant do at one host.

use canonical_jose::{PrivateKey, Thumbprint};
use schcp_auth::{Chain, Grant, Mandate};
use schcp_types::{
    Constraints, DiscoveryDocument, Duration, Endpoint, HttpsUrl, Label, List, MandateClaims,
    Money, PrincipalId, Refusal, Scope, Service, ServiceId, Timestamp, TokenId, UnixTime,
};
use serde::{Deserialize, Serialize};

use crate::agent::random;
use crate::booker::{is_within, nothing_to_pay};
use crate::{Error, Host};

/// The longest that a right to book may last.
const MAX_LENGTH: Duration = Duration::days(366);

/// How far beyond the end of its right to book an assistant's bookings may reach.
const BOOKING_HORIZON: Duration = Duration::days(366);

/// How long after the last possible booking it can still ask what became of it.
const AFTERCARE: Duration = Duration::days(30);

/// An assistant's standing permission at one host: a mandate to book for a while, and a longer one
/// that only reads and cancels, so that nothing it booked is ever out of its reach.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Allowance {
    name: Label,
    source: HttpsUrl,
    endpoint: Endpoint,
    to_book: Signed,
    to_cancel: Signed,
    /// The latest end of these mandates and any that they replaced.
    outstanding_until: Timestamp,
    state: AllowanceState,
}

/// The limits of an [`Allowance`].
#[derive(Debug, Clone)]
pub struct AllowanceLimits {
    /// How long the assistant may book, up to a year.
    pub lasts: Duration,
    /// The highest total of each booking. Without one, only what states no price can be booked.
    pub max_price: Option<Money>,
    /// The only services, if not all.
    pub services: Option<List<ServiceId, 100>>,
}

/// Whether the person has taken an [`Allowance`] back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AllowanceState {
    /// They have not. It ends by itself.
    Given,
    /// The assistant is no longer handed its mandates, but the host would still honour a copy.
    Withdrawn,
    /// The host refuses the assistant's key.
    Revoked,
}

/// Why an [`Allowance`] was not signed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AllowanceError {
    /// A service has this price, and no ceiling was given.
    #[error("this host states prices, such as {0}, so a ceiling is needed")]
    CeilingNeeded(Money),
    /// The ceiling covers no service, being too low or in another currency.
    #[error("a ceiling of {ceiling} allows nothing here, where prices start at {lowest}")]
    CeilingTooLow {
        /// The ceiling.
        ceiling: Money,
        /// The lowest price, before taxes and fees.
        lowest: Money,
    },
    /// The host has no such service.
    #[error("this host has no service {0}")]
    UnknownService(ServiceId),
    /// The right to book would be too short to use, or too long.
    #[error("the right to book lasts from a second to {MAX_LENGTH}")]
    Length,
    /// The assistant's key is the person's own, so no mandate would limit it.
    #[error("the assistant's key is the person's own")]
    PersonsOwnKey,
    /// The mandates could not be made.
    #[error("{0}")]
    Unsigned(Box<Error>),
}

impl AllowanceLimits {
    /// The services at `host` that these limits name, whatever their price.
    pub fn services_at<'a>(&self, host: &'a DiscoveryDocument) -> Vec<&'a Service> {
        let is_named = |id| self.services.as_ref().is_none_or(|named| named.contains(id));
        host.services.iter().filter(|service| is_named(&service.id)).collect()
    }

    /// Whether the price that `service` advertises is within the ceiling. Taxes may yet exceed it.
    pub fn covers_price(&self, service: &Service) -> bool {
        is_within(service.price, self.max_price)
    }

    /// Checks that they make sense at `host`.
    ///
    /// # Errors
    /// If they name a service that it lacks, need a ceiling, or would allow nothing.
    pub fn check(&self, host: &DiscoveryDocument) -> Result<(), AllowanceError> {
        if self.lasts < Duration::seconds(1) || self.lasts > MAX_LENGTH {
            return Err(AllowanceError::Length);
        }
        for id in self.services.as_deref().unwrap_or_default() {
            if host.service(id).is_none() {
                return Err(AllowanceError::UnknownService(id.clone()));
            }
        }
        let services = self.services_at(host);
        let prices = services.iter().filter_map(|service| service.price);
        let Some(lowest) = prices.min_by_key(|price| price.minor_units()) else {
            return Ok(());
        };
        let ceiling = self.max_price.ok_or(AllowanceError::CeilingNeeded(lowest))?;
        if !services.iter().any(|service| self.covers_price(service)) {
            return Err(AllowanceError::CeilingTooLow { ceiling, lowest });
        }
        Ok(())
    }
}

impl Allowance {
    /// Signs an allowance for `assistant` at `host`, from `now`. Nothing is sent.
    ///
    /// # Errors
    /// As [`AllowanceLimits::check`], or if `assistant` is the person's own key.
    pub fn sign(
        person: &PrivateKey,
        assistant: Thumbprint,
        host: &Host,
        limits: &AllowanceLimits,
        now: Timestamp,
    ) -> Result<Self, AllowanceError> {
        let document = host.document();
        limits.check(document)?;
        if person.public_key().thumbprint() == assistant {
            return Err(AllowanceError::PersonsOwnKey);
        }
        let sign = |scope: &[Scope], constraints, expires| -> Result<Signed, Error> {
            let grant = Grant {
                id: TokenId::from_random(random()?),
                agent: assistant,
                audience: (&document.endpoint).into(),
                scope: scope.to_vec().try_into().expect("these scopes fit"),
                constraints,
                issued: now,
                expires,
            };
            grant.sign(person).and_then(Signed::new).map_err(Error::NotAllowed)
        };
        let unsigned = |cause: Error| AllowanceError::Unsigned(cause.into());

        let books_until = now + limits.lasts;
        let last_end = UnixTime::from(books_until + BOOKING_HORIZON).instant();
        let constraints = Constraints {
            // A host that states no price today may state one tomorrow.
            max_price: Some(limits.max_price.unwrap_or_else(nothing_to_pay)),
            services: limits.services.clone(),
            not_after: Some(last_end),
            ..Constraints::default()
        };
        let booking_scope = [Scope::Hold, Scope::Book, Scope::Reschedule, Scope::Cancel];
        let to_book = sign(&booking_scope, constraints, books_until).map_err(unsigned)?;
        let cancels_until = last_end + AFTERCARE;
        let to_cancel =
            sign(&[Scope::Cancel], Constraints::default(), cancels_until).map_err(unsigned)?;
        Ok(Self {
            name: document.host.name.clone(),
            source: host.source().clone(),
            endpoint: document.endpoint.clone(),
            to_book,
            to_cancel,
            outstanding_until: cancels_until,
            state: AllowanceState::Given,
        })
    }

    /// Takes the place of an `earlier` one for the same assistant and host. A copy of that still
    /// works until it ends, so a revocation has to outlast both.
    pub fn replace(&mut self, earlier: &Self) {
        self.outstanding_until = self.outstanding_until.max(earlier.outstanding_until);
    }

    /// Its mandates. The one to book comes first, since its refusal says the most.
    pub(crate) fn signed(&self) -> [&Signed; 2] {
        [&self.to_book, &self.to_cancel]
    }

    /// Stops handing out its mandates. The host is not told.
    pub fn withdraw(&mut self) {
        if self.state == AllowanceState::Given {
            self.state = AllowanceState::Withdrawn;
        }
    }

    /// Notes that the host refuses the assistant's key `until` then. A revocation that the
    /// mandates would outlast only withdraws them.
    pub fn note_revoked(&mut self, until: Timestamp) {
        self.withdraw();
        if until >= self.outstanding_until {
            self.state = AllowanceState::Revoked;
        }
    }

    /// Whether it was taken back.
    pub fn state(&self) -> AllowanceState {
        self.state
    }

    /// Whether its host would honour any of its mandates, or those that it replaced, at `now`.
    pub fn is_outstanding(&self, now: Timestamp) -> bool {
        self.state != AllowanceState::Revoked && now < self.outstanding_until
    }

    /// When the last of its mandates, and of those that it replaced, ends.
    pub fn outstanding_until(&self) -> Timestamp {
        self.outstanding_until
    }

    /// When it was signed.
    pub fn signed_at(&self) -> Timestamp {
        self.to_book.root().iat.instant()
    }

    /// When the right to hold, book and move ends.
    pub fn books_until(&self) -> Timestamp {
        self.to_book.root().exp.instant()
    }

    /// When the right to read and cancel ends.
    pub fn cancels_until(&self) -> Timestamp {
        self.to_cancel.root().exp.instant()
    }

    /// The limits on what may be booked.
    pub fn constraints(&self) -> Constraints {
        self.to_book.root().constraints.clone().unwrap_or_default()
    }

    /// The person who signed it.
    pub fn principal(&self) -> PrincipalId {
        self.to_book.chain.principal()
    }

    /// The assistant's key.
    pub fn assistant(&self) -> Thumbprint {
        self.to_book.chain.holder()
    }

    /// What its host calls itself.
    pub fn name(&self) -> &Label {
        &self.name
    }

    /// Where its host's discovery document is.
    pub fn source(&self) -> &HttpsUrl {
        &self.source
    }

    /// The endpoint at which it holds.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }
}

/// A mandate whose signatures hold. It is stored as its text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Signed {
    pub(crate) mandate: Mandate,
    pub(crate) chain: Chain,
}

impl Signed {
    fn new(mandate: Mandate) -> Result<Self, Refusal> {
        let chain = mandate.verify_signatures()?;
        Ok(Self { mandate, chain })
    }

    fn root(&self) -> &MandateClaims {
        &self.chain.links()[0]
    }
}

impl TryFrom<String> for Signed {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        Self::new(text.parse()?)
    }
}

impl From<Signed> for String {
    fn from(signed: Signed) -> Self {
        signed.mandate.to_string()
    }
}
