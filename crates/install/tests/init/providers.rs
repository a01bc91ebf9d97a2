//! Selection, the lock file and verification.

use std::fs;

use firma_install::*;
use sha2::{Digest, Sha256};

use crate::site::*;

const BINARY: &str = "terraform-provider-fake_v1.0.0";

fn version(installed: Installed) -> String {
    installed.version.unwrap().to_string()
}

fn entry(host: &str, hashes: &str) -> String {
    format!(
        "provider \"{host}/hashicorp/fake\" {{\n  version = \"1.0.0\"\n  hashes = [{hashes}]\n}}\n"
    )
}

#[test]
fn the_lock_file_is_the_one_that_opentofu_writes() {
    let site = Site::new();
    site.unpacked("1.0.0");
    let installed = site.init(">= 0.1, < 2");
    assert_eq!(installed.sha256, hex::encode(Sha256::digest("x\n")));
    let ours = site.read(LOCK);

    fs::remove_file(site.path(LOCK)).unwrap();
    site.write(
        "root/main.tf",
        "terraform {\n  required_providers { fake = { version = \">= 0.1, < 2\" } }\n}\n",
    );
    let mut tofu = std::process::Command::new("tofu");
    tofu.arg("init")
        .current_dir(&site.folder.root)
        .env("TF_CLI_CONFIG_FILE", site.path("home/.tofurc"));
    assert!(tofu.output().expect("run the tests with scripts/test").status.success());
    assert_eq!(site.read(LOCK), ours);
}

#[test]
fn the_newest_allowed_release_is_pinned_until_an_upgrade() {
    let site = Site::new();
    for version in ["1.2.0", "1.10.0", "1.11.0-rc1", "2.0.0"] {
        site.unpacked(version);
    }
    assert_eq!(version(site.init("< 2")), "1.10.0");
    let pinned = site.read(LOCK);
    assert_eq!((version(site.init("> 1")), site.read(LOCK)), ("1.10.0".into(), pinned.clone()));

    assert_error(site.installed(">= 2").unwrap_err(), "init -upgrade");
    assert_error(site.init_with(">= 2", InstallOptions::default()), "init -upgrade");
    let upgrade = || InstallOptions { upgrade: true, ..Default::default() };
    assert_error(site.init_with(">= 3", upgrade()), "On offer: 1.2.0, 1.10.0, 1.11.0-rc1, 2.0.0.");
    assert_eq!(site.read(LOCK), pinned);
    assert!(site.init_with(">= 2", upgrade()).is_empty());
    assert_eq!(version(site.installed(">= 2").unwrap()), "2.0.0");
}

#[test]
fn a_changed_package_is_neither_used_nor_installed() {
    let site = Site::new();
    let binary = site.unpacked("1.0.0");
    site.init("");
    site.write(&binary, "y\n");
    assert_error(site.installed("").unwrap_err(), "none of the checksums");
    assert_error(site.init_with("", InstallOptions::default()), "none of the checksums");
    assert!(site.read(LOCK).contains(H1));
}

#[test]
fn an_archive_is_trusted_by_its_zh_and_gains_an_h1() {
    let site = Site::new();
    let zh = format!("zh:{}", hex::encode(Sha256::digest(site.packed(&platform(), &[BINARY]))));
    site.write(LOCK, entry("registry.opentofu.org", "\"zh:00\""));
    assert_error(site.init_with("", InstallOptions::default()), "none of the checksums");
    site.write(LOCK, entry("registry.opentofu.org", &format!("\"zh:00\", \"{zh}\"")));
    site.init("");
    assert!(
        site.read(LOCK)
            .ends_with(&format!("    \"{H1}\",\n    \"zh:00\",\n    \"{zh}\",\n  ]\n}}\n"))
    );
}

#[test]
fn an_archive_cannot_write_outside_its_folder() {
    let site = Site::new();
    site.packed(&platform(), &[BINARY, "../../escaped"]);
    assert_error(site.init_with("", InstallOptions::default()), "cannot be unpacked");
    assert!(
        !walkdir::WalkDir::new(site.dir.path())
            .into_iter()
            .any(|entry| entry.unwrap().file_name() == "escaped")
    );
    assert!(!site.path(LOCK).exists());
}

#[test]
fn a_lock_file_from_terraform_is_followed_and_left_alone() {
    let site = Site::new();
    site.unpacked("1.0.0");
    let theirs =
        format!("\u{feff}# theirs\n\n{}", entry("registry.terraform.io", &format!("\"{H1}\"")))
            .replace('\n', "\r\n");
    site.write(LOCK, &theirs);
    assert!(
        site.init("")
            .executable
            .starts_with(site.path("root/.terraform/providers/registry.terraform.io"))
    );
    assert_eq!(site.read(LOCK), theirs);
    let lock = LockFile::read(&site.folder.root).unwrap();
    assert_eq!(lock.host_for(&"added-later".parse().unwrap()), Some("registry.terraform.io"));
}

#[test]
fn a_read_only_lock_file_refuses_a_new_provider() {
    let site = Site::new();
    site.unpacked("1.0.0");
    let readonly = || InstallOptions { lock_readonly: true, ..Default::default() };
    assert_error(site.init_with("", readonly()), "read-only");
    site.init("");
    fs::remove_dir_all(site.path("root/.terraform")).unwrap();
    assert_error(site.installed("").unwrap_err(), "not installed");
    assert!(site.init_with("", readonly()).is_empty() && site.installed("").is_ok());
}

#[test]
fn a_zh_in_a_read_only_lock_file_vouches_for_what_its_archive_held_and_nothing_else() {
    let site = Site::new();
    let zh = hex::encode(Sha256::digest(site.packed(&platform(), &[BINARY])));
    let lock = entry("registry.opentofu.org", &format!("\"zh:{zh}\""));
    site.write(LOCK, &lock);
    let readonly = InstallOptions { lock_readonly: true, ..Default::default() };
    assert_eq!(site.init_with("", readonly)[0].summary, "Provider lock file not updated");
    assert_eq!(site.read(LOCK), lock);
    let binary = site.installed("").unwrap().executable;

    fs::write(&binary, "y\n").unwrap();
    assert_error(site.installed("").unwrap_err(), "none of the checksums");
    fs::write(&binary, "x\n").unwrap();
    site.write(LOCK, entry("registry.opentofu.org", "\"zh:00\""));
    assert_error(site.installed("").unwrap_err(), "none of the checksums");

    site.write(LOCK, &lock);
    site.init("");
    assert!(site.read(LOCK).contains(H1));
}

#[test]
fn a_damaged_lock_file_names_its_line() {
    let site = Site::new();
    site.write(LOCK, entry("registry.opentofu.org", "").replace("1.0.0", "one"));
    assert_eq!(
        site.installed("").unwrap_err()[0].span.as_ref().unwrap().to_string(),
        ".terraform.lock.hcl:2"
    );
}

#[test]
fn two_builds_of_one_version_do_not_replace_each_other_in_the_cache() {
    let (first, mut second) = (Site::new(), Site::new());
    second.folder.cache_dir.clone_from(&first.folder.cache_dir);
    first.packed(&platform(), &[BINARY]);
    second.packed(&platform(), &[BINARY, "LICENSE"]);
    first.init("");
    second.init("");
    let cached = first.path("cache/providers-v1/registry.opentofu.org/hashicorp/fake/1.0.0");
    assert_eq!(fs::read_dir(cached).unwrap().count(), 2);
    assert!(first.installed("").is_ok());
}

#[test]
fn without_a_cache_a_package_stays_in_the_folder() {
    let mut site = Site::new();
    site.folder.cache_dir = None;
    site.packed(&platform(), &[BINARY]);
    assert!(!site.init("").executable.parent().unwrap().is_symlink());
}
