//! Reads the line that a judge was asked to end with. Anything unclear is not read at all.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

/// "VERDICT: PASS" or "VERDICT: FAIL", or a last line that is that word alone. Any stated failure
/// stands, so a judge that also quotes a reply's own "VERDICT: PASS" has not passed it.
pub fn verdict(opinion: &str) -> Option<bool> {
    let opinion = opinion.to_lowercase();
    if !opinion.contains("verdict") {
        return match first_words(last_line(&opinion)?)[..] {
            [only] => pass_or_fail(only),
            _ => None,
        };
    }
    // `false` is less than `true`.
    opinion
        .split("verdict")
        .skip(1)
        .filter_map(stated_verdict)
        .min()
}

fn stated_verdict(after_label: &str) -> Option<bool> {
    match first_words(after_label)[..] {
        // The judge is repeating the request: "PASS or FAIL", "PASS/FAIL".
        [_, "or" | "fail" | "pass"] | [] => None,
        [first, ..] => pass_or_fail(first),
    }
}

/// The first two words, passing over "is".
fn first_words(text: &str) -> Vec<&str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    words
        .filter(|word| !["", "is"].contains(word))
        .take(2)
        .collect()
}

fn pass_or_fail(word: &str) -> Option<bool> {
    match word {
        "pass" | "passed" => Some(true),
        "fail" | "failed" => Some(false),
        _ => None,
    }
}

/// The number that the last "best" names, or that is the whole of the last line.
pub fn best(opinion: &str) -> Option<usize> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?xi) \b best (?: [\s*:=\#<] | reply | is )+ (?<number> [0-9]+ )
                        (?<another> \s* (?: or | and | / ) \s* [0-9] )?";
        Regex::new(pattern).expect("a valid regex")
    });
    match NAMED.captures_iter(opinion).last() {
        Some(named) if named.name("another").is_some() => None,
        Some(named) => named["number"].parse().ok(),
        None => last_line(opinion)?.parse().ok(),
    }
}

/// From 0 to 10: the last number that follows "score", or else that is out of 10, or else that is
/// the whole of the last line.
pub fn score(opinion: &str) -> Option<f64> {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?xi) score \s* (?: \( [^)]* \) )? (?: [\s*:=<] | is | of )*
                        (?<labelled> [0-9]+ (?: \.[0-9]+ )? )
                      | (?<out_of_ten> [0-9]+ (?: \.[0-9]+ )? ) \s* / \s* 10 \b";
        Regex::new(pattern).expect("a valid regex")
    });
    let (mut labelled, mut out_of_ten) = (None, None);
    for stated in STATED.captures_iter(opinion) {
        labelled = stated.name("labelled").or(labelled);
        out_of_ten = stated.name("out_of_ten").or(out_of_ten);
    }
    let number = match labelled.or(out_of_ten) {
        Some(number) => number.as_str(),
        None => last_line(opinion)?,
    };
    number
        .parse()
        .ok()
        .filter(|score| (0.0..=10.0).contains(score))
}

/// The groups of the last "GROUPS: 1 2 4; 3". Commas, "and" and brackets may dress them. A line is
/// not read if it holds other words, names a number twice, or may mean two things.
pub fn groups(opinion: &str) -> Option<Vec<Vec<usize>>> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\bgroupe?s[\s*_`]*[:=][\s*_`]*").expect("a valid regex"));
    static BETWEEN_BRACKETS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\])}][\s,]*[\[({]").expect("a valid regex"));

    let after_label = &opinion[LABEL.find_iter(opinion).last()?.end()..];
    let mut lines = after_label.lines();
    let line = lines.next()?.to_lowercase();
    // The list goes on, one group to a line or in some other way.
    if lines.next().is_some_and(|next| {
        next.trim_start_matches([' ', '-', '*'])
            .starts_with(|c: char| c.is_ascii_digit())
    }) {
        return None;
    }
    let line = BETWEEN_BRACKETS.replace_all(&line, ";");
    let line = line.trim_end_matches(['.', ' ', '*', '`', '"']);
    let mut parts: Vec<&str> = line.split([';', '|']).collect();
    if let [only] = parts[..]
        && only.contains(',')
        && !only.starts_with(['[', '(', '{'])
    {
        parts = only.split(',').collect();
        // "1 2, 3" is two groups, but "1, 2, 3" and "1, 2 and 3" may be one or several.
        if only.contains("and") || parts.iter().all(|part| !part.trim().contains(' ')) {
            return None;
        }
    }

    let mut seen = HashSet::new();
    let mut groups = Vec::new();
    for part in parts {
        let words = part.split(|c: char| c.is_whitespace() || ",&[](){}*`\"".contains(c));
        let words = words.filter(|word| !["", "and", "et", "reply"].contains(word));
        let numbers: Vec<usize> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        if !numbers.iter().all(|number| seen.insert(*number)) {
            return None;
        }
        groups.extend((!numbers.is_empty()).then_some(numbers));
    }
    (!groups.is_empty()).then_some(groups)
}

/// Without bold marks or a full stop.
fn last_line(opinion: &str) -> Option<&str> {
    let line = opinion.trim().lines().last()?;
    Some(line.trim_matches(['*', '.', ' ']))
}
