//! What a guest is told of a change that it did not hear the answer to (spec §5.8).

use schcp_types::{BookingReply, Reason, Refusal, Timestamp, TokenId, Webhook, WebhookType};

use crate::{BookingRecord, Host};

/// A booking's new state, and the webhooks that are owed for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    /// The booking.
    pub record: BookingRecord,
    /// What to tell its guest, if they gave a webhook URL.
    pub news: Vec<Happening>,
}

/// One event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Happening {
    /// What happened.
    pub kind: WebhookType,
    /// Why, if something was declined.
    pub reason: Option<Reason>,
}

impl Update {
    pub(crate) fn telling(
        record: BookingRecord,
        kind: WebhookType,
        reason: Option<Reason>,
    ) -> Self {
        Self { record, news: vec![Happening { kind, reason }] }
    }
}

impl From<BookingRecord> for Update {
    fn from(record: BookingRecord) -> Self {
        Self { record, news: Vec::new() }
    }
}

impl Host {
    /// The webhook for `happening`, with a new receipt.
    pub fn webhook(
        &self,
        id: TokenId,
        happening: Happening,
        record: &BookingRecord,
        now: Timestamp,
    ) -> Result<Webhook, Refusal> {
        let BookingReply { booking, receipt } = self.reply(record, now)?;
        let refusal = happening.reason.map(|reason| {
            self.refusal(Refusal::new(
                reason,
                match reason {
                    Reason::HostDidNotAnswer => "the deadline came with no final answer",
                    Reason::BookingCancelled => "the booking was cancelled while the move waited",
                    _ => "the host declined",
                },
            ))
        });
        Ok(Webhook { id, kind: happening.kind, booking, receipt, refusal })
    }

    fn refusal(&self, refusal: Refusal) -> Refusal {
        let contact = self.config.host.contact.clone().map(schcp_types::Remedy::Contact);
        contact.into_iter().fold(refusal, Refusal::with_remedy)
    }
}
