//! Objects that are gone, cut off, or alive under a new id.

use crate::harness::{Failure, World, set};

const FAMILY: &str = r#"
    variable "region" { default = "east" }
    provider "thing" { region = var.region }
    resource "thing" "a" { name = "one"; size = "small"; image = "os-${var.region}" }
    resource "thing" "b" { parent = thing.a.id }"#;

const SINGLE: &str = r#"resource "thing" "a" { name = "one"; link = "cluster" }"#;
const RULE: &str = r#"rediscover "thing" { command = ["list", self.link]; match = ["name"] }"#;

/// The cloud swaps `a` for a successor.
fn swap(w: &mut World) -> String {
    let lost = w.real("a").unwrap();
    w.vanish("a").cloud().add(&lost)
}

#[test]
fn a_vanished_object_is_created_again_only_with_consent() {
    for mut w in World::applied(FAMILY) {
        w.vanish("a").apply("").is_refused("recreate:a").because("a", "vanished");
        assert!(w.id("a").is_some());
        w.edit("small", "large").apply("").is_refused("recreate:a");
        w.apply("-allow=recreate:thing.a").does("-b +a +b");
    }
}

#[test]
fn consent_covers_the_vanished_objects_that_read_it() {
    for mut w in World::applied(FAMILY) {
        w.vanish("a").vanish("b").apply("-allow=recreate:thing.b").is_refused("recreate:a");
        w.apply("-allow=recreate:thing.a").does("+a +b");
    }
}

#[test]
fn later_consent_covers_those_that_read_a_whole_resource_and_lists_no_pairs() {
    let hcl = r#"
        resource "thing" "a" { count = 2 }
        resource "thing" "b" { count = 2; link = join(",", thing.a[*].id) }
        resource "thing" "c" { link = thing.b[0].id }"#;
    for mut w in World::applied(hcl) {
        w.vanish("a[1]").vanish("b[0]").vanish("b[1]").vanish("c");
        let plan = w.plan("");
        assert!(plan.plan().guard.refusals.iter().all(|it| it.upstream_addrs.is_empty()));
        let run = w.apply_saved(plan, "-allow=recreate:thing.a[0] -allow=recreate:thing.b[0]");
        run.fails_after("").says("thing.a[1] needs").says("thing.b[1] needs");
        run.never_says("thing.c needs");
        w.apply_saved(w.plan(""), "-allow=recreate:thing.a[1]").does_all("+a[1] +b[0] +b[1] +c");
    }
}

#[test]
fn it_is_excused_where_it_would_have_been_replaced_anyway() {
    for mut w in World::applied(FAMILY) {
        w.vanish("b").apply("-replace=thing.b").does("+b").says("thing.b was gone");
        w.taint("b").vanish("b").apply("").does("+b").says("thing.b was gone");
        w.vanish("a").vanish("b").edit("one", "two").apply("").does("+a +b");
        w.forget_record().vanish("a").edit("two", "three").apply("").does("-b +a +b");
    }
}

#[test]
fn a_wrong_region_excuses_nothing() {
    for mut w in World::applied(FAMILY) {
        w.var("region", r#""west""#).apply("").is_refused("recreate:a recreate:b");
    }
}

#[test]
fn a_phantom_excuses_nothing() {
    for mut w in World::applied_to(|it| it.defaults("image", r#""os""#), SINGLE) {
        w.apply("").is_idle();
        w.vanish("a").apply("").is_refused("recreate:a");
    }
}

#[test]
fn a_secret_that_the_state_lacks_excuses_nothing() {
    for secret in ["password", "token"] {
        for mut w in World::applied(&format!(r#"resource "thing" "a" {{ {secret} = "s" }}"#)) {
            w.forget_record().vanish("a").apply("-refresh-only").does("");
            w.apply("").is_refused("recreate:a");
        }
    }
}

#[test]
fn a_refresh_remembers_what_is_gone_for_as_long_as_it_is_wanted() {
    for mut w in World::applied(SINGLE) {
        w.vanish("a").apply("-refresh-only").does("");
        assert_eq!(w.id("a"), None);
        w.apply("").is_refused("recreate:a");
        w.edit("\"a\"", "\"z\"").write("moved.tf", "moved { from = thing.a; to = thing.z }");
        w.apply("").is_refused("recreate:z");
        w.write("main.tf", "").write("moved.tf", "").apply("").does("");
        w.write("main.tf", &SINGLE.replace("\"a\"", "\"z\"")).apply("").does("+z");
        w.vanish("z").apply("-refresh-only").does("");
        w.edit("one", "two").apply("").does("+z");
    }
}

#[test]
fn a_create_that_was_cut_off_needs_consent_and_one_that_failed_does_not() {
    for mut w in World::each(SINGLE) {
        w.cloud().fail("+a", Failure::Refused);
        w.apply("").fails_after("+a");
        w.cloud().fail("+a", Failure::Silent);
        w.apply("").fails_after("+a");
        w.apply("").is_refused("recreate:a").says("cut off");
        let id = w.cloud().objects.keys().next().unwrap().clone();
        w.apply(&format!("-adopt=thing.a={id}")).does("");
        w.apply("").is_idle();
    }
}

#[test]
fn an_adoption_reaches_the_state_only_by_an_apply() {
    for mut w in World::applied(SINGLE) {
        let (lost, id) = (w.id("a"), swap(&mut w));
        assert!(w.plan(&format!("-adopt=thing.a={id}")).change("a").metadata.adopted);
        assert_eq!(w.id("a"), lost);
        w.apply("-adopt=thing.a=typo").fails_after("");
        w.apply(&format!("-adopt=thing.a={id}")).does("");
        assert_eq!(w.id("a"), Some(id));
        w.edit("one", "two").apply("").does("-a +a");
    }
}

#[test]
fn an_adopted_object_is_not_replaced_nor_taken_from_another_address() {
    for mut w in World::applied(FAMILY) {
        let (other, unlike) = (w.id("b").unwrap(), set(&w.real("a").unwrap(), "name", r#""x""#));
        w.vanish("a")
            .apply(&format!("-adopt=thing.a={other}"))
            .fails_after("")
            .says("another address");
        let id = w.cloud().add(&unlike);
        w.cloud().objects.get_mut(&id).unwrap().region = Some("east".into());
        w.apply(&format!("-adopt=thing.a={id}")).is_refused("unproven:a");
    }
}

#[test]
fn a_rule_adopts_the_one_candidate_that_agrees() {
    for mut w in World::applied(&format!("{SINGLE}\n{}", SINGLE.replace("\"a\"", "\"twin\""))) {
        let stranger = set(&w.real("a").unwrap(), "name", r#""x""#);
        w.cloud().add(&stranger);
        let id = swap(&mut w);
        w.write("firma.hcl", RULE).apply("").does("");
        assert_eq!(w.id("a"), Some(id));
        w.apply("").is_idle();
        assert_eq!(w.cloud().commands, [["list", "cluster"]]);
    }
}

#[test]
fn with_no_sure_successor_the_object_stays_vanished() {
    for mut w in World::applied(SINGLE) {
        let lost = w.write("firma.hcl", RULE).real("a").unwrap();
        w.vanish("a").apply("").is_refused("recreate:a").says("none agrees on name");
        w.cloud().add(&lost);
        w.cloud().add(&lost);
        w.apply("").is_refused("recreate:a").says("Several candidates");
        w.cloud().output = Some(Err("exited with status 2".into()));
        w.apply("").is_refused("recreate:a").says("exited with status 2");
    }
}

#[test]
fn a_refusal_suggests_the_successors_that_the_provider_lists() {
    for mut w in World::applied_to(|it| it.can_list = true, SINGLE) {
        let id = swap(&mut w);
        let way = w.apply("").way("To track a likely successor");
        w.apply(&way).does("");
        assert_eq!(w.id("a"), Some(id));
    }
}
