//! An MCP server of typed tools, over standard input and output.

use std::future::ready;
use std::pin::Pin;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::call::{Call, Waiting};
use super::{Person, Refused};

/// Tools that share a state, such as a guard.
#[must_use]
pub struct Server<S> {
    config: ServerConfig,
    state: S,
    tools: Vec<(Tool, Box<Start<S>>)>,
    waiting: Waiting,
}

type Start<S> = dyn Fn(S, Value, Person) -> Running + Send + Sync;
type Running = Pin<Box<dyn Future<Output = Result<Value, Refused>> + Send>>;

/// What a tool does to the world, as a hint to the client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    Reads,
    /// It only adds.
    Adds,
    /// It may change or remove.
    Changes,
}

impl<S: Clone + Send + Sync + 'static> Server<S> {
    /// A server with no tools yet. `instructions` are for the model.
    pub fn new(name: &str, version: &str, instructions: &str, state: S) -> Self {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(name, version))
            .with_instructions(instructions);
        Self { config, state, tools: Vec::new(), waiting: Waiting::default() }
    }

    /// Adds a tool. Its arguments' type gives its schema, and its answer must be an object.
    ///
    /// A refusal reaches the model as an error result: `{code, reason, remedy}`.
    pub fn tool<Arguments, Answer, Calling>(
        mut self,
        name: &'static str,
        description: &'static str,
        effect: Effect,
        call: impl Fn(S, Arguments, Person) -> Calling + Send + Sync + 'static,
    ) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema + 'static,
        Answer: Serialize,
        Calling: Future<Output = Result<Answer, Refused>> + Send + 'static,
    {
        let hints = ToolAnnotations::new()
            .read_only(effect == Effect::Reads)
            .destructive(effect == Effect::Changes);
        let tool = Tool::new(name, description, JsonObject::new())
            .with_input_schema::<Arguments>()
            .with_annotations(hints);
        let start = move |state, arguments: Value, person| -> Running {
            // Read by our own reader, whose errors name the argument.
            let arguments = match canonical_jose::from_slice(arguments.to_string().as_bytes()) {
                Ok(arguments) => arguments,
                Err(cause) => return Box::pin(ready(Err(Refused::invalid_arguments(cause)))),
            };
            let calling = call(state, arguments, person);
            Box::pin(async {
                let answer = calling.await?;
                Ok(json!(answer))
            })
        };
        self.tools.push((tool, Box::new(start)));
        self
    }

    /// Serves until the client closes standard input. Nothing else may print to standard output.
    pub async fn serve_stdio(self) -> anyhow::Result<()> {
        match self.serve(rmcp::transport::stdio()).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(fault) => Err(fault.into()),
        }
    }
}

impl<S: Clone + Send + Sync + 'static> ServerHandler for Server<S> {
    fn get_info(&self) -> ServerConfig {
        self.config.clone()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(|(tool, _)| tool.clone()).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some((_, start)) = self.tools.iter().find(|(tool, _)| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(
                format!("no tool is named {:?}", request.name),
                None,
            ));
        };
        let call = self.waiting.resume(&request)?.unwrap_or_else(|| {
            let state = self.state.clone();
            Call::start(&request, &context, |arguments, person| start(state, arguments, person))
        });
        call.advance(&context, &self.waiting).await
    }
}
