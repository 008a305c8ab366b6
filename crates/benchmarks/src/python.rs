//! CrawlCheck's Python SDK as a peer, installed beside the benchmark's own executable.

use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::timing::Side;

pub(crate) const SDK: &str = "crawlcheck 1.10.1 (Python)";
const REQUIREMENT: &str = "crawlcheck==1.10.1";

pub(crate) fn sdk(mut job: Value) -> anyhow::Result<Side<'static>> {
    let packages = std::env::current_exe()?.with_file_name(REQUIREMENT);
    if !packages.join("crawlcheck").exists() {
        python(|pip| {
            pip.args(["-m", "pip", "install", "--quiet", REQUIREMENT, "--target"]).arg(&packages)
        })?;
    }
    Ok(Box::new(move |budget| {
        job["seconds"] = budget.as_secs_f64().into();
        let script = include_str!("../peers/crawlcheck_sdk.py");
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
