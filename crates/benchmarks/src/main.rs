//! Times this project beside its peers, in one run. `cargo xtask bench` builds and runs it.

mod assembled;
mod build_info;
mod calendar;
mod canonical;
mod chart;
mod commands;
mod delay;
mod guard;
mod host;
mod load;
mod mcp;
mod meeting;
mod platform;
mod process;
mod receipt;
mod revocations;
mod revoked_agents;
mod scripts;
mod served;
mod server_cost;
mod signatures;
mod staff;
mod stores;
mod timing;
mod webhooks;

use anyhow::ensure;
use clap::Parser;

use crate::timing::{Row, Timer};

type Benchmark = fn(&Timer) -> anyhow::Result<Vec<Row>>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("canonical-json", canonical::run),
    ("receipt", receipt::one),
    ("verify-command", receipt::many),
    ("guard-call", guard::call),
    ("mcp-gate", mcp::gate),
    ("mcp-fetch", mcp::fetch),
    ("revocations", revocations::run),
    ("token", signatures::token),
    ("signed-request", signatures::request),
    ("server-cost", server_cost::run),
    ("host-sqlite", stores::on_sqlite),
    ("host-postgres", stores::on_postgres),
    ("host-scale", host::scale),
    ("host-revocations", revoked_agents::run),
    ("host-staff", staff::week),
    ("engine-nothing-free", staff::nothing_free),
    ("host-memory", host::memory),
    ("platform-year", platform::year),
    ("platform-neighbour", platform::neighbour),
    ("platform-reload", platform::reload),
    ("webhook-backlog", webhooks::backlog),
    ("meeting", meeting::run),
    ("calendar-month", calendar::month),
    ("calendar-attached", host::with_calendar),
    ("commands", commands::run),
];

#[derive(Parser)]
struct Options {
    /// Run only the benchmarks whose name holds this text
    name: Option<String>,
    /// Print a JSON list of {name, peer, ratio, target}
    #[arg(long)]
    json: bool,
    /// Also draw the rows that have a target, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<std::path::PathBuf>,
    /// Run each side once, only to show that all of them work and agree
    #[arg(long)]
    smoke: bool,
    /// Be the server, so that its CPU time is not the client's
    #[arg(long, hide = true)]
    serve_mock: bool,
    /// Be the peer's server, with this endpoint and this answer
    #[arg(long, hide = true, num_args = 2)]
    serve_peer: Vec<String>,
    /// Be an MCP server with the tools in this file
    #[arg(long, hide = true)]
    serve_tools: Option<std::path::PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    if options.serve_mock {
        return guard::serve_mock();
    }
    if let [endpoint, answer] = &options.serve_peer[..] {
        return assembled::serve(endpoint.clone(), answer.clone());
    }
    if let Some(path) = &options.serve_tools {
        return commands::serve_tools(path);
    }
    let timer = if options.smoke { Timer::SMOKE } else { Timer::FULL };
    let wanted = options.name.unwrap_or_default();
    eprintln!("{}", build_info::describe());
    let mut rows = Vec::new();
    for (_, benchmark) in BENCHMARKS.iter().filter(|(name, _)| name.contains(&wanted)) {
        for row in benchmark(&timer)? {
            match (options.smoke, options.json) {
                (true, _) => println!("ran {}", row.name),
                (_, false) => println!("{row}"),
                _ => {}
            }
            rows.push(row);
        }
    }
    let names: Vec<_> = BENCHMARKS.iter().map(|(name, _)| name).collect();
    ensure!(!rows.is_empty(), "no benchmark is named so; there are {names:?}");
    if let Some(path) = options.chart {
        std::fs::write(path, chart::draw(&rows))?;
    }
    if options.json {
        println!("{}", serde_json::to_string_pretty(&rows)?);
    }
    Ok(())
}
