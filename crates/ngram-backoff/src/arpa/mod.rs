//! Reading ARPA files, as the many tools write them.

mod fields;
mod lines;
mod origin;
mod rows;
mod word_ids;

use std::io::{self, Read};
use std::path::Path;

use ngram_core::raw::parallel::ordered;
use ngram_core::text::UNKNOWN_WORD;
use ngram_core::text::shown::grouped;
use ngram_core::{Observer, Order, Stage};

use self::fields::{Fields, PADDING};
use self::lines::{Lines, count_lines};
pub(crate) use self::origin::Origin;
use self::origin::Progress;
use self::rows::{Fault, parse_chunk, parse_line, quoted};
use self::word_ids::WordIds;
use crate::error::{Error, Result};
use crate::import::unigrams::{BYTES_PER_WORD, Token, UPPER_UNKNOWN_WORD, Unigrams};
use crate::import::{NgramSink, NgramSource};
use crate::resources::Resources;
use crate::values::{LOG10_MISSING_UNKNOWN, Values};

const DATA: &[u8] = b"\\data\\";
const END: &[u8] = b"\\end\\";
const CUT_OFF: &str = "the file ends before its line \\end\\, so it is cut off: copy it again";

/// Whether the first `limit` bytes of `origin` hold the line `\data\` and then a count of n-grams.
pub(crate) fn is_arpa(origin: &Origin, limit: u64) -> bool {
    let Ok((input, _)) = origin.open() else { return false };
    let mut lines = Lines::new(Box::new(input.take(limit)));
    let mut follows_data = false;
    while let Ok(Some(line)) = lines.next_line() {
        let line = trimmed(line);
        if follows_data && line.starts_with(b"ngram") {
            return true;
        }
        follows_data = line == DATA || follows_data && line.is_empty();
    }
    follows_data
}

pub(crate) struct ArpaReader {
    origin: Origin,
    lines: Lines,
    progress: Progress,
    /// The number of the last line read.
    line: u64,
    /// The heading that was read last, unless its section has been read too.
    heading: Option<Vec<u8>>,
    /// The header's count for each order. They are compared, and never trusted.
    declared: Vec<u64>,
    word_ids: WordIds,
    /// What a user should know about the file.
    pub(crate) notes: Vec<String>,
}

impl ArpaReader {
    pub(crate) fn new(origin: Origin) -> Result<ArpaReader> {
        let (input, progress) = origin.open()?;
        Ok(ArpaReader {
            origin,
            lines: Lines::new(input),
            progress,
            line: 0,
            heading: None,
            declared: Vec::new(),
            word_ids: WordIds::with_capacity(0)?,
            notes: Vec::new(),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        self.origin.path()
    }

    pub(crate) fn file_bytes(&self) -> u64 {
        self.progress.total_bytes
    }

    /// Whether the file's order is `order`, if that is given.
    pub(crate) fn has_order(&mut self, order: Option<Order>) -> Result<bool> {
        let Some(order) = order else { return Ok(true) };
        let own = self.read_header()?;
        self.restart()?;
        Ok(own == order)
    }

    fn error(&self, problem: impl Into<String>) -> Error {
        Error::Arpa { path: self.path().into(), line: self.line.max(1), problem: problem.into() }
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        self.error(format!("what follows cannot be read ({cause}): copy the file again"))
    }

    fn note(&mut self, note: String) {
        let note = format!("{} {note}", self.path().display());
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The next line that is not blank.
    fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let line = match self.lines.next_line() {
                Ok(Some(line)) => trimmed(line),
                Ok(None) => return Ok(None),
                Err(cause) => return Err(self.unreadable(cause)),
            };
            self.line += 1;
            if !line.is_empty() {
                return Ok(Some(line.to_vec()));
            }
        }
    }

    fn require_line(&mut self) -> Result<Vec<u8>> {
        match self.heading.take() {
            Some(heading) => Ok(heading),
            None => self.next_line()?.ok_or_else(|| self.error(CUT_OFF)),
        }
    }

    /// Reads the preamble and the counts.
    fn read_header(&mut self) -> Result<Order> {
        loop {
            match &self.require_line()?[..] {
                DATA => break,
                // These look like ARPA, and their numbers mean something else.
                b"iARPA" | b"qARPA" => {
                    return Err(Error::OtherFormat {
                        path: self.path().into(),
                        format: "in one of IRSTLM's intermediate formats",
                        command: "compile-lm --text=yes",
                    });
                }
                _ => {}
            }
        }
        self.declared.clear();
        loop {
            let line = self.require_line()?;
            if line.starts_with(b"\\")
                && let Some(order) = Order::new(self.declared.len())
            {
                self.heading = Some(line);
                return Ok(order);
            }
            let length = self.declared.len() + 1;
            match parse_count(&line) {
                Some((found, _)) if found > Order::MAX => {
                    return Err(self.error(format!("the order can be at most {}", Order::MAX)));
                }
                Some((found, count)) if found == length => self.declared.push(count),
                _ => return Err(self.unexpected(&line, &format!("ngram {length}=COUNT"))),
            }
        }
    }

    fn unexpected(&self, line: &[u8], expected: &str) -> Error {
        if self.lines.is_at_end() && line != END {
            return self.error(CUT_OFF);
        }
        self.error(format!("expected {expected}, but found {}", quoted(line)))
    }

    /// Reads the heading of the n-grams of `length` words. False if they have no section, which is
    /// allowed if the header says that there are none.
    fn begin_section(&mut self, length: usize) -> Result<bool> {
        let line = self.require_line()?;
        let expected = format!("\\{length}-grams:");
        if line.eq_ignore_ascii_case(expected.as_bytes()) {
            return Ok(true);
        }
        if self.declared[length - 1] > 0 || !line.starts_with(b"\\") {
            return Err(self.unexpected(&line, &expected));
        }
        self.heading = Some(line);
        Ok(false)
    }

    fn compare_count(&mut self, length: usize, found: u64) {
        let declared = self.declared[length - 1];
        if found != declared {
            let [declared, found] = [declared, found].map(grouped);
            self.note(format!("declares {declared} {length}-grams, and has {found}"));
        }
    }

    fn next_chunk(&mut self, observer: &dyn Observer) -> Result<Option<Vec<u8>>> {
        observer.check()?;
        self.progress.report(observer);
        self.lines.next_chunk().map_err(|cause| self.unreadable(cause))
    }

    /// The unigrams, in the order of the file.
    fn list_unigrams(&mut self, resources: &Resources<'_>) -> Result<Vec<(Token, Values)>> {
        let mut listed = Vec::new();
        let mut markers: Vec<String> = Vec::new();
        let mut memory_bytes = 0;
        let has_section = self.begin_section(1)?;
        while has_section && let Some(chunk) = self.next_chunk(resources.observer)? {
            let first_line = self.line + 1;
            let mut fields = Fields::new(&chunk);
            while let Some(offset) = fields.next_line() {
                let mut word = "";
                let parsed = parse_line(&mut fields, 1, |field| {
                    word = str::from_utf8(field.text).map_err(|_| not_utf8(field.text))?;
                    Ok(())
                });
                let values = parsed.map_err(|problem| {
                    self.line = first_line + count_lines(&chunk[..offset]);
                    self.error(problem)
                })?;
                let token = Token::spelled(word);
                if !matches!(token, Token::Word(_)) {
                    if markers.iter().any(|marker| marker == word) {
                        return Err(self.find_repeat(&[word], |word| word));
                    }
                    markers.push(word.into());
                }
                memory_bytes += BYTES_PER_WORD + 2 * word.len() as u64;
                listed.push((token, values));
            }
            self.line += count_lines(&chunk[..chunk.len() - PADDING]);
            // The header's count only makes the bound that the error names more likely to do.
            let expected_words =
                self.declared[0].min(64 * listed.len() as u64).max(listed.len() as u64);
            let expected_bytes = memory_bytes / (listed.len() as u64).max(1) * expected_words;
            let what = || "the vocabulary".to_owned();
            resources
                .require(memory_bytes, what)
                .or_else(|_| resources.require(expected_bytes, what))?;
        }
        let has = |spelling: &str| markers.iter().any(|marker| marker == spelling);
        if has(UNKNOWN_WORD) && has(UPPER_UNKNOWN_WORD) {
            self.note(
                "has both <unk> and <UNK>: they are one word, with the later one's numbers".into(),
            );
        } else if !has(UNKNOWN_WORD) && !has(UPPER_UNKNOWN_WORD) {
            self.note(format!(
                "has no <unk>, so an unknown word has the log probability {LOG10_MISSING_UNKNOWN}"
            ));
        }
        Ok(listed)
    }

    /// Reads the file again, for the error at the second line that has `words`, as `respell` gives
    /// them.
    fn find_repeat(&mut self, words: &[&str], respell: fn(&str) -> &str) -> Error {
        let mut search = || {
            self.restart()?;
            let heading = format!("\\{}-grams:", words.len());
            while !self.require_line()?.eq_ignore_ascii_case(heading.as_bytes()) {}
            let mut first = None;
            loop {
                let line = self.require_line()?;
                let line = String::from_utf8_lossy(&line);
                let fields = line.split([' ', '\t']).filter(|field| !field.is_empty());
                if fields.skip(1).take(words.len()).map(respell).eq(words.iter().copied())
                    && let Some(first) = first.replace(self.line)
                {
                    return Ok(first);
                }
            }
        };
        match search() {
            Ok(first) => self.error(format!(
                "{} is on line {first} too: remove one of them",
                quoted(words.join(" ").as_bytes())
            )),
            Err(error) => error,
        }
    }

    fn restart(&mut self) -> Result<()> {
        let (input, progress) = self.origin.open()?;
        self.lines = Lines::new(input);
        self.progress = progress;
        self.line = 0;
        self.heading = None;
        Ok(())
    }
}

impl NgramSource for ArpaReader {
    fn read_unigrams(&mut self, resources: &Resources<'_>) -> Result<(Order, Unigrams)> {
        resources.observer.stage(Stage::Reading, Some(self.progress.total_bytes));
        let order = self.read_header()?;
        let listed = self.list_unigrams(resources)?;
        self.compare_count(1, listed.len() as u64);
        let (unigrams, _) = Unigrams::rank(listed)?;
        if unigrams.words.is_empty() {
            let is_cut_off = !self.require_line()?.starts_with(b"\\");
            return Err(self.error(if is_cut_off { CUT_OFF } else { "the 1-grams have no word" }));
        }
        self.word_ids = WordIds::with_capacity(unigrams.values.len() + 1)?;
        self.word_ids.insert(UPPER_UNKNOWN_WORD, unigrams.unknown());
        for id in [unigrams.start()].into_iter().chain(0..unigrams.start()) {
            let is_listed = !unigrams.values[id as usize].is_blank() || id == unigrams.unknown();
            if is_listed && !self.word_ids.insert(unigrams.spelling(id), id) {
                return Err(self.find_repeat(&[unigrams.spelling(id)], |word| word));
            }
        }
        Ok((order, unigrams))
    }

    fn read_level(
        &mut self,
        length: usize,
        sinks: &mut [&mut dyn NgramSink],
        observer: &dyn Observer,
    ) -> Result<()> {
        if !self.begin_section(length)? {
            return Ok(());
        }
        let ArpaReader { lines, progress, line, word_ids, .. } = self;
        let chunks = std::iter::from_fn(|| {
            progress.report(observer);
            lines.next_chunk().transpose()
        });
        let mut ngrams = 0;
        // The results are taken in order, so at a fault `line` is the last before its chunk.
        let outcome = ordered(
            chunks,
            sinks,
            usize::MAX,
            |sink, chunk| {
                observer.check().map_err(|cancelled| Stop::Other(cancelled.into()))?;
                let chunk = chunk.map_err(Stop::Unreadable)?;
                match parse_chunk(&chunk, length, word_ids, *sink) {
                    Ok(ngrams) => Ok((count_lines(&chunk[..chunk.len() - PADDING]), ngrams)),
                    Err(Fault::Line(at, problem)) => {
                        Err(Stop::Line(count_lines(&chunk[..at]), problem))
                    }
                    Err(Fault::Other(error)) => Err(Stop::Other(error)),
                }
            },
            |(chunk_lines, chunk_ngrams)| {
                *line += chunk_lines;
                ngrams += chunk_ngrams;
                Ok(())
            },
        );
        outcome.map_err(|stop| match stop {
            Stop::Line(lines_before, problem) => {
                self.line += lines_before + 1;
                self.error(problem)
            }
            Stop::Unreadable(cause) => self.unreadable(cause),
            Stop::Other(error) => error,
        })?;
        self.compare_count(length, ngrams);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let line = self.require_line()?;
        if !line.eq_ignore_ascii_case(END) {
            return Err(self.unexpected(&line, "\\end\\, since the header has no higher order"));
        }
        // Reading to the end also checks a compressed file's checksum.
        while let Some(line) = self.next_line()? {
            if !line.starts_with(b"#") {
                return Err(self.error(format!("{} follows \\end\\: remove it", quoted(&line))));
            }
        }
        Ok(())
    }

    fn rewind(&mut self, observer: &dyn Observer) -> Result<()> {
        self.restart()?;
        observer.stage(Stage::Reading, Some(self.progress.total_bytes));
        let order = self.declared.len();
        if self.read_header()?.get() != order {
            return Err(self.changed());
        }
        self.begin_section(1)?;
        while let Some(chunk) = self.next_chunk(observer)? {
            self.line += count_lines(&chunk[..chunk.len() - PADDING]);
        }
        Ok(())
    }

    fn duplicate(&mut self, words: &[&str]) -> Error {
        self.find_repeat(words, |word| if word == UPPER_UNKNOWN_WORD { UNKNOWN_WORD } else { word })
    }

    fn changed(&self) -> Error {
        ngram_core::Error::Overwritten { path: self.path().into() }.into()
    }
}

/// Why the reading of a level stopped.
enum Stop {
    /// The line that has this many before it in its chunk has this problem.
    Line(u64, String),
    Unreadable(io::Error),
    Other(Error),
}

/// `line` without white space and byte order mark.
fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// The length and the count in `ngram 2=100`, which may have spaces anywhere between its parts.
fn parse_count(line: &[u8]) -> Option<(usize, u64)> {
    let (length, count) = str::from_utf8(line).ok()?.strip_prefix("ngram")?.split_once('=')?;
    Some((length.trim().parse().ok()?, count.trim().parse().ok()?))
}

fn not_utf8(word: &[u8]) -> String {
    format!(
        "the word {} is not UTF-8: convert the file, as with `iconv -f latin1 -t utf-8`",
        quoted(word)
    )
}
