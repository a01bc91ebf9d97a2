//! A root module with a home folder and a mirror beside it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use firma_install::*;
use firma_syntax::Diagnostics;

pub struct Site {
    pub dir: tempfile::TempDir,
    pub folder: Folder,
}

pub const LOCK: &str = "root/.terraform.lock.hcl";
/// The `h1:` that OpenTofu gives a package with the file `terraform-provider-fake_v1.0.0` that
/// holds `x\n`.
pub const H1: &str = "h1:Cihr9yyFTjP9Un7Tv3fctcI//UljFQwh2WU+3n5Gfjg=";

pub fn requiring(source: &str, constraints: &str) -> Requirements {
    let constraints =
        if constraints.is_empty() { Default::default() } else { constraints.parse().unwrap() };
    Requirements::from([(source.parse().unwrap(), constraints)])
}

#[track_caller]
pub fn assert_error(problems: Diagnostics, words: &str) {
    assert!(
        problems
            .iter()
            .any(|it| it.is_error() && format!("{}: {}", it.summary, it.detail).contains(words)),
        "{problems:?}"
    );
}

impl Site {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let (root, cache_dir) = (dir.path().join("root"), Some(dir.path().join("cache")));
        fs::create_dir(&root).unwrap();
        let site = Self { dir, folder: Folder { root, data_dir: ".terraform".into(), cache_dir } };
        site.write(
            "home/.tofurc",
            "provider_installation {\n  filesystem_mirror { path = \"../mirror\" }\n}\n",
        );
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Puts a version of the provider `fake` in the mirror, and gives the name of its file.
    pub fn unpacked(&self, version: &str) -> String {
        let dir = format!("mirror/registry.opentofu.org/hashicorp/fake/{version}/{}", platform());
        let name = format!("{dir}/terraform-provider-fake_v{version}");
        self.write(&name, "x\n");
        name
    }

    /// Puts version 1.0.0 in the mirror as an archive with these files, and gives its bytes.
    pub fn packed(&self, platform: &str, files: &[&str]) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for name in files {
            zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(b"x\n").unwrap();
        }
        let bytes = zip.finish().unwrap().into_inner();
        let name = format!("terraform-provider-fake_1.0.0_{platform}.zip");
        self.write(&format!("mirror/registry.opentofu.org/hashicorp/fake/{name}"), &bytes);
        bytes
    }

    pub fn config(&self) -> Result<CliConfig, Diagnostics> {
        CliConfig::load_from(&|name| {
            (name == "HOME").then(|| self.path("home").display().to_string())
        })
    }

    pub fn init_with(&self, constraints: &str, options: InstallOptions) -> Diagnostics {
        install_providers(
            &self.folder,
            &self.config().unwrap(),
            &requiring("fake", constraints),
            &options,
            &drop,
        )
    }

    /// Installs the provider `fake`, and gives it as the next command would find it.
    #[track_caller]
    pub fn init(&self, constraints: &str) -> Installed {
        self.init_with(constraints, InstallOptions::default()).into_result(()).unwrap();
        self.installed(constraints).unwrap()
    }

    pub fn installed(&self, constraints: &str) -> Result<Installed, Diagnostics> {
        Ok(installed_providers(&self.folder, &self.config()?, &requiring("fake", constraints))?
            .remove(0))
    }
}
