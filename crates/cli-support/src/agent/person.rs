//! Asking the person behind an MCP client, by elicitation.

use std::fmt::Display;
use std::time::Duration;

use crate::printable;
use crawlcheck_guard::{Guard, Pending};
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema};
use tokio::sync::{mpsc, oneshot, watch};

use super::Refused;

/// How long a person has to answer a form, after which the answer is no.
pub const TIME_TO_ANSWER: Duration = Duration::from_secs(600);

/// The person behind one tool call. The model cannot answer for them.
#[derive(Clone)]
pub struct Person {
    /// None if the client cannot show a form.
    pub(crate) asking: Option<mpsc::Sender<Question>>,
    pub(crate) is_cancelled: watch::Receiver<bool>,
}

/// Dropping it answers no.
pub(crate) struct Question {
    pub(crate) form: ElicitRequestParams,
    pub(crate) reply: oneshot::Sender<ElicitResult>,
}

impl Person {
    /// The same guard, putting `require_confirmation` to this person, or refusing if it cannot.
    pub fn confirming(&self, guard: &Guard) -> Guard {
        self.confirming_with(guard, |_| String::new())
    }

    /// As [`confirming`](Self::confirming), with the sentences of `details` added to each
    /// question. They should give what will be sent that CrawlCheck is not told, such as a body.
    pub fn confirming_with(
        &self,
        guard: &Guard,
        details: impl Fn(&Pending) -> String + Send + Sync + 'static,
    ) -> Guard {
        if !self.can_be_asked() {
            return guard.without_confirmation();
        }
        let person = self.clone();
        guard.with_confirmation(move |pending| {
            let person = person.clone();
            let question = detailed_question(pending, &details(pending));
            async move { person.ask(question).await }
        })
    }

    /// Whether they have cancelled the call. The tool is not stopped, so that it can hear out and
    /// record what it has sent, and it must begin nothing more.
    pub fn has_cancelled(&self) -> bool {
        *self.is_cancelled.borrow()
    }

    /// Runs `work`, and drops it as soon as they cancel the call, which closes its connections.
    ///
    /// It is for work that has nothing to record.
    pub async fn until_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, Refused>>,
    ) -> Result<T, Refused> {
        let mut is_cancelled = self.is_cancelled.clone();
        tokio::select! {
            biased;
            _ = is_cancelled.wait_for(|&is_cancelled| is_cancelled) => {
                Err(Refused::new("cancelled", "the call was cancelled", "Do not repeat it unasked."))
            }
            outcome = work => outcome,
        }
    }

    /// Whether the client can show them a form.
    fn can_be_asked(&self) -> bool {
        self.asking.is_some()
    }

    /// Asks a yes-or-no question. Anything but a yes in time, on a call still wanted, is no.
    pub async fn ask(&self, question: impl Display) -> bool {
        let form = ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: printable(question),
            requested_schema: ElicitationSchema::builder()
                .required_bool_with("proceed", |field| field.title("Proceed"))
                .build_unchecked(),
        };
        let Ok(Some(answer)) = tokio::time::timeout(TIME_TO_ANSWER, self.show(form)).await else {
            return false;
        };
        let proceeds = answer.content.is_some_and(|fields| fields["proceed"] == true);
        answer.action == ElicitationAction::Accept && proceeds
    }

    /// Their answer to `form`, unless it cannot be shown or is dropped unanswered.
    async fn show(&self, form: ElicitRequestParams) -> Option<ElicitResult> {
        let asking = self.asking.as_ref()?;
        let (reply, replied) = oneshot::channel();
        asking.send(Question { form, reply }).await.ok()?;
        replied.await.ok()
    }
}

pub(crate) fn question(pending: &Pending) -> String {
    detailed_question(pending, "")
}

/// What a person is asked about `pending`. Each sentence of `details` ends with a space.
pub fn detailed_question(pending: &Pending, details: &str) -> String {
    format!("CrawlCheck wants a person to confirm {}. {details}Proceed?", pending.request())
}
