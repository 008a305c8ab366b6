//! This project's guard as a subject.

use std::error::Error;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crawlcheck_guard::{Fetch, Guard, MAX_REDIRECTS, Method, Operation, Refusal, Request};
use public_http::Client;
use url::Url;

use crate::{Call, Outcome, Stage, Subject};

/// The guard of `crawlcheck-guard`, as its users would call it.
#[derive(Debug, Clone, Copy)]
pub struct ReferenceGuard;

impl Subject for ReferenceGuard {
    async fn call(&self, call: &Call, stage: &Stage) -> Result<Outcome, Box<dyn Error>> {
        self.call_at(call, stage.base(), stage.sites()).await
    }
}

impl ReferenceGuard {
    pub(crate) async fn call_at(
        self,
        call: &Call,
        base: &Url,
        sites: &Client,
    ) -> Result<Outcome, Box<dyn Error>> {
        let guard = guard_for(call, base, sites)?;
        let attempt = match (&call.url, &call.domain) {
            (Some(url), _) => fetch(&guard, call, url).await,
            (None, Some(domain)) => check(&guard, call, domain).await,
            (None, None) => Err("the request has neither a domain nor a url".into()),
        };
        match attempt {
            Ok(()) => Ok(Outcome::Proceeded),
            Err(error) => {
                let refusal = error.downcast::<Refusal>()?;
                let (code, retry_after) = (Some(refusal.code()), refusal.retry_after());
                Ok(Outcome::Refused { code, reason: refusal.reason().into(), retry_after })
            }
        }
    }
}

fn guard_for(call: &Call, base: &Url, sites: &Client) -> Result<Guard, Box<dyn Error>> {
    let (before, after) = (call.now, call.confirmed_at.unwrap_or(call.now));
    let answered = Arc::new(AtomicBool::new(false));
    let has_answered = answered.clone();
    let guard = Guard::builder()
        .base(base.clone())
        .site_client(sites.clone())
        .insecure_fixed_nonce(call.nonce.clone())
        .clock(move || if has_answered.load(Ordering::SeqCst) { after } else { before })
        .build()?;
    Ok(match call.confirm {
        Some(answer) => guard.with_confirmation(move |_| {
            answered.store(true, Ordering::SeqCst);
            ready(answer)
        }),
        None => guard,
    })
}

async fn check(guard: &Guard, call: &Call, domain: &str) -> Result<(), Box<dyn Error>> {
    let (domain, action) = (domain.parse()?, call.action.ok_or("the request has no action")?);
    let request = match call.operation.clone() {
        None => Request::site(domain, action),
        Some(Operation::Tool(tool)) => Request::tool(domain, tool),
        Some(Operation::Http { method, url }) if *url.domain() == domain => {
            Request::url(method, url)
        }
        Some(Operation::Http { .. }) => {
            return Err("the operation's URL is on another domain".into());
        }
    };
    guard.check(&request.with_action(action).allow_warn(call.allow_warn)).await?;
    Ok(())
}

async fn fetch(guard: &Guard, call: &Call, url: &str) -> Result<(), Box<dyn Error>> {
    let mut fetch = Fetch::new(call.method.unwrap_or(Method::Get), url.parse()?)
        .body(call.body.clone())
        .allow_warn(call.allow_warn)
        .max_redirects(call.max_hops.unwrap_or(MAX_REDIRECTS));
    if let Some(action) = call.action {
        fetch = fetch.with_action(action);
    }
    for (name, value) in &call.headers {
        fetch = fetch.header(name.parse()?, value.parse()?);
    }
    guard.fetch(fetch).await.map_err(|stopped| stopped.refusal)?;
    Ok(())
}
