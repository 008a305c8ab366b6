//! One attempt to deliver one message, and when to make the next.

use std::sync::Arc;

use schcp_types::{Duration, Timestamp, TokenId};

use crate::server::Shared;
use crate::server::tenant::Tenant;
use crate::store::{Channel, Delivery};

const MAX_BACKOFF: Duration = Duration::minutes(60);

/// Why an attempt failed. It holds no URL, address or password, so it can be logged and shown.
pub(in crate::server) struct Failure {
    cause: String,
    /// The receiver's status, in HTTP or SMTP, if it answered.
    status: Option<u16>,
}

impl Failure {
    pub(in crate::server) fn new(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), status: None }
    }

    pub(in crate::server) fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }
}

/// How an attempt ended.
pub(super) enum Outcome {
    Delivered(TokenId),
    Failed { id: TokenId, cause: String, retry_at: Timestamp },
}

impl Shared {
    pub(super) async fn attempt(self: Arc<Self>, delivery: Delivery) -> Outcome {
        let Delivery { channel, attempts, .. } = delivery;
        let sent = tokio::time::timeout(patience(channel).into(), self.send(&delivery)).await;
        let sent = sent.unwrap_or_else(|_| Err(Failure::new("no answer came in time")));

        let host = delivery.host.as_str();
        let attempt = attempts + 1;
        let route = match channel {
            Channel::GuestWebhook => "webhook",
            Channel::OwnerWebhook => "owner's webhook",
            Channel::Mail => "mail",
        };
        match sent {
            Ok(status) => {
                tracing::info!(host, route, status, attempt);
                Outcome::Delivered(delivery.id)
            }
            Err(Failure { cause, status }) => {
                // A guest's receiver is no concern of the operator's.
                if channel == Channel::GuestWebhook {
                    tracing::info!(host, route, status, attempt);
                } else {
                    tracing::warn!(host, route, status, attempt, cause, "cannot tell the owner");
                }
                let retry_at = (self.settings.clock)() + backoff(channel, attempts);
                Outcome::Failed { id: delivery.id, cause, retry_at }
            }
        }
    }

    /// Returns the status with which the receiver took it.
    async fn send(&self, delivery: &Delivery) -> Result<u16, Failure> {
        let tenant = self.tenant(&delivery.host);
        let tenant = tenant.ok_or_else(|| Failure::new("the host is no longer served"))?;
        match delivery.channel {
            Channel::GuestWebhook => self.post_to_guest(&tenant, delivery).await,
            Channel::OwnerWebhook => self.post_to_owner(&tenant, delivery).await,
            Channel::Mail => self.mail(&tenant, delivery).await,
        }
    }

    #[cfg(feature = "mail")]
    async fn mail(&self, tenant: &Tenant, delivery: &Delivery) -> Result<u16, Failure> {
        let Some(smtp) = &self.settings.smtp else {
            return Err(Failure::new("this server was started with no mail server (--smtp)"));
        };
        // The parser's message could quote personal details.
        let notice = serde_json::from_str(&delivery.body)
            .map_err(|_| Failure::new("the stored message cannot be read"))?;
        smtp.send(&tenant.host, &notice).await
    }

    #[cfg(not(feature = "mail"))]
    async fn mail(&self, _: &Tenant, _: &Delivery) -> Result<u16, Failure> {
        Err(Failure::new("this server was built without the feature `mail`"))
    }
}

/// How long one attempt may take.
pub(in crate::server) fn patience(channel: Channel) -> Duration {
    match channel {
        Channel::GuestWebhook | Channel::OwnerWebhook => Duration::seconds(10),
        Channel::Mail => Duration::seconds(30),
    }
}

/// Exponential backoff. Mail starts slower, since its server may lock out a client that keeps failing.
fn backoff(channel: Channel, earlier_attempts: u32) -> Duration {
    let first_seconds = if channel == Channel::Mail { 30 } else { 1 };
    Duration::seconds(first_seconds << earlier_attempts.min(20)).min(MAX_BACKOFF)
}
