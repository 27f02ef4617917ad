//! Reads several options as one answer: "B and D", or "A) copper, C) iron". Their order does not count.

use std::collections::BTreeSet;

use crate::answer::language::WORDS;
use crate::answer::text::sentence::has_at_most_words;

/// How much of a text is searched for a list.
const MAX_BYTES: usize = 600;
/// On a line of its own, a longer text discusses its option and does not name it.
const MAX_DESCRIPTION_WORDS: usize = 10;

/// What a text is known to hold before it is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Expecting {
    /// `B cells` is option B.
    Choice,
    /// `B cells` is a phrase.
    Anything,
}

pub enum List {
    Chosen(BTreeSet<char>),
    /// "A) copper or C) iron" chooses neither.
    Undecided,
}

/// Reads the list that opens `text`, within its paragraph. One option is no list.
pub fn read(text: &str, expecting: Expecting) -> Option<List> {
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    if expecting == Expecting::Choice
        && let Some(letters) = run_of_letters(text)
    {
        return chosen(letters);
    }
    Item::read(text)?;
    let paragraph = if is_only_items(text) {
        text
    } else {
        text.split("\n\n").next()?
    };
    let first = Item::read(paragraph)?;
    // `(A, B)` is a pair, whose order counts.
    let is_tuple =
        text.starts_with(['(', '[', '{']) && first.marker != Some(')') && !text.starts_with("[\"");
    if is_tuple && expecting == Expecting::Anything {
        return None;
    }
    if WORDS.also_right.occurs_in(first.rest) {
        return Some(List::Undecided);
    }
    bare_list(first, expecting).or_else(|| described_list(first, expecting))
}

/// Whether every line is an option such as `A) oak`, or blank.
pub fn is_only_items(text: &str) -> bool {
    text.lines()
        .all(|line| line.trim().is_empty() || is_marked_item(line))
}

fn is_marked_item(line: &str) -> bool {
    Item::read(line).is_some_and(|item| item.marker.is_some())
}

/// The first list that starts at a word of `text`.
pub fn first_in(text: &str) -> Option<List> {
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    let starts = text.match_indices([' ', '\n']).map(|(at, _)| at);
    [0].into_iter().chain(starts).find_map(|at| {
        let first = Item::read(&text[at..])?;
        bare_list(first, Expecting::Choice).or_else(|| described_list(first, Expecting::Anything))
    })
}

/// Skips the words that may come before a letter: "the option". Says whether there were any.
pub fn skip_lead_in(text: &str) -> (&str, bool) {
    let start = text.trim_start_matches(is_decoration);
    let mut rest = start;
    while let Some((word, after)) = rest.split_once(' ')
        && word.len() > 1
        && (WORDS.option_nouns.has(word) || WORDS.articles.has(word) || WORDS.both.has(word))
    {
        rest = after.trim_start_matches(is_decoration);
    }
    (rest, rest.len() < start.len())
}

pub fn is_decoration(c: char) -> bool {
    c.is_whitespace() || "*_`$\"'“”‘’«»()[]{}.:".contains(c)
}

/// One letter of a list.
#[derive(Clone, Copy)]
struct Item<'a> {
    letter: char,
    /// The bracket or punctuation that sets it apart from its text.
    marker: Option<char>,
    rest: &'a str,
}

impl<'a> Item<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let (text, _) = skip_lead_in(text);
        let after = text.strip_prefix(|c| matches!(c, 'A'..='J' | 'a'..='j'))?;
        let after_quote = after.strip_prefix(['\'', '’']).unwrap_or(after);
        if after_quote.starts_with(char::is_alphanumeric) {
            return None;
        }
        let rest = after_quote.trim_start_matches(['*', '$', '"', '`', '}']);
        let marker = match rest.chars().next() {
            Some(' ') => rest.starts_with(" (").then_some('('),
            next => next.filter(|c| matches!(c, ')' | '.' | ':')),
        };
        let rest = rest
            .strip_prefix([')', ']'])
            .unwrap_or(rest)
            .trim_start_matches('*');
        Some(Self {
            letter: text.chars().next()?,
            marker,
            rest,
        })
    }

    fn has_case_of(self, other: Self) -> bool {
        self.letter.is_ascii_uppercase() == other.letter.is_ascii_uppercase()
    }
}

fn chosen(letters: impl IntoIterator<Item = char>) -> Option<List> {
    let letters: BTreeSet<char> = letters.into_iter().collect();
    (letters.len() > 1).then_some(List::Chosen(letters))
}

/// The letters of `ACE`.
fn run_of_letters(text: &str) -> Option<std::str::Chars<'_>> {
    let word = text.lines().next()?.trim_matches(is_decoration);
    let is_run = word.len() > 1 && word.chars().all(|c| matches!(c, 'A'..='J'));
    (is_run && word.chars().is_sorted_by(|a, b| a < b)).then(|| word.chars())
}

/// Reads letters that have nothing but joints between them.
fn bare_list(first: Item, expecting: Expecting) -> Option<List> {
    let mut letters = vec![first.letter];
    let mut last = first;
    while let Some(next) = next_bare_item(last.rest, expecting)
        && next.has_case_of(first)
        && !letters.contains(&next.letter)
    {
        letters.push(next.letter);
        last = next;
    }
    // In "B, and A is wrong" and "B, I think", the last letter opens another clause.
    let rest = last.rest.trim_start_matches([' ', ',']);
    let is_subject = expecting == Expecting::Choice
        && WORDS.plural_verbs.opens(rest)
        && !WORDS.rejections.opens(rest);
    let ends = rest.is_empty() || rest.starts_with(['.', ';', '!', '\n', '\r', '(', '—', '–']);
    if !ends && !is_subject && !WORDS.reasons.opens(rest) {
        return None;
    }
    chosen(letters)
}

fn next_bare_item(text: &str, expecting: Expecting) -> Option<Item<'_>> {
    let rest = text.trim_start_matches(' ');
    if let Some(below) = rest.trim_start_matches('\r').strip_prefix('\n') {
        let below = below.trim_start_matches([' ', '-', '•']);
        let is_alone = below.lines().next()?.trim_matches(is_decoration).len() == 1;
        return Item::read(below).filter(|_| is_alone);
    }
    // Anywhere else, `A - C` and `A + C` are formulas.
    let is_sign = |c| expecting == Expecting::Choice && matches!(c, '-' | '+');
    let unpunctuated =
        rest.trim_start_matches(|c| matches!(c, ',' | ';' | '&' | ' ') || is_sign(c));
    // The Italian "e" is also a letter.
    let after_and = WORDS
        .ands
        .strip_from(unpunctuated)
        .filter(|rest| rest.starts_with(' '));
    if let Some(item) = after_and.and_then(Item::read) {
        return Some(item);
    }
    let has_joint = unpunctuated.len() < rest.len();
    let is_spaced = expecting == Expecting::Choice && rest.starts_with(char::is_uppercase);
    Item::read(unpunctuated).filter(|_| has_joint || is_spaced)
}

/// Reads letters that are marked alike, each with its text.
fn described_list(first: Item, expecting: Expecting) -> Option<List> {
    first.marker?;
    let mut letters = vec![first.letter];
    let mut last = first;
    while let Some((before, next)) = next_marked_item(last) {
        let description = next.rest.lines().next().unwrap_or("");
        let is_denied = WORDS.denials.occurs_in(description) || WORDS.wrong.occurs_in(description);
        let is_discussed = before.contains('\n')
            && (is_denied || !has_at_most_words(description, MAX_DESCRIPTION_WORDS));
        if is_discussed || WORDS.rejections.opens(description) || !only_lists(before) {
            break;
        }
        if is_denied
            || WORDS
                .ors
                .strip_from_end(before.trim_end_matches(is_decoration))
                .is_some()
        {
            return Some(List::Undecided);
        }
        letters.push(next.letter);
        last = next;
    }
    // "a) 12, b) 15" answers the parts of a question, and "A: 2, B: 1" matches things up.
    let labels_parts = letters.starts_with(&['a', 'b'])
        || (letters.starts_with(&['A', 'B']) && matches!(first.marker, Some(':' | '(')));
    if expecting == Expecting::Anything && labels_parts {
        return Some(List::Undecided);
    }
    chosen(letters)
}

/// The next letter that is marked like `last`, and the text before it. It must be a later one,
/// unless "and" or "or" leads to it.
fn next_marked_item(last: Item<'_>) -> Option<(&str, Item<'_>)> {
    let text = last.rest.get(1..)?;
    let (before, next) = text
        .match_indices([' ', '\n', '(', '*'])
        .find_map(|(at, _)| {
            let (before, onwards) = text.split_at(at + 1);
            let next = Item::read(onwards).filter(|_| !onwards.starts_with(is_decoration))?;
            (next.marker == last.marker && next.has_case_of(last)).then_some((before, next))
        })?;
    let is_listed =
        next.letter > last.letter || (next.letter != last.letter && ends_with_and_or(before));
    is_listed.then_some((before, next))
}

fn ends_with_and_or(text: &str) -> bool {
    let text = text.trim_end_matches([' ', '(', '*']);
    WORDS.ands.strip_from_end(text).is_some() || WORDS.ors.strip_from_end(text).is_some()
}

/// Whether the text `after` an option brings in another one, in a way that makes no tidy list:
/// "A or C", "A, maybe C", "A) copper and C". Only the first letter counts, since those of
/// "D) both A and B" are the option's text.
pub fn offers_another(after: &str) -> bool {
    let after = &after[..after.floor_char_boundary(MAX_BYTES)];
    let line = after.lines().next().unwrap_or("");
    let mut starts = line
        .match_indices([' ', '(', ',', '/', '&'])
        .map(|(at, _)| at + 1);
    let Some((before, other)) = starts.find_map(|at| {
        let (before, onwards) = line.split_at(at);
        let item = Item::read(onwards).filter(|item| matches!(item.letter, 'A'..='H'))?;
        Some((before, item))
    }) else {
        return false;
    };
    let before = before.trim_end_matches([' ', '(']);
    let before = WORDS
        .guesses
        .strip_from_end(before)
        .map_or(before, str::trim_end);
    let description = [&WORDS.ands, &WORDS.ors]
        .iter()
        .find_map(|joints| joints.strip_from_end(before))
        .or_else(|| before.strip_suffix([',', '/', '&']));
    let Some(description) = description else {
        return false;
    };
    // Further on, a letter that a sentence goes on about is only discussed.
    let is_adjacent = !description.contains(char::is_alphanumeric) && !description.contains('.');
    let stands_alone = !other
        .rest
        .trim_start()
        .starts_with(|c: char| c.is_alphabetic() || c == '=');
    let is_explanation = description.contains(". ") || WORDS.reasons.occurs_in(description);
    let is_adjacent_offer = is_adjacent && !WORDS.rejections.opens(other.rest);
    is_adjacent_offer || (stands_alone && !is_explanation && other.marker.is_none())
}

/// Whether the text between two letters is one option's text, and then a joint.
fn only_lists(between: &str) -> bool {
    let (description, below) = between.split_once('\n').unwrap_or((between, ""));
    if below.contains(char::is_alphanumeric)
        || description.contains(". ")
        || WORDS.reasons.occurs_in(description)
    {
        return false;
    }
    let end = description.trim_end_matches([' ', '(', '*']);
    let has_joint =
        between.contains('\n') || end.ends_with([',', ';', '&']) || ends_with_and_or(end);
    // Without a joint, "(A) the same as (B)" and "A) copper, not C) iron" are one option each.
    let sets_apart = [
        &WORDS.negations,
        &WORDS.contrasts,
        &WORDS.both,
        &WORDS.prepositions,
    ];
    has_joint
        || (between.ends_with(' ')
            && !between.contains(',')
            && !sets_apart.iter().any(|row| row.occurs_in(between)))
}
