//! Finds the code in a reply that has no fenced block, by telling lines of prose from Python.

use super::syntax::{dedent, toggles_string};

/// The opening and closing tags that some models use in place of a fence.
const CODE_TAGS: [(&str, &str); 4] = [
    ("<code>", "</code>"),
    ("<pre><code>", "</code>"),
    ("[PYTHON]", "[/PYTHON]"),
    ("<python>", "</python>"),
];

pub fn unfenced_code(reply: &str) -> String {
    let tagged = CODE_TAGS
        .into_iter()
        .find_map(|(open, close)| between_tags(reply, open, close));
    dedent(&without_prose(&dedent(tagged.unwrap_or(reply))))
}

/// The code after an opening tag that starts a line.
fn between_tags<'a>(reply: &'a str, open: &str, close: &str) -> Option<&'a str> {
    let rest = match reply.trim_start().strip_prefix(open) {
        Some(rest) => rest,
        None => reply.split_once(&format!("\n{open}"))?.1,
    };
    let code = rest.split_once(close).map_or(rest, |(code, _)| code);
    // A lone name in tags is the start of a sentence about the code.
    code.trim().contains(' ').then_some(code)
}

/// What lies between the sentences before the code and those after it.
fn without_prose(reply: &str) -> String {
    let inline_code = reply.trim().trim_matches('`');
    if reply.trim().starts_with('`') && !inline_code.contains('\n') {
        let code = inline_code.strip_prefix("python ").unwrap_or(inline_code);
        return code.to_owned();
    }
    let mut code = Vec::new();
    let mut in_string = false;
    for line in reply.lines().skip_while(|line| is_preamble(line)) {
        if !in_string && is_prose(line) {
            break;
        }
        in_string ^= toggles_string(line);
        code.push(line);
    }
    code.join("\n")
}

fn is_preamble(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with('#') || is_prose(line)
}

fn is_prose(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_markup = ["`", "<", "- ", "* ", "> ", "---", ". "]
        .iter()
        .any(|mark| after_number.starts_with(mark));
    let is_symbol = line.starts_with(|c: char| !c.is_ascii() && !c.is_alphabetic());
    let has_full_stop = line.starts_with(char::is_alphabetic)
        && line
            .trim_end()
            .strip_suffix('.')
            .is_some_and(|rest| rest.ends_with(char::is_alphabetic))
        && !line.contains(['#', '"', '\'']);
    is_markup || is_symbol || has_full_stop || starts_sentence(line)
}

/// A capitalised word, alone or before another word, starts a sentence. No useful Python statement
/// starts that way.
fn starts_sentence(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let first = words.next().unwrap_or("");
    let first = first
        .trim_matches('*')
        .trim_end_matches(['.', '!', ',', ':']);
    let is_capitalised = line.trim_start_matches('*').starts_with(char::is_uppercase);
    let is_word = first
        .chars()
        .all(|c| c.is_alphabetic() || matches!(c, '\'' | '’' | '-'));
    let continues_as_prose = words.next().is_none_or(|word| {
        word.starts_with(|c: char| c.is_alphabetic() || matches!(c, '`' | ':' | '!'))
    });
    is_capitalised && is_word && continues_as_prose && !line.contains(" = ")
}
