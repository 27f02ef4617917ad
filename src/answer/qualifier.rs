//! The words that change what a number says: a sign, a bound, an operation or a direction. None is silently dropped.

use super::mention::{Role, role_after};
use super::phrase::bare;
use super::sentence::is_any;
use super::unit;

/// The directions that a bare number already suggests, which are therefore not shown.
pub const RISES: [&str; 2] = ["increase", "profit"];

/// Whether the words `before` a number end with a spelt minus sign.
pub fn negates(before: &[&str]) -> bool {
    match before {
        [.., "au" | "Au" | "du", "moins"] | [] => false,
        [.., last] => is_any(bare(last), &["negative", "minus", "moins"]),
    }
}

/// Whether a number is only a bound or an operand, as in "at least 5", "5 or more" and "the square root of 2".
pub fn alters(before: &[&str], after: &[&str]) -> bool {
    const CUES: [&str; 3] = [
        "less than|more than|greater than|fewer than|larger than|smaller than|bigger than|higher than|lower than|\
         or equal to|exceeds",
        "plus de|moins de|supérieur à|supérieure à|inférieur à|inférieure à|ou égal à|ou égale à|plus grand que|\
         plus grande que|plus petit que|plus petite que",
        "root of|square of|cube of|log of|logarithm of|factorial of|reciprocal of|inverse of|half of|twice|\
         racine de|carrée de|cubique de|carré de|cube de|logarithme de|factorielle de|inverse de|moitié de|double de",
    ];
    const LIMITS: &str = "at least|at most|au moins|au plus";
    const NEEDS: [&str; 18] = [
        "need", "needs", "needed", "must", "should", "require", "requires", "can", "could", "take",
        "takes", "faut", "faudra", "doit", "devra", "besoin", "peut", "pourra",
    ];
    let last = before.last().map_or("", |word| bare(word));
    let ends_with = |cues: &str| {
        cues.split('|')
            .filter(|cue| cue.as_bytes().last() == last.as_bytes().last())
            .any(|cue| {
                let mut words = before
                    .iter()
                    .rev()
                    .map(|word| bare(word).trim_start_matches("l'"));
                cue.rsplit(' ').all(|part| {
                    words
                        .next()
                        .is_some_and(|word| word.eq_ignore_ascii_case(part))
                })
            })
    };
    // "She needs at least 5" gives the minimum that was asked for.
    let is_limit = ends_with(LIMITS) && !before.iter().any(|word| NEEDS.contains(word));
    // "Is over 5" is a bound, where "over 5 days" and "adds up to 5" are not.
    let is_bound = match before {
        [
            rest @ ..,
            "over" | "Over" | "under" | "Under" | "above" | "below" | "jusqu'à",
        ]
        | [rest @ .., "up", "to"] => rest.is_empty() || role_after(rest) == Role::Predicate,
        _ => false,
    };
    let is_followed = match after {
        [joint @ ("or" | "ou"), word, ..] | [joint @ "au", word, ..] => {
            matches!(bare(word), "more" | "less" | "fewer" | "plus" | "moins")
                || *joint == "au" && matches!(bare(word), "carré" | "cube")
        }
        _ => false,
    };
    is_limit || is_bound || is_followed || CUES.into_iter().any(ends_with)
}

/// The direction that follows a number and its unit: "20% decrease", "5 km to the north".
pub fn direction_after<'a>(words: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    let is_link = |word: &str| {
        matches!(
            word,
            "" | "to" | "the" | "due" | "de" | "au" | "à" | "vers" | "le"
        )
    };
    let mut words = words
        .take(6)
        .skip_while(|word| is_link(word) || unit::describes(word));
    direction(bare(words.next()?))
}

/// The direction that leads to a number: "a loss of 5", "fell by 20%", "une baisse de 20 %".
pub fn direction_before(words: &[&str]) -> Option<&'static str> {
    let [.., word, "of" | "by" | "de"] = words else {
        return None;
    };
    direction(bare(word))
        .filter(|name| matches!(*name, "increase" | "decrease" | "profit" | "loss"))
}

fn direction(word: &str) -> Option<&'static str> {
    Some(
        match word
            .to_lowercase()
            .replace('’', "'")
            .replace('-', "")
            .trim_start_matches("d'")
        {
            "increase" | "increased" | "increases" | "rise" | "rose" | "hausse"
            | "augmentation" | "augmente" | "augmenté" => "increase",
            "decrease" | "decreased" | "decreases" | "fell" | "dropped" | "decline" | "baisse"
            | "baissé" | "diminution" | "diminue" | "diminué" => "decrease",
            "profit" | "gain" | "bénéfice" => "profit",
            "loss" | "perte" => "loss",
            "north" | "nord" => "north",
            "south" | "sud" => "south",
            "east" | "l'est" => "east",
            "west" | "ouest" | "l'ouest" => "west",
            "northeast" | "nordest" => "northeast",
            "northwest" | "nordouest" => "northwest",
            "southeast" | "sudest" => "southeast",
            "southwest" | "sudouest" => "southwest",
            _ => return None,
        },
    )
}
