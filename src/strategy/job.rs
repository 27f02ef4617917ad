//! A task made ready to run: checked, with its model found and its verifiers compiled, before
//! anything is spent.

use std::sync::Arc;

use minijinja::context;

use super::labels::name_labels;
use super::task::Task;
use crate::ballot::BallotReader;
use crate::judge::{Judge, TaskText};
use crate::llm::{Message, Model, Params, Prompt, render};
use crate::run::{Ctx, Result};
use crate::services::Services;
use crate::verify::{Author, VerifierSpec, Verifiers};

#[derive(Clone)]
pub struct Job {
    pub services: Services,
    /// The model that the task names. A strategy may draw from others too.
    pub model: Model,
    /// The prompt of a first attempt.
    pub prompt: Arc<Prompt>,
    pub task_text: Arc<TaskText>,
    pub params: Params,
    pub reader: BallotReader,
    pub verifiers: Verifiers,
    pub review_below: Option<f64>,
    verifier_specs: Option<Arc<[VerifierSpec]>>,
    /// The judge that `judge_model` names.
    named_judge: Option<Judge>,
}

impl Job {
    pub async fn new(cx: &Ctx, services: &Services, mut task: Task) -> Result<Self> {
        let reader = task.reading.reader()?;
        let params = task.request.params()?;
        let model_name = task.request.model.take();
        let lessons = task.request.lessons.take().unwrap_or_default();
        let mut messages = task.request.into_messages()?;
        name_labels(&reader, &mut messages).await?;
        let mut own_instructions = None;
        if !lessons.is_empty() {
            // Lessons are advice to the writer, and no part of the task.
            own_instructions = Some(TaskText::instructions_in(messages.iter()));
            let advice = render(include_str!("lessons.txt"), context! { lessons })?;
            Message::append_instruction(&mut messages, advice);
        }

        let model = services.llm.model(cx, model_name.as_deref()).await?;
        let prompt = Prompt::new(messages);
        let task_text = TaskText::new(prompt.clone());
        let task_text = match own_instructions {
            Some(instructions) => task_text.with_instructions(instructions),
            None if params.extra.precedes_messages() => task_text,
            None => task_text.cached_by(model.name().clone()),
        };
        let mut job = Self {
            services: services.clone(),
            model,
            prompt,
            task_text: Arc::new(task_text),
            params,
            reader,
            verifiers: Verifiers::default(),
            review_below: task.review_below,
            verifier_specs: task.verifiers.map(Arc::from),
            named_judge: None,
        };
        if let Some(name) = &task.judge_model {
            let judge = job.judge_named(cx, Some(name)).await;
            job.named_judge = Some(judge.map_err(|error| error.at("judge_model"))?);
        }
        job.compile_verifiers(cx).await?;
        Ok(job)
    }

    /// This job as if its task named `model`, which then also judges, unless another is named for
    /// that.
    pub async fn on_model(&self, cx: &Ctx, model: Model) -> Result<Self> {
        let mut job = Self {
            model,
            ..self.clone()
        };
        if job.model.name() != self.model.name() {
            job.compile_verifiers(cx).await?;
        }
        Ok(job)
    }

    async fn compile_verifiers(&mut self, cx: &Ctx) -> Result<()> {
        if let Some(specs) = &self.verifier_specs {
            let author = Author {
                model: Some(&self.model),
                judge: Some(&self.judge()),
                params: &self.params,
            };
            let factory = &self.services.verifiers;
            self.verifiers = factory.compile(cx, specs, &self.reader, author).await?;
        }
        Ok(())
    }

    /// The models with these names or, with no names, the task's own.
    pub async fn models_named(&self, cx: &Ctx, names: &[String]) -> Result<Vec<Model>> {
        let mut models = Vec::new();
        for name in names {
            models.push(self.services.llm.model(cx, Some(name)).await?);
        }
        if models.is_empty() {
            models.push(self.model.clone());
        }
        Ok(models)
    }

    pub fn has_verifiers(&self) -> bool {
        !self.verifiers.is_empty()
    }

    /// `judge_model` as a judge, or else the task's own model.
    pub fn judge(&self) -> Judge {
        self.named_judge.clone().unwrap_or_else(|| self.own_judge())
    }

    /// The task's own model, to be asked about its own replies.
    pub fn own_judge(&self) -> Judge {
        Judge::new(self.model.clone(), &self.params)
    }

    /// The model called `name` as a judge, or else [`Self::judge`].
    pub async fn judge_named(&self, cx: &Ctx, name: Option<&str>) -> Result<Judge> {
        if name.is_none() {
            return Ok(self.judge());
        }
        let model = self.services.llm.model(cx, name).await?;
        Ok(Judge::of_author(cx, model, &self.model, &self.params))
    }
}
