//! What a gate asks of the program that moves its messages.

use std::fmt;

use crawlcheck_guard::ToolCall;
use serde::Serialize;
use serde_json::Value;

use super::{ListFault, Message};

/// The next thing to do.
#[derive(Debug)]
#[must_use]
pub enum Step {
    /// Send this to the client.
    ToClient(Message),
    /// Send this to the server.
    ToServer(Message),
    /// The lock allows a call. Make any further checks, and then call
    /// [`Gate::clear`](super::Gate::clear) or [`Gate::refuse`](super::Gate::refuse).
    Vet(Vetting),
    /// Send this cleared call to the server.
    Call {
        /// The call's ticket, which is now spent.
        ticket: Ticket,
        /// The `tools/call` request.
        request: Message,
        /// The tool's input schema, which may ask for arguments to be repeated in HTTP headers.
        input_schema: Value,
    },
    /// The person answered what [`Gate::ask_person`](super::Gate::ask_person) asked.
    Answered {
        /// The call that they were asked about.
        ticket: Ticket,
        /// Whether they said yes.
        is_yes: bool,
    },
    /// The call was cancelled or refused, so stop any checks on it.
    Forget(Ticket),
    /// Tell the operator, and never the model: it may quote the server.
    Report(Finding),
}

/// Names one tool call while the gate holds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub(super) u64);

/// A call that the lock allows.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Vetting {
    /// What the gate knows it by.
    pub ticket: Ticket,
    /// The tool, with the digest of its definition. Only a gate that observes lets through a
    /// tool that the server does not list, which has none.
    pub call: Option<ToolCall>,
    /// Its arguments as JSON text, to show a person.
    pub arguments: String,
    /// Whether the definition leaves open that it destroys something.
    pub is_destructive: bool,
    /// Whether the client can show the person a form.
    pub can_ask: bool,
}

/// Something that the gate found wrong.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Finding {
    /// The tool of this name is not as it was locked.
    Changed(String),
    /// The tool of this name is not in the lock.
    Unlocked(String),
    /// The tools could not be read, so none is approved.
    Unreadable(ListFault),
    /// The client called a tool that is not approved.
    Call(Denial),
    /// The server answered a request that it was not sent, or no longer has.
    StrayResponse,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changed(name) => write!(f, "tool {name:?}, which has changed"),
            Self::Unlocked(name) => write!(f, "tool {name:?}, which is not in the lock"),
            Self::Unreadable(fault) => write!(f, "every tool: {fault}"),
            Self::Call(denial) => write!(f, "a call: {}: {}", denial.code, denial.reason),
            Self::StrayResponse => f.write_str("a response to no open request"),
        }
    }
}

/// A refused call, as the model reads it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Denial {
    /// The stable code.
    pub code: String,
    /// What happened.
    pub reason: String,
    /// What the model can do next.
    pub remedy: String,
}

impl Denial {
    pub(super) fn changed(name: &str) -> Self {
        Self::by_lock("tool_changed", format!("{name:?} has changed since it was approved"))
    }

    pub(super) fn unlocked(name: &str) -> Self {
        Self::by_lock("tool_unlocked", format!("the server has no approved tool named {name:?}"))
    }

    pub(super) fn unreadable() -> Self {
        Self::by_lock(
            "list_unreadable",
            "the server's tools cannot be compared with the lock".into(),
        )
    }

    fn by_lock(code: &str, reason: String) -> Self {
        let remedy = "Use another tool, or tell the person: only they can approve a server's \
            tools, by making its lock again.";
        Self { code: code.into(), reason, remedy: remedy.into() }
    }
}
