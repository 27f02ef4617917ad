//! Providers and models, from the well-known variables and from the TOML file.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};

use super::Variables;
use super::file::{self, File};
use super::variables::Setting;
use crate::llm::{Auth, DefaultProvider, HubSettings, LOCAL, ProviderSettings, Settings};

/// A provider that variables alone can set up.
struct Known {
    name: &'static str,
    url_variable: &'static str,
    key_variable: &'static str,
    default_url: Option<&'static str>,
}

const KNOWN: [Known; 4] = [
    Known {
        name: "openai",
        url_variable: "OPENAI_BASE_URL",
        key_variable: "OPENAI_API_KEY",
        default_url: Some("https://api.openai.com/v1"),
    },
    Known {
        name: "openrouter",
        url_variable: "OPENROUTER_BASE_URL",
        key_variable: "OPENROUTER_API_KEY",
        default_url: Some("https://openrouter.ai/api/v1"),
    },
    // Groq's SDK reads GROQ_BASE_URL without the path, so it cannot be taken as it is.
    Known {
        name: "groq",
        url_variable: "",
        key_variable: "GROQ_API_KEY",
        default_url: Some("https://api.groq.com/openai/v1"),
    },
    Known {
        name: "azure",
        url_variable: "AZURE_OPENAI_ENDPOINT",
        key_variable: "AZURE_OPENAI_API_KEY",
        default_url: None,
    },
];

pub fn read(vars: &Variables, file: &File) -> Result<Settings, String> {
    let is_set = |variable: &str| vars.text(variable).is_some();
    let from_variables = KNOWN
        .iter()
        .filter(|known| is_set(known.url_variable) || is_set(known.key_variable));
    let names: BTreeSet<&str> = from_variables
        .map(|known| known.name)
        .chain(file.providers.keys().map(String::as_str))
        .collect();
    let providers: BTreeMap<String, ProviderSettings> = names
        .into_iter()
        .map(|name| Ok((name.into(), provider(vars, file, name)?)))
        .collect::<Result<_, String>>()?;

    let existing = |name: &str| match providers
        .keys()
        .find(|known| known.eq_ignore_ascii_case(name))
    {
        Some(known) => Ok(known.clone()),
        None => {
            let known = providers
                .keys()
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(", ");
            Err(format!(
                "`{name}` is not set up: give it a key or a base URL, or name one of [{known}]"
            ))
        }
    };
    let default_provider = match vars.parsed(
        "THINKTWICE_PROVIDER",
        file.setting("provider", &file.provider),
        existing,
    )? {
        Some(name) => DefaultProvider::Named(name),
        None => {
            let with_url = KNOWN
                .iter()
                .filter(|known| is_set(known.url_variable))
                .map(|known| known.name.to_owned());
            let tiers: [Vec<String>; 3] = [
                file.providers.keys().cloned().collect(),
                with_url.collect(),
                providers.keys().cloned().collect(),
            ];
            match tiers.into_iter().find(|tier| !tier.is_empty()) {
                None => DefaultProvider::None,
                Some(mut only) if only.len() == 1 => DefaultProvider::Named(only.remove(0)),
                Some(several) => DefaultProvider::Ambiguous(several),
            }
        }
    };

    let mut models = file.models.clone();
    for (name, model) in &mut models {
        if let Some(setting) = file
            .setting(&format!("models.{name}.provider"), &model.provider)
            .filter(|set| set.text != LOCAL)
        {
            model.provider = Some(setting.parse(existing)?);
        }
        let mut prices = model
            .price
            .iter()
            .flat_map(|price| [price.input, price.output, price.cached_input.unwrap_or(0.0)]);
        if prices.any(|usd| !(0.0..f64::INFINITY).contains(&usd)) || model.max_tokens == Some(0) {
            return Err(file.place(&format!("models.{name}"))
                + ": a price must be at least 0, and max_tokens above 0");
        }
    }

    let text = |names: &[&str], key: &str, value: &Option<String>| {
        vars.first(names)
            .or(file.setting(key, value))
            .map(|setting| setting.text.to_owned())
    };
    let has_own_url = |name: &String| match name.as_str() {
        "openai" if is_set("OPENAI_BASE_URL") => true,
        _ => {
            providers[name].auth == Auth::Bearer
                && file
                    .providers
                    .get(name)
                    .is_some_and(|table| table.base_url.is_some())
        }
    };
    Ok(Settings {
        default_model: text(
            &["THINKTWICE_MODEL", "OPENAI_MODEL_FAST"],
            "model",
            &file.model,
        ),
        discovers_model: matches!(&default_provider, DefaultProvider::Named(name) if has_own_url(name)),
        embedding_model: text(
            &["THINKTWICE_EMBEDDING_MODEL"],
            "embedding_model",
            &file.embedding_model,
        ),
        hub: HubSettings {
            chat_model: text(
                &["THINKTWICE_LOCAL_MODEL"],
                "local_model",
                &file.local_model,
            ),
            endpoint: vars
                .text("HF_ENDPOINT")
                .unwrap_or("https://huggingface.co")
                .trim_end_matches('/')
                .into(),
            token: vars.parsed("HF_TOKEN", None, key)?.map(Into::into),
            cache: vars.hub_cache(),
            offline: vars
                .text("HF_HUB_OFFLINE")
                .is_some_and(|text| ["1", "true", "yes", "on"].contains(&&*text.to_lowercase())),
        },
        providers,
        default_provider,
        models,
    })
}

fn provider(vars: &Variables, file: &File, name: &str) -> Result<ProviderSettings, String> {
    let (key_path, unlisted) = (format!("providers.{name}"), file::Provider::default());
    if name == LOCAL {
        return Err(
            file.place(&key_path) + ": `local` is the embedded model's name: choose another"
        );
    }
    let table = file.providers.get(name).unwrap_or(&unlisted);
    let known = KNOWN.iter().find(|known| known.name == name);
    let from_file = |key: &str, value| file.setting(&format!("{key_path}.{key}"), value);

    let default_url = known
        .and_then(|known| known.default_url)
        .map(|text| Setting {
            place: String::new(),
            text,
        });
    let base_url = known
        .and_then(|known| vars.first(&[known.url_variable]))
        .or(from_file("base_url", &table.base_url));
    let base_url = base_url.or(default_url).ok_or_else(|| match file.providers.contains_key(name) {
        true => file.place(&key_path) + ": has no base_url, such as \"http://localhost:11434/v1\"",
        false => {
            "AZURE_OPENAI_API_KEY is set without AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com".into()
        }
    })?;
    let mut settings = ProviderSettings::new(without_route(base_url.parse(url)?));

    if table
        .azure
        .unwrap_or(name == "azure" || table.api_version.is_some())
    {
        let version = vars
            .first(&["OPENAI_API_VERSION"])
            .filter(|_| name == "azure");
        as_azure(
            &mut settings,
            version
                .or(from_file("api_version", &table.api_version))
                .map(|setting| setting.text),
        );
    }
    settings.key = match known
        .filter(|_| table.api_key_env.is_none())
        .and_then(|known| vars.first(&[known.key_variable]))
    {
        Some(setting) => Some(setting.parse(key)?.into()),
        None => file.key(vars, &key_path, &table.api_key, &table.api_key_env)?,
    };
    let organisation = vars
        .first(&["OPENAI_ORG_ID"])
        .filter(|_| name == "openai")
        .map(|id| ("openai-organization", id));
    let headers = table.headers.iter().map(|(header, text)| {
        (
            header.as_str(),
            Setting {
                place: file.place(&format!("{key_path}.headers.{header}")),
                text,
            },
        )
    });
    for (header, setting) in headers.chain(organisation) {
        let pair = |text: &str| {
            HeaderName::try_from(header)
                .ok()
                .zip(HeaderValue::try_from(text).ok())
        };
        let (header, value) =
            setting.parse(|text| pair(text).ok_or("cannot be sent as a header".into()))?;
        settings.headers.insert(header, value);
    }
    let shared_limit = vars.count(
        "THINKTWICE_UPSTREAM_CONCURRENCY",
        file.limits.upstream_concurrency,
    )?;
    Ok(ProviderSettings {
        limit_field: table.token_limit_field.unwrap_or(settings.limit_field),
        always_streams: table.stream.unwrap_or(settings.always_streams),
        concurrency: table
            .concurrency
            .map(|count| count.0)
            .or(shared_limit)
            .unwrap_or(settings.concurrency),
        retries: table.retries.map_or(settings.retries, u32::from),
        timeout: table
            .timeout_ms
            .map(|count| Duration::from_millis(count.0 as u64)),
        ..settings
    })
}

/// Takes the resource's address in any form that the portal shows. An API version asks for deployment URLs.
fn as_azure(settings: &mut ProviderSettings, version: Option<&str>) {
    let url = &mut settings.base_url;
    let in_url = url
        .query_pairs()
        .find(|(name, _)| name == "api-version")
        .map(|(_, version)| version.into_owned());
    let path = format!("{}/", url.path().trim_end_matches('/'));
    let (prefix, rest) = path
        .rsplit_once("/openai/")
        .unwrap_or((path.trim_end_matches('/'), ""));
    let version = version
        .map(String::from)
        .or(in_url)
        .filter(|version| rest != "v1/" && !["v1", "preview"].contains(&&**version));
    url.set_path(&format!(
        "{prefix}/openai{}",
        if version.is_some() { "" } else { "/v1" }
    ));
    url.set_query(None);
    if let Some(version) = &version {
        url.query_pairs_mut().append_pair("api-version", version);
    }
    settings.has_deployments = version.is_some();
    settings.auth = Auth::ApiKeyHeader;
}

/// People paste the whole URL of the chat route.
fn without_route(mut url: Url) -> Url {
    let path = url
        .path()
        .trim_end_matches('/')
        .trim_end_matches("/chat/completions")
        .to_owned();
    url.set_path(&path);
    url
}

/// The error does not repeat the text, which may hold a secret.
pub fn url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if url.password().is_some() => {
            Err("holds a password: give the key in its own setting".into())
        }
        Ok(url)
            if ["http", "https"].contains(&url.scheme()) && !text.contains(char::is_whitespace) =>
        {
            Ok(url)
        }
        _ => Err(
            "is not a URL that starts with http:// or https://, such as http://localhost:11434/v1"
                .into(),
        ),
    }
}

pub fn key(text: &str) -> Result<String, String> {
    match !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(text.into()),
        false => Err("holds a space or another character that no key has: copy it again".into()),
    }
}
