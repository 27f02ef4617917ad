//! From a name to a model. A request can choose among the operator's providers, and never name one of its own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::embedded::Embedded;
use super::model::Provider;
use super::openai::Endpoint;
use super::{Backend, DefaultProvider, Embedder, Model, ModelSettings, Readiness, Settings};
use crate::run::{Ctx, Error, ErrorKind, Price, Result, excerpt};

/// The name of the embedded model.
pub const LOCAL: &str = "local";
const LOCAL_MAX_TOKENS: u64 = 256;
const LOCAL_CONCURRENCY: usize = 256;

#[derive(Clone)]
pub struct Llm(Arc<Catalog>);

struct Catalog {
    settings: Settings,
    http: reqwest::Client,
    instance: String,
    endpoints: BTreeMap<String, Arc<Endpoint>>,
    providers: BTreeMap<String, Arc<Provider>>,
    embedded: Arc<Embedded>,
    default_model: OnceCell<String>,
}

impl Llm {
    pub fn new(settings: Settings) -> Result<Self> {
        Self::assemble(settings, None)
    }

    /// A catalog whose every model is answered by `backend`.
    #[cfg(test)]
    pub fn with_backend(backend: Arc<dyn Backend>, default_model: &str) -> Result<Self> {
        Self::standing_in(backend, default_model, &BTreeMap::new())
    }

    /// A catalog in which `backend` answers for `models`, at their prices and under our names for them.
    pub fn standing_in(
        backend: Arc<dyn Backend>,
        default_model: &str,
        models: &BTreeMap<String, ModelSettings>,
    ) -> Result<Self> {
        let rerouted = |model: &ModelSettings| ModelSettings {
            provider: Some(default_model.into()),
            name: None,
            ..model.clone()
        };
        let settings = Settings {
            models: models
                .iter()
                .map(|(name, model)| (name.clone(), rerouted(model)))
                .collect(),
            default_provider: DefaultProvider::Named(default_model.into()),
            default_model: Some(default_model.into()),
            ..Settings::default()
        };
        Self::assemble(
            settings,
            Some(Provider::new(default_model, backend, 256, 3)),
        )
    }

    fn assemble(mut settings: Settings, stand_in: Option<Arc<Provider>>) -> Result<Self> {
        let http = reqwest::Client::builder()
            .user_agent(concat!("thinktwice/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            // A redirect would carry the prompt, and a key in an unusual header, to a host that nobody configured.
            .redirect(reqwest::redirect::Policy::none())
            // Repeats belong to the retry layer, where they are counted.
            .retry(reqwest::retry::never())
            .build()
            .map_err(|error| {
                let cause = super::root_cause(&error);
                ErrorKind::Unavailable.because(format!(
                    "cannot set up TLS: {cause}. Install ca-certificates, or set SSL_CERT_FILE"
                ))
            })?;
        let instance = format!("{:016x}", fastrand::u64(..));

        let (mut endpoints, mut providers) = (BTreeMap::new(), BTreeMap::new());
        for (name, provider) in &settings.providers {
            let endpoint = Arc::new(Endpoint::new(
                name,
                provider.clone(),
                http.clone(),
                &instance,
            )?);
            providers.insert(
                name.clone(),
                Provider::new(
                    name,
                    endpoint.clone(),
                    provider.concurrency,
                    provider.retries,
                ),
            );
            endpoints.insert(name.clone(), endpoint);
        }
        let embedded = Arc::new(Embedded::new(&settings.hub, http.clone()));
        providers.insert(
            LOCAL.into(),
            Provider::new(LOCAL, embedded.clone(), LOCAL_CONCURRENCY, 0),
        );
        if let (Some(provider), Some(name)) = (stand_in, &settings.default_model) {
            providers.insert(name.clone(), provider);
        }
        let local = settings.models.entry(LOCAL.into()).or_default();
        if local.provider.get_or_insert(LOCAL.into()) == LOCAL {
            local.price.get_or_insert(Price::default());
            local.max_tokens.get_or_insert(LOCAL_MAX_TOKENS);
            local.tools = Some(false);
        }
        let default_model = match settings.discovers_model {
            true => OnceCell::new_with(settings.default_model.clone()),
            false => OnceCell::from(settings.default_model.clone().unwrap_or(LOCAL.into())),
        };
        Ok(Self(Arc::new(Catalog {
            settings,
            http,
            instance,
            endpoints,
            providers,
            embedded,
            default_model,
        })))
    }

    /// The one pooled HTTP client.
    pub fn http(&self) -> &reqwest::Client {
        &self.0.http
    }

    /// What our own requests carry in [`super::VIA_HEADER`].
    pub fn instance(&self) -> &str {
        &self.0.instance
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The model called `name`, or the default one, if the run's budget can account for it.
    pub async fn model(&self, cx: &Ctx, name: Option<&str>) -> Result<Model> {
        let name = match (name, self.known_default()) {
            (Some(name), _) | (None, Some(name)) => name,
            (None, None) => cx.within_deadline(self.default_name()).await??,
        };
        let model = self.named(name)?;
        if cx.budget().max_cost_usd.is_some() && !model.has_price() {
            let name = excerpt(name, 80);
            return Err(Error::invalid(format!(
                "budget.max_cost_usd cannot be kept, because the model `{name}` has no known price: \
                 give it one under [models] in the config file, or use max_total_tokens"
            )));
        }
        Ok(model)
    }

    /// The default model's name, unless the provider has yet to be asked.
    pub fn known_default(&self) -> Option<&str> {
        self.0.default_model.get().map(String::as_str)
    }

    /// Fails while a provider that must be asked cannot be, and asks again next time.
    pub async fn default_name(&self) -> Result<&str> {
        let discover = async || {
            let endpoint = &self.0.endpoints[self.provider_of("", &ModelSettings::default())?];
            let listed = <[String; 1]>::try_from(endpoint.list_models().await?);
            Ok(listed.map_or_else(|_| LOCAL.into(), |[only]| only))
        };
        self.0
            .default_model
            .get_or_try_init(discover)
            .await
            .map(String::as_str)
    }

    /// Whether the default model can answer now. Never makes a call.
    pub fn readiness(&self) -> Readiness {
        match self.known_default().map(|name| self.named(name)) {
            Some(Ok(model)) => model.readiness(),
            Some(Err(error)) => Readiness::Failed(error.detail),
            None => Readiness::Failed(
                "the provider has not listed its models, and THINKTWICE_MODEL is not set".into(),
            ),
        }
    }

    pub fn named(&self, name: &str) -> Result<Model> {
        let unlisted = ModelSettings::default();
        let settings = self.0.settings.models.get(name).unwrap_or(&unlisted);
        Ok(Model::new(
            self.0.providers[self.provider_of(name, settings)?].clone(),
            name,
            settings,
        ))
    }

    pub fn embedder(&self) -> Result<Embedder> {
        let Some(name) = &self.0.settings.embedding_model else {
            return Ok(Embedder::Embedded(self.0.embedded.clone()));
        };
        let settings = self
            .0
            .settings
            .models
            .get(name)
            .cloned()
            .unwrap_or_default();
        match self.0.endpoints.get(self.provider_of(name, &settings)?) {
            Some(endpoint) => Ok(Embedder::Hosted(
                endpoint.clone(),
                settings.name.unwrap_or(name.clone()),
            )),
            None => Ok(Embedder::Embedded(self.0.embedded.clone())),
        }
    }

    /// The name of a provider that exists: the settings are checked for that when they are read.
    fn provider_of<'a>(&'a self, model: &str, settings: &'a ModelSettings) -> Result<&'a str> {
        let model = excerpt(model, 80);
        match (&settings.provider, &self.0.settings.default_provider) {
            (Some(provider), _) | (None, DefaultProvider::Named(provider)) => Ok(provider),
            (None, DefaultProvider::None) => Err(Error::invalid(format!(
                "the model `{model}` needs a provider, and none is set up: set OPENAI_BASE_URL or a provider's key, \
                 or use the model `{LOCAL}`"
            ))),
            (None, DefaultProvider::Ambiguous(providers)) => Err(Error::invalid(format!(
                "the model `{model}` could go to any of {}: set THINKTWICE_PROVIDER to one of them",
                providers.join(", ")
            ))),
        }
    }
}
