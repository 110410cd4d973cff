use std::sync::{Mutex, PoisonError};

/// A pool of scratch values for the threads of a parallel loop, which avoids repeated allocation.
#[derive(Debug)]
pub struct ScratchPool<T>(Vec<Mutex<Vec<T>>>);

impl<T> Default for ScratchPool<T> {
    fn default() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Mutex::default()).collect())
    }
}

impl<T: Default> ScratchPool<T> {
    /// Calls `operation` with a pooled value. Calls may nest. Each thread reuses its most recent value, for cache
    /// locality.
    pub fn with_scratch<R>(&self, operation: impl FnOnce(&mut T) -> R) -> R {
        let free_list = &self.0[rayon::current_thread_index().unwrap_or(0) % self.0.len()];
        let mut value = free_list.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        let result = operation(&mut value);
        free_list.lock().unwrap_or_else(PoisonError::into_inner).push(value);
        result
    }
}
