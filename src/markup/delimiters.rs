//! Finds where a formula begins and ends.
//!
//! Markdown knows formulas only between dollar signs. Models also write `\(x\)`, `\[x\]`, a bare
//! `\boxed{x}` and bare environments, and they write prices such as `$5-$10`.

/// How a formula opens and closes, and the signs that Markdown wants around it.
const DELIMITERS: [(&str, &str, &str); 3] = [
    ("$$", "$$", "$$"),
    (r"\[", r"\]", "$$"),
    (r"\(", r"\)", "$"),
];

/// Whether the text is LaTeX with no delimiters, such as `\frac{1}{2}`. As LaTeX, a plain `x^10`
/// would raise only the 1.
pub fn is_bare_formula(text: &str) -> bool {
    let has_delimiters = [r"\(", r"\[", "$"].iter().any(|sign| text.contains(sign));
    !has_delimiters && (text.contains('\\') || text.contains("^{"))
}

pub struct Formula<'a> {
    latex: &'a str,
    /// What Markdown wants around it.
    signs: &'static str,
    /// In the reply, with its delimiters.
    length: usize,
}

impl<'a> Formula<'a> {
    /// The formula that `text` starts with, if any. `before` is all that precedes it.
    pub fn starting(text: &'a str, before: &str) -> Option<Self> {
        for (opening, closing, signs) in DELIMITERS {
            if let Some(inside) = text.strip_prefix(opening) {
                let (latex, _) = inside.split_once(closing)?;
                let length = opening.len() + latex.len() + closing.len();
                return (!latex.trim().is_empty()).then_some(Self {
                    latex,
                    signs,
                    length,
                });
            }
        }
        Self::between_dollars(text, before)
            .or_else(|| Self::boxed(text))
            .or_else(|| Self::environment(text))
    }

    /// A dollar sign is money if it has a digit on its outer side, or a space on its inner side and
    /// no LaTeX beyond it.
    fn between_dollars(text: &'a str, before: &str) -> Option<Self> {
        let inside = text.strip_prefix('$')?;
        let mut signs = inside.match_indices('$');
        let (end, _) = signs.find(|(at, _)| !inside[..*at].ends_with('\\'))?;
        let (latex, after) = (&inside[..end], &inside[end + 1..]);
        let is_digit = |sign: char| sign.is_ascii_digit();
        let is_money = before.ends_with(is_digit)
            || after.starts_with(is_digit)
            || (latex.trim() != latex && !(latex.starts_with(' ') && latex.contains('\\')));
        (!is_money && !latex.contains('\n')).then_some(Self {
            latex,
            signs: "$",
            length: end + 2,
        })
    }

    fn boxed(text: &'a str) -> Option<Self> {
        text.strip_prefix(r"\boxed{")?;
        let mut depth = 0;
        for (at, brace) in text.match_indices(['{', '}']) {
            depth += if brace == "{" { 1 } else { -1 };
            if depth == 0 {
                let latex = &text[..=at];
                return Some(Self {
                    latex,
                    signs: "$",
                    length: latex.len(),
                });
            }
        }
        None
    }

    fn environment(text: &'a str) -> Option<Self> {
        let (name, _) = text.strip_prefix(r"\begin{")?.split_once('}')?;
        let closing = format!(r"\end{{{name}}}");
        let latex = &text[..text.find(&closing)? + closing.len()];
        Some(Self {
            latex,
            signs: "$$",
            length: latex.len(),
        })
    }

    /// Returns its length in the reply. It goes on one line, or a line of it could start a list.
    pub fn write(&self, output: &mut String) -> usize {
        let line = output[output.rfind('\n').unwrap_or(0)..].trim_start();
        let mut latex = match line.starts_with('>') {
            true => self.latex.replace("\n>", " "),
            false => self.latex.to_owned(),
        };
        // In a table, a bar would end the cell.
        if line.starts_with('|') {
            latex = latex.replace(r"\|", r"\Vert ").replace('|', r"\vert ");
        }
        let latex = latex.replace(['\r', '\n'], " ");
        output.extend([self.signs, latex.trim(), self.signs]);
        self.length
    }
}
