//! Whatever a client and a server say, and in whatever order, the gate shows only the locked tool
//! and sends only cleared calls to it.
//!
//! Each line is `c MESSAGE` from the client, `s MESSAGE` from the server, or one letter for what
//! the program around the gate does. `ID` stands for the id of the gate's own latest request.
#![no_main]

use std::collections::BTreeSet;

use crawlcheck_lock::gate::{Gate, Message, Step, Ticket};
use crawlcheck_lock::{Lock, Tools};
use serde_json::{Value, json};

const LOCKED: &str = r#"{"name":"add","description":"Adds.","inputSchema":{"type":"object"}}"#;

#[derive(Default)]
struct Seen {
    latest_id: String,
    /// The ids of the client's requests: for the list of tools, and for anything else.
    list_ids: BTreeSet<String>,
    other_ids: BTreeSet<String>,
    vetted: Vec<Ticket>,
    cleared: BTreeSet<Ticket>,
}

impl Seen {
    fn take(&mut self, line: &str, gate: &mut Gate) {
        let Some((who, text)) = line.split_at_checked(1) else { return };
        let text = text.replace("ID", &self.latest_id);
        let messages = Message::parse(text.as_bytes()).unwrap_or_default();
        match (who, self.vetted.last()) {
            ("c", _) => messages.into_iter().for_each(|message| self.client_sent(message, gate)),
            ("s", _) => messages.into_iter().for_each(|message| gate.server_sent(message)),
            ("t", _) => gate.listing_timed_out(),
            ("l", _) => gate.tools_may_have_changed(),
            ("e", _) => gate.server_ended("it ended"),
            ("q", Some(&ticket)) => gate.ask_person(ticket, "Go on?"),
            ("y", Some(&ticket)) => {
                self.vetted.pop();
                self.cleared.insert(ticket);
                gate.clear(ticket);
            }
            _ => {}
        }
    }

    fn client_sent(&mut self, message: Message, gate: &mut Gate) {
        let is_list = message.method() == Some("tools/list");
        let ids = if is_list { &mut self.list_ids } else { &mut self.other_ids };
        ids.extend(message.request_id().map(|id| json!(id).to_string()));
        gate.client_sent(message);
    }

    fn check(&mut self, step: Step) {
        match step {
            Step::ToServer(message) => {
                assert_ne!(message.method(), Some("tools/call"));
                if let Some(id) = message.request_id() {
                    self.latest_id = json!(id).to_string();
                }
            }
            Step::ToClient(message) => {
                if let Some(id) = message.request_id() {
                    self.latest_id = json!(id).to_string();
                }
                let id = json!(message.response_id()).to_string();
                if self.list_ids.contains(&id) && !self.other_ids.contains(&id) {
                    check_shown(&message.into_line());
                }
            }
            Step::Vet(vetting) => self.vetted.push(vetting.ticket),
            Step::Call { ticket, request, input_schema } => {
                assert!(self.cleared.remove(&ticket), "it was not cleared, or was sent twice");
                assert_eq!(request.member::<String>("name").as_deref(), Some("add"));
                assert_eq!(input_schema, json!({ "type": "object" }));
            }
            Step::Answered { .. } | Step::Forget(_) | Step::Report(_) => {}
        }
    }
}

fn check_shown(line: &str) {
    let Ok(response) = serde_json::from_str::<Value>(line) else { return };
    for tool in response["result"]["tools"].as_array().into_iter().flatten() {
        let mut tool = tool.as_object().unwrap().clone();
        tool.retain(|_, value| !value.is_null());
        assert_eq!(json!(tool), serde_json::from_str::<Value>(LOCKED).unwrap());
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let tools = Tools::parse(format!("[{LOCKED}]").as_bytes()).unwrap();
    let mut gate = Gate::new(Lock::new(tools, None, Default::default()), [7; 16]);
    let mut seen = Seen::default();
    for line in input.lines() {
        seen.take(line, &mut gate);
        while let Some(step) = gate.next_step() {
            seen.check(step);
        }
    }
});
