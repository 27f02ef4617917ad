use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::kernel::{Function, Info, Plugin};
use crate::llm::{Chat, Llm, Message, Prompt, Sampling};
use crate::run::{Ctx, Result};

const PLUGIN: Plugin = Plugin {
    name: "summary",
    description: "Shorter texts.",
};

pub struct Summarise(pub Llm);

#[derive(Deserialize, ToSchema)]
pub struct Input {
    /// The text to shorten.
    #[schema(min_length = 1)]
    text: String,
}

#[derive(Serialize, ToSchema)]
pub struct Output {
    summary: String,
}

impl Function for Summarise {
    const INFO: Info = Info::new(
        PLUGIN,
        "summarise",
        "Sums a text up in one sentence.",
        r#"{"text": "It rained."}"#,
    );
    type Input = Input;
    type Output = Output;

    async fn call(&self, cx: &Ctx, input: Input) -> Result<Output> {
        let prompt = Prompt::new(vec![
            Message::system("Sum this up in one sentence."),
            Message::user(input.text),
        ]);
        let reply = self
            .0
            .model(cx, None)
            .await?
            .chat(cx, Chat::new(prompt, Sampling::default()))
            .await?;
        Ok(Output {
            summary: reply.text,
        })
    }
}
