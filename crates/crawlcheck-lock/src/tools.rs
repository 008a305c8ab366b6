//! A tool list, as the digests that a lock pins (spec §11).

use canonical_jose::{Json, JsonError, Sha256Digest};
use crawlcheck_guard::ToolCall;
use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::LockError;

/// CrawlCheck's digest of a tool's extras looks no deeper.
const EXTRAS_DEPTH: usize = 12;

/// An MCP server's whole tool list.
#[derive(Debug, Clone)]
pub struct Tools {
    pub(crate) basic: Vec<Basic>,
    /// Absent only from CrawlCheck's older locks.
    pub(crate) wide: Option<Vec<Wide>>,
}

/// The digest of a tool's name, description, input schema and annotations.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Basic {
    pub(crate) name: String,
    pub(crate) sha256: Sha256Digest,
}

/// The two `jcs-v1` digests, which between them cover every member.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Wide {
    pub(crate) name: String,
    pub(crate) contract: Sha256Digest,
    pub(crate) extras: Sha256Digest,
}

impl Tools {
    /// Reads an array of tools, a `tools/list` result, or the JSON-RPC response around one.
    pub fn parse(source: &[u8]) -> Result<Self, LockError> {
        let json = Json::parse(source)?;
        let result = json.get("result").unwrap_or(&json);
        if result.get("nextCursor").is_some() {
            return Err(LockError::Partial("it has a nextCursor; join all the pages".into()));
        }
        let tools = result.get("tools").unwrap_or(result).as_array();
        let tools = tools.ok_or_else(|| JsonError::custom("expected a list of tools"))?;

        let (mut basic, mut wide) = (Vec::new(), Vec::new());
        for (tool, number) in tools.iter().zip(1..) {
            let call = ToolCall::from_definition(tool).ok().filter(|call| !call.tool.is_empty());
            let call =
                call.ok_or_else(|| JsonError::custom(format!("tool {number} has no name")))?;
            wide.push(Wide::of(&call.tool, tool.read()?)?);
            basic.push(Basic { name: call.tool, sha256: call.tool_schema_sha256 });
        }
        basic.sort();
        wide.sort();
        Ok(Self { basic, wide: Some(wide) })
    }

    pub(crate) fn sha256(&self) -> Sha256Digest {
        let mut digests: Vec<_> = self.basic.iter().map(|tool| tool.sha256.to_string()).collect();
        digests.sort();
        Sha256Digest::of(digests.join("\n"))
    }
}

impl Wide {
    fn of(name: &str, mut members: Map<String, Value>) -> Result<Self, JsonError> {
        let mut contract = json!({ "name": name, "description": "", "inputSchema": {} });
        members.remove("name");
        for (member, fits) in [
            ("description", Value::is_string as fn(&Value) -> bool),
            ("inputSchema", Value::is_object),
            ("outputSchema", Value::is_object),
        ] {
            if let Some(value) = members.remove(member).filter(fits) {
                contract[member] = value;
            }
        }
        let digest =
            |value: Value| Json::parse(value.to_string().as_bytes()).map(|json| json.sha256());
        Ok(Self {
            name: name.into(),
            contract: digest(contract)?,
            extras: digest(as_hashed(members.into(), 0))?,
        })
    }
}

fn as_hashed(value: Value, depth: usize) -> Value {
    let text = |text: String| text.replace('\0', "\u{fffd}");
    let inner = |value| as_hashed(value, depth + 1);
    match value {
        _ if depth > EXTRAS_DEPTH => "…".into(),
        Value::String(string) => text(string).into(),
        Value::Array(items) => items.into_iter().map(inner).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(name, value)| (text(name), inner(value))).collect()
        }
        other => other,
    }
}
