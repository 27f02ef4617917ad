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

pub use self::games::{RIDDLE, Turn};
pub use self::memory::Lessons;
pub use self::process::Definition as Process;
pub use self::router::Profile;
use crate::kernel::Registry;
use crate::run::Result;
use crate::verify::Verifiers;

#[derive(Clone, Default)]
pub struct Settings {
    pub profiles: BTreeMap<String, Profile>,
    pub processes: BTreeMap<String, Process>,
}

/// A function can invoke only those registered before it, so there is no recursion.
pub fn register(
    registry: &mut Registry,
    verifiers: &Verifiers,
    lessons: &Lessons,
    settings: Settings,
) -> Result<()> {
    let engines = router::Engines {
        bon: registry.add(bon::BestOfN(verifiers.clone())),
        reflexion: registry.add(reflexion::Reflexion(verifiers.clone())),
        refine: registry.add(reflexion::Refine(verifiers.clone())),
        tree: registry.add(tree::Search(verifiers.clone())),
    };
    registry.add(verify::Check(verifiers.clone()));
    registry.add(games::Riddle(verifiers.llm.clone()));
    let add = registry.add(memory::Add(lessons.clone()));
    let recall = registry.add(memory::Recall(lessons.clone()));
    registry.add(memory::Forget(lessons.clone()));

    for (name, profile) in &settings.profiles {
        profile
            .check(registry)
            .map_err(|error| error.at(format_args!("profiles.{name}")))?;
    }
    let choose = router::Choose::new(verifiers.clone(), settings.profiles, registry)?;
    registry.add(router::Solve {
        choose: choose.clone(),
        engines,
        add,
        recall,
    });
    registry.add(choose);
    registry.add(router::Agent::new(verifiers.clone(), registry.clone()));
    registry.add(process::Run::new(registry.clone(), settings.processes)?);
    Ok(())
}
