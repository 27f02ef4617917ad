//! Tells the model the labels that it must choose from, when the caller's messages do not.

use minijinja::context;

use crate::ballot::BallotReader;
use crate::llm::{Message, render};
use crate::offload::examine;
use crate::run::Result;

pub async fn name_labels(reader: &BallotReader, messages: &mut Vec<Message>) -> Result<()> {
    let Some(labels) = reader.labels() else {
        return Ok(());
    };
    let texts: Vec<_> = messages.iter().map(Message::text).collect();
    let known = labels.clone();
    if examine(&texts.join("\n"), move |text| known.are_all_named_in(text)).await? {
        return Ok(());
    }
    let values = context! { labels => labels.names().to_vec(), path => reader.answer_path() };
    Message::append_instruction(messages, render(include_str!("labels.txt"), values)?);
    Ok(())
}
