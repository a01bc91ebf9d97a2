//! The guard's settings, from flags and `firma.hcl`.

use std::fmt;
use std::str::FromStr;

use firma_syntax::{Expr, Span};
use firma_value::Str;
use serde::{Deserialize, Serialize};

use crate::{AddressError, AddressPattern, InstanceAddr};

/// Declares an enum whose variants are displayed, parsed and serialised as the given keywords.
macro_rules! keyword_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$inner:meta])* $variant:ident = $keyword:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name { $($(#[$inner])* #[serde(rename = $keyword)] $variant,)* }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $keyword,)* })
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(keyword: &str) -> Result<Self, String> {
                match keyword {
                    $($keyword => Ok(Self::$variant),)*
                    _ => Err(format!("{keyword:?} is not one of {}", [$($keyword),*].join(", "))),
                }
            }
        }
    };
}

keyword_enum! {
    #[derive(Default)]
    GuardMode {
        #[default]
        Enforce = "enforce",
        /// Each refusal becomes a warning.
        Warn = "warn",
    }
}

keyword_enum! {
    /// How to report an object that still differs from its configuration after an apply.
    #[derive(Default)]
    Converge {
        #[default]
        Warn = "warn",
        Error = "error",
        Off = "off",
    }
}

keyword_enum! {
    /// The category of action that consent permits.
    ConsentKind {
        Recreate = "recreate",
        Drift = "drift",
        Provider = "provider",
        Unproven = "unproven",
        Protected = "protected",
        Renamed = "renamed",
        Forget = "forget",
        Context = "context",
        All = "all",
    }
}

/// Consent of one kind, for some objects or for all: `KIND[:ADDRESS]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AllowRule {
    pub kind: ConsentKind,
    pub pattern: Option<AddressPattern>,
}

impl AllowRule {
    /// Consent of every kind for every object, equivalent to `yes` at the prompt.
    pub const ALL: Self = Self { kind: ConsentKind::All, pattern: None };

    pub fn covers(&self, kind: ConsentKind, addr: &InstanceAddr) -> bool {
        (self.kind == kind || self.kind == ConsentKind::All)
            && self.pattern.as_ref().is_none_or(|pattern| pattern.covers(addr))
    }
}

impl FromStr for AllowRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, pattern) =
            text.split_once(':').map_or((text, None), |(kind, pattern)| (kind, Some(pattern)));
        let pattern =
            pattern.map(str::parse).transpose().map_err(|error: AddressError| error.to_string());
        Ok(Self { kind: kind.parse()?, pattern: pattern? })
    }
}

/// The successor of an object that vanished: `ADDRESS=ID`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adoption {
    pub addr: InstanceAddr,
    pub id: String,
}

impl FromStr for Adoption {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Both an instance key and an id may contain "=", so split at the first "=" whose prefix is
        // a valid address.
        text.match_indices('=')
            .find_map(|(index, _)| {
                Some(Self { addr: text[..index].parse().ok()?, id: text[index + 1..].into() })
            })
            .filter(|adopt| !adopt.id.is_empty())
            .ok_or_else(|| {
                format!("{text:?} is not a resource instance's address, \"=\" and an id")
            })
    }
}

/// A `rediscover` block: how to find the successor of a vanished object of one type.
#[derive(Clone, Debug)]
pub struct RediscoverRule {
    pub type_name: Str,
    /// Evaluates to a list of strings. `self` is the last known value of the object.
    pub command: Expr,
    /// The attributes that must be equal in the successor and the vanished object.
    pub match_attributes: Vec<Str>,
    pub span: Span,
}

/// Which of its suggested moves a plan performs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AutoMove {
    #[default]
    Off,
    /// `auto_move = true`: matches by id or name, and their children.
    Named,
    /// `-auto-move`.
    All,
}

/// The guard's settings for one run, after flags have overridden `firma.hcl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub guard: GuardMode,
    pub converge: Converge,
    pub inherit_create_before_destroy: bool,
    /// The `allow` blocks of `firma.hcl`, and the `-allow` flags.
    pub allow: Vec<AllowRule>,
    /// The patterns of the `keep` blocks in `firma.hcl`, which never apply to `unproven`.
    #[serde(rename = "standing_keep")]
    pub keep_rules: Vec<AddressPattern>,
    /// The patterns of the `-keep` flags.
    pub keep: Vec<AddressPattern>,
    /// `auto_move` and `adopt` affect only planning, so a saved plan omits them.
    #[serde(skip)]
    pub auto_move: AutoMove,
    #[serde(skip)]
    pub adopt: Vec<Adoption>,
    /// A saved plan omits these rules, and its apply reads them from `firma.hcl` again.
    #[serde(skip)]
    pub rediscover: Vec<RediscoverRule>,
    /// Whether snapshots of a remote state are stored locally. Each command reads the setting
    /// again.
    #[serde(skip)]
    pub remote_state_history: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            guard: GuardMode::default(),
            converge: Converge::default(),
            inherit_create_before_destroy: true,
            allow: Vec::new(),
            keep_rules: Vec::new(),
            keep: Vec::new(),
            auto_move: AutoMove::default(),
            adopt: Vec::new(),
            rediscover: Vec::new(),
            remote_state_history: false,
        }
    }
}

impl Policy {
    pub fn allows(&self, kind: ConsentKind, addr: &InstanceAddr) -> bool {
        self.allow.iter().any(|allow| allow.covers(kind, addr))
    }

    /// Whether a `-keep` pattern matches `addr`, or `previous_addr` for a moved object.
    pub fn keeps(&self, addr: &InstanceAddr, previous_addr: Option<&InstanceAddr>) -> bool {
        let is_covered = |addr| self.keep.iter().any(|pattern| pattern.covers(addr));
        is_covered(addr) || previous_addr.is_some_and(is_covered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adoption_allows_equals_signs_in_key_and_id() {
        let adopt: Adoption = r#"a.b["k=v"]=id=1"#.parse().unwrap();
        assert_eq!((adopt.addr.to_string().as_str(), adopt.id.as_str()), (r#"a.b["k=v"]"#, "id=1"));
    }

    #[test]
    fn error_names_an_unknown_consent_kind() {
        assert!("drfit:a.b".parse::<AllowRule>().unwrap_err().contains("\"drfit\""));
    }
}
