//! Reads which models there are, who provides each, and where the embedded ones are fetched from.

use std::collections::BTreeMap;

use super::error::{ConfigError, Result};
use super::file::SettingsFile;
use super::providers::{self, Providers};
use super::text_file::TextFile;
use super::value::{Setting, is_valid_amount, parse_key};
use super::variables::Variables;
use crate::llm::{self, Auth, DefaultProvider, HubSettings, LOCAL, ModelSettings};
use crate::run::Price;

const DEFAULT_HUB_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_PREFIX_CACHE_MB: u32 = 512;

#[derive(Debug, thiserror::Error)]
#[error("a price must be at least 0, and max_tokens above 0")]
struct InvalidModel;

pub fn read(
    vars: &Variables,
    file: &SettingsFile,
    warnings: &mut Vec<String>,
) -> Result<llm::Settings> {
    let providers = providers::read(vars, file, warnings)?;
    let default_provider = providers::read_default(vars, file, &providers)?;
    let models = read_models(file, &providers)?;
    let default_model = vars
        .first_of(&["THINKTWICE_MODEL", "OPENAI_MODEL_FAST"])
        .or(file.setting("model", &file.model));
    let embedding_model = vars
        .get("THINKTWICE_EMBEDDING_MODEL")
        .or(file.setting("embedding_model", &file.embedding_model));
    let discovers_model = match &default_provider {
        DefaultProvider::Named(name) => may_be_self_hosted(name, &providers, vars, file),
        _ => false,
    };
    Ok(llm::Settings {
        providers,
        default_provider,
        models,
        default_model: default_model.map(Setting::into_text),
        discovers_model,
        embedding_model: embedding_model.map(Setting::into_text),
        hub: read_hub(vars, file)?,
    })
}

fn read_models(
    file: &SettingsFile,
    providers: &Providers,
) -> Result<BTreeMap<String, ModelSettings>> {
    let mut models = file.models.clone();
    for (name, model) in &mut models {
        let table_key = format!("models.{name}");
        if let Some(provider) = file.setting(&format!("{table_key}.provider"), &model.provider)
            && provider.text != LOCAL
        {
            model.provider = Some(provider.parse(|name| providers::find(providers, name))?);
        }
        if !model.price.as_ref().is_none_or(is_valid_price) || model.max_tokens == Some(0) {
            return Err(ConfigError::invalid(file.place(&table_key), InvalidModel));
        }
    }
    Ok(models)
}

fn is_valid_price(price: &Price) -> bool {
    is_valid_amount(price.input)
        && is_valid_amount(price.output)
        && price.cached_input.is_none_or(is_valid_amount)
        && price.cache_write.is_none_or(is_valid_amount)
}

/// A server at a URL that the operator gave often has only one model, so it is worth asking which.
fn may_be_self_hosted(
    name: &str,
    providers: &Providers,
    vars: &Variables,
    file: &SettingsFile,
) -> bool {
    if name == "openai" && vars.is_set("OPENAI_BASE_URL") {
        return true;
    }
    let has_url_in_file = file
        .providers
        .get(name)
        .is_some_and(|table| table.base_url.is_some());
    has_url_in_file && providers[name].auth == Auth::Bearer
}

fn read_hub(vars: &Variables, file: &SettingsFile) -> Result<HubSettings> {
    let chat_model = vars
        .get("THINKTWICE_LOCAL_MODEL")
        .or(file.setting("local_model", &file.local_model));
    let endpoint = vars.text("HF_ENDPOINT").unwrap_or(DEFAULT_HUB_ENDPOINT);
    let prefix_cache_mb = vars
        .parse("THINKTWICE_PREFIX_CACHE_MB", None, str::parse::<u32>)?
        .or(file.prefix_cache_mb)
        .unwrap_or(DEFAULT_PREFIX_CACHE_MB);
    let token = vars.parse("HF_TOKEN", None, parse_key)?;
    Ok(HubSettings {
        chat_model: chat_model.map(Setting::into_text),
        endpoint: endpoint.trim_end_matches('/').into(),
        token: token.or_else(|| saved_hub_token(vars)).map(Into::into),
        cache: vars.hub_cache(),
        offline: is_hub_flag_on(vars, "HF_HUB_OFFLINE"),
        prefix_cache_bytes: (prefix_cache_mb as usize).saturating_mul(1_000_000),
    })
}

/// The token that `hf auth login` saved. The file is another program's, and most set-ups need no
/// token, so one that cannot be read is no error.
fn saved_hub_token(vars: &Variables) -> Option<String> {
    if is_hub_flag_on(vars, "HF_HUB_DISABLE_IMPLICIT_TOKEN") {
        return None;
    }
    let text = TextFile::read(&vars.hub_token_file()).ok()?.text;
    parse_key(text.trim())
        .ok()
        .filter(|token| !token.is_empty())
}

/// Reads a flag as Hugging Face's own tools do.
fn is_hub_flag_on(vars: &Variables, name: &str) -> bool {
    let value = vars.text(name).unwrap_or_default().to_lowercase();
    matches!(value.as_str(), "1" | "true" | "yes" | "on")
}
