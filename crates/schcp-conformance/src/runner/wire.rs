//! One request and its answer, within a deadline and a size limit, kept as evidence.

use std::time::Duration;

use conformance_report::Evidence;
use public_http::{Client, Deadline, Error, Request};

use super::Verdict;
use super::reply::Reply;

/// After this many timeouts in a row, more checks would only wait.
const MAX_SILENCES: u32 = 2;
const MAX_SHOWN_BYTES: usize = 600;

pub(super) struct Wire {
    http: Client,
    timeout: Duration,
    silences: u32,
    /// The latest exchange, which is the one that a failure is about.
    pub(super) last: Evidence,
}

impl Wire {
    pub(super) fn new(http: Client, timeout: Duration) -> Self {
        Self { http, timeout, silences: 0, last: Evidence::default() }
    }

    pub(super) fn has_fallen_silent(&self) -> bool {
        self.silences >= MAX_SILENCES
    }

    pub(super) async fn send(&mut self, request: Request, limit: usize) -> Verdict<Reply> {
        let sent = shown(format_args!("{} {}", request.method, request.url), &request.body);
        self.last = Evidence { request: Some(sent), ..Evidence::default() };
        let answer = async {
            let response = self.http.send(request, Deadline::after(self.timeout)).await?;
            Ok((response.status, response.headers, response.body.bytes(limit).await?))
        };
        let answer = answer.await;
        self.silences = if matches!(answer, Err(Error::Timeout)) { self.silences + 1 } else { 0 };
        let (status, headers, body) = answer.map_err(|cause| match cause {
            Error::Timeout => format!("no complete answer within {:?}", self.timeout),
            cause => format!("no usable answer: {cause}"),
        })?;
        self.last.response = Some(shown(status, &body));
        Ok(Reply::new(status, headers, &body, self.last.clone()))
    }
}

fn shown(head: impl std::fmt::Display, body: &[u8]) -> String {
    clipped(format!("{head} {}", String::from_utf8_lossy(body)).trim_end().into())
}

/// A host chooses how long its text is, and a report should stay readable.
pub(super) fn clipped(mut text: String) -> String {
    if text.len() > MAX_SHOWN_BYTES {
        text.truncate(text.floor_char_boundary(MAX_SHOWN_BYTES));
        text.push('…');
    }
    text
}

pub(super) fn random<const N: usize>() -> Result<[u8; N], getrandom::Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes)
}
