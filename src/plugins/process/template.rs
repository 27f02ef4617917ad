//! JSON whose strings may be templates. What a template gives is data, and is never rendered again.

use minijinja::{ErrorKind, Value as Data};
use serde_json::{Map, Value};

use super::dialect::{Rewritten, has_tags, known, rewrite};
use super::engine::{ENGINE, MAX_WEIGHT, weight};
use crate::run::{Error, Result, excerpt};

pub enum Template {
    Literal(Value),
    Text(Rewritten),
    List(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl Template {
    /// `check` sees every string that has tags.
    pub fn new(value: &Value, check: &dyn Fn(&Rewritten) -> Result<()>) -> Result<Self> {
        Ok(match value {
            Value::String(text) if has_tags(text) => {
                Self::Text(compile(text).and_then(|text| check(&text).map(|()| text))?)
            }
            Value::Array(items) if !is_literal(value) => {
                let item = |(index, item)| {
                    Self::new(item, check).map_err(|error| error.at(format_args!("[{index}]")))
                };
                Self::List(items.iter().enumerate().map(item).collect::<Result<_>>()?)
            }
            Value::Object(fields) if !is_literal(value) => {
                let field = |(name, field): (&String, _)| {
                    Ok((
                        name.clone(),
                        Self::new(field, check).map_err(|error| error.at(excerpt(name, 80)))?,
                    ))
                };
                Self::Object(fields.iter().map(field).collect::<Result<_>>()?)
            }
            _ => Self::Literal(value.clone()),
        })
    }

    /// One expression, with or without its braces.
    pub fn expression(text: &str, check: &dyn Fn(&Rewritten) -> Result<()>) -> Result<Self> {
        let text = text.trim();
        let braced = if text.starts_with("{{") {
            text.into()
        } else {
            format!("{{{{ {text} }}}}")
        };
        match Self::new(&braced.into(), check)? {
            Self::Text(text) if text.is_expression => Ok(Self::Text(text)),
            _ => Err(Error::invalid(
                "must be one expression, such as `steps.check.score < 0.5`",
            )),
        }
    }

    /// Fails on an `input.name` that is absent, where the template makes no provision for that.
    pub fn check_input(&self, input: &Map<String, Value>) -> Result<()> {
        match self {
            Self::Text(text) if !text.is_guarded => {
                text.paths
                    .iter()
                    .try_for_each(|path| match path.as_slice() {
                        [root, name, ..] if root == "input" => {
                            known("input", name, input.keys().map(String::as_str))
                        }
                        _ => Ok(()),
                    })
            }
            Self::List(items) => items.iter().try_for_each(|item| item.check_input(input)),
            Self::Object(fields) => fields
                .iter()
                .try_for_each(|(_, field)| field.check_input(input)),
            _ => Ok(()),
        }
    }

    pub fn render(&self, context: &Data) -> Result<Value> {
        self.render_within(context, &mut { MAX_WEIGHT })
    }

    /// `room` is what all the strings together may still give.
    fn render_within(&self, context: &Data, room: &mut usize) -> Result<Value> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::List(items) => items
                .iter()
                .map(|item| item.render_within(context, room))
                .collect(),
            Self::Object(fields) => (fields.iter())
                .map(|(name, field)| {
                    Ok((
                        name.clone(),
                        field
                            .render_within(context, room)
                            .map_err(|error| error.at(excerpt(name, 80)))?,
                    ))
                })
                .collect(),
            Self::Text(text) => {
                let (value, weight) =
                    evaluate(text, context).map_err(|error| explain(&error, text, context))?;
                *room = room.checked_sub(weight).ok_or_else(|| {
                    Error::invalid(format!(
                        "the values are together over the limit of {} MiB",
                        MAX_WEIGHT >> 20
                    ))
                })?;
                serde_json::to_value(&value)
                    .map_err(|error| Error::invalid(format!("the value is not JSON: {error}")))
            }
        }
    }
}

pub fn is_literal(value: &Value) -> bool {
    match value {
        Value::String(text) => !has_tags(text),
        Value::Array(items) => items.iter().all(is_literal),
        Value::Object(fields) => fields.values().all(is_literal),
        _ => true,
    }
}

fn compile(text: &str) -> Result<Rewritten> {
    let compiled = rewrite(text).and_then(|text| {
        let parsed = match text.is_expression {
            true => ENGINE.compile_expression(&text.source).map(drop),
            false => ENGINE.template_from_str(&text.source).map(drop),
        };
        parsed
            .map(|()| text)
            .map_err(|error| Error::invalid(cause(&error)))
    });
    compiled.map_err(|error| error.at(format_args!("in `{}`", excerpt(text, 80))))
}

fn evaluate(text: &Rewritten, context: &Data) -> Result<(Data, usize), minijinja::Error> {
    let value = match text.is_expression {
        true => ENGINE.compile_expression(&text.source)?.eval(context)?,
        false => ENGINE.render_str(&text.source, context)?.into(),
    };
    weight(&value).map(|weight| (value, weight))
}

fn explain(error: &minijinja::Error, text: &Rewritten, context: &Data) -> Error {
    Error::invalid(match error.kind() {
        ErrorKind::OutOfFuel => {
            "the template does more work than the limit allows: give it less to do".into()
        }
        ErrorKind::UndefinedError => {
            let missing: Vec<String> = text
                .paths
                .iter()
                .filter_map(|path| first_missing(path, context))
                .collect();
            let missing = if missing.is_empty() {
                "a value".into()
            } else {
                missing.join(" or ")
            };
            format!(
                "{} is undefined: check the name, or add `| default(...)`",
                excerpt(&missing, 200)
            )
        }
        _ => cause(error),
    })
}

fn first_missing(path: &[String], context: &Data) -> Option<String> {
    let mut value = context.clone();
    let last = path.iter().position(|name| {
        value = value.get_attr(name).unwrap_or_default();
        value.is_undefined()
    })?;
    Some(format!("`{}`", path[..=last].join(".")))
}

/// Without the position, which is in the rewritten source.
fn cause(error: &minijinja::Error) -> String {
    error.detail().map_or_else(
        || error.kind().to_string(),
        |detail| excerpt(detail, 200).into(),
    )
}
