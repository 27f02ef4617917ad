//! Reports a run once, in the log, the metrics and its trace.

use metrics::{Label, counter, gauge, histogram};
use tokio::sync::OwnedSemaphorePermit;

use crate::run::Ctx;
use crate::telemetry;

pub const OK: &str = "ok";

/// Reports the run when it is dropped, so that a cancelled run and its spending are counted too.
pub struct Reporter {
    pub cx: Ctx,
    /// [`OK`], `cancelled` or an error's code. None for a run that gave way to an earlier one.
    pub result: Option<&'static str>,
    _slot: OwnedSemaphorePermit,
}

impl Reporter {
    pub fn new(cx: Ctx, slot: OwnedSemaphorePermit) -> Self {
        Self {
            cx,
            result: Some("cancelled"),
            _slot: slot,
        }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        let Some(result) = self.result else { return };
        let (usage, elapsed) = (self.cx.usage(), self.cx.elapsed());
        let function = Label::new("function", self.cx.function().clone());
        let key = self.cx.caller().key();
        let key = key.map(|key| Label::new("key", key.name.clone()));
        let with_key = |labels: &[Label]| [labels, key.as_slice()].concat();

        let labels = with_key(&[function.clone(), Label::new("result", result)]);
        counter!("thinktwice_runs_total", labels).increment(1);
        histogram!("thinktwice_run_duration_seconds", vec![function]).record(elapsed);
        for (kind, tokens) in [
            ("prompt", usage.prompt_tokens),
            ("completion", usage.completion_tokens),
        ] {
            let labels = with_key(&[Label::new("kind", kind)]);
            counter!("thinktwice_tokens_total", labels).increment(tokens);
        }
        // Counters are whole numbers, so dollars are a gauge that only rises.
        gauge!("thinktwice_cost_usd", with_key(&[])).increment(usage.cost_usd.unwrap_or(0.0));

        if result != OK {
            telemetry::record_failure(self.cx.span(), result);
        }
        let _entered = self.cx.span().enter();
        tracing::info!(
            result,
            calls = usage.calls,
            tokens = usage.total_tokens(),
            cost_usd = usage.cost_usd,
            elapsed_ms = elapsed.as_millis() as u64,
            "run ended"
        );
    }
}
