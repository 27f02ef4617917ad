//! Sorts a row's cells into the parts of a question and its gold answer, and puts the question
//! together. It needs no gold answer.

use serde_json::{Map, Value};

use super::cells::{Cell, Cells};
use super::chat::Chat;
use super::choices::Choices;
use super::error::RowError;
use super::template::Template;
use crate::eval::file::{Column, cell_text};
use crate::eval::question::Prompt;
use crate::llm::Message;

/// The names of a question that comes before its passage, where others come after.
const LEADING_QUESTIONS: [&str; 5] = ["instruction", "consigne", "prompt", "task", "tache"];

pub struct Parts<'a> {
    template: Option<&'a Template>,
    /// One for each of the template's columns.
    template_cells: Vec<Cell<'a>>,
    pub choices: Option<Choices<'a>>,
    pub gold: Option<Cell<'a>>,
    /// The cells that have no part yet.
    pub rest: Cells<'a>,
}

/// A question, with the answer that its chat ended in, if it did.
pub struct Composed {
    pub prompt: Prompt,
    pub closing_reply: Option<Value>,
}

impl<'a> Parts<'a> {
    pub fn new(
        cells: &'a Map<String, Value>,
        template: Option<&'a Template>,
        gold_column: Option<&str>,
    ) -> Result<Self, RowError> {
        let mut rest = Cells::new(cells);
        let mut template_cells = Vec::new();
        match template {
            Some(template) => {
                for column in template.columns() {
                    let cell = rest.find_named(column);
                    template_cells.push(cell.unwrap_or(Cell::unnamed(&Value::Null)));
                }
            }
            None => rest.flatten_question(),
        }
        let named_gold = gold_column.map(|name| rest.find_named(name)).transpose()?;
        if let Some(gold) = &named_gold {
            if template_cells.iter().any(|cell| cell.name == gold.name) {
                return Err(RowError::Template("it would send the gold answer".into()));
            }
            rest.take_exact(gold.name);
        }

        let choices = Choices::find(&rest)?;
        let option_columns = choices.iter().flat_map(|choices| &choices.columns);
        for name in option_columns.chain(template_cells.iter().map(|cell| &cell.name)) {
            rest.take_exact(name);
        }
        let gold = match named_gold {
            Some(gold) => Some(gold).filter(|gold| !gold.is_blank()),
            None => rest.take(Column::Gold)?,
        };
        Ok(Self {
            template,
            template_cells,
            choices,
            gold,
            rest,
        })
    }

    pub fn has_template(&self) -> bool {
        self.template.is_some()
    }

    /// Whether the template uses any of the options.
    pub fn template_uses(&self, choices: &Choices) -> bool {
        let mut names = self.template_cells.iter().map(|cell| &cell.name);
        names.any(|name| choices.columns.contains(name))
    }

    pub fn compose(&mut self) -> Result<Composed, RowError> {
        let Some(template) = self.template else {
            return self.compose_by_names();
        };
        if self.template_cells.iter().all(Cell::is_blank) {
            return Err(RowError::Template(
                "the columns that it uses are all empty".into(),
            ));
        }
        let text = template.render(&self.template_cells, self.choices.as_ref())?;
        if text.is_empty() {
            return Err(RowError::NoQuestion);
        }
        Ok(Composed {
            prompt: Prompt::Text(text),
            closing_reply: None,
        })
    }

    fn compose_by_names(&mut self) -> Result<Composed, RowError> {
        let question = self.rest.take(Column::Question)?;
        let question = question.ok_or(RowError::NoQuestion)?;
        question.check()?;
        let system = self.take_system_message()?;
        let instructions = paragraphs(&self.rest.take_all(Column::Instruction))?;
        let passages = paragraphs(&self.take_passages(&question))?;
        let is_leading = LEADING_QUESTIONS.contains(&question.normalised_name.as_str());
        let surround = |text: &str| {
            let is_new = |part: &&String| !text.contains(part.as_str());
            let mut parts: Vec<&str> = instructions.iter().filter(is_new).map(|it| &**it).collect();
            let question_at = parts.len();
            parts.extend(passages.iter().filter(is_new).map(String::as_str));
            parts.insert(if is_leading { question_at } else { parts.len() }, text);
            with_options(parts.join("\n\n"), self.choices.as_ref())
        };

        let (mut messages, closing_reply) = match Chat::parse(question.value)? {
            Some(mut chat) => {
                chat.rewrite_question(surround)?;
                (chat.messages, chat.reply)
            }
            None if system.is_some() => {
                let text = surround(&question.scalar_text()?);
                (vec![Message::user(text)], None)
            }
            None => {
                return Ok(Composed {
                    prompt: Prompt::Text(surround(&question.scalar_text()?)),
                    closing_reply: None,
                });
            }
        };
        if let Some(system) = system {
            Message::prepend_instruction(&mut messages, system);
        }
        Ok(Composed {
            prompt: Prompt::Chat(messages),
            closing_reply,
        })
    }

    /// A `text` that repeats the question is the whole example, as it is written out for training,
    /// and so holds the answer.
    fn take_passages(&mut self, question: &Cell) -> Vec<Cell<'a>> {
        let question = cell_text(question.value);
        let is_whole_example = |cell: &mut Cell| {
            cell.normalised_name == "text" && cell_text(cell.value).contains(&*question)
        };
        let mut passages = self.rest.take_all(Column::Context);
        self.rest
            .put_back(passages.extract_if(.., is_whole_example));
        passages
    }

    /// A `system` of one word is the name of some system, and no message.
    fn take_system_message(&mut self) -> Result<Option<String>, RowError> {
        let cell = self.rest.take_all(Column::System).into_iter().next();
        let is_message =
            |cell: &Cell| cell.normalised_name != "system" || cell_text(cell.value).contains(' ');
        let message = cell.filter(is_message);
        message.map(|cell| cell.scalar_text()).transpose()
    }
}

/// A passage may be a list of paragraphs.
fn paragraphs(cells: &[Cell]) -> Result<Vec<String>, RowError> {
    let mut paragraphs = Vec::new();
    for cell in cells {
        cell.check()?;
        match cell.value {
            Value::Array(items) if items.iter().all(Value::is_string) => {
                paragraphs.extend(items.iter().map(|item| cell_text(item).into()));
            }
            _ => paragraphs.push(cell_text(cell.value).into()),
        }
    }
    Ok(paragraphs)
}

fn with_options(question: String, choices: Option<&Choices>) -> String {
    match choices {
        Some(it) if !it.are_lettered_in(&question) && !it.are_numbered_in(&question) => {
            format!("{question}\n\n{}", it.listed())
        }
        _ => question,
    }
}
