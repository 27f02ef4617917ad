//! Compiles a caller's verifiers, so that a bad one is refused before anything is spent.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use super::json_schema::JsonSchema;
use super::pattern::Pattern;
use super::rubric::Rubric;
use super::spec::{Literal, VerifierSpec};
use super::verifiers::{Verifier, Verifiers};
use super::webhook::{Webhook, WebhookClient};
use crate::answer::Arithmetic;
use crate::ballot::{BallotReader, Gold};
use crate::judge::Judge;
use crate::llm::{Llm, Model, Params};
use crate::offload::{examine, off_thread};
use crate::run::{Ctx, Error, ErrorKind, Result, excerpt};
use crate::sandbox::{CheckTestsError, Sandbox, SandboxOff};

/// What the operator has provided for verifiers to use.
#[derive(Clone)]
pub struct VerifierFactory {
    pub llm: Llm,
    pub sandbox: Result<Arc<Sandbox>, SandboxOff>,
    pub webhooks: Arc<BTreeMap<String, Webhook>>,
}

/// How the replies to be verified are written. A judge takes its defaults from that.
#[derive(Clone, Copy)]
pub struct Author<'a> {
    /// None when the text is the caller's own.
    pub model: Option<&'a Model>,
    /// The judge of a verifier that names no model. None for the server's default model.
    pub judge: Option<&'a Judge>,
    pub params: &'a Params,
}

impl VerifierFactory {
    pub async fn compile(
        &self,
        cx: &Ctx,
        specs: &[VerifierSpec],
        reader: &BallotReader,
        author: Author<'_>,
    ) -> Result<Verifiers> {
        let mut verifiers = Vec::new();
        for (index, spec) in specs.iter().enumerate() {
            // Boxed, so that a run without verifiers does not carry this large future.
            let verifier = Box::pin(self.compile_one(cx, spec, reader, author)).await;
            verifiers.push(verifier.map_err(|error| error.at(format_args!("verifiers[{index}]")))?);
        }
        Ok(Verifiers::new(verifiers))
    }

    async fn compile_one(
        &self,
        cx: &Ctx,
        spec: &VerifierSpec,
        reader: &BallotReader,
        author: Author<'_>,
    ) -> Result<Verifier> {
        Ok(match spec {
            VerifierSpec::Answer { expected } => {
                let text = expected.to_text().map_err(in_field("expected"))?;
                let reader = reader.clone();
                let gold = examine(&text, move |text| Gold::new(text, &reader)).await?;
                Verifier::Answer(gold.map_err(|error| error.at("expected"))?.into())
            }
            VerifierSpec::Regex { pattern } => {
                Verifier::Regex(Pattern::new(pattern).map_err(in_field("pattern"))?.into())
            }
            VerifierSpec::JsonSchema { schema } => {
                let schema = schema.clone().into();
                let schema = off_thread(|| JsonSchema::new(schema)).await?;
                Verifier::JsonSchema(schema.map_err(in_field("schema"))?.into())
            }
            VerifierSpec::Expression { equals, numbers } => {
                Verifier::Expression(arithmetic(equals, numbers.as_deref())?.into())
            }
            VerifierSpec::Judge { rubric, model } => {
                if let (None, Some(judge)) = (model, author.judge) {
                    return Ok(Verifier::Judge(Rubric::new(judge.clone(), rubric)));
                }
                let model = self.llm.model(cx, model.as_deref()).await?;
                let judge = match author.model {
                    Some(writer) => Judge::of_author(cx, model, writer, author.params),
                    None => Judge::new(model, author.params),
                };
                Verifier::Judge(Rubric::new(judge, rubric))
            }
            VerifierSpec::Tests { code, starter, .. } => {
                self.tests(cx, code, starter.as_deref()).await?
            }
            VerifierSpec::Webhook { name } => {
                let Some(webhook) = self.webhooks.get(name) else {
                    let known = self.webhooks.keys();
                    return Err(Error::not_configured("webhook", name, known).at("name"));
                };
                Verifier::Webhook(WebhookClient {
                    name: name.clone(),
                    webhook: webhook.clone(),
                    http: self.llm.http().clone(),
                })
            }
        })
    }

    async fn tests(&self, cx: &Ctx, code: &str, starter: Option<&str>) -> Result<Verifier> {
        let sandbox = self.sandbox.as_ref().map_err(no_sandbox)?;
        match cx.within_deadline(sandbox.check_tests(code)).await? {
            Ok(()) => Ok(Verifier::Tests {
                sandbox: sandbox.clone(),
                code: code.into(),
                starter: starter.unwrap_or_default().into(),
            }),
            Err(CheckTestsError::Invalid(cause)) => Err(in_field("code")(cause)),
            Err(CheckTestsError::Sandbox(cause)) => Err(no_sandbox(cause)),
        }
    }
}

fn arithmetic(equals: &Literal, numbers: Option<&[Literal]>) -> Result<Arithmetic> {
    let equals = equals.to_text().map_err(in_field("equals"))?;
    let numbers = numbers.map(|numbers| numbers.iter().map(Literal::to_text).collect());
    let numbers: Option<Vec<String>> = numbers.transpose().map_err(in_field("numbers"))?;
    Arithmetic::new(&equals, numbers.as_deref()).map_err(Error::invalid)
}

fn no_sandbox(cause: impl Display) -> Error {
    ErrorKind::Unavailable.because(format!("tests cannot run here: {cause}"))
}

/// Turns a cause into the error of a verifier's field.
fn in_field<Cause: Display>(field: &'static str) -> impl Fn(Cause) -> Error {
    move |cause| Error::invalid(excerpt(&cause.to_string(), 400)).at(field)
}
