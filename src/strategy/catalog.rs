//! The strategies by name. Adding one here makes it a function, and a choice for the router.

use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value};
use tracing::Instrument;
use utoipa::ToSchema;

use super::definition::Strategy;
use super::job::Job;
use super::models::SampleCounts;
use super::outcome::{Decision, OutcomeWithLesson};
use super::task::Task;
use crate::kernel::{Arguments, Entry, Function, Info, Registry, StrategyInfo};
use crate::run::{Ctx, Error, Result, excerpt};
use crate::services::Services;

#[derive(Default)]
pub struct Strategies(Vec<Arc<RegisteredStrategy>>);

/// A kind of strategy, such as best-of-N.
pub struct RegisteredStrategy {
    pub name: &'static str,
    pub function: Arc<Entry>,
    services: Services,
    parse: fn(Value, &Services) -> Result<Box<dyn ErasedStrategy>>,
}

/// A strategy with its own arguments, such as best-of-8 with early stopping.
pub struct ConfiguredStrategy {
    pub kind: Arc<RegisteredStrategy>,
    strategy: Box<dyn ErasedStrategy>,
}

impl Strategies {
    pub fn add<S: Strategy>(&mut self, registry: &mut Registry, services: &Services) {
        let function = registry.add(StrategyFunction::<S> {
            services: services.clone(),
            strategy: PhantomData,
        });
        self.0.push(Arc::new(RegisteredStrategy {
            name: S::NAME,
            function: function.entry().clone(),
            services: services.clone(),
            parse: parse::<S>,
        }));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<RegisteredStrategy>> {
        self.0.iter()
    }

    pub fn find(&self, name: &str) -> Result<&Arc<RegisteredStrategy>> {
        self.iter()
            .find(|strategy| strategy.name == name)
            .ok_or_else(|| {
                let known: Vec<&str> = self.iter().map(|strategy| strategy.name).collect();
                let (name, known) = (excerpt(name, 80), known.join(", "));
                Error::invalid(format!("there is no strategy `{name}`; there are {known}"))
            })
    }
}

impl RegisteredStrategy {
    /// Checks and reads the strategy's own arguments among `arguments`.
    pub fn configure(
        self: &Arc<Self>,
        arguments: &Map<String, Value>,
    ) -> Result<ConfiguredStrategy> {
        let own = arguments
            .iter()
            .filter(|(name, _)| !Task::has_argument(name));
        let mut own = own
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        self.function.arguments.check(&mut own)?;
        Ok(ConfiguredStrategy {
            kind: self.clone(),
            strategy: (self.parse)(own, &self.services)?,
        })
    }
}

impl ConfiguredStrategy {
    /// Runs as an invocation of the strategy's function, in a scope of its own.
    pub async fn invoke(&self, cx: &Ctx, task: Task) -> Result<OutcomeWithLesson> {
        let cx = cx.child(self.kind.function.id.clone());
        let work = solve(&cx, &self.kind.services, &*self.strategy, task);
        work.instrument(cx.span().clone()).await
    }

    /// Refuses now whatever it would refuse of the task later.
    pub async fn check_task(&self, cx: &Ctx, task: Task) -> Result<()> {
        prepare(cx, &self.kind.services, &*self.strategy, task).await?;
        Ok(())
    }

    /// See [`Strategy::samples_for_replay`].
    pub fn samples_for_replay(&self) -> Option<SampleCounts<'_>> {
        self.strategy.samples_for_replay()
    }
}

/// A [`Strategy`] whose type is not known.
trait ErasedStrategy: Send + Sync {
    fn run<'a>(&'a self, cx: &'a Ctx, job: &'a Job) -> BoxFuture<'a, Result<Decision>>;
    fn settle_model(&self, cx: &Ctx, model: &mut Option<String>) -> Result<()>;
    fn samples_for_replay(&self) -> Option<SampleCounts<'_>>;
}

impl<S: Strategy> ErasedStrategy for S {
    fn run<'a>(&'a self, cx: &'a Ctx, job: &'a Job) -> BoxFuture<'a, Result<Decision>> {
        Box::pin(Strategy::run(self, cx, job))
    }

    fn settle_model(&self, cx: &Ctx, model: &mut Option<String>) -> Result<()> {
        Strategy::settle_model(self, cx, model)
    }

    fn samples_for_replay(&self) -> Option<SampleCounts<'_>> {
        Strategy::samples_for_replay(self)
    }
}

fn parse<S: Strategy>(arguments: Value, services: &Services) -> Result<Box<dyn ErasedStrategy>> {
    let strategy: S = Arguments::typed(arguments)?;
    check(&strategy, services)?;
    Ok(Box::new(strategy))
}

fn check(strategy: &impl Strategy, services: &Services) -> Result<()> {
    let limit = services.max_samples;
    match strategy.most_samples() {
        Some(samples) if samples > limit => Err(Error::invalid(format!(
            "{samples} samples in all are more than this server's limit of {limit}"
        ))),
        _ => strategy.check(),
    }
}

async fn prepare(
    cx: &Ctx,
    services: &Services,
    strategy: &dyn ErasedStrategy,
    mut task: Task,
) -> Result<Job> {
    strategy.settle_model(cx, &mut task.request.model)?;
    Job::new(cx, services, task).await
}

async fn solve(
    cx: &Ctx,
    services: &Services,
    strategy: &dyn ErasedStrategy,
    task: Task,
) -> Result<OutcomeWithLesson> {
    let job = prepare(cx, services, strategy, task).await?;
    let decision = strategy.run(cx, &job).await?;
    Ok(decision.into_outcome(cx, &job))
}

/// The function that runs the strategy `S`.
struct StrategyFunction<S> {
    services: Services,
    strategy: PhantomData<S>,
}

#[derive(Deserialize, ToSchema)]
struct Input<S: ToSchema> {
    #[serde(flatten)]
    task: Task,
    #[serde(flatten)]
    #[schema(inline)]
    strategy: S,
}

impl<S: Strategy> Function for StrategyFunction<S> {
    const INFO: Info = Info {
        strategy: Some(StrategyInfo {
            name: S::NAME,
            supports_tools: S::SUPPORTS_TOOLS,
        }),
        ..S::INFO
    };
    type Input = Input<S>;
    type Output = S::Output;

    async fn call(&self, cx: &Ctx, Input { task, strategy }: Input<S>) -> Result<S::Output> {
        check(&strategy, &self.services)?;
        Ok(solve(cx, &self.services, &strategy, task).await?.into())
    }
}
