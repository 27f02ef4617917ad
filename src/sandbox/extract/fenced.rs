//! Reads the fenced code blocks of Markdown, as loosely as models write them.

use super::syntax::{indent, toggles_string};

pub struct Block {
    /// The last line of prose before the block.
    pub introduction: String,
    /// In lower case. It is empty if the fence names none.
    pub language: String,
    pub text: String,
}

impl Block {
    pub fn is_python(&self) -> bool {
        self.language.starts_with("python") || matches!(&*self.language, "py" | "py3")
    }
}

/// The line that opens a block.
struct Fence<'a> {
    /// Three or more backticks or tildes.
    marks: &'a str,
    language: &'a str,
    indent: usize,
}

impl<'a> Fence<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut text = line.trim();
        // After prose on the same line, only a fence that is marked as Python opens a block.
        if let Some(before) = text.strip_suffix("```python") {
            let prose = before.trim_end_matches('`');
            text = &text[prose.len()..];
        }
        let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = text.trim_start_matches(mark);
        let marks = &text[..text.len() - info.len()];
        if marks.len() < 3 || info.contains('`') {
            return None;
        }
        Some(Self {
            marks,
            language: info.trim().split([' ', ':']).next().unwrap_or(""),
            indent: indent(line),
        })
    }

    /// Takes lines up to the closing fence. A block that was cut off takes all that are left.
    fn read_body(&self, lines: &mut std::str::Lines) -> String {
        let mut body = String::new();
        for line in lines {
            // A fence that is indented further belongs to a docstring.
            if line.trim_start().starts_with(self.marks) && indent(line) < self.indent + 4 {
                break;
            }
            body.push_str(line);
            body.push('\n');
        }
        // The closing fence may be on the last line of code.
        match body.trim_end().strip_suffix(self.marks) {
            Some(code) => code.to_owned(),
            None => body,
        }
    }
}

/// The offset of the first fence, if it names no language. It may end a line of code.
pub fn first_bare_fence(markdown: &str) -> Option<usize> {
    let mut line_start = 0;
    let mut in_string = false;
    for line in markdown.split_inclusive('\n') {
        if !in_string {
            if let Some(fence) = Fence::parse(line) {
                let is_bare = fence.language.is_empty() && fence.marks == "```";
                return is_bare.then_some(line_start + fence.indent);
            }
            let code = line.trim_end().strip_suffix("```");
            if let Some(code) = code.filter(|code| !code.contains('`')) {
                return Some(line_start + code.len());
            }
        }
        in_string ^= toggles_string(line);
        line_start += line.len();
    }
    None
}

pub fn fenced_blocks(markdown: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut lines = markdown.lines();
    let mut introduction = "";
    // In a reply that is bare code, a fence inside a docstring opens no block.
    let mut in_string = false;
    while let Some(line) = lines.next() {
        if !in_string && let Some(fence) = Fence::parse(line) {
            blocks.push(Block {
                introduction: introduction.to_owned(),
                language: fence.language.to_lowercase(),
                text: fence.read_body(&mut lines),
            });
            introduction = "";
            continue;
        }
        in_string ^= toggles_string(line);
        if !line.trim().is_empty() {
            introduction = line;
        }
    }
    blocks
}
