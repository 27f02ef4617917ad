//! Finds the quantities that a sentence mentions, and the role of each.

use std::ops::Range;

use super::role::{Role, role_after};
use crate::answer::language::WORDS;
use crate::answer::parse::compound;
use crate::answer::parse::date::{self, Date};
use crate::answer::parse::function::is_function;
use crate::answer::parse::literal::split_digits;
use crate::answer::text::markup::strip_markup;
use crate::answer::text::words::ends_with_any;

pub const OPERATORS: [char; 16] = [
    '+', '-', '−', '–', '*', '×', '·', '/', '÷', '^', '=', '≈', '<', '>', '≤', '≥',
];

/// Consecutive words that form one number, calculation or date.
pub struct Mention {
    /// The indices of the words.
    pub span: Range<usize>,
    pub role: Role,
}

/// The mentions among the words of a sentence, in order.
pub fn mentions(words: &[&str]) -> Vec<Mention> {
    let mut scanner = Scanner {
        words,
        context: Context::default(),
        mentions: Vec::new(),
    };
    let mut at = 0;
    while at < words.len() {
        at = scanner.scan(at);
    }
    scanner.mentions
}

struct Scanner<'a> {
    words: &'a [&'a str],
    context: Context,
    mentions: Vec<Mention>,
}

impl Scanner<'_> {
    /// Scans the date, quantity or other word at `start`, and returns the index after it.
    fn scan(&mut self, start: usize) -> usize {
        let onwards = &self.words[start..];
        if let Some(date) = leading_date(onwards) {
            self.add_date(start, &date);
            return start + date.word_count;
        }
        if is_plain_word(onwards[0]) {
            self.context.in_subordinate_clause |= self.opens_subordinate_clause(start);
            return start + 1;
        }
        if !opens_quantity(onwards) {
            self.context.advance(&onwards[..1]);
            return start + 1;
        }
        let mut length = 1;
        while length < onwards.len() && continues_quantity(&onwards[..length], onwards[length]) {
            length += 1;
        }
        length += split_amount_length(&onwards[length - 1..]);
        self.add_quantity(start..start + length);
        start + length
    }

    fn add_date(&mut self, start: usize, date: &Date) {
        let span = start..start + date.word_count;
        let before = match &self.words[..span.start] {
            [before_article @ .., last] if WORDS.articles.has(last) => before_article,
            before => before,
        };
        let role = if self.context.in_bold || self.words[span.start].starts_with("**") {
            Role::Bold
        } else if self.context.open_brackets > 0 || self.context.in_subordinate_clause {
            Role::Aside
        } else if role_after(before) == Role::Predicate {
            Role::Predicate
        } else if date.is_time && !ends_with_any(before, &WORDS.before_dates) {
            role_after(before)
        } else {
            Role::Circumstance
        };
        self.context.advance(&self.words[span.clone()]);
        self.mentions.push(Mention { span, role });
    }

    fn add_quantity(&mut self, span: Range<usize>) {
        let (before, words) = (&self.words[..span.start], &self.words[span.clone()]);
        let at_start = self.context;
        self.context.advance(words);
        if ends_with_step(before) || !words.iter().any(|word| has_value(word)) {
            return;
        }
        let (first, last) = (words[0], words[words.len() - 1]);
        let is_calculation = words.iter().any(|word| word.contains(['=', '≈']));
        let opens_bracketed_remark = first.starts_with('(')
            && !self.mentions.is_empty()
            && (self.context.open_brackets > 0 || strip_markup(last).ends_with(')'));
        let is_aside = at_start.open_brackets > 0
            || (at_start.in_subordinate_clause && !is_calculation)
            || opens_bracketed_remark;
        let role = if at_start.in_bold || first.starts_with("**") || last.starts_with("**") {
            Role::Bold
        } else if is_tuple(words)
            && role_after(before) == Role::Predicate
            && !at_start.in_subordinate_clause
        {
            // "The pair is (4, 9)" outweighs the working that led to it.
            Role::Result
        } else if is_aside {
            Role::Aside
        } else if is_calculation {
            Role::Result
        } else {
            role_after(before)
        };
        self.mentions.push(Mention { span, role });
    }

    /// Whether the word at `start` opens a clause of condition, cause or purpose.
    fn opens_subordinate_clause(&self, start: usize) -> bool {
        let follows_quantity = !self.mentions.is_empty();
        match self.words[start..] {
            [word, ..] if WORDS.subordinators.has(word) => true,
            ["after" | "when", ..] => follows_quantity,
            // "Add 3 to get 8" leads to its result.
            ["to", "get" | "give" | "obtain" | "find" | "be", ..] => false,
            ["to", next, ..] => follows_quantity && !has_value(next),
            _ => start == 0 && WORDS.opening_subordinators.has(self.words[start]),
        }
    }
}

/// What surrounds a word.
#[derive(Clone, Copy, Default)]
struct Context {
    open_brackets: usize,
    in_bold: bool,
    in_subordinate_clause: bool,
}

impl Context {
    fn advance(&mut self, words: &[&str]) {
        for word in words {
            let bold_marks = word.as_bytes().windows(2).filter(|pair| pair == b"**");
            if bold_marks.count() == 1 {
                self.in_bold = !self.in_bold;
            }
            for byte in word.bytes() {
                match byte {
                    b'(' => self.open_brackets += 1,
                    b')' => self.open_brackets = self.open_brackets.saturating_sub(1),
                    _ => {}
                }
            }
            if word.ends_with([',', ':', ';']) {
                self.in_subordinate_clause = false;
            }
        }
    }
}

fn leading_date(words: &[&str]) -> Option<Date> {
    // Every date has a digit in its first two words, and that is much quicker to look for.
    let mut first_two = words.iter().take(2);
    if !first_two.any(|word| word.contains(|c: char| c.is_ascii_digit())) {
        return None;
    }
    date::leading(words)
}

/// How many more words belong to the number that opens `words`: two for "12 € 50".
fn split_amount_length(words: &[&str]) -> usize {
    let Some(last) = (1..words.len().min(4)).find(|at| words[*at].starts_with(char::is_numeric))
    else {
        return 0;
    };
    let text = words[..words.len().min(last + 2)]
        .join(" ")
        .replace("**", "");
    compound::split_by_unit(text.trim_start_matches(['(', '-'])).map_or(0, |_| last)
}

/// Whether the words of a quantity are a list in brackets.
fn is_tuple(words: &[&str]) -> bool {
    let opens = words[0]
        .trim_start_matches("\\(")
        .trim_start_matches('$')
        .starts_with('(');
    opens && words.iter().any(|word| word.contains([',', ';']))
}

fn is_plain_word(word: &str) -> bool {
    word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// The number in "Step 2" is no quantity.
fn ends_with_step(words: &[&str]) -> bool {
    words
        .last()
        .is_some_and(|word| WORDS.steps.has(word.trim_matches('*')))
}

/// Whether the words open with a number, an equals sign, or a variable and an operator.
fn opens_quantity(words: &[&str]) -> bool {
    match *words {
        ["=" | "≈", ..] => true,
        [first, ..] if has_value(first) && !is_label(first) => true,
        [first, next, ..] => first.len() == 1 && is_operator(next) && next != "x",
        _ => false,
    }
}

/// Whether `next` belongs to the quantity whose words so far are `words`.
fn continues_quantity(words: &[&str], next: &str) -> bool {
    let last = words[words.len() - 1];
    if last.ends_with([',', ';']) || next == ";" {
        return (is_term(next) || next == ";")
            && count_chars(words, ['(', '[']) > count_chars(words, [')', ']']);
    }
    let needs_term = is_operator(last) || last.ends_with(['=', '+', '/', '^']);
    // A space may group thousands, as in "1 250", or lead to a fraction, as in "2 1/2".
    let continues_number = last.ends_with(|c: char| c.is_ascii_digit())
        && next.starts_with(|c: char| c.is_ascii_digit())
        && (split_digits(next).0.len() == 3 || next.contains('/'));
    (needs_term && is_term(next))
        || is_operator(next)
        || continues_number
        || next.starts_with('\\')
        || is_function(strip_markup(next))
}

fn count_chars(words: &[&str], chars: [char; 2]) -> usize {
    words.iter().map(|word| word.matches(chars).count()).sum()
}

/// Whether a word is a number, a LaTeX command or a variable.
fn is_term(word: &str) -> bool {
    let is_variable = strip_markup(word).chars().count() == 1 && !matches!(word, "a" | "à");
    is_variable || has_value(word) || word.starts_with('\\')
}

fn is_operator(word: &str) -> bool {
    match word {
        "x" | "\\times" | "\\cdot" | "\\div" | "\\approx" => true,
        "**" => false,
        _ => word.len() <= 3 && word.chars().all(|c| OPERATORS.contains(&c)),
    }
}

/// Whether the text holds a number, pi or infinity.
pub fn has_value(text: &str) -> bool {
    if text.contains(|c: char| c.is_numeric() || matches!(c, 'π' | '∞')) {
        return true;
    }
    let mut commands = text.split('\\').skip(1);
    commands.any(|command| command.starts_with("pi") || command.starts_with("infty"))
}

/// Whether a number is written like a year from 1000 to 2099.
pub fn is_year(written: &str) -> bool {
    matches!(
        strip_markup(written).as_bytes(),
        [b'1', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0', b'0'..=b'9', b'0'..=b'9']
    )
}

/// "CO2", "#4", "3rd" and "7-day" hold digits but state no quantity.
fn is_label(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric() && !matches!(c, '#' | '\\' | '$'));
    let (digits, tail) = split_digits(word);
    let leading_letters = word.bytes().take_while(u8::is_ascii_alphabetic).count();
    let is_name = leading_letters > 1 && !word.contains(['=', '(']);
    let is_ordinal = !digits.is_empty() && WORDS.ordinal_endings.has(tail);
    let is_compound = tail
        .strip_prefix('-')
        .is_some_and(|noun| noun.len() > 2 && noun.chars().all(char::is_alphabetic));
    is_name || word.starts_with('#') || is_ordinal || is_compound
}
