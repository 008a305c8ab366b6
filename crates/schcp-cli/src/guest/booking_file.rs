//! A booking's file, which is written before each step that could not be resumed without it.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use canonical_jose::{Sha256Digest, Thumbprint};
use public_http::Route;
use schcp_client::Booking;
use serde::{Deserialize, Serialize};

use super::saved::{Record, SavedFile};
use crate::home;

pub(crate) const MAX_BOOKING_FILE_BYTES: usize = 8 << 20;

/// A reference is the start of the first offer's hash, or all of it if another booking has that.
const REFERENCE_LENGTHS: [usize; 2] = [8, 64];

pub(super) type BookingFile = SavedFile<BookingRecord>;

#[derive(Serialize)]
pub(super) struct BookingRecord {
    /// The agent that booked it for the person, if one did.
    pub(super) agent: Option<Thumbprint>,
    #[serde(flatten)]
    pub(super) booking: Booking,
}

impl Record for BookingRecord {
    const FOLDER: &str = "bookings";
    const NOUN: &str = "booking";
    const MAX_BYTES: usize = MAX_BOOKING_FILE_BYTES;

    fn from_json(text: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Maker {
            agent: Option<Thumbprint>,
        }
        let Maker { agent } = serde_json::from_str(text)?;
        Ok(Self { agent, booking: serde_json::from_str(text)? })
    }
}

impl BookingFile {
    /// Writes the file of a new booking, or opens the one that its offer already has.
    pub(super) async fn create_for(
        record: BookingRecord,
        routes: &[Route],
        key: PathBuf,
    ) -> anyhow::Result<Self> {
        home::make_folder(&home::path(BookingRecord::FOLDER)?)?;
        let offer_sha256 = record.booking.first_offer_sha256();
        for path in Self::paths_for(offer_sha256)? {
            let lock = Self::lock(&path).await?;
            if !path.exists() {
                return Self::create(path, lock, record, routes, key);
            }
            // A host's list could give a booking another's name.
            let id = record.booking.id();
            if let Some(file) = Self::read_if_for(&path, offer_sha256)
                && (id.is_none() || id == file.record.booking.id())
            {
                return Ok(file.locked_by(lock));
            }
        }
        bail!("another file has the name of the offer {offer_sha256}")
    }

    /// The booking that was made from this offer, if there is one.
    pub(super) fn of_offer(offer_sha256: Sha256Digest) -> anyhow::Result<Option<Self>> {
        let paths = Self::paths_for(offer_sha256)?;
        Ok(paths.iter().find_map(|path| Self::read_if_for(path, offer_sha256)))
    }

    /// Where a booking is, by its reference, its file, or the host's booking id.
    pub(super) fn find(name: &str) -> anyhow::Result<PathBuf> {
        let named = [Self::path_of(name.trim())?, name.into()];
        if let Some(path) = named.into_iter().find(|path| path.is_file()) {
            return Ok(path);
        }
        let has_id = |file: &Self| file.record.booking.id().is_some_and(|id| id.as_str() == name);
        let file = Self::all()?.into_iter().flatten().find(has_id);
        file.map(|file| file.path().into())
            .with_context(|| format!("there is no booking {name} here; `schcp show` lists yours"))
    }

    /// Writes what is now known, or removes the file if nothing was booked.
    pub(super) fn keep(&mut self) -> anyhow::Result<()> {
        if self.record.booking.standing().is_unbooked() { self.remove() } else { self.write() }
    }

    fn paths_for(offer_sha256: Sha256Digest) -> anyhow::Result<Vec<PathBuf>> {
        let hash = offer_sha256.to_string();
        REFERENCE_LENGTHS.into_iter().map(|length| Self::path_of(&hash[..length])).collect()
    }

    fn read_if_for(path: &Path, offer_sha256: Sha256Digest) -> Option<Self> {
        let file = Self::read(path).ok()?;
        (file.record.booking.first_offer_sha256() == offer_sha256).then_some(file)
    }
}
