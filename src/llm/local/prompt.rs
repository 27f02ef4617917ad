//! Turns a conversation into tokens with the model's own chat template.
//!
//! Only the template can write a special token: the same text inside a message stays text.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, context};
use regex::{Captures, Regex};
use tokenizers::Tokenizer;

use super::error::{BoxError, Fallible, LocalError};
use super::generation::TextMessage;
use super::vocabulary::Vocabulary;

/// Prose has about four bytes a token. A prompt with more than this many bytes for each token of
/// context is refused without being tokenised.
const MAX_BYTES_PER_TOKEN: usize = 16;
/// How many steps a template may take. It is an untrusted program, and might never end.
const MAX_TEMPLATE_STEPS: u64 = 1_000_000;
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
    templates: Environment<'static>,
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
        let special_tokens = special_token_pattern(&tokenizer)?;
        let mut templates = template_environment()?;
        templates.add_global("bos_token", vocabulary.bos_token);
        templates.add_global("eos_token", vocabulary.eos_token);
        templates
            .add_template_owned("chat", vocabulary.template)
            .map_err(unusable_template)?;
        let encoder = Self {
            tokenizer,
            end_ids,
            templates,
            special_tokens,
        };
        // If the template fails on the plainest conversation, the model is at fault. Finding that
        // out now keeps requests from being blamed.
        encoder
            .render(&[TextMessage::new("user", "Hello")])
            .map_err(unusable_template)?;
        Ok(encoder)
    }

    /// The tokens that ask for the next reply. There are fewer than `context`, and at least one.
    pub fn encode(&self, messages: &[TextMessage], context: usize) -> Result<Vec<u32>, LocalError> {
        let bytes: usize = messages
            .iter()
            .map(|message| message.role.len() + message.content.len())
            .sum();
        if bytes > context * MAX_BYTES_PER_TOKEN {
            let size = format!("{bytes} bytes (roughly {} tokens)", bytes / 4);
            return Err(too_long(&size, context));
        }
        let prompt = self.render(messages).map_err(|cause| {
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

    fn render(&self, messages: &[TextMessage]) -> Result<String, minijinja::Error> {
        let mut escaped = Vec::new();
        for message in messages {
            let role = self.escape_special_tokens(&message.role);
            let content = self.escape_special_tokens(&message.content);
            escaped.push(context! { role, content });
        }
        let variables = context! {
            messages => escaped,
            add_generation_prompt => true,
            // Qwen3 would otherwise spend a short reply's tokens on thinking aloud.
            enable_thinking => false,
        };
        self.templates.get_template("chat")?.render(variables)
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

/// The settings under which transformers renders chat templates.
fn template_environment() -> Fallible<Environment<'static>> {
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .build()?;
    let mut environment = Environment::new();
    environment.set_syntax(syntax);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.set_fuel(Some(MAX_TEMPLATE_STEPS));
    environment.add_function("raise_exception", raise_exception);
    Ok(environment)
}

/// Templates call this to refuse a conversation.
fn raise_exception(reason: String) -> Result<String, minijinja::Error> {
    Err(minijinja::Error::new(ErrorKind::InvalidOperation, reason))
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
