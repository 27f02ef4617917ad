//! Turns a request into a plan, by rules that cost no call.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::cascade::Cascade;
use super::request::{self, AUTO, Profile, RouterRequest};
use crate::kernel::{Arguments, Ceilings, Schemas};
use crate::plugins::bon::BestOfN;
use crate::plugins::reflexion::Reflexion;
use crate::run::{Ctx, Error, Result};
use crate::services::Services;
use crate::strategy::{ConfiguredStrategy, Reading, Strategies, Strategy, Task};

/// The router's defaults for `n`: when `bon` is named, and the most when it is chosen under `auto`.
const BON_SAMPLES: u64 = 4;
const AUTO_MAX_SAMPLES: u64 = 16;

pub struct Router {
    services: Services,
    strategies: Strategies,
    profiles: BTreeMap<String, Profile>,
    ceilings: Ceilings,
}

pub struct Plan {
    pub strategy: ConfiguredStrategy,
    pub task: Task,
    /// The task and the strategy's own arguments, as its function takes them.
    pub arguments: Map<String, Value>,
    /// Why this strategy, in plain words.
    pub reason: String,
    pub escalate_to: Option<String>,
    pub namespace: Option<String>,
    /// The arguments that were asked for, and that belong to other strategies.
    unused: Vec<String>,
}

impl Router {
    /// Fails on a profile that its strategy would refuse.
    pub fn new(
        services: Services,
        strategies: Strategies,
        profiles: BTreeMap<String, Profile>,
        ceilings: Ceilings,
    ) -> Result<Self> {
        for (name, profile) in &profiles {
            let checked = check_profile(&strategies, profile).and_then(|()| check_reading(profile));
            checked.map_err(|error| error.at(format_args!("profiles.{name}")))?;
        }
        Ok(Self {
            services,
            strategies,
            profiles,
            ceilings,
        })
    }

    pub(super) fn extend_schemas(&self, schemas: &mut Schemas) {
        request::extend_schemas(&self.strategies, schemas);
    }

    pub fn profiles(&self) -> &BTreeMap<String, Profile> {
        &self.profiles
    }

    /// The plan for arguments that `router/solve` would accept.
    pub fn plan_for(&self, arguments: Value) -> Result<Plan> {
        self.plan(Arguments::typed(arguments)?)
    }

    pub(super) fn plan(&self, request: RouterRequest) -> Result<Plan> {
        let profile = self.profile(request.profile.as_deref())?;
        let asked = request
            .strategy
            .as_deref()
            .or(profile.strategy.as_deref())
            .unwrap_or(AUTO);
        // A profile may hold arguments for each strategy that its own `auto` can pick. Those go
        // unused by design, unless the request has replaced the profile's strategy.
        let is_profiles_strategy = asked == profile.strategy.as_deref().unwrap_or(AUTO);
        let given: Vec<String> = request.arguments.keys().cloned().collect();
        let mut arguments = profile.arguments;
        // These are two ways to say one thing, so a request's either replaces a profile's other.
        for (name, other) in [("model", "models"), ("models", "model")] {
            if request.arguments.contains_key(name) {
                arguments.shift_remove(other);
            }
        }
        arguments.extend(request.arguments);
        let task = Task::deserialize(&arguments).map_err(Error::invalid)?;

        let (name, reason) = match (asked, &request.profile) {
            (AUTO, _) => choose_for(&task, &arguments),
            (_, Some(profile)) if request.strategy.is_none() => {
                (asked, format!("The profile `{profile}` names it."))
            }
            _ => (asked, "The request names it.".into()),
        };
        let strategy = self.strategies.find(name)?;
        let function = &strategy.function;
        let unused = arguments
            .keys()
            .filter(|name| !function.arguments.takes(name))
            .filter(|name| given.contains(name) || !is_profiles_strategy);
        let unused = unused.cloned().collect();
        arguments.retain(|name, _| function.arguments.takes(name));

        if name == BestOfN::NAME {
            let is_auto = asked == AUTO;
            let samples = match arguments.get("models").and_then(Value::as_array) {
                Some(models) => models.len() as u64,
                None if is_auto => AUTO_MAX_SAMPLES.min(self.ceilings.n),
                None => BON_SAMPLES.min(self.ceilings.n),
            };
            arguments.entry("n").or_insert(samples.into());
            arguments.entry("early_stop").or_insert(is_auto.into());
        }
        function.add_lowered_defaults(&mut arguments);
        let escalate_to = request.escalate_to.or(profile.escalate_to);
        check_escalation(name, escalate_to.as_deref())?;
        Ok(Plan {
            strategy: strategy.configure(&arguments)?,
            task,
            arguments,
            reason,
            escalate_to,
            namespace: request.namespace,
            unused,
        })
    }

    /// Makes the plan for a run. A model that cannot be used is refused before another is paid.
    pub(super) async fn start(&self, cx: &Ctx, request: RouterRequest) -> Result<Plan> {
        let plan = self.plan(request)?;
        for (argument, model) in plan.models() {
            let found = self.services.llm.model(cx, Some(model)).await;
            found.map_err(|error| error.at(argument))?;
        }
        for argument in &plan.unused {
            let strategy = plan.strategy.kind.name;
            cx.warn(format!(
                "`{argument}` was not used: the strategy `{strategy}` does not take it."
            ));
        }
        Ok(plan)
    }

    fn profile(&self, name: Option<&str>) -> Result<Profile> {
        let Some(name) = name else {
            return Ok(Profile::default());
        };
        match self.profiles.get(name) {
            Some(profile) => Ok(profile.clone()),
            None => Err(Error::not_configured("profile", name, self.profiles.keys()).at("profile")),
        }
    }
}

impl Plan {
    /// Refuses now whatever the strategy would refuse of the task later.
    pub async fn check_task(&self, cx: &Ctx) -> Result<()> {
        self.strategy.check_task(cx, self.task.clone()).await
    }

    /// Each model that the plan names, after the argument that names it.
    pub fn models(&self) -> Vec<(&str, &str)> {
        let schema = &self.strategy.kind.function.arguments;
        let mut models = Vec::new();
        for (name, value) in &self.arguments {
            for model in schema.models_in(name, value) {
                models.push((name.as_str(), model));
            }
        }
        if let Some(model) = &self.escalate_to {
            models.push(("escalate_to", model));
        }
        models
    }
}

/// The strategy that `auto` takes, and why.
fn choose_for(task: &Task, arguments: &Map<String, Value>) -> (&'static str, String) {
    if arguments.contains_key("stages") {
        (
            Cascade::NAME,
            "There are stages, which only a cascade takes.".into(),
        )
    } else if arguments.contains_key("models") {
        (
            BestOfN::NAME,
            "There are several models, which only best-of-N takes.".into(),
        )
    } else if task.verifiers().is_empty() {
        let reason = "There are no verifiers, so agreement between samples is the best evidence.";
        (BestOfN::NAME, reason.into())
    } else {
        let reason = "There are verifiers, so a failed attempt can be corrected from feedback.";
        (Reflexion::NAME, reason.into())
    }
}

fn check_escalation(strategy: &str, escalate_to: Option<&str>) -> Result<()> {
    if strategy == Cascade::NAME && escalate_to.is_some() {
        return Err(Error::invalid(
            "escalate_to: a cascade escalates by its stages: make that model the last of them",
        ));
    }
    Ok(())
}

/// Refuses labels and pointers whose faults no schema can see.
fn check_reading(profile: &Profile) -> Result<()> {
    let reading = Reading {
        answer_pattern: None,
        ..Reading::deserialize(&profile.arguments).map_err(Error::invalid)?
    };
    reading.reader().map(drop)
}

fn check_profile(strategies: &Strategies, profile: &Profile) -> Result<()> {
    let name = profile.strategy.as_deref().unwrap_or(AUTO);
    if name != AUTO {
        let strategy = strategies
            .find(name)
            .map_err(|error| error.at("strategy"))?;
        let mut arguments = profile.arguments.clone().into();
        strategy.function.arguments.check(&mut arguments)?;
        // Another strategy's profile may leave it to each request to complete its arguments.
        if name == Cascade::NAME {
            strategy.configure(&profile.arguments)?;
        }
        return check_escalation(name, profile.escalate_to.as_deref());
    }
    // Under `auto` either of two strategies may run, and each takes its own arguments.
    let bon = &strategies.find(BestOfN::NAME)?.function.arguments;
    let reflexion = &strategies.find(Reflexion::NAME)?.function.arguments;
    let (for_reflexion, for_bon): (Map<_, _>, Map<_, _>) = profile
        .arguments
        .clone()
        .into_iter()
        .partition(|(name, _)| reflexion.takes(name));
    reflexion.check(&mut for_reflexion.into())?;
    bon.check(&mut for_bon.into())
}
