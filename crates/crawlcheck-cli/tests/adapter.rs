//! `conform -- COMMAND`

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

const PROGRAM: &str = env!("CARGO_BIN_EXE_crawlcheck");
const SDK_ADAPTER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/adapters/crawlcheck_sdk.py");

struct Run {
    status: i32,
    report: Value,
    requests: Vec<Value>,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let trace = String::from_utf8(output.stderr).unwrap();
        let requests = trace.lines().filter_map(|line| line.strip_prefix("> "));
        Self {
            status: output.status.code().unwrap(),
            report: serde_json::from_slice(&output.stdout).expect(&trace),
            requests: requests.map(|line| serde_json::from_str(line).unwrap()).collect(),
        }
    }

    /// The exit status, and how many cases passed, failed and were skipped.
    fn tally(&self) -> (i32, [u64; 3]) {
        let count = |name| self.report[name].as_u64().unwrap();
        (self.status, ["passed", "failed", "skipped"].map(count))
    }

    #[track_caller]
    fn assert(&self, id: &str, status: &str, detail: &str) {
        let checks = self.report["checks"].as_array().unwrap();
        let check = checks.iter().find(|check| check["id"] == id).unwrap();
        let explained = check["detail"].as_str().unwrap().contains(detail);
        assert!(check["status"] == status && explained, "{check}");
    }
}

fn conform(suite: Option<&Path>, adapter: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(["conform", "--json", "--trace"]);
    if let Some(suite) = suite {
        command.arg("--suite").arg(suite);
    }
    command.arg("--").args(adapter);
    command
}

fn our_suite() -> Value {
    serde_json::from_str(include_str!("../vectors/guard-acceptance.json")).unwrap()
}

/// A file with the case of ours that has this id, after `edit`.
fn one_case(id: &str, edit: impl FnOnce(&mut Value)) -> NamedTempFile {
    let (mut suite, file) = (our_suite(), NamedTempFile::new().unwrap());
    suite["cases"].as_array_mut().unwrap().retain(|case| case["id"] == id);
    edit(&mut suite["cases"][0]);
    fs::write(&file, suite.to_string()).unwrap();
    file
}

#[test]
fn an_adapter_is_sent_only_the_chosen_cases() {
    let mut command = Command::new(PROGRAM);
    command.args(["conform", "--json", "--trace", "--only", "warn-default"]);
    let run = Run::of(command.args(["--", PROGRAM, "conform", "--as-adapter"]));
    assert_eq!(run.tally(), (0, [1, 0, 0]));
    assert_eq!(run.requests.len(), 1);
}

#[test]
fn our_whole_suite_passes_through_an_adapter_that_is_never_told_the_outcome() {
    let run = Run::of(&mut conform(None, &[PROGRAM, "conform", "--as-adapter"]));
    let suite = our_suite();
    let cases = suite["cases"].as_array().unwrap();
    assert_eq!(run.tally(), (0, [cases.len() as u64, 0, 0]));
    run.assert("expired", "pass", "refused: expired");

    assert_eq!(run.requests.len(), cases.len());
    for (id, (sent, case)) in (1..).zip(run.requests.iter().zip(cases)) {
        let (request, [base, sites]) =
            (&case["request"], ["base", "sites"].map(|name| &sent["input"][name]));
        let op = if request["url"].is_string() { "guard/fetch" } else { "guard/check" };
        let input = json!({ "base": base, "sites": sites, "request": request });
        assert_eq!(*sent, json!({ "v": 1, "id": id, "op": op, "input": input }));
        assert!(
            [base, sites].iter().all(|url| url.as_str().unwrap().starts_with("http://127.0.0.1:"))
        );
    }
}

#[cfg(unix)]
#[test]
fn only_a_refusal_with_its_reason_counts_as_one() {
    let suite = one_case("expired", |_| ());
    let output = |members: &str| format!(r#"echo '{{"id":1,"output":{{{members}}}}}'"#);
    let refusal = |more: &str| output(&format!(r#""proceed":false,"reason":"no"{more}"#));
    for (script, status, detail) in [
        (refusal(""), "pass", "refused"),
        (refusal(r#","code":"malformed""#), "fail", "expected expired"),
        (refusal(r#","code":"mine""#), "fail", "unknown variant `mine`"),
        (refusal(r#","cod":"expired""#), "fail", "unknown field `cod`"),
        (output(r#""proceed":false"#), "fail", "without a reason"),
        (output(r#""reason":"no""#), "fail", "missing field `proceed`"),
        (r#"echo '{"id":1,"error":"threw"}'"#.into(), "fail", "threw"),
        (r#"echo '{"id":1,"unsupported":"no clock"}'"#.into(), "skip", "no clock"),
        ("exit 1".into(), "fail", "ended without a reply"),
    ] {
        let run = Run::of(&mut conform(Some(suite.path()), &["sh", "-c", &script]));
        run.assert("expired", status, detail);
        assert_eq!(run.status, i32::from(status != "pass"));
    }
}

#[cfg(unix)]
#[test]
fn a_fetch_is_judged_by_what_the_sites_saw_and_not_by_what_is_claimed() {
    let suite = one_case("fetch-ok", |_| ());
    let claim = ["echo", r#"{"id":1,"output":{"proceed":true}}"#];
    Run::of(&mut conform(Some(suite.path()), &claim)).assert("fetch-ok", "fail", "URLs requested");
}

fn python_sdk(suite: Option<&Path>) -> Command {
    let mut command = conform(suite, &["python3", SDK_ADAPTER]);
    command.env("PYTHONPATH", python_peers::packages(&["crawlcheck==1.3.0"]));
    command
}

#[test]
#[ignore = "needs python3 with pip, and PUBLIC_TEST_DATA"]
fn the_python_sdk_passes_its_own_suite_and_ours_catches_it_accepting_no_key() {
    let data = env::var_os("PUBLIC_TEST_DATA").expect("set PUBLIC_TEST_DATA");
    let theirs = Path::new(&data).join("crawlcheck/guard-acceptance.json");
    assert_eq!(Run::of(&mut python_sdk(Some(&theirs))).tally(), (0, [54, 0, 0]));

    let ours = Run::of(&mut python_sdk(None));
    ours.assert("allow", "pass", "proceeded");
    ours.assert("signature-no-key", "fail", "expected a refusal, but the guard proceeded");
    assert_eq!(ours.status, 1);
}

#[test]
#[ignore = "needs python3 with pip"]
fn the_python_sdk_reaches_nothing_but_the_cases_own_server() {
    let bystander = TcpListener::bind("127.0.0.1:0").unwrap();
    bystander.set_nonblocking(true).unwrap();
    let url = format!("http://{}/", bystander.local_addr().unwrap());

    let redirected =
        one_case("http-302", |case| case["crawlcheck"]["headers"]["location"] = url.clone().into());
    Run::of(&mut python_sdk(Some(redirected.path()))).assert("http-302", "fail", "tried to reach");

    let fetch = one_case("fetch-ok", |_| ());
    let mut proxied = python_sdk(Some(fetch.path()));
    proxied.env("http_proxy", &url).env_remove("no_proxy").env_remove("NO_PROXY");
    assert_eq!(Run::of(&mut proxied).tally(), (0, [1, 0, 0]));

    assert_eq!(bystander.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
