//! Why a value is as it is, where no action tells.

use std::collections::BTreeMap;

use firma_model::{CauseStep, InstanceAddr};
use firma_value::Str;
use serde::{Deserialize, Serialize};

/// By the address of an instance, or by `output.NAME`.
pub type Traces = BTreeMap<String, Vec<Trace>>;

/// What is to be explained about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quality {
    Unknown,
    Sensitive,
    /// The object differs from it, and `ignore_changes` lets it.
    Ignored,
}

/// The way from one argument, or an output, to what gives its value a quality.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub quality: Quality,
    /// Empty for an output.
    pub argument: Str,
    /// A clause without values, about the last link.
    pub summary: Str,
    pub chain: Vec<CauseStep>,
    /// The object and the attribute at which the chain ends. Its own trace may go on from there.
    pub upstream: Option<(InstanceAddr, Str)>,
}
