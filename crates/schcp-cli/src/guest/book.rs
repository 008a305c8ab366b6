//! `schcp book`

use anyhow::{Context, bail};
use clap::Args;
use cli_support::{Exit, warn};
use schcp_client::{Agent, Error};
use schcp_contracts::{Offer, Receipt};
use schcp_types::{
    AvailabilityRequest, Constraints, Duration, Guest, HoldRequest, HttpsUrl, Label, Note, Place,
    PlaceKind, Reason, Scope, Service, Timestamp,
};

use super::display::{print_booking, show_terms};
use super::options::{Common, Destination};
use super::person::{Agreement, Person, new_agent};
use super::saved::SavedFile;
use crate::home::OwnKey;
use crate::{local_time, system};

#[derive(Args)]
pub(crate) struct Book {
    #[command(flatten)]
    destination: Destination,
    /// The start, such as "2027-06-07 09:00" [default: the first that is free]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Your name, for the host
    #[arg(long)]
    name: Option<Label>,
    /// Your email address, for the host
    #[arg(long)]
    email: Option<Label>,
    /// Your phone number, for the host
    #[arg(long)]
    phone: Option<Label>,
    /// A note for the host
    #[arg(long)]
    note: Option<Note>,
    /// Where, for a service that is not at the host's own place
    #[arg(long)]
    address: Option<Note>,
    /// Have the host post news of the booking to this https URL
    #[arg(long, value_name = "URL")]
    webhook: Option<HttpsUrl>,
    #[command(flatten)]
    key: OwnKey,
    #[command(flatten)]
    agreement: Agreement,
    #[command(flatten)]
    common: Common,
}

impl Book {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.common.zone()?;
        let asked = self.at.as_deref().map(|time| local_time::parse(time, zone)).transpose()?;
        let (client, routes) = self.common.client(Vec::new()).await?;
        let (host, service) = self.destination.find(&client).await?;
        let place = place_for(&service, self.address)?;
        let key = self.key.path()?;
        let person = Person::new(&key, new_agent(client, host)?)?;

        let limits = Constraints { max_price: self.agreement.max_price, ..Constraints::default() };
        let holder = person.allow(Scope::Hold, limits)?;
        let Some(start) =
            (if asked.is_some() { asked } else { first_free(&holder, &service).await? })
        else {
            warn(format_args!("No time is free for {} in the coming year.", service.name));
            return Ok(Exit::No);
        };
        let offer =
            holder.hold(&HoldRequest { service_id: service.id, start, ttl: None, place }).await?;

        show_terms(&offer, person.host(), zone);
        let Some(approved) =
            self.agreement.seek("Book it?".into(), &[(&offer, person.host())]).await
        else {
            person
                .release(&offer)
                .await
                .context("nothing was booked, but the hold stays until it lapses")?;
            warn("Nothing was booked.");
            return Ok(Exit::No);
        };
        let guest =
            Some(Guest { name: self.name, email: self.email, phone: self.phone, note: self.note })
                .filter(|guest| *guest != Guest::default());
        let mut file = SavedFile::create(
            person.host(),
            &routes,
            key,
            offer.token(),
            (guest, self.webhook),
            approved,
        )?;
        let receipt = confirm(&person, &offer, &mut file).await?;
        print_booking(&file, &receipt, zone, self.common.json)?;
        Ok(Exit::Yes)
    }
}

/// Confirms what `file` holds, for the first time or again, and keeps the outcome.
pub(super) async fn confirm(
    person: &Person,
    offer: &Offer,
    file: &mut SavedFile,
) -> anyhow::Result<Receipt> {
    let agent = person.accept(Scope::Book, offer, file.saved.approved)?;
    let agent = file.saved.webhook.clone().map_or(agent.clone(), |url| agent.with_webhook(url));
    match agent.confirm(offer, file.saved.guest.clone()).await {
        Ok(receipt) => file.keep(&receipt, person.host()).map(|()| receipt),
        Err(error) if means_no_booking(&error) => {
            std::fs::remove_file(&file.path)?;
            // A hold that cannot be released lapses by itself.
            let _ = person.release(offer).await;
            Err(anyhow::Error::from(error).context("nothing was booked"))
        }
        Err(error) if error.is_refusal(Reason::UnknownHold) => Err(anyhow::Error::from(error)
            .context("the host shows no such booking, and has forgotten the hold")),
        Err(error) => Err(anyhow::Error::from(error).context(format!(
            "it may or may not be booked; `schcp show {}` finds out",
            file.reference()
        ))),
    }
}

/// Only the host's word that the hold ended unconfirmed. Other refusals can hide an earlier success.
pub(super) fn means_no_booking(error: &Error) -> bool {
    use Reason::{HoldExpired, HoldReleased, TooManyBookings};
    [HoldExpired, HoldReleased, TooManyBookings].into_iter().any(|reason| error.is_refusal(reason))
}

async fn first_free(agent: &Agent, service: &Service) -> Result<Option<Timestamp>, Error> {
    // Far enough ahead to leave time for reading the terms.
    let from = system::now() + service.min_notice.unwrap_or_default() + Duration::minutes(5);
    let page = agent
        .availability(&AvailabilityRequest {
            service_id: service.id.clone(),
            from,
            to: from + Duration::days(366),
        })
        .await?;
    Ok(page.slots.first().map(|free| free.slot.start))
}

pub(super) fn place_for(service: &Service, address: Option<Note>) -> anyhow::Result<Option<Place>> {
    match (service.location, address) {
        (PlaceKind::Host, None) => Ok(None),
        (PlaceKind::Host, Some(_)) => {
            bail!("{} is at the host's own place, so leave out --address", service.name)
        }
        (_, None) => {
            bail!("{} is not at the host's own place, so say where with --address", service.name)
        }
        (kind, address) => Ok(Some(Place { kind, name: None, address })),
    }
}
