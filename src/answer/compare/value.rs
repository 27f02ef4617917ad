//! What an answer means, and when two meanings are the same. That relation is reflexive and
//! symmetric.

use super::kind::Kind;
use super::rounding::rounds_to;
use super::scalar::Scalar;

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Scalar),
    /// A decimal long enough to stand for any non-decimal value that rounds to it.
    Rounded {
        number: Scalar,
        places: usize,
    },
    /// `25%` is equal to both its `points` (25) and its `share` (0.25), since a question may ask
    /// for either.
    Percent {
        points: Scalar,
        share: Scalar,
    },
    Infinity {
        negative: bool,
    },
    /// A tuple, an interval, a vector, or a matrix as its rows.
    Sequence(Sequence),
    Set(Vec<Value>),
    Union(Vec<Value>),
    /// `x = 5` or `a + b = 5`, which a bare `5` also matches.
    Named {
        name: Scalar,
        value: Box<Value>,
    },
    Relation(Relation),
    /// The letters of one or more options, in order.
    Choice(String),
    /// A yes or a no, with any figure that it asserts.
    YesNo {
        yes: bool,
        figure: Option<Box<Value>>,
    },
    /// Words without their case, or a formula that could not be evaluated, without its spacing.
    Text(String),
    Json(String),
}

/// Items whose order and brackets both count.
#[derive(Clone, Debug)]
pub struct Sequence {
    pub brackets: [char; 2],
    pub items: Vec<Value>,
}

/// An equation or an inequality, as the difference of its sides compared with zero.
#[derive(Clone, Debug)]
pub struct Relation {
    /// One of `=`, `≠`, `<` and `≤`.
    pub operator: char,
    pub difference: Scalar,
}

impl Value {
    pub fn sequence(brackets: [char; 2], items: Vec<Value>) -> Self {
        Self::Sequence(Sequence { brackets, items })
    }

    pub fn same(&self, other: &Self) -> bool {
        use Value::{Choice, Infinity, Json, Named, Percent, Rounded, Set, Text, Union, YesNo};
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b))
            | (Rounded { number: a, .. }, Rounded { number: b, .. })
            | (Percent { points: a, .. }, Percent { points: b, .. }) => a.same(b),
            (Rounded { number, places }, Self::Scalar(value))
            | (Self::Scalar(value), Rounded { number, places }) => {
                number.same(value) || rounds_to(value, number, *places)
            }
            (Percent { points, share }, Self::Scalar(value))
            | (Self::Scalar(value), Percent { points, share }) => {
                points.same(value) || share.same(value)
            }
            (Infinity { negative: a }, Infinity { negative: b }) => a == b,
            (Self::Sequence(a), Self::Sequence(b)) => a.same(b),
            (Set(a), Set(b)) | (Union(a), Union(b)) => same_members(a, b),
            (Named { name: x, value: a }, Named { name: y, value: b }) if x.same(y) => a.same(b),
            (Named { .. } | Self::Relation(_), Named { .. } | Self::Relation(_)) => {
                match (self.to_relation(), other.to_relation()) {
                    (Some(a), Some(b)) => a.same(&b),
                    _ => false,
                }
            }
            (Named { value, .. }, bare) | (bare, Named { value, .. }) => value.same(bare),

            (YesNo { yes: x, figure: a }, YesNo { yes: y, figure: b }) => match (a, b) {
                (Some(a), Some(b)) => x == y && a.same(b),
                _ => x == y,
            },
            (Choice(a), Choice(b)) | (Text(a), Text(b)) | (Json(a), Json(b)) => a == b,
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
            Self::Text(_) | Self::YesNo { .. } => Kind::Text,
            Self::Json(_) => Kind::Json,
            _ => Kind::Math,
        }
    }

    fn to_relation(&self) -> Option<Relation> {
        match self {
            Self::Relation(relation) => Some(relation.clone()),
            Self::Named { name, value } => Some(Relation {
                operator: '=',
                difference: name.minus(value.scalar()?)?,
            }),
            _ => None,
        }
    }
}

impl Sequence {
    fn same(&self, other: &Self) -> bool {
        if self.brackets != other.brackets || self.items.len() != other.items.len() {
            return false;
        }
        // Names make the order needless: `x = 1, y = 2` is `y = 2, x = 1`.
        let mut all_items = self.items.iter().chain(&other.items);
        if all_items.all(|item| matches!(item, Value::Named { .. })) {
            return same_members(&self.items, &other.items);
        }
        self.items.iter().zip(&other.items).all(|(a, b)| a.same(b))
    }
}

impl Relation {
    fn same(&self, other: &Self) -> bool {
        if self.operator != other.operator {
            return false;
        }
        let (ours, theirs) = (&self.difference, &other.difference);
        if ours.same(theirs) {
            return true;
        }
        match self.operator {
            '<' | '≤' => ours.is_positive_multiple_of(theirs),
            _ => ours.is_multiple_of(theirs),
        }
    }
}

/// Compares each pair once, so that nested sets cost no more than the product of their sizes.
fn same_members(ours: &[Value], theirs: &[Value]) -> bool {
    if ours.len() != theirs.len() {
        return false;
    }
    // For each member, how many members of the other set it equals.
    let mut our_counts = vec![0_usize; ours.len()];
    let mut their_counts = vec![0_usize; theirs.len()];
    for (i, our_member) in ours.iter().enumerate() {
        for (j, their_member) in theirs.iter().enumerate() {
            if our_member.same(their_member) {
                our_counts[i] += 1;
                their_counts[j] += 1;
            }
        }
        if our_counts[i] == 0 {
            return false;
        }
    }
    // In equal sets, a value that is there n times gives n counts of n on each side. That tells
    // 1, 1, 2 from 1, 2, 2.
    our_counts.sort_unstable();
    their_counts.sort_unstable();
    our_counts == their_counts
        && our_counts
            .chunk_by(|a, b| a == b)
            .all(|counts| counts.len().is_multiple_of(counts[0]))
}
