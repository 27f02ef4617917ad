//! Tells a program without a fence from a sentence or a formula.

const DEFINITIONS: [&str; 7] = [
    "def ",
    "class ",
    "fn ",
    "pub ",
    "func ",
    "function ",
    "public ",
];
const STATEMENTS: [&str; 9] = [
    "const ", "var ", "async ", "return ", "print(", "console.", "#include", "#!/", "lambda ",
];
const BLOCK_OPENERS: [&str; 5] = ["for ", "while ", "if ", "with ", "try"];
const COMMANDS: [&str; 11] = [
    "awk", "chmod", "cp", "docker", "git", "grep", "kubectl", "ls", "mv", "npm", "sudo",
];
/// Commands that are also words or initials, and so need a flag or a path.
const AMBIGUOUS_COMMANDS: [&str; 9] = [
    "cat", "curl", "find", "head", "kill", "rm", "sed", "tail", "tar",
];
/// Signs that neither prose nor a formula has.
const CODE_SIGNS: [&str; 4] = [" === ", " !== ", " && ", "; }"];

/// Whether the text opens with a line of code and does not end as a sentence.
pub fn is_program(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default().trim_end();
    let has_signs = first.contains(['(', '=', '{', '[', '<', '/'])
        || first.ends_with(':')
        || first.starts_with("lambda ") && first.contains(':');
    let is_statement = STATEMENTS.iter().any(|word| first.starts_with(word));
    let is_import =
        first.starts_with("import ") || (first.starts_with("from ") && first.contains(" import "));
    let ends_as_code =
        first.ends_with([';', '{']) && first.contains(['(', '=']) && !first.contains('\\');
    let opens_as_code = (has_signs && (is_statement || is_definition(first)))
        || is_import
        || opens_a_block(first)
        || (ends_as_code && first.starts_with(char::is_lowercase))
        || is_command(first)
        || (first.starts_with(char::is_lowercase)
            && CODE_SIGNS.iter().any(|sign| first.contains(sign)))
        || goes_on_as_code(text);
    opens_as_code && !ends_as_sentence(text)
}

fn ends_as_sentence(text: &str) -> bool {
    let before_stop = text.strip_suffix('.');
    before_stop.is_some_and(|rest| !rest.ends_with([' ', '.']))
}

pub fn is_definition(line: &str) -> bool {
    DEFINITIONS.iter().any(|word| line.starts_with(word))
}

fn is_command(line: &str) -> bool {
    let Some((name, arguments)) = line.split_once(' ') else {
        return false;
    };
    let has_flag_or_path = line.contains(" -") || arguments.contains(['/', '|', '~']);
    COMMANDS.contains(&name) || (AMBIGUOUS_COMMANDS.contains(&name) && has_flag_or_path)
}

/// A line such as `total = 0` may open a program or a sum, so the lines after it decide.
fn goes_on_as_code(text: &str) -> bool {
    let is_code_line =
        |line: &str| is_definition(line) || opens_a_block(line) || line.starts_with("print(");
    let first = text.lines().next().unwrap_or_default();
    let assigned = first.split_once('=').map(|(name, _)| name.trim());
    let is_assignment = assigned.is_some_and(|name| !name.contains(' '));
    (is_assignment || first.starts_with(['#', '@']) || first.starts_with("//"))
        && text.lines().any(is_code_line)
}

fn opens_a_block(line: &str) -> bool {
    line.trim_end().ends_with([':', '{']) && BLOCK_OPENERS.iter().any(|word| line.starts_with(word))
}

/// Whether a quarter of the words hold signs that prose has little use for, in whatever language
/// the code is.
pub fn is_dense_with_signs(text: &str) -> bool {
    const SIGNS: [char; 12] = ['=', '(', '{', '}', '[', '<', '>', '_', '*', '+', '|', '\\'];
    let is_flag = |word: &str| word.starts_with('-') && word.contains(char::is_alphabetic);
    let with_signs = text
        .split_whitespace()
        .filter(|word| word.contains(SIGNS) || is_flag(word));
    4 * with_signs.count() >= text.split_whitespace().count()
}
