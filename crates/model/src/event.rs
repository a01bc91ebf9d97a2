//! The progress events that the engine emits.

use firma_value::Str;

use crate::{Action, DeposedKey, InstanceAddr};

/// Receives events from many threads. Its methods should return quickly.
pub trait Observer: Send + Sync {
    fn observe(&self, event: Event<'_>);

    /// Called after an apply has ordered its remaining operations. The graph is built only if the
    /// observer calls `build_graph`.
    fn observe_operation_graph(&self, _build_graph: &dyn Fn() -> OperationGraph) {}
}

/// The directed acyclic graph of an apply's operations.
pub struct OperationGraph {
    /// The operation of each vertex. `None` is a vertex that only propagates dependencies.
    pub operations: Vec<Option<OperationId>>,
    /// For each vertex, the indices of the vertices that depend on it.
    pub dependents: Vec<Vec<usize>>,
}

/// Identifies one operation on one object. A replacement has two.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OperationId {
    pub addr: InstanceAddr,
    pub deposed: Option<DeposedKey>,
    pub is_destroy: bool,
}

/// The no-op observer.
impl Observer for () {
    fn observe(&self, _: Event<'_>) {}
}

/// The kind of an operation. An object has at most one operation in progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperationKind {
    Refresh,
    Import,
    Read,
    Create,
    Update,
    Delete,
    Forget,
    /// `Open`, `Renew` and `Close` apply to ephemeral resources.
    Open,
    Renew,
    Close,
}

/// The attribute that identifies an object in progress output, such as `id`. It is never sensitive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DisplayId {
    pub name: &'static str,
    pub value: Str,
}

#[derive(Clone, Copy, Debug)]
pub struct ObjectOperation<'a> {
    pub addr: &'a InstanceAddr,
    pub deposed: Option<&'a DeposedKey>,
    pub kind: OperationKind,
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Started {
        operation: ObjectOperation<'a>,
        display_id: Option<&'a DisplayId>,
    },
    /// A create finishes after its provisioners. A destroy starts before them.
    Finished {
        operation: ObjectOperation<'a>,
        display_id: Option<&'a DisplayId>,
    },
    Failed {
        operation: ObjectOperation<'a>,
    },
    ProvisionerStarted {
        addr: &'a InstanceAddr,
        name: &'a str,
    },
    ProvisionerOutput {
        addr: &'a InstanceAddr,
        name: &'a str,
        line: &'a str,
    },
    ProvisionerFinished {
        addr: &'a InstanceAddr,
        name: &'a str,
        failed: bool,
    },
    /// The apply resolved an undecided replacement to `action`.
    Decided {
        addr: &'a InstanceAddr,
        action: Action,
    },
}
