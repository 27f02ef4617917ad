//! Finds a model's files, in a folder or on the hub. Whatever is on disk is used without asking the hub.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::hub::{Hub, Repository, is_plain_name};
use super::loader::Progress;
use super::{Fallible, brief};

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
        match name.split_once('/') {
            Some((owner, model)) if is_plain_name(owner) && is_plain_name(model) && !model.ends_with(".gguf") => {
                Ok(Self::Hub(Repository::new(hub, name, progress)))
            }
            _ => Err("there is no such file or folder, and it is not a hub id of the form owner/name: check it".into()),
        }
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
            .map_err(|cause| damaged(&path, cause))
    }

    /// The safetensors file, or all of its shards.
    pub async fn weights(&self) -> Fallible<Vec<PathBuf>> {
        if (self.cached(WEIGHTS).is_some() || self.cached(SHARD_INDEX).is_none())
            && let Some(path) = self.find(WEIGHTS).await?
        {
            return Ok(vec![path]);
        }
        self.find(SHARD_INDEX)
            .await?
            .ok_or_else(|| missing(WEIGHTS))?;
        let index = self.json(SHARD_INDEX).await?;
        let shards = index["weight_map"]
            .as_object()
            .ok_or(format!("{SHARD_INDEX} has no weight_map"))?;
        let mut paths = Vec::new();
        for shard in shards
            .values()
            .filter_map(Value::as_str)
            .collect::<BTreeSet<_>>()
        {
            if !is_plain_name(shard) {
                return Err(format!(
                    "{SHARD_INDEX} names {shard:?}, which is not a file beside it"
                )
                .into());
            }
            paths.push(self.require(shard).await?);
        }
        Ok(paths)
    }
}

fn missing(name: &str) -> Box<dyn std::error::Error + Send + Sync> {
    format!("it has no {name}: choose a model in the transformers format, or give the path of a GGUF file").into()
}

/// Names the real file, not the hub cache's link to it, so that the cure works.
pub fn damaged(
    path: &Path,
    cause: impl std::fmt::Display,
) -> Box<dyn std::error::Error + Send + Sync> {
    let file = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let (file, cause) = (file.display(), brief(cause));
    format!("cannot read {file} ({cause}): replace it or, if it is in the hub's cache, delete it to fetch it again")
        .into()
}
