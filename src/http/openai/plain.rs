//! One call with no strategy, admitted and metered like any run.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value, json};

use crate::http::Server;
use crate::kernel::{Arguments, Run, input_schema};
use crate::llm::{Chat, Prompt, Relay};
use crate::run::{Error, Result};
use crate::strategy::Task;

const TAKEN: [&str; 6] = [
    "messages",
    "model",
    "temperature",
    "seed",
    "max_tokens",
    "extra_body",
];

static ARGUMENTS: LazyLock<Arguments> = LazyLock::new(|| Arguments::new(input_schema::<Task>()));

pub fn admit(
    server: &Server,
    mut arguments: Map<String, Value>,
    relay: Option<Relay>,
) -> Result<Run> {
    let budget = arguments.remove("budget");
    if let Some(name) = arguments
        .keys()
        .find(|name| !TAKEN.contains(&name.as_str()))
    {
        return Err(Error::invalid(format!(
            "thinktwice.{name}: needs a strategy in the model's name, as in bon@MODEL"
        )));
    }
    let mut arguments = arguments.into();
    ARGUMENTS.check(&mut arguments)?;
    let task: Task = Arguments::typed(arguments)?;
    let llm = server.llm.clone();
    server.door.admit_work("chat".into(), budget, |cx| {
        Ok(Box::pin(async move {
            let model = llm.model(&cx, task.model.as_deref()).await?;
            let sampling = task.sampling();
            let chat = Chat::new(Prompt::new(task.messages.unwrap_or_default()), sampling);
            let reply = model
                .chat(
                    &cx,
                    Chat {
                        extra_body: task.extra_body.map(Arc::new),
                        relay,
                        ..chat
                    },
                )
                .await?;
            let output = json!({
                "text": reply.text,
                "tool_calls": reply.tool_calls,
                "cut_off": reply.cut_off,
                "message": reply.other,
                "logprobs": reply.logprobs,
                "warnings": cx.warnings(),
            });
            serde_json::value::to_raw_value(&output).map_err(Error::internal)
        }))
    })
}
