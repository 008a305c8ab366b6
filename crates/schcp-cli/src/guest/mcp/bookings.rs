//! The tools that act on a booking: `book`, `show`, `move` and `cancel`.

use canonical_jose::Sha256Digest;
use cli_support::agent::{Person, Refused};
use schcp_client::{Booker, Booking, BookingDetails, Error, Offered, Permission};
use schcp_types::{Label, Timestamp};
use serde_json::{Value, json};

use super::arguments::{Book, Cancel, Move, Show};
use super::remedies::{local, needs_mandate};
use super::results;
use super::tools::{Tools, time};
use crate::guest::booking_file::{BookingFile, BookingRecord};
use crate::guest::list::{Listed, ask_about, save_news};
use crate::guest::report::not_saved;
use crate::system;

/// More would crowd a model's context, and it can ask for the next page.
const PAGE_LENGTH: usize = 20;

impl Tools {
    pub(super) async fn book(self, asked: Book, person: Person) -> Result<Value, Refused> {
        let booker = self.booker(&person);
        let mut file = match self.open_offer(asked.offer_sha256).await? {
            Some(file) => file,
            None => self.create_file(&booker, asked).await?,
        };
        let outcome = file.record.booking.confirm(&booker).await;
        let needed = file.record.booking.first_offer().map(Permission::to_accept);
        self.finish(file, outcome, needed)
    }

    pub(super) async fn show(self, asked: Show, person: Person) -> Result<Value, Refused> {
        let booker = self.booker(&person);
        let Some(reference) = &asked.reference else {
            return self.list(&booker, &asked).await;
        };
        let mut file = self.open(reference).await?;
        let booking = &mut file.record.booking;
        let outcome = booking.refresh(&booker).await;
        let needed = booking.id().map(|id| Permission::to_read(id, system::now()));
        self.finish(file, outcome, needed)
    }

    pub(super) async fn change(self, asked: Move, person: Person) -> Result<Value, Refused> {
        let booker = self.booker(&person);
        let mut file = self.open(&asked.reference).await?;
        let booking = &mut file.record.booking;
        let start = time(&asked.start, booking.discovery())?;
        let offered = match booking.propose_move(&booker, start).await {
            Ok(Some(offered)) => offered,
            Ok(None) => return self.finish(file, Ok(()), None),
            Err(error) => {
                let needed = needed_to_move(&error, booking, &booker, start).await;
                return self.finish(file, Err(error), needed);
            }
        };
        let was_shown = asked.offer_sha256 == Some(offered.offer().sha256());
        if booking.would_cost_more(&offered) && !was_shown {
            let preview = preview(booking, &offered);
            return file.write().map(|()| preview).map_err(local);
        }

        let needed = Some(Permission::to_accept(offered.offer()));
        if let Err(error) = booking.agree_to(&booker, &offered) {
            return self.finish(file, Err(error), needed);
        }
        file.write().map_err(local)?;
        let outcome = file.record.booking.move_to(&booker, &offered).await;
        self.finish(file, outcome, needed)
    }

    pub(super) async fn cancel(self, asked: Cancel, person: Person) -> Result<Value, Refused> {
        let booker = self.booker(&person);
        let mut file = self.open(&asked.reference).await?;
        let booking = &mut file.record.booking;
        let outcome = booking.cancel(&booker).await;
        let needed = match booking.id() {
            Some(id) => Permission::to_cancel(id),
            None => Permission::to_release(system::now()),
        };
        self.finish(file, outcome, Some(needed))
    }

    /// The booking that this agent began from an offer, if it did.
    pub(super) async fn open_offer(
        &self,
        offer_sha256: Sha256Digest,
    ) -> Result<Option<BookingFile>, Refused> {
        match BookingFile::of_offer(offer_sha256).map_err(local)? {
            Some(file) if self.is_own(&file) => {
                BookingFile::open(file.path()).await.map(Some).map_err(local)
            }
            _ => Ok(None),
        }
    }

    /// Why a call on a booking failed. A model that lacks its reference could not ask again.
    pub(super) fn refuse_for(
        &self,
        file: &BookingFile,
        error: Error,
        needed: Option<&Permission>,
    ) -> Refused {
        let booking = &file.record.booking;
        if matches!(error, Error::Standing(_)) {
            return results::standing(file);
        }
        let mut refused = self.refuse(error, booking.discovery(), needed);
        if booking.standing().is_unbooked() {
            refused.reason += ". Nothing was booked.";
        } else if booking.receipt().is_none() {
            refused.reason += &format!(". {}", results::standing(file).reason);
        }
        refused
    }

    /// One page of this agent's bookings, with the hosts' news of it.
    async fn list(&self, booker: &Booker, asked: &Show) -> Result<Value, Refused> {
        let now = system::now();
        let files = BookingFile::all().map_err(local)?.into_iter().flatten();
        let mut listed: Vec<_> = files.filter(|file| self.is_own(file)).map(Listed::new).collect();
        listed.sort_by_cached_key(|listed| (listed.start(), listed.file.reference()));
        if let Some(from) = &asked.from {
            let is_first = |listed: &Listed<BookingFile>| listed.file.reference() == from.as_str();
            listed.drain(..listed.iter().position(is_first).ok_or_else(unknown_booking)?);
        }
        listed.retain(|listed| {
            let booking = &listed.file.record.booking;
            asked.include_past || now < listed.start() || booking.may_have_news(now)
        });
        let more_from = listed.get(PAGE_LENGTH).map(|next| next.file.reference());
        listed.truncate(PAGE_LENGTH);

        let to_come = listed.iter_mut().filter(|it| it.file.record.booking.may_have_news(now));
        ask_about(booker, to_come.collect()).await;
        // What is not saved is asked again next time.
        save_news(&mut listed, BookingFile::keep);
        listed.sort_by_key(Listed::start);
        let row =
            |it: &Listed<BookingFile>| results::with_time(it.as_json(), &it.file.record.booking);
        Ok(json!({ "bookings": Vec::from_iter(listed.iter().map(row)), "more_from": more_from }))
    }

    /// Written first, so that a lost answer loses no booking. The person's own commands read it too.
    async fn create_file(&self, booker: &Booker, asked: Book) -> Result<BookingFile, Refused> {
        let offered = self.held(asked.offer_sha256)?;
        let details = BookingDetails::default().with_guest(asked.guest);
        let booking = Booking::new(booker, &offered, details).map_err(|error| {
            let needed = Permission::to_accept(offered.offer());
            self.refuse(error, offered.host().document(), Some(&needed))
        })?;
        let key = self.0.credentials.persons_key_file(booking.principal()).map_err(local)?;
        let record = BookingRecord { agent: Some(self.0.credentials.thumbprint()), booking };
        BookingFile::create_for(record, &self.0.clients.routes(), key).await.map_err(local)
    }

    /// One of this agent's bookings, once no other call or command has it.
    async fn open(&self, reference: &Label) -> Result<BookingFile, Refused> {
        let reference = reference.as_str();
        // Anything else could name a file outside the folder.
        if !reference.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(unknown_booking());
        }
        let path = BookingFile::path_of(reference).map_err(local)?;
        if !BookingFile::read(&path).is_ok_and(|file| self.is_own(&file)) {
            return Err(unknown_booking());
        }
        BookingFile::open(&path).await.map_err(local)
    }

    /// The model is shown only the bookings that it made.
    fn is_own(&self, file: &BookingFile) -> bool {
        file.record.agent == Some(self.0.credentials.thumbprint())
    }

    /// Saves what is now known, and answers with it. What the host did stands even if saving fails.
    fn finish(
        &self,
        mut file: BookingFile,
        outcome: Result<(), Error>,
        needed: Option<Permission>,
    ) -> Result<Value, Refused> {
        let saved = file.keep();
        outcome.map_err(|error| self.refuse_for(&file, error, needed.as_ref()))?;
        let mut answer = results::booking(&file)?;
        if let Err(error) = saved {
            answer["not_saved"] = json!(not_saved(&file, &error));
        }
        Ok(answer)
    }
}

async fn needed_to_move(
    error: &Error,
    booking: &Booking,
    booker: &Booker,
    start: Timestamp,
) -> Option<Permission> {
    if !needs_mandate(error) {
        return None;
    }
    let terms = booking.quote_move(booker, start).await.ok()?;
    Some(Permission::to_move(booking.id()?, &terms))
}

/// A dearer offer, for the model to read before it agrees.
fn preview(booking: &Booking, offered: &Offered) -> Value {
    let mut preview = results::offer(offered);
    preview["status"] = json!("not_moved");
    preview["agreed_total"] = json!(booking.terms().total);
    preview["next"] = json!(
        "The total would rise, so nothing has moved. If the person wants it at this total, \
        call move again with this offer_sha256."
    );
    preview
}

fn unknown_booking() -> Refused {
    Refused::new("unknown_booking", "you made no such booking", "Call show with no reference.")
}
