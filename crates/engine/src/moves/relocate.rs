//! Running the rules over the state. Each address visits only the rules that cover it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use firma_model::{InstanceAddr, Mode, Target};
use firma_state::{Resource, State};
use firma_syntax::Diagnostic;

use super::Moves;
use super::pattern::{self, Patterns, Segment};
use super::rule::Rule;

/// Every address that has objects, and then those that only the record remembers.
pub(super) fn addresses(state: &State) -> impl Iterator<Item = InstanceAddr> {
    let remembered = state.record.vanished.keys().chain(state.record.unfinished_creates.keys());
    let remembered = remembered.filter(|addr| state.instance(addr).is_none()).cloned();
    state.instances().map(|(addr, ..)| addr).chain(remembered)
}

struct Traveller {
    origin: InstanceAddr,
    address: Vec<Segment>,
    has_objects: bool,
    /// Where a `moved` block could not take it from `address`.
    blocked_destination: Option<Vec<Segment>>,
}

/// Moves each object whose destination is free. Returns a warning if that of another is not.
pub(super) fn run(rules: &[&Rule], state: &mut State) -> (Moves, Option<Diagnostic>) {
    let sources = Patterns::new(rules.iter().map(|rule| &*rule.from));
    let next_rule = |address: &[Segment], first: usize| {
        sources.covering(address).into_iter().filter(|number| *number >= first).min()
    };
    let mut queues = BTreeMap::<usize, Vec<Traveller>>::new();
    for origin in addresses(state) {
        let address = pattern::of_instance(&origin);
        if let Some(number) = next_rule(&address, 0) {
            let has_objects = state.instance(&origin).is_some();
            let traveller = Traveller { origin, address, has_objects, blocked_destination: None };
            queues.entry(number).or_default().push(traveller);
        }
    }
    if queues.is_empty() {
        return Default::default();
    }

    let mut occupied: HashSet<_> =
        state.instances().map(|(addr, ..)| pattern::of_instance(&addr)).collect();
    let (mut arrived, mut conflicts) = (Vec::new(), BTreeSet::new());
    while let Some((number, travellers)) = queues.pop_first()
        && let Some(rule) = rules.get(number)
    {
        for mut traveller in travellers {
            let destination = rule.destination(&traveller.address);
            if !occupied.contains(&destination) {
                if traveller.has_objects {
                    occupied.remove(&traveller.address);
                    occupied.insert(destination.clone());
                }
                (traveller.address, traveller.blocked_destination) = (destination, None);
            } else if traveller.has_objects && traveller.origin.mode() == Mode::Managed {
                conflicts
                    .insert([&traveller.address, &destination].map(|it| pattern::to_target(it)));
                traveller.blocked_destination = rule.span.is_some().then_some(destination);
            }
            match next_rule(&traveller.address, number + 1) {
                Some(next) => queues.entry(next).or_default().push(traveller),
                None => arrived.push(traveller),
            }
        }
    }
    let to_addr = |address: &[Segment]| pattern::to_target(address).into_instance();
    let blocked = arrived.iter().filter_map(|traveller| {
        to_addr(&traveller.address).zip(to_addr(traveller.blocked_destination.as_ref()?))
    });
    let blocked = blocked.collect();
    let moves = arrived.into_iter().filter_map(|traveller| {
        let to = to_addr(&traveller.address)?;
        (to != traveller.origin).then_some((traveller.origin, to))
    });
    let previous = commit(moves.collect(), state);
    (Moves { previous, blocked, ..Moves::default() }, warning(&conflicts))
}

/// Everything leaves before anything arrives, since one may take the place of another.
pub(super) fn commit(
    moves: Vec<(InstanceAddr, InstanceAddr)>,
    state: &mut State,
) -> BTreeMap<InstanceAddr, InstanceAddr> {
    follow(&moves, &mut state.record.vanished);
    follow(&moves, &mut state.record.unfinished_creates);
    let take = |(from, to): (InstanceAddr, InstanceAddr)| {
        let Resource { provider, unknown, .. } = state.resources.get(&from.resource)?;
        let (provider, unknown) = (provider.clone(), unknown.clone());
        let empty = Resource { provider, unknown, instances: BTreeMap::new() };
        Some((state.remove_instance(&from)?, empty, from, to))
    };
    let taken: Vec<_> = moves.into_iter().filter_map(take).collect();
    let mut previous = BTreeMap::new();
    for (instance, empty, from, to) in taken {
        let resource = state.resources.entry(to.resource.clone()).or_insert(empty);
        resource.instances.insert(to.key.clone(), instance);
        previous.insert(to, from);
    }
    previous
}

fn follow<T>(moves: &[(InstanceAddr, InstanceAddr)], entries: &mut BTreeMap<InstanceAddr, T>) {
    let taken: Vec<_> =
        moves.iter().filter_map(|(from, to)| Some((to.clone(), entries.remove(from)?))).collect();
    entries.extend(taken);
}

fn warning(blocked: &BTreeSet<[Target; 2]>) -> Option<Diagnostic> {
    let lines: Vec<_> = blocked.iter().map(|[from, to]| format!("  {from} → {to}")).collect();
    let detail = format!(
        "The state already has objects at the new addresses:\n\n{}\n\nThese stay where they \
         were, and are planned for destruction unless the configuration has a place for them. To \
         keep them, make room with \"firma state mv\" or \"firma state rm\", and plan again.",
        lines.join("\n")
    );
    (!blocked.is_empty()).then(|| Diagnostic::warning("Some objects could not move", detail))
}
