//! Finds the Python in a model's reply, and tells the solution from drafts and examples. Pure, and linear in time.

mod asides;

use std::collections::HashSet;

use asides::asides_first;

#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Code {
    pub blocks: Vec<String>,
    /// The block that must run whole. The others lend only their definitions.
    pub solution: usize,
}

struct Block {
    /// The last line of prose before it.
    lead: String,
    language: String,
    text: String,
}

impl Block {
    fn is_python(&self) -> bool {
        self.language.starts_with("python") || matches!(&*self.language, "py" | "py3")
    }
}

/// The tests without the fence or the margin that they were pasted with.
pub fn plain_tests(tests: &str) -> String {
    let tests = tests.trim_start_matches('\u{feff}');
    if !tests.trim_start().starts_with(['`', '~']) {
        return dedent(tests);
    }
    let blocks = fenced_blocks(tests)
        .into_iter()
        .filter(|block| block.is_python() || block.language.is_empty());
    let code: String = blocks.map(|block| dedent(&block.text)).collect();
    if code.is_empty() { tests.into() } else { code }
}

pub fn find_code(reply: &str, tests: &str) -> Option<Code> {
    let reply = after_reasoning(reply);
    let fenced = fenced_blocks(reply);
    let tagged = fenced.iter().any(Block::is_python);
    // Beside a block marked as Python, an unmarked one is most often its output.
    let wanted = |block: &Block| {
        block.is_python()
            || block.language.is_empty() && (!tagged || definitions(&block.text).next().is_some())
    };
    let (mut blocks, asides) = asides_first(fenced.into_iter().filter(wanted));
    if blocks.is_empty() {
        blocks.push(without_prose(&dedent(between_tags(reply))));
    }
    if blocks.iter().all(|block| block.trim().is_empty()) {
        return None;
    }

    let mentioned: HashSet<&str> = tests.split(|c| !is_name_part(c)).collect();
    let relevance = |block: &str| {
        let names = definitions(block)
            .filter(|name| !name.to_lowercase().starts_with("test") && *name != "main");
        names.fold(None, |count, name| {
            Some(count.unwrap_or(0) + usize::from(mentioned.contains(name)))
        })
    };
    // The last among equals, since a correction follows its draft.
    let ranked = blocks
        .iter()
        .enumerate()
        .skip(asides)
        .filter_map(|(index, block)| Some((relevance(block)?, index)));
    Some(match ranked.max() {
        Some((_, solution)) => Code { blocks, solution },
        None => Code {
            blocks: vec![blocks.join("\n")],
            solution: 0,
        },
    })
}

/// What lies in the tags that some models use for a fence, or else the whole reply.
fn between_tags(reply: &str) -> &str {
    let tags = [
        ("<code>", "</code>"),
        ("<pre><code>", "</code>"),
        ("[PYTHON]", "[/PYTHON]"),
        ("<python>", "</python>"),
    ];
    let inside = |(open, close): (&str, &str)| {
        let start = reply.trim_start().strip_prefix(open);
        let rest = start.or_else(|| Some(reply.split_once(&format!("\n{open}"))?.1))?;
        let code = rest.split_once(close).map_or(rest, |(code, _)| code);
        // A lone name in tags starts a sentence.
        code.trim().contains(' ').then_some(code)
    };
    tags.into_iter().find_map(inside).unwrap_or(reply)
}

fn after_reasoning(reply: &str) -> &str {
    let reply = reply.trim_start_matches('\u{feff}');
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        if reply.trim_start().starts_with(open) {
            return reply.split_once(close).map_or("", |(_, answer)| answer);
        }
        // Some chat templates put the opening tag in the prompt.
        if let Some((_, answer)) = reply.split_once(&format!("\n{close}")) {
            return answer;
        }
    }
    reply
}

fn fenced_blocks(reply: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut lines = reply.lines();
    let (mut in_string, mut lead) = (false, "");
    while let Some(line) = lines.next() {
        let Some((fence, language)) = opening_fence(line).filter(|_| !in_string) else {
            in_string ^= toggles_string(line);
            lead = if line.trim().is_empty() { lead } else { line };
            continue;
        };
        let mut text = String::new();
        // A block that was cut off runs to the end of the reply.
        for inner in lines.by_ref() {
            // A fence indented further belongs to a docstring.
            if inner.trim_start().starts_with(fence) && indent(inner) < indent(line) + 4 {
                break;
            }
            text.extend([inner, "\n"]);
        }
        let text = text.trim_end().strip_suffix(fence).unwrap_or(&text).into();
        blocks.push(Block {
            lead: std::mem::take(&mut lead).into(),
            language: language.to_lowercase(),
            text,
        });
    }
    blocks
}

/// The fence and its language. After prose on the same line, only ```` ```python ```` opens a block.
fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let line = line
        .strip_suffix("```python")
        .map_or(line, |before| &line[before.trim_end_matches('`').len()..]);
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (fence, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !info.contains('`'))
        .then(|| (fence, info.trim().split([' ', ':']).next().unwrap_or("")))
}

/// The code of a reply with no fence: what lies between the sentences before it and those after it.
fn without_prose(reply: &str) -> String {
    let lone_line = reply.trim().trim_matches('`');
    if !lone_line.contains('\n') && reply.trim().starts_with('`') {
        return lone_line
            .strip_prefix("python ")
            .unwrap_or(lone_line)
            .into();
    }
    let mut in_string = false;
    let precedes_code =
        |line: &&str| line.trim().is_empty() || line.starts_with('#') || is_prose(line);
    let code = reply.lines().skip_while(precedes_code).take_while(|line| {
        let ends = !in_string && is_prose(line);
        in_string ^= toggles_string(line);
        !ends
    });
    code.collect::<Vec<_>>().join("\n")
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

/// A capitalised word, alone or before another word, starts a sentence and no useful statement.
fn starts_sentence(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let first = words
        .next()
        .unwrap_or("")
        .trim_matches('*')
        .trim_end_matches(['.', '!', ',', ':']);
    line.trim_start_matches('*').starts_with(char::is_uppercase)
        && first
            .chars()
            .all(|c| c.is_alphabetic() || matches!(c, '\'' | '’' | '-'))
        && words.next().is_none_or(|word| {
            word.starts_with(|c: char| c.is_alphabetic() || matches!(c, '`' | ':' | '!'))
        })
        && !line.contains(" = ")
}

fn toggles_string(line: &str) -> bool {
    (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn dedent(text: &str) -> String {
    let margin = text
        .lines()
        .find(|line| line.trim_start().starts_with(|c| c != '#'))
        .map_or(0, indent);
    text.lines()
        .flat_map(|line| [&line[margin.min(indent(line))..], "\n"])
        .collect()
}

/// The names of a block's top-level functions and classes.
fn definitions(block: &str) -> impl Iterator<Item = &str> {
    block.lines().filter_map(|line| {
        let rest = ["def ", "async def ", "class "]
            .iter()
            .find_map(|keyword| line.strip_prefix(keyword))?;
        rest.trim_start().split(|c| !is_name_part(c)).next()
    })
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
