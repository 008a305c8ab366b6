//! The `crawlcheck` program.

mod asker;
mod check;
mod conform;
mod documents;
mod fetch;
mod finding;
mod gate;
mod judge;
mod lock;
mod mcp;
mod mock;
mod operation;
mod page;
mod revocations;
mod trust;
mod upstream;
mod verify;

use std::process::ExitCode;

use clap::Parser;
use cli_support::Exit;

/// Ask CrawlCheck before acting on a site, and verify what it signs.
#[derive(Parser)]
#[command(name = "crawlcheck", version)]
#[command(after_help = "Exit status: 0 yes, 1 refused or failed, 2 usage or unreadable input.")]
enum Command {
    /// Verify signed documents, offline unless told otherwise
    Verify(Box<verify::Verify>),
    /// Ask whether an action on a site may go ahead
    Check(check::Check),
    /// Fetch a URL to standard output, asking before every hop
    Fetch(fetch::Fetch),
    /// Keep CrawlCheck's list of revoked sites
    #[command(subcommand)]
    Revocations(revocations::Revocations),
    /// Pin an MCP server's tools, and see what has changed
    #[command(subcommand)]
    Lock(lock::Lock),
    /// Serve check and fetch as MCP tools, over standard input and output
    Mcp(mcp::Mcp),
    /// Stand in front of another MCP server, and let through only the tools in its lock
    Gate(Box<gate::Gate>),
    /// Run a local issuer with a test key, to try the guard offline
    Mock(mock::Mock),
    /// Run a guard suite against this guard, or another through an adapter
    Conform(conform::Conform),
}

const EXAMPLES: &str = include_str!("examples.txt");

fn main() -> ExitCode {
    cli_support::finish(run(cli_support::arguments(EXAMPLES)))
}

fn run(command: Command) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Verify(verify) => verify.run().await,
            Command::Check(check) => check.run().await,
            Command::Fetch(fetch) => fetch.run().await,
            Command::Revocations(revocations) => revocations.run().await,
            Command::Lock(lock) => lock.run().await,
            Command::Mcp(mcp) => mcp.run().await,
            Command::Gate(gate) => gate.run().await,
            Command::Mock(mock) => mock.run().await,
            Command::Conform(conform) => conform.run().await,
        }
    });
    // A name lookup that hangs must not outlast the deadline.
    runtime.shutdown_background();
    outcome
}

#[test]
fn every_command_has_an_example_that_parses() {
    assert_eq!(cli_support::faults_in_examples::<Command>(EXAMPLES), [""; 0]);
}
