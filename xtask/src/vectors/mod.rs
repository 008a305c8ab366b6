//! Builds the vectors. Every expected outcome is written here from the specification.

mod guard;
mod jose;
pub(crate) mod schcp;

use std::path::PathBuf;

use serde_json::Value;

/// A vector file and its writer.
pub(crate) struct VectorFile {
    pub(crate) name: &'static str,
    writer: fn() -> Value,
}

pub(crate) const FILES: &[VectorFile] = &[
    VectorFile { name: "canonical-json", writer: jose::canonical_json },
    VectorFile { name: "thumbprints", writer: jose::thumbprints },
    VectorFile { name: "guard-acceptance", writer: guard::suite },
    VectorFile { name: "keys", writer: schcp::keys::file },
    VectorFile { name: "content-digest", writer: schcp::digests::file },
    VectorFile { name: "http-signatures", writer: schcp::signatures::file },
    VectorFile { name: "mandates", writer: schcp::mandates::file },
    VectorFile { name: "offers", writer: schcp::offers::file },
    VectorFile { name: "meetings", writer: schcp::meetings::file },
    VectorFile { name: "acceptances", writer: schcp::acceptances::file },
    VectorFile { name: "moves", writer: schcp::moves::file },
    VectorFile { name: "money", writer: schcp::money::file },
    VectorFile { name: "durations", writer: schcp::durations::file },
    VectorFile { name: "times", writer: schcp::times::file },
    VectorFile { name: "bodies", writer: schcp::bodies::file },
    VectorFile { name: "discovery", writer: schcp::discovery::file },
    VectorFile { name: "events", writer: schcp::events::file },
    VectorFile { name: "extensions", writer: schcp::extensions::file },
];

impl VectorFile {
    pub(crate) fn build(&self) -> Value {
        (self.writer)()
    }

    /// Where it is, from the workspace's root.
    pub(crate) fn path(&self) -> PathBuf {
        format!("vectors/{}.json", self.name).into()
    }
}

/// `base` with `changes` merged in as RFC 7396 does: objects merge, and null removes a member.
pub(crate) fn patched(mut base: Value, changes: Value) -> Value {
    let (Some(members), Value::Object(changes)) = (base.as_object_mut(), &changes) else {
        return changes;
    };
    for (name, change) in changes {
        if change.is_null() {
            members.shift_remove(name);
        } else {
            let member = members.entry(name).or_insert(Value::Null);
            *member = patched(member.take(), change.clone());
        }
    }
    base
}
