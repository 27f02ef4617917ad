//! Reads a gold cell that is a rule, such as `contains: Lima`, in promptfoo's notation.

use serde_json::{Value, json};

use super::error::RowError;

/// They need code, a model or a measure that no verifier has. Any of them may follow `not-`.
const UNSUPPORTED: [&str; 26] = [
    "javascript",
    "fn",
    "eval",
    "python",
    "similar",
    "levenshtein",
    "rouge-n",
    "bleu",
    "meteor",
    "factuality",
    "model-graded-closedqa",
    "model-graded-factuality",
    "answer-relevance",
    "classifier",
    "moderation",
    "is-sql",
    "is-xml",
    "is-refusal",
    "contains-sql",
    "contains-xml",
    "ends-with",
    "word-count",
    "latency",
    "cost",
    "perplexity",
    "webhook",
];

pub enum Rule<'a> {
    Equals(&'a str),
    /// A reply must pass them all.
    Verifiers(Vec<Value>),
}

/// None if the text is no rule.
pub fn parse_rule(text: &str) -> Result<Option<Rule<'_>>, RowError> {
    let (head, argument) = match text.split_once(':') {
        Some((head, argument)) => (head.trim(), argument.trim()),
        // Without an argument, `python` or `cost` is an ordinary answer.
        None if text.contains('-') => (text, ""),
        None => return Ok(None),
    };
    // A threshold may follow the name, as in `similar(0.8)`.
    let name = head.split_once('(').map_or(head, |(name, _)| name);
    if let Some(rule) = supported_rule(name, argument) {
        return Ok(Some(rule));
    }
    let affirmed = name.strip_prefix("not-").unwrap_or(name);
    let is_rule = UNSUPPORTED.contains(&affirmed) || supported_rule(affirmed, argument).is_some();
    if is_rule || text.starts_with("file://") {
        return Err(RowError::UnsupportedRule(name.into()));
    }
    Ok(None)
}

fn supported_rule<'a>(name: &str, argument: &'a str) -> Option<Rule<'a>> {
    let case = if name.starts_with("icontains") {
        "(?i)"
    } else {
        ""
    };
    let matching = |pattern: &str| json!({"type": "regex", "pattern": format!("{case}{pattern}")});
    let items = argument.split(',').map(|item| regex::escape(item.trim()));
    let verifiers = match name {
        "is-json" | "contains-json" if argument.is_empty() => {
            vec![json!({"type": "json_schema", "schema": {}})]
        }
        _ if argument.is_empty() => return None,
        "equals" => return Some(Rule::Equals(argument)),
        "regex" => vec![matching(argument)],
        "starts-with" => vec![matching(&format!("^{}", regex::escape(argument)))],
        "contains" | "icontains" => vec![matching(&regex::escape(argument))],
        "contains-any" | "icontains-any" => vec![matching(&items.collect::<Vec<_>>().join("|"))],
        "contains-all" | "icontains-all" => items.map(|item| matching(&item)).collect(),
        "llm-rubric" | "grade" => vec![json!({"type": "judge", "rubric": argument})],
        _ => return None,
    };
    Some(Rule::Verifiers(verifiers))
}
