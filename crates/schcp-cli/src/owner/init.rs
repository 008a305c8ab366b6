//! `schcp init`

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use cli_support::{Exit, print_line};

use crate::home::OwnKey;
use crate::key_file;

#[derive(Args)]
pub(crate) struct Init {
    /// The host file to write, or a folder for host.toml; its key goes beside it, and neither is ever replaced
    #[arg(default_value = "host.toml")]
    file: PathBuf,
    /// Write a person's calendar in place of a business
    #[arg(long)]
    person: bool,
    #[command(flatten)]
    owner: OwnKey,
}

impl Init {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        let file = if self.file.extension().is_some() && !self.file.is_dir() {
            self.file
        } else {
            self.file.join("host.toml")
        };
        let key = file.with_extension("jwk");
        let shown = file.display();
        for path in [&file, &key] {
            ensure!(
                !path.exists(),
                "{} exists already; name another, as in: schcp init other.toml",
                path.display()
            );
        }
        let template =
            if self.person { include_str!("person.toml") } else { include_str!("host.toml") };
        let text = template.replace("OWNER", &self.owner.id()?.to_string());
        if let Some(folder) = file.parent() {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder for {shown}"))?;
        }
        key_file::create(&key)?;
        File::create_new(&file)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {shown}"))?;

        print_line(format_args!(
            "Wrote {shown} and its signing key {}. Keep the key private, and back it up.",
            key.display()
        ))?;
        print_line(format_args!("Edit the hours and services, then run: schcp serve {shown}"))?;
        print_line(format_args!(
            "While that runs, open your bookings page with: schcp host page {shown}"
        ))?;
        Ok(Exit::Yes)
    }
}
