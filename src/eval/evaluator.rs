//! Puts one question to every contender and grades the replies. The key is used only once a run has ended.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::contender::{Contender, SINGLE};
use super::question::Question;
use super::record::Drawing;
use super::source::{Reader, Shelf, Source};
use crate::app::App;
use crate::kernel::{Arguments, Entry, Envelope, Failure};
use crate::run::{Budget, Ctx, Error, Result, Usage, excerpt};
use crate::strategy::Stop;
use crate::verify::Spec;

pub struct Bench {
    app: App,
    source: Arc<Source>,
    pub contenders: Vec<Contender>,
    drawing: Drawing,
    plain: Contender,
    grader: Arc<Entry>,
}

/// One run of one contender on one question.
#[derive(Default)]
pub struct Trial {
    pub is_right: bool,
    pub answer: Option<String>,
    pub agreement: Option<f64>,
    pub usage: Usage,
    pub elapsed_ms: Option<u64>,
    /// Why there is no graded reply.
    pub failure: Option<String>,
    /// The run wanted a call that its budget, its deadline or the record denied it.
    pub is_cut_short: bool,
    pub warnings: Vec<String>,
}

pub struct Marks {
    pub question: Question,
    /// One for each contender; None for the baseline, whose trials are `draws`.
    pub trials: Vec<Option<Trial>>,
    /// One plain call, tried on each of the question's samples.
    pub draws: Vec<Trial>,
}

/// The part of an outcome that is graded or reported.
#[derive(Deserialize)]
struct Reply {
    text: String,
    answer: Option<String>,
    agreement: Option<f64>,
    stop: Stop,
    warnings: Vec<String>,
    #[serde(default)]
    cut_off: bool,
}

/// What the runs on one question share.
struct Sitting<'a> {
    question: &'a Question,
    shelf: Arc<Shelf>,
    /// Whether a text passed the key's verifiers, which may be slow or paid for.
    verdicts: HashMap<String, bool>,
}

impl Bench {
    pub fn new(
        app: App,
        source: Arc<Source>,
        contenders: Vec<Contender>,
        drawing: Drawing,
    ) -> Result<Self> {
        let (plain, grader) = (
            Contender::parse(&app.registry, SINGLE)?,
            app.registry.find("verify/check")?.clone(),
        );
        Ok(Self {
            app,
            source,
            contenders,
            drawing,
            plain,
            grader,
        })
    }

    /// Fails on verifiers that could not do their work.
    pub async fn check(&self, question: &Question) -> Result<()> {
        let verifiers = question.key.all_verifiers();
        if verifiers.is_empty() {
            return Ok(());
        }
        let mut arguments = json!({"text": "", "verifiers": verifiers});
        self.grader.arguments.check(&mut arguments)?;
        let specs: Vec<Spec> = Arguments::typed(arguments["verifiers"].take())?;
        if self.source.is_replay() && specs.iter().any(|spec| matches!(spec, Spec::Judge { .. })) {
            return Err(Error::invalid(
                "a `judge` verifier needs fresh calls: run without --replay",
            ));
        }
        let cx = Ctx::new("eval".into(), Budget::default());
        self.app
            .verifiers
            .compile(&cx, &specs, question.kind, None)
            .await
            .map(drop)
    }

    /// Fails when the evaluation halts before the question is finished.
    pub async fn mark(&self, mut question: Question) -> Result<Marks> {
        self.source.check()?;
        let shelf = self.source.shelf(
            question.number,
            &question.text,
            std::mem::take(&mut question.samples),
        );
        let mut sitting = Sitting {
            question: &question,
            shelf,
            verdicts: HashMap::new(),
        };
        let mut trials = Vec::new();
        for contender in &self.contenders {
            trials.push(if contender.is_plain() {
                None
            } else {
                Some(self.trial(contender, &mut sitting, 0).await?)
            });
        }
        // The baseline goes last, when it has the most samples and costs nothing.
        let mut samples = self.source.plain_samples(&sitting.shelf);
        if samples.is_empty() && self.contenders.iter().any(Contender::is_plain) {
            samples.push(0);
        }
        let mut draws = Vec::new();
        for index in samples {
            draws.push(self.trial(&self.plain, &mut sitting, index).await?);
        }
        Ok(Marks {
            question,
            trials,
            draws,
        })
    }

    async fn trial(
        &self,
        contender: &Contender,
        sitting: &mut Sitting<'_>,
        offset: usize,
    ) -> Result<Trial> {
        let reader = Reader::new(&sitting.shelf, contender.shaping.clone(), offset);
        let result = self
            .invoke(
                &contender.function,
                self.input(contender, sitting.question),
                &reader,
            )
            .await;
        if reader.has_lacked() {
            self.source.check()?;
        }
        let envelope = match result {
            Ok(envelope) => envelope,
            Err(Failure { error, usage, .. }) => {
                return Ok(Trial {
                    failure: Some(error.detail),
                    usage: usage.unwrap_or_default(),
                    ..Trial::default()
                });
            }
        };
        let reply: Reply = serde_json::from_str(envelope.output.get()).map_err(Error::internal)?;
        let (mut is_right, mut answer, mut failure) = (!reply.cut_off, reply.answer, None);
        if let Some(expected) = sitting.question.key.expected.as_ref().filter(|_| is_right) {
            let (matches, found) =
                expected.check(&contender.reader(sitting.question.kind)?, &reply.text);
            (is_right, answer) = (matches, found.map(|found| found.canonical().into()));
        }
        if is_right {
            match self.passes(sitting, reply.text).await {
                Ok(passes) => is_right = passes,
                Err(error) => {
                    self.source.check()?;
                    (is_right, failure) = (
                        false,
                        Some(format!("the reply could not be graded: {error}")),
                    );
                }
            }
        }
        Ok(Trial {
            is_right,
            answer: answer.map(|answer| excerpt(&answer, 80).into()),
            agreement: reply.agreement,
            usage: envelope.usage,
            elapsed_ms: reader
                .spared_ms()
                .map(|spared| spared.saturating_add(envelope.elapsed_ms)),
            failure,
            is_cut_short: reader.has_lacked()
                || matches!(reply.stop, Stop::Budget | Stop::Deadline),
            warnings: reply.warnings,
        })
    }

    /// All that a strategy learns of a question.
    fn input(&self, contender: &Contender, question: &Question) -> Value {
        let mut input = self.drawing.arguments();
        input.insert("prompt".into(), json!(question.text));
        input.insert("answer_kind".into(), json!(question.kind));
        if !question.shown.is_empty() && !contender.is_one_call() {
            input.insert("verifiers".into(), json!(question.shown));
        }
        input.extend(contender.arguments.clone());
        // Otherwise a question that is asked twice would get the same samples twice.
        if let Some(seed) = input.get("seed").and_then(Value::as_i64) {
            input.insert(
                "seed".into(),
                json!(
                    seed.wrapping_mul(1_000_003)
                        .wrapping_add(question.number as i64)
                ),
            );
        }
        input.into()
    }

    async fn passes(&self, sitting: &mut Sitting<'_>, text: String) -> Result<bool> {
        let Question {
            key,
            text: prompt,
            kind,
            ..
        } = sitting.question;
        let verifiers = key.all_verifiers();
        if let Some(known) = verifiers
            .is_empty()
            .then_some(&true)
            .or(sitting.verdicts.get(&text))
        {
            return Ok(*known);
        }
        let input =
            json!({"text": text, "verifiers": verifiers, "prompt": prompt, "answer_kind": kind});
        let result = self
            .invoke(
                &self.grader,
                input,
                &Reader::new(&sitting.shelf, "".into(), 0),
            )
            .await;
        let output = result.map_err(|failure| failure.error)?.output;
        let passed =
            serde_json::from_str::<Value>(output.get()).map_err(Error::internal)?["passed"] == true;
        sitting.verdicts.insert(text, passed);
        Ok(passed)
    }

    async fn invoke(
        &self,
        function: &Entry,
        input: Value,
        reader: &Arc<Reader>,
    ) -> Result<Envelope, Failure> {
        let run = self.app.door.admit(function, input)?;
        self.source
            .serving(run.id().into(), reader, run.finish())
            .await
    }
}
