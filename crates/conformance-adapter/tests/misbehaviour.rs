//! Programs that misbehave, written in the shell.
#![cfg(unix)]

use std::io::Read;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use conformance_adapter::{Adapter, Failure, MAX_LINE_BYTES, Settings, serve};
use conformance_report::Status;

const PATIENT: Duration = Duration::from_secs(30);
const IMPATIENT: Duration = Duration::from_secs(1);

fn shell(script: &str, timeout: Duration) -> Adapter {
    let command = ["sh", "-c", script].map(Into::into).into();
    Adapter::start(Settings { command, timeout, trace: false }).unwrap()
}

/// Runs `fault` for the op `bad`, and otherwise outputs how many requests this process has read.
fn faulty(fault: &str, timeout: Duration) -> Adapter {
    let script = format!(
        r#"while read -r line; do
            count=$((count + 1)); id=${{line#*'"id":'}}; id=${{id%%,*}}
            case $line in
                *'"bad"'*) {fault};;
                *) printf '{{"id":%s,"output":%s}}\r\n' $id $count;;
            esac
        done"#
    );
    shell(&script, timeout)
}

/// How the second of three cases fails, and whether the third met a new process.
fn second_case(fault: &str, timeout: Duration) -> (Failure, bool) {
    let mut adapter = faulty(fault, timeout);
    assert_eq!(adapter.ask("good", &()), Ok(1));
    let failure = adapter.ask::<u32>("bad", &()).unwrap_err();
    (failure, adapter.ask::<u32>("good", &()).unwrap() == 1)
}

#[test]
fn anything_but_a_reply_fails_that_case_and_restarts_the_program() {
    for (fault, cause) in [
        ("exit 3", "ended without a reply (exit status: 3)"),
        ("exit 0", "ended without a reply (exit status: 0)"),
        ("kill -s KILL $$", "ended without a reply (signal: 9"),
        (r#"printf '{"id":2,"output":2}'; exit"#, "ended without a reply"),
        ("exec sleep 60 >&-", "closed its standard output"),
        ("exec cat /dev/zero", "over the limit of 1 MiB"),
        ("echo", "expected a JSON object"),
        ("echo '[2,2,null,null]'", "expected a JSON object"),
        (r"printf '\033[2J\377\n'", r#"in "\u{1b}[2J�""#),
        (r#"echo "$line""#, "unknown field `v`"),
        (r#"echo '{"id":2,"output":2} x'"#, "trailing characters"),
        (r#"echo '{"id":1,"output":2}'"#, "the id: expected 2, got 1"),
        (r#"echo '{"output":2}'"#, "missing field `id`"),
        (r#"echo '{"id":2}'"#, "exactly one of"),
        (r#"echo '{"id":2,"output":2,"error":"both"}'"#, "exactly one of"),
        (r#"echo '{"id":2,"output":1,"output":2}'"#, "duplicate field"),
        (r#"echo '{"id":2,"unsupported":" "}'"#, "needs a reason"),
    ] {
        let (failure, restarted) = second_case(fault, PATIENT);
        assert!(failure.to_string().contains(cause) && restarted, "{fault}: {failure}");
        assert_eq!(failure.to_check("case").status, Status::Fail);
    }
}

#[test]
fn silence_and_a_line_that_never_ends_time_out() {
    thread::scope(|scope| {
        for fault in [":", "while printf ' '; do sleep 0.1; done"] {
            scope.spawn(|| {
                assert_eq!(second_case(fault, IMPATIENT), (Failure::TimedOut(IMPATIENT), true));
            });
        }
    });
}

#[test]
fn a_program_that_never_reads_cannot_block_the_runner() {
    let more_than_a_pipe_holds = "x".repeat(MAX_LINE_BYTES / 2);
    let answer = shell("sleep 60", IMPATIENT).ask::<u32>("op", &more_than_a_pipe_holds);
    assert_eq!(answer, Err(Failure::TimedOut(IMPATIENT)));
}

#[test]
fn a_sound_reply_with_no_usable_output_keeps_the_program() {
    for (member, status, detail) in [
        (r#""unsupported":"later""#, Status::Skip, "unsupported: later"),
        (r#""error":"oops""#, Status::Fail, "cannot run the case: oops"),
        (r#""output":"two""#, Status::Fail, "output: invalid type"),
    ] {
        let (failure, restarted) = second_case(&format!(r#"echo '{{"id":2,{member}}}'"#), PATIENT);
        let check = failure.to_check("case");
        assert!(check.status == status && check.detail.contains(detail) && !restarted, "{check}");
    }
}

#[test]
fn the_program_may_tidy_up_and_what_it_leaves_running_is_killed() {
    let pipe = format!("{}/adapter-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let script = format!("exec >'{pipe}'; (sleep 20; echo survived) & read -r _; echo tidied");
    let adapter = shell(&script, PATIENT);
    let mut reader = fs::File::open(&pipe).unwrap();
    drop(adapter);

    let mut written = String::new();
    reader.read_to_string(&mut written).unwrap();
    fs::remove_file(pipe).unwrap();
    assert_eq!(written, "tidied\n");
}

#[test]
fn serving_names_what_is_wrong_with_a_request() {
    let requests = r#"{"v":2,"id":1,"op":"echo","input":1}
        {"v":1,"id":2,"op":"echo","input":-1}
        {"v":1}"#;
    let mut replies = Vec::new();
    let ended = serve(requests.as_bytes(), &mut replies, |_, number: u32| Ok(number));
    assert!(ended.unwrap_err().to_string().starts_with("not a request: missing field `id`"));
    assert_eq!(
        String::from_utf8(replies).unwrap().lines().collect::<Vec<_>>(),
        [
            r#"{"id":1,"error":"expected v 1, got 2"}"#,
            r#"{"id":2,"error":"input: invalid value: integer `-1`, expected u32"}"#
        ]
    );
}
