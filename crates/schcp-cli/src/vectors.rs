//! `schcp vectors`

use clap::Args;
use cli_support::{Exit, print_report};
use conformance_report::Report;
use schcp_conformance::vectors::replay;

macro_rules! embedded {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../vectors/", $name, ".json")))),+]
    };
}

const FILES: [(&str, &str); 10] = embedded![
    "keys",
    "content-digest",
    "http-signatures",
    "mandates",
    "offers",
    "meetings",
    "acceptances",
    "moves",
    "money",
    "durations"
];

#[derive(Args)]
pub(crate) struct Vectors {
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
}

impl Vectors {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        let mut report = Report::default();
        for (name, text) in FILES {
            report.checks.extend(replay(name, text)?.checks);
        }
        Ok(print_report(&report, self.json)?)
    }
}
