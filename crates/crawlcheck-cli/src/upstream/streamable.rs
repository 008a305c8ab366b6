//! A server at a URL, over MCP's Streamable HTTP. Redirects are not followed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};
use cli_support::warn;
use crawlcheck_guard::RECEIPT_HEADER;
use crawlcheck_lock::gate::{Id, MAX_MESSAGE_BYTES, Message};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use public_http::{Body, Client, ClientBuilder, Deadline, Request, Response};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use url::Url;

use super::events::Events;
use super::{GRACE, Incoming, Outgoing, Target, messages, routing};
use crate::{operation, page};

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

/// A request may take as long as its client will wait, but these have nobody waiting.
const TIME_TO_ACCEPT: Duration = Duration::from_secs(30);
const RECONNECT_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    /// What every request carries: the user's headers, and then the session's.
    headers: Mutex<HeaderMap>,
    received: mpsc::Sender<Incoming>,
}

impl Endpoint {
    pub(super) fn new(
        target: &Target,
        url: &Url,
        proxy: Option<&Url>,
        received: mpsc::Sender<Incoming>,
    ) -> anyhow::Result<Arc<Self>> {
        let mut headers = operation::headers(&target.header)?;
        // Not a flag, which other users of the machine could read.
        if let Ok(token) = std::env::var("CRAWLCHECK_MCP_TOKEN")
            && !token.is_empty()
        {
            let value = format!("Bearer {}", token.trim()).parse();
            headers.insert(AUTHORIZATION, value.context("CRAWLCHECK_MCP_TOKEN is not a token")?);
        }
        let routes = target.resolve.iter().cloned();
        let mut builder = routes.fold(Client::builder(), ClientBuilder::route);
        if public_http::is_loopback(url) {
            builder = builder.trust(url);
        }
        if let Some(proxy) = proxy {
            builder = builder.proxy(proxy.clone());
        }
        let client = builder.build()?;
        Ok(Arc::new(Self { client, url: url.clone(), headers: Mutex::new(headers), received }))
    }

    /// Sends each message until there are no more, and then ends the session.
    pub(super) async fn serve(self: Arc<Self>, mut to_send: mpsc::UnboundedReceiver<Outgoing>) {
        let mut exchanges = JoinSet::new();
        let mut listening = JoinSet::new();
        let mut open: HashMap<Id, Open> = HashMap::new();
        while let Some(outgoing) = to_send.recv().await {
            while exchanges.try_join_next().is_some() {}
            open.retain(|_, open| !open.task.is_finished());

            let method = outgoing.message.method().unwrap_or_default().to_owned();
            match outgoing.message.request_id().cloned() {
                // What follows needs the session that this begins.
                Some(id) if method == "initialize" => self.clone().exchange(id, outgoing).await,
                Some(id) => {
                    let has_session = outgoing.message.stated_version().is_none();
                    let task = exchanges.spawn(self.clone().exchange(id.clone(), outgoing));
                    open.insert(id, Open { task, has_session });
                }
                None if method == "notifications/cancelled" => {
                    self.cancel(outgoing, &mut open).await;
                }
                None => self.notify(outgoing).await,
            }
            if method == "notifications/initialized" && listening.is_empty() {
                listening.spawn(self.clone().listen());
            }
        }

        listening.abort_all();
        let _ = tokio::time::timeout(GRACE / 2, exchanges.join_all()).await;
        let request = self.request(Method::DELETE);
        if request.headers.contains_key(SESSION) {
            let _ = self.client.send(request, Deadline::after(GRACE / 2)).await;
        }
    }

    /// Closes the request's stream. With no session, that alone is the cancellation.
    async fn cancel(&self, notification: Outgoing, open: &mut HashMap<Id, Open>) {
        let id: Option<Id> = notification.message.member("requestId");
        if let Some(Open { task, has_session }) = id.and_then(|id| open.remove(&id)) {
            task.abort();
            if has_session {
                self.notify(notification).await;
            }
        }
    }

    /// Sends a notification or a response, which has no answer.
    async fn notify(&self, outgoing: Outgoing) {
        match self.client.send(self.post(outgoing), Deadline::after(TIME_TO_ACCEPT)).await {
            Ok(response) if response.status.is_success() => {}
            Ok(response) => warn(format_args!("the server answered {}", response.status)),
            Err(cause) => warn(format_args!("no answer from the server: {cause}")),
        }
    }

    /// Sends a request, and passes on what comes back. That always ends with a response.
    async fn exchange(self: Arc<Self>, id: Id, outgoing: Outgoing) {
        let is_handshake = outgoing.message.method() == Some("initialize");
        let response = match self.response_to(&id, outgoing, is_handshake).await {
            Ok(response) => response,
            Err(cause) => Message::failure(id, &format!("{cause:#}")),
        };
        if is_handshake && let Some(version) = response.member::<String>("protocolVersion") {
            self.headers().extend(HeaderValue::try_from(version).map(|value| (VERSION, value)));
        }
        self.pass_on(Incoming::Message(response)).await;
    }

    async fn response_to(
        &self,
        id: &Id,
        outgoing: Outgoing,
        is_handshake: bool,
    ) -> anyhow::Result<Message> {
        let request = self.post(outgoing);
        let had_session = request.headers.contains_key(SESSION);
        let sending = self.client.send(request, Deadline::after(Duration::MAX));
        let response = sending.await.context("no answer from the server")?;
        let status = response.status;
        if status == StatusCode::NOT_FOUND && had_session {
            self.pass_on(Incoming::Ended("the server ended the session".into())).await;
        }
        if is_handshake && let Some(session) = response.headers.get(SESSION) {
            self.headers().insert(SESSION, session.clone());
        }
        if is_event_stream(&response) {
            let response = self.read_events(response.body, Some(id)).await?;
            return response.context("the server's stream ended before its response");
        }

        let body = response.body.bytes(MAX_MESSAGE_BYTES).await?;
        let mut all = Message::parse(&body).unwrap_or_default().into_iter();
        let found = if status.is_success() {
            all.find(|message| message.response_id() == Some(id))
        } else {
            all.find_map(|message| message.into_error_for(id.clone()))
        };
        found.with_context(|| format!("the server answered {status}, with no MCP response"))
    }

    /// Keeps open the stream on which the server speaks unasked, if it has one.
    async fn listen(self: Arc<Self>) {
        for attempt in 0.. {
            let mut request = self.request(Method::GET);
            request.headers.insert(ACCEPT, HeaderValue::from_static(EVENTS));
            match self.client.send(request, Deadline::after(Duration::MAX)).await {
                Ok(response) if is_event_stream(&response) => {
                    if attempt > 0 {
                        self.pass_on(Incoming::Interrupted).await;
                    }
                    let _ = self.read_events(response.body, None).await;
                }
                Ok(response) if !is_passing(response.status) => return,
                Ok(_) | Err(_) => {}
            }
            self.pass_on(Incoming::Interrupted).await;
            tokio::time::sleep(RECONNECT_AFTER).await;
        }
    }

    /// Passes on each event's messages, until the end or the response to `awaited`.
    async fn read_events(
        &self,
        mut body: Body,
        awaited: Option<&Id>,
    ) -> anyhow::Result<Option<Message>> {
        let mut events = Events::default();
        while let Some(chunk) = body.chunk().await? {
            for message in events.read(&chunk).iter().flat_map(|data| messages(data, "server")) {
                if awaited.is_some() && message.response_id() == awaited {
                    return Ok(Some(message));
                }
                self.pass_on(Incoming::Message(message)).await;
            }
            ensure!(
                events.held() <= MAX_MESSAGE_BYTES,
                "a message is over {} MiB",
                MAX_MESSAGE_BYTES >> 20
            );
        }
        Ok(None)
    }

    fn post(&self, outgoing: Outgoing) -> Request {
        let Outgoing { message, receipt, input_schema } = outgoing;
        let mut request = self.request(Method::POST);
        let headers = &mut request.headers;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(Ok(receipt)) = receipt.map(HeaderValue::try_from) {
            headers.insert(RECEIPT_HEADER, receipt);
        }
        if let Some(Ok(version)) = message.stated_version().map(HeaderValue::try_from) {
            headers.insert(VERSION, version);
            routing::add_headers(headers, &message, &input_schema);
        }
        request.body = message.into_line().into();
        request
    }

    fn request(&self, method: Method) -> Request {
        Request { headers: self.headers().clone(), ..Request::new(method, self.url.clone()) }
    }

    async fn pass_on(&self, incoming: Incoming) {
        // Nobody is left to read it only when the program is ending.
        let _ = self.received.send(incoming).await;
    }

    fn headers(&self) -> MutexGuard<'_, HeaderMap> {
        self.headers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A request whose response has yet to come.
struct Open {
    task: AbortHandle,
    has_session: bool,
}

fn is_event_stream(response: &Response) -> bool {
    let content_type = page::header(&response.headers, CONTENT_TYPE).unwrap_or_default();
    response.status.is_success() && content_type.to_ascii_lowercase().starts_with(EVENTS)
}

/// Whether asking again later may get another answer.
fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..)
}
