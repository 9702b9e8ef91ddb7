//! The n-grams of a KenLM trie, for an import.

use std::ops::Range;

use ngram_core::raw::parallel::ordered;
use ngram_core::{Lexicon, Observer, Order, Stage};

use super::KenLmModel;
use super::header::Fault;
use super::trie::{Trie, partition_point};
use crate::error::{Error, Result};
use crate::import::unigrams::{BYTES_PER_WORD, Token, Unigrams};
use crate::import::{NgramSink, NgramSource};
use crate::resources::Resources;
use crate::values::Values;

/// The n-grams that a thread takes at a time.
const RANGE_NGRAMS: u64 = 1 << 13;
/// The file's pages leave resident memory after this many ranges, which are some megabytes.
const RANGES_PER_RELEASE: u64 = 32;

pub(crate) struct TrieListing<'a> {
    model: &'a KenLmModel,
    trie: &'a Trie,
    /// The new id of each index.
    ids: Vec<u32>,
}

impl<'a> TrieListing<'a> {
    pub(super) fn new(model: &'a KenLmModel, trie: &'a Trie) -> Self {
        TrieListing { model, trie, ids: Vec::new() }
    }

    fn len(&self, length: usize) -> u64 {
        if length == 1 {
            self.model.shared.words.len.into()
        } else {
            self.model.ngrams()[length - 1]
        }
    }

    fn damaged(&self, length: usize, index: u64) -> Error {
        let fault =
            Fault::at(self.trie.offset(length, index), format!("its {length}-grams are damaged"));
        self.model.check().map_or_else(Error::from, |()| fault.in_file(self.model.path()))
    }

    /// The index and numbers of a record.
    fn read(&self, length: usize, index: u64) -> Result<(u32, Values)> {
        let (word, found) = self.trie.record(self.model.bytes(), length, index);
        let values = Values {
            // Adding 0 turns -0 into 0, and a quantiser's mean can be a hair above it.
            log10_probability: found.log10_probability.min(0.0) + 0.0,
            log10_backoff: found.log10_backoff + 0.0,
        };
        let is_sound = found.log10_probability < 1.0
            && found.log10_backoff < f32::INFINITY
            && word < self.model.shared.words.len;
        if is_sound { Ok((word, values)) } else { Err(self.damaged(length, index)) }
    }

    /// The record one order down whose children include `index`, and those children.
    fn parent(&self, length: usize, index: u64, guess: Option<u64>) -> Result<(u64, Range<u64>)> {
        let parents = self.len(length - 1);
        let children =
            |parent| self.trie.record(self.model.bytes(), length - 1, parent).1.cursor.range();
        // The next parent with children is seldom far from the last.
        let near = guess.into_iter().flat_map(|guess| guess..parents.min(guess + 4));
        let searched =
            std::iter::once_with(|| partition_point(0..parents, |at| children(at).end <= index));
        let mut candidates = near.chain(searched).filter(|&parent| parent < parents);
        let found = candidates.find_map(|parent| {
            Some((parent, children(parent))).filter(|found| found.1.contains(&index))
        });
        found.ok_or_else(|| self.damaged(length, index))
    }

    fn list(&self, length: usize, range: Range<u64>, sink: &mut dyn NgramSink) -> Result<()> {
        // For each shorter length from 1: the suffix of the n-gram in hand, and its children.
        let mut suffixes = vec![(None, 0..0); length - 1];
        let mut ngram = vec![0; length];
        let mut ids = Vec::new();
        let mut all_values = Vec::new();
        for index in range {
            let (word, values) = self.read(length, index)?;
            ngram[0] = self.ids[word as usize];
            let mut child = index;
            for shorter in (1..length).rev() {
                let (last, children) = &suffixes[shorter - 1];
                if children.contains(&child) {
                    break;
                }
                let (parent, children) =
                    self.parent(shorter + 1, child, last.map(|last: u64| last + 1))?;
                ngram[length - shorter] = self.ids[self.read(shorter, parent)?.0 as usize];
                suffixes[shorter - 1] = (Some(parent), children);
                child = parent;
            }
            ids.extend_from_slice(&ngram);
            all_values.push(values);
        }
        sink.take(&ids, &all_values)
    }

    fn begin_stage(&self, observer: &dyn Observer) {
        observer.stage(Stage::Converting, Some(self.model.ngrams()[1..].iter().sum()));
    }
}

impl NgramSource for TrieListing<'_> {
    fn read_unigrams(&mut self, resources: &Resources<'_>) -> Result<(Order, Unigrams)> {
        let words = &self.model.shared.words;
        let bytes = self.model.bytes();
        resources
            .require(u64::from(words.len) * (BYTES_PER_WORD + 16), || "the vocabulary".into())?;
        self.begin_stage(resources.observer);
        let mut listed = Vec::new();
        for index in 0..words.len {
            let text = words.text(bytes, index);
            let token = match index {
                0 => Token::Unknown,
                _ if text.is_empty()
                    || words.finish_lookup(bytes, words.begin_lookup(bytes, text)) != index =>
                {
                    let offset = text.first().and_then(|first| bytes.element_offset(first));
                    let offset = offset.unwrap_or(bytes.len());
                    return Err(Fault::at(offset, "a word does not fit its hash")
                        .in_file(self.model.path()));
                }
                _ => Token::spelled(&spelled(text)),
            };
            listed.push((token, self.read(1, index.into())?.1));
        }
        let (unigrams, ids) = Unigrams::rank(listed)?;
        if unigrams.words.is_empty() {
            return Err(self.damaged(1, 0));
        }
        self.ids = ids;
        Ok((self.model.shared.header.order, unigrams))
    }

    fn read_level(
        &mut self,
        length: usize,
        sinks: &mut [&mut dyn NgramSink],
        observer: &dyn Observer,
    ) -> Result<()> {
        let len = self.len(length);
        let list_range = |sink: &mut &mut dyn NgramSink, number: u64| {
            observer.check()?;
            let range = number * RANGE_NGRAMS..len.min((number + 1) * RANGE_NGRAMS);
            observer.advance(range.end - range.start);
            if number.is_multiple_of(RANGES_PER_RELEASE) {
                self.model.release_pages();
            }
            self.list(length, range, *sink)
        };
        ordered(0..len.div_ceil(RANGE_NGRAMS), sinks, usize::MAX, list_range, |()| Ok(()))
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.model.check()?)
    }

    fn rewind(&mut self, observer: &dyn Observer) -> Result<()> {
        self.begin_stage(observer);
        Ok(())
    }

    fn duplicate(&mut self, words: &[&str]) -> Error {
        self.damaged(words.len(), 0)
    }

    fn changed(&self) -> Error {
        ngram_core::Error::Overwritten { path: self.model.path().into() }.into()
    }
}

/// `word` with each byte that is not UTF-8 as `\xNN`. No text that we read can hold such a word.
fn spelled(word: &[u8]) -> String {
    let pieces = word.utf8_chunks();
    pieces.map(|piece| format!("{}{}", piece.valid(), piece.invalid().escape_ascii())).collect()
}
