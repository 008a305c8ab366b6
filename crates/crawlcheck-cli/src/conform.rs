//! `crawlcheck conform`

use std::io;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use cli_support::{Exit, ReportOptions, read_text};
use conformance_adapter::Settings;
use crawlcheck_conformance::{AdaptedGuard, ReferenceGuard, Suite};
use crawlcheck_guard::MAX_DOCUMENT_BYTES;

const OUR_SUITE: &str = include_str!(concat!("../", env!("VECTORS"), "/guard-acceptance.json"));

#[derive(Args)]
pub(crate) struct Conform {
    /// A suite in CrawlCheck's format [default: this project's own]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    #[command(flatten)]
    report: ReportOptions,
    /// Be an adapter around this guard, on standard input and output
    #[arg(long, exclusive = true)]
    as_adapter: bool,
    #[command(flatten)]
    adapter: Settings,
}

impl Conform {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        if self.as_adapter {
            let serve = || ReferenceGuard.serve(io::stdin().lock(), io::stdout());
            tokio::task::spawn_blocking(serve).await??;
            return Ok(Exit::Yes);
        }
        let suite = match &self.suite {
            Some(path) => {
                let text = read_text(path, MAX_DOCUMENT_BYTES)?;
                Suite::parse(&text).with_context(|| path.display().to_string())?
            }
            None => Suite::parse(OUR_SUITE)?,
        };
        let only = self.report.filter();
        let report = match self.adapter.start_if_asked()? {
            Some(adapter) => suite.run_chosen(&AdaptedGuard::from(adapter), &only).await,
            None => suite.run_chosen(&ReferenceGuard, &only).await,
        };
        let report = only.apply(report)?;
        self.report.publish("crawlcheck", report, &[])
    }
}
