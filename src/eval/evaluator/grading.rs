//! The evaluator's use of the answer key: its gold answers, then its verifiers.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Evaluator, QuestionState};
use crate::eval::cache::CacheView;
use crate::eval::contender::Contender;
use crate::eval::grade::{Comparison, compare};
use crate::eval::question::Question;
use crate::eval::results::Trial;
use crate::kernel::Arguments;
use crate::llm::Params;
use crate::run::{Budget, Caller, Ctx, Error, Result};
use crate::strategy::Outcome;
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
        if has_judge && self.backend.is_replay() {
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
        self.app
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
        output: &Outcome,
    ) -> Result<Trial> {
        let reply = &output.reply;
        let has_no_answer = reply.cut_off || reply.refused;
        let text = if has_no_answer { "" } else { &reply.text };
        let mut trial = Trial {
            comparison: compare_reply(contender, &state.question, text),
            ..Trial::default()
        };
        if state.question.answer_key.expected.is_empty() {
            trial.comparison.answer = output.answer.clone();
        }
        if has_no_answer || !trial.comparison.is_match {
            return Ok(trial);
        }
        match self.passes_verifiers(state, text).await {
            Ok(passed) => trial.is_right = passed,
            Err(error) => {
                self.backend.ensure_not_halted()?;
                trial.failure = Some(format!("the reply could not be graded: {error}"));
            }
        }
        Ok(trial)
    }

    async fn passes_verifiers(&self, state: &mut QuestionState, text: &str) -> Result<bool> {
        let question = &state.question;
        let verifiers = question.answer_key.all_verifiers();
        if verifiers.is_empty() {
            return Ok(true);
        }
        if let Some(passed) = state.verdicts.get(text) {
            return Ok(*passed);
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
            .invoke(&self.verify_function, input, view)
            .await
            .map_err(|failure| failure.error)?;
        let output: Value = serde_json::from_str(envelope.output.get()).map_err(Error::internal)?;
        let passed = output["passed"] == true;
        state.verdicts.insert(text.into(), passed);
        Ok(passed)
    }
}

pub(super) fn compare_reply(contender: &Contender, question: &Question, reply: &str) -> Comparison {
    compare(&question.answer_key, contender.reader(question.kind), reply)
}
