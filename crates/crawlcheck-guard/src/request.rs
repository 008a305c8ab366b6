//! What an agent asks to do.

use std::borrow::Cow;
use std::fmt;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::preflight::Context;
use crate::secrets::{Mask, SecretNames};
use crate::{Domain, McpServer, Method, Operation, Policy, SiteUrl, Template, ToolCall};

/// A site, an action on it and, where known, the exact operation.
///
/// CrawlCheck is not told the values of query parameters that look like credentials, such as
/// `api_key` or `X-Amz-Signature`. `Display` shows the URL whole, for a person to confirm.
#[derive(Debug, Clone)]
pub struct Request {
    pub(crate) domain: Domain,
    pub(crate) action: Action,
    pub(crate) operation: Option<Operation>,
    pub(crate) allow_warn: bool,
    pub(crate) context: Context,
    /// What is still to be hidden. An audit trail's request has none, being hidden already.
    pub(crate) secrets: Option<SecretNames>,
}

impl Request {
    /// An action on a whole site.
    pub fn site(domain: Domain, action: Action) -> Self {
        Self {
            domain,
            action,
            operation: None,
            allow_warn: false,
            context: Context::default(),
            secrets: Some(SecretNames::default()),
        }
    }

    /// One HTTP request, under its method's [default action](Method::default_action).
    pub fn url(method: Method, url: SiteUrl) -> Self {
        let site = Self::site(url.domain().clone(), method.default_action());
        Self { operation: Some(Operation::Http { method, url }), ..site }
    }

    /// One MCP tool call, under [`Action::Connect`].
    pub fn tool(domain: Domain, call: ToolCall) -> Self {
        let site = Self::site(domain, Action::Connect);
        Self { operation: Some(Operation::Tool(call)), ..site }
    }

    /// Asks for this action in place of the default.
    pub fn with_action(self, action: Action) -> Self {
        Self { action, ..self }
    }

    /// Whether a `warn` decision proceeds. By default it does not.
    pub fn allow_warn(self, allow_warn: bool) -> Self {
        Self { allow_warn, ..self }
    }

    /// The crawler token, such as `GPTBot`, that CrawlCheck matches against robots.txt.
    pub fn with_agent(mut self, agent: impl Into<String>) -> Self {
        self.context.agent = Some(agent.into());
        self
    }

    /// One of CrawlCheck's ready-made policies.
    pub fn with_template(mut self, template: Template) -> Self {
        self.context.template = Some(template);
        self
    }

    /// A policy of the caller's own, which can only tighten the decision.
    pub fn with_policy(mut self, policy: Policy) -> Self {
        self.context.policy = Some(policy);
        self
    }

    /// The MCP server whose live tools CrawlCheck should assess.
    pub fn with_mcp_server(mut self, server: McpServer) -> Self {
        self.context.mcp = Some(server);
        self
    }

    /// Also hides from CrawlCheck the value of the query parameter `name`, in any letter case.
    pub fn with_secret_parameter(mut self, name: &str) -> Self {
        if let Some(secrets) = &mut self.secrets {
            secrets.add(name);
        }
        self
    }

    /// The site.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// The action.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The operation, unless the request is about a whole site.
    pub fn operation(&self) -> Option<&Operation> {
        self.operation.as_ref()
    }

    /// What it asks, in words for a log: the value of each credential in its URL is `hidden`.
    pub fn without_secrets(&self) -> impl fmt::Display {
        self.masked(Mask::Word)
    }

    /// The same request with the secrets in its URLs masked, for CrawlCheck, a trail or a reason.
    pub(crate) fn masked(&self, mask: Mask<'_>) -> Cow<'_, Self> {
        let Some(secrets) = &self.secrets else {
            return Cow::Borrowed(self);
        };
        // Most URLs have no query, and then nothing is copied.
        let mut masked = Cow::Borrowed(self);
        if let Some(Operation::Http { method, url }) = &self.operation
            && url.as_url().query().is_some()
        {
            let url = secrets.hide(url, mask);
            masked.to_mut().operation = Some(Operation::Http { method: *method, url });
        }
        if let Some(server) = &self.context.mcp {
            let url = secrets.hide(&server.url, mask);
            masked.to_mut().context.mcp = Some(McpServer { url, ..*server });
        }
        masked
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.action, self.domain)?;
        if let Some(operation) = &self.operation {
            write!(f, " ({operation})")?;
        }
        Ok(())
    }
}

/// What an agent does with a site. A receipt for one action never covers another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Read its pages.
    Read,
    /// Quote it as a source.
    Cite,
    /// Connect to its API or MCP server.
    Connect,
    /// Buy, book or otherwise commit to something.
    Transact,
    /// Change its settings or accounts.
    Administer,
}

impl Action {
    /// The longest that a receipt for this action may last.
    pub fn max_lifetime(self) -> TimeDelta {
        match self {
            Self::Read | Self::Cite => TimeDelta::hours(24),
            Self::Connect => TimeDelta::hours(1),
            Self::Transact | Self::Administer => TimeDelta::minutes(5),
        }
    }
}

serde_plain::derive_display_from_serialize!(Action);
serde_plain::derive_fromstr_from_deserialize!(Action);
