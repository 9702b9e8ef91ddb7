//! Offsets and nodes past 2^32, in files that are mostly holes.

use std::io::{self, BufWriter, Seek, Write};

use ngram_core::raw::format::{
    BLOCK_NODES, BlockEncoder, Continuations, Extent, LevelCounts, ModelWriter, NodeData, Totals,
};
use ngram_core::raw::{CountKind, Node};
use ngram_core::text::TextSettings;
use ngram_core::{Estimator, LanguageModel, Lexicon, Model, Order, Settings, Smoothing, WordId};
use tempfile::NamedTempFile;

use crate::levels::check_model;
use crate::synthetic::{HOLE_PIECE, Recipe, write_level};

/// Leaves a hole in the file for each long write of zeros.
struct Sparse(NamedTempFile);

impl Write for Sparse {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        static ZEROS: [u8; HOLE_PIECE] = [0; HOLE_PIECE];
        if bytes.len() < HOLE_PIECE / 2 || !ZEROS.starts_with(bytes) {
            return self.0.write(bytes);
        }
        self.seek_relative(bytes.len() as i64).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Seek for Sparse {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn byte_offsets_past_32_bits() {
    let nodes = Recipe::USUAL.draw(1);
    let file = Recipe::USUAL.write(&nodes, true, Sparse(NamedTempFile::new().unwrap()));
    let model = Model::open(file.0.path()).unwrap();
    assert!(model.parts().iter().any(|part| part.name == "2-grams" && part.bytes > 1 << 32));
    check_model(&model, &nodes);
}

/// The first words are each followed by this many, so that they fill 2^32 nodes of level 2.
const FILLER_WORDS: u32 = 1 << 16;
const FILLER_NODES: u64 = 1 << 32;

/// A node whose children have `child_counts`.
fn node(key: u32, is_first_child: bool, count: u64, child_counts: &[u64]) -> NodeData {
    let mut continuations = Continuations::default();
    child_counts.iter().for_each(|&count| continuations.add(count, count, true));
    NodeData { key, is_first_child, count, adjusted: count, continuations }
}

/// The model of `a b` three times and `a c` twice, with filler before their bigrams. The filler's
/// blocks take no bytes, so its rows in the directory are zeros.
fn write_model_with_filler(out: Sparse) -> Sparse {
    let mut settings = Settings::complete(Order::new(3).unwrap(), TextSettings::default());
    settings.prune = vec![0, 0, 1];
    let filler_words: Vec<_> = (0..FILLER_WORDS).map(|word| word.to_string()).collect();
    let words: Vec<_> = filler_words.iter().map(|word| &**word).chain(["a", "b", "c"]).collect();
    let [a, b, c] = [1, 2, 3].map(|place| FILLER_WORDS + place);
    let out = BufWriter::with_capacity(HOLE_PIECE, out);
    let mut writer = ModelWriter::new(out, settings.clone(), words.iter().copied()).unwrap();

    let mut unigrams = vec![node(0, true, 5, &[])];
    let filler = node(0, true, FILLER_WORDS.into(), &vec![1; FILLER_WORDS as usize]);
    unigrams.resize(FILLER_WORDS as usize + 1, filler);
    for child_counts in [&[3, 2][..], &[3], &[2], &[5]] {
        unigrams.push(node(0, true, child_counts.iter().sum(), child_counts));
    }
    write_level(&mut writer, &settings, 1, &unigrams);

    let bigrams = [
        node(b, true, 3, &[3]),
        node(c, false, 2, &[2]),
        node(0, true, 3, &[]),
        node(0, true, 2, &[]),
        node(a, true, 5, &[3, 2]),
    ];
    let mut encoder = BlockEncoder::new(&settings, 2);
    let (extent, bytes) = encoder.encode(&bigrams);
    let counts = LevelCounts { nodes: FILLER_NODES + 5, ..LevelCounts::default() };
    let mut level = writer.level(counts, extent);
    (0..FILLER_NODES / BLOCK_NODES as u64).for_each(|_| level.row(&Extent::default()).unwrap());
    level.row(&extent).unwrap();
    level.end_rows().unwrap();
    level.blocks(bytes).unwrap();
    level.finish().unwrap();

    let trigrams = [(0, true, 3), (0, true, 2), (0, true, 3), (1, false, 2)];
    let trigrams =
        trigrams.map(|(key, is_first_child, count)| node(key, is_first_child, count, &[]));
    write_level(&mut writer, &settings, 3, &trigrams);
    let root = Continuations { children: c + 1, ..Continuations::default() };
    let out = writer.finish(Totals { tokens: FILLER_NODES + 10, units: 5, root }).unwrap();
    out.into_parts().0
}

#[test]
fn a_level_of_more_than_2_to_the_32_nodes() {
    let file = write_model_with_filler(Sparse(NamedTempFile::new().unwrap()));
    let model = Model::open(file.0.path()).unwrap();
    assert_eq!(model.ngrams()[1], FILLER_NODES + 5);
    let [a, b, c] = ["a", "b", "c"].map(|word| model.id(word));

    let estimator = Estimator::new(&model, Smoothing::None, None, None).unwrap();
    let ids = [model.start(), a, b, WordId::END, model.start(), a, c, WordId::END];
    let mut probabilities = Vec::new();
    estimator.score_each(&mut Default::default(), &ids, |_, score| {
        probabilities.push((score.probability() * 100.0).round());
    });
    assert_eq!(probabilities, [100.0, 100.0, 60.0, 100.0, 100.0, 100.0, 40.0, 100.0]);
    let mut distribution = Vec::new();
    estimator.distribution(&estimator.state_after(&ids[..2]), &mut distribution);
    assert!(distribution.iter().map(|&(id, _)| id).eq([b, c]));

    let bigrams = &model.levels()[1];
    let after_a = model.context(1, model.unigram(a).unwrap()).children;
    let before = bigrams.entry(after_a.first).sum_before(CountKind::Raw);
    assert_eq!(bigrams.pick(after_a, CountKind::Raw, before + 3), Node(FILLER_NODES + 1));
    assert_eq!(bigrams.parent_of(Node(3)), Node(FILLER_NODES + 4));

    let mut decoder = model.decode(2, after_a.first..Node(u64::MAX), CountKind::Raw);
    let decoded = decoder.next_nodes().unwrap();
    assert_eq!(decoded.keys, [b.0, c.0, 0, 0, a.0]);
    assert_eq!(decoded.counts, [3, 2, 3, 2, 5]);
    let mut decoder = model.decode(3, Node(0)..Node(4), CountKind::Raw);
    let parents = [0, 1, 4, 4].map(|parent| Node(FILLER_NODES + parent));
    assert_eq!(decoder.next_nodes().unwrap().parents, parents);
    model.check().unwrap();
}
