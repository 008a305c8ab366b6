//! Carries a guarded fetch's hops over the caller's client.

use std::sync::{Mutex, PoisonError};

use crawlcheck_guard::{Action, Fetch, FetchRefusal, Fetched, Guard, Method, Refusal};
use http::header::CONTENT_LENGTH;
use http::{Extensions, HeaderName, HeaderValue};
use reqwest::{Request, Response};
use reqwest_middleware::{Error, Middleware, Next};

/// Stands in for a streamed body, so that the redirect rules see that there is one.
const STREAMED: &[u8] = b"streamed";

pub(crate) struct Layer {
    pub(crate) guard: Guard,
    pub(crate) allow_warn: bool,
    /// The client's default headers that only the first origin may see.
    pub(crate) private: Vec<HeaderName>,
}

#[async_trait::async_trait]
impl Middleware for Layer {
    async fn handle(
        &self,
        mut first: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response, Error> {
        let length = first.headers_mut().remove(CONTENT_LENGTH);
        let fetch = self
            .fetch(&first, extensions.get().copied())
            .map_err(|refusal| Error::middleware(FetchRefusal { refusal, hops: Vec::new() }))?;
        let mut stream = first.body_mut().take().filter(|body| body.as_bytes().is_none());
        let is_streamed = stream.is_some();
        let (mut start, failure) = (None, Mutex::new(None));

        let send = |hop: public_http::Request| {
            let mut request = Request::new(hop.method, hop.url);
            *request.headers_mut() = hop.headers;
            (*request.timeout_mut(), *request.version_mut()) =
                (first.timeout().copied(), first.version());
            let origin = request.url().origin();
            if *start.get_or_insert_with(|| origin.clone()) != origin {
                let empty = |name: &HeaderName| (name.clone(), HeaderValue::from_static(""));
                request.headers_mut().extend(self.private.iter().map(empty));
            }
            let body = if is_streamed && !hop.body.is_empty() {
                request.headers_mut().extend(length.clone().map(|length| (CONTENT_LENGTH, length)));
                stream.take()
            } else {
                if hop.body.is_empty()
                    && matches!(request.method().as_str(), "POST" | "PUT" | "PATCH")
                {
                    request.headers_mut().insert(CONTENT_LENGTH, 0.into());
                }
                Some(hop.body.into())
            };
            let (next, mut extensions, failure) = (next.clone(), extensions.clone(), &failure);
            async move {
                let spent =
                    || public_http::Error::Network("a streamed body cannot be sent again".into());
                *request.body_mut() = Some(body.ok_or_else(spent)?);
                let response = next.run(request, &mut extensions).await.map_err(|error| {
                    let cause = if error.is_timeout() {
                        public_http::Error::Timeout
                    } else {
                        public_http::Error::from_causes(&error)
                    };
                    if !matches!(cause, public_http::Error::NotPublic { .. }) {
                        *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
                    }
                    cause
                })?;
                let (status, headers) = (response.status(), response.headers().clone());
                let mut head = http::Response::new(response);
                (*head.status_mut(), *head.headers_mut()) = (status, headers);
                Ok(head)
            }
        };

        match self.guard.fetch_through(fetch, send).await {
            Ok(Fetched { response, hops, .. }) => {
                let mut response = response.into_body();
                response.extensions_mut().insert(hops);
                Ok(response)
            }
            // reqwest's own error invites a retry, which is safe only if no earlier hop had an effect.
            Err(stopped) => match failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
                Some(error) if stopped.hops.len() == 1 => Err(error),
                _ => Err(Error::middleware(stopped)),
            },
        }
    }
}

impl Layer {
    fn fetch(&self, request: &Request, action: Option<Action>) -> Result<Fetch, Refusal> {
        let method = Method::try_from(request.method())?;
        let body = request.body().map(|body| body.as_bytes().unwrap_or(STREAMED).to_vec());
        let fetch = Fetch::new(method, request.url().clone().try_into()?)
            .body(body.unwrap_or_default())
            .allow_warn(self.allow_warn);
        let fetch = action.into_iter().fold(fetch, Fetch::with_action);
        let headers = request.headers().iter();
        Ok(headers.fold(fetch, |fetch, (name, value)| fetch.header(name.clone(), value.clone())))
    }
}
