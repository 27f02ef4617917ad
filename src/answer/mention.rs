//! Finds the quantities that a sentence mentions, and the role of each, from a few English and French cue words.

use std::ops::Range;

use super::function::is_function;
use super::sentence::is_any;
use super::{date, literal, phrase};

pub const OPERATORS: [char; 16] = [
    '+', '-', '−', '–', '*', '×', '·', '/', '÷', '^', '=', '≈', '<', '>', '≤', '≥',
];

/// How a sentence presents a quantity, from the weakest claim to be its point to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// In brackets, or in a subordinate clause: "if he works 7 days".
    Aside,
    /// After a preposition: "in 3 days".
    Circumstance,
    Plain,
    /// After "is" or the like.
    Predicate,
    /// The result of the last calculation before the sentence.
    Computed,
    /// After an equals sign.
    Result,
    Bold,
}

fn is_operator(word: &str) -> bool {
    matches!(word, "x" | "\\times" | "\\cdot" | "\\div" | "\\approx")
        || word.len() <= 3 && word != "**" && word.chars().all(|c| OPERATORS.contains(&c))
}

pub fn has_value(word: &str) -> bool {
    word.contains(|c: char| c.is_numeric() || matches!(c, 'π' | '∞'))
        || word
            .split('\\')
            .skip(1)
            .any(|command| command.starts_with("pi") || command.starts_with("infty"))
}

/// "3rd", "#4", "7-day" and "CO2" hold digits but state no quantity.
fn is_label(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric() && !matches!(c, '#' | '\\' | '$'));
    let tail = literal::split_digits(word).1;
    let named =
        word.bytes().take_while(u8::is_ascii_alphabetic).count() > 1 && !word.contains(['=', '(']);
    named
        || word.starts_with('#')
        || tail.len() < word.len() && matches!(tail, "st" | "nd" | "rd" | "th" | "er" | "ème")
        || tail
            .strip_prefix('-')
            .is_some_and(|noun| noun.len() > 2 && noun.chars().all(char::is_alphabetic))
}

/// Each run of words that forms one quantity, with its role.
pub fn mentions(words: &[&str]) -> Vec<(Range<usize>, Role)> {
    let mut mentions = Vec::new();
    let mut context = Context::default();
    let mut at = 0;
    while let Some(word) = words.get(at) {
        let start = at;
        let may_be_date = words[start..]
            .iter()
            .take(2)
            .any(|word| word.contains(|c: char| c.is_ascii_digit()));
        if let Some((length, _)) = may_be_date
            .then(|| date::opening(&words[start..]))
            .flatten()
        {
            at += length;
            let article = usize::from(matches!(words[..start], [.., "le" | "the"]));
            let role = match role_after(&words[..start - article]) {
                _ if context.bold || word.starts_with("**") => Role::Bold,
                _ if context.brackets > 0 || context.subordinate => Role::Aside,
                Role::Predicate => Role::Predicate,
                _ => Role::Circumstance,
            };
            words[start..at].iter().for_each(|word| context.pass(word));
            mentions.push((start..at, role));
            continue;
        }
        at += 1;
        if word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            context.subordinate |= opens_clause(&words[start..], start == 0, !mentions.is_empty());
            continue;
        }
        let opens = has_value(word) && !is_label(word)
            || matches!(*word, "=" | "≈")
            || word.len() == 1
                && words
                    .get(at)
                    .is_some_and(|next| is_operator(next) && *next != "x");
        while opens && at < words.len() && joins(&words[start..at], words[at]) {
            at += 1;
        }
        let run = &words[start..at];
        let outer = context;
        run.iter().for_each(|word| context.pass(word));
        let is_step = words[..start]
            .last()
            .is_some_and(|word| is_any(word.trim_matches('*'), &["step", "Étape", "étape"]));
        if !opens || is_step || !run.iter().any(|word| has_value(word)) {
            continue;
        }
        let in_brackets = word.starts_with('(')
            && (context.brackets > 0 || phrase::bare(words[at - 1]).ends_with(')'));
        let calculates = run.iter().any(|word| word.contains(['=', '≈']));
        let role = if outer.bold || word.starts_with("**") || words[at - 1].starts_with("**") {
            Role::Bold
        } else if outer.brackets > 0
            || outer.subordinate && !calculates
            || in_brackets && !mentions.is_empty()
        {
            Role::Aside
        } else if calculates {
            Role::Result
        } else {
            role_after(&words[..start])
        };
        mentions.push((start..at, role));
    }
    mentions
}

/// What surrounds a word.
#[derive(Clone, Copy, Default)]
struct Context {
    brackets: usize,
    bold: bool,
    subordinate: bool,
}

impl Context {
    fn pass(&mut self, word: &str) {
        self.bold ^= word
            .as_bytes()
            .windows(2)
            .filter(|pair| pair == b"**")
            .count()
            == 1;
        for byte in word.bytes() {
            self.brackets = (self.brackets + usize::from(byte == b'('))
                .saturating_sub(usize::from(byte == b')'));
        }
        self.subordinate &= !word.ends_with([',', ':', ';']);
    }
}

/// Whether the first word opens a clause of condition, cause or purpose.
fn opens_clause(words: &[&str], opens_sentence: bool, after_quantity: bool) -> bool {
    match words {
        [
            "if" | "since" | "because" | "assuming" | "si" | "puisque" | "lorsque",
            ..,
        ] => true,
        ["after" | "when", ..] => after_quantity,
        ["to", verb, ..] => {
            after_quantity
                && !matches!(*verb, "get" | "give" | "obtain" | "find" | "be")
                && !has_value(verb)
        }
        [first, ..] => {
            opens_sentence
                && is_any(
                    first,
                    &[
                        "if", "since", "because", "when", "after", "given", "si", "puisque",
                        "comme",
                    ],
                )
        }
        [] => false,
    }
}

fn joins(run: &[&str], next: &str) -> bool {
    let last = run[run.len() - 1];
    let count = |brackets: [char; 2]| {
        run.iter()
            .map(|word| word.matches(brackets).count())
            .sum::<usize>()
    };
    let is_term = has_value(next)
        || next.starts_with('\\')
        || phrase::bare(next).chars().count() == 1 && next != "a" && next != "à";
    if last.ends_with([',', ';']) {
        return is_term && count(['(', '[']) > count([')', ']']);
    }
    let after_operator = is_operator(last) || last.ends_with(['=', '+', '/', '^']);
    let digits_meet = last.ends_with(|c: char| c.is_ascii_digit())
        && next.starts_with(|c: char| c.is_ascii_digit());
    let continues_number =
        digits_meet && (literal::split_digits(next).0.len() == 3 || next.contains('/'));
    after_operator && is_term
        || is_operator(next)
        || continues_number
        || next.starts_with('\\')
        || is_function(phrase::bare(next))
}

pub fn role_after(before: &[&str]) -> Role {
    const HEDGES: [&str; 11] = [
        "approximately",
        "about",
        "roughly",
        "around",
        "exactly",
        "only",
        "just",
        "environ",
        "exactement",
        "actually",
        "negative",
    ];
    const COPULAS: [&str; 15] = [
        "it's", "that's", "c'est", "is", "are", "was", "were", "be", "equals", "est", "sont",
        "sera", "vaut", "reste", "soit",
    ];
    const PREPOSITIONS: [&str; 26] = [
        "after", "before", "in", "for", "of", "per", "on", "than", "by", "with", "from", "over",
        "to", "at", "all", "the", "each", "every", "first", "après", "avant", "en", "pour", "dans",
        "sur", "les",
    ];
    let mut words = before.iter().rev().filter(|word| !is_any(word, &HEDGES));
    let (last, earlier) = (
        words.next().map_or("", |word| word),
        words.next().map_or("", |word| word),
    );
    let yields = is_any(
        last,
        &[
            "get", "gives", "totals", "leaves", "leaving", "obtient", "donne", "fait",
        ],
    ) || is_any(earlier, &["gives", "results", "resulting"])
        && is_any(last, &["us", "in"])
        || last == "with"
            && before
                .iter()
                .rev()
                .take(4)
                .any(|word| matches!(*word, "leaving" | "leaves" | "left"));
    let completes = is_any(last, &["of", "de", "to", "à"])
        && is_any(
            earlier,
            &[
                "total",
                "average",
                "comes",
                "amounts",
                "simplifies",
                "equal",
                "égal",
                "égale",
                "est",
                "sera",
            ],
        );
    if is_any(last, &COPULAS) || last.ends_with(':') || completes || yields {
        Role::Predicate
    } else if is_any(last, &PREPOSITIONS) {
        Role::Circumstance
    } else {
        Role::Plain
    }
}
