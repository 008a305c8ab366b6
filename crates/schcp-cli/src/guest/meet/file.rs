//! A meeting's file, which is written before each step that could not be resumed without it.

use std::path::PathBuf;

use anyhow::ensure;
use canonical_jose::Thumbprint;
use public_http::Route;
use schcp_client::Meeting;
use schcp_types::MeetingId;
use serde::{Deserialize, Serialize};

use crate::guest::saved::{Record, SavedFile};
use crate::home;

pub(crate) type MeetingFile = SavedFile<MeetingRecord>;

#[derive(Serialize, Deserialize)]
pub(crate) struct MeetingRecord {
    /// The agent that carries it for the person, if one does.
    pub(crate) agent: Option<Thumbprint>,
    pub(crate) meeting: Meeting,
}

impl Record for MeetingRecord {
    const FOLDER: &str = "meetings";
    const NOUN: &str = "meeting";
    const MAX_BYTES: usize = 64 << 20;

    fn from_json(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl MeetingFile {
    pub(super) async fn create_for(
        record: MeetingRecord,
        routes: &[Route],
        key: PathBuf,
    ) -> anyhow::Result<Self> {
        home::make_folder(&home::path(MeetingRecord::FOLDER)?)?;
        let path = Self::path_of(&reference_of(&record.meeting.contract()?.claims().meeting_id))?;
        let lock = Self::lock(&path).await?;
        Self::create(path, lock, record, routes, key)
    }

    /// Waits for any other run that has it open.
    pub(super) async fn open_named(reference: &str) -> anyhow::Result<Self> {
        let path = Self::path_of(reference.trim())?;
        ensure!(
            path.is_file(),
            "there is no meeting {reference} here; `schcp meet list` lists yours"
        );
        Self::open(&path).await
    }
}

/// A meeting keeps the reference that it had as a draft.
pub(super) fn reference_of(id: &MeetingId) -> String {
    format!("{id:.8}")
}
