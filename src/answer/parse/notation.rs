//! Rewrites LaTeX and Unicode mathematics into one plain notation, so that the parser knows each
//! symbol by one name. Only presentation is dropped: an unknown command is kept, and makes the
//! parser give up.

use std::borrow::Cow;

use crate::answer::text::markup::braced;

/// Sequences that mean something other than their characters, each with its plain notation.
const IDIOMS: [(&str, &str); 10] = [
    ("^\\circ", "°"),
    ("^{\\circ}", "°"),
    ("<=", "≤"),
    (">=", "≥"),
    ("!=", "≠"),
    ("**", "^"),
    (",\\! ", " "),
    (",\\!", " "),
    ("\\left.", ""),
    ("\\right.", ""),
];

/// Commands that only set a font or draw a box around their argument.
const WRAPPERS: [&str; 15] = [
    "text",
    "textbf",
    "textit",
    "textrm",
    "textnormal",
    "mbox",
    "boxed",
    "fbox",
    "mathrm",
    "mathbf",
    "mathit",
    "mathsf",
    "boldsymbol",
    "bm",
    "operatorname",
];

/// The text in plain notation, in one pass.
pub fn plain(text: &str) -> String {
    let mut rewriter = Rewriter {
        rest: text,
        output: String::with_capacity(text.len()),
        open_braces: Vec::new(),
    };
    while let Some(next) = rewriter.rest.chars().next() {
        rewriter.rewrite(next);
    }
    rewriter.output
}

struct Rewriter<'a> {
    rest: &'a str,
    output: String,
    open_braces: Vec<Brace>,
}

#[derive(PartialEq)]
enum Brace {
    Kept,
    /// It belongs to one of the [`WRAPPERS`], and is dropped with it.
    Dropped,
}

impl Rewriter<'_> {
    /// Rewrites the token that starts with `c`, the next character.
    fn rewrite(&mut self, c: char) {
        // Most text is letters, digits and spaces, which open no idiom.
        if c.is_ascii_alphanumeric() || c == ' ' {
            self.rest = &self.rest[1..];
            let is_times = c == 'x' && self.is_between_numbers();
            self.output.push(if is_times { '*' } else { c });
            return;
        }
        if let Some((written, meant)) = self.idiom() {
            self.rest = &self.rest[written.len()..];
            self.output.push_str(meant);
            return;
        }
        if superscript(c).is_some() {
            self.rewrite_exponent();
            return;
        }
        self.rest = &self.rest[c.len_utf8()..];
        match c {
            '\\' => self.rewrite_command(),
            '{' => {
                self.open_braces.push(Brace::Kept);
                self.output.push(c);
            }
            '}' => {
                if self.open_braces.pop() != Some(Brace::Dropped) {
                    self.output.push(c);
                }
            }
            '$' | '`' => {}
            '−' | '–' | '‑' => self.output.push('-'),
            '×' | '·' | '⋅' | '∗' => self.output.push('*'),
            '÷' | '⁄' => self.output.push('/'),
            '½' => self.output.push_str("\\frac12"),
            '⅓' => self.output.push_str("\\frac13"),
            '⅔' => self.output.push_str("\\frac23"),
            '¼' => self.output.push_str("\\frac14"),
            '¾' => self.output.push_str("\\frac34"),
            '⅛' => self.output.push_str("\\frac18"),
            _ if c == '~' || c.is_whitespace() => self.output.push(' '),
            _ => self.output.push(c),
        }
    }

    fn is_between_numbers(&self) -> bool {
        self.output.trim_end().ends_with(char::is_numeric)
            && self.rest.trim_start().starts_with(char::is_numeric)
    }

    /// The idiom that comes next, as it is written and in plain notation.
    fn idiom(&self) -> Option<(&'static str, &'static str)> {
        // `{,}` groups thousands in 10{,}500, and is a decimal mark in 3{,}5 and 0{,}125.
        if let Some(after) = self.rest.strip_prefix("{,}") {
            let digits = after.bytes().take_while(u8::is_ascii_digit).count();
            let groups_thousands = digits == 3 && self.output.trim_start_matches('-') != "0";
            return Some(("{,}", if groups_thousands { " " } else { "." }));
        }
        let mut idioms = IDIOMS.iter().copied();
        idioms.find(|(written, _)| self.rest.starts_with(written))
    }

    /// Rewrites the superscript characters that come next: `⁻¹` becomes `^{-1}`.
    fn rewrite_exponent(&mut self) {
        self.output.push_str("^{");
        while let Some(raised) = self.rest.chars().next()
            && let Some(lowered) = superscript(raised)
        {
            self.rest = &self.rest[raised.len_utf8()..];
            self.output.push(lowered);
        }
        self.output.push('}');
    }

    /// Rewrites what follows a backslash. A command's name is letters, or any one other character.
    fn rewrite_command(&mut self) {
        let text = self.rest;
        let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
        let (name, after) = text.split_at(text.ceil_char_boundary(letters.max(1)));
        self.rest = after;
        if let Some(body) = after.trim_start_matches(' ').strip_prefix('{')
            && WRAPPERS.contains(&name)
        {
            self.rest = body;
            self.open_braces.push(Brace::Dropped);
            self.output.push(' ');
        } else if let Some(symbol) = command_symbol(name) {
            self.output.push_str(symbol);
        } else {
            self.output.extend(["\\", name, " "]);
        }
    }
}

/// The ordinary character for a superscript one.
fn superscript(c: char) -> Option<char> {
    if c.is_ascii() {
        return None;
    }
    let index = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().position(|raised| raised == c)?;
    "0123456789-".chars().nth(index)
}

fn command_symbol(name: &str) -> Option<&'static str> {
    Some(match name {
        "left" | "right" | "big" | "Big" | "bigl" | "bigr" | "Bigl" | "Bigr" | "displaystyle"
        | "rm" | "bf" => "",
        "!" | "$" | "(" | ")" | "[" | "]" => "",
        "," | ";" | ":" | " " | "quad" | "qquad" => " ",
        "frac" | "dfrac" | "tfrac" | "cfrac" => "\\frac",
        "binom" | "dbinom" | "tbinom" => "\\binom",
        "\\" => "\\\\",
        "{" | "lbrace" => "{",
        "}" | "rbrace" => "}",
        "emptyset" | "varnothing" => "∅",
        "cdot" | "times" | "ast" => "*",
        "div" => "/",
        "%" => "%",
        "sqrt" => "√",
        "pm" => "±",
        "mp" => "∓",
        "le" | "leq" | "leqslant" => "≤",
        "ge" | "geq" | "geqslant" => "≥",
        "lt" => "<",
        "gt" => ">",
        "ne" | "neq" => "≠",
        "approx" => "≈",
        "in" => "∈",
        "cup" => "∪",
        "infty" => "∞",
        "degree" => "°",
        "euro" => "€",
        "vert" | "lvert" | "rvert" => "|",
        "langle" => "(",
        "rangle" => ")",
        "lfloor" => "⌊",
        "rfloor" => "⌋",
        "lceil" => "⌈",
        "rceil" => "⌉",
        "pi" => "π",
        "alpha" => "α",
        "beta" => "β",
        "gamma" => "γ",
        "delta" => "δ",
        "theta" => "θ",
        "lambda" => "λ",
        "mu" => "μ",
        "rho" => "ρ",
        "sigma" => "σ",
        "phi" | "varphi" => "φ",
        "omega" => "ω",
        _ => return None,
    })
}

/// Rewrites the point of `3,2.10^-3` as a product. `1.10^2` is left alone, as a rate of interest.
pub fn rewrite_french_power(text: &str) -> Cow<'_, str> {
    let Some((before, exponent)) = text.split_once(".10^") else {
        return text.into();
    };
    let before_mantissa =
        before.trim_end_matches(|c: char| c.is_ascii_digit() || c == ',' || c == '.');
    let is_negative = exponent.trim_start_matches(['{', '(']).starts_with('-');
    match &before[before_mantissa.len()..] {
        "" | "0" => text.into(),
        "1" if !is_negative => text.into(),
        mantissa => format!(
            "{before_mantissa}{}*10^{exponent}",
            mantissa.replace(',', ".")
        )
        .into(),
    }
}

/// Rewrites French intervals in plain notation: `]1,5;4]` becomes `(1.5;4]`.
pub fn rewrite_french_intervals(text: &str) -> String {
    let parts: Vec<String> = text
        .split('∪')
        .map(|part| rewrite_interval(part).unwrap_or_else(|| part.to_owned()))
        .collect();
    parts.join("∪")
}

/// Returns `None` unless the text is one interval in square brackets, alone or after `=` or `∈`.
fn rewrite_interval(text: &str) -> Option<String> {
    const BRACKETS: [char; 2] = ['[', ']'];
    let (before, interval) = text.trim_end().split_at(text.find(BRACKETS)?);
    let ends = interval[1..].strip_suffix(BRACKETS)?;
    let stands_alone = before.trim().is_empty() || before.trim_end().ends_with(['=', '∈']);
    if !stands_alone || ends.contains(BRACKETS) || !ends.contains([',', ';']) {
        return None;
    }
    // Where a semicolon separates the ends, commas are decimal marks.
    let ends = if ends.matches(';').count() == 1 {
        ends.replace(',', ".")
    } else {
        ends.to_owned()
    };
    let open = if interval.starts_with(']') { '(' } else { '[' };
    let close = if interval.ends_with('[') { ')' } else { ']' };
    Some(format!("{before}{open}{ends}{close}"))
}

/// The LaTeX argument that opens `text`, which is a group or one character, and what follows it.
pub fn split_argument(text: &str) -> Option<(&str, &str)> {
    braced(text).or_else(|| text.split_at_checked(1))
}
