//! Which files count, and how their blocks combine.

use std::assert_matches;

use firma_config::{CreateFirst, IgnoreChanges, Inputs, LoadOptions, Loader, Repetition, When};
use firma_value::Value;

use crate::{load, messages, on_disk, refused, warned};

#[test]
fn a_tofu_file_replaces_its_tf_twin_and_stray_files_are_left_alone() {
    let root = on_disk(
        r#"broken {
        -- main.tofu --
        locals { a = 1 }
        -- main.tf.json --
        {"locals": {"b": 2}}
        -- .hidden.tf --
        broken {
        -- main.tf~ --
        broken {
        -- folder.tf/other.tf --
        broken {"#,
    );
    let (config, said) = Loader::new(root.path()).load(&LoadOptions::new(&Inputs::default()));
    assert!(said.is_empty(), "{said}");
    assert_eq!(config.module.files, ["main.tf.json", "main.tofu"].map(std::path::PathBuf::from));
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one_and_another_encoding_is_named() {
    let root = on_disk("");
    let read = |bytes: &[u8]| {
        std::fs::write(root.path().join("main.tf"), bytes).unwrap();
        Loader::new(root.path()).root()
    };
    let (module, said) = read("\u{feff}variable \"größe\" {\r\n\tdefault = \"é\"\r\n}".as_bytes());
    assert!(said.is_empty(), "{said}");
    assert_eq!(module.variables["größe"].default, Some(Value::string("é")));
    assert!(read(b"locals { a = \"\xe9\" }").1.to_string().contains("not UTF-8"));
    assert!(read(b"# comment\rlocals {}\r").1.to_string().contains("carriage return"));
}

#[test]
fn overrides_merge_argument_by_argument_in_the_order_of_their_names() {
    let config = load(
        r#"variable "v" { default = 1 }
        locals { a = "base" }
        resource "x_y" "r" {
          for_each = {}
          lifecycle { ignore_changes = [tags] }
          provisioner "first" {}
          provisioner "second" {}
        }
        -- a_override.tf --
        locals { a = "early" }
        variable "v" { type = string }
        resource "x_y" "r" {
          count = 1
          lifecycle { create_before_destroy = false }
          provisioner "only" {}
        }
        -- override.tf.json --
        {"locals": {"a": "late"}}"#,
    );
    let module = &config.module;
    assert_eq!(module.locals["a"].expr.as_str(), Some("late"));
    assert_eq!(module.variables["v"].default, Some(Value::string("1")));
    let resource = module.resources.values().next().unwrap();
    assert_matches!(resource.repetition, Repetition::Count(_));
    assert_matches!(resource.lifecycle.create_first, CreateFirst::Never(_));
    assert_matches!(&resource.lifecycle.ignore_changes, IgnoreChanges::Paths(it) if it.len() == 1);
    assert_eq!(resource.provisioners.iter().map(|it| &*it.kind).collect::<Vec<_>>(), ["only"]);
}

#[test]
fn an_override_needs_a_base_and_cannot_change_dependencies_or_conditions() {
    let over = |text: &str| {
        format!("resource \"x_y\" \"r\" {{}}\nvariable \"v\" {{}}\n-- override.tf --\n{text}")
    };
    refused(&over(r#"resource "x_y" "other" {}"#), "Nothing to override");
    refused(&over("locals { l = 1 }"), "Nothing to override");
    refused(&over(r#"resource "x_y" "r" { depends_on = [var.v] }"#), "cannot hold depends_on");
    refused(&over("variable \"v\" {\nvalidation {}\n}"), "cannot hold validation");
    refused(&over("moved {}"), "cannot hold moved");
}

#[test]
fn what_an_override_cannot_change_gets_a_warning() {
    for (text, name) in [
        ("for_each = {}", "for_each over count"),
        ("lifecycle { enabled = false }", "enabled"),
        ("lifecycle { replace_triggered_by = [x_y.other] }", "replace_triggered_by"),
    ] {
        let block = |body| format!("resource \"x_y\" \"r\" {{\n{body}\n}}\n");
        let story = format!("{}-- override.tf --\n{}", block("count = 1"), block(text));
        warned(&story, &format!("{name} has no effect"));
    }
}

#[test]
fn a_duplicate_names_the_first_declaration() {
    for block in [
        r#"variable "v" {}"#,
        "locals { l = 1 }",
        r#"output "o" { value = 1 }"#,
        r#"data "x_y" "d" {}"#,
        r#"provider "x" {}"#,
        r#"module "m" { source = "./m" }"#,
        "terraform {\nbackend \"local\" {}\n}",
        "terraform {\nrequired_providers {}\n}",
    ] {
        refused(&format!("{block}\n-- twice.tf --\n{block}"), "already stands at main.tf:");
    }
}

#[test]
fn json_gives_references_and_keywords_as_strings_without_a_warning() {
    let story = r#"-- a.tf.json --
        {"variable": {"v": {"type": "list", "default": ["${text}"]}},
         "provider": {"x": [{}, {"alias": "west"}]},
         "module": {"m": {"source": "./m", "providers": {"x": "x.west"}}},
         "moved": [{"from": "x_y.old", "to": "x_y.a[\"k\"]"}],
         "import": {"to": "x_y.a[each.key]", "id": "${each.value}", "for_each": {}},
         "resource": {"x_y": {"a": {}, "b": {
           "provider": "x.west", "depends_on": ["x_y.a"],
           "lifecycle": {"ignore_changes": "all", "replace_triggered_by": ["x_y.a.id"]},
           "provisioner": {"local-exec": {"when": "destroy"}}}}}}
        -- m/main.tf --
        terraform {
          required_providers { x = {} }
        }"#;
    assert_eq!(messages(story), (false, String::new()));
    let config = load(story);
    let b = config.resource(&"x_y.b".parse().unwrap()).unwrap();
    assert_eq!(b.provider_name.to_string(), "x.west");
    assert_eq!(b.depends_on[0].subject.to_string(), "x_y.a");
    assert_eq!(b.provisioners[0].when, When::Destroy);
    assert_matches!(b.lifecycle.ignore_changes, IgnoreChanges::All);
    assert_eq!(config.module.imports[0].to_keys.len(), 1);
}

#[test]
fn old_spellings_work_with_a_warning_or_show_the_line_as_it_should_be() {
    let resource =
        |body: &str| format!("resource \"x_y\" \"a\" {{}}\nresource \"x_y\" \"b\" {{\n{body}\n}}");
    warned(&resource(r#"depends_on = ["x_y.a"]"#), "Write x_y.a without");
    warned(&resource(r#"lifecycle { ignore_changes = ["tags"] }"#), "Write tags without");
    warned(&resource(r#"provisioner "p" { when = "destroy" }"#), "Write destroy without");
    refused(&resource(r#"lifecycle { ignore_changes = ["*"] }"#), "ignore_changes = all");
    refused(r#"variable "v" { type = "map" }"#, "type = map(string)");
}

#[test]
fn a_version_constraint_may_fit_either_tool() {
    let needing = |constraint: &str| format!("terraform {{ required_version = \"{constraint}\" }}");
    for constraint in [">= 0.12", "~> 1.11.0", "~> 1.12.1", "~> 1.15"] {
        load(&needing(constraint));
    }
    refused(&needing("~> 1.5.0"), "asks for version ~> 1.5.0");
    refused(&needing("newest"), "Invalid version constraint");
    load(&format!("{}\n-- override.tf --\n{}", needing("< 1"), needing(">= 1")));
    refused(
        "language {\ncompatible_with {\nopentofu = \">= 3\"\nother = 1\n}\n}",
        "asks for version >= 3",
    );
}

#[test]
fn a_module_for_a_later_version_gets_only_that_error() {
    let (_, said) = messages("terraform { required_version = \">= 9\" }\nnovelty {}");
    assert!(said.contains(">= 9") && !said.contains("novelty"), "{said}");
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let cloud = "terraform {\ncloud {}\n}";
    refused(cloud, "cloud block is not supported");
    load(&format!("{cloud}\n-- override.tf --\nterraform {{\nbackend \"local\" {{}}\n}}"));
    refused("terraform { experiments = [time_travel] }", "experiment time_travel");
    refused("language { edition = tofu2099 }", "edition tofu2099");
}
