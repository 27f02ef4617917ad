//! `select: "fields"`: a reply made of each field's majority, which no sample need have written.

use serde_json::Value;

use super::draw::examine_reply;
use super::job::Job;
use super::sample::Sample;
use crate::answer::json_in;
use crate::ballot::{Content, merge};
use crate::llm::Completion;
use crate::offload::off_thread;
use crate::run::{Ctx, Result};

/// The merge of the objects among `samples`, whose ties go to `closest`. None when `closest` is to
/// stand: it is no object, it is the merge already, or the merge does not pass the verifiers.
pub async fn merged_sample(
    cx: &Ctx,
    job: &Job,
    samples: &[Sample],
    closest: usize,
) -> Result<Option<Sample>> {
    let tools = samples[closest].ballot.tools();
    let is_peer = |sample: &Sample| {
        matches!(sample.ballot.content, Content::Object(_)) && sample.ballot.tools() == tools
    };
    if !is_peer(&samples[closest]) || tools.len() > 1 {
        return Ok(None);
    }
    let others = (0..samples.len()).filter(|&index| index != closest && is_peer(&samples[index]));
    let texts: Vec<String> = [closest]
        .into_iter()
        .chain(others)
        .map(|index| json_text(&samples[index].completion).to_owned())
        .collect();
    let Some(json) = off_thread(move || merged_json(&texts)).await? else {
        return Ok(None);
    };

    let mut reply = samples[closest].completion.clone();
    match reply.tool_calls.first_mut() {
        Some(call) => call.arguments = json,
        None => reply.text = json,
    }
    let merged = examine_reply(cx, job, reply, samples.len()).await?;
    if job.has_verifiers() && !merged.has_passed() {
        cx.warn(
            "The object of each field's majority did not pass the verifiers, so the best sample \
             is returned.",
        );
        return Ok(None);
    }
    Ok(Some(merged))
}

fn json_text(reply: &Completion) -> &str {
    reply
        .tool_calls
        .first()
        .map_or(&reply.text, |call| &call.arguments)
}

/// None when the merge would be the first of them.
fn merged_json(texts: &[String]) -> Option<String> {
    let documents: Vec<Value> = texts.iter().filter_map(|text| json_in(text).ok()).collect();
    let first = documents.first()?;
    let merged = merge(&documents.iter().collect::<Vec<_>>());
    (merged != *first).then(|| merged.to_string())
}
