//! `cargo xtask`

mod conformance;
mod drift;
mod vectors;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use clap::Parser;
use cli_support::Exit;

/// Maintainers' tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the vectors, the guard suite and the SchCP runner against the reference implementations
    Conformance {
        /// Replay only this vector file, such as `mandates`
        name: Option<String>,
    },
    /// Rebuild the generated files
    Vectors {
        /// Write nothing; name each stale, missing and stray file, and exit 1 if there is one
        #[arg(long)]
        check: bool,
    },
    /// Time this project beside its peers, in one run
    Bench {
        /// Run only the benchmarks whose name holds this text
        name: Option<String>,
        /// Print a JSON list of {name, peer, ratio, target}
        #[arg(long)]
        json: bool,
        /// Also draw the rows that have a target, as SVG
        #[arg(long, value_name = "FILE")]
        chart: Option<PathBuf>,
    },
}

fn main() -> ExitCode {
    cli_support::finish(match Task::parse() {
        Task::Conformance { name: None } => conformance::run(&root()),
        Task::Conformance { name: Some(name) } => conformance::run_file(&root(), &name),
        Task::Vectors { check } => {
            vectors::build().and_then(|files| drift::reconcile(&root(), &files, check))
        }
        Task::Bench { name, json, chart } => bench(name, json, chart),
    })
}

/// Cargo sets the variable at run time too, which stays right when a checkout is moved.
fn root() -> PathBuf {
    let manifest =
        std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&manifest).join("..")
}

fn bench(name: Option<String>, json: bool, chart: Option<PathBuf>) -> anyhow::Result<Exit> {
    let run = |command: &mut Command| {
        command.current_dir(root()).status().with_context(|| format!("cannot run {command:?}"))
    };
    let peers = ["--release", "--package", "benchmarks", "--features", "benchmarks/peers"];
    // The programs are measured as users run them, so they are built too.
    if !run(Command::new(env!("CARGO")).arg("build").args(peers).args([
        "--package",
        "schcp-cli",
        "--package",
        "crawlcheck-cli",
    ]))?
    .success()
    {
        return Ok(Exit::No);
    }
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or(root().join("target"), PathBuf::from);
    let benchmarks = target.join("release/benchmarks");
    let needs_postgres = "host-postgres".contains(name.as_deref().unwrap_or_default())
        && std::env::var_os("SCHCP_TEST_POSTGRES").is_none();
    let mut command = Command::new(if needs_postgres {
        root().join(".ci/with-postgres")
    } else {
        benchmarks.clone()
    });
    command.args(needs_postgres.then_some(benchmarks)).args(name).args(json.then_some("--json"));
    if let Some(path) = chart {
        command.arg("--chart").arg(std::path::absolute(path)?);
    }
    Ok(run(&mut command)?.success().into())
}
