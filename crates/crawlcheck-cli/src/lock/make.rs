//! `crawlcheck lock make`

use std::path::PathBuf;

use chrono::{SubsecRound, Utc};
use clap::Args;
use cli_support::Exit;
use crawlcheck_lock::Lock;
use url::Url;

use super::{read_tools, write_lock};
use crate::upstream::Target;

#[derive(Args)]
pub(crate) struct Make {
    /// A tools/list result, or an array of tools; - is standard input
    #[arg(required_unless_present_any = ["command", "server"])]
    #[arg(conflicts_with_all = ["command", "header", "resolve"])]
    tools: Option<PathBuf>,
    /// The server that the tools are from; with no file or command, they are read from it
    #[arg(long, value_name = "URL")]
    server: Option<Url>,
    /// Write this file, which a list that is refused leaves as it was
    #[arg(long, value_name = "FILE", default_value = "-")]
    out: PathBuf,
    #[command(flatten)]
    target: Target,
}

impl Make {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let tools = match &self.tools {
            Some(path) => read_tools(path)?,
            None => self.target.read_tools(self.server.as_ref()).await?,
        };
        let lock = Lock::new(tools, self.server, Utc::now().trunc_subsecs(3));
        write_lock(serde_json::to_string_pretty(&lock)?, &self.out)?;
        Ok(Exit::Yes)
    }
}
