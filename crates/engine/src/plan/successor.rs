//! Adopts the object that took over from a vanished one, or that an interrupted create left.

use firma_model::{
    Adoption, ImportKey, Importing, InstanceAddr, InstanceKey, OperationKind, ResourceObject,
};
use firma_planfile::PlanMode;
use firma_syntax::Diagnostic;

use super::missing::{Outcome, ReadStatus};
use super::refresh::Refreshed;
use super::vanished::Lost;
use super::{Finding, Planner};
use crate::graph::NodeId;
use crate::guard::id_of;
use crate::guard::rediscover::{self, SearchFailure};
use crate::instance::{Seat, Site};
use crate::walk::Attempt;

impl Finding {
    /// Shows in the change that its object is the successor that `key` names, if there is a key.
    pub(super) fn mark_adopted(&mut self, key: Option<ImportKey>) {
        if let Some((change, key)) = self.change.as_mut().zip(key) {
            change.importing = Some(Importing { key, generated_config: None });
            change.metadata.adopted = true;
        }
    }
}

impl Planner<'_> {
    /// A plan that only refreshes adopts nothing.
    fn may_adopt(&self) -> bool {
        self.is_in_earnest() || self.options.mode == PlanMode::Destroy
    }

    /// The `-adopt` flag for `addr`.
    pub(super) fn find_adoption(&self, addr: &InstanceAddr) -> Option<&Adoption> {
        self.options.policy.adopt.iter().find(|adopt| adopt.addr == *addr && self.may_adopt())
    }

    /// Takes the successor of `lost` into `finding`, and returns it with its import key. `-adopt`
    /// comes first, then `import_key` from an `import` block, then a `rediscover` rule.
    pub(super) fn adopt_successor(
        &self,
        site: &Site,
        import_key: Option<&ImportKey>,
        lost: &mut Lost,
        finding: &mut Finding,
    ) -> Attempt<Option<(Refreshed, ImportKey)>> {
        let mut successor = self.import_by_flag(site)?;
        if successor.is_none() {
            successor = import_key.and_then(|key| self.import_by_block(site, key, lost, finding));
        }
        match successor {
            Some(_) => finding.set_missing_outcome(Outcome::Unchanged),
            None => successor = self.import_by_rule(site, lost, finding)?,
        }
        let adopt = |(found, key)| Ok((self.take_in(site, found, finding)?, key));
        successor.map(adopt).transpose()
    }

    /// Returns `false` if another address has already adopted `id`.
    fn claim_id(&self, site: &Site, id: &str) -> bool {
        self.adopted.lock().insert((site.addr.type_name().clone(), id.into()))
    }

    fn import_by_flag(&self, site: &Site) -> Attempt<Option<(ResourceObject, ImportKey)>> {
        let Some(Adoption { id, .. }) = self.find_adoption(&site.addr) else { return Ok(None) };
        let key = ImportKey::Id(id.clone());
        let found = site.reporting(OperationKind::Import, None, None, || site.import(&key))?;
        if !self.claim_id(site, id) || !self.census.is_untracked(site, &found.value) {
            let detail = format!(
                "{} cannot adopt {id:?}, since another address has that object.",
                site.addr
            );
            return Err(site.error("Object is already tracked", detail));
        }
        Ok(Some((found, key)))
    }

    /// A block stays in the configuration after its import, so one that finds nothing is no error.
    fn import_by_block(
        &self,
        site: &Site,
        key: &ImportKey,
        lost: &mut Lost,
        finding: &Finding,
    ) -> Option<(ResourceObject, ImportKey)> {
        let lost_id = lost.last.as_ref().and_then(|last| id_of(&last.stored));
        let is_not_found = finding.missing.as_ref().is_none_or(|missing| {
            !matches!(missing.status, ReadStatus::FoundWithoutState | ReadStatus::Unreadable(_))
        });
        if is_not_found && matches!(key, ImportKey::Id(id) if lost_id == Some(id)) {
            return None;
        }
        match site.import(key) {
            Ok(found) => {
                // No `rediscover` rule may adopt it for another address.
                id_of(&found.value).map(|id| self.claim_id(site, id));
                Some((found, key.clone()))
            }
            Err(errors) => {
                let error = errors.iter().find(|diagnostic| diagnostic.is_error())?;
                let reason = format!("Its import block failed: {}.", error.summary);
                self.walk.report([no_successor_warning(site, &reason)]);
                lost.search = Some(reason);
                None
            }
        }
    }

    fn import_by_rule(
        &self,
        site: &Site,
        lost: &mut Lost,
        finding: &mut Finding,
    ) -> Attempt<Option<(ResourceObject, ImportKey)>> {
        let rules = &self.options.policy.rediscover;
        let rule = rules.iter().find(|rule| rule.type_name == *site.addr.type_name());
        // The object of a missing state has no successor: its snapshot is to be restored.
        let is_from_snapshot =
            finding.vanished.as_ref().is_some_and(|entry| entry.snapshot.is_some());
        let last = lost.last.as_ref().filter(|_| self.may_adopt() && !is_from_snapshot);
        let Some((rule, last)) = rule.zip(last) else { return Ok(None) };
        let failure = match rediscover::search(site, rule, &last.stored, &self.census)? {
            Ok((id, found)) if self.claim_id(site, &id) => {
                finding.set_missing_outcome(Outcome::Rediscovered);
                return Ok(Some((found, ImportKey::Id(id))));
            }
            Ok((id, _)) => SearchFailure {
                reason: format!("The rediscover command found {id}, which another address adopts."),
                is_conclusive: true,
            },
            Err(failure) => failure,
        };
        self.walk.report([no_successor_warning(site, &failure.reason).at(&rule.span)]);
        lost.search = Some(failure.reason.clone());
        if let Some(Outcome::Dropped(search)) =
            finding.missing.as_mut().map(|missing| &mut missing.outcome)
        {
            *search = Some(failure);
        }
        Ok(None)
    }

    /// Refreshes an object that the plan removes, or only surveys. Returns the object, or else its
    /// successor with that one's import key, or `None` if neither exists.
    pub(super) fn refresh_for_removal(
        &self,
        site: &Site,
        finding: &mut Finding,
    ) -> Attempt<Option<(Refreshed, Option<ImportKey>)>> {
        let refreshed = self.refresh(site, finding)?;
        let (existing, lost) = self.sort_out(site, refreshed, finding);
        let entry = finding.vanished.as_ref();
        let skip_destroy = entry.is_some_and(|entry| entry.skip_destroy);
        // With `destroy = false` the user has asked to drop the entry, whatever exists.
        if existing.is_some() || self.skips_destroy(site, skip_destroy) {
            return Ok(existing.map(|object| (object, None)));
        }
        let dependencies = entry.map_or_default(|entry| entry.dependencies.clone());
        finding.set_missing_outcome(Outcome::Dropped(None));
        let Some(mut lost) = lost.filter(|_| finding.deposed.is_none()) else { return Ok(None) };
        let Some((successor, key)) = self.adopt_successor(site, None, &mut lost, finding)? else {
            return Ok(None);
        };
        // The successor is destroyed in the order, and for the cause, that its predecessor had.
        if let Some(object) = &mut finding.object {
            object.dependencies = dependencies.into();
        }
        let record = lost.last.and_then(|last| last.record).or(successor.record.clone());
        Ok(Some((Refreshed { record, ..successor }, Some(key))))
    }

    /// Whether `-adopt` works for an interrupted create at `addr`. Its entry names no provider
    /// configuration, so the block has to.
    pub(super) fn can_adopt_interrupted_create(&self, addr: &InstanceAddr) -> bool {
        let graph = self.walk.graph;
        let declared =
            graph.resources.get(&addr.resource.config()).and_then(|&node| graph.declared(node));
        match self.readable_state.instance(addr) {
            Some(instance) => instance.current.is_none() && Seat::find(self.walk, addr).is_some(),
            None => declared.is_some_and(|declared| {
                declared.block.provider.key.is_none() || Seat::find(self.walk, addr).is_some()
            }),
        }
    }

    /// The interrupted creates of `node` that `-adopt` names, and that its block no longer declares.
    pub(super) fn list_undeclared_adoptions(
        &self,
        node: NodeId,
    ) -> impl Iterator<Item = &InstanceAddr> {
        let addrs = self.options.policy.adopt.iter().map(|adopt| &adopt.addr);
        addrs.filter(move |addr| {
            self.state.record.unfinished_creates.contains_key(addr)
                && self.walk.graph.resources.get(&addr.resource.config()) == Some(&node)
                && self.selection.includes(node, addr)
                && Seat::of(self.walk, node, addr).is_none()
                && self.can_adopt_interrupted_create(addr)
        })
    }

    pub(super) fn plan_undeclared_adoption(
        &self,
        node: NodeId,
        addr: &InstanceAddr,
    ) -> Attempt<()> {
        let Some(declared) = self.walk.graph.declared(node) else { return Ok(()) };
        let provider = (&declared.block.provider.config, &InstanceKey::None);
        self.plan_undeclared(node, &Site::of(self.walk, node, addr.clone(), provider)?, None)
    }
}

fn no_successor_warning(site: &Site, reason: &str) -> Diagnostic {
    Diagnostic::warning(format!("No successor was found for {}", site.addr), reason)
}
