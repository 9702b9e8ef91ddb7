//! One file over HTTP: resumed, retried and checked.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use ring::digest;
use ureq::http::{HeaderName, Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::{Corpus, Event, Fetcher};

/// How many times a download is tried in one run.
pub const ATTEMPTS: u32 = 5;

/// How long a server may stay silent. A whole download has no time limit.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));

enum Failure {
    /// Another attempt may succeed.
    Passing(anyhow::Error),
    Lasting(anyhow::Error),
}

/// Errors of the disk last; those of the network are marked where they arise.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Lasting(anyhow!(error).context("cannot store the download"))
    }
}

struct Download {
    agent: Agent,
    url: String,
    sha256: Option<&'static str>,
    file: PathBuf,
    /// Holds the ETag or date of the version that `file` is the start of.
    version_file: PathBuf,
}

/// Downloads `corpus` into `work`, going on from what an earlier run left there.
pub(super) fn download(
    fetcher: &Fetcher,
    corpus: &Corpus,
    work: &Path,
    report: &mut dyn FnMut(Event),
) -> Result<PathBuf> {
    let url = match &fetcher.mirror {
        Some(mirror) => format!("{}/{}", mirror.trim_end_matches('/'), corpus.file_name()),
        None => corpus.url.to_owned(),
    };
    report(Event::Downloading { url: &url });
    let download = Download {
        agent: agent(fetcher),
        url,
        sha256: corpus.sha256,
        file: work.join("download"),
        version_file: work.join("version"),
    };
    let mut attempt = 1;
    loop {
        match download.attempt(report) {
            Ok(()) => return Ok(download.file),
            Err(Failure::Lasting(error)) => return Err(error),
            Err(Failure::Passing(error)) if attempt == ATTEMPTS => {
                return Err(anyhow!(
                    "gave up after {ATTEMPTS} attempts: {error:#}; run the command again to go \
                     on, or name a mirror with --base-url"
                ));
            }
            Err(Failure::Passing(cause)) => report(Event::Retrying { cause: &cause }),
        }
        thread::sleep(fetcher.first_pause * 2u32.pow(attempt - 1));
        attempt += 1;
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum secrecy, which public texts do not need")]
fn agent(fetcher: &Fetcher) -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .proxy(fetcher.proxy.clone())
        .http_status_as_error(false)
        .timeout_resolve(PATIENCE)
        .timeout_connect(PATIENCE)
        .timeout_recv_response(PATIENCE)
        .timeout_per_read(PATIENCE)
        .build()
        .into()
}

impl Download {
    fn attempt(&self, report: &mut dyn FnMut(Event)) -> Result<(), Failure> {
        let version = fs::read_to_string(&self.version_file).unwrap_or_default();
        // With neither a version nor a checksum, a resumed file could be a splice of two editions.
        let can_resume = !version.is_empty() || self.sha256.is_some();
        let held = fs::metadata(&self.file).ok().filter(|_| can_resume).map_or(0, |m| m.len());
        let mut request = self.agent.get(&self.url);
        if held > 0 {
            request = request.header(header::RANGE, format!("bytes={held}-"));
            if !version.is_empty() {
                request = request.header(header::IF_RANGE, &version);
            }
        }
        let response = request.call().map_err(|error| Failure::Passing(error.into()))?;
        let range = header_text(&response, header::CONTENT_RANGE).unwrap_or_default();
        let resumed = match response.status() {
            StatusCode::OK => {
                // Emptied first, so that old bytes are never labelled with the new version.
                File::create(&self.file)?;
                fs::write(&self.version_file, version_of(&response).unwrap_or_default())?;
                self.append(response, None, report)?;
                false
            }
            StatusCode::PARTIAL_CONTENT if range.starts_with(&format!("bytes {held}-")) => {
                let total = range.rsplit_once('/').and_then(|(_, total)| total.parse().ok());
                self.append(response, total, report)?;
                true
            }
            // An earlier run got every byte, and was stopped while it unpacked.
            StatusCode::RANGE_NOT_SATISFIABLE if range == format!("bytes */{held}") => true,
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if held > 0 => {
                self.discard()?;
                return Err(Failure::Passing(anyhow!("the server cannot resume the download")));
            }
            status => return Err(self.refusal(status)),
        };
        self.check(resumed)
    }

    fn discard(&self) -> io::Result<()> {
        let mut files = [&self.file, &self.version_file].into_iter().filter(|file| file.exists());
        files.try_for_each(fs::remove_file)
    }

    fn refusal(&self, status: StatusCode) -> Failure {
        let answer = format!("{} answered {status}", self.url);
        let busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
        if busy || status.is_server_error() {
            Failure::Passing(anyhow!(answer))
        } else {
            Failure::Lasting(anyhow!("{answer}; name a mirror that has the file with --base-url"))
        }
    }

    fn append(
        &self,
        response: Response<Body>,
        total: Option<u64>,
        report: &mut dyn FnMut(Event),
    ) -> Result<(), Failure> {
        let mut file = File::options().append(true).create(true).open(&self.file)?;
        let mut bytes = file.metadata()?.len();
        let total = total.or(response.body().content_length().and_then(|n| n.checked_add(bytes)));
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 16];
        loop {
            match body.read(&mut buffer) {
                Ok(0) if total.is_none_or(|total| bytes >= total) => return Ok(()),
                Ok(0) => return Err(Failure::Passing(anyhow!("the server sent only a part"))),
                Ok(count) => {
                    file.write_all(&buffer[..count])?;
                    bytes += count as u64;
                    report(Event::Received { bytes, total });
                }
                Err(error) => {
                    return Err(Failure::Passing(anyhow!("the download broke off: {error}")));
                }
            }
        }
    }

    fn check(&self, resumed: bool) -> Result<(), Failure> {
        let Some(expected) = self.sha256 else { return Ok(()) };
        let found = sha256(&self.file)?;
        if found == expected {
            return Ok(());
        }
        self.discard()?;
        let error = anyhow!(
            "wrong checksum: {} has SHA-256 {found}, not {expected}, and was discarded",
            self.url
        );
        // The fault may lie in the bytes that were there before.
        Err(if resumed { Failure::Passing(error) } else { Failure::Lasting(error) })
    }
}

fn header_text(response: &Response<Body>, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// A value for `If-Range`, which takes no weak ETag (RFC 9110, 13.1.5).
fn version_of(response: &Response<Body>) -> Option<&str> {
    header_text(response, header::ETAG)
        .filter(|tag| !tag.starts_with("W/"))
        .or_else(|| header_text(response, header::LAST_MODIFIED))
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut digest = digest::Context::new(&digest::SHA256);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        digest.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}
