//! Finding what a revoked agent booked, and offering to cancel it.

use canonical_jose::Thumbprint;
use cli_support::{Exit, warn};
use schcp_types::{Listed as Which, Zone};

use super::{Outcome, Revoke};
use crate::guest::booking_file::BookingFile;
use crate::guest::list::{Listed, News, booking_row};
use crate::guest::sync::Visit;
use crate::system;

impl Revoke {
    /// Asks apart about what was booked elsewhere, since the person may want the rest.
    pub(super) async fn clear_up(
        &self,
        visit: &Visit,
        outcome: &mut Outcome,
        zone: Zone,
    ) -> anyhow::Result<()> {
        let booked = booked_by(visit, outcome.agent, outcome).await?;
        let (own, foreign) = booked.into_iter().partition(|it| it.record.booking.is_agreed_here());
        self.offer_to_cancel(visit, foreign, "from somewhere else", outcome, zone).await?;
        self.offer_to_cancel(visit, own, "from this device", outcome, zone).await
    }

    async fn offer_to_cancel(
        &self,
        visit: &Visit,
        files: Vec<BookingFile>,
        whence: &str,
        outcome: &mut Outcome,
        zone: Zone,
    ) -> anyhow::Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        warn(format_args!("It booked these {whence}:"));
        let listed: Vec<_> =
            files.into_iter().map(|file| Listed { file, news: News::Heard }).collect();
        for booking in &listed {
            booking_row(booking, zone).text.iter().for_each(|line| warn(format_args!("  {line}")));
        }
        if !self.consents("Cancel them?".into()).await {
            outcome.kept.extend(listed.iter().map(|booking| booking.file.reference()));
            warn("They stand. `schcp cancel REFERENCE` cancels one, and --yes cancels them all.");
            return Ok(());
        }
        for Listed { file, .. } in listed {
            let reference = file.reference();
            match cancel(visit, &file).await {
                Ok(()) => {
                    self.say(format!("Cancelled {reference}."))?;
                    outcome.cancelled.push(reference);
                }
                Err(error) => {
                    warn(format_args!("{error:#}; run `schcp cancel {reference}`"));
                    outcome.exit = outcome.exit.max(Exit::No);
                    outcome.kept.push(reference);
                }
            }
        }
        Ok(())
    }
}

/// The files of the agent's bookings to come, earliest first. Once it is revoked, its holds are let go.
async fn booked_by(
    visit: &Visit,
    agent: Thumbprint,
    outcome: &mut Outcome,
) -> anyhow::Result<Vec<BookingFile>> {
    let mut files = visit.saved_bookings(&mut outcome.exit)?;
    let synced = visit.sync(Which::NotEnded, &mut files).await;
    files.retain(|file| file.record.booking.is_to_come(system::now()));
    files.sort_by_key(|file| file.record.booking.terms().slot.start);
    let is_on_file_as_its = |file: &BookingFile| {
        file.record.agent == Some(agent) && file.record.booking.first_offer().is_some()
    };
    let synced = match synced {
        Ok(synced) => synced,
        Err(error) => {
            warn(format_args!(
                "{error:#}. What it booked from elsewhere cannot be seen: ask the host."
            ));
            outcome.exit = outcome.exit.max(Exit::No);
            files.retain(is_on_file_as_its);
            return Ok(files);
        }
    };

    if outcome.revoked_until.is_some()
        && let Err(error) = visit.principal.release_holds_of(&synced, agent).await
    {
        warn(format_args!("One of its holds stays until it lapses: {error}"));
    }
    for file in &files {
        let booking = &file.record.booking;
        if !booking.is_agreed_here() && synced.made_by(booking).is_none() {
            let reference = file.reference();
            warn(format_args!(
                "The host does not say who made {reference}: see `schcp show {reference}`."
            ));
        }
    }
    files.retain(|file| is_on_file_as_its(file) || synced.is_work_of(&file.record.booking, agent));
    Ok(files)
}

async fn cancel(visit: &Visit, file: &BookingFile) -> anyhow::Result<()> {
    let mut file = BookingFile::open(file.path()).await?;
    let cancelled = file.record.booking.cancel(visit.principal.booker()).await;
    let saved = file.keep();
    cancelled?;
    saved
}
