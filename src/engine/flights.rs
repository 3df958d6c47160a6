//! Lets callers who want the same thing at the same time share the work.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::OnceCell;

use crate::sync::locked;

/// A value lives only while a caller holds its flight, so finished work takes no memory.
pub struct Flights<K, V>(Mutex<HashMap<K, Weak<OnceCell<V>>>>);

impl<K, V> Default for Flights<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Flights<K, V> {
    /// The flight that is under way for `key`, or a new one.
    pub fn join(&self, key: K) -> Arc<OnceCell<V>> {
        let mut flights = locked(&self.0);
        // Sweeping only when the map is full, and then leaving room, keeps the cost of a call constant.
        if flights.len() == flights.capacity() {
            flights.retain(|_, flight| flight.strong_count() > 0);
            let live = flights.len();
            flights.reserve(live);
        }
        let entry = flights.entry(key).or_default();
        let flight = entry.upgrade().unwrap_or_default();
        *entry = Arc::downgrade(&flight);
        flight
    }
}
