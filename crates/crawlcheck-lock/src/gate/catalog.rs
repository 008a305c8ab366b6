//! A server's live tools, each with the lock's verdict on it.

use crawlcheck_guard::ToolCall;
use serde_json::Value;

use super::listing::{ListFault, Listed};
use super::message::Members;
use crate::{Lock, ToolVerdict};

/// All that a lock with no `jcs_v1` pins of a tool.
const BASIC_MEMBERS: [&str; 4] = ["name", "description", "inputSchema", "annotations"];

#[derive(Debug)]
pub(super) struct Catalog {
    pub(super) tools: Vec<Tool>,
    about: Members,
}

#[derive(Debug)]
pub(super) struct Tool {
    pub(super) call: ToolCall,
    pub(super) verdict: ToolVerdict,
    definition: Members,
}

impl Catalog {
    pub(super) fn judge(listed: &Listed, lock: &Lock) -> Result<Self, ListFault> {
        let parsed = listed.parse()?;
        let mut tools = Vec::new();
        for (index, verdict) in lock.judge(&parsed).into_iter().enumerate() {
            let call = ToolCall::from_definition(&parsed[index])
                .map_err(|refusal| ListFault::Malformed(refusal.reason().into()))?;
            let definition = Members::of(&listed.definitions[index]);
            tools.push(Tool { call, verdict, definition });
        }
        Ok(Self { tools, about: listed.about.clone() })
    }

    pub(super) fn get(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.call.tool == name)
    }

    /// A `tools/list` result with the approved tools, and of them only what the lock pins.
    pub(super) fn approved(&self, lock: &Lock) -> Members {
        let approved = self.tools.iter().filter(|tool| tool.is_approved());
        self.result(approved.map(|tool| tool.pinned_members(lock)).collect())
    }

    /// A `tools/list` result with every tool.
    pub(super) fn all(&self) -> Members {
        self.result(self.tools.iter().map(|tool| tool.definition.clone()).collect())
    }

    fn result(&self, definitions: Vec<Members>) -> Members {
        let mut result = self.about.clone();
        result.set("tools", &definitions);
        result
    }
}

impl Tool {
    pub(super) fn is_approved(&self) -> bool {
        matches!(self.verdict, ToolVerdict::Approved(_))
    }

    /// By MCP's defaults, a tool is destructive unless it says that it is not.
    pub(super) fn is_destructive(&self) -> bool {
        let hints = self.definition.value("annotations");
        hints["readOnlyHint"] != true && hints["destructiveHint"] != false
    }

    pub(super) fn input_schema(&self) -> Value {
        self.definition.value("inputSchema")
    }

    fn pinned_members(&self, lock: &Lock) -> Members {
        let mut definition = self.definition.clone();
        if !lock.pins_every_member() {
            return definition.only(&BASIC_MEMBERS);
        }
        // No digest covers an output schema that is not an object.
        if !definition.value("outputSchema").is_object() {
            definition.remove("outputSchema");
        }
        definition
    }
}
