//! `vectors -- COMMAND`

use std::collections::BTreeSet;

use serde_json::Value;

use crate::desk::Desk;

const PROGRAM: &str = env!("CARGO_BIN_EXE_schcp");

/// The exit status, the report, and each request that the adapter was sent.
fn through(adapter: &[&str]) -> (i32, Value, Vec<Value>) {
    let desk = Desk::new();
    let run = desk.command("vectors --json --trace --").args(adapter).output().unwrap();
    let trace = String::from_utf8(run.stderr).unwrap();
    let requests = trace.lines().filter_map(|line| line.strip_prefix("> "));
    let requests = requests.map(|line| serde_json::from_str(line).unwrap()).collect();
    (run.status.code().unwrap(), serde_json::from_slice(&run.stdout).unwrap(), requests)
}

/// The files that have a check with this status.
fn files<'a>(report: &'a Value, status: &str) -> BTreeSet<&'a str> {
    let checks = report["checks"].as_array().unwrap().iter();
    let ids = checks.filter(|check| check["status"] == status).map(|check| &check["id"]);
    ids.map(|id| id.as_str().unwrap().split('/').next().unwrap()).collect()
}

#[test]
fn every_vector_passes_through_an_adapter_that_is_never_told_the_outcome() {
    let (status, report, requests) = through(&[PROGRAM, "vectors", "--as-adapter"]);
    assert_eq!((status, files(&report, "pass").len()), (0, 15));
    assert_eq!(report["passed"], requests.len());
    for request in requests {
        let envelope: BTreeSet<_> = request.as_object().unwrap().keys().cloned().collect();
        assert_eq!(envelope, ["v", "id", "op", "input"].map(String::from).into());
        for telling in ["name", "spec", "expect", "expect_schema_valid"] {
            assert_eq!(request["input"].get(telling), None);
        }
    }
}

#[test]
fn an_adapter_is_sent_only_the_chosen_cases() {
    let desk = Desk::new();
    let mut command = desk.command("vectors --only money/comparisons/below --trace --");
    let run = command.args([PROGRAM, "vectors", "--as-adapter"]).output().unwrap();
    let trace = String::from_utf8(run.stderr).unwrap();
    assert!(run.status.success(), "{trace}");
    assert_eq!(trace.lines().filter(|line| line.starts_with("> ")).count(), 1);
}

#[cfg(unix)]
#[test]
fn an_adapter_that_does_no_work_passes_nothing() {
    for (member, status) in [(r#""output":{}"#, "fail"), (r#""unsupported":"no""#, "skip")] {
        let script =
            format!(r#"while read -r _; do echo '{{"id":'$((id += 1))',{member}}}'; done"#);
        let (exit, report, _) = through(&["sh", "-c", &script]);
        assert_eq!((exit, &report["passed"], files(&report, status).len()), (1, &0.into(), 15));
    }
}

#[test]
fn a_command_that_cannot_start_is_a_usage_error() {
    for (line, cause) in
        [("vectors -- ./absent", r#""./absent""#), ("vectors --", "an empty command")]
    {
        let run = Desk::new().run(line);
        assert_eq!((run.status, &*run.out), (2, ""));
        assert!(run.err.starts_with(&format!("error: cannot start {cause}")), "{}", run.err);
    }
}

#[test]
#[ignore = "needs python3"]
fn the_partial_example_passes_its_two_files_and_skips_the_rest() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/adapters/schcp_units.py");
    let (status, report, _) = through(&["python3", example]);
    assert_eq!((status, files(&report, "fail")), (0, [].into()));
    let (passed, skipped) = (files(&report, "pass"), files(&report, "skip"));
    assert_eq!(passed, ["durations", "money"].into());
    assert!(skipped.len() == 13 && skipped.is_disjoint(&passed), "{skipped:?}");
}
