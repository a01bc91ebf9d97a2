//! Imports one object straight into the state.

use std::num::NonZeroUsize;

use firma_model::InstanceAddr;
use firma_syntax::Diagnostics;

use crate::session::Session;
use crate::{Project, StateAccess};

impl Project<'_> {
    /// Starts to track the object that its provider knows as `id`. Gives the warnings.
    pub fn import(
        &mut self,
        addr: &InstanceAddr,
        id: &str,
        access: &StateAccess,
        parallelism: NonZeroUsize,
    ) -> Result<Diagnostics, Diagnostics> {
        self.ask_for_missing()?;
        let Session { mut store, loaded, config, variables, warnings: mut found, .. } =
            self.session("import", access, false)?;
        let state = self.resolve_missing_state(&*store, loaded)?;
        let (state, problems) = self.with_runtime(parallelism, |runtime| {
            firma_engine::import(&config, state, variables, addr, id, runtime)
        });
        found.extend(problems);
        match state.filter(|_| !found.has_errors()) {
            Some(state) => Ok(store.save(&state).map(|()| found)?),
            None => Err(found),
        }
    }
}
