//! `crawlcheck verify`

use std::io::{self, BufWriter};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use cli_support::{Exit, warn};
use crawlcheck_guard::{Action, Domain, Nonce};

use crate::judge::{FileError, Judge};
use crate::operation::Operation;
use crate::trust::Trust;

#[derive(Args)]
pub(crate) struct Verify {
    /// A signed document, an array of them, JSON Lines or an audit trail; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also require a current receipt that permits this, such as example.com:read
    #[arg(long, value_name = "DOMAIN:ACTION", value_parser = act)]
    act: Option<(Domain, Action)>,
    #[command(flatten)]
    operation: Operation,
    /// With --url, a further query parameter that the guard was told to hide; may be repeated
    #[arg(long, value_name = "NAME", requires = "url")]
    secret_param: Vec<String>,
    /// With --act, accept a warn decision
    #[arg(long, requires = "act")]
    allow_warn: bool,
    /// Also require a receipt that carries this nonce
    #[arg(long)]
    nonce: Option<Nonce>,
    /// Print a line of JSON for each document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trust: Trust,
}

impl Verify {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        ensure!(
            self.act.is_some() || !self.operation.is_named(),
            "--url and --tool are used only with --act"
        );
        let mut request = None;
        if let Some((domain, action)) = self.act {
            let mut asked = self.operation.request(domain, action)?.allow_warn(self.allow_warn);
            for name in &self.secret_param {
                asked = asked.with_secret_parameter(name);
            }
            request = Some(asked);
        }
        let key_source = self.trust.key_source()?;
        let judge = Judge {
            keys: key_source.keys().await,
            pinned: self.trust.is_pinned(),
            now: self.trust.now(),
            request,
            nonce: self.nonce,
            json: self.json,
        };

        let mut out = BufWriter::new(io::stdout());
        let mut worst = Exit::Yes;
        for path in &self.files {
            let exit = match judge.file(path, &mut out) {
                Ok(exit) => exit,
                Err(FileError::Input(cause)) => {
                    warn(format_args!("error: {cause:#}"));
                    Exit::Unreadable
                }
                Err(FileError::Output(cause)) => return Err(cause.into()),
            };
            worst = worst.max(exit);
        }
        Ok(worst)
    }
}

fn act(text: &str) -> anyhow::Result<(Domain, Action)> {
    let (domain, action) =
        text.rsplit_once(':').context("expected DOMAIN:ACTION, such as example.com:read")?;
    Ok((domain.parse()?, action.parse()?))
}
