//! Parses what is built from expressions: lists, equations, inequalities, tuples, intervals, sets
//! and matrices. It never backtracks, so the time is bounded by the length times the capped depth.

use super::expression::{Parser, PlusMinus};
use super::literal::{Comma, Literal};
use super::statement::{self, Side};
use crate::answer::compare::value::Value;
use crate::answer::language::WORDS;
use crate::answer::text::markup::braced;

/// A decimal with this many places, and as many significant digits, may stand for a value that
/// rounds to it.
const ROUNDED_DIGITS: usize = 6;

/// The value of a whole formula in plain notation. One with `±` is the set of both its readings.
pub fn parse(text: &str, comma: Comma) -> Option<Value> {
    let with_plus = parse_reading(text, comma, PlusMinus::Plus)?;
    if !text.contains(['±', '∓']) {
        return Some(with_plus);
    }
    // With two signs in one item, it is not known whether they vary together.
    let mut items = text.split([',', ';']);
    if items.any(|item| item.matches('±').count() > 1) {
        return None;
    }
    let with_minus = parse_reading(text, comma, PlusMinus::Minus)?;
    let mut members = into_members(with_plus);
    for member in into_members(with_minus) {
        if !members.iter().any(|known| known.same(&member)) {
            members.push(member);
        }
    }
    Some(collection(members))
}

fn parse_reading(text: &str, comma: Comma, plus_minus: PlusMinus) -> Option<Value> {
    let mut parser = Parser::new(text, comma)?;
    parser.plus_minus = plus_minus;
    let items = parser.items()?;
    parser.is_at_end().then(|| collection(items))
}

fn into_members(value: Value) -> Vec<Value> {
    match value {
        Value::Set(members) => members,
        single => vec![single],
    }
}

/// What items without brackets mean: one value, a tuple (`x = 1, y = 2`) or a set.
fn collection(mut items: Vec<Value>) -> Value {
    if items.len() == 1 {
        items.remove(0)
    } else if names_several_variables(&items) {
        Value::sequence(['(', ')'], items)
    } else {
        Value::Set(items)
    }
}

/// Whether every item has a name, and the names are not all the same.
fn names_several_variables(items: &[Value]) -> bool {
    let mut names = Vec::new();
    for item in items {
        let Value::Named { name, .. } = item else {
            return false;
        };
        names.push(name);
    }
    names.windows(2).any(|pair| !pair[0].same(pair[1]))
}

impl Parser<'_> {
    /// Parses statements that are separated by punctuation, "and" or "or".
    fn items(&mut self) -> Option<Vec<Value>> {
        let mut items = vec![self.nested(Self::statement)?];
        let mut all_joined_by_or = true;
        loop {
            let has_punctuation = self.eat_any(&[',', ';']).is_some();
            let conjunction = self.peek_conjunction();
            if let Some(word) = conjunction {
                self.eat(word);
            } else if !has_punctuation {
                break;
            }
            all_joined_by_or &= conjunction.is_some_and(|word| WORDS.ors.has(word));
            items.push(self.nested(Self::statement)?);
        }
        // "x < 0 or x > 2" is one union, while "1 or 2" lists two solutions.
        if all_joined_by_or && items.len() > 1 && items.iter().any(is_unbounded_interval) {
            return Some(vec![Value::Union(items)]);
        }
        Some(items)
    }

    /// Parses one value, or several with relational operators between them.
    fn statement(&mut self) -> Option<Value> {
        let mut sides = Vec::new();
        let mut operators = Vec::new();
        loop {
            let start = self.rest;
            let value = self.union()?;
            let written = start[..start.len() - self.rest.len()].trim();
            sides.push(Side { written, value });
            match self.eat_any(&['=', '<', '>', '≤', '≥', '≠', '∈']) {
                Some(operator) => operators.push(operator),
                None => return statement::interpret(sides, operators),
            }
        }
    }

    fn union(&mut self) -> Option<Value> {
        let mut parts = vec![self.term()?];
        while self.eat("∪") {
            parts.push(self.term()?);
        }
        if parts.len() == 1 {
            parts.pop()
        } else {
            Some(Value::Union(parts))
        }
    }

    fn term(&mut self) -> Option<Value> {
        if self.eat("∞") || self.eat("+∞") {
            return Some(Value::Infinity { negative: false });
        }
        if self.eat("-∞") || self.eat("- ∞") {
            return Some(Value::Infinity { negative: true });
        }
        if self.eat("∅") || self.eat("{}") {
            return Some(Value::Set(Vec::new()));
        }
        if self.eat("\\begin") {
            return self.matrix();
        }
        if let Some(separator) = list_separator(self.rest) {
            return self.list(separator);
        }
        self.scalar()
    }

    fn scalar(&mut self) -> Option<Value> {
        let opening_literal = Literal::scan(self.rest.trim_start_matches('-'), self.comma);
        let number = self.sum()?;
        if self.eat("_") {
            // The base of 52_8 is treated as its name: a bare 52 matches it, and 52_9 does not.
            return Some(Value::Named {
                name: self.sum()?,
                value: Box::new(Value::Scalar(number)),
            });
        }
        // A long decimal counts as rounded only when it was the whole expression.
        if let Some((literal, after)) = opening_literal
            && after.trim_start() == self.rest
            && literal.places >= ROUNDED_DIGITS
            && literal.digits.trim_start_matches('0').len() >= ROUNDED_DIGITS
        {
            let places = literal.places;
            return Some(Value::Rounded { number, places });
        }
        Some(Value::Scalar(number))
    }

    fn list(&mut self, separator: u8) -> Option<Value> {
        let open = self.eat_any(&['(', '[', '{'])?;
        // Where semicolons separate the items, commas are decimal marks.
        let comma = if separator == b';' {
            Comma::GroupOrDecimal
        } else {
            Comma::Separator
        };
        let outer_comma = std::mem::replace(&mut self.comma, comma);
        let items = self.items()?;
        self.comma = outer_comma;
        let close = self.eat_any(&[')', ']', '}'])?;
        match (open, close) {
            ('{', '}') => Some(Value::Set(items)),
            ('{', _) | (_, '}') => None,
            _ => Some(Value::sequence([open, close], items)),
        }
    }

    /// Parses what follows `\begin`. A single column is a tuple, and anything else a list of rows.
    fn matrix(&mut self) -> Option<Value> {
        match self.eat_braced()? {
            "matrix" | "pmatrix" | "bmatrix" => {}
            "array" => {
                let _column_alignment = self.eat_braced()?;
            }
            _ => return None,
        }
        let mut rows = Vec::new();
        while !self.eat("\\end") {
            let mut row = vec![Value::Scalar(self.sum()?)];
            while self.eat("&") {
                row.push(Value::Scalar(self.sum()?));
            }
            rows.push(row);
            self.eat("\\\\");
        }
        self.eat_braced()?;
        if rows.iter().all(|row| row.len() == 1) {
            return Some(Value::sequence(['(', ')'], rows.concat()));
        }
        let rows = rows.into_iter().map(|row| Value::sequence(['[', ']'], row));
        Some(Value::sequence(['[', ']'], rows.collect()))
    }

    fn eat_braced(&mut self) -> Option<&str> {
        let (inside, rest) = braced(self.rest.trim_start())?;
        self.rest = rest;
        Some(inside)
    }
}

fn is_unbounded_interval(value: &Value) -> bool {
    let Value::Sequence(interval) = value else {
        return false;
    };
    let mut ends = interval.items.iter();
    ends.any(|end| matches!(end, Value::Infinity { .. }))
}

/// What separates the items in the bracket that opens `text`. That of `(x + 1)^2` has no items.
fn list_separator(text: &str) -> Option<u8> {
    let mut separator = None;
    let mut depth = 0;
    for byte in text.bytes() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            b';' if depth == 1 => return Some(byte),
            b',' if depth == 1 => separator = Some(byte),
            _ => {}
        }
        if depth <= 0 {
            break;
        }
    }
    separator
}
