//! The cookies that sites set during one chain of redirects (spec §8).

use std::collections::HashMap;

use cookie_store::CookieStore;
use http::HeaderValue;
use http::header::{COOKIE, HeaderMap, SET_COOKIE};
use url::{Origin, Url};

/// A store for each origin, so that no `Domain` attribute can carry a cookie to another.
#[derive(Default)]
pub(super) struct Cookies(HashMap<Origin, CookieStore>);

impl Cookies {
    /// Keeps the cookies in a response from `url`. One that is not valid is ignored (RFC 6265 §5.2).
    pub(super) fn keep(&mut self, url: &Url, response: &HeaderMap) {
        for header in response.get_all(SET_COOKIE) {
            if let Ok(text) = str::from_utf8(header.as_bytes()) {
                let store = self.0.entry(url.origin()).or_default();
                let _ = store.parse(text, url);
            }
        }
    }

    /// Adds those for `url` to a request. Each replaces the caller's own cookie of the same name.
    pub(super) fn add_to(&self, request: &mut HeaderMap, url: &Url) {
        let Some(store) = self.0.get(&url.origin()) else {
            return;
        };
        let kept: Vec<_> = store.get_request_values(url).collect();
        if kept.is_empty() {
            return;
        }

        let mut pairs = Vec::new();
        for header in request.get_all(COOKIE) {
            for pair in header.as_bytes().split(|&byte| byte == b';') {
                let pair = pair.trim_ascii();
                let is_replaced = kept.iter().any(|(name, _)| is_named(pair, name));
                if !is_replaced {
                    pairs.push(pair.to_vec());
                }
            }
        }
        for (name, value) in kept {
            pairs.push(format!("{name}={value}").into_bytes());
        }
        let joined = pairs.join(&b"; "[..]);
        let mut header = HeaderValue::from_bytes(&joined).expect("every part came from a header");
        header.set_sensitive(true);
        request.insert(COOKIE, header);
    }
}

fn is_named(pair: &[u8], name: &str) -> bool {
    pair.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"="))
}
