use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::kernel::{Function, Info, Plugin};
use crate::llm::{Chat, Message, Prompt, Sampling};
use crate::run::{Ctx, Result};
use crate::services::Services;

const PLUGIN: Plugin = Plugin {
    name: "summary",
    description: "Shorter texts.",
};

pub struct Summarise(pub Services);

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
        let model = self.0.llm.model(cx, None).await?;
        let chat = Chat::new(prompt, Sampling::default());
        let reply = model.chat(cx, chat).await?;
        Ok(Output {
            summary: reply.text,
        })
    }
}
