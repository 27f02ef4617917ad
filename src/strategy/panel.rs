//! A model picks the best of several replies. Judges favour a position, so duplicates are removed, the order does not
//! follow the launch order, and each group is judged twice with every reply in a different place.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use futures_util::future::{join, join_all};
use minijinja::context;
use regex::Regex;

use super::{Job, Sample};
use crate::answer::visible;
use crate::llm::{Chat, Message, Prompt, render};
use crate::run::{Ctx, Error, Result};

/// More replies than this meet in rounds, to keep each prompt within a model's reach.
const GROUP: usize = 8;

/// The index of the best of `entrants`, which are indexes into `samples` in launch order.
pub async fn choose(cx: &Ctx, job: &Job, samples: &[Sample], entrants: &[usize]) -> usize {
    let mut seen = HashSet::new();
    let mut field: Vec<(usize, String)> = entrants
        .iter()
        .map(|index| (*index, samples[*index].shown()))
        .collect();
    field.retain(|(_, text)| seen.insert(text.split_whitespace().collect::<Vec<_>>().join(" ")));
    // Shuffled by content, so that a run with a seed stays repeatable.
    field.sort_by_cached_key(|(_, text)| {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
    });
    while field.len() > 1 {
        let peers = 2 * field.len().div_ceil(GROUP);
        let winners = join_all(
            field
                .chunks(GROUP)
                .map(|group| judge_group(cx, job, group, peers)),
        )
        .await;
        field.retain(|(index, _)| winners.contains(index));
    }
    field[0].0
}

async fn judge_group(cx: &Ctx, job: &Job, group: &[(usize, String)], peers: usize) -> usize {
    let earliest = group
        .iter()
        .map(|(index, _)| *index)
        .min()
        .unwrap_or_default();
    if group.len() == 1 {
        return earliest;
    }
    let mut turned = group.to_vec();
    turned.rotate_left(group.len() / 2);
    let (winner, warning) =
        match join(ask(cx, job, group, peers), ask(cx, job, &turned, peers)).await {
            (Ok(first), Ok(second)) if first == second => return first,
            (Ok(first), Ok(second)) => (
                first.min(second),
                "The judge's choice changed with the order, so its earlier pick wins.".into(),
            ),
            (Ok(only), Err(error)) | (Err(error), Ok(only)) => (
                only,
                format!("One of the judge's two readings failed, so the other decides: {error}"),
            ),
            (Err(error), Err(_)) => (
                earliest,
                format!("The judge failed, so the earliest sample wins: {error}"),
            ),
        };
    cx.warn(warning);
    winner
}

async fn ask(cx: &Ctx, job: &Job, group: &[(usize, String)], peers: usize) -> Result<usize> {
    let replies: Vec<String> = group.iter().map(|(_, text)| text.clone()).collect();
    let request = render(
        include_str!("panel.txt"),
        context! { task => job.transcript(), replies },
    )?;
    let chat = job.aside(Prompt::new(vec![Message::user(request)]), 0);
    let opinion = job.model.chat(cx, Chat { peers, ..chat }).await?;
    let choice = read_choice(visible(&opinion.text)).filter(|_| !opinion.cut_off);
    let chosen = choice.and_then(|number| group.get(number.checked_sub(1)?));
    chosen
        .map(|(index, _)| *index)
        .ok_or_else(|| Error::upstream("its verdict could not be read"))
}

/// The number that the last "best" names, or that is the whole of the last line.
pub(super) fn read_choice(opinion: &str) -> Option<usize> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\bbest(?:[\s*:=#<]|reply|is)+([0-9]+)(\s*(?:or|and|/)\s*[0-9])?")
            .expect("a valid regex")
    });
    match NAMED.captures_iter(opinion).last() {
        Some(named) => named[1].parse().ok().filter(|_| named.get(2).is_none()),
        None => opinion
            .trim()
            .lines()
            .last()?
            .trim_matches(['*', '.', ' '])
            .parse()
            .ok(),
    }
}
