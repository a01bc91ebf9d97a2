//! The ways to give consent, and to do without it.

use firma_model::ConsentKind;

use crate::causes::upgrade;
use crate::harness::World;

const PAIR: &str = r#"
    resource "thing" "a" { name = "one" }
    resource "thing" "b" { parent = thing.a.id }
    resource "thing" "other" { size = "small" }"#;

#[test]
fn a_refusal_comes_before_the_first_change_and_the_plan_foretells_it() {
    for mut w in World::applied(PAIR) {
        w.drift("a", "name", r#""x""#).edit("small", "large");
        assert_eq!(w.plan("").succeeds().plan().guard.refusals.len(), 1);
        let before = w.file();
        w.apply("").is_refused("drift:a").says("Nothing was changed");
        assert_eq!(w.file(), before);
    }
}

#[test]
fn each_way_forward_works_as_printed() {
    let ways = [
        ("To allow it", "-b -a +a +b ~other"),
        ("To keep the object", "~other"),
        ("To apply the rest", "~other"),
    ];
    for (purpose, calls) in ways {
        for mut w in World::applied(PAIR) {
            let way = w.drift("a", "name", r#""x""#).edit("small", "large").apply("").way(purpose);
            w.apply(&way).does_all(calls);
        }
    }
    for mut w in World::applied(PAIR) {
        let run = w.drift("a", "name", r#""x""#).apply("");
        assert_eq!(run.way("To settle it in the configuration"), r#"set name to "x""#);
        w.edit("one", "x").apply("").is_idle();
        w.write("firma.hcl", &run.way("To allow it for good, in firma.hcl"));
        w.drift("a", "name", r#""y""#).apply("").does("-b -a +a +b");
    }
}

#[test]
fn safe_remediations_come_first_and_the_others_state_their_risk() {
    for mut w in World::applied(PAIR) {
        let run = w.drift("a", "name", r#""x""#).vanish("other").apply("");
        for refusal in &run.is_refused("drift:a recreate:other").plan().guard.refusals {
            let (first_flag, risk) = match refusal.kind {
                ConsentKind::Drift => ("-keep=", "data is lost"),
                _ => ("-adopt=", "duplicate"),
            };
            let remediations = &refusal.remediations;
            assert!(remediations[0].instructions.starts_with(first_flag), "{remediations:?}");
            let mut risky =
                remediations.iter().skip_while(|way| !way.instructions.contains("allow"));
            assert_eq!(risky.clone().count(), 2);
            assert!(risky.all(|way| way.purpose.contains(risk)), "{remediations:?}");
        }
        run.never_says("To keep all").says(
            "To apply all the rest: -exclude=thing.a -exclude=thing.other\n  To allow all of it (",
        );
    }
}

#[test]
fn consent_is_saved_with_a_plan_or_given_later() {
    for mut w in World::applied(PAIR) {
        let plan = w.drift("a", "name", r#""x""#).plan("-allow=drift");
        w.apply_saved(plan, "").does("-b -a +a +b");
        let plan = w.drift("a", "name", r#""x""#).plan("");
        w.apply_saved(plan, "-allow=all:thing.a").does("-b -a +a +b");
    }
}

#[test]
fn consent_covers_its_kind_and_its_addresses_alone() {
    for mut w in World::applied(r#"resource "thing" "a" { count = 2; name = "one" }"#) {
        w.vanish("a[0]").drift("a[1]", "name", r#""x""#);
        w.apply("-allow=recreate:thing.a[1] -allow=drift:thing.a[0]")
            .is_refused("recreate:a[0] drift:a[1]");
        w.apply("-allow=recreate").is_refused("drift:a[1]");
        w.apply("-allow=recreate:thing.a -allow=drift:thing.*").does_all("+a[0] -a[1] +a[1]");
    }
}

#[test]
fn consent_for_an_object_covers_what_follows_from_it() {
    let hcl = format!("{PAIR}\nresource \"thing\" \"c\" {{ parent = thing.b.id }}")
        .replace("thing.a.id", "thing.a.ip");
    for mut w in World::applied(&hcl) {
        let way = w.drift("a", "ip", r#""moved""#).apply("").way("To allow it");
        assert_eq!(way, "-allow=drift:thing.b");
        w.apply(&way).does("-c -b +b +c");
    }
}

#[test]
fn a_guard_that_only_warns_lets_it_through() {
    for mut w in World::applied(PAIR) {
        w.write("firma.hcl", r#"guard = "warn""#).drift("a", "name", r#""x""#);
        w.apply("-guard=enforce").is_refused("drift:a");
        w.apply("").does("-b -a +a +b").says("needs consent");
    }
}

#[test]
fn what_was_kept_stays_until_it_is_edited() {
    for mut w in World::applied(PAIR) {
        w.drift("a", "name", r#""x""#).apply("-keep=thing.a").is_idle();
        w.apply("").is_idle().says(r#"set name to "x""#);
        w.edit("one", "two").apply("").does("-b -a +a +b");
        upgrade(&mut w.cloud());
        w.apply("-keep=thing.*").is_idle();
        w.apply("").is_idle();
    }
}

#[test]
fn to_keep_an_object_keeps_those_that_read_the_kept_path() {
    for mut w in World::applied(&PAIR.replace("thing.a.id", "thing.a.name")) {
        w.drift("a", "name", r#""x""#).apply("-keep=thing.a").is_idle();
        w.apply("").is_idle();
        w.edit("one", "two").apply("").does("-b -a +a +b");
    }
}

#[test]
fn a_standing_keep_answers_drift_and_never_the_unproven() {
    for mut w in World::applied(PAIR) {
        w.write("firma.hcl", r#"keep { addresses = ["thing.a"] }"#);
        w.drift("a", "name", r#""x""#).apply("").is_idle();
        w.apply("").is_idle().is_quiet();
        w.edit("one", "two").apply("").does("-b -a +a +b");
        w.forget_record().edit(r#"name = "two""#, "").apply("").is_refused("unproven:a");
        w.apply("-keep=thing.a").is_idle();
    }
}

#[test]
fn a_flag_that_matches_nothing_is_named() {
    for mut w in World::applied(PAIR) {
        w.apply("-keep=thing.typo").is_idle().says("-keep matches nothing: thing.typo");
        w.apply("-adopt=thing.typo=id").is_idle().says("-adopt matches nothing: thing.typo");
        w.apply("-adopt=thing.a=id").is_idle().says("-adopt matches nothing: thing.a");
    }
}
