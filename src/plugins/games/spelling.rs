//! The ways in which a word can be spelt differently and still be recognised.

/// English and French plurals, as the ending that is replaced and its replacement.
const PLURALS: [(&str, &str); 7] = [
    ("", "s"),
    ("", "x"),
    ("", "es"),
    ("y", "ies"),
    ("f", "ves"),
    ("fe", "ves"),
    ("al", "aux"),
];

/// Every plural that `singular` could have. Most of them are not words, which does no harm.
pub fn plurals(singular: &[char]) -> Vec<Vec<char>> {
    let singular: String = singular.iter().collect();
    let mut plurals = Vec::new();
    for (ending, replacement) in PLURALS {
        if let Some(stem) = singular.strip_suffix(ending) {
            plurals.push(stem.chars().chain(replacement.chars()).collect());
        }
    }
    plurals
}

/// Whether the two look the same, letter for letter, as "c4t" and "cat" do.
pub fn looks_the_same(seen: &[char], meant: &[char]) -> bool {
    seen.len() == meant.len() && matching_prefix(seen, meant) == seen.len()
}

/// How many letters at the start of the two look the same.
fn matching_prefix(seen: &[char], meant: &[char]) -> usize {
    seen.iter()
        .zip(meant)
        .take_while(|(seen, meant)| looks_like(**seen, **meant))
        .count()
}

/// Whether `seen` is `meant`, or a digit or a Cyrillic or Greek letter that looks like it.
fn looks_like(seen: char, meant: char) -> bool {
    let look_alikes = match meant {
        'a' => "4аα",
        'c' => "с",
        'e' => "3еε",
        'i' => "1іι",
        'l' => "1",
        'o' => "0оο",
        'p' => "рρ",
        's' => "5ѕ",
        't' => "7тτ",
        'x' => "х",
        'y' => "у",
        _ => "",
    };
    seen == meant || look_alikes.contains(seen)
}

/// The letters as they sound: "ph" as "f", and a doubled or drawn-out letter as one.
pub fn phonetic(letters: &[char]) -> Vec<char> {
    let text: String = letters.iter().collect();
    let mut sounds: Vec<char> = text.replace("ph", "f").chars().collect();
    sounds.dedup();
    sounds
}

/// Whether at most `edits` insertions, deletions, replacements and swaps turn one into the other.
pub fn is_within_edits(seen: &[char], meant: &[char], edits: usize) -> bool {
    if seen.len().abs_diff(meant.len()) > edits {
        return false;
    }
    let same = matching_prefix(seen, meant);
    let (seen, meant) = (&seen[same..], &meant[same..]);
    if seen.is_empty() || meant.is_empty() {
        return true;
    }
    if edits == 0 {
        return false;
    }
    // The first letters differ, so one edit must be a swap, a replacement, a deletion or an
    // insertion here.
    let edits = edits - 1;
    let is_swap = matches!((seen, meant), ([a, b, ..], [c, d, ..]) if a == d && b == c);
    (is_swap && is_within_edits(&seen[2..], &meant[2..], edits))
        || is_within_edits(&seen[1..], &meant[1..], edits)
        || is_within_edits(&seen[1..], meant, edits)
        || is_within_edits(seen, &meant[1..], edits)
}
