use std::fmt;

use firma_value::Str;
use serde::{Deserialize, Serialize};

use super::{InstanceKey, ModuleInstance, ModulePath, ModuleStep};

/// Which kind of block declares a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Data,
    Ephemeral,
    Managed,
}

impl Mode {
    /// The keyword that states and the JSON formats use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Ephemeral => "ephemeral",
            Self::Managed => "managed",
        }
    }
}

/// A resource within its module: `aws_vpc.main` or `data.aws_ami.base`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceName {
    pub mode: Mode,
    pub type_name: Str,
    pub name: Str,
}

impl ResourceName {
    pub fn new(mode: Mode, type_name: impl Into<Str>, name: impl Into<Str>) -> Self {
        Self { mode, type_name: type_name.into(), name: name.into() }
    }

    /// The local name of the implied provider: the prefix of `type_name` before its first `_`.
    pub fn implied_provider(&self) -> &str {
        self.type_name.split_once('_').map_or(&self.type_name, |(prefix, _)| prefix)
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mode != Mode::Managed {
            write!(f, "{}.", self.mode.name())?;
        }
        write!(f, "{}.{}", self.type_name, self.name)
    }
}

/// A resource block, in all instances of its module.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConfigResource {
    pub module: ModulePath,
    pub name: ResourceName,
}

impl fmt::Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, if self.module.is_root() { "" } else { "." }, self.name)
    }
}

/// A resource block in one instance of its module.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceAddr {
    pub module: ModuleInstance,
    pub name: ResourceName,
}

impl ResourceAddr {
    pub fn config(&self) -> ConfigResource {
        ConfigResource { module: self.module.path(), name: self.name.clone() }
    }

    pub fn instance(&self, key: InstanceKey) -> InstanceAddr {
        InstanceAddr { resource: self.clone(), key }
    }
}

impl fmt::Display for ResourceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, if self.module.is_root() { "" } else { "." }, self.name)
    }
}

/// One instance of a resource.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceAddr {
    pub resource: ResourceAddr,
    pub key: InstanceKey,
}

impl InstanceAddr {
    /// Returns the address without its instance key and without the keys of its modules.
    #[must_use]
    pub fn without_keys(&self) -> Self {
        let calls = self.module().steps().iter();
        let module =
            calls.map(|step| ModuleStep { call: step.call.clone(), key: InstanceKey::None });
        ResourceAddr { module: module.collect(), name: self.resource.name.clone() }
            .instance(InstanceKey::None)
    }

    pub fn module(&self) -> &ModuleInstance {
        &self.resource.module
    }

    pub fn mode(&self) -> Mode {
        self.resource.name.mode
    }

    pub fn type_name(&self) -> &Str {
        &self.resource.name.type_name
    }
}

impl fmt::Display for InstanceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.resource, self.key)
    }
}

/// Identifies one deposed object of an instance: eight hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeposedKey(pub Str);

impl DeposedKey {
    /// The suffix that follows an instance's address in messages about this deposed object.
    pub fn label(&self) -> String {
        format!("(deposed object {self})")
    }
}

impl fmt::Display for DeposedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
