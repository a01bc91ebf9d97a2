//! Gathers the schemas that it takes to show a plan or a state.

use firma_config::Config;
use firma_model::{ProviderFactory, Schemas};
use firma_state::State;
use firma_syntax::Diagnostics;

use crate::graph::schema_of;

/// The schemas of everything that a configuration and a state hold.
pub fn schemas(
    config: &Config,
    state: &State,
    providers: &dyn ProviderFactory,
) -> Result<Schemas, Diagnostics> {
    let mut schemas = Schemas::default();
    for provider in config.provider_configs() {
        // A block that nothing uses needs no provider to be installed.
        if let Ok(catalog) = providers.schema_source(&provider.source) {
            schemas.insert(&provider.source, &*catalog, None);
        }
    }
    let declared = config.iter().flat_map(|config| config.module.resources.values());
    let declared = declared.map(|resource| (&resource.provider.config.source, &resource.name));
    let imported = config
        .module
        .imports
        .iter()
        .map(|import| (&import.provider.config.source, &import.resource.name));
    let stored =
        state.resources.iter().map(|(addr, resource)| (&resource.provider.source, &addr.name));
    for (source, name) in declared.chain(imported).chain(stored) {
        if schemas.resource(source, name.mode, &name.type_name).is_none() {
            let catalog = providers.schema_source(source)?;
            let schema = schema_of(&*catalog, source, name)?;
            schemas.insert(source, &*catalog, Some((name.mode, &name.type_name, schema)));
        }
    }
    Ok(schemas)
}
