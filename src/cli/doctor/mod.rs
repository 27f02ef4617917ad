//! `thinktwice doctor`: tries each part of the set-up, and says what is wrong and how to cure it.

mod abilities;
mod checklist;
mod models;

use self::checklist::Checklist;
use super::error::{CommandError, CommandResult};
use crate::app::App;
use crate::config::Settings;
use crate::llm::{DefaultProvider, LOCAL};
use crate::run::{Budget, Caller, Ctx};

/// For one ping, and for all the further checks of the models together.
const TIMEOUT_MS: u64 = 60_000;

pub async fn run(settings: &Settings) -> CommandResult {
    let app = App::new(settings)?;
    let mut checklist = Checklist::default();
    check_settings(&mut checklist, settings);
    list_providers(&checklist, settings);
    list_webhooks(&checklist, settings);
    models::check(&mut checklist, &app, settings).await;
    check_keys(&checklist, &app, settings);
    check_memory(&mut checklist, &app, settings).await;
    check_sandbox(&mut checklist, &app).await;
    if checklist.failures > 0 {
        return Err(CommandError::ChecksFailed(checklist.failures).into());
    }
    Ok(())
}

fn check_settings(checklist: &mut Checklist, settings: &Settings) {
    match &settings.file {
        Some(path) => checklist.pass("settings", path.display()),
        None => checklist.pass("settings", "no config file"),
    }
    if settings.collector.is_some() {
        checklist.pass("traces", "on, and the collector is not called");
    }
    for warning in &settings.warnings {
        checklist.fail("settings", warning);
    }
}

fn list_providers(checklist: &Checklist, settings: &Settings) {
    for (name, provider) in &settings.llm.providers {
        let key = match provider.key {
            Some(_) => "key set",
            None => "no key",
        };
        let mut state = format!("{name} at {}, {key}", provider.address());
        if settings.llm.default_provider == DefaultProvider::Named(name.clone()) {
            state.push_str(", the default");
        }
        checklist.pass("provider", state);
    }
}

fn list_webhooks(checklist: &Checklist, settings: &Settings) {
    for (name, webhook) in &settings.webhooks {
        let origin = webhook.url.origin().ascii_serialization();
        checklist.pass("webhook", format!("{name} at {origin}, not called"));
    }
}

/// Checks the embedding model, unless it is the embedded one, and the store.
async fn check_memory(checklist: &mut Checklist, app: &App, settings: &Settings) {
    let embedder = match app.llm().embedder() {
        Ok(embedder) => embedder,
        Err(error) => {
            checklist.fail("store", error);
            return;
        }
    };
    if let Some(name) = settings.llm.embedding_model.as_deref()
        && name != LOCAL
    {
        match embedder.embed(&timed_context(), "ping").await {
            Ok(vector) => {
                checklist.pass("embedder", format!("{name}, {} dimensions", vector.len()))
            }
            Err(error) => checklist.fail("embedder", error),
        }
    }
    let store = &app.services.store;
    let place = match store.check().await {
        Ok(place) => place,
        Err(error) => return checklist.fail("store", error),
    };
    let has_other_uses = settings.http.api_keys.named().next().is_some();
    match store.check_lessons(embedder.id()).await {
        Ok(lessons) => checklist.pass("store", format!("{place}, {lessons}")),
        Err(error) if error.is_lack_of_pgvector() && has_other_uses => {
            checklist.pass("store", place);
            checklist.warn("lessons", error);
        }
        Err(error) => checklist.fail("store", error),
    }
}

/// Lists the named keys, and warns of a model that one may use and could not pay for.
fn check_keys(checklist: &Checklist, app: &App, settings: &Settings) {
    for key in settings.http.api_keys.named() {
        let mut state = key.name.to_string();
        state.extend(
            key.quota
                .calls
                .map(|calls| format!(", {calls} calls a month")),
        );
        state.extend(key.quota.usd.map(|usd| format!(", ${usd} a month")));
        state.extend(key.is_admin.then_some(", admin"));
        checklist.pass("key", state);
        let default: Vec<String> = app
            .llm()
            .known_default()
            .into_iter()
            .map(Into::into)
            .collect();
        for name in key.models.as_ref().unwrap_or(&default) {
            let model = app.llm().named(name);
            if let Err(error) = model.and_then(|model| key.check_price(name, model.price())) {
                checklist.warn("key", error);
            }
        }
    }
}

async fn check_sandbox(checklist: &mut Checklist, app: &App) {
    match &app.services.verifiers.sandbox {
        Ok(sandbox) => match sandbox.probe().await {
            Ok(state) => checklist.pass("sandbox", state),
            Err(cause) => checklist.fail(
                "sandbox",
                format!("{cause} (or set THINKTWICE_SANDBOX=off)"),
            ),
        },
        Err(reason) => checklist.pass("sandbox", format!("off: {reason}")),
    }
}

fn timed_context() -> Ctx {
    context(Budget {
        timeout_ms: Some(TIMEOUT_MS),
        ..Budget::default()
    })
}

fn context(budget: Budget) -> Ctx {
    Ctx::new("doctor".into(), Caller::Operator, budget)
}
