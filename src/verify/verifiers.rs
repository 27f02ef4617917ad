//! Runs a caller's compiled verifiers on a reply.

use std::sync::Arc;

use tracing::{Instrument, debug_span};

use super::json_schema::JsonSchema;
use super::pattern::Pattern;
use super::rubric::Rubric;
use super::verdict::{Subject, Verdict};
use super::webhook::WebhookClient;
use crate::answer::{Arithmetic, visible};
use crate::ballot::{Content, Gold, Grade};
use crate::judge::Judge;
use crate::offload::{examine, off_thread};
use crate::run::{Ctx, Error, ErrorKind, Result, excerpt};
use crate::sandbox::Sandbox;
use crate::telemetry;

#[derive(Clone, Default)]
pub struct Verifiers(Vec<Verifier>);

#[derive(Clone, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Verifier {
    Answer(Arc<Gold>),
    Regex(Arc<Pattern>),
    JsonSchema(Arc<JsonSchema>),
    Expression(Arc<Arithmetic>),
    Tests {
        sandbox: Arc<Sandbox>,
        code: Arc<str>,
        starter: Arc<str>,
    },
    Webhook(WebhookClient),
    Judge(Rubric),
}

impl Verifiers {
    pub(super) fn new(mut verifiers: Vec<Verifier>) -> Self {
        // Judges go last, since a reply that cannot pass any more is not worth a call.
        verifiers.sort_by_key(Verifier::costs_a_call);
        Self(verifiers)
    }

    /// One verifier: `judge`, going by `rubric`.
    pub fn judged_by(judge: Judge, rubric: &str) -> Self {
        Self(vec![Verifier::Judge(Rubric::new(judge, rubric))])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An error means that a verifier could not do its work, and says nothing about the reply. A
    /// reply that another verifier failed has failed all the same.
    pub async fn verify(&self, cx: &Ctx, subject: &mut Subject<'_>) -> Result<Verdict> {
        let mut total_score = 0.0;
        let mut failures = Vec::new();
        let mut outage = None;
        for verifier in &self.0 {
            if verifier.costs_a_call() && (!failures.is_empty() || outage.is_some()) {
                break;
            }
            let span = debug_span!("verifier", kind = <&str>::from(verifier));
            telemetry::describe_verifier(&span, verifier.into());
            match verifier.verify(cx, subject).instrument(span.clone()).await {
                Ok(verdict) => {
                    span.in_scope(|| tracing::debug!(verdict.passed, "reply verified"));
                    telemetry::record_verdict(&span, verdict.passed, verdict.score);
                    total_score += verdict.score;
                    if !verdict.passed {
                        failures.push(verdict.feedback);
                    }
                }
                Err(error) => {
                    telemetry::record_failure(&span, error.kind.code());
                    outage = outage.or(Some(error));
                }
            }
        }
        match outage {
            Some(error) if failures.is_empty() => return Err(error),
            Some(error) => cx.warn(format!("A verifier could not do its work: {error}")),
            None => {}
        }
        Ok(Verdict {
            passed: failures.is_empty(),
            score: total_score / self.0.len().max(1) as f64,
            feedback: failures.join("\n"),
        })
    }
}

impl Verifier {
    fn costs_a_call(&self) -> bool {
        matches!(self, Self::Judge(_))
    }

    async fn verify(&self, cx: &Ctx, subject: &mut Subject<'_>) -> Result<Verdict> {
        match self {
            Self::Answer(gold) => compare(gold.clone(), subject).await,
            Self::Regex(pattern) => {
                let pattern = pattern.clone();
                examine(visible(subject.text), move |text| pattern.verify(text)).await
            }
            Self::Expression(arithmetic) => {
                let arithmetic = arithmetic.clone();
                let checked = examine(subject.text, move |text| arithmetic.check(text)).await?;
                Ok(checked.map_or_else(Verdict::fail, |_| Verdict::PASS))
            }
            Self::JsonSchema(schema) => {
                // A schema can be slow on a text of any size.
                let (schema, text) = (schema.clone(), subject.text.to_owned());
                off_thread(move || schema.verify(&text))
                    .await?
                    .map_err(Error::internal)
            }
            Self::Tests {
                sandbox,
                code,
                starter,
            } => {
                let tests = Box::pin(sandbox.run_tests(starter, visible(subject.text), code));
                let report = cx.within_deadline(tests).await?;
                let report = report.map_err(|cause| ErrorKind::Unavailable.because(cause))?;
                Ok(Verdict {
                    passed: report.passed,
                    score: report.score,
                    feedback: report.feedback,
                })
            }
            Self::Webhook(webhook) => {
                cx.within_deadline(Box::pin(webhook.verify(subject)))
                    .await?
            }
            Self::Judge(rubric) => Box::pin(rubric.verify(cx, subject)).await,
        }
    }
}

async fn compare(gold: Arc<Gold>, subject: &mut Subject<'_>) -> Result<Verdict> {
    let grade = examine(subject.text, move |text| gold.grade(text)).await?;
    let verdict = match grade.found.answer() {
        _ if grade.is_right => Verdict::PASS,
        Some(wrong) => {
            let wrong = excerpt(wrong, 200);
            Verdict::fail(format!("The final answer {wrong} is wrong."))
        }
        None => Verdict::fail("No final answer could be found. End the reply with it."),
    };
    if reads_better(&grade, &subject.ballot.content) {
        subject.ballot.content = grade.found;
    }
    Ok(verdict)
}

/// Grading knows what kind of answer to look for, and so may find one that the vote's reading did
/// not. It never replaces a label, a webhook's answer, or an object with the same object.
fn reads_better(grade: &Grade, read: &Content) -> bool {
    let Content::Value(found) = &grade.found else {
        return false;
    };
    match read {
        Content::Exact(_) => false,
        Content::Object(_) => grade.is_right && read.answer() != Some(found.canonical()),
        Content::Code(_) | Content::Refusal => grade.is_right,
        _ => true,
    }
}
