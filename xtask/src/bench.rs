//! `cargo xtask bench`: builds the benchmark and the programs as users get them, and runs it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;

use crate::flags::Bench;
use crate::root;

const AVX512: &str = r#"--cfg curve25519_dalek_backend="avx512""#;

pub(crate) fn run(task: Bench) -> anyhow::Result<bool> {
    let mut target = env::var_os("CARGO_TARGET_DIR").map_or(root().join("target"), PathBuf::from);
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release", "--features", "benchmarks/peers"]);
    for package in ["benchmarks", "schcp-cli", "crawlcheck-cli"] {
        build.args(["--package", package]);
    }
    if task.avx512 {
        // Other flags rebuild everything, so each back end keeps its own build.
        target.push("avx512");
        let flags = format!("{} {AVX512}", env::var("RUSTFLAGS").unwrap_or_default());
        build.env("RUSTFLAGS", flags).env("CARGO_TARGET_DIR", &target);
    }
    if !succeeds(&mut build)? {
        return Ok(false);
    }

    let benchmarks = target.join("release/benchmarks");
    let wants_postgres = "host-postgres".contains(task.name.as_deref().unwrap_or_default());
    let mut command = Command::new(&benchmarks);
    if wants_postgres && env::var_os("SCHCP_TEST_POSTGRES").is_none() {
        command = Command::new(root().join(".ci/with-postgres"));
        command.arg(benchmarks);
    }
    command.args(task.name).args(task.json.then_some("--json"));
    if let Some(path) = task.chart {
        command.arg("--chart").arg(std::path::absolute(path)?);
    }
    succeeds(&mut command)
}

fn succeeds(command: &mut Command) -> anyhow::Result<bool> {
    let status = command.current_dir(root()).status();
    Ok(status.with_context(|| format!("cannot run {command:?}"))?.success())
}
