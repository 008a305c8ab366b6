//! The runner as a guest of one host: its keys, its requests, and what earlier checks left.

use canonical_jose::{PrivateKey, Sha256Digest};
use http::Method;
use http::header::CONTENT_TYPE;
use schcp_auth::{Grant, Mandate, Nonce, SignatureBase, header, sign_request};
use schcp_client::{Client, Host};
use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    Approved, AvailableSlot, BookingId, ClosedMandate, Consent, Constraints, DiscoveryDocument,
    Duration, HoldId, Length, MAX_BODY_BYTES, PlaceKind, Scope, Service, Timestamp, TokenId,
    VERSION,
};
use serde::Serialize;

use super::ledger::Ledger;
use super::reply::Reply;
use super::wire::{Wire, random};
use super::{Runner, SetupError, Verdict, fresh_key};

const MANDATE_LIFETIME: Duration = Duration::minutes(30);

pub(super) struct Session {
    pub(super) options: Runner,
    pub(super) wire: Wire,
    pub(super) host: Host,
    pub(super) agent: PrivateKey,
    pub(super) principal: PrivateKey,
    /// The service to ask about, which may be one that cannot be booked.
    pub(super) service: Service,
    pub(super) ledger: Ledger,
    pub(super) refusals: Vec<Reply>,
    pub(super) left: Left,
    client: Client,
}

/// What checks leave for later ones.
#[derive(Default)]
pub(super) struct Left {
    pub(super) slots: Option<Vec<AvailableSlot>>,
    pub(super) offer: Option<Offer>,
    pub(super) confirmed: Option<Confirmed>,
    pub(super) receipt: Option<Receipt>,
    pub(super) change: Option<Offer>,
    pub(super) meeting_offer: Option<Offer>,
    /// The calendar has said that the principal is no contact.
    pub(super) is_stranger: bool,
}

/// The confirm that made the booking.
#[derive(Clone)]
pub(super) struct Confirmed {
    pub(super) call: Call,
    pub(super) consent: Consent,
    pub(super) reply: Reply,
}

/// A request that is yet to be signed, and so can be sent again.
#[derive(Clone, PartialEq)]
pub(super) struct Call {
    pub(super) route: Route,
    pub(super) body: Vec<u8>,
    pub(super) mandate: Option<Mandate>,
    pub(super) idempotency_key: TokenId,
}

#[derive(Clone, PartialEq)]
pub(super) enum Route {
    Availability,
    Hold,
    Release(HoldId),
    Confirm(HoldId),
    Read(BookingId),
    /// A booking, and the last segment of the path.
    Manage(BookingId, &'static str),
}

impl Call {
    pub(super) fn bare(route: Route, mandate: Option<Mandate>) -> Verdict<Self> {
        let idempotency_key = TokenId::from_random(random()?);
        Ok(Self { route, body: Vec::new(), mandate, idempotency_key })
    }

    pub(super) fn new(route: Route, mandate: Mandate, body: &impl Serialize) -> Verdict<Self> {
        Self::bare(route, Some(mandate))?.with_body(body)
    }

    pub(super) fn with_body(self, body: &impl Serialize) -> Verdict<Self> {
        Ok(Self { body: serde_json::to_vec(body)?, ..self })
    }
}

pub(super) type Request = http::Request<Vec<u8>>;

impl Session {
    pub(super) fn new(options: Runner, wire: Wire, host: Host) -> Result<Self, SetupError> {
        let services = &host.document().services;
        let service = match &options.service {
            Some(id) => host.document().service(id).ok_or_else(|| {
                SetupError::NoSuchService(services.iter().map(|it| it.id.clone()).collect())
            })?,
            None => services
                .iter()
                .find(|it| it.duration != Length::Open && it.location == PlaceKind::Host)
                .unwrap_or(&services[0]),
        };
        Ok(Self {
            service: service.clone(),
            agent: options.agent_key.clone().map_or_else(fresh_key, Ok)?,
            principal: options.principal_key.clone().map_or_else(fresh_key, Ok)?,
            client: options.client(),
            ledger: Ledger::default(),
            refusals: Vec::new(),
            left: Left::default(),
            options,
            wire,
            host,
        })
    }

    pub(super) fn document(&self) -> &DiscoveryDocument {
        self.host.document()
    }

    pub(super) fn now(&self) -> Timestamp {
        self.client.now()
    }

    pub(super) fn mandate(&self, scope: &[Scope], limits: Constraints) -> Verdict<Mandate> {
        Ok(self.grant(scope, limits)?.sign(&self.principal)?)
    }

    pub(super) fn open_mandate(&self) -> Verdict<Mandate> {
        self.mandate(&[Scope::Hold, Scope::Book], Constraints::default())
    }

    pub(super) fn management_mandate(&self, booking: &BookingId) -> Verdict<Mandate> {
        self.mandate(&[Scope::Cancel, Scope::Reschedule], only_for(booking))
    }

    /// A mandate that can accept `offer`, closed if the host needs that, and what a receipt
    /// should then say.
    pub(super) fn accepting(&self, offer: &Offer) -> Verdict<(Mandate, Consent)> {
        let (scope, limits) = match &offer.claims().booking_id {
            Some(booking) => (Scope::Reschedule, only_for(booking)),
            None => (Scope::Book, Constraints::default()),
        };
        let (offer_sha256, approved): (Option<Sha256Digest>, _) =
            match self.document().policies.closed_mandate {
                ClosedMandate::Always => (Some(offer.sha256()), Approved::Offer),
                ClosedMandate::Never => (None, Approved::Limits),
            };
        let grant = self.grant(&[scope], Constraints { offer_sha256, ..limits })?;
        let consent = Consent { approved, mandate: grant.id.clone() };
        Ok((grant.sign(&self.principal)?, consent))
    }

    fn grant(&self, scope: &[Scope], constraints: Constraints) -> Verdict<Grant> {
        Ok(Grant {
            id: TokenId::from_random(random()?),
            agent: self.agent.public_key().thumbprint(),
            audience: (&self.document().endpoint).into(),
            scope: scope.to_vec().try_into()?,
            constraints,
            issued: self.now(),
            expires: self.now() + MANDATE_LIFETIME,
        })
    }

    /// Sends `call` once. The ledger hears of it first, in case no answer comes.
    pub(super) async fn send(&mut self, call: &Call) -> Verdict<Reply> {
        let mut request = self.unsigned(call)?;
        self.sign(&mut request, self.now())?;
        let is_repeat = self.ledger.sending(call);
        let reply = self.send_as_is(request).await?;
        self.ledger.answered(call, &reply, is_repeat);
        Ok(reply)
    }

    pub(super) fn unsigned(&self, call: &Call) -> Verdict<Request> {
        let (method, path) = match &call.route {
            Route::Availability => (Method::POST, "availability".into()),
            Route::Hold => (Method::POST, "holds".into()),
            Route::Release(hold) => (Method::DELETE, format!("holds/{hold}")),
            Route::Confirm(hold) => (Method::POST, format!("holds/{hold}/confirm")),
            Route::Read(booking) => (Method::GET, format!("bookings/{booking}")),
            Route::Manage(booking, verb) => (Method::POST, format!("bookings/{booking}/{verb}")),
        };
        let mut request = http::Request::builder()
            .method(method)
            .uri(format!("{}/{path}", self.document().endpoint))
            .header(header::VERSION, VERSION);
        if !call.body.is_empty() {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        if !matches!(call.route, Route::Availability | Route::Read(_)) {
            request = request.header(header::IDEMPOTENCY_KEY, call.idempotency_key.as_str());
        }
        let mut request = request.body(call.body.clone())?;
        call.mandate.iter().for_each(|mandate| mandate.attach(request.headers_mut()));
        Ok(request)
    }

    pub(super) fn sign(&self, request: &mut Request, created: Timestamp) -> Verdict<SignatureBase> {
        Ok(sign_request(request, &self.agent, created, &Nonce::from_random(random()?))?)
    }

    /// Past the ledger, so only for requests that cannot write.
    pub(super) async fn send_as_is(&mut self, request: Request) -> Verdict<Reply> {
        let (head, body) = request.into_parts();
        let request = public_http::Request {
            method: head.method,
            url: head.uri.to_string().parse()?,
            headers: head.headers,
            body: body.into(),
        };
        let reply = self.wire.send(request, MAX_BODY_BYTES).await?;
        if reply.status.as_u16() >= 400 {
            self.refusals.push(reply.clone());
        }
        Ok(reply)
    }
}

pub(super) fn only_for(booking: &BookingId) -> Constraints {
    Constraints { bookings: Some(schcp_types::List::of(booking.clone())), ..Constraints::default() }
}
