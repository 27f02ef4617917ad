//! Carries out a plan: recall, run the strategy, escalate if in doubt, and keep what was learnt.

use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::choose::{Choose, Input, Strategy};
use super::rules::{self, Attempt, Hit};
use super::{ARGUMENT_ALIASES, EXAMPLE, PLUGIN};
use crate::kernel::{Arguments, Function, Handle, Info};
use crate::plugins::bon::BestOfN;
use crate::plugins::memory::{Add, AddInput, Recall, RecallInput, default_k};
use crate::plugins::reflexion::{Refine, Reflexion};
use crate::plugins::tree::Search;
use crate::run::{Ctx, Result};

pub struct Solve {
    pub choose: Choose,
    pub engines: Engines,
    pub add: Handle<Add>,
    pub recall: Handle<Recall>,
}

pub struct Engines {
    pub bon: Handle<BestOfN>,
    pub reflexion: Handle<Reflexion>,
    pub refine: Handle<Refine>,
    pub tree: Handle<Search>,
}

#[derive(Serialize, ToSchema)]
pub struct Output {
    #[serde(flatten)]
    attempt: Attempt,
    /// The strategy that ran.
    strategy: Strategy,
    /// Why it was chosen.
    reason: String,
    /// The stronger model, when it was used.
    #[schema(required)]
    escalated_to: Option<String>,
}

impl Function for Solve {
    const INFO: Info = Info {
        aliases: &["routeur/resoudre"],
        argument_aliases: ARGUMENT_ALIASES,
        writes: true,
        ..Info::new(
            PLUGIN,
            "solve",
            "Picks a strategy for the task, runs it and says why. Start here. It can also recall and store lessons, \
             and escalate to a stronger model.",
            EXAMPLE,
        )
    };
    type Input = Input;
    type Output = Output;

    async fn call(&self, cx: &Ctx, input: Input) -> Result<Output> {
        let mut plan = self.choose.plan(cx, input).await?;
        if let Some(namespace) = &plan.namespace {
            // A recall may cost an embedding.
            self.choose.check(cx, &plan).await?;
            self.add_lessons(cx, &plan.question, namespace, &mut plan.arguments)
                .await;
        }
        let mut attempt = self
            .engines
            .run(cx, plan.strategy, plan.arguments.clone())
            .await?;

        let mut escalated_to = None;
        if let Some(stronger) = plan.escalate_to.filter(|_| attempt.is_doubtful()) {
            cx.emit("escalation", || json!({"model": stronger}));
            plan.arguments.insert("model".into(), json!(stronger));
            match self.engines.run(cx, plan.strategy, plan.arguments).await {
                Ok(second) => (attempt, escalated_to) = (attempt.escalated(second), Some(stronger)),
                Err(error) => cx.warn(format!(
                    "Escalation to `{stronger}` failed, so the first result stands: {error}"
                )),
            }
        }
        if let (Some(namespace), Some(lesson)) = (plan.namespace, attempt.lesson_to_keep())
            && let Err(error) = self
                .add
                .call(
                    cx,
                    AddInput {
                        lesson: lesson.into(),
                        namespace,
                    },
                )
                .await
        {
            cx.warn(format!("The lesson was not stored: {error}"));
        }
        attempt.outcome.catch_up(cx);
        Ok(Output {
            attempt,
            strategy: plan.strategy,
            reason: plan.reason,
            escalated_to,
        })
    }
}

impl Solve {
    async fn add_lessons(
        &self,
        cx: &Ctx,
        question: &str,
        namespace: &str,
        arguments: &mut Map<String, Value>,
    ) {
        let query = RecallInput {
            query: question.into(),
            k: default_k(),
            namespace: namespace.into(),
        };
        match self.recall.call(cx, query).await {
            Ok(found) => {
                let hits = found.lessons.into_iter().map(|hit| Hit {
                    lesson: hit.lesson,
                    score: hit.score,
                });
                rules::add_lessons(arguments, hits);
            }
            Err(error) => cx.warn(format!("No lessons were recalled: {error}")),
        }
    }
}

impl Engines {
    async fn run(
        &self,
        cx: &Ctx,
        strategy: Strategy,
        arguments: Map<String, Value>,
    ) -> Result<Attempt> {
        let arguments = Value::Object(arguments);
        Ok(match strategy {
            Strategy::Auto | Strategy::Bon => self
                .bon
                .call(cx, Arguments::typed(arguments)?)
                .await?
                .into(),
            Strategy::Refine => self
                .refine
                .call(cx, Arguments::typed(arguments)?)
                .await?
                .into(),
            Strategy::Tree => self
                .tree
                .call(cx, Arguments::typed(arguments)?)
                .await?
                .into(),
            Strategy::Reflexion => {
                let output = self
                    .reflexion
                    .call(cx, Arguments::typed(arguments)?)
                    .await?;
                Attempt {
                    outcome: output.outcome,
                    lesson: output.lesson,
                }
            }
        })
    }
}
