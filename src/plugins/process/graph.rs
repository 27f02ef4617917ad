//! A process once it is checked: its templates are compiled and its edges are resolved.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::template::Template;
use crate::kernel::{Entry, Registry};
use crate::run::{Error, Result, excerpt};

pub struct Graph {
    /// Never empty.
    pub steps: Vec<Step>,
    pub result: Option<Arc<Template>>,
    pub max_steps: usize,
}

pub struct Step {
    pub id: String,
    pub call: Arc<Template>,
    pub args: Arc<Template>,
    pub args_from: Option<Arc<Template>>,
    pub optional: bool,
    pub next: Vec<Edge>,
}

pub struct Edge {
    pub when: Option<Arc<Template>>,
    /// An index into the graph's steps.
    pub to: usize,
}

impl Graph {
    /// Fails on a name that `input` lacks and that the graph is sure to read.
    pub fn check_input(&self, input: &Map<String, Value>) -> Result<()> {
        let mut step = &self.steps[0];
        // The edges may form a loop, so the number of turns is bounded.
        for _ in 0..self.steps.len() {
            step.check_input(input)
                .map_err(|error| error.at(step_label(&step.id)))?;
            match step.next.first() {
                Some(edge) if edge.when.is_none() => step = &self.steps[edge.to],
                _ => break,
            }
        }
        match &self.result {
            Some(result) => result
                .check_input(input)
                .map_err(|error| error.at("result")),
            None => Ok(()),
        }
    }

    /// The steps, other than the first, that no edge leads to.
    pub fn orphans(&self) -> impl Iterator<Item = &Step> {
        (1..self.steps.len())
            .filter(|index| !self.has_edge_to(*index))
            .map(|index| &self.steps[index])
    }

    fn has_edge_to(&self, index: usize) -> bool {
        let mut edges = self.steps.iter().flat_map(|step| &step.next);
        edges.any(|edge| edge.to == index)
    }
}

impl Step {
    /// Of the edges' conditions, only the first is sure to be read.
    fn check_input(&self, input: &Map<String, Value>) -> Result<()> {
        self.call.check_input(input)?;
        self.args.check_input(input)?;
        if let Some(args_from) = &self.args_from {
            args_from.check_input(input)?;
        }
        if let Some(condition) = self.next.first().and_then(|edge| edge.when.as_ref()) {
            condition.check_input(input)?;
        }
        Ok(())
    }
}

/// How a message names a step.
pub fn step_label(id: &str) -> String {
    format!("step `{}`", excerpt(id, 64))
}

/// An unknown function is invalid input here, where the registry would report it as not found.
pub fn find_function<'a>(registry: &'a Registry, name: &str) -> Result<&'a Arc<Entry>> {
    registry
        .find(name)
        .map_err(|error| Error::invalid(error.detail).at("call"))
}
