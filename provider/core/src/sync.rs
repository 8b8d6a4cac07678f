use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks past poisoning: a panic in one call must not fail the calls after it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
