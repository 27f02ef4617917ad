//! How a family of models writes a call to a tool: a token that marks it, and then JSON.

use serde_json::Value;
use tokenizers::Tokenizer;

use super::error::Fallible;
use super::generation::FunctionCall;
use super::template::spaced_json;

#[derive(Clone, Copy)]
pub struct CallSyntax {
    /// The token that starts the calls.
    pub marker_id: u32,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Granite's: `<|tool_call|>[{"name": ..., "arguments": ...}]`.
    List,
    /// SmolLM3's and Qwen's: `<tool_call>{"name": ..., "arguments": ...}</tool_call>`.
    Tagged,
}

impl Style {
    fn marker(self) -> &'static str {
        match self {
            Self::List => "<|tool_call|>",
            Self::Tagged => "<tool_call>",
        }
    }
}

impl CallSyntax {
    /// The syntax that a chat template teaches its model, if it is a known one.
    pub fn detect(template: &str, tokenizer: &Tokenizer) -> Option<Self> {
        let styles = [Style::List, Style::Tagged].into_iter();
        styles
            .filter(|style| template.contains(style.marker()))
            .find_map(|style| {
                let marker_id = tokenizer.token_to_id(style.marker())?;
                Some(Self { marker_id, style })
            })
    }

    /// What has to follow a request's own system message. Granite's template says how to call a
    /// tool only in its default one, and without that the model talks about tools and calls none.
    pub fn instruction(self) -> Option<String> {
        let marker = self.style.marker();
        (self.style == Style::List).then(|| {
            format!(
                "You have tools. Whenever the request needs one, write nothing but {marker} and \
                 then a JSON list of your calls."
            )
        })
    }

    /// The calls of an earlier turn, as the model would have written them.
    pub fn write(self, calls: &[Value]) -> String {
        let marker = self.style.marker();
        match self.style {
            Style::List if calls.is_empty() => String::new(),
            Style::List => format!("{marker}{}", spaced_json(calls)),
            Style::Tagged => {
                let tagged = |call| format!("{marker}\n{}\n</tool_call>", spaced_json(call));
                calls.iter().map(tagged).collect::<Vec<_>>().join("\n")
            }
        }
    }
}

/// Reads what follows the marker: one call, or a list of them.
pub fn read_calls(json: &str) -> Fallible<Vec<FunctionCall>> {
    if json.trim_start().starts_with('[') {
        return Ok(serde_json::from_str(json)?);
    }
    Ok(vec![serde_json::from_str(json)?])
}
