//! Goes from stage to stage: draws each one's samples, and passes over a stage that fails.

use super::arguments::Stage;
use crate::llm::Model;
use crate::run::{Ctx, Error, Event, Result, event};
use crate::strategy::weights::Weights;
use crate::strategy::{Draw, Job, Sample, Sampler, main_cause};

/// A stage that is ready to run.
pub struct ReadyStage {
    pub index: usize,
    /// On the stage's first model. Each stage judges for itself, so none needs another's provider.
    pub job: Job,
    models: Vec<Model>,
    pub n: usize,
    pub accept: f64,
    pub is_last: bool,
}

/// A model that cannot be used is refused here, before another is paid.
pub async fn prepare_stages(cx: &Ctx, job: &Job, stages: &[Stage]) -> Result<Vec<ReadyStage>> {
    let mut ready = Vec::new();
    for (index, stage) in stages.iter().enumerate() {
        let models = job.models_named(cx, stage.models()).await;
        let models = models.map_err(|error| error.at(format_args!("stages[{index}]")))?;
        ready.push(ReadyStage {
            index,
            job: job.on_model(cx, models[0].clone()).await?,
            models,
            n: stage.n(),
            accept: stage.accept(),
            is_last: index + 1 == stages.len(),
        });
    }
    Ok(ready)
}

impl ReadyStage {
    /// The event for its end, with no figures yet.
    pub fn event(&self, accepted: bool) -> event::Stage {
        event::Stage {
            index: self.index,
            models: self.model_names(),
            support: None,
            chance: None,
            accepted,
            error: None,
        }
    }

    fn model_names(&self) -> Vec<String> {
        let asked = self.models.iter().take(self.n);
        asked.map(|model| model.name().to_string()).collect()
    }
}

pub struct Climb<'a> {
    cx: &'a Ctx,
    pub stages: &'a [ReadyStage],
    sampler: Sampler<'a>,
    next: usize,
    failures: Vec<Error>,
}

impl<'a> Climb<'a> {
    pub fn new(cx: &'a Ctx, job: &'a Job, stages: &'a [ReadyStage]) -> Self {
        Self {
            cx,
            stages,
            sampler: Sampler::new(cx, job),
            next: 0,
            failures: Vec::new(),
        }
    }

    /// The next stage that gives any samples. None when the stages, the budget or the time have run
    /// out. A model is asked for log-probabilities only if `weights` use them.
    pub async fn next_stage(
        &mut self,
        weights: Option<&Weights>,
    ) -> Option<(&'a ReadyStage, Vec<Sample>)> {
        while let Some(stage) = self.stages.get(self.next)
            && self.cx.shortage().is_none()
        {
            self.next += 1;
            let turns = stage.models.iter().cycle().take(stage.n);
            let draws = turns.map(|model| {
                let draw = Draw::new(model, stage.job.prompt.clone()).with_fallback(!stage.is_last);
                draw.with_logprobs(weights.is_some_and(|it| it.uses_logprobs_of(model.name())))
            });
            match self.sampler.draw_apart(&stage.job, draws.collect()).await {
                Ok(samples) => return Some((stage, samples)),
                Err(error) => self.pass_over(stage, error),
            }
        }
        None
    }

    fn pass_over(&mut self, stage: &ReadyStage, error: Error) {
        let (index, models) = (stage.index, stage.model_names().join(", "));
        self.cx
            .warn(format!("Stage {index} ({models}) gave no sample: {error}"));
        // An event would open the stream, after which a refused request is no longer a plain error.
        if !self.cx.is_start_awaited() {
            self.cx.emit(|| {
                Event::Stage(event::Stage {
                    error: Some(error.to_string()),
                    ..stage.event(false)
                })
            });
        }
        self.failures.push(error);
    }

    /// Why no stage gave a sample.
    pub fn failure(&self) -> Error {
        match main_cause(&self.failures) {
            Some(cause) if self.failures.len() > 1 => cause.clone().at("no stage gave a sample"),
            Some(cause) => cause.clone(),
            None => Error::internal("a cascade ran no stage"),
        }
    }
}
