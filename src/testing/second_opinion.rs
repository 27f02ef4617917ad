use serde::Deserialize;
use utoipa::ToSchema;

use crate::kernel::{Info, Plugin};
use crate::run::{Ctx, Result};
use crate::strategy::{
    Decision, Draw, Job, Outcome, Sampler, Select, Stop, Strategy, Tally, decide,
};

const PLUGIN: Plugin = Plugin {
    name: "opinion",
    description: "Asks more than one model.",
};

#[derive(Deserialize, ToSchema)]
pub struct SecondOpinion {
    /// The model to ask as well. By default, the server's own.
    /// @model
    second_model: Option<String>,
    /// How many samples that model writes. By default, one.
    /// @samples
    #[schema(minimum = 1)]
    second_samples: Option<usize>,
}

impl Strategy for SecondOpinion {
    const NAME: &str = "second";
    const INFO: Info = Info::new(
        PLUGIN,
        "second",
        "Lets a second model's samples vote beside one of the first's.",
        r#"{"prompt": "What is 12 + 30?"}"#,
    );
    type Output = Outcome;

    async fn run(&self, cx: &Ctx, job: &Job) -> Result<Decision> {
        let name = self.second_model.as_deref();
        let second = job.services.llm.model(cx, name).await?;
        let mut draws = vec![Draw::new(&job.model, job.prompt.clone())];
        for _ in 0..self.second_samples.unwrap_or(1) {
            draws.push(Draw::new(&second, job.prompt.clone()));
        }

        let mut sampler = Sampler::new(cx, job);
        let mut tally = Tally::new(job, Select::Auto);
        for sample in sampler.draw_wave(draws).await? {
            tally.add(cx, sample).await?;
        }
        decide(cx, job, sampler.into_samples(), tally, Stop::Completed).await
    }
}
