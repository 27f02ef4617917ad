//! The template engine, and all that a template may call.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State, UndefinedBehavior, Value, filters, functions, tests};

use super::{limits, router_rules};

/// Filters, tests or functions, each after its name.
type Callables = Vec<(&'static str, Value)>;

/// Filters that take a size as a number are left out, such as `indent`, `format`, `batch` and
/// `slice`: a small argument could make them build a huge value.
pub static FILTERS: LazyLock<Callables> = LazyLock::new(|| {
    vec![
        ("abs", Value::from_function(filters::abs)),
        ("capitalize", Value::from_function(filters::capitalize)),
        ("default", Value::from_function(filters::default)),
        ("first", Value::from_function(filters::first)),
        ("float", Value::from_function(filters::float)),
        ("int", Value::from_function(filters::int)),
        ("items", Value::from_function(filters::items)),
        ("join", Value::from_function(filters::join)),
        ("last", Value::from_function(filters::last)),
        ("length", Value::from_function(filters::length)),
        ("list", Value::from_function(filters::list)),
        ("lower", Value::from_function(filters::lower)),
        ("map", Value::from_function(filters::map)),
        ("max", Value::from_function(filters::max)),
        ("min", Value::from_function(filters::min)),
        ("reject", Value::from_function(filters::reject)),
        ("rejectattr", Value::from_function(filters::rejectattr)),
        ("replace", Value::from_function(filters::replace)),
        ("reverse", Value::from_function(filters::reverse)),
        ("round", Value::from_function(filters::round)),
        ("select", Value::from_function(filters::select)),
        ("selectattr", Value::from_function(filters::selectattr)),
        ("sort", Value::from_function(filters::sort)),
        ("split", Value::from_function(filters::split)),
        ("string", Value::from_function(filters::string)),
        ("sum", Value::from_function(filters::sum)),
        ("title", Value::from_function(filters::title)),
        ("tojson", Value::from_function(tojson)),
        ("trim", Value::from_function(filters::trim)),
        ("unique", Value::from_function(filters::unique)),
        ("upper", Value::from_function(filters::upper)),
    ]
});

pub static TESTS: LazyLock<Callables> = LazyLock::new(|| {
    vec![
        ("boolean", Value::from_function(tests::is_boolean)),
        ("defined", Value::from_function(tests::is_defined)),
        ("divisibleby", Value::from_function(tests::is_divisibleby)),
        ("endingwith", Value::from_function(tests::is_endingwith)),
        ("eq", Value::from_function(tests::is_eq)),
        ("equalto", Value::from_function(tests::is_eq)),
        ("even", Value::from_function(tests::is_even)),
        ("false", Value::from_function(tests::is_false)),
        ("ge", Value::from_function(tests::is_ge)),
        ("gt", Value::from_function(tests::is_gt)),
        ("in", Value::from_function(tests::is_in)),
        ("le", Value::from_function(tests::is_le)),
        ("lt", Value::from_function(tests::is_lt)),
        ("mapping", Value::from_function(tests::is_mapping)),
        ("ne", Value::from_function(tests::is_ne)),
        ("none", Value::from_function(tests::is_none)),
        ("number", Value::from_function(tests::is_number)),
        ("odd", Value::from_function(tests::is_odd)),
        ("sequence", Value::from_function(tests::is_sequence)),
        ("startingwith", Value::from_function(tests::is_startingwith)),
        ("string", Value::from_function(tests::is_string)),
        ("true", Value::from_function(tests::is_true)),
        ("undefined", Value::from_function(tests::is_undefined)),
    ]
});

pub static FUNCTIONS: LazyLock<Callables> = LazyLock::new(|| {
    vec![
        ("dict", Value::from_function(functions::dict)),
        ("range", Value::from_function(functions::range)),
        (
            "with_lessons",
            Value::from_function(router_rules::with_lessons),
        ),
        ("on_model", Value::from_function(router_rules::on_model)),
        (
            "is_doubtful",
            Value::from_function(router_rules::is_doubtful),
        ),
        ("escalated", Value::from_function(router_rules::escalated)),
        (
            "lesson_to_keep",
            Value::from_function(router_rules::lesson_to_keep),
        ),
        ("concluded", Value::from_function(router_rules::concluded)),
    ]
});

pub static ENGINE: LazyLock<Environment> = LazyLock::new(new_engine);

pub fn names(callables: &Callables) -> impl Iterator<Item = &'static str> {
    callables.iter().map(|(name, _)| *name)
}

fn new_engine() -> Environment<'static> {
    let syntax = SyntaxConfig::builder()
        .keep_trailing_newline(true)
        .build()
        .expect("the syntax is the default");
    let mut engine = Environment::empty();
    engine.set_syntax(syntax);
    engine.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    engine.set_debug(false);
    engine.set_fuel(Some(limits::FUEL));
    engine.add_filter(limits::METER, limits::meter);
    engine.add_filter(limits::REQUIRE_NUMBER, limits::require_number);
    for (name, filter) in FILTERS.iter() {
        engine.add_filter(
            *name,
            |state: &mut State, arguments: Rest<ValueOrKwargs>| {
                call_metered(state, name, filter, arguments)
            },
        );
    }
    for (name, test) in TESTS.iter() {
        engine.add_test(*name, |state: &mut State, arguments: Rest<Value>| {
            test.call(state, &arguments).map(|result| result.is_true())
        });
    }
    for (name, function) in FUNCTIONS.iter() {
        engine.add_global(*name, function.clone());
    }
    engine
}

/// Calls a filter, and pays both for what goes in and for what comes out.
fn call_metered(
    state: &mut State,
    name: &str,
    filter: &Value,
    arguments: Rest<ValueOrKwargs>,
) -> Result<Value, Error> {
    let arguments: Vec<Value> = arguments.0.into_iter().map(Value::from).collect();
    limits::pay_for_filter(state, name, &arguments)?;
    let output = filter.call(state, &arguments)?;
    limits::meter(state, output)
}

/// Plain JSON, without minijinja's escapes for HTML. Any argument asks for an indent, which is
/// always two spaces.
fn tojson(value: &Value, indent: Rest<ValueOrKwargs>) -> Result<String, Error> {
    let json = if indent.is_empty() {
        serde_json::to_string(value)
    } else {
        serde_json::to_string_pretty(value)
    };
    json.map_err(limits::invalid_operation)
}
