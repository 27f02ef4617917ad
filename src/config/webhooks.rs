//! Reads the webhooks that verifiers may call.

use std::collections::BTreeMap;
use std::time::Duration;

use super::error::Result;
use super::file::SettingsFile;
use super::value::{Count, Setting, parse_url};
use super::variables::Variables;
use crate::turns::Turns;
use crate::verify::Webhook;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub fn read(vars: &Variables, file: &SettingsFile) -> Result<BTreeMap<String, Webhook>> {
    let mut webhooks = BTreeMap::new();
    for (name, table) in &file.webhooks {
        let table_key = format!("webhooks.{name}");
        let url = Setting {
            place: file.place(&format!("{table_key}.url")),
            text: table.url.trim(),
        };
        let webhook = Webhook {
            url: url.parse(parse_url)?,
            key: file.api_key(vars, &table_key, &table.api_key, &table.api_key_env)?,
            timeout: table
                .timeout_ms
                .map_or(DEFAULT_TIMEOUT, Count::as_milliseconds),
            slots: Turns::new(Webhook::CONCURRENCY),
        };
        webhooks.insert(name.clone(), webhook);
    }
    Ok(webhooks)
}
