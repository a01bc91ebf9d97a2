//! `T` stands for `terraform_data`, `m` for `module`.

use std::sync::Arc;

use firma_config::{Inputs, LoadOptions, Loader};
use firma_model::{ProviderConfig, ProviderSource};
use firma_state::Instance;

use super::*;

fn long(text: &str) -> String {
    text.replace("T.", "terraform_data.").replace("m.", "module.")
}

/// Blocks with `;` between: `T.a`, `m.a`, either with ` count` or ` each`, `A > B`, `forget A`, `destroy A`.
fn blocks(text: &str) -> String {
    let block = |text: &str| {
        let words: Vec<_> = text.split_whitespace().collect();
        let body = match words[..] {
            [_, "count"] => "count = 2",
            [_, "each"] => "for_each = { k = 1 }",
            _ => "",
        };
        match words[..] {
            [] => String::new(),
            [from, ">", to] => long(&format!("moved {{\nfrom = {from}\nto = {to}\n}}\n")),
            [verb @ ("forget" | "destroy"), from] => {
                let (from, destroy) = (long(from), verb == "destroy");
                format!("removed {{\nfrom = {from}\nlifecycle {{ destroy = {destroy} }}\n}}\n")
            }
            [name, ..] => match name.split_once('.').unwrap() {
                ("m", name) => format!("module \"{name}\" {{\nsource = \"./child\"\n{body}\n}}\n"),
                (_, name) => format!("resource \"terraform_data\" \"{name}\" {{\n{body}\n}}\n"),
            },
        }
    };
    text.split(';').map(block).collect()
}

fn config(root: &str, child: &str) -> Config {
    let mut loader =
        Loader::in_memory([("main.tf", blocks(root)), ("child/main.tf", blocks(child))]);
    let (config, diagnostics) = loader.load(&LoadOptions::new(&Inputs::default()));
    assert!(!diagnostics.has_errors(), "{diagnostics:?}");
    config
}

fn state(addrs: &str) -> State {
    let mut state = State::default();
    for addr in long(addrs).split_whitespace() {
        let instance = Instance { current: Some(Arc::default()), ..Instance::default() };
        let provider = ProviderConfig::from_source(ProviderSource::builtin());
        state.set_instance(addr.parse().unwrap(), provider, instance);
    }
    state
}

/// Each address afterwards, behind its old one if it moved, and then the summaries of diagnostics.
fn outcome(before: &str, root: &str, child: &str) -> String {
    let mut state = state(before);
    let (moves, diagnostics) = apply(&config(root, child), &mut state);
    assert!(moves.iter().all(|(new, _)| state.instance(new).is_some()));
    let addrs = state.instances().map(|(addr, ..)| match moves.previous(&addr) {
        Some(old) => format!("{old}>{addr}"),
        None => addr.to_string(),
    });
    let words: Vec<_> = addrs.chain(diagnostics.iter().map(|it| it.summary.clone())).collect();
    words.join(" ").replace("terraform_data.", "T.").replace("module.", "m.")
}

#[test]
fn chains_work_in_any_order() {
    assert_eq!(outcome("T.a", "T.c; T.b > T.c; T.a > T.b; T.a > T.b", ""), "T.a>T.c");
    assert_eq!(
        outcome("T.a[0]", r#"T.b each; T.b[0] > T.b["k"]; T.a > T.b"#, ""),
        r#"T.a[0]>T.b["k"]"#
    );
}

#[test]
fn a_part_leaves_before_its_whole_and_joins_after_it() {
    assert_eq!(outcome("T.a[0] T.a[1]", "T.a > T.b; T.a[1] > T.c", ""), "T.a[0]>T.b[0] T.a[1]>T.c");
    assert_eq!(outcome("T.a[0] T.c", "T.c > T.b[1]; T.a > T.b", ""), "T.a[0]>T.b[0] T.c>T.b[1]");
    for module in ["m.a", "m.b"] {
        let root = format!("m.b; m.a > m.b; {module}.T.x > T.x");
        assert_eq!(outcome("m.a.T.x m.a.T.r", &root, ""), "m.a.T.x>T.x m.a.T.r>m.b.T.r");
        let root = format!("m.b; T.x > {module}.T.x; m.a > m.b");
        assert_eq!(outcome("T.x m.a.T.r", &root, ""), "m.a.T.r>m.b.T.r T.x>m.b.T.x");
    }
}

#[test]
fn a_block_in_a_module_applies_to_each_instance_wherever_that_moves() {
    let child = "T.r; T.old > T.r";
    assert_eq!(outcome("m.a.T.old", "m.b; m.a > m.b", child), "m.a.T.old>m.b.T.r");
    assert_eq!(outcome("m.a.T.old", "m.a count; m.a > m.a[1]", child), "m.a.T.old>m.a[1].T.r");
    let want = "m.a[0].T.old>m.a[0].T.r m.a[1].T.old>m.a[1].T.r";
    assert_eq!(outcome("m.a[0].T.old m.a[1].T.old", "m.a count", child), want);
    assert_eq!(outcome("m.a.m.c.T.r", "m.a; m.a.m.c > m.a", "T.r"), "m.a.m.c.T.r>m.a.T.r");
}

#[test]
fn count_implies_a_move_unless_a_block_mentions_its_subject() {
    assert_eq!(outcome("m.a.T.r", "m.a count", "T.r count"), "m.a.T.r>m.a[0].T.r[0]");
    assert_eq!(
        outcome("m.a[0].T.r[0] m.a[1].T.q", "m.a", "T.r"),
        "m.a[0].T.r[0]>m.a.T.r m.a[1].T.q"
    );
    assert_eq!(outcome("T.a[0] T.b T.c[0]", "T.a each; T.b each", ""), "T.a[0] T.b T.c[0]");
    assert_eq!(outcome("T.b", "T.b count; T.a > T.b", ""), "T.b");
    assert_eq!(outcome("m.b.T.r", "m.b count; m.a > m.b", "T.r"), "m.b.T.r");
    assert_eq!(outcome("m.b.T.r", "m.b; m.a > m.b", "T.r count"), "m.b.T.r>m.b.T.r[0]");
}

#[test]
fn a_block_inside_a_module_does_not_keep_it_from_gaining_count() {
    assert_eq!(outcome("m.a.T.old", "m.a count", "T.r; T.old > T.r"), "m.a.T.old>m.a[0].T.r");
}

#[test]
fn nothing_moves_onto_another_object() {
    for (before, root, after) in [
        ("T.a[0] T.a[1] T.b[1]", "T.a > T.b", "T.a[1] T.a[0]>T.b[0] T.b[1]"),
        ("T.a T.a[0]", "T.a count", "T.a T.a[0]"),
        (
            "m.a[0].T.r m.a[1].T.q m.a[1].T.r m.b[1].T.q",
            "m.a > m.b",
            "m.a[1].T.q m.a[0].T.r>m.b[0].T.r m.b[1].T.q m.a[1].T.r>m.b[1].T.r",
        ),
        ("T.a[1] T.a[2]", "T.a[1] > T.a[0]; T.a[2] > T.a[1]", "T.a[1]>T.a[0] T.a[2]"),
    ] {
        assert_eq!(outcome(before, root, ""), format!("{after} Some objects could not move"));
    }
}

#[test]
fn blocks_that_make_no_sense_move_nothing() {
    for (root, error) in [
        ("T.a > T.a", "A moved block moves nothing"),
        ("T.a > data.T.a", "Invalid moved block"),
        ("T.a > T.b; T.a > T.c", "Two moved blocks disagree"),
        ("T.a > T.c; T.b > T.c", "Two moved blocks disagree"),
        ("m.a > m.a[1]; m.a.T.x > m.a[1].T.r", "The moved blocks form a loop"),
        ("T.a > T.b; T.b > T.c; T.c > T.a", "The moved blocks form a loop"),
    ] {
        assert_eq!(outcome("T.a", root, ""), format!("T.a {error}"));
    }
}

#[test]
fn a_source_may_not_be_declared() {
    let refused = |before: &str, root: &str, child: &str, declared: &str| {
        let (moves, _) = apply(&config(root, child), &mut state(before));
        moves.check_sources(&|target| target.to_string() == long(declared)).has_errors()
    };
    assert!(refused("", "T.a count; T.a > T.b", "", "nothing"));
    assert!(refused("", "m.a count; m.a > m.b", "T.r", "nothing"));
    assert!(refused("", "T.a count; T.a[1] > T.b", "", "T.a[1]"));
    assert!(refused("", "m.a count", "T.r; T.r > T.s", "m.a[0]"));
    assert!(refused(r#"m.a["k"].T.r"#, "m.a each", "T.r; T.r > T.s", r#"m.a["k"]"#));
    assert!(!refused("", "T.a count; T.a[2] > T.b", "", "T.a[1]"));
    assert!(!refused("", "m.a count; m.a > m.a[0]", "T.r", "m.a"));
    assert!(!refused("", "m.a count", "T.r; T.r > T.s", "nothing"));
}

#[test]
fn of_several_removed_blocks_one_that_forgets_wins() {
    let config = config("m.a count; destroy m.a.T.r; destroy m.b; forget m.b.T.r", "forget T.r");
    let destroys =
        |addr: &str| Some(removed_block(&config, &long(addr).parse().unwrap())?.1.destroy);
    assert_eq!(destroys("m.a[1].T.r[0]"), Some(false));
    assert_eq!(destroys("m.b.T.r"), Some(false));
    assert_eq!(destroys("m.b[0].m.c.T.q"), Some(true));
    assert_eq!(destroys("m.b.data.T.q").or(destroys("T.r")), None);
    assert!(check_removed(&config).is_empty());
}

#[test]
fn what_is_removed_may_not_be_declared() {
    let config = config("T.a; m.a; forget T.a; forget m.a; forget m.a.T.r; forget m.a.T.q", "T.r");
    assert_eq!(check_removed(&config).len(), 3);
}
