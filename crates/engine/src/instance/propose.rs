//! Has the provider plan one object, and checks its answer.

use firma_model::ResourceObject;
use firma_value::{Marks, Path, Step, Value, ValueError};

use super::Site;
use crate::graph::Ignored;
use crate::walk::Attempt;
use crate::{compare, object};

pub(crate) struct Proposal {
    pub planned: ResourceObject,
    /// The paths that differ and cannot be updated in place.
    pub forcing: Vec<Path>,
}

impl Site<'_> {
    /// Plans a new object, from the configuration as it is written.
    pub fn propose_new(&self, config: &Value, private: &[u8]) -> Attempt<ResourceObject> {
        let nothing = ResourceObject { private: private.to_vec(), ..self.nothing() };
        Ok(self.ask(&nothing, &config.unmarked_deep(), config, &[])?.0.planned)
    }

    /// The configuration as it would be had nothing changed that is ignored or `held`. It has no marks.
    pub fn effective(&self, prior: &Value, config: &Value, held: &[Path]) -> Value {
        let block = &self.schema.block;
        let bare = compare::keep_equivalents(&config.unmarked_deep(), prior);
        let heeded = match self.declared.map(|declared| &declared.ignored) {
            Some(Ignored::All) => object::ignore_all(block, prior),
            Some(Ignored::Paths(paths)) => object::ignore_changes(block, prior, &bare, paths),
            None => bare,
        };
        self.holding(prior, &heeded, held)
    }

    /// As for `ignore_changes`, except that a list gets back a held element that it lacks.
    pub fn holding(&self, prior: &Value, value: &Value, held: &[Path]) -> Value {
        let lengthen = |value: &Value, path: &Path| {
            let (Step::Index(last), place) = path.split_last()? else { return None };
            let (list, old) = (value.at(place)?, prior.at(place)?.elements()?);
            let new = list.elements()?;
            let longer = list.with_elements([new, old.get(new.len()..=*last)?].concat());
            Some(value.transform(&mut |at, part| {
                if at.steps() == place { longer.clone() } else { part }
            }))
        };
        let value = held.iter().fold(value.clone(), |it, path| lengthen(&it, path).unwrap_or(it));
        object::ignore_changes(&self.schema.block, prior, &value, held)
    }

    /// Marks a bare `value` of an object that stays. What is ignored is as secret as it was in a
    /// marked `prior`, since it keeps that value, and the rest as it is in `config`.
    pub fn marked_as_kept(&self, value: &Value, prior: &Value, config: &Value) -> Value {
        self.mark_paths(value, |mark| {
            let configured =
                config.marked_paths(mark).into_iter().filter(|path| !self.ignores(path));
            configured.chain(self.list_ignored_paths(prior, mark)).collect()
        })
    }

    /// Marks the bare planned `value` of a replacement. What is ignored is secret if it is so in either.
    pub fn marked_as_replaced(&self, value: &Value, prior: &Value, config: &Value) -> Value {
        self.mark_paths(value, |mark| {
            config
                .marked_paths(mark)
                .into_iter()
                .chain(self.list_ignored_paths(prior, mark))
                .collect()
        })
    }

    fn list_ignored_paths(&self, prior: &Value, mark: Marks) -> impl Iterator<Item = Path> {
        prior.marked_paths(mark).into_iter().filter(|path| self.ignores(path))
    }

    pub fn ignores(&self, path: &Path) -> bool {
        let is_same_step = |(one, other): (&Step, &Step)| compare::same_step(one, other);
        match self.declared.map(|declared| &declared.ignored) {
            Some(Ignored::All) => true,
            Some(Ignored::Paths(paths)) => (paths.iter())
                .any(|it| it.len() <= path.len() && it.iter().zip(path.iter()).all(is_same_step)),
            None => false,
        }
    }

    /// Plans the way from a bare `prior` to the effective form of a marked `config`.
    pub fn propose(
        &self,
        prior: &ResourceObject,
        config: &Value,
        held: &[Path],
    ) -> Attempt<Proposal> {
        let block = &self.schema.block;
        let effective = self.effective(&prior.value, config, held);
        let (mut proposal, legacy) = self.ask(prior, &effective, config, held)?;

        // An old provider may plan a value against the configuration. Only ignored paths are put back.
        let planned = &mut proposal.planned.value;
        match self.declared.map(|declared| &declared.ignored).filter(|_| legacy) {
            Some(Ignored::All) => *planned = prior.value.clone(),
            Some(Ignored::Paths(paths)) => {
                *planned = object::ignore_changes(block, &prior.value, planned, paths)
            }
            None => {}
        }

        let write_only = object::write_only_paths(block, &effective);
        proposal.forcing.sort();
        proposal.forcing.dedup();
        proposal.forcing.retain(|path| match (prior.value.at(path), planned.at(path)) {
            _ if write_only.contains(path) => !held.contains(path),
            (Some(before), Some(after)) => !compare::same(before, after),
            (Some(one), None) | (None, Some(one)) if !one.is_null() => true,
            _ => !compare::reach(planned, path).is_known(),
        });
        // Old providers add `id` to every list of forcing paths.
        if legacy && proposal.forcing.len() > 1 {
            proposal
                .forcing
                .retain(|path| !matches!(&**path, [Step::Attr(name)] if &**name == "id"));
        }
        Ok(proposal)
    }

    /// Lets the provider object to a destroy, and gives what it wants to be told when that happens.
    pub fn propose_destroy(&self, prior: &ResourceObject) -> Attempt<ResourceObject> {
        let nothing = self.nothing();
        let bare = ResourceObject { value: prior.value.unmarked_deep(), ..prior.clone() };
        let reply = self.provider.provider.plan_change(
            self.subject(),
            &bare,
            &nothing.value,
            &nothing.value,
        );
        let planned = self.accept(Some(&prior.value), reply)?.object;
        Ok(ResourceObject { value: nothing.value, ..planned })
    }

    fn ask(
        &self,
        prior: &ResourceObject,
        config: &Value,
        secrets: &Value,
        held: &[Path],
    ) -> Attempt<(Proposal, bool)> {
        let block = &self.schema.block;
        let proposed =
            object::without_write_only(block, &object::propose(block, &prior.value, config));
        let reply = self.provider.provider.plan_change(self.subject(), prior, &proposed, config);
        let answer = self.accept(Some(secrets), reply)?;
        let mut planned = answer.object;
        // A provider may insist on its own value at a held path, and make results unknown for that.
        let holding = self.holding(&prior.value, &planned.value, held);
        let is_only_that = !held.is_empty()
            && holding != planned.value
            && compare::alike(&proposed, &prior.value)
            && !compare::differ(&holding, &prior.value);
        planned.value = if is_only_that { prior.value.clone() } else { holding };
        let faults = match answer.legacy_type_system {
            _ if planned.value.is_null() => vec![ValueError::new("it planned no object at all")],
            true => Vec::new(),
            false => object::check_plan(block, &prior.value, config, &planned.value),
        };
        self.blame("Provider produced invalid plan", faults)?;
        if answer.legacy_type_system {
            planned.value = object::normalize_legacy(block, &planned.value);
        }
        planned.value = object::without_write_only(block, &planned.value);
        Ok((Proposal { planned, forcing: answer.requires_replace }, answer.legacy_type_system))
    }
}
