//! Checks the default model and every chat model that the settings list.

use std::collections::BTreeSet;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;

use super::abilities::{self, Finding};
use super::checklist::Checklist;
use super::{context, timed_context};
use crate::app::App;
use crate::config::Settings;
use crate::llm::{Api, Chat, LOCAL, Message, Model, Prompt, Sampling};
use crate::run::{Budget, Result};

pub async fn check(checklist: &mut Checklist, app: &App, settings: &Settings) {
    let mut answering = Vec::new();
    for name in names(checklist, app, settings).await {
        match ping(checklist, app, settings, name).await {
            // An embedded model costs nothing, and would take minutes over the rest.
            Ok(model) if model.provider_name() == LOCAL => {}
            Ok(model) => answering.push(model),
            Err(error) => checklist.fail("model", error.at(name)),
        }
    }
    let mut checks = FuturesOrdered::new();
    for model in &answering {
        checks.push_back(async move { (model, abilities::check(&timed_context(), model).await) });
    }
    while let Some((model, findings)) = checks.next().await {
        let name = model.name();
        for Finding { part, result } in findings {
            match result {
                Ok(state) => checklist.pass(part, format_args!("{name}: {state}")),
                Err(lack) => checklist.warn(part, format_args!("{name}: {lack}")),
            }
        }
    }
}

async fn names<'a>(
    checklist: &mut Checklist,
    app: &'a App,
    settings: &'a Settings,
) -> BTreeSet<&'a str> {
    let llm = &settings.llm;
    let mut names: BTreeSet<&str> = llm.models.keys().map(String::as_str).collect();
    if let Some(embedding_model) = llm.embedding_model.as_deref() {
        names.remove(embedding_model);
    }
    match app.llm().default_name().await {
        // A ping would download gigabytes that this operator probably does not want.
        Ok(LOCAL) if llm.lacks_a_model() => {
            let cause = "a provider is set up but no model is: set THINKTWICE_MODEL";
            checklist.fail("model", cause);
        }
        Ok(name) => {
            names.insert(name);
        }
        Err(error) => checklist.fail("model", error),
    }
    names
}

async fn ping(checklist: &Checklist, app: &App, settings: &Settings, name: &str) -> Result<Model> {
    // Under the server's budget, a model that lacks a price which that budget needs fails here.
    let model = app
        .llm()
        .model(&context(settings.budget), Some(name))
        .await?;
    // Downloading and loading a model may take any time, so this has no deadline.
    model.prepare(&context(Budget::default())).await?;

    let cx = timed_context();
    let prompt = Prompt::new(vec![Message::user("Reply with the one word OK.")]);
    model
        .chat(&cx, Chat::new(prompt, Sampling::default()))
        .await?;
    let provider = match model.api() {
        Api::Chat => model.provider_name().to_owned(),
        api => format!("{} (api {api})", model.provider_name()),
    };
    let elapsed_ms = cx.elapsed().as_millis();
    let price = if model.price().is_some() {
        "price known"
    } else {
        "no price set"
    };
    let state = format!("{name} from {provider} answered in {elapsed_ms} ms, {price}");
    checklist.pass("model", state);
    Ok(model)
}
