//! Objects that change between a saved plan and its apply.

use firma_engine::Runtime;
use firma_model::{Event, Observer, OperationKind};
use parking_lot::Mutex;

use crate::harness::{MemoryJournal, Run, World};

const SERVER: &str = r#"
    resource "thing" "a" {
      name = "one"
      size = "small"
      link = "first"
      tags = { team = "web" }
      lifecycle { ignore_changes = [disk, tags["scanned"]] }
    }"#;

/// Each world with a plan that replaces `old` by `new` in [`SERVER`].
fn plan_edit(old: &'static str, new: &'static str) -> impl Iterator<Item = (World, Run)> {
    World::applied(SERVER).map(move |mut world| {
        let plan = world.edit(old, new).plan("");
        (world, plan)
    })
}

fn clone_plan(run: &Run) -> Run {
    let (diagnostics, calls, reads) = Default::default();
    Run { plan: run.plan.clone(), diagnostics, calls, reads }
}

#[test]
fn edit_to_a_changed_argument_needs_consent() {
    for (mut world, plan) in plan_edit("small", "large") {
        world.drift("a", "size", r#""hotfix""#);
        let refused = world.apply_saved(clone_plan(&plan), "");
        refused
            .is_refused("drift:a")
            .says(r#"was "small", is now "hotfix", and would become "large""#);
        let flag = &refused.plan().guard.refusals[0].remediations[1].instructions;
        world.apply_saved(plan, flag).does("~a").is_quiet();
        assert_eq!(world.attribute("a", "size"), r#""large""#);
    }
}

#[test]
fn warn_mode_reports_the_edit_and_continues() {
    for mut world in World::applied(SERVER) {
        let plan = world.edit("small", "large").plan("-guard=warn");
        world.drift("a", "size", r#""hotfix""#).apply_saved(plan, "").does("~a").says("hotfix");
    }
}

#[test]
fn plan_made_without_refresh_reads_nothing_first() {
    for mut world in World::applied(SERVER) {
        let plan = world.edit("small", "large").plan("-refresh=false");
        let run = world.drift("a", "size", r#""hotfix""#).apply_saved(plan, "");
        assert_eq!(run.does("~a").reads, ["a"]);
    }
}

#[test]
fn argument_that_already_has_its_planned_value_needs_no_consent() {
    for (mut world, plan) in plan_edit("small", "large") {
        world.drift("a", "size", r#""large""#).apply_saved(plan, "").does("").is_quiet();
        world.apply("").is_idle();
    }
}

#[test]
fn ignored_and_computed_attributes_keep_their_current_values() {
    for (mut world, plan) in plan_edit("web", "api") {
        world.drift("a", "tags", r#"{"team":"web","scanned":"yes"}"#);
        world.drift("a", "disk", r#"[{"size":"9"}]"#).drift("a", "group_ids", r#"["scaled"]"#);
        world.apply_saved(plan, "").does("~a").is_quiet();
        assert_eq!(world.attribute("a", "tags"), r#"{"scanned":"yes","team":"api"}"#);
        assert_eq!(world.attribute("a", "group_ids"), r#"["scaled"]"#);
        assert!(world.apply("").is_idle().plan().drift.is_empty(), "the state has a stale value");
    }
}

#[test]
fn edit_to_another_argument_is_preserved_and_stays_drift() {
    for (mut world, plan) in plan_edit("small", "large") {
        world.drift("a", "link", r#""hotfix""#).drift("a", "name", r#""renamed""#);
        world.apply_saved(plan, "").does("~a").is_quiet();
        assert_eq!(world.attribute("a", "link"), r#""hotfix""#);
        world.apply("").is_refused("drift:a");
    }
}

#[test]
fn dependents_get_the_planned_value_and_outputs_the_current_one() {
    let hcl = r#"
        resource "thing" "a" { size = "small" }
        resource "thing" "b" { name = thing.a.ip; size = "small" }
        output "ip" { value = thing.a.ip }"#;
    for mut world in World::applied(hcl) {
        let plan = world.edit("small", "large").plan("");
        world.drift("a", "ip", r#""moved""#).apply_saved(plan, "").does("~a ~b").is_quiet();
        assert_eq!(world.file()["outputs"]["ip"]["value"], "moved");
        world.apply("").is_refused("drift:b");
    }
}

#[test]
fn refusal_hides_sensitive_values() {
    let hcl = r#"resource "thing" "a" { size = sensitive("small") }"#;
    for mut world in World::applied(hcl) {
        let plan = world.edit("small", "large").plan("");
        let run = world.drift("a", "size", r#""hotfix""#).apply_saved(plan, "");
        run.is_refused("drift:a").never_says("small").never_says("large").never_says("hotfix");
        run.says("The sensitive value of size has changed.").never_says("a sensitive value");
    }
}

#[test]
fn destroy_or_replacement_needs_consent_for_any_edited_argument() {
    for (flags, calls) in [("-destroy", "-a"), ("-replace=thing.a", "-a +a")] {
        for mut world in World::applied(SERVER) {
            let plan = world.plan(flags);
            world.drift("a", "link", r#""hotfix""#);
            world.apply_saved(clone_plan(&plan), "").is_refused("drift:a");
            world.apply_saved(plan, "-allow=drift").does(calls);
        }
    }
}

#[test]
fn removal_is_not_stopped_by_ignored_or_computed_attributes() {
    for (mut world, plan) in plan_edit(SERVER, "") {
        world.drift("a", "tags", r#"{"team":"web","scanned":"yes"}"#).drift(
            "a",
            "zone",
            r#""south""#,
        );
        world.drift("a", "ip", r#""moved""#).apply_saved(plan, "").does("-a").is_quiet();
    }
}

#[test]
fn replacement_that_an_edit_made_needless_needs_consent() {
    for (mut world, plan) in plan_edit("one", "two") {
        world.drift("a", "name", r#""two""#).apply_saved(plan, "").is_refused("drift:a");
    }
}

#[test]
fn deleted_object_stops_an_update_and_skips_a_destroy() {
    for (mut world, plan) in plan_edit("small", "large") {
        let replacement = world.plan("-replace=thing.a");
        let run = world.vanish("a").apply_saved(plan, "-allow=drift");
        run.fails_after("").says("thing.a was deleted after the plan was made");
        world.apply_saved(replacement, "").does("+a").says("Its destroy is skipped");
    }
}

#[test]
fn destroy_that_finds_none_of_two_objects_needs_consent() {
    for mut world in World::applied(r#"resource "thing" "a" { count = 2 }"#) {
        let plan = world.plan("-destroy");
        world.cloud().objects.clear();
        world.apply_saved(clone_plan(&plan), "").is_refused("forget:a[0] forget:a[1]");
        world.apply_saved(plan, "-allow=forget").does("");
        assert_eq!(world.id("a[0]"), None);
    }
}

#[test]
fn destroy_that_finds_one_of_its_objects_needs_no_consent() {
    for mut world in World::applied(r#"resource "thing" "a" { count = 3 }"#) {
        let plan = world.plan("-destroy");
        world.vanish("a[0]").vanish("a[1]");
        world.apply_saved(plan, "").does("-a[2]").says("thing.a[0] was not found");
    }
}

#[test]
fn skipped_destroy_is_reported_as_a_forget() {
    #[derive(Default)]
    struct OperationRecorder(Mutex<Vec<OperationKind>>);

    impl Observer for OperationRecorder {
        fn observe(&self, event: Event) {
            if let Event::Finished { operation, .. } = event {
                self.0.lock().push(operation.kind);
            }
        }
    }

    for (mut world, run) in plan_edit(SERVER, "") {
        let (mut plan, recorder) = (run.plan.unwrap(), OperationRecorder::default());
        world.vanish("a").running(|runtime| {
            assert!(!firma_engine::refresh_saved_plan(&mut plan, runtime).has_errors());
            let runtime = Runtime { observer: &recorder, ..*runtime };
            firma_engine::apply(&plan, &MemoryJournal::default(), &runtime).unwrap();
        });
        assert_eq!(*recorder.0.lock(), [OperationKind::Forget]);
    }
}

#[test]
fn missing_object_with_a_rediscover_rule_needs_a_new_plan_or_consent() {
    let rule = r#"rediscover "thing" { command = ["list"]; match = ["name"] }"#;
    for (flags, replanned_calls, consented_calls) in
        [("-destroy", "-a", ""), ("-replace=thing.a", "-a +a", "+a")]
    {
        for has_consent in [false, true] {
            for mut world in World::applied(SERVER) {
                let plan = world.write("firma.hcl", rule).plan(flags);
                let object = world.real("a").unwrap();
                let successor_id = world.vanish("a").cloud().add(&object);
                world.cloud().output = Some(Ok(successor_id.clone()));
                let refused = world.apply_saved(clone_plan(&plan), "");
                refused.is_refused("forget:a").says("make a new plan");
                if has_consent {
                    world.apply_saved(plan, &refused.way("To allow it")).does(consented_calls);
                } else {
                    world.apply(flags).does(replanned_calls);
                }
                assert_eq!(world.cloud().objects.contains_key(&successor_id), has_consent);
            }
        }
    }
}

#[test]
fn failed_read_stops_the_apply_unless_drift_is_allowed() {
    for (mut world, plan) in plan_edit(SERVER, "") {
        world.cloud().unreadable.push("a");
        world.apply_saved(clone_plan(&plan), "").fails_after("").says("access denied");
        world.apply_saved(plan, "-allow=drift").does("-a").says("not checked for drift");
    }
}

#[test]
fn dependent_deleted_before_the_apply_is_not_blamed_on_it() {
    let hcl = format!("{SERVER}\nresource \"thing\" \"b\" {{ link = thing.a.id }}");
    for mut world in World::applied(&hcl) {
        let plan = world.edit("small", "large").plan("");
        world.vanish("b").apply_saved(plan, "").does("~a").is_quiet();
        world.apply("").is_refused("recreate:b");
    }
}
