//! Records `prevent_destroy`, and checks each planned destroy against the object's protection.

use firma_config::decode::{Decoded, Item};
use firma_model::{Change, ConsentKind, Refusal};
use firma_value::{Type, Value};

use super::refresh::Refreshed;
use super::{Finding, Planner};
use crate::graph::NodeId;
use crate::guard::consent::warn_of_undecided;
use crate::guard::protection::{self, DestroyedObject};
use crate::instance::{Instance, Seat, Site};
use crate::moves;
use crate::walk::{At, Context, Each};

impl Planner<'_> {
    /// For a declared instance whose `object` exists, once its `change` is planned.
    pub(super) fn check_declared_protection(
        &self,
        instance: &Instance,
        config: &Decoded,
        object: &Refreshed,
        change: &mut Change,
        finding: &mut Finding,
    ) {
        if !self.is_in_earnest() {
            return;
        }
        let stored_record = finding.object.as_mut().and_then(|object| object.record.as_mut());
        for record in stored_record.into_iter().chain(&mut finding.advance) {
            protection::record_prevent_destroy(instance, record);
        }
        if !change.action.destroys() {
            return;
        }
        let (site, record) = (&instance.site, object.record.as_deref());
        let destroyed = DestroyedObject { site, change, record, stored: &object.stored };
        let refusal = destroyed.check_protection_arguments(
            |name| config.value.get(name).cloned(),
            || Some(change.after.value.clone()),
            self.options,
        );
        if !change.metadata.undecided {
            return finding.refusals.extend(refusal);
        }
        let is_allowed = self.options.policy.allows(ConsentKind::Protected, &site.addr);
        if let Some(refusal) = refusal.filter(|_| !is_allowed) {
            let warning = warn_of_undecided(&site.addr, refusal.kind, &refusal.explanation);
            self.walk.report([warning]);
            change.metadata.undecided_refusal = Some(Box::new(refusal));
        }
    }

    /// For a current `object` that `change` destroys without a successor.
    pub(super) fn check_removal_protection(
        &self,
        node: NodeId,
        site: &Site,
        object: &Refreshed,
        change: &Change,
    ) -> Option<Refusal> {
        let (walk, record) = (self.walk, object.record.as_deref());
        let refuse_if_recorded = || {
            let refuse = || protection::refuse_removed_block(site, change, self.options);
            record?.prevent_destroy.then(refuse)
        };
        let Some(declared) = site.declared else {
            let removed_block = moves::removed_block(walk.graph.config(), &site.addr);
            return refuse_if_recorded().filter(|_| removed_block.is_none());
        };
        let module = walk.graph.nodes[node].module;
        let at = walk.find_frame(module, site.addr.module());
        // A `prevent_destroy` that reads a variable has no value once its module instance is gone.
        let prevent_destroy = declared.block.lifecycle.prevent_destroy.as_ref();
        if at.is_none()
            && prevent_destroy.is_some_and(|expr| !expr.traversals().is_empty())
            && let Some(refusal) = refuse_if_recorded()
        {
            return Some(refusal);
        }
        // For an instance that the block no longer makes, `count` and `each` are unknown.
        let unknown_each = Each::default();
        let each = Seat::of(walk, node, &site.addr).and_then(|seat| seat.each(walk));
        let context = Context { module, at, ..Context::of(walk, At::ROOT) }
            .with_each(each.unwrap_or(&unknown_each));
        let evaluate_argument = |name: &str| match declared
            .body
            .items()
            .find(|(written_name, _)| &***written_name == name)
        {
            Some((_, Item::Argument(expr))) => context.value(expr).ok(),
            Some(_) => None,
            None => Some(Value::null(Type::Dynamic)),
        };
        let plan_new_object = || {
            let config = declared.body.evaluate(&context).ok()?;
            Some(site.propose_new(&config.value, &[]).ok()?.value)
        };
        DestroyedObject { site, change, record, stored: &object.stored }.check_protection_arguments(
            evaluate_argument,
            plan_new_object,
            self.options,
        )
    }
}
