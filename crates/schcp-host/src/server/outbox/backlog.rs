//! How much waits in the outbox, for monitoring.

use schcp_types::Duration;

use crate::server::Shared;
use crate::store::Channel;
use crate::{Server, StoreError};

/// What the hosts of one store have yet to deliver.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlogs {
    /// To guests and to owners.
    pub webhooks: Backlog,
    /// To owners.
    pub mail: Backlog,
}

/// Messages that no receiver has taken yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// How many there are.
    pub count: u64,
    /// The age of the oldest, or zero if there is none.
    pub oldest: Duration,
}

impl Server {
    /// What waits to be sent, at every host in the store.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn backlogs(&self) -> Result<Backlogs, StoreError> {
        self.0.backlogs().await
    }
}

impl Shared {
    pub(in crate::server) async fn backlogs(&self) -> Result<Backlogs, StoreError> {
        let now = (self.settings.clock)();
        let counting = self.store.run(move |tx| {
            let mut backlogs = Backlogs::default();
            for channel in Channel::ALL {
                let Some(waiting) = tx.waiting_messages(channel)? else { continue };
                let backlog = match channel {
                    Channel::GuestWebhook | Channel::OwnerWebhook => &mut backlogs.webhooks,
                    Channel::Mail => &mut backlogs.mail,
                };
                backlog.count += waiting.count;
                backlog.oldest = backlog.oldest.max(now.since(waiting.since));
            }
            Ok(backlogs)
        });
        counting.await
    }
}
