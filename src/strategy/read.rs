//! The step that turns a reply into a ballot. It makes no call and has no effect.

use super::job::Job;
use crate::ballot::{Ballot, BallotReader, Content};
use crate::llm::Completion;
use crate::offload::{examine, is_light, off_thread};
use crate::run::Result;

/// The tool calls that the reply makes, or else what its text says. A reply that was cut off says
/// nothing.
pub async fn read(reader: &BallotReader, reply: &Completion) -> Result<Ballot> {
    if reply.is_cut_off() {
        return Ok(Content::Nothing.into());
    }
    if reply.is_refusal() {
        return Ok(Content::Refusal.into());
    }
    let reader = reader.clone();
    let calls = &reply.tool_calls;
    if calls.is_empty() {
        return examine(&reply.text, move |text| reader.read_text(text).into()).await;
    }
    if is_light(calls.iter().map(|call| call.arguments.len()).sum()) {
        return Ok(reader.read_calls(calls));
    }
    let calls = calls.clone();
    off_thread(move || reader.read_calls(&calls)).await
}

/// The option that a seeming refusal picks, such as "unknown", if the messages or the schema of the
/// response list it.
pub(super) async fn read_option(job: &Job, reply: &Completion) -> Result<Option<Content>> {
    let (task, extra) = (job.task_text.clone(), job.params.extra.clone());
    let (reader, reply) = (job.reader.clone(), reply.text.clone());
    // The question is put together there too, so that no waiting sample holds a copy of it.
    off_thread(move || {
        let mut question = task.whole().into_owned();
        for field in extra.fields.values().filter(|field| field.is_object()) {
            question += &format!("\n{field}");
        }
        reader.read_option(&question, &reply)
    })
    .await
}
