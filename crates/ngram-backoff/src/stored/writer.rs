//! Writing a stored model, from the nodes of each level in order.

use std::io::{self, Write};

use ngram_core::raw::Tag;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::format::{
    BLOCK_NODES, BlockEncoder, Extent, LevelShape, ModelWriter, NodeData,
};
use ngram_core::raw::parallel::ordered;
use ngram_core::{Observer, Settings};

use super::census::Census;
use super::column::Coding;
use super::{BACKOFFS, NGRAM_COUNTS, PROBABILITIES};
use crate::Output;
use crate::error::{Error, Result};
use crate::import::unigrams::Unigrams;
use crate::spool::{PageStore, Spool};
use crate::values::Values;

/// Set in the key of the first of a family of siblings.
const FIRST_CHILD: u32 = 1 << 31;

/// Consecutive nodes of one level.
#[derive(Default)]
pub(crate) struct NodeColumns {
    keys: Vec<u32>,
    log10_probabilities: Vec<f32>,
    log10_backoffs: Vec<f32>,
    /// For the next nodes of the level below, how many children each has.
    pub(crate) parents_children: Vec<u32>,
}

impl NodeColumns {
    pub(crate) fn with_capacity(nodes: usize, parents: usize) -> NodeColumns {
        NodeColumns {
            keys: Vec::with_capacity(nodes),
            log10_probabilities: Vec::with_capacity(nodes),
            log10_backoffs: Vec::with_capacity(nodes),
            parents_children: Vec::with_capacity(parents),
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, key: u32, is_first_child: bool, values: Values) {
        self.keys.push(key | if is_first_child { FIRST_CHILD } else { 0 });
        self.log10_probabilities.push(values.log10_probability);
        self.log10_backoffs.push(values.log10_backoff);
    }
}

/// For each level from the second, call [`StoredWriter::append`] and then
/// [`StoredWriter::end_level`]. A level's blocks hold the number of each node's children, so they
/// are written only when the next level ends.
pub(crate) struct StoredWriter<'a> {
    model: ModelWriter<&'a mut dyn Output>,
    order: usize,
    quantize: Option<u8>,
    store: &'a PageStore,
    threads: usize,
    /// For each level that has ended, its n-grams that are not blanks.
    ngrams: Vec<u64>,
    open: OpenLevel<'a>,
    parents_keys: Spool<'a, u32>,
}

struct OpenLevel<'a> {
    keys: Spool<'a, u32>,
    log10_probabilities: Spool<'a, f32>,
    log10_backoffs: Spool<'a, f32>,
    parents_children: Spool<'a, u32>,
    blanks: u64,
    /// The parents with one child, less those with none.
    surplus_of_single_parents: i64,
}

impl<'a> OpenLevel<'a> {
    fn new(store: &'a PageStore) -> Self {
        OpenLevel {
            keys: Spool::new(store),
            log10_probabilities: Spool::new(store),
            log10_backoffs: Spool::new(store),
            parents_children: Spool::new(store),
            blanks: 0,
            surplus_of_single_parents: 0,
        }
    }
}

impl<'a> StoredWriter<'a> {
    /// Writes the vocabulary and the first level.
    pub(crate) fn new(
        out: &'a mut dyn Output,
        settings: Settings,
        unigrams: &Unigrams,
        quantize: Option<u8>,
        store: &'a PageStore,
        threads: usize,
    ) -> Result<Self> {
        let order = settings.order.get();
        let words = unigrams.words.iter().map(|word| &**word);
        let mut writer = StoredWriter {
            model: ModelWriter::new(out, settings, words).map_err(Error::Output)?,
            order,
            quantize,
            store,
            threads,
            ngrams: Vec::new(),
            open: OpenLevel::new(store),
            parents_keys: Spool::new(store),
        };
        let mut columns = NodeColumns::default();
        unigrams.values.iter().for_each(|&values| columns.push(0, true, values));
        writer.append(&columns)?;
        writer.end_level(&())?;
        Ok(writer)
    }

    pub(crate) fn append(&mut self, nodes: &NodeColumns) -> Result<()> {
        let open = &mut self.open;
        open.blanks +=
            nodes.log10_probabilities.iter().filter(|value| value.is_nan()).count() as u64;
        let surplus = |&children: &u32| i64::from(children == 1) - i64::from(children == 0);
        open.surplus_of_single_parents += nodes.parents_children.iter().map(surplus).sum::<i64>();
        if self.ngrams.len() + 1 < self.order {
            open.log10_backoffs.extend(&nodes.log10_backoffs)?;
        }
        open.keys.extend(&nodes.keys)?;
        open.log10_probabilities.extend(&nodes.log10_probabilities)?;
        open.parents_children.extend(&nodes.parents_children)
    }

    pub(crate) fn end_level(&mut self, observer: &dyn Observer) -> Result<()> {
        let level = std::mem::replace(&mut self.open, OpenLevel::new(self.store));
        self.ngrams.push(level.keys.len() - level.blanks);
        let length = self.ngrams.len();
        let parents_keys = std::mem::replace(&mut self.parents_keys, level.keys);
        self.write_column(PROBABILITIES, level.log10_probabilities, observer)?;
        if length < self.order {
            self.write_column(BACKOFFS, level.log10_backoffs, observer)?;
        }
        if length > 1 {
            let shape = LevelShape::without_counts(false, level.surplus_of_single_parents > 0);
            self.write_blocks(shape, parents_keys, Some(level.parents_children), observer)?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, observer: &dyn Observer) -> Result<()> {
        let keys = std::mem::replace(&mut self.parents_keys, Spool::new(self.store));
        self.write_blocks(LevelShape::without_counts(true, false), keys, None, observer)?;
        let counts: Vec<u8> = self.ngrams.iter().flat_map(|count| count.to_le_bytes()).collect();
        self.model.section(NGRAM_COUNTS, 0, |out| out.write_all(&counts)).map_err(Error::Output)?;
        self.model.finish_without_counts().map(drop).map_err(Error::Output)
    }

    fn write_column(
        &mut self,
        tag: Tag,
        values: Spool<'_, f32>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let length = self.ngrams.len();
        // Most scores take a unigram's numbers, and there are few of them.
        let quantize = self.quantize.filter(|_| length > 1);
        let pages = 0..values.page_count();
        let threads = self.threads.min(pages.len());
        let mut censuses: Vec<_> = (0..threads).map(|_| Census::new(quantize.is_some())).collect();
        let count_page =
            |census: &mut Census, page| values.page(page).map(|page| census.add(&page));
        ordered(pages.clone(), &mut censuses, usize::MAX, count_page, |()| Ok(()))?;
        let mut census = censuses.swap_remove(0);
        censuses.into_iter().for_each(|other| census.absorb(other));
        let coding = Coding::choose(&census, values.len(), quantize);

        let mut outcome = Ok(());
        let write_codes = |out: &mut (dyn Write + Send)| -> io::Result<()> {
            out.write_all(&coding.header())?;
            outcome = ordered(
                pages,
                &mut vec![(); threads],
                16 * threads,
                |(), page| {
                    observer.check()?;
                    Ok(coding.encode(&values.page(page)?))
                },
                |codes| out.write_all(&codes).map_err(Error::Output),
            );
            Ok(())
        };
        let written = self.model.section(tag, length, write_codes);
        outcome.and(written.map_err(Error::Output))
    }

    /// `children` is `None` at the top level.
    fn write_blocks(
        &mut self,
        shape: LevelShape,
        keys: Spool<'_, u32>,
        children: Option<Spool<'_, u32>>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let mut extents = Spool::<Extent>::new(self.store);
        let mut blocks = Spool::<u8>::new(self.store);
        let mut total = Extent::default();
        let threads = self.threads.min(keys.page_count());
        let mut encoders: Vec<_> = (0..threads).map(|_| BlockEncoder::with_shape(shape)).collect();
        ordered(
            0..keys.page_count(),
            &mut encoders,
            16 * threads,
            |encoder, page| {
                observer.check()?;
                let is_last = page + 1 == keys.page_count();
                let keys = keys.page(page)?;
                let children = match &children {
                    Some(children) => children.page(page)?,
                    None => vec![0; keys.len()],
                };
                Ok::<_, Error>(encode_blocks(encoder, &keys, &children, is_last))
            },
            |(page_extents, bytes)| {
                page_extents.iter().for_each(|extent| total.absorb(extent));
                extents.extend(&page_extents)?;
                blocks.extend(&bytes)
            },
        )?;
        let mut level = self.model.level_without_counts(shape, keys.len(), total);
        for page in 0..extents.page_count() {
            extents
                .page(page)?
                .iter()
                .try_for_each(|extent| level.row(extent))
                .map_err(Error::Output)?;
        }
        level.end_rows().map_err(Error::Output)?;
        for page in 0..blocks.page_count() {
            level.blocks(&blocks.page(page)?).map_err(Error::Output)?;
        }
        level.finish().map_err(Error::Output)
    }
}

/// The blocks of one page of nodes. A level's last block is never full, and may be empty.
fn encode_blocks(
    encoder: &mut BlockEncoder,
    keys: &[u32],
    children: &[u32],
    is_last_page: bool,
) -> (Vec<Extent>, Vec<u8>) {
    let mut extents = Vec::new();
    let mut bytes = Vec::with_capacity(2 * keys.len());
    let mut nodes = Vec::with_capacity(BLOCK_NODES);
    accelerated(
        #[inline(always)]
        || {
            for block in 0..keys.len() / BLOCK_NODES + usize::from(is_last_page) {
                let range = block * BLOCK_NODES..keys.len().min((block + 1) * BLOCK_NODES);
                let node = |(&key, &children): (&u32, &u32)| {
                    NodeData::without_counts(key & !FIRST_CHILD, key >= FIRST_CHILD, children)
                };
                nodes.clear();
                nodes.extend(keys[range.clone()].iter().zip(&children[range]).map(node));
                let (extent, encoded) = encoder.encode(&nodes);
                extents.push(extent);
                bytes.extend_from_slice(encoded);
            }
        },
    );
    (extents, bytes)
}
