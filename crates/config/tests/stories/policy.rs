//! `firma.hcl`.

use firma_config::policy;
use firma_model::{ConsentKind, Converge, GuardMode, Policy};
use firma_syntax::{Diagnostics, SourceFile};

use crate::on_disk;

fn parse(text: &str) -> Result<Policy, Diagnostics> {
    policy::parse(
        &SourceFile::new("firma.hcl", text),
        Policy { guard: GuardMode::Warn, ..Policy::default() },
    )
}

#[test]
fn settings_and_rules_are_laid_over_the_defaults() {
    let policy = parse(
        r#"converge                      = "error"
        inherit_create_before_destroy = false
        allow "recreate" { addresses = ["module.cache[*]"] }
        allow "drift" { addresses = [] }
        allow "provider" {}
        keep { addresses = ["module.kafka"] }
        rediscover "x_hsm" {
          command = ["./list", self.cluster_id]
          match   = ["cluster_id"]
        }"#,
    )
    .unwrap();
    assert_eq!((policy.guard, policy.converge), (GuardMode::Warn, Converge::Error));
    assert!(!policy.inherit_create_before_destroy);
    let allows = |kind, addr: &str| policy.allows(kind, &addr.parse().unwrap());
    assert!(
        allows(ConsentKind::Recreate, "module.cache[1].x_y.r")
            && !allows(ConsentKind::Recreate, "x_y.r")
    );
    assert!(allows(ConsentKind::Provider, "x_y.r") && !allows(ConsentKind::Drift, "x_y.r"));
    assert_eq!(
        (policy.keep_rules.len(), &*policy.rediscover[0].match_attributes[0]),
        (1, "cluster_id")
    );
}

#[test]
fn each_mistake_is_named() {
    let rule = |command: &str, matching: &str| {
        format!("rediscover \"x_y\" {{\ncommand = {command}\nmatch = {matching}\n}}\n")
    };
    for (text, words) in [
        ("gaurd = \"warn\"".to_owned(), "Did you mean \"guard\"?"),
        ("guard = \"off\"".to_owned(), "\"off\" is not one of"),
        ("allow \"drfit\" {}".to_owned(), "\"drfit\""),
        ("keep { addresses = [\"not an address\"] }".to_owned(), "not an address"),
        ("keep {}".to_owned(), "addresses"),
        (rule("\"ls -l\"", "[\"a\"]"), "no shell"),
        (rule("[var.tool]", "[\"a\"]"), "var.tool"),
        (rule("[\"ls\"]", "[]"), "at least one attribute"),
        (rule("[\"ls\"]", "[\"a\"]").repeat(2), "Duplicate rediscover"),
    ] {
        let said = parse(&text).unwrap_err().to_string();
        assert!(said.contains(words), "{text}: {said}");
    }
}

#[test]
fn the_nearest_file_within_the_repository_counts() {
    let top = on_disk(
        r#"-- firma.hcl --
        converge = "off"
        -- loose/main.tf --
        -- bare/.git/HEAD --
        -- repo/.git/HEAD --
        -- repo/firma.hcl --
        converge = "error"
        -- repo/envs/prod/main.tf --"#,
    );
    let converge =
        |root: &str| policy::load(&top.path().join(root), Policy::default()).unwrap().converge;
    assert_eq!(converge("repo/envs/prod"), Converge::Error);
    assert_eq!([converge("bare"), converge("loose")], [Converge::Warn; 2]);
}
