//! Whether everything has a row. The programs' help, the servers' lists and OpenAPI say what there is.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::table::Timings;
use crate::process::program;

/// It is a listing under another name, which only a host with a domain of its own has.
const SAME_AS_A_LISTING: &str = "GET /.well-known/scheduling.json";

pub(super) fn check(timings: &Timings) -> anyhow::Result<()> {
    let mut missing = Vec::new();
    for command in [commands_under("schcp")?, commands_under("crawlcheck")?].concat() {
        let start = format!("{command} ");
        if !timings.subjects.iter().any(|line| *line == command || line.starts_with(&start)) {
            missing.push(command);
        }
    }
    missing.extend(timings.offered.difference(&timings.subjects).cloned());
    for route in routes()? {
        if route != SAME_AS_A_LISTING && !timings.subjects.contains(&route) {
            missing.push(route);
        }
    }
    ensure!(missing.is_empty(), "these have no row in benchmarks/src/commands: {missing:?}");
    Ok(())
}

/// Each command that begins with `words` and has none under it.
fn commands_under(words: &str) -> anyhow::Result<Vec<String>> {
    let mut arguments = words.split(' ');
    let name = arguments.next().context("no program")?;
    let output = Command::new(program(name)?).args(arguments).arg("--help").output()?;
    ensure!(output.status.success(), "`{words} --help` failed");
    let help = String::from_utf8(output.stdout)?;
    let Some((_, list)) = help.split_once("\nCommands:\n") else {
        return Ok(vec![words.into()]);
    };

    let mut commands = Vec::new();
    for line in list.lines().take_while(|line| !line.is_empty()) {
        // A description that wraps goes on further in.
        let name = line.strip_prefix("  ").and_then(|rest| rest.split(' ').next());
        if let Some(name) = name.filter(|name| !["", "help"].contains(name)) {
            commands.extend(commands_under(&format!("{words} {name}"))?);
        }
    }
    Ok(commands)
}

fn routes() -> anyhow::Result<Vec<String>> {
    #[derive(Deserialize)]
    struct OpenApi {
        paths: BTreeMap<String, BTreeMap<String, IgnoredAny>>,
    }
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec/openapi.json");
    let api: OpenApi = serde_json::from_slice(&fs::read(file)?)?;
    let mut routes = Vec::new();
    for (path, members) in api.paths {
        for method in
            members.keys().filter(|key| !["parameters", "servers"].contains(&key.as_str()))
        {
            routes.push(format!("{} {path}", method.to_uppercase()));
        }
    }
    Ok(routes)
}
