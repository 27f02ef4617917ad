//! A capability is a typed function, declared once. Every front is a view of the [`Registry`], and
//! starts its runs through the one [`Admission`].

mod admission;
mod arguments;
mod execution;
mod function;
mod registry;
mod schema;
mod tag;
#[cfg(test)]
mod tests;
mod validation;
mod walk;
mod written;

pub use admission::Admission;
pub use arguments::Arguments;
pub use execution::{AdmittedRun, Envelope, Failure, GRACE_PERIOD, Progress, RunStream};
pub use function::{Function, Info, Plugin, Schemas, StrategyInfo};
pub use registry::{Entry, Handle, Registry};
pub use schema::{input_schema, output_schema};
pub use tag::{Ceilings, Tag};
pub use written::{read_value, split_arguments, unquote};
