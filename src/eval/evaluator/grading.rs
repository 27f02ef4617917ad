//! The evaluator's use of the answer key: its gold answers, then its verifiers.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Evaluator, QuestionState};
use crate::eval::contender::Contender;
use crate::eval::grade::{Comparison, compare};
use crate::eval::question::Question;
use crate::eval::reply::Reply;
use crate::eval::results::{Cause, Miss, Trial};
use crate::eval::view::CacheView;
use crate::kernel::Arguments;
use crate::llm::Params;
use crate::run::{Budget, Caller, Ctx, Error, Result};
use crate::verify::{Author, VerifierSpec};

impl Evaluator {
    /// Fails if any of the question's verifiers could not do its work.
    pub async fn check_verifiers(&self, question: &Question) -> Result<()> {
        let verifiers = question.answer_key.all_verifiers();
        if verifiers.is_empty() {
            return Ok(());
        }
        let mut arguments = json!({"text": "", "verifiers": verifiers});
        self.verify_function.arguments.check(&mut arguments)?;
        let specs: Vec<VerifierSpec> = Arguments::typed(arguments["verifiers"].take())?;
        let has_judge = specs
            .iter()
            .any(|spec| matches!(spec, VerifierSpec::Judge { .. }));
        if has_judge && self.runner.backend.is_replay() {
            return Err(Error::invalid(
                "a `judge` verifier needs fresh calls: run without --replay",
            ));
        }
        let cx = Ctx::new("eval".into(), Caller::Operator, Budget::default());
        let reader = self.baseline.reader(question.kind);
        let author = Author {
            model: None,
            judge: None,
            params: &Params::default(),
        };
        self.runner
            .app
            .services
            .verifiers
            .compile(&cx, &specs, reader, author)
            .await?;
        Ok(())
    }

    /// A reply is right if it is whole, gives the expected answer and passes the verifiers.
    pub(super) async fn grade(
        &self,
        contender: &Contender,
        state: &mut QuestionState,
        reply: &Reply,
    ) -> Result<Trial> {
        let assurance = &reply.assurance;
        let has_no_answer = assurance.cut_off || assurance.refused;
        let text = if has_no_answer { "" } else { &reply.text };
        let mut comparison = compare_reply(contender, &state.question, text);
        if state.question.answer_key.expected.is_empty() {
            comparison.answer = reply.answer.clone();
        }
        let (cause, detail) = if assurance.cut_off {
            (Some(Cause::CutOff), None)
        } else if assurance.refused || (assurance.declined && !comparison.is_match) {
            (Some(Cause::Declined), None)
        } else if !comparison.is_match && comparison.answer.is_none() {
            (Some(Cause::Unreadable), None)
        } else if !comparison.is_match {
            (Some(Cause::Wrong), None)
        } else {
            match self.verifiers_feedback(state, text).await {
                Ok(None) => (None, None),
                Ok(feedback) => (Some(Cause::Verifier), feedback),
                Err(error) => {
                    self.runner.backend.ensure_not_halted()?;
                    let detail = format!("the reply could not be graded: {error}");
                    (Some(Cause::Failed), Some(detail))
                }
            }
        };
        Ok(Trial {
            comparison,
            miss: cause.map(|cause| Miss::new(cause, detail, &reply.text)),
            ..Trial::default()
        })
    }

    /// Why `text` fails the answer key's verifiers. None when it passes.
    async fn verifiers_feedback(
        &self,
        state: &mut QuestionState,
        text: &str,
    ) -> Result<Option<String>> {
        let question = &state.question;
        let verifiers = question.answer_key.all_verifiers();
        if verifiers.is_empty() {
            return Ok(None);
        }
        if let Some(feedback) = state.verdicts.get(text) {
            return Ok(feedback.clone());
        }
        let mut input = json!({
            "text": text,
            "verifiers": verifiers,
            "prompt": question.text,
            "answer_kind": question.kind,
        });
        for (name, value) in &self.reading_arguments {
            input[name] = value.clone();
        }
        let view = Arc::new(CacheView::new(state.cache.clone(), Arc::default(), 0));
        let envelope = self
            .runner
            .invoke(&self.verify_function, input, view)
            .await
            .map_err(|failure| failure.error)?;
        let output: Value = serde_json::from_str(envelope.output.get()).map_err(Error::internal)?;
        let feedback = output["feedback"].as_str().unwrap_or_default();
        let feedback = (output["passed"] != true).then(|| feedback.to_owned());
        state.verdicts.insert(text.into(), feedback.clone());
        Ok(feedback)
    }
}

pub(super) fn compare_reply(contender: &Contender, question: &Question, reply: &str) -> Comparison {
    compare(&question.answer_key, contender.reader(question.kind), reply)
}
