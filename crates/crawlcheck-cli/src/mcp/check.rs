//! The `check` tool.

use cli_support::agent::{Person, Refused};
use crawlcheck_guard::{
    Action, Decision, Domain, Method, Operation, Receipt, Request, Sha256Digest, SiteUrl,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tools;
use crate::asker::{Asker, Observed};
use crate::operation;

pub(super) const DESCRIPTION: &str = "Asks CrawlCheck whether an action may go ahead, and \
    verifies its signed decision. Give a url for one request, or a domain and an action for a \
    whole site. The person is asked where CrawlCheck requires it. Go ahead only on a result with \
    proceed true.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    /// The site, such as example.com.
    domain: Option<String>,
    /// What you are about to do. With a url, it defaults to read for GET and HEAD, or else transact.
    #[serde(default)]
    #[schemars(with = "String", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["read", "cite", "connect", "transact", "administer"]))]
    action: Option<Action>,
    /// Exactly the http or https URL that you are about to request.
    url: Option<String>,
    /// The method for url. The default is GET.
    method: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Checked {
    proceed: bool,
    domain: Domain,
    action: Action,
    #[serde(flatten)]
    operation: Option<Operation>,
    decision: Option<Decision>,
    receipt_sha256: Option<Sha256Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    receipt_header: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observed: Option<Observed>,
}

pub(super) async fn check(
    tools: Tools,
    arguments: Arguments,
    person: Person,
) -> Result<Checked, Refused> {
    let request = arguments.into_request()?.allow_warn(tools.allow_warn);
    let asker = Asker::new(person.confirming(&tools.guard), tools.observe);
    let answer = person.until_cancelled(async { Ok(asker.check(&request).await?) }).await?;
    Ok(Checked {
        proceed: true,
        domain: request.domain().clone(),
        action: request.action(),
        operation: request.operation().cloned(),
        decision: answer.receipt().and_then(Receipt::decision),
        receipt_sha256: answer.receipt().map(Receipt::digest),
        receipt_header: answer.receipt_header(),
        observed: answer.observed(),
    })
}

impl Arguments {
    fn into_request(self) -> Result<Request, Refused> {
        let domain: Option<Domain> = self.domain.as_deref().map(str::parse).transpose()?;
        let Some(url) = self.url else {
            return match (domain, self.action, self.method) {
                (Some(domain), Some(action), None) => Ok(Request::site(domain, action)),
                (_, _, Some(_)) => Err(Refused::invalid_arguments("a method needs a url")),
                _ => Err(Refused::invalid_arguments("give a url, or a domain and an action")),
            };
        };

        let url: SiteUrl = url.parse()?;
        if let Some(domain) = domain
            && domain != *url.domain()
        {
            let reason = format!("the url is on {}, not on {domain}", url.domain());
            return Err(Refused::invalid_arguments(reason));
        }
        let method = match &self.method {
            Some(name) => operation::method(name).map_err(Refused::invalid_arguments)?,
            None => Method::Get,
        };
        let action = self.action.unwrap_or(method.default_action());
        Ok(Request::url(method, url).with_action(action))
    }
}
