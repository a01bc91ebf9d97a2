//! Crashes random applies at every write and provider call, and looks for what was forgotten.
//!
//! The journal notes what the cloud holds before and after each of its calls. Every provider call
//! lies between two of those, so one run gives all the moments at which it could have died.
//! `FIRMA_SIMULATION_SEEDS=1000` makes a long run.

mod recorder;
mod stack;
mod store_failures;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use firma_model::StoredAttributes;
use firma_planfile::Plan;
use firma_state::{JournalEntry, State};
use firma_value::{Value, json};

use crate::harness::{Failure, Object, Sdk, World, text};
use recorder::{Moment, Recorder, Recording};
use stack::Stack;

/// How many applies follow one another, each from a crash of the one before or from its end.
const GENERATIONS: usize = 5;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("FIRMA_SIMULATION_SEEDS").map_or(6, |count| count.parse().unwrap())
}

/// The cloud's objects, by id.
type Objects = BTreeMap<String, Value>;

/// The address that an object was made for.
fn address(object: &Value) -> String {
    text(object, "size").unwrap()
}

/// By id, whether each object of a state is tainted.
fn tracked(state: &State) -> BTreeMap<String, bool> {
    let objects = state.instances().flat_map(|(.., instance)| instance.objects());
    let entry = |object: &firma_state::Object| {
        let StoredAttributes::Json(stored) = &object.attributes else { panic!("version 3") };
        (text(&json::decode_implied(stored.get()).unwrap(), "id").unwrap(), object.tainted)
    };
    objects.map(|(_, object)| entry(object)).collect()
}

fn unfinished(state: &State) -> BTreeSet<String> {
    let addresses = state.record.unfinished_creates.keys();
    addresses.map(|addr| addr.to_string().replace("thing.", "")).collect()
}

/// The objects that exist, and that the state does not hold.
fn untracked(objects: &Objects, state: &State) -> Objects {
    let (mut objects, tracked) = (objects.clone(), tracked(state));
    objects.retain(|id, _| !tracked.contains_key(id));
    objects
}

fn through_file(state: &State) -> State {
    firma_state::decode("state", &firma_state::encode(state).unwrap()).unwrap().0
}

fn restore(world: &mut World, objects: &Objects, state: &State) {
    let object = |value: &Value| Object { value: value.clone(), region: None, token: None };
    world.state = state.clone();
    let mut cloud = world.cloud();
    cloud.objects = objects.iter().map(|(id, value)| (id.clone(), object(value))).collect();
    cloud.failures.clear();
    cloud.calls.clear();
}

/// An apply that is about to start.
struct Start {
    objects: Objects,
    state: State,
    plan: Plan,
    /// What earlier crashes left untracked.
    strays: Objects,
}

impl Start {
    /// Edits the configuration and plans it, with consent to everything.
    fn plan(world: &mut World, stack: &mut Stack, rng: &mut Rng) -> Self {
        stack.edit(rng);
        world.write("main.tf", &stack.to_string());
        let mode = if rng.u8(..8) == 0 { "-destroy" } else { "" };
        let plan = world.plan(&format!("-guard=warn {mode}")).succeeds().plan().clone();
        let (objects, state) = (Moment::of(world).objects, world.state.clone());
        Self { strays: untracked(&objects, &state), objects, state, plan }
    }

    /// The state that the next command finds, if only these entries reached the disk.
    fn recover(&self, entries: &[JournalEntry]) -> State {
        let mut state =
            if entries.is_empty() { &self.state } else { &self.plan.prior_state }.clone();
        for entry in entries {
            state
                .apply_entry(serde_json::from_str(&serde_json::to_string(entry).unwrap()).unwrap());
        }
        through_file(&state)
    }

    /// The objects that must still be remembered as unfinished creates. A stray is written off once
    /// the plan has warned that nothing asks for it, or its create has been repeated with consent.
    fn owed(&self, moment: &Moment, state: &State) -> Objects {
        let wanted = unfinished(&self.plan.prior_state);
        let mut owed = untracked(&moment.objects, state);
        owed.retain(|id, object| {
            let address = address(object);
            !self.strays.contains_key(id)
                || (wanted.contains(&address) && !moment.calls.contains(&format!("+{address}")))
        });
        owed
    }

    fn assert_nothing_is_forgotten(&self, moment: &Moment, state: &State) {
        let (tracked, unfinished, calls) = (tracked(state), unfinished(state), &moment.calls);
        for (id, object) in self.owed(moment, state) {
            let address = address(&object);
            assert!(unfinished.contains(&address), "{address} ({id}) is forgotten after {calls:?}");
        }
        let is_new =
            |id: &String| moment.objects.contains_key(id) && !self.objects.contains_key(id);
        for (id, object) in moment.objects.iter().filter(|(id, _)| is_new(id)) {
            for parent in ["parent", "link"].iter().filter_map(|name| text(object, name)) {
                let is_lost = is_new(&parent) && !tracked.contains_key(&parent);
                assert!(!is_lost, "{id} was begun before {parent} was durable, in {calls:?}");
            }
            if text(object, "password").is_some() && tracked.get(id) == Some(&false) {
                assert!(calls.contains(&format!("!{id}")), "{id} is sound, and not provisioned");
            }
        }
    }

    /// An apply without consent creates nothing where an object may exist, and loses nothing.
    fn assert_no_silent_duplicate(&self, world: &mut World, moment: &Moment, state: &State) {
        restore(world, &moment.objects, state);
        let run = world.apply("");
        for address in self.owed(moment, state).values().map(address) {
            assert!(!run.calls.contains(&format!("+{address}")), "{address} exists twice");
            let is_known = unfinished(&world.state).contains(&address);
            assert!(is_known || run.words().contains("cut off"), "{address} is dropped silently");
        }
        let mut lost = untracked(&Moment::of(world).objects, &world.state).into_keys();
        assert!(lost.all(|id| moment.objects.contains_key(&id)), "lost in {:?}", run.calls);
    }

    /// Goes on from a moment, with what was written off removed by hand.
    fn resume(&self, world: &mut World, moment: &Moment, state: &State) {
        let (mut objects, owed, tracked) =
            (moment.objects.clone(), self.owed(moment, state), tracked(state));
        objects.retain(|id, _| tracked.contains_key(id) || owed.contains_key(id));
        restore(world, &objects, state);
    }
}

fn begin(seed: u64) -> (Rng, World, Stack) {
    let mut rng = Rng::with_seed(seed);
    let world = World::new(if rng.bool() { Sdk::Modern } else { Sdk::Legacy }, "");
    let stack = Stack::random(&mut rng);
    (rng, world, stack)
}

/// Makes some calls fail, in any of the ways that they can.
fn spoil(world: &World, stack: &Stack, rng: &mut Rng) {
    for address in stack.addresses() {
        for sign in ['+', '~', '-'] {
            let ways = [Failure::Refused, Failure::Halfway, Failure::Silent];
            if let Some(how) = ways.get(rng.usize(..30)) {
                world.cloud().fail(&format!("{sign}{address}"), *how);
            }
        }
    }
}

#[test]
fn no_crash_forgets_an_object_or_leads_to_a_silent_duplicate() {
    let (mut crashes, mut seen) = (0, BTreeSet::new());
    for seed in seeds() {
        let (mut rng, mut world, mut stack) = begin(seed);
        for generation in 0..GENERATIONS {
            let start = Start::plan(&mut world, &mut stack, &mut rng);
            println!("Seed {seed}, generation {generation}:\n{stack}");
            for change in &start.plan.changes {
                seen.insert(format!("{:?}", change.action));
                seen.extend(change.metadata.undecided.then(|| "undecided".into()));
            }
            spoil(&world, &stack, &mut rng);
            // The last one alone runs in parallel, so that a seed always gives the same history.
            world.parallelism = if generation + 1 == GENERATIONS { 4 } else { 1 };
            let (Recording { entries, moments, .. }, end, _) =
                Recorder::apply(&world, &start.plan, None);
            world.parallelism = 1;

            let mut outcomes = vec![(Moment::of(&world), through_file(&end))];
            let mut tried = BTreeSet::new();
            for (moment, may_survive) in moments {
                for count in may_survive.filter(|count| tried.insert((moment.calls.len(), *count)))
                {
                    outcomes.push((moment.clone(), start.recover(&entries[..count])));
                }
            }
            for (moment, state) in &outcomes {
                start.assert_nothing_is_forgotten(moment, state);
                start.assert_no_silent_duplicate(&mut world, moment, state);
            }
            crashes += outcomes.len() - 1;
            let (moment, state) =
                &outcomes[if rng.bool() { 0 } else { rng.usize(..outcomes.len()) }];
            start.resume(&mut world, moment, state);
        }
    }
    println!("{crashes} crashes in all.");
    let kinds = "Create Update Delete CreateThenDelete DeleteThenCreate undecided";
    assert!(kinds.split(' ').all(|kind| seen.contains(kind)), "the applies had only {seen:?}");
}

#[test]
fn a_create_that_was_cut_off_stays_remembered_while_its_predecessor_is_destroyed() {
    let lifecycle = "lifecycle { create_before_destroy = true }";
    let hcl = format!(r#"resource "thing" "a" {{ name = "one"; size = "a"; {lifecycle} }}"#);
    for mut world in World::applied(&hcl) {
        world.cloud().fail("+a", Failure::Silent);
        world.edit("one", "two").apply("").fails_after("+a");
        let plan = world.edit(lifecycle, "").plan("-guard=warn").succeeds().plan().clone();
        let (objects, state) = (Moment::of(&world).objects, world.state.clone());
        let start = Start { strays: untracked(&objects, &state), objects, state, plan };
        let (recording, ..) = Recorder::apply(&world, &start.plan, None);
        assert_eq!(world.cloud().calls, ["-a", "+a"]);
        assert_eq!(unfinished(&start.recover(&recording.entries[..1])), ["a".into()].into());
    }
}

#[test]
fn a_create_that_returns_no_object_and_no_error_needs_consent_to_be_repeated() {
    for mut world in World::each(r#"resource "thing" "a" { name = "one" }"#) {
        world.cloud().fail("+a", Failure::NullResult);
        world.apply("").fails_after("+a").says("returned no object");
        world.apply("").is_refused("recreate:a");
        assert_eq!(world.cloud().objects.len(), 1);
    }
}
