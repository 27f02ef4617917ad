//! The one way to call a judge or a critic, so that each keeps the request's privacy, routing and
//! reasoning fields.

use std::sync::Arc;

use crate::llm::{Chat, Completion, Message, Model, Params, Prompt, Wanted};
use crate::run::{Ctx, Error, Result};

#[derive(Clone)]
pub struct Judge {
    model: Model,
    params: Params,
    /// Picks the call's seed.
    index: usize,
    /// How many calls start together and share the budget.
    peers: usize,
}

pub struct Opinion<T> {
    /// All that the judge said, without its reasoning.
    pub text: String,
    /// None when it could not be read.
    pub conclusion: Option<T>,
}

impl Judge {
    /// `params` are the caller's, written for this model or for another of its provider.
    pub fn new(model: Model, params: &Params) -> Self {
        Self {
            model,
            params: params.for_side_call(),
            index: 0,
            peers: 1,
        }
    }

    /// A judge of what `author` writes, for which `params` were meant.
    pub fn of_author(cx: &Ctx, model: Model, author: &Model, params: &Params) -> Self {
        let mut judge = Self::new(model, params);
        if !judge.model.has_same_provider(author) {
            let provider = judge.model.provider_name();
            for name in Arc::make_mut(&mut judge.params.extra).keep_portable() {
                cx.warn(format!(
                    "The judge's provider `{provider}` is sent the task without `{name}`, which \
                     was meant for another provider."
                ));
            }
        }
        judge
    }

    /// This judge for a call about candidate `index`.
    pub fn for_candidate(&self, index: usize) -> Self {
        Self {
            index,
            ..self.clone()
        }
    }

    /// This judge for one of `peers` calls that start together.
    pub fn among(self, peers: usize) -> Self {
        Self { peers, ..self }
    }

    /// Asks for reasons that end in a conclusion, which `read` finds. A reply that is cut off is an
    /// error, since what looks like its conclusion may be a passing thought.
    pub async fn ask<T>(
        &self,
        cx: &Ctx,
        request: String,
        read: fn(&str) -> Option<T>,
    ) -> Result<Opinion<T>> {
        let reply = self
            .reply(cx, Prompt::new(vec![Message::user(request)]))
            .await?;
        if reply.is_cut_off() {
            return Err(Error::upstream(
                "the judge reached its token limit before its verdict: raise `max_tokens` or the budget",
            ));
        }
        let text = reply.visible_text();
        Ok(Opinion {
            conclusion: read(text),
            text: text.into(),
        })
    }

    /// Asks for free text, such as a critique.
    pub async fn reply(&self, cx: &Ctx, prompt: Arc<Prompt>) -> Result<Completion> {
        let chat = Chat {
            peers: self.peers,
            wanted: Wanted::Text,
            ..self.params.chat(prompt, self.index)
        };
        self.model.chat(cx, chat).await
    }
}
