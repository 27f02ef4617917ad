//! JSON pointers (RFC 6901) as callers write them: to the answer, and to the fields to ignore.

use serde_json::Value;

use crate::run::{Error, Result, excerpt};

const MAX_POINTER_BYTES: usize = 1000;
const ANY_ITEM: &str = "*";

/// A pointer that is known to be well formed.
#[derive(Clone, Debug)]
pub struct Pointer(String);

impl Pointer {
    fn new(text: &str) -> Result<Self> {
        let mut after_tildes = text.split('~').skip(1);
        let fault = if text.len() > MAX_POINTER_BYTES {
            format!("it is longer than {MAX_POINTER_BYTES} bytes")
        } else if !text.starts_with('/') {
            "start it with a slash, as in /items/0/name".into()
        } else if !after_tildes.all(|rest| rest.starts_with(['0', '1'])) {
            "write a ~ in a name as ~0, and a / as ~1".into()
        } else {
            return Ok(Self(text.into()));
        };
        let text = excerpt(text, 80);
        Err(Error::invalid(format!(
            "`{text}` is not a pointer to a field: {fault}"
        )))
    }

    pub fn to_one_field(text: &str) -> Result<Self> {
        let pointer = Self::new(text)?;
        if pointer.segments().any(|segment| segment == ANY_ITEM) {
            return Err(Error::invalid(
                "must name one field: put an item's number in place of `*`",
            ));
        }
        Ok(pointer)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn segments(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').skip(1)
    }

    /// Whether it names the field at `pointer`, or one that holds it.
    fn covers(&self, pointer: &str) -> bool {
        let mut theirs = pointer.split('/').skip(1);
        self.segments().all(|ours| {
            theirs
                .next()
                .is_some_and(|their| ours == ANY_ITEM || ours == their)
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct IgnoredFields(Vec<Pointer>);

impl IgnoredFields {
    pub fn new(pointers: &[String]) -> Result<Self> {
        let pointers = pointers.iter().map(|text| Pointer::new(text));
        Ok(Self(pointers.collect::<Result<_>>()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `leaf`, which is at `pointer`, is ignored. An empty list is when its items would be,
    /// since having none is no disagreement about anything that counts.
    pub fn contains(&self, pointer: &str, leaf: &Value) -> bool {
        if self.is_empty() {
            return false;
        }
        let first_item;
        let pointer = if leaf.is_array() {
            first_item = format!("{pointer}/0");
            &first_item
        } else {
            pointer
        };
        self.0.iter().any(|ignored| ignored.covers(pointer))
    }

    /// `value`, which is at `pointer`, without its ignored fields.
    pub fn removed_from(&self, value: &Value, pointer: &str) -> Value {
        let kept = |name: &str, child: &Value| {
            let pointer = format!("{pointer}/{}", escaped(name));
            let is_ignored = self.0.iter().any(|ignored| ignored.covers(&pointer));
            (!is_ignored).then(|| self.removed_from(child, &pointer))
        };
        match value {
            Value::Object(fields) => fields
                .iter()
                .filter_map(|(name, child)| Some((name.clone(), kept(name, child)?)))
                .collect(),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .filter_map(|(index, item)| kept(&index.to_string(), item))
                .collect(),
            scalar => scalar.clone(),
        }
    }
}

/// The scalars, empty lists and empty objects in `value`, which is at `root`, by their pointers.
pub fn leaves<'a>(value: &'a Value, root: &str) -> Vec<(String, &'a Value)> {
    let mut found = Vec::new();
    collect_leaves(value, root.into(), &mut found);
    found
}

fn collect_leaves<'a>(value: &'a Value, pointer: String, found: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (name, child) in fields {
                collect_leaves(child, format!("{pointer}/{}", escaped(name)), found);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                collect_leaves(item, format!("{pointer}/{index}"), found);
            }
        }
        leaf => found.push((pointer, leaf)),
    }
}

/// Whether the value's pointers are few and short enough to be written out. A long name over a
/// long list would otherwise take memory that grows with their product.
pub fn is_of_modest_size(value: &Value) -> bool {
    const MAX_POINTERS_BYTES: usize = 1 << 20;
    pointers_bytes(value, 0) <= MAX_POINTERS_BYTES
}

fn pointers_bytes(value: &Value, own_bytes: usize) -> usize {
    /// A slash and an item's number, roughly.
    const STEP_BYTES: usize = 4;
    let below: usize = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, child)| pointers_bytes(child, own_bytes + STEP_BYTES + name.len()))
            .sum(),
        Value::Array(items) => items
            .iter()
            .map(|item| pointers_bytes(item, own_bytes + STEP_BYTES))
            .sum(),
        _ => 0,
    };
    own_bytes + below
}

fn escaped(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}
