//! `crawlcheck check`

use std::path::PathBuf;

use anyhow::{Context, ensure};
use canonical_jose::Json;
use clap::Args;
use cli_support::{Exit, print_json, print_line, read_text};
use crawlcheck_guard::{
    Action, Decision, Domain, MAX_RECEIPT_BYTES, Method, Permit, Receipt, Refusal, Request,
    SiteUrl, ToolCall,
};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::options::{self, Deciding, Service};

#[derive(Args)]
pub(crate) struct Check {
    /// The site, such as example.com
    domain: String,
    /// read, cite, connect, transact or administer
    action: Action,
    /// Ask about exactly this URL on the site
    #[arg(long, conflicts_with = "tool")]
    url: Option<String>,
    /// The method for --url [default: GET]
    #[arg(long, requires = "url", value_parser = options::method)]
    method: Option<Method>,
    /// Ask about exactly this MCP tool: a file with its JSON definition
    #[arg(long, value_name = "FILE")]
    tool: Option<PathBuf>,
    /// A scope that --tool needs; may be repeated
    #[arg(long, requires = "tool")]
    scope: Vec<String>,
    /// Save the signed receipt, whatever it decides
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    deciding: Deciding,
    #[command(flatten)]
    service: Service,
}

impl Check {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let outcome = match self.request() {
            Ok(request) => self.deciding.guard(self.service.builder())?.check(&request).await,
            Err(error) => Err(error.downcast::<Refusal>()?),
        };
        let receipt =
            outcome.as_ref().map_or_else(Refusal::receipt, |permit| Some(permit.receipt()));
        if let (Some(path), Some(receipt)) = (&self.save, receipt) {
            std::fs::write(path, receipt.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        match &outcome {
            _ if self.json => print_json(&Answer::new(&outcome, receipt)?)?,
            Ok(permit) => print_line(format_args!(
                "proceed: {}, by receipt {}",
                permit.request(),
                permit.receipt().digest()
            ))?,
            Err(refusal) => print_line(format_args!("refused: {refusal}"))?,
        }
        Ok(outcome.is_ok().into())
    }

    fn request(&self) -> anyhow::Result<Request> {
        let domain: Domain = self.domain.parse()?;
        let request = if let Some(url) = &self.url {
            let url: SiteUrl = url.parse()?;
            ensure!(*url.domain() == domain, "--url is on {}, not on {domain}", url.domain());
            Request::url(self.method.unwrap_or(Method::Get), url)
        } else if let Some(path) = &self.tool {
            let not_a_tool = |cause: String| {
                anyhow::anyhow!("{} is not a tool definition: {cause}", path.display())
            };
            let text = read_text(path, MAX_RECEIPT_BYTES)?;
            let definition =
                Json::parse(text.as_bytes()).map_err(|error| not_a_tool(error.to_string()))?;
            let call = ToolCall::from_definition(&definition)
                .map_err(|error| not_a_tool(error.reason().into()))?;
            Request::tool(domain, ToolCall { scopes: self.scope.iter().cloned().collect(), ..call })
        } else {
            Request::site(domain, self.action)
        };
        Ok(request.with_action(self.action).allow_warn(self.deciding.allow_warn))
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    proceed: bool,
    code: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_s: Option<u64>,
    decision: Option<Decision>,
    receipt: Option<Box<RawValue>>,
}

impl<'a> Answer<'a> {
    fn new(
        outcome: &'a Result<Permit, Refusal>,
        receipt: Option<&Receipt>,
    ) -> anyhow::Result<Self> {
        let refusal = outcome.as_ref().err();
        let one_line = |receipt: &Receipt| {
            anyhow::Ok(RawValue::from_string(Json::parse(receipt.as_bytes())?.to_canonical())?)
        };
        Ok(Self {
            proceed: refusal.is_none(),
            code: refusal.map_or("ok".into(), |refusal| refusal.code().to_string()),
            reason: refusal.map(Refusal::reason),
            retry_after_s: refusal
                .and_then(Refusal::retry_after)
                .map(|wait| wait.as_secs_f64().ceil() as u64),
            decision: receipt.and_then(Receipt::decision),
            receipt: receipt.map(one_line).transpose()?,
        })
    }
}
