//! SentencePiece's unigram and BPE models. A text is normalised, divided before its spaces where no
//! piece can cross them, and each such word is divided into pieces.
//!
//! Within this module a plain space stands for the `▁` of the file's pieces.

mod bpe;
mod cache;
mod file;
mod normalizer;
mod trie;
mod unigram;

use std::ops::Range;

use cache::WordCache;
use file::{ModelFile, PieceRecord, algorithm, piece_kind};
use normalizer::Normalizer;
use prost::Message;
use rustc_hash::FxHashMap;
use trie::Trie;
use unigram::Unigram;

use crate::{Engine, Error, Spellings, UNKNOWN, Workspace, fallback_byte};

const SPACE_SYMBOL: &str = "▁";

/// A piece of a word.
#[derive(Clone, Debug)]
struct Segment {
    id: u32,
    place: Range<usize>,
}

#[derive(Default)]
struct Vocabulary {
    /// The pieces that text can be divided into.
    matchable: Trie,
    user_defined: Trie,
    /// The pieces that no text matches, such as `<s>` and `<0x0A>`, as the file spells them.
    others: FxHashMap<String, u32>,
    scores: Vec<f32>,
    kinds: Vec<i32>,
    has_unused: bool,
    /// Some piece has a space after another character.
    crosses_words: bool,
}

impl Vocabulary {
    fn new(pieces: &[PieceRecord], is_unigram: bool) -> Vocabulary {
        let mut vocabulary = Vocabulary::default();
        for (piece, id) in pieces.iter().zip(0..) {
            let kind = piece.kind();
            let is_matchable = match kind {
                piece_kind::NORMAL | piece_kind::USER_DEFINED => true,
                piece_kind::UNUSED => !is_unigram,
                _ => false,
            };
            // In normalised text every space has become the symbol.
            if is_matchable && !piece.text.contains(' ') {
                let text = piece.text.replace(SPACE_SYMBOL, " ");
                vocabulary.matchable.insert(&text, id);
                if kind == piece_kind::USER_DEFINED {
                    vocabulary.user_defined.insert(&text, id);
                }
                vocabulary.crosses_words |= text.trim_start_matches(' ').contains(' ');
            } else {
                vocabulary.others.insert(piece.text.clone(), id);
            }
            // A bonus that grows with its length makes a user-defined piece beat all others.
            let has_bonus = is_unigram && kind == piece_kind::USER_DEFINED;
            let bonus = 0.1 * (piece.text.len() as f64 - 1.0);
            vocabulary.scores.push(if has_bonus { bonus as f32 } else { piece.score });
            vocabulary.kinds.push(kind);
            vocabulary.has_unused |= kind == piece_kind::UNUSED;
        }
        vocabulary
    }
}

struct SentencePiece {
    normalizer: Normalizer,
    vocabulary: Vocabulary,
    /// `None` for a BPE model.
    unigram: Option<Unigram>,
    /// The piece for each byte, if unknown characters are spelled in bytes.
    byte_ids: Option<Vec<u32>>,
}

/// One thread's buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Buffers {
    normalized: String,
    cache: WordCache,
    segments: Vec<Segment>,
    paths: Vec<unigram::BestPath>,
    merger: bpe::Merger,
}

pub(crate) fn load(bytes: &[u8]) -> Result<(Box<dyn Engine>, Spellings), Error> {
    /// Any real score is a logarithm or a rank. Sums of larger ones could overflow.
    const MAX_SCORE: f32 = 1e20;

    let ModelFile { pieces, training, normalizer } =
        ModelFile::decode(bytes).map_err(|_| Error::NotATokenizer)?;
    if pieces.is_empty() {
        return Err(Error::NotATokenizer);
    }
    // These two come last in the file.
    let (Some(training), Some(normalizer)) = (training, normalizer) else {
        return Err(unusable("it is cut off"));
    };
    let is_unigram = training.algorithm() == algorithm::UNIGRAM;
    if !is_unigram && training.algorithm() != algorithm::BPE {
        return Err(unusable("only unigram and BPE models are supported"));
    }
    if !pieces.iter().all(|piece| piece.score.abs() <= MAX_SCORE && !piece.text.is_empty()) {
        return Err(unusable("a piece is empty, or its score is out of range"));
    }

    let of_kind = |kind| pieces.iter().zip(0..).filter(move |(piece, _)| piece.kind() == kind);
    let mut never_normalized = Trie::default();
    of_kind(piece_kind::USER_DEFINED)
        .for_each(|(piece, id)| never_normalized.insert(&piece.text, id));
    let vocabulary = Vocabulary::new(&pieces, is_unigram);
    let lowest_score = of_kind(piece_kind::NORMAL).map(|(piece, _)| piece.score).reduce(f32::min);
    let byte_ids = || {
        let id = |byte: u8| vocabulary.others.get(&format!("<0x{byte:02X}>")).copied();
        let ids: Option<Vec<u32>> = (0..=u8::MAX).map(id).collect();
        ids.ok_or_else(|| unusable("it falls back on bytes, but lacks a piece for some"))
    };
    let engine = SentencePiece {
        normalizer: Normalizer::new(&normalizer, &training, never_normalized)?,
        unigram: is_unigram.then(|| Unigram::new(lowest_score.unwrap_or(0.0), &vocabulary.scores)),
        byte_ids: training.byte_fallback.then(byte_ids).transpose()?,
        vocabulary,
    };
    Ok((Box::new(engine), Spellings::new(pieces.iter().map(|piece| &piece.text))))
}

fn unusable(reason: &str) -> Error {
    Error::Unusable { kind: "SentencePiece model", reason: reason.to_owned() }
}

impl SentencePiece {
    /// The length of the first word of `text`, with the spaces before it.
    #[inline]
    fn word_length(&self, text: &str) -> usize {
        if self.vocabulary.crosses_words {
            return text.len();
        }
        let spaces = text.bytes().take_while(|&byte| byte == b' ').count();
        memchr::memchr(b' ', &text.as_bytes()[spaces..]).map_or(text.len(), |end| spaces + end)
    }

    /// Spells unknown text in bytes, or else as one piece with the unknown text just before it.
    #[cold]
    fn push_unknown(&self, text: &str, ids: &mut Vec<u32>, unknown: &mut Vec<String>) {
        let text = text.replace(' ', SPACE_SYMBOL);
        if let Some(byte_ids) = &self.byte_ids {
            ids.extend(text.bytes().map(|byte| byte_ids[usize::from(byte)]));
        } else if let (Some(&UNKNOWN), Some(last)) = (ids.last(), unknown.last_mut()) {
            last.push_str(&text);
        } else {
            ids.push(UNKNOWN);
            unknown.push(text);
        }
    }
}

impl Engine for SentencePiece {
    fn encode(&self, text: &str, workspace: &mut Workspace) {
        let Workspace { ids, unknown, sentencepiece: buffers, .. } = workspace;
        let Buffers { normalized, cache, segments, paths, merger } = buffers;
        let vocabulary = &self.vocabulary;
        self.normalizer.normalize(text, normalized);
        let mut rest = normalized.as_str();
        let mut score = 0.0;
        while !rest.is_empty() {
            let (word, later) = rest.split_at(self.word_length(rest));
            rest = later;
            let error =
                self.unigram.as_ref().map_or(0.0, |model| model.rounding_error(word, score));
            if let Some(cached) = cache.get(word, error) {
                for &id in cached {
                    score += vocabulary.scores[id as usize];
                    ids.push(id);
                }
                continue;
            }

            segments.clear();
            let margin = match &self.unigram {
                Some(model) => model.divide(vocabulary, word, &mut score, paths, segments),
                None => {
                    merger.divide(vocabulary, word, segments);
                    f32::INFINITY
                }
            };
            cache.insert(word, segments, margin - error);
            for Segment { id, place } in segments.drain(..) {
                match id {
                    UNKNOWN => self.push_unknown(&word[place], ids, unknown),
                    _ => ids.push(id),
                }
            }
        }
    }

    fn id(&self, piece: &str) -> Option<u32> {
        let Vocabulary { matchable, others, .. } = &self.vocabulary;
        let matched = || matchable.get(&piece.replace(SPACE_SYMBOL, " "));
        others.get(piece).copied().or_else(|| matched().filter(|_| !piece.contains(' ')))
    }

    fn decode(&self, piece: &str, out: &mut Vec<u8>) {
        let is_byte = |id: u32| self.vocabulary.kinds[id as usize] == piece_kind::BYTE;
        match fallback_byte(piece) {
            Some(byte) if self.id(piece).is_some_and(is_byte) => out.push(byte),
            _ => out.extend(piece.replace(SPACE_SYMBOL, " ").as_bytes()),
        }
    }
}
