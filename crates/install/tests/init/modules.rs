//! Local modules and modules from git.

use std::process::Command;

use firma_config::{Inputs, LoadOptions, Loader, ModuleFinder};
use firma_install::{InstalledModules, ModuleInstaller};
use firma_syntax::Diagnostics;

use crate::site::*;

const VERSION_FILE: &str = "root/.terraform/modules/m/sub/version";

impl Site {
    fn git(&self, script: &str) {
        let script = format!(
            "git() {{ command git -c user.name=t -c user.email=t@example \"$@\"; }}; set -e; \
             {script}"
        );
        assert!(
            Command::new("sh")
                .args(["-c", &script])
                .current_dir(self.path("repo"))
                .status()
                .unwrap()
                .success()
        );
    }

    /// A site whose repository has the tag `v1`, one more commit, and a third that only
    /// `refs/pull/1/head` reaches.
    fn with_repository() -> Self {
        let site = Self::new();
        site.write("repo/sub/main.tf", "module \"near\" { source = \"../near\" }");
        site.write("repo/near/main.tf", "");
        site.write("repo/leaky/main.tf", "module \"out\" { source = \"../..\" }");
        site.git(
            "git init -qb main; save() { printf $1 > sub/version; git add .; git commit -qm $1; }; \
             save one; git tag v1; save two; git checkout -q --detach; save three; git update-ref \
             refs/pull/1/head HEAD; git checkout -q main",
        );
        site
    }

    /// `REPO` in the source stands for the repository's URL.
    fn call(&self, source: &str) {
        let source =
            source.replace("REPO", &format!("git::file://{}", self.path("repo").display()));
        self.write("root/main.tf", format!("module \"m\" {{ source = \"{source}\" }}\n"));
    }

    fn load(&self, modules: &dyn ModuleFinder) -> Diagnostics {
        Loader::new(&self.folder.root)
            .load(&LoadOptions { modules, ..LoadOptions::new(&Inputs::default()) })
            .1
    }

    fn get(&self, upgrade: bool) -> Diagnostics {
        let config = self.config().unwrap();
        let installer = ModuleInstaller::new(&self.folder, &config, upgrade, &drop);
        let problems = self.load(&installer);
        installer.finish().unwrap();
        problems
    }

    fn plan(&self) -> Diagnostics {
        self.load(&InstalledModules::open(&self.folder))
    }
}

#[test]
fn a_ref_selects_the_revision() {
    let site = Site::with_repository();
    for (query, version) in [
        ("", "two"),
        ("?ref=v1", "one"),
        ("?ref=refs%2Fpull/1/head", "three"),
        ("?ref=v1&depth=1", "one"),
    ] {
        site.call(&format!("REPO//sub{query}"));
        assert_error(site.plan(), "firma init");
        site.get(false).into_result(()).unwrap();
        assert!(site.plan().is_empty());
        assert_eq!(site.read(VERSION_FILE), version);
    }
}

#[test]
fn an_installed_module_stays_until_an_upgrade_and_survives_a_failed_one() {
    let site = Site::with_repository();
    site.call("REPO//sub");
    site.get(false);
    site.git("git reset -q --hard v1");
    site.get(false);
    assert_eq!(site.read(VERSION_FILE), "two");
    site.get(true);
    assert_eq!(site.read(VERSION_FILE), "one");
    std::fs::remove_dir_all(site.path("repo")).unwrap();
    assert_error(site.get(true), "git reports");
    assert!(site.get(false).is_empty());
}

#[test]
fn opentofu_accepts_the_manifest() {
    let site = Site::with_repository();
    site.call("REPO//sub/?ref=v1");
    site.write("root/again.tf", site.read("root/main.tf").replace("\"m\"", "\"again\""));
    site.write("root/local.tf", "module \"local\" { source = \"./a/../b/\" }");
    site.write("root/b/main.tf", "");
    site.get(false).into_result(()).unwrap();
    let tofu = Command::new("tofu").arg("validate").current_dir(&site.folder.root).output();
    let tofu = tofu.expect("run the tests with scripts/test");
    assert!(tofu.status.success(), "{}", String::from_utf8_lossy(&tofu.stderr));
}

#[test]
fn a_registry_module_that_terraform_installed_is_used() {
    let site = Site::new();
    let call = |version: &str| {
        site.write(
            "root/main.tf",
            format!("module \"m\" {{\nsource = \"o/vpc/aws\"\nversion = \"{version}\"\n}}"),
        )
    };
    site.write("root/.terraform/modules/m/main.tf", "");
    let record = r#"{"Key":"m","Source":"registry.terraform.io/o/vpc/aws","Version":"5.1.0","Dir":".terraform/modules/m"}"#;
    site.write("root/.terraform/modules/modules.json", format!(r#"{{"Modules":[{record}]}}"#));
    call("~> 5.0");
    assert!(site.plan().is_empty() && site.get(false).is_empty());
    assert!(site.read("root/.terraform/modules/modules.json").contains(record));
    call("6.0.0");
    assert_error(site.plan(), "version");
}

#[test]
fn bad_sources_are_refused_by_name() {
    let site = Site::with_repository();
    for (source, words) in [
        ("git::--upload-pack=true", "starts with a dash"),
        ("git::ssh://-oProxyCommand=true/r", "starts with a dash"),
        ("REPO?ref=--detach", "starts with a dash"),
        ("git::ext::true", "remote helper"),
        ("REPO?depth=--all", "whole number"),
        ("REPO?ref=v9", "no branch, tag or commit \"v9\""),
        ("REPO//absent", "no folder \"absent\""),
        ("REPO//leaky", "escapes"),
        ("oci://127.0.0.1/m", "does not support modules from OCI"),
        ("gcs::https://127.0.0.1/m.zip", "does not support modules from Google Cloud Storage"),
        ("hg::https://127.0.0.1/m", "does not support modules from Mercurial"),
        (
            "https://me:hunter2@127.0.0.1/m.zip?key=hunter2&archive=rar",
            "from https://redacted@127.0.0.1/m.zip. ",
        ),
        ("modules/vpc", "starts with ./"),
    ] {
        site.call(source);
        assert_error(site.get(false), words);
    }
}

#[test]
fn modules_are_found_in_a_data_directory_that_has_moved() {
    let mut site = Site::with_repository();
    site.call("REPO//sub");
    site.folder.data_dir = site.path("first");
    assert!(site.get(false).is_empty());
    std::fs::rename(site.path("first"), site.path("second")).unwrap();
    site.folder.data_dir = site.path("second");
    assert_eq!(site.load(&InstalledModules::open(&site.folder)).len(), 0);
}
