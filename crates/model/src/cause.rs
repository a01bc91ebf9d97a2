//! Why an action is planned, and whether it needs consent.

use std::fmt;
use std::sync::Arc;

use firma_syntax::Span;
use firma_value::{Path, Str};
use serde::{Deserialize, Serialize};

use crate::{ConfigResource, ConsentKind, InstanceAddr, ModulePath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    /// The configuration changed.
    Edit,
    /// A value that the configuration references has changed.
    Input,
    /// `-replace`, `-destroy` or `replace_triggered_by`.
    Requested,
    Tainted,
    /// A referenced object is changing, or has drifted.
    Upstream,
    /// The object no longer exists, or its create was interrupted.
    Vanished,
    /// The object was changed outside firma.
    Drift,
    /// Only the provider's behaviour changed.
    Provider,
    /// The difference resembles a phantom, and no baseline exists to confirm that.
    Unproven,
    /// The difference already existed immediately after the last apply.
    Phantom,
}

impl CauseKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Input => "input",
            Self::Requested => "requested",
            Self::Tainted => "tainted",
            Self::Upstream => "upstream",
            Self::Vanished => "vanished",
            Self::Drift => "drift",
            Self::Provider => "provider",
            Self::Unproven => "unproven",
            Self::Phantom => "phantom",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub kind: CauseKind,
    /// The affected argument. `None` if the cause applies to the whole object.
    pub path: Option<Path>,
    /// A clause without values, such as "var.image has a new value".
    pub summary: Str,
    /// The references from the argument back to the root cause, or to `upstream`.
    pub chain: Arc<[CauseStep]>,
    /// The object whose own causes continue the chain.
    pub upstream: Option<InstanceAddr>,
    /// Set if the user did not request the change at the root of `chain`.
    #[serde(rename = "unasked")]
    pub unrequested_root: Option<UnrequestedRoot>,
    /// Used only during planning, so a saved plan omits it.
    #[serde(skip)]
    pub origin: CauseOrigin,
}

/// The source that changed at the root of a cause.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum CauseOrigin {
    /// Any dependency of the object may have changed.
    #[default]
    Unknown,
    /// Source text in this module.
    Text(ModulePath),
    /// The value of this root variable.
    Variable(Str),
    DataSource(ConfigResource),
    /// An object that an earlier apply changed.
    EarlierApply,
}

/// The unrequested change at the root of a cause chain, and the consent kind that a resulting
/// replacement needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnrequestedRoot {
    pub kind: ConsentKind,
    pub root: InstanceAddr,
}

impl Cause {
    pub fn new(kind: CauseKind, summary: impl Into<Str>) -> Self {
        let (summary, chain, origin) = (summary.into(), Arc::default(), CauseOrigin::Unknown);
        Self { kind, path: None, summary, chain, upstream: None, unrequested_root: None, origin }
    }
}

/// One step of a cause chain: a named value or object, and its source location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CauseStep {
    /// The name of the value or object, such as `module.server.var.image`.
    pub subject: Str,
    #[serde(rename = "place")]
    pub location: Option<SourceLocation>,
}

impl CauseStep {
    pub fn new(subject: impl Into<Str>, span: Option<&Span>) -> Self {
        Self { subject: subject.into(), location: span.map(SourceLocation::from_span) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceLocation {
    pub file: Str,
    pub line: usize,
}

impl SourceLocation {
    pub fn from_span(span: &Span) -> Self {
        Self { file: span.file().name().into(), line: span.line() }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A destroy or a second create that the user did not request. The apply needs consent for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// The address of the object at the root of the cause chain.
    pub addr: InstanceAddr,
    pub kind: ConsentKind,
    /// Complete sentences that describe the refused action and its cause.
    pub explanation: String,
    /// The objects that would be destroyed or created again only because of this one.
    #[serde(rename = "follows")]
    pub dependents: Vec<InstanceAddr>,
    /// The upstream objects that cause the change. Consent for any of them also covers `addr`.
    #[serde(rename = "through")]
    pub upstream_addrs: Vec<InstanceAddr>,
    #[serde(rename = "ways_forward")]
    pub remediations: Vec<Remediation>,
}

impl Refusal {
    /// A refusal that involves no other object.
    pub fn new(
        addr: InstanceAddr,
        kind: ConsentKind,
        explanation: String,
        remediations: Vec<Remediation>,
    ) -> Self {
        Self {
            addr,
            kind,
            explanation,
            dependents: Vec::new(),
            upstream_addrs: Vec::new(),
            remediations,
        }
    }
}

/// One suggested fix for a refusal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remediation {
    /// The goal of the fix, such as "To keep the object".
    pub purpose: String,
    /// Shell-quoted flags, a shell-quoted command, configuration blocks, or the description of an
    /// edit.
    #[serde(rename = "how")]
    pub instructions: String,
}

impl Remediation {
    pub fn new(purpose: impl Into<String>, instructions: impl Into<String>) -> Self {
        Self { purpose: purpose.into(), instructions: instructions.into() }
    }

    /// Formats `instructions` to follow `purpose` and a colon. Multiple lines are each indented by
    /// `width` spaces.
    pub fn indent_instructions(&self, width: usize) -> String {
        match self.instructions.contains('\n') {
            true => {
                self.instructions.lines().map(|line| format!("\n{:width$}{line}", "")).collect()
            }
            false => format!(" {}", self.instructions),
        }
    }
}
