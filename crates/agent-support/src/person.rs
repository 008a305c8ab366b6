//! Asking the person behind an MCP client, by elicitation.

use std::fmt::Display;
use std::time::Duration;

use cli_support::printable;
use crawlcheck_guard::{Guard, Pending};
use rmcp::RoleServer;
use rmcp::model::{ElicitRequestParams, ElicitationAction, ElicitationSchema};
use rmcp::service::{ElicitationMode, RequestContext};

const TIME_TO_ANSWER: Duration = Duration::from_secs(600);

/// The person behind one tool call. The model cannot answer for them.
#[derive(Clone)]
pub struct Person(pub(crate) RequestContext<RoleServer>);

impl Person {
    /// The same guard, putting `require_confirmation` to this person, or refusing if it cannot.
    pub fn confirming(&self, guard: &Guard) -> Guard {
        if !self.can_be_asked() {
            return guard.without_confirmation();
        }
        let person = self.clone();
        guard.with_confirmation(move |pending| {
            let (person, question) = (person.clone(), question(pending));
            async move { person.ask(question).await }
        })
    }

    /// Whether the client can show them a form.
    pub fn can_be_asked(&self) -> bool {
        self.0.peer.supported_elicitation_modes().contains(&ElicitationMode::Form)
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
        let asking = self.0.peer.create_elicitation_with_timeout(form, Some(TIME_TO_ANSWER));
        let Some(Ok(answer)) = self.0.ct.run_until_cancelled(asking).await else {
            return false;
        };
        !self.0.ct.is_cancelled()
            && answer.action == ElicitationAction::Accept
            && answer.content.is_some_and(|content| content["proceed"] == true)
    }
}

pub(crate) fn question(pending: &Pending) -> String {
    format!("CrawlCheck wants a person to confirm {}. Proceed?", pending.request())
}
