//! The sentences and the table that the terminal and the page both show.

use super::findings::{Figures, TuneReport, Verdict};
use crate::eval::format::{Table, dollars, interval, multiple, percent, points, spending};
use crate::eval::stats::Estimate;
use crate::tuning::{Goal, Policy, Review, Shortfall};

/// Says what was measured, and what that cost.
pub fn subject(report: &TuneReport) -> String {
    let (questions, models) = (report.questions, report.models.len());
    let plural = if models == 1 { "" } else { "s" };
    let cost = match report.spent.calls {
        0 => "from recorded samples at no cost".to_owned(),
        _ => format!("for {}", spending(&report.spent)),
    };
    format!(
        "{questions} questions of {}, on {models} model{plural}, {cost}.",
        report.file
    )
}

/// A sentence for each stage.
pub fn stages(policy: &Policy) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut earlier: Vec<&str> = Vec::new();
    for step in &policy.steps {
        let models = policy.models_of(step);
        let mut asked = Vec::new();
        for repeats in models.chunk_by(|a, b| a == b) {
            let again = if earlier.contains(&repeats[0]) {
                " again"
            } else {
                ""
            };
            asked.push(match repeats.len() {
                1 => format!("{}{again}", repeats[0]),
                count => format!("{}{again} {count} times", repeats[0]),
            });
        }
        let opening = if earlier.is_empty() {
            "Ask"
        } else {
            "Otherwise ask"
        };
        let ending = match step.accept {
            Some(accept) => format!(", and stop if the chance is at least {}", percent(accept)),
            None if earlier.len() + models.len() > 1 => ", and weigh all the answers".into(),
            None => String::new(),
        };
        sentences.push(format!("{opening} {}{ending}.", listed(&asked)));
        earlier.extend(models);
    }
    sentences
}

/// Such as `a, b and c`.
fn listed(items: &[String]) -> String {
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

pub fn reason(report: &TuneReport, policy: &Policy) -> String {
    let (reference, cascade) = (&report.reference, &report.cascade);
    let calls = policy.profile_weights().calls;
    let headline = match report.verdict {
        Verdict::Cascade => "Use the cascade.".into(),
        Verdict::OneModel => format!(
            "Use {} alone: no cascade does better at this cost.",
            calls[0]
        ),
        Verdict::ReferenceAlone if cascade.cost_ratio < 1.0 && calls != [reference.as_str()] => {
            format!(
                "The reference alone is best: use {reference}, unless the saving is worth the loss \
                 of accuracy. A higher --cost-ratio may lose less."
            )
        }
        Verdict::ReferenceAlone => {
            format!("The reference alone is best: use {reference}. No cascade does better.")
        }
        Verdict::TooFewQuestions => format!(
            "Too few questions to tell, so this profile is provisional: there are {}, and it takes \
             about 200.{}",
            report.questions,
            match cascade.gain.high < 0.0 {
                true => " Even so, the reference alone was clearly better.",
                false => "",
            }
        ),
    };
    let Estimate { mean, low, high } = cascade.gain.in_percentage_points();
    let scored = if report.has_gold {
        "was right on"
    } else {
        "agreed with the reference on"
    };
    format!(
        "{headline} The profile {scored} {} of the questions that its fit had not seen: {mean:+.1} \
         points (95% interval {low:+.1} to {high:+.1}) against {reference} alone, at {} the cost \
         and {:.1} calls a question.",
        percent(cascade.accuracy),
        multiple(cascade.cost_ratio),
        report.mean_calls
    )
}

/// What goes to a person, and how far the chances can be believed.
pub fn review(report: &TuneReport) -> String {
    let review = &report.review;
    let rule = match review.review_below {
        Some(least) => format!("under {least}"),
        None => "of a half or less".into(),
    };
    let wrong = if report.has_gold {
        "wrong"
    } else {
        "unlike the reference's"
    };
    let mut text = match review.error_of_rest {
        Some(error) => format!(
            "{} of the answers go to review, for a chance {rule}. Of the rest, {} are {wrong}.",
            percent(review.share_reviewed),
            percent(error)
        ),
        None => "Every answer goes to review.".into(),
    };
    if review.max_error.is_none() {
        text += " --max-error sets that rate.";
    }
    let gap = 100.0 * report.calibration_error;
    format!("{text} The chance is off by {gap:.1} points on average.")
}

pub fn notes(report: &TuneReport, policy: &Policy, goal: Goal) -> Vec<String> {
    let mut notes = Vec::new();
    if !goal.has_gold {
        notes.push(format!(
            "There are no gold answers, so those of {} stand in: accuracy and chance mean agreeing \
             with it, even where it is wrong. If the file has them, name their column with --gold.",
            report.reference
        ));
    }
    let cheapest = &report.models[0];
    if cheapest.figures.cost_ratio > goal.cost_ratio {
        notes.push(format!(
            "Nothing keeps to --cost-ratio {}: the cheapest model, {}, takes {} the reference's \
             cost by itself.",
            goal.cost_ratio,
            cheapest.model,
            multiple(cheapest.figures.cost_ratio)
        ));
    }
    let is_better = |figures: &Figures| {
        figures.accuracy > report.cascade.accuracy_high
            || (figures.accuracy > report.cascade.accuracy
                && figures.cost_ratio < report.cascade.cost_ratio)
    };
    let mut others = report
        .models
        .iter()
        .filter(|it| it.model != report.reference);
    if let Some(better) = others.find(|it| is_better(&it.figures)) {
        notes.push(format!(
            "{} alone scored more than the profile: {}, at {} the reference's cost.",
            better.model,
            percent(better.figures.accuracy),
            multiple(better.figures.cost_ratio)
        ));
    }
    if let (Some(seen), Some(rate)) = (report.review.error_of_rest, goal.max_error)
        && seen > rate
    {
        notes.push(format!(
            "On unseen questions the answers that needed no review missed the promise of {}, with \
             {}: do not count on it until it holds on more questions.",
            percent(rate),
            percent(seen)
        ));
    }
    if let (Some(Review::Everything(shortfall)), Some(rate)) = (policy.review, goal.max_error) {
        let cause = match shortfall {
            Shortfall::MoreQuestions(more) => {
                format!("the questions are too few. About {more} more would help")
            }
            Shortfall::TooManyErrors(seen) => format!(
                "even the surest answers were wrong {} of the time. More questions are unlikely to \
                 help, but a stronger model or a higher --cost-ratio may",
                percent(seen)
            ),
        };
        notes.push(format!(
            "At most {} errors cannot be promised, so everything goes to review: {cause}.",
            percent(rate)
        ));
    }
    notes
}

/// The profile, then one call to each model.
pub fn figures(report: &TuneReport) -> Table {
    let measure = if report.has_gold {
        "Accuracy"
    } else {
        "Agreement"
    };
    let headings = [
        "Setting",
        measure,
        "95% interval",
        "Gain over the reference",
        "Cost",
        "Cost ratio",
    ];
    let mut table = vec![headings.map(String::from).to_vec()];
    for (name, figures) in settings(report) {
        let is_reference = name == reference_label(report);
        table.push(vec![
            name,
            percent(figures.accuracy),
            interval(figures.accuracy_low, figures.accuracy_high),
            if is_reference {
                "-".into()
            } else {
                points(figures.gain)
            },
            dollars(figures.mean_cost_usd),
            format!("{:.3}", figures.cost_ratio),
        ]);
    }
    table
}

pub const LEGEND: &str = "Gains are in points, and costs are means per question. The profile's \
                          figures are cross-validated, and a fold's cascade may differ from it.";

/// Each row of the table, after its name.
pub fn settings(report: &TuneReport) -> Vec<(String, &Figures)> {
    let mut settings = vec![(format!("profile {}", report.name), &report.cascade)];
    for single in &report.models {
        let name = match single.model == report.reference {
            true => reference_label(report),
            false => single.model.clone(),
        };
        settings.push((name, &single.figures));
    }
    settings
}

fn reference_label(report: &TuneReport) -> String {
    format!("{} (reference)", report.reference)
}
