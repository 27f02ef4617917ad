//! Runs a model's chat template as transformers does.

use std::io;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, Error, ErrorKind, context};
use regex::Regex;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

/// How many steps a template may take. It is an untrusted program, and might never end.
const MAX_STEPS: u64 = 1_000_000;
const MAX_INDENT: usize = 16;
const NAME: &str = "chat";

pub struct ChatTemplate(Environment<'static>);

impl ChatTemplate {
    pub fn new(source: &str, bos_token: String, eos_token: String) -> Result<Self, Error> {
        let syntax = SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()?;
        let mut environment = Environment::new();
        environment.set_syntax(syntax);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.set_fuel(Some(MAX_STEPS));
        environment.add_function("raise_exception", raise_exception);
        environment.add_function("strftime_now", strftime_now);
        environment.add_filter("tojson", tojson);
        environment.add_global("bos_token", bos_token);
        environment.add_global("eos_token", eos_token);
        environment.add_template_owned(NAME, without_generation_tags(source))?;
        Ok(Self(environment))
    }

    /// The text that asks for the next reply.
    pub fn render(&self, messages: Vec<Value>, tools: Vec<Value>) -> Result<String, Error> {
        let variables = context! {
            messages => Serde(&messages),
            tools => Serde(&(!tools.is_empty()).then_some(tools)),
            add_generation_prompt => true,
            // Qwen3 and SmolLM3 would otherwise spend a short reply's tokens on thinking aloud.
            enable_thinking => false,
        };
        self.0.get_template(NAME)?.render(variables)
    }
}

/// transformers has a block of its own, which marks the assistant's words for training. It becomes
/// a block that does nothing, and trims the same spaces.
fn without_generation_tags(source: &str) -> String {
    static START: LazyLock<Regex> = LazyLock::new(|| block_tag("generation"));
    static END: LazyLock<Regex> = LazyLock::new(|| block_tag("endgeneration"));
    let source = START.replace_all(source, "$1 if true $2");
    END.replace_all(&source, "$1 endif $2").into_owned()
}

fn block_tag(name: &str) -> Regex {
    Regex::new(&format!(r"(\{{%[-+]?)\s*{name}\s*([-+]?%\}})")).expect("the pattern is valid")
}

/// Templates call this to refuse a conversation.
fn raise_exception(reason: String) -> Result<String, Error> {
    Err(failure(reason))
}

/// The time in UTC. Some templates tell the model today's date.
fn strftime_now(format: &str) -> Result<String, Error> {
    jiff::fmt::strtime::format(format, jiff::Timestamp::now()).map_err(failure)
}

/// minijinja's own filter escapes `'`, `<` and `&` for HTML, which no model was trained on.
fn tojson(value: &minijinja::Value, options: Kwargs) -> Result<String, Error> {
    let Some(indent) = options.get::<Option<usize>>("indent")? else {
        return Ok(spaced_json(value));
    };
    let indent = vec![b' '; indent.min(MAX_INDENT)];
    Ok(to_json(value, PrettyFormatter::with_indent(&indent)))
}

/// JSON on one line as Python writes it, with a space after each comma and colon.
pub fn spaced_json(value: impl Serialize) -> String {
    to_json(value, SpacedFormatter)
}

/// Empty for a value that JSON cannot hold, such as a map whose keys are lists.
fn to_json(value: impl Serialize, formatter: impl Formatter) -> String {
    let mut bytes = Vec::new();
    match value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)) {
        Ok(()) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(_) => String::new(),
    }
}

struct SpacedFormatter;

impl Formatter for SpacedFormatter {
    fn begin_array_value<W: io::Write + ?Sized>(
        &mut self,
        writer: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        writer.write_all(if is_first { b"" } else { b", " })
    }

    fn begin_object_key<W: io::Write + ?Sized>(
        &mut self,
        writer: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(writer, is_first)
    }

    fn begin_object_value<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}

fn failure(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}
