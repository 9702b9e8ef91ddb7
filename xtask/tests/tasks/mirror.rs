//! A loopback web server that can misbehave, and an empty folder to fetch into from it.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use ring::digest::{SHA256, digest};
use tempfile::TempDir;
use xtask::corpora::{CORPORA, Corpus, Fetcher};

/// How the server treats one request.
#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Properly,
    /// Promises the whole body, and hangs up after this many bytes.
    CutAfter(usize),
    /// The same, with no ETag.
    UnversionedCutAfter(usize),
    /// Sends this many damaged bytes, and hangs up.
    GarbledCutAfter(usize),
    IgnoringRange,
    /// Answers with a range that starts at this byte, whatever was asked.
    RangeFrom(usize),
    Status(u16),
}

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    script: VecDeque<Reply>,
    offsets: Vec<usize>,
}

pub struct Mirror {
    pub url: String,
    /// Holds the corpora folder, so that anything written beside that folder shows.
    pub home: TempDir,
    state: Arc<Mutex<State>>,
}

impl Mirror {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mirror/", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            for stream in listener.incoming() {
                // A client may hang up early.
                let _ = answer(&stream.unwrap(), &mut shared.lock().unwrap());
            }
        });
        Self { url, home: TempDir::new().unwrap(), state }
    }

    /// Serves `bytes` as the corpus `name`, and returns its entry with their checksum in place of
    /// the real one. The command line offers no way to do that.
    pub fn serve(&self, name: &str, bytes: Vec<u8>) -> Corpus {
        let real = CORPORA.into_iter().find(|corpus| corpus.name == name).unwrap();
        let sha256 = real.sha256.map(|_| &*hex_digest(&bytes).leak());
        self.state.lock().unwrap().files.insert(format!("/mirror/{}", real.file_name()), bytes);
        Corpus { sha256, ..real }
    }

    /// Sets the next replies; later requests are answered properly.
    pub fn script(&self, replies: &[Reply]) {
        self.state.lock().unwrap().script.extend(replies);
    }

    /// The first byte that each request so far asked for.
    pub fn offsets(&self) -> Vec<usize> {
        self.state.lock().unwrap().offsets.clone()
    }

    pub fn folder(&self) -> PathBuf {
        self.home.path().join("corpora")
    }

    pub fn fetcher(&self) -> Fetcher {
        let mirror = Some(self.url.clone());
        Fetcher { folder: self.folder(), mirror, proxy: None, first_pause: Duration::ZERO }
    }

    pub fn fetch(&self, corpus: &Corpus) -> Result<PathBuf, String> {
        self.fetcher().fetch(corpus, &mut |_| ()).map_err(|error| format!("{error:#}"))
    }

    pub fn run_fetch_corpora(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    /// `fetch-corpora` for this mirror, with no proxy.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        for name in xtask::corpora::PROXY_VARIABLES {
            command.env_remove(name);
        }
        command
            .args(["fetch-corpora", "--base-url", &self.url, "--dir", "corpora"])
            .args(args)
            .current_dir(&self.home);
        command
    }

    /// Every file that a fetch has left, but for the lock, as sorted paths from `home`.
    pub fn files(&self) -> Vec<String> {
        fn walk(folder: &Path) -> Vec<PathBuf> {
            let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            entries.flat_map(|path| if path.is_dir() { walk(&path) } else { vec![path] }).collect()
        }
        let mut files: Vec<_> = walk(self.home.path())
            .iter()
            .map(|path| path.strip_prefix(&self.home).unwrap().to_str().unwrap().replace('\\', "/"))
            .filter(|path| path != "corpora/.lock")
            .collect();
        files.sort();
        files
    }
}

fn hex_digest(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn answer(mut stream: &TcpStream, state: &mut State) -> io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| request.iter().find_map(|line| line.strip_prefix(name));
    let asked = header("range: bytes=").map_or(0, |n| n.trim_end_matches('-').parse().unwrap());
    state.offsets.push(asked);
    let reply = state.script.pop_front().unwrap_or(Reply::Properly);
    let mut send = |status: u16, headers: &str, length: usize, body: &[u8]| {
        write!(stream, "HTTP/1.1 {status} -\r\n{headers}Content-Length: {length}\r\n")?;
        stream.write_all(&[b"Connection: close\r\n\r\n", body].concat())
    };
    let Some(file) = state.files.get(request[0].split(' ').nth(1).unwrap()) else {
        return send(404, "", 0, b"");
    };
    let (tag, size) = (format!("\"{}\"", hex_digest(file)), file.len());
    let start = match reply {
        Reply::Status(status) => return send(status, "", 0, b""),
        Reply::IgnoringRange => 0,
        Reply::RangeFrom(start) => start,
        _ if header("if-range: ").is_some_and(|held| held != tag) => 0,
        _ => asked,
    };
    if start >= size {
        return send(416, &format!("Content-Range: bytes */{size}\r\n"), 0, b"");
    }
    let mut headers = format!("ETag: {tag}\r\n");
    let mut body = file[start..].to_vec();
    match reply {
        Reply::CutAfter(count) => body.truncate(count),
        Reply::GarbledCutAfter(count) => body = vec![b'?'; count],
        Reply::UnversionedCutAfter(count) => {
            body.truncate(count);
            headers.clear();
        }
        _ => {}
    }
    if start > 0 {
        headers += &format!("Content-Range: bytes {start}-{}/{size}\r\n", size - 1);
    }
    send(if start > 0 { 206 } else { 200 }, &headers, size - start, &body)
}
