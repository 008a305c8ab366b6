//! Requests to a calendar's server: who is asking, redirects, refusals and size.

use std::borrow::Cow;
use std::io::Read;
use std::time::{Duration, SystemTime};

use flate2::read::MultiGzDecoder;
use http::header::{
    ACCEPT_ENCODING, AUTHORIZATION, DATE, HeaderName, LOCATION, RETRY_AFTER, USER_AGENT,
};
use http::{HeaderMap, HeaderValue, StatusCode};
use ical_busy::MAX_BYTES;
use public_http::{Body, Client, Deadline, Request, Response};
use schcp_types::Timestamp;
use url::Url;

use super::CalendarError;
use super::turns::{SMALL_BODY, Turn};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);
/// For a pause that rests on this node's clock, which may be wrong.
const LONGEST_UNSURE_PAUSE: Duration = Duration::from_secs(3600);
/// Servers lock an account that is tried with a wrong password every minute.
const PAUSE_AFTER_WRONG_PASSWORD: Duration = Duration::from_secs(15 * 60);

const OWN_AGENT: &str = concat!("schcp/", env!("CARGO_PKG_VERSION"));
/// Many Outlook tenants answer 500 unless a browser is named, so ours follows the shortest name
/// that is reported to pass: <https://github.com/nextcloud/server/issues/54799>.
const AGENT_FOR_OUTLOOK: &str =
    concat!("Mozilla/5.0 (Linux) Chrome/139 (compatible; schcp/", env!("CARGO_PKG_VERSION"), ")");

/// One fetch of one calendar, which may take several requests.
pub(super) struct Download<'a> {
    pub(super) http: Client,
    pub(super) authorization: Option<HeaderValue>,
    pub(super) user_agent: Option<&'a str>,
    pub(super) turn: Turn<'a>,
    pub(super) now: Timestamp,
}

impl Download<'_> {
    /// Sends `request`, which must be for the calendar's own URL, and follows its redirects.
    ///
    /// A wrong password or a plea to come back later is an error. Any other answer is returned.
    pub(super) async fn send(&mut self, mut request: Request) -> Result<Response, CalendarError> {
        let deadline = Deadline::after(TIMEOUT);
        request.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        if let Some(authorization) = &self.authorization {
            request.headers.insert(AUTHORIZATION, authorization.clone());
        }
        for _ in 0..=MAX_REDIRECTS {
            request.headers.insert(USER_AGENT, self.user_agent_for(&request.url)?);
            let sending = self.http.send(request.clone(), deadline);
            let response = self.turn.wait_on(sending).await?.map_err(failure)?;
            let Some(next) = redirect(&request.url, &response) else {
                return self.unless_refused(&request, response);
            };
            if next.scheme() != "https" {
                return Err(CalendarError::new("it redirects to a URL that is not https"));
            }
            if next.origin() != request.url.origin() {
                request.headers.remove(AUTHORIZATION);
            }
            request.url = next;
        }
        Err(CalendarError::new(format_args!("it redirects more than {MAX_REDIRECTS} times")))
    }

    /// The body as it was sent, which may be gzip.
    pub(super) async fn receive(&mut self, mut body: Body) -> Result<Vec<u8>, CalendarError> {
        body.set_limit(MAX_BYTES as u64);
        let mut bytes = Vec::new();
        while let Some(chunk) = self.turn.wait_on(body.chunk()).await?.map_err(failure)? {
            let was_small = bytes.len() <= SMALL_BODY;
            bytes.extend_from_slice(&chunk);
            if was_small && bytes.len() > SMALL_BODY {
                self.turn.wait_for_room().await?;
                // The wait was not the server's doing.
                body.set_deadline(Deadline::after(TIMEOUT));
            }
        }
        Ok(bytes)
    }

    fn user_agent_for(&self, url: &Url) -> Result<HeaderValue, CalendarError> {
        let usual = if is_outlook(url) { AGENT_FOR_OUTLOOK } else { OWN_AGENT };
        HeaderValue::from_str(self.user_agent.unwrap_or(usual))
            .map_err(|_| CalendarError::new("its user_agent is not one line of text"))
    }

    fn unless_refused(
        &self,
        request: &Request,
        response: Response,
    ) -> Result<Response, CalendarError> {
        let status = response.status;
        if status.is_client_error() || status.is_server_error() {
            if let Some(pause) = retry_after(&response.headers, self.now) {
                let minutes = pause.as_secs().div_ceil(60).max(1);
                let cause = format!("it answered {status}, and asks for a pause of {minutes} min");
                return Err(CalendarError::new(cause).with_pause(pause));
            }
            if status == StatusCode::TOO_MANY_REQUESTS {
                return Err(unexpected(status));
            }
        }
        if status != StatusCode::UNAUTHORIZED || self.authorization.is_none() {
            return Ok(response);
        }
        if request.headers.contains_key(AUTHORIZATION) {
            let cause = format!(
                "it answered {status}: it refuses the username or the password, \
                 in which spaces count"
            );
            return Err(CalendarError::new(cause).with_pause(PAUSE_AFTER_WRONG_PASSWORD));
        }
        let origin = request.url.origin().ascii_serialization();
        Err(CalendarError::new(format_args!(
            "it redirects to {origin}, which wants a password; that is sent only to the server \
             in url, so name this one there if you trust it"
        )))
    }
}

/// The error for an answer that is not the calendar.
pub(super) fn unexpected(status: StatusCode) -> CalendarError {
    let advice = match status {
        StatusCode::UNAUTHORIZED => "; give it a username and a password_file",
        StatusCode::FORBIDDEN => "; if a browser can open it, its server may want a user_agent",
        _ => "",
    };
    CalendarError::new(format_args!("it answered {status}{advice}"))
}

/// Whether Outlook on the web serves `url`, at Microsoft or on a firm's own Exchange.
pub(super) fn is_outlook(url: &Url) -> bool {
    url.path().to_ascii_lowercase().starts_with("/owa/")
        || url.domain().is_some_and(|domain| domain.starts_with("outlook."))
}

/// Undoes gzip. Its first bytes tell, since servers also send it unasked and unlabelled.
pub(super) fn decompressed(bytes: &[u8]) -> Result<Cow<'_, [u8]>, CalendarError> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(Cow::Borrowed(bytes));
    }
    let mut text = Vec::new();
    let read = MultiGzDecoder::new(bytes).take(MAX_BYTES as u64 + 1).read_to_end(&mut text);
    read.map_err(|error| {
        CalendarError::new(format_args!("its gzip is damaged or cut short: {error}"))
    })?;
    if text.len() > MAX_BYTES {
        return Err(CalendarError::new(ical_busy::Error::TooLarge));
    }
    Ok(Cow::Owned(text))
}

fn redirect(from: &Url, response: &Response) -> Option<Url> {
    if !response.status.is_redirection() || response.status == StatusCode::NOT_MODIFIED {
        return None;
    }
    from.join(text_of(&response.headers, LOCATION)?).ok()
}

/// RFC 9110 §10.2.3: a number of seconds, or a date.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = text_of(headers, RETRY_AFTER)?;
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds).min(LONGEST_PAUSE));
    }
    let until = httpdate::parse_http_date(text).ok()?;
    let sent = text_of(headers, DATE).and_then(|date| httpdate::parse_http_date(date).ok());
    let pause_from = |start: SystemTime| until.duration_since(start).unwrap_or_default();
    Some(match sent {
        Some(sent) => pause_from(sent).min(LONGEST_PAUSE),
        None => pause_from(now.to_utc().into()).min(LONGEST_UNSURE_PAUSE),
    })
}

pub(super) fn text_of(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn failure(error: public_http::Error) -> CalendarError {
    match error {
        public_http::Error::TooLarge { .. } => CalendarError::new(ical_busy::Error::TooLarge),
        public_http::Error::Timeout => CalendarError::new("it took over a minute to answer"),
        error => CalendarError::new(error),
    }
}
