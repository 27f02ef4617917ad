//! `router/solve` carries out a plan: recall, run the strategy, escalate if in doubt, and keep what
//! was learnt.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::plan::{Plan, Router};
use super::plugin::{ARGUMENT_ALIASES, EXAMPLE, PLUGIN};
use super::request::{AUTO, RouterRequest};
use super::rules::{self, RecalledLesson};
use crate::kernel::{Function, Handle, Info, Schemas, StrategyInfo};
use crate::plugins::memory::{Add, AddInput, Recall, RecallInput, default_k};
use crate::run::{Ctx, Event, Result};
use crate::strategy::{OutcomeWithLesson, Task};

pub struct Solve {
    pub router: Arc<Router>,
    pub add: Handle<Add>,
    pub recall: Handle<Recall>,
}

/// What any strategy returns.
#[derive(Serialize, ToSchema)]
pub struct Output {
    #[serde(flatten)]
    result: OutcomeWithLesson,
    /// The strategy that ran.
    strategy: &'static str,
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
        strategy: Some(StrategyInfo {
            name: AUTO,
            supports_tools: true,
        }),
        ..Info::new(
            PLUGIN,
            "solve",
            "Picks a strategy for the task, runs it and says why. Start here. It can also recall \
             and store lessons, and escalate to a stronger model.",
            EXAMPLE,
        )
    };
    type Input = RouterRequest;
    type Output = Output;

    async fn call(&self, cx: &Ctx, request: RouterRequest) -> Result<Output> {
        let mut plan = self.router.start(cx, request).await?;
        if let Some(namespace) = &plan.namespace {
            // A recall may cost an embedding, so a bad task is refused first.
            plan.check_task(cx).await?;
            self.recall_lessons(cx, namespace, &mut plan.task).await?;
        }
        let mut result = plan.strategy.invoke(cx, plan.task.clone()).await?;

        let mut escalated_to = None;
        if let Some(model) = &plan.escalate_to
            && rules::is_doubtful(&result.outcome)
            && let Some(stronger) = escalate(cx, &plan, model).await
        {
            result = rules::escalated(result, stronger);
            escalated_to = Some(model.clone());
        }
        if let (Some(namespace), Some(lesson)) = (plan.namespace, rules::lesson_to_keep(&result)) {
            let input = AddInput {
                lesson: lesson.into(),
                namespace,
            };
            if let Err(error) = self.add.call(cx, input).await {
                cx.warn(format!("The lesson was not stored: {error}"));
            }
        }
        Ok(Output {
            result: rules::concluded(cx, result),
            strategy: plan.strategy.kind.name,
            reason: plan.reason,
            escalated_to,
        })
    }

    fn extend_schemas(&self, schemas: &mut Schemas) {
        self.router.extend_schemas(schemas);
    }
}

impl Solve {
    /// A store that is down is only a warning.
    async fn recall_lessons(&self, cx: &Ctx, namespace: &str, task: &mut Task) -> Result<()> {
        let input = RecallInput {
            query: task.request.question()?,
            k: default_k(),
            namespace: namespace.into(),
        };
        match self.recall.call(cx, input).await {
            Ok(found) => {
                let recalled = found.lessons.into_iter().map(|found| RecalledLesson {
                    lesson: found.lesson,
                    score: found.score,
                });
                rules::add_lessons(task.request.lessons.get_or_insert_default(), recalled);
            }
            Err(error) => cx.warn(format!("No lessons were recalled: {error}")),
        }
        Ok(())
    }
}

/// Runs the plan again on `model`. A failure is only a warning.
async fn escalate(cx: &Ctx, plan: &Plan, model: &str) -> Option<OutcomeWithLesson> {
    cx.emit(|| Event::Escalation {
        model: model.into(),
    });
    match run_on(cx, plan, model).await {
        Ok(result) => Some(result),
        Err(error) => {
            cx.warn(format!(
                "Escalation to `{model}` failed, so the first result stands: {error}"
            ));
            None
        }
    }
}

async fn run_on(cx: &Ctx, plan: &Plan, model: &str) -> Result<OutcomeWithLesson> {
    let mut task = plan.task.clone();
    task.request.model = Some(model.into());
    let mut arguments = plan.arguments.clone();
    rules::move_to_model(&mut arguments, model);
    let strategy = plan.strategy.kind.configure(&arguments)?;
    strategy.invoke(cx, task).await
}
