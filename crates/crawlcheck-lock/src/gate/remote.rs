//! What CrawlCheck is asked about a server on another machine.

use crawlcheck_guard::{Action, McpServer, Refusal, Request, SiteUrl, Template, ToolCall};
use url::{Host, Url};

use crate::{Lock, Sha256Digest};

/// The server that a lock was made for, where that is a site.
#[derive(Debug, Clone)]
pub struct Remote {
    url: SiteUrl,
    tools_sha256: Sha256Digest,
}

impl Remote {
    /// The lock's server, or `None` if it names none or one on loopback.
    ///
    /// # Errors
    ///
    /// [`Code::UrlRefused`](crate::Code::UrlRefused) if CrawlCheck cannot vouch for its URL.
    pub fn of(lock: &Lock) -> Result<Option<Self>, Refusal> {
        match lock.server() {
            Some(url) if !is_loopback(url) => {
                Ok(Some(Self { url: url.clone().try_into()?, tools_sha256: lock.tools_sha256() }))
            }
            _ => Ok(None),
        }
    }

    /// What to ask before the first message is sent, and again once that receipt has expired.
    pub fn connection(&self) -> Request {
        let request = Request::site(self.url.domain().clone(), Action::Connect)
            .with_template(Template::SafeMcpTool);
        // CrawlCheck assesses the tools of https servers only.
        if self.url.as_url().scheme() != "https" {
            return request;
        }
        let server = McpServer::new(self.url.clone()).with_tools_sha256(self.tools_sha256);
        request.with_mcp_server(server)
    }

    /// What to ask before each call. A tool's claim to be read-only excuses none.
    pub fn call(&self, call: ToolCall) -> Request {
        Request::tool(self.url.domain().clone(), call).with_template(Template::SafeMcpTool)
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
