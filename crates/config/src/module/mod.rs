//! What one folder of configuration declares, after overrides are merged.

mod refactoring;
mod resource;
mod variable;

use std::collections::BTreeMap;
use std::path::PathBuf;

use firma_eval::Constraint;
use firma_model::{
    Constraints, InstanceKey, ModulePath, ProviderConfig, ProviderSource, ResourceName, Version,
};
use firma_syntax::{Body, Expr, Span};
use firma_value::{Str, Value};

use crate::Reference;
pub use refactoring::{Import, ImportKey, Moved, Removed};
pub use resource::{
    Connection, CreateFirst, IgnoreChanges, Lifecycle, OnFailure, Provisioner, Resource, Trigger,
    When,
};
pub use variable::Variable;

/// One module, as one call sees it. Each item's `span` is its block's header.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The value of `path.module`: relative to the root module, which is `.`.
    pub dir: PathBuf,
    /// The files that count, overrides last. Empty for a folder with no configuration.
    pub files: Vec<PathBuf>,
    pub variables: BTreeMap<Str, Variable>,
    pub locals: BTreeMap<Str, Local>,
    pub outputs: BTreeMap<Str, Output>,
    /// Managed, data and ephemeral resources, with the data sources of `check` blocks.
    pub resources: BTreeMap<ResourceName, Resource>,
    pub calls: BTreeMap<Str, ModuleCall>,
    /// The `provider` blocks. One that is empty and only stands for what the caller passes is left out.
    pub providers: BTreeMap<ProviderName, ProviderBlock>,
    /// Every local provider name that the module uses, declared or implied.
    pub required_providers: BTreeMap<Str, RequiredProvider>,
    /// The configuration behind each provider name that the module may use. Provider functions are found here.
    pub provider_bindings: BTreeMap<ProviderName, ProviderBinding>,
    /// By local provider name.
    pub provider_metas: BTreeMap<Str, ProviderMeta>,
    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
    pub imports: Vec<Import>,
    pub checks: BTreeMap<Str, Check>,
    pub backend: Option<Backend>,
    pub encryption: Option<Encryption>,
}

impl Module {
    /// The `provider_meta` block that goes with calls to `source`.
    pub fn provider_meta(&self, source: &ProviderSource) -> Option<&ProviderMeta> {
        let is_for_source =
            |name: &Str| self.required_providers.get(name).is_some_and(|it| it.source == *source);
        self.provider_metas.iter().find(|(name, _)| is_for_source(name)).map(|(_, meta)| meta)
    }

    /// The configuration and the bare name behind `provider::NAME::f` or `provider::NAME::ALIAS::f`.
    pub fn provider_function<'a>(&self, call: &'a str) -> Option<(&ProviderBinding, &'a str)> {
        let (provider, function) = ProviderName::of_function(call)?;
        Some((self.provider_bindings.get(&provider)?, function))
    }
}

/// One entry of a `locals` block.
#[derive(Clone, Debug)]
pub struct Local {
    pub name: Str,
    pub expr: Expr,
    pub span: Span,
}

/// An `output` block.
#[derive(Clone, Debug)]
pub struct Output {
    pub name: Str,
    pub expr: Expr,
    pub description: Option<String>,
    /// The `type` argument, which the value must be converted to.
    pub constraint: Option<Constraint>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub deprecated: Option<String>,
    pub depends_on: Vec<Reference>,
    pub preconditions: Vec<Condition>,
    pub span: Span,
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
#[derive(Clone, Debug)]
pub struct Condition {
    pub condition: Expr,
    pub error_message: Expr,
    pub span: Span,
}

/// A `check` block.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: Str,
    /// Its scoped data source, which stands in `Module::resources`.
    pub data: Option<ResourceName>,
    pub asserts: Vec<Condition>,
    pub span: Span,
}

/// How many instances a resource or a module call has.
#[derive(Clone, Debug, Default)]
pub enum Repetition {
    #[default]
    Single,
    Count(Expr),
    ForEach(Expr),
    Enabled(Expr),
}

impl Repetition {
    /// The expression that decides it.
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Single => None,
            Self::Count(expr) | Self::ForEach(expr) | Self::Enabled(expr) => Some(expr),
        }
    }
}

/// A `module` block.
#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub name: Str,
    /// The `source` argument, evaluated.
    pub source: String,
    /// The `version` argument, evaluated, as it was written.
    pub version: Option<String>,
    /// The version that is installed, for a module from a registry.
    pub installed: Option<Version>,
    pub repetition: Repetition,
    /// Each names a variable of the child, and every required variable has one.
    pub arguments: BTreeMap<Str, Argument>,
    pub depends_on: Vec<Reference>,
    pub span: Span,
}

/// The value that a module call gives to a variable.
#[derive(Clone, Debug)]
pub struct Argument {
    pub expr: Expr,
    pub span: Span,
}

/// A provider configuration as one module calls it: `aws` or `aws.east`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderName {
    pub name: Str,
    pub alias: Option<Str>,
}

impl ProviderName {
    /// The one that a resource uses for want of a `provider` argument.
    pub(crate) fn implied_by(resource: &ResourceName) -> Self {
        Self { name: resource.implied_provider().into(), alias: None }
    }

    /// Splits `provider::NAME::f` or `provider::NAME::ALIAS::f`.
    pub(crate) fn of_function(call: &str) -> Option<(Self, &str)> {
        let (provider, function) = call.strip_prefix("provider::")?.rsplit_once("::")?;
        let (name, alias) =
            provider.split_once("::").map_or((provider, None), |(name, alias)| (name, Some(alias)));
        Some((Self { name: name.into(), alias: alias.map(Str::from) }, function))
    }
}

impl std::fmt::Display for ProviderName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

/// A `provider` block.
#[derive(Clone, Debug)]
pub struct ProviderBlock {
    pub name: ProviderName,
    pub addr: ProviderConfig,
    /// The old `version` argument, as it was written. It is also part of `RequiredProvider::versions`.
    pub version: Option<String>,
    /// Reads only variables, locals, `path` and `terraform`.
    pub for_each: Option<Expr>,
    /// Without the meta-arguments.
    pub body: Body,
    /// What a test has put in the place of `for_each` and `body`.
    pub preset: Option<Preset>,
    pub span: Span,
}

/// A provider block of a test file, evaluated.
#[derive(Clone, Debug)]
pub struct Preset {
    /// The arguments of each instance.
    pub instances: BTreeMap<InstanceKey, Value>,
    /// A mock takes no arguments, whatever its provider requires.
    pub is_mock: bool,
}

/// The provider configuration that a name stands for, after inheritance and `providers = {}`.
#[derive(Clone, Debug)]
pub struct ProviderBinding {
    /// If it is in the root module and has no block there, it is an implied, empty configuration.
    pub config: ProviderConfig,
    /// Chooses the instance, where the configuration has `for_each`.
    pub key: Option<ProviderKey>,
}

/// The `KEY` of `provider = aws.regional[KEY]`, or of such an entry in `providers = {}`.
#[derive(Clone, Debug)]
pub struct ProviderKey {
    pub expr: Expr,
    /// The module in whose scope it is evaluated.
    pub module: ModulePath,
    /// The call in that module whose `each` and `count` it sees. `None`: those of the resource itself.
    pub call: Option<Str>,
}

/// An entry of `required_providers`, or one that is implied by the use of its name.
#[derive(Clone, Debug)]
pub struct RequiredProvider {
    pub source: ProviderSource,
    pub versions: Constraints,
    /// Its `configuration_aliases`.
    pub aliases: Vec<Str>,
    /// Whether it stands in `required_providers`.
    pub declared: bool,
    /// The entry, or the first use.
    pub span: Span,
}

/// A `provider_meta` block.
#[derive(Clone, Debug)]
pub struct ProviderMeta {
    pub body: Body,
    pub span: Span,
}

/// A `backend` block. Evaluate its body in an `EarlyScope`.
#[derive(Clone, Debug)]
pub struct Backend {
    pub kind: Str,
    pub body: Body,
    pub span: Span,
}

/// An `encryption` block. Evaluate its body in an `EarlyScope`.
#[derive(Clone, Debug)]
pub struct Encryption {
    pub body: Body,
    pub span: Span,
}
