//! A tool list, as the digests that a lock pins (spec §11).

use canonical_jose::{Json, JsonError, Sha256Digest};
use crawlcheck_guard::ToolCall;
use serde::de::Error;
use serde::{Deserialize, Serialize};

use crate::jcs_v1::Block;
use crate::{LockError, PartialTools};

/// The most tools in a list.
pub const MAX_TOOLS: usize = 10_000;

/// The longest name of a tool. MCP advises 128 characters at most.
pub const MAX_NAME_BYTES: usize = 1024;

/// An MCP server's whole tool list.
#[derive(Debug, Clone)]
pub struct Tools {
    pub(crate) basic: Vec<Basic>,
    /// Absent only from CrawlCheck's older locks.
    pub(crate) jcs_v1: Option<Block>,
}

impl Tools {
    /// Reads an array of tools, a `tools/list` result, or the JSON-RPC response around one.
    ///
    /// # Errors
    ///
    /// As for [`from_definitions`](Self::from_definitions). Also [`LockError::Refused`] if it is
    /// none of those, and [`LockError::Partial`] if it is one page of several.
    pub fn parse(source: &[u8]) -> Result<Self, LockError> {
        let json = Json::parse(source)?;
        let result = json.get("result").unwrap_or(&json);
        if next_cursor(result).is_some() {
            return Err(LockError::Partial(PartialTools::MorePages));
        }
        let list = result.get("tools").unwrap_or(result);
        let Some(definitions) = list.as_array() else {
            return Err(JsonError::custom("expected a list of tools").into());
        };
        Self::from_definitions(definitions)
    }

    /// The list of these definitions, which are the tools of every page.
    ///
    /// # Errors
    ///
    /// [`LockError::Refused`] if a tool has no name, and [`LockError::TooLarge`].
    pub fn from_definitions(definitions: &[Json<'_>]) -> Result<Self, LockError> {
        if definitions.len() > MAX_TOOLS {
            return Err(LockError::TooLarge);
        }
        let mut tools = Vec::new();
        let mut basic = Vec::new();
        for (json, number) in definitions.iter().zip(1..) {
            let Some(tool) = Definition::named(json) else {
                return Err(JsonError::custom(format!("tool {number} has no name")).into());
            };
            if tool.name.len() > MAX_NAME_BYTES {
                return Err(LockError::TooLarge);
            }
            let call = ToolCall::from_definition(json)?;
            basic.push(Basic { name: call.tool, sha256: call.tool_schema_sha256 });
            tools.push(tool);
        }
        basic.sort();
        Ok(Self { basic, jcs_v1: Some(Block::of(&tools)) })
    }

    pub(crate) fn sha256(&self) -> Sha256Digest {
        let mut digests: Vec<_> = self.basic.iter().map(|tool| tool.sha256.to_string()).collect();
        digests.sort();
        Sha256Digest::of(digests.join("\n"))
    }
}

/// The cursor to the next page of a `tools/list` result, unless this page is the last.
///
/// It is `nextCursor` on the wire, and `next_cursor` in a result that Python's MCP library saved.
pub fn next_cursor<'j, 'a>(result: &'j Json<'a>) -> Option<&'j Json<'a>> {
    result.get("nextCursor").or(result.get("next_cursor"))
}

/// One item of a tool list, which has a name.
#[derive(Clone, Copy)]
pub(crate) struct Definition<'j> {
    pub(crate) name: &'j str,
    pub(crate) json: &'j Json<'j>,
}

impl<'j> Definition<'j> {
    pub(crate) fn named(json: &'j Json<'j>) -> Option<Self> {
        let name = json.get("name")?.as_str()?;
        if name.is_empty() { None } else { Some(Self { name, json }) }
    }
}

/// The digest of a tool's name, description, input schema and annotations.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Basic {
    pub(crate) name: String,
    pub(crate) sha256: Sha256Digest,
}
