//! Builds the document from what the routes declare, the registry and the settings.

use serde_json::{Value, json};
use utoipa::OpenApi as _;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::tag::TagBuilder;
use utoipa::openapi::{OpenApi, PathItem, Server, Tag};

use super::{errors, events, functions};
use crate::http::problem::Problem;
use crate::http::settings::Settings;
use crate::kernel::Registry;
use crate::run::Usage;
use crate::run::event::Turn;

const KEY_SCHEME: &str = "key";
const KEY_DESCRIPTION: &str = "One of this server's own keys, from its `THINKTWICE_API_KEYS` or \
    `[keys]`, without the word `Bearer`. It is not a provider's key.";

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "thinktwice",
        description = "Better answers from any LLM by spending more calls on a question, inside a \
                       budget that you set.",
    ),
    components(schemas(Problem, Usage, Turn))
)]
struct Base;

/// The part of the document that is the same on every server.
pub struct Declarations(OpenApi);

impl Declarations {
    pub fn new(protected: OpenApi, mut public: OpenApi) -> Self {
        for operation in public.paths.paths.values_mut().flat_map(operations) {
            // An empty requirement says that no key is needed.
            operation.security = Some(vec![SecurityRequirement::default()]);
        }
        let mut api = Base::openapi().merge_from(protected).merge_from(public);
        let components = api.components.get_or_insert_default();
        let mut bearer = Http::new(HttpAuthScheme::Bearer);
        bearer.description = Some(KEY_DESCRIPTION.into());
        components.add_security_scheme(KEY_SCHEME, SecurityScheme::Http(bearer));
        for (path, item) in &mut api.paths.paths {
            for operation in operations(item) {
                errors::add_responses(path, operation, components);
            }
        }
        Self(api)
    }

    pub fn document(&self, registry: &Registry, settings: &Settings) -> Value {
        let mut api = self.0.clone();
        api.servers = Some(vec![server(settings)]);
        api.security = Some(security(settings));
        api.tags = Some(tags(registry));

        // The kernel's schemas are JSON, which utoipa's types cannot hold without loss.
        let mut document = json!(api);
        let events = events::schema();
        let event_overview = events::overview(&events);
        functions::add_operations(&mut document["paths"], registry, &event_overview);
        document["components"]["schemas"][events::SCHEMA_NAME] = events;
        document
    }
}

fn operations(item: &mut PathItem) -> impl Iterator<Item = &mut Operation> {
    let methods = [
        &mut item.get,
        &mut item.post,
        &mut item.put,
        &mut item.patch,
        &mut item.delete,
    ];
    methods.into_iter().flatten()
}

fn server(settings: &Settings) -> Server {
    match &settings.public_url {
        Some(url) => Server::new(url),
        None => Server::new(format!("http://{}", settings.listen)),
    }
}

fn security(settings: &Settings) -> Vec<SecurityRequirement> {
    let key = SecurityRequirement::new(KEY_SCHEME, Vec::<String>::new());
    if settings.api_keys.is_empty() {
        vec![SecurityRequirement::default(), key]
    } else {
        vec![key]
    }
}

fn tags(registry: &Registry) -> Vec<Tag> {
    let mut tags = Vec::new();
    for plugin in registry.plugins() {
        let tag = TagBuilder::new().name(plugin.name);
        tags.push(tag.description(Some(plugin.description)).build());
    }
    tags
}
