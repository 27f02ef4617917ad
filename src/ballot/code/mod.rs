//! Finds the program or the query in a reply, so that a number in it is never taken for the answer.

mod program;
mod spacing;
mod sql;

use self::program::{is_definition, is_dense_with_signs, is_program};
use self::spacing::{with_depths, without_spacing};
use self::sql::sql_start;
use super::content::Form;
use crate::answer::Answer;

const FENCE: &str = "```";
/// The languages of fenced blocks that hold no program.
const NOT_CODE: [&str; 16] = [
    "json",
    "jsonc",
    "json5",
    "text",
    "txt",
    "plain",
    "plaintext",
    "output",
    "math",
    "latex",
    "tex",
    "markdown",
    "md",
    "asy",
    "answer",
    "csv",
];
/// With one of these beside it, code is the working and not the answer.
const ANSWER_MARKS: [&str; 6] = [
    "\\boxed",
    "answer is",
    "answer:",
    "<answer>",
    "réponse est",
    "réponse :",
];

/// Whether the text is a program or a query from its first word on, with no fence around it.
pub fn is_bare_code(text: &str) -> bool {
    !text.contains(FENCE)
        && !text.starts_with('`')
        && (is_program(text) || sql_start(text) == Some(0))
}

pub(super) struct Code<'a> {
    text: &'a str,
    is_sql: bool,
    /// The reply's words before it and after it.
    before: &'a str,
    after: &'a str,
}

impl<'a> Code<'a> {
    /// From the first fenced block of code to the last, or else code that has no fence.
    pub fn find(reply: &'a str) -> Option<Self> {
        if reply.contains(FENCE) {
            return Self::fenced(reply);
        }
        let bare = reply.trim_matches('`');
        if is_program(bare) {
            return Some(Self {
                text: bare,
                is_sql: false,
                before: "",
                after: "",
            });
        }
        let (before, onwards) = reply.split_at(sql_start(reply)?);
        let end = match before.ends_with('`') {
            true => onwards.find('`'),
            false => onwards.find("</").or_else(|| onwards.find("\n\n")),
        };
        let (text, after) = onwards.split_at(end.unwrap_or(onwards.len()));
        Some(Self {
            text,
            is_sql: true,
            before,
            after,
        })
    }

    fn fenced(reply: &'a str) -> Option<Self> {
        let mut found: Option<(usize, usize, bool)> = None;
        let mut end = 0;
        for (index, piece) in reply.split(FENCE).enumerate() {
            end += piece.len() + if index == 0 { 0 } else { FENCE.len() };
            if index % 2 == 1
                && let Some((body, is_sql)) = code_in_block(piece)
            {
                let start = found.map_or(end - body.len(), |(start, ..)| start);
                found = Some((start, end, is_sql));
            }
        }
        let (start, end, is_sql) = found?;
        Some(Self {
            text: &reply[start..end],
            is_sql,
            before: &reply[..start],
            after: reply[end..].trim_start_matches('`'),
        })
    }

    /// Whether the words around it give a final answer, to which the code only leads. `answer_in`
    /// reads one from some words.
    pub fn leads_to_an_answer(
        &self,
        wants_value: bool,
        answer_in: impl Fn(&str) -> Option<Answer>,
    ) -> bool {
        let announces = |words: &str| {
            let lower = words.to_lowercase();
            ANSWER_MARKS.iter().any(|mark| lower.contains(mark)) && answer_in(words).is_some()
        };
        // A cue just before the code announces the code itself.
        let earlier = self
            .before
            .rsplit_once("\n\n")
            .map_or("", |(earlier, _)| earlier);
        let concludes = (wants_value || self.is_calculation())
            && answer_in(self.after).is_some_and(|answer| !answer.is_text());
        concludes || announces(self.after) || announces(earlier)
    }

    /// Whether it is a script that only works something out.
    fn is_calculation(&self) -> bool {
        !self.is_sql && self.text.contains("print(") && !self.text.lines().any(is_definition)
    }

    /// The code of every block, without the words between blocks.
    pub fn form(&self) -> Form {
        let blocks: Vec<&str> = self.text.split(FENCE).step_by(2).collect();
        let shown = blocks.join("\n").trim().to_owned();
        let key = if self.is_sql {
            without_spacing(&shown).trim_end_matches(';').into()
        } else if shown.lines().any(|line| line.trim_end().ends_with(':')) {
            with_depths(&shown)
        } else {
            without_spacing(&shown)
        };
        Form { shown, key }
    }
}

/// Whether a long string in an object is code, as opposed to prose that may quote some.
pub(super) fn is_code(text: &str) -> bool {
    let is_comment = |line: &str| line.starts_with("--") || !line.contains(char::is_alphabetic);
    let is_all_code = |code: Code| code.before.lines().all(is_comment) || text.contains(FENCE);
    is_dense_with_signs(text) || Code::find(text.trim()).is_some_and(is_all_code)
}

/// A field's text, and if it is code, without the spacing around its signs.
pub(super) fn compacted(text: String) -> String {
    let has_signs = text.contains(['=', '(', '<', '>', ',', ';']);
    match has_signs && (is_program(&text) || sql_start(&text) == Some(0)) {
        true => without_spacing(&text).trim_end_matches(';').into(),
        false => text,
    }
}

/// The body of a fenced block that holds code, and whether that is SQL.
fn code_in_block(block: &str) -> Option<(&str, bool)> {
    let (language, body) = match block.split_once('\n') {
        Some((first, body)) if !first.trim().contains(' ') => (first.trim(), body),
        _ => block
            .strip_prefix("sql ")
            .map_or(("", block), |body| ("sql", body)),
    };
    let language = language.to_lowercase();
    let is_sql = language.contains("sql") || sql_start(body.trim()) == Some(0);
    let is_named_code = !language.is_empty() && !NOT_CODE.contains(&&*language);
    (is_sql || is_named_code || is_program(body.trim())).then_some((body, is_sql))
}
