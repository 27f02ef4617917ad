//! A fitted cascade as a profile of the settings file.

use serde_json::{Map, Value, json};

use crate::tuning::{Policy, Step};

/// `task` holds the arguments that the samples were drawn and read with.
pub fn profile(policy: &Policy, task: Map<String, Value>) -> Map<String, Value> {
    let mut profile = Map::new();
    profile.insert("strategy".into(), "cascade".into());
    profile.extend(task);
    if let Some(least) = policy.review_below() {
        profile.insert("review_below".into(), least.into());
    }
    let stages = policy.steps.iter().map(|step| stage(policy, step));
    profile.insert("stages".into(), stages.collect());
    profile.insert("weights".into(), json!(policy.profile_weights()));
    profile
}

fn stage(policy: &Policy, step: &Step) -> Value {
    let models = policy.models_of(step);
    let mut stage = match models[..] {
        [only] => json!({"model": only}),
        [first, ..] if models.iter().all(|model| *model == first) => {
            json!({"model": first, "n": models.len()})
        }
        _ => json!({"models": models}),
    };
    if let Some(accept) = step.accept {
        stage["accept"] = accept.into();
    }
    stage
}
