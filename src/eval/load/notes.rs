//! Points out what is doubtful in a question file, where that is no reason to refuse it.

use super::cells::Cell;
use super::error::shorten;
use super::gold::word_count;
use super::list::structured;
use super::row::ParsedRow;
use crate::answer::Kind;
use crate::eval::file::{Column, cell_text, quote_names};
use crate::eval::question::Question;

/// A cell with fewer words is taken for a tag, such as a topic or a source.
const MIN_PROSE_WORDS: usize = 6;
/// The same for Chinese or Japanese, which have no spaces between words.
const MIN_PROSE_CHARS: usize = 16;
/// A gold answer with more words is unlikely to be given word for word.
const MAX_ANSWER_WORDS: usize = 8;
/// Columns with these words in their names give the answer away, and are rightly left out.
const EXPLANATIONS: [&str; 5] = [
    "solution",
    "explanation",
    "explication",
    "rationale",
    "reasoning",
];

pub fn on_rows(rows: &[ParsedRow]) -> Vec<String> {
    let questions: Vec<&Question> = rows.iter().map(|row| &row.question).collect();
    let notes = [
        on_unused_gold(rows),
        on_text_left_out(rows),
        on_lists_read_whole(rows),
        on_lists_read_as_alternatives(rows),
        on_solutions(rows),
        on_long_answers(&questions),
        on_words_among_numbers(&questions),
    ];
    notes.into_iter().flatten().collect()
}

/// Says which column was taken where several could have been.
fn on_unused_gold(rows: &[ParsedRow]) -> Option<String> {
    let row = rows.first()?;
    let unused = row.left_out.iter().find(|cell| could_be_gold(cell))?;
    Some(format!(
        "The gold answer is read from `{}`; `{}` is not used. To change that, pass --gold.",
        shorten(row.gold.as_ref()?.name),
        shorten(unused.name)
    ))
}

/// Also matches a name such as `answer_2`.
fn could_be_gold(cell: &Cell) -> bool {
    Column::Gold.is_named(cell.normalised_name.trim_end_matches(char::is_numeric))
}

/// Warns of a column that may be part of the question, under a name that is not known.
fn on_text_left_out(rows: &[ParsedRow]) -> Option<String> {
    let mut names = Vec::new();
    for cell in rows.iter().flat_map(|row| &row.left_out) {
        if !names.contains(&cell.name) && could_be_part_of_question(cell) {
            names.push(cell.name);
        }
    }
    (!names.is_empty()).then(|| {
        format!(
            "The text in {} is not sent to the model. If it is part of the question, pass \
             --template.",
            quote_names(names)
        )
    })
}

fn could_be_part_of_question(cell: &Cell) -> bool {
    let name = cell.normalised_name.as_str();
    let explains_answer = EXPLANATIONS.iter().any(|word| name.contains(word));
    if cell.is_blank() || explains_answer || could_be_gold(cell) || Column::Samples.is_named(name) {
        return false;
    }
    let columns = [Column::Question, Column::Context, Column::Options];
    let holds_wrong_options = name.starts_with("incorrect") || name.starts_with("distractor");
    columns.iter().any(|column| column.is_named(name))
        || holds_wrong_options
        || is_prose_or_code(&cell_text(cell.value))
}

fn is_prose_or_code(text: &str) -> bool {
    let foreign_letters = text.chars().filter(|it| !it.is_ascii());
    text.contains('\n')
        || word_count(text) >= MIN_PROSE_WORDS
        || foreign_letters.count() >= MIN_PROSE_CHARS
}

/// Warns of `["NYC", "New York"]` or `NYC | New York`, where that was read as one answer.
fn on_lists_read_whole(rows: &[ParsedRow]) -> Option<String> {
    let row = rows.iter().find(|row| {
        let key = &row.question.answer_key;
        let (Some(cell), [gold], [_]) = (&row.gold, &key.gold[..], &key.expected[..]) else {
            return false;
        };
        let lists_words = gold.starts_with('[') && structured(cell.value)[0].is_string();
        let has_bar = gold.contains('|') && word_count(&gold.replace('|', " ")) > 1;
        row.question.kind == Kind::Auto && (lists_words || has_bar) && !gold.starts_with('{')
    })?;
    Some(format!(
        "The gold answer {:?} at line {} is read as one answer. If each item is a right answer, \
         pass --gold-form any.",
        shorten(&row.question.answer_key.gold[0]),
        row.question.line
    ))
}

/// The list may have been meant whole, as the answer to "sort these" is.
fn on_lists_read_as_alternatives(rows: &[ParsedRow]) -> Option<String> {
    let row = rows.iter().find(|row| {
        let is_list = row.gold.as_ref().is_some_and(|cell| cell.value.is_array());
        is_list && row.question.answer_key.gold.len() > 1
    })?;
    Some(format!(
        "Any item of the gold answer at line {} counts as right. If the whole list is the answer, \
         pass --answer-kind json.",
        row.question.line
    ))
}

/// A result that no box or `####` marks was found by reading the prose, which may go wrong.
fn on_solutions(rows: &[ParsedRow]) -> Option<String> {
    let (line, result) = rows.iter().find_map(|row| {
        let key = &row.question.answer_key;
        let cell = row.gold.as_ref()?.value.as_str()?;
        let is_marked = ["####", "\\boxed", "equals:"]
            .iter()
            .any(|it| cell.contains(it));
        let [gold] = &key.gold[..] else { return None };
        let was_shortened = key.option_text.is_none() && word_count(gold) + 1 < word_count(cell);
        (was_shortened && !is_marked).then_some((row.question.line, gold))
    })?;
    Some(format!(
        "Some gold answers are worked solutions, and only their result counts, as {:?} at line \
         {line}. To compare the whole text, pass --answer-kind text.",
        shorten(result)
    ))
}

fn on_long_answers(questions: &[&Question]) -> Option<String> {
    let is_prose =
        |gold: &String| word_count(gold) > MAX_ANSWER_WORDS && !gold.starts_with(['{', '[']);
    let long: Vec<_> = questions
        .iter()
        .filter(|question| question.kind != Kind::Json && !question.answer_key.expected.is_empty())
        .filter(|question| question.answer_key.gold.iter().all(is_prose))
        .collect();
    Some(format!(
        "{} of the gold answers are prose, as at line {}, and only the same words count as right. \
         Name a column of short answers with --gold, or grade with a `judge` verifier.",
        long.len(),
        long.first()?.line
    ))
}

/// Warns of a stray `n/a` or `about 50` among numbers, which every strategy would miss.
fn on_words_among_numbers(questions: &[&Question]) -> Option<String> {
    let mut total = 0;
    let mut numbers = 0;
    let mut worded = Vec::new();
    for question in questions {
        let key = &question.answer_key;
        let Some(gold) = key.gold.first() else {
            continue;
        };
        if question.kind != Kind::Auto || key.expected.is_empty() {
            continue;
        }
        total += 1;
        if gold.replace(',', "").parse().is_ok_and(f64::is_finite) {
            numbers += 1;
        } else if gold.starts_with(char::is_alphabetic) {
            worded.push((question.line, gold));
        }
    }
    let are_three_quarters_numbers = 4 * numbers >= 3 * total;
    if !are_three_quarters_numbers {
        return None;
    }
    let (line, gold) = worded.first()?;
    Some(format!(
        "The gold answers are mostly numbers, but words begin {} of them, as {:?} at line {line}.",
        worded.len(),
        shorten(gold)
    ))
}
