//! The steps in the life of one instance, which planning and applying share.

pub(crate) mod choose;
pub(crate) mod complaints;
mod data;
pub(crate) mod direction;
mod propose;
mod redaction;
mod site;
pub(crate) mod stored;
pub(crate) mod triggers;

use firma_config::decode::Decoded;
use firma_model::{InstanceAddr, Mode, ResourceAddr};
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::{Marks, Type, Value};

use crate::graph::{Declared, NodeId};
use crate::object;
use crate::walk::{At, Attempt, Context, Each, Evaluated, Outcome, Rule, ValueRole, Walk};
pub(crate) use propose::Proposal;
pub(crate) use site::Site;

/// One declared instance of a resource, by its place in a walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Seat {
    pub node: NodeId,
    pub at: At,
    pub index: usize,
}

impl Seat {
    /// The seat of an address, if the configuration makes that instance.
    pub fn of(walk: &Walk, node: NodeId, addr: &InstanceAddr) -> Option<Self> {
        walk.graph.declared(node)?;
        let at = walk.find_frame(walk.graph.nodes[node].module, addr.module())?;
        Some(Self { node, at, index: walk.expansion(node, at)?.position(&addr.key)? })
    }

    /// The same, where the block is not known.
    pub fn find(walk: &Walk, addr: &InstanceAddr) -> Option<Self> {
        Self::of(walk, *walk.graph.resources.get(&addr.resource.config())?, addr)
    }

    pub fn each<'w>(self, walk: &'w Walk) -> Option<&'w Each> {
        walk.expansion(self.node, self.at)?.instances.get(self.index)
    }

    pub fn addr(self, walk: &Walk) -> InstanceAddr {
        let name = walk.graph.resource_name(self.node).clone();
        let resource = ResourceAddr { module: walk.frame(self.at).addr.clone(), name };
        InstanceAddr { resource, key: self.each(walk).map_or_default(|each| each.key.clone()) }
    }

    pub fn context<'w>(self, walk: &'w Walk<'w>) -> Context<'w> {
        Context { each: self.each(walk), ..Context::of(walk, self.at) }
    }

    pub fn outcome<'w>(self, walk: &'w Walk) -> Option<&'w Outcome> {
        walk.outcomes(self.node, self.at).get(self.index)?.get()
    }

    /// Lets others read the instance.
    pub fn publish(self, walk: &Walk, outcome: Outcome) {
        if let Some(place) = walk.outcomes(self.node, self.at).get(self.index) {
            place.get_or_init(|| outcome);
        }
    }

    /// As [`Walk::keep_known`], for the arguments in `config`. `get_value` may add marks to them.
    pub fn keep_known(
        self,
        walk: &Walk,
        config: &Decoded,
        get_value: impl FnOnce() -> Value,
    ) -> Option<Value> {
        let evaluated = Evaluated {
            node: self.node,
            module: self.at.module,
            role: ValueRole::Result,
            name: &|| self.addr(walk).to_string(),
            reads: config.reads.iter().map(|(_, read)| read),
            is_provisional: config.is_provisional,
        };
        walk.keep_known(evaluated, get_value)
    }

    pub fn check_preconditions(self, walk: &Walk) -> Attempt<()> {
        match walk.graph.declared(self.node).map(|it| &it.block.lifecycle.preconditions[..]) {
            None | Some([]) => Ok(()),
            Some(conditions) => {
                walk.check(self.node, self.context(walk), Rule::Precondition, conditions)
            }
        }
    }

    /// Publishes the instance, and checks its postconditions.
    pub fn conclude(self, walk: &Walk, outcome: Outcome) -> Attempt<()> {
        let value = outcome.value.clone();
        self.publish(walk, outcome);
        match walk.graph.declared(self.node).map(|it| &it.block.lifecycle.postconditions[..]) {
            None | Some([]) => Ok(()),
            Some(conditions) => walk.check(
                self.node,
                self.context(walk).with_self(&value),
                Rule::Postcondition,
                conditions,
            ),
        }
    }
}

/// A declared instance whose provider is ready.
pub(crate) struct Instance<'w> {
    pub seat: Seat,
    pub declared: &'w Declared<'w>,
    pub context: Context<'w>,
    pub site: Site<'w>,
}

impl<'w> Instance<'w> {
    pub fn at(walk: &'w Walk<'w>, seat: Seat) -> Attempt<Self> {
        let declared = walk.graph.declared(seat.node).ok_or_else(Diagnostics::default)?;
        let (addr, context) = (seat.addr(walk), seat.context(walk));
        let binding = &declared.block.provider;
        let provider =
            walk.connect(&binding.config, walk.provider_key(binding, context)?, &addr)?;
        let meta = declared.meta.as_ref().map(|meta| meta.evaluate(&context)).transpose()?;
        let site = Site {
            walk,
            addr,
            schema: declared.schema.clone(),
            provider,
            meta: meta.map(|meta| meta.value.unmarked_deep()),
            declared: Some(declared),
        };
        Ok(Self { seat, declared, context, site })
    }

    pub fn configure(&self) -> Attempt<Decoded> {
        configure(self.declared, self.context).map_err(|errors| about(errors, &self.site.addr))
    }
}

/// Evaluates the arguments of one instance.
pub(crate) fn configure(declared: &Declared, context: Context) -> Attempt<Decoded> {
    let decoded = declared.body.evaluate(&context)?;
    if declared.block.name.mode == Mode::Ephemeral {
        return Ok(decoded);
    }
    stored::check_storable(context.walk, &decoded.value, &declared.block.span)?;
    let misplaced = object::misplaced_ephemerals(&declared.schema.block, &decoded.value);
    let errors = misplaced.iter().map(|path| {
        let detail = format!("The value of {path} would be stored. Only a write-only argument takes an ephemeral one.");
        Diagnostic::error("Invalid use of an ephemeral value", detail).at(&declared.span_of(path))
    });
    errors.collect::<Diagnostics>().into_result(decoded)
}

fn about(errors: Diagnostics, addr: &InstanceAddr) -> Diagnostics {
    errors.into_iter().map(|error| error.with_address(addr)).collect()
}

/// Whether `prevent_destroy` is on.
pub(crate) fn is_protected(declared: &Declared, context: Context) -> Attempt<bool> {
    let Some(expr) = &declared.block.lifecycle.prevent_destroy else { return Ok(false) };
    let value = context.value(expr)?.convert(&Type::Bool).ok();
    match value.filter(|value| !value.marks().is_sensitive_or_ephemeral()) {
        Some(value) if value.is_known() => Ok(value.as_bool() == Some(true)),
        _ => {
            let detail = "It must be true or false, known while planning, and no secret.";
            Err(Diagnostic::error("Invalid prevent_destroy argument", detail)
                .at(expr.span())
                .into())
        }
    }
}

/// Fails if the object is under `prevent_destroy`.
pub(crate) fn check_destroyable(
    declared: &Declared,
    context: Context,
    addr: &InstanceAddr,
) -> Attempt<()> {
    if !is_protected(declared, context)? {
        return Ok(());
    }
    let detail = format!(
        "{addr} has lifecycle.prevent_destroy set, and this would destroy it. Undo what leads to \
         that, turn prevent_destroy off, or leave the object out with -exclude."
    );
    Err(Diagnostic::error("Instance cannot be destroyed", detail).at(&declared.block.span).into())
}

/// An instance of which nothing is known.
pub(crate) fn unknown(declared: &Declared) -> Value {
    let marks =
        if declared.block.name.mode == Mode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
    Value::unknown(declared.schema.block.ty().clone()).marked(marks)
}
