//! The page's two cookies: who is signed in, and what to tell them once.

use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderName};
use schcp_types::Duration;

/// With the `__Secure-` prefix, a browser accepts a cookie only over TLS or from localhost.
#[derive(Clone, Copy)]
pub(super) struct Cookie {
    name: &'static str,
    lifetime: Duration,
}

pub(super) type SetCookie = [(HeaderName, String); 1];

impl Cookie {
    pub(super) const SESSION: Self =
        Self { name: "__Secure-schcp-owner", lifetime: crate::server::secrets::SESSION_LIFETIME };

    /// It is set by an action, and cleared by the page that shows it.
    pub(super) const MESSAGE: Self =
        Self { name: "__Secure-schcp-message", lifetime: Duration::minutes(1) };

    /// The first value under this name. A browser sends the one with the longest path first.
    pub(super) fn read(self, headers: &HeaderMap) -> Option<&str> {
        let lines = headers.get_all(COOKIE).iter();
        let mut pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        pairs.find_map(|pair| {
            let pair = str::from_utf8(pair).ok()?.trim();
            pair.strip_prefix(self.name)?.strip_prefix('=')
        })
    }

    pub(super) fn set(self, path: &str, value: &str) -> SetCookie {
        let name = self.name;
        let seconds = self.lifetime.as_millis() / 1000;
        let attributes = format!("Path={path}; Max-Age={seconds}; Secure; HttpOnly; SameSite=Lax");
        [(SET_COOKIE, format!("{name}={value}; {attributes}"))]
    }

    pub(super) fn clear(self, path: &str) -> SetCookie {
        Self { lifetime: Duration::ZERO, ..self }.set(path, "")
    }
}
