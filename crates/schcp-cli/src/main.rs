//! The `schcp` program.

mod conform;
mod guest;
mod home;
mod inspect;
mod key_file;
mod keygen;
mod local_time;
mod mandate;
mod owner;
mod private_file;
mod reach;
mod sim;
mod system;
mod trace;
mod vectors;

use std::process::ExitCode;

use clap::Parser;
use cli_support::Exit;
use tokio::runtime::Builder;

/// Book time for a person under a mandate that limits what an agent may do. No money moves.
#[derive(Parser)]
#[command(name = "schcp", version)]
#[command(after_help = "Exit status: 0 yes, 1 refused or failed, 2 usage or unreadable input.")]
enum Command {
    /// Write a working host file and its key
    Init(owner::Init),
    /// Serve one host or many
    Serve(owner::Serve),
    /// The owner's commands: preview, answer what waits, keep contacts and rules
    #[command(subcommand)]
    Host(owner::HostCommand),
    /// List a host's free times
    Slots(guest::Slots),
    /// Book a time, and keep the receipt
    Book(Box<guest::Book>),
    /// Show a booking as the host has it now, or list yours
    Show(guest::Show),
    /// Move a booking to another time
    Move(guest::Move),
    /// Cancel a booking, which costs nothing
    Cancel(guest::Cancel),
    /// Arrange a meeting across several calendars
    #[command(subcommand)]
    Meet(guest::Meet),
    /// Let your assistant book at a host, or list what you have allowed
    Allow(guest::Allow),
    /// Fetch your bookings from a host, wherever they were made
    Sync(guest::Sync),
    /// Have hosts refuse your assistant or another agent, and cancel what it booked
    Revoke(guest::Revoke),
    /// Give a model booking tools over MCP, within what you have allowed
    Mcp(Box<guest::Mcp>),
    /// Print your public id, for a host file's owner or someone's contacts
    Id(home::OwnKey),
    /// Make a key for a person, an agent or a host
    Keygen(keygen::Keygen),
    /// Let an agent act for you, within limits
    Mandate(Box<mandate::MandateCommand>),
    /// Explain and check a token, a mandate, a key, a booking or a signed request
    Inspect(inspect::Inspect),
    /// Check a host's conformance over the wire
    Conform(Box<conform::Conform>),
    /// Serve a simulated world of hosts on this machine
    Sim(sim::Sim),
    /// Replay the test vectors against this implementation, or another through an adapter
    Vectors(vectors::Vectors),
}

const EXAMPLES: &str = include_str!("examples.txt");

fn main() -> ExitCode {
    cli_support::finish(match cli_support::arguments(EXAMPLES) {
        Command::Init(init) => init.run(),
        Command::Serve(serve) => block_on(Builder::new_multi_thread(), serve.run()),
        Command::Host(command) => as_caller(command.run()),
        Command::Meet(meet) => as_caller(meet.run()),
        Command::Mcp(mcp) => block_on(Builder::new_current_thread(), mcp.run()),
        Command::Id(key) => key.print_id(),
        Command::Slots(slots) => as_caller(slots.run()),
        Command::Book(book) => as_caller(book.run()),
        Command::Show(show) => as_caller(show.run()),
        Command::Move(change) => as_caller(change.run()),
        Command::Cancel(cancel) => as_caller(cancel.run()),
        Command::Allow(allow) => as_caller(allow.run()),
        Command::Sync(sync) => as_caller(sync.run()),
        Command::Revoke(revoke) => as_caller(revoke.run()),
        Command::Keygen(keygen) => keygen.run(),
        Command::Mandate(mandate) => mandate.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Conform(conform) => block_on(Builder::new_current_thread(), conform.run()),
        Command::Sim(sim) => block_on(Builder::new_multi_thread(), sim.run()),
        Command::Vectors(vectors) => vectors.run(),
    })
}

fn as_caller(command: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    block_on(Builder::new_current_thread(), command).or_else(guest::explain_failure)
}

fn block_on(
    mut runtime: Builder,
    command: impl Future<Output = anyhow::Result<Exit>>,
) -> anyhow::Result<Exit> {
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A prompt that was interrupted is still waiting for a line.
    runtime.shutdown_background();
    outcome
}

#[test]
fn every_command_has_an_example_that_parses() {
    assert_eq!(cli_support::faults_in_examples::<Command>(EXAMPLES), [""; 0]);
}
