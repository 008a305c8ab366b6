//! In-process sites, which do as their URLs say and record what they are sent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use crawlcheck_guard::{Fetch, GuardBuilder};
use futures_util::stream::{self, StreamExt};
use http::{HeaderMap, HeaderName, StatusCode};
use public_http::{Body, Client, Request, Response, Sending, Transport};
use url::Url;

use crate::Service;

/// `?to=URL` redirects, `?set=COOKIE` sets a cookie, and `/drip` sends a byte a second for 100 s.
#[derive(Clone, Default)]
pub(crate) struct Sites(Arc<Mutex<Vec<Request>>>);

impl Sites {
    pub(crate) fn behind(service: &Service) -> (Self, GuardBuilder) {
        let sites = Self::default();
        let builder = service.builder().site_client(Client::with_transport(sites.clone()));
        (sites, builder)
    }

    pub(crate) fn urls(&self) -> Vec<String> {
        self.0.lock().unwrap().iter().map(|request| request.url.to_string()).collect()
    }

    /// This header of each request, or `-`.
    pub(crate) fn header(&self, name: HeaderName) -> Vec<String> {
        let value = |request: &Request| match request.headers.get(&name) {
            Some(value) => value.to_str().unwrap().to_owned(),
            None => "-".to_owned(),
        };
        self.0.lock().unwrap().iter().map(value).collect()
    }
}

impl Transport for Sites {
    fn send(&self, request: Request) -> Sending<'_> {
        let mut status = StatusCode::OK;
        let mut headers = HeaderMap::new();
        for (name, value) in request.url.query_pairs() {
            if name == "to" {
                status = StatusCode::FOUND;
                headers.append("location", value.parse().unwrap());
            } else if name == "set" {
                headers.append("set-cookie", value.parse().unwrap());
            }
        }
        let body = if request.url.path() == "/drip" { drip() } else { Bytes::from("page").into() };
        self.0.lock().unwrap().push(request);
        Box::pin(async move { Ok(Response { status, headers, body }) })
    }
}

fn drip() -> Body {
    let chunks = stream::iter(0..100).then(|_| async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(Bytes::from("."))
    });
    Body::from_stream(chunks, None)
}

pub(crate) fn get(url: &str) -> Fetch {
    Fetch::get(url.parse().unwrap())
}

/// A fetch that is redirected through each of these URLs, which sets the cookies beside it.
pub(crate) fn through(hops: &[(&str, &[&str])]) -> Fetch {
    let mut next: Option<Url> = None;
    for (url, cookies) in hops.iter().rev() {
        let mut url: Url = url.parse().unwrap();
        for cookie in *cookies {
            url.query_pairs_mut().append_pair("set", cookie);
        }
        if let Some(next) = &next {
            url.query_pairs_mut().append_pair("to", next.as_str());
        }
        next = Some(url);
    }
    get(next.unwrap().as_str())
}
