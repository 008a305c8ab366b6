//! The `schcp` program.

mod inspect;
mod key_file;
mod keygen;
mod mandate;
mod system;
mod vectors;

use std::process::ExitCode;

use clap::Parser;

/// Book time for a person under a mandate that limits what an agent may do. No money moves.
#[derive(Parser)]
#[command(name = "schcp", version)]
#[command(after_help = "Exit status: 0 yes, 1 refused or failed, 2 usage or unreadable input.")]
enum Command {
    /// Make a key for a person, an agent or a host
    Keygen(keygen::Keygen),
    /// Let an agent act for you, within limits
    Mandate(Box<mandate::MandateCommand>),
    /// Explain and check a token, a mandate, a key or a signed request
    Inspect(inspect::Inspect),
    /// Replay the test vectors against this implementation
    Vectors(vectors::Vectors),
}

fn main() -> ExitCode {
    cli_support::finish(match Command::parse() {
        Command::Keygen(keygen) => keygen.run(),
        Command::Mandate(mandate) => mandate.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Vectors(vectors) => vectors.run(),
    })
}
