//! Guests, and a way to the host that retries until it answers and remembers what it said.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Bytes;
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use public_http::{Deadline, Request, Sending, Transport};
use schcp_auth::{Grant, Mandate, Nonce, header, sign_request};
use schcp_client::{Agent, Client, Host};
use schcp_types::{Audience, Constraints, HoldRequest, Reason, Refusal, Scope, parse_body};

use crate::desk::Serving;
use crate::shop::{ENDPOINT, PATIENCE, key, now, slot};

/// A client that follows one `--resolve`.
pub(crate) fn http(resolve: &str) -> public_http::Client {
    let route = resolve.trim_start_matches("--resolve ").parse().unwrap();
    public_http::Client::builder().route(route).build().unwrap()
}

pub(crate) fn mandate(person: &str, agent: &str) -> Mandate {
    let grant = Grant {
        id: "mandate".parse().unwrap(),
        agent: key(agent).public_key().thumbprint(),
        audience: Audience::One(ENDPOINT.into()),
        scope: vec![Scope::Hold, Scope::Book].try_into().unwrap(),
        constraints: Constraints::default(),
        issued: now(),
        expires: now() + schcp_types::Duration::days(1),
    };
    grant.sign(&key(person)).unwrap()
}

pub(crate) async fn discover(client: &Client) -> Host {
    client.discover(&"shop.example".parse().unwrap()).await.unwrap()
}

pub(crate) async fn guest(client: &Client) -> Agent {
    let agent = Agent::new(client.clone(), discover(client).await, key("agent"));
    agent.with_mandate(mandate("guest", "agent")).unwrap()
}

pub(crate) fn holding(number: u32) -> HoldRequest {
    HoldRequest { service_id: "trim".parse().unwrap(), start: slot(number), ttl: None, place: None }
}

/// Signs afresh, and sends once.
pub(crate) async fn send(
    http: &public_http::Client,
    mut request: http::Request<Bytes>,
    agent: &str,
) -> Result<Response<Vec<u8>>, public_http::Error> {
    let nonce = Nonce::from_random(fastrand::u128(..).to_be_bytes());
    sign_request(&mut request, &key(agent), now(), &nonce).unwrap();
    let answer = http.send(request.try_into()?, Deadline::after(PATIENCE)).await?;
    let mut response = Response::new(answer.body.bytes(usize::MAX).await?);
    (*response.status_mut(), *response.headers_mut()) = (answer.status, answer.headers);
    Ok(response)
}

/// Why the host refused, once the status and `Retry-After` are seen to fit.
#[track_caller]
pub(crate) fn reason(response: &Response<Vec<u8>>) -> Reason {
    let refusal: Refusal = parse_body(response.body()).unwrap();
    let reason: Reason = refusal.reason.as_str().parse().unwrap();
    let status = response.status().as_u16();
    assert_eq!(status, reason.code().status());
    assert_eq!(response.headers().contains_key(RETRY_AFTER), matches!(status, 429 | 503));
    reason
}

/// What became of the attempts that were sent.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) answered: u32,
    /// Those answers that were stored ones: an earlier attempt had its effect unheard.
    pub(crate) replayed: u32,
    pub(crate) unavailable: u32,
    pub(crate) unanswered: u32,
}

/// A request that had an idempotency key, and the first answer that it was heard to get.
pub(crate) type Exchange = (http::Request<Bytes>, Response<Vec<u8>>);

/// Sends each attempt to any node that is up, as a load balancer would.
#[derive(Clone, Default)]
pub(crate) struct Street(Arc<Mutex<Traffic>>);

#[derive(Default)]
pub(crate) struct Traffic {
    nodes: Vec<(String, public_http::Client)>,
    pub(crate) tally: Tally,
    pub(crate) exchanges: Vec<Exchange>,
}

impl Street {
    pub(crate) fn add(&self, node: Serving) -> Serving {
        let http = http(&node.resolve);
        self.traffic().nodes.push((node.resolve.clone(), http));
        node
    }

    /// Nothing new is sent to it first, since its port may next be another test's.
    pub(crate) fn kill(&self, node: Serving) {
        self.traffic().nodes.retain(|(resolve, _)| *resolve != node.resolve);
    }

    pub(crate) fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.0.lock().unwrap()
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(public_http::Client::with_transport(self.clone())).with_timeout(PATIENCE)
    }

    pub(crate) async fn insist(&self, request: &http::Request<Bytes>) -> Response<Vec<u8>> {
        loop {
            let node = fastrand::choice(&self.traffic().nodes).cloned();
            if let Some((_, http)) = node {
                let outcome = send(&http, request.clone(), "agent").await;
                let tally = &mut self.traffic().tally;
                match outcome {
                    Ok(response) if response.status() == StatusCode::SERVICE_UNAVAILABLE => {
                        assert_eq!(reason(&response), Reason::TryAgain);
                        tally.unavailable += 1;
                    }
                    Ok(response) => {
                        tally.answered += 1;
                        tally.replayed += u32::from(is_replay(&response));
                        return response;
                    }
                    Err(_) => tally.unanswered += 1,
                }
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

pub(crate) fn is_replay(response: &Response<Vec<u8>>) -> bool {
    response.headers().contains_key(header::IDEMPOTENT_REPLAYED)
}

impl Transport for Street {
    fn send(&self, Request { method, url, headers, body }: Request) -> Sending<'_> {
        let mut request =
            http::Request::builder().method(method).uri(url.as_str()).body(body).unwrap();
        *request.headers_mut() = headers;
        Box::pin(async move {
            let response = self.insist(&request).await;
            if request.headers().contains_key(header::IDEMPOTENCY_KEY) {
                self.traffic().exchanges.push((request, response.clone()));
            }
            let (head, body) = response.into_parts();
            let body = Bytes::from(body).into();
            Ok(public_http::Response { status: head.status, headers: head.headers, body })
        })
    }
}
