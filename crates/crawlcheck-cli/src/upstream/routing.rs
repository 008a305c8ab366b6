//! The headers in which MCP, from 2026-07-28, repeats parts of a request for those who route it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crawlcheck_lock::gate::Message;
use http::{HeaderMap, HeaderName};
use serde_json::Value;

/// Adds `Mcp-Method`, `Mcp-Name`, and a header for each argument that `input_schema` marks.
pub(super) fn add_headers(headers: &mut HeaderMap, request: &Message, input_schema: &Value) {
    let Some(method) = request.method() else {
        return;
    };
    set(headers, "mcp-method", method);
    let name: Option<String> = match method {
        "tools/call" | "prompts/get" => request.member("name"),
        _ if method.starts_with("resources/") => request.member("uri"),
        _ if method.starts_with("tasks/") => request.member("taskId"),
        _ => None,
    };
    if let Some(name) = name {
        set(headers, "mcp-name", &name);
    }
    if let Some(arguments) = request.member("arguments") {
        add_arguments(headers, input_schema, &arguments);
    }
}

fn add_arguments(headers: &mut HeaderMap, schema: &Value, arguments: &Value) {
    for (property, schema) in schema["properties"].as_object().into_iter().flatten() {
        let text = match &arguments[property] {
            Value::String(text) => text.clone(),
            value @ (Value::Bool(_) | Value::Number(_)) => value.to_string(),
            value @ Value::Object(_) => {
                add_arguments(headers, schema, value);
                continue;
            }
            Value::Null | Value::Array(_) => continue,
        };
        if let Some(name) = schema["x-mcp-header"].as_str() {
            set(headers, &format!("mcp-param-{name}"), &text);
        }
    }
}

/// Text that a header could not carry unchanged goes as base64.
fn set(headers: &mut HeaderMap, name: &str, text: &str) {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let value =
        if is_plain { text.into() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) };
    if let (Ok(name), Ok(value)) = (name.parse::<HeaderName>(), value.parse()) {
        headers.insert(name, value);
    }
}
