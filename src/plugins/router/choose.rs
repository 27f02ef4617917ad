//! `router/choose`: the plan, without carrying it out.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::plan::Router;
use super::plugin::{ARGUMENT_ALIASES, EXAMPLE, PLUGIN};
use super::request::RouterRequest;
use crate::kernel::{Function, Info, Schemas};
use crate::run::{Ctx, Result};

pub struct Choose(pub Arc<Router>);

#[derive(Serialize, ToSchema)]
pub struct Output {
    strategy: &'static str,
    /// Why, in plain words.
    reason: String,
    /// The function that runs the strategy.
    function: String,
    /// What to call it with.
    #[schema(value_type = Object)]
    arguments: Map<String, Value>,
    /// What was last asked: the query for lessons.
    question: String,
    #[schema(required)]
    escalate_to: Option<String>,
    #[schema(required)]
    namespace: Option<String>,
    /// Such as an argument that the strategy does not take; absent when there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Function for Choose {
    const INFO: Info = Info {
        argument_aliases: ARGUMENT_ALIASES,
        ..Info::new(
            PLUGIN,
            "choose",
            "Says which strategy `router/solve` would use and why, with no call.",
            EXAMPLE,
        )
    };
    type Input = RouterRequest;
    type Output = Output;

    async fn call(&self, cx: &Ctx, request: RouterRequest) -> Result<Output> {
        let plan = self.0.start(cx, request).await?;
        plan.check_task(cx).await?;
        Ok(Output {
            strategy: plan.strategy.kind.name,
            reason: plan.reason,
            function: plan.strategy.kind.function.id.to_string(),
            arguments: plan.arguments,
            question: plan.task.request.question()?,
            escalate_to: plan.escalate_to,
            namespace: plan.namespace,
            warnings: cx.warnings(),
        })
    }

    fn extend_schemas(&self, schemas: &mut Schemas) {
        self.0.extend_schemas(schemas);
    }
}
