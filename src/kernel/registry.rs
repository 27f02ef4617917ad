//! The functions by name, each with its type erased once.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Arguments, Function, Handle, Info, Plugin, input_schema, output_schema};
use crate::run::{Budget, Ctx, Error, ErrorKind, Result, Usage, excerpt};

/// The operator's upper bounds on the arguments that multiply a run's work.
#[derive(Clone, Copy, Debug)]
pub struct Ceilings {
    pub n: u64,
    pub k: u64,
    pub verifiers: u64,
}

impl Default for Ceilings {
    fn default() -> Self {
        Self {
            n: 256,
            k: 32,
            verifiers: 16,
        }
    }
}

/// Cloning gives the functions registered so far, which is how one function holds others without a cycle.
#[derive(Clone)]
pub struct Registry {
    entries: Vec<Arc<Entry>>,
    ceilings: Ceilings,
}

pub(super) type Invocation = BoxFuture<'static, Result<Box<RawValue>>>;

pub struct Entry {
    pub info: Info,
    /// `plugin/function`.
    pub id: Arc<str>,
    /// `plugin__function`: the operation id, and the tool's name for models and for MCP.
    pub tool_name: String,
    /// The function's own arguments.
    pub arguments: Arguments,
    /// What a front accepts: the arguments and `budget`.
    pub input_schema: Value,
    pub output_schema: Value,
    pub example: Value,
    bind: Box<dyn Fn(Ctx, Value) -> Result<Invocation> + Send + Sync>,
}

impl Registry {
    pub fn new(ceilings: Ceilings) -> Self {
        Self {
            entries: Vec::new(),
            ceilings,
        }
    }

    /// # Panics
    /// When the declaration is at fault: a name taken twice, or an example that does not fit the input.
    pub fn add<F: Function>(&mut self, function: F) -> Handle<F> {
        let info = F::INFO;
        let id: Arc<str> = format!("{}/{}", info.plugin.name, info.name).into();
        assert!(self.find(&id).is_err(), "{id} is registered twice");

        let mut schema = input_schema::<F::Input>();
        self.apply_ceilings(&mut schema);
        let arguments = Arguments::new(schema.clone());
        schema["properties"]["budget"] = input_schema::<Budget>();
        let example: Value =
            serde_json::from_str(info.example).unwrap_or_else(|e| panic!("{id}: example: {e}"));

        let function = Arc::new(function);
        let handle = Handle {
            function: function.clone(),
            id: id.clone(),
        };
        let bind = move |cx: Ctx, arguments: Value| -> Result<Invocation> {
            let (function, input) = (function.clone(), Arguments::typed::<F::Input>(arguments)?);
            Ok(Box::pin(async move {
                serde_json::value::to_raw_value(&function.call(&cx, input).await?)
                    .map_err(Error::internal)
            }))
        };
        self.entries.push(Arc::new(Entry {
            info,
            id,
            tool_name: format!("{}__{}", info.plugin.name, info.name),
            arguments,
            input_schema: schema,
            output_schema: output_schema::<F::Output>(),
            example,
            bind: Box::new(bind),
        }));
        handle
    }

    fn apply_ceilings(&self, schema: &mut Value) {
        let Ceilings { n, k, verifiers } = self.ceilings;
        for (pointer, ceiling) in [
            ("/properties/n/maximum", n),
            ("/properties/k/maximum", k),
            ("/properties/verifiers/maxItems", verifiers),
        ] {
            if let Some(bound) = schema.pointer_mut(pointer) {
                *bound = json!(ceiling);
            }
        }
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    /// In the order of their first functions.
    pub fn plugins(&self) -> Vec<Plugin> {
        let mut seen = HashSet::new();
        self.entries
            .iter()
            .map(|entry| entry.info.plugin)
            .filter(|plugin| seen.insert(plugin.name))
            .collect()
    }

    /// Finds a function by `plugin/function`, by an alias or by its tool name.
    pub fn find(&self, name: &str) -> Result<&Arc<Entry>> {
        let is_named = |entry: &&Arc<Entry>| {
            *entry.id == *name || entry.tool_name == name || entry.info.aliases.contains(&name)
        };
        self.entries.iter().find(is_named).ok_or_else(|| {
            let known: Vec<&str> = self.entries.iter().map(|entry| &*entry.id).collect();
            let name = excerpt(name, 80);
            ErrorKind::NotFound.because(format!(
                "there is no function `{name}`; there are {}",
                known.join(", ")
            ))
        })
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

    /// Invokes the function inside the caller's run.
    pub async fn call(&self, cx: &Ctx, arguments: Value) -> Result<Value> {
        let output = self.bind(cx.child(self.id.clone()), arguments)?.await?;
        serde_json::from_str(output.get()).map_err(Error::internal)
    }

    /// Checks the arguments; nothing runs until the invocation is polled.
    pub(super) fn bind(&self, cx: Ctx, mut arguments: Value) -> Result<Invocation> {
        if let Some(fields) = arguments.as_object_mut() {
            self.rename_aliases(fields)?;
        }
        self.arguments.check(&mut arguments)?;
        (self.bind)(cx, arguments)
    }

    fn rename_aliases(&self, fields: &mut Map<String, Value>) -> Result<()> {
        for (alias, name) in self.info.argument_aliases {
            if let Some(value) = fields.remove(*alias).filter(|value| !value.is_null())
                && fields
                    .insert((*name).into(), value)
                    .is_some_and(|other| !other.is_null())
            {
                return Err(Error::invalid(format!(
                    "`{alias}` is another name for `{name}`: give only one"
                )));
            }
        }
        Ok(())
    }
}
