//! Turns a conversation into tokens with the model's own chat template.
//!
//! Only the template can write a special token: the same text inside a message stays text.

use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use super::call_syntax::CallSyntax;
use super::error::{BoxError, Fallible, LocalError};
use super::generation::{Function, TextMessage};
use super::template::ChatTemplate;
use super::vocabulary::Vocabulary;

/// Prose has about four bytes a token. A prompt with more than this many bytes for each token of
/// context is refused without being tokenised.
const MAX_BYTES_PER_TOKEN: usize = 16;
/// A Unicode noncharacter. It is put inside any text of a message that spells a special token, and
/// the two sides are then tokenised apart.
const SEPARATOR: char = '\u{FDD0}';
/// Many models end a turn with one of these and do not list it as an end token.
const TURN_ENDS: [&str; 4] = [
    "<|im_end|>",
    "<|eot_id|>",
    "<|endoftext|>",
    "<|end_of_text|>",
];

pub struct PromptEncoder {
    pub tokenizer: Tokenizer,
    /// The tokens that end a reply.
    pub end_ids: Vec<u32>,
    /// None if the model cannot be offered tools.
    pub call_syntax: Option<CallSyntax>,
    /// Whether the template writes an earlier turn's tool calls by itself.
    template_writes_calls: bool,
    template: ChatTemplate,
    /// Matches the text of any special token, if the model has some.
    special_tokens: Option<Regex>,
}

impl PromptEncoder {
    pub fn new(vocabulary: Vocabulary) -> Fallible<Self> {
        let tokenizer = vocabulary.tokenizer;
        let mut end_ids = vocabulary.end_ids;
        for token in TURN_ENDS.into_iter().chain([vocabulary.eos_token.as_str()]) {
            if let Some(id) = tokenizer.token_to_id(token) {
                end_ids.push(id);
            }
        }
        let source = vocabulary.template;
        let encoder = Self {
            call_syntax: CallSyntax::detect(&source, &tokenizer),
            template_writes_calls: source.contains("tool_calls"),
            template: ChatTemplate::new(&source, vocabulary.bos_token, vocabulary.eos_token)
                .map_err(unusable_template)?,
            special_tokens: special_token_pattern(&tokenizer)?,
            tokenizer,
            end_ids,
        };
        // If the template fails on the plainest conversation, the model is at fault. Finding that
        // out now keeps requests from being blamed.
        encoder
            .render(&[TextMessage::new("user", "Hello")], &[])
            .map_err(unusable_template)?;
        Ok(encoder)
    }

    /// The tokens that ask for the next reply. There are fewer than `context`, and at least one.
    pub fn encode(
        &self,
        messages: &[TextMessage],
        functions: &[Function],
        context: usize,
    ) -> Result<Vec<u32>, LocalError> {
        let has_calls = messages.iter().any(|message| !message.calls.is_empty());
        if self.call_syntax.is_none() && (has_calls || !functions.is_empty()) {
            return Err(LocalError::Invalid(
                "this embedded model does not support `tools` or tool calls in `messages`: choose \
                 one whose chat template does"
                    .into(),
            ));
        }
        let bytes = messages.iter().map(size_of_message).sum::<usize>() + size_as_json(functions);
        if bytes > context * MAX_BYTES_PER_TOKEN {
            let size = format!("{bytes} bytes (roughly {} tokens)", bytes / 4);
            return Err(too_long(&size, context));
        }
        let prompt = self.render(messages, functions).map_err(|cause| {
            LocalError::Invalid(format!(
                "the embedded model's chat template refuses these messages: {cause}"
            ))
        })?;
        let tokens = self
            .tokenise(&prompt)
            .map_err(|cause| LocalError::Invalid(format!("cannot tokenise the prompt: {cause}")))?;
        match tokens.len() {
            0 => Err(LocalError::Invalid(
                "the prompt is empty: send at least one message".into(),
            )),
            count if count >= context => Err(too_long(&format!("{count} tokens"), context)),
            _ => Ok(tokens),
        }
    }

    fn render(
        &self,
        messages: &[TextMessage],
        functions: &[Function],
    ) -> Result<String, minijinja::Error> {
        let mut messages: Vec<Value> = messages
            .iter()
            .map(|message| self.template_message(message))
            .collect();
        if !functions.is_empty()
            && let Some(instruction) = self.call_syntax.and_then(CallSyntax::instruction)
            && let Some(system) = messages
                .first_mut()
                .filter(|first| first["role"] == "system")
            && let Value::String(content) = &mut system["content"]
        {
            *content += &format!("\n\n{instruction}");
        }
        let tools = functions
            .iter()
            .map(|function| json!({"type": "function", "function": self.escaped(json!(function))}));
        self.template.render(messages, tools.collect())
    }

    fn template_message(&self, message: &TextMessage) -> Value {
        let role = self.escape_special_tokens(&message.role);
        let mut content = self.escape_special_tokens(&message.content);
        let calls: Vec<Value> = message
            .calls
            .iter()
            .map(|call| self.escaped(json!(call)))
            .collect();
        if self.template_writes_calls && !calls.is_empty() {
            let wrap = |call| json!({"type": "function", "function": call});
            let calls: Value = calls.into_iter().map(wrap).collect();
            return json!({"role": role, "content": content, "tool_calls": calls});
        }
        if let Some(syntax) = self.call_syntax {
            content += &syntax.write(&calls);
        }
        json!({"role": role, "content": content})
    }

    /// Escapes the special tokens in all the keys and strings of `value`.
    fn escaped(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.escape_special_tokens(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.escaped(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, field)| (self.escape_special_tokens(&key), self.escaped(field)))
                .collect(),
            other => other,
        }
    }

    /// Puts a [`SEPARATOR`] after the first character of each special token in `text`.
    fn escape_special_tokens(&self, text: &str) -> String {
        let Some(special_tokens) = &self.special_tokens else {
            return text.to_owned();
        };
        let escaped = special_tokens.replace_all(text, |found: &Captures| {
            let token = &found[0];
            let (first, rest) = token.split_at(token.ceil_char_boundary(1));
            format!("{first}{SEPARATOR}{rest}")
        });
        escaped.into_owned()
    }

    fn tokenise(&self, prompt: &str) -> Fallible<Vec<u32>> {
        // The template has already written those that the model expects.
        let add_special_tokens = false;
        let mut tokens = Vec::new();
        for part in prompt.split(SEPARATOR) {
            let encoding = self.tokenizer.encode_fast(part, add_special_tokens)?;
            tokens.extend_from_slice(encoding.get_ids());
        }
        Ok(tokens)
    }
}

fn special_token_pattern(tokenizer: &Tokenizer) -> Fallible<Option<Regex>> {
    let alternatives: Vec<String> = tokenizer
        .get_added_tokens_decoder()
        .values()
        .filter(|token| token.special)
        .map(|token| regex::escape(&token.content))
        .collect();
    if alternatives.is_empty() {
        return Ok(None);
    }
    Ok(Some(Regex::new(&alternatives.join("|"))?))
}

fn size_of_message(message: &TextMessage) -> usize {
    message.role.len() + message.content.len() + size_as_json(&message.calls)
}

fn size_as_json(items: &[impl Serialize]) -> usize {
    items.iter().map(|item| json!(item).to_string().len()).sum()
}

fn unusable_template(cause: minijinja::Error) -> BoxError {
    format!("its chat template does not work ({cause}): choose another model").into()
}

fn too_long(size: &str, context: usize) -> LocalError {
    LocalError::Invalid(format!(
        "the prompt has {size}, but the embedded model's context holds {context} tokens, reply \
         included: shorten it, or use a model with a longer context"
    ))
}
