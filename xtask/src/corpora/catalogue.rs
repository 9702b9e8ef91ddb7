//! The corpora on offer.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::unpack;

/// A corpus: its source, and how it is made ready.
#[derive(Clone, Copy)]
pub struct Corpus {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it is, in a line.
    pub summary: &'static str,
    /// Whether it is fetched when no corpus is named.
    pub by_default: bool,
    /// The original address.
    pub url: &'static str,
    /// The download's SHA-256 in lower-case hex, if it has a fixed one.
    pub sha256: Option<&'static str>,
    /// The file or folder that it becomes.
    pub path: &'static str,
    /// The folder inside `path` to train on, if the rest is held-out text.
    pub training_part: Option<&'static str>,
    /// The options that suit it for `ngram-build`.
    pub build_options: &'static str,
    /// Turns the download into the corpus at the given path.
    pub unpack: fn(File, &Path) -> Result<()>,
}

impl Corpus {
    /// The download's name, at the original host and on mirrors.
    pub fn file_name(&self) -> &'static str {
        self.url.rsplit_once('/').map_or(self.url, |(_, name)| name)
    }
}

/// Every corpus that `fetch-corpora` knows.
pub const CORPORA: [Corpus; 4] = [
    Corpus {
        name: "shakespeare",
        summary: "Shakespeare's complete works",
        by_default: true,
        url: "https://www.gutenberg.org/cache/epub/100/pg100.txt",
        // The file is revised now and then; its header and footer show that it is whole.
        sha256: None,
        path: "shakespeare.txt",
        training_part: None,
        build_options: "--order 5",
        unpack: unpack::gutenberg,
    },
    Corpus {
        name: "reuters",
        summary: "10,788 Reuters news stories of 1987",
        by_default: true,
        url: "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/reuters.zip",
        sha256: Some("9a59a43823f02a6e2777075c989a3dc454e4b6f68e0332ee3c0e8264075b62f5"),
        path: "reuters",
        training_part: None,
        build_options: "--encoding windows-1252 --order 3",
        unpack: unpack::reuters,
    },
    Corpus {
        name: "imdb",
        summary: "50,000 movie reviews, labelled positive or negative",
        by_default: true,
        url: "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
        sha256: Some("c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe"),
        path: "imdb.csv",
        training_part: None,
        build_options: "--order 4",
        unpack: unpack::imdb,
    },
    Corpus {
        name: "billion-word",
        summary: "The One Billion Word benchmark: tokenised news",
        by_default: false,
        url: "https://www.statmt.org/lm-benchmark/1-billion-word-language-modeling-benchmark-r13output.tar.gz",
        sha256: Some("01ba60381110baf7f189dfd2b8374de371e8c9a340835793f190bdae9e90a34e"),
        path: "billion-word",
        training_part: Some("training"),
        build_options: "--tokens space --order 5",
        unpack: unpack::billion_word,
    },
];
