//! A state file that is missing, while its newest snapshot has objects.

use firma_state::LastSnapshot;

use crate::harness::World;

const PAIR: &str = r#"
    resource "thing" "a" { name = "one"; password = "hunter2" }
    resource "thing" "b" { parent = thing.a.id }"#;

fn delete_state(world: &mut World, is_outdated: bool) -> &mut World {
    let snapshot = LastSnapshot { state: std::mem::take(&mut world.state), is_outdated };
    world.state =
        world.running(|runtime| firma_engine::replace_missing_state(snapshot, runtime.providers));
    world
}

#[test]
fn objects_of_the_snapshot_are_created_again_only_with_consent() {
    for mut w in World::applied(PAIR) {
        let run = delete_state(&mut w, false).apply("");
        run.is_refused("recreate:a recreate:b").says("still finds it").never_says("hunter2");
        assert_eq!(
            run.plan().guard.refusals[0].remediations[0].instructions,
            "firma state restore 0"
        );
        w.apply("-refresh-only").does("");
        assert!(!w.file().to_string().contains("hunter2"));
        w.edit("one", "two").apply("").is_refused("recreate:a recreate:b").says("state restore");
        w.apply("-allow=recreate").does("+a +b");
        assert!(w.state.record.vanished.is_empty());
    }
}

#[test]
fn objects_of_the_snapshot_are_forgotten_only_with_consent() {
    for mut w in World::applied(PAIR) {
        let run = delete_state(&mut w, false).apply("-destroy");
        run.is_refused("forget:a forget:b").says("state restore");
        w.write("main.tf", "").apply("").is_refused("forget:a forget:b").says("state restore");
        w.apply("-allow=forget").does("");
    }
}

#[test]
fn import_block_tracks_an_object_of_the_snapshot_again() {
    for mut w in World::applied(r#"resource "thing" "a" {}"#) {
        let id = w.id("a").unwrap();
        w.write("import.tf", &format!(r#"import {{ to = thing.a; id = "{id}" }}"#));
        delete_state(&mut w, false).apply("").does("");
        assert_eq!(w.id("a"), Some(id));
    }
}

#[test]
fn outdated_snapshot_counts_only_for_objects_that_still_exist() {
    for mut w in World::applied(PAIR) {
        delete_state(w.vanish("b"), true).apply("").is_refused("recreate:a").says("a later apply");
        w.cloud().objects.clear();
        w.apply("").does("+a +b");
    }
}

#[test]
fn snapshot_of_only_random_values_needs_no_flag() {
    for mut w in World::applied(r#"resource "random_id" "a" {}"#) {
        delete_state(&mut w, false).apply("").does("+random_id.a").is_quiet();
    }
}

const GENERATED: &str = r#"
    resource "random_id" "secret" { password = "hunter2" }
    resource "thing" "a" { size = random_id.secret.id }"#;

#[test]
fn adoption_rotates_no_generated_value_without_consent() {
    for type_name in ["random_id", "tls_private_key"] {
        for is_outdated in [false, true] {
            for mut w in World::applied(&GENERATED.replace("random_id", type_name)) {
                let adopt = format!("-adopt=thing.a={}", w.id("a").unwrap());
                let run = delete_state(&mut w, is_outdated).apply(&adopt);
                run.is_refused(&format!("recreate:{type_name}.secret")).says("state restore");
                run.because(&format!("{type_name}.secret"), "vanished");
                assert!(!w.file().to_string().contains("hunter2"));
                w.apply(&format!("{adopt} {}", run.way("To allow it")))
                    .does(&format!("+{type_name}.secret ~a"));
                assert!(w.state.record.vanished.is_empty());
            }
        }
    }
}

#[test]
fn generated_value_needs_consent_until_it_is_imported() {
    for mut w in World::applied(GENERATED) {
        let (id, secret_id) = (w.id("a").unwrap(), w.id("random_id.secret").unwrap());
        delete_state(&mut w, false).apply("-refresh-only").does("");
        w.import("a", &id).apply("").is_refused("recreate:random_id.secret");
        w.write("import.tf", &format!(r#"import {{ to = random_id.secret; id = "{secret_id}" }}"#));
        w.apply("").does("");
        assert!(w.state.record.vanished.is_empty());
    }
}

#[test]
fn generated_value_of_a_destroyed_snapshot_needs_no_flag() {
    for mut w in World::applied(GENERATED) {
        delete_state(w.vanish("a"), true).apply("").does("+random_id.secret +a");
    }
}
