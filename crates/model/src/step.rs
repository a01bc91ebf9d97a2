//! The steps of an apply. They are derived from the plan, and never saved.

use crate::{DeposedKey, InstanceAddr, ResourceAddr};

/// One vertex in the graph of an apply's operations.
pub struct ApplyStep {
    /// Unique among the steps of one plan.
    pub name: String,
    /// The resource whose object the step changes.
    pub resource: Option<ResourceAddr>,
    /// The indices, in the same list, of the steps that must finish first.
    pub dependencies: Vec<usize>,
}

impl ApplyStep {
    /// The name of the step that destroys or forgets an object.
    pub fn format_removal_name(
        verb: &str,
        addr: &InstanceAddr,
        deposed: Option<&DeposedKey>,
    ) -> String {
        match deposed {
            Some(key) => format!("{addr} ({verb} deposed {key})"),
            None => format!("{addr} ({verb})"),
        }
    }
}
