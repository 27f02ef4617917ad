//! What values mean when relational operators join them: an interval, a named value, the result of
//! a calculation, or an equation or inequality.

use crate::answer::compare::scalar::Scalar;
use crate::answer::compare::value::{Relation, Value};

/// One side of an equation or an inequality.
pub struct Side<'a> {
    pub written: &'a str,
    pub value: Value,
}

impl Side<'_> {
    fn is_letter(&self) -> bool {
        self.written.chars().count() == 1 && self.written.starts_with(char::is_alphabetic)
    }
}

/// There is one operator between each two sides.
pub fn interpret(mut sides: Vec<Side>, mut operators: Vec<char>) -> Option<Value> {
    // Turning `a > b` into `b < a` leaves only one direction to handle.
    if operators.iter().all(|op| matches!(op, '>' | '≥')) {
        sides.reverse();
        operators.reverse();
        for operator in &mut operators {
            *operator = if *operator == '>' { '<' } else { '≤' };
        }
    }
    match (&sides[..], &operators[..]) {
        ([_], []) | ([_, _], ['∈']) => Some(sides.pop()?.value),
        ([low, x, high], &[lower @ ('<' | '≤'), upper @ ('<' | '≤')]) if x.is_letter() => {
            interval(&low.value, lower, upper, &high.value)
        }
        ([x, high], &[upper @ ('<' | '≤')]) if x.is_letter() && is_bound(&high.value) => {
            interval(&Value::Infinity { negative: true }, '<', upper, &high.value)
        }
        ([low, x], &[lower @ ('<' | '≤')]) if x.is_letter() && is_bound(&low.value) => {
            interval(&low.value, lower, '<', &Value::Infinity { negative: false })
        }
        ([first, .., last], _) if operators.iter().all(|op| *op == '=') => {
            // A chain that ends on a number is a calculation, whatever it starts from.
            if sides.len() > 2 && last.value.scalar().is_some_and(Scalar::is_constant) {
                return Some(last.value.clone());
            }
            equation(first, &last.value)
        }
        ([left, right], &[operator]) => relation(&left.value, operator, &right.value),
        _ => None,
    }
}

/// Whether a value can be the end of an interval, which an expression with a variable cannot.
fn is_bound(value: &Value) -> bool {
    value.scalar().is_none_or(Scalar::is_constant)
}

/// The interval that `low < x ≤ high` describes, given its `lower` and `upper` operators.
fn interval(low: &Value, lower: char, upper: char, high: &Value) -> Option<Value> {
    if !is_bound(low) || !is_bound(high) {
        return None;
    }
    let open = if lower == '≤' { '[' } else { '(' };
    let close = if upper == '≤' { ']' } else { ')' };
    let ends = vec![low.clone(), high.clone()];
    Some(Value::sequence([open, close], ends))
}

fn equation(left: &Side, right: &Value) -> Option<Value> {
    let name = match left.value.scalar() {
        Some(name) if !name.is_constant() && !is_call(left.written) => name,
        // In `2 + 3 = 5` and `f(2) = 5`, the left side only repeats the question.
        _ => return Some(right.clone()),
    };
    // `a + b = 17` states a result, while `2x = 10` and `x + y = 0` are equations.
    let states_result = !left.written.contains(|c: char| c.is_ascii_digit())
        && right.scalar().is_some_and(is_nonzero_constant);
    if is_symbol(left.written) || states_result {
        return Some(Value::Named {
            name: name.clone(),
            value: Box::new(right.clone()),
        });
    }
    relation(&left.value, '=', right)
}

fn is_nonzero_constant(scalar: &Scalar) -> bool {
    scalar.is_constant() && scalar.real() != Some(0.0)
}

/// Whether text is like `f(x)` or `a(2)`. `a(b + c)` is a product.
fn is_call(written: &str) -> bool {
    let arguments = after_first_char(written);
    let names_function =
        written.starts_with(['f', 'g', 'h', 'p', 'P']) || !arguments.contains(char::is_alphabetic);
    names_function && arguments.starts_with('(') && arguments.ends_with(')')
}

/// Whether text is like `x` or `x_1`.
fn is_symbol(written: &str) -> bool {
    let subscript = after_first_char(written);
    subscript.is_empty() || (subscript.starts_with('_') && !subscript.contains(['+', '-', '^']))
}

fn after_first_char(text: &str) -> &str {
    &text[text.ceil_char_boundary(1)..]
}

fn relation(left: &Value, operator: char, right: &Value) -> Option<Value> {
    let difference = left.scalar()?.minus(right.scalar()?)?;
    if difference.is_constant() {
        return None;
    }
    Some(Value::Relation(Relation {
        operator,
        difference,
    }))
}
