//! Tries what a provider's model can do beyond answering, in five small calls.

use std::sync::Arc;

use serde_json::json;

use crate::llm::{Chat, Extra, Message, Model, Prompt, Relay, Sampling, Tool};
use crate::run::{Ctx, Error, Result, Usage};

/// Some 4,500 tokens. Some models cache nothing under 4,096.
const LINES_TO_CACHE: usize = 330;
const PARCEL: &str = "7342";
const TOWN: &str = "Annecy";

/// An error is something that the model does not do, or that could not be seen.
pub struct Finding {
    pub part: &'static str,
    pub result: Result<String>,
}

/// `cx` must be new, since its usage and its warnings are reported.
pub async fn check(cx: &Ctx, model: &Model) -> Vec<Finding> {
    let (tools, streaming, caching) = tokio::join!(
        check_tools(cx, model),
        check_streaming(cx, model),
        check_caching(cx, model)
    );
    let mut findings = vec![
        ("tools", tools),
        ("streaming", streaming),
        ("caching", caching),
        ("cost", describe_cost(&cx.usage(), model)),
    ];
    for warning in cx.warnings() {
        findings.push(("adapted", Err(Error::upstream(warning))));
    }
    let findings = findings.into_iter();
    findings
        .map(|(part, result)| Finding { part, result })
        .collect()
}

/// A whole loop, since the second turn is where a provider wants its reasoning back.
async fn check_tools(cx: &Ctx, model: &Model) -> Result<String> {
    if !model.calls_tools(cx).await? {
        return Ok("turned off in the settings".into());
    }
    let extra = Arc::new(Extra {
        tools: vec![parcel_tool()],
        ..Extra::default()
    });
    let chat = |prompt| Chat::with_extra(prompt, Sampling::default(), extra.clone());
    let question = format!("Use the tool to find out where parcel {PARCEL} is.");
    let prompt = Prompt::new(vec![Message::user(question)]);
    let reply = model.chat(cx, chat(prompt.clone())).await?;
    if reply.tool_calls.is_empty() {
        return Err(Error::upstream(
            "it did not call the tool. If it never does, set `tools = false` for it under [models]",
        ));
    }
    let mut turn = vec![reply.to_message()];
    for call in &reply.tool_calls {
        turn.push(Message::tool_result(&call.id, format!("It is in {TOWN}.")));
    }
    let answer = model.chat(cx, chat(prompt.then(turn))).await?;
    if !answer.text.contains(TOWN) {
        return Err(Error::upstream(
            "it called the tool, but did not use the result",
        ));
    }
    Ok("called a tool and used its result".into())
}

fn parcel_tool() -> Tool {
    let properties = json!({"number": {"type": "string"}});
    Tool {
        name: "find_parcel".into(),
        description: Some("Says where a parcel is.".into()),
        parameters: Some(
            json!({"type": "object", "properties": properties, "required": ["number"]}),
        ),
        ..Tool::default()
    }
}

async fn check_streaming(cx: &Ctx, model: &Model) -> Result<String> {
    let (relay, deltas) = Relay::channel();
    let prompt = Prompt::new(vec![Message::user("Count from one to thirty in words.")]);
    let chat = Chat {
        relay: Some(relay),
        ..Chat::new(prompt, Sampling::default())
    };
    let reply = model.chat(cx, chat).await?;
    match (deltas.len(), reply.spend) {
        (0, _) => Err(Error::upstream(
            "the provider sent the reply whole, so it cannot be watched as it is written",
        )),
        (_, None) => Err(Error::upstream(
            "the stream had no usage, so a streamed call's tokens are estimated",
        )),
        (pieces, Some(_)) => Ok(format!("{pieces} pieces, with usage")),
    }
}

/// Asks two questions about one long text, as a sample and its judge do.
async fn check_caching(cx: &Ctx, model: &Model) -> Result<String> {
    let mut ledger = String::from("Answer from this list, in one word.\n");
    for line in 0..LINES_TO_CACHE {
        let number = 1000 + line;
        ledger += &format!("The parcel with the number {number} has left the depot in {TOWN}.\n");
    }
    let shared = Prompt::new(vec![Message::system(ledger)]);
    let mut spend = None;
    for number in [1001, 1002] {
        let prompt = shared.then([Message::user(format!("Which depot did {number} leave?"))]);
        let reply = model.chat(cx, Chat::new(prompt, Sampling::default()));
        spend = reply.await?.spend;
    }
    match spend.filter(|spend| spend.cached_tokens > 0) {
        Some(spend) => Ok(format!(
            "a second call read {} of {} prompt tokens from the cache",
            spend.cached_tokens, spend.prompt_tokens
        )),
        None => Err(Error::upstream(
            "no cached tokens were reported for a repeated prompt. If the provider has no cache, \
             `warm_cache = false` saves a wait",
        )),
    }
}

fn describe_cost(usage: &Usage, model: &Model) -> Result<String> {
    let spent = format!("{} calls and {} tokens", usage.calls, usage.total_tokens());
    let Some(usd) = usage.cost_usd else {
        return Err(Error::upstream(format!(
            "these {spent} have no known cost: give the model a `price` under [models]"
        )));
    };
    let price = model.price();
    if usage.cached_tokens > 0 && price.is_some_and(|p| p.cached_input.is_none() && p.input > 0.0) {
        return Err(Error::upstream(format!(
            "these {spent} cost ${usd:.6}, or less: its `price` has no `cached_input`"
        )));
    }
    Ok(format!("these {spent} cost ${usd:.6}"))
}
