//! A store whose lock is never lost track of.

use std::ops::{Deref, DerefMut};

use firma_state::StateStore;

use crate::Operator;

/// Dropping it releases the lock, and tells the operator if that fails.
pub(crate) struct OpenStore<'a> {
    pub store: Box<dyn StateStore>,
    pub operator: &'a dyn Operator,
}

impl Deref for OpenStore<'_> {
    type Target = dyn StateStore;

    fn deref(&self) -> &Self::Target {
        &*self.store
    }
}

impl DerefMut for OpenStore<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.store
    }
}

impl Drop for OpenStore<'_> {
    fn drop(&mut self) {
        if let Err(warning) = self.store.unlock() {
            self.operator.warn(&[warning]);
        }
    }
}
