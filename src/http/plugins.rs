//! `/plugins`: the registry, with every schema.

use axum::Json;
use axum::http::Uri;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::invoke;
use super::problem::Problem;
use super::server::{Routes, State};
use crate::kernel::{self, Entry, Registry};
use crate::run::{ErrorKind, excerpt};

#[derive(Serialize, ToSchema)]
struct Listing {
    plugins: Vec<Plugin>,
}

#[derive(Serialize, ToSchema)]
struct Plugin {
    name: &'static str,
    description: &'static str,
    functions: Vec<Function>,
}

#[derive(Serialize, ToSchema)]
struct Function {
    name: &'static str,
    description: &'static str,
    /// Where to POST its arguments.
    path: String,
    /// Other `plugin/function` names.
    aliases: Vec<&'static str>,
    #[schema(value_type = Object)]
    input_schema: Value,
    #[schema(value_type = Object)]
    output_schema: Value,
    /// Arguments that work as they stand.
    #[schema(value_type = Object)]
    example: Value,
}

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_plugins))
        .routes(routes!(get_plugin))
}

/// Every plugin, with the schemas of its functions
#[utoipa::path(
    get,
    path = "/plugins",
    tag = "service",
    responses((status = 200, description = "The plugins", body = Listing)),
)]
async fn list_plugins(server: State) -> Json<Listing> {
    let mut plugins = Vec::new();
    for plugin in server.registry.plugins() {
        plugins.push(describe_plugin(plugin, &server.registry));
    }
    Json(Listing { plugins })
}

/// One plugin, with the schemas of its functions
#[utoipa::path(
    get,
    path = "/plugins/{plugin}",
    tag = "service",
    params(("plugin" = String, Path, description = "The plugin's name", example = "bon")),
    responses((status = 200, description = "The plugin", body = Plugin)),
    extensions(("x-errors" = json!([ErrorKind::NotFound]))),
)]
async fn get_plugin(server: State, uri: Uri) -> Result<Json<Plugin>, Problem> {
    let name = uri.path().trim_start_matches("/plugins/");
    let plugins = server.registry.plugins();
    if let Some(plugin) = plugins.iter().find(|plugin| plugin.name == name) {
        return Ok(Json(describe_plugin(*plugin, &server.registry)));
    }
    let known: Vec<&str> = plugins.iter().map(|plugin| plugin.name).collect();
    let (name, known) = (excerpt(name, 80), known.join(", "));
    let detail = format!("there is no plugin `{name}`; there are {known}");
    Err(ErrorKind::NotFound.because(detail).into())
}

fn describe_plugin(plugin: kernel::Plugin, registry: &Registry) -> Plugin {
    let mut functions = Vec::new();
    for entry in registry.entries() {
        if entry.info.plugin.name == plugin.name {
            functions.push(describe_function(entry));
        }
    }
    Plugin {
        name: plugin.name,
        description: plugin.description,
        functions,
    }
}

fn describe_function(entry: &Entry) -> Function {
    Function {
        name: entry.info.name,
        description: entry.info.description,
        path: invoke::path_of(entry),
        aliases: entry.info.aliases.to_vec(),
        input_schema: entry.input_schema.clone(),
        output_schema: entry.output_schema.clone(),
        example: entry.example.clone(),
    }
}
