//! Lists the registry as tools and runs them. A call's future owns its run, so cancelling the call cancels the run.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use super::endpoint::Calls;
use super::report;
use crate::kernel::{Admission, Entry, Envelope, Failure, Progress, Registry};
use crate::run::{Caller, Error, Interest};

const INSTRUCTIONS: &str = "These tools get a better answer from a language model by spending more calls on a \
    question. Start with router__solve. Give `verifiers` when an answer can be checked, and `budget` to cap the \
    spending. Each result has the answer in `output` and its cost in `usage`.";

#[derive(Clone)]
pub struct Tools {
    registry: Arc<Registry>,
    admission: Arc<Admission>,
    pub(super) calls: Calls,
}

impl Tools {
    pub fn new(registry: Registry, admission: Arc<Admission>) -> Self {
        Self {
            registry: Arc::new(registry),
            admission,
            calls: Calls::default(),
        }
    }

    async fn run(
        &self,
        function: &Entry,
        arguments: JsonObject,
        request: &RequestContext<RoleServer>,
    ) -> Result<Envelope, Failure> {
        let run = self
            .admission
            .admit(Caller::Anonymous, function, arguments.into())?;
        let Some(token) = request.meta.get_progress_token() else {
            return run.finish().await;
        };
        let (mut stream, mut count) = (run.stream(Interest::Progress).await?, 0.0);
        while let Some(progress) = stream.next().await {
            match progress {
                Progress::End(end) => return end,
                Progress::Event(event) => {
                    count += 1.0;
                    let notice = ProgressNotificationParam::new(token.clone(), count);
                    // Sending fails only when the client has left, and that cancels this call.
                    let _ = request
                        .peer
                        .notify_progress(notice.with_message(report::progress(&event.event)))
                        .await;
                }
            }
        }
        Err(Error::internal("the run's events stopped before its end").into())
    }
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
        Ok(ListToolsResult::with_all_items(
            self.registry
                .entries()
                .iter()
                .map(|entry| tool(entry))
                .collect(),
        ))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let function = self.registry.find(&call.name).map_err(|_| {
            let known: Vec<&str> = self
                .registry
                .entries()
                .iter()
                .map(|entry| entry.tool_name.as_str())
                .collect();
            let name = crate::run::excerpt(&call.name, 80);
            ErrorData::invalid_params(
                format!("there is no tool `{name}`; there are {}", known.join(", ")),
                None,
            )
        })?;
        let _listed = self.calls.list(&request);
        let run = self.run(function, call.arguments.unwrap_or_default(), &request);
        match request.ct.run_until_cancelled(run).await {
            Some(end) => Ok(report::result(end).into()),
            None => Err(ErrorData::invalid_request("the call was cancelled", None)),
        }
    }
}

fn tool(entry: &Entry) -> Tool {
    let object = |schema: &Value| Arc::new(schema.as_object().cloned().unwrap_or_default());
    Tool::new(
        entry.tool_name.clone(),
        entry.info.description,
        object(&entry.input_schema),
    )
    .with_title(&*entry.id)
    .with_raw_output_schema(object(&entry.envelope_schema()))
    .with_annotations(ToolAnnotations::new().read_only(!entry.info.writes))
}
