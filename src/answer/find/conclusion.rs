//! Reads the number that a worked solution ends on, and tells such a solution from prose that
//! merely mentions numbers.

use super::mention::is_year;
use super::prose::{self, Quantity};
use super::refusal::is_refusal;
use super::role::Role;
use crate::answer::compare::Answer;
use crate::answer::language::WORDS;
use crate::answer::parse::choice;
use crate::answer::parse::choice::Expecting;
use crate::answer::text::markup::strip_markup;
use crate::answer::text::sentence::{self, has_at_most_words};

/// How many sentences from the end of a reply are looked at.
const MAX_SENTENCES: usize = 6;
/// The longest one-sentence reply that is taken to answer the question directly.
const MAX_DIRECT_WORDS: usize = 20;

/// The quantity in the last sentence that has a number, for when a number is known to be wanted.
pub fn last_quantity(reply: &str) -> Option<Answer> {
    let last = sentence::backwards(reply)
        .take(MAX_SENTENCES)
        .find(|sentence| sentence.contains(char::is_numeric))?;
    let quantity = quantity_in(reply, last)?;
    (!only_repeats_question(last, &quantity)).then_some(quantity.answer)
}

/// Whether a quantity is like the 3 of "The text does not say who sent the 3 boxes".
fn only_repeats_question(sentence: &str, quantity: &Quantity) -> bool {
    quantity.role < Role::Predicate && is_refusal(sentence)
}

/// The number or option that the reply concludes with, for when it may have no answer at all.
pub fn read(reply: &str) -> Option<Answer> {
    if reply.contains("```") || reply.lines().any(is_code) {
        return None;
    }
    let mut sentences = sentence::backwards(reply)
        .take(MAX_SENTENCES)
        .skip_while(|sentence| is_courtesy(sentence));
    let last = sentences.next()?;
    if last.ends_with('?') || WORDS.refusal_openings.opens(last) {
        return None;
    }
    let Some(quantity) = quantity_in(reply, last) else {
        if WORDS.option_nouns.occurs_in(last) || picks_a_letter(last) {
            return choice::named_in(last);
        }
        return None;
    };
    let ending = Ending {
        sentence: last,
        is_whole_reply: sentences.next().is_none() && has_at_most_words(last, MAX_DIRECT_WORDS),
    };
    let is_answer = ending.presents_as_answer(&quantity) || reply.lines().any(is_calculation);
    (is_answer && !only_repeats_question(last, &quantity)).then_some(quantity.answer)
}

/// Whether a sentence is like "I would pick C".
pub fn picks_a_letter(sentence: &str) -> bool {
    let mut verbs = WORDS.picking.find_in(sentence).take(2);
    verbs.any(|verb| choice::leading(&sentence[verb.end..], Expecting::Choice).is_some())
}

/// The last sentence of a reply, courtesies aside.
struct Ending<'a> {
    sentence: &'a str,
    /// Whether it is short, and nothing comes before it.
    is_whole_reply: bool,
}

impl Ending<'_> {
    /// The weaker a quantity's role in the sentence, the more other evidence it needs.
    fn presents_as_answer(&self, quantity: &Quantity) -> bool {
        if strip_markup(self.sentence) == strip_markup(quantity.written) {
            return true;
        }
        let is_year = is_year(quantity.written);
        let concludes = concludes(self.sentence);
        let is_terse = has_at_most_words(self.sentence, 2);
        let is_only_figure = self.is_whole_reply && quantity.is_only_one;
        match quantity.role {
            Role::Result | Role::Computed => true,
            Role::Bold => self.is_whole_reply || !is_year,
            Role::Predicate => self.is_whole_reply || (!is_year && (concludes || is_terse)),
            Role::Plain => {
                // "Apollo 11" is a name.
                let is_name = is_terse && self.sentence.starts_with(char::is_alphabetic);
                !is_year && (concludes || (is_only_figure && !is_name))
            }
            Role::Circumstance => !is_year && is_only_figure,
            Role::Aside => false,
        }
    }
}

/// Whether a sentence has a word such as "therefore" or "altogether".
pub fn concludes(sentence: &str) -> bool {
    WORDS.conclusions.occurs_in(sentence) || WORDS.totals.occurs_in(sentence)
}

/// The quantity that `sentence` asserts. The sentence must be a slice of `reply`.
fn quantity_in<'a>(reply: &str, sentence: &'a str) -> Option<Quantity<'a>> {
    let before = &reply[..sentence::offset_in(reply, sentence)];
    prose::asserted_quantity(sentence, before)
}

fn is_code(line: &str) -> bool {
    const KEYWORDS: [&str; 5] = ["def ", "return ", "import ", "print(", "SELECT "];
    let start = line.trim_start();
    line.trim_end().ends_with([';', '{']) || KEYWORDS.iter().any(|word| start.starts_with(word))
}

/// Whether a sentence is a closing formula such as "I hope this helps".
fn is_courtesy(sentence: &str) -> bool {
    !sentence.contains(char::is_numeric) && WORDS.courtesies.occurs_in(sentence)
}

/// Whether a line has numbers on both sides of an equals sign, or a chain of equals signs.
pub fn is_calculation(line: &str) -> bool {
    let Some((left, right)) = line.rsplit_once('=') else {
        return false;
    };
    let right = right.trim_start_matches([' ', '$', '\\', '*', '-']);
    left.contains('=') || (left.contains(char::is_numeric) && right.starts_with(char::is_numeric))
}
