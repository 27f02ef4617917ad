//! The `judge` verifier. The model gives its reasons first and its verdict last, and an
//! unclear verdict is a failure.

use std::sync::Arc;

use minijinja::context;

use super::verdict::{Subject, Verdict};
use crate::answer::visible;
use crate::judge::{Judge, conclusion};
use crate::llm::render;
use crate::run::{Ctx, Result, excerpt};

#[derive(Clone)]
pub struct Rubric {
    judge: Judge,
    text: Arc<str>,
}

impl Rubric {
    pub fn new(judge: Judge, text: &str) -> Self {
        Self {
            judge,
            text: text.into(),
        }
    }

    pub async fn verify(&self, cx: &Ctx, subject: &Subject<'_>) -> Result<Verdict> {
        let reply = visible(subject.text);
        let request = |task: &str| {
            let values = context! { rubric => &*self.text, task, reply };
            render(include_str!("rubric.txt"), values)
        };
        let judge = self.judge.for_candidate(subject.index).among(subject.peers);
        let opinion = judge
            .ask_about(cx, subject.task, request, conclusion::verdict)
            .await?;
        Ok(match opinion.conclusion {
            Some(true) => Verdict::PASS,
            Some(false) => {
                let reasons = excerpt(&opinion.text, 2000);
                Verdict::fail(format!("The judge failed the reply: {reasons}"))
            }
            None => {
                cx.warn("A judge's verdict could not be read, so it counts as a failure.");
                Verdict::fail("The judge gave no readable verdict.")
            }
        })
    }
}
