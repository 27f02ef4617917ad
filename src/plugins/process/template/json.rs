//! JSON whose strings may be templates. What a template gives is data, and is never rendered again.

use minijinja::{ErrorKind, Value as JinjaValue};
use serde_json::{Map, Value};

use super::engine::ENGINE;
use super::limits::{MAX_SIZE, measure};
use super::rewrite::{Rewritten, rewrite};
use super::syntax::{Reference, has_tags};
use crate::plugins::process::names::check_known;
use crate::run::{Error, Result, excerpt};

pub enum Template {
    /// A value with no tags anywhere in it.
    Literal(Value),
    Text(Rewritten),
    List(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl Template {
    /// `check` is given every reference to `input` or `steps`, and may refuse it.
    pub fn new(value: &Value, check: &dyn Fn(&Reference) -> Result<()>) -> Result<Self> {
        match value {
            Value::String(text) if has_tags(text) => {
                let text = parse(text)
                    .map_err(|error| error.at(format_args!("in `{}`", excerpt(text, 80))))?;
                for reference in &text.references {
                    check(reference)?;
                }
                Ok(Self::Text(text))
            }
            Value::Array(items) if !is_literal(value) => {
                let mut templates = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    let template = Self::new(item, check)
                        .map_err(|error| error.at(format_args!("[{index}]")))?;
                    templates.push(template);
                }
                Ok(Self::List(templates))
            }
            Value::Object(fields) if !is_literal(value) => {
                let mut templates = Vec::new();
                for (name, field) in fields {
                    let template =
                        Self::new(field, check).map_err(|error| error.at(excerpt(name, 80)))?;
                    templates.push((name.clone(), template));
                }
                Ok(Self::Object(templates))
            }
            _ => Ok(Self::Literal(value.clone())),
        }
    }

    /// One expression, with or without its braces.
    pub fn expression(text: &str, check: &dyn Fn(&Reference) -> Result<()>) -> Result<Self> {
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

    /// Fails on an `input.name` that is absent, unless the template may cope with that.
    pub fn check_input(&self, input: &Map<String, Value>) -> Result<()> {
        match self {
            Self::Literal(_) => {}
            Self::Text(text) if text.is_guarded => {}
            Self::Text(text) => {
                for reference in &text.references {
                    if let Some(name) = reference.field_of("input") {
                        check_known("input", name, input.keys().map(String::as_str))?;
                    }
                }
            }
            Self::List(items) => {
                for item in items {
                    item.check_input(input)?;
                }
            }
            Self::Object(fields) => {
                for (_, field) in fields {
                    field.check_input(input)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn render(&self, variables: &JinjaValue) -> Result<Value> {
        let mut size_left = MAX_SIZE;
        self.render_within(variables, &mut size_left)
    }

    /// All the strings of one template share `size_left`.
    fn render_within(&self, variables: &JinjaValue, size_left: &mut usize) -> Result<Value> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Text(text) => render_text(text, variables, size_left),
            Self::List(items) => items
                .iter()
                .map(|item| item.render_within(variables, size_left))
                .collect(),
            Self::Object(fields) => {
                let mut object = Map::new();
                for (name, field) in fields {
                    let value = field
                        .render_within(variables, size_left)
                        .map_err(|error| error.at(excerpt(name, 80)))?;
                    object.insert(name.clone(), value);
                }
                Ok(object.into())
            }
        }
    }
}

/// Whether `value` has no tags anywhere in it.
pub fn is_literal(value: &Value) -> bool {
    match value {
        Value::String(text) => !has_tags(text),
        Value::Array(items) => items.iter().all(is_literal),
        Value::Object(fields) => fields.values().all(is_literal),
        _ => true,
    }
}

/// Rewrites `text`, and checks that minijinja accepts the result.
fn parse(text: &str) -> Result<Rewritten> {
    let text = rewrite(text)?;
    let syntax_error = if text.is_expression {
        ENGINE.compile_expression(&text.source).err()
    } else {
        ENGINE.template_from_str(&text.source).err()
    };
    match syntax_error {
        Some(error) => Err(Error::invalid(cause(&error))),
        None => Ok(text),
    }
}

fn render_text(text: &Rewritten, variables: &JinjaValue, size_left: &mut usize) -> Result<Value> {
    let value = evaluate(text, variables).map_err(|error| explain(&error, text, variables))?;
    let size = measure(&value).map_err(|error| explain(&error, text, variables))?;
    if size > *size_left {
        return Err(Error::invalid(format!(
            "the values are together over the limit of {} MiB",
            MAX_SIZE >> 20
        )));
    }
    *size_left -= size;
    serde_json::to_value(&value)
        .map_err(|error| Error::invalid(format!("the value is not JSON: {error}")))
}

fn evaluate(text: &Rewritten, variables: &JinjaValue) -> Result<JinjaValue, minijinja::Error> {
    if text.is_expression {
        ENGINE.compile_expression(&text.source)?.eval(variables)
    } else {
        Ok(ENGINE.render_str(&text.source, variables)?.into())
    }
}

/// Puts minijinja's error in words that say what to do about it.
fn explain(error: &minijinja::Error, text: &Rewritten, variables: &JinjaValue) -> Error {
    match error.kind() {
        ErrorKind::OutOfFuel => {
            Error::invalid("the template does more work than the limit allows: give it less to do")
        }
        ErrorKind::UndefinedError => Error::invalid(format!(
            "{} is undefined: check the name, or add `| default(...)`",
            excerpt(&list_undefined(text, variables), 200)
        )),
        _ => Error::invalid(cause(error)),
    }
}

/// minijinja does not say which value was undefined, so this names each one that may have been.
fn list_undefined(text: &Rewritten, variables: &JinjaValue) -> String {
    let mut undefined = Vec::new();
    for reference in &text.references {
        let mut value = variables.clone();
        for (index, name) in reference.names.iter().enumerate() {
            value = value.get_attr(name).unwrap_or_default();
            if value.is_undefined() {
                undefined.push(format!("`{}`", reference.names[..=index].join(".")));
                break;
            }
        }
    }
    if undefined.is_empty() {
        return "a value".into();
    }
    undefined.join(" or ")
}

/// Leaves out the error's position, which refers to the rewritten source.
fn cause(error: &minijinja::Error) -> String {
    match error.detail() {
        Some(detail) => excerpt(detail, 200).into(),
        None => error.kind().to_string(),
    }
}
