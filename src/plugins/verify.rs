//! The verifiers as a function of their own.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::answer::{Kind, Reader};
use crate::kernel::{Function, Info, Plugin};
use crate::llm::Sampling;
use crate::run::{Ctx, Error, Result};
use crate::verify::{Spec, Subject, Verdict, Verifiers, examine};

const PLUGIN: Plugin = Plugin {
    name: "verify",
    description: "Checks a text without asking for a new one.",
};

pub struct Check(pub Verifiers);

#[derive(Deserialize, ToSchema)]
pub struct Input {
    /// The reply to check.
    text: String,
    /// Checks that the text must all pass.
    #[schema(min_items = 1, max_items = 16)]
    verifiers: Vec<Spec>,
    /// The question that the text answers, for a judge or a webhook.
    prompt: Option<String>,
    /// What kind of final answer to read from the text.
    #[serde(default)]
    #[schema(default = "auto")]
    answer_kind: Kind,
    /// A regular expression whose one group is the final answer.
    #[schema(max_length = 1000)]
    answer_pattern: Option<String>,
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
        let reader = Reader::new(input.answer_kind, input.answer_pattern.as_deref());
        let reader =
            reader.map_err(|cause| Error::invalid(cause.to_string()).at("answer_pattern"))?;
        let checks = self
            .0
            .compile(cx, &input.verifiers, input.answer_kind, None)
            .await?;
        let own_reader = reader.clone();
        let mut subject = Subject {
            prompt: input.prompt.as_deref().unwrap_or_default(),
            text: &input.text,
            reader: &reader,
            answer: examine(&input.text, move |text| own_reader.read(text)).await?,
            sampling: Sampling::default(),
            peers: 1,
        };
        let verdict = checks.verify(cx, &mut subject).await?;
        Ok(Output {
            verdict,
            answer: subject.answer.map(|answer| answer.canonical().into()),
            warnings: cx.warnings(),
        })
    }
}
