//! The step that draws samples, in waves of calls that start together.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::timeout_at;

use super::job::Job;
use super::read::{read, read_option};
use super::sample::Sample;
use super::stragglers::Stragglers;
use super::tally::Select;
use crate::llm::{Chat, Completion, Model, Prompt, Wanted};
use crate::run::event::NumberedCandidate;
use crate::run::{Ctx, Error, Event, Result};
use crate::verify::{Subject, Verdict};

/// One sample to draw.
#[derive(Clone)]
pub struct Draw<'a> {
    model: &'a Model,
    prompt: Arc<Prompt>,
    wants_logprobs: bool,
    has_fallback: bool,
}

impl<'a> Draw<'a> {
    pub fn new(model: &'a Model, prompt: Arc<Prompt>) -> Self {
        Self {
            model,
            prompt,
            wants_logprobs: false,
            has_fallback: false,
        }
    }

    pub fn with_logprobs(self, wants_logprobs: bool) -> Self {
        Self {
            wants_logprobs,
            ..self
        }
    }

    /// `has_fallback` is whether another model is asked if this one fails.
    pub fn with_fallback(self, has_fallback: bool) -> Self {
        Self {
            has_fallback,
            ..self
        }
    }

    fn chat(&self, job: &Job, position: Position) -> Chat {
        let mut chat = Chat {
            candidate: Some(position.index),
            peers: position.peers,
            wanted: Wanted::Sample,
            has_fallback: self.has_fallback,
            ..job.params.chat(self.prompt.clone(), position.index)
        };
        if self.wants_logprobs {
            chat.extra = Arc::new(chat.extra.with_logprobs());
        }
        chat
    }
}

/// Draws a job's samples, numbers them in launch order and keeps those that came.
pub struct Sampler<'a> {
    cx: &'a Ctx,
    job: &'a Job,
    samples: Vec<Sample>,
    launched: usize,
    launched_by_model: BTreeMap<Arc<str>, usize>,
    /// How the samples will be voted on, if all that matters of them is the winner.
    vote: Option<Select>,
    abandoned: usize,
}

/// Where a sample stands in the run.
#[derive(Clone, Copy)]
struct Position {
    index: usize,
    /// The size of its wave.
    peers: usize,
}

impl<'a> Sampler<'a> {
    pub fn new(cx: &'a Ctx, job: &'a Job) -> Self {
        Self {
            cx,
            job,
            samples: Vec::new(),
            launched: 0,
            launched_by_model: BTreeMap::new(),
            vote: None,
            abandoned: 0,
        }
    }

    /// A sampler that does not wait long for a call that cannot change the winner of this vote.
    pub fn for_vote(cx: &'a Ctx, job: &'a Job, select: Select) -> Self {
        Self {
            vote: Some(select),
            ..Self::new(cx, job)
        }
    }

    /// How many calls it has not waited for.
    pub fn abandoned(&self) -> usize {
        self.abandoned
    }

    /// Draws a wave that `job` verifies, and hands it over. It fails if none of its samples came.
    pub async fn draw_apart(&mut self, job: &Job, draws: Vec<Draw<'_>>) -> Result<Vec<Sample>> {
        let mut apart = Sampler {
            launched: self.launched,
            launched_by_model: std::mem::take(&mut self.launched_by_model),
            ..Sampler::new(self.cx, job)
        };
        let result = apart.draw_wave(draws).await.map(drop);
        (self.launched, self.launched_by_model) = (apart.launched, apart.launched_by_model);
        result.map(|()| apart.samples)
    }

    /// How many samples have been asked for, whether or not they came.
    pub fn launched(&self) -> usize {
        self.launched
    }

    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    pub fn into_samples(self) -> Vec<Sample> {
        self.samples
    }

    /// Draws one sample from the job's model. None when it did not come and an earlier one did.
    pub async fn draw(&mut self, prompt: Arc<Prompt>) -> Result<Option<&mut Sample>> {
        let draw = Draw::new(&self.job.model, prompt);
        Ok(self.draw_wave(vec![draw]).await?.first_mut())
    }

    /// Makes all the `draws` at once, and returns the samples that came. A failed call is a
    /// warning, unless the sampler is left with no sample at all.
    pub async fn draw_wave(&mut self, draws: Vec<Draw<'_>>) -> Result<&mut [Sample]> {
        let (kept_before, peers) = (self.samples.len(), draws.len());
        let vote = self.vote.filter(|_| kept_before + peers > 2);
        let mut stragglers =
            vote.and_then(|select| Stragglers::watch(self.job, select, &self.samples));
        let cutoff = stragglers.as_ref().map(|watch| watch.cutoff.clone());
        let wave = FuturesUnordered::new();
        for (place, draw) in draws.into_iter().enumerate() {
            let position = Position {
                index: self.launched,
                peers,
            };
            let model = draw.model.name().clone();
            let repeat = self.launched_by_model.entry(model).or_default();
            let chat = Chat {
                repeat: *repeat,
                cutoff: cutoff.clone(),
                ..draw.chat(self.job, position)
            };
            let sample = draw_sample(self.cx, self.job, draw.model.chat(self.cx, chat), position);
            wave.push(sample.map(move |result| (place, result)));
            *repeat += 1;
            self.launched += 1;
        }
        let results = self.gather(wave, stragglers.as_mut()).await?;
        self.abandoned += cutoff.map_or(0, |cutoff| cutoff.abandoned());
        let mut errors = Vec::new();
        self.samples.reserve(peers);
        for result in results.into_iter().flatten() {
            match result {
                Ok(sample) => self.samples.push(sample),
                Err(error) => errors.push(error),
            }
        }
        if let Some(cause) = main_cause(&errors) {
            if self.samples.is_empty() {
                return Err(cause.clone());
            }
            self.cx.warn(match peers {
                1 => format!("A sample did not come: {cause}"),
                _ => format!("{} of {peers} samples did not come: {cause}", errors.len()),
            });
        }
        Ok(&mut self.samples[kept_before..])
    }

    /// The results of a wave's calls, in launch order. Each call gives its place with its result.
    async fn gather(
        &self,
        mut wave: FuturesUnordered<impl Future<Output = (usize, Result<Sample>)>>,
        mut stragglers: Option<&mut Stragglers>,
    ) -> Result<Vec<Option<Result<Sample>>>> {
        let size = wave.len();
        // It takes no room until a result has come.
        let mut results: Vec<Option<Result<Sample>>> = Vec::new();
        loop {
            let next = match stragglers.as_ref().and_then(|watch| watch.next_review()) {
                Some(time) => timeout_at(time, wave.next()).await,
                None => Ok(wave.next().await),
            };
            match (next, &mut stragglers) {
                (Ok(Some((place, result))), stragglers) => {
                    if let Some(watch) = stragglers {
                        watch.call_ended(result.as_ref().ok());
                    }
                    results.resize_with(size, || None);
                    results[place] = Some(result);
                }
                (Err(_), Some(watch)) => {
                    let of_wave = results.iter().map(|result| result.as_ref()?.as_ref().ok());
                    let places = self.samples.iter().map(Some).chain(of_wave).collect();
                    Box::pin(watch.review(self.cx, places, wave.len())).await?;
                }
                _ => return Ok(results),
            }
        }
    }

    /// Reads, verifies and keeps a reply that was come by in another way.
    pub async fn add(&mut self, completion: Completion) -> Result<()> {
        let position = Position {
            index: self.launched,
            peers: 1,
        };
        self.launched += 1;
        self.samples
            .push(assess(self.cx, self.job, completion, position).await?);
        Ok(())
    }
}

/// A provider's fault explains more than the budget that its retries used up.
pub fn main_cause(errors: &[Error]) -> Option<&Error> {
    let not_budget = errors.iter().find(|error| !error.kind.is_lack_of_funds());
    not_budget.or(errors.first())
}

async fn draw_sample(
    cx: &Ctx,
    job: &Job,
    reply: impl Future<Output = Result<Completion>>,
    position: Position,
) -> Result<Sample> {
    let completion = reply.await?;
    tracing::debug!(
        index = position.index,
        model = &*completion.model,
        cost_usd = completion.cost_usd,
        "sample drawn"
    );
    // Boxed, so that a sample carries this large future only once its reply has come.
    Box::pin(assess(cx, job, completion, position)).await
}

/// Reads and verifies a reply, and announces it as a candidate.
async fn assess(cx: &Ctx, job: &Job, completion: Completion, position: Position) -> Result<Sample> {
    let mut sample = read_and_verify(cx, job, completion, position).await?;
    sample.index = Some(position.index);
    cx.emit(|| {
        Event::Candidate(NumberedCandidate {
            candidate: sample.clone().into(),
            index: position.index,
        })
    });
    Ok(sample)
}

/// Reads and verifies a reply that is no candidate. `index` picks a judge's seed.
pub(super) async fn examine_reply(
    cx: &Ctx,
    job: &Job,
    reply: Completion,
    index: usize,
) -> Result<Sample> {
    read_and_verify(cx, job, reply, Position { index, peers: 1 }).await
}

async fn read_and_verify(
    cx: &Ctx,
    job: &Job,
    completion: Completion,
    position: Position,
) -> Result<Sample> {
    let mut sample = Sample {
        ballot: read(&job.reader, &completion).await?,
        ..Sample::unread(completion)
    };
    if sample.declines()
        && let Some(option) = Box::pin(read_option(job, &sample.completion)).await?
    {
        sample.ballot.content = option;
    }
    if sample.is_cut_off() {
        cx.warn(
            "A sample was cut off by the token limit, so it gives no answer. A higher max_tokens \
             may help.",
        );
    }
    if job.has_verifiers() {
        // Boxed, so that a run without verifiers does not carry this large future for each sample.
        sample.verdict = Box::pin(verify(cx, job, &mut sample, position)).await;
    }
    Ok(sample)
}

/// None when a verifier could not do its work. A verifier may correct the sample's answer.
async fn verify(cx: &Ctx, job: &Job, sample: &mut Sample, position: Position) -> Option<Verdict> {
    if sample.is_cut_off() {
        return Some(Verdict::fail("The reply was cut off. Be briefer."));
    }
    if sample.completion.is_refusal() {
        return Some(Verdict::fail("The reply was a refusal."));
    }
    let tool_calls = sample.tool_calls_as_json();
    let mut subject = Subject {
        task: &job.task_text,
        text: tool_calls.as_deref().unwrap_or(&sample.completion.text),
        ballot: std::mem::take(&mut sample.ballot),
        index: position.index,
        peers: position.peers,
    };
    let verdict = job.verifiers.verify(cx, &mut subject).await;
    sample.ballot = subject.ballot;
    verdict
        .inspect_err(|error| cx.warn(format!("A sample was not verified: {error}")))
        .ok()
}
