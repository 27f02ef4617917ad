//! Turns a request into a plan, by rules that cost no call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{ARGUMENT_ALIASES, EXAMPLE, PLUGIN};
use crate::kernel::{Function, Info, Registry};
use crate::run::{Ctx, Error, Result};
use crate::strategy::{Job, Task};
use crate::verify::Verifiers;

const BON_SAMPLES: u64 = 4;
const AUTO_CEILING: u64 = 16;

#[derive(Clone)]
pub struct Choose {
    verifiers: Verifiers,
    profiles: BTreeMap<String, Profile>,
    /// The operator's ceiling on `n`, which the defaults keep to as well.
    max_samples: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Auto,
    Bon,
    Reflexion,
    Refine,
    Tree,
}

#[derive(Deserialize, ToSchema)]
pub struct Input {
    #[serde(flatten)]
    task: Task,
    /// `auto` takes Reflexion when there are verifiers, and otherwise best-of-N with early stopping.
    #[schema(default = "auto")]
    strategy: Option<Strategy>,
    /// Samples for best-of-N: by default 4 for `bon`, and at most 16 for `auto`.
    #[schema(minimum = 1, maximum = 256)]
    n: Option<usize>,
    /// The most attempts for `reflexion`, or drafts for `refine`.
    #[schema(default = 3, minimum = 1, maximum = 32)]
    k: Option<usize>,
    /// Whether best-of-N stops once it is settled. By default it does under `auto`, and not under `bon`.
    early_stop: Option<bool>,
    /// A stronger model, used only when the result is unverified or, with no verifiers, at most half agree.
    #[schema(min_length = 1, max_length = 256)]
    escalate_to: Option<String>,
    /// Recall lessons from this namespace first, and store one there after a verified recovery.
    #[schema(min_length = 1, max_length = 128)]
    namespace: Option<String>,
    /// Settings from the server's config file. Arguments given here win over them.
    profile: Option<String>,
}

/// Defaults that the operator has named, such as those that `eval` recommends.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Profile {
    strategy: Option<Strategy>,
    escalate_to: Option<String>,
    /// Arguments of the strategy, checked against its schema at start-up.
    #[serde(flatten)]
    arguments: Map<String, Value>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Plan {
    pub strategy: Strategy,
    /// Why, in plain words.
    pub reason: String,
    /// The function that runs the strategy.
    pub function: &'static str,
    /// What to call it with.
    #[schema(value_type = Object)]
    pub arguments: Map<String, Value>,
    /// What was last asked: the query for lessons.
    pub question: String,
    #[schema(required)]
    pub escalate_to: Option<String>,
    #[schema(required)]
    pub namespace: Option<String>,
}

impl Strategy {
    fn function(self) -> &'static str {
        match self {
            Self::Auto | Self::Bon => "bon/best_of_n",
            Self::Reflexion => "reflexion/reflexion",
            Self::Refine => "reflexion/refine",
            Self::Tree => "tree/search",
        }
    }
}

impl Profile {
    /// Fails on an argument that the profile's strategy would refuse.
    pub fn check(&self, registry: &Registry) -> Result<()> {
        let strategy = self.strategy.unwrap_or(Strategy::Auto);
        let mut arguments = self.arguments.clone();
        // Under `auto` either engine may run, and each takes its own.
        if strategy == Strategy::Auto
            && let Some(k) = arguments.remove("k")
        {
            registry
                .find(Strategy::Reflexion.function())?
                .arguments
                .check(&mut json!({"k": k}))?;
        }
        registry
            .find(strategy.function())?
            .arguments
            .check(&mut arguments.into())
    }
}

impl Choose {
    pub fn new(
        verifiers: Verifiers,
        profiles: BTreeMap<String, Profile>,
        registry: &Registry,
    ) -> Result<Self> {
        let ceiling = &registry.find(Strategy::Bon.function())?.arguments.schema()["properties"]["n"]
            ["maximum"];
        Ok(Self {
            verifiers,
            profiles,
            max_samples: ceiling.as_u64().unwrap_or(u64::MAX),
        })
    }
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
    type Input = Input;
    type Output = Plan;

    async fn call(&self, cx: &Ctx, input: Input) -> Result<Plan> {
        let plan = self.plan(cx, input).await?;
        self.check(cx, &plan).await?;
        Ok(plan)
    }
}

impl Choose {
    /// Refuses now whatever the strategy would refuse later.
    pub(super) async fn check(&self, cx: &Ctx, plan: &Plan) -> Result<()> {
        Job::new(
            cx,
            &self.verifiers,
            Task::deserialize(&plan.arguments).map_err(Error::internal)?,
        )
        .await
        .map(drop)
    }

    pub(super) async fn plan(&self, cx: &Ctx, input: Input) -> Result<Plan> {
        let no_profile = Profile::default();
        let profile = match &input.profile {
            None => &no_profile,
            Some(name) => (self.profiles.get(name)).ok_or_else(|| {
                Error::not_configured("profile", name, self.profiles.keys()).at("profile")
            })?,
        };
        let question = input.task.question()?;
        let mut arguments = profile.arguments.clone();
        let given = [
            ("n", json!(input.n)),
            ("k", json!(input.k)),
            ("early_stop", json!(input.early_stop)),
        ];
        let Value::Object(task) = json!(input.task) else {
            return Err(Error::internal("a task is an object"));
        };
        let given = task
            .into_iter()
            .chain(given.map(|(name, value)| (name.to_owned(), value)));
        arguments.extend(given.filter(|(name, value)| {
            !value.is_null() && (name != "answer_kind" || value != "auto")
        }));

        let has_verifiers = arguments
            .get("verifiers")
            .is_some_and(|list| list.get(0).is_some());
        let asked = input
            .strategy
            .or(profile.strategy)
            .unwrap_or(Strategy::Auto);
        let (strategy, reason) = match (asked, &input.profile) {
            (Strategy::Auto, _) if has_verifiers => (
                Strategy::Reflexion,
                "There are verifiers, so a failed attempt can be corrected from feedback.".into(),
            ),
            (Strategy::Auto, _) => (
                Strategy::Bon,
                "There are no verifiers, so agreement between samples is the best evidence.".into(),
            ),
            (named, Some(name)) if input.strategy.is_none() => {
                (named, format!("The profile `{name}` names it."))
            }
            (named, _) => (named, "The request names it.".into()),
        };
        if strategy == Strategy::Bon {
            let is_auto = asked == Strategy::Auto;
            let samples = if is_auto { AUTO_CEILING } else { BON_SAMPLES };
            arguments
                .entry("n")
                .or_insert(json!(samples.min(self.max_samples)));
            arguments.entry("early_stop").or_insert(json!(is_auto));
        }
        arguments.retain(|name, _| is_for(strategy, name));

        // A model that cannot be used is refused before the first one has been paid.
        let escalate_to = input.escalate_to.or(profile.escalate_to.clone());
        if let Some(stronger) = &escalate_to {
            self.verifiers
                .llm
                .model(cx, Some(stronger))
                .await
                .map_err(|error| error.at("escalate_to"))?;
        }
        let (function, namespace) = (strategy.function(), input.namespace);
        Ok(Plan {
            strategy,
            reason,
            function,
            arguments,
            question,
            escalate_to,
            namespace,
        })
    }
}

/// False for an argument that belongs to another strategy.
fn is_for(strategy: Strategy, argument: &str) -> bool {
    match argument {
        "n" | "early_stop" | "confidence" | "select" => strategy == Strategy::Bon,
        "k" => matches!(strategy, Strategy::Reflexion | Strategy::Refine),
        "reflect" => strategy == Strategy::Reflexion,
        "critic_system" | "critic_model" | "stop_word" => strategy == Strategy::Refine,
        "breadth" | "branching" | "depth" => strategy == Strategy::Tree,
        _ => true,
    }
}
