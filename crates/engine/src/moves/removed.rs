//! `removed` blocks: which one speaks for an object, and whether its subject is really gone.

use firma_config::{Config, Removed};
use firma_model::{ConfigResource, InstanceAddr, Mode, ModulePath, Target};
use firma_syntax::{Diagnostic, Diagnostics};

/// The block that covers `addr`, with the module that holds it. Of several, one that forgets wins,
/// since that can be undone; after that, one that names the resource, and may have provisioners.
pub(crate) fn removed_block<'a>(
    config: &'a Config,
    addr: &InstanceAddr,
) -> Option<(&'a Config, &'a Removed)> {
    if addr.mode() != Mode::Managed {
        return None;
    }
    let (mut covering, mut holder) = (Vec::new(), Some(config));
    let mut calls = addr.module().steps().iter().map(|step| step.call.clone());
    while let Some(config) = holder {
        let module: ModulePath = calls.clone().collect();
        let relative = ConfigResource { module, name: addr.resource.name.clone() };
        let blocks = config.module.removed.iter().filter(|block| block.from.may_contain(&relative));
        covering.extend(blocks.map(|block| (config, block)));
        holder = calls.next().and_then(|call| config.children.get(&call));
    }
    covering.into_iter().min_by_key(|(_, block)| (block.destroy, block.provisioners.is_empty()))
}

/// Refuses each `removed` block whose resource or module is still declared.
pub(crate) fn check_removed(config: &Config) -> Diagnostics {
    let blocks =
        config.iter().flat_map(|it| it.module.removed.iter().map(move |block| (it, block)));
    blocks.filter_map(|(config, block)| still_declared(config, block)).collect()
}

fn still_declared(config: &Config, block: &Removed) -> Option<Diagnostic> {
    let mut steps = block.from.module().steps().iter();
    let span = match &block.from {
        Target::Module(_) => {
            let last = steps.next_back()?;
            let parent = steps.try_fold(config, |config, step| config.children.get(&step.call))?;
            &parent.module.calls.get(&last.call)?.span
        }
        Target::Resource(resource) | Target::Instance(InstanceAddr { resource, .. }) => {
            let holder = steps.try_fold(config, |config, step| config.children.get(&step.call))?;
            &holder.module.resources.get(&resource.name)?.span
        }
    };
    let detail = format!(
        "This block says that {} was removed, but it is declared at {span}. Delete one of the two.",
        block.from
    );
    Some(Diagnostic::error("What a removed block names is still declared", detail).at(&block.span))
}
