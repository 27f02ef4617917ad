//! A capability is a typed function, declared once. Every front is a view of the [`Registry`], and admits its runs
//! through the one [`Door`].

mod arguments;
mod door;
mod function;
mod registry;
mod schema;
#[cfg(test)]
mod tests;

pub use arguments::Arguments;
pub use door::{Door, Envelope, Failure, Progress, Run};
pub use function::{Function, Handle, Info, Plugin};
pub use registry::{Ceilings, Entry, Registry};
pub use schema::{input_schema, output_schema};
