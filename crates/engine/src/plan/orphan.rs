//! Objects that the configuration no longer asks for, and all objects in a destroy.

use firma_model::{
    Action, ActionReason, Cause, CauseKind, CauseOrigin, DeposedKey, InstanceAddr, InstanceKey,
    Mode,
};
use firma_planfile::PlanMode;

use super::refresh::Refreshed;
use super::{Finding, Planner};
use crate::graph::{NodeId, NodeKind};
use crate::instance::{self, Seat, Site};
use crate::moves;
use crate::walk::{At, Attempt, Context, Shape};

impl Planner<'_> {
    pub(super) fn plan_stray(
        &self,
        node: NodeId,
        addr: &InstanceAddr,
        deposed: Option<&DeposedKey>,
    ) -> Attempt<()> {
        let walk = self.walk;
        let Some((resource, stored)) = self
            .readable_state
            .resources
            .get(&addr.resource)
            .zip(self.readable_state.instance(addr))
        else {
            return self.plan_undeclared_adoption(node, addr);
        };
        if addr.mode() != Mode::Managed {
            // Where the instances cannot be told for now, this may still be one.
            let (at, _) = self.walk.deepest_frame(addr.module());
            let is_open =
                |node| walk.expansion(node, at).is_some_and(|it| it.shape == Shape::Unknown);
            if self.is_normal() || !self.walk.repeater(node, addr.module()).is_some_and(is_open) {
                self.file(
                    node,
                    Finding::absent(
                        addr.clone(),
                        deposed.cloned(),
                        resource.provider.clone(),
                        InstanceKey::None,
                    ),
                )?;
            }
            return Ok(());
        }
        let declared = walk.graph.declared(node).map(|declared| &declared.block.provider);
        let site = match declared
            .filter(|_| !walk.graph.stored_provider_counts(node, &resource.provider))
        {
            Some(binding) => {
                let key = Seat::of(walk, node, addr)
                    .map(|seat| walk.provider_key(binding, seat.context(walk)))
                    .transpose()?;
                let key = key
                    .or(binding.key.as_ref().map(|_| stored.provider_key.clone()))
                    .unwrap_or_default();
                Site::of(walk, node, addr.clone(), (&binding.config, &key))
            }
            None => Site::of(walk, node, addr.clone(), (&resource.provider, &stored.provider_key)),
        };
        match site {
            // Without its provider configuration, a vanished object counts as unreadable.
            Err(_) if instance::stored::object(self.state, addr, deposed).is_none() => Ok(()),
            site => self.plan_undeclared(node, &site?, deposed),
        }
    }

    pub(super) fn plan_undeclared(
        &self,
        node: NodeId,
        site: &Site,
        deposed: Option<&DeposedKey>,
    ) -> Attempt<()> {
        let mut finding = Finding::at(site, deposed);
        if let Some((object, successor_key)) = self.refresh_for_removal(site, &mut finding)?
            && self.options.mode != PlanMode::RefreshOnly
        {
            self.plan_removal(node, site, &object, &mut finding)?;
            finding.mark_adopted(successor_key);
        }
        self.file(node, finding)
    }

    /// Whether the object is to leave the state without a destroy. `skip_destroy` is the stored setting.
    pub(super) fn skips_destroy(&self, site: &Site, skip_destroy: bool) -> bool {
        match (site.declared, moves::removed_block(self.walk.graph.config(), &site.addr)) {
            (Some(declared), _) => declared.block.lifecycle.skip_destroy,
            (None, Some((_, removed))) => !removed.destroy,
            (None, None) => skip_destroy,
        }
    }

    pub(super) fn plan_removal(
        &self,
        node: NodeId,
        site: &Site,
        object: &Refreshed,
        finding: &mut Finding,
    ) -> Attempt<()> {
        let (walk, addr) = (self.walk, &site.addr);
        let skip_destroy = finding.object.as_ref().is_some_and(|object| object.skip_destroy);
        let forgets = self.skips_destroy(site, skip_destroy)
            || (finding.deposed.is_none() && self.moves.forgets(addr));
        if let Some(declared) = site.declared.filter(|_| !forgets && finding.deposed.is_none()) {
            let module = walk.graph.nodes[node].module;
            let at = walk.find_frame(module, addr.module()).or(walk.instances_of(module).next());
            let context = Context { module, at, ..Context::of(walk, At::ROOT) };
            finding.objection = instance::check_destroyable(declared, context, addr).err();
        }
        let (action, after) = match forgets {
            true => (Action::Forget, site.nothing()),
            false => (Action::Delete, site.propose_destroy(&object.now)?),
        };
        let mut change = finding.new_change(action, object.now.clone(), after);
        change.metadata.causes = match self.options.mode {
            PlanMode::Destroy => {
                vec![Cause::new(CauseKind::Requested, "everything is being destroyed")]
            }
            _ if finding.deposed.is_some() => {
                vec![Cause::new(CauseKind::Tainted, "an earlier replacement left it behind")]
            }
            _ => {
                change.reason = self.reason(node, addr);
                self.why_dropped(node, addr, object)
            }
        };
        let repeater = walk.repeater(node, addr.module()).unwrap_or(node);
        self.context_guard.mark_causes(site, repeater, object.record.as_deref(), &mut change);
        if !forgets && finding.deposed.is_none() {
            finding.refusals.extend(self.check_removal_protection(node, site, object, &change));
        }
        finding.change = Some(change);
        Ok(())
    }

    fn why_dropped(&self, node: NodeId, addr: &InstanceAddr, object: &Refreshed) -> Vec<Cause> {
        let Some(repeater) = self.walk.repeater(node, addr.module()) else {
            let removed_block = moves::removed_block(self.walk.graph.config(), addr);
            let module = removed_block
                .map_or_else(|| addr.module().path(), |(holder, _)| holder.path.clone());
            let origin = CauseOrigin::Text(module);
            return vec![Cause { origin, ..Cause::new(CauseKind::Edit, "its block was removed") }];
        };
        let (at, depth) = self.walk.deepest_frame(addr.module());
        let key = addr.module().steps().get(depth).map_or(&addr.key, |step| &step.key);
        let tracer = self.tracer(self.ledger.then(object.record.as_deref()), key);
        tracer.repetition(repeater, at, "the configuration no longer makes this instance").causes
    }

    fn reason(&self, node: NodeId, addr: &InstanceAddr) -> Option<ActionReason> {
        let Some(repeater) = self.walk.repeater(node, addr.module()) else {
            let has_moved = self.moves.previous(addr).is_some();
            return Some(if has_moved {
                ActionReason::DeleteBecauseNoMoveTarget
            } else {
                ActionReason::DeleteBecauseNoResourceConfig
            });
        };
        if matches!(self.walk.graph.nodes[repeater].kind, NodeKind::Call { .. }) {
            return Some(ActionReason::DeleteBecauseNoModule);
        }
        Some(
            match (
                self.walk.expansion(node, self.walk.deepest_frame(addr.module()).0)?.shape,
                &addr.key,
            ) {
                (Shape::Count, InstanceKey::Index(_)) => ActionReason::DeleteBecauseCountIndex,
                (Shape::ForEach, InstanceKey::Name(_)) => ActionReason::DeleteBecauseEachKey,
                (Shape::Enabled, InstanceKey::None) => ActionReason::DeleteBecauseEnabledFalse,
                _ => ActionReason::DeleteBecauseWrongRepetition,
            },
        )
    }
}
