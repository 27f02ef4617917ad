//! A caller's verifiers, compiled before anything is spent, and run on each reply.

use std::sync::Arc;

use super::json_schema::Schema;
use super::judge::Judge;
use super::pattern::Pattern;
use super::spec::Literal;
use super::{Spec, Verdict, Verifiers, Webhook, examine, off_thread};
use crate::answer::{self, Answer, Arithmetic, Expected, Kind, Reader};
use crate::llm::Sampling;
use crate::run::{Ctx, Error, ErrorKind, Result, excerpt};
use crate::sandbox::{CheckTestsError, Sandbox};

#[derive(Clone, Default)]
pub struct Checks(Vec<Check>);

#[derive(Clone)]
enum Check {
    Answer(Arc<Expected>),
    Regex(Arc<Pattern>),
    JsonSchema(Arc<Schema>),
    Expression(Arc<Arithmetic>),
    Tests(Arc<Sandbox>, Arc<str>),
    Webhook(reqwest::Client, String, Webhook),
    Judge(Judge),
}

/// A reply under examination.
pub struct Subject<'a> {
    pub prompt: &'a str,
    pub text: &'a str,
    pub reader: &'a Reader,
    /// What `reader` finds in the text. A verifier that knows what to look for may find one where it did not.
    pub answer: Option<Answer>,
    /// For a judge's call.
    pub sampling: Sampling,
    pub peers: usize,
}

impl Verifiers {
    /// `model` judges where a verifier names no other.
    pub async fn compile(
        &self,
        cx: &Ctx,
        specs: &[Spec],
        kind: Kind,
        model: Option<&str>,
    ) -> Result<Checks> {
        let mut checks = Vec::new();
        for (index, spec) in specs.iter().enumerate() {
            let check = Box::pin(self.compile_one(cx, spec, kind, model)).await;
            checks.push(check.map_err(|error| error.at(format_args!("verifiers[{index}]")))?);
        }
        // Judges go last: a reply that has already failed is not worth a call.
        checks.sort_by_key(|check| matches!(check, Check::Judge(_)));
        Ok(Checks(checks))
    }

    async fn compile_one(
        &self,
        cx: &Ctx,
        spec: &Spec,
        kind: Kind,
        default_model: Option<&str>,
    ) -> Result<Check> {
        let in_field = |field: &'static str| {
            move |cause: String| Error::invalid(excerpt(&cause, 400)).at(field)
        };
        Ok(match spec {
            Spec::Answer { expected } => {
                let expected = expected.to_text().map_err(in_field("expected"))?;
                let expected =
                    examine(&expected, move |expected| Expected::new(expected, kind)).await?;
                Check::Answer(expected.map_err(in_field("expected"))?.into())
            }
            Spec::Regex { pattern } => {
                Check::Regex(Pattern::new(pattern).map_err(in_field("pattern"))?.into())
            }
            Spec::JsonSchema { schema } => {
                let schema = schema.clone().into();
                Check::JsonSchema(
                    off_thread(|| Schema::new(schema))
                        .await?
                        .map_err(in_field("schema"))?
                        .into(),
                )
            }
            Spec::Expression { equals, numbers } => {
                let equals = equals.to_text().map_err(in_field("equals"))?;
                let numbers = numbers
                    .as_ref()
                    .map(|numbers| numbers.iter().map(Literal::to_text).collect());
                let numbers: Option<Vec<String>> =
                    numbers.transpose().map_err(in_field("numbers"))?;
                Check::Expression(
                    Arithmetic::new(&equals, numbers.as_deref())
                        .map_err(Error::invalid)?
                        .into(),
                )
            }
            Spec::Judge { rubric, model } => Check::Judge(Judge::new(
                self.llm
                    .model(cx, model.as_deref().or(default_model))
                    .await?,
                rubric,
            )),
            Spec::Tests { code, .. } => {
                let refused = |cause: &str| {
                    ErrorKind::Unavailable.because(format!("tests cannot run here: {cause}"))
                };
                let sandbox = self.sandbox.as_ref().map_err(|cause| refused(cause))?;
                match cx.within_deadline(sandbox.check_tests(code)).await? {
                    Ok(()) => {}
                    Err(CheckTestsError::Invalid(cause)) => return Err(in_field("code")(cause)),
                    Err(CheckTestsError::Sandbox(error)) => {
                        return Err(refused(&error.to_string()));
                    }
                }
                Check::Tests(sandbox.clone(), code.as_str().into())
            }
            Spec::Webhook { name } => match self.webhooks.get(name) {
                Some(webhook) => {
                    Check::Webhook(self.llm.http().clone(), name.clone(), webhook.clone())
                }
                None => {
                    return Err(
                        Error::not_configured("webhook", name, self.webhooks.keys()).at("name")
                    );
                }
            },
        })
    }
}

impl Checks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An error means that a verifier could not do its work, and says nothing about the reply.
    pub async fn verify(&self, cx: &Ctx, subject: &mut Subject<'_>) -> Result<Verdict> {
        let (mut passed, mut total, mut feedback) = (true, 0.0, Vec::new());
        for check in &self.0 {
            if !passed && matches!(check, Check::Judge(_)) {
                break;
            }
            let verdict = check.run(cx, subject).await?;
            total += verdict.score;
            passed &= verdict.passed;
            feedback.extend((!verdict.passed).then_some(verdict.feedback));
        }
        Ok(Verdict {
            passed,
            score: total / self.0.len().max(1) as f64,
            feedback: feedback.join("\n"),
        })
    }
}

impl Check {
    async fn run(&self, cx: &Ctx, subject: &mut Subject<'_>) -> Result<Verdict> {
        let visible = answer::visible(subject.text);
        let result = match self.clone() {
            Self::Answer(expected) => {
                let reader = subject.reader.clone();
                let (is_right, found) =
                    examine(subject.text, move |text| expected.check(&reader, text)).await?;
                subject.answer = found.or(subject.answer.take());
                match (is_right, &subject.answer) {
                    (true, _) => Ok(()),
                    (_, Some(wrong)) => Err(format!(
                        "The final answer {} is wrong.",
                        excerpt(wrong.canonical(), 200)
                    )),
                    (_, None) => {
                        Err("No final answer could be found. End the reply with it.".into())
                    }
                }
            }
            Self::Regex(pattern) => examine(visible, move |text| pattern.check(text)).await?,
            Self::Expression(sum) => {
                examine(subject.text, move |text| sum.check(text).map(drop)).await?
            }
            Self::JsonSchema(schema) => {
                let text = subject.text.to_owned();
                off_thread(move || schema.check(&text)).await?
            }
            Self::Tests(sandbox, tests) => {
                let report = cx
                    .within_deadline(Box::pin(sandbox.run_tests(visible, &tests)))
                    .await?;
                let report =
                    report.map_err(|cause| ErrorKind::Unavailable.because(cause.to_string()))?;
                return Ok(Verdict {
                    passed: report.passed,
                    score: report.score,
                    feedback: report.feedback,
                });
            }
            Self::Webhook(http, name, webhook) => {
                let verdict = cx
                    .within_deadline(Box::pin(webhook.ask(&http, subject)))
                    .await?;
                return verdict
                    .map_err(|cause| Error::upstream(format!("the webhook `{name}` {cause}")));
            }
            Self::Judge(judge) => return Box::pin(judge.ask(cx, subject)).await,
        };
        Ok(Verdict::of(result))
    }
}
