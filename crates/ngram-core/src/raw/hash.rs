//! Hashing for in-memory tables. Nothing here is part of the file format.

/// A hash map with a fast hash.
pub type FastMap<K, V> = fxhash::FxHashMap<K, V>;

/// A hash set with a fast hash.
pub type FastSet<K> = fxhash::FxHashSet<K>;
