//! Rewrites LaTeX and Unicode mathematics into one plain notation, so that the parser knows each symbol by one name.
//! Only presentation is dropped: an unknown command is kept, and makes the parser give up.

/// The text in plain notation, in one pass.
pub fn plain(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    // Whether each open brace belongs to a font or text command, and so goes with it.
    let mut braces = Vec::new();
    while let Some(c) = rest.chars().next() {
        if c.is_ascii_alphanumeric() || c == ' ' {
            let is_times = c == 'x'
                && out.trim_end().ends_with(char::is_numeric)
                && rest[1..].trim_start().starts_with(char::is_numeric);
            out.push(if is_times { '*' } else { c });
            rest = &rest[1..];
            continue;
        }
        if let Some((written, meant)) = idiom(rest, &out) {
            out.push_str(meant);
            rest = &rest[written..];
            continue;
        }
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => {
                let letters = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
                let (name, after) = rest.split_at(rest.ceil_char_boundary(letters.max(1)));
                rest = after;
                if let Some(body) = rest
                    .trim_start_matches(' ')
                    .strip_prefix('{')
                    .filter(|_| is_wrapper(name))
                {
                    braces.push(true);
                    out.push(' ');
                    rest = body;
                } else if let Some(symbol) = command(name) {
                    out.push_str(symbol);
                } else {
                    out.extend(["\\", name, " "]);
                }
            }
            '{' => {
                braces.push(false);
                out.push(c);
            }
            '}' if braces.pop() == Some(true) => {}
            '$' | '`' => {}
            '−' | '–' | '‑' => out.push('-'),
            '×' | '·' | '⋅' | '∗' => out.push('*'),
            '÷' | '⁄' => out.push('/'),
            '~' => out.push(' '),
            _ if c.is_whitespace() => out.push(' '),
            _ if c.is_ascii() => out.push(c),
            _ if superscript(c).is_some() => {
                let after = rest.trim_start_matches(|c| superscript(c).is_some());
                out.push_str("^{");
                out.extend(
                    [c].into_iter()
                        .chain(rest[..rest.len() - after.len()].chars())
                        .filter_map(superscript),
                );
                out.push('}');
                rest = after;
            }
            _ => match VULGAR_FRACTIONS.iter().find(|(glyph, _)| *glyph == c) {
                Some((_, fraction)) => out.extend(["\\frac", fraction]),
                None => out.push(c),
            },
        }
    }
    out
}

const VULGAR_FRACTIONS: [(char, &str); 6] = [
    ('½', "12"),
    ('⅓', "13"),
    ('⅔', "23"),
    ('¼', "14"),
    ('¾', "34"),
    ('⅛', "18"),
];

fn superscript(c: char) -> Option<char> {
    "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
        .chars()
        .zip("0123456789-".chars())
        .find(|(raised, _)| *raised == c)
        .map(|(_, plain)| plain)
}

/// A sequence with a meaning of its own: how many bytes it takes, and what it means.
fn idiom(text: &str, before: &str) -> Option<(usize, &'static str)> {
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
    if let Some(after) = text.strip_prefix("{,}") {
        let thousands = super::literal::split_digits(after).0.len() == 3
            && before.trim_start_matches('-') != "0";
        return Some((3, if thousands { " " } else { "." }));
    }
    IDIOMS
        .iter()
        .find(|(written, _)| text.starts_with(written))
        .map(|(written, meant)| (written.len(), *meant))
}

fn is_wrapper(name: &str) -> bool {
    matches!(
        name,
        "text" | "textbf" | "textit" | "textrm" | "textnormal" | "mbox" | "boxed" | "fbox"
    ) || matches!(
        name,
        "mathrm" | "mathbf" | "mathit" | "mathsf" | "boldsymbol" | "bm" | "operatorname"
    )
}

fn command(name: &str) -> Option<&'static str> {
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

/// Rewrites French intervals in plain notation: `]1,5;4]` becomes `(1.5;4]`.
pub fn intervals(text: &str) -> String {
    let rewritten = |part: &str| {
        let (name, interval) = part.trim_end().split_at(part.find(['[', ']'])?);
        let ends = interval[1..]
            .strip_suffix(['[', ']'])
            .filter(|ends| !ends.contains(['[', ']']))?;
        let ends = if ends.matches(';').count() == 1 {
            ends.replace(',', ".")
        } else {
            ends.to_owned()
        };
        let open = if interval.starts_with(']') { '(' } else { '[' };
        let close = if interval.ends_with('[') { ')' } else { ']' };
        let stands_alone = name.trim().is_empty() || name.trim_end().ends_with(['=', '∈']);
        (stands_alone && ends.contains([',', ';'])).then(|| format!("{name}{open}{ends}{close}"))
    };
    text.split('∪')
        .map(|part| rewritten(part).unwrap_or_else(|| part.to_owned()))
        .collect::<Vec<_>>()
        .join("∪")
}

/// The inside of the braces that open `text`, and what follows them.
pub fn braced(text: &str) -> Option<(&str, &str)> {
    let body = text.strip_prefix('{')?;
    let (mut depth, mut escaped) = (0_usize, false);
    for (at, byte) in body.bytes().enumerate() {
        match byte {
            b'{' if !escaped => depth += 1,
            b'}' if !escaped && depth == 0 => return Some((&body[..at], &body[at + 1..])),
            b'}' if !escaped => depth -= 1,
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
    }
    None
}
