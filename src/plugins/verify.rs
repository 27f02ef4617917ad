//! The verifiers as a function of their own.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::judge::TaskText;
use crate::kernel::{Function, Info, Plugin};
use crate::llm::{Completion, Message, Prompt};
use crate::run::{Ctx, Result};
use crate::services::Services;
use crate::strategy::{Reading, SampleRequest, read};
use crate::verify::{Author, Subject, Verdict, VerifierSpec};

const PLUGIN: Plugin = Plugin {
    name: "verify",
    description: "Checks a text without asking for a new one.",
};

pub struct Check(pub Services);

#[derive(Deserialize, ToSchema)]
pub struct Input {
    /// The reply to check.
    text: String,
    /// Checks that the text must all pass.
    /// @verifiers
    #[schema(min_items = 1, max_items = 16)]
    verifiers: Vec<VerifierSpec>,
    /// The question that the text answers, for a judge or a webhook.
    prompt: Option<String>,
    #[serde(flatten)]
    reading: Reading,
    /// Privacy, routing and reasoning fields for a judge's request, such as `store` or `provider`.
    /// @caller_only
    #[schema(value_type = Option<Object>)]
    extra_body: Option<Map<String, Value>>,
}

#[derive(Serialize, ToSchema)]
pub struct Output {
    #[serde(flatten)]
    verdict: Verdict,
    /// The final answer that was read, in canonical form.
    #[schema(required)]
    answer: Option<String>,
    /// Every degradation, in plain words; absent when there was none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Function for Check {
    const INFO: Info = Info::new(
        PLUGIN,
        "check",
        "Runs verifiers on a text, and says whether it passes and why not.",
        r#"{"text": "45 + 12 - 7 = 50", "verifiers": [{"type": "answer", "expected": 50}]}"#,
    );
    type Input = Input;
    type Output = Output;

    async fn call(&self, cx: &Ctx, input: Input) -> Result<Output> {
        let reader = input.reading.reader()?;
        let request = SampleRequest {
            extra_body: input.extra_body,
            ..SampleRequest::default()
        };
        let params = request.params()?;
        for name in params.extra.answer_fields() {
            cx.warn(format!(
                "`extra_body.{name}` shapes an answer, so no judge is sent it."
            ));
        }
        let author = Author {
            model: None,
            judge: None,
            params: &params,
        };
        let verifiers = self
            .0
            .verifiers
            .compile(cx, &input.verifiers, &reader, author)
            .await?;

        let reply = Completion {
            text: input.text,
            ..Completion::default()
        };
        let question = Message::user(input.prompt.unwrap_or_default());
        let task = TaskText::new(Prompt::new(vec![question]));
        let mut subject = Subject {
            task: &task,
            text: &reply.text,
            ballot: read(&reader, &reply).await?,
            index: 0,
            peers: 1,
        };
        let verdict = verifiers.verify(cx, &mut subject).await?;
        Ok(Output {
            verdict,
            answer: subject.ballot.answer().map(String::from),
            warnings: cx.warnings(),
        })
    }
}
