//! Turns a conversation into tokens with the model's own chat template.
//!
//! Only the template can write a special token: the same text inside a message stays text.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, context};
use regex::{Captures, Regex};
use tokenizers::Tokenizer;

use super::vocabulary::Vocabulary;
use super::{Fallible, LocalError};

/// Prose has about four bytes a token. Past this many for each token of context, a prompt is refused uncounted.
const MAX_BYTES_PER_TOKEN: usize = 16;
/// Steps that a template may take, since it is a program from a stranger.
const FUEL: u64 = 1_000_000;
/// A Unicode noncharacter, put inside a message's special-token text. The two sides are tokenised apart.
const SEAM: char = '\u{FDD0}';
/// Many models end a turn with one of these and do not list it as an end token.
const TURN_ENDS: [&str; 4] = [
    "<|im_end|>",
    "<|eot_id|>",
    "<|endoftext|>",
    "<|end_of_text|>",
];

pub struct Prompter {
    pub tokenizer: Tokenizer,
    /// The tokens that end a reply.
    pub end_ids: Vec<u32>,
    templates: Environment<'static>,
    special: Option<Regex>,
}

impl Prompter {
    pub fn new(vocabulary: Vocabulary) -> Fallible<Self> {
        let Vocabulary {
            tokenizer,
            template,
            bos_token,
            eos_token,
            mut end_ids,
        } = vocabulary;
        end_ids.extend(
            TURN_ENDS
                .into_iter()
                .chain([&*eos_token])
                .filter_map(|end| tokenizer.token_to_id(end)),
        );
        let added = tokenizer.get_added_tokens_decoder();
        let special: Vec<_> = added
            .values()
            .filter(|t| t.special)
            .map(|t| regex::escape(&t.content))
            .collect();
        let special = (!special.is_empty())
            .then(|| Regex::new(&special.join("|")))
            .transpose()?;

        // The settings under which transformers renders chat templates.
        let mut templates = Environment::new();
        templates.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        templates.set_fuel(Some(FUEL));
        templates.add_function(
            "raise_exception",
            |why: String| -> Result<String, minijinja::Error> {
                Err(minijinja::Error::new(ErrorKind::InvalidOperation, why))
            },
        );
        templates.add_global("bos_token", bos_token);
        templates.add_global("eos_token", eos_token);
        let unusable =
            |cause| format!("its chat template does not work ({cause}): choose another model");
        templates
            .add_template_owned("chat", template)
            .map_err(unusable)?;
        let prompter = Self {
            tokenizer,
            end_ids,
            templates,
            special,
        };
        // A template that fails on the plainest conversation is the model's fault, not a request's.
        prompter
            .render(&[("user".into(), "Hello".into())])
            .map_err(unusable)?;
        Ok(prompter)
    }

    /// The tokens that ask for the next reply. There are fewer than `context`, and at least one.
    pub fn encode(
        &self,
        messages: &[(String, String)],
        context: usize,
    ) -> Result<Vec<u32>, LocalError> {
        let too_long = |size: String| {
            LocalError::Invalid(format!(
                "the prompt has {size}, but the embedded model's context holds {context} tokens, reply included: \
                 shorten it, or use a model with a longer context"
            ))
        };
        let bytes: usize = messages
            .iter()
            .map(|(role, content)| role.len() + content.len())
            .sum();
        if bytes > context * MAX_BYTES_PER_TOKEN {
            return Err(too_long(format!(
                "{bytes} bytes (roughly {} tokens)",
                bytes / 4
            )));
        }
        let prompt = self.render(messages).map_err(|cause| {
            LocalError::Invalid(format!(
                "the embedded model's chat template refuses these messages: {cause}"
            ))
        })?;
        let mut tokens = Vec::new();
        for part in prompt.split(SEAM) {
            let encoded = self.tokenizer.encode_fast(part, false);
            let encoded = encoded.map_err(|cause| {
                LocalError::Invalid(format!("cannot tokenise the prompt: {cause}"))
            })?;
            tokens.extend_from_slice(encoded.get_ids());
        }
        match tokens.len() {
            0 => Err(LocalError::Invalid(
                "the prompt is empty: send at least one message".into(),
            )),
            count if count >= context => Err(too_long(format!("{count} tokens"))),
            _ => Ok(tokens),
        }
    }

    fn render(&self, messages: &[(String, String)]) -> Result<String, minijinja::Error> {
        let messages: Vec<_> = messages
            .iter()
            .map(|(role, content)| context! { role => self.as_text(role), content => self.as_text(content) })
            .collect();
        // Qwen3 would otherwise spend a short reply's tokens on thinking aloud.
        let variables =
            context! { messages, add_generation_prompt => true, enable_thinking => false };
        self.templates.get_template("chat")?.render(variables)
    }

    fn as_text(&self, text: &str) -> String {
        let Some(special) = &self.special else {
            return text.to_owned();
        };
        let with_seam = |found: &Captures| {
            let (head, tail) = found[0].split_at(found[0].ceil_char_boundary(1));
            format!("{head}{SEAM}{tail}")
        };
        special.replace_all(text, with_seam).into_owned()
    }
}
