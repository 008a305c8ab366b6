//! A signed request to one host's endpoint. [`Shared::answer`] reads like spec §9.3.

use std::cell::OnceCell;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::Request;
use schcp_auth::{Route, SignedRequest, VerifiedMandate, header};
use schcp_engine::{BookingRecord, Call, RecordPage, success_status};
use schcp_types::{
    ListRequest, OwnerReason, OwnerSearch, OwnerView, PrincipalId, Refusal, RevokeReply, Timestamp,
    parse_body, require,
};

use super::Shared;
use super::answer::Answer;
use super::availability::Search;
use super::guest::GuestWrite;
use super::idempotency::Retry;
use super::ledger::{Ledger, TxError};
use super::limits::Limits;
use super::route::SignedRoute;
use super::tenant::Tenant;
use super::writing::Attempt;
use crate::Caller;
use crate::gate::claimed_principal;
use crate::incoming::Incoming;
use crate::nonces::replayed;
use crate::store::StoredAnswer;

/// Who may ask.
#[derive(Clone, Copy)]
enum Access {
    Anyone,
    /// `claimed` is the principal that the request can show it speaks for.
    ContactsOnly {
        claimed: Option<PrincipalId>,
    },
    /// Someone who is no longer a contact can still stop the agent that booked for them (spec §10.3).
    ContactsOrBooked {
        claimed: PrincipalId,
    },
}

/// How far the store's thread took a request. All requests share that thread, so the slow work of
/// answering, and any call to a backend, is left to [`Shared::finish`].
enum Progress {
    Search(Search),
    Booking { route: Route, record: Box<BookingRecord>, mandate: VerifiedMandate },
    List { request: ListRequest, signed: Box<SignedRequest>, page: RecordPage },
    Revoked(RevokeReply),
    View(Box<OwnerView>),
    Find(OwnerSearch),
    Write(Box<Attempt<Answer>>),
}

impl Shared {
    /// Answers a request whose route and method are right. The numbers are the steps of spec §9.3.
    pub(super) async fn answer(
        &self,
        tenant: &Arc<Tenant>,
        route: SignedRoute,
        request: Request,
        prefix: usize,
        address: IpAddr,
    ) -> Result<Answer, Refusal> {
        self.rates.address.spend(&address)?; // 1
        let incoming = Incoming::read(request, prefix, route.of_guest()).await?; // 1
        let now = (self.settings.clock)();
        let signed = tenant.gate.verify_signature(&incoming, now)?; // 2

        // These check signatures, which is slow. So they are worked out here, and refuse below.
        let access = Access::to(tenant, &route, &incoming, &signed);
        let caller = tenant.gate.verify_mandate(&incoming, &signed, route.of_guest(), now);

        let rates = self.rates.clone();
        let limits = self.settings.limits;
        let charged = OnceCell::new();
        // One transaction for the nonce and the work, so that a request costs one sync.
        let progress = self.transact(tenant, now, move |ledger| {
            ledger.spend_nonce(&signed)?; // 2
            ledger.admit(access)?; // 3
            let caller = caller.as_ref().map_err(Refusal::clone)?; // 4
            ledger.refuse_if_revoked(caller)?; // 4
            caller.check_scope(route.of_guest())?; // 4
            // Once however often this is started, and only when the steps above are known to pass.
            if !ledger.tx.has_guessed() {
                let charge = || rates.spend_for(ledger.id, caller, &route, address);
                charged.get_or_init(charge).clone()?; // 4
            }
            ledger.perform(route.clone(), &incoming, &signed, caller, address, limits) // 5 to 12
        });
        // With a backend, a write goes through 5 to 12 again after each call to it.
        self.finish(tenant, progress.await?, now).await
    }

    async fn finish(
        &self,
        tenant: &Arc<Tenant>,
        progress: Progress,
        now: Timestamp,
    ) -> Result<Answer, Refusal> {
        match progress {
            Progress::Search(search) => {
                let availability = self.finish_search(tenant, search, now).await?;
                Ok(Answer::slots(success_status(&Route::Availability, None), &availability))
            }
            Progress::Booking { route, record, mandate } => {
                let call = Call { mandate: &mandate, now, random: Default::default() };
                let reply = tenant.host.reply(&route, *record, call)?;
                Ok(Answer::json(success_status(&route, Some(&reply.booking)), &reply))
            }
            Progress::List { request, signed, page } => {
                Ok(Answer::json(200, &tenant.host.list(request, &signed, page, now)?))
            }
            Progress::Revoked(reply) => Ok(Answer::json(200, &reply)),
            Progress::View(view) => Ok(Answer::json(200, &view)),
            Progress::Find(search) => Ok(Answer::json(200, &self.find(tenant, search).await?)),
            Progress::Write(attempt) => self.finish_write(tenant, *attempt).await,
        }
    }
}

impl Access {
    fn to(
        tenant: &Tenant,
        route: &SignedRoute,
        incoming: &Incoming,
        signed: &SignedRequest,
    ) -> Self {
        if tenant.host.discovery().policies.access == schcp_types::Access::Public {
            return Self::Anyone;
        }
        let has_mandate = incoming.request.headers().contains_key(header::MANDATE);
        let signer = PrincipalId(signed.agent());
        match route {
            SignedRoute::OwnerView | SignedRoute::OwnerFind | SignedRoute::OwnerAct => Self::Anyone,
            SignedRoute::List if !has_mandate => Self::ContactsOnly { claimed: Some(signer) },
            SignedRoute::Revoke if !has_mandate => Self::ContactsOrBooked { claimed: signer },
            SignedRoute::Guest(_) | SignedRoute::List | SignedRoute::Revoke => {
                Self::ContactsOnly { claimed: claimed_principal(incoming, signed) }
            }
        }
    }
}

impl Ledger<'_, '_> {
    fn spend_nonce(&mut self, signed: &SignedRequest) -> Result<(), TxError> {
        if self.tx.spend_nonce(signed)? { Ok(()) } else { Err(replayed().into()) }
    }

    /// Spec §7.8.
    fn admit(&mut self, access: Access) -> Result<(), TxError> {
        let is_admitted = match access {
            Access::Anyone => true,
            Access::ContactsOnly { claimed: None } => false,
            Access::ContactsOnly { claimed: Some(principal) } => self.is_contact(principal)?,
            Access::ContactsOrBooked { claimed } => {
                self.is_contact(claimed)? || self.tx.has_booking(self.id, claimed, self.now)?
            }
        };
        require!(is_admitted, NotAContact, "this host shows its time only to its contacts");
        Ok(())
    }

    /// The idempotency key and the body here, and then each route's own steps in the engine.
    fn perform(
        &mut self,
        route: SignedRoute,
        incoming: &Incoming,
        signed: &SignedRequest,
        caller: &Caller,
        address: IpAddr,
        limits: Limits,
    ) -> Result<Progress, TxError> {
        let body = incoming.request.body().clone();
        match route {
            SignedRoute::Guest(Route::Availability) => {
                Ok(Progress::Search(self.begin_search(parse_body(&body)?)?))
            }
            SignedRoute::Guest(Route::Read(id)) => {
                require!(body.is_empty(), InvalidBody, "this route takes no body");
                let record = self.booking(&id)?.into();
                Ok(Progress::Booking {
                    route: Route::Read(id),
                    record,
                    mandate: caller.mandate()?.clone(),
                })
            }
            SignedRoute::Guest(route) => {
                let mandate = caller.mandate()?.clone();
                let retry = Retry::of(incoming, self.id, mandate.principal())?;
                let write = GuestWrite::new(route, mandate, body, address, limits)?;
                let attempt = self.begin_write(move |ledger| {
                    ledger.idempotently(retry, |ledger| write.perform(ledger))
                })?;
                Ok(Progress::Write(attempt.into()))
            }
            SignedRoute::List => {
                let request: ListRequest = parse_body(&body)?;
                request.principal.check_is(signed.agent())?;
                let page = self.list(&request)?;
                Ok(Progress::List { request, signed: signed.clone().into(), page })
            }
            SignedRoute::Revoke => {
                let reply = self.revoke(&parse_body(&body)?, signed, address, &limits)?;
                Ok(Progress::Revoked(reply))
            }
            SignedRoute::OwnerView => {
                self.owner(caller)?;
                Ok(Progress::View(self.view(parse_body(&body)?)?.into()))
            }
            SignedRoute::OwnerFind => {
                self.owner(caller)?;
                Ok(Progress::Find(parse_body(&body)?))
            }
            SignedRoute::OwnerAct => {
                let retry = Retry::of(incoming, self.id, self.owner(caller)?)?;
                let attempt = self.begin_write(move |ledger| {
                    ledger.idempotently(retry, |ledger| {
                        let outcome = ledger.act(parse_body(&body)?)?;
                        Ok(StoredAnswer::json(200, &outcome))
                    })
                })?;
                Ok(Progress::Write(attempt.into()))
            }
        }
    }

    /// The owner's own key must sign, since a mandate that they gave their booking agent must not reach this.
    fn owner(&self, caller: &Caller) -> Result<PrincipalId, Refusal> {
        match self.host.config().owner() {
            Some(owner) if owner.0 == caller.agent() => Ok(owner),
            _ => Err(OwnerReason::NotTheOwner
                .refusal("this is not the key that the host file names as owner")),
        }
    }
}
