//! Ways to make a real host lie.

use canonical_jose::{JwsHeader, UnverifiedJws};
use public_http::{Request, Response, Sending, Transport};
use schcp_client::{Agent, Booker, Error};
use schcp_contracts::Fault;
use schcp_types::{Reason, Refusal};
use serde_json::Value;

use crate::shop::{Shop, key};

/// The real host, with its answers on one route edited.
pub(crate) struct Edited<T, F>(pub(crate) T, pub(crate) &'static str, pub(crate) F);

impl<T: Transport, F: Fn(&mut Value) + Send + Sync + 'static> Transport for Edited<T, F> {
    fn send(&self, request: Request) -> Sending<'_> {
        Box::pin(async move {
            let is_edited = request.url.path().ends_with(self.1);
            let response = self.0.send(request).await?;
            let mut body = serde_json::from_slice(&response.body.bytes(1 << 20).await?).unwrap();
            if is_edited {
                self.2(&mut body);
            }
            Ok(Response { body: axum::body::Bytes::from(body.to_string()).into(), ..response })
        })
    }
}

/// The real host, but for one route, which it refuses without doing anything.
pub(crate) struct Refusing<T>(pub(crate) T, pub(crate) &'static str, pub(crate) Reason);

impl<T: Transport> Transport for Refusing<T> {
    fn send(&self, request: Request) -> Sending<'_> {
        if !request.url.path().ends_with(self.1) {
            return self.0.send(request);
        }
        let status = self.2.code().status().try_into().unwrap();
        let body = serde_json::to_vec(&Refusal::new(self.2, "no")).unwrap();
        let body = axum::body::Bytes::from(body).into();
        Box::pin(async move { Ok(Response { status, headers: Default::default(), body }) })
    }
}

/// Edits a token's claims and signs them again with the named key.
pub(crate) fn resign(token: &mut Value, signer: &str, edit: impl Fn(&mut Value)) {
    let jws = UnverifiedJws::parse(token.as_str().unwrap()).unwrap();
    let mut claims = serde_json::from_slice(jws.unverified_payload()).unwrap();
    edit(&mut claims);
    let header: JwsHeader = jws.unverified_header().clone();
    *token = key(signer).sign_jws(&header, claims.to_string().as_bytes()).into();
}

#[track_caller]
pub(crate) fn fault<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Fault {
    match outcome {
        Err(Error::Rejected(rejection)) => rejection.fault,
        other => panic!("expected a rejection, got {other:?}"),
    }
}

pub(crate) async fn lied_to(
    shop: &Shop,
    route: &'static str,
    edit: impl Fn(&mut Value) + Send + Sync + 'static,
) -> Agent {
    shop.agent_through(Edited(shop.clone(), route, edit)).await
}

/// Sets the claims that `changes` points at, in the receipt of any reply that has one.
pub(crate) fn receipt_saying(signer: &'static str, changes: Value) -> impl Fn(&mut Value) {
    move |reply| {
        let Some(receipt) = reply.get_mut("receipt") else { return };
        resign(receipt, signer, |claims| {
            for (pointer, value) in changes.as_object().unwrap() {
                *claims.pointer_mut(pointer).unwrap() = value.clone();
            }
        });
    }
}

/// The person, to whom the receipts on `route` come with `changes`.
pub(crate) fn told(shop: &Shop, route: &'static str, changes: Value) -> Booker {
    shop.person_through(Edited(shop.clone(), route, receipt_saying("host", changes)))
}
