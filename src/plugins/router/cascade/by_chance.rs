//! A tuned cascade: it stops once the best answer of all the samples so far is likely enough.

use super::climb::Climb;
use crate::run::{Ctx, Error, Event, Result, event};
use crate::strategy::weights::{Evidence, Leader, Weights, confidence};
use crate::strategy::{
    ClosedVote, Decision, Job, Sample, Select, Stop, Tally, answer_logprob, latest_best,
};

pub async fn run(cx: &Ctx, job: &Job, mut climb: Climb<'_>, weights: &Weights) -> Result<Decision> {
    let mut samples = Vec::new();
    let mut tally = Tally::new(job, Select::Vote);
    let (mut leader, mut last_stage, mut stop) = (None, None, Stop::Exhausted);
    while let Some((stage, drawn)) = climb.next_stage(Some(weights)).await {
        for sample in drawn {
            tally.add(cx, &sample).await?;
            samples.push(sample);
        }
        leader = weigh(weights, &samples, &tally.groups().await?)?;
        last_stage = Some(stage.index);
        let chance = weights.calibration.chance_of(leader);
        let is_unfit = leader.is_none_or(|it| samples[it.sample].failure().is_some());
        let is_accepted = stage.is_last || (chance >= stage.accept && !is_unfit);
        cx.emit(|| {
            Event::Stage(event::Stage {
                chance: Some(chance),
                ..stage.event(is_accepted)
            })
        });
        if is_accepted {
            stop = Stop::Completed;
            break;
        }
    }
    if samples.is_empty() {
        return Err(climb.failure());
    }

    let winner = leader.map_or_else(|| latest_best(&samples), |leader| leader.sample);
    let vote = ClosedVote::new(cx, job, samples, tally).await?;
    let mut decision = vote.decide_for(cx, winner, stop).await?;
    decision.backing.chance = Some(weights.calibration.chance_of(leader));
    decision.stage = last_stage;
    Ok(decision)
}

/// `groups` are the tally's. Once any sample passes the verifiers, those that do not have no vote.
fn weigh(
    weights: &Weights,
    samples: &[Sample],
    groups: &[Option<usize>],
) -> Result<Option<Leader>> {
    let must_pass = samples.iter().any(Sample::has_passed);
    let mut evidence = Vec::new();
    for (sample, group) in samples.iter().zip(groups) {
        let model = weights.index_of(&sample.completion.model);
        evidence.push(Evidence {
            model: model.ok_or_else(|| Error::internal("a sample's model has no weight"))?,
            answer: group.filter(|_| sample.has_passed() || !must_pass),
            confidence: answer_logprob(&sample.completion, &sample.ballot).map(confidence),
        });
    }
    Ok(weights.leader(&evidence))
}
