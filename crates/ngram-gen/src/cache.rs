//! The cache of worked-out distributions that all threads of a generator share, within one bound.
//!
//! Invariant: an entry is only ever what would be computed again, so the cache changes no text.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use ngram_core::raw::hash::FastMap;

/// The bound, besides a share for each word: the largest entries are as long as the vocabulary.
const BASE_BYTES: usize = 128 << 20;
const BYTES_PER_WORD: usize = 256;
/// The bound is at least this many times the model's file. With less, the rankings of a large
/// model's frequent contexts would keep evicting each other.
const MODEL_SIZES: usize = 2;
/// What an entry takes besides its arrays: its slot, its `Arc` and the allocator's headers.
const ENTRY_BYTES: usize = 224;
const SHARDS: usize = 64;
/// The tries at a lock, after which a thread does without the cache.
const LOCK_TRIES: usize = 64;

/// A value that can be cached.
pub(crate) trait Cached: Any + Send + Sync {
    /// The size of the arrays that it owns.
    fn bytes(&self) -> usize;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// A [`digest`] of the options that the value depends on.
    pub(crate) options: u64,
    /// Which kind of value it is, and which small variations of it.
    pub(crate) variant: u64,
    /// Where in the model it belongs, such as a context's node.
    pub(crate) place: u64,
}

/// The kinds of value. Each takes the lowest byte of [`Key::variant`].
pub(crate) enum Kind {
    Candidates,
    CountTable,
    Ranking,
    Tails,
    Distribution,
    HighestCount,
    Family,
}

impl Key {
    /// `details` must be below 2^56.
    #[inline(always)]
    pub(crate) fn new(kind: Kind, options: u64, details: u64, place: u64) -> Key {
        Key { options, variant: details << 8 | kind as u64, place }
    }
}

/// Stands for `options` in a [`Key`].
pub(crate) fn digest(options: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    options.hash(&mut hasher);
    hasher.finish()
}

pub(crate) struct Cache {
    shards: [Shard; SHARDS],
    bytes: AtomicUsize,
    /// The size at which entries are next evicted.
    eviction_bytes: AtomicUsize,
    max_bytes: usize,
}

/// Aligned so that two threads' locks are not in one cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<FastMap<Key, Entry>>);

struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    /// How often it was found. Each pass of eviction halves this.
    uses: u8,
}

impl Cache {
    /// An empty cache for a model of `words` words in `model_bytes`.
    pub(crate) fn new(words: usize, model_bytes: usize) -> Cache {
        let by_words = BASE_BYTES.saturating_add(words.saturating_mul(BYTES_PER_WORD));
        Cache::with_bound(by_words.max(model_bytes.saturating_mul(MODEL_SIZES)))
    }

    fn with_bound(max_bytes: usize) -> Cache {
        Cache {
            shards: std::array::from_fn(|_| Shard::default()),
            bytes: AtomicUsize::new(0),
            eviction_bytes: AtomicUsize::new(max_bytes),
            max_bytes,
        }
    }

    #[inline]
    pub(crate) fn get<T: Cached>(&self, key: Key) -> Option<Arc<T>> {
        let mut entries = self.shard(key).lock()?;
        let entry = entries.get_mut(&key)?;
        entry.uses = entry.uses.saturating_add(1);
        entry.value.clone().downcast().ok()
    }

    /// Keeps `value` if there is memory for its slot.
    pub(crate) fn insert<T: Cached>(&self, key: Key, value: T) -> Arc<T> {
        let bytes = ENTRY_BYTES + value.bytes();
        let value = Arc::new(value);
        if let Some(mut entries) = self.shard(key).lock()
            && !entries.contains_key(&key)
            && entries.try_reserve(1).is_ok()
        {
            entries.insert(key, Entry { value: value.clone(), bytes, uses: 0 });
            self.bytes.fetch_add(bytes, Relaxed);
        }
        if self.bytes.load(Relaxed) > self.eviction_bytes.load(Relaxed) {
            self.evict();
        }
        value
    }

    /// The value of `key`. Two threads that miss it together both call `make`.
    #[inline]
    pub(crate) fn get_or_make<T: Cached, E>(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        match self.get(key) {
            Some(value) => Ok(value),
            None => Ok(self.insert(key, make()?)),
        }
    }

    /// Drops the entries that were used least, until a quarter of the bound is free.
    #[cold]
    fn evict(&self) {
        let spare = self.max_bytes / 4;
        // Keeps the other threads from evicting too.
        self.eviction_bytes.store(self.bytes.load(Relaxed).saturating_add(spare), Relaxed);
        // After this many halvings, no entry has a use left.
        for _ in 0..u8::BITS + 2 {
            for mut entries in self.shards.iter().filter_map(Shard::lock) {
                let mut freed = 0;
                entries.retain(|_, entry| {
                    // Dropping a value that is held elsewhere would free nothing.
                    let is_kept = entry.uses > 0 || Arc::strong_count(&entry.value) > 1;
                    entry.uses /= 2;
                    freed += if is_kept { 0 } else { entry.bytes };
                    is_kept
                });
                self.bytes.fetch_sub(freed, Relaxed);
            }
            if self.bytes.load(Relaxed) <= self.max_bytes - spare {
                break;
            }
        }
        self.eviction_bytes.store(self.max_bytes.max(self.bytes.load(Relaxed) + spare), Relaxed);
    }

    #[inline(always)]
    fn shard(&self, key: Key) -> &Shard {
        let mixed = (key.place ^ key.variant).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        &self.shards[(mixed >> 32) as usize % SHARDS]
    }
}

impl Shard {
    /// Never waits for long: in a forked child, the thread that holds the lock may not exist.
    #[inline(always)]
    fn lock(&self) -> Option<MutexGuard<'_, FastMap<Key, Entry>>> {
        for _ in 0..LOCK_TRIES {
            if let Ok(entries) = self.0.try_lock() {
                return Some(entries);
            }
            std::thread::yield_now();
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Kilobyte;

    impl Cached for Kilobyte {
        fn bytes(&self) -> usize {
            1000
        }
    }

    /// No sample shows what the cache holds, so this looks inside.
    #[test]
    fn threads_share_one_bound_and_the_entries_in_use_stay() {
        let cache = Cache::with_bound(100_000);
        let key = |place| Key::new(Kind::Ranking, 0, 0, place);
        let held = cache.insert(key(0), Kilobyte);
        std::thread::scope(|scope| {
            for thread in 1..=4 {
                let cache = &cache;
                scope.spawn(move || {
                    for place in 0..5000 {
                        cache.insert(key(thread << 32 | place), Kilobyte);
                    }
                });
            }
        });
        cache.insert(key(1), Kilobyte);
        for place in 2..1000 {
            assert!(cache.get::<Kilobyte>(key(1)).is_some(), "evicted before entry {place}");
            cache.insert(key(place), Kilobyte);
        }
        let entries: usize = cache.shards.iter().map(|shard| shard.lock().unwrap().len()).sum();
        assert_eq!(cache.bytes.load(Relaxed), entries * (1000 + ENTRY_BYTES));
        assert!((2..=100_000 / 1000).contains(&entries), "{entries} entries");
        assert!(Arc::ptr_eq(&held, &cache.get(key(0)).unwrap()));
    }
}
