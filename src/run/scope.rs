//! What belongs to one invocation alone: its span, its warnings and what it ran out of.
//!
//! Warnings and shortages are passed up to the invocations that enclose this one, and never
//! sideways. So a process reports what went wrong in any step, and no step is affected by another.

use std::iter::successors;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use tracing::Span;

use crate::sync::lock;

const MAX_WARNINGS: usize = 64;

/// What an invocation ran out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Budget,
    Deadline,
}

pub struct Scope {
    pub id: u32,
    /// `plugin/function`.
    pub function: Arc<str>,
    pub span: Span,
    parent: Option<Arc<Scope>>,
    shortage: OnceLock<Shortage>,
    warnings: Mutex<Vec<String>>,
}

impl Scope {
    pub fn new(id: u32, function: Arc<str>, span: Span, parent: Option<Arc<Scope>>) -> Arc<Self> {
        Arc::new(Self {
            id,
            function,
            span,
            parent,
            shortage: OnceLock::new(),
            warnings: Mutex::default(),
        })
    }

    /// The first shortage that a scope hears of is the one that it keeps.
    pub fn add_shortage(&self, shortage: Shortage) {
        for scope in self.with_ancestors() {
            scope.shortage.get_or_init(|| shortage);
        }
    }

    pub fn shortage(&self) -> Option<Shortage> {
        self.shortage.get().copied()
    }

    pub fn add_warning(&self, warning: String) {
        for scope in self.with_ancestors() {
            let mut warnings = scope.lock_warnings();
            if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
                warnings.push(warning.clone());
            }
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        self.lock_warnings().clone()
    }

    fn with_ancestors(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |scope| scope.parent.as_deref())
    }

    fn lock_warnings(&self) -> MutexGuard<'_, Vec<String>> {
        lock(&self.warnings)
    }
}
