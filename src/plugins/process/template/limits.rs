//! Bounds the time and the memory that a template may use.
//!
//! Every operand, and all that goes into or comes out of a filter, is measured in full and paid for
//! in fuel. So no instruction meets a value larger than [`MAX_SIZE`], and the clock is read between
//! any two instructions that are slow.

use std::fmt;
use std::time::Instant;

use minijinja::value::{Object, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};

use crate::run::Ctx;

/// The largest size of one value: its text in bytes, and [`ITEM_SIZE`] for each item.
pub const MAX_SIZE: usize = 16 << 20;
const ITEM_SIZE: usize = 32;
const MAX_DEPTH: usize = 64;
/// The fuel for one template. A unit pays for one instruction or for [`BYTES_PER_FUEL`] of data.
pub const FUEL: u64 = 1 << 20;
const BYTES_PER_FUEL: usize = 64;

/// The name of [`meter`] as a filter.
pub const METER: &str = "meter";
/// The name of [`require_number`] as a filter.
pub const REQUIRE_NUMBER: &str = "require_number";
/// The variable that holds the [`RunState`]. No template can spell this name.
pub const RUN_STATE: &str = "#run";

/// What filters and functions need to know of the run that a template belongs to.
pub struct RunState {
    pub cx: Ctx,
    /// When the run's time for templates is used up.
    pub deadline: Instant,
}

impl fmt::Debug for RunState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(RUN_STATE)
    }
}

impl Object for RunState {}

pub fn with_run<T>(state: &State, read: impl FnOnce(&RunState) -> T) -> Result<T, Error> {
    let variable = state.lookup(RUN_STATE).unwrap_or_default();
    match variable.downcast_object_ref() {
        Some(run) => Ok(read(run)),
        None => Err(invalid_operation("the template has no run")),
    }
}

/// Pays for `value` and passes it on. An undefined value is allowed, so that `if` and `or` can
/// test for it.
pub fn meter(state: &State, value: Value) -> Result<Value, Error> {
    let size = if value.is_undefined() {
        0
    } else {
        measure(&value)?
    };
    pay(state, size)?;
    Ok(value)
}

/// Guards the operands of `*`, which would otherwise repeat a text or a list any number of times.
pub fn require_number(value: Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::Number | ValueKind::Bool => Ok(value),
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        kind => Err(invalid_operation(format!(
            "`*` multiplies numbers only, and was given a {kind}"
        ))),
    }
}

/// Pays for a filter before it runs. The first of `arguments` is the filter's input.
pub fn pay_for_filter(state: &State, name: &str, arguments: &[Value]) -> Result<(), Error> {
    pay(state, filter_cost(name, arguments)?)
}

/// A filter may use its other arguments once for each part of its input, so their sizes multiply.
fn filter_cost(name: &str, arguments: &[Value]) -> Result<usize, Error> {
    // `default` only chooses between its arguments, and its input may be undefined.
    if name == "default" {
        return Ok(0);
    }
    let Some((input, others)) = arguments.split_first() else {
        return Ok(0);
    };
    let mut others_size = 0;
    for argument in others {
        others_size += measure(argument)?;
    }
    // `split` may turn each byte into an item before its output can be measured.
    let growth = if name == "split" { ITEM_SIZE } else { 1 };
    Ok(measure(input)?.saturating_mul(growth + others_size / BYTES_PER_FUEL))
}

fn pay(state: &State, bytes: usize) -> Result<(), Error> {
    let deadline = with_run(state, |run| run.deadline)?;
    if Instant::now() >= deadline {
        return Err(ErrorKind::OutOfFuel.into());
    }
    state.consume_fuel(bytes.div_ceil(BYTES_PER_FUEL) as u64)
}

/// The size that `value` would have with every shared or lazy part written out. Fails as soon as
/// it passes a limit, and on an undefined part.
pub fn measure(value: &Value) -> Result<usize, Error> {
    let mut total = 0;
    add_size(value, 0, &mut total)?;
    Ok(total)
}

fn add_size(value: &Value, depth: usize, total: &mut usize) -> Result<(), Error> {
    *total += ITEM_SIZE + value.as_str().map_or(0, str::len);
    if *total > MAX_SIZE || depth > MAX_DEPTH {
        return Err(invalid_operation(format!(
            "a value is over the limit of {} MiB or {MAX_DEPTH} levels",
            MAX_SIZE >> 20
        )));
    }
    match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::Invalid => return Err(invalid_operation("a value could not be computed")),
        ValueKind::Seq | ValueKind::Iterable => {
            for item in value.try_iter()? {
                add_size(&item, depth + 1, total)?;
            }
        }
        ValueKind::Map => {
            let pairs = value.as_object().and_then(|map| map.try_iter_pairs());
            for (key, item) in pairs.into_iter().flatten() {
                add_size(&key, depth + 1, total)?;
                add_size(&item, depth + 1, total)?;
            }
        }
        _ => {}
    }
    Ok(())
}

pub fn invalid_operation(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}
