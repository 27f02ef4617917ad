//! Tree of Thoughts (Yao et al., 2023), breadth first: propose next steps, score them, keep the best, then finish.

#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use futures_util::future::join_all;
use minijinja::context;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::answer::visible;
use crate::kernel::{Function, Info, Plugin};
use crate::llm::{Chat, Completion, Message, Prompt, Sampling, render};
use crate::run::{Ctx, Error, Result, Shortage, excerpt};
use crate::strategy::{Job, Outcome, Sample, Select, Stop, Task, select};
use crate::verify::Verifiers;

const PLUGIN: Plugin = Plugin {
    name: "tree",
    description: "Tree of Thoughts: a search over steps of reasoning.",
};
const MAX_STEP_CHARS: usize = 1000;

pub struct Search(pub Verifiers);

#[derive(Deserialize, ToSchema)]
pub struct Input {
    #[serde(flatten)]
    task: Task,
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

impl Function for Search {
    const INFO: Info = Info::new(
        PLUGIN,
        "search",
        "Proposes next steps, scores them and keeps the best, level by level, then finishes each line that is left. \
         Suits puzzles and plans where an early mistake is fatal. Costs up to 2 x breadth x branching calls a level.",
        r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?",
            "breadth": 2, "branching": 2, "depth": 1}"#,
    );
    type Input = Input;
    type Output = Outcome;

    async fn call(
        &self,
        cx: &Ctx,
        Input {
            task,
            breadth,
            branching,
            depth,
        }: Input,
    ) -> Result<Outcome> {
        let job = Job::new(cx, &self.0, task).await?;
        let mut lines = vec![Line::new()];
        for level in 0..depth {
            let proposals = lines.len() * branching;
            let scores = if proposals > breadth { proposals } else { 0 };
            if cx.calls_left() < (proposals + scores + proposals.min(breadth)) as u64 {
                cx.run_short(Shortage::Budget);
                cx.warn(format!("The search stopped after {level} of {depth} levels, to keep calls for finishing."));
                break;
            }
            match propose(cx, &job, &lines, branching, level * breadth * branching).await {
                Ok(longer) => lines = keep_best(cx, &job, longer, breadth).await,
                Err(error) if level == 0 => return Err(error),
                Err(error) => {
                    cx.warn(format!(
                        "The search stopped after {level} of {depth} levels: {error}"
                    ));
                    break;
                }
            }
        }

        let prompts = lines
            .iter()
            .map(|line| continuing(&job, line, include_str!("finish.txt")));
        let mut samples = Vec::new();
        match job
            .add_wave(cx, &mut samples, prompts.collect::<Result<_>>()?, 0)
            .await
        {
            Err(error) if cx.shortage().is_some() && !lines[0].is_empty() => {
                cx.warn(format!(
                    "The best line of reasoning is returned unfinished: {error}"
                ));
                let completion = Completion {
                    text: lines[0].join("\n"),
                    cut_off: true,
                    ..Completion::default()
                };
                samples.push(Sample {
                    completion,
                    answer: None,
                    verdict: None,
                });
            }
            finished => drop(finished?),
        }
        let stop = if samples.iter().any(Sample::has_passed) {
            Stop::Verified
        } else {
            Stop::Completed
        };
        Ok(select(cx, &job, samples, Select::Auto, stop).await)
    }
}

/// The caller's messages, the steps so far as the model's own turn, and what to do next.
fn continuing(job: &Job, steps: &Line, instruction: &str) -> Result<Arc<Prompt>> {
    let so_far = render(
        include_str!("steps.txt"),
        context! { steps => steps.clone() },
    )?;
    Ok(job.prompt.then([
        Message::assistant(so_far),
        Message::user(instruction.trim()),
    ]))
}

/// Each line with each distinct next step. Fails only when no step came at all.
async fn propose(
    cx: &Ctx,
    job: &Job,
    lines: &[Line],
    branching: usize,
    first_seed: usize,
) -> Result<Vec<Line>> {
    let peers = lines.len() * branching;
    let extend = async |(index, line): (usize, &Line)| {
        let prompt = continuing(job, line, include_str!("propose.txt"))?;
        let sampling: Sampling = job.sampling.nth(first_seed + index);
        let reply = job
            .model
            .chat(
                cx,
                Chat {
                    peers,
                    ..Chat::new(prompt, sampling)
                },
            )
            .await?;
        match visible(&reply.text).trim() {
            "" => Err(Error::upstream("the model reasoned and proposed nothing")),
            step => Ok([line.as_slice(), &[excerpt(step, MAX_STEP_CHARS).into()]].concat()),
        }
    };
    let mut proposals = Vec::new();
    for index in 0..peers {
        proposals.push(extend((index, &lines[index / branching])));
    }
    let (mut longer, mut failure) = (Vec::new(), None);
    for proposal in join_all(proposals).await {
        match proposal {
            Ok(line) if longer.contains(&line) => {}
            Ok(line) => longer.push(line),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    match failure {
        Some(error) if longer.is_empty() => return Err(error),
        Some(error) => cx.warn(format!("A proposed step did not come: {error}")),
        None => {}
    }
    Ok(longer)
}

/// The `breadth` best lines, best first. Scores are paid for only when a line has to go.
async fn keep_best(cx: &Ctx, job: &Job, lines: Vec<Line>, breadth: usize) -> Vec<Line> {
    let scores = match lines.len() > breadth {
        true => join_all(lines.iter().map(|line| score(cx, job, line, lines.len()))).await,
        false => vec![None; lines.len()],
    };
    let mut scored: Vec<(Line, Option<f64>)> = lines.into_iter().zip(scores).collect();
    scored.sort_by(|(_, first), (_, second)| {
        second.unwrap_or(-1.0).total_cmp(&first.unwrap_or(-1.0))
    });
    for (place, (line, score)) in scored.iter().enumerate() {
        cx.emit("step", || json!({"depth": line.len(), "text": line.last(), "score": score, "kept": place < breadth}));
    }
    scored
        .into_iter()
        .take(breadth)
        .map(|(line, _)| line)
        .collect()
}

async fn score(cx: &Ctx, job: &Job, steps: &Line, peers: usize) -> Option<f64> {
    let ask = async {
        let request = render(
            include_str!("score.txt"),
            context! { task => job.transcript(), steps => steps.clone() },
        )?;
        let chat = job.aside(Prompt::new(vec![Message::user(request)]), 0);
        let reply = job.model.chat(cx, Chat { peers, ..chat }).await?;
        read_score(visible(&reply.text))
            .ok_or_else(|| Error::upstream("its score could not be read"))
    };
    ask.await
        .inspect_err(|error| cx.warn(format!("A step was not scored, so it ranks last: {error}")))
        .ok()
}

/// The last number that follows "score" or is out of 10, or that is the whole of the last line; from 0 to 10.
fn read_score(opinion: &str) -> Option<f64> {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)score\s*(?:\([^)]*\))?(?:[\s*:=<]|is|of)*([0-9]+(?:\.[0-9]+)?)|([0-9]+(?:\.[0-9]+)?)\s*/\s*10\b";
        Regex::new(pattern).expect("a valid regex")
    });
    let stated = STATED
        .captures_iter(opinion)
        .max_by_key(|found| found.get(1).is_some());
    let number = match &stated {
        Some(found) => found.get(1).or(found.get(2))?.as_str(),
        None => opinion.trim().lines().last()?.trim_matches(['*', '.', ' ']),
    };
    number
        .parse()
        .ok()
        .filter(|score| (0.0..=10.0).contains(score))
}
