//! Finds the Python in a model's reply, and tells the solution from drafts and examples. Pure, and linear in time.

use std::collections::HashSet;

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Code {
    pub blocks: Vec<String>,
    /// The block that must run whole. The others lend only their definitions.
    pub solution: usize,
}

struct Block {
    language: String,
    text: String,
}

pub fn find_code(reply: &str, tests: &str) -> Option<Code> {
    let reply = after_reasoning(reply);
    let fenced = fenced_blocks(reply);
    let is_python = |block: &Block| block.language.starts_with("python") || matches!(&*block.language, "py" | "py3");
    let tagged = fenced.iter().any(is_python);
    // Beside a block marked as Python, an unmarked one is most often its output.
    let wanted = |block: &Block| {
        is_python(block) || block.language.is_empty() && (!tagged || definitions(&block.text).next().is_some())
    };
    let mut blocks: Vec<String> = fenced.into_iter().filter(wanted).map(|block| dedent(&block.text)).collect();
    if blocks.is_empty() {
        blocks.push(without_prose(&dedent(reply)));
    }
    blocks.retain(|block| !block.trim().is_empty());

    let mentioned: HashSet<&str> = tests.split(|c| !is_name_part(c)).collect();
    let relevance = |block: &str| {
        let names = definitions(block).filter(|name| !name.to_lowercase().starts_with("test") && *name != "main");
        names.fold(None, |count, name| Some(count.unwrap_or(0) + usize::from(mentioned.contains(name))))
    };
    // The last among equals, since a correction follows its draft.
    match blocks.iter().enumerate().filter_map(|(index, block)| Some((relevance(block)?, index))).max() {
        Some((_, solution)) => Some(Code { blocks, solution }),
        None if blocks.is_empty() => None,
        None => Some(Code { blocks: vec![blocks.join("\n")], solution: 0 }),
    }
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
    let mut in_string = false;
    while let Some(line) = lines.next() {
        let Some((fence, language)) = opening_fence(line).filter(|_| !in_string) else {
            in_string ^= toggles_string(line);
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
        blocks.push(Block { language: language.to_lowercase(), text });
    }
    blocks
}

/// The fence and its language. After prose on the same line, only ```` ```python ```` opens a block.
fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let line = line.strip_suffix("```python").map_or(line, |before| &line[before.trim_end_matches('`').len()..]);
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (fence, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !info.contains('`')).then(|| (fence, info.trim().split([' ', ':']).next().unwrap_or("")))
}

/// The code of a reply with no fence: what lies between the sentences before it and those after it.
fn without_prose(reply: &str) -> String {
    let lone_line = reply.trim().trim_matches('`');
    if !lone_line.contains('\n') && reply.trim().starts_with('`') {
        return lone_line.strip_prefix("python ").unwrap_or(lone_line).into();
    }
    let mut in_string = false;
    let code = reply.lines().skip_while(|line| line.trim().is_empty() || is_prose(line)).take_while(|line| {
        let ends = !in_string && is_prose(line);
        in_string ^= toggles_string(line);
        !ends
    });
    code.collect::<Vec<_>>().join("\n")
}

/// A capitalised word, alone or before another word, starts a sentence and no useful statement.
fn is_prose(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let first = words.next().unwrap_or("").trim_matches('*').trim_end_matches(['.', '!', ',', ':']);
    line.trim_start_matches('*').starts_with(char::is_uppercase)
        && first.chars().all(|c| c.is_alphabetic() || matches!(c, '\'' | '’' | '-'))
        && words.next().is_none_or(|word| word.starts_with(|c: char| c.is_alphabetic() || matches!(c, '`' | ':' | '!')))
        && !line.contains(" = ")
}

fn toggles_string(line: &str) -> bool {
    (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn dedent(text: &str) -> String {
    let margin = text.lines().find(|line| !line.trim().is_empty()).map_or(0, indent);
    text.lines().flat_map(|line| [&line[margin.min(indent(line))..], "\n"]).collect()
}

/// The names of a block's top-level functions and classes.
fn definitions(block: &str) -> impl Iterator<Item = &str> {
    block.lines().filter_map(|line| {
        let rest = ["def ", "async def ", "class "].iter().find_map(|keyword| line.strip_prefix(keyword))?;
        rest.trim_start().split(|c| !is_name_part(c)).next()
    })
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
