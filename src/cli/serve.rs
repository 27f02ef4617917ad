//! `thinktwice serve`: listen at once, then get the default model ready in the background.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::Outcome;
use crate::app::App;
use crate::config::Settings;
use crate::http::{self, Server};
use crate::llm::{LOCAL, Llm};
use crate::run::{Budget, Ctx};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub async fn run(settings: Settings) -> Outcome {
    let metrics = http::install_metrics()?;
    let app = App::new(&settings)?;
    if let Some(name) = app.llm().known_default() {
        app.llm()
            .named(name)
            .map_err(|error| error.at("THINKTWICE_MODEL"))?;
    }
    let stop = stop_signal()?;
    let listener = http::bind(settings.http.listen)?;
    let address = listener.local_addr()?;
    tracing::info!("listening on http://{address} (playground at /, API docs at /docs)");
    if settings.http.is_open_to_all() {
        tracing::warn!(
            "NO API KEYS: anyone who can reach {address} can spend on your models. Set THINKTWICE_API_KEYS."
        );
    }
    let _warm_up = AbortOnDropHandle::new(tokio::spawn(warm_up(app.llm().clone())));
    let server = Server {
        llm: app.llm().clone(),
        registry: app.registry,
        door: app.door,
        settings: settings.http,
        metrics,
    };
    http::serve(listener, server, stop).await;
    Ok(())
}

/// Finds the default model, and loads it if it is the embedded one and that is what the operator meant.
async fn warm_up(llm: Llm) {
    let mut pause = Duration::from_secs(1);
    let name = loop {
        match llm.default_name().await {
            Ok(name) => break name,
            // The provider may be starting beside us.
            Err(error) => {
                tracing::warn!(
                    "THINKTWICE_MODEL is not set, and the provider's models are not known: {error}"
                )
            }
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    };
    let settings = llm.settings();
    if name == LOCAL && settings.default_model.is_none() && !settings.providers.is_empty() {
        return tracing::warn!(
            "a provider is set up but no model is: set THINKTWICE_MODEL. Until then the default is the embedded \
             model `{LOCAL}`, which is fetched on first use"
        );
    }
    let Ok(model) = llm.named(name) else { return };
    tracing::info!(
        "the default model is `{name}`, from the provider `{}`",
        model.provider_name()
    );
    if let Err(error) = model
        .prepare(&Ctx::new("start-up".into(), Budget::default()))
        .await
    {
        tracing::error!("{error}");
    }
}

/// Registered before the server listens, so that no signal falls between.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move || {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl AsyncFnMut()> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        interrupt.recv().await;
    })
}
