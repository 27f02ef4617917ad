//! A cascade without weights: it stops at the first stage whose own samples agree, or pass.

use super::climb::{Climb, ReadyStage};
use crate::run::{Ctx, Event, Result, event};
use crate::strategy::{ClosedVote, Decision, Sample, Select, Stop, Tally};

/// The latest stage that could decide.
struct Decider<'a> {
    stage: &'a ReadyStage,
    vote: ClosedVote,
    /// Where its samples begin among those of all the stages.
    offset: usize,
}

pub async fn run(cx: &Ctx, mut climb: Climb<'_>) -> Result<Decision> {
    warn_of_failovers(cx, climb.stages);
    let mut all_samples = Vec::new();
    let mut decider: Option<Decider> = None;
    let mut stop = Stop::Exhausted;
    while let Some((stage, samples)) = climb.next_stage(None).await {
        let offset = all_samples.len();
        all_samples.extend_from_slice(&samples);
        if decider.is_some() && samples.iter().all(Sample::is_cut_off) {
            cx.emit(|| Event::Stage(stage.event(false)));
            continue;
        }
        let mut tally = Tally::new(&stage.job, Select::Auto);
        for sample in &samples {
            tally.add(cx, sample).await?;
        }
        let mut vote = ClosedVote::new(cx, &stage.job, samples, tally).await?;
        let support = vote.support().await?;
        let reason = reason_to_stop(cx, stage, vote.samples(), support);
        cx.emit(|| {
            Event::Stage(event::Stage {
                support,
                ..stage.event(reason.is_some())
            })
        });
        decider = Some(Decider {
            stage,
            vote,
            offset,
        });
        if let Some(reason) = reason {
            stop = reason;
            break;
        }
    }

    let decider = decider.ok_or_else(|| climb.failure())?;
    let decision = decider.vote.decide(cx, &decider.stage.job, stop).await?;
    Ok(Decision {
        samples: all_samples,
        winner: decider.offset + decision.winner,
        stage: Some(decider.stage.index),
        ..decision
    })
}

/// None when the next stage should run.
fn reason_to_stop(
    cx: &Ctx,
    stage: &ReadyStage,
    samples: &[Sample],
    support: Option<f64>,
) -> Option<Stop> {
    if samples.iter().any(Sample::has_passed) {
        return Some(Stop::Verified);
    }
    // A verifier's outage is no reason to pay a dearer model, so unchecked samples go by their vote.
    if samples.iter().all(|sample| sample.failure().is_some()) {
        return stage.is_last.then_some(Stop::Exhausted);
    }
    if stage.is_last {
        return Some(Stop::Completed);
    }
    let support = match samples {
        // The only one of several to come has been compared with nothing.
        [_] if stage.n > 1 => 0.0,
        [_] => support.unwrap_or(1.0),
        _ => support.unwrap_or(0.0),
    };
    let is_consensus = samples.len() > 1 && support > 0.5 && cx.shortage().is_none();
    (support >= stage.accept).then_some(match is_consensus {
        true => Stop::Consensus,
        false => Stop::Completed,
    })
}

fn warn_of_failovers(cx: &Ctx, stages: &[ReadyStage]) {
    for stage in stages {
        if stage.n == 1 && !stage.is_last && !stage.job.has_verifiers() {
            cx.warn(format!(
                "Stage {} is only a failover, since one sample always agrees with itself. To go \
                 on when it is in doubt, raise its `n`, add verifiers or use `thinktwice tune`.",
                stage.index
            ));
        }
    }
}
