//! The requests that a guard makes of CrawlCheck (spec §2, §7).

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use canonical_jose::Json;
use chrono::{DateTime, SecondsFormat};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Method, StatusCode};
use public_http::{Client, Deadline, Error, Request, Response};
use url::Url;

use super::issuer::Clock;
use crate::{
    Code, DIRECTORY_PATH, Directory, MAX_DOCUMENT_BYTES, MAX_RECEIPT_BYTES, MAX_REVOCATION_BYTES,
    PREFLIGHT_PATH, REVOCATIONS_PATH, ROTATION_PATH, Refusal, Rotation, Timestamp,
};

/// One mistaken header must not silence a long-running agent for good.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(86_400);
const MAX_ERROR_BYTES: usize = 16 << 10;

pub(super) struct Service {
    client: Client,
    clock: Clock,
    preflight: Endpoint,
    directory: Endpoint,
    rotation: Endpoint,
    revocations: Endpoint,
    api_key: Option<HeaderValue>,
}

/// One of CrawlCheck's routes. Each has its own rate limit, since only preflights carry the API key.
struct Endpoint {
    url: Url,
    /// After a 429 with `Retry-After`, nothing is sent to it until then.
    backoff_until: Mutex<Option<Deadline>>,
}

impl Endpoint {
    fn new(base: &Url, path: &str) -> Self {
        let mut url = base.clone();
        url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
        Self { url, backoff_until: Mutex::default() }
    }

    fn backoff_until(&self) -> MutexGuard<'_, Option<Deadline>> {
        self.backoff_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A rotation record that could not be read.
pub(super) struct UnreadRotation {
    pub(super) refusal: Refusal,
    /// The compromises that it listed all the same.
    pub(super) salvaged: Rotation,
}

impl Service {
    pub(super) fn new(
        client: Client,
        base: &Url,
        api_key: Option<HeaderValue>,
        clock: Clock,
    ) -> Self {
        Self {
            client,
            clock,
            preflight: Endpoint::new(base, PREFLIGHT_PATH),
            directory: Endpoint::new(base, DIRECTORY_PATH),
            rotation: Endpoint::new(base, ROTATION_PATH),
            revocations: Endpoint::new(base, REVOCATIONS_PATH),
            api_key,
        }
    }

    pub(super) async fn preflight(
        &self,
        body: Vec<u8>,
        deadline: Deadline,
    ) -> Result<Vec<u8>, Refusal> {
        let mut request = Request::new(Method::POST, self.preflight.url.clone());
        request.body = body.into();
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(key) = &self.api_key {
            request.headers.insert("x-crawlcheck-key", key.clone());
        }
        let response = self.send(&self.preflight, request, deadline).await?;
        successful_body(response, MAX_RECEIPT_BYTES).await
    }

    pub(super) async fn directory(&self, deadline: Deadline) -> Result<Directory, Refusal> {
        let read = async {
            let request = Request::get(self.directory.url.clone());
            let response = self.send(&self.directory, request, deadline).await?;
            let body = successful_body(response, MAX_DOCUMENT_BYTES).await?;
            Directory::parse(&body)
        };
        read.await.map_err(|cause| unavailable("the key directory", cause))
    }

    pub(super) async fn rotation(&self, deadline: Deadline) -> Result<Rotation, UnreadRotation> {
        let mut salvaged = Rotation::default();
        let read = async {
            let request = Request::get(self.rotation.url.clone());
            let response = self.send(&self.rotation, request, deadline).await?;
            if response.status == StatusCode::NOT_FOUND {
                return Ok(Rotation::default());
            }
            let body = successful_body(response, MAX_DOCUMENT_BYTES).await?;
            Rotation::parse(&body).inspect_err(|_| salvaged = Rotation::salvage(&body))
        };
        match read.await {
            Ok(rotation) => Ok(rotation),
            Err(cause) => {
                Err(UnreadRotation { refusal: unavailable("the rotation record", cause), salvaged })
            }
        }
    }

    pub(super) async fn revocations(
        &self,
        since: Option<Timestamp>,
        deadline: Deadline,
    ) -> Result<Vec<u8>, Refusal> {
        let mut url = self.revocations.url.clone();
        if let Some(since) = since {
            let since = since.to_rfc3339_opts(SecondsFormat::Millis, true);
            url.query_pairs_mut().append_pair("since", &since);
        }
        let response = self.send(&self.revocations, Request::get(url), deadline).await?;
        successful_body(response, MAX_REVOCATION_BYTES).await
    }

    /// Sends `request` to `endpoint`, unless an earlier `Retry-After` from there has yet to pass.
    async fn send(
        &self,
        endpoint: &Endpoint,
        request: Request,
        deadline: Deadline,
    ) -> Result<Response, Refusal> {
        if let Some(until) = *endpoint.backoff_until() {
            let wait = until.remaining();
            if !wait.is_zero() {
                return Err(rate_limited(Some(wait)));
            }
        }
        let response = self.client.send(request, deadline).await.map_err(no_answer)?;
        if response.status == StatusCode::TOO_MANY_REQUESTS {
            let header = response.headers.get(RETRY_AFTER);
            let wait = header.and_then(|value| retry_after(value, (self.clock)()));
            let mut backoff_until = endpoint.backoff_until();
            *backoff_until = backoff_until.max(wait.map(Deadline::after));
            return Err(rate_limited(wait));
        }
        Ok(response)
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("preflight", &self.preflight.url).finish_non_exhaustive()
    }
}

async fn successful_body(response: Response, limit: usize) -> Result<Vec<u8>, Refusal> {
    let Response { status, body, .. } = response;
    if status.is_success() {
        return body.bytes(limit).await.map_err(no_answer);
    }
    let body = body.bytes(MAX_ERROR_BYTES).await.unwrap_or_default();
    let reason = match error_message(&body) {
        Some(message) => format!("CrawlCheck answered {status}: {message:?}"),
        None => format!("CrawlCheck answered {status}"),
    };
    Err(Refusal::new(Code::ServiceError, reason))
}

/// The message in `error` or the first of `errors`, which is text or has a `message`.
fn error_message(body: &[u8]) -> Option<String> {
    let json = Json::parse(body).ok()?;
    let error = match json.get("error") {
        Some(error) => error,
        None => json.get("errors")?.as_array()?.first()?,
    };
    let message = error.get("message").unwrap_or(error);
    message.as_str().map(str::to_owned)
}

/// RFC 9110 §10.2.3: seconds or a date.
fn retry_after(value: &HeaderValue, now: Timestamp) -> Option<Duration> {
    let text = value.to_str().ok()?;
    let wait = match text.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            let date = DateTime::parse_from_rfc2822(text).ok()?;
            (date.to_utc() - now).to_std().ok()?
        }
    };
    Some(wait.min(MAX_RETRY_AFTER))
}

fn rate_limited(wait: Option<Duration>) -> Refusal {
    let mut reason = String::from("CrawlCheck is limiting requests");
    if let Some(wait) = wait {
        reason += &format!("; ask again in {} s", wait.as_secs_f64().ceil());
    }
    Refusal::new(Code::RateLimited, reason).with_retry_after(wait)
}

fn no_answer(error: Error) -> Refusal {
    let code = match error {
        Error::Timeout => Code::Timeout,
        Error::TooLarge { .. } => Code::TooLarge,
        _ => Code::ServiceUnreachable,
    };
    Refusal::new(code, format!("no answer from CrawlCheck: {error}"))
}

fn unavailable(what: &str, cause: Refusal) -> Refusal {
    match cause.code() {
        Code::Timeout | Code::RateLimited => cause,
        _ => Refusal::new(Code::KeysUnavailable, format!("cannot read {what}: {}", cause.reason())),
    }
}
