//! Counts by key, kept as things come and go.

use std::borrow::Borrow;
use std::hash::Hash;

use foldhash::HashMap;

/// Holds no key whose count is 0.
pub struct Tally<K>(HashMap<K, u32>);

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Clone + Eq + Hash> Tally<K> {
    /// Counts one more if `present`, and one fewer if not.
    pub fn count(&mut self, key: &K, present: bool) {
        match (self.0.get_mut(key), present) {
            (Some(count), true) => *count += 1,
            (None, true) => drop(self.0.insert(key.clone(), 1)),
            (Some(1), false) => drop(self.0.remove(key)),
            (Some(count), false) => *count -= 1,
            (None, false) => debug_assert!(false, "removed what was never counted"),
        }
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> u32
    where
        K: Borrow<Q>,
    {
        self.0.get(key).copied().unwrap_or(0)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, u32)> {
        self.0.iter().map(|(key, &count)| (key, count))
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }
}
