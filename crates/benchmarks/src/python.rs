//! Python packages as peers, installed beside the benchmark's own executable.

use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::timing::Side;

pub(crate) const SDK: &str = "crawlcheck 1.10.1 (Python)";

/// CrawlCheck's SDK.
pub(crate) fn sdk(job: Value) -> anyhow::Result<Side<'static>> {
    peer(&["crawlcheck==1.10.1"], include_str!("../peers/crawlcheck_sdk.py"), job)
}

/// `script` is given `job` with the `seconds` to run for, and prints CPU seconds per call.
pub(crate) fn peer(
    requirements: &[&str],
    script: &'static str,
    mut job: Value,
) -> anyhow::Result<Side<'static>> {
    let packages = std::env::current_exe()?.with_file_name(requirements.join("+"));
    if !packages.exists() {
        python(|pip| {
            pip.args(["-m", "pip", "install", "--quiet", "--target"])
                .arg(&packages)
                .args(requirements)
        })?;
    }
    Ok(Box::new(move |budget| {
        job["seconds"] = budget.as_secs_f64().into();
        let seconds =
            python(|run| run.env("PYTHONPATH", &packages).args(["-c", script, &job.to_string()]))?;
        Ok(seconds.trim().parse()?)
    }))
}

fn python(configure: impl FnOnce(&mut Command) -> &mut Command) -> anyhow::Result<String> {
    let output = configure(&mut Command::new("python3")).stderr(Stdio::inherit()).output();
    let output = output.context("this peer needs python3 with pip")?;
    ensure!(output.status.success(), "python3 ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
