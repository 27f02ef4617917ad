//! Lists the registry as tools and runs them. A call's future owns its run, so cancelling the call
//! cancels the run.

use std::sync::Arc;

use hyper::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tracing::{Instrument, Span};

use super::calls::RunningCalls;
use super::progress::Reporter;
use super::report;
use crate::kernel::{Admission, Entry, Envelope, Failure, Registry, unquote};
use crate::run::{Caller, ErrorKind, excerpt};

const INSTRUCTIONS: &str = "These tools get a better answer from a language model by spending \
    more calls on a question. Start with router__solve. Give `verifiers` when an answer can be \
    checked, and `budget` to cap the spending. Each result has the answer in `output` and its cost \
    in `usage`.";

/// Who sent a call. It travels in the HTTP request's extensions, because rmcp runs each call on a
/// task of its own.
#[derive(Clone)]
pub struct Requester {
    pub caller: Caller,
    /// The span to nest the run under.
    pub span: Span,
}

impl Requester {
    fn of(request: &RequestContext<RoleServer>) -> Result<Self, ErrorData> {
        // A call with no HTTP request came on standard input.
        let Some(head) = request.extensions.get::<Parts>() else {
            return Ok(Self {
                caller: Caller::Operator,
                span: Span::current(),
            });
        };
        let requester = head.extensions.get::<Self>().cloned();
        requester.ok_or_else(|| ErrorData::internal_error("the call has no caller", None))
    }
}

#[derive(Clone)]
pub struct Tools {
    registry: Arc<Registry>,
    admission: Arc<Admission>,
    pub(super) calls: RunningCalls,
}

impl Tools {
    pub fn new(registry: Registry, admission: Arc<Admission>) -> Self {
        Self {
            registry: Arc::new(registry),
            admission,
            calls: RunningCalls::default(),
        }
    }

    fn find(&self, name: &str) -> Result<&Entry, ErrorData> {
        if let Ok(function) = self.registry.find(name) {
            return Ok(function);
        }
        log_refusal(ErrorKind::NotFound);
        let entries = self.registry.entries();
        let known: Vec<&str> = entries.iter().map(|entry| &*entry.tool_name).collect();
        let (name, known) = (excerpt(name, 80), known.join(", "));
        let message = format!("there is no tool `{name}`; there are {known}");
        Err(ErrorData::invalid_params(message, None))
    }

    async fn run(
        &self,
        caller: Caller,
        function: &Entry,
        arguments: JsonObject,
        request: &RequestContext<RoleServer>,
    ) -> Result<Envelope, Failure> {
        let mut arguments = arguments.into();
        // Some clients send every argument as a string.
        unquote(&function.input_schema, &mut arguments);
        let admitted = self.admission.admit(caller, function, arguments);
        let run = admitted.inspect_err(|error| log_refusal(error.kind))?;
        match request.meta.get_progress_token() {
            Some(token) => Reporter::new(&request.peer, token).follow(run).await,
            None => run.finish().await,
        }
    }
}

/// Over HTTP a refusal is sent with the status 200, so nothing else would log it.
fn log_refusal(kind: ErrorKind) {
    tracing::info!(code = kind.code(), "tool call refused");
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.registry.entries().iter().map(|entry| tool(entry));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Requester { caller, span } = Requester::of(&request)?;
        let function = span.in_scope(|| self.find(&call.name))?;
        let _registration = self.calls.register(&request);
        let arguments = call.arguments.unwrap_or_default();
        let run = self.run(caller, function, arguments, &request);
        match request.ct.run_until_cancelled(run.instrument(span)).await {
            Some(end) => Ok(report::result(end).into()),
            None => Err(ErrorData::invalid_request("the call was cancelled", None)),
        }
    }
}

fn tool(entry: &Entry) -> Tool {
    Tool::new(
        entry.tool_name.clone(),
        entry.info.description,
        schema_object(&entry.input_schema),
    )
    .with_title(&*entry.id)
    .with_raw_output_schema(schema_object(&entry.envelope_schema()))
    .with_annotations(ToolAnnotations::new().read_only(!entry.info.writes))
}

fn schema_object(schema: &Value) -> Arc<JsonObject> {
    Arc::new(schema.as_object().cloned().unwrap_or_default())
}
