//! The exact thing that an agent is about to do (spec §3).

use std::collections::BTreeSet;
use std::fmt;

use canonical_jose::{Json, Sha256Digest, Sha256Hasher};
use serde::{Deserialize, Serialize};

use crate::{Action, Code, Refusal, SiteUrl};

/// One HTTP request or one MCP tool call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Operation {
    /// An HTTP request.
    Http {
        /// Its method.
        method: Method,
        /// Its URL.
        url: SiteUrl,
    },
    /// A call to an MCP tool.
    Tool(ToolCall),
}

impl Operation {
    /// Whether a receipt's `operation` is this one. A URL is compared as text, never reparsed.
    pub(crate) fn is_echoed_by(&self, echo: &Echo) -> bool {
        match (self, echo) {
            (Self::Http { method, url }, Echo::Http(echo)) => {
                *method == echo.method && url.as_url().as_str() == echo.url
            }
            (Self::Tool(call), Echo::Tool(echo)) => call == echo,
            _ => false,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http { method, url } => write!(f, "{method} {url}"),
            Self::Tool(call) => call.fmt(f),
        }
    }
}

/// The methods that CrawlCheck decides on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    /// `GET`
    Get,
    /// `HEAD`
    Head,
    /// `POST`
    Post,
    /// `PUT`
    Put,
    /// `PATCH`
    Patch,
    /// `DELETE`
    Delete,
    /// `OPTIONS`
    Options,
}

impl Method {
    /// The action asked for when the caller names none: only GET and HEAD read.
    pub fn default_action(self) -> Action {
        match self {
            Self::Get | Self::Head => Action::Read,
            Self::Post | Self::Put | Self::Patch | Self::Delete | Self::Options => Action::Transact,
        }
    }
}

serde_plain::derive_display_from_serialize!(Method);
serde_plain::derive_fromstr_from_deserialize!(Method);

/// An MCP tool, pinned to its definition, with the scopes that the call needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    /// The tool's name.
    pub tool: String,
    /// The digest of the tool's definition.
    pub tool_schema_sha256: Sha256Digest,
    /// The scopes, which compare as a set.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub scopes: BTreeSet<String>,
}

impl ToolCall {
    /// A call, with no scopes, to the tool that `definition` (an item of `tools/list`) describes.
    ///
    /// # Errors
    ///
    /// [`Code::Malformed`] if the definition has no name.
    pub fn from_definition(definition: &Json<'_>) -> Result<Self, Refusal> {
        let Some(tool) = definition.get("name").and_then(Json::as_str) else {
            return Err(Refusal::new(Code::Malformed, "the tool has no name"));
        };
        let schema = definition.get("inputSchema").or(definition.get("input_schema"));
        let members = [
            (r#"{"annotations":"#, definition.get("annotations")),
            (r#","description":"#, definition.get("description")),
            (r#","inputSchema":"#, schema),
            (r#","name":"#, definition.get("name")),
        ];
        let mut hasher = Sha256Hasher::default();
        for (opening, value) in members {
            hasher.update(opening);
            match value {
                Some(value) => value.write_canonical(&mut |piece| hasher.update(piece)),
                None => hasher.update("null"),
            }
        }
        hasher.update("}");
        Ok(Self {
            tool: tool.to_owned(),
            tool_schema_sha256: hasher.finish(),
            scopes: BTreeSet::new(),
        })
    }
}

impl fmt::Display for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "tool {:?} ({}) with scopes {:?}",
            self.tool, self.tool_schema_sha256, self.scopes
        )
    }
}

/// The `operation` member of a receipt.
#[derive(Debug)]
pub(crate) enum Echo {
    Absent,
    Http(HttpEcho),
    Tool(ToolCall),
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HttpEcho {
    method: Method,
    url: String,
}

impl Echo {
    pub(crate) fn read(operation: Option<&Json<'_>>) -> Self {
        let Some(json) = operation else {
            return Self::Absent;
        };
        if let Ok(request) = json.read() {
            return Self::Http(request);
        }
        if let Ok(call) = json.read() {
            return Self::Tool(call);
        }
        Self::Unknown
    }
}

impl fmt::Display for Echo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("no operation"),
            Self::Http(HttpEcho { method, url }) => write!(f, "{method} {url:?}"),
            Self::Tool(call) => call.fmt(f),
            Self::Unknown => f.write_str("an operation of an unknown form"),
        }
    }
}
