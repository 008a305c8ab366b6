//! `crawlcheck conform`

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use cli_support::{Exit, print_report, read_text};
use crawlcheck_conformance::{ReferenceGuard, Suite};
use crawlcheck_guard::MAX_DOCUMENT_BYTES;

const OUR_SUITE: &str = include_str!("../vectors/guard-acceptance.json");

#[derive(Args)]
pub(crate) struct Conform {
    /// A suite in CrawlCheck's format [default: this project's own]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
}

impl Conform {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let suite = match &self.suite {
            Some(path) => Suite::parse(&read_text(path, MAX_DOCUMENT_BYTES)?)
                .with_context(|| path.display().to_string())?,
            None => Suite::parse(OUR_SUITE)?,
        };
        Ok(print_report(&suite.run(&ReferenceGuard).await, self.json)?)
    }
}
