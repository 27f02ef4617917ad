//! The step that chooses among independent samples: the best by the verifiers, then a vote or a
//! judge among those.

use super::grouping::alike_in_meaning;
use super::job::Job;
use super::merged::merged_sample;
use super::outcome::{Backing, Decision, Stop};
use super::panel;
use super::sample::Sample;
use super::tally::{Method, Select, Standing, Tally};
use crate::ballot::Content;
use crate::run::event::Vote;
use crate::run::{Ctx, Event, Result, excerpt};

/// `samples` must not be empty, and `tally` must have counted them all.
pub async fn decide(
    cx: &Ctx,
    job: &Job,
    samples: Vec<Sample>,
    mut tally: Tally,
    stop: Stop,
) -> Result<Decision> {
    let mut standing = tally.standing().await?;
    // The rarer paths are boxed, so that a plain vote does not carry their large futures.
    if standing.method == Method::Group {
        Box::pin(group_by_meaning(cx, job, &samples, &mut standing)).await;
    }
    let mut winner = standing.contenders()[0];
    let mut merged = None;
    match standing.method {
        Method::Judge => {
            winner = Box::pin(panel::choose(cx, job, &samples, standing.contenders())).await;
        }
        Method::Decline => {}
        Method::Vote | Method::Group => {
            warn_of_abstentions(cx, job, &samples, &standing);
            if tally.select() == Select::Fields {
                merged = Box::pin(merged_sample(cx, job, &samples, winner))
                    .await?
                    .map(Box::new);
            }
        }
    }

    let mut backing = Backing {
        votes: votes(&samples, &standing),
        agreement: standing.agreement(winner),
        support: standing.support(winner),
        fields: None,
    };
    let reply = merged.as_deref().unwrap_or(&samples[winner]);
    weigh_fields(cx, &mut tally, &standing, reply, &mut backing).await?;
    if standing.method == Method::Judge {
        backing.agreement = None;
    }
    cx.emit(|| Event::Verdict {
        votes: backing.votes.clone(),
        answer: reply.canonical_answer(),
    });
    Ok(Decision {
        backing,
        merged,
        ..Decision::new(samples, winner, stop)
    })
}

/// Joins the groups that mean the same. Without any, it leaves the choice to the judge.
async fn group_by_meaning(cx: &Ctx, job: &Job, samples: &[Sample], standing: &mut Standing) {
    let alike = alike_in_meaning(cx, job, samples, standing.contenders()).await;
    let alike = alike.unwrap_or_else(|error| {
        cx.warn(format!("The replies were not grouped by meaning: {error}"));
        Vec::new()
    });
    standing.join(&alike);
    // With verifiers they have been judged already.
    if alike.is_empty() && !job.has_verifiers() {
        standing.method = Method::Judge;
    }
}

fn votes(samples: &[Sample], standing: &Standing) -> Vec<Vote> {
    let groups = standing.votes();
    let mut votes = Vec::new();
    for &(speaker, count) in &groups {
        let ballot = &samples[speaker].ballot;
        let alike = groups
            .iter()
            .filter(|(other, _)| samples[*other].ballot.shown() == ballot.shown());
        let answer = match alike.count() {
            1 => ballot.shown().into(),
            _ => ballot.shown_with_unit().into(),
        };
        votes.push(Vote { answer, count });
    }
    votes
}

/// An object is backed field by field, and only as far as its weakest field.
async fn weigh_fields(
    cx: &Ctx,
    tally: &mut Tally,
    standing: &Standing,
    reply: &Sample,
    backing: &mut Backing,
) -> Result<()> {
    let Content::Object(object) = &reply.ballot.content else {
        return Ok(());
    };
    let tools = reply.ballot.tools();
    let report = tally.report(tools.into(), object.clone()).await?;
    if let Some(pointer) = &report.omitted {
        let pointer = excerpt(pointer, 200);
        cx.warn(format!(
            "The winner lacks `{pointer}`, which most samples have."
        ));
    }
    if report.support.is_some() {
        backing.support = report.support;
        backing.agreement = Some(report.alike as f64 / standing.voters() as f64);
    }
    backing.fields = (tools.len() <= 1).then_some(report.fields);
    Ok(())
}

fn warn_of_abstentions(cx: &Ctx, job: &Job, samples: &[Sample], standing: &Standing) {
    let favourite = standing.contenders()[0];
    // What verifiers check, such as code, need have no final answer.
    if job.has_verifiers() && samples[favourite].ballot.answer().is_none() {
        return;
    }
    let consequence = match standing.voters() {
        0 => "the earliest is returned",
        _ => "they did not vote",
    };
    let all = samples.len();
    let is_unreadable = |&index: &usize| {
        let sample = &samples[index];
        standing.abstains(index)
            && !sample.is_cut_off()
            && sample.ballot.tools() == samples[favourite].ballot.tools()
    };
    let unreadable = (0..all).filter(is_unreadable).count();
    if unreadable > 0 {
        cx.warn(format!(
            "No final answer could be read in {unreadable} of {all} samples, so {consequence}."
        ));
    }
}
