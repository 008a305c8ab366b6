//! `schcp book`

use anyhow::Context;
use clap::Args;
use cli_support::{Exit, warn};
use schcp_client::{Booking, BookingDetails, Standing, place_for};
use schcp_types::{HoldRequest, HttpsUrl, Note};

use super::booking_file::{BookingFile, BookingRecord};
use super::details::Details;
use super::display::show_terms;
use super::misuse::Misuse;
use super::options::{Common, Destination};
use super::person::{self, Agreement};
use super::report::Report;
use crate::home::OwnKey;
use crate::local_time;

#[derive(Args)]
pub(crate) struct Book {
    #[command(flatten)]
    destination: Destination,
    /// The start, such as "2027-06-07 09:00" [default: the first that is free]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    #[command(flatten)]
    details: Details,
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
        let place = place_for(&service, self.address)
            .map_err(|cause| Misuse::Place(service.name.clone(), cause))?;
        let guest = self.details.complete(host.document(), self.agreement.yes).await?;
        let key = self.key.path()?;
        let booker = person::booker(client, &key)?.with_max_price(self.agreement.max_price);

        let start = match asked {
            Some(start) => Some(start),
            None => booker.first_free(&host, &service).await?.map(|slot| slot.start),
        };
        let Some(start) = start else {
            warn(format_args!("No time is free for {} in the coming year.", service.name));
            return Ok(Exit::No);
        };
        let request = HoldRequest { service_id: service.id, start, ttl: None, place };
        let offered = booker.hold(&host, &request).await?;

        show_terms(offered.offer(), offered.host(), zone);
        let shown = [(offered.offer(), offered.host())];
        let Some(approved) = self.agreement.seek("Book it?".into(), &shown).await else {
            let released = booker.release(&offered).await;
            released.context("nothing was booked, but the hold stays until it lapses")?;
            warn("Nothing was booked.");
            return Ok(Exit::No);
        };
        let offered = offered.approved(approved);
        let details = BookingDetails::default().with_guest(guest).with_webhook(self.webhook);

        let booking = Booking::new(&booker, &offered, details)?;
        let record = BookingRecord { agent: None, booking };
        let mut file = match BookingFile::create_for(record, &routes, key).await {
            Ok(file) => file,
            Err(error) => {
                // A hold that cannot be released lapses by itself.
                let _ = booker.release(&offered).await;
                return Err(error.context("nothing was booked"));
            }
        };
        let outcome = file.record.booking.confirm(&booker).await;
        if file.record.booking.standing() == Standing::Held {
            let _ = file.record.booking.release(&booker).await;
        }
        let report = Report::keep(file, zone, self.common.json);
        match outcome {
            Ok(()) => report.print(),
            Err(error) => report.fail(error),
        }
    }
}
