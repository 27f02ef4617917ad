//! A capability is a typed function, declared once. Every front is a view of the [`Registry`], and
//! starts its runs through the one [`Admission`].

mod admission;
mod arguments;
mod execution;
mod function;
mod registry;
mod reporter;
mod schema;
mod stored;
mod tag;
#[cfg(test)]
mod tests;
mod validation;
mod walk;
mod written;

pub use admission::Admission;
pub use arguments::Arguments;
pub use execution::{AdmittedRun, Envelope, Failure, GRACE_PERIOD, Progress};
pub use function::{Function, Info, Plugin, Schemas, StrategyInfo};
pub use registry::{Entry, Handle, Registry};
pub use schema::{input_schema, output_schema};
pub use stored::{Idempotency, Keep, RunState, RunStorage, StoredRun, StoredRuns};
pub use tag::{Ceilings, Tag};
pub use written::{read_value, split_arguments, unquote};
