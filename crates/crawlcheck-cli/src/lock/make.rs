//! `crawlcheck lock make`

use std::path::PathBuf;

use chrono::{SubsecRound, Utc};
use clap::Args;
use cli_support::Exit;
use crawlcheck_lock::Lock;
use url::Url;

use super::{read_tools, write_lock};

#[derive(Args)]
pub(crate) struct Make {
    /// A tools/list result, or an array of tools; - is standard input
    tools: PathBuf,
    /// The server that the tools are from
    #[arg(long, value_name = "URL")]
    server: Option<Url>,
    /// Write this file, which a list that is refused leaves as it was
    #[arg(long, value_name = "FILE", default_value = "-")]
    out: PathBuf,
}

impl Make {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let tools = read_tools(&self.tools)?;
        let lock = Lock::new(tools, self.server, Utc::now().trunc_subsecs(3));
        write_lock(serde_json::to_string_pretty(&lock)?, &self.out)?;
        Ok(Exit::Yes)
    }
}
