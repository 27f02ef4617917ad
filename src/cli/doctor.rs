//! `thinktwice doctor`: tries each part of the set-up, and says what is wrong and how to cure it.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::error::{CommandError, CommandResult};
use crate::app::App;
use crate::config::Settings;
use crate::llm::{Chat, DefaultProvider, LOCAL, Message, Prompt, Sampling};
use crate::run::{Budget, Caller, Ctx, Result};

const PING_TIMEOUT_MS: u64 = 60_000;

/// Prints each finding as soon as it is known, and counts the failures.
#[derive(Default)]
struct Checklist {
    failures: usize,
}

impl Checklist {
    fn pass(&self, part: &str, state: impl Display) {
        println!("ok    {part:<10} {state}");
    }

    fn fail(&mut self, part: &str, cause: impl Display) {
        self.failures += 1;
        println!("FAIL  {part:<10} {cause}");
    }
}

pub async fn run(settings: &Settings) -> CommandResult {
    let app = App::new(settings)?;
    let mut checklist = Checklist::default();
    check_settings(&mut checklist, settings);
    list_providers(&checklist, settings);
    list_webhooks(&checklist, settings);
    check_models(&mut checklist, &app, settings).await;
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

/// Pings the default model and every chat model that the settings list.
async fn check_models(checklist: &mut Checklist, app: &App, settings: &Settings) {
    let llm = &settings.llm;
    let mut names: BTreeSet<&str> = llm.models.keys().map(String::as_str).collect();
    if let Some(embedding_model) = llm.embedding_model.as_deref() {
        names.remove(embedding_model);
    }
    match app.llm().default_name().await {
        // A ping would download gigabytes that this operator probably does not want.
        Ok(LOCAL) if llm.default_model.is_none() && !llm.providers.is_empty() => {
            let cause = "a provider is set up but no model is: set THINKTWICE_MODEL";
            checklist.fail("model", cause);
        }
        Ok(name) => {
            names.insert(name);
        }
        Err(error) => checklist.fail("model", error),
    }
    for name in names {
        match ping(app, settings, name).await {
            Ok(state) => checklist.pass("model", state),
            Err(error) => checklist.fail("model", error.at(name)),
        }
    }
}

/// Checks the embedding model, unless it is the embedded one, and the lesson store.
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
        match embedder.embed(&ping_context(), "ping").await {
            Ok(vector) => {
                checklist.pass("embedder", format!("{name}, {} dimensions", vector.len()))
            }
            Err(error) => checklist.fail("embedder", error),
        }
    }
    match app.services.store.check(embedder.id()).await {
        Ok(state) => checklist.pass("store", state),
        Err(error) => checklist.fail("store", error),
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

async fn ping(app: &App, settings: &Settings, name: &str) -> Result<String> {
    // Under the server's budget, a model that lacks a price which that budget needs fails here.
    let model = app
        .llm()
        .model(&context(settings.budget), Some(name))
        .await?;
    // Downloading and loading a model may take any time, so this has no deadline.
    model.prepare(&context(Budget::default())).await?;

    let cx = ping_context();
    let prompt = Prompt::new(vec![Message::user("Reply with the one word OK.")]);
    model
        .chat(&cx, Chat::new(prompt, Sampling::default()))
        .await?;
    let provider = model.provider_name();
    let elapsed_ms = cx.elapsed().as_millis();
    let price = if model.price().is_some() {
        "price known"
    } else {
        "no price set"
    };
    Ok(format!(
        "{name} from {provider} answered in {elapsed_ms} ms, {price}"
    ))
}

fn ping_context() -> Ctx {
    context(Budget {
        timeout_ms: Some(PING_TIMEOUT_MS),
        ..Budget::default()
    })
}

fn context(budget: Budget) -> Ctx {
    Ctx::new("doctor".into(), Caller::Operator, budget)
}
