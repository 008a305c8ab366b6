//! Reading a live server's tools, to make a lock of them.

use canonical_jose::Json;
use serde_json::{Value, json};

use super::listing::{LIST_CHANGED, ListFault, Listed, Listing, Progress};
use super::message::{
    Body, Id, META_CAPABILITIES, META_CLIENT, META_VERSION, METHOD_NOT_FOUND, Members, Message,
};
use crate::Tools;

const HANDSHAKE_ID: &str = "crawlcheck-initialize";
const VERSION_WITH_HANDSHAKE: &str = "2025-11-25";
const VERSION_WITHOUT: &str = "2026-07-28";

/// An MCP client that lists a server's tools and calls none. It does no input or output.
#[derive(Debug)]
pub struct Survey {
    listing: Option<Listing>,
}

/// How a [`Survey`] goes on.
#[derive(Debug)]
#[must_use]
pub enum Surveyed {
    /// Send these to the server, and pass on its next message.
    Send(Vec<Message>),
    /// The whole list.
    Done {
        /// The tools, ready for [`Lock::new`](crate::Lock::new).
        tools: Tools,
        /// Their names, in the server's order.
        names: Vec<String>,
    },
}

impl Survey {
    /// A survey, and the first message to send.
    pub fn start() -> (Self, Message) {
        let params = json!({
            "protocolVersion": VERSION_WITH_HANDSHAKE,
            "capabilities": capabilities(),
            "clientInfo": client_info(),
        });
        let request = Message::request(Id::Text(HANDSHAKE_ID.into()), "initialize", &params);
        (Self { listing: None }, request)
    }

    /// Takes a message from the server.
    ///
    /// # Errors
    ///
    /// If the server does not give a whole list that a gate could use.
    pub fn server_sent(&mut self, message: Message) -> Result<Surveyed, ListFault> {
        let messages = match (message.0, &mut self.listing) {
            (Body::Request { id, method, .. }, _) => vec![answer(id, &method)],
            (Body::Notification { method, .. }, Some(listing)) if method == LIST_CHANGED => {
                listing.note_change();
                Vec::new()
            }
            (Body::Response { outcome, .. }, None) => self.begin_listing(outcome.is_ok()),
            (Body::Response { id, outcome }, Some(listing)) if id == Some(listing.awaited()) => {
                match listing.advance(outcome)? {
                    Progress::Ask(request) => vec![request],
                    Progress::Done(listed) => return finish(&listed),
                }
            }
            _ => Vec::new(),
        };
        Ok(Surveyed::Send(messages))
    }

    /// A server that refuses the handshake may be one that has none.
    fn begin_listing(&mut self, has_handshake: bool) -> Vec<Message> {
        let mut messages = Vec::new();
        let mut meta = Members::default();
        if has_handshake {
            messages.push(Message::notification("notifications/initialized", &json!({})));
        } else {
            meta.set(META_VERSION, &VERSION_WITHOUT);
            meta.set(META_CAPABILITIES, &capabilities());
            meta.set(META_CLIENT, &client_info());
        }
        let (listing, request) = Listing::start(0, meta);
        self.listing = Some(listing);
        messages.push(request);
        messages
    }
}

/// Some servers offer a tool only to a client that can do these, and the lock should have it.
fn capabilities() -> Value {
    json!({ "elicitation": { "form": {}, "url": {} }, "roots": {}, "sampling": {} })
}

fn client_info() -> Value {
    json!({ "name": "crawlcheck-lock", "version": env!("CARGO_PKG_VERSION") })
}

fn answer(id: Id, method: &str) -> Message {
    match method {
        "ping" => Message::result(id, &json!({})),
        "roots/list" => Message::result(id, &json!({ "roots": [] })),
        _ => Message::error(id, METHOD_NOT_FOUND, "this client only lists tools"),
    }
}

fn finish(listed: &Listed) -> Result<Surveyed, ListFault> {
    let definitions = listed.parse()?;
    let tools = Tools::from_definitions(&definitions)
        .map_err(|fault| ListFault::Malformed(fault.to_string()))?;
    let names = definitions.iter().filter_map(|tool| tool.get("name").and_then(Json::as_str));
    Ok(Surveyed::Done { tools, names: names.map(String::from).collect() })
}
