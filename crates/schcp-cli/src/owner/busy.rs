//! `schcp host busy`

use std::io::Read;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use cli_support::{Exit, print_json, print_line};
use ical_busy::{Calendar, MAX_BYTES};
use schcp_types::{Slot, Zone};

use crate::guest::Window;
use crate::{local_time, system};

#[derive(Args)]
pub(crate) struct Busy {
    /// The iCalendar file, or - for standard input
    #[arg(value_name = "FILE.ics")]
    file: PathBuf,
    #[command(flatten)]
    window: Window,
    /// The zone of all-day events and of times that name none [default: this machine's]
    #[arg(long)]
    zone: Option<Zone>,
    /// Print a JSON list of {start, end} in UTC
    #[arg(long)]
    json: bool,
}

impl Busy {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        let zone = local_time::own_zone(self.zone)?;
        let window = self.window.resolve(zone, system::now())?;
        let (name, mut bytes) = (self.file.display(), Vec::new());
        cli_support::open(&self.file)?
            .take(MAX_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {name}"))?;
        let busy: Vec<_> = Calendar::parse(&bytes, zone.0)
            .and_then(|calendar| calendar.busy(window.start.to_utc()..window.end.to_utc()))
            .with_context(|| name.to_string())?
            .into_iter()
            .map(|span| Slot { start: span.start.into(), end: Some(span.end.into()) })
            .collect();
        if self.json {
            print_json(&busy)
        } else if busy.is_empty() {
            print_line("Nothing is busy then.")
        } else {
            busy.iter().try_for_each(|span| print_line(local_time::show_slot(*span, zone)))
        }?;
        Ok(Exit::Yes)
    }
}
