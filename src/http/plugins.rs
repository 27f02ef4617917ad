//! `/plugins`: the registry, with every schema.

use axum::Json;
use axum::http::Uri;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Problem, State};
use crate::kernel::{Entry, Registry};
use crate::run::{ErrorKind, excerpt};

#[derive(Serialize, ToSchema)]
pub struct Listing {
    plugins: Vec<Plugin>,
}

#[derive(Serialize, ToSchema)]
pub struct Plugin {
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

/// Every plugin, with the schemas of its functions
#[utoipa::path(get, path = "/plugins", operation_id = "list_plugins", tag = "service",
    responses((status = 200, description = "The plugins", body = Listing)))]
pub async fn list(server: State) -> Json<Listing> {
    Json(Listing {
        plugins: plugins(&server.registry),
    })
}

/// One plugin, with the schemas of its functions
#[utoipa::path(get, path = "/plugins/{plugin}", operation_id = "get_plugin", tag = "service",
    params(("plugin" = String, Path, description = "The plugin's name", example = "bon")),
    responses((status = 200, description = "The plugin", body = Plugin)))]
pub async fn one(server: State, uri: Uri) -> Result<Json<Plugin>, Problem> {
    let name = uri.path().trim_start_matches("/plugins/");
    let plugins = plugins(&server.registry);
    let known = plugins
        .iter()
        .map(|plugin| plugin.name)
        .collect::<Vec<_>>()
        .join(", ");
    let missing = || {
        ErrorKind::NotFound.because(format!(
            "there is no plugin `{}`; there are {known}",
            excerpt(name, 80)
        ))
    };
    Ok(Json(
        plugins
            .into_iter()
            .find(|plugin| plugin.name == name)
            .ok_or_else(missing)?,
    ))
}

fn plugins(registry: &Registry) -> Vec<Plugin> {
    let plugin = |plugin: crate::kernel::Plugin| {
        let entries = registry
            .entries()
            .iter()
            .filter(|entry| entry.info.plugin.name == plugin.name);
        Plugin {
            name: plugin.name,
            description: plugin.description,
            functions: entries.map(|entry| function(entry)).collect(),
        }
    };
    registry.plugins().into_iter().map(plugin).collect()
}

fn function(entry: &Entry) -> Function {
    Function {
        name: entry.info.name,
        description: entry.info.description,
        path: format!("/invoke/{}", entry.id),
        aliases: entry.info.aliases.to_vec(),
        input_schema: entry.input_schema.clone(),
        output_schema: entry.output_schema.clone(),
        example: entry.example.clone(),
    }
}
