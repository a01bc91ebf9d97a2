//! Many instances that each take one value from an expression which reads many objects.

use crate::harness::{Run, World};

/// Enough that no reader looks at all of them.
const SIZE: usize = 70;

/// Ways for `b[i]` to take the attribute `X` of `m[i].a` or `a[i]`, as an expression and its use.
const SHAPES: [(&str, &str); 6] = [
    ("thing.a[*].X", "element(local.all, I)"),
    ("module.m[*].X", "element(local.all, I)"),
    ("[for i in range(var.n) : thing.a[i].X]", "local.all[I]"),
    ("{for i, m in module.m : i => m.X}", "local.all[tostring(I)]"),
    ("{for i in range(var.n) : i => module.m[i].X}", "lookup(local.all, I, null)"),
    ("flatten([for i in range(var.n) : [thing.a[i].X]])", r#""at-${local.all[I]}""#),
];

/// Each shape, applied, with the name of its sources. `b[i]` reads the last but `i` of them, so that
/// its own key is no help.
fn stacks(size: usize, attribute: &str) -> impl Iterator<Item = (World, fn(usize) -> String)> {
    SHAPES.into_iter().map(move |(all, one)| {
        let (block, source): (_, fn(usize) -> String) = match all.contains("module") {
            true => (r#"module "m" { source = "./m""#, |i| format!("module.m[{i}].thing.a")),
            false => (r#"resource "thing" "a" { size = "small""#, |i| format!("thing.a[{i}]")),
        };
        let (all, one) = (all.replace('X', attribute), one.replace('I', "var.n - 1 - count.index"));
        let hcl = format!(
            r#"
            variable "n" {{ default = {size} }}
            variable "name" {{ default = "one" }}
            {block}; count = var.n; name = var.name }}
            locals {{ all = {all} }}
            resource "thing" "b" {{ count = var.n; image = {one} }}"#
        );
        let module = format!(
            r#"
            variable "name" {{}}
            resource "thing" "a" {{ name = var.name }}
            output "{attribute}" {{ value = thing.a.{attribute} }}"#
        );
        let mut w = World::each(&hcl).next().unwrap();
        w.write("m/main.tf", &module).apply("").succeeds();
        (w, source)
    })
}

fn upstream(run: &Run, name: &str) -> Vec<String> {
    let causes = run.change(name).metadata.causes.iter();
    causes.filter_map(|it| Some(it.upstream.as_ref()?.to_string())).collect()
}

#[test]
fn a_reader_has_the_cause_of_the_object_that_it_takes_and_no_other() {
    for (mut w, source) in stacks(SIZE, "id") {
        let run = w.var("name", r#""two""#).plan("");
        for i in 0..SIZE {
            assert_eq!(upstream(&run, &format!("b[{i}]")), [source(SIZE - 1 - i)]);
        }
    }
}

#[test]
fn drift_in_one_object_is_not_excused_by_the_replacement_of_others() {
    for size in [2, 12, SIZE] {
        // A lookup in a map that is partly unknown is unknown, so there the apply decides.
        for (mut w, source) in stacks(size, "ip").enumerate().filter(|it| it.0 != 4).map(|it| it.1)
        {
            w.drift(&source(size - 1), "ip", r#""10.9.9.9""#);
            let others: Vec<_> = (0..size - 1).map(|i| format!("-replace={}", source(i))).collect();
            w.apply(&others.join(" ")).is_refused("drift:b[0]");
        }
    }
}

#[test]
fn a_reader_of_all_has_few_causes_and_keeps_the_one_that_was_asked_for() {
    let hcl = format!(
        r#"
        resource "thing" "a" {{ count = {SIZE} }}
        resource "thing" "b" {{ image = md5(join(",", [for i in range({SIZE}) : thing.a[i].ip])) }}"#
    );
    for mut w in World::applied(&hcl) {
        for i in 0..SIZE - 1 {
            w.drift(&format!("a[{i}]"), "ip", r#""moved""#);
        }
        w.apply("").is_refused("drift:b");
        let last = format!("thing.a[{}]", SIZE - 1);
        let causes = upstream(w.apply(&format!("-replace={last}")).succeeds(), "b");
        assert!(causes.contains(&last) && causes.len() < 10, "{causes:?}");
    }
}

#[test]
fn an_element_is_followed_through_merge_and_a_condition() {
    let each = r#"{for k in ["x", "y"] : k => thing.a[k].endpoint}"#;
    for all in [format!("merge({each}, {{}})"), format!("true ? tomap({each}) : {{}}")] {
        let hcl = format!(
            r#"
            resource "thing" "a" {{ for_each = toset(["x", "y"]); size = "small" }}
            resource "thing" "b" {{ for_each = {all}; image = each.value }}"#
        );
        for mut w in World::applied(&hcl) {
            w.edit("small", "large")
                .apply(r#"-replace=thing.a["y"]"#)
                .does_all(r#"~a["x"] -a["y"] +a["y"] -b["y"] +b["y"]"#);
        }
    }
}

#[test]
fn module_instances_that_are_given_large_values_each_get_their_own() {
    let hcl = r#"
        locals { all = [for tag in ["x", "y"] : {for i in range(300) : i => "${tag}${i}"}] }
        module "m" { source = "./m"; count = 4; all = local.all[floor(count.index / 2)] }"#;
    let module = r#"
        variable "all" { type = map(string) }
        resource "thing" "a" { name = [for name in var.all : upper(name)][0] }"#;
    for mut w in World::each(hcl) {
        w.write("m/main.tf", module).apply("").succeeds();
        let names = [0, 1, 2, 3].map(|i| w.attribute(&format!("module.m[{i}].thing.a"), "name"));
        assert_eq!(names.join(" "), r#""X0" "X0" "Y0" "Y0""#);
    }
}

#[test]
fn drift_is_found_behind_the_last_of_many_modules() {
    let hcl = format!(
        r#"
        module "m" {{ source = "./m"; count = {SIZE} }}
        resource "thing" "b" {{ image = md5(join(",", [for i in range({SIZE}) : module.m[i].all])) }}"#
    );
    let module = r#"
        resource "thing" "a" { count = 9 }
        output "all" { value = join(",", thing.a[*].ip) }"#;
    let mut w = World::each(&hcl).next().unwrap();
    w.write("m/main.tf", module).apply("").succeeds();
    for i in 0..SIZE {
        w.drift(&format!("module.m[{i}].thing.a[8]"), "ip", r#""moved""#);
    }
    assert_eq!(upstream(w.apply("").is_refused("drift:b"), "b").len(), SIZE);
}

#[test]
fn drift_does_not_hold_back_many_edits_under_a_hash() {
    let hcl = format!(
        r#"
        resource "thing" "key" {{}}
        resource "thing" "a" {{ count = {SIZE}; size = "small" }}
        locals {{ both = "${{thing.key.ip}}-${{md5(join(",", [for i in range({SIZE}) : thing.a[i].size]))}}" }}
        resource "thing" "b" {{ image = local.both }}"#
    );
    for mut w in World::applied(&hcl) {
        let before = w.id("b");
        w.drift("key", "ip", r#""moved""#).edit("small", "large").apply("").succeeds();
        assert_ne!(w.id("b"), before);
    }
}

#[test]
fn a_reader_goes_before_the_one_of_many_that_turns_out_replaced() {
    let readers = [
        r#"image = md5(join(",", thing.a[*].id))"#,
        "groups = thing.a[*].id",
        "groups = thing.a[*].zone",
        "image = thing.list.link",
    ];
    for reader in readers {
        let hcl = format!(
            r#"
            resource "thing" "key" {{ size = "small" }}
            resource "thing" "a" {{
              count = {SIZE}
              image = count.index == 68 ? thing.key.revision : thing.key.endpoint
            }}
            resource "thing" "list" {{ link = thing.a[68].id }}
            resource "thing" "b" {{ {reader}; depends_on = [thing.list] }}"#
        );
        for mut w in World::applied(&hcl) {
            w.edit("small", "large").apply("").does("~key -b -a[68] +a[68] ~list +b");
            w.apply("").is_idle();
        }
    }
}

#[test]
fn a_key_that_names_no_instance_leads_to_no_output() {
    let hcl = r#"
        variable "v" { default = "one" }
        module "a" { source = "./m"; x = try(module.b["none"].early, var.v) }
        module "b" { source = "./m"; for_each = toset(["k"]); x = module.a.late }
        resource "thing" "r" { name = module.b["k"].late }"#;
    let module = r#"
        variable "x" {}
        output "early" { value = "e" }
        output "late" { value = join("", [var.x, var.x, var.x, var.x, var.x, var.x, var.x, var.x, var.x]) }"#;
    for mut w in World::each(hcl) {
        w.write("m/main.tf", module).apply("").succeeds();
        w.var("v", r#""two""#).apply("").does("-r +r").because("r", "input");
    }
}

#[test]
fn readers_under_a_hash_go_only_with_the_parent_of_their_own_key() {
    let hcl = format!(
        r#"
        resource "thing" "key" {{ size = "small" }}
        resource "thing" "a" {{
          count = {SIZE}
          image = count.index == 68 ? thing.key.revision : thing.key.endpoint
        }}
        resource "thing" "b" {{ count = {SIZE}; image = md5(element(thing.a[*].id, count.index)) }}"#
    );
    for mut w in World::applied(&hcl) {
        w.edit("small", "large").apply("").does("~key -b[68] -a[68] +a[68] +b[68]");
    }
}
