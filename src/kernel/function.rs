//! What a plugin's author writes.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use crate::run::{Ctx, Result};

/// Doc comments on the fields of `Input` and `Output` are published, and read by people and by models.
pub trait Function: Send + Sync + 'static {
    const INFO: Info;
    type Input: DeserializeOwned + ToSchema + Send;
    type Output: Serialize + ToSchema + Send;

    fn call(
        &self,
        cx: &Ctx,
        input: Self::Input,
    ) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// A named group of functions.
#[derive(Clone, Copy, Debug)]
pub struct Plugin {
    pub name: &'static str,
    pub description: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Info {
    pub plugin: Plugin,
    pub name: &'static str,
    pub description: &'static str,
    /// Arguments that work as they stand, as JSON.
    pub example: &'static str,
    /// Other `plugin/function` names.
    pub aliases: &'static [&'static str],
    /// Other names for arguments, each before the name that it stands for.
    pub argument_aliases: &'static [(&'static str, &'static str)],
    /// Whether a call may store or delete something.
    pub writes: bool,
}

impl Info {
    pub const fn new(
        plugin: Plugin,
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self {
            plugin,
            name,
            description,
            example,
            aliases: &[],
            argument_aliases: &[],
            writes: false,
        }
    }
}

/// A registered function, for another to invoke with its own types.
pub struct Handle<F> {
    pub(super) function: Arc<F>,
    pub(super) id: Arc<str>,
}

impl<F: Function> Handle<F> {
    /// Runs inside the caller's budget and event stream.
    pub async fn call(&self, cx: &Ctx, input: F::Input) -> Result<F::Output> {
        // Boxed, so that a caller's future is not as large as every function that it might invoke.
        Box::pin(self.function.call(&cx.child(self.id.clone()), input)).await
    }
}
