//! `schcp show`, `move` and `cancel`

use std::io::{self, Write};

use anyhow::Context;
use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::{Agent, Error, Target};
use schcp_contracts::{Offer, Receipt};
use schcp_types::{Constraints, List, Money, Reason, Scope};
use serde_json::json;

use super::book::confirm;
use super::display::{NeverBooked, print_booking, show_terms};
use super::options::Common;
use super::person::{Agreement, Person, new_agent};
use super::saved::SavedFile;
use crate::local_time;

#[derive(Args)]
pub(crate) struct Show {
    /// The reference that `book` printed, or the booking's file; without one, list them all
    booking: Option<String>,
    /// Print it as an iCalendar file, to add to your calendar
    #[arg(long, requires = "booking", conflicts_with = "json")]
    ics: bool,
    #[command(flatten)]
    key: BookersKey,
    #[command(flatten)]
    common: Common,
}

impl Show {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.common.zone()?;
        let Some(name) = &self.booking else {
            return list(&self.common);
        };
        let open = Open::new(name, &self.key, &self.common, Unanswered::Confirm).await?;
        if self.ics {
            let host = open.person.host().document();
            let mut event = schcp_host::ical_event(open.receipt.booking(), &host.endpoint);
            event.summary = format!("{} at {}", event.summary, host.host.name);
            write!(io::stdout(), "{}", ical_busy::Feed { name: None, events: vec![event] })?;
        } else {
            print_booking(&open.file, &open.receipt, zone, self.common.json)?;
        }
        Ok(Exit::Yes)
    }
}

#[derive(Args)]
pub(crate) struct Move {
    /// The reference that `book` printed, or the booking's file
    booking: String,
    /// The new start, such as "2027-06-08 09:00"
    #[arg(long, value_name = "TIME")]
    at: String,
    #[command(flatten)]
    agreement: Agreement,
    #[command(flatten)]
    key: BookersKey,
    #[command(flatten)]
    common: Common,
}

impl Move {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.common.zone()?;
        let start = local_time::parse(&self.at, zone)?;
        let mut open =
            Open::new(&self.booking, &self.key, &self.common, Unanswered::Confirm).await?;
        let offer = open
            .allow(Scope::Reschedule, self.agreement.max_price)?
            .propose_change(&open.receipt, start)
            .await?;

        show_terms(&offer, open.person.host(), zone);
        let question = format!(
            "Move it there from {}?",
            local_time::show(open.receipt.booking().slot.start, zone)
        );
        let Some(approved) = self.agreement.seek(question, &[(&offer, open.person.host())]).await
        else {
            warn("The booking stays as it was. The other time is free again when its hold ends.");
            return Ok(Exit::No);
        };
        open.file.saved.offers.push(offer.token().clone());
        open.file.write()?;
        let moved = open
            .person
            .accept(Scope::Reschedule, &offer, approved)?
            .accept_change(&open.receipt, &offer)
            .await;
        let receipt = moved.with_context(|| {
            format!("`schcp show {}` says where the booking stands", open.file.reference())
        })?;
        open.finish(&receipt, &self.common)
    }
}

#[derive(Args)]
pub(crate) struct Cancel {
    /// The reference that `book` printed, or the booking's file
    booking: String,
    #[command(flatten)]
    key: BookersKey,
    #[command(flatten)]
    common: Common,
}

impl Cancel {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        self.common.zone()?;
        let open = Open::new(&self.booking, &self.key, &self.common, Unanswered::Release).await?;
        let receipt = open.allow(Scope::Cancel, None)?.cancel(&open.receipt).await?;
        open.finish(&receipt, &self.common)
    }
}

#[derive(Args)]
struct BookersKey {
    /// Your private key, if it is not where the booking's file says
    #[arg(long, value_name = "FILE")]
    key: Option<std::path::PathBuf>,
}

/// What to do about a confirmation that was never answered, if it turns out to have made no booking.
#[derive(PartialEq)]
enum Unanswered {
    Confirm,
    Release,
}

impl Unanswered {
    async fn settle(
        self,
        person: &Person,
        offer: &Offer,
        file: &mut SavedFile,
    ) -> anyhow::Result<Receipt> {
        if let Some(receipt) =
            person.allow(Scope::Book, Constraints::default())?.find(offer).await?
        {
            return Ok(receipt);
        }
        if self == Self::Release {
            let is_booked = |error: &anyhow::Error| {
                error
                    .downcast_ref::<Error>()
                    .is_some_and(|error| error.is_refusal(Reason::HoldConfirmed))
            };
            match person.release(offer).await {
                Ok(()) => {
                    std::fs::remove_file(&file.path)?;
                    return Err(NeverBooked.into());
                }
                Err(error) if !is_booked(&error) => return Err(error),
                Err(_) => {}
            }
        }
        confirm(person, offer, file).await
    }
}

/// A saved booking, brought up to date with its host.
struct Open {
    file: SavedFile,
    person: Person,
    receipt: Receipt,
}

impl Open {
    async fn new(
        name: &str,
        key: &BookersKey,
        common: &Common,
        unanswered: Unanswered,
    ) -> anyhow::Result<Self> {
        let mut file = SavedFile::find(name)?;
        let (client, _) = common.client(file.routes()?).await?;
        let host = client.discover(&Target::Listing(file.saved.source.clone())).await?;
        let person =
            Person::new(key.key.as_ref().unwrap_or(&file.saved.key), new_agent(client, host)?)?;

        let is_cancelling = unanswered == Unanswered::Release;
        let receipt = match file.last_word(person.host())? {
            Ok(receipt) => receipt,
            Err(offer) => unanswered.settle(&person, &offer, &mut file).await?,
        };
        let mut open = Self { file, person, receipt };
        // Reading needs no scope, but a mandate must have one.
        let agent = open.allow(Scope::Cancel, None)?;
        // Whatever the host now says of a booking, it can be cancelled.
        if is_cancelling {
            open.receipt = agent.booking(&open.receipt.booking().booking_id).await?;
        } else {
            open.receipt = agent.read(&open.receipt).await?;
            open.file.check_terms(&open.receipt, open.person.host())?;
        }
        open.file.keep(&open.receipt, open.person.host()).map(|()| open)
    }

    /// A management mandate for this booking alone.
    fn allow(&self, scope: Scope, max_price: Option<Money>) -> anyhow::Result<Agent> {
        let bookings = Some(List::of(self.receipt.booking().booking_id.clone()));
        self.person.allow(scope, Constraints { bookings, max_price, ..Constraints::default() })
    }

    fn finish(mut self, receipt: &Receipt, common: &Common) -> anyhow::Result<Exit> {
        self.file.keep(receipt, self.person.host())?;
        print_booking(&self.file, receipt, common.zone()?, common.json)?;
        Ok(Exit::Yes)
    }
}

/// As last seen, without asking any host.
fn list(common: &Common) -> anyhow::Result<Exit> {
    let (mut files, mut exit) = (Vec::new(), Exit::Yes);
    for file in SavedFile::all()? {
        match file {
            Ok(file) => files.push((file.last_seen(), file)),
            Err(error) => {
                warn(format_args!("error: {error:#}"));
                exit = Exit::Unreadable;
            }
        }
    }
    files.sort_by_key(|(booking, _)| booking.as_ref().map(|booking| booking.slot.start));
    if common.json {
        print_json(
            &files
                .iter()
                .map(|(booking, file)| json!({ "reference": file.reference(), "booking": booking }))
                .collect::<Vec<_>>(),
        )?;
        return Ok(exit);
    }
    if files.is_empty() {
        print_line("You have no bookings here.")?;
    }
    let zone = common.zone()?;
    for (booking, file) in files {
        let (reference, host) = (file.reference(), &file.saved.discovery.host.name);
        match booking {
            Some(booking) => print_line(format_args!(
                "{reference}  {}  {}: {} at {host}",
                local_time::show_slot(booking.slot, zone),
                booking.status,
                booking.event.title
            )),
            None => print_line(format_args!(
                "{reference}  unanswered at {host}; `schcp show {reference}` finds out"
            )),
        }?;
    }
    Ok(exit)
}
