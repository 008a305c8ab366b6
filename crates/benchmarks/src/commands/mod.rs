//! Every command, MCP tool and HTTP route by the wall clock, at a usual size and at ten times that.
//!
//! Most rows are steps in `scripts/*.toml`, whose keys [`script::Step`] explains. The routes that
//! need a signature are in [`signed`]. A command, tool or route that has no row fails the run.

mod coverage;
mod desk;
mod hosts;
mod issuer;
mod mcp;
mod scale;
mod script;
mod signed;
mod table;

use std::fs;

use anyhow::Context;

use self::desk::Desk;
use self::hosts::Hosts;
use self::issuer::Issuer;
pub(crate) use self::mcp::serve_tools;
use self::scale::Scale;
use self::script::Script;
use self::table::Timings;
use crate::process::program;
use crate::timing::{Row, Timer};

const SCRIPTS: [&str; 6] = ["guest", "meetings", "assistant", "owner", "tools", "crawlcheck"];

pub(crate) fn run(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let is_smoke = timer.budget.is_zero();
    let (usual, large) = if is_smoke {
        (measure(Scale::TOKEN)?, Timings::default())
    } else {
        (measure(Scale::USUAL)?, measure(Scale::LARGE)?)
    };
    coverage::check(&usual)?;

    let path = program("commands.md")?;
    fs::write(&path, table::markdown(&usual, &large))?;
    eprintln!("The table of commands is in {}", path.display());
    Ok(table::rows(&usual, &large))
}

/// Sets up hosts, a mock CrawlCheck and a person's files of this size, and times everything there.
fn measure(scale: Scale) -> anyhow::Result<Timings> {
    let runtime = tokio::runtime::Runtime::new()?;
    let hosts = runtime.block_on(Hosts::start(scale))?;
    let issuer = runtime.block_on(Issuer::start(scale))?;
    let mut desk = Desk::new(scale, &hosts, &issuer, runtime.handle().clone())?;

    let scripts = SCRIPTS.map(Script::read).into_iter().collect::<anyhow::Result<Vec<_>>>()?;
    for script in &scripts {
        script.prepare(&mut desk)?;
    }
    let mut timings = Timings::default();
    for round in 0..scale.rounds {
        desk.set("ROUND", round);
        for script in &scripts {
            script.time(&mut desk, scale.times_slow_steps && round == 0, &mut timings)?;
        }
        let routes = signed::time(&hosts, scale, &mut timings);
        runtime.block_on(routes).context("the signed routes")?;
    }
    Ok(timings)
}
