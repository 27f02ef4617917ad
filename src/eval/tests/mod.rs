//! Tests of `eval`, which need no model and no key.

mod evaluation;
mod fixture;
mod grading;
mod recording;
mod statistics;
