//! Reads the providers, from the well-known variables and from the TOML file.

use std::collections::BTreeMap;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::SecretString;

use super::error::{ConfigError, Result};
use super::file::{Provider, SettingsFile};
use super::known_providers::{KNOWN_PROVIDERS, KnownProvider};
use super::value::{Count, Setting, parse_key, parse_url};
use super::variables::Variables;
use crate::llm::{Api, Auth, DefaultProvider, LOCAL, ProviderSettings};

pub type Providers = BTreeMap<String, ProviderSettings>;

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("`{name}` is not set up: give it a key or a base URL, or name one of [{known}]")]
    NotSetUp { name: String, known: String },
    #[error("`local` is the embedded model's name: choose another")]
    ReservedName,
    #[error("has no base_url, such as \"http://localhost:11434/v1\"")]
    NoBaseUrl,
    #[error("cannot be sent as a header")]
    InvalidHeader,
}

/// A secondary provider whose variables cannot be used is left out, and adds to `warnings`.
pub fn read(
    vars: &Variables,
    file: &SettingsFile,
    warnings: &mut Vec<String>,
) -> Result<Providers> {
    let mut providers = Providers::new();
    for (name, table) in &file.providers {
        let settings = ProviderSources::new(name, table, vars, file).read()?;
        providers.insert(name.clone(), settings);
    }
    let no_table = Provider::default();
    for known in KNOWN_PROVIDERS.iter().filter(|known| known.is_set_in(vars)) {
        let name = known.name;
        if providers.contains_key(name) || (known.is_secondary && find(&providers, name).is_ok()) {
            continue;
        }
        match ProviderSources::new(name, &no_table, vars, file).read() {
            Ok(settings) => drop(providers.insert(name.into(), settings)),
            Err(error) if known.is_secondary => {
                warnings.push(format!("the provider `{name}` is left out: {error}"));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(providers)
}

/// Returns the provider's name as the settings spell it, given that name in any case.
pub fn find(providers: &Providers, name: &str) -> Result<String, ProviderError> {
    if let Some(found) = providers
        .keys()
        .find(|known| known.eq_ignore_ascii_case(name))
    {
        return Ok(found.clone());
    }
    let known: Vec<&str> = providers.keys().map(String::as_str).collect();
    Err(ProviderError::NotSetUp {
        name: name.into(),
        known: known.join(", "),
    })
}

/// Unless the operator names one, the default is looked for among the file's providers, then among
/// those whose URL is in a variable, then among those that are not secondary, and then among all.
pub fn read_default(
    vars: &Variables,
    file: &SettingsFile,
    providers: &Providers,
) -> Result<DefaultProvider> {
    let from_file = file.setting("provider", &file.provider);
    let named = vars.parse("THINKTWICE_PROVIDER", from_file, |name| {
        find(providers, name)
    })?;
    if let Some(name) = named {
        return Ok(DefaultProvider::Named(name));
    }
    let mut names: Vec<String> = file.providers.keys().cloned().collect();
    if names.is_empty() {
        names = KNOWN_PROVIDERS
            .iter()
            .filter(|known| known.url_from(vars).is_some())
            .map(|known| known.name.to_owned())
            .collect();
    }
    if names.is_empty() {
        names = providers.keys().cloned().collect();
        names.retain(|name| KnownProvider::named(name).is_some_and(|known| !known.is_secondary));
    }
    if names.is_empty() {
        names = providers.keys().cloned().collect();
    }
    Ok(match names.as_slice() {
        [] => DefaultProvider::None,
        [only] => DefaultProvider::Named(only.clone()),
        _ => DefaultProvider::Ambiguous(names),
    })
}

/// Everything that has a say in one provider's settings.
struct ProviderSources<'a> {
    name: &'a str,
    known: Option<&'static KnownProvider>,
    /// Empty for a provider that only variables set up.
    table: &'a Provider,
    table_key: String,
    vars: &'a Variables,
    file: &'a SettingsFile,
}

impl<'a> ProviderSources<'a> {
    fn new(
        name: &'a str,
        table: &'a Provider,
        vars: &'a Variables,
        file: &'a SettingsFile,
    ) -> Self {
        Self {
            name,
            known: KnownProvider::named(name),
            table,
            table_key: format!("providers.{name}"),
            vars,
            file,
        }
    }

    fn read(&self) -> Result<ProviderSettings> {
        if self.name == LOCAL {
            return Err(self.invalid_table(ProviderError::ReservedName));
        }
        let table = self.table;
        // A URL in the file is a chat API unless it says otherwise, whatever the table is called.
        let known = self.known.filter(|_| !self.has_own_url());
        let api = table.api.or(known.map(|known| known.api));
        let api = api.unwrap_or(Api::Chat);
        let mut settings = ProviderSettings::new(without_route(self.base_url()?, api));
        settings.api = api;
        let looks_like_azure = self.name == "azure" || table.api_version.is_some();
        if table.azure.unwrap_or(looks_like_azure) {
            configure_for_azure(&mut settings, self.api_version());
        }
        settings.key = self.api_key()?;
        settings.headers = self.headers()?;

        let shared_concurrency = self.vars.count(
            "THINKTWICE_UPSTREAM_CONCURRENCY",
            self.file.limits.upstream_concurrency,
        )?;
        if let Some(concurrency) = table.concurrency.or(shared_concurrency) {
            settings.traffic.concurrency = concurrency.as_usize();
        }
        settings.limit_field = table.token_limit_field.unwrap_or(settings.limit_field);
        settings.always_streams = table.stream.unwrap_or(settings.always_streams);
        settings.traffic.retries = table.retries.map_or(settings.traffic.retries, u32::from);
        settings.traffic.warms_cache = table.warm_cache.unwrap_or(settings.traffic.warms_cache);
        settings.silence = table
            .silence_ms
            .map_or(settings.silence, Count::as_milliseconds);
        settings.timeout = table.timeout_ms.map(Count::as_milliseconds);
        Ok(settings)
    }

    fn has_own_url(&self) -> bool {
        self.table_setting("base_url", &self.table.base_url)
            .is_some()
    }

    fn base_url(&self) -> Result<Url> {
        let from_variable = self.known.and_then(|known| known.url_from(self.vars));
        let from_file = self.table_setting("base_url", &self.table.base_url);
        if let Some(setting) = from_variable.or(from_file) {
            return setting.parse(parse_url);
        }
        if self.name == "anthropic"
            && let Some(setting) = self.vars.get("ANTHROPIC_BASE_URL")
        {
            return setting.parse(parse_url).map(with_version);
        }
        if let Some(url) = self.known.and_then(|known| known.default_url) {
            return parse_url(url).map_err(|cause| ConfigError::invalid(self.name, cause));
        }
        if self.file.providers.contains_key(self.name) {
            return Err(self.invalid_table(ProviderError::NoBaseUrl));
        }
        // Of the providers that a key alone brings in, only Azure has no default URL.
        Err(ConfigError::AzureKeyWithoutEndpoint)
    }

    fn api_version(&self) -> Option<&'a str> {
        if self.name == "azure"
            && let Some(version) = self.vars.text("OPENAI_API_VERSION")
        {
            return Some(version);
        }
        let setting = self.table_setting("api_version", &self.table.api_version)?;
        Some(setting.text)
    }

    /// The provider's usual variable comes first, unless its table names another.
    fn api_key(&self) -> Result<Option<SecretString>> {
        let table = self.table;
        if table.api_key_env.is_none()
            && let Some(known) = self.known
            && let Some(setting) = self.vars.get(known.key_variable)
        {
            let key = setting.parse(parse_key);
            match (
                known.is_secondary,
                self.has_own_credentials(),
                self.has_own_url(),
            ) {
                (true, true, _) => {}
                (true, false, true) => return Ok(key.ok().map(Into::into)),
                _ => return Ok(Some(key?.into())),
            }
        }
        self.file.api_key(
            self.vars,
            &self.table_key,
            &table.api_key,
            &table.api_key_env,
        )
    }

    fn has_own_credentials(&self) -> bool {
        let mut headers = self.table.headers.keys().map(|name| name.to_lowercase());
        self.table_setting("api_key", &self.table.api_key).is_some()
            || headers.any(|name| name == "authorization" || name.ends_with("api-key"))
    }

    fn headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, text) in &self.table.headers {
            let place = self
                .file
                .place(&format!("{}.headers.{name}", self.table_key));
            insert_header(&mut headers, name, Setting { place, text })?;
        }
        if self.name == "openai"
            && let Some(organisation) = self.vars.get("OPENAI_ORG_ID")
        {
            insert_header(&mut headers, "openai-organization", organisation)?;
        }
        Ok(headers)
    }

    fn table_setting(&self, key: &str, value: &'a Option<String>) -> Option<Setting<'a>> {
        self.file
            .setting(&format!("{}.{key}", self.table_key), value)
    }

    fn invalid_table(&self, cause: ProviderError) -> ConfigError {
        ConfigError::invalid(self.file.place(&self.table_key), cause)
    }
}

fn insert_header(headers: &mut HeaderMap, name: &str, setting: Setting) -> Result<()> {
    let (Ok(name), Ok(value)) = (
        HeaderName::try_from(name),
        HeaderValue::try_from(setting.text),
    ) else {
        return Err(ConfigError::invalid(
            setting.place,
            ProviderError::InvalidHeader,
        ));
    };
    headers.insert(name, value);
    Ok(())
}

/// Accepts the resource's address in any form that Azure's portal shows. A dated API version
/// selects the URLs that name a deployment; otherwise the `/openai/v1` API is used.
fn configure_for_azure(settings: &mut ProviderSettings, api_version: Option<&str>) {
    let url = &mut settings.base_url;
    let path = format!("{}/", url.path().trim_end_matches('/'));
    let (prefix, route) = path
        .rsplit_once("/openai/")
        .unwrap_or((path.trim_end_matches('/'), ""));
    let api_version = api_version
        .map(String::from)
        .or_else(|| api_version_in(url));
    let dated_version =
        api_version.filter(|version| route != "v1/" && version != "v1" && version != "preview");

    url.set_query(None);
    if let Some(version) = &dated_version {
        url.set_path(&format!("{prefix}/openai"));
        url.query_pairs_mut().append_pair("api-version", version);
    } else {
        url.set_path(&format!("{prefix}/openai/v1"));
    }
    settings.has_deployments = dated_version.is_some();
    settings.auth = Auth::ApiKeyHeader;
}

fn api_version_in(url: &Url) -> Option<String> {
    let (_, version) = url.query_pairs().find(|(name, _)| name == "api-version")?;
    Some(version.into_owned())
}

/// People paste the whole URL of a route where only its base is wanted.
fn without_route(mut url: Url, api: Api) -> Url {
    let route = match api {
        Api::Chat => "/chat/completions",
        Api::Responses => "/responses",
        Api::Anthropic => "/messages",
    };
    let path = url.path().trim_end_matches('/');
    let base = path.trim_end_matches(route);
    let base = base.trim_end_matches("/chat/completions").to_owned();
    url.set_path(&base);
    url
}

/// Anthropic's SDKs add `/v1` to the URL in their variable.
fn with_version(mut url: Url) -> Url {
    let path = url.path().trim_end_matches('/').trim_end_matches("/v1");
    url.set_path(&format!("{path}/v1"));
    url
}
