use firma_value::Path;
use insta::assert_snapshot;

use super::*;

fn update(before: &str, after: &str) -> String {
    let plan = plan_of(vec![change("test_thing.a", Action::Update, before, after)]);
    only_diff(&shown(|view| view.plan(&plan)))
}

fn only_diff(plan: &str) -> String {
    let start = plan.find("  # test_thing.a").unwrap();
    plan[start..plan.find("\nPlan:").unwrap()].into()
}

#[test]
fn json_in_a_string_shows_only_what_changed() {
    assert_snapshot!(update(
        r#"{ script = "{\"a\":1,\"b\":[1,2,3,4,{\"c\":true}],\"d\":2}", image = "[1, 2]" }"#,
        r#"{ script = "{\"a\":1,\"b\":[1,2,3,4,{\"c\":false}],\"e\":2}", image = "[1,2]" }"#,
    ));
}

#[test]
fn yaml_shows_only_what_changed_and_hides_no_comment() {
    let yaml = |image: &str| {
        let filler = r"    a: 1\n    b: 2\n    c: 3\n    d: 4\n";
        format!(
            r#"{{ script = "kind: x\nname: y\nspec:\n  pods:\n  - name: web\n{filler}    image: {image}\nend: 1\n" }}"#
        )
    };
    let documents = update(&yaml("v1"), &yaml("v2"));
    assert!(documents.contains(r#"~ image = "v1" -> "v2""#), "{documents}");
    assert!(documents.contains("yamlencode(") && !documents.contains("kind"), "{documents}");
    // A document has no place for these, so they show as lines, below the keys that head them.
    for (before, after) in [("v1", "v2 # pinned"), ("1.10", "1.20")] {
        let lines = update(&yaml(before), &yaml(after));
        assert!(lines.contains(&format!("+     image: {after}")), "{lines}");
        assert!(lines.contains("pods:") && !lines.contains("kind"), "{lines}");
    }
}

#[test]
fn a_final_line_end_that_goes_is_shown() {
    assert_snapshot!(update(r#"{ script = "a\nb\n" }"#, r#"{ script = "a\nb" }"#));
}

#[test]
fn set_elements_are_paired_by_likeness() {
    let rule = |port: u32, from: &str, note: &str| {
        format!(r#"{{ port = {port}, from = "{from}", note = "{note}" }}"#)
    };
    let rules = |all: [String; 3]| format!("{{ rule = [{}] }}", all.join(","));
    assert_snapshot!(update(
        &rules([rule(22, "office", "ssh"), rule(80, "all", "web"), rule(1, "x", "old")]),
        &rules([rule(22, "vpn", "ssh"), rule(80, "all", "web"), rule(2, "y", "new")]),
    ));
}

#[test]
fn a_set_lists_the_members_that_stay_unless_they_are_many() {
    let groups = |count: usize, last: &str| {
        let staying: String = (0..count).map(|n| format!("\"g{n}\",")).collect();
        format!("{{ groups = [{staying} \"{last}\"] }}")
    };
    let both = [2, 30].map(|count| update(&groups(count, "old"), &groups(count, "new")));
    assert_snapshot!(both.concat());
}

#[test]
fn secrets_show_how_many_keys_change_and_never_a_key_or_a_value() {
    let text = update(
        r#"{ password = "{\"user\":\"hush1\",\"key\":\"hush2\"}", image = "hush3", input = { k = "!hush4" }, output = { k = "hush4" } }"#,
        r#"{ password = "{\"user\":\"hush1\",\"key\":\"hush5\"}", image = "!hush3", input = { k = "!hush6" }, output = "?" }"#,
    );
    assert!(!text.contains("hush"));
    assert_snapshot!(text);
}

#[test]
fn a_secret_in_a_set_of_blocks_hides_the_blocks() {
    let rule =
        |note: &str| format!(r#"{{ rule = [{{ port = 1, from = "a", note = "{note}" }}] }}"#);
    let text = update(&rule("!hush1"), &rule("!hush2"));
    assert!(!text.contains("hush"));
    assert_snapshot!(text);
}

#[test]
fn control_characters_stay_text() {
    let text = update(
        r#"{ labels = {} }"#,
        r#"{ labels = { "\u001b[2J" = "\u009b\u202e" }, script = "a\u001b]0;x\u0007\r\nb" }"#,
    );
    assert!(text.chars().all(|c| c == '\n' || (c.is_ascii() && !c.is_control())));
    assert_snapshot!(text);
}

#[test]
fn an_empty_string_that_becomes_null_shows_only_when_it_is_the_whole_change() {
    assert!(update(r#"{ script = "" }"#, "{}").contains(r#"- script = "" -> null"#));
    assert!(!update(r#"{ script = "", image = "a" }"#, r#"{ image = "b" }"#).contains("script"));
}

#[test]
fn forcing_paths_mark_the_lines_that_change() {
    let mut replace = change(
        "test_thing.a",
        Action::DeleteThenCreate,
        r#"{ id = "1", image = "a", labels = { k = "1", l = "1" }, input = ["a"], rule = [{ port = 1, from = "a", note = "n" }] }"#,
        r#"{ id = "?", image = "b", labels = { k = "2", l = "2" }, input = ["b"], rule = [{ port = 2, from = "a", note = "n" }] }"#,
    );
    let label = Path::attr("labels").join(firma_value::Step::Key("k".into()));
    replace.replace_paths =
        vec![Path::attr("image"), Path::attr("input"), label, Path::attr("rule")];
    assert_snapshot!(only_diff(&shown(|view| view.plan(&plan_of(vec![replace])))));
}

#[test]
fn console_values_spell_out_their_types() {
    let value = Value::tuple(vec![
        hcl(r#"{ a = [], "b c" = "x\ny", d = "\u001b$${" }"#),
        Value::set(Type::Number, vec![Value::number(1)]),
        Value::null(Type::list(Type::String)),
        Value::null(Type::Bool),
        Value::string("hush").marked(Marks::EPHEMERAL),
    ]);
    assert_snapshot!(format!(
        "{}\n{}",
        crate::text::value(&value),
        crate::text::type_of(&value.ty())
    ));
}

#[test]
fn a_string_that_only_looks_like_json_stays_a_string() {
    for odd in ["[".repeat(2000) + &"]".repeat(2000), "[1e999999999]".into(), "[a]".into()] {
        let text = update("{}", &format!(r#"{{ script = "{odd}" }}"#));
        assert!(text.contains(&format!("+ script = \"{odd}\"")));
    }
    assert!(update("{}", r#"{ script = "{}" }"#).contains("+ script = jsonencode({})\n"));
}
