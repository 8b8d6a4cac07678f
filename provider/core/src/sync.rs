//! What calls that run at the same time share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Locks past poisoning: a panic in one call must not fail the calls after it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One value of each type, so that a service can keep its own beside a cloud's client.
#[derive(Default)]
pub struct Extensions(Mutex<http::Extensions>);

impl Extensions {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        lock(&self.0).get_or_insert_default::<Arc<T>>().clone()
    }
}
