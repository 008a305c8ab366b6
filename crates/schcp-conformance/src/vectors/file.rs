//! Reads a vector file, and judges any implementation's outputs by it.

use conformance_adapter::Failure;
use conformance_report::{Check, Filter, Report};
use serde_json::{Map, Value};

use super::{SCHEMA_VALID, sections};

/// A file that cannot be replayed at all.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FileError(String);

/// Asks `subject` about each chosen case, giving it `FILE/SECTION` and the inputs alone.
pub(super) fn replay(
    name: &str,
    text: &str,
    only: &Filter,
    mut subject: impl FnMut(&str, Value) -> Result<Value, Failure>,
) -> Result<Report, FileError> {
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
    for (section, _) in sections {
        let op = format!("{name}/{section}");
        let cases = file.get(*section).and_then(Value::as_array).filter(|cases| !cases.is_empty());
        for case in cases
            .ok_or_else(|| FileError(format!("{name}: the section {section:?} has no cases")))?
        {
            let id = format!("{op}/{}", case["name"].as_str().unwrap_or_default());
            if !only.chooses(&id) {
                continue;
            }
            report.checks.push(match subject(&op, inputs(case)) {
                Ok(output) => Check::judge(id, judge(case, &output)),
                Err(failure) => failure.to_check(id),
            });
        }
    }
    Ok(report)
}

/// The case without what states its outcome or hints at it.
fn inputs(case: &Value) -> Value {
    let mut members = case.as_object().cloned().unwrap_or_default();
    members.retain(|name, _| name != "name" && name != "spec" && !name.starts_with("expect"));
    members.into()
}

fn judge(case: &Value, output: &Value) -> Result<String, String> {
    let mut expected = case["expect"].as_object().ok_or("the case has no expect")?.clone();
    if let Some(valid) = case.get("expect_schema_valid") {
        expected.insert(SCHEMA_VALID.into(), valid.clone());
    }
    let expected = Value::from(expected);
    if *output != expected {
        return Err(format!("expected {expected}, got {output}"));
    }
    let summary = ["reason", "fault", "error", "state", "outcome"]
        .into_iter()
        .find_map(|name| output[name].as_str());
    Ok(summary.unwrap_or("same output").into())
}
