//! `GET /v1/models`: the names that a client can give as its model.

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::routing::get;
use axum::{Extension, Json};
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::error::{ErrorBody, OpenAiProblem};
use super::model_name::{ModelName, PROFILE};
use crate::http::server::{Routes, Server, State};
use crate::llm::Llm;
use crate::plugins::AUTO;
use crate::run::{Caller, Error, ErrorKind};

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_models))
        // A model's name may hold slashes, which a path parameter in OpenAPI cannot.
        .route("/v1/models/{*id}", get(get_model))
}

/// The strategies, the configured models and the profiles
#[utoipa::path(
    get,
    path = "/v1/models",
    tag = "openai",
    responses(
        (status = 200, description = "OpenAI's list of models", body = Object),
        (status = "4XX", description = "The request was refused", body = ErrorBody),
    ),
)]
async fn list_models(server: State, Extension(caller): Extension<Caller>) -> Json<Value> {
    let strategies = server.registry.strategies();
    let mut strategies: Vec<&str> = strategies.map(|(strategy, _)| strategy.name).collect();
    // Apps offer the first model by default.
    strategies.sort_by_key(|name| *name != AUTO);
    let mut models = chat_models(&server.llm);
    if let Some(key) = caller.key() {
        models.retain(|model| key.may_use(model));
    }

    let mut data = Vec::new();
    for name in strategies.iter().chain(&models) {
        data.push(model_object(name));
    }
    for model in &models {
        for strategy in &strategies {
            data.push(model_object(&format!("{strategy}@{model}")));
        }
    }
    for profile in server.router.profiles().keys() {
        data.push(model_object(&format!("{PROFILE}@{profile}")));
    }
    Json(json!({"object": "list", "data": data}))
}

/// The default model, then the others in the settings.
fn chat_models(llm: &Llm) -> Vec<&str> {
    let settings = llm.settings();
    let mut models: Vec<&str> = llm.known_default().into_iter().collect();
    for name in settings.models.keys() {
        if !models.contains(&name.as_str()) && settings.embedding_model.as_ref() != Some(name) {
            models.push(name);
        }
    }
    models
}

/// Describes any name that a request could use, since a provider's own models are not listed.
async fn get_model(
    server: State,
    id: Result<Path<String>, PathRejection>,
) -> Result<Json<Value>, OpenAiProblem> {
    let Path(id) =
        id.map_err(|rejection| ErrorKind::MalformedRequest.because(rejection.body_text()))?;
    check_name(&server, &id).map_err(|error| ErrorKind::NotFound.because(error))?;
    Ok(Json(model_object(&id)))
}

fn check_name(server: &Server, name: &str) -> Result<(), Error> {
    let name = ModelName::parse(name, &server.registry)?;
    if let Some(model) = name.text("model") {
        server.llm.named(model)?;
    }
    let profiles = server.router.profiles();
    match name.text(PROFILE) {
        Some(profile) if !profiles.contains_key(profile) => {
            Err(Error::not_configured(PROFILE, profile, profiles.keys()))
        }
        _ => Ok(()),
    }
}

fn model_object(id: &str) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "thinktwice"})
}
