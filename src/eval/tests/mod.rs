//! Tests of `eval`, which need no model and no key.

mod advice;
mod evaluation;
pub(super) mod fixture;
mod grading;
mod models;
mod recording;
mod statistics;
