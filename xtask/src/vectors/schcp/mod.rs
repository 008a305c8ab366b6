//! SchCP's vectors. Tokens and signatures are put together here from plain JSON and text, not by
//! the code under test, and statuses and codes are spelt out, not looked up in its table.

pub(super) mod acceptances;
pub(super) mod bodies;
pub(crate) mod cast;
pub(super) mod digests;
pub(super) mod discovery;
pub(crate) mod draft;
pub(super) mod durations;
pub(super) mod events;
pub(super) mod extensions;
pub(super) mod keys;
mod later_receipts;
mod lists;
pub(super) mod mandates;
pub(super) mod meetings;
pub(super) mod money;
pub(super) mod moves;
pub(super) mod offers;
pub(super) mod signatures;
pub(super) mod times;

use serde_json::{Value, json};

use super::patched;

fn case(name: &str, spec: &str, inputs: Value, expect: Value) -> Value {
    let mut case = patched(json!({ "name": name, "spec": spec }), inputs);
    case["expect"] = expect;
    case
}

fn accept(facts: Value) -> Value {
    patched(json!({ "outcome": "accept" }), facts)
}

/// What a host answers.
fn refuse(status: u16, code: &str, reason: &str) -> Value {
    json!({ "outcome": "refuse", "status": status, "code": code, "reason": reason })
}

/// What a guest concludes.
fn reject(fault: &str) -> Value {
    json!({ "outcome": "reject", "fault": fault })
}
