//! Operations that only look: validating, schemas and the console.

use std::sync::Arc;

use firma_config::Config;
use firma_eval::Scope;
use firma_install::Requirements;
use firma_model::{ApplyStep, ProviderFactory, ProviderSchemaSource, ProviderSource, Schemas};
use firma_planfile::Plan;
use firma_state::State;
use firma_syntax::Diagnostics;

use crate::providers::requirements_of;
use crate::session::Session;
use crate::{PARALLELISM, Project, StateAccess};

/// Each provider's whole schema.
pub type Catalogs = Vec<(ProviderSource, Arc<dyn ProviderSchemaSource>)>;

impl Project<'_> {
    /// Checks the configuration with no state, and with every variable unknown.
    pub fn validate(&mut self) -> Diagnostics {
        let (config, mut found) = match self.load_config() {
            Ok(loaded) => loaded,
            Err(errors) => return errors,
        };
        if found.collect_result(self.start_providers(&config)).is_some() {
            found.extend(
                self.with_runtime(PARALLELISM, |runtime| firma_engine::validate(&config, runtime)),
            );
        }
        found
    }

    /// The schemas of a state's objects. A provider starts only if its schema is not cached.
    pub fn schemas_of(&self, state: &State) -> Result<Schemas, Diagnostics> {
        self.add_providers(requirements_of(state))?;
        firma_engine::schemas(&Config::default(), state, &*self.providers)
    }

    /// The configuration, and the schemas that it uses.
    pub fn config_with_schemas(&mut self) -> Result<(Arc<Config>, Schemas), Diagnostics> {
        let config = self.config()?;
        self.add_providers(config.provider_requirements())?;
        let schemas = firma_engine::schemas(&config, &State::default(), &*self.providers)?;
        Ok((config, schemas))
    }

    /// What applying a saved plan would do, and in which order.
    pub fn steps(&self, plan: &Plan) -> Result<Vec<ApplyStep>, Diagnostics> {
        self.add_providers(plan.config.provider_requirements())?;
        self.add_providers(requirements_of(&plan.prior_state))?;
        self.with_runtime(PARALLELISM, |runtime| firma_engine::steps(plan, runtime))
    }

    /// The providers that have objects in the state.
    pub fn stored_providers(&self) -> Result<Requirements, Diagnostics> {
        Ok(requirements_of(&self.read_state(&StateAccess::default())?.state))
    }

    /// Every provider that the configuration or the state needs.
    pub(crate) fn requirements(&mut self) -> Result<Requirements, Diagnostics> {
        let mut wanted = self.stored_providers()?;
        wanted.extend(self.config()?.provider_requirements());
        Ok(wanted)
    }

    /// The schemas of every provider that the configuration or the state needs.
    pub fn catalogs(&mut self) -> Result<Catalogs, Diagnostics> {
        let wanted = self.requirements()?;
        self.add_providers(wanted.clone())?;
        wanted
            .into_keys()
            .map(|source| Ok((source.clone(), self.providers.schema_source(&source)?)))
            .collect()
    }

    /// Lends the root module's scope, with objects as the state has them. What it lacks is unknown.
    pub fn inspect(
        &mut self,
        access: &StateAccess,
        work: impl FnOnce(&dyn Scope),
    ) -> Result<Diagnostics, Diagnostics> {
        let Session { mut loaded, config, variables, .. } =
            self.session("console", access, true)?;
        loaded.state.find_redacted_paths();
        Ok(self.with_runtime(PARALLELISM, |runtime| {
            firma_engine::inspect(&config, &loaded.state, &variables, runtime, work)
        }))
    }
}
