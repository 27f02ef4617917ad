//! The little of Python's syntax that finding code needs. It goes by lines, and parses nothing.

/// Whether the line opens or closes a triple-quoted string.
pub fn toggles_string(line: &str) -> bool {
    (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Removes from every line the indentation of the first line of code.
pub fn dedent(text: &str) -> String {
    let first_code = text.lines().find(|line| !is_blank_or_comment(line));
    let margin = first_code.map_or(0, indent);
    let mut dedented = String::new();
    for line in text.lines() {
        dedented.push_str(&line[margin.min(indent(line))..]);
        dedented.push('\n');
    }
    dedented
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.is_empty() || line.starts_with('#')
}

/// The names of a block's top-level functions and classes.
pub fn definitions(block: &str) -> impl Iterator<Item = &str> {
    block.lines().filter_map(defined_name)
}

/// Whether a block returns from a function that it does not define.
pub fn is_function_body(block: &str) -> bool {
    let mut own_function_indent = None;
    let mut in_string = false;
    for line in block.lines() {
        let is_code = !in_string && !is_blank_or_comment(line);
        in_string ^= toggles_string(line);
        let statement = line.trim_start();
        let is_inside = own_function_indent.is_some_and(|outer| indent(line) > outer);
        // A signature of several lines ends with a bracket at the margin.
        if !is_code || is_inside || statement.starts_with(')') {
            continue;
        }
        own_function_indent = defined_name(statement).map(|_| indent(line));
        let first_word = statement.split(|c| !is_name_part(c)).next();
        if matches!(first_word, Some("return" | "yield")) {
            return true;
        }
    }
    false
}

fn defined_name(line: &str) -> Option<&str> {
    let rest = ["def ", "async def ", "class "]
        .iter()
        .find_map(|keyword| line.strip_prefix(keyword))?;
    rest.trim_start().split(|c| !is_name_part(c)).next()
}

pub fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
