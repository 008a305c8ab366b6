//! The options that narrow a question to one operation.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use canonical_jose::Json;
use clap::Args;
use cli_support::read_text;
use crawlcheck_guard::{Action, Domain, MAX_RECEIPT_BYTES, Method, Request, SiteUrl, ToolCall};
use http::{HeaderMap, HeaderName, HeaderValue};

#[derive(Args)]
pub(crate) struct Operation {
    /// Exactly this URL on the site
    #[arg(long, conflicts_with = "tool")]
    url: Option<String>,
    /// The method for --url [default: GET]
    #[arg(long, requires = "url", value_parser = method)]
    method: Option<Method>,
    /// Exactly this MCP tool: a file with its JSON definition
    #[arg(long, value_name = "FILE")]
    tool: Option<PathBuf>,
    /// A scope that --tool needs; may be repeated
    #[arg(long, requires = "tool")]
    scope: Vec<String>,
}

impl Operation {
    pub(crate) fn is_named(&self) -> bool {
        self.url.is_some() || self.tool.is_some()
    }

    pub(crate) fn request(&self, domain: Domain, action: Action) -> anyhow::Result<Request> {
        let request = if let Some(url) = &self.url {
            let url: SiteUrl = url.parse()?;
            ensure!(*url.domain() == domain, "--url is on {}, not on {domain}", url.domain());
            Request::url(self.method.unwrap_or(Method::Get), url)
        } else if let Some(path) = &self.tool {
            let mut call = read_tool(path)?;
            call.scopes = self.scope.iter().cloned().collect();
            Request::tool(domain, call)
        } else {
            Request::site(domain, action)
        };
        Ok(request.with_action(action))
    }
}

fn read_tool(path: &Path) -> anyhow::Result<ToolCall> {
    let not_a_tool = |cause: &str| anyhow!("{} is not a tool definition: {cause}", path.display());
    let text = read_text(path, MAX_RECEIPT_BYTES)?;
    let definition =
        Json::parse(text.as_bytes()).map_err(|error| not_a_tool(&error.to_string()))?;
    ToolCall::from_definition(&definition).map_err(|refusal| not_a_tool(refusal.reason()))
}

/// The method of a fetch that names none.
pub(crate) fn default_method(has_body: bool) -> Method {
    if has_body { Method::Post } else { Method::Get }
}

pub(crate) fn method(text: &str) -> anyhow::Result<Method> {
    Ok(text.to_uppercase().parse()?)
}

/// Reads the values of `--header`, each `Name: value`.
pub(crate) fn headers(lines: &[String]) -> anyhow::Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (index, line) in lines.iter().enumerate() {
        // Named by position, because its text may be a credential.
        let (name, value) =
            header(line).with_context(|| format!("header {} is not 'Name: value'", index + 1))?;
        headers.append(name, value);
    }
    Ok(headers)
}

fn header(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    let name = name.trim().parse().ok()?;
    let value = value.trim().parse().ok()?;
    Some((name, value))
}
