//! What each row of the language files holds.

use serde::Deserialize;

use super::meanings::Meanings;
use super::words::Words;

/// The rows of the table, each with the entries of every language.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    // Announcing an answer.
    /// "Answer" itself, in the singular.
    pub answer_nouns: Words,
    /// May follow that noun: "finale".
    pub answer_adjectives: Words,
    /// Lead from that noun to its verb: "to", "would".
    pub answer_links: Words,
    /// Its verb: "is".
    pub answer_verbs: Words,
    /// Announce a letter: "bon choix". Their case counts, so "the" is written "he".
    pub option_cues: Words,
    /// Open the sentence that explains an answer: "this is because".
    pub explanations: Words,
    /// Open a comment on an answer, after a comma: "which".
    pub comments: Words,
    /// Show that a sentence gives a result: "altogether".
    pub totals: Words,
    /// End with a full stop that ends no sentence. Their case counts.
    pub abbreviations: Words,

    // Around an answer.
    /// Label a check: "verification".
    pub checks: Words,
    /// Label a note: "remark".
    pub notes: Words,
    /// Show that a check or a note changes the answer: "oops".
    pub corrections: Words,
    /// Number the parts of a solution: "step".
    pub steps: Words,
    /// Open the next part of a solution: "then".
    pub sequels: Words,
    /// Follow "the answer is" without being the answer: "simple".
    pub appraisals: Words,
    /// Mark a closing formula: "hope".
    pub courtesies: Words,
    /// Show that an opening yes or no answers nothing: "wait".
    pub chatter: Words,
    /// Make "the answer" a supposed one: "if", "wrong".
    pub supposing: Words,
    /// May stand between those and the noun: "the".
    pub before_answer: Words,
    /// Present a wrong answer: "intuitive".
    pub misconceptions: Words,
    /// Hold a wrong answer: "many".
    pub people: Words,
    /// What they do: "think".
    pub believing: Words,
    /// Bring in another case: "otherwise".
    pub conditions: Words,
    /// Say what holds in that case: "would".
    pub conditionals: Words,
    /// May open a retraction: "however".
    pub turns: Words,
    /// Take an answer back: "that is wrong".
    pub retractions: Words,

    // The role of a number in its sentence.
    /// Say what something is: "was".
    pub copulas: Words,
    /// Bring in a result: "comes to".
    pub yielding: Words,
    /// Make a later "with" bring in a result: "left".
    pub leaving: Words,
    /// May stand between those and the number: "about".
    pub fillers: Words,
    /// Make a number a circumstance: "after".
    pub prepositions: Words,
    /// Open a clause of condition or cause: "because".
    pub subordinators: Words,
    /// Open one only at the start of a sentence: "given".
    pub opening_subordinators: Words,
    /// May stand between a negation and its number: "equal".
    pub equalling: Words,
    /// Join the items of a list.
    pub ands: Words,
    /// Join alternatives.
    pub ors: Words,
    /// Join the ends of a range: "to".
    pub ranges: Words,
    /// Join a part and its whole.
    pub out_of: Words,
    /// Join two numbers in some other way: "chances in".
    pub ratios: Words,
    /// Join a quotient and its remainder.
    pub remainders: Words,
    /// A spelt minus sign.
    pub minus: Words,
    /// End like one, and are none: "au moins".
    pub false_minus: Words,
    /// Make the next number a bound: "less than".
    pub bounds: Words,
    /// Make the next number an operand: "root of".
    pub operations: Words,
    /// Make it a bound, unless one of the `requirements` comes before: "at least".
    pub limits: Words,
    /// Ask for a minimum or a maximum: "needs".
    pub requirements: Words,
    /// Make it a bound where a value is due: "over".
    pub bounding_prepositions: Words,
    /// Make the number before them a bound or an operand: "or more".
    pub trailing_bounds: Words,

    // Options and short texts.
    /// Name an option: "letter".
    pub option_nouns: Words,
    /// Choose one: "go with".
    pub picking: Words,
    /// May open a list of options.
    pub both: Words,
    /// May follow such a list: "are".
    pub plural_verbs: Words,
    /// Show that listed options are only weighed, or dropped: "between".
    pub weighing: Words,
    /// Follow an option that is added to another: "is also correct".
    pub also_right: Words,
    /// Rule an option out: "incorrect".
    pub wrong: Words,
    /// Do not count at the start of a text.
    pub articles: Words,
    /// Present a name: "it was".
    pub presentatives: Words,
    /// Show that the writer does not vouch for that name: "doubt", "wrongly".
    pub doubting: Words,
    /// Go on about that name: "who".
    pub relatives: Words,
    /// Name who did it: "by".
    pub agents: Words,
    /// Do not count at the end of a text.
    pub closings: Words,
    /// Say yes.
    pub yes: Words,
    /// Say no.
    pub no: Words,
    /// The forms of `true` and `false`.
    pub truths: Meanings,

    // Numbers, units and dates. Phrases are written with spaces for their hyphens.
    /// The whole numbers from which the others are built.
    pub numbers: Meanings,
    /// Multiply the number before them: "million".
    pub scales: Meanings,
    /// Do so beside a currency: the "k" of "$5k".
    pub money_scales: Meanings,
    /// Divide the number before them: "thirds".
    pub denominators: Meanings,
    /// Fractions that are not built from those: "a half".
    pub fractions: Meanings,
    /// Add to the number before them: "and a half".
    pub added_fractions: Meanings,
    /// Lead from a fraction to its whole: "of".
    pub partitives: Words,
    /// Are fourths or things, such as coins: "3 quarters" is not read, and "8 quarters" is 8.
    pub quarters: Words,
    /// Change the number before them in a way that is not worked out: "factorial".
    pub modifiers: Words,
    /// A spelt percent sign.
    pub percent: Words,
    /// The power of a length: "square".
    pub powers: Meanings,
    /// The names of each unit, in the singular.
    pub units: Meanings,
    /// May stand inside a number: "12 € 50", "14 h 30".
    pub splitting_units: Meanings,
    /// Show that the second number is a count: "12 € 20 fois".
    pub times: Words,
    /// Which way a number goes.
    pub directions: Meanings,
    /// Lead from a number to its direction: "to the".
    pub direction_links: Words,
    /// Lead from a direction to its number: "by".
    pub amount_links: Words,
    /// May come before a date or a time: "on".
    pub before_dates: Words,
    /// The names of each month.
    pub months: Meanings,
    /// Follow the digits of a rank or a day: "th".
    pub ordinal_endings: Words,

    // Negations and the joints between clauses.
    /// Deny what follows: "not", "rather than".
    pub negations: Words,
    /// The plainest of those, which never open an answer: "not".
    pub denials: Words,
    /// Deny what precedes: "is wrong", "does not apply".
    pub rejections: Words,
    /// Open like a negation, and deny nothing: "not only", "no doubt".
    pub false_negations: Words,
    /// Turn from one clause to another: "but".
    pub contrasts: Words,
    /// Open a concluding sentence: "therefore".
    pub conclusions: Words,
    /// Lead from an answer to its reason: "because".
    pub reasons: Words,

    // Refusals.
    /// Decline wherever they stand: "cannot be determined".
    pub refusals: Words,
    /// Open a sentence in which no answer is looked for: "sorry".
    pub refusal_openings: Words,
    /// Decline when they are all that is said: "unknown".
    pub non_answers: Words,
    /// Decline when they end a clause: "is not given".
    pub refusal_endings: Words,
    /// Decline when they are said of one of the `requests`, or with an apology: "I cannot".
    pub inabilities: Words,
    /// Point at what was asked for: "this".
    pub requests: Words,
    /// Read like a refusal, and are none: "can't wait", "any errors".
    pub false_refusals: Words,
    /// Who or what could have told: "I", "the passage".
    pub sources: Words,
    /// May be a source, or what the question is about: "the contract".
    pub documents: Words,
    /// What a source or a document that declines does not do: "say", "mention".
    pub stating: Words,
    /// What else a source does not do: "know". "The contract does not cover it" is an answer.
    pub telling: Words,
    /// Decline when they are said of a source: "gives no".
    pub silences: Words,
    /// Bring in what a source does tell: "says".
    pub reporting: Words,
    /// Bring in an answer after a hedge: "probably".
    pub guesses: Words,
    /// Show that a clause beside a refusal is no answer: "sorry", "please", "only mentions".
    pub digressions: Words,
}
