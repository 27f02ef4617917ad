//! `thinktwice serve`: listens at once, then gets the default model ready in the background.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::error::CommandResult;
use crate::app::App;
use crate::config::Settings;
use crate::http::{self, Server};
use crate::llm::{LOCAL, Llm};
use crate::run::{Budget, Caller, Ctx};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub async fn run(mut settings: Settings) -> CommandResult {
    settings.fit_to_open_files();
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
            "NO API KEYS: anyone who can reach {address} can spend on your models. Set \
             THINKTWICE_API_KEYS."
        );
    }
    let _warm_up = AbortOnDropHandle::new(tokio::spawn(warm_up(app.llm().clone())));
    app.admission.stored_runs.resume_upkeep();
    let server = Server {
        llm: app.llm().clone(),
        store: settings.store,
        router: app.router,
        registry: app.registry,
        admission: app.admission,
        settings: settings.http,
        metrics,
    };
    http::serve(listener, server, stop).await;
    Ok(())
}

/// Finds the default model and loads it, unless it is the embedded one by an oversight.
async fn warm_up(llm: Llm) {
    let name = wait_for_default_model(&llm).await;
    let settings = llm.settings();
    if name == LOCAL && settings.lacks_a_model() {
        tracing::warn!(
            "a provider is set up but no model is: set THINKTWICE_MODEL. Until then the default \
             is the embedded model `{LOCAL}`, which is fetched on first use"
        );
        return;
    }
    let Ok(model) = llm.named(name) else { return };
    let provider = model.provider_name();
    tracing::info!("the default model is `{name}`, from the provider `{provider}`");
    let cx = Ctx::new("start-up".into(), Caller::Operator, Budget::default());
    if let Err(error) = model.prepare(&cx).await {
        tracing::error!("{error}");
    }
}

/// Keeps asking, because the provider may be starting at the same time as this server.
async fn wait_for_default_model(llm: &Llm) -> &str {
    let mut pause = FIRST_PAUSE;
    loop {
        match llm.default_name().await {
            Ok(name) => return name,
            Err(error) => tracing::warn!(
                "THINKTWICE_MODEL is not set, and the provider's models are not known: {error}"
            ),
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

/// Call this before the server listens, so that no signal is missed in between.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl AsyncFnMut()> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        interrupt.recv().await;
    })
}
