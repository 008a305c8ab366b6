//! Authentication as a tower layer, for a host with booking rules of its own.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::Router;
use axum::extract::{FromRequestParts, Request};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use schcp_auth::Route;
use schcp_types::Refusal;
use tower_layer::Layer;
use tower_service::Service;

use crate::answer::{add_protocol_headers, with_contact};
use crate::incoming::Incoming;
use crate::nonces::replayed;
use crate::{Caller, Clock, Gate, Nonces};

impl Gate {
    /// A tower layer that checks each request's signature, nonce and mandate, in the order of spec §9.3.
    ///
    /// The paths that it sees must be under the endpoint, so put it inside `Router::nest`. A handler
    /// takes the [`Caller`] as an argument, and may return a [`Refusal`], to which the layer adds the
    /// host's contact. `examples/authenticate.rs` is a whole service.
    ///
    /// - SchCP's own paths, such as `/holds`, need a mandate with their scope. On any other path a
    ///   signature is enough, so call [`Caller::mandate`] if the route is for a person's agent alone.
    /// - With a `Store` as `nonces`, an agent that was revoked at a `Server` on that store and this
    ///   endpoint is refused here too. To offer revoking yourself, see [`Nonces::refuse_if_revoked`].
    /// - A body must be JSON, of at most 64 KiB.
    /// - To sign a request in a test, use [`auth::sign_request`](schcp_auth::sign_request).
    ///
    /// ```
    /// use schcp_host::axum::{Router, routing::get};
    /// use schcp_host::types::{Contact, Refusal};
    /// use schcp_host::{Caller, Gate, MemoryNonces, system_clock};
    ///
    /// async fn who(caller: Caller) -> Result<String, Refusal> {
    ///     Ok(caller.mandate()?.principal().to_string())
    /// }
    ///
    /// let contact = Contact { phone: Some("+1-416-555-0100".parse()?), url: None };
    /// let gate = Gate::new("https://shop.example/schcp".parse()?, Some(contact));
    /// let clock = system_clock();
    /// let layer = gate.into_layer(MemoryNonces::new(clock()), clock);
    /// let app: Router = Router::new().nest("/schcp", Router::new().route("/who", get(who)).layer(layer));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn into_layer<N: Nonces>(self, nonces: N, clock: Clock) -> GateLayer<N> {
        GateLayer(Arc::new(Admission { gate: self, nonces, clock }))
    }

    /// Puts `routes`, whose paths are under the endpoint, behind [`into_layer`](Self::into_layer).
    pub fn layer<S: Clone + Send + Sync + 'static>(
        self,
        routes: Router<S>,
        nonces: impl Nonces,
        clock: Clock,
    ) -> Router<S> {
        routes.layer(self.into_layer(nonces, clock))
    }
}

/// The layer that [`Gate::into_layer`] makes.
pub struct GateLayer<N>(Arc<Admission<N>>);

/// A service behind a [`GateLayer`].
pub struct GateService<S, N> {
    inner: S,
    admission: Arc<Admission<N>>,
}

struct Admission<N> {
    gate: Gate,
    nonces: N,
    clock: Clock,
}

impl<N: Nonces> Admission<N> {
    async fn admit(&self, request: Request) -> Result<Request, Refusal> {
        let route = Route::at(request.uri().path());
        let incoming = Incoming::read(request, 0, route.as_ref()).await?;
        let now = (self.clock)();
        let signed = self.gate.verify_signature(&incoming, now)?;
        if !self.nonces.spend(&signed, now).await? {
            return Err(replayed());
        }
        let caller = self.gate.verify_mandate(&incoming, &signed, route.as_ref(), now)?;
        if let Some(mandate) = caller.mandate_if_any() {
            self.nonces.refuse_if_revoked(&self.gate.endpoint, mandate, now).await?;
        }
        caller.check_scope(route.as_ref())?;

        let mut request = incoming.request.map(Into::into);
        request.extensions_mut().insert(caller);
        Ok(request)
    }

    /// Gives a response, from the handler or from the gate, what every SchCP answer has.
    fn complete(&self, mut response: Response) -> Response {
        if let Some(refusal) = response.extensions_mut().remove::<Refusal>() {
            let completed = with_contact(refusal, self.gate.contact.as_ref());
            *response.body_mut() = completed.into_response().into_body();
            response.headers_mut().remove(http::header::CONTENT_LENGTH);
        }
        add_protocol_headers(response.headers_mut());
        response
    }
}

impl<S, N> Layer<S> for GateLayer<N> {
    type Service = GateService<S, N>;

    fn layer(&self, inner: S) -> Self::Service {
        GateService { inner, admission: self.0.clone() }
    }
}

impl<S, N> Service<Request> for GateService<S, N>
where
    S: Service<Request, Response = Response, Future: Send> + Clone + Send + 'static,
    N: Nonces,
{
    type Response = Response;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        // The one that was polled is the one that is ready, so it goes and its clone stays.
        let clone = self.inner.clone();
        let mut inner = std::mem::replace(&mut self.inner, clone);
        let admission = self.admission.clone();
        Box::pin(async move {
            let response = match admission.admit(request).await {
                Ok(request) => inner.call(request).await?,
                Err(refusal) => refusal.into_response(),
            };
            Ok(admission.complete(response))
        })
    }
}

// Deriving these would ask that `N` be `Clone` too.
impl<N> Clone for GateLayer<N> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Clone, N> Clone for GateService<S, N> {
    fn clone(&self) -> Self {
        Self { inner: self.inner.clone(), admission: self.admission.clone() }
    }
}

/// A route that is not behind the layer has no caller, so it answers 500 and its handler never runs.
impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let caller = parts.extensions.get().cloned();
        caller
            .ok_or((StatusCode::INTERNAL_SERVER_ERROR, "this route is not behind the gate's layer"))
    }
}
