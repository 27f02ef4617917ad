//! Tree of Thoughts (Yao et al., 2023), breadth first: propose next steps, score them, keep the
//! best, then finish.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures_util::future::join_all;
use minijinja::context;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::judge::{Judge, conclusion};
use crate::kernel::{Info, Plugin};
use crate::llm::{Chat, Completion, FinishReason, Message, Params, Prompt, Wanted, render};
use crate::run::event::{SearchStep, Step};
use crate::run::{Ctx, Error, Event, Result, Shortage, excerpt};
use crate::strategy::{
    Decision, Draw, Job, Outcome, Sample, Sampler, Select, Stop, Strategy, Tally, decide,
};

const PLUGIN: Plugin = Plugin {
    name: "tree",
    description: "Tree of Thoughts: a search over steps of reasoning.",
};
const MAX_STEP_CHARS: usize = 1000;

#[derive(Deserialize, ToSchema)]
pub struct TreeSearch {
    /// How many lines of reasoning are kept at each level, and finished at the end.
    #[serde(default = "default_breadth")]
    #[schema(default = default_breadth, minimum = 1, maximum = 16)]
    breadth: usize,
    /// How many next steps are proposed for each line.
    #[serde(default = "default_branching")]
    #[schema(default = default_branching, minimum = 1, maximum = 16)]
    branching: usize,
    /// How many steps are taken before finishing.
    #[serde(default = "default_depth")]
    #[schema(default = default_depth, minimum = 1, maximum = 16)]
    depth: usize,
}

fn default_breadth() -> usize {
    2
}

fn default_branching() -> usize {
    3
}

fn default_depth() -> usize {
    2
}

/// The steps of one line of reasoning.
type Line = Vec<String>;

impl Strategy for TreeSearch {
    const NAME: &str = "tree";
    const INFO: Info = Info::new(
        PLUGIN,
        "search",
        "Proposes next steps, scores them and keeps the best, level by level, then finishes each \
         line that is left. Suits puzzles and plans where an early mistake is fatal. Costs up to 2 \
         x breadth x branching calls a level.",
        r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?",
            "breadth": 2, "branching": 2, "depth": 1}"#,
    );
    const SUPPORTS_TOOLS: bool = false;
    type Output = Outcome;

    async fn run(&self, cx: &Ctx, job: &Job) -> Result<Decision> {
        let mut lines = vec![Line::new()];
        for level in 0..self.depth {
            let stopped = format!("The search stopped after {level} of {} levels", self.depth);
            if cx.calls_left() < self.calls_to_extend_and_finish(lines.len()) {
                cx.ran_out_of(Shortage::Budget);
                cx.warn(format!("{stopped}, to keep calls for finishing."));
                break;
            }
            match self.propose(cx, job, &lines, level).await {
                Ok(longer) => lines = self.keep_best(cx, job, longer).await,
                Err(error) if level == 0 => return Err(error),
                Err(error) => {
                    cx.warn(format!("{stopped}: {error}"));
                    break;
                }
            }
        }

        let samples = finish(cx, job, &lines).await?;
        let mut tally = Tally::new(job, Select::Auto);
        for sample in &samples {
            tally.add(cx, sample).await?;
        }
        let has_passed = samples.iter().any(Sample::has_passed);
        let stop = if has_passed {
            Stop::Verified
        } else {
            Stop::Completed
        };
        decide(cx, job, samples, tally, stop).await
    }
}

impl TreeSearch {
    fn calls_to_extend_and_finish(&self, lines: usize) -> u64 {
        let proposals = lines * self.branching;
        let scores = if proposals > self.breadth {
            proposals
        } else {
            0
        };
        (proposals + scores + proposals.min(self.breadth)) as u64
    }

    /// Each line with each distinct next step. Fails only when no step came at all.
    async fn propose(
        &self,
        cx: &Ctx,
        job: &Job,
        lines: &[Line],
        level: usize,
    ) -> Result<Vec<Line>> {
        // A step is sampled as an answer is, but `stop` or `response_format` would not suit it.
        let params = Params {
            sampling: job.params.sampling,
            extra: Arc::new(job.params.extra.for_side_call()),
        };
        let peers = lines.len() * self.branching;
        let mut proposals = Vec::new();
        for line in lines {
            let prompt = continuation(job, line, include_str!("propose.txt"))?;
            for _ in 0..self.branching {
                let index = level * self.breadth * self.branching + proposals.len();
                let chat = Chat {
                    peers,
                    wanted: Wanted::Text,
                    ..params.chat(prompt.clone(), index)
                };
                proposals.push(extend(cx, job, line, chat));
            }
        }

        let mut longer = Vec::new();
        let mut first_error = None;
        for proposal in join_all(proposals).await {
            match proposal {
                Ok(line) if longer.contains(&line) => {}
                Ok(line) => longer.push(line),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        match first_error {
            Some(error) if longer.is_empty() => return Err(error),
            Some(error) => cx.warn(format!("A proposed step did not come: {error}")),
            None => {}
        }
        Ok(longer)
    }

    /// The `breadth` best lines, best first. Scores are paid for only when a line has to go.
    async fn keep_best(&self, cx: &Ctx, job: &Job, lines: Vec<Line>) -> Vec<Line> {
        let mut scores = vec![None; lines.len()];
        if lines.len() > self.breadth {
            let judge = job.judge().among(lines.len());
            scores = join_all(lines.iter().map(|line| score(cx, job, &judge, line))).await;
        }
        let mut ranked: Vec<(Line, Option<f64>)> = lines.into_iter().zip(scores).collect();
        ranked.sort_by(|(_, a), (_, b)| b.unwrap_or(-1.0).total_cmp(&a.unwrap_or(-1.0)));
        for (place, (line, score)) in ranked.iter().enumerate() {
            cx.emit(|| {
                Event::Step(Step::Search(SearchStep {
                    depth: line.len(),
                    text: line.last().cloned().unwrap_or_default(),
                    score: *score,
                    kept: place < self.breadth,
                }))
            });
        }
        ranked
            .into_iter()
            .take(self.breadth)
            .map(|(line, _)| line)
            .collect()
    }
}

/// The caller's messages, the steps so far as the model's own turn, and what to do next.
fn continuation(job: &Job, line: &Line, instruction: &str) -> Result<Arc<Prompt>> {
    let so_far = render(
        include_str!("steps.txt"),
        context! { steps => line.clone() },
    )?;
    Ok(job.prompt.then([
        Message::assistant(so_far),
        Message::user(instruction.trim()),
    ]))
}

/// `line` with the step that `chat` asks for.
async fn extend(cx: &Ctx, job: &Job, line: &Line, chat: Chat) -> Result<Line> {
    let reply = job.model.chat(cx, chat).await?;
    let mut longer = line.clone();
    longer.push(excerpt(reply.visible_text(), MAX_STEP_CHARS).into());
    Ok(longer)
}

async fn score(cx: &Ctx, job: &Job, judge: &Judge, line: &Line) -> Option<f64> {
    let score = ask_for_score(cx, job, judge, line).await;
    score
        .inspect_err(|error| cx.warn(format!("A step was not scored, so it ranks last: {error}")))
        .ok()
}

async fn ask_for_score(cx: &Ctx, job: &Job, judge: &Judge, line: &Line) -> Result<f64> {
    let request = |task: &str| {
        render(
            include_str!("score.txt"),
            context! { task, steps => line.clone() },
        )
    };
    let opinion = judge
        .ask_about(cx, &job.task_text, request, conclusion::score)
        .await?;
    opinion
        .conclusion
        .ok_or_else(|| Error::upstream("its score could not be read"))
}

/// A sample for each line. When there is no budget or time for any, the best line stands as it is.
async fn finish(cx: &Ctx, job: &Job, lines: &[Line]) -> Result<Vec<Sample>> {
    let mut draws = Vec::new();
    for line in lines {
        let prompt = continuation(job, line, include_str!("finish.txt"))?;
        draws.push(Draw::new(&job.model, prompt));
    }
    let mut sampler = Sampler::new(cx, job);
    match sampler.draw_wave(draws).await {
        Ok(_) => Ok(sampler.into_samples()),
        Err(error) if cx.shortage().is_some() && !lines[0].is_empty() => {
            cx.warn(format!(
                "The best line of reasoning is returned unfinished: {error}"
            ));
            Ok(vec![Sample::unread(Completion {
                text: lines[0].join("\n"),
                finish_reason: FinishReason::Length,
                ..Completion::default()
            })])
        }
        Err(error) => Err(error),
    }
}
