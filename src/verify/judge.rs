//! The `judge` verifier. The model reasons first and gives its verdict last; anything unclear is a failure.

use std::sync::Arc;

use minijinja::context;

use super::{Subject, Verdict};
use crate::answer::visible;
use crate::llm::{Chat, Message, Model, Prompt, render};
use crate::run::{Ctx, Result, excerpt};

#[derive(Clone)]
pub struct Judge {
    model: Model,
    rubric: Arc<str>,
}

impl Judge {
    pub fn new(model: Model, rubric: &str) -> Self {
        Self {
            model,
            rubric: rubric.into(),
        }
    }

    pub async fn ask(&self, cx: &Ctx, subject: &Subject<'_>) -> Result<Verdict> {
        let values = context! { rubric => &*self.rubric, prompt => subject.prompt, reply => visible(subject.text) };
        let prompt = Prompt::new(vec![Message::user(render(
            include_str!("judge.txt"),
            values,
        )?)]);
        let reply = self
            .model
            .chat(
                cx,
                Chat {
                    peers: subject.peers,
                    ..Chat::new(prompt, subject.sampling)
                },
            )
            .await?;
        let opinion = visible(&reply.text).trim();
        Ok(match read_verdict(opinion).filter(|_| !reply.cut_off) {
            Some(true) => Verdict::of(Ok(())),
            Some(false) => Verdict::fail(format!(
                "The judge failed the reply: {}",
                excerpt(opinion, 2000)
            )),
            None => {
                cx.warn("A judge's verdict could not be read, so it counts as a failure.");
                Verdict::fail("The judge gave no readable verdict.")
            }
        })
    }
}

/// The word after "verdict", or a last line that is that word alone. Any stated failure stands, so a judge that also
/// quotes a reply's own "VERDICT: PASS" has not passed it.
pub(super) fn read_verdict(opinion: &str) -> Option<bool> {
    let opinion = opinion.to_lowercase();
    let read = |text: &str, is_labelled: bool| {
        let words = text
            .split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !["", "is"].contains(word));
        match words.take(2).collect::<Vec<_>>()[..] {
            [_, "or" | "fail" | "pass"] => None,
            [_, _] if !is_labelled => None,
            ["pass" | "passed", ..] => Some(true),
            ["fail" | "failed", ..] => Some(false),
            _ => None,
        }
    };
    let stated = opinion
        .split("verdict")
        .skip(1)
        .filter_map(|after| read(after, true));
    stated.min().or_else(|| {
        read(
            opinion
                .lines()
                .last()
                .filter(|_| !opinion.contains("verdict"))?,
            false,
        )
    })
}
