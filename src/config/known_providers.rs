//! The providers that need no table in the settings file.

use super::value::Setting;
use super::variables::Variables;
use crate::llm::Api;

/// A provider that variables alone can set up.
pub struct KnownProvider {
    pub name: &'static str,
    url_variable: Option<&'static str>,
    pub key_variable: &'static str,
    pub default_url: Option<&'static str>,
    /// The format at that URL.
    pub api: Api,
    /// Its key is often in the environment for another program's sake, so it never displaces
    /// anything: not the default provider, not a key in the file, and not a start-up that works.
    pub is_secondary: bool,
}

pub static KNOWN_PROVIDERS: [KnownProvider; 9] = [
    KnownProvider {
        name: "openai",
        url_variable: Some("OPENAI_BASE_URL"),
        key_variable: "OPENAI_API_KEY",
        default_url: Some("https://api.openai.com/v1"),
        api: Api::Chat,
        is_secondary: false,
    },
    KnownProvider {
        name: "openrouter",
        url_variable: Some("OPENROUTER_BASE_URL"),
        key_variable: "OPENROUTER_API_KEY",
        default_url: Some("https://openrouter.ai/api/v1"),
        api: Api::Chat,
        is_secondary: false,
    },
    KnownProvider {
        name: "groq",
        // Groq's SDK reads GROQ_BASE_URL without the path, so it cannot be taken as it is.
        url_variable: None,
        key_variable: "GROQ_API_KEY",
        default_url: Some("https://api.groq.com/openai/v1"),
        api: Api::Chat,
        is_secondary: false,
    },
    KnownProvider {
        name: "azure",
        url_variable: Some("AZURE_OPENAI_ENDPOINT"),
        key_variable: "AZURE_OPENAI_API_KEY",
        default_url: None,
        api: Api::Chat,
        is_secondary: false,
    },
    KnownProvider {
        name: "anthropic",
        url_variable: None,
        key_variable: "ANTHROPIC_API_KEY",
        default_url: Some("https://api.anthropic.com/v1"),
        api: Api::Anthropic,
        is_secondary: true,
    },
    KnownProvider {
        name: "gemini",
        url_variable: None,
        key_variable: "GEMINI_API_KEY",
        default_url: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
        api: Api::Chat,
        is_secondary: true,
    },
    KnownProvider {
        name: "mistral",
        url_variable: None,
        key_variable: "MISTRAL_API_KEY",
        default_url: Some("https://api.mistral.ai/v1"),
        api: Api::Chat,
        is_secondary: true,
    },
    KnownProvider {
        name: "deepseek",
        url_variable: None,
        key_variable: "DEEPSEEK_API_KEY",
        default_url: Some("https://api.deepseek.com"),
        api: Api::Chat,
        is_secondary: true,
    },
    KnownProvider {
        name: "xai",
        url_variable: None,
        key_variable: "XAI_API_KEY",
        default_url: Some("https://api.x.ai/v1"),
        api: Api::Chat,
        is_secondary: true,
    },
];

impl KnownProvider {
    pub fn named(name: &str) -> Option<&'static Self> {
        KNOWN_PROVIDERS.iter().find(|known| known.name == name)
    }

    pub fn is_set_in(&self, vars: &Variables) -> bool {
        self.url_from(vars).is_some() || vars.is_set(self.key_variable)
    }

    pub fn url_from<'a>(&self, vars: &'a Variables) -> Option<Setting<'a>> {
        vars.get(self.url_variable?)
    }
}
