use std::fmt;

use super::{ConfigResource, InstanceAddr, ModuleInstance, ResourceAddr};

/// The address of a module, a resource or an instance, as in `-target` and `moved`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    /// If its last step has no key, it matches every instance of that module call.
    Module(ModuleInstance),
    Resource(ResourceAddr),
    Instance(InstanceAddr),
}

impl Target {
    pub fn module(&self) -> &ModuleInstance {
        match self {
            Self::Module(module) => module,
            Self::Resource(resource) => &resource.module,
            Self::Instance(instance) => instance.module(),
        }
    }

    pub fn contains(&self, addr: &InstanceAddr) -> bool {
        match self {
            Self::Module(_) => self.contains_module(addr.module()),
            Self::Resource(resource) => *resource == addr.resource,
            Self::Instance(instance) => instance == addr,
        }
    }

    /// Whether the target contains every resource in `module`.
    pub fn contains_module(&self, module: &ModuleInstance) -> bool {
        let Self::Module(target) = self else { return false };
        let Some((last, parent_steps)) = target.steps().split_last() else { return true };
        module.steps().starts_with(parent_steps)
            && module.steps().get(parent_steps.len()).is_some_and(|step| {
                step.call == last.call && (last.key.is_none() || step.key == last.key)
            })
    }

    /// Whether the target may contain an instance of `resource`, ignoring instance keys.
    pub fn may_contain(&self, resource: &ConfigResource) -> bool {
        match self {
            Self::Module(module) => module.path().contains(&resource.module),
            Self::Resource(target) | Self::Instance(InstanceAddr { resource: target, .. }) => {
                target.name == resource.name && target.module.path() == resource.module
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(resource) => resource.fmt(f),
            Self::Instance(instance) => instance.fmt(f),
        }
    }
}
