//! A tool call under way, and the two ways in which MCP carries its questions to the person.
//!
//! Up to 2025-11-25 the server sends a request of its own. From 2026-07-28 it answers the call
//! with the question, and the client calls again with the reply, so the call waits here meanwhile.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ElicitRequest, ElicitResult,
    InputRequest, InputRequiredResult, JsonObject,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use super::person::{Question, TIME_TO_ANSWER};
use super::{Person, Refused};

const QUESTION: &str = "confirmation";

pub(crate) struct Call {
    asked: Asked,
    /// A task of its own, so that a cancelled call still records what it has sent.
    running: JoinHandle<Result<Value, Refused>>,
    questions: mpsc::Receiver<Question>,
    is_cancelled: watch::Sender<bool>,
}

/// The tool and arguments of a call. A person's answer is to these, and to no others.
#[derive(PartialEq)]
struct Asked {
    tool: String,
    arguments: JsonObject,
}

impl Asked {
    fn by(request: &CallToolRequestParams) -> Self {
        let arguments = request.arguments.clone().unwrap_or_default();
        Self { tool: request.name.to_string(), arguments }
    }
}

impl Call {
    pub(crate) fn start<Running: Future<Output = Result<Value, Refused>> + Send + 'static>(
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        tool: impl FnOnce(Value, Person) -> Running,
    ) -> Self {
        let elicitation = context.client_capabilities().and_then(|client| client.elicitation);
        let has_forms = elicitation.is_some_and(|modes| modes.supports_form());
        let (asking, questions) = mpsc::channel(1);
        let is_cancelled = watch::Sender::new(context.ct.is_cancelled());
        let person =
            Person { asking: has_forms.then_some(asking), is_cancelled: is_cancelled.subscribe() };
        let asked = Asked::by(request);
        let running = tokio::spawn(tool(asked.arguments.clone().into(), person));
        Self { asked, running, questions, is_cancelled }
    }

    /// Runs to the end, or to a question that has to go back as the answer.
    pub(crate) async fn advance(
        mut self,
        context: &RequestContext<RoleServer>,
        waiting: &Waiting,
    ) -> Result<CallToolResponse, ErrorData> {
        loop {
            let is_cancelled = *self.is_cancelled.borrow();
            let question = tokio::select! {
                biased;
                () = context.ct.cancelled(), if !is_cancelled => {
                    self.is_cancelled.send_replace(true);
                    continue;
                }
                Some(question) = self.questions.recv() => question,
                outcome = &mut self.running => return Ok(match outcome.map_err(internal)? {
                    Ok(answer) => CallToolResult::structured(answer).into(),
                    Err(refused) => CallToolResult::structured_error(json!(refused)).into(),
                }),
            };
            if context.ct.is_cancelled() {
                continue;
            }
            if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
                return waiting.park(self, question);
            }
            let asking =
                context.peer.create_elicitation_with_timeout(question.form, Some(TIME_TO_ANSWER));
            if let Some(Ok(reply)) = context.ct.run_until_cancelled(asking).await
                && !context.ct.is_cancelled()
            {
                let _ = question.reply.send(reply);
            }
        }
    }
}

/// The calls whose question is with the client, by the handle that it will echo.
#[derive(Default)]
pub(crate) struct Waiting(Mutex<HashMap<String, Parked>>);

struct Parked {
    call: Call,
    reply: oneshot::Sender<ElicitResult>,
}

impl Waiting {
    /// The call that `request` replies to, if it is a reply. Each question takes one reply.
    pub(crate) fn resume(
        &self,
        request: &CallToolRequestParams,
    ) -> Result<Option<Call>, ErrorData> {
        let Some(handle) = &request.request_state else {
            return Ok(None);
        };
        let mut calls = self.calls();
        if calls.get(handle).is_some_and(|parked| parked.call.asked != Asked::by(request)) {
            return Err(ErrorData::invalid_params("this question was about another call", None));
        }
        let Parked { call, reply } = calls.remove(handle).ok_or_else(|| {
            ErrorData::invalid_params("this question has lapsed or was answered; call anew", None)
        })?;
        let given = request.input_responses.as_ref().and_then(|replies| replies.get(QUESTION));
        if let Some(given) = given
            && let Ok(given) = serde_json::from_value(given.clone())
        {
            let _ = reply.send(given);
        }
        Ok(Some(call))
    }

    fn park(&self, call: Call, question: Question) -> Result<CallToolResponse, ErrorData> {
        // Random, so that a reply meant for an earlier run of the server fits nothing.
        let handle = format!("{:016x}", getrandom::u64().map_err(internal)?);
        let mut calls = self.calls();
        calls.retain(|_, parked| !parked.reply.is_closed());
        calls.insert(handle.clone(), Parked { call, reply: question.reply });
        let asked =
            [(QUESTION.into(), InputRequest::Elicitation(ElicitRequest::new(question.form)))];
        Ok(InputRequiredResult::new(Some(asked.into()), Some(handle)).into())
    }

    fn calls(&self) -> MutexGuard<'_, HashMap<String, Parked>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn internal(cause: impl ToString) -> ErrorData {
    ErrorData::internal_error(cause.to_string(), None)
}
