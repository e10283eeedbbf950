//! The memory that searches work in.
//!
//! A search builds its states as it goes, and is much faster if it finds them again. Kept with each
//! regular expression they would grow with tenants and threads, so each thread has one bounded set.

use std::{cell::RefCell, collections::HashMap};

use regex_automata::meta::{Cache, Regex};

/// Enough for several hundred usual regular expressions.
pub(super) const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Caches {
    by_pattern: HashMap<u64, Box<Cache>>,
    bytes: usize,
}

thread_local! {
    static CACHES: RefCell<Caches> = RefCell::default();
}

/// Runs a search with this thread's cache for the regular expression of this `id`.
pub(super) fn with<T>(id: u64, regex: &Regex, search: impl FnOnce(&mut Cache) -> T) -> T {
    CACHES.with_borrow_mut(|Caches { by_pattern, bytes }| {
        let before = by_pattern.get(&id).map_or(0, |cache| size(cache));
        let cache = by_pattern.entry(id).or_insert_with(|| regex.create_cache().into());
        let found = search(cache);
        *bytes = (*bytes + size(cache)).saturating_sub(before);
        if *bytes > MAX_BYTES {
            by_pattern.clear();
            *bytes = 0;
        }
        found
    })
}

fn size(cache: &Cache) -> usize {
    size_of::<Cache>() + cache.memory_usage()
}

/// What this thread's caches hold, counted anew.
#[cfg(test)]
pub(super) fn held() -> usize {
    CACHES.with_borrow(|caches| caches.by_pattern.values().map(|cache| size(cache)).sum())
}
