//! Objects that vanish or expire by design.

use firma_model::{ConsentKind, ProviderSource};

use crate::instance::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exemption {
    None,
    /// It may be created again or forgotten. No upgrade and no mistake may rotate it.
    Recreate,
    All,
}

/// Provider, end of the type's name, and what it is exempt from. The first row that fits counts.
const DEFAULT_POLICY: &[(&str, &str, Exemption)] = &[
    ("builtin/terraform", "", Exemption::All),
    ("hashicorp/archive", "", Exemption::All),
    ("hashicorp/local", "", Exemption::All),
    ("hashicorp/null", "", Exemption::All),
    ("hashicorp/time", "", Exemption::All),
    ("hashicorp/tls", "_cert", Exemption::All),
    ("hashicorp/tls", "_cert_request", Exemption::All),
    ("hashicorp/tls", "", Exemption::Recreate),
    ("hashicorp/random", "", Exemption::Recreate),
];

impl Exemption {
    pub fn of(source: &ProviderSource, type_name: &str) -> Self {
        // OpenTofu publishes its builds of these providers under its own namespace too.
        let namespace =
            if &*source.namespace == "opentofu" { "hashicorp" } else { &source.namespace };
        let fits = |provider: &str| provider.split_once('/') == Some((namespace, &source.name));
        let row = DEFAULT_POLICY
            .iter()
            .find(|(provider, end, _)| fits(provider) && type_name.ends_with(end));
        row.map_or(Self::None, |(.., exemption)| *exemption)
    }

    pub fn covers(self, kind: ConsentKind) -> bool {
        match self {
            Self::None => false,
            Self::Recreate => matches!(kind, ConsentKind::Recreate | ConsentKind::Forget),
            Self::All => kind != ConsentKind::Protected,
        }
    }
}

impl Site<'_> {
    pub fn exemption(&self) -> Exemption {
        Exemption::of(&self.provider.addr.source, self.addr.type_name())
    }

    /// Whether the object may be created again with no consent.
    pub fn may_vanish(&self) -> bool {
        self.exemption().covers(ConsentKind::Recreate)
    }
}
