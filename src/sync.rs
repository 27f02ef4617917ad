//! Locks a mutex whether or not a thread has panicked while holding it. A panic is reported through
//! its own run or task, and must not fail every later one.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
