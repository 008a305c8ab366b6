//! Carrying signed meetings to their end while the server runs, with no call from the model.

use std::time::Duration;

use cli_support::warn;
use futures_util::future::join_all;
use schcp_client::Organizer;

use super::tools::Tools;
use crate::guest::meet::{LONGEST_PAUSE, MeetingFile, PAUSE_STEP};
use crate::system;

impl Tools {
    /// Never returns. It looks most often just after the model has dealt with a meeting.
    pub(super) async fn carry_meetings(self) {
        let mut pause = Duration::ZERO;
        loop {
            let now = system::now();
            let mut files = self.own_meetings().unwrap_or_default();
            files.retain(|file| file.record.meeting.needs_advancing(now));
            for outcome in join_all(files.iter().map(|file| self.carry_if_free(file))).await {
                if let Err(error) = outcome {
                    warn(format_args!("error: {error:#}"));
                }
            }
            pause = (pause + PAUSE_STEP).min(LONGEST_PAUSE);
            tokio::select! {
                () = tokio::time::sleep(pause) => {}
                () = self.0.meeting_touched.notified() => pause = Duration::ZERO,
            }
        }
    }

    /// Takes a meeting as far as it can go now, and saves it.
    pub(super) async fn carry(&self, file: &mut MeetingFile) -> anyhow::Result<()> {
        let (mandates, _) = self.0.credentials.mandates();
        let client = self.0.clients.for_signed_meeting(file.routes()?)?;
        let organizer = Organizer::for_agent(client, mandates);
        organizer.advance(&mut file.record.meeting).await?;
        file.write()
    }

    /// The meetings that the person has trusted this agent with.
    pub(super) fn own_meetings(&self) -> anyhow::Result<Vec<MeetingFile>> {
        let agent = self.0.credentials.thumbprint();
        let files = MeetingFile::all()?.into_iter().flatten();
        Ok(files.filter(|file| file.record.agent == Some(agent)).collect())
    }

    /// A call or a command that has the file is dealing with it.
    async fn carry_if_free(&self, file: &MeetingFile) -> anyhow::Result<()> {
        match MeetingFile::open_if_free(file.path())? {
            Some(mut file) => self.carry(&mut file).await,
            None => Ok(()),
        }
    }
}
