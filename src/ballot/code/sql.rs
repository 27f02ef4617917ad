//! Tells an SQL statement without a fence from a sentence.

/// How an SQL statement opens, and the words of which one must follow.
const SQL_STATEMENTS: [(&str, &[&str]); 14] = [
    ("WITH", &["SELECT"]),
    ("SELECT", &["FROM"]),
    ("INSERT", &["INTO"]),
    ("UPDATE", &["SET"]),
    ("DELETE", &["FROM"]),
    ("CREATE", &["TABLE", "INDEX", "VIEW"]),
    ("ALTER", &["TABLE"]),
    ("DROP", &["TABLE", "INDEX", "VIEW", "DATABASE"]),
    ("TRUNCATE", &["TABLE"]),
    ("MERGE", &["USING"]),
    (
        "GRANT",
        &["PRIVILEGES", "SELECT", "INSERT", "UPDATE", "DELETE"],
    ),
    (
        "REVOKE",
        &["PRIVILEGES", "SELECT", "INSERT", "UPDATE", "DELETE"],
    ),
    ("SHOW", &["TABLES", "COLUMNS"]),
    // Cypher.
    ("MATCH", &["RETURN", "DELETE"]),
];

/// Where an SQL statement starts. Amid prose, only one in capitals or in backticks counts.
pub fn sql_start(text: &str) -> Option<usize> {
    if opens_as_sql(text) {
        return Some(0);
    }
    let mut starts = text
        .match_indices(['`', '\n', ':'])
        .map(|(at, _)| text.len() - text[at + 1..].trim_start_matches(' ').len());
    let in_capitals = || {
        let starts = SQL_STATEMENTS
            .iter()
            .filter_map(|(verb, _)| text.find(verb));
        starts.filter(|&at| opens_as_sql(&text[at..])).min()
    };
    starts
        .find(|&at| opens_as_sql(&text[at..]))
        .or_else(in_capitals)
}

fn opens_as_sql(text: &str) -> bool {
    /// Enough for any list of columns, and a bound on the work for each possible start.
    const LOOK_AHEAD_BYTES: usize = 2000;
    let text = &text[..text.floor_char_boundary(LOOK_AHEAD_BYTES)];
    let verb = &text[..text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(0)];
    let statement = SQL_STATEMENTS
        .iter()
        .find(|(known, _)| verb.eq_ignore_ascii_case(known));
    let Some((known, sequels)) = statement else {
        return false;
    };
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    if verb == *known {
        // A query need read no table: `SELECT 1 + 1`.
        return words.any(|word| sequels.contains(&word))
            || verb == "SELECT" && text.contains(['(', ';', '+']);
    }
    // "Select one from the list." is English.
    let is_sentence = text.trim_end().ends_with(['.', '?']) || text.contains(" the ");
    let has_signs = text.contains(['=', '*', '(', '_', '<', '>', ';']);
    words.any(|word| {
        sequels
            .iter()
            .any(|sequel| word.eq_ignore_ascii_case(sequel))
    }) && !is_sentence
        && (has_signs || verb.starts_with(char::is_lowercase))
}
