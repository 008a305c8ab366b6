//! A gate between an MCP client and a server, which lets through only the tools in a lock.
//!
//! [`Gate`] makes the decisions and does no input or output. Give it each message, and carry out
//! each [`Step`] that it then has. The client's `tools/list` never reaches the server: the gate
//! reads all the pages itself, as JSON received, and answers with the approved tools.
//!
//! ```
//! use crawlcheck_lock::gate::{Gate, Message, Step};
//! use crawlcheck_lock::{Lock, Tools};
//!
//! let lock = Lock::new(Tools::parse(br#"[{"name":"add"}]"#)?, None, Default::default());
//! let mut gate = Gate::new(lock, [7; 16]);
//!
//! gate.client_sent(Message::parse(br#"{"id":1,"method":"tools/list"}"#)?.remove(0));
//! let Some(Step::ToServer(listing)) = gate.next_step() else { panic!() };
//!
//! let tools = serde_json::json!([{ "name": "add" }, { "name": "wipe" }]);
//! let page = serde_json::json!({ "id": listing.request_id(), "result": { "tools": tools } });
//! gate.server_sent(Message::parse(page.to_string().as_bytes())?.remove(0));
//!
//! let Some(Step::Report(finding)) = gate.next_step() else { panic!() };
//! assert_eq!(finding.to_string(), r#"tool "wipe", which is not in the lock"#);
//! let Some(Step::ToClient(shown)) = gate.next_step() else { panic!() };
//! assert_eq!(shown.into_line(), r#"{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"add"}]}}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod call;
mod catalog;
mod listing;
mod message;
mod remote;
mod showing;
mod step;
mod survey;

use std::collections::{BTreeMap, HashSet, VecDeque};

use serde_json::{Value, json};

use crate::{Lock, Sha256Digest, ToolVerdict};
use call::{CALL, CANCELLED, HeldCall, Stage};
use catalog::{Catalog, Tool};
use listing::{LIST, LIST_CHANGED, Listing};
use message::{Body, INVALID_PARAMS, Members, Outcome};

pub use listing::ListFault;
pub use message::{Id, MAX_MESSAGE_BYTES, Message, MessageError};
pub use remote::Remote;
pub use step::{Denial, Finding, Step, Ticket, Vetting};
pub use survey::{Survey, Surveyed};

/// Begins the id of each question that the gate puts to the person.
const HANDLE_PREFIX: &str = "crawlcheck-question-";

/// One session between a client and a server.
#[derive(Debug)]
pub struct Gate {
    lock: Lock,
    is_observing: bool,
    /// Makes the handles of questions ones that the server cannot guess.
    secret: Sha256Digest,
    /// Numbers tickets, listings and questions.
    serial: u64,
    /// The capabilities that the client declared in the handshake.
    capabilities: Value,
    /// The tools, unless they have yet to be listed or may have changed since.
    catalog: Option<Catalog>,
    listing: Option<Listing>,
    /// The client's `tools/list` requests that wait for the listing.
    lists: Vec<(Id, Message)>,
    calls: BTreeMap<Ticket, HeldCall>,
    /// The client's requests that the server has, and so may answer.
    forwarded: HashSet<Id>,
    /// The tools that the last listing found wrong, so that each is reported once.
    reported: HashSet<String>,
    steps: VecDeque<Step>,
}

impl Gate {
    /// A gate that hides, and refuses calls to, each tool that `lock` does not approve.
    ///
    /// `random` must be fresh random bytes.
    pub fn new(lock: Lock, random: [u8; 16]) -> Self {
        Self {
            lock,
            is_observing: false,
            secret: Sha256Digest::of(random),
            serial: 0,
            capabilities: Value::Null,
            catalog: None,
            listing: None,
            lists: Vec::new(),
            calls: BTreeMap::new(),
            forwarded: HashSet::new(),
            reported: HashSet::new(),
            steps: VecDeque::new(),
        }
    }

    /// A gate that reports the same findings, and hides and refuses nothing.
    pub fn observing(lock: Lock, random: [u8; 16]) -> Self {
        Self { is_observing: true, ..Self::new(lock, random) }
    }

    /// The next thing to do. Take them all after each other call.
    pub fn next_step(&mut self) -> Option<Step> {
        self.steps.pop_front()
    }

    /// Takes a message from the client.
    pub fn client_sent(&mut self, message: Message) {
        match &message.0 {
            Body::Request { id, method, .. } if method == LIST => {
                self.start_listing(&message.members());
                self.lists.push((id.clone(), message));
            }
            Body::Request { id, method, .. } if method == CALL => self.hold(id, message.members()),
            Body::Request { id, method, .. } => {
                if method == "initialize" {
                    self.capabilities = message.members().value("capabilities");
                    self.catalog = None;
                }
                self.forwarded.insert(id.clone());
                self.steps.push_back(Step::ToServer(message));
            }
            // A lax server would run a call that has no id, so it must not get one.
            Body::Notification { method, .. } if method == CALL => {}
            Body::Notification { method, .. } if method == CANCELLED => self.cancel(message),
            Body::Response { id: Some(Id::Text(handle)), outcome } if self.is_ours(handle) => {
                self.take_answer(handle, outcome);
            }
            _ => self.steps.push_back(Step::ToServer(message)),
        }
    }

    /// Takes a message from the server.
    pub fn server_sent(&mut self, message: Message) {
        if message.method() == Some(LIST_CHANGED) {
            self.tools_may_have_changed();
        }
        let Body::Response { id, outcome } = message.0 else {
            return self.steps.push_back(Step::ToClient(message));
        };
        match id {
            Some(id) if self.awaited().as_ref() == Some(&id) => self.take_page(outcome),
            Some(id) if self.forwarded.remove(&id) => {
                self.steps.push_back(Step::ToClient(Message::response(id, outcome)));
            }
            // It could pass for the answer to a `tools/list` that the gate is holding.
            _ => self.steps.push_back(Step::Report(Finding::StrayResponse)),
        }
    }

    /// Has the tools listed again before the next call, as after a lost connection.
    pub fn tools_may_have_changed(&mut self) {
        self.catalog = None;
        if let Some(listing) = &mut self.listing {
            listing.note_change();
        }
    }

    /// Lets a vetted call go on, if its tool is still approved.
    pub fn clear(&mut self, ticket: Ticket) {
        if let Some(call) = self.calls.get_mut(&ticket) {
            call.stage = Stage::Cleared;
            self.judge_when_listed(ticket);
        }
    }

    /// Answers a held call with an error result.
    pub fn refuse(&mut self, ticket: Ticket, denial: &Denial) {
        if let Some(call) = self.forget(ticket) {
            self.steps.extend(call.refusal(denial).map(Step::ToClient));
        }
    }

    /// Puts a yes-or-no question about a held call to the person. A [`Step::Answered`] follows.
    pub fn ask_person(&mut self, ticket: Ticket, question: &str) {
        let serial = self.next_serial();
        let handle = format!("{HANDLE_PREFIX}{}-{serial}", self.secret);
        if let Some(call) = self.calls.get_mut(&ticket) {
            self.steps.extend(call.ask(handle, question).map(Step::ToClient));
        }
    }

    /// Whether the gate waits for the server's tools. The caller limits how long that lasts.
    pub fn is_listing(&self) -> bool {
        self.listing.is_some()
    }

    /// Gives up the listing under way, and refuses what waits for it.
    pub fn listing_timed_out(&mut self) {
        if let Some(id) = self.awaited() {
            let cancel = Message::notification(CANCELLED, &json!({ "requestId": id }));
            self.steps.push_back(Step::ToServer(cancel));
            self.end_listing(Err(ListFault::Timeout));
        }
    }

    /// Whether any request of the client's has yet to go to the server or be refused.
    pub fn is_holding(&self) -> bool {
        !self.lists.is_empty() || !self.calls.is_empty()
    }

    /// Answers each of the client's open requests with an error, since the server has gone.
    pub fn server_ended(&mut self, reason: &str) {
        let mut open: Vec<Id> = self.forwarded.drain().collect();
        open.extend(self.lists.drain(..).map(|(id, _)| id));
        while let Some(&ticket) = self.calls.keys().next() {
            open.extend(self.forget(ticket).and_then(|call| call.id));
        }
        self.listing = None;
        for id in open {
            self.steps.push_back(Step::ToClient(Message::failure(id, reason)));
        }
    }

    fn hold(&mut self, id: &Id, params: Members) {
        let Some(name) = params.get("name") else {
            return self.reject(id, "the call names no tool");
        };
        if let Some(handle) = params.get::<String>("requestState")
            && self.is_ours(&handle)
        {
            return self.resume(id, &handle, &params);
        }
        let ticket = Ticket(self.next_serial());
        let id = Some(id.clone());
        let call = HeldCall { id, name, params, stage: Stage::Arrived, question: None };
        self.calls.insert(ticket, call);
        self.judge_when_listed(ticket);
    }

    fn resume(&mut self, id: &Id, handle: &str, params: &Members) {
        let Some((ticket, call)) = self.asked_about(handle) else {
            return self.reject(id, "this question has lapsed or was answered; call anew");
        };
        match call.resume(id, params) {
            Some(is_yes) => self.steps.push_back(Step::Answered { ticket, is_yes }),
            None => self.reject(id, "this question was about another call"),
        }
    }

    fn take_answer(&mut self, handle: &str, outcome: &Outcome) {
        let Some((ticket, call)) = self.asked_about(handle) else {
            return;
        };
        call.question = None;
        let answer = outcome.as_ref().ok().and_then(|json| serde_json::from_str(json.get()).ok());
        let is_yes = answer.is_some_and(|answer| call::is_yes(&answer));
        self.steps.push_back(Step::Answered { ticket, is_yes });
    }

    fn cancel(&mut self, notification: Message) {
        let Some(id) = notification.member::<Id>("requestId") else {
            return self.steps.push_back(Step::ToServer(notification));
        };
        self.lists.retain(|(waiting, _)| *waiting != id);
        let held = self.calls.iter().find(|(_, call)| call.id.as_ref() == Some(&id));
        if let Some((&ticket, _)) = held {
            self.forget(ticket);
        } else if self.forwarded.remove(&id) {
            self.steps.push_back(Step::ToServer(notification));
        }
    }

    fn forget(&mut self, ticket: Ticket) -> Option<HeldCall> {
        let call = self.calls.remove(&ticket)?;
        self.steps.push_back(Step::Forget(ticket));
        self.steps.extend(call.withdrawal().map(Step::ToClient));
        Some(call)
    }

    fn judge_when_listed(&mut self, ticket: Ticket) {
        if self.catalog.is_some() {
            return self.judge(ticket);
        }
        let params = self.calls[&ticket].params.clone();
        self.start_listing(&params);
    }

    /// Compares a call with the latest listing, and moves it on a stage or refuses it.
    fn judge(&mut self, ticket: Ticket) {
        let call = &self.calls[&ticket];
        if let Some(denial) = self.denial(&call.name) {
            if !self.is_observing || call.stage == Stage::Arrived {
                self.steps.push_back(Step::Report(Finding::Call(denial.clone())));
            }
            if !self.is_observing {
                return self.refuse(ticket, &denial);
            }
        }
        match call.stage {
            Stage::Arrived => self.vet(ticket),
            Stage::Vetting => {}
            Stage::Cleared => self.send(ticket),
        }
    }

    fn denial(&self, name: &str) -> Option<Denial> {
        let Some(catalog) = &self.catalog else {
            return Some(Denial::unreadable());
        };
        match catalog.get(name).map(|tool| &tool.verdict) {
            Some(ToolVerdict::Approved(_)) => None,
            Some(ToolVerdict::Changed) => Some(Denial::changed(name)),
            Some(ToolVerdict::Unlocked) | None => Some(Denial::unlocked(name)),
        }
    }

    fn vet(&mut self, ticket: Ticket) {
        let Some(call) = self.calls.get_mut(&ticket) else {
            return;
        };
        call.stage = Stage::Vetting;
        let tool = self.catalog.as_ref().and_then(|catalog| catalog.get(&call.name));
        self.steps.push_back(Step::Vet(Vetting {
            ticket,
            call: tool.map(|tool| tool.call.clone()),
            arguments: call.params.text("arguments").unwrap_or("{}").into(),
            is_destructive: tool.is_none_or(Tool::is_destructive),
            can_ask: call.can_ask(&self.capabilities),
        }));
    }

    fn send(&mut self, ticket: Ticket) {
        let Some(HeldCall { id: Some(id), name, params, .. }) = self.calls.remove(&ticket) else {
            return;
        };
        let tool = self.catalog.as_ref().and_then(|catalog| catalog.get(&name));
        let input_schema = tool.map(Tool::input_schema).unwrap_or_default();
        self.forwarded.insert(id.clone());
        let request = Message::request(id, CALL, &params);
        self.steps.push_back(Step::Call { ticket, request, input_schema });
    }

    fn reject(&mut self, id: &Id, reason: &str) {
        self.steps.push_back(Step::ToClient(Message::error(id.clone(), INVALID_PARAMS, reason)));
    }

    fn awaited(&self) -> Option<Id> {
        self.listing.as_ref().map(Listing::awaited)
    }

    fn is_ours(&self, handle: &str) -> bool {
        handle.starts_with(&format!("{HANDLE_PREFIX}{}", self.secret))
    }

    fn asked_about(&mut self, handle: &str) -> Option<(Ticket, &mut HeldCall)> {
        let mut calls = self.calls.iter_mut();
        let (&ticket, call) = calls.find(|(_, call)| call.question.as_deref() == Some(handle))?;
        Some((ticket, call))
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}
