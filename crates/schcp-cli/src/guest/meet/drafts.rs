//! The file of a meeting that the assistant has drafted, and `schcp meet sign`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use canonical_jose::Thumbprint;
use clap::Args;
use cli_support::{Exit, warn};
use public_http::Route;
use schcp_client::{Organizer, UnsignedMeeting};
use serde::{Deserialize, Serialize};

use super::file::{MeetingFile, MeetingRecord, reference_of};
use super::standing::Following;
use super::{agree, warn_of_clash};
use crate::guest::options::Common;
use crate::guest::person::Agreement;
use crate::guest::saved::{Record, SavedFile};
use crate::{home, key_file, system};

pub(crate) type DraftFile = SavedFile<DraftRecord>;

#[derive(Serialize, Deserialize)]
pub(crate) struct DraftRecord {
    /// The agent that drafted it, and that will carry it to the end.
    pub(crate) agent: Thumbprint,
    pub(crate) draft: UnsignedMeeting,
}

impl Record for DraftRecord {
    const FOLDER: &str = "drafts";
    const NOUN: &str = "drafted meeting";
    const MAX_BYTES: usize = 1 << 20;

    fn from_json(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl DraftFile {
    pub(crate) async fn create_for(
        record: DraftRecord,
        routes: &[Route],
        key: PathBuf,
    ) -> anyhow::Result<Self> {
        home::make_folder(&home::path(DraftRecord::FOLDER)?)?;
        let path = Self::path_of(&reference_of(record.draft.id()))?;
        let lock = Self::lock(&path).await?;
        Self::create(path, lock, record, routes, key)
    }

    /// The drafts that can still be signed, earliest first.
    pub(crate) fn waiting() -> anyhow::Result<Vec<Self>> {
        let mut files: Vec<_> = Self::all()?.into_iter().flatten().collect();
        files.retain(|file| !file.record.draft.has_lapsed(system::now()));
        files.sort_by_key(|file| file.record.draft.slot().start);
        Ok(files)
    }

    /// The draft with this reference, unless it has been signed or there is none.
    pub(crate) async fn open_unsigned(reference: &str) -> anyhow::Result<Option<Self>> {
        let path = Self::path_of(reference.trim())?;
        if !path.is_file() || MeetingFile::path_of(reference.trim())?.is_file() {
            return Ok(None);
        }
        Self::open(&path).await.map(Some)
    }

    pub(crate) fn sign_command(&self) -> String {
        format!("schcp meet sign {}", self.reference())
    }

    /// Frees its time and forgets it.
    pub(super) async fn discard(self, common: &Common) -> anyhow::Result<Exit> {
        let (client, _) = common.client(self.routes()?).await?;
        let organizer = Organizer::new(client, key_file::read_private(self.key())?)?;
        organizer.discard(&self.record.draft).await;
        self.remove()?;
        warn("The draft is dropped. Nobody was asked.");
        Ok(Exit::Yes)
    }
}

#[derive(Args)]
pub(crate) struct Sign {
    /// The reference that your assistant gave you
    meeting: String,
    #[command(flatten)]
    agreement: Agreement,
    #[command(flatten)]
    following: Following,
}

impl Sign {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let common = &self.following.common;
        let reference = self.meeting.trim();
        let file = DraftFile::open_unsigned(reference).await?.with_context(|| {
            format!("no draft {reference} waits for you here; `schcp meet list` lists yours")
        })?;
        let unsigned = &file.record.draft;
        ensure!(
            !unsigned.has_lapsed(system::now()),
            "the members' time to answer has passed; have your assistant draft it again"
        );
        let (client, routes) = common.client(file.routes()?).await?;
        let organizer = Organizer::new(client, key_file::read_private(file.key())?)?;
        let draft = organizer.draft_prepared(unsigned).await.context("nothing was signed")?;

        warn_of_clash(unsigned.slot())?;
        warn(
            "Your assistant drafted this. If you sign, it can commit or cancel it, and cannot change it.",
        );
        let Some(mut meeting) = agree(&self.agreement, draft, common.zone()?).await? else {
            warn(format_args!("`schcp meet cancel {reference}` drops the draft."));
            return Ok(Exit::No);
        };
        organizer.entrust(&mut meeting, file.record.agent)?;
        let record = MeetingRecord { agent: Some(file.record.agent), meeting };
        let signed = MeetingFile::create_for(record, &routes, file.key().into()).await?;
        file.remove()?;
        drop(file);
        self.following.follow(&organizer, signed).await
    }
}
