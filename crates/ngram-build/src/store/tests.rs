//! A build spills in runs only from 512 MiB of memory on, so these tests use a small store instead.

use std::path::Path;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::error::Error;
use crate::memory::{MemoryBudget, TokenizerMemory};

const PAGES_PER_RUN: usize = 4;
const PAGE_BYTES: u64 = 4096;

fn memory() -> PageMemory {
    PageMemory::new(
        MemoryBudget::new(Some(32 << 20), 1, false, TokenizerMemory::default()).unwrap(),
    )
}

/// A store whose first ten runs go through the system's cache, and the others past it.
fn store<'a>(memory: &'a mut PageMemory, folder: &Path, cached_pages: u64) -> PageStore<'a> {
    let cached_bytes = 10 * PAGES_PER_RUN as u64 * PAGE_BYTES;
    let runs = Runs::new(folder, PAGE_BYTES as usize, PAGES_PER_RUN, cached_bytes);
    let store = PageStore { runs: Some(runs), ..PageStore::new(memory, folder).unwrap() };
    store.set_cache_bytes(cached_pages * PAGE_BYTES);
    store
}

/// Deals numbers into streams, and those into new streams, as the passes do.
fn deal_and_check<'a>(store: &'a PageStore<'a>, seed: u64) -> Result<()> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut first = StreamWriter::new(store);
    let numbers: Vec<u64> = (0..100_000).map(|_| random.random()).collect();
    first.extend(&numbers)?;
    let mut streams = vec![(first.finish()?, numbers)];
    for count in [3, 7, 2, 1] {
        let mut dealt: Vec<_> =
            (0..count).map(|_| (StreamWriter::new(store), Vec::new())).collect();
        for (stream, expected) in streams {
            let mut unread = &expected[..];
            stream.for_each_page(|page| {
                assert_eq!(Some(page), unread.split_off(..page.len()));
                page.iter().try_for_each(|&number| {
                    let (writer, written) = &mut dealt[number as usize % count];
                    written.push(number);
                    writer.push(number)
                })
            })?;
            assert!(unread.is_empty());
            store.shrink_files()?;
        }
        let finished = dealt.into_iter().map(|(writer, written)| Ok((writer.finish()?, written)));
        streams = finished.collect::<Result<_>>()?;
    }
    streams.into_iter().try_for_each(|(stream, _)| stream.discard())
}

#[test]
fn runs_come_back_whole_with_any_cache_and_threads() {
    for cached_pages in [10, 60, 200] {
        let folder = tempfile::tempdir().unwrap();
        let mut memory = memory();
        let store = &store(&mut memory, folder.path(), cached_pages);
        deal_and_check(store, 0).unwrap();
        store.with_transfer_threads(|| {
            std::thread::scope(|scope| {
                for seed in 1..4 {
                    scope.spawn(move || deal_and_check(store, seed).unwrap());
                }
            });
        });
        assert_eq!(lock(&store.pool).cached_pages, 0);
        let in_runs = store.runs.as_ref().unwrap().files.peak_bytes();
        assert!(
            cached_pages == 10 || in_runs > 50 * PAGE_BYTES * PAGES_PER_RUN as u64,
            "{in_runs}"
        );
    }
}

#[test]
fn a_run_that_cannot_be_written_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let mut memory = memory();
    let runs = Runs::new(&folder.path().join("gone"), PAGE_BYTES as usize, PAGES_PER_RUN, 0);
    let store = &PageStore { runs: Some(runs), ..store(&mut memory, folder.path(), 100) };
    let error = store.with_transfer_threads(|| deal_and_check(store, 0)).unwrap_err();
    assert!(matches!(error, Error::Temporary { .. }), "{error}");
}
