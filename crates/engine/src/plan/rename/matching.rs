//! Pairs old objects with new ones, the surest pairs first.
//!
//! A pair can make the arguments of its children known. So each level of confidence runs until it
//! finds no more, and a child is never surer than its parent.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use firma_model::{Action, Change, InstanceAddr, Target};
use firma_value::{Str, Value};

use super::candidate::{Criterion, NewObject, OldObject};
use super::digest::combine_digests;
use super::groups::{CandidateBuilder, Group};
use super::pairing::{Member, find_key_change, pair_by_address};
use super::relocation::RelocationChooser;
use super::siblings::list_siblings;
use super::substitution::evaluate_configs;
use super::{Confidence, Evidence, Relocation, Rename};
use crate::compare;
use crate::guard::consent::targets_around;
use crate::guard::{self, can_lose_data};
use crate::plan::Planner;

/// How many generations of renamed parents are followed. Each evaluates the configuration once.
const MAX_GENERATIONS: usize = 16;

struct Matcher<'c> {
    planner: &'c Planner<'c>,
    builder: CandidateBuilder<'c>,
    relocations: RelocationChooser,
    renames: Vec<Rename<'c>>,
    matched_olds: HashSet<&'c InstanceAddr>,
    /// The value that each matched new instance would have if its old object stayed.
    substitutes: HashMap<&'c InstanceAddr, Value>,
    /// By the id, ARN and name of each renamed object, indices into `renames`.
    parents: HashMap<String, Vec<usize>>,
    /// By each target around its new address, the renames that only lack a forcing argument, with
    /// the confidence that they would have otherwise.
    unconfirmed: HashMap<Target, Vec<(usize, Confidence)>>,
}

/// `changes` are sorted by address, and so are the renames by their old one.
pub(super) fn find_renames<'c>(planner: &'c Planner, changes: &[&'c Change]) -> Vec<Rename<'c>> {
    let mut builder = CandidateBuilder::new(planner);
    let mut groups = builder.build_groups(changes);
    let (relocations, renames, matched_olds, substitutes, parents, unconfirmed) =
        Default::default();
    let mut matcher = Matcher {
        planner,
        builder,
        relocations,
        renames,
        matched_olds,
        substitutes,
        parents,
        unconfirmed,
    };
    let (mut evaluated_count, mut followed_count) = (None, 0);
    for level in Confidence::ALL {
        for _ in 0..MAX_GENERATIONS {
            let match_count = matcher.substitutes.len();
            if evaluated_count.replace(match_count) != Some(match_count) {
                matcher.evaluate_configs(groups.iter_mut().flat_map(|group| &mut group.news));
            }
            for group in &mut groups {
                for criterion in Criterion::ALL {
                    matcher.match_group(group, criterion, level);
                }
            }
            if followed_count < matcher.renames.len() {
                followed_count = matcher.renames.len();
                matcher.match_siblings(changes);
            }
            groups.retain_mut(|group| matcher.remove_matched(group));
            if matcher.substitutes.len() == match_count {
                break;
            }
        }
    }
    matcher.confirm_for_unplanned_readers(changes);
    matcher.renames.sort_by_key(|rename| &rename.old.addr);
    matcher.renames
}

impl<'c> Matcher<'c> {
    fn evaluate_configs<'n>(&self, news: impl Iterator<Item = &'n mut NewObject<'c>>)
    where
        'c: 'n,
    {
        let news: Vec<_> = news.filter(|new| new.needs_config()).collect();
        if news.is_empty() {
            return;
        }
        let addrs: Vec<_> = news.iter().map(|new| &new.change.addr).collect();
        let configs = evaluate_configs(self.planner, &self.substitutes, &addrs);
        for (new, config) in news.into_iter().zip(configs) {
            config.inspect(|config| new.set_config(config));
        }
    }

    /// Returns whether `group` can still give a pair.
    fn remove_matched(&self, group: &mut Group) -> bool {
        group.olds.retain(|old| !self.matched_olds.contains(&old.change.addr));
        group.news.retain(|new| !self.substitutes.contains_key(&new.change.addr));
        !group.olds.is_empty() && !group.news.is_empty()
    }

    fn match_group(&mut self, group: &mut Group<'c>, criterion: Criterion, level: Confidence) {
        if !self.remove_matched(group) {
            return;
        }
        // Where an object is known to differ from its configuration, a difference proves nothing.
        let mut olds_by_held: BTreeMap<&[Str], Vec<usize>> = BTreeMap::new();
        for (index, old) in group.olds.iter().enumerate() {
            match criterion {
                // An update that leaves its forcing arguments as they are is no rename.
                Criterion::ForcingArguments if !old.change.action.destroys() => {}
                Criterion::ForcingArguments => {
                    olds_by_held.entry(&old.held_arguments).or_default().push(index);
                }
                _ => olds_by_held.entry(&[]).or_default().push(index),
            }
        }
        for (held_arguments, olds) in olds_by_held {
            let mut news_by_entries: BTreeMap<Vec<&Str>, Vec<usize>> = BTreeMap::new();
            for (index, new) in group.news.iter().enumerate() {
                if !self.substitutes.contains_key(&new.change.addr)
                    && let Some(entries) = new.select_entries(criterion, held_arguments)
                {
                    news_by_entries.entry(entries).or_default().push(index);
                }
            }
            // Those that know most choose first.
            let mut news_by_entries: Vec<_> = news_by_entries.into_iter().collect();
            news_by_entries.sort_by_key(|(entries, _)| std::cmp::Reverse(entries.len()));
            for (entries, news) in news_by_entries {
                self.match_on_entries(group, (&olds, &news), &entries, criterion, level);
            }
        }
    }

    /// `olds` and `news` are indices into `group`.
    fn match_on_entries(
        &mut self,
        group: &Group<'c>,
        (olds, news): (&[usize], &[usize]),
        entries: &[&Str],
        criterion: Criterion,
        level: Confidence,
    ) {
        let mut buckets: BTreeMap<u64, (Vec<Member>, Vec<Member>)> = BTreeMap::new();
        for &index in news {
            let NewObject { change, digests, .. } = &group.news[index];
            let bucket = buckets.entry(combine_digests(digests, entries)).or_default();
            bucket.1.push((index, &change.addr));
        }
        for &index in olds {
            let OldObject { change, digests, .. } = &group.olds[index];
            if !self.matched_olds.contains(&change.addr)
                && let Some(bucket) = buckets.get_mut(&combine_digests(digests, entries))
            {
                bucket.0.push((index, &change.addr));
            }
        }
        for (olds, news) in buckets.into_values() {
            let lacks_arguments = news.iter().any(|&(new, _)| !group.news[new].sets_any_argument());
            for pair in pair_by_address(olds, news, lacks_arguments) {
                let (old, new) = (group.olds[pair.old].change, &group.news[pair.new]);
                if old.addr == new.change.addr {
                    self.add_match(old, new);
                    continue;
                }
                let parent = self.find_parent(old, new);
                let parent_rename = parent.map(|index| &self.renames[index]);
                let grade =
                    grade_pair(old, new.change, criterion, pair.is_ambiguous, parent_rename);
                if let Some((_, evidence)) = grade.filter(|(required, _)| *required <= level) {
                    self.add_rename(old, new, level, evidence, parent);
                }
            }
        }
    }

    /// A sibling follows its leader if that replaces nothing.
    fn match_siblings(&mut self, changes: &[&'c Change]) {
        let mut candidates = Vec::new();
        for sibling in list_siblings(self.planner.walk.graph, changes, &self.renames) {
            if !self.matched_olds.contains(&sibling.old.addr)
                && !self.substitutes.contains_key(&sibling.new.addr)
                && [sibling.old, sibling.new].iter().all(|change| change.importing.is_none())
                && let Some(old) = self.builder.build_old(sibling.old)
                && let Some(new) = self.builder.build_new(sibling.new, sibling.old)
            {
                candidates.push((old, new, sibling.leader));
            }
        }
        self.evaluate_configs(candidates.iter_mut().map(|(_, new, _)| new));
        for (old, new, leader) in candidates {
            if new.describes(&old) && !self.substitutes.contains_key(&new.change.addr) {
                let level = self.renames[leader].confidence;
                self.add_rename(old.change, &new, level, Evidence::SharedIndex, Some(leader));
            }
        }
    }

    fn add_rename(
        &mut self,
        old: &'c Change,
        new: &NewObject<'c>,
        level: Confidence,
        evidence: Evidence,
        parent: Option<usize>,
    ) {
        let index = self.renames.len();
        let name = new.resource.names.find_naming_argument(&old.before.value);
        let values = ["id", "arn", "self_link"].into_iter().chain(name);
        let values =
            values.filter_map(|name| guard::get_argument(&old.before.value, name)?.as_str());
        for value in values.collect::<BTreeSet<_>>() {
            self.parents.entry(value.into()).or_default().push(index);
        }

        let is_confirmed =
            evidence != Evidence::Arguments || new.list_forcing_arguments().next().is_some();
        if !is_confirmed {
            for target in targets_around(&new.change.addr) {
                self.unconfirmed.entry(target).or_default().push((index, level));
            }
        }
        let ancestors = parent.map(|parent| &self.renames[parent]).map_or_default(|parent| {
            [&parent.ancestors[..], std::slice::from_ref(&parent.old.addr)].concat()
        });
        let relocation = match level {
            Confidence::Ambiguous => Relocation::Ambiguous,
            _ => self.relocations.choose(self.planner, old, new.change),
        };
        let confidence = if is_confirmed { level } else { Confidence::Similar };
        self.renames.push(Rename {
            old,
            new: new.change,
            confidence,
            evidence,
            ancestors,
            relocation,
        });
        self.add_match(old, new);
    }

    /// `old` and `new` may have one address: an object that is replaced only for a renamed one.
    fn add_match(&mut self, old: &'c Change, new: &NewObject<'c>) {
        self.matched_olds.insert(&old.addr);
        self.substitutes.insert(&new.change.addr, new.build_substitute(old));
        // A rename without a forcing argument of its own still counts if a reader is lost with it.
        if can_lose_data(old) && new.has_unknown_forcing_argument {
            let reads = new.change.metadata.reads.iter();
            for (index, level) in reads.filter_map(|read| self.unconfirmed.remove(read)).flatten() {
                let rename = &mut self.renames[index];
                (rename.confidence, rename.evidence) = (level, Evidence::Reader);
            }
        }
    }

    /// A reader that `-target` or `-exclude` leaves out would be lost by the next apply.
    fn confirm_for_unplanned_readers(&mut self, changes: &[&Change]) {
        if self.unconfirmed.is_empty() || !self.planner.options.is_partial() {
            return;
        }
        let unplanned =
            self.planner.state.instances().filter(|(addr, ..)| {
                changes.binary_search_by(|change| change.addr.cmp(addr)).is_err()
            });
        let objects = unplanned.filter_map(|(.., instance)| instance.current.as_ref());
        let dependencies: HashSet<_> =
            objects.flat_map(|object| object.dependencies.iter()).collect();
        for &(index, level) in self.unconfirmed.values().flatten() {
            let rename = &mut self.renames[index];
            if dependencies.contains(&rename.old.addr.resource.config()) {
                (rename.confidence, rename.evidence) = (level, Evidence::Reader);
            }
        }
    }

    /// The rename of an object that a forcing argument of `old` refers to, and that `new` reads.
    fn find_parent(&self, old: &Change, new: &NewObject) -> Option<usize> {
        let names = new.list_forcing_arguments().filter(|_| !self.parents.is_empty());
        let values = names.filter_map(|name| guard::get_argument(&old.before.value, name));
        let indices = values.flat_map(compare::leaves).filter_map(|text| self.parents.get(&text));
        // A name that many objects share, such as "default", identifies none.
        let mut indices = indices.filter(|indices| indices.len() == 1).flatten().copied();
        let reads = &new.change.metadata.reads;
        indices.find(|&index| reads.iter().any(|read| read.contains(&self.renames[index].new.addr)))
    }
}

/// The first level that accepts a pair at two addresses. `None` if they are different objects.
fn grade_pair(
    old: &Change,
    new: &Change,
    criterion: Criterion,
    is_ambiguous: bool,
    parent: Option<&Rename>,
) -> Option<(Confidence, Evidence)> {
    if criterion.is_by_name() {
        let level = if is_ambiguous { Confidence::Ambiguous } else { Confidence::Named };
        return Some((level, Evidence::Name));
    }
    let (from, to) = (&old.addr, &new.addr);
    // Two blocks that are both edited, as for a blue-green rollout, exchange no object.
    let is_plain = old.action == Action::Delete && new.action == Action::Create;
    if !is_plain && from.resource.config() != to.resource.config() {
        return None;
    }
    let key_change = find_key_change(from, to);
    let follows_parent = parent.is_some_and(|parent| {
        key_change.is_none() || key_change == find_key_change(&parent.old.addr, &parent.new.addr)
    });
    let level = match key_change {
        None if is_ambiguous && is_plain => Confidence::Ambiguous,
        _ if is_ambiguous => return None,
        _ if follows_parent => return Some((Confidence::Named, Evidence::Parent)),
        None => Confidence::ForcingArguments,
        Some(_) => {
            let is_equal = criterion != Criterion::ForcingArguments;
            let is_stateless = guard::stores_no_data(from.type_name());
            (is_plain && (is_equal || is_stateless)).then_some(Confidence::Similar)?
        }
    };
    Some((level, Evidence::Arguments))
}
