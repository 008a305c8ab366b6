//! A request from the wire to its answer, refusing in the order of spec §9.3.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use canonical_jose::Sha256Digest;
use http::Method;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST};
use http::uri::Authority;
use schcp_auth::{SignedRequest, VerifiedMandate, header};
use schcp_types::{
    AvailabilityRequest, BookingId, PrincipalId, Reason, Refusal, VERSION, parse_body,
};

use super::Shared;
use super::directory::{Target, Tenant};
use super::limits::client_address;
use super::route::{self, Route, Write};
use super::transaction::{Retry, Transaction};
use crate::answer::Answer;
use crate::gate::{read_body, replayed};
use crate::store::Tx;
use crate::{Caller, StoreError};

/// A request that has passed every check that needs no store.
enum Work {
    Availability(AvailabilityRequest),
    Read(BookingId, VerifiedMandate),
    Write(Write, VerifiedMandate, Option<Retry>, Bytes),
}

impl Shared {
    /// With a `tenant`, the path is already under its endpoint.
    pub(super) async fn handle(
        self: Arc<Self>,
        tenant: Option<Arc<Tenant>>,
        request: Request,
    ) -> Response {
        let (started, address) =
            (Instant::now(), client_address(&request, &self.settings.trusted_proxies));
        let (tenant, prefix) = match tenant
            .map_or_else(|| self.find(&request), |tenant| Some((Target::Endpoint(tenant), 0)))
        {
            Some((Target::Endpoint(tenant), prefix)) => (tenant, prefix),
            Some((Target::Document(json), prefix)) if prefix == request.uri().path().len() => {
                return self
                    .document(json, &request, address)
                    .unwrap_or_else(|refusal| self.refuse(refusal, &request));
            }
            _ if request.uri().path() == "/healthz" => {
                return self
                    .health(address)
                    .await
                    .unwrap_or_else(|refusal| self.refuse(refusal, &request));
            }
            _ => return self.refuse(route::unknown(), &request),
        };

        let contact = tenant.gate.contact.as_ref();
        let (answer, name) = match Route::at(&request.uri().path()[prefix..]) {
            Some((_, name, takes)) if request.method() != takes => {
                (Ok(route::wrong_method(takes, contact)), name)
            }
            Some((route, name, _)) => {
                (self.answer(&tenant, route, prefix, request, address).await, name)
            }
            None => (Err(route::unknown()), "unknown"),
        };
        let answer = answer.unwrap_or_else(|refusal| Answer::refusal(refusal, contact));
        // No id, key, address, token or body: a log outlives any retention.
        let (host, reason) = (
            tenant.host.config().id().as_str(),
            answer.reason.as_ref().map(|reason| reason.as_str()),
        );
        tracing::info!(
            host,
            route = name,
            status = answer.status,
            reason,
            micros = started.elapsed().as_micros() as u64
        );
        answer.into_response()
    }

    async fn answer(
        &self,
        tenant: &Arc<Tenant>,
        route: Route,
        prefix: usize,
        request: Request,
        address: IpAddr,
    ) -> Result<Answer, Refusal> {
        self.rates.address.spend(&address)?;
        if let Route::Write(_) = route {
            self.rates.writes.spend(&address)?;
        }
        let request = read_body(request).await?;
        let now = (self.settings.clock)();
        let under_endpoint =
            &request.uri().path_and_query().map_or("", |target| target.as_str())[prefix..];
        let signed = tenant.gate.signed(&request, under_endpoint, now)?;

        // The nonce is spent, and a replay refused, whatever else is wrong. So that waits its turn.
        let mandate = tenant.gate.mandate(request.headers(), signed.agent(), now);
        let mandate = mandate.and_then(|mandate| {
            mandate.iter().try_for_each(|mandate| route.is_within(mandate)).map(|()| mandate)
        });
        let principal =
            mandate.as_ref().ok().and_then(|mandate| Some(mandate.as_ref()?.principal()));
        let path = &request.uri().path()[prefix..];
        let work = mandate.and_then(|mandate| {
            prepare(tenant, route, &request, path, &Caller::new(signed.agent(), mandate))
        });
        let (host, clock, limits) =
            (tenant.clone(), self.settings.clock.clone(), self.settings.limits);
        match work {
            Err(refusal) => self.transact(signed, principal, |_| Ok(Err(refusal))).await,
            Ok(Work::Availability(query)) => {
                let reach = tenant
                    .host
                    .schedule_for(&query, now)
                    .map(|schedule| schedule.reach(query.from..query.to));
                let busy = self.transact(signed, principal, move |tx| match reach {
                    Ok(reach) => tx.busy(host.host.config().id(), &reach, "", now).map(Ok),
                    Err(refusal) => Ok(Err(refusal)),
                });
                // Slots are worked out here, so that the store's thread is free for the next request.
                Ok(Answer::json(200, &tenant.host.availability(&query, &busy.await?, now)?))
            }
            Ok(Work::Read(id, mandate)) => {
                let record = self
                    .transact(signed, principal, move |tx| {
                        Transaction::new(tx, &host, &mandate, address, limits, now).read(&id)
                    })
                    .await?;
                Ok(Answer::json(200, &tenant.host.reply(&record, now)?))
            }
            Ok(Work::Write(write, mandate, retry, body)) => {
                let run = move |tx: &mut Tx<'_>| {
                    tx.lock(host.host.config().id())?;
                    // The clock is read again inside the lock, so that time never runs backwards in a calendar.
                    Transaction::new(tx, &host, &mandate, address, limits, clock())
                        .write(&write, &body, retry)
                        .map(Ok)
                };
                self.transact(signed, principal, run).await
            }
        }
    }

    /// One transaction for the nonce and the work, so that a request costs one sync.
    async fn transact<T: Send + 'static>(
        &self,
        signed: SignedRequest,
        principal: Option<PrincipalId>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<Result<T, Refusal>, StoreError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let rates = self.rates.clone();
        let run = move |tx: &mut Tx<'_>| {
            if !tx.spend_nonce(&signed)? {
                return Ok(Err(replayed()));
            }
            // Only now, or replaying one request would use up its sender's rate.
            match principal.map(|principal| rates.principal.spend(&principal)) {
                Some(Err(refusal)) => Ok(Err(refusal)),
                _ => work(tx),
            }
        };
        self.store.run(run).await?
    }

    fn find(&self, request: &Request) -> Option<(Target, usize)> {
        let found = self.directory.find(&named_domain(request), request.uri().path());
        found.map(|(target, prefix)| (target.clone(), prefix))
    }

    fn document(
        &self,
        json: Bytes,
        request: &Request,
        address: IpAddr,
    ) -> Result<Response, Refusal> {
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            return Ok(route::wrong_method(
                Method::GET,
                self.directory.contact(&named_domain(request)),
            )
            .into_response());
        }
        self.rates.address.spend(&address)?;
        // Not cached on the way, so that a guest that meets a new key gets it by asking again.
        Ok((
            [
                (CONTENT_TYPE, "application/json"),
                (CACHE_CONTROL, "no-cache"),
                (header::VERSION, VERSION),
            ],
            json,
        )
            .into_response())
    }

    async fn health(&self, address: IpAddr) -> Result<Response, Refusal> {
        self.rates.address.spend(&address)?;
        self.store.run(|tx| tx.ping()).await?;
        Ok(Answer::new(200, r#"{"status":"ok"}"#.into()).into_response())
    }

    fn refuse(&self, refusal: Refusal, request: &Request) -> Response {
        Answer::refusal(refusal, self.directory.contact(&named_domain(request))).into_response()
    }
}

fn named_domain(request: &Request) -> String {
    let from_header =
        request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    from_header
        .as_ref()
        .map(Authority::host)
        .or(request.uri().host())
        .unwrap_or_default()
        .to_ascii_lowercase()
}

fn prepare(
    tenant: &Tenant,
    route: Route,
    request: &http::Request<Bytes>,
    path: &str,
    caller: &Caller,
) -> Result<Work, Refusal> {
    Ok(match route {
        Route::Availability => Work::Availability(parse_body(request.body())?),
        Route::Read(id) => Work::Read(id, caller.mandate()?.clone()),
        Route::Write(write) => {
            let mandate = caller.mandate()?.clone();
            let retry = idempotency_key(request)?.map(|key| Retry {
                id: Sha256Digest::of(format!(
                    "{} {} {key}",
                    tenant.host.config().id(),
                    mandate.principal()
                )),
                fingerprint: Sha256Digest::of(format!(
                    "{} {path} {}",
                    request.method(),
                    Sha256Digest::of(request.body())
                )),
            });
            Work::Write(write, mandate, retry, request.body().clone())
        }
    })
}

fn idempotency_key(request: &http::Request<Bytes>) -> Result<Option<&str>, Refusal> {
    let mut lines = request.headers().get_all(header::IDEMPOTENCY_KEY).iter();
    let is_key = |key: &&str| {
        (1..=255).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let key = lines
        .next()
        .map(|line| line.to_str().ok().filter(is_key).filter(|_| lines.next().is_none()));
    key.map(|key| {
        key.ok_or_else(|| {
            Refusal::new(
                Reason::InvalidIdempotencyKey,
                "Idempotency-Key is 1 to 255 visible ASCII characters",
            )
        })
    })
    .transpose()
}
