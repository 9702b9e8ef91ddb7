//! Downloading the classic corpora and leaving them ready for `ngram-build`.
//!
//! Invariant: a corpus gets its final name by one rename, once it is whole and checked. Until then
//! everything lies in a hidden work folder beside it.

mod catalogue;
mod download;
mod unpack;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

pub use catalogue::{CORPORA, Corpus};
pub use download::ATTEMPTS;

/// The settings that name a proxy, in the order in which they are tried.
pub const PROXY_VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

/// A step of [`Fetcher::fetch`], for a progress display.
pub enum Event<'a> {
    /// The corpus is in the folder, so nothing is fetched.
    AlreadyThere,
    /// The download begins.
    Downloading {
        /// The file's address.
        url: &'a str,
    },
    /// More of the file has arrived.
    Received {
        /// The bytes on disk, those of earlier attempts included.
        bytes: u64,
        /// The file's size, if the server gave it.
        total: Option<u64>,
    },
    /// An attempt failed, and another follows.
    Retrying {
        /// Why it failed.
        cause: &'a anyhow::Error,
    },
    /// The download is complete.
    Unpacking,
}

/// Where corpora come from and where they go.
pub struct Fetcher {
    /// The folder that receives the corpora.
    pub folder: PathBuf,
    /// The address of a folder that replaces the original hosts.
    pub mirror: Option<String>,
    /// The proxy to go through.
    pub proxy: Option<ureq::Proxy>,
    /// The pause before the second attempt; each later pause is twice the last.
    pub first_pause: Duration,
}

impl Fetcher {
    /// Fetches from the original hosts into `folder`, through the environment's proxy if any.
    pub fn new(folder: PathBuf) -> Result<Self> {
        let proxy = ureq::Proxy::try_from_env();
        // ureq passes over a setting that it cannot parse, and would connect directly.
        let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if let Some(name) = PROXY_VARIABLES.into_iter().find(is_set).filter(|_| proxy.is_none()) {
            bail!("{name} is not the address of an HTTP or SOCKS proxy; correct it or unset it");
        }
        Ok(Self { folder, mirror: None, proxy, first_pause: Duration::from_secs(1) })
    }

    /// Fetches `corpus` unless it is there, and returns its path.
    pub fn fetch(&self, corpus: &Corpus, report: &mut dyn FnMut(Event)) -> Result<PathBuf> {
        let target = self.folder.join(corpus.path);
        if target.exists() {
            report(Event::AlreadyThere);
            return Ok(target);
        }
        let lock = self.lock()?;
        let outcome = self.fetch_to(&target, corpus, report);
        // Closing would not do: a child that another thread is starting may share the file.
        lock.unlock()?;
        outcome.map(|()| target)
    }

    fn fetch_to(
        &self,
        target: &Path,
        corpus: &Corpus,
        report: &mut dyn FnMut(Event),
    ) -> Result<()> {
        let work = self.folder.join(format!(".{}.partial", corpus.name));
        fs::create_dir_all(&work).with_context(|| format!("cannot make {}", work.display()))?;
        let download = download::download(self, corpus, &work, report)?;

        report(Event::Unpacking);
        let stage = work.join("unpacked");
        if stage.exists() {
            fs::remove_dir_all(&stage)?;
        }
        fs::create_dir(&stage)?;
        let staged = stage.join(corpus.path);
        let outcome = (corpus.unpack)(File::open(download)?, &staged)
            .and_then(|()| Ok(fs::rename(&staged, target)?));
        // Only a full disk leaves a download worth keeping: a bad one would fail again.
        let cause = outcome.as_ref().err().and_then(|error| error.root_cause().downcast_ref());
        let disk_full = cause.map(io::Error::kind) == Some(io::ErrorKind::StorageFull);
        fs::remove_dir_all(if disk_full { &stage } else { &work })?;
        outcome.with_context(|| format!("cannot unpack {}", corpus.file_name()))
    }

    /// Keeps two runs from appending to one partial file. The lock ends with the process.
    fn lock(&self) -> Result<File> {
        let folder = self.folder.display();
        let file = fs::create_dir_all(&self.folder)
            .and_then(|()| File::create(self.folder.join(".lock")))
            .with_context(|| format!("cannot write to {folder}"))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                bail!("another run is fetching into {folder}; wait for it to end")
            }
            Err(TryLockError::Error(error)) => Err(error).context(format!("cannot lock {folder}")),
        }
    }
}
