//! The kinds of graph.

use crate::harness::Stack;

const CHAIN: &str = r#"
    resource "terraform_data" "base" { triggers_replace = 1 }
    resource "terraform_data" "top" { triggers_replace = terraform_data.base.id }"#;

/// The arrows that a command draws, with short names.
fn arrows(stack: &Stack, command: &str) -> Vec<String> {
    let dot = stack.firma(command).succeeds().stdout;
    let short = dot.replace("[root] ", "").replace("terraform_data.", "").replace(['"', '\t'], "");
    short.lines().filter(|line| line.contains(" -> ")).map(Into::into).collect()
}

/// Whether arrows lead from one node to another.
fn waits_for(arrows: &[String], from: &str, to: &str) -> bool {
    let mut next = arrows.iter().filter_map(|arrow| arrow.strip_prefix(from)?.strip_prefix(" -> "));
    next.any(|next| next == to || waits_for(arrows, next, to))
}

#[test]
fn a_saved_plan_is_drawn_in_the_order_of_its_apply() {
    let stack = Stack::new(CHAIN);
    stack.apply();
    stack.edit("main.tf", "= 1", "= 2");
    stack.firma("plan -out=saved").succeeds();
    let drawn = arrows(&stack, "graph -plan=saved");
    for pair in ["top", "base", "base (destroy)", "top (destroy)"].windows(2) {
        assert!(waits_for(&drawn, pair[0], pair[1]), "{pair:?} in {drawn:#?}");
        assert!(!waits_for(&drawn, pair[1], pair[0]), "{pair:?} in {drawn:#?}");
    }
    assert_eq!(arrows(&stack, "graph -plan=saved -type=plan"), arrows(&stack, "graph"));
}

#[test]
fn the_state_gives_the_order_of_a_destroy_and_the_orphans() {
    let stack = Stack::new(CHAIN);
    stack.apply();
    assert_eq!(arrows(&stack, "graph -type=plan-destroy"), ["base (destroy) -> top (destroy)"]);
    stack.edit("main.tf", "\"top\"", "\"other\"");
    let run = stack.firma("graph -type=plan-refresh-only -module-depth=1").succeeds();
    run.says("terraform_data.top (orphan)").never_says("base (orphan)");
    stack.firma("graph -type=apply").succeeds().says("Give -plan=FILE");
}

#[test]
fn only_arrows_in_a_cycle_are_coloured() {
    let stack =
        Stack::new("locals {\na = local.b\nb = [local.a, local.c]\nc = local.d\nd = local.c\n}");
    let mut coloured = arrows(&stack, "graph -draw-cycles");
    assert_eq!(coloured.len(), 5);
    coloured.retain(|arrow| arrow.contains("color = red"));
    assert_eq!(coloured.len(), 4);
    assert!(!coloured.iter().any(|arrow| arrow.starts_with("local.b (expand) -> local.c")));
    stack.firma("graph").succeeds().never_says("color");
}

#[test]
fn many_objects_wait_for_their_dependents_behind_one_node() {
    let stack = Stack::new(
        "resource \"terraform_data\" \"base\" { count = 10 }\n\
         resource \"terraform_data\" \"top\" {\ncount = 10\ndepends_on = [terraform_data.base]\n}",
    );
    stack.apply();
    let drawn = arrows(&stack, "graph -type=plan-destroy");
    assert_eq!(drawn.len(), 20);
    assert!(waits_for(&drawn, "base[3] (destroy)", "top[7] (destroy)"), "{drawn:#?}");
}

#[test]
fn the_key_of_a_module_is_no_output_and_an_import_reads_its_id() {
    let stack = Stack::new(
        "module \"m\" {\nsource = \"./m\"\nfor_each = { blue = 1 }\n}\n\
         import {\nto = terraform_data.a\nid = module.m.blue.id\n}\n\
         resource \"terraform_data\" \"a\" {}",
    );
    stack.write("m/main.tf", "output \"id\" { value = \"x\" }");
    stack.firma("init").succeeds();
    let drawn = arrows(&stack, "graph");
    assert!(waits_for(&drawn, "a (expand)", "module.m.output.id (expand)"), "{drawn:#?}");
}
