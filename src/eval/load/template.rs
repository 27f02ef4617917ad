//! Makes a question from a row's columns, as `--template` says.
//!
//! Cells are only ever values, so a cell that holds `{{` stays text.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use regex::{Captures, Regex};
use serde_json::Value;

use super::cells::Cell;
use super::choices::Choices;
use super::error::RowError;
use super::list::structured;
use crate::eval::file::cell_text;
use crate::run::{Error, Result};

const NAME: &str = "template";
/// Ends a loop that would run for minutes.
const FUEL: u64 = 1_000_000;
const KEYWORDS: [&str; 6] = ["if", "and", "or", "not", "is", "in"];

/// A tag that holds only a name, which may have spaces and accents, as no Jinja variable can.
static PLAIN_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*(\w[\w '’-]*?)\s*\}\}").expect("the pattern is valid"));

pub struct Template {
    environment: Environment<'static>,
    variables: Vec<Variable>,
}

struct Variable {
    name: String,
    column: String,
    /// Whether it stands alone in its tag, and so is wanted as text.
    is_plain: bool,
}

impl Template {
    pub fn parse(source: &str) -> Result<Self> {
        // A shell passes `\n` on as two characters.
        let source = outside_tags(source, |text| text.replace("\\n", "\n"));
        let mut plain_columns = BTreeMap::new();
        let rewritten = PLAIN_TAG.replace_all(&source, |tag: &Captures| {
            if !is_column(&tag[1], &source) {
                return tag[0].to_owned();
            }
            let name = format!("_column_{}", plain_columns.len());
            plain_columns.insert(name.clone(), tag[1].to_owned());
            format!("{{{{ {name} }}}}")
        });

        let invalid = |cause| Error::invalid(cause).at("--template");
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_fuel(Some(FUEL));
        environment
            .add_template_owned(NAME, rewritten.into_owned())
            .map_err(invalid)?;
        let template = environment.get_template(NAME).map_err(invalid)?;
        let mut variables = Vec::new();
        for name in template.undeclared_variables(false) {
            let plain_column = plain_columns.remove(&name);
            if environment.globals().all(|(global, _)| global != name) {
                variables.push(Variable {
                    is_plain: plain_column.is_some(),
                    column: plain_column.unwrap_or_else(|| name.clone()),
                    name,
                });
            }
        }
        if variables.is_empty() {
            return Err(Error::invalid(
                "--template uses no column: write each as in '{{ subject }}: {{ body }}'",
            ));
        }
        variables.sort_by(|first, second| first.column.cmp(&second.column));
        Ok(Self {
            environment,
            variables,
        })
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|it| it.column.as_str())
    }

    /// `cells` has one for each of [`Self::columns`]. A list of options is written with letters.
    pub fn render(&self, cells: &[Cell], choices: Option<&Choices>) -> Result<String, RowError> {
        let mut values = BTreeMap::new();
        for (variable, cell) in self.variables.iter().zip(cells) {
            cell.check()?;
            let value: Value = match choices {
                _ if !variable.is_plain => structured(cell.value).into_owned(),
                Some(choices) if choices.columns == [cell.name] => choices.listed().into(),
                _ => cell_text(cell.value).into(),
            };
            values.insert(&variable.name, value);
        }
        let rendered = self
            .environment
            .get_template(NAME)
            .and_then(|template| template.render(Serde(&values)));
        match rendered {
            Ok(text) => Ok(text.trim().into()),
            Err(cause) => Err(RowError::Template(cause.to_string())),
        }
    }
}

/// Tells a column from an expression, and from what may be the variable of a loop.
fn is_column(tag: &str, source: &str) -> bool {
    let is_identifier = tag
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'_');
    if is_identifier {
        return !source.contains("{%");
    }
    !tag.split(' ').any(|word| KEYWORDS.contains(&word))
}

fn outside_tags(source: &str, rewrite: impl Fn(&str) -> String) -> String {
    let mut rewritten = String::new();
    for piece in source.split_inclusive("}}") {
        let (text, tag) = piece.split_at(piece.find("{{").unwrap_or(piece.len()));
        rewritten += &rewrite(text);
        rewritten += tag;
    }
    rewritten
}
