//! The functions that the server offers.

mod bon;
mod games;
mod memory;
mod process;
mod reflexion;
mod router;
mod tree;
mod verify;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::games::RIDDLE;
pub use self::process::Definition as Process;
pub use self::router::{AUTO, Plan, Profile, Router};
use crate::kernel::Registry;
use crate::run::Result;
use crate::services::Services;
use crate::strategy::Strategies;

#[derive(Clone)]
pub struct Settings {
    pub profiles: BTreeMap<String, Profile>,
    pub processes: BTreeMap<String, Process>,
    /// Stands for a line that an author adds to [`register`].
    #[cfg(test)]
    pub addition: Option<fn(&mut Registry, &mut Strategies, &Services)>,
}

impl Settings {
    pub fn new(profiles: BTreeMap<String, Profile>, processes: BTreeMap<String, Process>) -> Self {
        Self {
            profiles,
            processes,
            #[cfg(test)]
            addition: None,
        }
    }
}

/// A function can invoke only those registered before it, so there is no recursion.
pub fn register(
    registry: &mut Registry,
    services: &Services,
    settings: Settings,
) -> Result<Arc<Router>> {
    let mut strategies = Strategies::default();
    strategies.add::<bon::BestOfN>(registry, services);
    strategies.add::<reflexion::Reflexion>(registry, services);
    strategies.add::<reflexion::Refine>(registry, services);
    strategies.add::<tree::TreeSearch>(registry, services);
    strategies.add::<router::Cascade>(registry, services);
    #[cfg(test)]
    if let Some(add) = settings.addition {
        add(registry, &mut strategies, services);
    }

    registry.add(verify::Check(services.clone()));
    registry.add(games::Riddle(services.llm.clone()));
    let add = registry.add(memory::Add(services.clone()));
    let recall = registry.add(memory::Recall(services.clone()));
    registry.add(memory::List(services.clone()));
    registry.add(memory::Forget(services.clone()));

    let router = Router::new(
        services.clone(),
        strategies,
        settings.profiles,
        registry.ceilings(),
    )?;
    let router = Arc::new(router);
    registry.add(router::Solve {
        router: router.clone(),
        add,
        recall,
    });
    registry.add(router::Choose(router.clone()));
    registry.add(router::Agent::new(services.clone(), registry.clone()));
    registry.add(process::RunProcess::new(
        registry.clone(),
        settings.processes,
    )?);
    Ok(router)
}
