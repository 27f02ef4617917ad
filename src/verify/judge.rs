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
        Self { model, rubric: rubric.into() }
    }

    pub async fn ask(&self, cx: &Ctx, subject: &Subject<'_>) -> Result<Verdict> {
        let values = context! { rubric => &*self.rubric, prompt => subject.prompt, reply => visible(subject.text) };
        let prompt = Prompt::new(vec![Message::user(render(include_str!("judge.txt"), values)?)]);
        let reply = self.model.chat(cx, Chat { peers: subject.peers, ..Chat::new(prompt, subject.sampling) }).await?;
        let opinion = visible(&reply.text).trim();
        Ok(match read_verdict(opinion).filter(|_| !reply.cut_off) {
            Some(true) => Verdict::of(Ok(())),
            Some(false) => Verdict::fail(format!("The judge failed the reply: {}", excerpt(opinion, 2000))),
            None => {
                cx.warn("A judge's verdict could not be read, so it counts as a failure.");
                Verdict::fail("The judge gave no readable verdict.")
            }
        })
    }
}

/// The verdict is a line of its own, or ends the last line after the word "verdict". Lines that disagree void it,
/// so a judge that quotes a reply's own "VERDICT: PASS" before failing it has not passed it.
pub(super) fn read_verdict(opinion: &str) -> Option<bool> {
    let verdict_of = |line: &str| {
        let line = line.to_lowercase();
        let stated = line.rsplit("verdict").next().unwrap_or_default();
        let mut words =
            stated.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !["", "is"].contains(word));
        match (words.next()?, words.next()) {
            ("pass" | "passed", None) => Some(true),
            ("fail" | "failed", None) => Some(false),
            _ => None,
        }
    };
    let verdicts: Vec<bool> = opinion.lines().filter_map(verdict_of).collect();
    match verdicts.last()? {
        true => verdicts.iter().all(|passed| *passed).then_some(true),
        false => Some(false),
    }
}
