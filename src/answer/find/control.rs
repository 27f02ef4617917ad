//! The control tokens of chat templates, such as `<|im_end|>`, which some servers leave in a reply.

/// GLM puts these around its answer. They are a mark, like `\boxed{}`.
pub const BOX_START: &str = "<|begin_of_box|>";
pub const BOX_END: &str = "<|end_of_box|>";

/// Any name between these is a token.
const DELIMITERS: [(&str, &str); 3] = [("<|", "|>"), ("<｜", "｜>"), ("[|", "|]")];
const OTHER_TOKENS: [&str; 9] = [
    "<start_of_turn>",
    "<end_of_turn>",
    "<turn|>",
    "<bos>",
    "<eos>",
    "<pad>",
    "<seed:eos>",
    "[/INST]",
    "[END FINAL RESPONSE]",
];
const MAX_TOKEN_BYTES: usize = 48;
/// The names that follow the token which starts the model's turn.
const ROLES: [&str; 2] = ["assistant", "model"];

/// The text without the tokens and the white space at either end.
pub fn trim(text: &str) -> &str {
    let mut text = text.trim();
    while let Some(rest) = strip_first(text) {
        text = without_role(rest).trim_start();
    }
    // After `<s>`, `</s>` is HTML.
    let is_html = text.contains("<s>");
    while let Some(rest) =
        strip_last(text).or_else(|| text.strip_suffix("</s>").filter(|_| !is_html))
    {
        text = rest.trim_end();
    }
    let boxed = text
        .strip_prefix(BOX_START)
        .and_then(|rest| rest.strip_suffix(BOX_END));
    boxed
        .filter(|inside| !inside.contains(BOX_END))
        .map_or(text, str::trim)
}

/// What follows the token that opens `text`.
pub fn strip_first(text: &str) -> Option<&str> {
    if !text.starts_with(['<', '[']) {
        return None;
    }
    let window = &text[..text.floor_char_boundary(MAX_TOKEN_BYTES)];
    let (token, rest) = text.split_at(window.find(['>', ']'])? + 1);
    is_token(token).then_some(rest)
}

fn strip_last(text: &str) -> Option<&str> {
    let window_start = text.ceil_char_boundary(text.len().saturating_sub(MAX_TOKEN_BYTES));
    let (rest, token) = text.split_at(window_start + text[window_start..].rfind(['<', '['])?);
    is_token(token).then_some(rest)
}

fn is_token(text: &str) -> bool {
    let name = DELIMITERS
        .iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    // `[|1;2|]` is an array.
    let is_delimited = name.is_some_and(|name| {
        name.len() > 2 && name.starts_with(char::is_alphabetic) && !name.contains([' ', '|', ';'])
    });
    OTHER_TOKENS.contains(&text) || (is_delimited && text != BOX_START && text != BOX_END)
}

fn without_role(text: &str) -> &str {
    let rest = ROLES.iter().find_map(|role| text.strip_prefix(role));
    rest.filter(|rest| rest.starts_with(['\n', '<']))
        .unwrap_or(text)
}
