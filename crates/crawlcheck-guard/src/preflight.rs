//! The question as it is sent to CrawlCheck (spec §2).

use std::fmt;
use std::str::FromStr;

use canonical_jose::Sha256Digest;
use serde::{Deserialize, Serialize};

use crate::secrets::Mask;
use crate::{Action, Domain, Operation, Request, SiteUrl};

/// Where a preflight is posted, under CrawlCheck's origin.
pub const PREFLIGHT_PATH: &str = "/api/v1/preflight";

impl Request {
    /// The JSON to post to [`PREFLIGHT_PATH`], with the secrets in its URLs hidden.
    pub fn preflight_body(&self, nonce: &Nonce) -> Vec<u8> {
        #[derive(Serialize)]
        struct Body<'a> {
            domain: &'a Domain,
            action: Action,
            nonce: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            operation: Option<&'a Operation>,
            #[serde(flatten)]
            context: &'a Context,
        }
        let masked = self.masked(Mask::Digest { nonce: nonce.as_str() });
        let body = Body {
            domain: &self.domain,
            action: self.action,
            nonce: nonce.as_str(),
            operation: masked.operation(),
            context: &masked.context,
        };
        serde_json::to_vec(&body).expect("every member has a JSON form")
    }
}

/// What informs a decision without being part of its scope.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Context {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) template: Option<Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) policy: Option<Policy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mcp: Option<McpServer>,
}

/// A value that ties a receipt to one request: 8 to 128 of `A-Za-z0-9._:-`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Nonce(String);

impl Nonce {
    /// 32 hex digits from 16 random bytes.
    pub fn from_random(bytes: [u8; 16]) -> Self {
        Self(format!("{:032x}", u128::from_be_bytes(bytes)))
    }

    /// The nonce as it is sent.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Nonce {
    type Err = NonceError;

    fn from_str(text: &str) -> Result<Self, NonceError> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte);
        if !(8..=128).contains(&text.len()) || !text.bytes().all(allowed) {
            return Err(NonceError);
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Nonce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_plain::derive_serialize_from_display!(Nonce);
serde_plain::derive_deserialize_from_fromstr!(Nonce, "a nonce");

/// Text that is not a nonce.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a nonce is 8 to 128 letters, digits or any of . _ : -")]
pub struct NonceError;

/// CrawlCheck's ready-made policies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Template {
    /// For citing a source.
    SafeCitation,
    /// For retrieving data.
    SafeDataRetrieval,
    /// For connecting to an API.
    SafeApiConnect,
    /// For calling an MCP tool.
    SafeMcpTool,
    /// For buying.
    SafeCommerce,
    /// For an OAuth grant.
    SafeOauth,
    /// For handing over to a site's support.
    SupportEscalation,
}

serde_plain::derive_fromstr_from_deserialize!(Template);

/// A caller's own policy. CrawlCheck refuses one that would loosen its decision.
///
/// ```
/// use crawlcheck_guard::{Action, Policy};
///
/// let policy = Policy::default().with_max_age_hours(24).with_human_approval([Action::Connect]);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// The oldest evidence to accept, in hours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_age_hours: Option<u32>,
    /// What a `warn` becomes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_warn: Option<OnWarn>,
    /// Whether the site must belong to an identified entity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require_entity: Option<bool>,
    /// Actions that always need a person's confirmation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub human_approval: Vec<Action>,
    /// CrawlCheck's `allow` list, passed on as given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// CrawlCheck's `deny` list, passed on as given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
}

impl Policy {
    /// Accepts no evidence older than this.
    pub fn with_max_age_hours(self, hours: u32) -> Self {
        Self { max_age_hours: Some(hours), ..self }
    }

    /// Turns a `warn` into this.
    pub fn with_on_warn(self, on_warn: OnWarn) -> Self {
        Self { on_warn: Some(on_warn), ..self }
    }

    /// Whether the site must belong to an identified entity.
    pub fn with_require_entity(self, required: bool) -> Self {
        Self { require_entity: Some(required), ..self }
    }

    /// Has a person confirm each of these actions.
    pub fn with_human_approval(self, actions: impl IntoIterator<Item = Action>) -> Self {
        Self { human_approval: actions.into_iter().collect(), ..self }
    }

    /// Sets CrawlCheck's `allow` list.
    pub fn with_allow(self, entries: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allow: entries.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets CrawlCheck's `deny` list.
    pub fn with_deny(self, entries: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { deny: entries.into_iter().map(Into::into).collect(), ..self }
    }
}

/// What a [`Policy`] turns a `warn` into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnWarn {
    /// It stays a warning.
    Warn,
    /// A person must confirm.
    RequireConfirmation,
    /// It blocks.
    Block,
}

/// An MCP server for CrawlCheck to assess.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct McpServer {
    /// The server's endpoint.
    pub url: SiteUrl,
    /// The digest of the tool list that the caller approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools_sha256: Option<Sha256Digest>,
}

impl McpServer {
    /// The server at this endpoint.
    pub fn new(url: SiteUrl) -> Self {
        Self { url, tools_sha256: None }
    }

    /// Refuses unless the server's live tool list has this digest.
    pub fn with_tools_sha256(self, approved: Sha256Digest) -> Self {
        Self { tools_sha256: Some(approved), ..self }
    }
}
