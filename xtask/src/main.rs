//! `cargo xtask`
//!
//! It links no runtime, database or TLS, so that the drift check builds quickly. Whatever runs an
//! implementation is a second program: `xtask-conformance` or `benchmarks`.

mod bench;
mod conformance;
mod coverage;
mod drift;
mod openapi;
mod vectors;
mod walkthrough;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::Value;

use crate::drift::Files;
use crate::flags::{Xtask, XtaskCmd};

mod flags {
    use std::path::PathBuf;

    xflags::xflags! {
        /// Maintainers' tasks.
        cmd xtask {
            /// Run the vectors, the guard suite and the SchCP runner against the reference implementations
            cmd conformance {
                /// Replay only this vector file, such as `mandates`
                optional name: String
            }
            /// Rebuild the generated files
            cmd vectors {
                /// Write nothing; name each stale, missing and stray file, and exit 1 if there is one
                optional --check
            }
            /// Time this project beside its peers, in one run
            cmd bench {
                /// Run only the benchmarks whose name holds this text
                optional name: String
                /// Print a JSON list of {name, peer, ratio, target}
                optional --json
                /// Also draw the rows that have a target, as SVG
                optional --chart file: PathBuf
                /// Check signatures with curve25519-dalek's AVX-512 back end, in a build of its own
                optional --avx512
            }
        }
    }
}

/// Each task answers whether it succeeded. An error means that it could not be done at all.
fn main() -> ExitCode {
    let outcome = match Xtask::from_env_or_exit().subcommand {
        XtaskCmd::Conformance(task) => match task.name {
            Some(name) => conformance::run_file(&name),
            None => conformance::run(),
        },
        XtaskCmd::Vectors(task) => generate(task.check),
        XtaskCmd::Bench(task) => bench::run(task),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn generate(check_only: bool) -> anyhow::Result<bool> {
    let files = generated_files()?;
    if !check_only {
        let scratch = std::env::current_exe()?.with_file_name("fresh-vectors");
        conformance::require_agreement(&root(), &files, &scratch, conformance::replay)?;
    }
    drift::reconcile(&root(), &files, check_only)
}

fn generated_files() -> anyhow::Result<Files> {
    let mut files = Files::new();
    for file in vectors::FILES {
        files.insert(file.path(), pretty(&file.build()));
    }
    let schema = schcp_types::json_schema().to_value();
    files.insert("spec/schemas/schcp.schema.json".into(), pretty(&schema));
    files.insert("spec/openapi.json".into(), pretty(&openapi::document(&schema)));
    files.insert("spec/walkthrough.md".into(), walkthrough::page());
    files.insert("spec/coverage.md".into(), coverage::page(&root())?);
    Ok(files)
}

fn pretty(document: &Value) -> String {
    format!("{document:#}\n")
}

/// Cargo sets the variable at run time too, which stays right when a checkout is moved.
fn root() -> PathBuf {
    let manifest =
        std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&manifest).join("..")
}
