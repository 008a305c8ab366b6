//! JSON-RPC messages, read only as far as routing needs. What they carry stays as it was written.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Number, Value, json};

/// The longest message that a transport should read: 64 MiB.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub(super) const METHOD_NOT_FOUND: i32 = -32601;
pub(super) const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;

/// From MCP 2026-07-28 there is no handshake, and each request has these in its `_meta`.
pub(super) const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(super) const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub(super) const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

/// One MCP request, notification or response.
#[derive(Debug, Clone)]
pub struct Message(pub(super) Body);

#[derive(Debug, Clone)]
pub(super) enum Body {
    Request { id: Id, method: String, params: Option<Box<RawValue>> },
    Notification { method: String, params: Option<Box<RawValue>> },
    Response { id: Option<Id>, outcome: Outcome },
}

/// A response's `result`, or its `error`.
pub(super) type Outcome = Result<Box<RawValue>, Box<RawValue>>;

/// What pairs a response with its request.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Id {
    /// A number.
    Number(Number),
    /// Text, which never equals a number.
    Text(String),
}

/// Why some text is not a JSON-RPC message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    /// It is not JSON, or a member is repeated or has the wrong type.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// It could be taken for either a request or a response, or is neither.
    #[error("it must have exactly one of method, result and error")]
    Shape,
}

impl Message {
    /// Reads one message, or each message of a batch.
    ///
    /// # Errors
    ///
    /// If any of it is not JSON-RPC.
    pub fn parse(source: &[u8]) -> Result<Vec<Self>, MessageError> {
        let envelopes: Vec<Envelope> = if source.trim_ascii_start().starts_with(b"[") {
            serde_json::from_slice(source)?
        } else {
            vec![serde_json::from_slice(source)?]
        };
        envelopes.into_iter().map(Envelope::into_message).collect()
    }

    /// The message as JSON with no line break in it or after it.
    ///
    /// The envelope is written anew, so that the receiver cannot read it otherwise than we did.
    pub fn into_line(self) -> String {
        let mut envelope = Envelope { jsonrpc: "2.0", ..Envelope::default() };
        match self.0 {
            Body::Request { id, method, params } => {
                envelope.id = Some(id);
                envelope.method = Some(method);
                envelope.params = params;
            }
            Body::Notification { method, params } => {
                envelope.method = Some(method);
                envelope.params = params;
            }
            Body::Response { id, outcome } => {
                envelope.id = id;
                match outcome {
                    Ok(result) => envelope.result = Some(result),
                    Err(error) => envelope.error = Some(error),
                }
            }
        }
        // In JSON these can only be whitespace. A receiver that split its input at one could
        // find a second message inside this one.
        let line = String::from(Box::<str>::from(raw(&envelope)));
        if line.contains('\n') || line.contains('\r') {
            return line.replace(['\n', '\r'], " ");
        }
        line
    }

    /// An error response to the request `id`, for a transport that could not get one.
    pub fn failure(id: Id, reason: &str) -> Self {
        Self::error(id, INTERNAL_ERROR, reason)
    }

    /// This error as the response to `id`, whatever it names. `None` if it is not an error.
    pub fn into_error_for(self, id: Id) -> Option<Self> {
        match self.0 {
            Body::Response { outcome: Err(error), .. } => Some(Self::response(id, Err(error))),
            _ => None,
        }
    }

    /// The method of a request or a notification.
    pub fn method(&self) -> Option<&str> {
        match &self.0 {
            Body::Request { method, .. } | Body::Notification { method, .. } => Some(method),
            Body::Response { .. } => None,
        }
    }

    /// The id, if this is a request.
    pub fn request_id(&self) -> Option<&Id> {
        match &self.0 {
            Body::Request { id, .. } => Some(id),
            _ => None,
        }
    }

    /// The id of the request that this answers, if it is a response.
    pub fn response_id(&self) -> Option<&Id> {
        match &self.0 {
            Body::Response { id, .. } => id.as_ref(),
            _ => None,
        }
    }

    /// A member of the `params` or the `result`, if it is there and is a `T`.
    pub fn member<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.members().get(name)
    }

    /// The protocol version that a request names for itself, as from MCP 2026-07-28.
    pub fn stated_version(&self) -> Option<String> {
        self.members().meta().get(META_VERSION)
    }

    pub(super) fn members(&self) -> Members {
        let content = match &self.0 {
            Body::Request { params, .. } | Body::Notification { params, .. } => params.as_ref(),
            Body::Response { outcome, .. } => outcome.as_ref().ok(),
        };
        content.map(|content| Members::of(content)).unwrap_or_default()
    }

    pub(super) fn request(id: Id, method: &str, params: &impl Serialize) -> Self {
        Self(Body::Request { id, method: method.into(), params: Some(raw(params)) })
    }

    pub(super) fn notification(method: &str, params: &impl Serialize) -> Self {
        Self(Body::Notification { method: method.into(), params: Some(raw(params)) })
    }

    pub(super) fn response(id: Id, outcome: Outcome) -> Self {
        Self(Body::Response { id: Some(id), outcome })
    }

    pub(super) fn result(id: Id, result: &impl Serialize) -> Self {
        Self::response(id, Ok(raw(result)))
    }

    pub(super) fn error(id: Id, code: i32, message: &str) -> Self {
        Self::response(id, Err(raw(&json!({ "code": code, "message": message }))))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Envelope {
    #[serde(skip_deserializing)]
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<Box<RawValue>>,
    #[serde(default, deserialize_with = "even_if_null", skip_serializing_if = "Option::is_none")]
    result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Box<RawValue>>,
}

impl Envelope {
    fn into_message(self) -> Result<Message, MessageError> {
        let Self { id, method, params, result, error, .. } = self;
        // Some servers write `"result": null` beside an error.
        let result = result.filter(|result| error.is_none() || result.get() != "null");
        let body = match (method, result, error) {
            (Some(method), None, None) => match id {
                Some(id) => Body::Request { id, method, params },
                None => Body::Notification { method, params },
            },
            (None, Some(result), None) => Body::Response { id, outcome: Ok(result) },
            (None, None, Some(error)) => Body::Response { id, outcome: Err(error) },
            _ => return Err(MessageError::Shape),
        };
        Ok(Message(body))
    }
}

fn even_if_null<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// An object's members, each as it was written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Members(BTreeMap<String, Box<RawValue>>);

impl Members {
    /// Empty, unless `json` is an object.
    pub(super) fn of(json: &RawValue) -> Self {
        serde_json::from_str(json.get()).unwrap_or_default()
    }

    pub(super) fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.text(name)?).ok()
    }

    /// The member as a value that can be indexed, or null.
    pub(super) fn value(&self, name: &str) -> Value {
        self.get(name).unwrap_or_default()
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        Some(self.0.get(name)?.get())
    }

    pub(super) fn meta(&self) -> Self {
        self.get("_meta").unwrap_or_default()
    }

    pub(super) fn set(&mut self, name: &str, value: &impl Serialize) {
        self.0.insert(name.into(), raw(value));
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub(super) fn only(mut self, names: &[&str]) -> Self {
        self.0.retain(|name, _| names.contains(&name.as_str()));
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("JSON values and maps with text keys always serialise")
}
