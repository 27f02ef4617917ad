//! Finds the marks with which a reply says that it is giving its answer: a JSON field, a box, a tag
//! or an announcement such as "the answer is". A fixed number are tried, so the time is linear.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::choice::{self, Expecting};
use super::notation::braced;
use super::{sentence, supposition};

const MAX_MARKS: usize = 8;
/// Not every keyword turns out to be a mark, so more of them are tried.
const MAX_KEYWORDS: usize = 4 * MAX_MARKS;
/// How many words after "answer" are searched for its verb.
const MAX_WORDS_TO_VERB: usize = 6;

static KEYWORDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = concat!(
        r"[Aa]nswer|ANSWER|[Rr][ée]ponse|R[ÉE]PONSE|boxed|\\fbox|####|",
        "he (?:correct|right|best) (?:option|choice)|",
        "bonne option|bon choix|option correcte|choix correct",
    );
    Regex::new(pattern).ok()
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
            // Only the keywords that name an option, such as "bon choix", have several words.
            word if word.contains(' ') => self.announced_option(),
            _ => self.after_word_answer(),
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
        let rest = [" is", " est", ":", " :"]
            .iter()
            .find_map(|link| self.after.strip_prefix(link))?;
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
        if self.before.ends_with('<')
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
        let rest = self.after.trim_start_matches(" finale");
        let rest = rest.trim_start_matches(['*', ' ', '\u{a0}', '\u{202f}', '}']);
        let before = self.before.trim_end_matches("Final ").trim_end();
        let is_heading = rest.starts_with(['\n', '\r']) && before.ends_with(['#', '*']);
        let is_label = rest.starts_with(':') || is_heading;
        is_label.then(|| rest.trim_start_matches([':', '}']))
    }

    /// What follows "the answer is", "the answer to this question is" or "la réponse correcte est".
    fn after_verb(&self) -> Option<&'a str> {
        const VERBS: [&str; 5] = ["is", "be", "est", "serait", "="];
        /// The words that may follow "answer" on the way to its verb.
        const LINKS: [&str; 12] = [
            "to", "for", "would", "should", "must", "will", "here", "choice", "à", "finale",
            "correcte", "exacte",
        ];
        let mut rest = self
            .after
            .strip_prefix(' ')
            .or_else(|| self.after.strip_prefix("** "))?;
        for index in 0..MAX_WORDS_TO_VERB {
            let (word, tail) = rest.split_at(rest.find(|c: char| c.is_whitespace() || c == ':')?);
            if VERBS.contains(&word.trim_end_matches('*')) {
                let is_assignment = word == "=" && self.looks_like_variable();
                if is_assignment || supposition::is_supposed(self.before) {
                    return None;
                }
                return Some(tail);
            }
            let is_unlinked = index == 0 && !LINKS.contains(&word);
            if is_unlinked || word.ends_with(['.', ',']) || word == "not" {
                return None;
            }
            rest = tail.strip_prefix(' ')?;
        }
        None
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
