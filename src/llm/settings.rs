//! Which providers and models there are. Three formats and a few settings cover every vendor.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::HeaderMap;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::run::Price;

const DEFAULT_CONCURRENCY: usize = 256;
const DEFAULT_RETRIES: u32 = 3;
const DEFAULT_SILENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Settings {
    pub providers: BTreeMap<String, ProviderSettings>,
    pub default_provider: DefaultProvider,
    pub models: BTreeMap<String, ModelSettings>,
    pub default_model: Option<String>,
    /// With no default model, ask the default provider whether it serves exactly one.
    pub discovers_model: bool,
    pub embedding_model: Option<String>,
    pub hub: HubSettings,
}

impl Settings {
    /// Whether a provider is set up and no model is chosen, so that the embedded model would be the
    /// default only by an oversight.
    pub fn lacks_a_model(&self) -> bool {
        self.default_model.is_none() && self.hub.chat_model.is_none() && !self.providers.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum DefaultProvider {
    #[default]
    None,
    Named(String),
    /// The settings leave several, so a model's name alone does not say where it goes.
    Ambiguous(Vec<String>),
}

#[derive(Clone)]
pub struct ProviderSettings {
    pub base_url: Url,
    /// For the models that name none.
    pub api: Api,
    /// The path holds the model's name, as in Azure's deployment URLs.
    pub has_deployments: bool,
    pub key: Option<SecretString>,
    pub auth: Auth,
    pub headers: HeaderMap,
    pub limit_field: LimitField,
    /// Stream even when nobody watches: some providers stop billing a cancelled call only then.
    pub always_streams: bool,
    pub traffic: Traffic,
    /// How long a stream may send nothing once its text has begun.
    pub silence: Duration,
    /// For one attempt. The run's deadline applies in any case.
    pub timeout: Option<Duration>,
}

impl ProviderSettings {
    pub fn new(base_url: Url) -> Self {
        let host = base_url.host_str();
        Self {
            api: Api::Chat,
            has_deployments: false,
            key: None,
            auth: Auth::Bearer,
            headers: HeaderMap::new(),
            // Other servers ignore the newer name silently, whereas a refusal of the older one can
            // be learnt from.
            limit_field: match host {
                Some("api.openai.com") => LimitField::MaxCompletionTokens,
                _ => LimitField::MaxTokens,
            },
            always_streams: host == Some("openrouter.ai"),
            traffic: Traffic::default(),
            silence: DEFAULT_SILENCE,
            timeout: None,
            base_url,
        }
    }

    /// The base URL without the parts that may hold a secret.
    pub fn address(&self) -> String {
        format!(
            "{}{}",
            self.base_url.origin().ascii_serialization(),
            self.base_url.path().trim_end_matches('/')
        )
    }
}

/// How a provider's calls are let out.
#[derive(Clone, Copy)]
pub struct Traffic {
    /// Calls in flight at once.
    pub concurrency: usize,
    pub retries: u32,
    /// Whether one of the calls that share a long prompt goes ahead of the others.
    pub warms_cache: bool,
}

impl Default for Traffic {
    fn default() -> Self {
        Self {
            concurrency: DEFAULT_CONCURRENCY,
            retries: DEFAULT_RETRIES,
            warms_cache: true,
        }
    }
}

impl Traffic {
    /// For a backend in this process, which does its own caching and retrying.
    pub(super) fn in_process() -> Self {
        Self {
            retries: 0,
            warms_cache: false,
            ..Self::default()
        }
    }
}

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Api {
    /// OpenAI's chat completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Auth {
    Bearer,
    ApiKeyHeader,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitField {
    MaxTokens,
    MaxCompletionTokens,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub provider: Option<String>,
    /// The provider's name for the model, where it differs from ours. For an embedded model, its hub
    /// id or path.
    pub name: Option<String>,
    /// By default, the provider's.
    pub api: Option<Api>,
    pub price: Option<Price>,
    /// For calls that set none.
    pub max_tokens: Option<u64>,
    /// False for a model without native tool calling.
    pub tools: Option<bool>,
    /// Whether it caches only a prefix that is marked with `cache_control`. By default, Claude does,
    /// and any model in Anthropic's format.
    pub cache_control: Option<bool>,
}

/// Where the embedded models come from.
#[derive(Clone, Default)]
#[cfg_attr(
    not(feature = "local"),
    expect(dead_code, reason = "the settings are read in every build")
)]
pub struct HubSettings {
    pub chat_model: Option<String>,
    pub endpoint: String,
    pub token: Option<SecretString>,
    pub cache: PathBuf,
    pub offline: bool,
    /// The memory in which each chat model keeps the prompts that it has read.
    pub prefix_cache_bytes: usize,
}
