//! The functions by name, each with its type erased once.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use tracing::Instrument;

use super::arguments::Arguments;
use super::function::{Function, Info, Plugin, Schemas, StrategyInfo};
use super::schema::{input_schema, output_schema};
use super::tag::Ceilings;
use crate::run::{Budget, Ctx, Error, ErrorKind, Result, Usage, excerpt};

/// A function's output as JSON.
pub type Json = Box<RawValue>;
/// Work that does nothing until it is awaited.
pub type Invocation<T = Json> = BoxFuture<'static, Result<T>>;

/// A clone holds the functions registered so far, which is how one function can hold others without
/// a cycle.
#[derive(Clone)]
pub struct Registry {
    entries: Vec<Arc<Entry>>,
    ceilings: Ceilings,
}

/// A registered function.
pub struct Entry {
    pub info: Info,
    /// `plugin/function`.
    pub id: Arc<str>,
    /// `plugin__function`: the operation id, and the tool's name for models and for MCP.
    pub tool_name: String,
    /// The function's own arguments.
    pub arguments: Arguments,
    /// What a front accepts and publishes: the arguments and `budget`.
    pub input_schema: Value,
    pub output_schema: Value,
    pub example: Value,
    /// The defaults that are above the operator's ceilings, lowered to them.
    lowered_defaults: Map<String, Value>,
    function: Arc<dyn ErasedFunction>,
}

/// A [`Function`] that takes and gives JSON.
trait ErasedFunction: Send + Sync {
    fn extend_schemas(&self, schemas: &mut Schemas);
    fn bind(self: Arc<Self>, cx: Ctx, arguments: Value) -> Result<Invocation>;
}

impl<F: Function> ErasedFunction for F {
    fn extend_schemas(&self, schemas: &mut Schemas) {
        Function::extend_schemas(self, schemas);
    }

    fn bind(self: Arc<Self>, cx: Ctx, arguments: Value) -> Result<Invocation> {
        let input = Arguments::typed(arguments)?;
        Ok(Box::pin(async move {
            let output = self.call(&cx, input).await?;
            to_raw_value(&output).map_err(Error::internal)
        }))
    }
}

impl Registry {
    pub fn new(ceilings: Ceilings) -> Self {
        Self {
            entries: Vec::new(),
            ceilings,
        }
    }

    /// # Panics
    /// When the declaration is at fault: its name is taken, or its example is not JSON.
    pub fn add<F: Function>(&mut self, function: F) -> Handle<F> {
        let function = Arc::new(function);
        let schemas = Schemas {
            input: input_schema::<F::Input>(),
            output: output_schema::<F::Output>(),
        };
        let entry = self.add_erased(F::INFO, schemas, function.clone());
        Handle { function, entry }
    }

    fn add_erased(
        &mut self,
        info: Info,
        mut schemas: Schemas,
        function: Arc<dyn ErasedFunction>,
    ) -> Arc<Entry> {
        let id: Arc<str> = format!("{}/{}", info.plugin.name, info.name).into();
        assert!(self.find(&id).is_err(), "{id} is registered twice");
        let example = serde_json::from_str(info.example)
            .unwrap_or_else(|error| panic!("{id}: example: {error}"));

        let lowered_defaults = self.ceilings.apply(&mut schemas.input);
        function.extend_schemas(&mut schemas);
        let arguments = Arguments::new(schemas.input);
        let mut published = arguments.published_schema();
        published["properties"]["budget"] = input_schema::<Budget>();
        let entry = Arc::new(Entry {
            info,
            id,
            tool_name: format!("{}__{}", info.plugin.name, info.name),
            arguments,
            input_schema: published,
            output_schema: schemas.output,
            example,
            lowered_defaults,
            function,
        });
        self.entries.push(entry.clone());
        entry
    }

    pub fn ceilings(&self) -> Ceilings {
        self.ceilings
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    /// In the order of their first functions.
    pub fn plugins(&self) -> Vec<Plugin> {
        let mut seen = HashSet::new();
        let plugins = self.entries.iter().map(|entry| entry.info.plugin);
        plugins.filter(|plugin| seen.insert(plugin.name)).collect()
    }

    /// The functions that can be chosen by a strategy's name.
    pub fn strategies(&self) -> impl Iterator<Item = (StrategyInfo, &Arc<Entry>)> {
        self.entries
            .iter()
            .filter_map(|entry| Some((entry.info.strategy?, entry)))
    }

    /// Finds a function by `plugin/function`, by an alias or by its tool name.
    pub fn find(&self, name: &str) -> Result<&Arc<Entry>> {
        if let Some(entry) = self.entries.iter().find(|entry| entry.is_named(name)) {
            return Ok(entry);
        }
        let known: Vec<&str> = self.entries.iter().map(|entry| &*entry.id).collect();
        let (name, known) = (excerpt(name, 80), known.join(", "));
        Err(ErrorKind::NotFound
            .because(format!("there is no function `{name}`; there are {known}")))
    }
}

impl Entry {
    /// The schema of the function's output inside its envelope.
    pub fn envelope_schema(&self) -> Value {
        json!({
            "type": "object",
            "required": ["run_id", "output", "usage", "elapsed_ms"],
            "properties": {
                "run_id": {"type": "string"},
                "output": self.output_schema,
                "usage": output_schema::<Usage>(),
                "elapsed_ms": {"type": "integer", "minimum": 0},
            },
        })
    }

    /// Invokes the function inside the caller's run, in a scope of its own.
    pub async fn call(&self, cx: &Ctx, arguments: Value) -> Result<Value> {
        let cx = cx.child(self.id.clone());
        let span = cx.span().clone();
        let output = self.bind(cx, arguments)?.instrument(span).await?;
        serde_json::from_str(output.get()).map_err(Error::internal)
    }

    /// Adds each missing argument whose default the operator's ceilings have lowered.
    pub fn add_lowered_defaults(&self, arguments: &mut Map<String, Value>) {
        for (name, default) in &self.lowered_defaults {
            arguments.entry(name).or_insert(default.clone());
        }
    }

    /// Checks the arguments. Nothing runs until the invocation is awaited.
    pub(super) fn bind(&self, cx: Ctx, mut arguments: Value) -> Result<Invocation> {
        if let Some(fields) = arguments.as_object_mut() {
            self.rename_aliases(fields)?;
        }
        self.arguments.check(&mut arguments)?;
        if let Some(fields) = arguments.as_object_mut() {
            self.add_lowered_defaults(fields);
        }
        self.function.clone().bind(cx, arguments)
    }

    fn is_named(&self, name: &str) -> bool {
        *self.id == *name || self.tool_name == name || self.info.aliases.contains(&name)
    }

    fn rename_aliases(&self, fields: &mut Map<String, Value>) -> Result<()> {
        for &(alias, name) in self.info.argument_aliases {
            let Some(value) = fields.remove(alias).filter(|value| !value.is_null()) else {
                continue;
            };
            let replaced = fields.insert(name.into(), value);
            if replaced.is_some_and(|value| !value.is_null()) {
                return Err(Error::invalid(format!(
                    "`{alias}` is another name for `{name}`: give only one"
                )));
            }
        }
        Ok(())
    }
}

/// A registered function, for another to invoke with its own types.
pub struct Handle<F> {
    function: Arc<F>,
    entry: Arc<Entry>,
}

impl<F: Function> Handle<F> {
    pub fn entry(&self) -> &Arc<Entry> {
        &self.entry
    }

    /// Invokes the function inside the caller's run, in a scope of its own.
    pub async fn call(&self, cx: &Ctx, input: F::Input) -> Result<F::Output> {
        let cx = cx.child(self.entry.id.clone());
        // Boxed, so that a caller's future is not as large as every function that it might invoke.
        let invocation = Box::pin(self.function.call(&cx, input));
        invocation.instrument(cx.span().clone()).await
    }
}
