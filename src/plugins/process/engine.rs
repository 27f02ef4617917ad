//! The template engine and all that a template may call.
//!
//! Every operand, and all that goes into or comes out of a filter, is weighed to its leaves and paid for in fuel. So
//! no instruction meets a value larger than [`MAX_WEIGHT`], and the clock is read between any two that are slow.

use std::fmt;
use std::sync::LazyLock;
use std::time::Instant;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Object, Rest, Serde, ValueKind, ValueOrKwargs};
use minijinja::{
    Environment, Error, ErrorKind, State, UndefinedBehavior, Value, filters, functions, tests,
};
use serde::de::DeserializeOwned;

use crate::plugins::router::rules;
use crate::run::Ctx;
use crate::strategy::{Outcome, OutcomeWithLesson};

/// The most that one value may weigh: its text in bytes, and [`ITEM_WEIGHT`] for each item.
pub const MAX_WEIGHT: usize = 16 << 20;
const ITEM_WEIGHT: usize = 32;
const MAX_DEPTH: usize = 64;
/// For one template. A unit is one instruction or [`BYTES_PER_FUEL`] of data.
const FUEL: u64 = 1 << 20;
const BYTES_PER_FUEL: usize = 64;

/// The filters that the dialect puts after operands.
pub const WEIGHED: &str = "weighed";
pub const FACTOR: &str = "factor";
/// Where the context holds the [`Host`]. No template can spell it.
pub const HOST: &str = "#host";

/// The run that a template works for.
pub struct Host {
    pub cx: Ctx,
    pub until: Instant,
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(HOST)
    }
}

impl Object for Host {}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Filter,
    Test,
    Function,
}

macro_rules! table {
    ($($kind:ident { $($name:literal => $function:expr),* $(,)? })*) => {
        vec![$($((Kind::$kind, $name, Value::from_function($function))),*),*]
    };
}

/// Left out: whatever takes a size as a number, as `indent`, `format`, `batch` and `slice` do.
static CALLABLES: LazyLock<Vec<(Kind, &str, Value)>> = LazyLock::new(|| {
    table! {
        Filter {
            "abs" => filters::abs, "capitalize" => filters::capitalize, "default" => filters::default,
            "first" => filters::first, "float" => filters::float, "int" => filters::int, "items" => filters::items,
            "join" => filters::join, "last" => filters::last, "length" => filters::length, "list" => filters::list,
            "lower" => filters::lower, "map" => filters::map, "max" => filters::max, "min" => filters::min,
            "reject" => filters::reject, "rejectattr" => filters::rejectattr, "replace" => filters::replace,
            "reverse" => filters::reverse, "round" => filters::round, "select" => filters::select,
            "selectattr" => filters::selectattr, "sort" => filters::sort, "split" => filters::split,
            "string" => filters::string, "sum" => filters::sum, "title" => filters::title, "tojson" => tojson,
            "trim" => filters::trim, "unique" => filters::unique, "upper" => filters::upper,
        }
        Test {
            "boolean" => tests::is_boolean, "defined" => tests::is_defined, "divisibleby" => tests::is_divisibleby,
            "endingwith" => tests::is_endingwith, "eq" => tests::is_eq, "equalto" => tests::is_eq,
            "even" => tests::is_even, "false" => tests::is_false, "ge" => tests::is_ge, "gt" => tests::is_gt,
            "in" => tests::is_in, "le" => tests::is_le, "lt" => tests::is_lt, "mapping" => tests::is_mapping,
            "ne" => tests::is_ne, "none" => tests::is_none, "number" => tests::is_number, "odd" => tests::is_odd,
            "sequence" => tests::is_sequence, "startingwith" => tests::is_startingwith, "string" => tests::is_string,
            "true" => tests::is_true, "undefined" => tests::is_undefined,
        }
        Function {
            "dict" => functions::dict, "range" => functions::range, "with_lessons" => with_lessons,
            "is_doubtful" => is_doubtful, "escalated" => escalated, "lesson_to_keep" => lesson_to_keep,
            "concluded" => concluded,
        }
    }
});

pub static ENGINE: LazyLock<Environment> = LazyLock::new(|| {
    let mut engine = Environment::empty();
    engine.set_syntax(
        SyntaxConfig::builder()
            .keep_trailing_newline(true)
            .build()
            .expect("the syntax is the default"),
    );
    engine.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    engine.set_debug(false);
    engine.set_fuel(Some(FUEL));
    engine.add_filter(WEIGHED, weighed);
    engine.add_filter(FACTOR, |value: Value| match value.kind() {
        ValueKind::Number | ValueKind::Bool => Ok(value),
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        kind => Err(refusal(format!(
            "`*` multiplies numbers only, and was given a {kind}"
        ))),
    });
    for (kind, name, function) in CALLABLES.iter() {
        match kind {
            Kind::Function => engine.add_global(*name, function.clone()),
            Kind::Test => engine.add_test(*name, |state: &mut State, arguments: Rest<Value>| {
                function
                    .call(state, &arguments)
                    .map(|holds| holds.is_true())
            }),
            Kind::Filter => engine.add_filter(
                *name,
                |state: &mut State, arguments: Rest<ValueOrKwargs>| {
                    let arguments: Vec<Value> = arguments.0.into_iter().map(Value::from).collect();
                    pay(state, filter_cost(name, &arguments)?)?;
                    let output = function.call(state, &arguments)?;
                    weighed(state, output)
                },
            ),
        }
    }
    engine
});

pub fn names(wanted: Kind) -> impl Iterator<Item = &'static str> {
    CALLABLES
        .iter()
        .filter(move |(kind, ..)| *kind == wanted)
        .map(|(_, name, _)| *name)
}

/// The size of `value` with nothing shared and nothing lazy. Fails at the limit, and on an undefined part.
pub fn weight(value: &Value) -> Result<usize, Error> {
    let mut total = 0;
    add_weight(value, 0, &mut total).map(|()| total)
}

fn add_weight(value: &Value, depth: usize, total: &mut usize) -> Result<(), Error> {
    *total += ITEM_WEIGHT + value.as_str().map_or(0, str::len);
    if *total > MAX_WEIGHT || depth > MAX_DEPTH {
        return Err(refusal(format!(
            "a value is over the limit of {} MiB or {MAX_DEPTH} levels",
            MAX_WEIGHT >> 20
        )));
    }
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Invalid => Err(refusal("a value could not be computed")),
        ValueKind::Seq | ValueKind::Iterable => value
            .try_iter()?
            .try_for_each(|item| add_weight(&item, depth + 1, total)),
        ValueKind::Map => {
            let mut pairs = value
                .as_object()
                .and_then(|map| map.try_iter_pairs())
                .into_iter()
                .flatten();
            pairs.try_for_each(|(key, item)| {
                add_weight(&key, depth + 1, total)?;
                add_weight(&item, depth + 1, total)
            })
        }
        _ => Ok(()),
    }
}

/// An undefined operand passes, for `if` and `or` to look at.
fn weighed(state: &State, value: Value) -> Result<Value, Error> {
    pay(
        state,
        if value.is_undefined() {
            0
        } else {
            weight(&value)?
        },
    )?;
    Ok(value)
}

/// A filter may use its arguments once for each part of its input, so they multiply.
fn filter_cost(name: &str, arguments: &[Value]) -> Result<usize, Error> {
    let Some((input, others)) = arguments.split_first().filter(|_| name != "default") else {
        return Ok(0);
    };
    let others = others.iter().map(weight).sum::<Result<usize, Error>>()?;
    // Each byte may become an item before the output can be weighed.
    let growth = if name == "split" { ITEM_WEIGHT } else { 1 };
    Ok(weight(input)?.saturating_mul(growth + others / BYTES_PER_FUEL))
}

fn pay(state: &State, bytes: usize) -> Result<(), Error> {
    with_host(state, |host| host.check_clock())??;
    state.consume_fuel(bytes.div_ceil(BYTES_PER_FUEL) as u64)
}

impl Host {
    fn check_clock(&self) -> Result<(), Error> {
        if Instant::now() < self.until {
            Ok(())
        } else {
            Err(ErrorKind::OutOfFuel.into())
        }
    }
}

fn with_host<T>(state: &State, read: impl FnOnce(&Host) -> T) -> Result<T, Error> {
    let host = state.lookup(HOST).unwrap_or_default();
    host.downcast_object_ref()
        .map(read)
        .ok_or_else(|| refusal("the template has no run"))
}

fn refusal(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}

/// Plain JSON, without minijinja's escapes for HTML. Any argument asks for an indent, which is always of two.
fn tojson(value: &Value, indent: Rest<ValueOrKwargs>) -> Result<String, Error> {
    if indent.is_empty() {
        serde_json::to_string(value)
    } else {
        serde_json::to_string_pretty(value)
    }
    .map_err(refusal)
}

fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    weight(value)?;
    serde_json::to_value(value)
        .and_then(serde_json::from_value)
        .map_err(refusal)
}

fn with_lessons(arguments: &Value, recalled: &Value) -> Result<Value, Error> {
    let mut arguments: serde_json::Map<_, _> = typed(arguments)?;
    if !recalled.is_none() {
        let recalled: Vec<_> = typed(&recalled.get_attr("lessons")?)?;
        let lessons = arguments.entry("lessons").or_insert(serde_json::json!([]));
        if let Some(lessons) = lessons.as_array_mut() {
            rules::add_lessons(lessons, recalled);
        }
    }
    Ok(Serde(arguments).into())
}

fn is_doubtful(outcome: &Value) -> Result<bool, Error> {
    Ok(rules::is_doubtful(&typed::<Outcome>(outcome)?))
}

fn escalated(first: &Value, stronger: &Value) -> Result<Value, Error> {
    Ok(match typed(stronger)? {
        Some(stronger) => Serde(rules::escalated(typed(first)?, stronger)).into(),
        None => first.clone(),
    })
}

fn lesson_to_keep(outcome: &Value) -> Result<Value, Error> {
    Ok(rules::lesson_to_keep(&typed(outcome)?).into())
}

fn concluded(state: &State, outcome: &Value) -> Result<Value, Error> {
    let outcome: OutcomeWithLesson = typed(outcome)?;
    with_host(state, |host| {
        Serde(rules::concluded(&host.cx, outcome)).into()
    })
}
