//! `schcp vectors`

use std::io;

use clap::Args;
use cli_support::{Exit, ReportOptions};
use conformance_adapter::Settings;
use conformance_report::Report;
use schcp_conformance::vectors::{replay, replay_chosen_through, serve};

macro_rules! embedded {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../", env!("VECTORS"), "/", $name, ".json")))),+]
    };
}

const FILES: [(&str, &str); 15] = embedded![
    "keys",
    "content-digest",
    "http-signatures",
    "mandates",
    "offers",
    "meetings",
    "acceptances",
    "moves",
    "money",
    "durations",
    "times",
    "bodies",
    "discovery",
    "events",
    "extensions"
];

#[derive(Args)]
pub(crate) struct Vectors {
    #[command(flatten)]
    report: ReportOptions,
    /// Be an adapter around this implementation, on standard input and output
    #[arg(long, exclusive = true)]
    as_adapter: bool,
    #[command(flatten)]
    adapter: Settings,
}

impl Vectors {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        if self.as_adapter {
            serve(io::stdin().lock(), io::stdout())?;
            return Ok(Exit::Yes);
        }
        let mut adapter = self.adapter.start_if_asked()?;
        let only = self.report.filter();
        let mut report = Report::default();
        for (name, text) in FILES {
            let file = match &mut adapter {
                Some(adapter) => replay_chosen_through(adapter, name, text, &only)?,
                None => replay(name, text)?,
            };
            report.checks.extend(file.checks);
        }
        self.report.publish("schcp-vectors", only.apply(report)?, &[])
    }
}
