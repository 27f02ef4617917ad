//! From a name to a model. A request can choose among the operator's providers, and can never name
//! one of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::backend::{Backend, Readiness};
use super::embedded::Embedded;
use super::embedder::Embedder;
use super::endpoint::{Endpoint, pooled_client};
use super::model::Model;
use super::provider::Provider;
use super::settings::{Api, DefaultProvider, ModelSettings, Settings, Traffic};
use crate::run::{Ctx, Error, Price, Result, excerpt};

/// The name of the embedded model, and of its provider.
pub const LOCAL: &str = "local";
/// Enough for a worked answer, and few enough that a model which loops is stopped within minutes.
const LOCAL_MAX_TOKENS: u64 = 1024;

#[derive(Clone)]
pub struct Llm(Arc<Catalog>);

struct Catalog {
    settings: Settings,
    http: reqwest::Client,
    instance: String,
    providers: BTreeMap<String, Arc<Provider>>,
    /// The backends of the providers that are reached over HTTP.
    endpoints: BTreeMap<String, Arc<Endpoint>>,
    default_model: OnceCell<String>,
}

impl Llm {
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self(Arc::new(Catalog::new(settings)?)))
    }

    /// A catalog whose every model is answered by `backend`, with the usual retries.
    #[cfg(test)]
    pub fn with_backend(backend: Arc<dyn Backend>, default_model: &str) -> Result<Self> {
        Self::with_models(backend, default_model, &BTreeMap::new())
    }

    /// The same, with the prices of `models`.
    #[cfg(test)]
    pub fn with_models(
        backend: Arc<dyn Backend>,
        default_model: &str,
        models: &BTreeMap<String, ModelSettings>,
    ) -> Result<Self> {
        Self::with_one_provider(backend, Traffic::default(), default_model, models)
    }

    /// A catalog in which `backend` answers for `models`, at their prices and under our names for
    /// them. Retrying is left to the backend.
    pub fn standing_in(
        backend: Arc<dyn Backend>,
        default_model: &str,
        models: &BTreeMap<String, ModelSettings>,
    ) -> Result<Self> {
        Self::with_one_provider(backend, Traffic::in_process(), default_model, models)
    }

    fn with_one_provider(
        backend: Arc<dyn Backend>,
        traffic: Traffic,
        default_model: &str,
        models: &BTreeMap<String, ModelSettings>,
    ) -> Result<Self> {
        // Under the embedded provider's name, all its models would be taken for the embedded one.
        let name = match default_model {
            LOCAL => "embedded".to_owned(),
            other => other.to_owned(),
        };
        let provider = Provider::new(&name, backend, traffic);
        let mut models = models.clone();
        for model in models.values_mut() {
            model.provider = Some(name.clone());
            model.name = None;
        }
        let mut catalog = Catalog::new(Settings {
            models,
            default_provider: DefaultProvider::Named(name.clone()),
            default_model: Some(default_model.into()),
            ..Settings::default()
        })?;
        catalog.providers.insert(name, provider);
        Ok(Self(Arc::new(catalog)))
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

    /// The model called `name`, or the default one, if the caller may use it and the run's budget
    /// can account for it.
    pub async fn model(&self, cx: &Ctx, name: Option<&str>) -> Result<Model> {
        let name = match name.or(self.known_default()) {
            Some(name) => name,
            // Boxed, so that the rare request for a listing does not enlarge every caller's future.
            None => cx.within_deadline(Box::pin(self.default_name())).await??,
        };
        // A dry run names the embedded model in place of one that is not known yet.
        let key = cx.caller().key();
        let key = key.filter(|_| !cx.is_dry_run() || name != LOCAL);
        key.map_or(Ok(()), |key| key.check_model(name))?;
        let model = self.named(name)?;
        key.map_or(Ok(()), |key| key.check_price(name, model.price()))?;
        if cx.budget().max_cost_usd.is_some() && model.price().is_none() {
            let name = excerpt(name, 80);
            return Err(Error::invalid(format!(
                "budget.max_cost_usd cannot be kept, because the model `{name}` has no known \
                 price: give it one under [models] in the config file, or use max_total_tokens"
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
        let name = self
            .0
            .default_model
            .get_or_try_init(|| self.discover_default());
        Ok(name.await?)
    }

    /// The default provider's model if it serves exactly one, and otherwise the embedded model.
    async fn discover_default(&self) -> Result<String> {
        let unlisted = ModelSettings::default();
        let endpoint = &self.0.endpoints[self.provider_of("", &unlisted)?];
        match endpoint.list_models().await?.as_slice() {
            [only] => Ok(only.clone()),
            _ => Ok(LOCAL.into()),
        }
    }

    /// Whether the default model can answer now. Never makes a call.
    pub fn readiness(&self) -> Readiness {
        let Some(name) = self.known_default() else {
            let cause = "the provider has not listed its models, and THINKTWICE_MODEL is not set";
            return Readiness::Failed(cause.into());
        };
        match self.named(name) {
            Ok(model) => model.readiness(),
            Err(error) => Readiness::Failed(error.detail),
        }
    }

    pub fn named(&self, name: &str) -> Result<Model> {
        let unlisted = ModelSettings::default();
        let settings = self.0.settings.models.get(name).unwrap_or(&unlisted);
        let provider = self.provider_of(name, settings)?;
        let over_http = self.0.settings.providers.get(provider);
        let api = over_http.map_or(Api::Chat, |own| settings.api.unwrap_or(own.api));
        let provider = self.0.providers[provider].clone();
        Ok(Model::new(provider, name, settings, api))
    }

    /// The configured embedding model, or else the embedded one.
    pub fn embedder(&self) -> Result<Embedder> {
        match self.0.settings.embedding_model.as_deref() {
            Some(name) => self.embedder_named(name),
            None => Ok(self.embedded_embedder()),
        }
    }

    pub fn embedder_named(&self, name: &str) -> Result<Embedder> {
        let unlisted = ModelSettings::default();
        let settings = self.0.settings.models.get(name).unwrap_or(&unlisted);
        Ok(match self.provider_of(name, settings)? {
            LOCAL => self.embedded_embedder(),
            provider => Embedder {
                provider: self.0.providers[provider].clone(),
                model: settings.name.as_deref().unwrap_or(name).into(),
                price: settings.price,
            },
        })
    }

    fn embedded_embedder(&self) -> Embedder {
        Embedder {
            provider: self.0.providers[LOCAL].clone(),
            model: Embedded::EMBEDDING_MODEL.into(),
            price: Some(Price::default()),
        }
    }

    /// The name of a provider that exists: the settings are checked for that when they are read.
    fn provider_of<'a>(&'a self, model: &str, settings: &'a ModelSettings) -> Result<&'a str> {
        let model = excerpt(model, 80);
        match (&settings.provider, &self.0.settings.default_provider) {
            (Some(provider), _) | (None, DefaultProvider::Named(provider)) => Ok(provider),
            (None, DefaultProvider::None) => Err(Error::invalid(format!(
                "the model `{model}` needs a provider, and none is set up: set OPENAI_BASE_URL or \
                 a provider's key, or use the model `{LOCAL}`"
            ))),
            (None, DefaultProvider::Ambiguous(providers)) => Err(Error::invalid(format!(
                "the model `{model}` could go to any of {}: set THINKTWICE_PROVIDER to one of them",
                providers.join(", ")
            ))),
        }
    }
}

impl Catalog {
    fn new(mut settings: Settings) -> Result<Self> {
        let http = pooled_client()?;
        let instance = format!("{:016x}", fastrand::u64(..));
        let mut endpoints = BTreeMap::new();
        let mut providers = BTreeMap::new();
        for (name, own) in &settings.providers {
            let endpoint = Arc::new(Endpoint::new(name, own.clone(), http.clone(), &instance)?);
            let provider = Provider::new(name, endpoint.clone(), own.traffic);
            providers.insert(name.clone(), provider);
            endpoints.insert(name.clone(), endpoint);
        }
        add_local_defaults(&mut settings.models);
        let further_models = further_embedded_models(&settings.models);
        let embedded = Arc::new(Embedded::new(&settings.hub, &further_models, http.clone()));
        providers.insert(
            LOCAL.into(),
            Provider::new(LOCAL, embedded, Traffic::in_process()),
        );

        let default_model = match &settings.default_model {
            Some(name) => OnceCell::from(name.clone()),
            None if settings.discovers_model => OnceCell::new(),
            None => OnceCell::from(LOCAL.to_owned()),
        };
        Ok(Self {
            settings,
            http,
            instance,
            providers,
            endpoints,
            default_model,
        })
    }
}

/// The operator may have given the name `local` to a provider's model, which is then left alone.
fn add_local_defaults(models: &mut BTreeMap<String, ModelSettings>) {
    let local = models.entry(LOCAL.into()).or_default();
    local.provider.get_or_insert(LOCAL.into());
    for model in models.values_mut().filter(|model| is_embedded(model)) {
        // As with other settings, a blank value is no value.
        model.name.take_if(|name| name.trim().is_empty());
    }
    let local = &models[LOCAL];
    let default_name = local.name.clone().filter(|_| is_embedded(local));
    let default_name = default_name.unwrap_or(LOCAL.into());
    for model in models.values_mut().filter(|model| is_embedded(model)) {
        // Without a hub id or a path, it is another name for the default embedded model.
        model.name.get_or_insert(default_name.clone());
        model.price.get_or_insert(Price::default());
        model.max_tokens.get_or_insert(LOCAL_MAX_TOKENS);
    }
}

/// The hub ids and paths that the settings name.
fn further_embedded_models(models: &BTreeMap<String, ModelSettings>) -> Vec<&str> {
    let embedded = models.values().filter(|model| is_embedded(model));
    let names = embedded.filter_map(|model| model.name.as_deref());
    names.filter(|name| *name != LOCAL).collect()
}

fn is_embedded(model: &ModelSettings) -> bool {
    model.provider.as_deref() == Some(LOCAL)
}
