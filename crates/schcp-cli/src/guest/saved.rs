//! A booking's file: what is needed to reach it again, and all that the host signed.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use canonical_jose::{Jwk, Thumbprint, UnverifiedJws, from_slice};
use cli_support::read_text;
use public_http::Route;
use schcp_client::{Error, Host};
use schcp_contracts::{HostKeys, Offer, Receipt};
use schcp_types::{Approved, Booking, DiscoveryDocument, Guest, HttpsUrl, ReceiptClaims, Token};
use serde::{Deserialize, Serialize};

use crate::{home, private_file};

const FOLDER: &str = "bookings";
const FORMAT: u32 = 1;
pub(crate) const MAX_BOOKING_FILE_BYTES: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    format: u32,
    /// Where to discover the host again.
    pub(super) source: HttpsUrl,
    /// The host as it last was.
    pub(super) discovery: DiscoveryDocument,
    /// Keys that it published before, which may have signed what is here.
    earlier_keys: Vec<Jwk>,
    /// The `--resolve` routes that reached it.
    routes: Vec<String>,
    /// The person's key file.
    pub(super) key: PathBuf,
    /// The agent that booked it for them, if one did.
    pub(super) agent: Option<Thumbprint>,
    /// What was sent with the confirmation, so that it can be repeated exactly.
    pub(super) guest: Option<Guest>,
    pub(super) webhook: Option<HttpsUrl>,
    pub(super) approved: Approved,
    /// Each offer that the person agreed to, oldest first.
    pub(super) offers: Vec<Token>,
    /// A receipt for each state of the booking. There is none until the confirmation is answered.
    pub(super) receipts: Vec<Token>,
}

pub(super) struct SavedFile {
    pub(super) path: PathBuf,
    pub(super) saved: Saved,
}

impl SavedFile {
    /// Written before confirming, so that a lost answer loses no booking.
    pub(super) fn create(
        host: &Host,
        routes: &[Route],
        key: PathBuf,
        offer: &Token,
        (guest, webhook): (Option<Guest>, Option<HttpsUrl>),
        approved: Approved,
    ) -> anyhow::Result<Self> {
        home::make_folder(&folder()?)?;
        let (source, discovery, routes) = (
            host.source().clone(),
            host.document().clone(),
            routes.iter().map(Route::to_string).collect(),
        );
        let saved = Saved {
            format: FORMAT,
            source,
            discovery,
            earlier_keys: Vec::new(),
            routes,
            key,
            agent: None,
            guest,
            webhook,
            approved,
            offers: vec![offer.clone()],
            receipts: Vec::new(),
        };
        let file =
            Self { path: folder()?.join(format!("{:.8}.json", offer.sha256().to_string())), saved };
        private_file::create(&file.path, &serde_json::to_vec_pretty(&file.saved)?)
            .with_context(|| file.cannot_write())?;
        Ok(file)
    }

    /// By its reference, its file, or the host's booking id.
    pub(super) fn find(name: &str) -> anyhow::Result<Self> {
        if let Some(path) = [folder()?.join(format!("{name}.json")), name.into()]
            .into_iter()
            .find(|path| path.is_file())
        {
            return Self::read(&path);
        }
        let has_id = |file: &Self| {
            file.last_seen().is_some_and(|booking| booking.booking_id.as_str() == name)
        };
        match Self::all()?.into_iter().flatten().find(has_id) {
            Some(file) => Ok(file),
            None => bail!("there is no booking {name} here; `schcp show` lists yours"),
        }
    }

    /// One damaged file does not hide the others.
    pub(super) fn all() -> anyhow::Result<Vec<anyhow::Result<Self>>> {
        Ok(home::files(FOLDER)?.iter().map(|path| Self::read(path)).collect())
    }

    /// The short name that commands take.
    pub(super) fn reference(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub(super) fn routes(&self) -> anyhow::Result<Vec<Route>> {
        self.saved.routes.iter().map(|route| Ok(route.parse()?)).collect()
    }

    /// The booking in the last receipt, which was verified when it was saved.
    pub(super) fn last_seen(&self) -> Option<Booking> {
        let receipt = UnverifiedJws::parse(self.saved.receipts.last()?.as_str()).ok()?;
        from_slice(receipt.unverified_payload()).ok().map(|claims: ReceiptClaims| claims.booking)
    }

    /// The last receipt or, if the confirmation was never answered, the offer.
    pub(super) fn last_word(&self, host: &Host) -> anyhow::Result<Result<Receipt, Offer>> {
        let (then, now) = (self.past_keys()?, host.keys());
        let verified = match (self.saved.receipts.last(), self.saved.offers.first()) {
            (Some(token), _) => {
                Receipt::verify(token, &then).or_else(|_| Receipt::verify(token, now)).ok().map(Ok)
            }
            (None, offer) => offer.and_then(|token| Offer::verify(token, &then).ok()).map(Err),
        };
        verified
            .with_context(|| format!("{} holds nothing that this host signed", self.path.display()))
    }

    /// A move that waited is made out of sight, so its terms are checked when it is next read.
    pub(super) fn check_terms(&self, receipt: &Receipt, host: &Host) -> Result<(), Error> {
        let stands_on = receipt.booking().offer_sha256;
        let agreed = self.saved.offers.iter().filter(|offer| offer.sha256() == stands_on);
        for token in agreed {
            let under_old_keys =
                self.past_keys().ok().and_then(|then| Offer::verify(token, &then).ok());
            let offer = under_old_keys.map_or_else(|| Offer::verify(token, host.keys()), Ok)?;
            receipt.stands_on(&offer, &receipt.claims().consent)?;
        }
        Ok(())
    }

    /// Every key that the host had while this file was written. They are for what is saved here,
    /// which was verified at the time, and never for anything new.
    fn past_keys(&self) -> anyhow::Result<HostKeys> {
        let DiscoveryDocument { host, endpoint, keys, .. } = &self.saved.discovery;
        Ok(HostKeys::new(
            host.id.clone(),
            endpoint.clone(),
            &[&keys[..], &self.saved.earlier_keys].concat(),
        )?
        .owned_by(host.owner))
    }

    /// Adds `receipt` if the booking or the host's keys have changed.
    pub(super) fn keep(&mut self, receipt: &Receipt, host: &Host) -> anyhow::Result<()> {
        let before = std::mem::replace(&mut self.saved.discovery, host.document().clone()).keys;
        let keys = &host.document().keys;
        if before == *keys && self.last_seen().as_ref() == Some(receipt.booking()) {
            return Ok(());
        }
        self.saved.earlier_keys.extend(before.iter().filter(|key| !keys.contains(key)).cloned());
        self.saved.receipts.push(receipt.token().clone());
        self.write()
    }

    pub(super) fn write(&self) -> anyhow::Result<()> {
        private_file::replace(&self.path, &serde_json::to_vec_pretty(&self.saved)?)
            .with_context(|| self.cannot_write())
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let saved: Saved = from_slice(read_text(path, MAX_BOOKING_FILE_BYTES)?.as_bytes())
            .with_context(|| format!("{} is not a booking's file", path.display()))?;
        ensure!(
            saved.format == FORMAT,
            "{} is from a newer release; upgrade this program",
            path.display()
        );
        Ok(Self { path: path.into(), saved })
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

fn folder() -> anyhow::Result<PathBuf> {
    home::path(FOLDER)
}
