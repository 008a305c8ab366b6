//! An explicit detour for one domain.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use url::{Host, Position, Url};

use crate::address;

/// Sends one domain's requests to another origin, with their `Host`, path and query kept.
///
/// As text it is `DOMAIN=URL`, such as `shop.example=http://127.0.0.1:4600`.
///
/// An https destination that is an IP address must show a certificate for the domain. One that
/// has a name must show a certificate for that name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    pub(crate) domain: String,
    origin: Url,
}

impl Route {
    /// Routes `domain` to `origin`, an http or https URL with nothing after its port.
    ///
    /// # Errors
    ///
    /// If `domain` is not a domain name, or `origin` has credentials, a path or another scheme.
    pub fn new(domain: &str, origin: &str) -> Result<Self, RouteError> {
        let Ok(Host::Domain(name)) = Host::parse(domain.trim_end_matches('.')) else {
            return Err(RouteError::Domain(domain.to_owned()));
        };
        let is_origin = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url[Position::BeforeUsername..Position::BeforeHost].is_empty()
                && &url[Position::BeforePath..] == "/"
        };
        let origin = Url::parse(origin).ok().filter(is_origin).ok_or(RouteError::Origin)?;
        Ok(Self { domain: name, origin })
    }

    /// Where `url` is dialled, if it is on this route's domain.
    pub fn applied_to(&self, url: &Url) -> Option<Url> {
        (url.domain() == Some(&self.domain)).then(|| {
            let mut routed = self.origin.clone();
            routed.set_path(url.path());
            routed.set_query(url.query());
            routed
        })
    }

    /// The URL to hand to the HTTP client, whose host is the name that a certificate must have.
    pub(crate) fn request_url(&self, url: &Url) -> Option<Url> {
        let mut routed = self.applied_to(url)?;
        let Some(address) = self.tls_address() else {
            return Some(routed);
        };
        routed.set_host(Some(&self.domain)).ok()?;
        // With no port in the URL, the client dials the one in `address`. HTTP/2 sends the URL's
        // authority, which then stays the public one.
        let port = url.port().map(|_| address.port());
        routed.set_port(port).ok()?;
        Some(routed)
    }

    /// Where the domain is dialled, if the destination is https at an IP address.
    pub(crate) fn tls_address(&self) -> Option<SocketAddr> {
        if self.origin.scheme() != "https" {
            return None;
        }
        let ip = address::literal(&self.origin)?;
        Some(SocketAddr::new(ip, self.origin.port_or_known_default()?))
    }
}

impl FromStr for Route {
    type Err = RouteError;

    fn from_str(text: &str) -> Result<Self, RouteError> {
        let (domain, origin) = text.split_once('=').ok_or(RouteError::Form)?;
        Self::new(domain.trim(), origin)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.domain, self.origin.as_str().trim_end_matches('/'))
    }
}

/// Why a route cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RouteError {
    /// The text has no `=`.
    #[error("expected DOMAIN=URL, such as shop.example=http://127.0.0.1:4600")]
    Form,
    /// The left side is not a domain name.
    #[error("{0:?} is not a domain name")]
    Domain(String),
    /// The right side is not a bare origin.
    #[error("expected http(s)://HOST[:PORT] with no path, such as http://127.0.0.1:4600")]
    Origin,
}
