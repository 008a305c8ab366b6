//! A tool call that the gate holds, and the two ways in which MCP carries a question about it.
//!
//! Up to 2025-11-25 the gate sends the client a request of its own. From 2026-07-28 it answers
//! the call with the question, and the client calls again with the reply.

use serde_json::{Value, json};

use super::message::{Id, META_CAPABILITIES, META_VERSION, Members, Message};
use super::step::Denial;

pub(super) const CALL: &str = "tools/call";
pub(super) const CANCELLED: &str = "notifications/cancelled";

const ELICIT: &str = "elicitation/create";
const QUESTION: &str = "confirmation";

#[derive(Debug)]
pub(super) struct HeldCall {
    /// The request to answer. There is none while a question has gone back as its answer.
    pub(super) id: Option<Id>,
    pub(super) name: String,
    pub(super) params: Members,
    pub(super) stage: Stage,
    /// The handle of the question that the person has yet to answer.
    pub(super) question: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It waits to be compared with the lock.
    Arrived,
    /// The program is making its own checks.
    Vetting,
    /// It waits to be compared once more, since the tools may have changed meanwhile.
    Cleared,
}

impl HeldCall {
    /// Whether the client that made it can show a form. `declared` is from the handshake.
    pub(super) fn can_ask(&self, declared: &Value) -> bool {
        let stated: Option<Value> = self.params.meta().get(META_CAPABILITIES);
        let capabilities = stated.as_ref().unwrap_or(declared);
        let modes = capabilities["elicitation"].as_object();
        modes.is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
    }

    /// The message that puts a yes-or-no question to the person.
    pub(super) fn ask(&mut self, handle: String, question: &str) -> Option<Message> {
        let form = json!({
            "message": question,
            "requestedSchema": {
                "type": "object",
                "properties": { "proceed": { "type": "boolean", "title": "Proceed" } },
                "required": ["proceed"],
            },
        });
        self.question = Some(handle.clone());
        if self.has_handshake() {
            return Some(Message::request(Id::Text(handle), ELICIT, &form));
        }
        let result = json!({
            "resultType": "input_required",
            "inputRequests": { QUESTION: { "method": ELICIT, "params": form } },
            "requestState": handle,
        });
        Some(Message::result(self.id.take()?, &result))
    }

    /// Takes the client's second call, and says whether it holds a yes.
    ///
    /// `None` if it is not the call that the person was asked about.
    pub(super) fn resume(&mut self, id: &Id, again: &Members) -> Option<bool> {
        let is_same = |member| again.value(member) == self.params.value(member);
        if self.id.is_some() || !is_same("name") || !is_same("arguments") {
            return None;
        }
        self.id = Some(id.clone());
        self.question = None;
        self.params.set("_meta", &again.meta());
        Some(is_yes(&again.value("inputResponses")[QUESTION]))
    }

    /// The notification that takes an unanswered form off the person's screen.
    pub(super) fn withdrawal(&self) -> Option<Message> {
        let handle = self.question.as_ref().filter(|_| self.has_handshake())?;
        Some(Message::notification(CANCELLED, &json!({ "requestId": handle })))
    }

    /// The error result for `denial`.
    ///
    /// It has no `structuredContent`, which clients would check against the tool's own schema.
    pub(super) fn refusal(&self, denial: &Denial) -> Option<Message> {
        let text = json!(denial).to_string();
        let mut result = json!({ "content": [{ "type": "text", "text": text }], "isError": true });
        if !self.has_handshake() {
            result["resultType"] = "complete".into();
        }
        Some(Message::result(self.id.clone()?, &result))
    }

    fn has_handshake(&self) -> bool {
        self.params.meta().text(META_VERSION).is_none()
    }
}

pub(super) fn is_yes(answer: &Value) -> bool {
    answer["action"] == "accept" && answer["content"]["proceed"] == true
}
