//! Gives Chinese and Japanese the punctuation and spaces that the rest of the reader goes by.

use std::borrow::Cow;

use crate::answer::language::is_unspaced;

/// Turns wide characters into ASCII, and sets digits and Latin letters apart: `答案是14。` becomes
/// `答案是 14. `. Other text is unchanged, and so is JSON, whose strings are compared as they are.
pub fn respace(text: &str) -> Cow<'_, str> {
    let is_json = text.trim_start().starts_with(['{', '[', '`']);
    if text.is_ascii() || is_json || !text.contains(|c| is_unspaced(c) || narrow(c).is_some()) {
        return text.into();
    }
    let mut spaced = String::with_capacity(text.len());
    let mut previous = ' ';
    for written in text.chars() {
        let c = narrow(written).unwrap_or(written);
        let is_break = previous != ' ' && is_unspaced(previous) != is_unspaced(c);
        let latin = if is_unspaced(c) { previous } else { c };
        if is_break && (latin.is_alphanumeric() || "$%*-\\()".contains(latin)) {
            spaced.push(' ');
        }
        spaced.push(c);
        previous = c;
        if matches!(written, '。' | '，' | '、' | '：' | '；' | '！' | '？') {
            spaced.push(' ');
            previous = ' ';
        }
    }
    spaced.trim_end().to_owned().into()
}

/// Drops the spaces beside Chinese and Japanese characters, which mean nothing.
pub fn unspace(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unspaced) {
        return text.into();
    }
    let mut joined = String::with_capacity(text.len());
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        if !joined.is_empty() && !joined.ends_with(is_unspaced) && !word.starts_with(is_unspaced) {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    joined.into()
}

/// The ASCII character for a wide one.
fn narrow(c: char) -> Option<char> {
    /// The wide forms follow the order of ASCII, this far along.
    const OFFSET: u32 = 0xfee0;
    match c {
        '。' => Some('.'),
        '、' => Some(','),
        '！'..='～' => char::from_u32(u32::from(c) - OFFSET),
        _ => None,
    }
}
