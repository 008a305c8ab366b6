//! Putting a call that the lock allows to the person and to CrawlCheck.

use std::sync::{Mutex, MutexGuard, PoisonError};

use chrono::Utc;
use cli_support::agent::{Refused, TIME_TO_ANSWER, detailed_question};
use cli_support::printable;
use crawlcheck_guard::{Code, Guard, Receipt, Refusal, Timestamp};
use crawlcheck_lock::gate::{Remote, Ticket, Vetting};
use tokio::sync::{mpsc, oneshot};

use crate::asker::Asker;

pub(super) struct Vetter {
    /// None for a server on this machine.
    pub(super) site: Option<Site>,
    pub(super) confirm_destructive: bool,
}

/// A remote server, and how CrawlCheck is asked about it.
pub(super) struct Site {
    pub(super) remote: Remote,
    pub(super) guard: Guard,
    pub(super) allow_warn: bool,
    pub(super) observe: bool,
    pub(super) confirm_connection: bool,
    pub(super) connection: Mutex<Connection>,
}

/// What is kept of the latest answer about connecting.
#[derive(Default)]
pub(super) struct Connection {
    receipt_header: Option<String>,
    expires_at: Option<Timestamp>,
}

/// A question for the person. Dropping it answers no.
pub(super) struct Question {
    pub(super) ticket: Ticket,
    pub(super) text: String,
    pub(super) answer: oneshot::Sender<bool>,
}

/// The person behind one held call.
#[derive(Clone)]
struct Person {
    ticket: Ticket,
    questions: mpsc::UnboundedSender<Question>,
}

impl Vetter {
    /// Whether anyone at all is to be asked about this call.
    pub(super) fn has_questions(&self, vetting: &Vetting) -> bool {
        self.site.is_some() || self.must_confirm(vetting)
    }

    /// Asks them, and returns the `CrawlCheck-Receipt` to send with the call.
    pub(super) async fn vet(
        &self,
        vetting: Vetting,
        questions: mpsc::UnboundedSender<Question>,
    ) -> Result<Option<String>, Refused> {
        let person = Person { ticket: vetting.ticket, questions };
        let details = format!("Its arguments are: {} ", vetting.arguments);
        if self.must_confirm(&vetting) {
            confirm_destructive(&vetting, &person, &details).await?;
        }
        let Some(site) = &self.site else {
            return Ok(None);
        };
        if site.connection().expires_at.is_none_or(|expires_at| expires_at <= Utc::now()) {
            site.connect().await?;
        }
        let Some(call) = vetting.call else {
            site.check_revocations()?;
            return Ok(None);
        };

        let mut guard = site.guard.without_confirmation();
        if vetting.can_ask {
            guard = guard.with_confirmation(move |pending| {
                person.clone().ask(detailed_question(pending, &details))
            });
        }
        let request = site.remote.call(call).allow_warn(site.allow_warn);
        let answer = Asker::new(guard, site.observe).check(&request).await?;
        Ok(answer.receipt_header())
    }

    fn must_confirm(&self, vetting: &Vetting) -> bool {
        self.confirm_destructive && vetting.is_destructive
    }
}

async fn confirm_destructive(
    vetting: &Vetting,
    person: &Person,
    details: &str,
) -> Result<(), Refused> {
    let name = vetting.call.as_ref().map_or("", |call| &call.tool);
    if !vetting.can_ask {
        let reason = format!("a person must confirm a call to {name:?}, and none can be asked");
        return Err(Refused::by_code(Code::ConfirmationMissing, reason));
    }
    let question = format!("The tool {name:?} may destroy something. {details}Proceed?");
    if !person.clone().ask(question).await {
        let reason = format!("the person declined the call to {name:?}");
        return Err(Refused::by_code(Code::ConfirmationDeclined, reason));
    }
    Ok(())
}

impl Site {
    /// Asks about connecting. MCP has no way to ask the person before a session has begun.
    pub(super) async fn connect(&self) -> Result<(), Refusal> {
        let mut guard = self.guard.without_confirmation();
        if self.confirm_connection {
            guard = guard.with_confirmation(|_| async { true });
        }
        let request = self.remote.connection().allow_warn(self.allow_warn);
        let answer = Asker::new(guard, self.observe).check(&request).await?;
        *self.connection() = Connection {
            receipt_header: answer.receipt_header(),
            expires_at: answer.receipt().and_then(Receipt::expires_at),
        };
        Ok(())
    }

    pub(super) fn check_revocations(&self) -> Result<(), Refusal> {
        self.guard.revocations().check(&self.remote.connection())
    }

    /// The `CrawlCheck-Receipt` for all that is not a tool call.
    pub(super) fn receipt_header(&self) -> Option<String> {
        self.connection().receipt_header.clone()
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Person {
    /// Anything but a yes in time is no.
    async fn ask(self, question: String) -> bool {
        let (answer, answered) = oneshot::channel();
        let question = Question { ticket: self.ticket, text: printable(question), answer };
        let _ = self.questions.send(question);
        tokio::time::timeout(TIME_TO_ANSWER, answered).await == Ok(Ok(true))
    }
}
