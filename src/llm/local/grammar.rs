//! Compiles a JSON Schema, or a set of tools, into a grammar that a reply is made to follow.
//!
//! Schemas come from callers. llguidance bounds its own work on them, and fetches no reference.

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::InferenceCapabilities;
use llguidance::{JsonCompileOptions, Matcher, ParserFactory};
use serde_json::{Value, json};

use super::call_syntax::Style;
use super::error::{LocalError, first_line};
use super::generation::Function;
use super::token_table::TokenTable;
use crate::offload::with_stack;
use crate::run::excerpt;

/// llguidance recurses once for each level of a schema or a pattern, up to its own limits.
pub const STACK_BYTES: usize = 64 << 20;
/// Enough to indent JSON. With no bound, a small model can write spaces until its tokens run out.
const WHITESPACE: &str = r"[ \n\t]{1,24}";
const LOOK_AROUNDS: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];

/// Takes out each `pattern` that looks ahead or behind, which no grammar can do, and warns of it.
/// pydantic writes one for every `Decimal`.
pub fn remove_look_arounds(schema: &mut Value, warnings: &mut Vec<String>) {
    match schema {
        Value::Object(keywords) => {
            if let Some(Value::String(pattern)) = keywords.get("pattern")
                && LOOK_AROUNDS.iter().any(|mark| pattern.contains(mark))
            {
                let pattern = excerpt(pattern, 80);
                warnings.push(format!("the pattern {pattern} looks ahead or behind"));
                keywords.retain(|keyword, _| keyword != "pattern");
            }
            for inner in keywords.values_mut() {
                remove_look_arounds(inner, warnings);
            }
        }
        Value::Array(items) => {
            for inner in items {
                remove_look_arounds(inner, warnings);
            }
        }
        _ => {}
    }
}

/// JSON that follows `schema`.
pub fn for_schema(table: &TokenTable, schema: &Value) -> Result<Matcher, LocalError> {
    let grammar = TopLevelGrammar::from_json_schema(with_options(schema));
    compile(table, grammar, "the schema in `response_format`")
}

/// What follows the marker of a call to `functions`, such as
/// `[{"name": "add", "arguments": {"a": 1}}]`. The rules are in llguidance's dialect of Lark.
pub fn for_calls(
    table: &TokenTable,
    functions: &[Function],
    style: Style,
    at_most_one: bool,
) -> Result<Matcher, LocalError> {
    let calls = match style {
        Style::List if at_most_one => r#""[" SPACE? call SPACE? "]""#,
        Style::List => r#""[" SPACE? call ("," SPACE? call)* SPACE? "]""#,
        Style::Tagged => "call",
    };
    let mut alternatives = Vec::new();
    let mut argument_rules = String::new();
    for (index, function) in functions.iter().enumerate() {
        // The name is quoted once as JSON, and once more as a string of the grammar.
        let name = json!(json!(function.name).to_string());
        alternatives.push(format!(
            r#"{name} "," SPACE? "\"arguments\":" " "? arguments_{index}"#
        ));
        // Each schema is a document of its own, so that its references stay right.
        let mut schema = with_options(&function.parameters);
        schema["type"] = "object".into();
        argument_rules += &format!("arguments_{index}: %json {schema}\n");
    }
    let alternatives = alternatives.join(" | ");
    let rules = format!(
        r#"start: SPACE? {calls}
call: "{{" SPACE? "\"name\":" " "? ({alternatives}) SPACE? "}}"
SPACE: /{WHITESPACE}/
{argument_rules}"#
    );
    compile(
        table,
        TopLevelGrammar::from_lark(rules),
        "a schema in `tools`",
    )
}

fn with_options(schema: &Value) -> Value {
    let mut schema = if schema.is_object() {
        schema.clone()
    } else {
        json!({"allOf": [schema]})
    };
    let options = JsonCompileOptions {
        whitespace_pattern: Some(WHITESPACE.into()),
        // Models learnt JSON in which `à` is `\u00e0`. Forbidding that garbles their French.
        json_allow_general_unicode_escapes: true,
        // Alternatives seldom overlap, and proving that they never do is beyond llguidance.
        coerce_one_of: true,
        // A keyword that cannot be enforced is a warning.
        lenient: true,
        ..JsonCompileOptions::default()
    };
    options.apply_to(&mut schema);
    schema
}

fn compile(
    table: &TokenTable,
    grammar: TopLevelGrammar,
    what: &str,
) -> Result<Matcher, LocalError> {
    let build = || {
        let mut factory = ParserFactory::new(&table.0, InferenceCapabilities::default(), &[])?;
        factory.quiet().limits_mut().verbose_errors = false;
        factory.create_parser(grammar)
    };
    let parser = with_stack(STACK_BYTES, build).ok().and_then(Result::ok);
    let cause = match parser {
        Some(Ok(parser)) => return Ok(Matcher::new(Ok(parser))),
        Some(Err(cause)) => summary(&cause.to_string()),
        None => "it could not be compiled".into(),
    };
    let message = format!("the embedded model cannot follow {what}: {cause}");
    Err(LocalError::Invalid(message))
}

/// A pattern's error quotes the pattern over several lines before it gives the reason.
fn summary(message: &str) -> String {
    let reason = message.lines().find_map(|line| line.strip_prefix("error:"));
    first_line(message) + reason.unwrap_or_default()
}
