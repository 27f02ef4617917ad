//! What an answer means, and when two meanings are the same. The relation is reflexive and symmetric.

use super::Kind;
use super::scalar::Scalar;

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Scalar),
    /// A decimal long enough to stand for any non-decimal value that rounds to it.
    Rounded {
        number: Scalar,
        half_step: f64,
    },
    /// Equal to both `points` and `share`, since a question may ask for either.
    Percent {
        points: Scalar,
        share: Scalar,
    },
    Infinity {
        negative: bool,
    },
    /// A tuple, an interval, a vector, or a matrix as its rows.
    Sequence {
        brackets: [char; 2],
        items: Vec<Value>,
    },
    Set(Vec<Value>),
    Union(Vec<Value>),
    /// `x = 5` or `a + b = 5`, which a bare `5` also matches.
    Named {
        name: Scalar,
        value: Box<Value>,
    },
    /// `difference` compared with zero by `=`, `≠`, `<` or `≤`.
    Relation {
        operator: char,
        difference: Scalar,
    },
    Choice(char),
    /// A yes or a no, with any figure that it asserts.
    Verdict {
        yes: bool,
        figure: Option<Box<Value>>,
    },
    /// Words without their case, or a formula that could not be evaluated, without its spacing.
    Text(String),
    Json(String),
}

impl Value {
    pub fn same(&self, other: &Self) -> bool {
        use Value::{
            Choice, Infinity, Json, Named, Percent, Relation, Rounded, Sequence, Set, Text, Union,
        };
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b))
            | (Rounded { number: a, .. }, Rounded { number: b, .. })
            | (Percent { points: a, .. }, Percent { points: b, .. }) => a.same(b),
            (Rounded { number, half_step }, Self::Scalar(value))
            | (Self::Scalar(value), Rounded { number, half_step }) => {
                number.same(value) || rounds_to(value, number, *half_step)
            }
            (Percent { points, share }, Self::Scalar(value))
            | (Self::Scalar(value), Percent { points, share }) => {
                points.same(value) || share.same(value)
            }
            (Infinity { negative: a }, Infinity { negative: b }) => a == b,
            (
                Sequence {
                    brackets: ours,
                    items: a,
                },
                Sequence {
                    brackets: theirs,
                    items: b,
                },
            ) => ours == theirs && a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same(b)),
            (Set(a), Set(b)) | (Union(a), Union(b)) => same_members(a, b),
            (
                Named {
                    name: ours,
                    value: a,
                },
                Named {
                    name: theirs,
                    value: b,
                },
            ) if ours.same(theirs) => a.same(b),
            (Named { .. } | Relation { .. }, Named { .. } | Relation { .. }) => {
                let relations = self.relation().zip(other.relation());
                relations.is_some_and(|((ours, a), (theirs, b))| {
                    ours == theirs && (a.same(&b) || a.proportional(&b, matches!(ours, '<' | '≤')))
                })
            }
            (Named { value, .. }, bare) | (bare, Named { value, .. }) => value.same(bare),
            (Choice(a), Choice(b)) => a == b,
            (
                Self::Verdict {
                    yes: ours,
                    figure: a,
                },
                Self::Verdict {
                    yes: theirs,
                    figure: b,
                },
            ) => ours == theirs && a.as_ref().zip(b.as_ref()).is_none_or(|(a, b)| a.same(b)),
            (Text(a), Text(b)) | (Json(a), Json(b)) => a == b,
            _ => false,
        }
    }

    /// The one number or expression that this is.
    pub fn scalar(&self) -> Option<&Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Rounded { number: scalar, .. } => Some(scalar),
            _ => None,
        }
    }

    /// The kind of reading that finds answers like this one.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Scalar(scalar) if scalar.real().is_some() => Kind::Number,
            Self::Rounded { .. } | Self::Percent { .. } => Kind::Number,
            Self::Choice(_) => Kind::Choice,
            Self::Text(_) | Self::Verdict { .. } => Kind::Text,
            Self::Json(_) => Kind::Json,
            _ => Kind::Math,
        }
    }

    fn relation(&self) -> Option<(char, Scalar)> {
        match self {
            Self::Relation {
                operator,
                difference,
            } => Some((*operator, difference.clone())),
            Self::Named { name, value } => Some(('=', name.minus(value.scalar()?)?)),
            _ => None,
        }
    }
}

fn rounds_to(value: &Scalar, rounded: &Scalar, half_step: f64) -> bool {
    let whole = value.exact().is_some_and(|number| number.is_integer());
    !whole
        && value
            .real()
            .zip(rounded.real())
            .is_some_and(|(a, b)| (a - b).abs() + a.abs() * 1e-15 < half_step)
}

/// Compares each pair once, so that nested sets cost no more than the product of their sizes.
fn same_members(a: &[Value], b: &[Value]) -> bool {
    if a.len() != b.len() {
        return false;
    }
    let mut partners = vec![0_usize; b.len()];
    let mut degrees = Vec::with_capacity(a.len());
    for ours in a {
        let matching = b
            .iter()
            .zip(&mut partners)
            .filter(|(theirs, _)| ours.same(theirs));
        match matching.map(|(_, count)| *count += 1).count() {
            0 => return false,
            degree => degrees.push(degree),
        }
    }
    // Comparing the counts of partners tells 1, 1, 2 from 1, 2, 2.
    degrees.sort_unstable();
    partners.sort_unstable();
    degrees == partners
        && degrees
            .chunk_by(|x, y| x == y)
            .all(|run| run.len().is_multiple_of(run[0]))
}
