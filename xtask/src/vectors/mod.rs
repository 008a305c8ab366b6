//! Builds the vectors. Every expected outcome is written here from the specification.

mod guard;
mod jose;
mod schcp;

use anyhow::ensure;
use conformance_report::Report;
use crawlcheck_conformance::{ReferenceGuard, Suite, jose_vectors};
use serde_json::Value;

use crate::drift::Files;

/// A vector file's writer and its reader.
pub(crate) struct VectorFile {
    pub(crate) name: &'static str,
    build: fn() -> Value,
    replay: fn(name: &str, text: &str) -> anyhow::Result<Report>,
}

pub(crate) const FILES: &[VectorFile] = &[
    VectorFile {
        name: "canonical-json",
        build: jose::canonical_json,
        replay: |_, text| Ok(jose_vectors::canonical_json(text)?),
    },
    VectorFile {
        name: "thumbprints",
        build: jose::thumbprints,
        replay: |_, text| Ok(jose_vectors::thumbprints(text)?),
    },
    VectorFile {
        name: "guard-acceptance",
        build: guard::suite,
        replay: |_, text| run_guard_suite(text),
    },
    VectorFile::schcp("keys", schcp::keys::file),
    VectorFile::schcp("content-digest", schcp::digests::file),
    VectorFile::schcp("http-signatures", schcp::signatures::file),
    VectorFile::schcp("mandates", schcp::mandates::file),
    VectorFile::schcp("offers", schcp::offers::file),
    VectorFile::schcp("meetings", schcp::meetings::file),
    VectorFile::schcp("acceptances", schcp::acceptances::file),
    VectorFile::schcp("moves", schcp::moves::file),
    VectorFile::schcp("money", schcp::money::file),
    VectorFile::schcp("durations", schcp::durations::file),
];

impl VectorFile {
    const fn schcp(name: &'static str, build: fn() -> Value) -> Self {
        Self {
            name,
            build,
            replay: |name, text| Ok(schcp_conformance::vectors::replay(name, text)?),
        }
    }

    pub(crate) fn replay(&self, text: &str) -> anyhow::Result<Report> {
        (self.replay)(self.name, text)
    }

    pub(crate) fn path(&self) -> String {
        format!("vectors/{}.json", self.name)
    }

    /// The file's text, provided that the implementation agrees with every stated outcome.
    fn agreed_text(&self) -> anyhow::Result<String> {
        let text = format!("{:#}\n", (self.build)());
        let report = self.replay(&text)?;
        let failures: Vec<_> =
            report.failures().map(|check| format!("{}: {}", check.id, check.detail)).collect();
        ensure!(
            report.succeeded(),
            "nothing was written, because the implementation disagrees with {}: {}",
            self.path(),
            failures.join("; ")
        );
        Ok(text)
    }
}

pub(crate) fn build() -> anyhow::Result<Files> {
    let schema = format!("{:#}\n", schcp_types::json_schema().as_value());
    let vectors = FILES.iter().map(|file| Ok((file.path().into(), file.agreed_text()?)));
    vectors.chain([Ok(("spec/schemas/schcp.schema.json".into(), schema))]).collect()
}

fn run_guard_suite(text: &str) -> anyhow::Result<Report> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(Suite::parse(text)?.run(&ReferenceGuard)))
}

/// `base` with `changes` merged in as RFC 7396 does: objects merge, and null removes a member.
fn patched(mut base: Value, changes: Value) -> Value {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_that_the_implementation_disagrees_with_is_not_written() {
        let build = || {
            let mut suite = guard::suite();
            suite["cases"].as_array_mut().unwrap().truncate(2);
            suite["cases"][1]["expect"]["code"] = "expired".into();
            suite
        };
        let error = VectorFile { build, ..FILES[2] }.agreed_text().unwrap_err().to_string();
        assert!(
            error.contains("warn-default: expected expired, but refused with decision_warn"),
            "{error}"
        );
    }
}
