//! Keeps a model's quantised weights as a GGUF file, so that quantising is done once.
//!
//! The file is used only while its sources are unchanged and its checksum holds. Otherwise it is
//! made again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::Value;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::error::Fallible;
use super::loader::Progress;
use super::quantise::{dtype_for, quantise_model};
use super::weights::{Gguf, Weights, metadata_text};
use crate::hashing::hex;

const SOURCES_KEY: &str = "thinktwice.sources";
const CHECKSUM_KEY: &str = "thinktwice.checksum";

/// The quantised form of `shards`. It is read from `folder` if it was made before.
pub fn load(
    config: &Json,
    shards: &[PathBuf],
    folder: &Path,
    progress: &Progress,
) -> Fallible<Weights> {
    let key = hex(&Sha256::digest(format!("{shards:?}"))[..8]);
    let dtype = dtype_for(shards)?;
    let path = folder.join(format!("{key}-{dtype:?}.gguf"));
    let sources = fingerprint(config, shards)?;
    progress.report("reading the weights");
    // The lock makes a second process wait for this one's result. It cannot be had in a read-only
    // cache, which matters only if there is something to write.
    let lock = lock(folder, &path);
    if path.exists() {
        match read(&path, &sources) {
            Ok(weights) => return Ok(weights),
            Err(cause) => tracing::warn!("making {} again: {cause}", path.display()),
        }
    }

    tracing::info!("quantising the model, which is done once");
    let mut weights = quantise_model(config, shards, dtype, progress)?;
    let sources = Value::String(sources);
    weights.metadata.insert(SOURCES_KEY.into(), sources);
    let checksum = Value::String(checksum(&weights)?);
    weights.metadata.insert(CHECKSUM_KEY.into(), checksum);
    let written = match lock {
        Ok(_held) => write(&weights, &path),
        Err(cause) => Err(cause.into()),
    };
    if let Err(cause) = written {
        let path = path.display();
        tracing::warn!("cannot keep {path} ({cause}), so the next start quantises again");
    }
    Ok(weights)
}

/// A text that changes when the model's configuration or any of its shards does.
fn fingerprint(config: &Json, shards: &[PathBuf]) -> io::Result<String> {
    let mut fingerprint = config.to_string();
    for shard in shards {
        let file = fs::metadata(shard)?;
        fingerprint += &format!(" {} {:?}", file.len(), file.modified()?);
    }
    Ok(fingerprint)
}

/// Waits for the lock on `path`, which is held until the returned file is dropped.
fn lock(folder: &Path, path: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(path.with_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

fn read(path: &Path, sources: &str) -> Fallible<Weights> {
    let gguf = Gguf::open(path).map_err(|_| "its header is damaged")?;
    if metadata_text(&gguf.content.metadata, SOURCES_KEY) != Some(sources) {
        return Err("the model's files have changed".into());
    }
    let weights = gguf.read().map_err(|_| "it is cut short")?;
    if metadata_text(&weights.metadata, CHECKSUM_KEY) != Some(&checksum(&weights)?) {
        return Err("its checksum is wrong".into());
    }
    Ok(weights)
}

fn write(weights: &Weights, path: &Path) -> Fallible<()> {
    // The draft's name is fixed, so that it overwrites what a killed process left. It is removed on
    // an error.
    let draft = tempfile::TempPath::try_from_path(path.with_extension("incomplete"))?;
    let mut file = BufWriter::new(File::create(&draft)?);
    weights.write_gguf(&mut file)?;
    file.into_inner()?.sync_all()?;
    Ok(draft.persist(path)?)
}

fn checksum(weights: &Weights) -> Fallible<String> {
    let mut crc = flate2::Crc::new();
    let sorted_metadata: BTreeMap<_, _> = weights
        .metadata
        .iter()
        .filter(|(key, _)| *key != CHECKSUM_KEY)
        .collect();
    crc.update(format!("{sorted_metadata:?}").as_bytes());
    for (name, tensor) in &weights.tensors {
        crc.update(name.as_bytes());
        crc.update(&tensor.data()?);
    }
    Ok(crc.sum().to_string())
}
