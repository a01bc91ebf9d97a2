//! The CLI configuration, in the forms that people have.

use firma_install::{InstallOptions, platform};

use crate::site::*;

#[test]
fn old_syntax_and_json_are_read() {
    for text in [
        "\u{feff}/* old */ credentials \"example.com\" { token = \"t\" \
         }\r\n\"provider_installation\" = {\r\n\tfilesystem_mirror = { \"path\" = \"../mirror\", \
         include = [\"hashicorp/*\",] } // ours\r\n}",
        r#"{"provider_installation": {"filesystem_mirror": [{"path": "../absent"}, {"path": "../mirror"}]}}"#,
    ] {
        let site = Site::new();
        site.unpacked("1.0.0");
        site.write("home/.tofurc", text);
        assert!(site.init("").executable.is_file());
    }
}

#[test]
fn a_mistake_names_its_line_and_shows_no_token() {
    let site = Site::new();
    for (text, words) in [
        ("credentials \"h\" {\n token = \"hunter2\n}", ".tofurc:2: Expected a string"),
        ("provider_installation {\n filesystem_miror {}\n}", "\"filesystem_mirror\""),
        ("provider_installation {\n direct { include = [\"a\"] }\n}", ".tofurc:2: include must be"),
        ("provider_installation {\n network_mirror { url = \"http://h/\" }\n}", "start with https"),
        (&"a = [".replace("[", &"[".repeat(99_999)), "less nesting"),
        (&"a ".repeat(99_999), "less nesting"),
    ] {
        site.write("home/.tofurc", text);
        let problems = site.config().unwrap_err();
        assert!(!format!("{problems:?}").contains("hunter2"));
        assert_error(problems, words);
    }
}

#[test]
fn an_excluded_provider_is_left_to_the_next_method_and_oci_is_refused_by_name() {
    let site = Site::new();
    site.unpacked("1.0.0");
    let methods = "filesystem_mirror { path = \"../mirror\" exclude = [\"*/*/fake\"] } oci_mirror { repository_template = \"r\" }";
    site.write("home/.tofurc", format!("provider_installation {{ {methods} }}"));
    assert_error(
        site.init_with("", InstallOptions::default()),
        "cannot install from an oci_mirror",
    );
}

#[test]
fn the_home_folder_is_an_implied_mirror_and_archives_go_to_the_plugin_cache() {
    let site = Site::new();
    site.packed(&platform(), &["terraform-provider-fake"]);
    site.write("home/.tofurc", "plugin_cache_dir = \"${HOME}/shared\"");
    site.write("home/shared/keep", "");
    site.write("home/.terraform.d/keep", "");
    std::fs::rename(site.path("mirror"), site.path("home/.terraform.d/plugins")).unwrap();
    assert!(site.init_with("", InstallOptions::default()).is_empty());
    let cached = format!("home/shared/registry.opentofu.org/hashicorp/fake/1.0.0/{}", platform());
    assert_eq!(site.read(&format!("{cached}/terraform-provider-fake")), "x\n");
    assert!(site.installed("").is_ok());
}

#[test]
fn a_development_override_needs_no_release() {
    let site = Site::new();
    site.write("build/terraform-provider-fake", "x");
    site.write(
        "home/.tofurc",
        "provider_installation { dev_overrides { \"hashicorp/fake\" = \"../build\" } }",
    );
    assert_eq!(site.init("").version, None);
    assert_eq!(site.config().unwrap().warnings().len(), 1);
}
