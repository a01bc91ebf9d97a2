//! The `moved` blocks that keep renamed objects.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use firma_config::Config;
use firma_model::{Action, Change, InstanceAddr, InstanceKey, Mode, ModuleStep, Target};
use firma_planfile::{Move, SuggestedMoves};

use super::{Relocation, Rename};
use crate::plan::Planner;

#[derive(Default)]
pub(super) struct MovedBlocks {
    pub suggested: SuggestedMoves,
    /// The block that keeps each object, where one block does that with no other edit.
    pub by_old_address: HashMap<InstanceAddr, Move>,
}

pub(super) fn build_blocks(
    planner: &Planner,
    changes: &[&Change],
    renames: &[Rename],
) -> MovedBlocks {
    let mut blocks = MovedBlocks::default();
    let renames: Vec<_> =
        renames.iter().filter(|rename| rename.relocation == Relocation::Move).collect();
    let config = planner.walk.graph.config();
    let shifted = add_shifts(config, changes, &renames, &mut blocks.suggested);
    let plain = renames.into_iter().filter(|rename| {
        let mut indices = list_indices(&rename.old.addr).chain(list_indices(&rename.new.addr));
        rename.is_plain() && indices.all(|(block, _)| !shifted.contains(&block))
    });
    blocks.by_old_address = choose_largest_moves(planner, &plain.collect::<Vec<_>>());
    blocks.suggested.object_count += blocks.by_old_address.len();
    let moves: BTreeSet<_> = blocks.by_old_address.values().collect();
    blocks.suggested.moves.extend(moves.into_iter().cloned());
    blocks
}

impl Rename<'_> {
    /// Whether it leads from an address that is no longer declared to one that is vacant.
    fn is_plain(&self) -> bool {
        self.old.action == Action::Delete && self.new.action == Action::Create
    }
}

/// Each block with `count` around an instance, outermost first, with the instance's index there.
fn list_indices(addr: &InstanceAddr) -> impl Iterator<Item = (Target, usize)> {
    let calls = addr.module().calls().map(|(call, key)| (Target::Module(call), key));
    calls.chain([(Target::Resource(addr.resource.clone()), &addr.key)]).filter_map(
        |(block, key)| match key {
            InstanceKey::Index(index) => Some((block, *index)),
            _ => None,
        },
    )
}

/// Adds the moves for the blocks whose objects now belong at other indices, and returns those blocks.
///
/// No `moved` block may start from an address that is still declared, so each block gets a new name.
fn add_shifts(
    config: &Config,
    changes: &[&Change],
    renames: &[&Rename],
    suggested: &mut SuggestedMoves,
) -> HashSet<Target> {
    let mut shifts: BTreeMap<Target, Vec<(usize, usize, &Rename)>> = BTreeMap::new();
    for rename in renames {
        let mut levels = list_indices(&rename.old.addr).zip(list_indices(&rename.new.addr));
        if let Some(((block, from), (_, to))) =
            levels.find(|(old, new)| old != new).filter(|(old, new)| old.0 == new.0)
        {
            shifts.entry(block).or_default().push((from, to, rename));
        }
    }
    let is_destroyed = |(.., rename): &(usize, usize, &Rename)| rename.old.action.destroys();
    shifts.retain(|_, shift| {
        shift.iter().any(|(.., rename)| !rename.is_plain()) && shift.iter().any(is_destroyed)
    });
    if shifts.is_empty() {
        return HashSet::new();
    }

    let mut remaining: HashMap<Target, BTreeSet<usize>> = HashMap::new();
    let remains =
        |change: &&&Change| !change.before.value.is_null() && change.action != Action::Delete;
    for (block, index) in changes.iter().filter(remains).flat_map(|it| list_indices(&it.addr)) {
        remaining.entry(block).or_default().insert(index);
    }
    for (block, shift) in &shifts {
        let (mut routes, mut taken) = (BTreeMap::new(), HashSet::new());
        let unchanged = remaining.remove(block).unwrap_or_default().into_iter().map(|it| (it, it));
        for (from, to) in shift.iter().map(|(from, to, _)| (*from, *to)).chain(unchanged) {
            if !routes.contains_key(&from) && taken.insert(to) {
                routes.insert(from, to);
            }
        }
        let mut names = (2..usize::MAX).map(|suffix| add_name_suffix(block, suffix));
        let Some(name) = names.find(|name| !is_declared(config, name)) else { continue };
        let build_move =
            |(from, to)| Move { from: add_index(block, from), to: add_index(&name, to) };
        suggested.moves.extend(routes.into_iter().map(build_move));
        suggested.object_count += shift.iter().filter(|entry| is_destroyed(entry)).count();
        suggested.renames.push(Move { from: block.clone(), to: name });
    }
    shifts.into_keys().collect()
}

fn is_declared(config: &Config, block: &Target) -> bool {
    match block {
        Target::Resource(resource) => config.resource(&resource.config()).is_some(),
        block => config.descendant(&block.module().path()).is_some(),
    }
}

fn add_name_suffix(block: &Target, suffix: usize) -> Target {
    match (block.clone(), block.module().parent()) {
        (Target::Resource(mut resource), _) => {
            resource.name.name = format!("{}_{suffix}", resource.name.name).into();
            Target::Resource(resource)
        }
        (Target::Module(_), Some((parent, ModuleStep { call, .. }))) => {
            Target::Module(parent.child(format!("{call}_{suffix}"), InstanceKey::None))
        }
        (other, _) => other,
    }
}

fn add_index(block: &Target, index: usize) -> Target {
    let key = InstanceKey::Index(index);
    match (block, block.module().parent()) {
        (Target::Resource(resource), _) => Target::Instance(resource.instance(key)),
        (Target::Module(_), Some((parent, step))) => {
            Target::Module(parent.child(step.call.clone(), key))
        }
        (other, _) => other.clone(),
    }
}

/// For each rename, the move of the largest module or resource around it that moves whole.
fn choose_largest_moves(planner: &Planner, renames: &[&Rename]) -> HashMap<InstanceAddr, Move> {
    if renames.is_empty() {
        return HashMap::new();
    }
    let config = planner.walk.graph.config();
    let enclosing: Vec<_> =
        renames.iter().map(|it| list_enclosing_moves(config, &it.old.addr, &it.new.addr)).collect();
    let mut rename_counts: HashMap<&Move, usize> = HashMap::new();
    enclosing.iter().flatten().for_each(|outer| *rename_counts.entry(outer).or_default() += 1);
    let mut object_counts: HashMap<Target, usize> = HashMap::new();
    for (addr, ..) in planner.state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed) {
        let modules = addr.module().ancestors();
        for target in modules.map(Target::Module).chain([Target::Resource(addr.resource)]) {
            *object_counts.entry(target).or_default() += 1;
        }
    }
    let is_whole = |outer: &&Move| {
        rename_counts.get(*outer) == object_counts.get(&outer.from)
            && !object_counts.contains_key(&outer.to)
    };
    let choose_move = |(rename, enclosing): (&&Rename, &Vec<Move>)| {
        let [from, to] = [rename.old, rename.new].map(|it| Target::Instance(it.addr.clone()));
        let chosen = enclosing.iter().find(is_whole).cloned().unwrap_or(Move { from, to });
        (rename.old.addr.clone(), chosen)
    };
    renames.iter().zip(&enclosing).map(choose_move).collect()
}

/// The moves of a resource or a module that would take `old` to `new`, the largest first.
fn list_enclosing_moves(config: &Config, old: &InstanceAddr, new: &InstanceAddr) -> Vec<Move> {
    let mut moves = Vec::new();
    let [from, to] = [old, new].map(|addr| Target::Resource(addr.resource.clone()));
    if old.key != new.key || is_declared(config, &from) {
        return moves;
    }
    moves.push(Move { from, to });
    let (mut from, mut to) = (old.module().clone(), new.module().clone());
    let mut is_same_inside = old.resource.name == new.resource.name;
    while let Some(((outer_from, left), (outer_to, right))) = from.parent().zip(to.parent())
        && is_same_inside
        && config.descendant(&from.path()).is_none()
    {
        is_same_inside = left == right;
        moves.push(Move { from: Target::Module(from), to: Target::Module(to) });
        (from, to) = (outer_from, outer_to);
    }
    moves.reverse();
    moves
}
