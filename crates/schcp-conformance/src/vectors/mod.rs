//! Replays the vector files, against this project's crates or through an adapter.

mod auth;
mod contracts;
mod documents;
mod extensions;
mod file;
mod keys;
mod units;

use std::io::{self, BufRead, Write};

use conformance_adapter::{Adapter, Failure};
use conformance_report::{Filter, Report};
use schcp_types::Refusal;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use file::FileError;

/// Replays the file with this name, such as `mandates`. Check ids are `FILE/SECTION/CASE`.
pub fn replay(name: &str, text: &str) -> Result<Report, FileError> {
    file::replay(name, text, &Filter::default(), answer)
}

/// As [`replay`], against the implementation behind `adapter`.
pub fn replay_through(adapter: &mut Adapter, name: &str, text: &str) -> Result<Report, FileError> {
    replay_chosen_through(adapter, name, text, &Filter::default())
}

/// As [`replay_through`], but the adapter is sent only the cases that `only` chooses.
pub fn replay_chosen_through(
    adapter: &mut Adapter,
    name: &str,
    text: &str,
    only: &Filter,
) -> Result<Report, FileError> {
    file::replay(name, text, only, |op, inputs| adapter.ask(op, &inputs))
}

/// Acts as an adapter around this project's crates, until the requests end.
pub fn serve(requests: impl BufRead, replies: impl Write) -> io::Result<()> {
    conformance_adapter::serve(requests, replies, answer)
}

/// The member of an output that answers a case's `expect_schema_valid`.
const SCHEMA_VALID: &str = "schema_valid";

/// What came out of a case, or why its inputs could not be used.
type Output = Result<Value, Box<dyn std::error::Error>>;
type Run = fn(&Value) -> Output;

/// What this project's crates make of `inputs`, where `op` is `FILE/SECTION`.
fn answer(op: &str, inputs: Value) -> Result<Value, Failure> {
    let (_, run) = op
        .split_once('/')
        .and_then(|(file, section)| sections(file)?.iter().find(|(name, _)| *name == section))
        .ok_or_else(|| Failure::Unsupported(format!("no vector file has {op}")))?;
    run(&inputs).map_err(|cause| Failure::Error(cause.to_string()))
}

fn sections(file: &str) -> Option<&'static [(&'static str, Run)]> {
    Some(match file {
        "keys" => &[("keys", keys::from_seed), ("anchors", keys::anchor)],
        "content-digest" => {
            &[("digests", auth::digest), ("verification", auth::digest_verification)]
        }
        "http-signatures" => &[("signing", auth::signing), ("verification", auth::verification)],
        "mandates" => &[("cases", auth::mandate)],
        "offers" => &[
            ("offers", contracts::offer),
            ("changes", contracts::change),
            ("holds", contracts::hold),
            ("receipts", contracts::receipt),
            ("later_receipts", contracts::later_receipt),
        ],
        "meetings" => &[("contracts", contracts::meeting), ("revisions", contracts::revision)],
        "acceptances" => &[("cases", contracts::acceptance)],
        "moves" => &[("cases", contracts::moved)],
        "money" => &[
            ("parsing", units::parsing),
            ("formatting", units::formatting),
            ("percentages", units::percentage),
            ("sums", units::sum),
            ("comparisons", units::comparison),
        ],
        "durations" => &[("cases", units::duration)],
        "times" => &[("cases", units::time)],
        "bodies" => &[("requests", documents::request_body)],
        "discovery" => &[
            ("documents", documents::discovery),
            ("operators", documents::operator),
            ("authorization", documents::authorization),
        ],
        "events" => &[("writing", documents::write_event), ("reading", documents::read_event)],
        "extensions" => &[
            ("lists", extensions::list),
            ("revoke_requests", extensions::revoke_request),
            ("revocations", extensions::revocation),
            ("details", extensions::details),
        ],
        _ => return None,
    })
}

fn input<T: DeserializeOwned>(case: &Value, name: &str) -> Result<T, String> {
    T::deserialize(&case[name]).map_err(|cause| format!("{name}: {cause}"))
}

/// What a host answers: `accept` with these facts, or its refusal.
fn host_outcome(result: Result<Value, Refusal>) -> Value {
    match result {
        Ok(mut facts) => {
            facts["outcome"] = "accept".into();
            facts
        }
        Err(Refusal { code, reason, .. }) => {
            json!({ "outcome": "refuse", "status": code.status(), "code": code, "reason": reason })
        }
    }
}
