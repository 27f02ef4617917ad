//! The model hub's protocol and cache layout, shared with its other clients.
//!
//! All files of a model come from one commit. The token goes to the endpoint's origin and nowhere else.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, LOCATION, RANGE};
use reqwest::{Method, Response, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};

use super::Fallible;
use super::download::Blob;
use super::loader::Progress;

/// How long the hub may say nothing before a request counts as stalled.
pub const STALL: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;

/// How to reach the model hub, and where its files are kept.
#[derive(Clone)]
pub struct Hub {
    /// Should have no total timeout and follow no redirects: the hub states a file's hash on the redirect itself.
    pub http: reqwest::Client,
    /// Such as `https://huggingface.co`.
    pub endpoint: String,
    /// For gated and private models.
    pub token: Option<SecretString>,
    /// Such as `~/.cache/huggingface/hub`.
    pub cache: PathBuf,
    /// Use the cache only.
    pub offline: bool,
}

impl Hub {
    fn origin(&self) -> Fallible<Url> {
        Url::parse(&self.endpoint)
            .map_err(|cause| format!("HF_ENDPOINT is not a URL ({cause})").into())
    }

    /// Sends a request for the bytes from `offset` on. A `HEAD` stops at the response that describes a large file.
    pub(super) async fn send(
        &self,
        method: Method,
        mut url: Url,
        offset: u64,
    ) -> Fallible<Response> {
        let origin = self.origin()?.origin();
        for _ in 0..MAX_REDIRECTS {
            let mut request = self
                .http
                .request(method.clone(), url.clone())
                .header(ACCEPT_ENCODING, "identity");
            if let Some(token) = self.token.as_ref().filter(|_| url.origin() == origin) {
                request = request.bearer_auth(token.expose_secret());
            }
            if offset > 0 {
                request = request.header(RANGE, format!("bytes={offset}-"));
            }
            let host = url.origin().ascii_serialization();
            let response = match tokio::time::timeout(STALL, request.send()).await {
                Ok(sent) => sent.map_err(root_cause),
                Err(_) => Err(format!("no answer for {} s", STALL.as_secs())),
            }
            .map_err(|cause| {
                format!("cannot reach {host} ({cause}): check the network and HF_ENDPOINT")
            })?;
            let described =
                method == Method::HEAD && response.headers().contains_key("x-linked-size");
            match header(&response, LOCATION.as_str()) {
                Some(location) if response.status().is_redirection() && !described => {
                    url = url.join(location)?
                }
                _ => return Ok(response),
            }
        }
        Err("the hub redirects in a circle: check HF_ENDPOINT".into())
    }
}

/// One model on the hub, and its folder in the cache.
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
        let (folder, locks) = (hub.cache.join(&name), hub.cache.join(".locks").join(&name));
        Self {
            hub,
            id: id.to_owned(),
            folder,
            locks,
            progress,
        }
    }

    fn commit(&self) -> Option<String> {
        let commit = fs::read_to_string(self.folder.join("refs/main")).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| is_plain_name(commit))
    }

    fn entry(&self, kind: &str, commit: &str, name: &str) -> PathBuf {
        self.folder.join(kind).join(commit).join(name)
    }

    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        Some(self.entry("snapshots", &self.commit()?, name)).filter(|path| path.is_file())
    }

    /// The file's path in the cache, or `None` if the model has no such file. Both answers are remembered.
    pub async fn fetch(&self, name: &str) -> Fallible<Option<PathBuf>> {
        let (cached, pinned) = (self.cached(name), self.commit());
        if cached.is_some()
            || pinned
                .as_ref()
                .is_some_and(|commit| self.entry(".no_exist", commit, name).exists())
        {
            return Ok(cached);
        }
        if self.hub.offline {
            let cache = self.hub.cache.display();
            return Err(format!(
                "{name} is not in {cache} and HF_HUB_OFFLINE is set: unset it for one start"
            )
            .into());
        }
        let mut url = self.hub.origin()?;
        let revision = pinned.as_deref().unwrap_or("main");
        url.set_path(&format!(
            "{}/{}/resolve/{revision}/{name}",
            url.path().trim_end_matches('/'),
            self.id
        ));
        let head = self.hub.send(Method::HEAD, url.clone(), 0).await?;
        let absent =
            header(&head, "x-error-code").map_or(pinned.is_some(), |code| code == "EntryNotFound");
        if head.status() == StatusCode::NOT_FOUND && absent {
            if let Some(commit) = pinned {
                self.store(&self.entry(".no_exist", &commit, name), |path| {
                    fs::write(path, "")
                })?;
            }
            return Ok(None);
        }
        if head.status().is_client_error() || head.status().is_server_error() {
            return Err(refusal(&head).into());
        }
        let not_a_hub = || format!("the reply for {name} is not a model hub's: check HF_ENDPOINT");
        let stated = header(&head, "x-repo-commit").filter(|commit| is_plain_name(commit));
        let commit = pinned.as_deref().or(stated).ok_or_else(not_a_hub)?;
        let blob = self.describe(name, url, &head).ok_or_else(not_a_hub)?;
        blob.download(&self.hub, &self.progress).await?;

        let path = self.entry("snapshots", commit, name);
        self.store(&path, |path| link(&blob.path, path))?;
        if pinned.is_none() {
            self.store(&self.folder.join("refs/main"), |path| {
                fs::write(path, commit)
            })?;
        }
        Ok(Some(path))
    }

    fn describe(&self, name: &str, url: Url, head: &Response) -> Option<Blob> {
        let linked = header(head, "x-linked-etag");
        let etag = linked
            .or(header(head, "etag"))?
            .trim_start_matches("W/")
            .trim_matches('"');
        let size = header(head, "x-linked-size")
            .or(header(head, "content-length"))?
            .parse()
            .ok()?;
        // A storage host's own etag can look like a SHA-256 and be something else.
        let is_hash = etag.len() == 64 && (linked.is_some() || head.url().origin() == url.origin());
        is_plain_name(etag).then(|| Blob {
            name: name.to_owned(),
            url,
            size,
            sha256: is_hash.then(|| etag.to_ascii_lowercase()),
            path: self.folder.join("blobs").join(etag),
            lock: self.locks.join(format!("{etag}.lock")),
        })
    }

    /// Creates `path` in one step, so that another process never sees it half made.
    fn store(&self, path: &Path, create: impl Fn(&Path) -> std::io::Result<()>) -> Fallible<()> {
        let folder = path.parent().unwrap_or(&self.folder);
        fs::create_dir_all(folder)
            .and_then(|()| tempfile::Builder::new().make_in(folder, create))
            .and_then(|draft| Ok(draft.persist(path)?))
            .map_err(|cause| unwritable(path, cause).into())
    }
}

#[cfg(unix)]
fn link(blob: &Path, path: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(
        Path::new("../../blobs").join(blob.file_name().unwrap_or_default()),
        path,
    )
}

#[cfg(not(unix))]
fn link(blob: &Path, path: &Path) -> std::io::Result<()> {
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

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn refusal(response: &Response) -> String {
    let cure = match (header(response, "x-error-code"), response.status().as_u16()) {
        (Some("GatedRepo"), _) => {
            "the model is gated, so accept its terms on the hub and set HF_TOKEN"
        }
        (Some("RevisionNotFound"), _) => {
            "the cached revision is gone, so delete the model's folder in the cache"
        }
        (_, 401 | 403 | 404) => {
            "no such model is open to you, and no folder has that name; check it, and set HF_TOKEN if it is private"
        }
        _ => "try again later",
    };
    format!("the hub answered {}: {cure}", response.status())
}

pub fn unwritable(path: &Path, cause: std::io::Error) -> String {
    format!(
        "cannot write {} ({cause}): make room, or point HF_HUB_CACHE at a writable folder",
        path.display()
    )
}

/// The innermost cause, and never the URL, which may be signed.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
