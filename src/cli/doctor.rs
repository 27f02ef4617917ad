//! `thinktwice doctor`: tries each part of the set-up for real, and says what is wrong and how to cure it.

use std::collections::BTreeSet;

use super::Outcome;
use crate::app::App;
use crate::config::Settings;
use crate::llm::{Chat, DefaultProvider, LOCAL, Message, Prompt, Sampling};
use crate::run::{Budget, Ctx, Result};

const PING_TIMEOUT_MS: u64 = 60_000;

pub async fn run(settings: &Settings) -> Outcome {
    let app = App::new(settings)?;
    let mut failures = 0;
    let mut report = |part: &str, finding: Result<String, String>| {
        failures += usize::from(finding.is_err());
        let (mark, text) = finding.map_or_else(|cause| ("FAIL", cause), |state| ("ok", state));
        println!("{mark:<5} {part:<10} {text}");
    };

    report(
        "settings",
        Ok(settings
            .file
            .as_ref()
            .map_or("no config file".into(), |file| file.display().to_string())),
    );
    settings
        .warnings
        .iter()
        .for_each(|warning| report("settings", Err(warning.clone())));
    for (name, provider) in &settings.llm.providers {
        let key = if provider.key.is_some() {
            "key set"
        } else {
            "no key"
        };
        let is_default = settings.llm.default_provider == DefaultProvider::Named(name.clone());
        report(
            "provider",
            Ok(format!(
                "{name} at {}, {key}{}",
                provider.address(),
                if is_default { ", the default" } else { "" }
            )),
        );
    }

    for (name, webhook) in &settings.webhooks {
        report(
            "webhook",
            Ok(format!(
                "{name} at {}, not called",
                webhook.url.origin().ascii_serialization()
            )),
        );
    }

    let default = app.llm().default_name().await;
    let has_no_choice = settings.llm.default_model.is_none() && !settings.llm.providers.is_empty();
    let mut models: BTreeSet<&str> = settings.llm.models.keys().map(String::as_str).collect();
    models.retain(|name| Some(*name) != settings.llm.embedding_model.as_deref());
    match default {
        // Pinging would download gigabytes that this operator probably does not want.
        Ok(LOCAL) if has_no_choice => report(
            "model",
            Err("a provider is set up but no model is: set THINKTWICE_MODEL".into()),
        ),
        Ok(name) => drop(models.insert(name)),
        Err(error) => report("model", Err(error.detail)),
    }
    for name in models {
        report(
            "model",
            ping(&app, settings, name)
                .await
                .map_err(|error| format!("{name}: {error}")),
        );
    }

    let embedder = app.llm().embedder().map_err(|error| error.detail);
    if let (Ok(embedder), Some(name)) = (
        &embedder,
        settings
            .llm
            .embedding_model
            .as_deref()
            .filter(|name| *name != LOCAL),
    ) {
        let vector = embedder.embed(&ping_context(), "ping").await;
        report(
            "embedder",
            vector
                .map(|vector| format!("{name}, {} dimensions", vector.len()))
                .map_err(|error| error.detail),
        );
    }
    report(
        "store",
        match embedder {
            Ok(embedder) => app
                .lessons
                .store
                .check(embedder.id())
                .await
                .map_err(|error| error.to_string()),
            Err(cause) => Err(cause),
        },
    );
    report(
        "sandbox",
        match &app.verifiers.sandbox {
            Ok(sandbox) => sandbox
                .probe()
                .await
                .map_err(|cause| format!("{cause} (or set THINKTWICE_SANDBOX=off)")),
            Err(why) => Ok(format!("off: {why}")),
        },
    );
    if failures > 0 {
        Err(format!("{failures} of the checks failed").into())
    } else {
        Ok(())
    }
}

fn ping_context() -> Ctx {
    Ctx::new(
        "doctor".into(),
        Budget {
            timeout_ms: Some(PING_TIMEOUT_MS),
            ..Budget::default()
        },
    )
}

async fn ping(app: &App, settings: &Settings, name: &str) -> Result<String> {
    let model = app
        .llm()
        .model(&Ctx::new("doctor".into(), settings.budget), Some(name))
        .await?;
    model
        .prepare(&Ctx::new("doctor".into(), Budget::default()))
        .await?;
    let cx = ping_context();
    let prompt = Prompt::new(vec![Message::user("Reply with the one word OK.")]);
    model
        .chat(&cx, Chat::new(prompt, Sampling::default()))
        .await?;
    let price = if model.has_price() {
        "price known"
    } else {
        "no price set"
    };
    Ok(format!(
        "{name} from {} answered in {} ms, {price}",
        model.provider_name(),
        cx.elapsed().as_millis()
    ))
}
