//! The vector files' reader.

mod auth;
mod contracts;
mod keys;
mod units;

use conformance_report::{Check, Report};
use schcp_types::Refusal;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// Replays the file with this name, such as `mandates`. Check ids are `FILE/SECTION/CASE`.
pub fn replay(name: &str, text: &str) -> Result<Report, FileError> {
    let sections =
        sections(name).ok_or_else(|| FileError(format!("no vector file is named {name:?}")))?;
    let file: Map<String, Value> =
        serde_json::from_str(text).map_err(|cause| FileError(format!("{name}: {cause}")))?;
    if let Some(unknown) = file
        .keys()
        .find(|key| file[*key].is_array() && sections.iter().all(|(known, _)| known != key))
    {
        return Err(FileError(format!("{name}: the section {unknown:?} is not understood")));
    }

    let mut report = Report::default();
    for (section, run) in sections {
        let cases = file.get(*section).and_then(Value::as_array).filter(|cases| !cases.is_empty());
        for case in cases
            .ok_or_else(|| FileError(format!("{name}: the section {section:?} has no cases")))?
        {
            let id = format!("{name}/{section}/{}", case["name"].as_str().unwrap_or_default());
            report.checks.push(Check::judge(id, judge(case, *run)));
        }
    }
    Ok(report)
}

/// A file that cannot be replayed at all.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FileError(String);

/// What came out of a case, or why its inputs could not be used.
type Output = Result<Actual, Box<dyn std::error::Error>>;
type Run = fn(&Value) -> Output;

/// The counterparts of a case's `expect` and `expect_schema_valid`.
struct Actual {
    outcome: Value,
    schema_valid: Option<bool>,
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
        _ => return None,
    })
}

fn judge(case: &Value, run: Run) -> Result<String, String> {
    let Actual { outcome, schema_valid } =
        run(case).map_err(|cause| format!("the inputs cannot be used: {cause}"))?;
    if outcome != case["expect"] {
        return Err(format!("expected {}, got {outcome}", case["expect"]));
    }
    conformance_report::same(
        "schema validity",
        case["expect_schema_valid"].as_bool(),
        schema_valid,
    )?;
    let summary = ["reason", "fault", "error", "state", "outcome"]
        .into_iter()
        .find_map(|name| outcome[name].as_str());
    Ok(summary.unwrap_or("same output").into())
}

fn input<T: DeserializeOwned>(case: &Value, name: &str) -> Result<T, String> {
    T::deserialize(&case[name]).map_err(|cause| format!("{name}: {cause}"))
}

fn output(outcome: Value) -> Output {
    Ok(Actual { outcome, schema_valid: None })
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
