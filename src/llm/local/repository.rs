//! One model on the hub, and its folder in the cache, laid out as the hub's other clients do it.
//!
//! All files of a model come from one commit: the first that was fetched.

use std::path::{Path, PathBuf};
use std::{fs, io};

use reqwest::{Method, Response, StatusCode, Url};

use super::download::{Blob, unwritable};
use super::error::Fallible;
use super::hub::{Hub, explain_refusal, header};
use super::loader::Progress;

/// The file that names the pinned commit.
const PINNED_COMMIT: &str = "refs/main";
const SHA256_HEX_LENGTH: usize = 64;

pub struct Repository {
    hub: Hub,
    id: String,
    folder: PathBuf,
    locks: PathBuf,
    progress: Progress,
}

impl Repository {
    pub fn new(hub: Hub, id: &str, progress: Progress) -> Self {
        let name = format!("models--{}", id.replace('/', "--"));
        Self {
            id: id.to_owned(),
            folder: hub.cache.join(&name),
            locks: hub.cache.join(".locks").join(&name),
            hub,
            progress,
        }
    }

    /// The file's path in the cache, if it has been fetched.
    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        let path = self.snapshot_path(&self.pinned_commit()?, name);
        path.is_file().then_some(path)
    }

    /// The file's path in the cache, or `None` if the model has no such file. Both answers are
    /// remembered, so the hub is asked only once.
    pub async fn fetch(&self, name: &str) -> Fallible<Option<PathBuf>> {
        if let Some(path) = self.cached(name) {
            return Ok(Some(path));
        }
        let pinned = self.pinned_commit();
        if let Some(commit) = &pinned
            && self.absence_marker(commit, name).exists()
        {
            return Ok(None);
        }
        if self.hub.offline {
            let cache = self.hub.cache.display();
            let message = format!(
                "{name} is not in {cache} and HF_HUB_OFFLINE is set: unset it for one start"
            );
            return Err(message.into());
        }
        self.fetch_from_hub(name, pinned.as_deref()).await
    }

    async fn fetch_from_hub(&self, name: &str, pinned: Option<&str>) -> Fallible<Option<PathBuf>> {
        let url = self.file_url(pinned.unwrap_or("main"), name)?;
        let head = self.hub.send(Method::HEAD, url.clone(), 0).await?;
        if says_file_is_absent(&head, pinned) {
            if let Some(commit) = pinned {
                let marker = self.absence_marker(commit, name);
                self.create_atomically(&marker, |draft| fs::write(draft, ""))?;
            }
            return Ok(None);
        }
        if head.status().is_client_error() || head.status().is_server_error() {
            return Err(explain_refusal(&head).into());
        }
        let stated = header(&head, "x-repo-commit").filter(|commit| is_plain_name(commit));
        let (Some(commit), Some(blob)) = (pinned.or(stated), self.describe(name, url, &head))
        else {
            let message = format!("the reply for {name} is not a model hub's: check HF_ENDPOINT");
            return Err(message.into());
        };
        blob.download(&self.hub, &self.progress).await?;

        let path = self.snapshot_path(commit, name);
        self.create_atomically(&path, |draft| link(&blob.path, draft))?;
        if pinned.is_none() {
            let pin = self.folder.join(PINNED_COMMIT);
            self.create_atomically(&pin, |draft| fs::write(draft, commit))?;
        }
        Ok(Some(path))
    }

    fn pinned_commit(&self) -> Option<String> {
        let text = fs::read_to_string(self.folder.join(PINNED_COMMIT)).ok()?;
        let commit = text.trim();
        is_plain_name(commit).then(|| commit.to_owned())
    }

    fn snapshot_path(&self, commit: &str, name: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit).join(name)
    }

    /// An empty file at this path records that the commit has no file of that name.
    fn absence_marker(&self, commit: &str, name: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(name)
    }

    fn file_url(&self, revision: &str, name: &str) -> Fallible<Url> {
        let mut url = self.hub.endpoint_url()?;
        let base = url.path().trim_end_matches('/');
        let path = format!("{base}/{}/resolve/{revision}/{name}", self.id);
        url.set_path(&path);
        Ok(url)
    }

    /// Reads a file's size and hash from the hub's answer to a `HEAD` request for `url`.
    fn describe(&self, name: &str, url: Url, head: &Response) -> Option<Blob> {
        let linked_etag = header(head, "x-linked-etag");
        let etag = linked_etag.or(header(head, "etag"))?;
        let etag = etag.trim_start_matches("W/").trim_matches('"');
        if !is_plain_name(etag) {
            return None;
        }
        let size = header(head, "x-linked-size").or(header(head, "content-length"))?;
        // A storage host's own etag can look like a SHA-256 and be something else.
        let is_from_hub = linked_etag.is_some() || head.url().origin() == url.origin();
        let is_hash = is_from_hub && etag.len() == SHA256_HEX_LENGTH;
        Some(Blob {
            name: name.to_owned(),
            url,
            size: size.parse().ok()?,
            sha256: is_hash.then(|| etag.to_ascii_lowercase()),
            path: self.folder.join("blobs").join(etag),
            lock_path: self.locks.join(format!("{etag}.lock")),
        })
    }

    /// Creates `path` in one step, so that another process never sees it half made.
    fn create_atomically(
        &self,
        path: &Path,
        create_draft: impl Fn(&Path) -> io::Result<()>,
    ) -> Fallible<()> {
        let folder = path.parent().unwrap_or(&self.folder);
        fs::create_dir_all(folder)
            .and_then(|()| tempfile::Builder::new().make_in(folder, create_draft))
            .and_then(|draft| Ok(draft.persist(path)?))
            .map_err(|cause| unwritable(path, cause))
    }
}

/// Tells a missing file from a missing model, since both are a 404.
fn says_file_is_absent(head: &Response, pinned: Option<&str>) -> bool {
    if head.status() != StatusCode::NOT_FOUND {
        return false;
    }
    match header(head, "x-error-code") {
        Some(code) => code == "EntryNotFound",
        // A pinned commit shows that the model exists.
        None => pinned.is_some(),
    }
}

#[cfg(unix)]
fn link(blob: &Path, path: &Path) -> io::Result<()> {
    let target = Path::new("../../blobs").join(blob.file_name().unwrap_or_default());
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
fn link(blob: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(blob, path)
}

/// Whether a name from outside is safe as one part of a path or a URL.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
