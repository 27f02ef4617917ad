//! Reads `.env` as people write it. Values are literal: a key with a `$` in it is never expanded.

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

/// The assignments in order. The file may be shared with other programs, so a line that is none is skipped unless
/// `is_ours` knows its first word. Errors name the line, never its content.
pub fn parse(text: &str, is_ours: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>, String> {
    let mut assignments = Vec::new();
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        // Files joined with `cat` have a byte order mark in the middle.
        let line = line.trim_start_matches('\u{feff}').trim();
        let line = match line.split_once(char::is_whitespace) {
            Some(("export" | "set" | "SET", rest)) => rest.trim_start(),
            _ => line.strip_prefix("$env:").unwrap_or(line),
        };
        let name_end = line
            .find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
            .unwrap_or(line.len());
        let name = line[..name_end].to_uppercase();
        let Some(value) = line[name_end..].trim_start().strip_prefix('=') else {
            if is_ours(&name) {
                return Err(format!(
                    "line {number}: {name} has no `=`: write {name}=value"
                ));
            }
            continue;
        };
        let value = match QUOTES
            .iter()
            .find(|(open, _)| value.trim_start().starts_with(*open))
        {
            None => unquoted(value).to_owned(),
            Some((open, close)) => {
                let mut rest = value.trim_start()[open.len_utf8()..].to_owned();
                loop {
                    match (quoted(&rest, *close), is_ours(&name)) {
                        (Some((value, after)), is_ours)
                            if !is_ours || unquoted(&format!(" {after}")).is_empty() =>
                        {
                            break value;
                        }
                        (Some(_), _) => {
                            return Err(format!(
                                "line {number}: {name} goes on after its closing quote"
                            ));
                        }
                        // Another program's value, such as a certificate, may run over several lines; ours never do.
                        (None, false)
                            if let Some((more, _)) = lines.next().filter(|(more, _)| {
                                !is_ours(more.trim().trim_start_matches("export "))
                            }) =>
                        {
                            rest = format!("{rest}\n{more}")
                        }
                        (None, _) => {
                            return Err(format!("line {number}: {name} has no closing quote"));
                        }
                    }
                }
            }
        };
        assignments.push((name, value));
    }
    Ok(assignments)
}

/// Up to a comment, which starts with `#` after a space.
fn unquoted(value: &str) -> &str {
    let comment = value
        .match_indices('#')
        .find(|(at, _)| value[..*at].ends_with(char::is_whitespace));
    value[..comment.map_or(value.len(), |(at, _)| at)].trim()
}

/// The value and what follows its closing quote. Only that quote is ever escaped, so Windows paths stay whole.
fn quoted(rest: &str, close: char) -> Option<(String, &str)> {
    let ends = || rest.match_indices(close).map(|(at, _)| at);
    let end = ends()
        .find(|at| !rest[..*at].ends_with('\\'))
        .or(ends().next_back())?;
    Some((
        rest[..end].replace(&format!("\\{close}"), &close.to_string()),
        &rest[end + close.len_utf8()..],
    ))
}
