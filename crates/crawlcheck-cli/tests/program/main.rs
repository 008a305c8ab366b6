//! The program, run as its users run it, against `crawlcheck mock`.

mod agents;
mod fixtures;
#[cfg(target_os = "linux")]
mod memory;
mod operators;
mod trails;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_crawlcheck");

/// A running mock and an empty folder.
struct Desk {
    mock: Child,
    base: String,
    folder: TempDir,
}

#[derive(Debug)]
struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        let arguments = [
            "mock",
            "--port",
            "0",
            "--decide",
            "listed.example=block",
            "--revoke",
            "revoked.example",
        ];
        let mut mock =
            Command::new(PROGRAM).args(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let banner = BufReader::new(mock.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self {
            mock,
            base: banner.rsplit(' ').next().unwrap().into(),
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// Runs a command line in which `BASE` stands for the mock's URL.
    fn run(&self, line: &str) -> Run {
        self.run_as(Command::new(PROGRAM), line)
    }

    /// Runs a command line under a shell's `ulimit`, such as `-f 4`.
    #[cfg(unix)]
    fn run_limited(&self, limit: &str, line: &str) -> Run {
        let mut shell = Command::new("sh");
        // With SIGXFSZ ignored, a write past the file size limit fails as one to a full disk does.
        let script = format!(r#"trap '' XFSZ; ulimit {limit} && exec "$0" "$@""#);
        shell.args(["-c", &script, PROGRAM]).env("RAYON_NUM_THREADS", "4");
        self.run_as(shell, line)
    }

    fn run_as(&self, mut command: Command, line: &str) -> Run {
        let output = command
            .args(line.split(' ').map(|word| word.replace("BASE", &self.base)))
            .current_dir(&self.folder)
            .env("HOME", self.folder.path())
            .env_remove("XDG_STATE_HOME")
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// The exit status, and the `code` of each line of JSON.
    fn codes(&self, line: &str) -> (i32, String) {
        let run = self.run(&format!("{line} --json"));
        let code = |line| {
            serde_json::from_str::<Value>(line).unwrap()["code"].as_str().unwrap().to_owned()
        };
        (run.status, run.out.lines().map(code).collect::<Vec<_>>().join(" "))
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn receipt(&self) -> Value {
        assert_eq!(self.run("check good.example read --base BASE --save r.json").status, 0);
        serde_json::from_str(&self.read("r.json")).unwrap()
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.mock.kill().unwrap();
        self.mock.wait().unwrap();
    }
}

#[test]
fn check_says_yes_or_gives_the_code() {
    let desk = Desk::new();
    desk.write("tool.json", r#"{"name":"search"}"#);
    for (line, status, code) in [
        ("https://www.good.example/page read", 0, "ok"),
        ("good.example cite --url https://good.example/a --method head", 0, "ok"),
        ("good.example connect --tool tool.json --scope read", 0, "ok"),
        ("listed.example read", 1, "decision_block"),
        ("warn.example read", 1, "decision_warn"),
        ("warn.example read --allow-warn", 0, "ok"),
        ("shop.example transact", 1, "confirmation_missing"),
        ("shop.example transact --yes", 0, "ok"),
        ("127.1 read", 1, "url_refused"),
        ("good.example raed", 2, ""),
        ("good.example read --url https://other.example/", 2, ""),
        ("good.example read --policy tool.json", 2, ""),
    ] {
        assert_eq!(
            desk.codes(&format!("check {line} --base BASE")),
            (status, code.into()),
            "{line}"
        );
    }
}

#[test]
fn verify_applies_the_keys_and_the_scope_asked_for() {
    let desk = Desk::new();
    let nonce = desk.receipt()["nonce"].as_str().unwrap().to_owned();
    desk.write("keys.json", json!(crawlcheck_conformance::issuer::directory()).to_string());
    desk.write(
        "rotation.json",
        json!({ "compromised": [{ "thumbprint": desk.receipt()["resolve"]["kid"] }] }).to_string(),
    );
    let current = desk.receipt()["nonce"].as_str().unwrap().to_owned();
    assert!(desk.run("verify r.json").out.contains("give --online or --directory"));
    for (line, status, code) in [
        ("r.json", 1, "key_unknown"),
        ("r.json --online --base BASE", 0, "ok"),
        ("r.json --directory keys.json --rotation rotation.json", 1, "related_key_compromised"),
        (
            &format!("r.json --directory keys.json --act good.example:read --nonce {current}"),
            0,
            "ok",
        ),
        (&format!("r.json --directory keys.json --nonce {nonce}"), 1, "nonce_mismatch"),
        ("r.json --directory keys.json --act good.example:cite", 1, "action_mismatch"),
        (
            "r.json --directory keys.json --act good.example:read --now 2999-01-01T00:00:00Z",
            1,
            "expired",
        ),
        ("absent.json r.json --directory keys.json", 2, "ok"),
        ("r.json --directory keys.json --rotation keys.json", 2, ""),
    ] {
        assert_eq!(desk.codes(&format!("verify {line}")), (status, code.into()), "{line}");
    }
}

#[test]
fn a_saved_receipt_verifies_however_it_was_saved() {
    let desk = Desk::new();
    let receipt = desk.receipt();
    let verify = |bytes: &[u8]| {
        desk.write("saved", bytes);
        desk.codes("verify saved --online --base BASE")
    };
    let windows = format!("\u{feff}{receipt:#}\n").replace('\n', "\r\n");
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(verify(&utf16), (0, "ok".into()));
    for (text, status, codes) in [
        (windows, 0, "ok"),
        (format!("[{receipt},{receipt}]"), 0, "ok ok"),
        (format!("\n{:#}", json!([receipt, {}])), 1, "ok unsigned"),
        (format!("{receipt}\r\n\r\n{receipt}"), 0, "ok ok"),
        (format!("{receipt:#}{receipt:#}"), 0, "ok ok"),
        (format!("{receipt}\n{{\"cut\n{receipt}\n"), 2, "ok malformed ok"),
        (format!("{{\"cut\n{receipt}\n\n{receipt}"), 2, "malformed ok ok"),
        (format!("{{\"cut\":\r\n{receipt}\r\n"), 2, "malformed ok"),
        (format!("cut\ncut too\n{receipt}\n"), 2, "malformed malformed ok"),
        (format!("[\n{receipt},\n{receipt}\n]"), 0, "ok ok"),
        (format!("{receipt:#}").replacen(',', "", 1), 2, "malformed"),
        (receipt.to_string().replacen('{', r#"{"decision":"block","#, 1), 1, "malformed"),
        (format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)), 1, "malformed"),
        ("[]".into(), 2, ""),
        (" \n".into(), 2, ""),
        (" ".repeat(33 << 20), 2, ""),
    ] {
        assert_eq!(verify(text.as_bytes()), (status, codes.into()), "{text:.80}");
    }
}

#[test]
fn fetch_prints_the_page_and_keeps_receipts_that_verify() {
    let desk = Desk::new();
    let fetch = |rest: &str| {
        desk.run(&format!("fetch {rest} --base BASE --resolve good.example=BASE --resolve blocked.example=BASE --audit log"))
    };

    let page = fetch("https://good.example/ -H Accept:text/plain");
    assert!(page.status == 0 && page.out.contains("with receipt \"v=1; sha256="), "{page:?}");
    for (rest, cause) in [
        ("https://blocked.example/", "decision_block"),
        ("https://good.example/ -d a=1", "confirmation_missing"),
        ("https://me:hunter2@good.example/", "url_refused"),
        ("https://good.example/ --max-size 5", "limit of 5 bytes"),
    ] {
        let run = fetch(rest);
        assert!(
            run.status == 1
                && run.out.is_empty()
                && run.err.contains(cause)
                && !run.err.contains("hunter2"),
            "{run:?}"
        );
    }
    assert_eq!(desk.codes("verify log --online --base BASE"), (0, "ok ok ok ok".into()));

    let audit = "verify log --online --base BASE --act good.example:read";
    assert!(
        desk.run(audit)
            .out
            .contains(r#"permits read on good.example, only for GET "https://good.example/""#)
    );
    let (status, codes) = desk.codes(&format!("{audit} --url https://good.example/other"));
    assert!(status == 1 && codes.starts_with("operation_mismatch"), "{codes}");
}

#[test]
fn conform_passes_our_suite_and_fails_a_wrong_expectation() {
    let desk = Desk::new();
    let ours = desk.run("conform");
    assert!(ours.status == 0 && ours.out.contains(" passed, 0 failed, 0 skipped"), "{ours:?}");

    let mut suite: Value =
        serde_json::from_str(include_str!("../../vectors/guard-acceptance.json")).unwrap();
    suite["cases"].as_array_mut().unwrap().truncate(2);
    suite["cases"][0]["expect"]["proceed"] = false.into();
    suite["cases"][0]["id"] = "a\u{1b}[2J".into();
    desk.write("suite.json", suite.to_string());
    let run = desk.run("conform --suite suite.json --json");
    let report: Value = serde_json::from_str(&run.out).unwrap();
    assert_eq!(
        (run.status, &report["failed"], &report["checks"][0]["status"]),
        (1, &json!(1), &json!("fail"))
    );
    assert!(desk.run("conform --suite suite.json").out.starts_with(r"FAIL  a\u{1b}[2J"));
}

#[test]
fn conform_serves_a_cases_own_rotation_record_in_place_of_the_suites() {
    let desk = Desk::new();
    let mut suite: Value =
        serde_json::from_str(include_str!("../../vectors/guard-acceptance.json")).unwrap();
    let allowed = suite["cases"][0].clone();
    let signer = &allowed["crawlcheck"]["body"]["signature"]["kid"];
    suite["rotation"] = json!({ "compromised": [{ "thumbprint": signer }] });

    let mut with_the_suites = allowed.clone();
    with_the_suites["expect"] = json!({ "proceed": false, "code": "key_compromised" });
    let mut with_its_own = allowed;
    with_its_own["id"] = "own-rotation".into();
    with_its_own["crawlcheck"]["rotation"] = json!({ "retired": [], "compromised": [] });
    suite["cases"] = json!([with_the_suites, with_its_own]);
    desk.write("suite.json", suite.to_string());
    let run = desk.run("conform --suite suite.json");
    assert!(run.status == 0 && run.out.contains("2 passed, 0 failed"), "{run:?}");
}

#[cfg(unix)]
#[test]
fn only_an_answer_typed_after_the_question_counts() {
    use std::io::Write;

    use rustix::pty;

    let desk = Desk::new();
    for (typed_early, answer, status) in [("", "y\n", 0), ("y\n", "n\n", 1)] {
        let mut keyboard =
            fs::File::from(pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap());
        pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap().into_string().unwrap();
        let terminal = || fs::File::options().read(true).write(true).open(&name).unwrap();
        let mut command = Command::new(PROGRAM);
        command
            .args(["check", "shop.example", "transact", "--base", &desk.base])
            .stdin(terminal())
            .stderr(terminal())
            .stdout(Stdio::null());

        keyboard.write_all(typed_early.as_bytes()).unwrap();
        let mut check = command.spawn().unwrap();
        drop(command);
        assert!(BufReader::new(&keyboard).lines().any(|line| line.unwrap().contains("[y/N]")));
        keyboard.write_all(answer.as_bytes()).unwrap();
        assert_eq!(check.wait().unwrap().code(), Some(status));
    }
}
