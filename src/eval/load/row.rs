//! Reads one row as a question.

use serde_json::Value;

use super::answer_key;
use super::cells::{Cell, Cells};
use super::choices::Choices;
use super::error::{RowError, shorten};
use super::list::structured;
use super::parts::Parts;
use super::right_option::Convention;
use super::template::Template;
use crate::answer::Kind;
use crate::eval::file::{Column, Row, invalid_line, normalise_name, quote_names};
use crate::eval::options::{GoldForm, KeyUse, Options};
use crate::eval::question::{AnswerKey, Question};
use crate::eval::reading::Readers;
use crate::eval::sample::{DETAILS_FIELD, DRAWN_WITH_FIELD, Slot, parse_samples};

/// Reads the rows of one file.
pub struct RowReader<'a> {
    options: &'a Options,
    template: Option<&'a Template>,
    readers: Readers,
    pub convention: Convention,
}

pub struct ParsedRow<'a> {
    pub question: Question,
    pub gold: Option<Cell<'a>>,
    /// The cells that are neither sent nor used in grading.
    pub left_out: Vec<Cell<'a>>,
}

impl ParsedRow<'_> {
    /// Whether the gold answer is a letter that the question does not show, while the cells that
    /// are left out could be options.
    pub fn seems_to_lack_options(&self) -> bool {
        let [gold] = &self.question.answer_key.gold[..] else {
            return false;
        };
        let is_letter = matches!(gold.as_bytes(), [b'A'..=b'J']);
        // Any list of options has a second one, and `A` is also a word.
        let mut words = self.question.text.split(|it: char| !it.is_alphanumeric());
        let is_shown = words.any(|word| word.eq_ignore_ascii_case("b"));
        let filled = self.left_out.iter().filter(|cell| !cell.is_blank());
        let has_list = filled.clone().any(|cell| structured(cell.value).is_array());
        is_letter && !is_shown && (has_list || filled.count() > 2)
    }
}

impl<'a> RowReader<'a> {
    /// `rows` are all those of the file, so that `--limit` does not change how any of them is read.
    pub fn new(
        options: &'a Options,
        template: Option<&'a Template>,
        rows: &'a [Row],
    ) -> crate::run::Result<Self> {
        if let Some(template) = template {
            check_template_columns(template, rows)?;
        }
        let mut reader = Self {
            options,
            template,
            readers: options.reading.readers()?,
            convention: Convention::Absent,
        };
        reader.convention = match options.columns.gold_form {
            Some(form) if form != GoldForm::Any => Convention::Known(form),
            _ => {
                let with_options = rows.iter().filter_map(|row| {
                    let parts = reader.parts(row).ok()?;
                    Some((parts.choices?, parts.gold?.value))
                });
                Convention::infer(&with_options.collect::<Vec<_>>())
            }
        };
        Ok(reader)
    }

    /// A record's questions are already made, so the flags that name columns do not apply to it.
    fn parts(&self, row: &'a Row) -> Result<Parts<'a>, RowError> {
        if is_recorded(row) {
            return Parts::new(&row.cells, None, None);
        }
        let gold_column = self.options.columns.gold.as_deref();
        Parts::new(&row.cells, self.template, gold_column)
    }

    pub fn parse(&self, row: &'a Row, number: usize) -> Result<ParsedRow<'a>, RowError> {
        let mut parts = self.parts(row)?;
        let mut left_out = Vec::new();
        let is_other_data = |choices: &mut Choices| {
            choices.may_be_other_data && self.convention == Convention::Absent
        };
        if let Some(choices) = parts.choices.take_if(is_other_data)
            && !parts.has_template()
        {
            let cells = Cells::new(&row.cells);
            left_out.extend(choices.columns.iter().flat_map(|it| cells.find_named(it)));
        }
        let composed = parts.compose()?;
        let text = composed.prompt.text();
        let mut kind = self.take_kind(row, &mut parts.rest)?;

        let own_question = Cells::new(&row.cells).take_text(Column::Question);
        let own_question = own_question.unwrap_or_default();
        let mut key = answer_key::take_verifiers(&mut parts.rest, own_question.as_deref())?;
        if self.options.key_use == KeyUse::Ignored {
            parts.rest.put_back(parts.gold.take());
        } else if is_recorded(row) {
            answer_key::read_recorded_gold(&mut key, parts.gold.as_ref(), &mut parts.rest);
        } else if let Some(gold) = &parts.gold {
            self.read_gold(&mut key, gold, &parts, &text, &mut kind)?;
        } else if let Some(reply) = &composed.closing_reply {
            answer_key::read_gold(
                &mut key,
                &Cell::unnamed(reply),
                self.kind_of_cell(kind),
                false,
            )?;
        }
        let answer_key = answer_key::finish(key, self.readers.of(kind))?;

        let question = Question {
            number,
            line: row.line,
            // An id only labels the report, so a bad one is no reason to refuse the row.
            id: parts.rest.take_text(Column::Id).unwrap_or_default(),
            text,
            prompt: composed.prompt,
            kind,
            shown_verifiers: self.shown_verifiers(&answer_key),
            answer_key,
            samples: self.take_samples(row, &mut parts.rest)?,
        };
        if !is_recorded(row) {
            left_out.extend_from_slice(parts.rest.remaining());
        }
        Ok(ParsedRow {
            question,
            gold: parts.gold,
            left_out,
        })
    }

    /// A record names a kind in every row, even one that only an earlier flag gave it.
    fn take_kind(&self, row: &Row, cells: &mut Cells) -> Result<Kind, RowError> {
        let own = cells.take_text(Column::Kind)?;
        let own = own.as_deref().map(parse_kind).transpose()?;
        let from_flag = self.options.answer_kind;
        let kind = match own {
            Some(Kind::Auto) => from_flag,
            _ if is_recorded(row) => from_flag.or(own),
            _ => own.or(from_flag),
        };
        Ok(kind.unwrap_or_default())
    }

    /// Where the answer becomes an option's letter, `kind` follows it.
    fn read_gold(
        &self,
        key: &mut AnswerKey,
        gold: &Cell,
        parts: &Parts,
        question: &str,
        kind: &mut Kind,
    ) -> Result<(), RowError> {
        gold.check()?;
        let is_any_right = self.options.columns.gold_form == Some(GoldForm::Any);
        let Some(choices) = self.offered_choices(parts, gold, question)? else {
            return answer_key::read_gold(key, gold, self.kind_of_cell(*kind), is_any_right);
        };
        let positions = self.convention.right_options(choices, gold.value)?;
        let labels = self.options.reading.labels.as_deref();
        let are_labels_words = labels.is_some_and(|labels| labels.iter().any(|it| it.len() > 1));
        let has_letters = choices.has_letters() && !are_labels_words;
        answer_key::expect_options(key, choices, &positions, has_letters, is_any_right);
        if *kind != Kind::Auto {
            *kind = if has_letters {
                Kind::Choice
            } else {
                Kind::Text
            };
        }
        Ok(())
    }

    /// The kind that a gold cell is written in. A document or a label is never a worked solution.
    fn kind_of_cell(&self, kind: Kind) -> Kind {
        match &self.options.reading.labels {
            _ if self.options.reading.points_into_json() => Kind::Json,
            Some(_) => Kind::Text,
            None => kind,
        }
    }

    /// The options among which the model is to choose. None where it is not offered any, or where
    /// the question numbers them itself, so that the gold answer stands as it is written.
    fn offered_choices<'p>(
        &self,
        parts: &'p Parts,
        gold: &Cell,
        question: &str,
    ) -> Result<Option<&'p Choices<'p>>, RowError> {
        let choices = parts.choices.as_ref();
        let Some(choices) = choices.filter(|choices| !choices.are_numbered_in(question)) else {
            return Ok(None);
        };
        if !parts.has_template()
            || parts.template_uses(choices)
            || choices.are_lettered_in(question)
        {
            return Ok(Some(choices));
        }
        let points_to_option = self.convention != Convention::Known(GoldForm::Text)
            && self.convention.right_options(choices, gold.value).is_ok();
        if points_to_option {
            return Err(RowError::OptionsNotSent(quote_names(&choices.columns)));
        }
        Ok(None)
    }

    fn shown_verifiers(&self, key: &AnswerKey) -> Vec<Value> {
        if self.options.hides_verifiers {
            return Vec::new();
        }
        // An `answer` verifier holds the gold answer, so no strategy may have it.
        let shown = key.verifiers.iter().filter(|it| it["type"] != "answer");
        shown.cloned().collect()
    }

    /// A replay cannot fill the gaps that failed calls left, so it closes them up.
    fn take_samples(&self, row: &Row, cells: &mut Cells) -> Result<Vec<Slot>, RowError> {
        if !self.options.is_replay {
            return Ok(Vec::new());
        }
        let texts = cells.take_list(Column::Samples)?;
        let texts = texts.ok_or(RowError::NoSamples)?;
        cells.take_exact(DETAILS_FIELD);
        let mut samples = parse_samples(texts, &row.cells)?;
        samples.retain(|slot| slot.sample.is_some());
        Ok(samples)
    }
}

/// A JSON row may omit a field that is empty, but one that no row has is a mistake.
pub fn check_template_columns(template: &Template, rows: &[Row]) -> crate::run::Result<()> {
    let Some(first) = rows.iter().find(|row| !is_recorded(row)) else {
        return Ok(());
    };
    for column in template.columns() {
        let find_in = |row: &Row| Cells::new(&row.cells).find_named(column).map(drop);
        if let Err(cause) = find_in(first)
            && rows.iter().all(|row| find_in(row).is_err())
        {
            return Err(invalid_line(first.line, cause).at("--template"));
        }
    }
    Ok(())
}

fn is_recorded(row: &Row) -> bool {
    row.cells.contains_key(DRAWN_WITH_FIELD)
}

/// Reads a kind of answer by any of its usual names, in English or French.
pub fn parse_kind(name: &str) -> Result<Kind, RowError> {
    match normalise_name(name).as_str() {
        "auto" => Ok(Kind::Auto),
        "number" | "numeric" | "integer" | "nombre" => Ok(Kind::Number),
        "math" | "maths" => Ok(Kind::Math),
        "choice" | "multiplechoice" | "mcq" | "choix" | "qcm" => Ok(Kind::Choice),
        "text" | "string" | "texte" => Ok(Kind::Text),
        "json" => Ok(Kind::Json),
        _ => Err(RowError::UnknownKind(shorten(name))),
    }
}
