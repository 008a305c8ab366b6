//! Peers in Python and JavaScript, whose packages are installed beside the benchmark's own executable.
//!
//! A script is given its job as JSON, with the `seconds` to run for, and prints CPU seconds per call.

use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::timing::Side;

pub(crate) const SDK: &str = "crawlcheck 1.10.1 (Python)";

/// CrawlCheck's SDK.
pub(crate) fn sdk(job: Value) -> anyhow::Result<Side<'static>> {
    python(&["crawlcheck==1.10.1"], include_str!("../peers/crawlcheck_sdk.py"), job)
}

pub(crate) fn python(
    requirements: &[&'static str],
    script: &'static str,
    job: Value,
) -> anyhow::Result<Side<'static>> {
    let requirements = requirements.to_vec();
    Ok(timed(job, move |job| output(python_peers::python(&requirements).args(["-c", script, job]))))
}

/// jose 5 is on Node's own cryptography and jose 6 on WebCrypto, so both are timed.
pub(crate) fn node(job: Value) -> anyhow::Result<Side<'static>> {
    let wanted = ["canonicalize@2.1.0", "jose5@npm:jose@5.10.0", "jose6@npm:jose@6.1.0"];
    let packages = std::env::current_exe()?.with_file_name("node-peers");
    if !packages.join("package-lock.json").exists() {
        output(
            Command::new("npm")
                .args(["install", "--silent", "--ignore-scripts", "--prefix"])
                .arg(&packages)
                .args(wanted),
        )?;
    }
    let script = ["--input-type=module", "--eval", include_str!("../peers/node.mjs")];
    Ok(timed(job, move |job| {
        output(Command::new("node").current_dir(&packages).args(script).arg(job))
    }))
}

fn timed(mut job: Value, run: impl Fn(&str) -> anyhow::Result<String> + 'static) -> Side<'static> {
    Box::new(move |budget| {
        job["seconds"] = budget.as_secs_f64().into();
        Ok(run(&job.to_string())?.trim().parse()?)
    })
}

fn output(command: &mut Command) -> anyhow::Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("this peer needs {program}"))?;
    ensure!(output.status.success(), "{program} ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
