//! The step that chooses among independent samples: the best by the verifiers, then a vote or a
//! judge among those.

use super::grouping::alike_in_meaning;
use super::job::Job;
use super::merged::merged_sample;
use super::outcome::{Backing, Decision, Stop};
use super::panel;
use super::sample::Sample;
use super::tally::{FieldReport, Method, Select, Standing, Tally};
use crate::ballot::Content;
use crate::run::event::Vote;
use crate::run::{Ctx, Event, Result, excerpt};

/// `samples` must not be empty, and `tally` must have counted them all.
pub async fn decide(
    cx: &Ctx,
    job: &Job,
    samples: Vec<Sample>,
    tally: Tally,
    stop: Stop,
) -> Result<Decision> {
    let vote = ClosedVote::new(cx, job, samples, tally).await?;
    vote.decide(cx, job, stop).await
}

/// A vote that takes no more samples. A strategy can look at it before it pays a judge to decide.
pub struct ClosedVote {
    samples: Vec<Sample>,
    tally: Tally,
    standing: Standing,
}

impl ClosedVote {
    /// Groups short texts by meaning, where the vote needs that.
    pub async fn new(cx: &Ctx, job: &Job, samples: Vec<Sample>, mut tally: Tally) -> Result<Self> {
        let mut standing = tally.standing().await?;
        // The rarer paths are boxed, so that a plain vote does not carry their large futures.
        if standing.method == Method::Group {
            Box::pin(group_by_meaning(cx, job, &samples, &mut standing)).await;
        }
        Ok(Self {
            samples,
            tally,
            standing,
        })
    }

    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The favourite's `support`.
    pub async fn support(&mut self) -> Result<Option<f64>> {
        let favourite = self.standing.contenders()[0];
        let report = field_report(&mut self.tally, &self.samples[favourite]).await?;
        let of_fields = report.and_then(|report| report.support);
        Ok(of_fields.or(self.standing.support(favourite)))
    }

    pub async fn decide(self, cx: &Ctx, job: &Job, stop: Stop) -> Result<Decision> {
        let (samples, contenders) = (&self.samples, self.standing.contenders());
        let mut winner = contenders[0];
        let mut merged = None;
        match self.standing.method {
            Method::Judge => winner = Box::pin(panel::choose(cx, job, samples, contenders)).await,
            Method::Decline => {}
            Method::Vote | Method::Group => {
                warn_of_abstentions(cx, job, samples, &self.standing);
                if self.tally.select() == Select::Fields {
                    merged = Box::pin(merged_sample(cx, job, samples, winner))
                        .await?
                        .map(Box::new);
                }
            }
        }
        self.declare(cx, winner, merged, stop).await
    }

    /// The decision for a winner that was found in another way, with the backing that it has here.
    pub async fn decide_for(self, cx: &Ctx, winner: usize, stop: Stop) -> Result<Decision> {
        self.declare(cx, winner, None, stop).await
    }

    async fn declare(
        mut self,
        cx: &Ctx,
        winner: usize,
        merged: Option<Box<Sample>>,
        stop: Stop,
    ) -> Result<Decision> {
        let standing = &self.standing;
        let mut backing = Backing {
            votes: votes(&self.samples, standing),
            agreement: standing.agreement(winner),
            support: standing.support(winner),
            ..Backing::default()
        };
        let reply = merged.as_deref().unwrap_or(&self.samples[winner]);
        weigh_fields(cx, &mut self.tally, standing, reply, &mut backing).await?;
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
            ..Decision::new(self.samples, winner, stop)
        })
    }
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
    let Some(report) = field_report(tally, reply).await? else {
        return Ok(());
    };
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
    backing.fields = (reply.ballot.tools().len() <= 1).then_some(report.fields);
    Ok(())
}

/// None for a reply that is no object.
async fn field_report(tally: &mut Tally, reply: &Sample) -> Result<Option<FieldReport>> {
    let Content::Object(object) = &reply.ballot.content else {
        return Ok(None);
    };
    let tools = reply.ballot.tools().into();
    Ok(Some(tally.report(tools, object.clone()).await?))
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
