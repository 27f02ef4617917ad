//! One call that sorts short replies by what they mean, so that paraphrases vote together.

use std::collections::HashSet;

use minijinja::context;

use super::job::Job;
use super::sample::Sample;
use crate::ballot::collapse_spacing;
use crate::judge::conclusion;
use crate::llm::render;
use crate::run::{Ctx, Error, Result, excerpt};

/// A question comes last, after any documents, which the grouping does not need.
const MAX_QUESTION_CHARS: usize = 2000;
/// Most replies are far shorter. This bounds the odd long one among them.
const MAX_REPLY_CHARS: usize = 1000;

/// The sets of two or more among the samples at `indexes` that mean the same.
pub async fn alike_in_meaning(
    cx: &Ctx,
    job: &Job,
    samples: &[Sample],
    indexes: &[usize],
) -> Result<Vec<Vec<usize>>> {
    let mut quoted = indexes.to_vec();
    quoted.sort_unstable();
    let mut seen = HashSet::new();
    quoted.retain(|&index| seen.insert(collapse_spacing(&samples[index].as_text())));
    let replies: Vec<String> = quoted
        .iter()
        .map(|&index| excerpt(&samples[index].as_text(), MAX_REPLY_CHARS).into())
        .collect();

    let task = job.task_text.whole();
    let question = last_chars(&task, MAX_QUESTION_CHARS);
    let request = render(include_str!("grouping.txt"), context! { question, replies })?;
    let opinion = job.judge().ask(cx, request, conclusion::groups).await?;
    let groups = opinion
        .conclusion
        .filter(|groups| {
            groups
                .iter()
                .flatten()
                .all(|number| (1..=quoted.len()).contains(number))
        })
        .ok_or_else(|| Error::upstream("its groups could not be read"))?;
    let alike = groups.into_iter().filter(|group| group.len() > 1);
    Ok(alike
        .map(|group| group.into_iter().map(|number| quoted[number - 1]).collect())
        .collect())
}

fn last_chars(text: &str, count: usize) -> &str {
    let start = text.char_indices().rev().nth(count - 1);
    &text[start.map_or(0, |(start, _)| start)..]
}
