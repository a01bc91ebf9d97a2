use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use firma_value::Str;

use super::{AddressError, ModulePath};

pub const OPENTOFU_HOST: &str = "registry.opentofu.org";
pub const TERRAFORM_HOST: &str = "registry.terraform.io";

/// A provider's source address: `HOST/NAMESPACE/NAME`.
///
/// The two default hosts compare equal. `Display` preserves the original host, so that a state or a
/// lock file is written back unchanged.
#[derive(Clone)]
pub struct ProviderSource {
    pub host: Str,
    pub namespace: Str,
    pub name: Str,
}

impl ProviderSource {
    /// The provider of `terraform_data`.
    pub fn builtin() -> Self {
        Self { host: "terraform.io".into(), namespace: "builtin".into(), name: "terraform".into() }
    }

    pub fn is_builtin(&self) -> bool {
        &*self.host == "terraform.io" && &*self.namespace == "builtin"
    }

    /// The source address that `local_name` implies if no `source` is set.
    pub fn from_local_name(local_name: &str) -> Self {
        match local_name {
            "terraform" => Self::builtin(),
            name => Self {
                host: OPENTOFU_HOST.into(),
                namespace: "hashicorp".into(),
                name: name.to_lowercase().into(),
            },
        }
    }

    pub fn has_default_host(&self) -> bool {
        matches!(&*self.host, OPENTOFU_HOST | TERRAFORM_HOST)
    }

    pub fn with_host(&self, host: &str) -> Self {
        Self { host: host.into(), ..self.clone() }
    }

    /// Formats the address for messages, omitting a default host.
    pub fn to_short_string(&self) -> String {
        match self.has_default_host() {
            true => format!("{}/{}", self.namespace, self.name),
            false => self.to_string(),
        }
    }

    fn comparison_key(&self) -> (&str, &str, &str) {
        let host = if self.has_default_host() { OPENTOFU_HOST } else { &self.host };
        (host, &self.namespace, &self.name)
    }
}

impl std::str::FromStr for ProviderSource {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let invalid_source_error =
            |reason: &str| AddressError::new(text, "provider source", reason);
        let lowercase = text.to_lowercase();
        let (host, namespace, name) = match *lowercase.split('/').collect::<Vec<_>>() {
            [name] => (OPENTOFU_HOST, "hashicorp", name),
            [namespace, name] => (OPENTOFU_HOST, namespace, name),
            [host, namespace, name] => (host.trim_suffix(":443"), namespace, name),
            _ => return Err(invalid_source_error("write it as [HOST/]NAMESPACE/NAME")),
        };
        let has_only_valid_characters = |part: &str, allowed_symbols: &str| {
            !part.is_empty()
                && part.chars().all(|character| {
                    character.is_alphanumeric() || allowed_symbols.contains(character)
                })
        };
        let is_valid_name =
            |part: &str| has_only_valid_characters(part, "-") && part.trim_matches('-') == part;
        // States from before provider namespaces have "-" as the namespace.
        if !is_valid_name(name) || !(is_valid_name(namespace) || namespace == "-") {
            return Err(invalid_source_error(
                "the namespace and name must consist of letters, digits and inner dashes",
            ));
        }
        if !has_only_valid_characters(host, "-.:") || host.starts_with('.') {
            return Err(invalid_source_error("the hostname is invalid"));
        }
        Ok(Self { host: host.into(), namespace: namespace.into(), name: name.into() })
    }
}

impl PartialEq for ProviderSource {
    fn eq(&self, other: &Self) -> bool {
        self.comparison_key() == other.comparison_key()
    }
}

impl Eq for ProviderSource {}

impl Hash for ProviderSource {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.comparison_key().hash(hasher);
    }
}

impl PartialOrd for ProviderSource {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ProviderSource {
    fn cmp(&self, other: &Self) -> Ordering {
        self.comparison_key().cmp(&other.comparison_key())
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)
    }
}

/// The address of an explicit or implied `provider` block:
/// `module.m.provider["HOST/NAMESPACE/NAME"].alias`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderConfig {
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<Str>,
}

impl ProviderConfig {
    /// The root module's configuration without an alias.
    pub fn from_source(source: ProviderSource) -> Self {
        Self { module: ModulePath::root(), source, alias: None }
    }
}

impl fmt::Display for ProviderConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.module.is_root() { "" } else { "." };
        write!(f, "{}{separator}provider[\"{}\"]", self.module, self.source)?;
        self.alias.as_ref().map_or(Ok(()), |alias| write!(f, ".{alias}"))
    }
}
