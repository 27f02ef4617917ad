//! Parses what is built from expressions: lists, equations, inequalities, tuples, intervals, sets and matrices.
//! It never backtracks, so the time is bounded by the length times the capped depth.

use super::expression::Parser;
use super::literal::{Comma, Literal};
use super::notation::braced;
use super::scalar::Scalar;
use super::value::Value;

/// A decimal with this many places, and as many significant digits, may stand for a value that rounds to it.
const ROUNDED_DIGITS: usize = 6;

/// The value of a whole formula in plain notation.
pub fn formula(text: &str, comma: Comma) -> Option<Value> {
    let pass = |lower_sign| {
        let mut parser = Parser::new(text, comma)?;
        parser.lower_sign = lower_sign;
        let items = parser.items()?;
        parser.peek().is_none().then(|| collection(items))
    };
    let upper = pass(false)?;
    if !text.contains(['±', '∓']) {
        return Some(upper);
    }
    // With two signs in one item, it is not known whether they vary together.
    if text
        .split([',', ';'])
        .any(|item| item.matches('±').count() > 1)
    {
        return None;
    }
    let members = |value| {
        if let Value::Set(members) = value {
            members
        } else {
            vec![value]
        }
    };
    let mut all = members(upper);
    for member in members(pass(true)?) {
        if !all.iter().any(|known| known.same(&member)) {
            all.push(member);
        }
    }
    Some(collection(all))
}

/// What items without brackets mean: one value, a tuple (`x = 1, y = 2`) or a set.
fn collection(mut items: Vec<Value>) -> Value {
    if items.len() == 1 {
        return items.remove(0);
    }
    let name = |item: &Value| {
        if let Value::Named { name, .. } = item {
            Some(name.clone())
        } else {
            None
        }
    };
    let names: Option<Vec<_>> = items.iter().map(name).collect();
    if names.is_some_and(|names| names.windows(2).any(|pair| !pair[0].same(&pair[1]))) {
        return Value::Sequence {
            brackets: ['(', ')'],
            items,
        };
    }
    Value::Set(items)
}

impl Parser<'_> {
    fn items(&mut self) -> Option<Vec<Value>> {
        let mut items = vec![self.nested(Self::statement)?];
        let mut alternatives = true;
        loop {
            let punctuated = self.eat_any(&[',', ';']).is_some();
            self.peek();
            let conjunction = self.conjunction();
            if !conjunction.is_some_and(|word| self.eat(word)) && !punctuated {
                break;
            }
            alternatives &= matches!(conjunction, Some("or " | "ou "));
            items.push(self.nested(Self::statement)?);
        }
        let unbounded = |item: &Value| matches!(item, Value::Sequence { items, .. } if items.iter().any(|end| matches!(end, Value::Infinity { .. })));
        Some(
            if alternatives && items.len() > 1 && items.iter().any(unbounded) {
                vec![Value::Union(items)]
            } else {
                items
            },
        )
    }

    fn statement(&mut self) -> Option<Value> {
        let mut sides = Vec::new();
        let mut operators = Vec::new();
        loop {
            let start = self.rest;
            let value = self.union()?;
            sides.push((start[..start.len() - self.rest.len()].trim(), value));
            match self.eat_any(&['=', '<', '>', '≤', '≥', '≠', '∈']) {
                Some(operator) => operators.push(operator),
                None => break,
            }
        }
        if operators
            .iter()
            .all(|operator| matches!(operator, '>' | '≥'))
        {
            sides.reverse();
            operators = operators
                .iter()
                .rev()
                .map(|operator| if *operator == '>' { '<' } else { '≤' })
                .collect();
        }
        let is_letter =
            |text: &str| text.chars().count() == 1 && text.starts_with(char::is_alphabetic);
        let is_bound = |value: &Value| value.scalar().is_none_or(Scalar::is_constant);
        let interval = |open: char, low: &Value, high: &Value, close: char| {
            let brackets = [
                if open == '≤' { '[' } else { '(' },
                if close == '≤' { ']' } else { ')' },
            ];
            (is_bound(low) && is_bound(high)).then(|| Value::Sequence {
                brackets,
                items: vec![low.clone(), high.clone()],
            })
        };
        match (&sides[..], &operators[..]) {
            ([_], []) | ([_, _], ['∈']) => sides.pop().map(|(_, value)| value),
            ([(_, low), (x, _), (_, high)], [a @ ('<' | '≤'), b @ ('<' | '≤')]) if is_letter(x) => {
                interval(*a, low, high, *b)
            }
            ([(x, _), (_, high)], [b @ ('<' | '≤')]) if is_letter(x) && is_bound(high) => {
                interval('<', &Value::Infinity { negative: true }, high, *b)
            }
            ([(_, low), (x, _)], [a @ ('<' | '≤')]) if is_letter(x) && is_bound(low) => {
                interval(*a, low, &Value::Infinity { negative: false }, '<')
            }
            ([(written, left), .., (_, right)], _)
                if operators.iter().all(|operator| *operator == '=') =>
            {
                // A chain is a calculation, whatever it starts from.
                let calculated = sides.len() > 2 && right.scalar().is_some_and(Scalar::is_constant);
                if calculated {
                    Some(right.clone())
                } else {
                    equation(written, left, right)
                }
            }
            ([(_, left), (_, right)], [operator]) => relation(*operator, left, right),
            _ => None,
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
        for (token, negative) in [("∞", false), ("+∞", false), ("-∞", true), ("- ∞", true)]
        {
            if self.eat(token) {
                return Some(Value::Infinity { negative });
            }
        }
        if self.eat("∅") || self.eat("{}") {
            return Some(Value::Set(Vec::new()));
        }
        if self.eat("\\begin") {
            return self.matrix();
        }
        if opens_list(self.rest) {
            return self.list();
        }
        let literal = Literal::scan(self.rest.trim_start_matches('-'), self.comma);
        let number = self.sum()?;
        if self.eat("_") {
            // The base of 52_8 is treated as its name: a bare 52 matches it, and 52_9 does not.
            return Some(Value::Named {
                name: self.sum()?,
                value: Box::new(Value::Scalar(number)),
            });
        }
        Some(match literal {
            Some((Literal { digits, places }, after))
                if after.trim_start() == self.rest
                    && places.min(digits.trim_start_matches('0').len()) >= ROUNDED_DIGITS =>
            {
                Value::Rounded {
                    number,
                    half_step: 0.5 * 0.1_f64.powi(places as i32),
                }
            }
            _ => Value::Scalar(number),
        })
    }

    fn list(&mut self) -> Option<Value> {
        let open = self.eat_any(&['(', '[', '{'])?;
        let outer = std::mem::replace(&mut self.comma, Comma::Separator);
        let items = self.items()?;
        self.comma = outer;
        match (open, self.eat_any(&[')', ']', '}'])?) {
            ('{', '}') => Some(Value::Set(items)),
            ('{', _) | (_, '}') => None,
            (open, close) => Some(Value::Sequence {
                brackets: [open, close],
                items,
            }),
        }
    }

    /// A single column is a tuple; anything else is a list of rows.
    fn matrix(&mut self) -> Option<Value> {
        let environment = self
            .group()
            .filter(|name| matches!(*name, "matrix" | "pmatrix" | "bmatrix" | "array"))?;
        if environment == "array" {
            self.group()?;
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
        self.group()?;
        if rows.iter().all(|row| row.len() == 1) {
            return Some(Value::Sequence {
                brackets: ['(', ')'],
                items: rows.concat(),
            });
        }
        let list = |items| Value::Sequence {
            brackets: ['[', ']'],
            items,
        };
        Some(list(rows.into_iter().map(list).collect()))
    }

    fn group(&mut self) -> Option<&str> {
        let (inside, rest) = braced(self.rest.trim_start())?;
        self.rest = rest;
        Some(inside)
    }
}

/// Whether the bracket that opens `text` holds a separator of its own, unlike those of `(x + 1)^2`.
fn opens_list(text: &str) -> bool {
    let mut depth = 0;
    for byte in text.bytes() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            b',' | b';' if depth == 1 => return true,
            _ => {}
        }
        if depth <= 0 {
            break;
        }
    }
    false
}

fn equation(written: &str, left: &Value, right: &Value) -> Option<Value> {
    let Some(name) = left.scalar().filter(|name| !name.is_constant()) else {
        return Some(right.clone());
    };
    let mut after_letter = written.chars();
    after_letter.next();
    let rest = after_letter.as_str();
    let names_function =
        written.starts_with(['f', 'g', 'h', 'p', 'P']) || !rest.contains(char::is_alphabetic);
    let is_call = names_function && rest.starts_with('(') && rest.ends_with(')');
    let is_symbol = rest.is_empty() || rest.starts_with('_') && !rest.contains(['+', '-', '^']);
    // a + b = 17 states a result, where 2x = 10 and x + y = 0 are equations.
    let states_result = !written.contains(|c: char| c.is_ascii_digit())
        && right
            .scalar()
            .is_some_and(|value| value.is_constant() && value.real() != Some(0.0));
    if is_call {
        Some(right.clone())
    } else if is_symbol || states_result {
        Some(Value::Named {
            name: name.clone(),
            value: Box::new(right.clone()),
        })
    } else {
        relation('=', left, right)
    }
}

fn relation(operator: char, left: &Value, right: &Value) -> Option<Value> {
    let difference = left
        .scalar()?
        .minus(right.scalar()?)
        .filter(|difference| !difference.is_constant())?;
    Some(Value::Relation {
        operator,
        difference,
    })
}
