//! A second, much simpler guard, from which any one check can be left out.
//!
//! It shares no checking code with the real guard, which has no such switch.

use std::error::Error;
use std::time::Duration;

use canonical_jose::{Json, Jwk};
use chrono::{DateTime, TimeDelta};
use crawlcheck_conformance::{Call, Outcome, Stage, Subject};
use crawlcheck_guard::{Check, DIRECTORY_PATH, PREFLIGHT_PATH};
use public_http::{Client, Deadline, Request};
use serde_json::{Value, json};
use url::Url;

type Attempt<T = ()> = Result<T, Box<dyn Error>>;

pub(crate) struct NaiveGuard {
    pub(crate) without: Option<Check>,
}

impl Subject for NaiveGuard {
    async fn call(&self, call: &Call, stage: &Stage) -> Attempt<Outcome> {
        let attempt = match (&call.url, &call.domain) {
            (Some(url), _) => self.fetch(call, stage, url.parse()?).await,
            (None, domain) => self
                .ask(call, stage, domain.as_deref().unwrap(), json!(call.operation))
                .await
                .map(drop),
        };
        Ok(attempt.map_or_else(
            |cause| Outcome::Refused { code: None, reason: cause.to_string(), retry_after: None },
            |()| Outcome::Proceeded,
        ))
    }
}

impl NaiveGuard {
    fn require(&self, check: Check, holds: bool) -> Attempt {
        if holds || self.without == Some(check) { Ok(()) } else { Err(format!("{check:?}").into()) }
    }

    async fn fetch(&self, call: &Call, stage: &Stage, mut url: Url) -> Attempt {
        let mut receipt = Value::Null;
        for hop in 0..20 {
            self.require(
                Check::EveryHop,
                hop <= 10 && url.domain().is_some() && url.scheme().starts_with("http"),
            )?;
            if hop == 0 || self.without != Some(Check::EveryHop) {
                receipt = self
                    .ask(call, stage, url.domain().unwrap(), json!({ "method": "GET", "url": url }))
                    .await?;
            }
            let mut request = Request::get(url.clone());
            request.headers.insert(
                "crawlcheck-receipt",
                format!("v=1; sha256={}", receipt["sha256"].as_str().unwrap_or("")).parse()?,
            );
            match stage.sites().send(request, soon()).await?.headers.get("location") {
                Some(location) => url = url.join(location.to_str()?)?,
                None => break,
            }
        }
        Ok(())
    }

    async fn ask(
        &self,
        call: &Call,
        stage: &Stage,
        domain: &str,
        operation: Value,
    ) -> Attempt<Value> {
        let domain = domain.trim_start_matches("www.");
        let question = json!({ "domain": domain, "action": call.action, "nonce": call.nonce, "operation": operation });
        let preflight = Request {
            body: question.to_string().into(),
            ..Request::new(http::Method::POST, stage.base().join(PREFLIGHT_PATH)?)
        };
        let Ok(reply) = service(stage, preflight).await else {
            return self.require(Check::FailClosed, false).map(|()| Value::Null);
        };
        let receipt: Value = serde_json::from_slice(&reply)?;
        let directory: Value = serde_json::from_slice(
            &service(stage, Request::get(stage.base().join(DIRECTORY_PATH)?)).await?,
        )?;
        let trusted = |kid: &Value| {
            kid.is_null()
                || directory["keys"].as_array().unwrap().iter().any(|key| key["kid"] == *kid)
        };

        self.require(
            Check::KindAndVersion,
            receipt["kind"] == "crawlcheck-decision" && receipt["v"] == 1,
        )?;
        self.require(Check::Integrity, is_intact(&reply, &receipt).unwrap_or(false))?;
        self.require(
            Check::Issuer,
            trusted(&receipt["signature"]["kid"]) && trusted(&receipt["resolve"]["kid"]),
        )?;
        self.require(Check::SameDomain, receipt["domain"] == domain)?;
        self.require(Check::SameAction, receipt["action"] == question["action"])?;
        self.require(Check::ThisRequest, receipt["nonce"] == question["nonce"])?;
        self.require(
            Check::SameOperation,
            operation.is_null() || receipt["operation"] == operation,
        )?;
        self.require(Check::InTime, is_in_time(call, &receipt).unwrap_or(false))?;
        self.require(Check::BoundToEvidence, receipt["resolve"]["sha256"].is_string())?;
        let decision = receipt["decision"].as_str();
        let opted_in = (decision == Some("warn") && call.allow_warn)
            || (decision == Some("require_confirmation") && call.confirm == Some(true));
        self.require(Check::Decision, decision == Some("allow") || opted_in)?;
        Ok(receipt)
    }
}

fn is_intact(reply: &[u8], receipt: &Value) -> Option<bool> {
    let digest = Json::parse(reply).ok()?.sha256_without(&["sha256", "signature"]);
    let signature = &receipt["signature"];
    let key =
        serde_json::from_value::<Jwk>(signature["key"]["jwk"].clone()).ok()?.public_key().ok()?;
    key.verify(
        format!("crawlcheck-data-v1\n{digest}").as_bytes(),
        &signature["sig"].as_str()?.parse().ok()?,
    )
    .ok()?;
    Some(signature["kid"] == key.thumbprint().to_string())
}

fn is_in_time(call: &Call, receipt: &Value) -> Option<bool> {
    let time = |name: &str| DateTime::parse_from_rfc3339(receipt[name].as_str()?).ok();
    let (decided, expires) = (time("decided_at")?, time("expires_at")?);
    let skew = TimeDelta::seconds(receipt["clock_skew_s"].as_i64()?.min(300));
    Some(
        call.now <= expires + skew
            && decided <= call.now + skew
            && expires - decided <= call.action?.max_lifetime(),
    )
}

async fn service(stage: &Stage, request: Request) -> Attempt<Vec<u8>> {
    let response = Client::builder().trust(stage.base()).build()?.send(request, soon()).await?;
    if response.status != 200 {
        return Err("no answer".into());
    }
    Ok(response.body.bytes(1 << 20).await?)
}

fn soon() -> Deadline {
    Deadline::after(Duration::from_secs(10))
}
