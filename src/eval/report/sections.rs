//! The tables of a report's breakdowns, which the terminal and the page both show.

use std::collections::BTreeMap;

use serde::Serialize;

use super::breakdown::{Confusion, FieldAccuracy, REVIEW_THRESHOLDS, ReviewPoint};
use super::findings::Report;
use super::summary::Summary;
use super::tables::UNKNOWN;
use crate::eval::format::{Table, percent};
use crate::run::excerpt;

const MAX_ROWS: usize = 20;
/// With more labels a full table is too wide to read, so the most frequent mistakes are listed.
const MAX_LABEL_COLUMNS: usize = 10;
const MAX_NAME_CHARS: usize = 60;

#[derive(Serialize)]
pub struct Section {
    pub title: String,
    pub caption: String,
    pub table: Table,
}

pub fn sections(report: &Report) -> Vec<Section> {
    let sections = [review(report), fields(report)].into_iter().flatten();
    let confusions = confusions_shown(report).into_iter().filter_map(confusion);
    sections.chain(confusions).collect()
}

fn row(name: &str, cells: impl IntoIterator<Item = String>) -> Vec<String> {
    let name = excerpt(name, MAX_NAME_CHARS).into();
    [name].into_iter().chain(cells).collect()
}

fn review(report: &Report) -> Option<Section> {
    let thresholds = REVIEW_THRESHOLDS.map(|least| format!("review_below={least}"));
    let mut table = vec![row(
        "Strategy",
        ["as run".into()].into_iter().chain(thresholds),
    )];
    for summary in &report.strategies {
        if !summary.by_review.is_empty() {
            table.push(row(
                &summary.name,
                summary.by_review.iter().map(review_cell),
            ));
        }
    }
    (table.len() > 1).then(|| Section {
        title: "Accuracy against review".into(),
        caption: "How often the answers that need no review are right. In brackets, the share \
                  sent to review."
            .into(),
        table,
    })
}

fn review_cell(point: &ReviewPoint) -> String {
    let accuracy = point.accuracy_of_rest.map_or(UNKNOWN.into(), percent);
    format!("{accuracy} ({})", percent(point.share_reviewed))
}

/// A column for each strategy, and first the fields in which most values are wrong.
fn fields(report: &Report) -> Option<Section> {
    let (names, measured): (Vec<String>, Vec<&FieldAccuracy>) = report
        .strategies
        .iter()
        .filter_map(|summary| Some((summary.name.clone(), summary.by_field.as_ref()?)))
        .unzip();
    let mut wrong_values: BTreeMap<&str, f64> = BTreeMap::new();
    for (pointer, field) in measured.iter().flat_map(|it| &it.fields) {
        *wrong_values.entry(pointer).or_default() += field.values * (1.0 - field.accuracy);
    }
    let mut pointers: Vec<&str> = wrong_values.keys().copied().collect();
    pointers.sort_by(|first, second| wrong_values[second].total_cmp(&wrong_values[first]));

    let mut table = vec![
        row("Field", names),
        row("All fields", measured.iter().map(|it| percent(it.accuracy))),
    ];
    for pointer in pointers.iter().take(MAX_ROWS) {
        let cells = measured.iter().map(|it| match it.fields.get(*pointer) {
            Some(field) => percent(field.accuracy),
            None => UNKNOWN.into(),
        });
        table.push(row(pointer, cells));
    }
    if measured.iter().any(|it| it.with_extra > 0.0) {
        let cells = measured.iter().map(|it| percent(it.with_extra));
        table.push(row("Replies with extra values", cells));
    }
    (!measured.is_empty()).then(|| Section {
        title: "Accuracy by field".into(),
        caption: "The share of the gold answers' values that were given, most missed first."
            .to_owned()
            + &left_off(pointers.len(), "fields"),
        table,
    })
}

fn left_off(count: usize, items: &str) -> String {
    match count.saturating_sub(MAX_ROWS) {
        0 => String::new(),
        more => format!(" --json has {more} more {items}."),
    }
}

/// That of the first strategy, and that of the recommended or else the most accurate one.
fn confusions_shown(report: &Report) -> Vec<&Summary> {
    let strategies = || report.strategies.iter().filter(|it| it.confusion.is_some());
    let recommended = report.recommendation.strategy.as_ref();
    let chosen = strategies().find(|summary| Some(&summary.name) == recommended);
    let best = strategies().max_by(|first, second| first.accuracy.total_cmp(&second.accuracy));
    let mut shown: Vec<&Summary> = strategies().take(1).chain(chosen.or(best)).collect();
    shown.dedup_by_key(|summary| &summary.name);
    shown
}

fn confusion(summary: &Summary) -> Option<Section> {
    let Confusion { labels, counts } = summary.confusion.as_ref()?;
    let given: Vec<String> = labels.iter().cloned().chain(["(none)".into()]).collect();
    let title = format!("Labels given by {}", summary.name);
    if labels.len() <= MAX_LABEL_COLUMNS {
        let mut table = vec![row("Gold", given)];
        for (label, counts) in labels.iter().zip(counts) {
            table.push(row(label, counts.iter().copied().map(count_cell)));
        }
        let caption = "Questions, by their gold label (rows) and the label given (columns).".into();
        return Some(Section {
            title,
            caption,
            table,
        });
    }

    let mut mistakes = Vec::new();
    for (gold, counts) in labels.iter().zip(counts) {
        let pairs = given.iter().zip(counts);
        let wrong = pairs.filter(|(label, count)| *label != gold && **count > 0.0);
        mistakes.extend(wrong.map(|(label, count)| (*count, gold, label)));
    }
    mistakes.sort_by(|(first, ..), (second, ..)| second.total_cmp(first));
    let mut table = vec![row("Gold", ["Given".into(), "Questions".into()])];
    for (count, gold, label) in mistakes.iter().take(MAX_ROWS) {
        table.push(row(gold, [label.to_string(), count_cell(*count)]));
    }
    (!mistakes.is_empty()).then(|| Section {
        title,
        caption: "The most frequent mistakes.".to_owned() + &left_off(mistakes.len(), "pairs"),
        table,
    })
}

fn count_cell(count: f64) -> String {
    format!("{count:.1}").trim_end_matches(".0").into()
}
