//! Makes the state store fail at every entry of an apply.

use std::collections::BTreeSet;

use firma_model::Action;

use super::recorder::{Moment, Recorder};
use super::{
    GENERATIONS, Objects, Start, address, begin, restore, seeds, through_file, unfinished,
    untracked,
};
use crate::harness::{Failure, Sdk, World, short};

fn collect_addresses(objects: &Objects) -> BTreeSet<String> {
    objects.values().map(address).collect()
}

#[test]
fn after_a_store_failure_each_object_exists_and_is_in_the_state() {
    let mut recovery_count = 0;
    for seed in seeds() {
        let (mut rng, mut world, mut stack) = begin(seed);
        for generation in 0..GENERATIONS {
            let start = Start::plan(&mut world, &mut stack, &mut rng);
            let changes = start.plan.changes.iter();
            let surviving =
                changes.filter(|it| !matches!(it.action, Action::Create | Action::Delete));
            let surviving: BTreeSet<_> = surviving.map(|change| short(&change.addr)).collect();
            world.parallelism = if generation % 2 == 0 { 1 } else { 4 };
            for room in 0.. {
                println!("Seed {seed}, generation {generation}, room for {room} entries:\n{stack}");
                restore(&mut world, &start.objects, &start.state);
                let (recording, state, diagnostics) =
                    Recorder::apply(&world, &start.plan, Some(room));
                let end = Moment::of(&world);
                assert_eq!(untracked(&end.objects, &state), Objects::new());
                assert_eq!(unfinished(&state), BTreeSet::new());
                assert!(collect_addresses(&end.objects).is_superset(&surviving), "{:?}", end.calls);
                start.assert_nothing_is_forgotten(&end, &state);
                let Some(failure) = &recording.moment_of_failure else {
                    assert!(!diagnostics.has_errors(), "{diagnostics:?}");
                    start.resume(&mut world, &end, &through_file(&state));
                    break;
                };
                let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
                let summaries: Vec<_> = errors.map(|error| error.summary.as_str()).collect();
                assert_eq!(summaries, ["The journal cannot be written"]);
                if !collect_addresses(&failure.objects).is_superset(&surviving) {
                    recovery_count += 1;
                } else if world.parallelism == 1 {
                    // A create that has returned still runs its provisioners.
                    let later_calls = &end.calls[failure.calls.len()..];
                    assert!(
                        later_calls.iter().all(|call| call.starts_with('!')),
                        "{later_calls:?}"
                    );
                }
            }
        }
    }
    assert!(recovery_count > 0, "no failure came between a destroy and its create");
}

/// Applies `hcl`, changes `"old"` to `"new"`, and returns the calls of an apply whose journal
/// holds only `room` entries.
fn apply_edit(hcl: &str, room: usize, failing_call: Option<&str>) -> String {
    let mut world = World::new(Sdk::Modern, hcl);
    world.apply("").succeeds();
    let plan = world.edit("old", "new").plan("").succeeds().plan().clone();
    failing_call.into_iter().for_each(|call| world.cloud().fail(call, Failure::Refused));
    let (.., diagnostics) = Recorder::apply(&world, &plan, Some(room));
    assert!(diagnostics.iter().any(|error| error.summary == "The journal cannot be written"));
    world.cloud().calls.join(" ")
}

const INDEPENDENT: &str = r#"resource "thing" "a" { count = 4; name = "old" }"#;

#[test]
fn nothing_changes_if_the_store_rejects_the_first_write() {
    assert_eq!(apply_edit(INDEPENDENT, 0, None), "");
}

#[test]
fn only_replacements_that_have_destroyed_their_object_finish() {
    assert_eq!(apply_edit(INDEPENDENT, 1, None), "-a[0] -a[1] +a[0] +a[1]");
}

const DEPENDENT: &str = r#"
    resource "thing" "a" { name = "old" }
    resource "thing" "b" { count = 4; parent = thing.a.id }
    resource "thing" "unrelated" { size = "old" }"#;

#[test]
fn a_replacement_finishes_with_those_that_it_depends_on() {
    let calls = apply_edit(DEPENDENT, 1, None);
    assert_eq!(calls, "-b[0] -b[1] -b[2] -b[3] -a +a +b[0] +b[1] +b[2] +b[3]");
}

#[test]
fn nothing_more_is_destroyed_for_a_replacement_that_cannot_finish() {
    assert_eq!(apply_edit(DEPENDENT, 1, Some("-b[0]")), "-b[0] -b[1]");
}
