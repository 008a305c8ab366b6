//! The real transport: reqwest, with the address rule inside its resolver.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use futures_util::stream;
use http::header::{CONTENT_LENGTH, HOST};
use http::{HeaderValue, Method};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls_platform_verifier::BuilderVerifierExt;
use url::{Origin, Position, Url};

use crate::{Body, Client, Error, Request, Response, Route, Sending, Transport, address};

/// Common firewalls refuse a request that names no program.
const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("public-http/", env!("CARGO_PKG_VERSION")));

/// Builds a [`Client`] that uses the network.
#[derive(Debug, Clone, Default)]
pub struct ClientBuilder {
    routes: HashMap<String, Route>,
    trusted: Vec<Origin>,
    proxy: Option<Url>,
    user_agent: Option<HeaderValue>,
}

impl ClientBuilder {
    /// Sends one domain's requests elsewhere. The destination may be private.
    pub fn route(mut self, route: Route) -> Self {
        self.routes.insert(route.domain.clone(), route);
        self
    }

    /// Lets the origin of `url`, and no other, be at a private address.
    pub fn trust(mut self, url: &Url) -> Self {
        self.trusted.push(url.origin());
        self
    }

    /// Sends requests through an HTTP proxy, except routed ones and trusted ones on loopback.
    ///
    /// The proxy resolves names, so keeping them off private addresses becomes its job.
    pub fn proxy(mut self, proxy: Url) -> Self {
        self.proxy = Some(proxy);
        self
    }

    /// The `User-Agent` for requests that set none. The default is `public-http/VERSION`.
    pub fn user_agent(mut self, user_agent: HeaderValue) -> Self {
        self.user_agent = Some(user_agent);
        self
    }

    /// Builds the client.
    ///
    /// # Errors
    ///
    /// If the proxy's URL or the system's certificates are unusable.
    pub fn build(self) -> Result<Client, Error> {
        let checked = match &self.proxy {
            Some(proxy) => {
                let proxy = reqwest::Proxy::all(proxy.clone()).map_err(network_error)?;
                self.reqwest()?.proxy(proxy)
            }
            None => self.reqwest()?.dns_resolver(PublicResolver),
        };
        let mut exempt = self.reqwest()?;
        for route in self.routes.values() {
            if let Some(address) = route.tls_address() {
                exempt = exempt.resolve(&route.domain, address);
            }
        }
        Ok(Client::with_transport(Network {
            checked: checked.build().map_err(network_error)?,
            exempt: exempt.build().map_err(network_error)?,
            settings: self,
        }))
    }

    fn reqwest(&self) -> Result<reqwest::ClientBuilder, Error> {
        // Each is stated because another crate in the build may turn reqwest's features on.
        // Its retry policy stays, which resends only what an HTTP/2 server says that it did not
        // process (RFC 9113 §8.7).
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(TLS.clone().map_err(|error| Error::from_causes(&error))?)
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate();
        Ok(builder.user_agent(self.user_agent.clone().unwrap_or(USER_AGENT)))
    }
}

/// Made once, because reading the system's certificates takes milliseconds.
static TLS: LazyLock<Result<rustls::ClientConfig, rustls::Error>> = LazyLock::new(|| {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_platform_verifier()?
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
});

/// Two pools, so that a connection made under an exemption never serves a checked request.
struct Network {
    checked: reqwest::Client,
    exempt: reqwest::Client,
    settings: ClientBuilder,
}

impl Network {
    /// Chooses the pool, and turns a routed request towards its destination.
    fn pool_for(&self, request: &mut Request) -> Result<&reqwest::Client, Error> {
        let ClientBuilder { routes, trusted, proxy, .. } = &self.settings;
        let url = &request.url;
        if let Some(destination) =
            url.domain().and_then(|domain| routes.get(domain)?.request_url(url))
        {
            let host = HeaderValue::from_str(&url[Position::BeforeHost..Position::AfterPort]);
            request.headers.entry(HOST).or_insert(host.map_err(|_| Error::UnsupportedUrl)?);

            request.url = destination;
            return Ok(&self.exempt);
        }
        if trusted.contains(&url.origin()) {
            let direct = proxy.is_none() || address::is_loopback(url);
            return Ok(if direct { &self.exempt } else { &self.checked });
        }
        match address::literal(url) {
            Some(address) if !address::is_public(address) => {
                Err(Error::NotPublic { host: address.to_string(), address })
            }
            _ => Ok(&self.checked),
        }
    }
}

impl Transport for Network {
    fn is_exempt(&self, url: &Url) -> bool {
        let is_routed =
            url.domain().is_some_and(|domain| self.settings.routes.contains_key(domain));
        is_routed || self.settings.trusted.contains(&url.origin())
    }

    fn send(&self, mut request: Request) -> Sending<'_> {
        Box::pin(async move {
            let pool = self.pool_for(&mut request)?;
            // RFC 9110 §8.6: these methods state even an empty body's length, and some servers insist.
            if request.body.is_empty()
                && matches!(request.method, Method::POST | Method::PUT | Method::PATCH)
            {
                request.headers.insert(CONTENT_LENGTH, 0.into());
            }
            let mut outgoing = reqwest::Request::new(request.method, request.url);
            *outgoing.headers_mut() = request.headers;
            *outgoing.body_mut() = Some(request.body.into());

            let mut incoming = pool.execute(outgoing).await.map_err(network_error)?;
            let status = incoming.status();
            let length = incoming.content_length();
            let headers = std::mem::take(incoming.headers_mut());
            let chunks = stream::try_unfold(incoming, |mut incoming| async {
                let chunk = incoming.chunk().await.map_err(network_error)?;
                Ok(chunk.map(|chunk| (chunk, incoming)))
            });
            Ok(Response { status, headers, body: Body::from_stream(chunks, length) })
        })
    }
}

fn network_error(error: reqwest::Error) -> Error {
    Error::from_causes(&error.without_url())
}

/// A resolver for reqwest that hands the connector public addresses only.
#[derive(Debug, Clone, Copy)]
pub struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let resolved = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let (public, private): (Vec<SocketAddr>, Vec<_>) =
                resolved.partition(|socket| address::is_public(socket.ip()));
            if public.is_empty()
                && let Some(socket) = private.first()
            {
                let error = Error::NotPublic { host: name.as_str().into(), address: socket.ip() };
                return Err(error.into());
            }
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}
