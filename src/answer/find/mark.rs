//! Finds the marks with which a reply says that it is giving its answer: a JSON field, a box, a tag
//! or an announcement such as "the answer is". A fixed number are tried, so the time is linear.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::control::{BOX_END, BOX_START};
use super::supposition;
use crate::answer::language::{WORDS, is_unspaced};
use crate::answer::parse::choice::{self, Expecting};
use crate::answer::parse::options;
use crate::answer::text::markup::braced;
use crate::answer::text::sentence;

const MAX_MARKS: usize = 8;
/// Not every keyword turns out to be a mark, so more of them are tried.
const MAX_KEYWORDS: usize = 4 * MAX_MARKS;
/// How many words after "answer" are searched for its verb.
const MAX_WORDS_TO_VERB: usize = 6;

static KEYWORDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let mut keywords = Vec::from(["boxed", "\\fbox", "####", BOX_START].map(String::from));
    for noun in WORDS.answer_nouns.iter() {
        let (first, rest) = noun.split_at(noun.ceil_char_boundary(1));
        keywords.extend([
            noun.to_owned(),
            first.to_uppercase() + rest,
            noun.to_uppercase(),
        ]);
    }
    keywords.extend(WORDS.option_cues.iter().map(String::from));
    keywords.sort();
    keywords.dedup();
    let escaped: Vec<_> = keywords.iter().map(|word| regex::escape(word)).collect();
    Regex::new(&escaped.join("|")).ok()
});

/// A place where a reply says that it is giving its answer.
pub enum Mark<'a> {
    /// The value of an `answer` field, followed by the rest of the reply.
    Field(&'a str),
    Enclosed(Enclosure<'a>),
    /// The sentence that follows "the answer is", and its offset in the reply.
    Announced {
        text: &'a str,
        start: usize,
    },
}

/// A box, an `<answer>` tag or an `Answer("...")` call.
pub struct Enclosure<'a> {
    pub inside: &'a str,
    /// Where it is in the reply, starting from its keyword.
    pub span: Range<usize>,
}

/// The reply's last few marks, last first.
pub fn marks(reply: &str) -> impl Iterator<Item = Mark<'_>> {
    let spans: Vec<Range<usize>> = match &*KEYWORDS {
        Some(regex) => regex.find_iter(reply).map(|found| found.range()).collect(),
        None => Vec::new(),
    };
    spans
        .into_iter()
        .rev()
        .take(MAX_KEYWORDS)
        .filter_map(|span| Keyword::new(reply, span).mark())
        .take(MAX_MARKS)
}

/// A word that may introduce an answer, with the text on either side of it.
struct Keyword<'a> {
    reply: &'a str,
    before: &'a str,
    word: &'a str,
    after: &'a str,
}

impl<'a> Keyword<'a> {
    fn new(reply: &'a str, span: Range<usize>) -> Self {
        // Whatever this cuts short is too long to be read anyway.
        let reply = &reply[..reply.floor_char_boundary(span.end + 2 * sentence::MAX_BYTES)];
        Self {
            reply,
            before: &reply[..span.start],
            after: &reply[span.end..],
            word: &reply[span],
        }
    }

    fn mark(&self) -> Option<Mark<'a>> {
        match self.word {
            "boxed" | "\\fbox" => self.latex_box(),
            // GSM8K ends its solutions with "#### 50". Anywhere else this is a heading.
            "####" if self.after.contains(char::is_alphabetic) => None,
            "####" => Some(self.announcement(self.after)),
            BOX_START => {
                let (inside, rest) = self.after.split_once(BOX_END)?;
                Some(self.enclosed(inside, self.offset_of(rest)))
            }
            word if WORDS.answer_nouns.has(word) => self.after_word_answer(),
            _ => self.announced_option(),
        }
    }

    /// Reads `\boxed{5}`, or `\boxed 5` up to the end of the formula or the line.
    fn latex_box(&self) -> Option<Mark<'a>> {
        let (inside, rest) = match braced(self.after.trim_start()) {
            Some(group) => group,
            None if self.before.ends_with('\\') => {
                self.after.strip_prefix(' ')?.split_once(['$', '\n'])?
            }
            None => return None,
        };
        if inside.trim().is_empty() {
            return None;
        }
        Some(self.enclosed(inside, self.offset_of(rest)))
    }

    /// Reads "the best option is", which can announce nothing but a letter.
    fn announced_option(&self) -> Option<Mark<'a>> {
        let after = self.after_plural().trim_start_matches(' ');
        let rest = WORDS.answer_verbs.strip_from(after).unwrap_or(after);
        let mark = self.announcement(rest);
        if let Mark::Announced { text, .. } = mark {
            choice::leading(text, Expecting::Anything)?;
        }
        // The English keyword starts at the "he" of "the", so that it matches "The" as well.
        let before = self.before.trim_end_matches(['t', 'T']);
        (!supposition::is_supposed(before)).then_some(mark)
    }

    /// Reads the word "answer" as a JSON key, a tag, a call, a label or the subject of a sentence.
    fn after_word_answer(&self) -> Option<Mark<'a>> {
        if let Some(rest) = self.after.strip_prefix(['"', '\''])
            && let Some(value) = rest.trim_start().strip_prefix(':')
        {
            return self.is_key().then_some(Mark::Field(value.trim_start()));
        }
        let keyword_end = self.offset_of(self.after);
        if self.before.trim_end_matches("final_").ends_with('<')
            && let Some(body) = self.after.strip_prefix('>')
        {
            let (inside, _) = body.split_once("</")?;
            return Some(self.enclosed(inside, keyword_end + inside.len()));
        }
        if let Some(arguments) = self.after.strip_prefix("(\"")
            && let Some((inside, _)) = arguments.split_once("\")")
        {
            return Some(self.enclosed(inside, keyword_end + inside.len()));
        }
        let rest = self.after_label().or_else(|| self.after_verb())?;
        Some(self.announcement(rest))
    }

    /// Whether the whole key is `answer` or `final_answer`, and not some `other_answer`.
    fn is_key(&self) -> bool {
        self.before
            .trim_end_matches(['_', ' '])
            .trim_end_matches("final")
            .trim_end_matches("Final")
            .ends_with(['"', '\''])
    }

    /// What follows "Answer:", or a heading such as "### Final Answer".
    fn after_label(&self) -> Option<&'a str> {
        let rest = self.after_plural();
        let adjective = rest
            .strip_prefix(' ')
            .and_then(|rest| WORDS.answer_adjectives.strip_from(rest));
        // "Answer choice:" may only open a list of the options.
        let rest = adjective
            .filter(|_| !rest.starts_with(" choice"))
            .unwrap_or(rest);
        let rest = rest.trim_start_matches(['*', ' ', '\u{a0}', '\u{202f}', '}']);
        let before = self.before.trim_end_matches("Final ").trim_end();
        let is_heading = rest.starts_with(['\n', '\r']) && before.ends_with(['#', '*']);
        let is_label = rest.starts_with([':', '】']) || is_heading;
        is_label.then(|| rest.trim_start_matches([':', '】', '}']))
    }

    /// What follows "the answer is", "the answer to this question is" or "la réponse correcte est".
    fn after_verb(&self) -> Option<&'a str> {
        let after = self.after_plural();
        let mut rest = after.strip_prefix("**").unwrap_or(after);
        if !rest.starts_with(|c| c == ' ' || is_unspaced(c)) {
            return None;
        }
        for index in 0..MAX_WORDS_TO_VERB {
            rest = rest.strip_prefix(' ').unwrap_or(rest);
            let equals = rest
                .strip_prefix("= ")
                .filter(|_| !self.looks_like_variable());
            if let Some(tail) = equals.or_else(|| after_verb(rest, index)) {
                return (!supposition::is_supposed(self.before)).then_some(tail);
            }
            let link = WORDS
                .answer_links
                .strip_from(rest)
                .or_else(|| WORDS.answer_adjectives.strip_from(rest));
            let (word, tail) = match link {
                Some(tail) => ("", tail),
                None if index == 0 => return None,
                None => rest.split_at(rest.find(|c: char| c.is_whitespace() || c == ':')?),
            };
            let ends_clause = word.ends_with(['.', ',']) || tail.starts_with(['.', ',', ':', '\n']);
            if ends_clause || word == "=" || WORDS.negations.has(word) {
                return None;
            }
            rest = tail;
        }
        None
    }

    /// What follows the keyword and any plural ending. Only options are announced in the plural,
    /// since "Answers:" heads the answers to several questions.
    fn after_plural(&self) -> &'a str {
        match self.after.strip_prefix(['s', 'S']) {
            Some(rest) if options::first_in(rest).is_some() => rest,
            _ => self.after,
        }
    }

    /// Whether the keyword is written as in code: in lower case, indented, or ending a longer name.
    fn looks_like_variable(&self) -> bool {
        self.word.starts_with('a') || self.before.ends_with(['_', '\t'])
    }

    /// The mark for the first sentence of `rest`, which is the reply from some point onwards.
    fn announcement(&self, rest: &'a str) -> Mark<'a> {
        let mut rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ':');
        if let Some(after_bold) = rest.strip_prefix("**")
            && after_bold.starts_with([' ', '\n'])
        {
            rest = after_bold.trim_start();
        }
        // At the start of a line, "- " is a bullet and not a minus sign.
        if self.reply[..self.offset_of(rest)].ends_with('\n') {
            rest = rest.strip_prefix("- ").unwrap_or(rest);
        }
        Mark::Announced {
            text: sentence::first(rest),
            start: self.offset_of(rest),
        }
    }

    fn enclosed(&self, inside: &'a str, end: usize) -> Mark<'a> {
        let span = self.before.len()..end;
        Mark::Enclosed(Enclosure { inside, span })
    }

    /// Where `rest` starts, given that it goes on to the end of the reply.
    fn offset_of(&self, rest: &str) -> usize {
        self.reply.len() - rest.len()
    }
}

/// What follows the verb that opens `text`, which is the word at `index` after "answer".
fn after_verb(text: &str, index: usize) -> Option<&str> {
    let tail = WORDS.answer_verbs.strip_from(text)?;
    // Further on, a verb of another language may be an English noun: "the answer for his son is".
    if index > 1 && WORDS.answer_verbs.opens(tail) {
        return None;
    }
    let after_bold = tail.trim_start_matches('*');
    if after_bold.starts_with(|c: char| c.is_whitespace() || c == ':') {
        return Some(after_bold);
    }
    text.starts_with(is_unspaced).then_some(tail)
}
