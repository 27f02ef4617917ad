//! Finds a model's files, in a folder or on the hub.
//!
//! Whatever is on disk is used without asking the hub.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::{BoxError, Fallible, damaged_file};
use super::hub::Hub;
use super::loader::Progress;
use super::repository::{Repository, is_plain_name};

const WEIGHTS: &str = "model.safetensors";
const SHARD_INDEX: &str = "model.safetensors.index.json";

pub enum Source {
    Folder(PathBuf),
    Hub(Repository),
}

impl Source {
    pub fn open(hub: Hub, name: &str, progress: Progress) -> Fallible<Self> {
        if Path::new(name).is_dir() {
            return Ok(Self::Folder(std::fs::canonicalize(name)?));
        }
        if is_hub_id(name) {
            return Ok(Self::Hub(Repository::new(hub, name, progress)));
        }
        let message = "there is no such file or folder, and it is not a hub id of the form \
                       owner/name: check it";
        Err(message.into())
    }

    /// The file, if it is on disk already.
    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join(name)).filter(|path| path.is_file()),
            Self::Hub(repository) => repository.cached(name),
        }
    }

    /// The file, fetched if need be, or `None` if the model has none of that name.
    pub async fn find(&self, name: &str) -> Fallible<Option<PathBuf>> {
        match self {
            Self::Folder(_) => Ok(self.cached(name)),
            Self::Hub(repository) => repository.fetch(name).await,
        }
    }

    pub async fn require(&self, name: &str) -> Fallible<PathBuf> {
        self.find(name).await?.ok_or_else(|| missing(name))
    }

    pub async fn json(&self, name: &str) -> Fallible<Value> {
        let path = self.require(name).await?;
        serde_json::from_slice(&tokio::fs::read(&path).await?)
            .map_err(|cause| damaged_file(&path, cause))
    }

    /// Whether all the weights are on disk already.
    pub fn has_cached_weights(&self) -> bool {
        let index = self
            .cached(SHARD_INDEX)
            .and_then(|path| std::fs::read(path).ok());
        let index: Option<Value> = index.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        match index.as_ref().and_then(shard_names) {
            Some(names) => names.iter().all(|name| self.cached(name).is_some()),
            None => self.cached(WEIGHTS).is_some(),
        }
    }

    /// The safetensors file, or all of its shards.
    pub async fn weights(&self) -> Fallible<Vec<PathBuf>> {
        let known_to_be_sharded =
            self.cached(WEIGHTS).is_none() && self.cached(SHARD_INDEX).is_some();
        if !known_to_be_sharded && let Some(path) = self.find(WEIGHTS).await? {
            return Ok(vec![path]);
        }
        if self.find(SHARD_INDEX).await?.is_none() {
            return Err(missing(WEIGHTS));
        }
        self.shards().await
    }

    async fn shards(&self) -> Fallible<Vec<PathBuf>> {
        let index = self.json(SHARD_INDEX).await?;
        let Some(names) = shard_names(&index) else {
            return Err(format!("{SHARD_INDEX} has no weight_map").into());
        };
        let mut paths = Vec::new();
        for name in names {
            if !is_plain_name(name) {
                let message =
                    format!("{SHARD_INDEX} names {name:?}, which is not a file beside it");
                return Err(message.into());
            }
            paths.push(self.require(name).await?);
        }
        Ok(paths)
    }
}

fn shard_names(index: &Value) -> Option<BTreeSet<&str>> {
    let weight_map = index["weight_map"].as_object()?;
    Some(weight_map.values().filter_map(Value::as_str).collect())
}

/// Whether `name` has the form `owner/model`. One that ends in `.gguf` is a mistyped path.
fn is_hub_id(name: &str) -> bool {
    let Some((owner, model)) = name.split_once('/') else {
        return false;
    };
    is_plain_name(owner) && is_plain_name(model) && !model.ends_with(".gguf")
}

fn missing(name: &str) -> BoxError {
    let message = format!(
        "it has no {name}: choose a model in the transformers format, or give the path of a GGUF \
         file"
    );
    message.into()
}
