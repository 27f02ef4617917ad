//! One call with no strategy, admitted and metered like any run.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::output::ChatOutput;
use crate::http::server::Server;
use crate::kernel::{AdmittedRun, Arguments, input_schema};
use crate::llm::{Chat, Llm, Params, Prompt, Relay, Wanted};
use crate::run::{Caller, Ctx, Error, Result};
use crate::strategy::SampleRequest;

/// The arguments that stand for fields of OpenAI's own request.
const OPENAI_FIELDS: [&str; 6] = [
    "messages",
    "model",
    "temperature",
    "seed",
    "max_tokens",
    "extra_body",
];

static ARGUMENTS: LazyLock<Arguments> =
    LazyLock::new(|| Arguments::new(input_schema::<SampleRequest>()));

pub fn admit(
    server: &Server,
    caller: Caller,
    mut arguments: Map<String, Value>,
    relay: Option<Relay>,
) -> Result<AdmittedRun<ChatOutput>> {
    let budget = arguments.remove("budget");
    if let Some(name) = arguments
        .keys()
        .find(|name| !OPENAI_FIELDS.contains(&name.as_str()))
    {
        return Err(Error::invalid(format!(
            "thinktwice.{name}: needs a strategy in the model's name, as in bon@MODEL"
        )));
    }
    let mut arguments = arguments.into();
    ARGUMENTS.check(&mut arguments)?;
    let request = Arguments::typed(arguments)?;
    let llm = server.llm.clone();
    server
        .admission
        .admit_work(caller, "chat".into(), budget, |cx| {
            Ok(Box::pin(call(cx, llm, request, relay)))
        })
}

async fn call(
    cx: Ctx,
    llm: Llm,
    request: SampleRequest,
    relay: Option<Relay>,
) -> Result<ChatOutput> {
    let model = llm.model(&cx, request.model.as_deref()).await?;
    // The client's seed is sent as it is, where a strategy would derive one for each sample.
    let Params { sampling, extra } = request.params()?;
    let prompt = Prompt::new(request.messages.unwrap_or_default());
    let chat = Chat {
        relay,
        wanted: Wanted::Anything,
        ..Chat::with_extra(prompt, sampling, extra)
    };
    let completion = model.chat(&cx, chat).await?;
    let details = Map::from_iter([("warnings".into(), cx.warnings().into())]);
    Ok(ChatOutput::new(completion, details))
}
